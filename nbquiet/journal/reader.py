"""Reads a journal, whole or cut off, without holding its text in memory."""

from __future__ import annotations

import io
import json
import struct
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from . import format as fmt
from .format import Chunk, JournalError, Position
from .tail import read_tail


class _Span(NamedTuple):
    """Where a frame's packed part lies."""

    in_file: bool
    start: int
    size: int


class _Segment(NamedTuple):
    position: Position
    source: _Span | list[Chunk]


class LabelSegment(NamedTuple):
    first_line: int
    lines: int
    table: array[int]  # each label, followed by its count
    source: _Span | array[int]
    shown: bool = False  # all its lines are in sight, whatever the stored labels say


class Reader:
    """The journal in `path`, followed by the frames in `memory`, as it stood when last read."""

    def __init__(self, path: Path | None, memory: bytes = b"") -> None:
        self.path, self._memory = path, memory
        self.version = fmt.VERSION
        self.header: dict[str, Any] = {}
        self.ending: dict[str, Any] | None = None  # None while the run is unfinished
        self.groups: dict[int, list[Any]] = {}
        self.damage = ""  # what is wrong with it, if only its start is sound
        self.cleared = [0, 0]  # the lines and the outputs that came before the user's last clear
        self.tracebacks: list[str] = []
        self.label_segments: list[LabelSegment] = []
        self._screen: _Span | None = None
        self._outputs: list[_Span] = []
        self._segments: list[_Segment] = []
        self._unpacked: dict[int, list[Chunk]] = {}
        self._read_to = 0  # the end of the file's last whole frame
        self.refresh()

    def refresh(self) -> None:
        """Take in what the file has gained, without reading the rest again."""
        assert not (self._memory and self._segments), "only a journal that is all on disk can grow"
        while self._segments and isinstance(self._segments[-1].source, list):
            self._segments.pop()
        tail = b""
        if self.path:
            # The tail comes first: a running writer only ever moves text from it to the file.
            tail = read_tail(self.path.with_suffix(fmt.TAIL_SUFFIX))
            with self._open() as file:
                self._index(file, in_file=True)
        self._index(io.BytesIO(self._memory), in_file=False)
        self._add_unsealed(tail)

    @property
    def in_sight(self) -> list[list[int]] | None:
        """The ranges of lines that were last drawn, or None if the journal names none."""
        return self._screen and self._json(self._read(self._screen))

    @property
    def has_outputs(self) -> bool:
        return bool(self._outputs)

    def outputs(self) -> Iterator[dict[str, Any]]:
        """The displays, their updates, the results and the errors, in order."""
        return (self._json(self._read(span), fmt.LARGEST_OUTPUT) for span in self._outputs)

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
                for stream, data in self._chunks(index):
                    if data and at + len(data) > offset:
                        yield stream, data[max(0, offset - at) :]
                    at += len(data)

    def pieces(self, start: int = 0) -> Iterator[tuple[int, int, list[bytes], bool]]:
        """The lines from number `start` on, as (first number, stream, lines, had newlines)."""
        first = max(0, bisect_right(self._segments, start, key=lambda b: b.position.first_line) - 1)
        for index in range(first, len(self._segments)):
            number = self._segments[index].position.first_line
            for stream, lines, ended in self._split(index):
                if number + len(lines) > start:
                    skip = max(0, start - number)
                    yield number + skip, stream, lines[skip:] if skip else lines, ended
                number += len(lines)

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
                lines = [line for _, run, _ in self._split(index) for line in run]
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
            return self.path.open("rb", buffering=1024)  # most reads are of a frame's opening
        except OSError as error:
            raise JournalError(f"{self.path}: {error.strerror}") from None

    def _index(self, file: BinaryIO, *, in_file: bool) -> None:
        end = file.seek(0, io.SEEK_END)
        if not file.seek(self._read_to if in_file else 0) and (in_file or not self.path):
            self._check_magic(file.readline(40))
        stop = file.tell()
        with suppress(struct.error):  # the journal is cut off in a frame's opening
            while stop < end:
                kind, size = fmt.FRAME.unpack(file.read(fmt.FRAME.size))
                stop += fmt.FRAME.size + size
                if kind == fmt.TEXT:
                    packed = size - fmt.TEXT_START.size
                    span = _Span(in_file, stop - packed, packed)
                    self._index_text(file, span if stop <= end else None)
                elif stop > end:
                    return
                elif kind == fmt.LABELS:
                    first, lines, table = fmt.LABELS_START.unpack(file.read(fmt.LABELS_START.size))
                    counts = fmt.label_array(file.read(min(table, size)))
                    packed = size - fmt.LABELS_START.size - table
                    span = _Span(in_file, stop - packed, packed)
                    self.label_segments.append(LabelSegment(first, lines, counts, span))
                elif kind == fmt.SCREEN:
                    self._screen = _Span(in_file, stop - size, size)
                elif kind == fmt.OUTPUT:
                    self._outputs.append(_Span(in_file, stop - size, size))
                elif kind in (fmt.HEADER, fmt.GROUPS, fmt.TRACEBACK, fmt.CLEAR, fmt.END):
                    self._note(kind, file.read(size))
                if file.seek(stop) <= end and in_file:
                    self._read_to = stop

    def _check_magic(self, start: bytes) -> None:
        for version, magic in fmt.MAGICS.items():
            if magic.startswith(start):
                self.version = version
                return
        if start.startswith(fmt.SIGNATURE):
            raise JournalError(f"{self.path}: written by a newer nbquiet; upgrade to read it")
        raise JournalError(f"{self.path}: not an nbquiet journal")

    def _index_text(self, file: BinaryIO, span: _Span | None) -> None:
        """A frame that is cut off has no span."""
        position = fmt.position_of(file.read(fmt.TEXT_START.size))
        self.ending = None
        if span:
            self._segments.append(_Segment(position, span))
        else:
            chunks = fmt.split_chunks(fmt.inflate(file.read()))
            before = position._replace(lines=0, size=0)
            self._segments.append(_Segment(before.following(chunks, position.carried), chunks))

    def _json(self, packed: bytes, most: int = fmt.LARGEST_SEGMENT) -> Any:
        try:
            return json.loads(fmt.inflate(packed, most))
        except ValueError as error:
            raise JournalError(f"{self.path}: the journal is damaged ({error})") from None

    def _note(self, kind: bytes, packed: bytes) -> None:
        value = self._json(packed)
        if kind == fmt.HEADER:
            self.header = value
        elif kind == fmt.CLEAR:
            self.cleared = value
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
            if (
                self._segments
                and offset == last.offset
                and isinstance(self._segments[-1].source, list)
            ):
                self._segments.pop()  # the crash came while this very text was being sealed
                last = self._last
            if offset == last.offset + last.size:
                chunks = fmt.split_chunks(tail[fmt.TAIL_START.size :])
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

    def _split(self, index: int) -> Iterator[tuple[int, list[bytes], bool]]:
        """The lines that end in a segment, in the order in which they end."""
        carried = list(self._segments[index].position.carried)
        open_lines: list[list[bytes]] = [[], [], []]
        for marked, data in self._chunks(index):
            stream, ended = marked & ~fmt.BREAK, marked < fmt.BREAK
            lines = data.split(b"\n")
            rest = lines.pop() if ended else b""
            if lines:
                earlier = (
                    self._carried_text(index, stream, carried[stream]) if carried[stream] else b""
                )
                lines[0] = b"".join([earlier, *open_lines[stream], lines[0]])
                carried[stream], open_lines[stream] = 0, []
                yield stream, lines, ended
            open_lines[stream].append(rest)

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
