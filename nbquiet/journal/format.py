"""The bytes of a journal and of its tail file. docs/formats.md describes them."""

from __future__ import annotations

import re
import struct
import sys
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from nbquiet.core.line_labels import STDERR
from nbquiet.text.lines.whole_texts import Streams, apart, occurrences
from nbquiet.unpatched import json

VERSION = 4
SIGNATURE = b"nbquiet journal "
MAGICS = {version: SIGNATURE + b"%d\n" % version for version in range(1, VERSION + 1)}
MAGIC = MAGICS[VERSION]
SUFFIX, TAIL_SUFFIX = ".nbq", ".tail"

HEADER, TEXT, LABELS, GROUPS, TRACEBACK, END = b"H", b"T", b"L", b"G", b"X", b"E"
SCREEN, OUTPUT, UPDATE, FLUSHES, CLEAR, WIDGETS = b"S", b"O", b"U", b"F", b"C", b"W"
SUMMARY, CUTS, READINGS = b"M", b"K", b"R"
PACKET = struct.Struct("<cI")
TEXT_START = struct.Struct("<QIQI3Q")
LABELS_START = struct.Struct("<QII")
CHUNK = struct.Struct("<BI")
CHECK = struct.Struct("<I")  # Since version 2, each packet ends in a CRC-32.
TAIL_CHUNK = struct.Struct("<BII")
TAIL_START = struct.Struct("<Q")
# With this added to its stream, a chunk ends its line although no newline was written.
BREAK = 0x80
# These two chunks come as a pair: the stream of each line, and then those lines.
ORDER, MIXED = 3, 4
_STREAMS = frozenset([*range(MIXED + 1), *range(BREAK, BREAK + ORDER)])
# A writer's segments unpack to far less than this, so a larger one is damaged.
LARGEST_SEGMENT = 64 << 20
LARGEST_OUTPUT = 2 << 30

_LINE = re.compile(rb".*\n|.+")

Chunk = tuple[int, bytes]


class JournalError(ValueError):
    """A stored log cannot be read. The message names the cause."""


class Position(NamedTuple):
    """Where a segment of text stands in its run."""

    first_line: int
    lines: int  # So many lines end in the segment.
    offset: int
    size: int
    carried: tuple[int, ...]  # Each stream's open line has so many bytes in earlier segments.

    @property
    def first_whole_line(self) -> int:
        """Where reading can resume if the segments before this one are lost."""
        return self.first_line + any(self.carried)

    def following(self, chunks: Iterable[Chunk], carried: tuple[int, ...]) -> Position:
        """The position of the next segment, given its chunks."""
        lines = size = 0
        for stream, data in chunks:
            lines += occurrences(b"\n", data) + (stream >= BREAK)
            size += len(data) if stream != ORDER else 0
        return Position(self.first_line + self.lines, lines, self.offset + self.size, size, carried)

    def carried_after(self, chunks: Iterable[Chunk]) -> tuple[int, ...]:
        carried = list(self.carried)
        for stream, data in chunks:
            if stream >= BREAK:
                carried[stream - BREAK] = 0
            elif stream >= ORDER:
                continue
            elif (last := data.rfind(b"\n")) >= 0:
                carried[stream] = len(data) - last - 1
            else:
                carried[stream] += len(data)
        return tuple(carried)


START = Position(0, 0, 0, 0, (0, 0, 0))


class Cleared(NamedTuple):
    """How much had come when the user last cleared the cell."""

    lines: int = 0
    packets: int = 0  # The journal had so many packets of outputs and flushes.
    stdout: int = 0  # The two streams are counted in bytes.
    stderr: int = 0


class Cut(NamedTuple):
    """So many further bytes of a stream's next line to end stand in an output of their own."""

    line: int  # That output comes before the line with this number.
    stream: int
    size: int


class Flush(NamedTuple):
    """In version 3: the stock kernel would have sent a stream's text here, up to this many of its bytes."""

    stream: int
    offset: int


def display_id_of(content: dict[str, Any]) -> str:
    return str((content.get("transient") or {}).get("display_id") or "")


def packet(kind: bytes, payload: bytes) -> bytes:
    whole = PACKET.pack(kind, len(payload)) + payload
    return whole + CHECK.pack(zlib.crc32(whole))


