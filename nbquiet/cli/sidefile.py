"""The file beside a notebook that holds the logs too large to embed: a zip of packed logs."""

from __future__ import annotations

import shlex
import shutil
import zipfile
from pathlib import Path

from ..journal import packed
from ..view.pages import EMBEDDED_KB
from .files import InputError, replacing

_EMBEDDED_IN_ALL = 400_000  # bytes of logs in one notebook


class SideFile:
    """Decides where each of one notebook's logs goes, and writes those that go beside it."""

    def __init__(self, notebook: Path) -> None:
        self.path = notebook.with_name(notebook.name + ".nbquiet")
        self.logs: dict[str, bytes] = {}
        self._notebook = notebook
        self._room = _EMBEDDED_IN_ALL

    def place(self, log: bytes, name: str, cell: int) -> tuple[str, str] | None:
        size = len(log) * 4 // 3
        if (
            size <= min(self._room, EMBEDDED_KB * 1000)
            and packed.unpacked_size(log) <= packed.LARGEST_EMBEDDED
        ):
            self._room -= size
            return None
        if packed.unpacked_size(log) > packed.LARGEST:
            raise InputError(
                f"cell {cell}: its output is over the limit of {packed.LARGEST / 1e9:g} GB"
            )
        self.logs[name] = log
        return self.path.name, f"nbquiet log {shlex.quote(self._notebook.name)} --cell {cell}"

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


def read_log(notebook: Path, side_file: str, name: str) -> bytes:
    # A notebook may come from anyone, so it cannot name a file in another folder.
    path = notebook.with_name(Path(side_file.replace("\\", "/")).name or "-")
    if not path.exists():
        path = SideFile(notebook).path  # both were renamed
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
