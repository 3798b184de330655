"""What is drawn, and how that differs from what is wanted.

The screen is drawn anew when a flood is first proved, at the cell's end if appending will not do, and
in between only to save a screenful. Otherwise the wanted records after the last one drawn are appended.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from nbquiet.core.commands import Output
from nbquiet.core.fold.context import WORTHWHILE
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.reasons import Reason
from nbquiet.core.fold.records import Record
from nbquiet.core.fold.selection import Entry
from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.rules import SCREEN, Rules
from nbquiet.core.screen.latest_figure import LatestFigure

RESERVE = 1.1  # New warnings and errors may fill the screen up to this many times the ceiling.
_MOST_RESENT = 2_000_000  # A redraw sends at most this many bytes of outputs again.
_STALE_FIGURES = 20  # JupyterLab shows a cell's first 50 outputs, and a running bar must be there.
_DRAWN_OUTPUTS = 44  # The summary needs a few of those 50.
_SPARE_MESSAGES = 10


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

    def room(self, rules: Rules) -> int:
        """The bytes that an unfinished line may take. A prompt or a bar shows even on a full screen."""
        return max(rules.max_bytes - self.size, rules.max_bytes // 10)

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


class Diff:
    def __init__(self, drawing: Drawing, layout: Layout, latest: LatestFigure) -> None:
        self._drawing, self._layout, self._latest = drawing, layout, latest

    def saves_enough(self, *, again: bool) -> bool:
        """Whether a running cell shows enough that its layout no longer has."""
        wanted = {entry.record.order: entry for entry in self._layout.entries}
        rows = figures = 0
        for drawn in (each.entry for each in self._drawing.records):
            entry = wanted.get(drawn.record.order)
            if not drawn.record.is_figure:
                rows += drawn.rows - (entry.rows if entry else 0)
            elif not entry and drawn.reason is Reason.OUTPUT:
                figures += 1
        has_no_slot = self._layout.figures_past_ceiling and not self._latest.wanted
        return figures >= (1 if has_no_slot else _STALE_FIGURES) or rows >= (
            SCREEN if again else WORTHWHILE
        )

    def can_append(self, *, has_muted: bool) -> bool:
        """Whether appending alone can turn the drawing into the layout."""
        drawing = self._drawing
        entries = self._layout.entries
        at = self._drawing.summary_at
        if len(drawing.records) > len(entries):
            return False
        for drawn, entry in zip(drawing.records, entries, strict=False):
            if (drawn.record.order, drawn.entry.abridged) != (entry.record.order, entry.abridged):
                return False
            if not (entry.abridged or drawn.is_whole):
                return False
        if at is None or has_muted:
            return True
        if not self._layout.hides or at >= len(entries):
            return self._layout.hides
        above = entries[at - 1] if at else None  # The summary must still stand in a hole.
        end = above.record.end if above else drawing.start
        return entries[at].record.position > end or bool(above and above.abridged)

    @property
    def is_first_hole_out_of_sight(self) -> bool:
        """If so, the summary stands at the top of the cell."""
        records, end = [], self._drawing.start
        for entry in self._layout.entries if self._layout.hides else ():
            if entry.record.position > end:
                break
            records.append(entry.record)
            end = entry.record.end
        outputs = groupby(records, lambda record: record.output or record.stream)
        return sum(1 for _ in outputs) > _DRAWN_OUTPUTS

    @property
    def is_safe(self) -> bool:
        """Whether every output that a redraw would send a second time may be sent twice."""
        if not self._layout.figures_past_ceiling:
            return self._drawing.may_resend()
        # The figures that the layout lacks are erased for good.
        sent = {*self._drawing.outputs, *self._latest.shown.values()}
        outputs = (entry.record.output for entry in self._layout.entries)
        return all(output.repeatable for output in outputs if output and output in sent)

    @property
    def cost(self) -> tuple[int, int]:
        """The messages and the bytes of text that a redraw takes."""
        entries = self._layout.entries
        streams = [entry.record.stream for entry in entries]
        messages = sum(a != b or a == DISPLAY for a, b in pairwise(streams))
        return 2 * messages + _SPARE_MESSAGES, sum(entry.extent[1] for entry in entries)
