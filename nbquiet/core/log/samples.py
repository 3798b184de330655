"""Keeps the lines from which a cell's curves are read: all at first, and then those that decide.

Those are each stretch's lowest and highest values, the lines where a step starts again, and the lines
that number or name these. So the best value of a long run is still exact.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress, count, pairwise
from operator import gt

from nbquiet.core.fold.records import FEW, Key
from nbquiet.core.log.columns import Column, Series, series_in
from nbquiet.core.log.page import Lines
from nbquiet.core.log.places import SILENCED, Place
from nbquiet.text.numbers.fields import LABELS, STEPS, Role
from nbquiet.text.numbers.reader import named_metrics

MOST_LINES = 3000  # A cell's lines are all kept up to this number.
_MOST_TRIALS = 10_000  # So are a search's up to this one, since each is a rival.
_MOST_RESTARTS = 400  # A step that starts again more often than this is no longer followed.
# A run has so many stretches, so that a chart keeps its shape. Many columns share the second number.
_STRETCHES, _EXTREMES = 80, 300
_MOST_PLACES = 60  # The heading of a new model is among so many last kinds of line.


@dataclass(frozen=True)
class Samples:
    lines: Lines = field(default_factory=lambda: Lines([], [], []))
    start: int = 0  # The cell begins at this line.
    room: int = 0  # Once lines have been dropped, all are thinned again at this number.
    thinned: frozenset[Key] = frozenset()  # These keys have lost lines.
    inexact: frozenset[Key] = frozenset()  # These may have lost even an extreme.
    latest_steps: dict[Hashable, float] = field(default_factory=dict)
    # Each step has the numbers of the lines at which it has started again.
    restarts: dict[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def lost_steps(self) -> set[str]:
        return {name for name, numbers in self.restarts.items() if len(numbers) > _MOST_RESTARTS}

    def restarts_in(self, series: list[Series]) -> dict[str, list[int]]:
        """For each step, the numbers of the lines in a new page at which it starts again."""
        found: dict[str, list[int]] = defaultdict(list)
        for each, column in _steps_in(series):
            values = [self.latest_steps.get(column.name, column.values[0]), *column.values]
            if values != sorted(values):
                falls = compress(count(), map(gt, values, column.values))
                found[column.field.name] += map(each.number_at, falls)
        return found

    def with_steps(self, series: list[Series], restarts: Mapping[str, list[int]]) -> Samples:
        latest = {column.name: column.values[-1] for _, column in _steps_in(series)}
        longer = {
            name: (*self.restarts.get(name, ()), *numbers)[: _MOST_RESTARTS + 1]
            for name, numbers in restarts.items()
        }
        return replace(
            self, restarts=self.restarts | longer, latest_steps=self.latest_steps | latest
        )

    def after(
        self, lines: Lines, series: list[Series], counts: Mapping[Key, int], metric: str
    ) -> Samples:
        """With one more page, whose steps it has already."""
        size = len(self.lines.texts) + len(lines.texts)
        fits = size <= (_MOST_TRIALS if _is_search(series) else MOST_LINES)
        if not lines.texts or (fits and not self.room):
            return replace(self, lines=self.lines + lines)
        samples, span = self, lines.numbers[-1] - self.start
        if len(self.lines.texts) > self.room:
            samples = self._thinned(series_in(self.lines, counts), span, metric)
        return replace(samples._with(lines, series, span, metric), room=samples.room or 1)

    def for_a_glance(self, counts: Mapping[Key, int], metric: str) -> Samples:
        """Fewer lines, for a running cell's summary, which reads them again and again."""
        series = series_in(self.lines, counts) if len(self.lines.texts) > 2 * _EXTREMES else []
        if not series or _is_search(series):
            return self
        return self._thinned(series, self.lines.numbers[-1] - self.start, metric)

    def _thinned(self, series: list[Series], span: int, metric: str) -> Samples:
        samples = replace(self, lines=Lines([], [], []))._with(self.lines, series, span, metric)
        return replace(samples, room=len(samples.lines.texts) * 3 // 2 + _EXTREMES)

    def _with(self, lines: Lines, series: list[Series], span: int, metric: str) -> Samples:
        """With those of these lines that decide, in a cell of `span` lines."""
        numbers, lost = lines.numbers, self.lost_steps
        restarts = (n for name, own in self.restarts.items() if name not in lost for n in own)
        cuts = {bisect_left(numbers, n) for n in restarts if numbers[0] <= n <= numbers[-1]}
        columns = sum(len(_drawn(each)) for each in series)
        width = span // max(FEW, min(_STRETCHES, _EXTREMES // max(columns, 1))) + 1
        marks = range(numbers[0] - numbers[0] % width, numbers[-1], width)
        edges = sorted({0, len(numbers), *cuts, *(bisect_left(numbers, n) for n in marks)})
        kept, dropped = _named(lines, series, metric)
        for each in series:
            kept.update(_extremes(each, edges))
            kept.update(at for cut in (0, *cuts, len(numbers)) for at in _beside(each.indexes, cut))
        if kept:
            kept |= _numbering(series, kept)
            kept |= _headings(lines, {*cuts, *(x.indexes[0] for x in series[:FEW]), len(numbers)})
        lost_keys = {p.facts.head for p, own in lines.by_place.items() if not kept.issuperset(own)}
        return replace(
            self,
            lines=self.lines + lines.picked(kept),
            thinned=self.thinned | lost_keys,
            inexact=self.inexact | dropped,
        )


def _is_search(series: list[Series]) -> bool:
    roles = {role for each in series for role in each.form.roles}
    return not roles.isdisjoint(LABELS) and Role.STEP not in roles


def _steps_in(series: list[Series]) -> Iterator[tuple[Series, Column]]:
    return (
        (each, x) for each in series for x in each.columns if x.field.role in STEPS and x.values
    )


def _drawn(series: Series) -> list[Column]:
    undrawn = Role.STEP, Role.DETAIL, Role.PART
    return [each for each in series.columns if each.field.role not in undrawn and each.values]


def _extremes(series: Series, edges: list[int]) -> Iterator[int]:
    places = dict.fromkeys(bisect_left(series.indexes, edge) for edge in edges)
    for column in _drawn(series):
        for start, stop in pairwise(places):
            yield from map(series.indexes.__getitem__, column.extremes(start, stop))


def _numbering(series: list[Series], kept: set[int]) -> set[int]:
    """The lines that give the kept ones their steps and their trials."""
    found: set[int] = set()
    for each in series:
        if not each.form.roles.isdisjoint((Role.STEP, *LABELS)):
            others = kept.difference(each.indexes) if len(series) > 1 else ()
            found.update(near for at in others for near in _beside(each.indexes, at))
    return found


def _beside(indexes: list[int], at: int) -> list[int]:
    """The last of the indexes before this one, and the first from it on."""
    place = bisect_left(indexes, at)
    return indexes[max(0, place - 1) : place + 1]


def is_read(place: Place) -> bool:
    """Whether a line's numbers could be a curve's."""
    facts = place.facts
    return (
        place.sort > SILENCED
        and facts.head.line.logger != "traceback"
        and not facts.key.line.is_array
    )


def _named(lines: Lines, series: list[Series], metric: str) -> tuple[set[int], set[Key]]:
    """The lines outside any series that name a metric. Of very many, each name's extremes.

    Also returns the catch-alls that have lost such lines, since like names there may be unlike things.
    """
    in_series = sum(len(each.indexes) for each in series)
    places = [
        p
        for p in lines.by_place
        if is_read(p) and (p.facts.key.is_catch_all or "0" in p.facts.key.line.text)
    ]
    if sum(len(lines.by_place[place]) for place in places) == in_series:
        return set(), set()
    others = {at for place in places for at in lines.by_place[place]}
    indexes = sorted(others.difference(*(each.indexes for each in series)))
    values: dict[tuple[Key, str], dict[int, float]] = defaultdict(dict)
    for nth, name, value in named_metrics([lines.texts[at] for at in indexes], metric):
        values[lines.places[indexes[nth]].facts.head, name][indexes[nth]] = value
    kept, dropped = set[int](), set[Key]()
    for (key, _), own in values.items():
        if len(own) > _STRETCHES:
            kept.update(pick(sorted(own), key=own.__getitem__) for pick in (min, max))
            dropped.update([key] if key.is_catch_all else [])
        else:
            kept.update(own)
    return kept, dropped


def _headings(lines: Lines, cuts: set[int]) -> set[int]:
    """Before each of these indexes, the last line of each kind."""
    found: set[int] = set()
    for cut in cuts:
        last = (own[nth - 1] for own in lines.by_place.values() if (nth := bisect_left(own, cut)))
        found.update(sorted(last)[-_MOST_PLACES:])
    return found
