"""Appends records to the screen, with a mark in each hole and the summary in the first one."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from nbquiet.core.commands import Command, Marker, Output, Slot
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.reasons import Reason
from nbquiet.core.fold.records import STAND_IN, Part, Record, figures_between, hole_between, mark
from nbquiet.core.fold.selection import LONG, Entry
from nbquiet.core.line_labels import DISPLAY, STDOUT
from nbquiet.core.log.log import Log
from nbquiet.core.log.open_lines import NestedBars, OpenLine
from nbquiet.core.rules import SCREEN
from nbquiet.core.screen.drawing import RESERVE, Diff, Drawing, Drawn
from nbquiet.core.screen.latest_figure import LatestFigure
from nbquiet.core.screen.live_lines import LiveLines

_NOT_A_LINE = -1
_ALTERNATING = 20  # So many rows may alternate with marks, which makes at most a screen.
_NO_MORE_MARKS = b", and more from between the lines below"
_OPTIONAL = (Reason.END, Reason.RARE)

# Each output has the unfinished lines that were written before it, with their sizes at that time.
OpenLinesBefore = WeakKeyDictionary[Output, list[tuple[OpenLine, int]]]


@dataclass
class Appender:
    """An appender serves one update of the screen."""

    log: Log
    layout: Layout
    drawing: Drawing
    live_lines: LiveLines
    latest: LatestFigure
    open_lines_before: OpenLinesBefore
    summary_comes_last: bool  # In a terminal it does, so there the first hole needs a mark too.
    now: float

    def extend_last(self, number: int) -> None:
        """Draw the lines that the last record has gained, if it ended the log at this line."""
        old = self.drawing.last
        if old is None or old.output or not old.length or old.number + old.length != number:
            return
        if (record := self.log.record_at(old.number)) is None:
            self.live_lines.needs_final_redraw = True
            return
        drawn = self.drawing.records[-1]
        drawn.entry = drawn.entry._replace(record=record)
        if record.length == old.length:
            return
        gained = [part for part in record.parts() if part[0] >= old.length]
        size = sum(len(data) + 1 for _, data in gained)
        if drawn.entry.abridged or self._is_full(len(gained), size, RESERVE):
            self.live_lines.needs_final_redraw = True
        else:
            self._write(record, gained)

    def append(self, entries: list[Entry], *, final: bool) -> None:
        last = self.drawing.last
        entries = [entry for entry in entries if not last or entry.record.order > last.order]
        is_empty = last is None
        # While the cell runs, a flood's end is only known where something else follows it.
        while not final and entries and entries[-1].reason is Reason.END:
            entries.pop()
        if is_empty and Diff(self.drawing, self.layout, self.latest).is_first_hole_out_of_sight:
            self._place_summary_here()
        others = [e.record.position for e in entries if e.reason in (Reason.TEXT, Reason.OUTPUT)]
        for entry in entries:
            record = entry.record
            if entry.reason is Reason.END and self._is_in_slot(record, final=final):
                continue
            if entry.reason in _OPTIONAL and not final:
                if self.drawing.extent.rows > SCREEN and not is_empty:
                    continue
                if entry.reason is Reason.END and not (others and record.position < others[-1]):
                    continue
            is_urgent = entry.reason not in (Reason.TEXT, Reason.START, Reason.CONTEXT)
            if record.is_figure or (
                final and record.output and record.output is self.log.figures.error
            ):
                self._append_figure(entry, final=final)
            elif not self._is_full(*entry.extent, RESERVE if is_urgent else 1):
                self._draw(entry)
            else:
                self.live_lines.needs_final_redraw = True

    def place_summary(self, before: Record | None = None) -> None:
        """Place the summary if there is none yet, and something is hidden before that record."""
        if not self.drawing.has_summary and self._hides_anything(before):
            self._place_summary_here()

    def _hides_anything(self, before: Record | None) -> bool:
        """Whether anything is missing since the last record drawn: up to a record, or at all."""
        drawing, muted = self.drawing, self.log.first_muted
        if drawing.records and not drawing.records[-1].is_whole:
            return True
        number, position = before.order if before else (self.log.number, self.log.offset.position)
        return position > drawing.end or (muted is not None and muted < number)

    def _place_summary_here(self) -> None:
        if not self.drawing.has_summary:
            for stream in range(DISPLAY):
                if self.live_lines.is_ended(stream) and self.live_lines.is_wipeable(stream):
                    self.live_lines.wipe(stream)
            self._emit(Marker.SUMMARY)
            self.drawing.summary_at = len(self.drawing.records)

    def _is_full(self, lines: int, size: int, share: float) -> bool:
        return self.drawing.extent.is_full(self.log.rules, lines, size, share)

    def _emit(self, command: Command) -> None:
        self.live_lines.commands.append(command)
        self.live_lines.interrupt()

    def _append_figure(self, entry: Entry, *, final: bool) -> None:
        """The layout has only the newest figure. Without a redraw the older ones stay, so they count."""
        record, outputs = entry.record, self.log.figures
        most = self.log.rules.max_outputs
        room = most * RESERVE + 3 if outputs.is_past_ceiling else most + outputs.count
        is_full = self.drawing.figures >= room and not record.is_data
        if is_full and record.output and record.output.kind == "display_data":
            entry = entry._replace(reason=Reason.LATEST)
        is_put_off = is_full and not final
        if entry.reason is Reason.LATEST:
            if final and not self.latest.shown and self._is_captioned:
                entry = entry._replace(reason=Reason.OUTPUT)  # Nothing may take its place.
            else:
                self.latest.wanted = outputs.display if record is outputs.script else record
                is_put_off = bool(self.latest.shown)  # The slots are replaced in their own time.
        if is_put_off:
            self.live_lines.needs_final_redraw = True
        else:
            self._draw(entry)

    @property
    def _is_captioned(self) -> bool:
        """Whether the latest figure has any lines."""
        figures = self.log.figures
        return bool(figures.display and figures.caption_of(figures.display))

    def _is_in_slot(self, record: Record, *, final: bool) -> bool:
        """Whether a line is of the latest figure's caption, which a slot shows."""
        figures = self.log.figures
        has_slot = Slot.CAPTION in self.latest.shown if final or self.latest.shown else True
        is_latest = has_slot and figures.is_past_ceiling and figures.display not in figures.first
        return bool(
            is_latest and figures.display and record.number in figures.caption_of(figures.display)
        )

    def _draw(self, entry: Entry) -> None:
        record = entry.record
        if record.stream == DISPLAY or not self.live_lines.has_begun(record.stream, record.number):
            self.place_summary(before=record)
            is_below_summary = self.drawing.summary_at == len(self.drawing.records)
            if not record.is_data and (self.summary_comes_last or not is_below_summary):
                self._mark_hole(record)
        elif record.position > self.drawing.end:
            # The line has begun, so no mark can go before it.
            self.live_lines.needs_final_redraw = True
        self.drawing.records.append(Drawn(entry))
        if record.output and entry.abridged and record.length > LONG and self.layout.is_fitted:
            self._write(record, [(STAND_IN, data) for _, data in record.parts(abridged=True)])
        elif record.output:
            self._write_output(entry, record.output)
        elif record.is_overdrawn:
            self.drawing.records[-1].is_left_out = True
            self._write(record, [(STAND_IN, data) for data in record.above])
            self.drawing.note_lines([0])
        else:
            above = [(STAND_IN, data) for data in record.above]
            self._write(record, [*above, *record.parts(abridged=entry.abridged)])

    def _mark_hole(self, record: Record) -> None:
        drawn = (each.record for each in reversed(self.drawing.records))
        last = next((each for each in drawn if not each.is_data), self.drawing.last)
        lines = hole_between(last, record) if last else record.position - self.drawing.start
        # Below the ceiling only finished bars fold. They are noise, which needs only the summary.
        figures = figures_between(last, record) if last and self.layout.figures_past_ceiling else 0
        if not (lines or figures):
            return
        row, said = (self.drawing.extent.rows, mark(lines, figures, self.log.figures.noun))
        start, latest = self.drawing.alternation or (row, row)
        if row - latest > LONG or record.is_figure or (last and last.is_figure):
            start = latest = row
        self.drawing.alternation = start, row
        if latest - start < _ALTERNATING:
            said += _NO_MORE_MARKS if row - start >= _ALTERNATING else b""
            stream = STDOUT if record.stream == DISPLAY else record.stream
            self.live_lines.write(stream, _NOT_A_LINE, said, None, b"\n")

    def _write_output(self, entry: Entry, output: Output) -> None:
        record = entry.record
        for line, size in self.open_lines_before.get(output, ()):
            is_stale_bar = self.layout.folds and line.number is not None and line.is_bar
            is_muted = line.is_muted(self.log.rules)
            if size > self.live_lines.sent(line) and not (is_muted or is_stale_bar):
                room = self.drawing.extent.room(self.log.rules)
                self.live_lines.draw(line, size, NestedBars(), room, force=True)
        if entry.reason is Reason.LATEST:
            for command in self.latest.replacements(self.now, at_once=True):
                self._emit(command)
        else:
            self._emit(output)
            self.drawing.outputs.append(output)
            self.drawing.figures += record.is_figure and not record.is_data
        self.drawing.note_lines(range(record.length))
        self.drawing.extent.add(record.rows, record.length, record.size)

    def _write(self, record: Record, parts: list[Part]) -> None:
        for index, data in parts:
            number = _NOT_A_LINE if index == STAND_IN else record.number + index
            is_unended = not record.is_ended and index == record.length - 1 and index != STAND_IN
            as_written = None
            if record.frames and not self.layout.folds and index != STAND_IN:
                as_written = record.frames[index]
            self.live_lines.write(
                STDOUT if record.output else record.stream,
                number,
                data,
                as_written,
                b"" if is_unended else b"\n",
            )
        self.drawing.note_lines([index for index, _ in parts if index != STAND_IN])
        self.drawing.extent.add(len(parts), len(parts), sum(len(data) + 1 for _, data in parts))
