"""Reads the numbers of repeating lines, for news, for the best trial of a search, and for charts.

Lines are reduced to their numbers by `bytes` methods alone, since every line of a flood comes here.
"""

from __future__ import annotations

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nbquiet.core.model.records import RECENT, GroupState, Sample
from nbquiet.core.series.best_trial import METRIC_BEFORE, BestTrial, Goal, is_trial, search_for
from nbquiet.core.series.outliers import Column, NumberField, Outlier
from nbquiet.core.series.sampler import LONGEST_SAMPLE, Columns, Sampler
from nbquiet.text.lines.known_tools import WARNING
from nbquiet.text.lines.value_masking import STEP_WORDS
from nbquiet.text.terminal import decode, without_escapes
from nbquiet.text.word_boundaries import UNITS

LINE_END = b" \n "
# Letters are deleted and other signs become blanks, but for a newline, which becomes a token.
_END = b"|"
_LETTERS = string.ascii_letters.encode()
_NUMERIC = bytes(_END[0] if c == 10 else c if c in b"0123456789.+-" else 32 for c in range(256))
# This finds the same tokens in the line as it was written.
_TOKEN = re.compile(rb"[\d.+-](?:[A-Za-z]*[\d.+-])*")
_FEW_SHAPES, _MOST_SHAPES, _MOST_SLOTS = 3, 8, 12
_WORD = re.compile(r"[^\W\d]{2}")
_MOST_SAMPLERS = 30  # So many groups get a sampler, and as many again if they carry a measurement.
_REACH = 80  # So many characters before a number say what it is.

_NUMBER = re.compile(rb"[-+]?\d+(?:\.\d+)?(?:[dDeE][-+]\d+)?\.?")
_NO_QUANTITY_BEFORE = re.compile(r"(?:[^\W\d]|[/#]|\d[:,]|\x1b\[[\d;:]*)$")
_NO_QUANTITY_AFTER = re.compile(r"[:,]\d|/\d| ?/ \d| of \d|%\||[a-z]+\d")
_UNIT = re.compile(rf" ?(?:{UNITS}|(?:[a-z]+)/s(?:ec)?)\b")
_TIMING = re.compile(r"(?i)(?:time|sec|elapsed|took|duration|speed|eta|latency)\W*$")
_NUMBERS_A_STEP = re.compile(rf"(?i)(?:^|{STEP_WORDS})\W*$")
_FRACTION = re.compile(rb"\d\.\d|\d[eE]-\d")
_ColumnAt = Callable[[int], Column]


@dataclass
class Findings:
    """Outliers and best trials, by the numbers of their lines."""

    odd: dict[int, Outlier] = field(default_factory=dict)
    best: dict[int, BestTrial] = field(default_factory=dict)


@dataclass
class _Shape:
    """The fields of those lines of a group that have one count of numbers, by their index."""

    slots: dict[int, NumberField]
    search: tuple[int, BestTrial] | None = None
    charted: list[int] = field(default_factory=list)


class Lines(NamedTuple):
    """A group's next lines."""

    group: GroupState
    data: bytes  # `LINE_END` follows each line.
    size: int  # The size is in lines.
    sample_at: Callable[[int], Sample]  # This function gives the nth line as a sample.


