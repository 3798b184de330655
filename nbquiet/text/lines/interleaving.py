"""Streams that take turns line by line are carried as one text, so that no step loops over their lines."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, compress, groupby, repeat
from operator import itemgetter, mul

# A text has one stream. Or else it is whole lines, and has a byte for the stream of each.
Streams = int | bytes

_LARGEST = 500_000  # A joined text has at most so many bytes.
_LEAST_RUNS = 8
_AS_BYTE = b"\0", b"\1", b"\2"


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
