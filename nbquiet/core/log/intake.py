"""Brings what a cell writes into its log: each stream's text as whole lines, and outputs as records."""

from __future__ import annotations

import re

from nbquiet.core.commands import Output
from nbquiet.core.fold.records import NO_TEXT, Key, Record
from nbquiet.core.line_labels import DISPLAY, STREAMS, make_label
from nbquiet.core.log.log import Log
from nbquiet.core.log.open_lines import NestedBars, OpenLine
from nbquiet.core.log.overwritten import Overwritten
from nbquiet.core.log.places import NOISE, SILENCED, Facts, Join, Place
from nbquiet.core.rules import Match, Rule, Rules
from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.lines.line import Line
from nbquiet.text.lines.whole_texts import Streams
from nbquiet.text.terminal import BS, CR, CURSOR_UP, ESC, decode, encode, last_frame, redraws

_SLICE = 100_000  # So many bytes are read at a time.
_CURSOR_UP = re.compile(CURSOR_UP.pattern.encode())
_RICH_BAR = 4  # rich draws a bar in an `Output` widget, which takes so many rows with its margins.
_NOISE = Line(b"")
_NOISE.kind = Kind.CHATTER
_TAG = re.compile(rb"</?[a-z][a-z\d]*(?: [^<>]{0,500})?/?>")


