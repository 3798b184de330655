"""Splits lines into *templates*, which hold every word, and the digits that fill their holes.

Lines that differ only in their digits have the same *key*. The holes are found once for each key,
and the digits are moved a column at a time, so no step loops over lines in Python.
"""

from __future__ import annotations

import enum
import re
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import accumulate, chain, compress, repeat, tee
from operator import contains, itemgetter, sub
from typing import NamedTuple

from nbquiet.text.lines.value_masking import DIGITS, ZEROS
from nbquiet.text.lines.whole_texts import cycled, repeated_block, words_in_columns
from nbquiet.text.terminal import decode
from nbquiet.text.word_boundaries import UNITS, measurements

_SAMPLE, _PLACES = 500, 10  # So many lines of a large text are looked at, in so many places.
_ONLY_DIGITS = bytes(byte if byte in DIGITS else 32 for byte in range(256))
_ZERO, _ZEROS, _SEVERAL_ZEROS = ord("0"), re.compile(b"0+"), re.compile(b"00+")
_LEAST_LINES, _MOST_KEYS = 3, 500  # Finding the holes of rarer keys would not pay.
_LONGEST_BLOCK = 20  # Lines that take turns in a block of up to so many have a family each.
LONGEST_SPLIT = 5000  # A longer line is kept whole.
# In a large text, packing more distinct columns of decimals than this takes too long.
_LARGE, _MOST_DECIMALS = 500_000, 400
_WIDEST = 24  # No measurement has more digits in a row.
_FEW_VALUES = 16  # A column of so few numbers is cheap as it is, and they may well be codes.
_STEADY = 0.6  # A counter takes its usual step so often. It may also start again, or skip some.
# With every digit as a zero: a time of day, a fraction, or a number with a unit.
_MEASURED = re.compile(
    rf"0+:00(?::00(?:[.,]0+)?)?|(?<!0)(?:0*\.0+(?:[eE][-+]?0+)?|0+[eE]-0+|0+(?:%| ?(?:{UNITS})\b))"
)


class _Digits(enum.Enum):
    """What a run of digits is. Any but a measurement or a counter may be a PIN or an account."""

    WORD = enum.auto()
    WHOLE = enum.auto()
    MEASURED = enum.auto()


class Family(NamedTuple):
    """The lines of one key, or all lines whose keys are rare."""

    templates: list[bytes]  # They are in order of first appearance. Some may be joined.
    ages: Sequence[int]  # Each line has 0 for a new template, 1 for the latest new one, and so on.
    holes: list[list[bytes]]  # Each hole has a column for each of its digits, padded on the left.


