"""Brings the reader's screen nearer to the layout, by appending to it or by redrawing it.

Where its caller forbids a redraw, it *folds forward*: what is shown stays, and later records fold.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import takewhile

from nbquiet.core.commands import Command, DrawReason, Marker, MayRedraw
from nbquiet.core.layout.layout import Layout, admit, lay_out
from nbquiet.core.layout.shared_rows import block_leaders, row_of
from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.model.records import Record
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.output import Output
from nbquiet.core.parse.parser import Parser
from nbquiet.core.screen import redraw_policy
from nbquiet.core.screen.appender import Appender, OpenLinesBefore
from nbquiet.core.screen.latest_display import LatestDisplay
from nbquiet.core.screen.live_lines import LiveLines
from nbquiet.core.screen.on_screen import Drawing, Extent

_SMALL = 300  # A layout of up to this many records is made anew for every new record.
_SHARE_NEW = 8  # A larger layout waits until one record in so many is new.
_RETRY = 1.0  # A redraw that was refused is asked for again after so many seconds.


@dataclass
class _Progress:
    """How far the screen has come with one layout."""

    considered: int  # The records before this position have been drawn or passed over.
    laid_out: int  # The `layout` was made at this position.
    open_lines: int | None = None  # The record that could still grow had so many lines then.
    layout: Layout = field(default_factory=lambda: Layout([]))
    retry_at: float | None = None
    has_redrawn: bool = False


class Screen:
    def __init__(self, parser: Parser, *, summary_comes_last: bool) -> None:
        self._summary_comes_last = summary_comes_last
        self._parser, self._transcript = parser, parser.transcript
        self.live_lines, self._latest = LiveLines(), LatestDisplay()
        self._open_lines_before = OpenLinesBefore()
        self.clear()

    def clear(self) -> None:
        """Begin on an empty screen, since the user has cleared the cell."""
        self.live_lines.clear(for_good=True)
        self._latest.erase()
        self.drawing = Drawing(self._parser.builder.number, self._transcript.position)
        self.restart()

    def restart(self) -> None:
        """Begin a new layout below what is drawn."""
        self._progress = _Progress(self._transcript.position, self._transcript.position)
        self.drawing.extent = Extent()

    def expect(self, output: Output) -> None:
        """Note the unfinished lines that stand before a new output."""
        if lines := [(line, line.size) for line in self._parser.open_lines if line.size]:
            self._open_lines_before[output] = lines

    @property
    def layout(self) -> Layout:
        """The latest layout that was made. `current_layout` may be newer."""
        return self._progress.layout

    def current_layout(self) -> Layout:
        transcript, progress = self._transcript, self._progress
        is_current = (progress.laid_out, progress.open_lines) == _extent_of(transcript)
        return self.layout if is_current else lay_out(transcript)

    @property
    def hidden_lines(self) -> int:
        latest = self._transcript.latest
        return self._transcript.totals.lines + (latest.length if latest else 0) - self.drawing.lines

    @property
    def hidden_figures(self) -> int:
        outputs = self._transcript.totals.figure_quota
        return outputs.count + outputs.bars - self.drawing.figures

    def rows_of_groups(self) -> list[str]:
        """For each group, the key of its row in the summary."""
        groups = self._parser.builder.patterns.groups
        leaders = block_leaders(groups)
        past_ceiling = self.is_past_ceiling or self._transcript.store.past_ceiling
        past_ceiling |= self.layout.is_fitted
        return [row_of(group.root, leaders, past_ceiling=past_ceiling) for group in groups]

    @property
    def is_past_ceiling(self) -> bool:
        return self.layout.past_ceiling or self.drawing.extent.is_full(self._transcript.rules)

    @property
    def is_waiting_for_time(self) -> bool:
        """Whether a redraw or the latest display has been put off."""
        return self._progress.retry_at is not None or self._latest.is_behind

    @property
    def has_fresh(self) -> bool:
        """Whether a record has come since the last update that may have to show."""
        return any(not record.muted for record in self._fresh())

    @property
    def holds_traceback(self) -> bool:
        """Whether the start of a traceback waits to be known as a repeat or as news."""
        if self._parser.careful.traceback is None or self.drawing.last is self._transcript.latest:
            return False
        return bool(self.layout.folds or self._transcript.rules.mute)

    def is_behind(self, stream: int) -> bool:
        """Whether a stream has an unfinished line that is not all on screen."""
        line, nested = self._parser.open_lines[stream], self._parser.careful.nested_bars[stream]
        return self.live_lines.is_behind(line, nested)

    def update(self, now: float, why: DrawReason, may_redraw: MayRedraw | None) -> list[Command]:
        """The commands for the outputs, and for the lines that have ended."""
        transcript, progress, fresh = self._transcript, self._progress, self._fresh()
        self.live_lines.advance(now)
        is_final = why is DrawReason.FINAL
        if is_final or self._is_layout_due(fresh, now):
            progress.layout = lay_out(transcript)
            progress.laid_out, progress.open_lines = _extent_of(transcript)
            entries, progress.retry_at = self.layout.entries, None
            if may_redraw and self._wants_redraw(is_final=is_final):
                self._redraw_if(may_redraw, now)
        else:
            entries = [entry for r in fresh if (entry := admit(transcript, self.layout, r))]
        if self.holds_traceback and why is DrawReason.RUNNING:
            entries = [entry for entry in entries if entry.record is not transcript.latest]
        appender = Appender(
            transcript,
            self.layout,
            self.drawing,
            self.live_lines,
            self._latest,
            self._open_lines_before,
            self._summary_comes_last,
            now,
        )
        appender.extend_last()
        appender.append(entries, final=is_final)
        at_once = is_final or why is DrawReason.LATE
        self.live_lines.commands += self._latest.replacement(now, at_once=at_once)
        progress.considered = transcript.position
        appender.place_summary()
        for stream in range(DISPLAY):
            self.live_lines.drop_ended(stream, self._parser.careful.nested_bars[stream])
        return self.live_lines.take()

    def draw_open_line(self, stream: int, *, force: bool) -> list[Command]:
        """The commands for an unfinished line, unless it is muted. Call this after `update`."""
        line, nested = self._parser.open_lines[stream], self._parser.careful.nested_bars[stream]
        if self.is_behind(stream) and not self.holds_traceback:
            if not line.is_muted(self._transcript.rules):
                self.live_lines.draw(line, line.size, nested, force=force)
        return self.live_lines.take()

    def _fresh(self) -> list[Record]:
        """The records since the last update that are not routine."""
        transcript, considered = self._transcript, self._progress.considered
        recent = takewhile(lambda r: r.position >= considered, reversed(transcript.store.records))
        fresh, latest = list(recent)[::-1], transcript.latest
        return [*fresh, latest] if latest and not transcript.is_routine(latest) else fresh

    def _is_layout_due(self, fresh: list[Record], now: float) -> bool:
        transcript, store, progress = self._transcript, self._transcript.store, self._progress
        layout = progress.layout
        if (
            (progress.retry_at is not None and now >= progress.retry_at)
            or (store.has_dropped_records and not layout.folds)
            or (store.past_ceiling and not layout.past_ceiling)
            or (transcript.totals.figure_quota.is_past_ceiling and not layout.figures_past_ceiling)
        ):
            return True
        held, new = len(store.records), transcript.position - progress.laid_out
        is_worth_it = held <= _SMALL or new * _SHARE_NEW >= held
        return bool(fresh) and (is_worth_it or (self.is_past_ceiling and not layout.past_ceiling))

    def _wants_redraw(self, *, is_final: bool) -> bool:
        drawing, layout, live = self.drawing, self.layout, self.live_lines
        needs_final_redraw = live.needs_final_redraw or any(map(live.is_on_screen, range(DISPLAY)))
        if is_final and drawing.has_dead_frame:
            return True
        if drawing.records and redraw_policy.is_first_hole_out_of_sight(layout, drawing.start):
            if drawing.summary_at != 0:
                return True
        if not (drawing.has_summary or (layout.hides and (drawing.records or needs_final_redraw))):
            return False
        if not is_final:
            return redraw_policy.is_worth_it(
                drawing, layout, self._latest, again=self._progress.has_redrawn
            )
        has_muted = bool(self._transcript.totals.muted)
        return needs_final_redraw or not redraw_policy.can_append(
            drawing, layout, has_muted=has_muted
        )

    def _redraw_if(self, may_redraw: MayRedraw, now: float) -> None:
        if not redraw_policy.is_safe(self.drawing, self.layout, self._latest):
            return
        if not may_redraw(*redraw_policy.cost_of(self.layout)):
            self._progress.retry_at = now + _RETRY
            return
        self.live_lines.clear(for_good=False)
        self.live_lines.commands.append(Marker.CLEAR)
        self._latest.erase()
        self.drawing = Drawing(self.drawing.first_line, self.drawing.start)
        self._progress.has_redrawn = True


def _extent_of(transcript: Transcript) -> tuple[int, int | None]:
    return transcript.position, transcript.latest.length if transcript.latest else None
