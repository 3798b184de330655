"""Chooses the few lines of a long log from which its curves, and their best values, can be read.

A group's lines are cut into *stretches*, and also wherever any step falls. Of each piece the first
line stays, with those that hold each number's lowest and highest value. Some more lines stay only as
their *context*: the steps that are printed on other lines, and the headings.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count, islice, pairwise
from operator import lt
from typing import NamedTuple

from nbquiet.core.line_labels import CONTINUES, GROUP_SHIFT, HIDDEN, count_each, places_of
from nbquiet.core.model.records import GroupState
from nbquiet.core.series.tokens import Sortable, fields_in, picked, shapes_of, sortable
from nbquiet.series.curves import Gaps
from nbquiet.text.numbers.fields import LABELS, STEPS, Form, Role, form_of
from nbquiet.text.terminal import plain_text

LONGEST = 2000  # A line of more bytes than this is not read.
_MOST_GROUPS, _MOST_SHAPES, _MOST_COLUMNS = 30, 8, 16
_POINTS, _FEW_POINTS, _LEAST_STRETCHES = 600, 60, 3
_MOST_FALLS, _MOST_STEPS = 400, 2
# A group's results all stay while they are this few: those of trials, and any others.
_MOST_TRIALS, _MOST_RESULTS, _MOST_RARE = 10_000, 300, 300
_ABOVE, _LOOK_BACK, _MOST_HEADINGS = 3, 200, 30
_FOLLOWED = (Role.VALUE, Role.BEST, Role.COUNTER, Role.TIMING, Role.SETTING)


class Lines(NamedTuple):
    """Some of a log's lines. The label of one that is only context lacks `HIDDEN`."""

    numbers: Sequence[int]
    labels: str
    lines: list[bytes]


def may_be_series(group: GroupState) -> bool:
    return group.line.may_be_series and len(group.example) < LONGEST


@dataclass
class _Track:
    """One group's lines, with columns for each count of tokens that they have."""

    group: GroupState
    indexes: Sequence[int]
    form: Form
    shapes: list[tuple[Sequence[int], list[Sortable]]] = field(default_factory=list)
    is_chosen: bool = False  # The user has named a metric, which may be any of its numbers.

    @property
    def is_measured(self) -> bool:
        return self.group.line.has_measurement or bool(self.form.metrics) or self.is_chosen


