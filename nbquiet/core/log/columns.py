"""Takes a page's numbers out in bulk, a *column* for each number of each message.

The one reader in `text/numbers` says what one line's numbers are. The message's other lines have
them in the same places among their digits.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain, product
from operator import attrgetter, itemgetter

from nbquiet.core.fold.patterns import groups_by_words
from nbquiet.core.fold.records import FEW, WILD, Key
from nbquiet.core.log.page import Lines
from nbquiet.core.log.places import SILENCED, Place
from nbquiet.text.numbers.fields import Field, Role, form_of, title_of
from nbquiet.text.numbers.finding import floats_in
from nbquiet.text.numbers.reader import LONGEST
from nbquiet.text.terminal import encode, plain_text, without_escape_bytes

_LEAST_LINES = 2 * FEW
_MOST_SERIES = 200  # So many of a page's messages are read, and so many of a line's numbers.
_MOST_FIELDS, _MOST_WIDTHS = 12, 8
_END = b"\xfe"  # This ends each line. UTF-8 never has it.
_SIGNS = bytes(c if c in b"0123456789.-+" + _END else b" e"[c == 0xFF] for c in range(256))


def _digits_and_signs(text: bytes) -> bytes:
    """All else becomes blanks, which leaves *tokens*. An `e` stays only as part of an exponent."""
    for letter, sign in product((b"e", b"E"), (b"-", b"+")):
        if sign in text and letter in text:  # A search for one byte is many times as quick.
            text = text.replace(letter + sign, b"\xff" + sign)
    return text.replace("−".encode(), b"-").translate(_SIGNS)


class Tokens:
    """Some lines that have equally many tokens, and those tokens in one list."""

    def __init__(self, lines: Lines, indexes: list[int], tokens: list[bytes]) -> None:
        self.lines, self.indexes, self._tokens = lines, indexes, tokens
        self.first_text = plain_text(lines.texts[indexes[0]])

    def values_of(self, field: Field) -> list[float]:
        """There are none if they cannot be read in bulk."""
        said, step = encode(self.first_text[field.span]), len(self._tokens) // len(self.indexes)
        at = len(_digits_and_signs(encode(self.first_text[: field.span.start]) + b"0").split()) - 1
        if at < step and said in (token := self._tokens[at]):
            before, _, after = token.partition(said)
            column = self._tokens[at::step]
            if before or after:  # A full stop or a dash stands right beside the number.
                column = list(map(itemgetter(slice(len(before), -len(after) or None)), column))
            with suppress(ValueError):
                return list(map(float, column))
        # A number with a comma, say, is several tokens. Only a metric or a step is worth the time.
        if not (field.goal or field.role is Role.STEP):
            return []
        texts = (plain_text(self.lines.texts[index]) for index in self.indexes)
        found = (
            next((text[each.span] for each in form_of(text).fields if each.name == field.name), "")
            for text in texts
        )
        return floats_in(list(found))


class Series:
    """The lines of one message that have equally many tokens."""

    def __init__(self, name: Hashable, place: Place, tokens: Tokens) -> None:
        self.name, self.place, self.tokens = name, place, tokens
        self.indexes, self.text = tokens.indexes, tokens.first_text
        self.form = form_of(self.text)

    def number_at(self, nth: int) -> int:
        return self.tokens.lines.numbers[self.indexes[nth]]

    @cached_property
    def columns(self) -> list[Column]:
        fields = [each for each in self.form.fields if each.role is not Role.OLD]
        fields.sort(key=lambda x: (not (x.goal or x.role is Role.STEP), x.role is Role.PART))
        return [
            Column(self, field) for field in fields[: max(_MOST_FIELDS, len(self.form.metrics))]
        ]


class Column:
    """It does not keep its series: in a cycle, a whole page would wait for the garbage collector."""

    def __init__(self, series: Series, field: Field) -> None:
        self.field, self._tokens = field, series.tokens
        self.example = series.text[field.span]
        self.title = title_of(field, series.text)
        self.name = series.name, series.form.fields.index(field)  # It is the same on every page.

    @cached_property
    def values(self) -> list[float]:
        return self._tokens.values_of(self.field)

    def extremes(self, start: int, stop: int) -> Iterator[int]:
        """The first lowest and the first highest finite value between these indexes."""
        values = self.values[start:stop]
        finite = values if math.isfinite(sum(values)) else list(filter(math.isfinite, values))
        return (start + values.index(pick(finite)) for pick in (min, max) if finite)


def series_in(lines: Lines, counts: Mapping[Key, int]) -> list[Series]:
    """The messages with numbers that keep coming. `counts` has each key's records so far."""
    by_message: dict[Hashable, list[Place]] = defaultdict(list)
    groups = groups_by_words(tuple(sorted(counts, key=attrgetter("id"))))
    varied = (x for x in groups if len(x.keys) > FEW and (WILD in x.words or x.line.template))
    models = {key: group.keys[0] for group in varied for key in group.keys}

    def message_of(key: Key) -> Hashable:
        """A word that keeps varying tells no series apart, unless it stands beside a metric."""
        if model := models.get(key):
            return key.line.key if model.numbers.metrics else model.line.key
        return key.line.key, key.line.words

    for place in lines.by_place:
        head, line = place.facts.head, place.facts.key.line
        has_numbers = line.may_be_series or ("0" in line.text and line.is_data and not place.begins)
        if place.sort > SILENCED and has_numbers and head.line.logger != "traceback":
            by_message[message_of(head), message_of(place.facts.key), place.begins].append(place)

    def size(message: Hashable) -> int:
        places = by_message[message]
        return sum(max(len(lines.by_place[x]), counts.get(x.facts.head, 0)) for x in places)

    by_names: dict[Hashable, list[Place]] = defaultdict(list)
    for message in heapq.nlargest(_MOST_SERIES, by_message, key=size):
        for place in by_message[message] if size(message) >= _LEAST_LINES else ():
            key = place.facts.key
            if len(key.example) < LONGEST and key.numbers.fields:
                # Values in `ms` and in `s` are two series.
                names = (
                    (each.goal and each.name, each.role, each.unit) for each in key.numbers.fields
                )
                by_names[(message, *names)].append(place)
    return [each for name, places in by_names.items() for each in _by_width(name, places, lines)]


def _by_width(name: Hashable, places: list[Place], lines: Lines) -> Iterator[Series]:
    indexes = sorted(chain.from_iterable(lines.by_place[place] for place in places))
    texts = list(map(lines.texts.__getitem__, indexes))
    text = _digits_and_signs(without_escape_bytes((b" %s " % _END).join([*texts, b""])))
    tokens = text.split()
    step = tokens.index(_END) + 1
    if len(tokens) == step * len(texts) and tokens[step - 1 :: step].count(_END) == len(texts):
        yield Series((name, step), places[0], Tokens(lines, indexes, tokens))
        return
    rows: dict[int, tuple[list[int], list[bytes]]] = defaultdict(lambda: ([], []))
    for index, row in zip(indexes, map(bytes.split, text.split(_END)), strict=False):
        row.append(_END)
        own, own_tokens = rows[len(row)]
        own.append(index)
        own_tokens += row
    for step in heapq.nlargest(_MOST_WIDTHS, rows, key=lambda step: len(rows[step][0])):
        yield Series((name, step), places[0], Tokens(lines, *rows[step]))
