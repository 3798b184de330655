"""What is kept of a page once it is closed: its counts, its numbers, and the lines that deserve a look.

The *excerpt* is those lines of all pages. Whenever it has grown crowded, it is folded, and keeps only
what that layout could need.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

from nbquiet.core.fold.context import NEAR, REACH
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.patterns import Group
from nbquiet.core.fold.records import FEW, Key, Record
from nbquiet.core.log.columns import Series, series_in
from nbquiet.core.log.outliers import Outliers
from nbquiet.core.log.page import Page
from nbquiet.core.log.places import SILENCED, SKIPPED, Place
from nbquiet.core.log.samples import Samples
from nbquiet.core.rules import SCREEN, Match
from nbquiet.text.lines.known_tools import ERROR, WARNING

_AROUND = 12  # So many lines on either side of a wanted one may be its context.
_MOST_ENDS = 6  # Each kind of record keeps so many at either end, for an ending and for its row.
_ALL_ENDS, _LEAST_ENDS = 200, 2  # Many kinds share 200 ends, but each keeps two.
_MOST_RESULTS = 12  # So many rare patterns are kept whole, since all of one may show.
_LARGEST_HIDDEN = 5000  # A hidden record of more bytes is kept only abridged.
_WANTED = re.compile(rb"\x01+")


@dataclass(frozen=True)
class Totals:
    """What a cell has had since the user last cleared it."""

    records: Counter[Key] = field(default_factory=Counter)
    details: Counter[Key] = field(default_factory=Counter)  # This counts records' further lines.
    muted: int = 0  # This counts lines.
    muted_errors: int = 0
    kept: int = 0  # A keep rule matches so many records.


@dataclass(frozen=True)
class Numbers:
    outliers: Outliers = field(default_factory=Outliers)
    samples: Samples = field(default_factory=Samples)


@dataclass(frozen=True)
class Thinning:
    """What a layout says about which records a later one could need."""

    folding: Set[Key] = frozenset()  # The lines of these keys are only counted.
    needed: Set[tuple[int, int]] = frozenset()  # But the records that have these orders are kept.
    is_past_ceiling: bool = False

    def after(self, layout: Layout, odd: Set[int]) -> Thinning:
        """The lines with the numbers in `odd` have values that may yet prove to be news."""
        if not layout.folds:
            return self
        records = [case.record for case in layout.cases]
        if layout.past_ceiling:
            folding = {key for record in records for key in (record.key, *record.details)}
            return Thinning(
                {*self.folding, *folding}, _needed(layout, set(), odd), is_past_ceiling=True
            )
        results = _rare_groups(layout)
        folding = {*self.folding, *layout.folding}.difference(*(group.keys for group in results))
        return Thinning(folding, _needed(layout, results, odd))

    def thinned(self, records: Iterable[Record], layout: Layout) -> list[Record]:
        shown = {entry.record for entry in layout.entries}
        shown.update(
            () if layout.past_ceiling else (layout.cases[at].record for at in layout.unfitted)
        )
        kept = (record for record in records if record.order in self.needed)
        return [record if record in shown else _shrunk(record) for record in kept]


def _ends(kinds: int) -> int:
    return max(_LEAST_ENDS, min(_MOST_ENDS, _ALL_ENDS // max(kinds, 1)))


def _rare_groups(layout: Layout) -> set[Group]:
    """The user's patterns that hide records, and may yet show whole as a flood's results."""
    hidden = (case for at, case in enumerate(layout.cases) if at not in layout.unfitted)
    rare = {x.group: x.count for x in hidden if x.count <= SCREEN and x.group.line.is_the_users}
    return set(sorted(rare, key=rare.__getitem__)[:_MOST_RESULTS])


def _needed(layout: Layout, results: Set[Group], odd: Set[int]) -> set[tuple[int, int]]:
    """What shows, with its neighbours, and the first and last records of each group."""
    cases, by_group = layout.cases, defaultdict[Group, list[int]](list)
    for at, case in enumerate(cases):
        # Past the ceiling, distinct text has no ends of its own.
        if case.count > FEW or (case.count and not (layout.past_ceiling and case.record.is_own)):
            by_group[case.group].append(at)
    entries = {entry.record for entry in layout.entries}
    numbers = [case.record.number for case in cases]
    shown = {bisect_right(numbers, number) - 1 for number in odd}
    shown.update(at for at, case in enumerate(cases) if case.record in entries)
    shown |= set() if layout.past_ceiling else layout.unfitted
    wanted, ends = set(range(SCREEN) if layout.past_ceiling else ()), _ends(len(by_group))
    for at in shown:
        is_news = cases[at].is_news or cases[at].standing
        wanted.update(range(at - (REACH if is_news else NEAR), at + NEAR + 1))
    for group, own in by_group.items():
        wanted.update(own if group in results else own[:ends] + own[-ends:])
    return {case.record.order for at, case in enumerate(cases) if at in wanted}


def _shrunk(record: Record) -> Record:
    if record.written <= _LARGEST_HIDDEN or record.output or record.is_full_text:
        return record
    if record.size <= _LARGEST_HIDDEN or record.is_shrunk:
        return replace(record, frames=None)
    brief = replace(record, brief=None).parts(abridged=True)
    return replace(
        record, lines=[data for _, data in brief], brief=brief, is_shrunk=True, frames=None
    )


class Digest:
    """One look at a page, given what came before it. It works out only what it is asked for."""

    def __init__(self, page: Page, totals: Totals, numbers: Numbers) -> None:
        self._page = page
        self._lines = page.lines()
        self._before = totals
        self._numbers = numbers

    @cached_property
    def totals(self) -> Totals:
        before, by_place = self._before, self._lines.by_place
        muted = [place for place in by_place if place.sort == SILENCED]
        errors = (x for x in muted if x.begins and x.facts.head.line.level >= ERROR)
        kept = (x for x in by_place if x.facts.own_match is Match.KEEP and x.sort != SKIPPED)
        records = before.records.copy()
        records.update(self._lines.records)
        details = before.details.copy()
        for place in (x for x in by_place if not x.begins and x.sort > SILENCED):
            details[place.facts.key] += len(by_place[place])
        return Totals(
            records,
            details,
            before.muted + sum(len(by_place[place]) for place in muted),
            before.muted_errors + sum(len(by_place[place]) for place in errors),
            before.kept + sum(len(by_place[place]) for place in kept),
        )

    @cached_property
    def _series(self) -> list[Series]:
        return series_in(self._lines, self.totals.records)

    @cached_property
    def _restarts(self) -> dict[str, list[int]]:
        return self._numbers.samples.restarts_in(self._series)

    @cached_property
    def outliers(self) -> Outliers:
        return self._numbers.outliers.after(self._series, self._restarts.values())

    @cached_property
    def numbers(self) -> Numbers:
        samples = self._numbers.samples.with_steps(self._series, self._restarts)
        samples = samples.after(
            self._lines, self._series, self.totals.records, self._page.rules.metric
        )
        return Numbers(self.outliers, samples)

    def looks(self, thinning: Thinning, *, tail: int = 0) -> list[Record]:
        """The records that deserve a look, and those of the `tail` last lines."""
        page, size = self._page, len(self._page.texts)
        if not (thinning.folding or thinning.is_past_ceiling):
            return page.records([(0, size)])
        by_place = self._lines.by_place
        unusual = [at for x, own in by_place.items() if self._is_unusual(x, thinning) for at in own]
        numbers = *self.outliers.candidates, *(record.number for record in page.inserts)
        unusual += (number - page.first for number in numbers if page.first <= number <= page.stop)
        # Past the ceiling, news gets no context.
        before, after = (0, 0) if thinning.is_past_ceiling else (REACH, _AROUND)
        spans = [(at - before, at + after + 1) for at in unusual]
        wanted = bytearray(size + _AROUND + 1)
        for start, stop in (*spans, (0, after), (size - max(after, tail), size)):
            wanted[max(0, start) : stop] = b"\1" * (stop - max(0, start))
        for number, _ in thinning.needed:
            if page.first <= number < page.stop:
                wanted[number - page.first] = 1
        return page.records(map(re.Match.span, _WANTED.finditer(wanted)))

    def last_records(self) -> dict[Key, list[Record]]:
        """The last few records of each key that has had many."""
        counts = self.totals.records
        heads = {
            x: own
            for x, own in self._lines.by_place.items()
            if x.begins and counts[x.facts.head] > FEW
        }
        ends, last = _ends(len(heads)), defaultdict(list)
        indexes = sorted(at for own in heads.values() for at in own[-ends:])
        for record in self._page.records((at, at + 1) for at in indexes):
            last[record.key].append(_shrunk(record))
        return last

    def _is_unusual(self, place: Place, thinning: Thinning) -> bool:
        facts = place.facts
        if place.sort <= SILENCED:
            return False
        if facts.match is Match.KEEP:
            return self._before.kept <= self._page.rules.max_lines or not thinning.is_past_ceiling
        is_new = facts.head not in thinning.folding or facts.key not in thinning.folding
        if thinning.is_past_ceiling:
            return is_new and (facts.head.line.level >= WARNING or bool(facts.key.line.alarm_marks))
        return is_new or place.asked_for
