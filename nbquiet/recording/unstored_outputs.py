"""Holds a cell's outputs, and their order among its text, until its journal is known to need them."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from nbquiet.journal import format as fmt
from nbquiet.journal.format import Cut, display_id_of
from nbquiet.journal.writer import Journal

Content = dict[str, Any]


class UnstoredOutputs:
    """Only a display's last update is kept, since the frames that it replaced are gone."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._updates: dict[str, Content] = {}
        self._names: set[int] = set()  # The display ids so far are here, hashed.
        self.stored = 0  # This counts the frames that hold outputs and cuts.
        self.clear()

    def clear(self) -> None:
        self._entries: list[Content | Cut] = []
        self.size = 0

    def drop_unnamed(self) -> None:
        """Let go of the outputs that no update can reach."""
        self._entries = [e for e in self._entries if isinstance(e, Cut) or display_id_of(e)]

    def add(self, output: Content, size: int) -> None:
        if name := display_id_of(output):
            if hash(name) in self._names or name in self._updates:  # It updates its namesakes.
                self.update(output)
            self._names.add(hash(name))
        self._entries.append(output)
        self.size += size

    def add_cuts(self, cuts: list[Cut]) -> None:
        self._entries += cuts

    def update(self, content: Content) -> None:
        self._updates[display_id_of(content)] = content

    def store(self, *, with_updates: bool) -> None:
        frames: list[tuple[bytes, object]] = []
        for are_cuts, run in groupby(self._entries, lambda entry: isinstance(entry, Cut)):
            own = list(run)
            frames += [(fmt.CUTS, own)] if are_cuts else [(fmt.OUTPUT, each) for each in own]
        self.stored += len(frames)
        if with_updates:
            frames += [(fmt.UPDATE, update) for update in self._updates.values()]
            self._updates = {}
        if frames:
            self._journal.add(*frames)
        self.clear()
