"""Says what the reader should see, given all that a cell has written so far.

1. Fold only when it pays. In auto mode a summary must save ten rows or 10 KB.
2. Only a flood folds: the same few messages again and again, or a library's chatter.
3. A flood keeps its start, its end and its news in sight, as ordinary text, in order.
4. A shown line keeps its context: its block, what its colon introduces, the figure it captions.
5. No hole is unmarked. Library noise from between the user's lines needs only the summary.
6. Past the ceiling the start and the end stay, with new warnings and errors.

`keep` and `mute` come before all of these but the ceiling.
"""

from __future__ import annotations

import enum
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ..text.known import ERROR, WARNING, Kind
from ..text.terminal import ROW_WIDTH
from ..text.words import VALUE
from .groups import RECENT, Group
from .records import Record, rows_of
from .rows import MOST_ROWS, WIDEST_ROW, block_leaders, row_of
from .rules import SCREEN
from .transcript import NEAR, Transcript, floods

WORTHWHILE = 10  # rows that a summary must save, unless it saves as many KB
_LONG = 12  # rows; a longer line or log record is abridged
_ENDING = 3  # rows of a flood's end that always stay
_FILLED, _STRICT_FILLED = 30, 16  # rows, up to which further endings and single notes show
_LEAST_ROOM = 8  # rows for that, however long the other text is
_CEILING_START = 15  # rows
_MOST_ODDITIES = 5  # records of one pattern that show for a number in them
_LEAST_SHARE = 5  # of a long cell, one row in so many must go, or it is distinct text
_RARER = 4  # times less frequent than the flood around it


class Reason(enum.Enum):
    """Why a record shows, or why it does not."""

    TEXT = "is no part of a flood"
    OUTPUT = "is a figure, a table, a widget, a result or an error"
    KEPT = "matches a keep rule"
    START = "is among the first of its kind"
    NEWS = "says something new"
    CONTEXT = "belongs with a record that shows"
    RARE = "is rare, and fits"
    BEST = "is the best trial of a search"
    END = "is among the last of its kind"

    REPEAT = "repeats"
    CHATTER = "is a library's chatter"
    MUTED = "matches a mute rule"
    CEILING = "is past the ceiling"


_HIDDEN = (Reason.REPEAT, Reason.CHATTER, Reason.MUTED, Reason.CEILING)
_FOLDED = (Reason.REPEAT, Reason.CHATTER)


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


@dataclass(frozen=True)
class Layout:
    reasons: dict[Record, Reason]  # for each record that is remembered; all others are routine
    entries: list[Entry]
    folds: bool = False  # more than muted lines
    past_ceiling: bool = False


def lay_out(transcript: Transcript) -> Layout:
    """It takes time in proportion to the records that are remembered, and changes none of them."""
    draft = _Draft(transcript)
    whole = [Entry(r, _plain_reason(r), r.shrunk) for r in draft.records if not r.muted]
    entries = draft.folded()
    folds = transcript.forgetful or draft.pays(whole, entries)
    if transcript.past_ceiling or _exceeds_ceiling(transcript, entries if folds else whole):
        shown = _within_ceiling(transcript, entries)
        reasons = dict(zip(draft.records, draft.reasons, strict=True))
        reasons |= {entry.record: Reason.CEILING for entry in entries}
        return Layout(reasons | {e.record: e.reason for e in shown}, shown, True, True)
    if not folds:
        return Layout({record: _plain_reason(record) for record in draft.records}, whole)
    return Layout(dict(zip(draft.records, draft.reasons, strict=True)), entries, folds=True)


def admit(transcript: Transcript, layout: Layout, record: Record) -> Entry | None:
    """What a recent layout suggests for the newest record, without a look at its neighbours."""
    if not layout.folds:
        return None if record.muted else Entry(record, _plain_reason(record), record.shrunk)
    reason = _first_reason(transcript, record, record.group.root.seen - 1)
    if reason in _HIDDEN or (layout.past_ceiling and not _outranks_ceiling(record, reason)):
        return None
    return Entry(record, reason, _is_abridged(transcript, record, reason))


def hole_between(before: Record, after: Record) -> int:
    """How many lines to mark as missing between two records that show."""
    own_between = after.own_before - before.own_before - before.length * before.is_own
    is_noise = not own_between and (before.is_own or after.is_own)
    return 0 if is_noise else after.position - before.end


def _plain_reason(record: Record) -> Reason:
    if record.muted:
        return Reason.MUTED
    return Reason.OUTPUT if record.is_figure else Reason.KEPT if record.kept else Reason.TEXT


