"""What a cell has written so far, as far as a layout can need it.

A record of a flood is *routine* if it is far from its pattern's start and from anything else. A
routine record is only counted.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.model.figure_quota import FigureQuota
from nbquiet.core.model.floods import FEW, FloodDetector, floods
from nbquiet.core.model.novelty import STEADY
from nbquiet.core.model.record_store import NEAR, RARE, RecordStore
from nbquiet.core.model.records import (
    RECENT,
    Counts,
    FullText,
    GroupState,
    InLayout,
    Record,
    SinceClear,
    Table,
)
from nbquiet.core.model.turns import TurnFinder
from nbquiet.core.rules import SCREEN, Match, Rules
from nbquiet.text.lines.known_tools import ERROR

_MOST_DETAILED = 200  # So many groups may remember RECENT records.
_MOST_HELD, _COST_OF_A_LINE = 8_000_000, 50


@dataclass
class Totals:
    """What has been written since the user last cleared the cell."""

    figure_quota: FigureQuota
    groups: dict[GroupState, None] = field(default_factory=dict)
    shown_errors: set[GroupState] = field(default_factory=set)
    lines: int = 0
    written: int = 0
    muted: int = 0
    muted_errors: int = 0
    first_muted: int | None = None  # This is the number of a line.
    kept: int = 0  # A keep rule matches so many records.


@dataclass
class Rhythm:
    """How one layout's records have followed each other."""

    last_new: int  # The latest new pattern came at this position.
    previous: GroupState | None = None
    previous_end: int = -1  # The latest text has ended at this position.
    near: int = 0  # So many further records may be the context of an unusual one.
    rows: int = 0  # The count of rows stops at one more than a screen.


