"""What a cell has written so far, as far as a layout can need it, and which of it is a flood.

A flood is a stretch of the same few messages again and again. Repeats add their rows to the
stretch's evidence, and distinct text takes four times its rows away. Once the evidence is 110
rows long, every pattern that repeats in the stretch floods, there and wherever else it stands.

A record of a flood that is far from its pattern's start, and from anything else, is *routine*.
Only the last few of those are remembered, so memory follows the screen and not the log.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable
from operator import attrgetter

from nbquiet.core.labels import DISPLAY
from nbquiet.core.model.group import RECENT, GroupState
from nbquiet.core.model.record import Record, Table
from nbquiet.core.model.rich_outputs import RichOutputs
from nbquiet.core.rules import SCREEN, Rules
from nbquiet.text.lines.known_tools import ERROR

FEW = 5  # records of a pattern; only further ones are repeats
NEAR = 7  # records after a shown one that may be its context
_STRICT_FEW = 2
_PROOF, _STRICT_PROOF = 110, 6  # rows of evidence. People read two screens of a loop.
_DISTINCT_WEIGHT = 4
_STRICT_TABLE = 30  # rows; in strict mode a longer table is a flood
_RARE = SCREEN + 10  # records of a pattern that are remembered, since they might all fit
_STEADY = 100  # records without a new pattern
_MOST_DETAILED = 200
_MOST_ENDINGS = 30
_FIRST_SPARE_LINES, _SPARE_LINES, _SPARE_BYTES = 100, 1000, 500_000

by_position = attrgetter("position", "number")


class Transcript:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        # What comes before the next record, once `latest` is closed. `Record` says what each counts.
        self.position = self.own = self.figures = self.html = 0
        self.latest: Record | None = None  # it may still grow
        self.groups: dict[GroupState, None] = {}  # those with a record since the cell was cleared
        self._detailed = 0
        self._latest_runs: set[GroupState] = set()
        self.clear()

    def clear(self) -> None:
        """Begin again on an empty screen."""
        self.restart()
        for group in self.groups:
            group.root.clear()
            group.forget_text()
            group.root.forget_text()
        self.shown_errors: set[GroupState] = set()
        self.groups = {}
        self.rich_outputs = RichOutputs(self.rules)
        self.lines = self.written = self.muted = 0  # lines, their bytes, and muted lines
        self.muted_errors = 0
        self.kept = 0  # records that a keep rule matches
        self.first_muted: int | None = None  # a line's number

    def restart(self) -> None:
        """Begin a new layout below what is on screen."""
        if self.latest:
            self.close()
        for group in self.groups:
            group.root.restart()
        self.records: list[Record] = []
        self.start, self.own_at_start = self.position, self.own
        self.rows = 0  # up to a screen and one
        self.has_dropped_records = False  # some record is not in `records`
        self.past_ceiling = False  # for good, since too much to show has been forgotten
        self.table: Table | None = None
        self._routine: dict[GroupState, None] = {}
        self.best: dict[object, list[Record]] = {}  # of each search: the trial, after its lead-in
        self._stretch: list[GroupState] = []
        self._evidence = self._near = 0
        self._previous: GroupState | None = None
        self._last_new = self.position
        self._held_lines = self._held_bytes = 0
        self._most_lines = self.rules.max_lines + _FIRST_SPARE_LINES
        self._most_bytes = self.rules.max_bytes + _SPARE_BYTES

    def change_rules(self, rules: Rules) -> None:
        if rules.strict != self.rules.strict:
            self._evidence, self._stretch = 0, []
        self.rules = rules

    def forget_floods(self) -> None:
        for group in self.groups:
            group.root.floods = group.root.rows_flood = False

    @property
    def is_crowded(self) -> bool:
        return self._held_lines > self._most_lines or self._held_bytes > self._most_bytes

    @property
    def is_in_flood(self) -> bool:
        """Whether routine records would change nothing but counts."""
        if self.past_ceiling:
            return True
        return self._evidence == self._proof and not self._near and self.table is None

    def place(self, record: Record, ahead: int = 0, own_ahead: int = 0) -> None:
        """Give a record its position, so many lines after the next."""
        record.position, record.own_before = self.position + ahead, self.own + own_ahead
        if self.figures or self.html:
            record.figures_before, record.html_before = self.figures, self.html

    def begin(self, record: Record) -> None:
        """Add the next record, after closing the one before."""
        assert self.latest is None
        self.latest, group = record, record.group
        self.place(record)
        if self.rules.strict:
            record.strict = True
        if self.rules.keep_own:
            record.asked_for = is_kept_by_keep_own(record)
        if record.muted or not record.length:
            self.table = None
            return
        self.groups[group] = None
        if not group.count_in_layout:
            group.follows = self._previous
            record.news |= bool(record.head.alarms) or self.position - self._last_new > _STEADY
            self._last_new = self.position
        if group.count_in_layout < FEW and group.follows and self._previous:
            group.followed += self._previous.root is group.follows.root
        group.count_in_layout += 1
        group.count_since_clear += 1
        if group.max_recent < RECENT and group.count > 1 and self._detailed < _MOST_DETAILED:
            group.max_recent, self._detailed = RECENT, self._detailed + 1
        self._previous = group
        if record.stream == DISPLAY:  # a table in a display is a whole printing
            record.table, self.table = Table(group) if record.head.is_boxed else None, None
        elif not self.past_ceiling and (self.table or record.head.starts_table):
            self._follow_table(record)

    def close(self, *, captions: bool = False) -> None:
        """The latest record is whole. It `captions` a figure if one comes next."""
        record, self.latest = self.latest, None
        assert record
        self.lines += record.length
        self.written += record.written
        if record.muted:
            if self.first_muted is None:
                self.first_muted = record.number
                self.records.append(record)
            self.muted += record.length
            self.muted_errors += record.head.level >= ERROR
            return
        self.muted += len(record.omitted)
        self.kept += record.kept
        self.position = record.end
        self.own += record.length * record.is_own
        group = record.group = record.group.root
        self.html += record.length * record.is_html
        if record.is_figure and record.output:
            self.figures += 1
            self.rich_outputs.add(record, record.output)
        routine = not captions and self.is_routine(record)
        if not (
            self.past_ceiling or record.is_full_text or (record.output and record.output.is_done)
        ):
            self.rows = min(self.rows + record.rows, SCREEN + 1)
            self._weigh(record)
        if record.length:
            group.add_one(record)
        if routine:
            self.forget(record)
            self._routine[group] = None
        else:
            self.records.append(record)
            self._held_lines += len(record.lines) or 1
            self._held_bytes += record.size
            self._near = max(0, self._near - 1) if self._is_usual(record) else NEAR

    def is_routine(self, record: Record) -> bool:
        rules = self.rules
        return (
            record.group.count_in_layout > _RARE
            and (self.past_ceiling or not self._near)
            and self._is_usual(record)
            and record.position - self.start >= rules.log_lines + _RARE
            and (
                record.own_before - self.own_at_start >= rules.plain_lines + _RARE
                or not record.is_own
            )
        )

    def add_routine(self, runs: dict[GroupState, tuple[int, Callable[[], list[Record]]]]) -> None:
        """The same as `begin` and `close` for many one-line records, but for the totals.

        Each group has their count, and a function that makes the last of them.
        """
        for group, (count, make) in runs.items():
            self.groups[group] = None
            group.count_in_layout += count
            group.count_since_clear += count
            group.add_many(count, make)
            self._routine[group] = None
        for group in self._latest_runs - runs.keys():
            group.make_recent()  # so that only one batch of text is held
        self._latest_runs, self.has_dropped_records = set(runs), True

    def advance(self, lines: int, own: int, written: int, last: GroupState) -> None:
        """Count the lines given to `add_routine`."""
        self.position += lines
        self.own += own
        self.lines += lines
        self.written += written
        self._previous = last

    def note_best(self, search: object, record: Record) -> None:
        """Remember a search's best trial so far, with the records that lead up to it."""
        trial = [record]
        while len(trial) < NEAR and (before := trial[0].group.root.follows):
            earlier = [r for r in before.root.recent if r.end == trial[0].position]
            if not earlier or any(r.group.root is before.root for r in trial):
                break
            trial.insert(0, earlier[0])
        self.best[search] = trial

    def retract(self, record: Record) -> None:
        """A hidden record is no longer part of the cell."""
        self.lines -= record.length
        self.written -= record.written
        self.records = [each for each in self.records if each is not record]
        record.group.count_since_clear -= 1
        if record in record.group.recent:
            record.group.recent.remove(record)

    def forget(self, record: Record) -> None:
        self.has_dropped_records = True
        record.shrink_if_large()

    def remembered(self) -> list[Record]:
        """In order: every record that is not routine, and the last routine ones."""
        records = [*self.records, self.latest] if self.latest else self.records
        if not self.has_dropped_records:
            return list(records)
        groups = {group.root for group in self._routine if group.root.recent}
        latest = heapq.nlargest(_MOST_ENDINGS, groups, key=lambda g: g.recent[-1].number)
        recent = (r for group in latest for r in group.recent if r.position >= self.start)
        best = (record for trial in self.best.values() for record in trial)
        return sorted(dict.fromkeys([*records, *recent, *best]), key=by_position)

    def thin(self, needed: Iterable[Record], *, past_ceiling: bool) -> None:
        """Forget all records but the needed ones, and those at either end."""
        wanted = {*needed}
        ends = {*self.records[:_RARE], *self.records[-_RARE:]}
        for record in self.records:
            record.frames = None
            if record not in wanted:
                self.forget(record)
        self.records = [record for record in self.records if record in wanted or record in ends]
        self.past_ceiling |= past_ceiling
        self._most_lines = self.rules.max_lines + _SPARE_LINES
        self._held_lines = self._held_bytes = 0

    @property
    def _proof(self) -> int:
        return _STRICT_PROOF if self.rules.strict else _PROOF

    def _is_usual(self, record: Record) -> bool:
        """Whether a record is one of very many, and tells nothing new."""
        if (
            record.group.count_in_layout <= _RARE + self.rules.showings(strict=self.rules.strict)
            or record.news
            or record.kept
        ):
            return False
        if self.past_ceiling:
            return True
        if record.outlier or record.asked_for:
            return False
        if not record.is_own:
            return True
        return record.table is None and floods(record)

    def _follow_table(self, record: Record) -> None:
        head, table = record.head, self.table
        if not head.tabular or not record.is_own:
            self.table = None
            return
        if table is None or (head.is_heading and record.group.count_in_layout > 1):
            if record.group.rows_flood:
                self.table = None
                return
            table = Table(record.group if head.is_heading else None)
        record.table = self.table = table
        table.rows += 1
        if self.rules.strict and table.rows > _STRICT_TABLE and record.group.count_in_layout > FEW:
            table.overlong = record.group.rows_flood = True
            self.table = None

    def _weigh(self, record: Record) -> None:
        group, few = record.group, _STRICT_FEW if self.rules.strict else FEW
        rows = record.rows + (record.output is not None)  # an output has margins
        if record.is_own and not floods(record):
            is_text = record.table or record.distinct or record.head.is_data or not record.length
            if is_text or group.count_in_layout == 1:
                self._evidence = max(0, self._evidence - _DISTINCT_WEIGHT * rows)
                self._stretch = self._stretch if self._evidence else []
            if is_text:
                return
            if group.count_in_layout > few:
                self._stretch.append(group)
        group.pending_rows += rows
        if group.count_in_layout > few:
            rows, group.pending_rows = group.pending_rows, 0
            self._evidence = min(self._evidence + rows, self._proof)
            if self._stretch and self._evidence == self._proof:
                for member in self._stretch:
                    member.root.floods = True
                self._stretch = []


def is_kept_by_keep_own(record: Record) -> bool:
    """Whether a record is anything but a library's log record or a warning."""
    line = record.head
    return line.origin.is_own if line.origin else record.is_own or line.logger == "traceback"


def floods(record: Record) -> bool:
    """Whether one of the user's own records is part of a flood."""
    if record.asked_for:
        return False
    if table := record.table:
        return table.overlong or table.is_reprinted
    group = record.group.root
    if not (group.floods or group.rows_flood):
        return False
    if record.head.starts_table:
        return group.rows_flood
    return group.floods and not (record.distinct or record.head.is_data)
