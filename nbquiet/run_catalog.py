"""Finds runs, both this process's own and the stored ones, and lists them as a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nbquiet.core.summary import Earlier, Result
from nbquiet.journal import format as fmt
from nbquiet.journal import run_notes, store
from nbquiet.journal.disk import call_with_timeout
from nbquiet.journal.format import JournalError
from nbquiet.journal.reader import Reader
from nbquiet.journal.run_notes import Note
from nbquiet.journal.writer import Journal
from nbquiet.run import Expired, Run, index_of
from nbquiet.text.shortening import clip, time_in_words
from nbquiet.text.terminal import decode, without_escapes
from nbquiet.unpatched import time

_MOST_REMEMBERED, _LOOK_BACK = 50, 20
_TIMEOUT = 0.5  # A folder that takes more seconds to answer gives no earlier run.
_MOST_IN_MEMORY = 100_000_000  # Journals that have no file may take this many compressed bytes.
if TYPE_CHECKING:
    from regex import Pattern

_WIDEST_CODE = 40


class Catalog:
    def __init__(self) -> None:
        self.directory: Callable[[], Path | None] = store.default_directory
        # A kernel sets this function, which makes its running cells readable.
        self.catch_up: Callable[[], object] = lambda: None
        self.notebook = ""  # The running cell is this notebook's, if the host has said so.
        self._own: list[Journal] = []
        self._gaps: dict[str, Note] = {}  # Each cell has its latest unrecorded run here.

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
            return self._own_run(self._own[-1])
        folder, seen = store.working_folder(), set()
        for path in reversed(self._paths()):
            header = store.header_of(path)
            is_anothers = self.notebook and header.get("notebook", "") not in ("", self.notebook)
            if folder in (header.get("folder"), header.get("home")) and not is_anothers:
                is_latest = (writer := (header.get("host"), header.get("pid"))) not in seen
                seen.add(writer)
                if _has_crashed(path) or (is_latest and _was_stopped(path, header)):
                    return self._stored(path)
        raise LookupError(
            "nothing has been folded yet in this kernel, and no cell has printed a series"
        )

    def runs(self) -> list[Run]:
        """All stored runs, and this kernel's runs in memory, oldest first."""
        self.catch_up()
        found = {
            store.id_of(path): (store.started(path), self._stored(path)) for path in self._paths()
        }
        for journal in self._own:
            if journal.path is None or journal.path.exists():
                found[journal.id] = journal.header["started"], self._own_run(journal)
        return [run for _, run in sorted(found.values(), key=lambda pair: pair[0])]

    def find(self, name: str) -> Run:
        """The run with this id, or with this index in `runs()`."""
        self.catch_up()
        if name[:1] == "r" and (run := self._by_id(name)):
            return run
        runs = self.runs()
        try:
            return runs[int(name)]
        except (ValueError, IndexError):
            raise LookupError(f"no run {name!r} among the {len(runs)} stored") from None

    def holds(self, id: str) -> bool:
        """Whether a run is in this process's memory."""
        return any(journal.id == id and not journal.path for journal in self._own)

    def notes(self, directory: Path | None) -> Iterator[Note]:
        """The notes of all runs, newest first. A journal that has none gives one from its header."""
        own = {journal.id: journal for journal in self._own if not journal.path}
        names = {
            run_notes.id_in(name): name
            for name in (run_notes.names(directory) if directory else ())
        }
        bare = {
            id: path for path in self._paths(directory) if (id := store.id_of(path)) not in names
        }
        keys = {id: path.name for id, path in bare.items()} | names
        keys |= {id: journal.note.name for id, journal in own.items()}
        for id in sorted(keys, key=keys.__getitem__, reverse=True):
            if id in own:
                yield own[id].note
            elif id in bare:
                header = {"id": id, "started": store.started(bare[id]), **store.header_of(bare[id])}
                yield Note.from_header(header)
            elif directory and (note := run_notes.read(directory, names[id], with_results=False)):
                yield from [note] * (note.outcome != run_notes.UNRECORDED)

    def note_gap(self, identity: dict[str, Any], directory: Path | None) -> None:
        """A cell runs, and nbquiet will not see its output. The run before is then no previous run."""
        note = Note.from_header(store.new_header("") | identity)
        note.outcome, self._gaps[note.cell[0]] = run_notes.UNRECORDED, note

        def write() -> None:
            names = run_notes.earlier_runs(note, run_notes.names(directory)) if directory else []
            latest = directory and names and run_notes.read(directory, names[0], with_results=False)
            if directory and latest and latest.outcome != run_notes.UNRECORDED:
                run_notes.write(directory, note)

        with suppress(TimeoutError):
            call_with_timeout(_TIMEOUT, write)

    def earlier(self, note: Note, directory: Path | None) -> Earlier | None:
        """The same cell's latest run that had a result. One that failed at once had none."""

        def find() -> Earlier | None:
            notes = [
                x for x in islice(self._earlier_notes(note, directory), _LOOK_BACK) if x.results
            ]
            results = [tuple(map(Result.from_stored, each.results)) for each in notes]
            return (
                Earlier(notes[0].id, notes[0].outcome, results[0], tuple(results[1:]))
                if notes
                else None
            )

        with suppress(TimeoutError):
            return call_with_timeout(_TIMEOUT, find) if note.cell else None
        return None

    def _earlier_notes(self, note: Note, directory: Path | None) -> Iterator[Note]:
        """The first of a cell's names is its name in one kernel, which is always certain."""
        in_memory = [*(j.note for j in self._own if not j.path), *self._gaps.copy().values()]
        own = {x.name: x for x in in_memory}
        stored = run_notes.names(directory) if directory else []
        if len(note.cell) > 1 and not store.has_cell(note):
            note = replace(note, cell=note.cell[:1])
        for name in run_notes.earlier_runs(note, {*own, *stored}):
            if found := own.get(name) or (directory and run_notes.read(directory, name)):
                if found.outcome == run_notes.UNRECORDED:
                    return
                yield found

    def _previous(self, directory: Path | None, note: Note) -> Run | None:
        earlier = next(self._earlier_notes(note, directory), None)
        return self._by_id(earlier.id) if earlier else None

    def _by_id(self, id: str) -> Run | None:
        for journal in self._own:
            if journal.id == id and (journal.path is None or journal.path.exists()):
                return self._own_run(journal)
        for folder in filter(
            None, (self.directory(), store.default_directory(), *store.registered())
        ):
            if path := next(
                (path for path in store.paths(folder) if store.id_of(path) == id), None
            ):
                return self._stored(path)
            if note := _note_in(folder, id):
                return Run(
                    id, partial(_refuse, note), lambda: note, partial(self._previous, folder)
                )
        return None

    def _own_run(self, journal: Journal) -> Run:
        previous = partial(self._previous, journal.path and journal.path.parent)
        return Run(journal.id, journal.reader, lambda: journal.note, previous)

    def _stored(self, path: Path) -> Run:
        id, folder = store.id_of(path), path.parent
        return Run(
            id,
            partial(Reader, path),
            partial(_note_in, folder, id),
            partial(self._previous, folder),
        )

    def _paths(self, directory: Path | None = None) -> list[Path]:
        directory = directory or self.directory()
        return store.paths(directory) if directory else []


def _has_crashed(path: Path) -> bool:
    return store.has_tail(path) and not store.is_running(path)


def _was_stopped(path: Path, header: dict[str, Any]) -> bool:
    """A restart first interrupts the cell, which then ends in good order."""
    with suppress(fmt.JournalError):
        is_interrupted = (Reader(path).ending or {}).get("outcome") == "interrupted"
        return is_interrupted and not store.writer_lives(header)
    return False


def _note_in(folder: Path, id: str) -> Note | None:
    name = next((name for name in run_notes.names(folder) if run_notes.id_in(name) == id), None)
    return run_notes.read(folder, name) if name else None


def _refuse(note: Note) -> Reader:
    result = f" Its best value was {note.best}." if note.best else ""
    raise Expired(f"the log of run {note.id} has expired.{result}".removesuffix("."))


CATALOG = Catalog()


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
            "" if seconds is None else time_in_words(seconds),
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
