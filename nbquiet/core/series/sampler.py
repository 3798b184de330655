"""Keeps a few hundred of a group's lines, from which a chart of all of them can be drawn.

The lines are cut into equal *stretches*. Of each, the first stays, with those that hold the lowest
and the highest value of each number. So the best value and every spike survive. A line with a
`nan` has one number fewer, and the first line with each count of numbers stays too.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from nbquiet.core.model.records import Sample
from nbquiet.core.series.outliers import Sortable

_MOST = 400  # With more kept lines than this, the stretches double in length.
_FEW = 4  # So few lines are taken without a search for their extremes.
LONGEST_SAMPLE = 2000  # A sample keeps at most this many bytes of its line.


class Columns(NamedTuple):
    """Those of a group's next lines that have `width` numbers."""

    width: int
    places: Sequence[int]  # These are the lines' indexes among the next lines.
    values: list[Sortable]  # Each number that is followed has a list of its values.


class _Kept(NamedTuple):
    place: int  # This is the line's index among all of the group's lines.
    width: int
    values: tuple[float, ...]
    sample: Sample | None  # A sample is made only for a line that outlasts its `take`.


class Sampler:
    """How its lines are cut into calls of `take` changes nothing."""

    def __init__(self) -> None:
        self.is_exact = True  # Every line has been read.
        self.last: Sample | None = None
        self._count, self._stretch = 0, 1
        self._closed: list[_Kept] = []  # These lines are kept from the stretches that are complete.
        self._open: list[_Kept] = []

    @property
    def samples(self) -> list[Sample]:
        return [kept.sample for kept in self._closed + _extremes(self._open) if kept.sample]

    def take(self, size: int, shapes: list[Columns], sample_at: Callable[[int], Sample]) -> None:
        """Take the next `size` lines."""
        first, starts = self._count, [0] * len(shapes)
        while (first + size) // self._stretch > _MOST:  # Each stretch keeps at least one line.
            self._double()
        while self._count < first + size:
            self._count = min(first + size, (self._count // self._stretch + 1) * self._stretch)
            for which, (width, places, columns) in enumerate(shapes):
                start = starts[which]
                stop = starts[which] = bisect_left(places, self._count - first, start)
                self._open += [
                    _Kept(
                        first + places[row],
                        width,
                        tuple([float(each[row]) for each in columns]),
                        None,
                    )
                    for row in _telling_rows(columns, start, stop)
                ]
            if not self._count % self._stretch:
                self._closed += _extremes(self._open)
                self._open = []
            elif len(self._open) > _MOST // 2:
                self._open = _extremes(self._open)
        while len(self._closed) > _MOST:
            self._double()
        for lines in (self._closed, self._open):
            for at in range(bisect_left(lines, True, key=lambda k: k.place >= first), len(lines)):
                lines[at] = _Kept(*lines[at][:3], sample_at(lines[at].place - first))
        self.last = sample_at(size - 1)

    def _double(self) -> None:
        self._stretch *= 2
        whole, lines, self._closed = self._count // self._stretch, self._closed, []
        for number, own in groupby(lines, lambda kept: kept.place // self._stretch):
            if number < whole:
                self._closed += _extremes(list(own))
            else:
                self._open[:0] = own


def _telling_rows(columns: list[Sortable], start: int, stop: int) -> Sequence[int]:
    if stop - start <= _FEW:
        return range(start, stop)
    rows = {start}
    for column in columns:
        rows.update(start + row for row in _lowest_and_highest(column[start:stop]))
    return sorted(rows)


def _lowest_and_highest(values: Sequence[Any]) -> list[int]:
    """Where each first comes. A comparison with `nan` is false, so only a leading one does harm."""
    finite = values if values[0] == values[0] else [value for value in values if value == value]
    return [values.index(min(finite)), values.index(max(finite))] if finite else []


def _extremes(lines: list[_Kept]) -> list[_Kept]:
    if len(lines) < 2:
        return lines
    # Two lines meet here at every doubling of a short run.
    if len(lines) == 2 and lines[0].place < lines[1].place:
        first, second = lines
        if first.width == second.width and not any(map(math.isnan, first.values + second.values)):
            return lines if first.values != second.values else [first]
    chosen: dict[int, _Kept] = {}
    for _, shape in groupby(sorted(lines, key=lambda k: (k.width, k.place)), lambda k: k.width):
        own = list(shape)
        columns = zip(*(kept.values for kept in own), strict=True)
        for row in (0, *(row for column in columns for row in _lowest_and_highest(column))):
            chosen[own[row].place] = own[row]
    return [chosen[place] for place in sorted(chosen)]
