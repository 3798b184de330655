"""Knows what the reader sees, and says what to send to bring that nearer to the layout.

It appends while it can. It redraws when a flood is first proved, at the cell's end if the layout
differs, and in between only to save a screenful. Where its caller forbids that, it folds forward:
what is shown stays, and only later records fold.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

from nbquiet.core.labels import DISPLAY, STDOUT
from nbquiet.core.layout.context import WORTHWHILE
from nbquiet.core.layout.layout import Layout, admit, lay_out
from nbquiet.core.layout.reasons import Entry, Reason, hole_between
from nbquiet.core.model.open_lines import NestedBars
from nbquiet.core.model.record import STAND_IN, Output, Record, mark
from nbquiet.core.parse.parser import Parser
from nbquiet.core.rules import SCREEN
from nbquiet.core.screen.live_lines import LiveLines, Text

_SMALL = 300  # records; a layout of so few is made for every new one
_SHARE_NEW = 8  # a larger one waits until this share of its records are new
_RETRY = 1.0  # seconds until a redraw that was refused is asked for again
_RESERVE = 1.1  # times the ceiling, for new warnings and errors when folding forward
_MOST_RESENT = 2_000_000  # bytes of outputs that a redraw may send again
_STALE_FIGURES = 20  # JupyterLab shows a cell's first 50 outputs, and a running bar must be there
_LATEST_GAP, _LATEST_RATE = 0.5, 1_000_000  # seconds, and bytes a second
_SPARE_MESSAGES = 10
_NOT_A_LINE = -1
_FOR_THE_END = (Reason.END, Reason.BEST)
_OPTIONAL = (*_FOR_THE_END, Reason.RARE)


class Marker(enum.Enum):
    CLEAR = enum.auto()  # erase the cell as soon as the next piece comes
    SUMMARY = enum.auto()  # the summary goes here


class DrawReason(enum.Enum):
    RUNNING = enum.auto()
    WAITED = enum.auto()  # the writer has paused, so nothing is held back for what may follow
    FINAL = enum.auto()  # nothing more will come, or no redraw will be possible once it has
    LATE = enum.auto()  # a thread has paused that writes to a cell that has ended


class ReplaceLatest(NamedTuple):
    """Past the ceiling, a display goes to one place, where it replaces the one before."""

    output: Output


Command = Text | Output | ReplaceLatest | Marker
MayRedraw = Callable[[int, int], bool]  # given the messages and the bytes of text that it takes


@dataclass
class DrawnRecord:
    """A record on screen."""

    entry: Entry
    length: int  # the record's, when it was last drawn
    lines: int = 0  # those that are there in full

    @property
    def is_whole(self) -> bool:
        record = self.entry.record
        return self.lines + len(record.omitted) == record.length

    @property
    def written(self) -> int:
        """The bytes of the log that it accounts for."""
        return self.entry.record.written if self.is_whole else self.entry.extent[1]


class Screen:
    def __init__(self, parser: Parser, *, summary_comes_last: bool) -> None:
        """A terminal gets its summary last, so there the first hole needs a mark too."""
        self._summary_comes_last = summary_comes_last
        self._parser, self._transcript = parser, parser.transcript
        self.live_lines = LiveLines()
        self.changes = 0  # counts those to `drawn`
        self._pieces: list[Command] = []
        self._now = self._latest_due = 0.0
        self._latest_bytes = 0
        self.clear()

    def clear(self) -> None:
        """The user cleared the cell."""
        self.live_lines.clear(for_good=True)
        self._first_line = self._parser.number
        self._start = self._transcript.position
        self._erase()
        self.restart()

    def restart(self) -> None:
        """A new layout begins below what is drawn."""
        self.layout = Layout({}, [])
        self._considered = self._laid_out = self._transcript.position
        self._retry_at: float | None = None
        self._redrawn = False
        self._rows = self._lines = self._bytes = 0

    def request_final_redraw(self) -> None:
        """Something on screen is not where it was asked for, which a last redraw can mend."""
        self.live_lines.has_traces = True

    @property
    def is_past_ceiling(self) -> bool:
        return self.layout.past_ceiling or self._is_full(0, 0)

    @property
    def is_waiting_for_time(self) -> bool:
        """Whether a redraw or the latest display has been put off."""
        return self._retry_at is not None or self._is_latest_behind

    @property
    def _is_latest_behind(self) -> bool:
        return self._latest is not None and self._latest.output is not self._in_place

    def may_resend(self, *more: Output) -> bool:
        """Whether a redraw could send all outputs that are drawn, and these."""
        outputs = [*self._outputs, *more]
        size = sum(output.size for output in outputs)
        return size <= _MOST_RESENT and all(output.repeatable for output in outputs)

    @property
    def has_fresh(self) -> bool:
        """Whether a record has come since the last update that may have to show."""
        return any(not record.muted for record in self._fresh())

    @property
    def is_holding(self) -> bool:
        """Whether the start of a traceback waits to be known as a repeat or as news."""
        latest = self._transcript.latest
        is_drawn = bool(self.drawn) and self.drawn[-1].entry.record is latest
        may_fold = self.layout.folds or self._transcript.rules.mute
        return self._parser.traceback is not None and bool(may_fold) and not is_drawn

    def current_layout(self) -> Layout:
        """The layout of all that is written. The screen's own may be older."""
        is_current = self._laid_out == self._transcript.position and not self._transcript.latest
        return self.layout if is_current else lay_out(self._transcript)

    def is_behind(self, stream: int) -> bool:
        """Whether a stream has an unfinished line that is not all on screen."""
        return self.live_lines.is_behind(
            self._parser.open_lines[stream], self._parser.nested_bars[stream]
        )

    def update(self, now: float, why: DrawReason, may_redraw: MayRedraw | None) -> list[Command]:
        """What to send for the lines that have ended, and for the outputs."""
        self._now = now
        self.live_lines.advance(now)
        transcript = self._transcript
        fresh = self._fresh()
        if why is DrawReason.FINAL or self._is_layout_due(fresh):
            self.layout, self._laid_out = lay_out(transcript), transcript.position
            entries = self.layout.entries
            if may_redraw and self._wants_redraw(why):
                self._redraw_if(may_redraw)
            else:
                self._retry_at = None
        else:
            entries = [entry for r in fresh if (entry := admit(transcript, self.layout, r))]
        if self.is_holding and why is DrawReason.RUNNING:
            entries = [entry for entry in entries if entry.record is not transcript.latest]
        self._extend()
        self._append(entries, final=why is DrawReason.FINAL)
        self._replace_latest(final=why in (DrawReason.FINAL, DrawReason.LATE))
        self._considered = transcript.position
        self._place_summary_if_needed()
        for stream in range(DISPLAY):
            self.live_lines.drop_ended(stream, self._parser.nested_bars[stream])
        return self._take()

    def draw_open_line(self, stream: int, *, force: bool) -> list[Command]:
        """What to send for an unfinished line, unless it is muted. Call it after `update`."""
        line = self._parser.open_lines[stream]
        if self.is_behind(stream) and not self.is_holding:
            if not line.is_muted(self._transcript.rules):
                self.live_lines.draw(line, line.size, self._parser.nested_bars[stream], force=force)
        return self._take()

    def _erase(self) -> None:
        self.drawn: list[DrawnRecord] = []
        # The ranges of line numbers that are drawn, or that the user has cleared away.
        self.in_sight = [(0, self._first_line)]
        self.shown_lines = self.shown_figures = 0
        self._outputs: list[Output] = []  # that are drawn
        self._latest: Record | None = None  # it belongs in the place of the latest display
        self._in_place: Output | None = None  # and this is there
        self.has_summary = False
        self._summary_at = 0  # how many of `drawn` are above it
        self._rows = self._lines = self._bytes = 0
        self.changes += 1

    def _take(self) -> list[Command]:
        pieces, self._pieces = [*self._pieces, *self.live_lines.take()], []
        return pieces

    def _emit(self, piece: Output | ReplaceLatest | Marker) -> None:
        self._pieces += [*self.live_lines.take(), piece]
        self.live_lines.interrupt()

    @property
    def _end(self) -> int:
        """The position after the last record that is drawn."""
        return self.drawn[-1].entry.record.end if self.drawn else self._start

    def _fresh(self) -> list[Record]:
        """The records since the last update that are not routine."""
        transcript = self._transcript
        recent = takewhile(lambda r: r.position >= self._considered, reversed(transcript.records))
        fresh, latest = list(recent)[::-1], transcript.latest
        return [*fresh, latest] if latest and not transcript.is_routine(latest) else fresh

    def _is_layout_due(self, fresh: list[Record]) -> bool:
        transcript, layout = self._transcript, self.layout
        if self._retry_at is not None and self._now >= self._retry_at:
            return True
        if (
            (transcript.has_dropped_records and not layout.folds)
            or (transcript.past_ceiling and not layout.past_ceiling)
            or (transcript.rich_outputs.is_past_ceiling and not layout.has_few_figures)
        ):
            return True
        held = len(transcript.records)
        is_worth_it = held <= _SMALL or (transcript.position - self._laid_out) * _SHARE_NEW >= held
        return bool(fresh) and (is_worth_it or (self._is_full(0, 0) and not layout.past_ceiling))

    def _wants_redraw(self, why: DrawReason) -> bool:
        entries = self.layout.entries
        has_traces = self.live_lines.has_traces or any(
            map(self.live_lines.is_on_screen, range(DISPLAY))
        )
        if not (self.drawn or self.has_summary or has_traces):
            return False
        if not (self.layout.hides or self.has_summary):
            return False
        if why is DrawReason.FINAL:
            return has_traces or not self._begins(entries)
        wanted = {entry.record: entry for entry in entries}
        stale = figures = 0
        for drawn in self.drawn:
            record = drawn.entry.record
            entry = wanted.get(record)
            stale += 0 if record.is_figure else drawn.entry.rows - (entry.rows if entry else 0)
            figures += record.is_figure and not entry and drawn.entry.reason is Reason.OUTPUT
        if figures >= (1 if self.layout.has_few_figures and not self._latest else _STALE_FIGURES):
            return True
        return stale >= (SCREEN if self._redrawn else WORTHWHILE)

    def _begins(self, entries: list[Entry]) -> bool:
        """Whether appending can turn the screen into these entries."""
        if len(self.drawn) > len(entries) or (self.has_summary and not self._hides()):
            return False
        end = self._start
        for place, (drawn, entry) in enumerate(zip(self.drawn, entries, strict=False)):
            record = entry.record
            if drawn.entry.record is not record or drawn.entry.abridged != entry.abridged:
                return False
            if not (entry.abridged or drawn.is_whole or drawn.length < record.length):
                return False
            if place < self._summary_at or not self.has_summary:
                end = record.end
        if self.has_summary and not self._transcript.muted and self._summary_at < len(entries):
            above = entries[self._summary_at - 1] if self._summary_at else None
            return entries[self._summary_at].record.position > end or bool(above and above.abridged)
        return True

    def _hides(self) -> bool:
        return self.layout.hides or bool(self._transcript.muted)

    def _redraw_if(self, may_redraw: MayRedraw) -> None:
        self._retry_at = None
        entries = self.layout.entries
        if self.layout.has_few_figures:  # the others are erased for good
            sent = {*self._outputs, self._in_place}
            if not all(o.repeatable for e in entries if (o := e.record.output) and o in sent):
                return
        elif not self.may_resend():
            return
        streams = [entry.record.stream for entry in entries]
        messages = sum(a != b or a == DISPLAY for a, b in pairwise(streams))
        if not may_redraw(
            2 * messages + _SPARE_MESSAGES, sum(entry.extent[1] for entry in entries)
        ):
            self._retry_at = self._now + _RETRY
            return
        self.live_lines.clear(for_good=False)
        self._erase()
        self._pieces, self._redrawn = [Marker.CLEAR], True

    def _is_full(self, lines: int, size: int, share: float = 1.0) -> bool:
        rules = self._transcript.rules
        return (
            self._lines + max(lines, 1) > rules.max_lines * share
            or self._bytes + size > rules.max_bytes * share
        )

    def _extend(self) -> None:
        """Draw the lines that the last record has gained."""
        if not self.drawn or self.drawn[-1].length == self.drawn[-1].entry.record.length:
            return
        drawn = self.drawn[-1]
        record = drawn.entry.record
        gained = [part for part in record.parts() if part[0] >= drawn.length]
        size, drawn.length = sum(len(data) + 1 for _, data in gained), record.length
        if drawn.entry.abridged or record.muted or self._is_full(len(gained), size, _RESERVE):
            self.request_final_redraw()
        else:
            self._write(drawn, gained)

    def _append(self, entries: list[Entry], *, final: bool) -> None:
        end, is_empty = self._end, not self.drawn
        entries = [entry for entry in entries if entry.record.position >= end]
        # While the cell runs, a flood's end is only known where something else follows it.
        while not final and entries and entries[-1].reason in _FOR_THE_END:
            entries.pop()
        ending = [e.record.position for e in entries if e.reason in (Reason.TEXT, Reason.OUTPUT)]
        for entry in entries:
            record = entry.record
            if entry.reason in _OPTIONAL and not final:
                if self._rows > SCREEN and not is_empty:
                    continue
                if entry.reason in _FOR_THE_END and not (ending and record.position < ending[-1]):
                    continue
            urgent = entry.reason not in (Reason.TEXT, Reason.START, Reason.CONTEXT)
            if record.is_figure or (final and record is self._transcript.rich_outputs.error):
                self._append_figure(entry, final=final)
            elif not self._is_full(*entry.extent, _RESERVE if urgent else 1):
                self._draw(entry)
            else:
                self.request_final_redraw()

    def _append_figure(self, entry: Entry, *, final: bool) -> None:
        """Without a redraw, even those that the layout has one at a time would pile up."""
        record, rich_outputs = entry.record, self._transcript.rich_outputs
        is_full = self.shown_figures >= self._transcript.rules.max_outputs + rich_outputs.count
        if rich_outputs.is_past_ceiling:
            is_full = self.shown_figures >= self._transcript.rules.max_outputs * _RESERVE + 3
        if is_full and record.output and record.output.kind == "display_data":
            entry = entry._replace(reason=Reason.LATEST)
        is_put_off = is_full and not final
        if entry.reason is Reason.LATEST:
            self._latest = record
            is_put_off = self._in_place is not None  # `_replace_latest` sends it in its time
        if is_put_off:
            self.request_final_redraw()
        else:
            self._draw(entry)

    def _replace_latest(self, *, final: bool) -> None:
        output = self._latest and self._latest.output
        if output and self._is_latest_behind and (final or self._now >= self._latest_due):
            self._pieces += [*self.live_lines.take(), self._put_in_place(output)]

    def _put_in_place(self, output: Output) -> ReplaceLatest:
        self._in_place = output
        self._latest_bytes += output.size
        # A long run is drawn less often: with the tab closed, the server stores every one.
        back_off = min(10.0, self._latest_bytes / _LATEST_RATE / 10)
        self._latest_due = self._now + max(_LATEST_GAP, output.size / _LATEST_RATE, back_off)
        return ReplaceLatest(output)

    def _draw(self, entry: Entry) -> None:
        record = entry.record
        stream = STDOUT if record.stream == DISPLAY else record.stream
        if record.stream != DISPLAY and self.live_lines.has_begun(stream, record.number):
            if record.position > self._end:
                self.request_final_redraw()  # too late for a mark
        else:
            if not self.has_summary and self._is_anything_hidden(before=record):
                self._place_summary()
            follows_summary = self.has_summary and self._summary_at == len(self.drawn)
            if self._summary_comes_last or not follows_summary:
                last = self.drawn[-1].entry.record if self.drawn else None
                lines = hole_between(last, record) if last else record.position - self._start
                figures = 0  # finished bars are noise, which needs only the summary
                if last and self.layout.has_few_figures:
                    figures = record.figures_before - last.figures_before - last.is_figure
                if lines or figures:
                    self.live_lines.write(stream, _NOT_A_LINE, mark(lines, figures), None, b"\n")
        drawn = DrawnRecord(entry, record.length)
        self.drawn.append(drawn)
        if output := record.output:
            self._write_output(drawn, output)
            return
        above = [(STAND_IN, data) for data in record.above]
        self._write(drawn, [*above, *record.parts(abridged=entry.abridged)])

    def _write_output(self, drawn: DrawnRecord, output: Output) -> None:
        record = drawn.entry.record
        for line, size in output.after:
            is_stale_bar = self.layout.folds and line.number is not None and line.is_bar
            muted = line.is_muted(self._transcript.rules)
            if size > self.live_lines.sent(line) and not (muted or is_stale_bar):
                self.live_lines.draw(line, size, NestedBars(), force=True)
        if drawn.entry.reason is Reason.LATEST:
            self._emit(self._put_in_place(output))
        else:
            self._emit(output)
            self._outputs.append(output)
        self.shown_figures += record.is_figure
        self._note(drawn, list(range(record.length)))
        self._count(record.rows, record.length, record.size)

    def _write(self, drawn: DrawnRecord, parts: list[tuple[int, bytes]]) -> None:
        record = drawn.entry.record
        frames, record.frames = record.frames or {}, None
        for place, data in parts:
            number = _NOT_A_LINE if place == STAND_IN else record.number + place
            end = b"\n" if record.ended or place != record.length - 1 or place == STAND_IN else b""
            as_written = None if self.layout.folds else frames.get(place)
            self.live_lines.write(record.stream, number, data, as_written, end)
        self._note(drawn, [place for place, _ in parts if place != STAND_IN])
        self._count(len(parts), len(parts), sum(len(data) + 1 for _, data in parts))

    def _note(self, drawn: DrawnRecord, places: list[int]) -> None:
        drawn.lines += len(places)
        self.shown_lines += len(places)
        for number in map(drawn.entry.record.number.__add__, places):
            start = self.in_sight.pop()[0] if self.in_sight[-1][1] == number else number
            self.in_sight.append((start, number + 1))

    def _count(self, rows: int, lines: int, size: int) -> None:
        self._rows += rows
        self._lines += lines
        self._bytes += size
        self.changes += 1

    def _is_anything_hidden(self, before: Record | None) -> bool:
        """Whether anything is missing since the last record drawn: up to a record, or at all."""
        transcript, last = self._transcript, self.drawn[-1] if self.drawn else None
        if last and (not last.is_whole or last.entry.record.omitted):
            return True
        if before:
            muted = transcript.first_muted
            return before.position > self._end or (muted is not None and muted < before.number)
        latest = transcript.latest
        if latest and latest.muted:
            return True
        return bool(transcript.muted) or (latest.end if latest else transcript.position) > self._end

    def _place_summary_if_needed(self) -> None:
        if not self.has_summary and self._is_anything_hidden(before=None):
            self._place_summary()

    def _place_summary(self) -> None:
        for stream in range(DISPLAY):
            if self.live_lines.is_ended(stream):
                self.live_lines.wipe(stream)
        self._emit(Marker.SUMMARY)
        self.has_summary, self._summary_at = True, len(self.drawn)
        self.changes += 1
