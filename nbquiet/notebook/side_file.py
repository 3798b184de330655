"""The file beside a notebook that holds the hidden parts which `clean` finds too large for it.

It is text, so that `grep` and `sed` reach it. In versions 1 and 2 it was a zip of packed logs.
"""

from __future__ import annotations

import os
import re
import subprocess
import zipfile
import zlib
from contextlib import suppress
from itertools import count
from pathlib import Path

from nbquiet.journal.disk import make_folder
from nbquiet.journal.store import default_directory
from nbquiet.notebook.safe_writing import InputError, replacing
from nbquiet.text.terminal import encode

SIDE_SUFFIX = ".nbquiet"
LARGEST_LOG = 1_000_000_000  # A log with more bytes of text than this is refused.
_SIGNATURE, _VERSION = "nbquiet side file ", 4
# These sizes are in bytes, as a notebook saves them.
LARGEST_EMBEDDED, _EMBEDDED_IN_ALL, _ALWAYS_EMBEDDED = 128_000, 2_000_000, 20_000
_LARGEST_EMBEDDED_TEXT = 32_000_000
_LOG = re.compile(r"(?m)^log (\w+)[ \t]*\n")


class SideFile:
    """Decides which of one notebook's logs go beside it, and writes those."""

    def __init__(self, notebook: Path) -> None:
        names = (f"{notebook.name}{f'.{n}' if n > 1 else ''}{SIDE_SUFFIX}" for n in count(1))
        self.path = next(p for p in map(notebook.with_name, names) if not is_legacy(p))
        self.logs: dict[str, str] = {}
        self._room = _EMBEDDED_IN_ALL

    def is_for(self, size: int, text_size: int) -> bool:
        """Whether a log goes here. Otherwise it takes up room in the notebook."""
        room = max(min(self._room, LARGEST_EMBEDDED), _ALWAYS_EMBEDDED)
        if size > room or text_size > _LARGEST_EMBEDDED_TEXT:
            return True
        self._room -= size
        return False

    def save(self, like: Path) -> None:
        """Add the logs to the file."""
        if not self.logs:
            return
        logs = (_logs_in(self.path) if self.path.exists() else {}) | self.logs
        _write(self.path, logs, like)

    def unused(self, used: set[str]) -> set[str]:
        """The logs that the file holds beside these."""
        with suppress(InputError, OSError):
            return _logs_in(self.path).keys() - used
        return set()

    def set_aside(self, names: set[str]) -> None:
        """Move logs to the journal folder, since a notebook on another branch may need them."""
        logs = _logs_in(self.path)
        for name in names:
            make_folder(folder_of_old_logs())
            _write(folder_of_old_logs() / f"{name}{SIDE_SUFFIX}", {name: logs.pop(name)}, None)
        if logs:
            _write(self.path, logs, self.path)
        else:
            self.path.unlink()


def _write(path: Path, logs: dict[str, str], like: Path | None) -> None:
    text = "".join(f"log {name}\n{log}" for name, log in logs.items())
    with replacing(path, like=like) as temporary:
        temporary.write_bytes(encode(f"{_SIGNATURE}{_VERSION}\n{text}"))


def folder_of_old_logs() -> Path:
    return default_directory() / "logs"


def is_legacy(path: Path) -> bool:
    return zipfile.is_zipfile(path)


def check_committed(path: Path) -> None:
    """Under pre-commit, refuse a commit that would leave a side file behind."""
    if os.environ.get("PRE_COMMIT") and path.exists():
        command = ["git", "--literal-pathspecs", "ls-files", "--others", "--exclude-standard"]
        if subprocess.run([*command, "--", path], capture_output=True).stdout:
            raise InputError(f"its side file {path.name} is not in git; add it, or ignore it")


def read_log(notebook: Path, side_file: str, name: str) -> bytes:
    return read_from(find(notebook, side_file, name), name)


def find(notebook: Path, side_file: str, name: str) -> Path:
    """Any side file in the notebook's folder will do, since either may have been renamed."""
    # A notebook may come from anyone, so it cannot name a file in another folder.
    named = notebook.with_name(Path(side_file.replace("\\", "/")).name or "-")
    if _holds(named, name):
        return named
    return side_file_with(name, notebook.parent) or set_aside_with(name) or named


def set_aside_with(name: str) -> Path | None:
    path = folder_of_old_logs() / f"{name}{SIDE_SUFFIX}"
    return path if name.isalnum() and _holds(path, name) else None


def side_file_with(name: str, folder: Path) -> Path | None:
    return next((p for p in sorted(folder.glob(f"*{SIDE_SUFFIX}")) if _holds(p, name)), None)


def read_from(path: Path, name: str) -> bytes:
    """A log's blocks, or an older file's packed log."""
    try:
        if not is_legacy(path):
            return encode(_logs_in(path)[name])
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(f"{name}.gz").file_size > LARGEST_LOG:
                raise InputError(
                    f"the log in {path.name} is over the limit of {LARGEST_LOG / 1e9:g} GB"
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


def _logs_in(path: Path) -> dict[str, str]:
    opening, *parts = _LOG.split(path.read_text("utf-8-sig", "replace"))
    if not opening.startswith(_SIGNATURE):
        raise InputError(f"{path.name} is damaged, or is not nbquiet's")
    if opening.split()[-1] not in ("3", str(_VERSION)):
        raise InputError(f"{path.name} was written by a newer nbquiet; upgrade to read it")
    return {name: log.rstrip() + "\n" for name, log in zip(parts[::2], parts[1::2], strict=True)}


def _holds(path: Path, name: str) -> bool:
    with suppress(InputError):
        return bool(read_from(path, name))
    return False
