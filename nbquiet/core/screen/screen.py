"""Brings the reader's screen nearer to the layout, by appending to it or by redrawing it.

Where its caller forbids a redraw, it *folds forward*: what is shown stays, and later records fold.
`fold` gets a small share of the time. In between, a line passes through unless its like has folded.
"""

from __future__ import annotations

from collections.abc import Iterator

from nbquiet.core.commands import Command, DrawReason, Marker, MayRedraw, Output
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.patterns import Group
from nbquiet.core.fold.reasons import HIDING, Reason, reason_if_nothing_floods
from nbquiet.core.fold.records import Key, Record
from nbquiet.core.fold.selection import LONG, Entry
from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.log.digest import Thinning
from nbquiet.core.log.intake import Intake
from nbquiet.core.log.places import SILENCED
from nbquiet.core.rules import Match
from nbquiet.core.screen.appender import Appender, OpenLinesBefore
from nbquiet.core.screen.drawing import Diff, Drawing, Extent
from nbquiet.core.screen.latest_figure import LatestFigure
from nbquiet.core.screen.live_lines import LiveLines
from nbquiet.text.lines.known_tools import WARNING, Kind
from nbquiet.token_bucket import TokenBucket

# `fold` may look at so many records a second, and at so many in a burst. Half of those are for news.
_RECORDS_A_SECOND, _BURST = 400, 16_000
_EARNED = 8  # A line that passes through earns a look at so many.
_RETRY = 1.0  # A redraw that was refused is asked for again after so many seconds.


