"""Records and their groups. Each names the other, so they share this module.

A *record* is what shows or folds as one: a line with the lines that continue it, or an output.
A *group* is all the records of one pattern.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from typing import NamedTuple

from nbquiet.core.model.novelty import Novelty
from nbquiet.core.model.record_body import Body
from nbquiet.core.output import Output
from nbquiet.core.rules import Match, Rules
from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.lines.line import Line, LineForm
from nbquiet.text.shortening import first_words

WILD = "*"  # In a pattern, this word stands for any of many words.
# Each of the first groups to repeat remembers this many records, which is more than an ending shows.
RECENT = 11
_LEAST_RECENT = 2  # Every other group remembers this many.
_BYTES_A_RECENT = 450  # The more records a group may remember, the larger they may be.
_REPRINTS = 12  # Nobody compares more printings of one table than this.
_LONGEST_LATEST = 600
_FULL_FRAME = 100
_LONG_EXAMPLES = 200  # Later groups keep only a short example, which bounds memory.

# Before Python 3.12, reading an enum's member costs more than all the rest of a property.
_KEEP, _MUTE, _PLAIN = Match.KEEP, Match.MUTE, Kind.PLAIN

by_number = attrgetter("number")


class Counts(NamedTuple):
    """How many of the user's own lines, figures and lines of HTML have come before some point."""

    own: int = 0
    figures: int = 0
    html: int = 0


class Standing(enum.IntEnum):
    """What hindsight makes of a number that was a surprise when it came."""

    USUAL = 0
    ODD = 1
    WORST = 2


@dataclass(eq=False)
class Table:
    """One printing of a table."""

    heading: GroupState | None
    rows: int = 0
    overlong: bool = False
    latest: GroupState | None = None  # The latest row is of this group.

    @classmethod
    def begun(cls, heading: GroupState | None) -> Table:
        if heading:
            heading.root.in_layout.printings += 1
        return cls(heading)

    @property
    def is_reprinted(self) -> bool:
        return self.heading is not None and self.heading.root.in_layout.printings > _REPRINTS


class Record:
    """A record has `length` lines in the journal, and the first of them has its `number`.

    Its `position` counts only what could show before it, so neither muted lines nor a bar's frames.
    """

    # A flood makes many records, and most of them keep these defaults.
    position, before, length = 0, Counts(), 1
    match = Match.NONE
    strict = False
    is_counted = False  # The general path has taken the record, so it is routine.
    asked_for = False  # `--keep-own` asks for this record.
    news = False  # The record tells something that its group has not.
    distinct = False  # The record is no repeat of the others in its group.
    surprises: Sequence[Callable[[], Standing]] = ()  # Each number that was a surprise has one.
    table: Table | None = None
    output: Output | None = None

    def __init__(
        self, number: int, stream: int, head: Line, group: GroupState, data: bytes
    ) -> None:
        self.number, self.stream, self.head, self.group = number, stream, head, group
        self.body = Body(data)

    @property
    def kept(self) -> bool:
        return self.match is _KEEP

    @property
    def muted(self) -> bool:
        return self.match is _MUTE

    @property
    def is_own(self) -> bool:
        """Whether the record is the user's output, and no library's log."""
        return self.head.kind is _PLAIN

    @property
    def standing(self) -> Standing:
        return max([each() for each in self.surprises], default=Standing.USUAL)

    @property
    def is_figure(self) -> bool:
        """Whether the record is an output with no lines: a figure, a table, a widget or a result."""
        return self.output is not None and not self.length

    @property
    def is_data(self) -> bool:
        return self.output is not None and self.output.is_data

    @property
    def is_html(self) -> bool:
        return self.output is not None and "text/html" in self.output.data

    @property
    def end(self) -> int:
        """The position of the next record."""
        return self.position + (0 if self.match is _MUTE else self.length or 1)

    def note_mode(self, rules: Rules) -> None:
        """Note the options under which the record was written, since they may change."""
        if rules.strict:
            self.strict = True
        if rules.keep_own:  # That option asks for all but a library's output and bars.
            origin = self.head.origin
            is_own = self.head.is_the_users or self.head.logger == "traceback"
            self.asked_for = origin.is_own if origin else is_own

    def add(self, lines: list[bytes], written: int) -> None:
        self.body.add(lines, written)
        self.length += len(lines)

    def shrink_if_large(self) -> None:
        self.body.frames = None
        if self.body.size > _BYTES_A_RECENT * self.group.recent.most and not self.is_figure:
            self.body.shrink()


class FullText(Record):
    """The whole text of an output that shows only its start and its end. It never shows itself."""