class Intake:
    def __init__(self, rules: Rules) -> None:
        self.log, self.overwritten = Log(rules), Overwritten(rules)
        self.open_lines = [self._new_line(stream) for stream in range(len(STREAMS))]
        self.nested_bars = [NestedBars() for _ in STREAMS]
        self.has_skipped_frames = False
        self.stopped_by: Rule | None = None

    def feed(self, streams: Streams, data: bytes) -> None:
        self.overwritten.add_text(streams if isinstance(streams, int) else streams[0], data)
        if isinstance(streams, bytes):
            self._take(data[:-1], streams)
            return
        for start in range(0, len(data), _SLICE):
            text, newline, rest = data[start : start + _SLICE].rpartition(b"\n")
            if newline and self.open_lines[streams].size:
                first, newline, text = text.partition(b"\n")
                self._end_open_line(streams, first)
            if newline:
                self._take(text, streams)
            self.open_lines[streams].add(rest)

    def finish(self) -> list[int]:
        """Treat unfinished lines as whole, and return the streams that had one."""
        unfinished = [line.stream for line in self.open_lines if line.size]
        for stream in unfinished:
            self.overwritten.add_text(stream, b"\n")
            self._end_open_line(stream, b"", is_ended=False)
        for stream in range(len(STREAMS)):
            self._end_bars(stream)
        self.log.end_record()
        return unfinished

    def add_figure(self, output: Output) -> None:
        """Take an output that has no lines."""
        log = self.log
        log.end_record()
        record = Record(log.number, log.offset, DISPLAY, NO_TEXT, [], rows=1, output=output)
        if output.is_done and str(output.data.get("text/plain")).startswith("Output("):
            record.rows = _RICH_BAR
        if not output.is_data:
            is_captioned = log.page.places and not any(
                r.number == log.number for r in log.page.inserts[-1:]
            )
            words = log.page.places[-1].facts.head.line.words if is_captioned else ()
            log.read_captions()
            log.figures.add(record, output, (words[:1], len(words)))
        log.insert(record)

    def add_display(self, output: Output, text: bytes) -> bool:
        """Take an output that says only `text`, and is grouped as lines are. True if it is muted."""
        log, lines = self.log, text.split(b"\n")
        log.end_record()
        match = Match.NONE if output.is_error else log.rules.match(text)
        if log.rules.stop and not output.is_error and self._first_to_stop(lines) is not None:
            match = Match.KEEP
        key = self._key_of(output, text)
        facts = Facts(key, key, DISPLAY, match=match, is_html="text/html" in output.data)
        first = facts._replace(own_match=match)
        further = log.places.of(facts._replace(join=Join.ALWAYS))
        log.page.extras[log.number].output = output
        log.written += len(text) + 1
        if output.is_error:
            log.figures.error = output
        places = [log.places.of(first), *[further] * (len(lines) - 1)]
        log.add_lines(lines, places, is_display=not output.is_error)
        return match is Match.MUTE

    def key_of_error(self, last_line: bytes) -> Key:
        return self.log.keys.as_error(self.log.keys.of_line(last_line))

    def begin_full_text(self, start: bytes, lines: int, size: int) -> Record:
        """Take the whole text of an output that shows only its ends. `skip` must follow for its lines."""
        log = self.log
        key = log.keys.catch_all(b"long outputs")
        key.line.kind = Kind.CHATTER  # The output has a mark of its own, and chatter gets no other.
        log.keys.give_id(key)
        record = Record(
            log.number, log.offset, DISPLAY, key, [start], lines, 1, len(start) + 1, size
        )
        record.is_full_text = True
        log.lines += lines
        log.written += size
        log.insert(record)
        return record

    def skip(self, key: Key, stream: int, lines: int, flags: int) -> None:
        """Number and label some lines that are no records."""
        log = self.log
        log.end_record()
        place = Place(Facts(key, key, stream, is_skipped=True), log.rules)
        place.label = make_label(log.keys.give_id(key), stream, flags)
        while lines:
            count = min(lines, log.page.room)
            log.add_lines([b""] * count, [place] * count)
            lines -= count

    def _key_of(self, output: Output, text: bytes) -> Key:
        keys = self.log.keys
        if output.is_error:
            return self.key_of_error(text.rpartition(b"\n")[2])
        said = _TAG.sub(b" ", text).replace(b"\n", b" ").strip()
        if not said:  # rich leaves such a display under each of its bars.
            return keys.catch_all(b"", _NOISE)
        if origin := output.origin:  # rich has drawn a log record, with a time and a place.
            said = encode(origin.message) or said
            keys.learn_origin(said, origin._replace(lines=1))
        return keys.of_line(said)

    def _new_line(self, stream: int) -> OpenLine:
        return OpenLine(stream, self.log.rules.max_bytes + _SLICE)

    def _end_open_line(self, stream: int, rest: bytes, *, is_ended: bool = True) -> None:
        log, line = self.log, self.open_lines[stream]
        self.open_lines[stream] = self._new_line(stream)
        line.add(rest)
        line.number, data = log.number, bytes(line.data)
        if not is_ended or line.size > len(data):
            extra = log.page.extras[log.number]
            extra.left_out, extra.is_ended = line.size - len(data), is_ended
            log.written += extra.left_out - (not is_ended)
        self._take(data, stream)
        line.muted = log.places.latest.sort == SILENCED

    def _take(self, text: bytes, streams: Streams) -> None:
        """Take whole lines, which lack their last newline."""
        lines, has_bars = text.split(b"\n"), any(x.bars or x.height for x in self.nested_bars)
        if not (has_bars or _moves_up(text)):
            self._add(lines, text, streams)
            return
        for at, line in enumerate(lines):
            stream = streams if isinstance(streams, int) else streams[at]
            if not self._is_frame(line, stream):
                self._end_bars_before(line, stream)
                self._add([line], line, stream)

    def _add(self, written: list[bytes], text: bytes, streams: Streams) -> None:
        log, lines, rules = self.log, written, self.log.rules
        log.written += len(text) + 1
        has_return = CR in text and text.count(b"\r") > text.count(b"\r\n") + text.endswith(b"\r")
        if has_return or BS in text or _moves_up(text):
            lines = list(map(_as_it_reads, written))
            text = b"\n".join(lines)
            for number, (line, as_written) in enumerate(
                zip(lines, written, strict=True), log.number
            ):
                if line is not as_written:
                    log.page.note_frames(number, line, as_written)
        is_ruled = rules.keep or rules.mute or rules.hide
        matches = (
            [_match(rules, *each) for each in zip(lines, written, strict=True)]
            if is_ruled
            else None
        )
        if rules.stop and (at := self._first_to_stop(lines)) is not None:
            matches = matches or [Match.NONE] * len(lines)
            matches[at] = Match.KEEP
        log.add_text(lines, text, streams, matches)

    def _first_to_stop(self, lines: list[bytes]) -> int | None:
        """Only one line of a cell does, so that those which come before the interrupt can fold."""
        for at, line in enumerate(() if self.stopped_by else lines):
            if rule := self.log.rules.stopping(line):
                self.stopped_by = rule
                return at
        return None

    def _is_frame(self, line: bytes, stream: int) -> bool:
        """Take a line if it only moves between nested bars."""
        log, nested = self.log, self.nested_bars[stream]
        if not (nested.bars or _moves_up(line)) or log.rules.mutes(line) or not nested.take(line):
            return False
        above = log.places.latest
        if above.begins and above.facts.stream == stream and above.sort >= NOISE and log.page.texts:
            log.page.extras[log.number - 1].is_overdrawn = nested.adopt(log.page.texts[-1])
        self.has_skipped_frames = True
        self.skip(log.keys.catch_all(b"progress frames"), stream, 1, flags=0)
        return True

    def _end_bars_before(self, line: bytes, stream: int) -> None:
        """Nested bars leave their last frames, before any text that follows them."""
        for other, nested in enumerate(self.nested_bars):
            if other != stream and not (nested.height or self.open_lines[other].size):
                self._end_bars(other)
        if self.nested_bars[stream].bars:
            self.log.end_record()
            self.log.page.extras[self.log.number].above = self.nested_bars[stream].end(
                _as_it_reads(line)
            )

    def _end_bars(self, stream: int) -> None:
        if self.nested_bars[stream].bars and (above := self.nested_bars[stream].end(b"")):
            self.log.end_record()
            self.log.insert(
                Record(self.log.number, self.log.offset, stream, NO_TEXT, [], above=above)
            )


def _moves_up(text: bytes) -> bool:
    return ESC in text and (b"A" in text or b"F" in text) and bool(_CURSOR_UP.search(text))


def _as_it_reads(line: bytes) -> bytes:
    return encode(last_frame(CURSOR_UP.sub("\r", decode(line)))) if redraws(line) else line


def _match(rules: Rules, line: bytes, written: bytes) -> Match:
    match = rules.match(line)
    if line is not written and match in (Match.NONE, Match.HIDE) and rules.mutes(written):
        return Match.MUTE  # An earlier frame of the line holds what is muted.
    return match
