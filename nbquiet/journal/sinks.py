"""Where a journal's frames go: to its file, and to a ring in memory once there is no more room."""

from __future__ import annotations

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import FileIO
from pathlib import Path
from shutil import disk_usage

from nbquiet.journal import format as fmt
from nbquiet.journal.disk_timeout import call_with_timeout
from nbquiet.journal.private_files import make_folder, open_private, write_all
from nbquiet.journal.write_ahead_file import Tail, open_tail
from nbquiet.unpatched import os, time

DISK_TIMEOUT = 3.0  # A folder that takes more seconds than this to answer is not used.
_LOOK_EVERY = 1.0  # The free space is asked for again after so many seconds.


@dataclass(frozen=True)
class Limits:
    """All sizes are in compressed bytes."""

    on_disk: int = 1_000_000_000
    in_memory: int = 32_000_000
    newest: int = 8_000_000
    left_free: int = 1_000_000_000
    compression: int = 1  # This is zlib's level.


class DiskSink:
    """A journal's file and its tail file. Each method raises `OSError` if there is no room."""

    def __init__(self, path: Path, limits: Limits) -> None:
        self.path, self._limits = path, limits
        self.tail: Tail | None = None
        self._file: FileIO | None = None
        self._free, self._next_look = math.inf, 0.0

    def open(self, text_offset: int) -> bool:
        """Open both files if need be. True if the tail file is new, and so empty."""
        if self._file and not os.fstat(self._file.fileno()).st_nlink:
            self._write_anew(self._file)
        if self._file:
            return False
        self._file = FileIO(self.path, "r+")
        self.tail = open_tail(self.path.with_suffix(fmt.TAIL_SUFFIX))
        self.tail.restart(text_offset)
        return True

    def append(self, frames: bytes) -> None:
        assert self._file
        self._check_room(len(frames))
        _append_whole(self._file, frames)

    def append_last(self, frames: bytes) -> None:
        """Add the newest frames of a run that ran out of room, in the room that was set aside."""
        with FileIO(self.path, "r+") as file:
            if file.seek(0, os.SEEK_END) + len(frames) > self._limits.on_disk:
                raise OSError("the file is full")
            self._check_room(len(frames) - self._limits.newest * 2)
            _append_whole(file, frames)

    def close(self) -> None:
        for file in (self._file, self.tail):
            if file:
                with suppress(OSError):
                    file.close()
        self._file = self.tail = None

    def _write_anew(self, deleted: FileIO) -> None:
        make_folder(self.path.parent)
        with open_private(self.path) as copy:
            deleted.seek(0)
            while part := deleted.read(1 << 19):
                write_all(copy, part)
        self.close()

    def _check_room(self, size: int) -> None:
        if time.monotonic() >= self._next_look:
            self._next_look = math.inf  # A disk that is slow to answer is not asked again.
            with suppress(TimeoutError):
                usage = partial(disk_usage, self.path.parent)
                self._free = call_with_timeout(DISK_TIMEOUT / 10, usage).free
                self._next_look = time.monotonic() + _LOOK_EVERY
        self._free -= size
        if self._free < self._limits.left_free + self._limits.newest * 2:
            raise OSError(f"the disk has under {self._limits.left_free / 1e9:g} GB free")


class NewestSink:
    """Holds the newest frames in memory, and pushes out the older ones."""

    def __init__(self, room: int) -> None:
        self.frames: deque[bytes] = deque()
        self.lost = range(0)  # These lines were pushed out.
        self.has_lost_outputs = False
        self._room, self._size = room, 0

    def append(self, frames: bytes, latest: fmt.Position) -> None:
        """`latest` is the position of the newest text."""
        self.frames.append(frames)
        self._size += len(frames)
        while self._size > self._room and len(self.frames) > 3:
            oldest = self.frames.popleft()
            self._size -= len(oldest)
            self.has_lost_outputs |= not {fmt.OUTPUT, fmt.UPDATE}.isdisjoint(fmt.kinds(oldest))
            if gone := fmt.position_in(oldest):
                following = next(filter(None, map(fmt.position_in, self.frames)), latest)
                start = self.lost.start if self.lost else gone.first_line
                self.lost = range(start, following.first_whole_line)

    def empty(self) -> None:
        self.frames, self._size = deque(), 0


def _append_whole(file: FileIO, data: bytes) -> None:
    """Append all of `data` or none of it."""
    end = file.seek(0, os.SEEK_END)
    try:
        write_all(file, data)
    except OSError:
        file.truncate(end)
        raise