class Screen:
    def __init__(self, intake: Intake, *, summary_comes_last: bool) -> None:
        self._intake = intake
        self._log = intake.log
        self._summary_comes_last = summary_comes_last
        self.live_lines, self._latest = LiveLines(), LatestFigure(self._log)
        self._open_lines_before = OpenLinesBefore()
        self._allowance = TokenBucket(_RECORDS_A_SECOND, _BURST)
        self.clear()

    def clear(self) -> None:
        """Begin on an empty screen, since the user has cleared the cell."""
        self.live_lines.clear(for_good=True)
        self._latest.erase()
        self.drawing = Drawing(self._log.number, self._log.start.position)
        self.restart()

    def restart(self) -> None:
        """Begin a new layout below what is drawn."""
        log = self._log
        self.layout = Layout()  # The screen was last compared with this.
        self._version, self._pages = log.version, log.pages  # The log had these counts then.
        self._current: tuple[int, Layout] | None = None
        self._thinning = Thinning()
        # Records before this order have had a look.
        self._considered = (log.number, log.start.position)
        self._retry_at: float | None = None
        self._has_redrawn = False
        self.drawing.extent, log.fresh = Extent(), set()

    def forget_verdicts(self) -> None:
        """The rules have changed, so no line is likely to fold as its like did."""
        self._thinning = Thinning()

    def expect(self, output: Output) -> None:
        """Note the unfinished lines that stand before a new output."""
        if lines := [(line, line.size) for line in self._intake.open_lines if line.size]:
            self._open_lines_before[output] = lines

    def current_layout(self) -> Layout:
        """The layout of all that has been written. It may be newer than `layout`."""
        if self._current is None or self._current[0] != self._log.version:
            self._current = (
                self._log.version,
                self._log.layout(self._thinning if self.layout.folds else None),
            )
        return self._current[1]

    def row_of(self, group: Group, layout: Layout) -> str:
        """The key of a group's row in the summary."""
        is_cut_off = self.is_past_ceiling or layout.keeps_only_ends or layout.figures_past_ceiling
        return layout.row_of(group, is_cut_off=is_cut_off)

    @property
    def hidden_lines(self) -> int:
        return self._log.lines - self.drawing.lines

    @property
    def hidden_figures(self) -> int:
        figures = self._log.figures
        return figures.count + figures.bars - self.drawing.figures - self._latest.count

    @property
    def is_past_ceiling(self) -> bool:
        return self.layout.past_ceiling or self.drawing.extent.is_full(self._log.rules)

    @property
    def is_waiting_for_time(self) -> bool:
        """Whether a fold, a redraw or the latest display has been put off."""
        is_stale = self._version != self._log.version and not self._log.fresh
        return is_stale or self._retry_at is not None or self._latest.is_behind

    @property
    def has_news(self) -> bool:
        """Whether a record has come since the last update that may have to show."""
        log = self._log
        lines = (place.facts for place in log.fresh if place.sort > SILENCED)
        return any(record.order >= self._considered for record in log.page.inserts[-1:]) or any(
            line.match is Match.KEEP
            or not (self.likely_folds(line.head) and self.likely_folds(line.key))
            for line in lines
        )

    def likely_folds(self, key: Key | None) -> bool:
        """Whether a line with this key would most likely fold. Any thread may ask."""
        if key is None or not self.layout.folds:
            return False
        if key in self._thinning.folding or key in self.layout.folding:
            return True
        is_quiet = key.line.level < WARNING and not key.line.alarms
        return is_quiet and (self.layout.keeps_only_ends or key.line.kind is Kind.CHATTER)

    @property
    def holds_traceback(self) -> bool:
        """Whether the start of a traceback waits to be known as a repeat or as news."""
        log, last = self._log, self.drawing.last
        if log.labelled == log.number or (last and last.length and last.number == log.labelled):
            return False
        return bool(self.layout.folds or log.rules.mute)

    def is_behind(self, stream: int) -> bool:
        """Whether a stream has an unfinished line that is not all on screen."""
        intake = self._intake
        return self.live_lines.is_behind(intake.open_lines[stream], intake.nested_bars[stream])

    def update(self, now: float, why: DrawReason, may_redraw: MayRedraw | None) -> list[Command]:
        """The commands for the outputs, and for the lines that have ended."""
        log = self._log
        is_final = why is DrawReason.FINAL
        has_news = self.has_news
        self.live_lines.advance(now)
        if not is_final:
            log.may_redraw = bool(may_redraw) and self.drawing.may_resend()
        self._appender(now).extend_last(self._considered[0])
        if is_final or why is DrawReason.LATE or self._is_fold_due(now, has_news=has_news):
            self._fold(is_final=why in (DrawReason.FINAL, DrawReason.LATE))
            entries = self.layout.entries
            if may_redraw and self._wants_redraw(is_final=is_final):
                self._redraw_if(may_redraw, now)
        else:
            entries = list(self._passing()) if has_news or log.labelled < log.number else []
        if self.holds_traceback and why is DrawReason.RUNNING:
            entries = [
                entry
                for entry in entries
                if entry.record.number < log.labelled or not entry.record.length
            ]
        appender = self._appender(now)
        appender.append(entries, final=is_final)
        self.live_lines.commands += self._latest.replacements(
            now, at_once=is_final or why is DrawReason.LATE
        )
        self._considered, log.fresh = (log.number, log.offset.position), set()
        appender.place_summary()
        for stream in range(DISPLAY):
            self.live_lines.drop_ended(stream, self._intake.nested_bars[stream])
        return self.live_lines.take()

    def draw_open_line(self, stream: int, *, force: bool) -> list[Command]:
        """The commands for an unfinished line, unless it is muted. Call this after `update`."""
        line, nested = self._intake.open_lines[stream], self._intake.nested_bars[stream]
        if (
            self.is_behind(stream)
            and not self.holds_traceback
            and not line.is_muted(self._log.rules)
        ):
            room = self.drawing.extent.room(self._log.rules)
            self.live_lines.draw(line, line.size, nested, room, force=force)
        return self.live_lines.take()

    def _appender(self, now: float) -> Appender:
        return Appender(
            self._log,
            self.layout,
            self.drawing,
            self.live_lines,
            self._latest,
            self._open_lines_before,
            self._summary_comes_last,
            now,
        )

    def _is_fold_due(self, now: float, *, has_news: bool) -> bool:
        log, layout, allowance = self._log, self.layout, self._allowance
        if self._retry_at is not None and now >= self._retry_at:
            return True
        if self._version == log.version:
            return False
        allowance.refill(now)
        if has_news:
            allowance.spend(-_EARNED * (log.number - self._considered[0] + 1))
        has_new_ceiling = log.figures.is_past_ceiling and not layout.figures_past_ceiling
        has_new_ceiling |= self.is_past_ceiling and not layout.folds
        # Where nothing can be taken back, a figure must not pass through without its caption.
        has_figure = any(record.order >= self._considered for record in log.page.inserts[-1:])
        if has_figure and layout.folds and not (log.may_redraw or log.figures.is_past_ceiling):
            return True
        spare = allowance.tokens - (0 if has_news else _BURST / 2)
        return self._pages != log.pages or has_new_ceiling or spare >= min(self._cost, _BURST / 2)

    @property
    def _cost(self) -> int:
        """A line that is only counted takes a tenth of a record's time."""
        return len(self.layout.cases) + len(self._log.page.texts) // 10

    def _fold(self, *, is_final: bool) -> None:
        """A final layout owes nothing to an earlier one, so timing leaves no trace in it."""
        log = self._log
        if is_final or self._retry_at is not None:
            self._current = log.version, log.layout()
        self.layout, self._retry_at = self.current_layout(), None
        self._version, self._pages = log.version, log.pages
        if not is_final:
            self._thinning = self._thinning.after(self.layout, log.digest.outliers.candidates)
            self._allowance.spend(min(self._cost, _BURST / 2))

    def _passing(self) -> Iterator[Entry]:
        """The new records whose likes have not folded."""
        log, number = self._log, self._considered[0]
        for record in log.latest_records(min(number, log.labelled, max(number - 1, 0))):
            is_new = record.order >= self._considered or record.number + record.length > number
            reason = reason_if_nothing_floods(record, log.figures, is_in_flood=self.layout.folds)
            if reason is Reason.TEXT and self.layout.folds:
                reason = Reason.REPEAT if self._is_repeat(record) else Reason.NEWS
            if (is_new or record.number == log.labelled) and reason not in HIDING:
                yield Entry(
                    record,
                    reason,
                    self.layout.keeps_only_ends and record.rows > LONG and not record.output,
                )

    def _is_repeat(self, record: Record) -> bool:
        return bool(record.length) and all(map(self.likely_folds, (record.key, *record.details)))

    def _wants_redraw(self, *, is_final: bool) -> bool:
        drawing, layout, live = self.drawing, self.layout, self.live_lines
        diff = Diff(drawing, layout, self._latest)
        has_traces = live.needs_final_redraw or any(map(live.is_on_screen, range(DISPLAY)))
        if is_final and any(x.record.is_overdrawn and not x.is_left_out for x in drawing.records):
            return True
        if drawing.records and drawing.summary_at != 0 and diff.is_first_hole_out_of_sight:
            return True
        has_muted = self._log.first_muted is not None
        hides = layout.hides or has_muted
        if not (drawing.has_summary or (hides and (drawing.records or has_traces))):
            return False
        if not is_final:
            return diff.saves_enough(again=self._has_redrawn)
        return has_traces or not diff.can_append(has_muted=has_muted)

    def _redraw_if(self, may_redraw: MayRedraw, now: float) -> None:
        diff = Diff(self.drawing, self.layout, self._latest)
        if not diff.is_safe:
            return
        if not may_redraw(*diff.cost):
            self._retry_at = now + _RETRY
            return
        self.live_lines.clear(for_good=False)
        self.live_lines.commands.append(Marker.CLEAR)
        self._latest.erase()
        self.drawing = Drawing(self.drawing.first_line, self.drawing.start)
        self._has_redrawn = True