def _first_reason(transcript: Transcript, record: Record, earlier: int) -> Reason:
    """The reason that a record has by itself, after so many `earlier` ones of its group."""
    if record.muted or record.kept or not record.length:
        return _plain_reason(record)
    rules, kind = transcript.rules, record.head.kind
    if record.asked_for:
        return Reason.TEXT
    is_news = record.news or bool(record.oddity and record.oddity.stands)
    if kind is Kind.PLAIN:
        if not floods(record):
            return Reason.TEXT
        if record.table and record.table.is_reprinted and record.group is not record.table.heading:
            return Reason.NEWS if record.news and record.head.alarms else Reason.REPEAT
        showings = rules.strict_repeats if record.strict else rules.repeats
        if earlier < showings or _leading_room(transcript, record) > 0:
            return Reason.START
        return Reason.NEWS if is_news else Reason.REPEAT
    if is_news or (record.head.level >= WARNING and (not earlier or record.distinct)):
        return Reason.NEWS
    if _leading_room(transcript, record) > 0:
        return Reason.START
    if kind is Kind.INFO and transcript.rows <= SCREEN and not record.strict:
        return Reason.TEXT  # a short log may well be the user's own
    return Reason.REPEAT if record.head.level >= WARNING else Reason.CHATTER


def _leading_room(transcript: Transcript, record: Record) -> int:
    """How many of the leading lines that always show are left when a record begins."""
    if record.strict:
        return 0
    if record.is_own:
        return transcript.rules.plain_lines - (record.own_before - transcript.own_at_start)
    return transcript.rules.log_lines - (record.position - transcript.start)


def _is_abridged(transcript: Transcript, record: Record, reason: Reason) -> bool:
    if record.brief or record.rows <= _LONG:
        return bool(record.brief)
    if reason in (Reason.TEXT, Reason.KEPT) or record.output or record.head.level >= ERROR:
        return False
    if _leading_room(transcript, record) >= record.length:
        return False
    return record.rows > SCREEN or record.length == 1 or not record.is_own


