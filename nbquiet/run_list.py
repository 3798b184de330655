"""The table of runs that `%quiet list` and `nbquiet log --list` show. Only a search reads their logs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nbquiet.journal import store
from nbquiet.journal.format import JournalError
from nbquiet.journal.reader import Reader
from nbquiet.journal.run_notes import Note
from nbquiet.run import index_of
from nbquiet.run_catalog import CATALOG
from nbquiet.text.shortening import clip
from nbquiet.text.terminal import decode, without_escapes
from nbquiet.unpatched import time

if TYPE_CHECKING:
    from regex import Pattern

_WIDEST_CODE = 40


class ListedRun(NamedTuple):
    run: str
    started: str
    cell: str
    took: str
    ended: str
    best: str


class RunList:
    def __init__(self, directory: Path | None) -> None:
        self._directory = directory
        self.paths = {
            store.id_of(path): path for path in (store.paths(directory) if directory else ())
        }
        self._only_copies = store.only_copies(directory) if directory else set()

    def notes(self) -> Iterator[Note]:
        return CATALOG.notes(self._directory)

    def row(self, note: Note, *, with_code: bool) -> ListedRun:
        path = self.paths.get(note.id)
        is_expired = not (path or CATALOG.holds(note.id))
        is_open = note.ended is None and (not path or store.has_tail(path))
        is_running = is_open and (store.is_running(path) if path else not is_expired)
        state = "running" if is_running else "unfinished" if is_open else note.outcome or "ended"
        if is_expired or (path in self._only_copies and not is_running):
            state += ", log expired" if is_expired else ", the only copy"
        source = store.header_of(path).get("source") if path and with_code else None
        cell = [Path(note.notebook).name, note.title, _telling_line(source or "")]
        seconds = (note.ended or time.time()) - note.started if note.ended or is_running else None
        return ListedRun(
            note.id,
            time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(note.started)),
            " ".join(filter(None, cell)),
            "" if seconds is None else _duration(seconds),
            state,
            note.best,
        )

    def matches(self, note: Note, regex: Pattern[str]) -> bool:
        """Whether a line of a run's source or of its text does."""
        with suppress(JournalError, LookupError):
            if not ((path := self.paths.get(note.id)) or CATALOG.holds(note.id)):
                return False
            reader = Reader(path) if path else index_of(CATALOG.find(note.id)).reader
            if any(map(regex.search, (reader.header.get("source") or "").splitlines())):
                return True
            for _, _, lines, _ in reader.pieces():
                if any(map(regex.search, without_escapes(decode(b"\n".join(lines))).splitlines())):
                    return True
        return False


def aligned(rows: Iterable[tuple[str, ...]]) -> list[str]:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def _telling_line(source: str) -> str:
    """A cell's opening comment, or else its first loop, or else its last statement."""
    lines = [line for line in source.splitlines() if line[:1].strip() and not line.startswith("%%")]
    comments = (line for line in lines[:1] if line.startswith("#"))
    loops = (line for line in lines if line.startswith(("for ", "while ")))
    statements = (line for line in reversed(lines) if line[0].isalpha() or line[0] in "!%_")
    return clip(next(chain(comments, loops, statements), "").strip(), _WIDEST_CODE)


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(int(seconds) // 60, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {int(seconds) % 60} s"