class NumberReader:
    def __init__(self) -> None:
        self._shapes: dict[GroupState, dict[int, _Shape]] = {}
        self._searches: dict[str, BestTrial] = {}
        self._lists: set[GroupState] = set()  # These groups are bare lists of varying length.
        self.samplers: dict[GroupState, Sampler] = {}

    def watches(self, group: GroupState) -> bool:
        """A known tool's account of its work has no news in it, and memory is bounded."""
        is_short = 0 < len(group.example) < LONGEST_SAMPLE
        is_series = not (group.line.pattern or group.line.is_data or group in self._lists)
        return group.recent.most == RECENT and is_short and is_series

    def take(self, texts: list[Lines]) -> Findings:
        seen = Findings()
        trials: list[tuple[int, float, BestTrial]] = []
        for lines in texts:
            columns = []
            for shape, width, places, column_at in self._by_shape(lines):
                for index, slot in shape.slots.items():
                    for place, outlier in () if slot.is_done else slot.take(column_at(index)):
                        seen.odd.setdefault(lines.sample_at(places[place]).number, outlier)
                if shape.search:
                    index, search = shape.search
                    pairs = zip(places, map(float, column_at(index).sortable), strict=True)
                    trials += ((lines.sample_at(at).number, value, search) for at, value in pairs)
                values = [column_at(index).sortable for index in shape.charted]
                columns.append(Columns(width, places, values))
            self._sample(lines, columns)
        trials.sort(key=lambda trial: trial[0])
        best = {search: number for number, value, search in trials if search.improves(value)}
        seen.best = {number: search for search, number in best.items()}
        return seen

    def _by_shape(self, lines: Lines) -> Iterator[tuple[_Shape, int, Sequence[int], _ColumnAt]]:
        shapes = self._shapes.setdefault(lines.group, {})
        numeric = lines.data.translate(_NUMERIC, _LETTERS)
        columns = _columns(numeric, lines.size)
        if not _WORD.search(lines.group.line.text) and len(shapes | columns) > _FEW_SHAPES:
            new = [places[0] for width, (places, _) in columns.items() if width not in shapes]
            size = new[_FEW_SHAPES - len(shapes)]
            self._lists.add(lines.group)
            columns = _columns(_END.join([*numeric.split(_END)[:size], b""]), size) if size else {}
        for width, (places, column_at) in columns.items():
            if width not in shapes and len(shapes) < _MOST_SHAPES:
                shapes[width] = self._new_shape(lines.group, lines.sample_at(places[0]).line)
            if width not in shapes:
                self._note_skipped(lines.group)
            yield shapes.get(width) or _Shape({}), width, places, column_at

    def _sample(self, lines: Lines, columns: list[Columns]) -> None:
        group, most = lines.group, _MOST_SAMPLERS
        if group in self._lists:
            self.samplers.pop(group, None)
            return
        if group not in self.samplers and any(each.values for each in columns):
            if len(self.samplers) < (2 * most if group.line.has_measurement else most):
                self.samplers[group] = Sampler()
        if sampler := self.samplers.get(group):
            sampler.take(lines.size, columns, lines.sample_at)

    def _note_skipped(self, group: GroupState) -> None:
        if sampler := self.samplers.get(group):
            sampler.is_exact = False

    def _new_shape(self, group: GroupState, example: bytes) -> _Shape:
        shape, line, timings = _Shape({}), group.line, list[int]()
        for index, token in enumerate(_TOKEN.finditer(example)):
            written = decode(example[: token.start()])
            before = without_escapes(written)
            after = without_escapes(decode(example[token.end() :][:_REACH]))
            if not _NUMBER.fullmatch(token[0]) or len(before) < line.start:
                continue
            before, is_whole = before[-_REACH:], token[0].strip(b"-.").isdigit()
            has_unit = bool(_UNIT.match(after) or _TIMING.search(before))
            is_quantity = not (
                _NO_QUANTITY_BEFORE.search(written[-_REACH:]) or _NO_QUANTITY_AFTER.match(after)
            )
            if _FRACTION.search(token[0]) or (is_quantity and not _NUMBERS_A_STEP.search(before)):
                (
                    timings if has_unit and not METRIC_BEFORE.search(before) else shape.charted
                ).append(index)
            if not is_quantity:
                continue
            is_watched = line.level < WARNING or (is_whole and not has_unit)
            if is_watched and len(shape.slots) < _MOST_SLOTS:
                shape.slots[index] = NumberField(token[0].rstrip(b"."), has_unit=has_unit)
            if not (is_whole or has_unit) and (search := search_for(group, before, self._searches)):
                if search.goal is Goal.SAID or not shape.search:
                    shape.search = index, search
        shape.charted = (shape.charted or timings)[: 2 * _MOST_SLOTS]
        if is_trial(group):  # A trial's settings jump about on purpose.
            shape.slots = {}
        return shape


def _columns(numeric: bytes, lines: int) -> dict[int, tuple[Sequence[int], _ColumnAt]]:
    """For each count of numbers in a line: the places of such lines, and their nth numbers."""
    tokens = numeric.split()
    step = len(tokens) // lines
    if len(tokens) == step * lines and tokens[step - 1 :: step].count(_END) == lines:
        return {step - 1: (range(lines), _Columns(lambda index: tokens[index::step]).__getitem__)}
    rows = list(map(bytes.split, numeric.split(_END)[:-1]))
    places: dict[int, list[int]] = defaultdict(list)
    for place, width in enumerate(map(len, rows)):
        places[width].append(place)

    def column_of(own: list[int]) -> _ColumnAt:
        return _Columns(lambda index: [rows[place][index] for place in own]).__getitem__

    return {width: (own, column_of(own)) for width, own in places.items()}


class _Columns(dict[int, Column]):
    """Makes each column once. Setting up `functools.cache` would cost more than reading a line."""

    def __init__(self, tokens_at: Callable[[int], list[bytes]]) -> None:
        self._tokens_at = tokens_at

    def __missing__(self, index: int) -> Column:
        return self.setdefault(index, Column(self._tokens_at(index)))
