"""Reads a journal, whole or cut off, without holding its text in memory."""

from __future__ import annotations

import io
import struct
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from zlib import crc32

from nbquiet.journal import format as fmt
from nbquiet.journal.format import Chunk, Cut, Flush, JournalError, Position, display_id_of
from nbquiet.journal.sinks import read_tail
from nbquiet.text.lines.whole_texts import Passage
from nbquiet.unpatched import json


class _Span(NamedTuple):
    """Where a packet's packed part lies."""

    in_file: bool
    start: int
    size: int

    def after(self, skip: int) -> _Span:
        return _Span(self.in_file, self.start + skip, self.size - skip)


class _Segment(NamedTuple):
    position: Position
    source: _Span | list[Chunk]


class LabelSegment(NamedTuple):
    first_line: int
    lines: int
    table: array[int]  # Each label is followed by its count.
    source: _Span | array[int]
    shown: bool = False  # All of the segment's lines are in sight, whatever the stored labels say.


class Reader:
    """The journal in `path`, followed by the packets in `memory`, as it stood when last read."""

    def __init__(self, path: Path | None, memory: bytes = b"") -> None:
        self.path, self._memory = path, memory
        self.version = fmt.VERSION
        self.header: dict[str, Any] = {}
        self.ending: dict[str, Any] | None = None  # An unfinished run has no ending.
        self.groups: dict[int, list[Any]] = {}
        self.damage = ""  # If only the journal's start is sound, this says what is wrong.
        self.cleared = fmt.Cleared()
        self.widget_edges: list[int] = []  # Text begins or stops going to a widget at these lines.
        self.tracebacks: list[str] = []
        self.label_segments: list[LabelSegment] = []
        self._last_packets: dict[bytes, _Span] = {}  # Of some kinds, only the last packet counts.
        self._outputs: list[tuple[bytes, _Span]] = []  # The cuts are among them.
        self._updates: list[_Span] = []
        self._segments: list[_Segment] = []
        self._unpacked: dict[int, list[Chunk]] = {}
        self._read_to = 0  # The file's last whole packet ends at this byte.
        self.refresh()

    def refresh(self) -> None:
        """Take in what the file has gained, without reading the rest again."""
        assert not (self._memory and self._segments), "only a journal that is all on disk can grow"
        while self._segments and isinstance(self._segments[-1].source, list):
            self._segments.pop()
        self._unpacked.clear()
        tail = b""
        if self.path:
            # The tail comes first: a running writer only ever moves text from it to the file.
            tail = read_tail(self.path.with_suffix(fmt.TAIL_SUFFIX))
            with self._open() as file:
                self._index(file, in_file=True)
        self._index(io.BytesIO(self._memory), in_file=False)
        # Labels come after their text, so more of them is damage that no checksum could see.
        self.label_segments = [
            s for s in self.label_segments if s.first_line + s.lines <= self.line_count
        ]
        self._add_unsealed(tail)

    @property
    def in_sight(self) -> list[list[int]] | None:
        """The ranges of lines that were last drawn, or None if the journal names none."""
        ranges: list[list[int]] | None = self._last_of(fmt.SCREEN)
        return ranges

    @property
    def summary(self) -> Any:
        """The summary that the run ended with, as stored, or None."""
        return None if self.ending is None else self._last_of(fmt.SUMMARY)

    @property
    def readings(self) -> list[Any]:
        """The numbers that the cell overwrote, as stored."""
        return self._last_of(fmt.READINGS) or []

    def _last_of(self, kind: bytes) -> Any:
        span = self._last_packets.get(kind)
        return span and self._json(self._read(span))

    @property
    def has_outputs(self) -> bool:
        return any(kind == fmt.OUTPUT for kind, _ in self._outputs)

    def outputs(self, skip: int = 0) -> Iterator[dict[str, Any] | Cut | Flush]:
        """The displays as last updated, the results, the errors and the cuts, in order."""
        packets = self._outputs[skip:]
        # In version 2, updates stand among the outputs.
        spans = self._updates if self.version > 2 else [span for _, span in packets]
        updates = {name: each for each in map(self._output, spans) if (name := display_id_of(each))}
        for kind, span in packets:
            value = self._output(span)
            if kind != fmt.OUTPUT:
                yield from (Cut(*each) if kind == fmt.CUTS else Flush(*each) for each in value)
            elif value.get("output_type") != "update_display_data":
                if last := updates.get(display_id_of(value)):
                    value |= {"data": last.get("data", {}), "metadata": last.get("metadata", {})}
                    value["is_updated"] = True
                yield value

    def _output(self, span: _Span) -> Any:
        return self._json(self._read(span), fmt.LARGEST_OUTPUT)

    @property
    def problems(self) -> list[str]:
        """Why some of the run's text cannot be read."""
        found = [f"only the start of this journal is sound: {self.damage}"] if self.damage else []
        if lost := self.lost:
            found.append(f"lines {lost.start + 1:,} to {lost.stop:,} of this run were not stored")
        return found

    @property
    def line_count(self) -> int:
        return self._last.first_line + self._last.lines

    @property
    def text_bytes(self) -> int:
        return self._last.offset + self._last.size

    @property
    def _last(self) -> Position:
        return self._segments[-1].position if self._segments else fmt.START

    @property
    def lost(self) -> range:
        """The lines that there was no room for."""
        previous = fmt.START
        gaps = []
        for position, _ in self._segments:
            if position.offset > previous.offset + previous.size:
                gaps += [previous.first_line + previous.lines, position.first_whole_line]
            previous = position
        return range(gaps[0], gaps[-1]) if gaps else range(0)

    def chunks(self, offset: int = 0) -> Iterator[Chunk]:
        """The text from byte `offset` on, as (stream, bytes) in the order written."""
        for index, (position, _) in enumerate(self._segments):
            at = position.offset
            if at + position.size > offset:
                for stream, data in fmt.unmixed(self._chunks(index)):
                    if data and at + len(data) > offset:
                        yield stream, data[max(0, offset - at) :]
                    at += len(data)

    def pieces(self, start: int = 0) -> Iterator[tuple[int, int, list[bytes], bool]]:
        """The lines from number `start` on, as (first number, stream, lines, had newlines)."""
        return chain.from_iterable(map(Passage.runs, self.passages(start)))

    def passages(self, start: int) -> Iterator[Passage]:
        """The lines from number `start` on."""
        first = max(0, bisect_right(self._segments, start, key=lambda b: b.position.first_line) - 1)
        for index in range(first, len(self._segments)):
            for each in self._passages_in(index):
                if each.stop > start:
                    yield each.parted(start)[1] if each.first < start else each

    def lines_at(self, numbers: list[int]) -> Iterator[tuple[int, bytes]]:
        """The lines with these ascending numbers, leaving out any that are lost."""
        lines: list[bytes] = []
        first = 0
        for number in numbers:
            if number >= first + len(lines):
                index = (
                    bisect_right(self._segments, number, key=lambda b: b.position.first_line) - 1
                )
                if index < 0:
                    continue
                first = self._segments[index].position.first_line
                lines = [x for each in self._passages_in(index) for x in each.text.split(b"\n")]
            if number < first + len(lines):
                yield number, lines[number - first]

    def labels(self, segment: LabelSegment) -> array[int]:
        """A segment's labels, as stored."""
        if isinstance(segment.source, array):
            return segment.source
        return fmt.label_array(fmt.inflate(self._read(segment.source)))

    def _open(self) -> BinaryIO:
        assert self.path
        try:
            return io.BufferedReader(io.FileIO(self.path))
        except OSError as error:
            raise JournalError(f"{self.path}: {error.strerror}") from None

    def _index(self, file: BinaryIO, *, in_file: bool) -> None:
        end = file.seek(0, io.SEEK_END)
        if not file.seek(self._read_to if in_file else 0) and (in_file or not self.path):
            self._check_magic(file.readline(40))
        check_size = fmt.CHECK.size if self.version > 1 else 0
        while len(opening := file.read(fmt.PACKET.size)) == fmt.PACKET.size:
            kind, size = fmt.PACKET.unpack(opening)
            start = file.tell()
            payload, check = file.read(min(size, end - start)), file.read(check_size)
            # The writer has crashed, or is in the middle of this packet.
            if len(payload) + len(check) < size + check_size:
                self._take_start_of(kind, payload)
                return
            try:
                if check and check != fmt.CHECK.pack(crc32(payload, crc32(opening))):
                    raise JournalError("a checksum is wrong")
                self._take(kind, payload, _Span(in_file, start, size))
            except (ValueError, TypeError, AttributeError, struct.error):
                self.damage = f"it is damaged from byte {start - len(opening):,} on"
                self.ending = None
                if not (check + file.read()).strip(b"\0") and payload.endswith(b"\0"):
                    self._take_start_of(kind, payload)  # A power loss leaves zeros at the end.
                return
            if in_file:
                self._read_to = file.tell()

    def _take(self, kind: bytes, payload: bytes, span: _Span) -> None:
        """Version 1 has no checksums but zlib's, so its packets are unpacked to be checked."""
        if kind == fmt.TEXT:
            position, skip = fmt.position_of(payload), fmt.TEXT_START.size
            if self.version == 1:
                self._check_place(
                    position, fmt.split_chunks(fmt.inflate(payload[skip:], whole=True))
                )
            self._segments.append(_Segment(position, span.after(skip)))
            self.ending = None
        elif kind == fmt.LABELS:
            first, lines, table = fmt.LABELS_START.unpack_from(payload)
            skip = fmt.LABELS_START.size + table
            counts = fmt.label_array(payload[fmt.LABELS_START.size : skip])
            if self.version == 1:
                labels = fmt.label_array(fmt.inflate(payload[skip:], whole=True))
                counts, lines = fmt.count_labels(labels), len(labels)
            self.label_segments.append(LabelSegment(first, lines, counts, span.after(skip)))
        elif kind in (fmt.HEADER, fmt.GROUPS, fmt.TRACEBACK, fmt.CLEAR, fmt.WIDGETS, fmt.END):
            self._note(kind, payload)
        elif self.version == 1:
            raise JournalError("a packet is of no known kind")
        elif kind in (fmt.SCREEN, fmt.SUMMARY, fmt.READINGS):
            self._last_packets[kind] = span
        elif kind in (fmt.OUTPUT, fmt.CUTS, fmt.FLUSHES):
            self._outputs.append((kind, span))
        elif kind == fmt.UPDATE:
            self._updates.append(span)

    def _take_start_of(self, kind: bytes, payload: bytes) -> None:
        """Take the text of a packet that is cut off. Zeros at its end may never have been written."""
        if kind == fmt.TEXT:
            self.ending = None
            with suppress(JournalError, struct.error):
                position = fmt.position_of(payload)
                data = fmt.inflate(payload[fmt.TEXT_START.size :].rstrip(b"\0"))
                chunks = fmt.unmixed(fmt.split_chunks(data))
                if position == self._next_position([])._replace(
                    lines=position.lines, size=position.size
                ):
                    self._segments.append(_Segment(self._next_position(chunks), chunks))

    def _next_position(self, chunks: list[Chunk]) -> Position:
        before = self._chunks(len(self._segments) - 1) if self._segments else []
        return self._last.following(chunks, self._last.carried_after(before))

    def _check_place(self, position: Position, chunks: list[Chunk]) -> None:
        expected = self._next_position(chunks)
        is_after_gap = (
            position.offset > expected.offset and position.first_line > expected.first_line
        )
        if is_after_gap:
            expected = position._replace(lines=expected.lines, size=expected.size)
        if position != expected:
            raise JournalError("a segment is out of place")

    def _check_magic(self, start: bytes) -> None:
        for version, magic in fmt.MAGICS.items():
            if magic.startswith(start):
                self.version = version
                return
        if start.startswith(fmt.SIGNATURE):
            raise JournalError(f"{self.path}: written by a newer nbquiet; upgrade to read it")
        raise JournalError(f"{self.path}: not an nbquiet journal")

    def _json(self, packed: bytes, most: int = fmt.LARGEST_SEGMENT) -> Any:
        try:
            return json.loads(fmt.inflate(packed, most, whole=True))
        except ValueError as error:
            raise JournalError(f"{self.path}: the journal is damaged ({error})") from None

    def _note(self, kind: bytes, packed: bytes) -> None:
        value = self._json(packed)
        if kind == fmt.HEADER:
            self.header = value
        elif kind == fmt.CLEAR:
            self.cleared = fmt.Cleared(*value)
        elif kind == fmt.WIDGETS:
            self.widget_edges += value
        elif kind == fmt.TRACEBACK:
            self.tracebacks.append(value)
        else:
            if kind == fmt.END:
                self.ending, value = value, value.get("groups", {})
            self.groups.update((int(group), info) for group, info in value.items())

    def _add_unsealed(self, tail: bytes) -> None:
        """Add the tail file's text, and end the lines that a crash left open."""
        chunks = []
        last = self._last
        if len(tail) >= fmt.TAIL_START.size:
            (offset,) = fmt.TAIL_START.unpack_from(tail)
            is_cut = self._segments and isinstance(self._segments[-1].source, list)
            if is_cut and (offset == last.offset or not self.damage):
                # The crash came while this very text was being sealed, or else it was once whole.
                if offset > last.offset and not self.damage:
                    self.damage = "its last text is not whole"
                self._segments.pop()
                last = self._last
            if offset == last.offset + last.size:
                chunks = self._chunks_in_tail(tail[fmt.TAIL_START.size :])
        if self.ending is not None and not chunks:
            return
        self.ending = None
        carried = last.carried_after(
            self._chunks(len(self._segments) - 1) if self._segments else []
        )
        still_open = last._replace(carried=carried).carried_after(chunks)
        chunks += [(stream + fmt.BREAK, b"") for stream, size in enumerate(still_open) if size]
        self._unpacked.clear()
        self._segments.append(_Segment(last.following(chunks, carried), chunks))

    def _chunks_in_tail(self, data: bytes) -> list[Chunk]:
        if self.version > 1:
            return fmt.split_tail(data)
        # These chunks have no checksum, and zeros at their end may be from a power loss.
        chunks = fmt.unmixed(fmt.split_chunks(data))
        return chunks[:-1] + [(stream, text.rstrip(b"\0")) for stream, text in chunks[-1:]]

    def _read(self, span: _Span) -> bytes:
        if not span.in_file:
            return self._memory[span.start : span.start + span.size]
        with self._open() as file:
            file.seek(span.start)
            return file.read(max(0, span.size))

    def _chunks(self, index: int) -> list[Chunk]:
        source = self._segments[index].source
        if isinstance(source, list):
            return source
        if (chunks := self._unpacked.get(index)) is None:
            chunks = fmt.split_chunks(fmt.inflate(self._read(source)))
            self._unpacked = {i: c for i, c in self._unpacked.items() if abs(i - index) == 1}
            self._unpacked[index] = chunks
        return chunks

    def _passages_in(self, index: int) -> Iterator[Passage]:
        """The lines that end in a segment, in the order in which they end."""
        position = self._segments[index].position
        number, carried = position.first_line, list(position.carried)
        open_lines: list[list[bytes]] = [[], [], []]
        for marked, data in fmt.with_streams(self._chunks(index)):
            if isinstance(marked, bytes):
                passage = Passage.of(number, marked, data[:-1])
            else:
                stream, is_ended = marked & ~fmt.BREAK, marked < fmt.BREAK
                text, newline, rest = data.rpartition(b"\n") if is_ended else (data, b"\n", b"")
                if not newline:
                    open_lines[stream].append(rest)
                    continue
                earlier = self._carried_text(index, stream, carried[stream])
                text = b"".join(filter(None, [earlier, *open_lines[stream], text]))
                carried[stream], open_lines[stream] = 0, [rest]
                passage = Passage.of(number, stream, text, is_ended=is_ended)
            yield passage
            number = passage.stop

    def _carried_text(self, index: int, stream: int, size: int) -> bytes:
        parts = []
        while size > 0 and index > 0:
            index -= 1
            position = self._segments[index].position
            if position.offset + position.size != self._segments[index + 1].position.offset:
                break
            own = b"".join(data for marked, data in self._chunks(index) if marked == stream)
            parts.append(own[-size:])
            size -= len(own)
        return b"".join(reversed(parts))
