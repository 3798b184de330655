"""The journal folder's files. Only their owner may read them, and a network disk may never answer."""

from __future__ import annotations

import _thread
import errno
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import TypeVar

from nbquiet.unpatched import os

T = TypeVar("T")

# Each thread that is waiting for a disk has the thread that asks for it here.
askers: dict[int, int] = {}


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


def call_with_timeout(seconds: float, ask: Callable[[], T]) -> T:
    """What `ask` returns or raises, or else a `TimeoutError`. It then goes on by itself."""
    answer: Future[T] = Future()

    def work() -> None:
        try:
            answer.set_result(ask())
        except Exception as error:
            answer.set_exception(error)

    # `Thread.start` would wait for the new thread without a limit, and a finalizer can block that.
    askers[_thread.get_ident()] = _thread.start_new_thread(work, ())
    try:
        if not wait([answer], seconds).done:
            raise TimeoutError(errno.ETIMEDOUT, "its folder does not answer")
        return answer.result()
    finally:
        askers.pop(_thread.get_ident(), None)