class _Draft:
    """A layout in the making: a reason for each record, which later steps may improve on."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self.records = transcript.remembered()
        self.reasons: list[Reason] = []
        self._places: dict[Group, list[int]] = defaultdict(list)
        oddities: Counter[Group] = Counter()
        for place, record in enumerate(self.records):
            earlier = self._places[record.group.root]
            reason = _first_reason(transcript, record, len(earlier))
            if reason is Reason.NEWS and record.oddity and earlier:
                oddities[record.group.root] += 1
                reason = reason if oddities[record.group.root] <= _MOST_ODDITIES else Reason.REPEAT
            self.reasons.append(reason)
            if not record.muted:
                earlier.append(place)
        self._groups = list(dict.fromkeys(record.group.root for record in self._hidden()))
        self._leaders = block_leaders(self._groups)
        self._room = 0

    def folded(self) -> list[Entry]:
        if self._groups:
            shown = [place for place, reason in enumerate(self.reasons) if reason not in _HIDDEN]
            self._show_ending()
            for place in shown:
                self._show(self._context(place), Reason.CONTEXT)
            self._show_best()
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

    def pays(self, whole: list[Entry], entries: list[Entry]) -> bool:
        hidden = [*self._hidden(), *(entry.record for entry in entries if entry.abridged)]
        if not hidden:
            return False
        rows = sum(entry.rows for entry in whole) - self._rows(entries)
        size = sum(e.extent[1] for e in whole) - sum(e.extent[1] for e in entries)
        if any(record.strict for record in hidden):
            return rows > 0
        least = max(WORTHWHILE, sum(entry.rows for entry in whole) // _LEAST_SHARE)
        return rows >= least or size >= WORTHWHILE * 1000

    def _entries(self) -> list[Entry]:
        return [
            Entry(record, reason, _is_abridged(self._transcript, record, reason))
            for record, reason in zip(self.records, self.reasons, strict=True)
            if reason not in _HIDDEN
        ]

    def _hidden(self) -> Iterator[Record]:
        return (
            r for r, reason in zip(self.records, self.reasons, strict=True) if reason in _FOLDED
        )

    def _rows(self, entries: list[Entry]) -> int:
        """The rows that these entries take, with their marks and the summary."""
        records = [entry.record for entry in entries]
        marks = sum(map(bool, map(hole_between, records, records[1:])))
        hidden = [*self._hidden(), *(entry.record for entry in entries if entry.abridged)]
        widths: Counter[str] = Counter()
        for record in hidden:
            row = row_of(record.group.root, self._leaders)
            widths[row] = max(widths[row], min(record.size, WIDEST_ROW) + ROW_WIDTH // 2)
        summary = sum(-(-width // ROW_WIDTH) for _, width in widths.most_common(MOST_ROWS + 1))
        return sum(entry.rows for entry in entries) + marks + summary + 2

    def _adjoins(self, place: int) -> bool:
        """Whether the record at `place` comes right after the one before it."""
        records = self.records
        return 0 < place < len(records) and records[place - 1].end == records[place].position

    def _is_tied(self, place: int) -> bool:
        """Whether the record at `place` is in one block with the one before it."""
        if not self._adjoins(place):
            return False
        before, record = self.records[place - 1], self.records[place]
        if record.table and record.table.is_reprinted:
            has_border = before.length > 1 and not record.output  # which joined the line above
            return before.table is record.table or has_border
        group = record.group.root
        follows = group.follows and group.follows.root
        return self._leaders.get(group, group) is not group and before.group.root is follows

    def _block(self, place: int) -> range:
        start, stop = place, place + 1
        while self._is_tied(start):
            start -= 1
        while self._is_tied(stop):
            stop += 1
        return range(start, stop)

    def _context(self, place: int) -> list[int]:
        """The places of all that must show with the record at `place`."""
        record = self.records[place]
        if record.is_figure:
            return self._caption(place) if record.output and record.output.takes_caption else []
        if record.table and not record.table.is_reprinted:
            return [place]
        block = self._block(place)
        last, stop = self.records[block[-1]], block.stop
        while stop - block.stop < NEAR and self._is_under(stop, last):
            stop += 1
        if stop - block.stop == NEAR:  # so many are a flood of their own
            stop = block.stop
        if (
            stop == block.stop
            and last.is_own
            and last.head.text.endswith(":")
            and self._adjoins(stop)
        ):
            stop = self._block(stop).stop
        return [*block, *range(block.stop, stop)]

    def _is_under(self, place: int, above: Record) -> bool:
        if not (above.is_own and self._adjoins(place)):
            return False
        record = self.records[place]
        return record.is_own and record.head.indent > above.head.indent

    def _caption(self, figure: int) -> list[int]:
        """The user's lines since the figure before, if they are few. Otherwise the last of them."""
        start = figure
        while figure - start < NEAR and self._adjoins(start):
            if self.records[start - 1].is_figure:
                break
            start -= 1
        own = [place for place in range(start, figure) if self.records[place].is_own]
        return list(self._block(own[-1])) if own and figure - start == NEAR else own

    def _show(self, places: Iterable[int], reason: Reason) -> None:
        for place in places:
            earlier = self.reasons[place]
            if earlier in _FOLDED or (earlier is Reason.END and reason is Reason.CONTEXT):
                self.reasons[place] = reason

    def _cost(self, places: Iterable[int], marked: bool) -> int:
        """The rows that showing these places would add."""
        new = {place for place in places if self.reasons[place] in _FOLDED}
        rows = sum(min(self.records[place].rows, _LONG) for place in new)
        for place in new if marked else ():
            shows_before = self._adjoins(place) and self.reasons[place - 1] not in _HIDDEN
            shows_after = self._adjoins(place + 1) and self.reasons[place + 1] not in _HIDDEN
            rows += not (shows_before or shows_after or place - 1 in new)  # a further mark
        return rows

    def _show_if_it_fits(self, places: list[int], reason: Reason, marked: bool = True) -> None:
        if self._room > 0 and (cost := self._cost(places, marked)) <= self._room:
            self._room -= cost
            self._show(places, reason)

    def _show_ending(self) -> None:
        """The last rows of the last flood. Chatter has an ending only if the cell ends in it."""
        rows, own_follows, last = 0, False, None
        for place in reversed(range(len(self.records))):
            record = self.records[place]
            if last is not None and (rows + record.rows > _ENDING or not self._adjoins(place + 1)):
                return
            if record.head.level >= WARNING or record.muted:
                continue
            if self.reasons[place] in _FOLDED and (record.is_own or not own_follows):
                last = place
                self._show(self._context(place), Reason.END)
            own_follows |= record.is_own and last is None
            rows += record.rows * (last is not None)

    def _show_last_of_each(self) -> None:
        for group in sorted(self._groups, key=lambda group: -self._places[group][-1]):
            place = self._places[group][-1]
            record = self.records[place]
            if record.table and record.table.is_reprinted:
                if record.table.heading and group is record.table.heading.root:
                    self._show(self._context(place), Reason.END)
            elif record.is_own and VALUE in group.words:
                self._show_if_it_fits(self._context(place), Reason.END)
            elif record.head.level < WARNING and _is_telling(record) and group.seen > 1:
                self._show_if_it_fits([place], Reason.END)

    def _show_best(self) -> None:
        places = {record: place for place, record in enumerate(self.records)}
        for trial in self._transcript.best.values():
            for place in (places[record] for record in trial if record in places):
                self._show(self._block(place), Reason.BEST)

    def _show_results(self) -> None:
        """Whole patterns of the user's that are rare in the flood, the rarest first.

        Among the user's own steps they need a measurement. Among a library's noise they do not.
        """
        own = [group for group in self._groups if group.line.kind is Kind.PLAIN]
        busiest = max(group.seen for group in self._groups)
        is_library_flood = sum(group.seen for group in own) <= SCREEN < 2 * busiest
        for group in sorted(own, key=lambda group: group.seen):
            places = self._places[group]
            record = self.records[places[-1]]
            is_result = _is_telling(record) and group.seen * _RARER <= busiest
            if len(places) == group.seen and not record.table:
                if is_library_flood and not record.strict:
                    self._show_if_it_fits(places, Reason.RARE, marked=False)
                elif is_result:
                    self._show_if_it_fits(
                        [p for at in places for p in self._block(at)], Reason.RARE
                    )

    def _show_single_notes(self) -> None:
        """What a library says only once, from the latest on, unless it is known to be chatter."""
        for group in reversed(self._groups):
            place = self._places[group][-1]
            record = self.records[place]
            is_unknown = record.head.kind is Kind.INFO and not (
                record.strict or record.head.pattern
            )
            if (
                group.seen == 1
                and record.head.level < WARNING
                and (is_unknown or _is_telling(record))
            ):
                self._show_if_it_fits([place], Reason.RARE)

    def _close_small_holes(self) -> None:
        """A hole that is hardly longer than its mark is not worth making."""
        shown = [place for place, reason in enumerate(self.reasons) if reason not in _HIDDEN]
        for before, after in pairwise(shown):
            hole = self.records[before + 1 : after] if after - before <= 3 else []
            if hole and all(map(self._adjoins, range(before + 1, after + 1))):
                if sum(r.rows for r in hole) <= 2 and all(r.is_own for r in hole):
                    is_end = Reason.END in (self.reasons[before], self.reasons[after])
                    self._show(range(before + 1, after), Reason.END if is_end else Reason.CONTEXT)