@dataclass(slots=True)
class RecentRecords:
    """A group's last few records."""

    most: int
    _records: list[Record] = field(default_factory=list)
    # Later records are not made yet. Each entry has their count, and makes the last few of them.
    _unmade: list[tuple[int, Callable[[], list[Record]]]] = field(default_factory=list)

    def records(self) -> list[Record]:
        if self._unmade:
            unmade, self._unmade = self._unmade, []
            self.merge([record for _, make_last in unmade for record in make_last()])
        return self._records

    def add(self, record: Record) -> None:
        self._records.append(record)
        del self._records[: -self.most]

    def add_many(self, count: int, make_last: Callable[[], list[Record]]) -> None:
        """Add `count` records. The last few are made only if they are still the last when needed."""
        self._unmade.append((count, make_last))
        while (
            sum(map(itemgetter(0), self._unmade[1:])) > self.most
        ):  # The very last may come by `add`.
            del self._unmade[0]

    def merge(self, others: list[Record]) -> None:
        self._records = sorted(others + self.records(), key=by_number)[-self.most :]


@dataclass(slots=True)
class SinceClear:
    """What a group has done since the user last cleared the cell."""

    count: int = 0  # Muted records are not counted.
    floods: bool = False
    flooded_frames: int = 0  # Before this clear, so many frames were full of it.
    floods_as_rows: bool = False  # The group's lines flood as the rows of a table.


@dataclass(slots=True)
class InLayout:
    """What a group has done since the layout began."""

    count: int = 0
    printings: int = 0  # So many tables have begun with this group.
    details: int = 0  # So many records were news because of a continuation line.
    pending_rows: int = 0  # These rows become evidence of a flood once the group proves to repeat.
    follows: GroupState | None = None  # That group came just before this one's first record.
    table: Table | None = None  # The latest record that was parsed with care is a row of this.
    followed: int = 0  # So many of this group's first few records came after that group.


class GroupState:
    """What is remembered of a group while its run is folded."""

    def __init__(self, id: int, line: Line, example: bytes) -> None:
        self.id, self.line, self.words = id, line, line.words
        self.example = example[: 20_000 if id < _LONG_EXAMPLES else 300]
        # Such a group has no pattern, but takes lines that there was no room to tell apart.
        self.is_catch_all = not example and line.form is not LineForm.BLANK
        self.count = 0  # This counts all records of the run.
        self.joined: GroupState | None = None
        self.first = self._latest = b""
        self.first_number = -1
        self.novelty, self.recent = Novelty(line), RecentRecords(_LEAST_RECENT)
        self.since_clear, self.in_layout = SinceClear(), InLayout()

    @property
    def root(self) -> GroupState:
        """The group that this one has been merged into, or else this one."""
        group = self
        while group.joined:
            group = group.joined
        return group

    @property
    def latest(self) -> bytes:
        """The start of its latest record."""
        return first_words(self._latest, _LONGEST_LATEST)

    @property
    def is_loose(self) -> bool:
        """Whether so much of the pattern varies that its lines share a form, but no message."""
        return self.words is not self.line.words and 3 * self.words.count(WILD) > len(self.words)

    @property
    def has_distinct_lines(self) -> bool:
        """Whether its records are no repeats of one another."""
        return self.is_catch_all or self.is_loose

    def clear(self) -> None:
        """A group that floods frame after frame goes on folding, or each would grow and shrink."""
        frames = self.since_clear.flooded_frames + (self.since_clear.count > _FULL_FRAME)
        floods = self.since_clear.floods and frames > 1
        self.since_clear, self.in_layout = (
            SinceClear(floods=floods, flooded_frames=frames),
            InLayout(),
        )
        self.recent = RecentRecords(self.recent.most)

    def forget_text(self) -> None:
        """Let go of lines that the user has erased, so that no summary quotes or charts them."""
        self.first = self._latest = b""
        self.first_number = -1

    def note(self, data: bytes, count: int = 1) -> None:
        """Count records, shown or hidden. The last of them begins with `data`."""
        self._latest = (
            data if len(data) < 4 * _LONGEST_LATEST else first_words(data, _LONGEST_LATEST)
        )
        self.count += count

    def note_first(self, number: int) -> None:
        """Take the record that was just noted as the group's first."""
        self.first, self.first_number = self.latest, number

    def absorb(self, other: GroupState) -> None:
        other.joined = self
        if not other.count:  # The other group's first line has yet to be noted, and may be news.
            return
        self.count += other.count
        self.since_clear.count += other.since_clear.count
        self.since_clear.floods |= other.since_clear.floods
        self.since_clear.floods_as_rows |= other.since_clear.floods_as_rows
        self.in_layout.printings += other.in_layout.printings
        self.in_layout.count += other.in_layout.count
        self.in_layout.pending_rows += other.in_layout.pending_rows
        self.novelty.absorb(other.novelty, self.count)
        self.recent.merge(other.recent.records())
        other.count = 0
        other.clear()
