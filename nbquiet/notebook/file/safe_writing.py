"""Reading text in whatever encoding it was saved, and replacing files safely."""

from __future__ import annotations

import codecs
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class InputError(Exception):
    """Something is wrong with a file. The message is the cause, in one line."""


def encoding_of(start: bytes) -> tuple[bytes, str]:
    """The byte-order mark, if any, and the encoding of the text that starts so."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return mark, encoding
    sample = start[:200]
    for zeros, others, encoding in ((1, 0, "utf-16-le"), (0, 1, "utf-16-be")):
        if (
            len(sample) > 3
            and sample[zeros::2].count(0) > len(sample) // 3
            and 0 not in sample[others::2]
        ):
            return b"", encoding
    return b"", "utf-8"


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[Path]:
    """A temporary file that takes the place of `path` if all goes well, with its permissions."""
    path = path.resolve()  # a link stays a link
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
            with suppress(OSError):  # some mounts refuse it
                shutil.copymode(model, name)
            with suppress(OSError, AttributeError):
                os.chown(name, model.stat().st_uid, model.stat().st_gid)
        os.replace(name, path)
    finally:
        with suppress(OSError):
            os.unlink(name)
