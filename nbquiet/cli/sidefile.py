"""The file beside a notebook that holds the logs too large to embed: a zip of packed logs."""

from __future__ import annotations

import os
import shutil
import subprocess
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from ..journal import packed
from ..view.embedding import EMBEDDED_KB
from .files import InputError, replacing

SIDE_SUFFIX = ".nbquiet"
_EMBEDDED_IN_ALL, _ALWAYS_EMBEDDED = 2_000_000, 20_000  # bytes of logs in one notebook, and of one


class SideFile:
    """Decides which of one notebook's logs go beside it, and writes those."""

    def __init__(self, notebook: Path) -> None:
        self.path = notebook.with_name(notebook.name + SIDE_SUFFIX)
        self.logs: dict[str, bytes] = {}
        self._room = _EMBEDDED_IN_ALL

    def take_if_large(self, name: str, log: bytes) -> str:
        """This file's name if it takes the log."""
        size, unpacked = len(log) * 4 // 3, packed.unpacked_size(log)
        if unpacked > packed.LARGEST:
            raise InputError(f"its output is over the limit of {packed.LARGEST / 1e9:g} GB")
        room = max(min(self._room, EMBEDDED_KB * 1000), _ALWAYS_EMBEDDED)
        if size <= room and unpacked <= packed.LARGEST_EMBEDDED:
            self._room -= size
            return ""
        self.logs[name] = log
        return self.path.name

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
    """Any side file in the notebook's folder will do, since either may have been renamed."""
    # A notebook may come from anyone, so it cannot name a file in another folder.
    named = notebook.with_name(Path(side_file.replace("\\", "/")).name or "-")
    return read_from(side_file_with(name, notebook.parent) or named, name)


def side_file_with(name: str, folder: Path) -> Path | None:
    return next(
        (path for path in sorted(folder.glob(f"*{SIDE_SUFFIX}")) if _holds(path, name)), None
    )


def read_from(path: Path, name: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(f"{name}.gz").file_size > packed.LARGEST:
                raise InputError(
                    f"the log in {path.name} is over the limit of {packed.LARGEST / 1e9:g} GB"
                )
            return archive.read(f"{name}.gz")
    except FileNotFoundError:
        raise InputError(
            f"the log {name} is missing; put its side file {path.name} beside the notebook"
        ) from None
    except KeyError:
        raise InputError(f"its side file {path.name} lacks the log {name}") from None
    except (zipfile.BadZipFile, EOFError, RuntimeError, ValueError, OSError, zlib.error):
        raise InputError(
            f"the log {name} cannot be read: its side file {path.name} is damaged"
        ) from None


def _holds(path: Path, name: str) -> bool:
    with (
        suppress(OSError, zipfile.BadZipFile, RuntimeError, ValueError),
        zipfile.ZipFile(path) as archive,
    ):
        return f"{name}.gz" in archive.namelist()
    return False
