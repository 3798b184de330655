"""Splits lines into *templates*, which hold every word, and the digits that fill their holes.

Lines that differ only in their digits have the same *key*. The holes are found once for each key,
and the digits are moved a column at a time, so no step loops over lines in Python.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from heapq import nlargest
from itertools import accumulate, chain, count, repeat
from operator import sub
from typing import NamedTuple

from ..text.terminal import decode
from ..text.tokens import measurements
from ..text.words import ZEROS

_ONLY_DIGITS = bytes(byte if byte in b"0123456789" else 32 for byte in range(256))
_ZEROS = re.compile(b"0+")
_LEAST_LINES, _MOST_KEYS = 3, 500  # Finding the holes of rarer keys would not pay.
_WIDEST = 24  # No measurement has more digits in a row.
# A whole number of four digits that takes only a few values may be a PIN, a port or an account.
_CODE_WIDTH, _FEW_VALUES = 4, 16


class Family(NamedTuple):
    """The lines of one key, or all lines whose keys are rare."""

    templates: list[bytes]  # Each distinct one comes once, in order of first appearance.
    ages: list[int]  # Each line has 0 for a new template, 1 for the latest new one, and so on.
    holes: list[list[bytes]]  # Each hole has a column for each of its digits, padded on the left.


def split(text: bytes, hole: bytes) -> tuple[list[int], list[Family]]:
    """Each line's family, and the families. `hole` is a sign that the text lacks."""
    lines, forms = text.split(b"\n"), text.translate(ZEROS).split(b"\n")
    uses = Counter(forms)
    key_of = dict(zip(uses, _ZEROS.sub(b"0", b"\n".join(uses)).split(b"\n"), strict=True))
    forms_of: dict[bytes, list[bytes]] = defaultdict(list)
    _distribute(key_of, key_of.values(), forms_of)
    sizes = {key: sum(map(uses.__getitem__, own)) for key, own in forms_of.items() if b"0" in key}
    keys = [
        key for key in nlargest(_MOST_KEYS, sizes, sizes.__getitem__) if sizes[key] >= _LEAST_LINES
    ]
    number_of = dict.fromkeys(uses, 0)
    for number, key in enumerate(keys, 1):
        number_of.update(zip(forms_of[key], repeat(number)))
    numbers = list(map(number_of.__getitem__, forms))
    members: list[list[bytes]] = [[] for _ in range(len(keys) + 1)]
    _distribute(lines, numbers, members)
    families = [
        _family(key, forms_of[key], own, hole) for key, own in zip(keys, members[1:], strict=True)
    ]
    return numbers, [Family(*_without_repeats(members[0]), []), *families]


def join(numbers: Iterable[int], families: list[Family], hole: bytes) -> list[bytes]:
    """Undo `split`. A template that was edited may have more holes than it had, or fewer."""
    lines = []
    for templates, ages, holes in families:
        known = accumulate(map((0).__eq__, ages))
        places = (latest - max(age, 1) for latest, age in zip(known, ages, strict=True))
        formats = [_as_format(template, hole, len(holes)) for template in templates]
        values = zip(*map(_values, holes), strict=True) if holes else repeat(())
        lines.append(map(bytes.__mod__, map(formats.__getitem__, places), values))
    return list(map(next, map(lines.__getitem__, numbers)))


def _distribute(
    items: Iterable[bytes],
    places: Iterable[bytes] | Iterable[int],
    lists: dict[bytes, list[bytes]] | list[list[bytes]],
) -> None:
    deque(map(list.append, map(lists.__getitem__, places), items), maxlen=0)  # type: ignore[arg-type]


def _family(key: bytes, forms: list[bytes], lines: list[bytes], hole: bytes) -> Family:
    fixed = key.replace(b"%", b"%%").split(b"0")
    runs = b" ".join(lines).translate(_ONLY_DIGITS).split()
    widths = [max(map(len, each)) for each in zip(*map(_ZEROS.findall, forms), strict=True)]
    parts, words, holes = [], [], []
    for place, (width, is_whole) in enumerate(zip(widths, _kinds(key, widths), strict=True)):
        column = runs[place :: len(widths)]
        if column[0] == column[-1] and column.count(column[0]) == len(column):
            parts.append(column[0])
        elif is_whole is None or (is_whole and width >= _CODE_WIDTH and _has_few_values(column)):
            parts.append(b"%s")
            words.append(column)
        else:
            parts.append(hole.replace(b"%", b"%%"))
            holes.append(_columns(column, width))
    template = b"".join(chain.from_iterable(zip(fixed, [*parts, b""], strict=True)))
    if not words:
        return Family([template % ()], [0, *repeat(1, len(lines) - 1)], holes)
    return Family(*_without_repeats(list(map(template.__mod__, zip(*words, strict=True)))), holes)


def _kinds(key: bytes, widths: list[int]) -> list[bool | None]:
    """For each run of digits: None in a word, True as a whole number, False in another value."""
    runs = (b"0" * min(width, _WIDEST + 1) for width in widths)
    widest = decode(re.sub(b"0", lambda _: next(runs), key))
    spans = deque(measurements(widest))
    kinds: list[bool | None] = []
    for run in re.finditer("0+", widest):
        while spans and spans[0][1] <= run.start():
            spans.popleft()
        is_value = spans and spans[0][0] <= run.start() and len(run[0]) <= _WIDEST
        kinds.append(spans[0] == run.span() if is_value else None)
    return kinds


def _has_few_values(column: list[bytes]) -> bool:
    return all(len(set(values)) <= _FEW_VALUES for values in (column[::100], column))


def _columns(values: list[bytes], width: int) -> list[bytes]:
    rows = b"".join(values)
    if len(rows) < width * len(values):
        rows = b"".join(map(bytes.rjust, values, repeat(width)))
    return [rows[place::width] for place in range(width)]


def _values(columns: list[bytes]) -> list[bytes]:
    step = len(columns) + 1
    rows = bytearray(b" " * step * len(columns[0]))
    for place, column in enumerate(columns):
        rows[place::step] = column
    return bytes(rows).split()


def _without_repeats(lines: list[bytes]) -> tuple[list[bytes], list[int]]:
    number_of = dict(zip(dict.fromkeys(lines), count()))
    numbers = list(map(number_of.__getitem__, lines))
    known = accumulate(map((1).__add__, numbers), max, initial=0)
    return list(number_of), list(map(sub, known, numbers))


def _as_format(template: bytes, hole: bytes, holes: int) -> bytes:
    parts = [part.replace(b"%", b"%%") for part in template.split(hole, holes)]
    return b"%s".join(parts) + b"%.0s" * (holes + 1 - len(parts))
