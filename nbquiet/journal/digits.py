"""Rearranges a log so that it packs to half the size. static/log.js undoes it too.

Each digit becomes a zero, which leaves a few *forms* that repeat. The digits follow form by form,
in order of first appearance: the first digit of each of its lines, then the second, and so on.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque

from ..text.words import ZEROS

_NO_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_LINES_A_FORM = 4  # with fewer, the digits pack better where they are
_BYTES_A_RUN = 5000


def apart(text: bytes) -> tuple[bytes, bytes] | None:
    """The forms and the digits, if that is worth it."""
    forms = text.translate(ZEROS)
    if (runs := _runs(forms)) is not None:
        return forms, b"".join(
            text[start + zero.start() : stop : len(form)]
            for form, spans in runs.items()
            for zero in re.finditer(b"0", form)
            for start, stop in spans
        )
    keys, digits = forms.split(b"\n"), text.translate(None, _NO_DIGITS.replace(b"\n", b""))
    if len(set(keys)) * _LINES_A_FORM > len(keys):
        return None
    by_form: dict[bytes, list[bytes]] = defaultdict(list)
    deque(map(list.append, map(by_form.__getitem__, keys), digits.split(b"\n")), maxlen=0)
    columns: list[bytes] = []
    for lines in by_form.values():
        rows, width = b"".join(lines), len(lines[0])
        columns += [rows] if len(lines) == 1 else (rows[place::width] for place in range(width))
    return forms, b"".join(columns)


def _runs(forms: bytes) -> dict[bytes, list[tuple[int, int]]] | None:
    """Where each form's lines lie, if they come in long runs. That spares splitting the text."""
    runs: dict[bytes, list[tuple[int, int]]] = defaultdict(list)
    at = 0
    for _ in range(len(forms) // _BYTES_A_RUN):
        if not (form := forms[at : forms.find(b"\n", at) + 1]):
            break
        start, count = at, 1
        while count:
            if forms.startswith(form * count, at):
                at, count = at + len(form) * count, min(2 * count, _BYTES_A_RUN)
            else:
                count //= 2
        runs[form].append((start, at))
    return runs if runs and at == len(forms) else None


def together(forms: bytes, digits: bytes) -> bytes:
    """Raises `ValueError` if the two do not belong together."""
    if forms.count(b"0") != len(digits):
        raise ValueError("the number of digits is wrong")
    keys, at, lines = forms.split(b"\n"), 0, {}
    for form, count in Counter(keys).items():
        rows = bytearray((form + b"\n") * count)
        for zero in re.finditer(b"0", form):
            rows[zero.start() :: len(form) + 1] = digits[at : at + count]
            at += count
        lines[form] = iter(bytes(rows).split(b"\n"))
    return b"\n".join(map(next, map(lines.__getitem__, keys)))
