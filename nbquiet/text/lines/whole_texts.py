"""Works on many lines as one text, so that no step loops over them in Python.

Streams that take turns line by line are carried as one text too.
"""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, compress, groupby, repeat
from operator import itemgetter, mul
from typing import NamedTuple, TypeVar

Items = TypeVar("Items", str, list[bytes], "array[int]")

_LOOK = 1000  # A text may begin again where so many of its first bytes come again.
# A text has one stream. Or else it is whole lines, and has a byte for the stream of each.
Streams = int | bytes

_LARGEST = 500_000  # A joined text has at most so many bytes.
_LEAST_RUNS = 8
_AS_BYTE = b"\0", b"\1", b"\2"


def repeated_block(text: bytes) -> list[bytes]:
    """The lines that make the whole text by coming again and again, as in most floods. Else none."""
    block = text[: text.find(b"\n" + text[:_LOOK]) + 1]
    is_whole = block and (block * (len(text) // len(block) + 1)).startswith(text + b"\n")
    return block.split(b"\n")[:-1] if is_whole else []


def cycled(items: Items, length: int) -> Items:
    turns, rest = divmod(length, len(items))
    return items * turns + items[:rest]


def words_in_columns(columns: list[bytes]) -> list[bytes]:
    """Each column has one character of every word. Blanks may pad a word."""
    step = len(columns) + 1
    rows = bytearray(b" " * step * len(columns[0]))
    for index, column in enumerate(columns):
        rows[index::step] = column
    return bytes(rows).split()


def occurrences(sign: bytes, text: bytes) -> int:
    """This is several times as fast as `count`, unless the sign is very common."""
    return len(text) - len(text.replace(sign, b""))


def joined(runs: list[tuple[int, bytes]]) -> Iterator[tuple[Streams, bytes]]:
    """The same text in fewer parts. Each stream first has a run of its own, which ends its open line."""
    streams, texts = bytes(map(itemgetter(0), runs)), list(map(itemgetter(1), runs))
    ended = bytes(map(bytes.endswith, texts, repeat(b"\n"))) + b"\0"
    offsets, at, start, stop = [0, *accumulate(map(len, texts))], 0, 0, -1
    while at < len(runs):
        if at > stop:
            stop = ended.find(0, at)
            start = max(streams.find(stream, at, stop) for stream in _AS_BYTE) + 1
        end = min(stop, bisect_right(offsets, offsets[at] + _LARGEST) - 1)
        if at < start or end - at < _LEAST_RUNS:
            yield runs[at]
            at += 1
            continue
        order, text = streams[at:end], b"".join(texts[at:end])
        if text.count(b"\n") > len(order):
            lines = map(bytes.count, texts[at:end], repeat(b"\n"))
            order = b"".join(map(mul, map(_AS_BYTE.__getitem__, order), lines))
        yield order, text
        at = end


def apart(streams: Streams, lines: list[bytes]) -> Iterator[tuple[int, list[bytes]]]:
    """The runs of lines that have one stream."""
    if isinstance(streams, int):
        yield streams, lines
        return
    for stream, run in groupby(zip(streams, lines, strict=False), itemgetter(0)):
        yield stream, [line for _, line in run]


def sizes_by_stream(streams: Streams, text: bytes) -> list[tuple[int, int]]:
    """How many bytes each stream has in a text. Only stdout and stderr may share one here."""
    if isinstance(streams, int):
        return [(streams, len(text))]
    of_stderr = len(b"".join(compress(text.split(b"\n"), streams))) + streams.count(1)
    return [(0, len(text) - of_stderr), (1, of_stderr)]


class Passage(NamedTuple):
    first: int
    stop: int
    streams: Streams
    text: bytes  # The last line's newline is left out.
    is_ended: bool = True  # A line that had no newline is a passage of its own.

    @classmethod
    def of(cls, first: int, streams: Streams, text: bytes, *, is_ended: bool = True) -> Passage:
        return cls(first, first + occurrences(b"\n", text) + 1, streams, text, is_ended)

    def parted(self, number: int) -> tuple[Passage, Passage]:
        """The lines before this one, and the others. Neither may be empty."""
        rest = self.text.split(b"\n", number - self.first)[-1]
        return self._parted(len(self.text) - len(rest) - 1)

    def in_parts(self, lines: int) -> Iterator[Passage]:
        """Parts that have about so many lines at most."""
        size, rest = len(self.text) * lines // (self.stop - self.first), self
        while (newline := rest.text.find(b"\n", size)) >= 0:
            part, rest = rest._parted(newline)
            yield part
        yield rest

    def runs(self) -> Iterator[tuple[int, int, list[bytes], bool]]:
        """The lines of each stream in turn, as (first number, stream, lines, had newlines)."""
        number = self.first
        for stream, lines in apart(self.streams, self.text.split(b"\n")):
            yield number, stream, lines, self.is_ended
            number += len(lines)

    def _parted(self, newline: int) -> tuple[Passage, Passage]:
        head = Passage.of(self.first, self.streams, self.text[:newline])
        tail = self._replace(first=head.stop, text=self.text[newline + 1 :])
        if isinstance(streams := self.streams, int):
            return head, tail
        size = head.stop - head.first
        return head._replace(streams=streams[:size]), tail._replace(streams=streams[size:])