def split(text: bytes, count: int, hole: bytes) -> tuple[Sequence[int], list[Family]]:
    """Each line's family, and the families. `text` has so many lines, and lacks the sign `hole`."""
    sample = _sample_of(text, count)
    if not _is_worth_splitting(sample, count, len(text)):
        return _zeros(count), [_as_it_is(text, count, sample)]
    block = repeated_block(zeroed := text.translate(ZEROS))
    is_regular = 0 < len(block) <= min(_LONGEST_BLOCK, count // _LEAST_LINES)
    if is_regular and max(map(len, block)) <= LONGEST_SPLIT:
        return _by_turns(text, count, block, hole)
    forms = zeroed.split(b"\n")
    uses = Counter(forms)
    short = [form for form in uses if len(form) <= LONGEST_SPLIT] or [b""]
    key_of = dict(zip(short, _SEVERAL_ZEROS.sub(b"0", b"\n".join(short)).split(b"\n"), strict=True))
    key_of = dict(compress(key_of.items(), map(contains, key_of.values(), repeat(_ZERO))))
    forms_of: dict[bytes, list[bytes]] = defaultdict(list)
    _distribute(key_of, key_of.values(), forms_of)
    sizes = {key: sum(map(uses.__getitem__, own)) for key, own in forms_of.items()}
    keys = [
        key for key in nlargest(_MOST_KEYS, sizes, sizes.__getitem__) if sizes[key] >= _LEAST_LINES
    ]
    if keys and sizes[keys[0]] == count:
        runs = _runs_of_digits(list(uses), text)
        return _zeros(count), [_family(keys[0], runs, count, hole)]
    number_of = dict.fromkeys(uses, 0)
    for number, key in enumerate(keys, 1):
        number_of.update(zip(forms_of[key], repeat(number)))
    numbers = list(map(number_of.__getitem__, forms))
    members: list[list[bytes]] = [[] for _ in range(len(keys) + 1)]
    _distribute(text.split(b"\n"), numbers, members)
    families = [
        _family(key, _runs_of_digits(forms_of[key], b"\n".join(own)), len(own), hole)
        for key, own in zip(keys, members[1:], strict=True)
    ]
    return numbers, [Family(*_without_repeats(members[0]), []), *families]


def join(numbers: Iterable[int], families: list[Family], hole: bytes) -> list[bytes]:
    """Undo `split`. A template that was edited may have more holes than it had, or fewer."""
    lines = []
    for templates, ages, holes in families:
        known = accumulate(map((0).__eq__, ages))
        indexes = (latest - max(age, 1) for latest, age in zip(known, ages, strict=True))
        formats = [_as_format(template, hole, len(holes)) for template in templates]
        values = zip(*map(words_in_columns, holes), strict=True) if holes else repeat(())
        lines.append(map(bytes.__mod__, map(formats.__getitem__, indexes), values))
    return list(map(next, map(lines.__getitem__, numbers)))


def _by_turns(
    text: bytes, count: int, forms: list[bytes], hole: bytes
) -> tuple[Sequence[int], list[Family]]:
    """Split so many lines that have these forms again and again."""
    *starts, step = accumulate((len(form) + 1 for form in forms), initial=0)
    families = [
        _family(
            _ZEROS.sub(b"0", form),
            _runs_in_place(form, text, start, step),
            len(range(place, count, len(forms))),
            hole,
        )
        for place, (form, start) in enumerate(zip(forms, starts, strict=True))
    ]
    return cycled(array("I", range(len(forms))), count), families


def _sample_of(text: bytes, count: int) -> list[bytes]:
    if count <= _SAMPLE:
        return text.split(b"\n")
    step = len(text) // _PLACES
    parts = (text[at : at + step * _SAMPLE // count] for at in range(0, _PLACES * step, step))
    return [line for part in parts for line in part.split(b"\n")[1:-1]]


def _is_worth_splitting(lines: list[bytes], count: int, size: int) -> bool:
    """Looking for holes does not pay in prose, in a list of ids, or in arrays of many lengths."""
    sample = {line[:LONGEST_SPLIT] for line in lines}
    uses = Counter(line.translate(None, DIGITS) for line in sample)
    if count > _SAMPLE and len(uses) > 0.99 * len(sample):
        return False
    decimals = sum(key.count(b".") for key, found in uses.items() if found >= _LEAST_LINES)
    return size < _LARGE or decimals <= _MOST_DECIMALS


def _as_it_is(text: bytes, count: int, sample: list[bytes]) -> Family:
    """Repeats are left out if the sample has some, or if the text seems to come again as a whole."""
    probes = (b"\n%s\n" % line for line in (*sample[:1], *sample[-1:]))
    if len(set(sample)) > 0.98 * len(sample) and all(text.count(each) < 2 for each in probes):
        return Family([text], _zeros(count), [])
    return Family(*_without_repeats(text.split(b"\n")), [])


def _distribute(
    items: Iterable[bytes],
    indexes: Iterable[bytes] | Iterable[int],
    lists: dict[bytes, list[bytes]] | list[list[bytes]],
) -> None:
    deque(map(list.append, map(lists.__getitem__, indexes), items), maxlen=0)  # type: ignore[arg-type]


def _family(key: bytes, runs: list[list[bytes]], lines: int, hole: bytes) -> Family:
    parts, words, holes = [], [], []
    for columns, kind in zip(runs, _kinds(key, list(map(len, runs))), strict=True):
        if all(column == column[:1] * lines for column in columns):
            parts.append(b"".join(column[:1] for column in columns))
        elif kind is _Digits.WORD or (kind is _Digits.WHOLE and not _counts_up(columns)):
            parts.append(b"%s")
            words.append(words_in_columns(columns))
        else:
            parts.append(hole.replace(b"%", b"%%"))
            holes.append(columns)
    fixed = key.replace(b"%", b"%%").split(b"0")
    template = b"".join(chain.from_iterable(zip(fixed, [*parts, b""], strict=True)))
    if not words:
        return Family([template % ()], _ages_of_one(lines), holes)
    return Family(*_without_repeats(list(map(template.__mod__, zip(*words, strict=True)))), holes)


def _runs_of_digits(forms: list[bytes], text: bytes) -> list[list[bytes]]:
    """For each run of digits in these lines, a column for each of its digits."""
    if len(forms) == 1:
        return _runs_in_place(forms[0], text, 0, len(forms[0]) + 1)
    values, runs = text.translate(_ONLY_DIGITS).split(), len(_ZEROS.findall(forms[0]))
    return [_columns(values[index::runs]) for index in range(runs)]


def _runs_in_place(form: bytes, text: bytes, start: int, step: int) -> list[list[bytes]]:
    """The same for lines of one form, which stand at even steps in the text."""
    spans = (range(*run.span()) for run in _ZEROS.finditer(form))
    return [[text[start + index :: step] for index in span] for span in spans]


def _kinds(key: bytes, widths: list[int]) -> list[_Digits]:
    runs = (b"0" * min(width, _WIDEST + 1) for width in widths)
    widest = decode(re.sub(b"0", lambda _: next(runs), key))
    tokens, measured = deque(measurements(widest)), deque(_MEASURED.finditer(widest))
    kinds = []
    for run in re.finditer("0+", widest):
        while tokens and tokens[0][1] <= run.start():
            tokens.popleft()
        while measured and measured[0].end() <= run.start():
            measured.popleft()
        if not (tokens and tokens[0][0] <= run.start() and len(run[0]) <= _WIDEST):
            kinds.append(_Digits.WORD)
        elif measured and measured[0].start() <= run.start():
            kinds.append(_Digits.MEASURED)
        else:
            kinds.append(_Digits.WHOLE)
    return kinds


def _counts_up(columns: list[bytes]) -> bool:
    """Whether whole numbers mostly rise by one step, and none stands far from the others."""
    first = list(map(int, words_in_columns([column[:_SAMPLE] for column in columns])))
    steps = Counter(map(sub, first[1:], first))
    del steps[0]
    step, times = max(steps.items(), key=itemgetter(1), default=(0, 0))
    if step <= 0 or times < steps.total() * _STEADY:
        return False
    values = set(words_in_columns([column.replace(b" ", b"0") for column in columns]))
    spread = int(max(values)) - int(min(values))
    return len(values) > _FEW_VALUES and spread <= 2 * step * len(values)


def _columns(values: list[bytes]) -> list[bytes]:
    rows, width = b"".join(values), max(map(len, values))
    if len(rows) < width * len(values):
        rows = b"%%%ds" % width * len(values) % tuple(values)
    return [rows[index::width] for index in range(width)]


def _without_repeats(lines: list[bytes]) -> tuple[list[bytes], Sequence[int]]:
    if lines and lines[0] == lines[-1] and lines.count(lines[0]) == len(lines):
        return lines[:1], _ages_of_one(len(lines))
    number_of: dict[bytes, int] = {}
    # Each line is looked up just after the dictionary's size is taken, which numbers a new one.
    before, new_number = tee(map(len, repeat(number_of)))
    ages = list(map(sub, before, map(number_of.setdefault, lines, new_number)))
    return list(number_of), ages


def _zeros(lines: int) -> array[int]:
    return array("I", [0]) * lines


def _ages_of_one(lines: int) -> Sequence[int]:
    return array("I", [0]) + array("I", [1]) * (lines - 1)


def _as_format(template: bytes, hole: bytes, holes: int) -> bytes:
    parts = [part.replace(b"%", b"%%") for part in template.split(hole, holes)]
    return b"%s".join(parts) + b"%.0s" * (holes + 1 - len(parts))
