"""Keeps track of the runs that no notebook holds whole. Each stays until its cell is run again."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from nbquiet.journal import store
from nbquiet.journal.disk_timeout import call_with_timeout
from nbquiet.text.phrases import size_in_words
from nbquiet.unpatched import os

# A folder that takes more seconds than this to answer only keeps its runs for longer.
_TIMEOUT = 0.3


class OnlyCopies:
    """A folder is read once, so an ordinary cell never waits for the disk."""

    def __init__(self) -> None:
        self._cells: dict[Path, Sequence[str]] = {}  # Each journal has the names of its cell.
        self._folders: set[Path] = set()
        self._has_warned = False

    def add(self, journal: Path, names: Sequence[str]) -> None:
        self._cells[journal] = names

    def release(self, folder: Path | None, names: Sequence[str]) -> None:
        """The cell with these names runs again, so its earlier runs may expire."""
        with suppress(TimeoutError):
            if folder and folder not in self._folders:
                self._folders.add(folder)
                call_with_timeout(_TIMEOUT, lambda: self._read(folder))
            if earlier := [path for path, own in self._cells.copy().items() if {*own} & {*names}]:
                call_with_timeout(_TIMEOUT, lambda: self._release(earlier))

    def notice(self) -> str:
        """Once, when they have grown large, how to free them."""
        size = 0
        if self._cells and not self._has_warned:
            with suppress(TimeoutError):
                size = call_with_timeout(_TIMEOUT, self._size)
        if size <= store.MOST_BYTES:
            return ""
        self._has_warned = True
        return (
            f"Runs that no notebook holds whole take {size_in_words(size)}, and never expire. To free "
            "them, run nbquiet pack on their notebooks, or nbquiet log --purge --all."
        )

    def _read(self, folder: Path) -> None:
        for path in store.only_copies(folder):
            self.add(path, store.header_of(path).get("cell", []))

    def _release(self, paths: list[Path]) -> None:
        for path in paths:
            self._cells.pop(path, None)
            store.release(path)

    def _size(self) -> int:
        size = 0
        for folder in {path.parent for path in self._cells.copy()}:
            for path in store.only_copies(folder):
                with suppress(OSError):
                    size += os.stat(path).st_size
        return size


ONLY_COPIES = OnlyCopies()
