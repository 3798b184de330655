"""Cuts many lines into columns of numbers by `bytes` methods alone, since all of a flood comes here.

The columns only choose lines: as news, or for the digest. What a summary says is read from those lines.
"""

from __future__ import annotations

import math
import re
import string
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from nbquiet.core.line_labels import as_text, places_of
from nbquiet.text.lines.value_masking import ZEROS
from nbquiet.text.lines.whole_texts import words_in_columns
from nbquiet.text.numbers.fields import Field, Role, form_of
from nbquiet.text.numbers.finding import floats_in
from nbquiet.text.terminal import decode, without_escape_bytes, without_escapes

# Letters are deleted and other signs become blanks, but for a newline, which becomes a token.
_END = b"|"
_LETTERS = string.ascii_letters.encode()
_NUMERIC = bytes(_END[0] if c == 10 else c if c in b"0123456789.+-" else 32 for c in range(256))
_TOKEN = re.compile(r"[\d.+-](?:[A-Za-z]*[\d.+-])*", re.ASCII)  # This finds the same in a line.
_SPREAD = re.compile(rb"\+(?<=\d\+)")
# Such a number has no more digits than a float tells apart.
_UNSIGNED = re.compile(rb"0{1,7}(?:\.0{1,8})?")
_EXPONENT = re.compile(rb"(?<=\d)(?=[-+]\d)")
_FEW, _MANY = 20, 100

Sortable = list[Any]  # The items are floats, or tokens that sort as their values do.


class _OfOneForm(list[bytes]):
    """Tokens that differ only in their digits."""


def sortable(tokens: list[bytes]) -> Sortable:
    """One field's values in many lines. Those of one fixed format stay text, which spares reading them."""
    if len(tokens) > _FEW and _UNSIGNED.fullmatch(form := tokens[0].translate(ZEROS)):
        if isinstance(tokens, _OfOneForm):
            return tokens
        if b" ".join([*tokens, b""]).translate(ZEROS) == (form + b" ") * len(tokens):
            return tokens
    return values_of(tokens)


class Shape(NamedTuple):
    """Those of some lines that have one count of tokens."""

    width: int
    places: Sequence[int]
    tokens_at: Callable[[int], list[bytes]]


def shapes_of(lines: list[bytes], *, is_coloured: bool) -> list[Shape]:
    """Where colours may differ from line to line, their codes must not count as tokens."""
    data = b" \n ".join([*lines, b""])
    data = without_escape_bytes(data) if is_coloured else data
    numeric = (_SPREAD.sub(b" ", data) if b"+" in data else data).translate(_NUMERIC, _LETTERS)
    first = numeric[: numeric.find(_END) + 2]
    is_even = len(lines) > _MANY and len(numeric) == len(first) * len(lines)
    if is_even and numeric.translate(ZEROS) == first.translate(ZEROS) * len(lines):
        *spans, _ = (range(*token.span()) for token in re.finditer(rb"\S+", first))
        return [
            Shape(len(spans), range(len(lines)), lambda at: _cut(numeric, spans[at], len(first)))
        ]
    tokens = numeric.split()
    step = len(tokens) // len(lines)
    if len(tokens) == step * len(lines) and tokens[step - 1 :: step].count(_END) == len(lines):
        return [Shape(step - 1, range(len(lines)), lambda index: tokens[index::step])]
    rows = list(map(bytes.split, numeric.split(_END)[:-1]))

    def tokens_at(own: Sequence[int]) -> Callable[[int], list[bytes]]:
        return lambda index: [rows[place][index] for place in own]

    widths = as_text(array("I", map(len, rows)))
    places = {ord(width): places_of(width, widths) for width in dict.fromkeys(widths)}
    return [Shape(width, own, tokens_at(own)) for width, own in places.items()]


def _cut(text: bytes, span: range, step: int) -> list[bytes]:
    """The tokens that stand at even steps in a text. All others are never made."""
    columns = [text[at::step] for at in span]
    if all(column == column[:1] * len(column) for column in columns):
        return _OfOneForm([text[span.start : span.stop]] * len(columns[0]))
    return _OfOneForm(words_in_columns(columns))


def picked(lines: list[bytes], places: Sequence[int]) -> list[bytes]:
    if isinstance(places, range):
        return lines[places.start : places.stop : places.step]
    return list(map(lines.__getitem__, places))


class Located(NamedTuple):
    """A field of a line, and the index of its token. It has none if that token is another number."""

    field: Field
    token: int | None
    text: str
    before: str


def fields_in(line: bytes, *, is_coloured: bool) -> list[Located]:
    written = decode(_SPREAD.sub(b" ", line))
    plain = without_escapes(decode(line)).rstrip()
    written = without_escapes(written) if is_coloured else written
    tokens = {
        len(without_escapes(written[: token.end()])): (index, token[0])
        for index, token in enumerate(_TOKEN.finditer(written))
    }
    found = []
    for field in form_of(plain).fields:
        text, stop = plain[field.span], field.span.stop
        if (field.role is not Role.PART and text[-1].isdigit()) or text[-1] == ".":
            index, token = next((each for end, each in tokens.items() if end >= stop), (0, "nan"))
            value = values_of([token.encode().translate(None, _LETTERS)])[0]
            is_same = abs(value) == abs(floats_in([text])[0])
            found.append(
                Located(field, index if is_same else None, text, plain[: field.span.start])
            )
    return found


def values_of(tokens: list[bytes]) -> list[float]:
    """Tokens have no letters, so `1-05` is 1e-05. One that is no number gives `nan`."""
    try:
        return list(map(float, tokens))
    except ValueError:
        mended = _EXPONENT.sub(b"e", b" ".join(tokens) + b" ").replace(b". ", b" ").split(b" ")[:-1]
    with suppress(ValueError):
        return list(map(float, mended))
    return [math.nan] if len(tokens) == 1 else [values_of([token])[0] for token in tokens]
