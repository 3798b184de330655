"""Holds a cell's outputs, and their order among its text, until its journal is known to need them."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from nbquiet.journal import format as fmt
from nbquiet.journal.format import Flush, display_id_of
from nbquiet.journal.writer import Journal

Content = dict[str, Any]


class UnstoredOutputs:
    """Only a display's last update is kept, since the frames that it replaced are gone."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._updates: dict[str, Content] = {}
        self._names: set[int] = set()  # The display ids so far are here, hashed.
        self.stored = 0  # This counts the frames that hold outputs and flushes.
        self.clear()

    def clear(self) -> None:
        self._entries: list[Content | Flush] = []
        self.size = 0

    def drop_unnamed(self) -> None:
        """Let go of the outputs that no update can reach."""
        self._entries = [e for e in self._entries if isinstance(e, Flush) or display_id_of(e)]

    def add(self, output: Content, size: int) -> None:
        if name := display_id_of(output):
            if hash(name) in self._names or name in self._updates:  # It updates its namesakes.
                self.update(output)
            self._names.add(hash(name))
        self._entries.append(output)
        self.size += size

    def add_flush(self, flush: Flush) -> None:
        last = self._entries[-1] if self._entries else None
        if isinstance(last, Flush) and last.stream == flush.stream:
            self._entries.pop()
        self._entries.append(flush)

    def update(self, content: Content) -> None:
        self._updates[display_id_of(content)] = content

    def store(self, *, with_updates: bool) -> None:
        frames: list[tuple[bytes, object]] = []
        for is_flush, run in groupby(self._entries, lambda entry: isinstance(entry, Flush)):
            own = list(run)
            frames += [(fmt.FLUSHES, own)] if is_flush else [(fmt.OUTPUT, each) for each in own]
        self.stored += len(frames)
        if with_updates:
            frames += [(fmt.UPDATE, update) for update in self._updates.values()]
            self._updates = {}
        if frames:
            self._journal.add(*frames)
        self.clear()
