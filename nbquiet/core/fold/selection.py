"""The one way in which records come to show: they are taken in order of priority, while rows are left."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from nbquiet.core.fold.cases import Case, Counts
from nbquiet.core.fold.reasons import Reason, leading_room
from nbquiet.core.fold.records import Record, hole_between, rows_of
from nbquiet.core.rules import SCREEN, Rules
from nbquiet.text.lines.known_tools import ERROR

LONG = 12  # A line or a log record of more rows than this is abridged.


class Entry(NamedTuple):
    """A record that shows."""

    record: Record
    reason: Reason
    abridged: bool = False

    @property
    def rows(self) -> int:
        if self.abridged:
            return sum(rows_of(data) for _, data in self.record.parts(abridged=True))
        return self.record.rows + len(self.record.above)

    @property
    def extent(self) -> tuple[int, int]:
        """The lines and the bytes that count toward the ceiling."""
        if not self.abridged:
            return self.record.length, self.record.size
        parts = self.record.parts(abridged=True)
        return len(parts), sum(len(data) + 1 for _, data in parts)


def rows_with_marks(entries: list[Entry]) -> int:
    records = [entry.record for entry in entries]
    marks = sum(map(bool, map(hole_between, records, records[1:])))
    return sum(entry.rows for entry in entries) + marks


class Selection:
    """Some of a cell's records, each by its index. They take rows, and a part of the ceiling."""

    def __init__(self, cases: list[Case], counts: Counts, rules: Rules) -> None:
        self.cases, self.counts, self.rules = cases, counts, rules
        self.shown: dict[int, Entry] = {}
        self._lines = self._size = 0

    @property
    def entries(self) -> list[Entry]:
        return [self.shown[at] for at in sorted(self.shown)]

    def entry(self, at: int, reason: Reason) -> Entry:
        """A record as it shows among the lines of a flood."""
        record = self.cases[at].record
        if record.brief or record.rows <= LONG:
            return Entry(record, reason, bool(record.brief))
        is_whole = (
            reason in (Reason.TEXT, Reason.KEPT) or record.output or record.head.level >= ERROR
        )
        if is_whole or leading_room(record, self.counts, self.rules) >= record.length:
            return Entry(record, reason)
        return Entry(
            record, reason, record.rows > SCREEN or record.length == 1 or not record.is_own
        )

    def adjoins(self, at: int) -> bool:
        """Whether the record at this index comes right after the one before it."""
        return 0 < at < len(self.cases) and not self.cases[at].missing

    def cost(self, wanted: Mapping[int, Entry], *, is_marked: bool = True) -> int:
        """The rows that these entries would add. One that stands alone needs a further mark."""
        new = {at for at in wanted if at not in self.shown}
        alone = (at for at in new if not (at - 1 in new or self._has_neighbour(at)))
        return sum(wanted[at].rows for at in new) + (len(list(alone)) if is_marked else 0)

    def take_all(self, wanted: Mapping[int, Entry], rows: float, *, is_marked: bool = True) -> int:
        """Show all of the entries or none, since a few would pass for all. Returns their rows."""
        if (cost := self.cost(wanted, is_marked=is_marked)) > rows:
            return 0
        for at, entry in wanted.items():
            self.shown.setdefault(at, entry)
        return cost

    def take(
        self, wanted: Iterable[tuple[int, Entry]], rows: float, share: float = 1.0, owed: int = 0
    ) -> int:
        """Show the first entries that fit these rows, and this share of the ceiling.

        The very first may take the rows that it is `owed`. Returns the rows that were taken.
        """
        most_lines = min(
            self.rules.max_lines, self._lines + math.ceil(self.rules.max_lines * share)
        )
        most_size = min(self.rules.max_bytes, self._size + self.rules.max_bytes * share)
        used = 0
        for at, entry in wanted:
            if at in self.shown:
                continue
            room = rows - used if used else max(rows, owed)
            is_too_large = entry.extent[0] + self._lines > most_lines
            is_too_large |= entry.extent[1] + self._size > most_size
            if entry.rows > LONG and (entry.rows > rows - used or is_too_large):
                entry = entry._replace(
                    abridged=entry.abridged or self._may_be_abridged(entry.record)
                )
            cost, (lines, size) = entry.rows + (not self._has_neighbour(at)), entry.extent
            fits = cost <= room or leading_room(entry.record, self.counts, self.rules) > 0
            if not fits or self._lines + lines > most_lines or self._size + size > most_size:
                break
            self.shown[at] = entry
            self._lines += lines
            self._size += size
            used += cost
        return used

    def _has_neighbour(self, at: int) -> bool:
        """Whether a record would stand next to one that shows, or at an end of the cell."""
        is_after = at - 1 in self.shown and self.adjoins(at)
        is_before = at + 1 in self.shown and self.adjoins(at + 1)
        return is_after or is_before or at in (0, len(self.cases) - 1)

    def _may_be_abridged(self, record: Record) -> bool:
        """An abridged display loses its style, which is only worth it in strict mode."""
        if record.output is None:
            return True
        return self.rules.strict and record.length > LONG and not record.is_error
