"""Cuts each stream's text into lines, and sends each line down the general path or the careful one.

The result depends on the order of the lines alone, and never on how the writes were cut or timed.
"""

from __future__ import annotations

from nbquiet.core.line_labels import HIDDEN, MUTED, STREAMS
from nbquiet.core.model.open_lines import OpenLine
from nbquiet.core.model.records import Record
from nbquiet.core.parse.builder import RecordBuilder
from nbquiet.core.parse.careful_path import CarefulPath, WholeLine
from nbquiet.core.parse.general_path import GeneralPath
from nbquiet.core.parse.keys.batch import Batch
from nbquiet.core.parse.line_codes import CONTINUATION
from nbquiet.core.rules import Rules
from nbquiet.text.lines.interleaving import Streams
from nbquiet.text.terminal import redraws

_SLICE = 512_000  # So many bytes are parsed at a time. That must be less than `LONGEST_LINE`.


class Parser:
    def __init__(self, rules: Rules) -> None:
        self.builder = RecordBuilder(rules)
        self.transcript, self.careful = self.builder.transcript, CarefulPath(self.builder)
        self._general = GeneralPath(self.builder, self.careful)
        self.open_lines = [OpenLine(stream) for stream in range(len(STREAMS))]
        self._waiting: tuple[list[bytes], bytes] = [], b""  # These lines begin a known traceback.

    @property
    def number(self) -> int:
        """The number of the next line."""
        return self.builder.number + len(self._waiting[0])

    @property
    def labelled(self) -> int:
        """How many lines have their labels. The lines of a traceback wait for its end."""
        latest = self.transcript.latest
        return latest.number if self.careful.traceback and latest else self.builder.number

    def feed(self, stream: Streams, data: bytes) -> None:
        if isinstance(stream, bytes):
            self._take(data[:-1], stream)
            return
        for start in range(0, len(data), _SLICE):
            stop = min(start + _SLICE, len(data))
            if (last := data.rfind(b"\n", start, stop)) >= 0:
                if self.open_lines[stream].size:
                    first = data.find(b"\n", start)
                    self._end_open_line(stream, data[start:first])
                    start = first + 1
                if start <= last:
                    self._take(data[start:last], stream)
                start = last + 1
            self.open_lines[stream].add(data[start:stop])

    def close(self, *, captions: bool = False) -> None:
        """End the latest record. It `captions` a figure if one comes next."""
        self.stop_waiting()
        self.careful.close(captions=captions)

    def stop_waiting(self) -> None:
        (lines, streams), self._waiting = self._waiting, ([], b"")
        if lines:
            self._take_batch(Batch(b"\n".join(lines), streams), may_wait=False)

    def finish(self) -> list[int]:
        """Treat unfinished lines as whole, and return the streams that had one."""
        unfinished = [line.stream for line in self.open_lines if line.size]
        for stream in unfinished:
            self.stop_waiting()
            if record := self._end_open_line(stream, b"", may_wait=False):
                record.body.ended = False
                record.body.written -= 1
        self.stop_waiting()
        for stream in range(len(STREAMS)):
            self._end_bars(stream)
        self.close()
        return unfinished

    def restart(self, *, cleared: bool) -> None:
        """Begin a new layout."""
        self.close()
        if cleared:
            self.transcript.clear()
            self.builder.numbers.clear()
        else:
            self.transcript.restart()
        self.builder.budget.restart(self.transcript.rules.max_lines)
        self.builder.cache.forget_verdicts()

    def change_rules(self, rules: Rules) -> None:
        self.close()
        self.transcript.change_rules(rules)
        self.builder.cache.forget_verdicts()

    def _end_bars(self, stream: int) -> None:
        """Nested bars leave their last frames, before any text that follows them."""
        if above := self.careful.nested_bars[stream].end(b""):
            self.careful.close()
            self.builder.begin_without_lines(stream).body.above = above

    def _end_open_line(self, stream: int, rest: bytes, *, may_wait: bool = True) -> Record | None:
        """Returns the record that the line is now the end of, if it is in one."""
        line, self.open_lines[stream] = self.open_lines[stream], OpenLine(stream)
        line.add(rest)
        line.number, data = self.number, bytes(line.data)
        self._take(data, stream, may_wait=may_wait)
        record = self.transcript.latest
        if not record or record.number + record.length <= line.number:
            return None
        line.muted = record.muted or record.length - 1 in record.body.omitted
        record.body.written += line.size - len(data)
        if line.size > len(data) and not redraws(data):
            record.body.size += line.size - len(data)
            record.body.shrink()  # The middle of the line is only in the journal.
        return record

    def _take(self, text: bytes, streams: Streams, *, may_wait: bool = True) -> None:
        (lines, earlier), self._waiting = self._waiting, ([], b"")
        if lines:
            own = (
                bytes([streams]) * (text.count(b"\n") + 1) if isinstance(streams, int) else streams
            )
            text, streams = b"\n".join([*lines, text]), earlier + own
        self._take_batch(Batch(text, streams), may_wait=may_wait)

    def _take_batch(self, batch: Batch, *, may_wait: bool) -> None:
        self.builder.expect(batch.lines)
        self._take_lines(batch, may_wait=may_wait)
        self.builder.find_turns()
        self.builder.expect([])

    def _take_lines(self, batch: Batch, *, may_wait: bool) -> None:
        builder, careful, transcript, at = self.builder, self.careful, self.transcript, 0
        while at < len(batch.lines):
            if builder.budget.window <= 0:
                if transcript.counts_everything:
                    builder.cache.forget_distinct_text()
                builder.budget.renew()
                transcript.is_hurried = builder.budget.is_spent
            line = careful.look_up(batch, at)
            # After a counted record the general path goes first. Otherwise the line may continue one.
            is_counting = bool(transcript.latest and transcript.latest.is_counted)
            is_counting |= careful.has_long_record and line.code == CONTINUATION[line.stream]
            is_counting |= builder.budget.skims and not careful.traceback
            taken: int | None = 0
            if not is_counting and careful.continues(line):
                taken = 1
            elif self._general.text.goes_on_with(line):
                taken = self._general.take_text(batch, at)
            elif self._may_be_counted(line, begins=not is_counting):
                taken = self._general.take(batch, at, may_wait=may_wait)
            if taken is None:
                self._waiting = batch.written[at:], batch.streams[at:]
                return
            if not (taken or (is_counting and careful.continues(line))):
                for stream, nested in enumerate(careful.nested_bars) if careful.has_bars else ():
                    is_over = not (nested.height or self.open_lines[stream].size)
                    if nested.bars and is_over and stream != line.stream:
                        self._end_bars(stream)
                careful.begin(line)
                self._general.text.note(line)
            at += taken or 1

    def _may_be_counted(self, line: WholeLine, *, begins: bool) -> bool:
        transcript, code = self.transcript, line.code
        if line.parsed is None or self.builder.budget.skims:
            return transcript.counts_everything and not self.careful.has_bars
        if code is None or self.careful.has_bars or (begins and code in CONTINUATION):
            return False
        if not begins or (ord(code) & HIDDEN and ord(code) & MUTED):
            return True
        latest = transcript.latest  # An unusual record needs the next ones as its context.
        is_context = latest and not (transcript.is_routine(latest) or transcript.is_hurried)
        return transcript.is_in_flood and not is_context
