"""Finds runs: this process's own, and the stored ones."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from nbquiet.journal import format as fmt
from nbquiet.journal import store
from nbquiet.journal.reader import Reader
from nbquiet.journal.writer import Journal
from nbquiet.run import Run

_MOST_REMEMBERED = 50
_MOST_IN_MEMORY = 100_000_000  # Journals that have no file may take this many compressed bytes.


class Catalog:
    def __init__(self) -> None:
        self.directory: Callable[[], Path | None] = store.default_directory
        # A kernel sets this function, which makes its running cells readable.
        self.catch_up: Callable[[], object] = lambda: None
        self._own: list[Journal] = []

    def add(self, journal: Journal) -> None:
        """Remember a journal of this process, and let go of old ones."""
        if self._own and self._own[-1] is journal:
            return
        own = sorted({*self._own, journal}, key=lambda j: j.header["started"])
        while len(own) > _MOST_REMEMBERED or (
            len(own) > 1 and sum(j.stored_bytes for j in own if not j.path) > _MOST_IN_MEMORY
        ):
            own.pop(0)
        self._own = own

    def last(self) -> Run:
        self.catch_up()
        if self._own:
            return Run(self._own[-1].id, self._own[-1].reader)
        folder, seen = store.working_folder(), set()
        for path in reversed(self._paths()):
            header = store.header_of(path)
            if folder in (header.get("folder"), header.get("home")):
                is_latest = (writer := (header.get("host"), header.get("pid"))) not in seen
                seen.add(writer)
                if _has_crashed(path) or (is_latest and _was_stopped(path, header)):
                    return _stored(path)
        raise LookupError("nothing has been folded yet in this kernel")

    def runs(self) -> list[Run]:
        """All stored runs, and this kernel's runs in memory, oldest first."""
        self.catch_up()
        found = {store.id_of(path): (store.started(path), _stored(path)) for path in self._paths()}
        for journal in self._own:
            if journal.path is None or journal.path.exists():
                found[journal.id] = journal.header["started"], Run(journal.id, journal.reader)
        return [run for _, run in sorted(found.values(), key=lambda pair: pair[0])]

    def find(self, name: str) -> Run:
        """The run with this id, or with this index in `runs()`."""
        runs = self.runs()
        for run in runs:
            if run.id == name:
                return run
        if name[:1] == "r" and (path := store.find(name)):
            return _stored(path)
        try:
            return runs[int(name)]
        except (ValueError, IndexError):
            raise LookupError(f"no run {name!r} among the {len(runs)} stored") from None

    def _paths(self) -> list[Path]:
        directory = self.directory()
        return store.paths(directory) if directory else []


def _has_crashed(path: Path) -> bool:
    return path.with_suffix(fmt.TAIL_SUFFIX).exists() and not store.is_running(path)


def _was_stopped(path: Path, header: dict[str, Any]) -> bool:
    """A restart first interrupts the cell, which then ends in good order."""
    with suppress(fmt.JournalError):
        is_interrupted = (Reader(path).ending or {}).get("outcome") == "interrupted"
        return is_interrupted and not store.writer_lives(header)
    return False


def _stored(path: Path) -> Run:
    return Run(store.id_of(path), partial(Reader, path))


CATALOG = Catalog()
