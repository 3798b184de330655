"""A run's *note*: when and where it ran, how it ended, and its best values. It outlives the journal.

A note holds none of the run's source or lines. Its name has a hash of each name of its cell, so a cell's
earlier runs are found without opening a file.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from hashlib import sha256
from io import BufferedReader, FileIO
from pathlib import Path
from typing import Any

from nbquiet.journal.disk import make_folder, names_in, open_private, remove, write_all
from nbquiet.text.terminal import encode
from nbquiet.unpatched import json

VERSION = 2
FOLDER = "runs"
MOST_NOTES, MOST_DAYS = 20_000, 365
UNRECORDED = "unrecorded"  # This is the outcome of a run whose output nbquiet did not see.


@dataclass
class Note:
    id: str
    started: float
    title: str = ""
    folder: str = ""
    home: str = ""
    notebook: str = ""
    cell: list[str] = field(default_factory=list)  # These are hashes of the cell's names.
    ended: float | None = None
    outcome: str = ""
    best: str = ""  # An example is "val_loss 0.3502".
    results: list[Any] = field(default_factory=list)  # Each is a stored `Result`.
    cell_id: str = ""  # The notebook's file has this for the cell.
    variables: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_header(cls, header: dict[str, Any]) -> Note:
        names = "id", "title", "folder", "home", "notebook", "cell_id"
        said: dict[str, Any] = {name: str(header.get(name) or "") for name in names}
        cell = [sha256(encode(name)).hexdigest()[:16] for name in header.get("cell", ())]
        variables = header.get("variables", {})
        return cls(started=header.get("started", 0.0), cell=cell, variables=variables, **said)

    @property
    def name(self) -> str:
        """Names sort by age."""
        return "-".join([f"{int(self.started * 1e6):017}", self.id, *self.cell])


def write(directory: Path, note: Note) -> None:
    """The results have a line of their own, which a list of runs need not read."""
    brief = {"version": VERSION, **asdict(note)}
    text = "\n".join(map(json.dumps, [brief | {"results": []}, note.results]))
    path = directory / FOLDER / note.name
    with suppress(OSError):
        make_folder(path.parent)
        with open_private(path) as file:
            write_all(file, text.encode())


def read(directory: Path, name: str, *, with_results: bool = True) -> Note | None:
    """None for a note that is cut off, or that a newer nbquiet wrote."""
    with suppress(OSError, ValueError, TypeError, LookupError):
        with BufferedReader(FileIO(f"{directory}/{FOLDER}/{name}")) as file:
            brief = json.loads(file.readline())
            brief["results"] = json.loads(file.read()) if with_results else []
        if brief["version"] <= VERSION:
            return Note(**{each.name: brief[each.name] for each in _FIELDS if each.name in brief})
    return None


_FIELDS = fields(Note)


def names(directory: Path) -> list[str]:
    """The names of a folder's notes, oldest first."""
    return [name for name in names_in(directory / FOLDER) if "-r" in name]


def id_in(name: str) -> str:
    return name.split("-")[1]


def earlier_runs(note: Note, among: Iterable[str]) -> list[str]:
    """The names of the same cell's notes before this one, newest first."""
    own, cell = note.name, set(note.cell)
    found = (name for name in among if name < own and not cell.isdisjoint(name.split("-")[2:]))
    return sorted(found, reverse=True) if cell else []


def prune(directory: Path, now: float) -> None:
    stored, oldest = names(directory), Note("", now - MOST_DAYS * 24 * 3600).name
    delete(directory, {*stored[:-MOST_NOTES], *(name for name in stored if name < oldest)})


def delete(directory: Path, doomed: Iterable[str]) -> None:
    remove(*(directory / FOLDER / name for name in doomed))
