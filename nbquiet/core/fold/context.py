"""Adds to the records that show by themselves: their context, a flood's ending, and its results."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise

from nbquiet.core.fold.cases import MOST_ROWS, WIDEST_ROW, row_of
from nbquiet.core.fold.patterns import RARER, Group
from nbquiet.core.fold.reasons import FOLDED, HIDING, Reason
from nbquiet.core.fold.records import FEW, Record
from nbquiet.core.fold.selection import Selection, rows_with_marks
from nbquiet.core.rules import SCREEN
from nbquiet.text.lines.known_tools import ERROR, WARNING, Kind
from nbquiet.text.lines.value_masking import VALUE
from nbquiet.text.terminal import ROW_WIDTH

WORTHWHILE = 10  # A summary must save this many rows, or as many KB.
NEAR = 7  # So many records beside a shown one may be its context.
REACH = 60  # A heading stands at most so many lines above its news.
_ENDING = 3  # So many rows of a flood's end always stay.
# Further endings and single notes show while the cell has fewer rows than these.
_FILLED, _STRICT_FILLED = 30, 16
_NUMBERED = re.compile(r"[^\W\d]{2,}(?=\W?0)")  # This finds `file_` in `file_12`.
_LEAST_ROOM = 8  # They get at least so many rows, however long the other text is.


class ShortForm:
    """Fills a selection with all that shows once floods fold."""

    def __init__(
        self, selection: Selection, reasons: list[Reason], blocks: Mapping[Group, Group]
    ) -> None:
        self._selection, self._cases = selection, selection.cases
        self._reasons, self._blocks = reasons, blocks
        self._indexes: dict[Group, list[int]] = defaultdict(list)
        for at, case in enumerate(self._cases):
            self._indexes[case.group].append(at)
        folded = (
            case for case, reason in zip(self._cases, reasons, strict=True) if reason in FOLDED
        )
        self._groups = list(dict.fromkeys(case.group for case in folded))
        self._room = 0

    def fill(self) -> None:
        selection = self._selection
        shown = [at for at, reason in enumerate(self._reasons) if reason not in HIDING]
        selection.shown = {at: selection.entry(at, self._reasons[at]) for at in shown}
        if not self._groups:
            return
        for at in shown:
            self._show(self._context(at), Reason.CONTEXT)
        self._show_headings(
            [at for at in shown if self._cases[at].is_news or self._cases[at].standing]
        )
        self._show_ending()
        text = sum(entry.rows for entry in selection.entries if entry.reason is Reason.TEXT)
        self._room = SCREEN - self.rows() + max(0, text - WORTHWHILE)
        self._show_results()
        filled = _STRICT_FILLED if selection.rules.strict else _FILLED
        self._room = max(filled - self.rows(), _LEAST_ROOM)
        self._show_last_of_each()
        self._show_single_notes()
        self._close_small_holes()

    def rows(self) -> int:
        """The rows that the selection takes, with its marks and the summary."""
        shown = self._selection.shown
        abridged = (self._cases[at].group for at, entry in shown.items() if entry.abridged)
        widths: Counter[str] = Counter()
        for group in {
            *abridged,
            *(g for g in self._groups if any(map(self._is_folded, self._indexes[g]))),
        }:
            row, size = row_of(group, self._blocks), self._record(self._indexes[group][-1]).size
            widths[row] = max(widths[row], min(size, WIDEST_ROW) + ROW_WIDTH // 2)
        summary = sum(-(-width // ROW_WIDTH) for _, width in widths.most_common(MOST_ROWS + 1))
        return rows_with_marks(self._selection.entries) + summary + 2

    def _show(
        self,
        indexes: Iterable[int],
        reason: Reason,
        rows: float = math.inf,
        *,
        is_marked: bool = True,
    ) -> int:
        selection = self._selection
        wanted = {at: selection.entry(at, reason) for at in indexes if self._is_folded(at)}
        return selection.take_all(wanted, rows, is_marked=is_marked) if wanted else 0

    def _show_if_it_fits(
        self, indexes: list[int], reason: Reason, *, is_marked: bool = True
    ) -> None:
        if self._room > 0:
            self._room -= self._show(indexes, reason, self._room, is_marked=is_marked)

    def _is_folded(self, at: int) -> bool:
        return self._reasons[at] in FOLDED and at not in self._selection.shown

    def _is_a_copy(self, at: int) -> bool:
        """Whether a folded record reads just as the two before it."""
        lines = (self._record(each).lines for each in range(max(0, at - 2), at))
        return self._is_folded(at) and all(each == self._record(at).lines for each in lines)

    def _record(self, at: int) -> Record:
        return self._cases[at].record

    # These say what must show with a record.

    def _context(self, at: int) -> list[int]:
        case, record = self._cases[at], self._record(at)
        if record.is_figure:
            return self._caption(at) if record.output and record.output.takes_caption else []
        if case.table and not case.is_reprinted:
            return [at]
        if record.head.level >= ERROR and self._is_cause(at + 1):
            return [at, at + 1]
        block = self._block(at)
        is_late = self._reasons[at] is Reason.START and self._cases[block.start].earlier
        if (is_late or (len(block) > NEAR and self._reasons[at] is Reason.NEWS)) and not case.table:
            return [block.start, at]  # The rest of its block says nothing new.
        last, stop = self._record(block[-1]), block.stop
        while stop - block.stop < NEAR and self._is_under(stop, last):
            stop += 1
        if stop - block.stop == NEAR:  # So many indented records are a flood of their own.
            stop = block.stop
        introduces = last.is_own and last.head.text.endswith(":")
        if stop == block.stop and introduces and self._selection.adjoins(stop):
            stop = self._block(stop).stop
        return list(range(block.start, stop))

    def _block(self, at: int) -> range:
        start, stop = at, at + 1
        while self._is_tied(start):
            start -= 1
        while self._is_tied(stop):
            stop += 1
        return range(start, stop)

    def _is_tied(self, at: int) -> bool:
        """Whether a record is in one block with the one before it."""
        if not self._selection.adjoins(at):
            return False
        before, case = self._cases[at - 1], self._cases[at]
        if case.table and case.table.is_reprinted:
            has_border = before.record.length > 1 and not case.record.output
            return case.group is not case.table.heading if before.table else has_border
        is_member = self._blocks.get(case.group) is self._blocks.get(before.group, before.group)
        return is_member and case.group is not before.group and self._reasons[at] is not Reason.TEXT

    def _is_cause(self, at: int) -> bool:
        """Whether a record is the traceback of the logged error before it."""
        is_traceback = self._selection.adjoins(at) and self._record(at).head.logger == "traceback"
        return is_traceback and self._record(at - 1).head.logger != "traceback"

    def _is_under(self, at: int, above: Record) -> bool:
        if not (above.is_own and self._selection.adjoins(at)):
            return False
        return self._record(at).is_own and self._record(at).head.indent > above.head.indent

    def _caption(self, figure: int) -> list[int]:
        """The user's lines of a figure's turn, on each side where they are few."""
        record, found = self._record(figure), self._lines_above(figure)
        caption = self._selection.counts.figures.caption_of(record)
        start = caption.start if record.number - caption.start <= NEAR else record.number
        stop = caption.stop if caption.stop - record.number <= NEAR else record.number
        for at in range(max(0, figure - 2 * NEAR), min(len(self._cases), figure + 2 * NEAR)):
            if self._record(at).is_own and start <= self._record(at).number < stop:
                found.append(at)
        return found

    def _lines_above(self, figure: int) -> list[int]:
        """The user's lines since the figure before, if they are few. Otherwise the last of them."""
        start = figure
        while figure - start < NEAR and self._selection.adjoins(start):
            if self._record(start - 1).is_figure:
                break
            start -= 1
        own = [at for at in range(start, figure) if self._record(at).is_own]
        return list(self._block(own[-1])) if own and figure - start == NEAR else own

    # These add what a reader would want of a flood, in this order.

    def _show_headings(self, news: list[int]) -> None:
        """News brings the line that began its turn of the user's loop, unless it names that itself."""
        firsts = (self._cases[own[0]] for own in self._indexes.values())
        groups = (x.group for x in firsts if x.floods and x.count > FEW and not x.is_distinct)
        group = next((each for each in groups if each.line.is_the_users), None)
        if not group or group.line.has_measurement or group.line.is_problem:
            return
        headings, places = self._indexes[group], set(_NUMBERED.findall(group.line.text))
        for at in news:
            start, record = headings[max(0, bisect_right(headings, at) - 1)], self._record(at)
            is_in_reach = 0 < record.number - self._record(start).number <= REACH
            is_inside = at < headings[-1] or not record.head.is_the_users
            if is_in_reach and is_inside and places.isdisjoint(_NUMBERED.findall(record.head.text)):
                if all(map(self._selection.adjoins, range(start + 1, at + 1))):
                    self._show([start], Reason.CONTEXT)

    def _show_ending(self) -> None:
        """The last rows of the last flood. Chatter has an ending only if the cell ends in it."""
        rows, own_follows, has_begun = 0, False, False
        for at in reversed(range(len(self._cases))):
            record = self._record(at)
            if has_begun and (rows + record.rows > _ENDING or not self._selection.adjoins(at + 1)):
                return
            if record.head.level >= WARNING:
                continue
            if self._is_a_copy(at) and not has_begun:
                return
            if self._reasons[at] in FOLDED and (record.is_own or not own_follows):
                has_begun = True
                self._show(self._context(at), Reason.END)
            own_follows |= record.is_own and not has_begun
            rows += record.rows * has_begun

    def _show_results(self) -> None:
        """Whole patterns of the user's that are rare in the flood, the rarest first.

        Among the user's own steps they need a measurement. Among a library's noise they do not.
        """
        counts = {group: self._cases[self._indexes[group][0]].count for group in self._groups}
        own = {group: count for group, count in counts.items() if group.line.is_the_users}
        busiest = max(counts.values())
        noise = sum(counts.values()) - sum(own.values())
        is_library_flood = sum(own.values()) <= SCREEN < 2 * noise
        for group in sorted(own, key=own.__getitem__):
            indexes = self._indexes[group]
            last, turns = self._cases[indexes[-1]], own.get(self._blocks.get(group, group), 0)
            if len(indexes) < own[group] or last.table:
                continue
            if is_library_flood:
                self._show_if_it_fits(indexes, Reason.RARE, is_marked=False)
            elif _is_telling(last.record) and turns * RARER <= busiest:
                self._show_if_it_fits([x for at in indexes for x in self._block(at)], Reason.RARE)

    def _show_last_of_each(self) -> None:
        for at in sorted((self._indexes[group][-1] for group in self._groups), reverse=True):
            case, record = self._cases[at], self._record(at)
            if case.table and case.table.is_reprinted:
                if case.group is case.table.heading:
                    self._show(self._context(at), Reason.END)
            elif self._is_a_copy(at):
                continue
            elif record.is_own and VALUE in case.group.words:
                self._show_if_it_fits(self._context(at), Reason.END)
            elif record.head.level < WARNING and _is_telling(record) and case.count > 1:
                self._show_if_it_fits([at], Reason.END)

    def _show_single_notes(self) -> None:
        """What a library says only once, from the latest on, unless it is known to be chatter."""
        for at in (self._indexes[group][-1] for group in reversed(self._groups)):
            record, head = self._record(at), self._record(at).head
            is_unknown = head.kind is Kind.INFO and not (record.strict or head.pattern)
            if self._cases[at].count == 1 and head.level < WARNING:
                if is_unknown or _is_telling(record):
                    self._show_if_it_fits([at], Reason.RARE)

    def _close_small_holes(self) -> None:
        """Show one or two lines where `⋮ 2 lines` would stand for them."""
        shown = self._selection.shown
        for before, after in pairwise(sorted(shown)):
            hole = range(before + 1, after)
            if not 0 < len(hole) <= 2 or self._record(before).asked_for:
                continue
            records = list(map(self._record, hole))
            is_small = sum(each.rows for each in records) <= 2 and not any(
                r.key.is_noise for r in records
            )
            if is_small and all(map(self._selection.adjoins, [*hole, after])):
                is_end = Reason.END in (shown[before].reason, shown[after].reason)
                self._show(hole, Reason.END if is_end else Reason.CONTEXT)


def _is_telling(record: Record) -> bool:
    """Whether a record carries a measurement, and is not a known tool's account of its work."""
    return record.head.has_measurement and not record.head.pattern
