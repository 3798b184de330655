"""Writes one run's journal.

A journal starts in memory, and goes to disk only once `persist` says that it is needed. Text is
sealed into compressed segments; until then a plain tail file holds it, so a crash loses nothing
that was synced. When there is no more room, the start stays and the newest segments are held in
memory, pushing out the ones between.
"""

from __future__ import annotations

import math
import os
import shutil
from array import array
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import FileIO
from itertools import groupby
from pathlib import Path
from time import monotonic
from typing import Any

from nbquiet.journal import format as fmt
from nbquiet.journal import store
from nbquiet.journal.disk_timeout import call_with_timeout
from nbquiet.journal.reader import Reader
from nbquiet.journal.tail import Tail, open_tail

SEGMENT_BYTES = 512_000
_PATIENCE, _LOOK_EVERY = 3.0, 1.0  # seconds


@dataclass(frozen=True)
class Limits:
    """In compressed bytes."""

    on_disk: int = 1_000_000_000
    in_memory: int = 32_000_000
    newest: int = 8_000_000
    left_free: int = 1_000_000_000
    compression: int = 1  # zlib's level


LIMITS = Limits()


class Journal:
    def __init__(self, title: str, directory: Path | None, limits: Limits | None = None) -> None:
        self.header = store.new_header(title)
        self.id: str = self.header["id"]
        self.persisted = False
        self.is_only_copy = False
        self.path: Path | None = None
        self.problem = ""  # why it is not, or no longer, written to disk
        self.lost = range(0)  # the lines that were pushed out
        self.has_lost_outputs = False
        self.pending_bytes = self.stored_bytes = 0
        self._directory, self._limits = directory, limits or LIMITS
        self._pending: list[fmt.Chunk] = []
        self._synced = 0  # how many of the pending chunks the tail file has
        self._position = fmt.START
        self._carried = fmt.START.carried
        self._labelled = 0
        self._start: list[bytes] = []  # frames, while there is no file
        self._newest: deque[bytes] = deque()
        self._newest_bytes = 0
        self._out_of_room = False
        self._free, self._next_look = math.inf, 0.0  # bytes on the disk, and when to ask again
        self._file: FileIO | None = None
        self._tail: Tail | None = None

    @property
    def text_bytes(self) -> int:
        return self._position.offset + self._position.size + self.pending_bytes

    def append(self, stream: int, data: bytes, *, written_ahead: bool = False) -> None:
        self._pending.append((stream, data))
        self.pending_bytes += len(data)
        if written_ahead and self._synced == len(self._pending) - 1:
            self._synced += 1

    def break_line(self, stream: int) -> None:
        self._pending.append((stream + fmt.BREAK, b""))

    def open_streams(self) -> list[int]:
        """The streams whose last line has not ended."""
        carried = self._position._replace(carried=self._carried).carried_after(self._pending)
        return [stream for stream, size in enumerate(carried) if size]

    def write_ahead(self, stream: int, data: bytes) -> bool:
        """Put text in the tail file ahead of its `append`. False if the tail file is not open."""
        if self._tail is None:
            return self.path is None or self._out_of_room
        if self._tail.is_remote:
            return False
        try:
            self._tail.add(stream, data)
        except OSError as error:
            if error.errno is None:
                raise  # a signal handler's TimeoutError, say
            self.give_up_disk(error)
        return True

    def sync(self) -> None:
        """Make all appended text survive a crash of this process."""
        if self.path and not self._out_of_room and (self._file or self._pending):
            try:
                self._open(self.path)
                assert self._tail
                for chunk in _merged(self._pending[self._synced :]):
                    self._tail.add(*chunk)
            except OSError as error:
                self.give_up_disk(error)
            self._synced = len(self._pending)

    def seal(self, labels: array[int], groups: dict[int, Any], *, repeats: bool = True) -> None:
        """Store the pending text, the next lines' labels, and new or changed groups."""
        frames = []
        if self._pending:
            chunks = _merged(self._pending)
            self._position = self._position.following(chunks, self._carried)
            self._carried = self._position.carried_after(chunks)
            frames.append(
                fmt.text_frame(self._position, chunks, self._limits.compression, repeats=repeats)
            )
        if groups:
            frames.append(fmt.json_frame(fmt.GROUPS, groups))
        if labels:
            frames.append(fmt.labels_frame(self._labelled, labels, self._limits.compression))
            self._labelled += len(labels)
        self._pending, self._synced, self.pending_bytes = [], 0, 0
        if frames:
            self._store(b"".join(frames))

    def add_traceback(self, text: str) -> None:
        self._store(fmt.json_frame(fmt.TRACEBACK, text))

    def change_header(self, changes: dict[str, Any]) -> None:
        if (header := self.header | changes) != self.header:
            self.header = header
            if self.path:
                self._store(fmt.json_frame(fmt.HEADER, header))

    def add_clear(self, cleared: fmt.Cleared) -> None:
        self._store(fmt.json_frame(fmt.CLEAR, cleared))

    def add_widget_edges(self, numbers: list[int]) -> None:
        """Store the lines at which text begins to go to an `Output` widget, or stops."""
        self._store(fmt.json_frame(fmt.WIDGETS, numbers))

    def add_screen(self, in_sight: list[tuple[int, int]] | None) -> None:
        """Store which lines are drawn, or with None that all are."""
        self._store(fmt.json_frame(fmt.SCREEN, in_sight))

    def add_outputs(self, frames: list[tuple[bytes, object]]) -> None:
        """Store outputs, their updates and the flushes between them."""
        self._store(b"".join(fmt.json_frame(kind, value) for kind, value in frames))

    def persist(self) -> None:
        """Move to disk, if there is a folder to use."""
        self.persisted = True
        if self._directory is None or self._out_of_room:
            return
        try:
            path = call_with_timeout(_PATIENCE, partial(store.create, self._directory, self.header))
        except OSError as error:
            self.problem = _reason(error)
            return
        try:
            self._check_room(path, 0)
            self._open(path)
            _append_whole(self._file, b"".join([self._opening(), *self._start]))
        except OSError as error:
            self._close_files()
            store.delete(path)
            self.problem = _reason(error)
        else:
            self.path, self._start = path, []
            if self.is_only_copy:
                store.protect(path)

    def protect(self, is_only_copy: bool) -> None:
        if self.path:
            (store.protect if is_only_copy else store.release)(self.path)
        self.is_only_copy = is_only_copy

    def close(self, ending: dict[str, Any]) -> None:
        """End a sealed run. Appending to it later opens it again."""
        self._store(fmt.json_frame(fmt.END, ending))
        self._close_files()
        self._write_newest()
        if self.path and not self._newest:
            with suppress(OSError):
                self.path.with_suffix(fmt.TAIL_SUFFIX).unlink()

    def _write_newest(self) -> None:
        """Write the newest segments of a run that ran out of room, in the room set aside."""
        if not (self.path and self._newest):
            return
        with suppress(OSError), FileIO(self.path, "r+") as file:
            if file.seek(0, os.SEEK_END) + self._newest_bytes > self._limits.on_disk:
                return
            self._check_room(self.path, self._newest_bytes - self._limits.newest * 2)
            _append_whole(file, b"".join(self._newest))
            self._newest, self._newest_bytes = deque(), 0

    def discard(self) -> None:
        """Undo `persist`."""
        self._close_files()
        if self.path:
            with suppress(OSError):
                self._start = [self.path.read_bytes()[len(fmt.MAGIC) :]]
            store.delete(self.path)
        self.persisted, self.path, self._synced = False, None, 0

    def reader(self) -> Reader:
        """A view of all that is sealed. Any thread may ask."""
        in_memory = [*self._start, *self._newest]
        if self.path:
            return Reader(self.path, b"".join(in_memory))
        return Reader(None, b"".join([self._opening(), *in_memory]))

    def give_up_disk(self, error: OSError) -> None:
        self._out_of_room, self.problem = True, _reason(error)
        self._close_files()

    def _opening(self) -> bytes:
        return fmt.MAGIC + fmt.json_frame(fmt.HEADER, self.header)

    def _store(self, frames: bytes) -> None:
        self.stored_bytes += len(frames)
        if not self._out_of_room:
            if self.path:
                if self._write_frames(self.path, frames):
                    return
            elif self.stored_bytes <= self._limits.in_memory:
                self._start.append(frames)
                return
            else:
                self._out_of_room = True
                self.problem = self.problem or "the journal is kept in memory"
        self._newest.append(frames)
        self._newest_bytes += len(frames)
        while self._newest_bytes > self._limits.newest and len(self._newest) > 3:
            self._push_out(self._newest.popleft())

    def _write_frames(self, path: Path, frames: bytes) -> bool:
        try:
            if self.stored_bytes > self._limits.on_disk - self._limits.newest * 2:
                raise OSError(f"one run stores at most {self._limits.on_disk / 1e9:g} GB")
            self._open(path)
            self._check_room(path, len(frames))
            _append_whole(self._file, frames)
        except OSError as error:
            self.give_up_disk(error)
            return False
        try:
            if fmt.position_in(frames):
                self._restart_tail()
        except OSError as error:
            self.give_up_disk(error)
        return True

    def _push_out(self, frames: bytes) -> None:
        self._newest_bytes -= len(frames)
        self.has_lost_outputs |= any(kind in (fmt.OUTPUT, fmt.UPDATE) for kind in fmt.kinds(frames))
        if gone := fmt.position_in(frames):
            following = next(filter(None, map(fmt.position_in, self._newest)), self._position)
            start = self.lost.start if self.lost else gone.first_line
            self.lost = range(start, following.first_whole_line)

    def _check_room(self, path: Path, size: int) -> None:
        if monotonic() >= self._next_look:
            self._next_look = math.inf  # a disk that is slow to say is not asked again
            with suppress(TimeoutError):
                self._free = call_with_timeout(
                    _PATIENCE / 10, lambda: shutil.disk_usage(path.parent).free
                )
                self._next_look = monotonic() + _LOOK_EVERY
        self._free -= size
        if self._free < self._limits.left_free + self._limits.newest * 2:
            raise OSError(f"the disk has under {self._limits.left_free / 1e9:g} GB free")

    def _open(self, path: Path) -> None:
        if self._file and not os.fstat(self._file.fileno()).st_nlink:  # someone deleted it
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with store.open_private(path) as copy:
                self._file.seek(0)
                while part := self._file.read(SEGMENT_BYTES):
                    store.write_all(copy, part)
            self._close_files()
            self._synced = 0
        if self._file is None:
            self._file = FileIO(path, "r+")
            self._tail = open_tail(path.with_suffix(fmt.TAIL_SUFFIX))
            self._restart_tail()

    def _restart_tail(self) -> None:
        assert self._tail
        self._tail.restart(self._position.offset + self._position.size)

    def _close_files(self) -> None:
        for file in (self._file, self._tail):
            if file:
                with suppress(OSError):
                    file.close()
        self._file = self._tail = None


def _append_whole(file: FileIO | None, data: bytes) -> None:
    """Append all of `data` or none of it."""
    assert file
    end = file.seek(0, os.SEEK_END)
    try:
        store.write_all(file, data)
    except OSError:
        file.truncate(end)
        raise


def _merged(chunks: list[fmt.Chunk]) -> list[fmt.Chunk]:
    merged: list[fmt.Chunk] = []
    for stream, run in groupby(chunks, key=lambda chunk: chunk[0]):
        if stream >= fmt.BREAK:
            merged.extend(run)
        else:
            merged.append((stream, b"".join(data for _, data in run)))
    return merged


def _reason(error: OSError) -> str:
    return f"the journal cannot be written: {error.strerror}" if error.strerror else str(error)