class Transcript:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.position, self.counts = 0, Counts()  # These say what comes before the next record.
        self.latest: Record | None = None  # This record may still grow.
        self.totals = Totals(FigureQuota(rules))
        self.is_hurried = False  # The budget for care is spent, so fewer records are remembered.
        self._detailed = 0
        self._with_unmade: set[GroupState] = set()  # These groups' recent records are not made yet.
        self._held = 0  # They hold on to about so many bytes.
        self.restart()

    def clear(self) -> None:
        """Begin again on an empty screen."""
        self.restart()
        for root in {group.root for group in self.totals.groups}:
            root.clear()
            root.forget_text()
        for group in self.totals.groups:
            group.forget_text()
        self.totals = Totals(FigureQuota(self.rules))

    def restart(self) -> None:
        """Begin a new layout below what is on screen."""
        if self.latest:
            self.close()
        for group in self.totals.groups:
            group.root.in_layout = InLayout()
        self.store = RecordStore(self.rules, self.position, self.counts)
        self.flood_detector = FloodDetector(strict=self.rules.strict)
        self.rhythm, self.turn_finder = Rhythm(self.position), TurnFinder()

    def change_rules(self, rules: Rules) -> None:
        if rules.strict != self.rules.strict:
            table, self.flood_detector = (
                self.flood_detector.table,
                FloodDetector(strict=rules.strict),
            )
            self.flood_detector.table = table
        self.rules = rules

    def forget_floods(self) -> None:
        for group in self.totals.groups:
            group.root.since_clear = SinceClear(group.root.since_clear.count)

    @property
    def is_in_flood(self) -> bool:
        """Whether routine records would change nothing but counts."""
        is_proved = self.flood_detector.is_proved and not self.rhythm.near
        return is_proved or self.store.past_ceiling or self.is_hurried

    @property
    def counts_everything(self) -> bool:
        """Whether even a line that was never parsed is only counted."""
        return self.is_hurried and self.store.past_ceiling

    def place(self, record: Record) -> None:
        record.position, record.before = self.position, self.counts

    def begin(self, record: Record) -> None:
        """Add the next record. The one before it must be closed."""
        assert self.latest is None
        self.latest, group = record, record.group
        self.place(record)
        record.note_mode(self.rules)
        if record.muted or not record.length:
            self.flood_detector.table = None
            return
        self.totals.groups[group] = None
        self._note_rhythm(record)
        group.in_layout.count += 1
        group.since_clear.count += 1
        if group.recent.most < RECENT and group.count > 1 and self._detailed < _MOST_DETAILED:
            group.recent.most, self._detailed = RECENT, self._detailed + 1
        if record.stream == DISPLAY:  # A table in a display is a whole printing.
            record.table = Table.begun(group) if record.head.is_boxed else None
            self.flood_detector.table = None
        elif not self.store.past_ceiling and (
            self.flood_detector.table or record.head.starts_table
        ):
            self.flood_detector.follow_table(record)
        group.in_layout.table = record.table

    def close(self, *, captions: bool = False) -> None:
        """Take the latest record as whole. It `captions` a figure if one comes next."""
        record, self.latest = self.latest, None
        assert record
        self._count(record)
        if record.muted:
            return
        store, rhythm = self.store, self.rhythm
        group = record.group = record.group.root
        is_routine = not captions and self.is_routine(record)
        is_bar = record.output and record.output.is_done  # A bar is no evidence either way.
        if not (store.past_ceiling or record.is_counted or is_bar or isinstance(record, FullText)):
            rhythm.rows = min(rhythm.rows + record.body.rows, SCREEN + 1)
            self.flood_detector.weigh(record)
        if record.length:
            group.recent.add(record)
        if is_routine:
            record.shrink_if_large()
            store.note_routine(group)
        else:
            if record.news or record.surprises:
                store.keep_heading(record)
            store.keep(record)
            rhythm.near = max(0, rhythm.near - 1) if self._is_usual(record) else NEAR

    def is_routine(self, record: Record) -> bool:
        if record.is_counted:
            return True
        rules, store, rare = self.rules, self.store, FEW if self.is_hurried else RARE
        return (
            record.group.in_layout.count > rare
            and (store.past_ceiling or self.is_hurried or not self.rhythm.near)
            and self._is_usual(record)
            and record.position - store.start >= rules.log_lines + RARE
            and (
                record.before.own - store.before.own >= rules.plain_lines + RARE
                or not record.is_own
            )
        )

    def is_text(self, record: Record) -> bool:
        """Whether a record is one of very many that show, and is nothing else."""
        rules, head, group = self.rules, record.head, record.group
        if group.in_layout.count <= RARE or self.store.past_ceiling or not record.is_own:
            return False
        is_distinct = group.has_distinct_lines or head.is_data
        if record.table:  # In strict mode, a table soon becomes a flood.
            is_distinct = not (head.is_heading or rules.strict)
        is_ruled = rules.keep or rules.mute or rules.hide
        return is_distinct and not (is_ruled or record.news or floods(record))

    def add_copies(self, model: Record, lines: list[bytes]) -> None:
        """Add a record for each line. They follow the `model`, which `is_text` and is closed."""
        group, (own, figures, html), records = model.group, self.counts, []
        is_distinct = group.has_distinct_lines
        for at, line in enumerate(lines):
            record = Record(model.number + 1 + at, model.stream, model.head, group, line)
            record.position, record.before = self.position + at, Counts(own + at, figures, html)
            record.distinct, record.table = is_distinct, model.table
            record.note_mode(self.rules)
            self.store.keep(record)
            records.append(record)
        group.note(lines[-1], len(lines))
        group.in_layout.count += len(lines)
        group.since_clear.count += len(lines)
        group.recent.merge(records[-RECENT:])
        if model.table:
            model.table.rows += len(lines)
        self.flood_detector.weigh_text(sum([record.body.rows for record in records]))
        self.advance(len(lines), len(lines), 0, sum(map(len, lines)) + len(lines))

    def add_routine(self, runs: dict[GroupState, tuple[int, Callable[[], list[Record]]]]) -> None:
        """Add many routine records. `advance` must follow.

        Each group comes with the count of its records, and a function that makes the last of them.
        """
        for group, (count, make_last) in runs.items():
            self.totals.groups[group] = None
            group.in_layout.count += count
            group.since_clear.count += count
            group.recent.add_many(count, make_last)
            self.store.note_routine(group)
        self._with_unmade.update(runs)

    def advance(self, lines: int, own: int, muted: int, written: int) -> None:
        """Count the lines of routine or muted records."""
        self.position += lines - muted
        self.counts = self.counts._replace(own=self.counts.own + own)
        self.totals.lines += lines
        self.totals.muted += muted
        self.totals.written += written
        self._held += written + _COST_OF_A_LINE * lines
        if self._held > _MOST_HELD:
            for group in self._with_unmade:
                group.recent.records()
            self._with_unmade, self._held = set(), 0

    def retract(self, record: Record) -> None:
        """Take back a hidden record that is no longer part of the cell."""
        self.totals.lines -= record.length
        self.totals.written -= record.body.written
        record.group.since_clear.count -= 1
        for records in (self.store.records, record.group.recent.records()):
            if record in records:
                records.remove(record)

    def _note_rhythm(self, record: Record) -> None:
        counts, rhythm = record.group.in_layout, self.rhythm
        if not counts.count:
            counts.follows = rhythm.previous
            record.news |= bool(record.head.alarms) or self.position - rhythm.last_new > STEADY
            rhythm.last_new = self.position
        if counts.count < FEW and counts.follows and rhythm.previous:
            counts.followed += rhythm.previous.root is counts.follows.root
        rhythm.previous = record.group

    def _count(self, record: Record) -> None:
        totals, (own, figures, html) = self.totals, self.counts
        totals.lines += record.length
        totals.written += record.body.written
        if record.muted:
            if totals.first_muted is None:
                totals.first_muted = record.number
                self.store.records.append(record)
            totals.muted += record.length
            totals.muted_errors += record.head.level >= ERROR
            return
        totals.muted += len(record.body.omitted)
        totals.kept += record.kept
        if record.is_own and record.match is not Match.HIDE:  # Such a line leaves no mark.
            own += record.length
        if record.is_html:
            html += record.length
        if record.output and record.is_figure and not record.is_data:
            figures += 1
            is_captioned = self.rhythm.previous and self.rhythm.previous_end == record.position
            caption = self.rhythm.previous.root if self.rhythm.previous and is_captioned else None
            totals.figure_quota.add(record, record.output, caption)
        else:
            self.rhythm.previous_end = record.end
        self.position, self.counts = record.end, Counts(own, figures, html)

    def _is_usual(self, record: Record) -> bool:
        """Whether a record is one of very many, and tells nothing new."""
        count, is_past_ceiling = record.group.in_layout.count, self.store.past_ceiling
        if record.news or not (is_past_ceiling or self._floods(record)):
            return False
        least = (FEW if self.is_hurried else RARE) + self.rules.showings(strict=self.rules.strict)
        return count > least and (not record.kept or self.counts_everything)

    def _floods(self, record: Record) -> bool:
        if record.surprises or record.asked_for:
            return False
        return not record.is_own or ((record.table is None or self.is_hurried) and floods(record))
