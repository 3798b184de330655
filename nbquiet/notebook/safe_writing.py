"""Replaces a file all at once or not at all, and names what is wrong with one."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class InputError(Exception):
    """Something is wrong with a file. The message is the cause, in one line."""


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[Path]:
    """A temporary file that takes the place of `path` if all goes well, with its permissions."""
    path = path.resolve()  # A link stays a link.
    # A new file takes the mode and the owner of `like`.
    model = path if path.exists() else like
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path.name} is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".nbquiet-", suffix=".tmp")
    os.close(descriptor)
    try:
        yield Path(name)
        with open(name, "r+b") as file:
            os.fsync(file.fileno())
        if model:
            with suppress(OSError):  # Some mounts refuse a change of mode.
                shutil.copymode(model, name)
            with suppress(OSError, AttributeError):
                os.chown(name, model.stat().st_uid, model.stat().st_gid)
        os.replace(name, path)
    finally:
        with suppress(OSError):
            os.unlink(name)
