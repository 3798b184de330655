"""Which records are on the reader's screen. A redraw or a clear replaces this with an empty one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from nbquiet.core.layout.entries import Entry
from nbquiet.core.model.records import Record
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.output import Output
from nbquiet.core.rules import Rules

RESERVE = 1.1  # New warnings and errors may fill the screen up to this many times the ceiling.
_MOST_RESENT = 2_000_000  # A redraw sends at most this many bytes of outputs again.


@dataclass
class DrawnRecord:
    entry: Entry
    length: int  # The record had this length when it was last drawn.
    lines: int = 0  # So many of its lines are there in full.
    is_left_out: bool = False  # It was known to be an overdrawn frame in time.

    @property
    def is_whole(self) -> bool:
        record = self.entry.record
        return self.lines + len(record.body.omitted) == record.length

    @property
    def written(self) -> int:
        """The bytes of the log that this record accounts for."""
        return self.entry.record.body.written if self.is_whole else self.entry.extent[1]


@dataclass
class Extent:
    """How much one layout has drawn."""

    rows: int = 0
    lines: int = 0
    size: int = 0

    def add(self, rows: int, lines: int, size: int) -> None:
        self.rows += rows
        self.lines += lines
        self.size += size

    def is_full(self, rules: Rules, lines: int = 0, size: int = 0, share: float = 1.0) -> bool:
        """Whether so many more lines and bytes would pass this share of the ceiling."""
        return (
            self.lines + max(lines, 1) > rules.max_lines * share
            or self.size + size > rules.max_bytes * share
        )


@dataclass(eq=False)
class Drawing:
    first_line: int  # The user has cleared away the lines before this one.
    start: int  # The first record has this position.
    records: list[DrawnRecord] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    summary_at: int | None = None  # So many of the records are above the summary, if there is one.
    lines: int = 0
    figures: int = 0
    extent: Extent = field(default_factory=Extent)
    # Lines and holes have alternated since this row, and the latest hole was at that one.
    alternation: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        self.in_sight = [(0, self.first_line)]  # These ranges of lines are drawn or cleared away.

    @property
    def has_summary(self) -> bool:
        return self.summary_at is not None

    @property
    def last(self) -> Record | None:
        return self.records[-1].entry.record if self.records else None

    @property
    def end(self) -> int:
        """The position after the last record that is drawn."""
        return self.records[-1].entry.record.end if self.records else self.start

    @property
    def has_dead_frame(self) -> bool:
        return any(r.entry.record.body.is_overdrawn and not r.is_left_out for r in self.records)

    def may_resend(self, *more: Output) -> bool:
        """Whether a redraw could send all the outputs that are drawn, and these."""
        outputs = [*self.outputs, *more]
        size = sum(output.size for output in outputs)
        return size <= _MOST_RESENT and all(output.repeatable for output in outputs)

    def note_lines(self, indexes: Sequence[int]) -> None:
        """Note that these lines of the last record are drawn in full."""
        drawn = self.records[-1]
        drawn.lines += len(indexes)
        self.lines += len(indexes)
        for number in (drawn.entry.record.number + index for index in indexes):
            start = self.in_sight.pop()[0] if self.in_sight[-1][1] == number else number
            self.in_sight.append((start, number + 1))

    def hides_anything(self, transcript: Transcript, before: Record | None = None) -> bool:
        """Whether anything is missing since the last record drawn: up to a record, or at all."""
        last = self.records[-1] if self.records else None
        if last and (not last.is_whole or last.entry.record.body.omitted):
            return True
        if before:
            muted = transcript.totals.first_muted
            return before.position > self.end or (muted is not None and muted < before.number)
        latest = transcript.latest
        if transcript.totals.muted or (latest and latest.muted):
            return True
        return (latest.end if latest else transcript.position) > self.end
