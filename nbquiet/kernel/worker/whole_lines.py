"""Keeps the lines of concurrent writers whole: `print` writes its text and its newline apart."""

from __future__ import annotations

from collections.abc import Hashable

_FEW_WRITES = 300  # A cell with fewer writes than this keeps their exact order.
_WAIT = 0.3  # Part of a line waits so many seconds for the rest.
_WAIT_WHEN_FEW = 0.05  # This wait is enough to see whether many writes are coming.
_WAIT_WHEN_MANY = 3.0  # Among many writers, one may only be waiting for its turn to run.
_LONGEST_PART = 100_000


class LineAssembler:
    def __init__(self, cell_thread: int) -> None:
        self.held: dict[tuple[int, Hashable], tuple[float, str]] = {}
        self._cell_thread = cell_thread
        self._first_writers: dict[int, Hashable] = {}
        self._shared = False
        self._writes = 0

    def expect(self, stream: int, writer: Hashable, writes: int) -> None:
        """Announce coming writes. A forked child's name is a `str`."""
        self._writes += _FEW_WRITES if isinstance(writer, str) else writes
        self._shared = self._shared or self._first_writers.setdefault(stream, writer) != writer

    def lets_through(self, writer: Hashable) -> bool:
        """Whether `add` would give back all of this writer's text, and no other."""
        return writer == self._cell_thread and not (self._shared or self.held)

    def add(
        self, stream: int, writer: Hashable, text: str, now: float, *, flushed: bool
    ) -> list[tuple[int, str]]:
        """What can go on now, of `text` and of what its writer left earlier."""
        since, earlier = self.held.pop((stream, writer), (now, ""))
        has_few_writes = self._writes < _FEW_WRITES
        # Among many writes, only the writer's own part on the other stream has to come first.
        ready = self.release(None if has_few_writes else writer) if self.held else []
        text = earlier + text
        if writer == self._cell_thread and (has_few_writes or not self._shared):
            return [*ready, (stream, text)]
        lines, newline, rest = text.rpartition("\n")
        if flushed or len(rest) > _LONGEST_PART or "\r" in rest[:-1] or "\b" in rest:
            return [*ready, (stream, text)]
        if rest:
            self.held[stream, writer] = now if newline else since, rest
        return [*ready, (stream, lines + newline)]

    def release(self, writer: Hashable = None) -> list[tuple[int, str]]:
        """The parts that one writer left, or all."""
        return self._take([key for key in self.held if writer in (None, key[1])])

    def overdue(self, now: float, quiet: float) -> list[tuple[int, str]]:
        """The parts that have waited long enough, in a cell that has been `quiet` for so long."""
        wait = _WAIT_WHEN_MANY if self._shared and quiet < _WAIT / 3 else _WAIT
        if self._writes < _FEW_WRITES:
            wait = _WAIT_WHEN_FEW
        return self._take([key for key, (since, _) in self.held.items() if now - since > wait])

    def _take(self, keys: list[tuple[int, Hashable]]) -> list[tuple[int, str]]:
        return [(key[0], self.held.pop(key)[1]) for key in keys]
