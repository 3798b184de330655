"""Many whole lines with their keys. Of a flood's lines few are read, so they are split on demand."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, chain, count
from operator import add

from .cache import cheap_key, without_hashes

_PART = 24_000  # bytes that are split at a time


class Batch:
    def __init__(self, data: bytes, *, has_hashes: bool) -> None:
        """`data` lacks its last newline."""
        self._data = data
        self.keys: list[bytes] = []
        self._parts: list[tuple[int, bytes]] = []  # each with its offset
        self._firsts: list[int] = []  # the number of each part's first line
        self._split: dict[int, list[bytes]] = {}
        self._offsets: dict[int, list[int]] = {}
        start = 0
        while start <= len(data):
            end = data.find(b"\n", start + _PART)
            part = data[start:] if end < 0 else data[start:end]
            self._parts.append((start, part))
            self._firsts.append(len(self.keys))
            joined = cheap_key(part)
            self.keys += (without_hashes(joined) if has_hashes else joined).split(b"\n")
            start += len(part) + 1

    def thin(self) -> None:
        """Let go of all but the text, while that is cheap. Lines can still be asked for."""
        self.keys, self._split, self._offsets = [], {}, {}

    def line(self, number: int) -> bytes:
        part, place = self._locate(number)
        return self._lines(part)[place]

    def offset(self, number: int) -> int:
        """The bytes before a line."""
        part, place = self._locate(number)
        if part not in self._offsets:
            sizes = accumulate(map(len, self._lines(part)), initial=self._parts[part][0])
            self._offsets[part] = list(map(add, sizes, count()))  # and the newlines
        return self._offsets[part][place]

    def text(self, start: int, stop: int) -> bytes:
        """These lines, with their newlines. A line must follow them."""
        return self._data[self.offset(start) : self.offset(stop)]

    def lines_from(self, number: int) -> Iterator[bytes]:
        part, place = self._locate(number)
        later = chain.from_iterable(map(self._lines, range(part + 1, len(self._parts))))
        return chain(_from(self._lines(part), place), later)

    def keys_from(self, number: int) -> Iterator[bytes]:
        return _from(self.keys, number)

    def _locate(self, number: int) -> tuple[int, int]:
        """A line's part, and its place in that part."""
        part = bisect(self._firsts, number) - 1
        return part, number - self._firsts[part]

    def _lines(self, part: int) -> list[bytes]:
        if part not in self._split:
            self._split[part] = self._parts[part][1].split(b"\n")
        return self._split[part]


def _from(items: list[bytes], at: int) -> Iterator[bytes]:
    rest = iter(items)
    rest.__setstate__(at)  # type: ignore[attr-defined]  # skips ahead without a copy
    return rest
