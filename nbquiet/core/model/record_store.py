"""Remembers the records that one layout could need, so that memory follows the screen and not the log."""

from __future__ import annotations

import heapq
from operator import attrgetter

from nbquiet.core.model.records import Counts, GroupState, Record
from nbquiet.core.rules import SCREEN, Rules

NEAR = 7  # So many records after a shown one may be its context.
RARE = SCREEN + 10  # So many records of a pattern are remembered, since they might all fit.
_MOST_ENDINGS = 30
_FIRST_SPARE_LINES, _SPARE_LINES, _SPARE_BYTES = 100, 1000, 500_000


class RecordStore:
    def __init__(self, rules: Rules, start: int, before: Counts) -> None:
        """The layout begins at the position `start`."""
        self.start, self.before = start, before
        self.records: list[Record] = []
        self.has_dropped_records = False
        self.past_ceiling = False  # So much that could show was dropped that the ceiling is final.
        self._routine: dict[GroupState, None] = {}  # These groups hold dropped records as recent.
        self._lines_left = rules.max_lines + _FIRST_SPARE_LINES
        self._bytes_left = rules.max_bytes + _SPARE_BYTES

    @property
    def is_crowded(self) -> bool:
        return self._lines_left < 0 or self._bytes_left < 0

    @property
    def room(self) -> tuple[int, int]:
        """So many more lines and bytes do not crowd it."""
        return self._lines_left, self._bytes_left

    def keep(self, record: Record) -> None:
        self.records.append(record)
        lines = len(record.body.lines) or 1  # In a flood, a long record seldom shows whole.
        self._lines_left -= min(lines, SCREEN) if self.has_dropped_records else lines
        self._bytes_left -= record.body.size

    def note_routine(self, group: GroupState) -> None:
        """Note that some records of a group are remembered only while they are its most recent."""
        self.has_dropped_records = True
        self._routine[group] = None

    def keep_heading(self, record: Record) -> None:
        """Remember the routine records that begin the block of an unusual one."""
        block, last = [record], self.records[-1].position if self.records else -1
        while len(block) < NEAR and (before := block[0].group.root.in_layout.follows):
            earlier = [r for r in before.root.recent.records() if r.end == block[0].position]
            if (
                not earlier
                or earlier[0].position <= last
                or before.root.id >= block[0].group.root.id
            ):
                break
            block.insert(0, earlier[0])
        for each in block[:-1]:
            self.keep(each)

    def remembered(self, latest: Record | None) -> list[Record]:
        """In order, every record that is not routine, and the last of those that are."""
        records = [*self.records, latest] if latest else list(self.records)
        if not self.has_dropped_records:
            return records
        recents = (root.recent.records() for root in {group.root for group in self._routine})
        endings = heapq.nlargest(_MOST_ENDINGS, filter(None, recents), key=lambda r: r[-1].number)
        records += (record for each in endings for record in each if record.position >= self.start)
        return sorted(dict.fromkeys(records), key=attrgetter("position", "number"))

    def drop_all_but(self, needed: set[Record], rules: Rules) -> None:
        """Make room. The records at either end stay too."""
        ends = {*self.records[:RARE], *self.records[-RARE:]}
        for record in self.records:
            record.body.frames = None
            if record not in needed:
                self.has_dropped_records = True
                record.shrink_if_large()
        self.records = [record for record in self.records if record in needed or record in ends]
        self._lines_left = rules.max_lines + _SPARE_LINES
        self._bytes_left = rules.max_bytes + _SPARE_BYTES