def _is_telling(record: Record) -> bool:
    """Whether a record carries a measurement, and is not a known tool's account of its work."""
    return record.head.measures and not record.head.pattern


def _exceeds_ceiling(transcript: Transcript, entries: list[Entry]) -> bool:
    extents = [entry.extent for entry in entries]
    rules = transcript.rules
    return (
        sum(e[0] for e in extents) > rules.max_lines or sum(e[1] for e in extents) > rules.max_bytes
    )


def _outranks_ceiling(record: Record, reason: Reason) -> bool:
    if reason in (Reason.OUTPUT, Reason.KEPT):
        return True
    is_first = record.group.root.seen == 1 or record.news
    return (
        reason is Reason.NEWS
        if record.head.level >= WARNING
        else is_first and bool(record.head.alarms)
    )


def _within_ceiling(transcript: Transcript, entries: list[Entry]) -> list[Entry]:
    """The start and the end, then new warnings and errors, then what `keep` matches."""
    rules, shown = transcript.rules, {}
    lines_left, bytes_left = rules.max_lines, rules.max_bytes

    def take(candidates: Iterable[Entry], share: float, rows: float, reason: Reason | None) -> None:
        nonlocal lines_left, bytes_left
        all_rows = rows  # the first entry may take more
        least_lines = max(0, lines_left - max(1, rules.max_lines * share))
        least_bytes = max(0, bytes_left - rules.max_bytes * share)
        for entry in candidates:
            record = entry.record
            if record in shown:
                continue
            if entry.rows > _LONG and entry.reason is not Reason.KEPT and not record.output:
                entry = entry._replace(abridged=record.rows > SCREEN or record.head.level < ERROR)
            lines, size = entry.extent
            if (
                (rows < entry.rows and rows < all_rows)
                or lines_left - lines < least_lines
                or bytes_left - size < least_bytes
            ):
                return
            lines_left, bytes_left = lines_left - lines, bytes_left - size
            rows -= entry.rows * (reason is Reason.END or _leading_room(transcript, record) <= 0)
            shown[record] = entry._replace(reason=reason or entry.reason)

    shown |= {entry.record: entry for entry in entries if entry.reason is Reason.OUTPUT}
    take(entries, 0.4, _CEILING_START, Reason.START)
    take(reversed(entries), 0.4, RECENT, Reason.END)
    urgent = [entry for entry in entries if _outranks_ceiling(entry.record, entry.reason)]
    for entry in urgent:
        if entry.record in shown:  # it is more than part of the end, so it shows at once
            shown[entry.record] = shown[entry.record]._replace(reason=entry.reason)
    take((e for e in urgent if e.record.head.level >= WARNING), 0.1, rules.max_lines, None)
    take(
        (e for e in urgent if e.reason is not Reason.KEPT and e.record.is_own),
        0.1,
        RECENT,
        None,
    )
    take((e for e in urgent if e.reason is Reason.KEPT), 1, rules.max_bytes, None)
    return [shown[entry.record] for entry in entries if entry.record in shown]