class Thinning:
    def __init__(
        self, log: Lines, groups: list[GroupState], gaps: Gaps, *, reads_all: bool
    ) -> None:
        self._log, self._groups, self._reads_all = log, groups, reads_all
        self._thinned, self._inexact = set(gaps.thinned), set(gaps.inexact)
        self._steps = set(gaps.steps)
        self._cuts: set[int] = set()
        self._kept: set[int] = set()

    def result(self, seen: dict[int, int]) -> tuple[Lines, Gaps]:
        """`seen` counts each label's lines in the whole log."""
        numbers, labels, lines = self._log
        tracks = self._tracks(seen)
        measured = sum(track.is_measured for track in tracks)
        for track in tracks:
            if track.is_measured or (measured and track.form.steps):
                self._read(track)
            else:  # Nothing is claimed of such numbers, so any few of them will do.
                track.shapes.append((track.indexes, []))
                self._inexact.add(track.group.id)
        cuts = sorted(self._cuts)
        context = {at for cut in [*cuts, len(lines)] for at in self._headings(cut)}
        for track in tracks:
            kept = self._choose(track, cuts, measured, seen[ord(labels[track.indexes[0]])])
            self._kept.update(kept)
            context.update(self._headings(kept[0]), self._context(track, kept, tracks))
        indexes = sorted(self._kept | context)
        own = (labels[at] if at in self._kept else chr(ord(labels[at]) & ~HIDDEN) for at in indexes)
        thinned = Lines(
            [numbers[at] for at in indexes], "".join(own), [lines[at] for at in indexes]
        )
        return thinned, Gaps(self._thinned, self._inexact, self._steps)

    def _tracks(self, seen: dict[int, int]) -> list[_Track]:
        """The busiest groups with measurements are followed. Rare results stay as they are."""
        found, continued, room = [], [], _MOST_RARE
        labels = self._log.labels
        for label in sorted(count_each(labels), key=labels.find):
            group = self._groups[ord(label) >> GROUP_SHIFT]
            if not ord(label) & HIDDEN:
                continue
            if ord(label) & CONTINUES:
                continued.append(group)
            elif (
                may_be_series(group) and group.line.has_measurement and seen[ord(label)] <= 5 < room
            ):
                self._kept.update(indexes := places_of(label, labels))
                room -= len(indexes)
            elif may_be_series(group) and (seen[ord(label)] > 1 or group.line.counts_steps):
                found.append((group, places_of(label, labels)))
            else:
                self._inexact.add(group.id)
        self._inexact.update(group.id for group in continued if not group.line.has_measurement)
        found.sort(key=lambda each: (each[0].line.has_measurement, len(each[1])), reverse=True)
        found.sort(key=lambda each: not (each[0].line.has_measurement or each[0].line.counts_steps))
        self._inexact.update(group.id for group, _ in found[_MOST_GROUPS:])
        return [
            _Track(group, indexes, form_of(plain_text(group.example)), [], self._reads_all)
            for group, indexes in found[:_MOST_GROUPS]
        ]

    def _read(self, track: _Track) -> None:
        indexes, is_coloured = track.indexes, track.group.line.has_measurement
        lines = picked(self._log.lines, indexes)
        shapes = shapes_of(lines, is_coloured=is_coloured)
        if len(shapes) > _MOST_SHAPES:
            self._inexact.add(track.group.id)
            shapes = shapes[:1] if track.group.line.has_words else []
        steps: dict[str, list[tuple[Sequence[int], Sortable]]] = {}
        for _, places, tokens_at in shapes:
            own = list(map(indexes.__getitem__, places)) if len(places) < len(indexes) else indexes
            found = fields_in(lines[places[0]], is_coloured=is_coloured)
            followed = [each for each in found if each.field.role in _FOLLOWED]
            followed.sort(key=lambda each: (not each.field.goal, _FOLLOWED.index(each.field.role)))
            # A timing or a setting is drawn, but nothing is claimed of its extremes.
            if not self._reads_all:
                followed = [
                    each for each in followed if each.field.role in _FOLLOWED[:3]
                ] or followed
            if len(followed) > _MOST_COLUMNS or any(
                e.token is None and e.field.goal for e in found
            ):
                self._inexact.add(track.group.id)
            tokens = [tokens_at(e.token) for e in followed[:_MOST_COLUMNS] if e.token is not None]
            varying = [each for each in tokens if each.count(each[0]) < len(each)]
            track.shapes.append((own, list(map(sortable, varying))))
            for each in found:
                if each.field.role in STEPS and each.token is not None:
                    values = sortable(tokens_at(each.token))
                    steps.setdefault(each.field.name, []).append((own, values))
        self._cut_at_falls(steps)

    def _cut_at_falls(self, steps: dict[str, list[tuple[Sequence[int], Sortable]]]) -> None:
        """Only the step that falls least can be the outermost."""
        falls: dict[str, list[tuple[int, int]]] = {}
        for name, parts in steps.items():
            indexes, values = parts[0]
            if len(parts) > 1:
                pairs = sorted(pair for part in parts for pair in zip(*part, strict=True))
                indexes, values = [at for at, _ in pairs], [float(value) for _, value in pairs]
            if values.count(values[0]) < len(values):
                is_rising = sorted(values) == values
                places = () if is_rising else compress(count(), map(lt, values[1:], values))
                falls[name] = [(indexes[at] + 1, indexes[at + 1]) for at in places]
        fewest = min(falls, key=lambda name: len(falls[name]), default="")
        for name, own in falls.items():
            if name == fewest and len(own) <= _MOST_FALLS and name not in self._steps:
                self._cuts.update(cut for pair in own for cut in pair)
            elif own:
                self._steps.add(name)

    def _choose(self, track: _Track, cuts: list[int], measured: int, seen: int) -> list[int]:
        group, indexes, form, numbers = track.group, track.indexes, track.form, self._log.numbers
        has_results = Role.STEP not in form.roles
        above = form_of(plain_text((group.in_layout.follows or group).example[:LONGEST]))
        is_labelled = not (form.roles | above.roles).isdisjoint(LABELS) and not above.steps
        most = _MOST_TRIALS if is_labelled else _MOST_RESULTS
        if has_results and form.metrics and seen <= most and group.id not in self._thinned:
            return list(indexes)
        self._thinned.add(group.id)
        columns = max((len(own) for _, own in track.shapes), default=0)
        points = _POINTS // measured if track.is_measured else _FEW_POINTS
        stretches = max(points // (1 + 2 * columns), _LEAST_STRETCHES)
        first, last = numbers[indexes[0]], numbers[indexes[-1]]
        width = 1 << ((last - group.first_number) // stretches).bit_length()
        ends = (bisect_left(numbers, end) for end in range(first - first % width, last + 1, width))
        edges = sorted({*ends, *cuts, len(numbers)})
        kept = {indexes[0], indexes[-1]}
        for cut in cuts:
            place = bisect_left(indexes, cut)
            kept.update(indexes[max(0, place - 1) : place + 1])
        for own, columns_of_shape in track.shapes:
            for start, stop in pairwise(
                dict.fromkeys([0, *(bisect_left(own, at) for at in edges)])
            ):
                kept.add(own[start])
                for column in columns_of_shape:
                    kept.update([own[start + at] for at in _telling(column[start:stop])])
        return sorted(kept)

    def _context(self, track: _Track, kept: list[int], tracks: list[_Track]) -> Iterator[int]:
        own = {each.name for each in track.form.steps if each.role is Role.STEP}
        if not track.is_measured:
            return

        def has_other_step(other: _Track) -> bool:
            return any(each.role is Role.STEP and each.name not in own for each in other.form.steps)

        for other in islice(filter(has_other_step, tracks), _MOST_STEPS):
            for place in (bisect_left(other.indexes, at) for at in kept):
                yield from other.indexes[max(0, place - 1) : place + 1]
        if track.form.metrics and not own:
            for at in kept:
                yield from range(max(0, at - _ABOVE), at)

    def _headings(self, cut: int) -> list[int]:
        """The lines just above a cut, and the last of each group before those."""
        start = max(0, cut - _LOOK_BACK)
        last = dict(zip(self._log.labels[start:cut], range(start, cut), strict=True))
        return [*sorted(last.values())[-_MOST_HEADINGS:], *range(max(0, cut - _ABOVE), cut)]


def _telling(values: Sortable) -> list[int]:
    """Where the lowest and the highest first come, and the first that is no number."""
    if isinstance(values[0], bytes) or (total := sum(values)) == total:
        return [values.index(min(values)), values.index(max(values))]
    finite = [value for value in values if value == value]
    broken = [at for at, value in enumerate(values) if value != value][:1]
    return broken + ([values.index(min(finite)), values.index(max(finite))] if finite else [])
