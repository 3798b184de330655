"""Where a journal's packets go: to its file, and to a ring in memory once there is no more room.

Until text is sealed, a plain *tail* file holds it, so that a crash loses none of it. Copying into a
mapped file costs far less than a system call. But where a file system copies on write or is remote, a
full disk or a lost server would then kill the process with SIGBUS. So a tail is mapped only where
blocks that were written once stay reserved.
"""

from __future__ import annotations

import math
import mmap
import sys
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from io import FileIO
from pathlib import Path
from shutil import disk_usage
from zlib import crc32

from nbquiet.journal import format as fmt
from nbquiet.journal.disk import call_with_timeout, make_folder, open_private, read_all, write_all
from nbquiet.journal.format import TAIL_CHUNK, TAIL_START
from nbquiet.journal.store import hold_lock
from nbquiet.unpatched import os, time

_OVERWRITE_IN_PLACE = ("ext4", "xfs", "tmpfs")
_REMOTE = ("nfs", "fuse", "cifs", "smb", "9p", "lustre", "ceph", "gpfs", "beegfs", "afs")
_STOP, _STOP_SIZE = bytes(TAIL_CHUNK.size), TAIL_CHUNK.size
_pack = TAIL_CHUNK.pack
_GROWTH = 1 << 17
DISK_TIMEOUT = 3.0  # A folder that takes more seconds than this to answer is not used.
_LOOK_EVERY = 1.0  # The free space is asked for again after so many seconds.


class Tail:
    def __init__(self, file: FileIO) -> None:
        self._file = file
        self.is_remote = False  # A write to a remote file may hang where no interrupt reaches it.

    def restart(self, offset: int) -> None:
        """Empty it. The next text stands at `offset` in its run."""
        self._file.seek(0)
        self._file.truncate()
        write_all(self._file, TAIL_START.pack(offset))

    def add(self, stream: int, data: bytes) -> None:
        write_all(self._file, _pack(stream, len(data), crc32(data, stream + 1)) + data)

    def close(self) -> None:
        self._file.close()


class MappedTail(Tail):
    """An empty chunk marks the end."""

    def __init__(self, file: FileIO) -> None:
        super().__init__(file)
        self._end = 0
        self._grow(0)

    def restart(self, offset: int) -> None:
        self._end = TAIL_START.size
        self._map[self._end : self._end + len(_STOP)] = _STOP
        self._map[: self._end] = TAIL_START.pack(offset)

    def add(self, stream: int, data: bytes) -> None:
        chunk = _pack(stream, len(data), crc32(data, stream + 1)) + data + _STOP
        stop = self._end + len(chunk)
        if stop > self._size:
            self._grow(stop)
        self._map[self._end : stop] = chunk
        self._end = stop - _STOP_SIZE

    def close(self) -> None:
        self._map.close()
        super().close()

    def _grow(self, needed: int) -> None:
        size = needed + _GROWTH
        write_all(self._file, bytes(max(0, size - self._file.seek(0, os.SEEK_END))))
        self._map, self._size = mmap.mmap(self._file.fileno(), size), size


def open_tail(path: Path) -> Tail:
    file = open_private(path, "w+")
    hold_lock(file)
    system = _file_system(os.fstat(file.fileno()).st_dev) if sys.platform == "linux" else ""
    if system in _OVERWRITE_IN_PLACE:
        with suppress(OSError):
            return MappedTail(file)
    tail = Tail(file)
    tail.is_remote = system.startswith(_REMOTE)
    return tail


def read_tail(path: Path) -> bytes:
    """A tail's bytes. Nothing if there is none, or if it restarted while it was read."""
    with suppress(OSError), FileIO(path) as file:
        data = file.readall()
        file.seek(0)
        if data.startswith(file.read(TAIL_START.size)):
            return data
    return b""


@cache
def _file_system(device: int) -> str:
    """The type of a device's file system. psutil would ask with `open`, which may be mocked."""
    name = f"{os.major(device)}:{os.minor(device)}"
    with suppress(OSError):
        for mount in read_all(Path("/proc/self/mountinfo")).decode("latin-1").splitlines():
            if mount.split()[2] == name:
                return mount.partition(" - ")[2].split()[0]
    return ""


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

    def append(self, packets: bytes) -> None:
        assert self._file
        self._check_room(len(packets))
        _append_whole(self._file, packets)

    def append_last(self, packets: bytes) -> None:
        """Add the newest packets of a run that ran out of room, in the room that was set aside."""
        with FileIO(self.path, "r+") as file:
            if file.seek(0, os.SEEK_END) + len(packets) > self._limits.on_disk:
                raise OSError("the file is full")
            self._check_room(len(packets) - self._limits.newest * 2)
            _append_whole(file, packets)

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
    """Holds the newest packets in memory, and pushes out the older ones."""

    def __init__(self, room: int) -> None:
        self.packets: deque[bytes] = deque()
        self.lost = range(0)  # These lines were pushed out.
        self.has_lost_outputs = False
        self._room, self._size = room, 0

    def append(self, packets: bytes, latest: fmt.Position) -> None:
        """`latest` is the position of the newest text."""
        self.packets.append(packets)
        self._size += len(packets)
        while self._size > self._room and len(self.packets) > 3:
            oldest = self.packets.popleft()
            self._size -= len(oldest)
            self.has_lost_outputs |= not {fmt.OUTPUT, fmt.UPDATE}.isdisjoint(fmt.kinds(oldest))
            if gone := fmt.position_in(oldest):
                following = next(filter(None, map(fmt.position_in, self.packets)), latest)
                start = self.lost.start if self.lost else gone.first_line
                self.lost = range(start, following.first_whole_line)

    def empty(self) -> None:
        self.packets, self._size = deque(), 0


def _append_whole(file: FileIO, data: bytes) -> None:
    """Append all of `data` or none of it."""
    end = file.seek(0, os.SEEK_END)
    try:
        write_all(file, data)
    except OSError:
        file.truncate(end)
        raise
