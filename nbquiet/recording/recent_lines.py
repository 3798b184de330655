"""The start and the newest lines of a running log, at hand for a page that is watching."""

from __future__ import annotations

from array import array
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

# So many bytes of the start, and of the newest lines, are kept.
_START, _NEWEST = 256_000, 2_000_000
_COST_OF_A_WRITE = 100


class Span(NamedTuple):
    """Lines that follow one another."""

    first: int
    lines: list[bytes]
    labels: array[int]

    @property
    def stop(self) -> int:
        return self.first + len(self.lines)


class RecentLines:
    """Text comes as it is written, and its labels come when the journal seals them."""

    def __init__(self, unsealed_labels: Callable[[], array[int]]) -> None:
        self._unsealed_labels = unsealed_labels
        self._labels = array("I")
        self._first_label = 0
        self.clear(0)

    def clear(self, number: int) -> None:
        """Begin at this line, since the user has erased those before it."""
        self.first = number
        # Each text comes with the number of its first line.
        self._texts: deque[tuple[int, bytes]] = deque()
        self._size = 0
        # The start moves here once the texts no longer begin with it.
        self._start: Span | None = None

    def add_text(self, number: int, data: bytes) -> None:
        self._texts.append((number, data))
        self._size += len(data) + _COST_OF_A_WRITE

    def add_labels(self, labels: array[int]) -> None:
        self._labels += labels
        if self._size > _NEWEST:
            self._start = self.start()
            while self._size > _NEWEST and len(self._texts) > 1:
                self._size -= len(self._texts.popleft()[1]) + _COST_OF_A_WRITE
        oldest = self._texts[0][0] if self._texts else self.first
        done = min(oldest - self._first_label, len(self._labels))
        del self._labels[:done]
        self._first_label += done

    def has(self, number: int) -> bool:
        """Whether the newest lines reach back to this one."""
        return bool(self._texts) and self._texts[0][0] <= number

    def start(self) -> Span:
        if self._start:
            return self._start
        lines: list[bytes] = []
        room = _START
        for _, data in self._texts:
            lines += data[:room].split(b"\n")[:-1]
            if (room := room - len(data)) <= 0:
                break
        return self._labelled(self.first, lines)

    def newest(self, since: int, most: int) -> Span:
        """The lines from number `since` on, or as many of the last ones as fit in `most` bytes."""
        first, runs = since, list[list[bytes]]()
        for number, data in reversed(self._texts):
            lines = data.split(b"\n")[:-1]
            first, stop = max(number, since), number + len(lines)
            lines = lines[first - number :]
            if (size := sum(map(len, lines)) + len(lines)) > most:
                lines = lines[len(lines) - max(len(lines) * most // size, not runs) :]
                first = stop - len(lines)
            runs.append(lines)
            if number <= since or (most := most - size) <= 0:
                break
        return self._labelled(first, [line for run in reversed(runs) for line in run])

    def _labelled(self, first: int, lines: list[bytes]) -> Span:
        at = first - self._first_label
        labels = self._labels[at : at + len(lines)]
        at = max(0, at - len(self._labels))
        labels += self._unsealed_labels()[at : at + len(lines) - len(labels)]
        return Span(first, lines[: len(labels)], labels)