def kinds(packets: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(packets):
        kind, size = PACKET.unpack_from(packets, at)
        yield kind
        at += PACKET.size + size + CHECK.size


def json_packet(kind: bytes, value: Any) -> bytes:
    return packet(kind, zlib.compress(json.dumps(value, default=str).encode(), 1))


def text_packet(position: Position, chunks: Iterable[Chunk], level: int) -> bytes:
    start = TEXT_START.pack(*position[:4], *position.carried)
    text = b"".join([CHUNK.pack(stream, len(data)) + data for stream, data in chunks])
    return packet(TEXT, start + zlib.compress(text, level))


def position_of(start: bytes) -> Position:
    first, lines, offset, size, *carried = TEXT_START.unpack_from(start)
    return Position(first, lines, offset, size, tuple(carried))


def position_in(packets: bytes) -> Position | None:
    """The position of the first of these packets, if it holds text."""
    return (
        position_of(packets[PACKET.size : PACKET.size + TEXT_START.size])
        if packets[:1] == TEXT
        else None
    )


def count_labels(labels: array[int]) -> array[int]:
    """Each label, followed by how often it occurs."""
    return array("I", chain.from_iterable(Counter(labels).items()))


def labels_packet(first_line: int, labels: array[int], counts: array[int], level: int) -> bytes:
    """Labels, behind a count of each, so that a page is found without unpacking any."""
    table = label_bytes(counts)
    start = LABELS_START.pack(first_line, len(labels), len(table))
    return packet(LABELS, start + table + zlib.compress(label_bytes(labels), level))


def as_mixed(streams: bytes, text: bytes) -> list[Chunk]:
    return [(ORDER, streams), (MIXED, text)]


def with_streams(chunks: Iterable[Chunk]) -> Iterator[tuple[Streams, bytes]]:
    """Each text with its stream, or with those of its lines."""
    order = b""
    for stream, data in chunks:
        if stream == ORDER:
            order = data
        else:
            yield order if stream == MIXED else stream, data


def unmixed(chunks: Iterable[Chunk]) -> list[Chunk]:
    """The same text in chunks of one stream each. The chunks may be cut off, and unchecked."""
    result: list[Chunk] = []
    for streams, data in with_streams(chunks):
        if isinstance(streams, int):
            result.append((streams, data))
        else:
            runs = apart(streams, _LINE.findall(data))
            result += ((stream & STDERR, b"".join(lines)) for stream, lines in runs)
    return result


def split_chunks(data: bytes) -> list[Chunk]:
    """The chunks in `data`, up to wherever it is cut, or to five zero bytes."""
    chunks, at = [], 0
    while at + CHUNK.size <= len(data):
        stream, size = CHUNK.unpack_from(data, at)
        if stream not in _STREAMS or not (stream or size):
            break
        at += CHUNK.size + size
        chunks.append((stream, data[at - size : at]))
    return chunks


def split_tail(data: bytes) -> list[Chunk]:
    """The chunks of a tail, up to the first that is not whole."""
    chunks, at = [], 0
    while at + TAIL_CHUNK.size <= len(data):
        stream, size, check = TAIL_CHUNK.unpack_from(data, at)
        at += TAIL_CHUNK.size + size
        text = data[at - size : at]
        if stream not in _STREAMS or not (stream or size) or zlib.crc32(text, stream + 1) != check:
            break
        chunks.append((stream, text))
    return chunks


def inflate(data: bytes, most: int = LARGEST_SEGMENT, *, whole: bool = False) -> bytes:
    """Unpack as much of a zlib stream as there is."""
    unpacker = zlib.decompressobj()
    try:
        unpacked = unpacker.decompress(data, most)
    except zlib.error as error:
        raise JournalError(f"the journal is damaged ({error})") from None
    if unpacker.unconsumed_tail:
        raise JournalError("the journal is damaged (a segment is too large)")
    if whole and not unpacker.eof:
        raise JournalError("the journal is damaged (a segment is incomplete)")
    return unpacked


def label_bytes(labels: array[int]) -> bytes:
    if sys.byteorder == "big":
        labels = labels[:]
        labels.byteswap()
    return labels.tobytes()


def label_array(data: bytes) -> array[int]:
    labels = array("I", data[: len(data) // 4 * 4])
    if sys.byteorder == "big":
        labels.byteswap()
    return labels
