"""Keeps the lines of concurrent writers whole: `print` writes its text and its newline apart."""

from __future__ import annotations

from collections.abc import Hashable

_CALM_WRITES = 300  # a cell with fewer keeps the exact order of its writes
_PATIENCE = 0.3  # seconds that a part of a line waits for the rest
_LONGEST_PART = 100_000


class Weave:
    def __init__(self) -> None:
        self.held: dict[tuple[int, Hashable], tuple[float, str]] = {}
        self._first_writers: dict[int, Hashable] = {}
        self._shared = False
        self._writes = 0

    def expect(self, stream: int, writer: Hashable, writes: int) -> None:
        """Announce coming writes. A forked child's name is a `str`."""
        self._writes += _CALM_WRITES if isinstance(writer, str) else writes
        self._shared = self._shared or self._first_writers.setdefault(stream, writer) != writer

    def add(self, stream: int, writer: Hashable, text: str, now: float, *, flushed: bool) -> str:
        """The part of `text`, with what the writer left earlier, that can go on now."""
        if not self._shared or self._writes < _CALM_WRITES:
            return text
        since, earlier = self.held.pop((stream, writer), (now, ""))
        text = earlier + text
        lines, newline, rest = text.rpartition("\n")
        if flushed or len(rest) > _LONGEST_PART:
            return text
        if rest:
            self.held[stream, writer] = now if newline else since, rest
        return lines + newline

    def release(self, now: float, writer: Hashable = None) -> list[tuple[int, str]]:
        """The parts that have waited long enough, and all of `writer`'s."""
        due = [
            key
            for key, (since, _) in self.held.items()
            if now - since > _PATIENCE or key[1] == writer
        ]
        return [(key[0], self.held.pop(key)[1]) for key in due]
