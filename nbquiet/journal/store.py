"""The folder of journals, which several kernels may share.

A run that no notebook holds whole is an *only copy*, and stays until its cell is run again.
"""

from __future__ import annotations

import fnmatch
import re
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any

from nbquiet.journal import format as fmt
from nbquiet.journal import run_notes, store
from nbquiet.journal.disk import (
    call_with_timeout,
    make_folder,
    names_in,
    open_private,
    read_all,
    remove,
    write_all,
)
from nbquiet.text.shortening import size_in_words
from nbquiet.unpatched import json, os, socket, time

MOST_DAYS = 14
MOST_BYTES = 2_000_000_000
_REGISTER, _MOST_FOLDERS = "folders.txt", 50
_ONLY_COPY = ".only"  # An empty file with this suffix stands beside such a journal.
_DAY = 24 * 3600
_PRUNE_EVERY = 60  # A folder is pruned at most once in so many seconds.

_last_pruned: dict[Path, float] = {}
# A folder that takes more seconds than this to answer only keeps its runs for longer.
_TIMEOUT = 0.3


def default_directory() -> Path:
    if chosen := os.environ.get("NBQUIET_JOURNAL_DIR"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("nbquiet", appauthor=False)


def working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


def new_header(title: str) -> dict[str, Any]:
    return {
        "id": "r" + os.urandom(5).hex(),
        "started": time.time(),
        "title": title,
        "folder": working_folder(),
        "home": _HOME,
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "locks": sys.platform != "win32",  # The writer locks the tail file while the run is going.
    }


_HOME = working_folder()  # nbquiet was loaded in this folder, and a cell may have left it since.


def create(directory: Path, header: dict[str, Any]) -> Path:
    """Make an empty journal file. Names sort by age.

    If the notebook has been renamed, another may get its old name. So the run is not filed under that.
    """
    if header.get("notebook") and not os.path.isfile(
        _notebook_file(header["notebook"], header["home"])
    ):
        header["cell"] = header["cell"][:1]
    make_folder(directory)
    _register(directory)
    if time.monotonic() - _last_pruned.get(directory, -_PRUNE_EVERY) >= _PRUNE_EVERY:
        _last_pruned[directory] = time.monotonic()
        prune(directory)
    path = directory / f"{int(header['started'] * 1e6):017}-{header['id']}{fmt.SUFFIX}"
    open_private(path, "x").close()
    return path


def _register(directory: Path) -> None:
    """Note a folder of journals in the default one, so that a run is found there by its id."""
    with suppress(OSError):
        if directory != (home := default_directory()) and directory not in registered():
            make_folder(home)
            with open_private(home / _REGISTER, "a") as file:
                write_all(file, os.fsencode(directory) + b"\n")


def registered() -> list[Path]:
    try:
        names = read_all(default_directory() / _REGISTER).splitlines()
    except OSError:
        return []
    return [Path(os.fsdecode(name)) for name in names[-_MOST_FOLDERS:]]


def paths(directory: Path) -> list[Path]:
    """The stored journals, oldest first."""
    names = fnmatch.filter(names_in(directory), f"[0-9]*-r*{fmt.SUFFIX}")
    return [directory / name for name in names]


def find(run_id: str) -> Path | None:
    """A run's journal, in the default folder or in any that a kernel has used."""
    folders = default_directory(), *registered()
    return next((path for each in folders for path in paths(each) if id_of(path) == run_id), None)


def id_of(path: Path) -> str:
    return path.stem.partition("-")[2]


def started(path: Path) -> float:
    digits = path.stem.partition("-")[0]
    return int(digits) / 1e6 if digits.isdecimal() else 0.0


def delete(path: Path) -> None:
    remove(path, path.with_suffix(fmt.TAIL_SUFFIX), path.with_suffix(_ONLY_COPY))


def protect(path: Path) -> None:
    """Mark a journal as the only copy of its run, which no limit on age or size deletes."""
    with suppress(OSError):
        open_private(path.with_suffix(_ONLY_COPY)).close()


def release(path: Path) -> None:
    remove(path.with_suffix(_ONLY_COPY))


def only_copies(directory: Path) -> set[Path]:
    marks = (directory / name for name in names_in(directory) if name.endswith(_ONLY_COPY))
    return {mark.with_suffix(fmt.SUFFIX) for mark in marks}


def header_of(path: Path) -> dict[str, Any]:
    """A journal's header, or nothing if it has none that can be read."""
    with suppress(OSError, ValueError, TypeError, struct.error), FileIO(path) as file:
        file.readline(40)
        kind, size = fmt.PACKET.unpack(file.read(fmt.PACKET.size))
        if kind == fmt.HEADER and size < 1 << 20:
            return dict(json.loads(fmt.inflate(file.read(size))))
    return {}


def has_tail(path: Path) -> bool:
    """Whether a run is going, or was cut off."""
    return path.with_suffix(fmt.TAIL_SUFFIX).exists()


def is_cut_short(path: Path) -> bool:
    """Whether a journal that has no end ran out of room. A copy that lies elsewhere cannot tell."""
    return path.parent in (default_directory(), *registered()) and not has_tail(path)


def is_running(path: Path) -> bool:
    """Whether a live process is still writing this journal."""
    try:
        touched = os.stat(path.with_suffix(fmt.TAIL_SUFFIX)).st_mtime
    except OSError:
        return False
    header = header_of(path)
    if header.get("host") == socket.gethostname():
        return writer_lives(header)
    # Another machine wrote it, or this one under another name.
    is_free = header.get("locks") and _is_unlocked(path.with_suffix(fmt.TAIL_SUFFIX))
    return not is_free and time.time() - touched < _DAY


def hold_lock(file: FileIO, *, only_to_look: bool = False) -> bool:
    """Lock a file until it is closed, if that is possible at once."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(file, (fcntl.LOCK_SH if only_to_look else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _is_unlocked(path: Path) -> bool:
    with suppress(OSError), FileIO(path) as file:
        return hold_lock(file, only_to_look=True)
    return False


def writer_lives(header: dict[str, Any]) -> bool:
    import psutil

    try:
        process = psutil.Process(header["pid"])
        # A process that began later only has the same number. Start times are coarse.
        return bool(
            process.status() != psutil.STATUS_ZOMBIE
            and process.create_time() < header["started"] + 2
        )
    except (psutil.NoSuchProcess, KeyError):
        return False
    except psutil.Error:
        return True


def prune(directory: Path) -> None:
    """Delete the oldest journals until the rest are young and few enough.

    A running journal stays, and so does the latest one of each live process. An only copy stays,
    and takes no room from the others.
    """
    run_notes.prune(directory, time.time())
    total, now = 0, time.time()
    stored, protected = paths(directory)[::-1], only_copies(directory)
    doomed = []
    for path in (path for path in stored if path not in protected):
        with suppress(OSError):
            stat = os.stat(path)
            total += stat.st_size
            if total > MOST_BYTES or now - stat.st_mtime > MOST_DAYS * _DAY:
                doomed.append(path)
    if not doomed:
        return
    latest: dict[object, tuple[Path, dict[str, Any]]] = {}
    for path in stored:
        header = header_of(path)
        if header.get("host") == socket.gethostname():
            latest.setdefault(header["pid"], (path, header))
    in_use = {path for path, header in latest.values() if writer_lives(header)}
    for path in doomed:
        if path not in in_use and not is_running(path):
            (protect if _is_awaited(path) else delete)(path)


def _is_awaited(path: Path) -> bool:
    """Whether the run's notebook was last saved in mid-run, as it is if its tab was closed."""
    running = re.compile(rb'data-run=\\"%s\\"[^>]* data-updated=' % id_of(path).encode())
    header = header_of(path)
    with suppress(OSError, KeyError, TypeError, ValueError):
        return bool(running.search(read_all(_notebook_file(header["notebook"], header["home"]))))
    return False


def has_cell(note: run_notes.Note) -> bool:
    """Whether the run's notebook is still there, and has the run's cell."""
    with suppress(OSError, ValueError):
        return note.cell_id.encode() in read_all(_notebook_file(note.notebook, note.home))
    return False


def _notebook_file(name: str, home: str) -> Path:
    return Path(name) if Path(name).is_absolute() else Path(home, Path(name).name)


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
            f"Logs that no notebook has all of take {size_in_words(size)}, and never expire. To free "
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
