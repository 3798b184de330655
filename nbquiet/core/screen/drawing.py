"""What is on the reader's screen. A redraw or a clear replaces a `Drawing` with an empty one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from nbquiet.core.commands import ReplaceLatest
from nbquiet.core.fold.records import Record
from nbquiet.core.fold.selection import Entry
from nbquiet.core.output import Output
from nbquiet.core.rules import Rules

RESERVE = 1.1  # New warnings and errors may fill the screen up to this many times the ceiling.
_MOST_RESENT = 2_000_000  # A redraw sends at most this many bytes of outputs again.
_LEAST_GAP, _BYTES_A_SECOND = 0.5, 1_000_000  # The latest display is replaced at most so often.


@dataclass
class Drawn:
    entry: Entry
    lines: int = 0  # So many of the record's lines are there in full.
    is_left_out: bool = False  # It was known to be an overdrawn frame in time.

    @property
    def record(self) -> Record:
        return self.entry.record

    @property
    def is_whole(self) -> bool:
        return self.lines + len(self.record.omitted) == self.record.length

    @property
    def written(self) -> int:
        """The bytes of the log that this record accounts for."""
        return self.record.written if self.is_whole else self.entry.extent[1]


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
        has_no_lines = self.lines + max(lines, 1) > rules.max_lines * share
        return has_no_lines or self.size + size > rules.max_bytes * share


@dataclass(eq=False)
class Drawing:
    first_line: int  # The user has cleared away the lines before this one.
    start: int  # The first record has this position.
    records: list[Drawn] = field(default_factory=list)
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
        return self.records[-1].record if self.records else None

    @property
    def end(self) -> int:
        """The position after the last record that is drawn."""
        return self.records[-1].record.end if self.records else self.start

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
        for number in (drawn.record.number + index for index in indexes):
            start = self.in_sight.pop()[0] if self.in_sight[-1][1] == number else number
            self.in_sight.append((start, number + 1))


class LatestDisplay:
    """Past the ceiling on figures, one slot shows the latest display. This says when to replace it."""

    def __init__(self) -> None:
        self.wanted: Record | None = None
        self.shown: Output | None = None
        self._due, self._sent_bytes = 0.0, 0

    @property
    def is_behind(self) -> bool:
        return self.wanted is not None and self.wanted.output is not self.shown

    def erase(self) -> None:
        self.wanted = self.shown = None

    def replacement(self, now: float, *, at_once: bool) -> list[ReplaceLatest]:
        output = self.wanted and self.wanted.output
        is_due = self.is_behind and (at_once or now >= self._due)
        return [self.show(output, now)] if output and is_due else []

    def show(self, output: Output, now: float) -> ReplaceLatest:
        self.shown = output
        self._sent_bytes += output.size
        # A long run is drawn less often, since the server stores every frame while the tab is closed.
        back_off = min(10.0, self._sent_bytes / _BYTES_A_SECOND / 10)
        self._due = now + max(_LEAST_GAP, output.size / _BYTES_A_SECOND, back_off)
        return ReplaceLatest(output)
