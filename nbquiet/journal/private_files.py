"""Makes and reads the files of the journal folder, which only their owner may read."""

from __future__ import annotations

from contextlib import suppress
from io import FileIO
from pathlib import Path

from nbquiet.unpatched import os


def open_private(path: Path, mode: str = "w") -> FileIO:
    return FileIO(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def write_all(file: FileIO, data: bytes) -> None:
    while (written := file.write(data)) < len(data):
        data = data[written:]


def read_all(path: Path) -> bytes:
    with FileIO(path) as file:
        return file.readall()


def make_folder(path: Path, mode: int = 0o700) -> None:
    """`os.makedirs` would call `os.path.exists`, which the user may have mocked."""
    with suppress(FileExistsError):
        try:
            os.mkdir(path, mode)
        except FileNotFoundError:
            if path.parent == path:
                raise
            make_folder(path.parent, 0o777)
            os.mkdir(path, mode)


def names_in(folder: Path) -> list[str]:
    """The sorted names in a folder, or none if it cannot be read."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def remove(*paths: Path) -> None:
    for path in paths:
        with suppress(OSError):
            os.unlink(path)
