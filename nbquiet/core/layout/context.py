"""Improves on each record's own reason with what its neighbours need: context, endings and results."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from nbquiet.core.layout.entries import LONG, Entry, entry_in_flood, rows_with_marks
from nbquiet.core.layout.reasons import (
    FOLDED,
    HIDING,
    Reason,
    reason_when_folding,
    reason_when_not_folding,
)
from nbquiet.core.layout.shared_rows import MOST_ROWS, WIDEST_ROW, block_leaders, row_of
from nbquiet.core.model.record_store import NEAR
from nbquiet.core.model.records import GroupState, Record, Standing
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.rules import SCREEN
from nbquiet.text.lines.known_tools import ERROR, WARNING, Kind
from nbquiet.text.lines.value_masking import VALUE
from nbquiet.text.terminal import ROW_WIDTH

WORTHWHILE = 10  # A summary must save this many rows, or as many KB.
_ENDING = 3  # So many rows of a flood's end always stay.
# Further endings and single notes show while the cell has fewer rows than these.
_FILLED, _STRICT_FILLED = 30, 16
_LEAST_ROOM = 8  # Endings and notes get at least so many rows, however long the other text is.
_MOST_OUTLIERS = 5  # At most so many records of one pattern show because of a number in them.
_LEAST_SHARE = 5  # One row in so many must fold, or else a long cell is distinct text.
_RARER = 4  # A result is at least this many times rarer than the flood around it.


class LayoutBuilder:
    """A layout in the making: a reason for each record, which later steps may improve on."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self.records = transcript.store.remembered(transcript.latest)
        self.reasons: list[Reason] = []
        self._indexes: dict[GroupState, list[int]] = defaultdict(list)
        outliers: Counter[GroupState] = Counter()
        for index, record in enumerate(self.records):
            earlier = self._indexes[record.group.root]
            reason = reason_when_folding(transcript, record, len(earlier))
            if reason is Reason.NEWS and record.standing is Standing.ODD and earlier:
                outliers[record.group.root] += 1
                reason = reason if outliers[record.group.root] <= _MOST_OUTLIERS else Reason.REPEAT
            self.reasons.append(reason)
            if not record.muted:
                earlier.append(index)
        self._groups = list(dict.fromkeys(record.group.root for record in self._hidden()))
        self._leaders = block_leaders(self._groups)
        self._room = 0

    @cached_property
    def whole(self) -> list[Entry]:
        """What shows if no flood folds."""
        plain = ((each, reason_when_not_folding(self._transcript, each)) for each in self.records)
        return [Entry(r, reason, r.body.shrunk) for r, reason in plain if reason not in HIDING]

    def folded(self) -> list[Entry]:
        if self._groups:
            shown = [index for index, reason in enumerate(self.reasons) if reason not in HIDING]
            self._show_ending()
            for index in shown:
                self._show(self._context(index), Reason.CONTEXT)
            entries = self._entries()
            other_text = sum(entry.rows for entry in entries if entry.reason is Reason.TEXT)
            self._room = SCREEN - self._rows(entries) + max(0, other_text - WORTHWHILE)
            self._show_results()
            filled = _STRICT_FILLED if self._transcript.rules.strict else _FILLED
            self._room = max(filled - self._rows(self._entries()), _LEAST_ROOM)
            self._show_last_of_each()
            self._show_single_notes()
            self._close_small_holes()
        return self._entries()

    def pays(self, entries: list[Entry]) -> bool:
        hidden = [*self._hidden(), *(entry.record for entry in entries if entry.abridged)]
        if not hidden:
            return False
        whole = self.whole
        rows = sum(entry.rows for entry in whole) - self._rows(entries)
        size = sum(e.extent[1] for e in whole) - sum(e.extent[1] for e in entries)
        if any(record.strict for record in hidden):
            return rows > 0
        least = max(WORTHWHILE, sum(entry.rows for entry in whole) // _LEAST_SHARE)
        return rows >= least or size >= WORTHWHILE * 1000

    def _entries(self) -> list[Entry]:
        return [
            entry_in_flood(self._transcript, record, reason)
            for record, reason in zip(self.records, self.reasons, strict=True)
            if reason not in HIDING
        ]

    def _hidden(self) -> Iterator[Record]:
        return (r for r, reason in zip(self.records, self.reasons, strict=True) if reason in FOLDED)

    def _rows(self, entries: list[Entry]) -> int:
        """The rows that these entries take, with their marks and the summary."""
        hidden = [*self._hidden(), *(entry.record for entry in entries if entry.abridged)]
        widths: Counter[str] = Counter()
        for record in hidden:
            row = row_of(record.group.root, self._leaders)
            widths[row] = max(widths[row], min(record.body.size, WIDEST_ROW) + ROW_WIDTH // 2)
        summary = sum(-(-width // ROW_WIDTH) for _, width in widths.most_common(MOST_ROWS + 1))
        return rows_with_marks(entries) + summary + 2

    def _adjoins(self, index: int) -> bool:
        """Whether the record at `index` comes right after the one before it."""
        records = self.records
        return 0 < index < len(records) and records[index - 1].end == records[index].position

    def _is_tied(self, index: int) -> bool:
        """Whether the record at `index` is in one block with the one before it."""
        if not self._adjoins(index):
            return False
        before, record = self.records[index - 1], self.records[index]
        if record.table and record.table.is_reprinted:
            # A table's border has joined the line above it.
            has_border = before.length > 1 and not record.output
            is_heading = record.table.heading and record.group.root is record.table.heading.root
            return not is_heading if before.table else has_border
        group = record.group.root
        follows = group.in_layout.follows and group.in_layout.follows.root
        return self._leaders.get(group, group) is not group and before.group.root is follows

    def _block(self, index: int) -> range:
        start, stop = index, index + 1
        while self._is_tied(start):
            start -= 1
        while self._is_tied(stop):
            stop += 1
        return range(start, stop)

    def _context(self, index: int) -> list[int]:
        """The indexes of all that must show with the record at `index`."""
        record = self.records[index]
        if record.is_figure:
            return self._caption(index) if record.output and record.output.takes_caption else []
        if record.table and not record.table.is_reprinted:
            return [index]
        if record.head.level >= ERROR and self._is_cause(index + 1):
            return [index, index + 1]
        block = self._block(index)
        last, stop = self.records[block[-1]], block.stop
        while stop - block.stop < NEAR and self._is_under(stop, last):
            stop += 1
        if stop - block.stop == NEAR:  # So many indented records are a flood of their own.
            stop = block.stop
        if (
            stop == block.stop
            and last.is_own
            and last.head.text.endswith(":")
            and self._adjoins(stop)
        ):
            stop = self._block(stop).stop
        return [*block, *range(block.stop, stop)]

    def _is_cause(self, index: int) -> bool:
        """Whether a record is the traceback of the logged error before it."""
        is_traceback = self._adjoins(index) and self.records[index].head.logger == "traceback"
        return is_traceback and self.records[index - 1].head.logger != "traceback"

    def _is_under(self, index: int, above: Record) -> bool:
        if not (above.is_own and self._adjoins(index)):
            return False
        record = self.records[index]
        return record.is_own and record.head.indent > above.head.indent

    def _caption(self, figure: int) -> list[int]:
        """The user's lines since the figure before, if they are few. Otherwise the last of them."""
        start = figure
        while figure - start < NEAR and self._adjoins(start):
            if self.records[start - 1].is_figure:
                break
            start -= 1
        own = [index for index in range(start, figure) if self.records[index].is_own]
        return list(self._block(own[-1])) if own and figure - start == NEAR else own

    def _show(self, indexes: Iterable[int], reason: Reason) -> None:
        for index in indexes:
            earlier = self.reasons[index]
            if earlier in FOLDED or (earlier is Reason.END and reason is Reason.CONTEXT):
                self.reasons[index] = reason

    def _cost(self, indexes: Iterable[int], marked: bool) -> int:
        """The rows that showing these records would add."""
        new = {index for index in indexes if self.reasons[index] in FOLDED}
        rows = sum(min(self.records[index].body.rows, LONG) for index in new)
        for index in new if marked else ():
            shows_before = self._adjoins(index) and self.reasons[index - 1] not in HIDING
            shows_after = self._adjoins(index + 1) and self.reasons[index + 1] not in HIDING
            # A record that stands alone needs a further mark.
            rows += not (shows_before or shows_after or index - 1 in new)
        return rows

    def _show_if_it_fits(self, indexes: list[int], reason: Reason, marked: bool = True) -> None:
        if self._room > 0 and (cost := self._cost(indexes, marked)) <= self._room:
            self._room -= cost
            self._show(indexes, reason)

    def _show_ending(self) -> None:
        """The last rows of the last flood. Chatter has an ending only if the cell ends in it."""
        rows, own_follows, last = 0, False, None
        for index in reversed(range(len(self.records))):
            record = self.records[index]
            if last is not None and (
                rows + record.body.rows > _ENDING or not self._adjoins(index + 1)
            ):
                return
            if record.head.level >= WARNING or record.muted:
                continue
            if self.reasons[index] in FOLDED and (record.is_own or not own_follows):
                last = index
                self._show(self._context(index), Reason.END)
            own_follows |= record.is_own and last is None
            if last is not None:
                rows += record.body.rows

    def _show_last_of_each(self) -> None:
        for group in sorted(self._groups, key=lambda group: -self._indexes[group][-1]):
            index = self._indexes[group][-1]
            record = self.records[index]
            if record.table and record.table.is_reprinted:
                if record.table.heading and group is record.table.heading.root:
                    self._show(self._context(index), Reason.END)
            elif record.is_own and VALUE in group.words:
                self._show_if_it_fits(self._context(index), Reason.END)
            elif record.head.level < WARNING and _is_telling(record) and group.in_layout.count > 1:
                self._show_if_it_fits([index], Reason.END)

    def _show_results(self) -> None:
        """Whole patterns of the user's that are rare in the flood, the rarest first.

        Among the user's own steps they need a measurement. Among a library's noise they do not.
        """
        own = [group for group in self._groups if group.line.is_the_users]
        busiest = max(group.in_layout.count for group in self._groups)
        noisiest = max(
            (group.in_layout.count for group in self._groups if group not in own), default=0
        )
        is_library_flood = sum(group.in_layout.count for group in own) <= SCREEN < 2 * noisiest
        for group in sorted(own, key=lambda group: group.in_layout.count):
            indexes = self._indexes[group]
            record = self.records[indexes[-1]]
            is_result = _is_telling(record) and group.in_layout.count * _RARER <= busiest
            if len(indexes) == group.in_layout.count and not record.table:
                if is_library_flood and not record.strict:
                    self._show_if_it_fits(indexes, Reason.RARE, marked=False)
                elif is_result:
                    self._show_if_it_fits(
                        [p for at in indexes for p in self._block(at)], Reason.RARE
                    )

    def _show_single_notes(self) -> None:
        """What a library says only once, from the latest on, unless it is known to be chatter."""
        for group in reversed(self._groups):
            index = self._indexes[group][-1]
            record = self.records[index]
            is_unknown = record.head.kind is Kind.INFO and not (
                record.strict or record.head.pattern
            )
            if (
                group.in_layout.count == 1
                and record.head.level < WARNING
                and (is_unknown or _is_telling(record))
            ):
                self._show_if_it_fits([index], Reason.RARE)

    def _close_small_holes(self) -> None:
        """A hole that is hardly longer than its mark is not worth making."""
        shown = [index for index, reason in enumerate(self.reasons) if reason not in HIDING]
        for before, after in pairwise(shown):
            hole = self.records[before + 1 : after] if after - before <= 3 else []
            if (
                hole
                and not self.records[before].asked_for
                and all(map(self._adjoins, range(before + 1, after + 1)))
            ):
                if sum(r.body.rows for r in hole) <= 2 and all(r.is_own for r in hole):
                    is_end = Reason.END in (self.reasons[before], self.reasons[after])
                    self._show(range(before + 1, after), Reason.END if is_end else Reason.CONTEXT)


def _is_telling(record: Record) -> bool:
    """Whether a record carries a measurement, and is not a known tool's account of its work."""
    return record.head.has_measurement and not record.head.pattern
