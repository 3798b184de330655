"""The file beside a notebook that holds the logs too large to embed: a zip of packed logs."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path

from ..journal import packed
from ..view.embedding import EMBEDDED_KB
from .cleaning import Placement
from .files import InputError, replacing

SIDE_SUFFIX = ".nbquiet"
_EMBEDDED_IN_ALL = 400_000  # bytes of logs in one notebook
_SCRIPTS = 8  # summaries that bring their own script; later ones use those


class SideFile:
    """Decides where each of one notebook's logs goes, and writes those that go beside it."""

    def __init__(self, notebook: Path) -> None:
        self.path = notebook.with_name(notebook.name + SIDE_SUFFIX)
        self.logs: dict[str, bytes] = {}
        self._notebook = notebook
        self._room = _EMBEDDED_IN_ALL
        self._placed = 0

    def place(self, log: bytes, name: str, cell: int) -> Placement:
        size, unpacked = len(log) * 4 // 3, packed.unpacked_size(log)
        if unpacked > packed.LARGEST:
            raise InputError(
                f"cell {cell}: its output is over the limit of {packed.LARGEST / 1e9:g} GB"
            )
        embed = size <= min(self._room, EMBEDDED_KB * 1000) and unpacked <= packed.LARGEST_EMBEDDED
        if embed:
            self._room -= size
        else:
            self.logs[name] = log
        self._placed += 1
        command = f"nbquiet log {shlex.quote(self._notebook.name)} --cell {cell}"
        return Placement("" if embed else self.path.name, command, self._placed <= _SCRIPTS)

    def save(self, like: Path) -> None:
        """Add the logs to the file. What it holds stays, since a copy of the notebook may need it."""
        if not self.logs:
            return
        if self.path.exists() and not zipfile.is_zipfile(self.path):
            raise InputError(f"{self.path.name} is in the way, and is not nbquiet's")
        with replacing(self.path, like=like) as temporary:
            if self.path.exists():
                shutil.copyfile(self.path, temporary)
            with zipfile.ZipFile(temporary, "a") as archive:
                for name, log in self.logs.items():
                    if f"{name}.gz" not in archive.namelist():
                        archive.writestr(zipfile.ZipInfo(f"{name}.gz"), log)


def check_committed(notebook: Path) -> None:
    """Under pre-commit, refuse a commit that would leave the notebook's side file behind."""
    path = SideFile(notebook).path
    if os.environ.get("PRE_COMMIT") and path.exists():
        command = ["git", "--literal-pathspecs", "ls-files", "--others", "--exclude-standard"]
        if subprocess.run([*command, "--", path], capture_output=True).stdout:
            raise InputError(f"its side file {path.name} is not in git; add it, or ignore it")


def read_log(notebook: Path, side_file: str, name: str) -> bytes:
    # A notebook may come from anyone, so it cannot name a file in another folder.
    path = notebook.with_name(Path(side_file.replace("\\", "/")).name or "-")
    own = SideFile(notebook).path  # the notebook may have been renamed or copied with it
    if not path.exists() or (own != path and _holds(own, name)):
        path = own
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(f"{name}.gz").file_size > packed.LARGEST:
                raise InputError(
                    f"the log in {path.name} is over the limit of {packed.LARGEST / 1e9:g} GB"
                )
            return archive.read(f"{name}.gz")
    except FileNotFoundError:
        raise InputError(f"its side file {side_file} is missing") from None
    except KeyError:
        raise InputError(f"its side file {path.name} lacks the log {name}") from None
    except (zipfile.BadZipFile, EOFError, NotImplementedError):
        raise InputError(f"its side file {path.name} is damaged") from None


def _holds(path: Path, name: str) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return f"{name}.gz" in archive.namelist()
    return False
