"""Many whole lines with their keys. Of a flood's lines few are read, so they are split on demand."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator
from itertools import chain

from nbquiet.core.parse.line_cache import cheap_key, without_hashes

_PART = 24_000  # So many bytes are split at a time.


class Batch:
    def __init__(self, data: bytes, *, has_hashes: bool) -> None:
        """`data` lacks its last newline."""
        self._data = data
        self.keys: list[bytes] = []
        self._parts: list[tuple[int, bytes]] = []  # Each part comes with its offset.
        # Each part begins at this line, and the last number is the batch's end.
        self._firsts: list[int] = []
        self._split: dict[int, list[bytes]] = {}
        start = 0
        while start <= len(data):
            end = data.find(b"\n", start + _PART)
            part = data[start:] if end < 0 else data[start:end]
            self._parts.append((start, part))
            self._firsts.append(len(self.keys))
            joined = cheap_key(part)
            self.keys += _keys_in(without_hashes(joined) if has_hashes else joined)
            start += len(part) + 1
        self._firsts.append(len(self.keys))
        first = self.keys[0]
        self.has_one_key = first == self.keys[-1] and self.keys == [first] * len(self.keys)

    def thin(self) -> None:
        """Let go of all but the text, while that is cheap. Lines can still be asked for."""
        self.keys, self._split = [], {}

    def line(self, number: int) -> bytes:
        part, index = self._locate(number)
        return self._lines(part)[index]

    def pick(self, number: int) -> bytes:
        """A line whose neighbours will not be asked for."""
        part, index = self._locate(number)
        if part in self._split:
            return self._split[part][index]
        start = self.offset(number)
        end = self._data.find(b"\n", start)
        return self._data[start:] if end < 0 else self._data[start:end]

    def offset(self, number: int) -> int:
        """The bytes before a line. It is guessed from the lines' mean length, and then put right."""
        part, index = self._locate(number)
        start, data = self._parts[part]
        guess = len(data) * index // (self._firsts[part + 1] - self._firsts[part])
        if (short := index - data.count(b"\n", 0, guess)) > 0:
            return start + len(data) - len(data[guess:].split(b"\n", short)[-1])
        before = data[:guess].rsplit(b"\n", 1 - short)
        return start + len(before[0]) + 1 if index else start

    def text(self, start: int, stop: int) -> bytes:
        """These lines, with their newlines. A line must follow them."""
        return self._data[self.offset(start) : self.offset(stop)]

    def lines_from(self, number: int) -> Iterator[bytes]:
        part, index = self._locate(number)
        later = chain.from_iterable(map(self._lines, range(part + 1, len(self._parts))))
        return chain(_from(self._lines(part), index), later)

    def keys_from(self, number: int) -> Iterator[bytes]:
        return _from(self.keys, number)

    def _locate(self, number: int) -> tuple[int, int]:
        """A line's part, and its index in that part."""
        part = bisect(self._firsts, number) - 1
        return part, number - self._firsts[part]

    def _lines(self, part: int) -> list[bytes]:
        if part not in self._split:
            self._split[part] = self._parts[part][1].split(b"\n")
        return self._split[part]


def _keys_in(joined: bytes) -> list[bytes]:
    """Most floods have one key, and then one object serves for every line."""
    first = joined[: joined.find(b"\n") + 1]
    if first and first * (before := len(joined) // len(first)) + first[:-1] == joined:
        return [first[:-1]] * (before + 1)
    return joined.split(b"\n")


def _from(items: list[bytes], at: int) -> Iterator[bytes]:
    rest = iter(items)
    # The iterator skips ahead without a copy.
    rest.__setstate__(at)  # type: ignore[attr-defined]
    return rest
