"""The plain file that holds a journal's text until it is sealed, so that a crash loses none of it.

Copying into a mapped file costs far less than a system call. But where a file system copies on write
or is remote, a full disk or a lost server would then kill the process with SIGBUS. So a tail is
mapped only where blocks that were written once stay reserved.
"""

from __future__ import annotations

import mmap
import sys
from contextlib import suppress
from functools import cache
from io import FileIO
from pathlib import Path
from zlib import crc32

from nbquiet.journal.format import TAIL_CHUNK, TAIL_START
from nbquiet.journal.private_files import open_private, read_all, write_all
from nbquiet.journal.store import hold_lock
from nbquiet.unpatched import os

_OVERWRITE_IN_PLACE = ("ext4", "xfs", "tmpfs")
_REMOTE = ("nfs", "fuse", "cifs", "smb", "9p", "lustre", "ceph", "gpfs", "beegfs", "afs")
_STOP, _STOP_SIZE = bytes(TAIL_CHUNK.size), TAIL_CHUNK.size
_pack = TAIL_CHUNK.pack
_GROWTH = 1 << 17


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
