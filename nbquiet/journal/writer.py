"""Writes one run's journal.

A journal starts in memory, and goes to disk only once `persist` says that it is needed. Text is
*sealed* into compressed segments. Until then a plain tail file holds it, so a crash loses nothing
that was synced. When there is no more room, the start stays and the newest segments are held in
memory, where they push out the ones between.
"""

from __future__ import annotations

from array import array
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from nbquiet.journal import format as fmt
from nbquiet.journal import run_notes, store
from nbquiet.journal.disk import call_with_timeout, read_all, remove
from nbquiet.journal.reader import Reader
from nbquiet.journal.sinks import DISK_TIMEOUT, DiskSink, Limits, NewestSink
from nbquiet.text.lines.whole_texts import Streams
from nbquiet.unpatched import time

SEGMENT_BYTES = 512_000
LIMITS = Limits()


@dataclass
class _Unsealed:
    """The text since the last segment."""

    last: fmt.Position = fmt.START
    # Each stream's open line has so many bytes sealed.
    carried: tuple[int, ...] = fmt.START.carried
    chunks: list[fmt.Chunk] = field(default_factory=list)
    size: int = 0
    synced: int = 0  # The tail file has so many of the chunks.

    @property
    def offset(self) -> int:
        return self.last.offset + self.last.size


class Journal:
    def __init__(self, title: str, directory: Path | None, limits: Limits | None = None) -> None:
        self.header = store.new_header(title)
        self.persisted = self.is_only_copy = False
        self.problem = ""  # This says why the journal is not, or no longer, written to disk.
        self.stored_bytes = self._labelled = 0
        self.label_counts: Counter[int] = Counter()  # So many lines have had each label.
        self._directory, self._limits = directory, limits or LIMITS
        self._text = _Unsealed()
        self._ending: dict[str, Any] = {}  # A run that has ended has these fields in its note.
        # Packets go to `_start` until there is a `_disk`, and to `_newest` once there is no room.
        self._start: list[bytes] = []
        self._disk: DiskSink | None = None
        self._newest: NewestSink | None = None

    @property
    def id(self) -> str:
        return str(self.header["id"])

    @property
    def path(self) -> Path | None:
        return self._disk.path if self._disk else None

    @property
    def note(self) -> run_notes.Note:
        return replace(run_notes.Note.from_header(self.header), **self._ending)

    @property
    def text_bytes(self) -> int:
        return self._text.offset + self._text.size

    @property
    def is_segment_full(self) -> bool:
        return self._text.size >= SEGMENT_BYTES

    @property
    def lost(self) -> range:
        """The lines that there was no room for."""
        return self._newest.lost if self._newest else range(0)

    @property
    def is_all_on_disk(self) -> bool:
        """Whether all that could be stored is in the file."""
        return bool(self._disk) and not (self._newest and self._newest.packets)

    @property
    def has_lost_outputs(self) -> bool:
        return bool(self._newest and self._newest.has_lost_outputs)

    def append(self, streams: Streams, data: bytes, *, written_ahead: bool = False) -> None:
        text = self._text
        chunks = [(streams, data)] if isinstance(streams, int) else fmt.as_mixed(streams, data)
        if written_ahead and text.synced == len(text.chunks):
            text.synced += len(chunks)
        text.chunks += chunks
        text.size += len(data)

    def break_line(self, stream: int) -> None:
        self.append(stream + fmt.BREAK, b"")

    def open_streams(self) -> list[int]:
        """The streams whose last line has not ended."""
        carried = self._text.last._replace(carried=self._text.carried).carried_after(
            self._text.chunks
        )
        return [stream for stream, size in enumerate(carried) if size]

    def write_ahead(self, stream: int, data: bytes) -> bool:
        """Put text in the tail file ahead of its `append`. False if the worker has to do that."""
        disk = self._disk
        if disk is None or (tail := disk.tail) is None:
            return disk is None or self._newest is not None
        if tail.is_remote:
            return False
        try:
            tail.add(stream, data)
        except OSError as error:
            if error.errno is None:
                raise  # A signal handler has raised it, as a `TimeoutError` for example.
            self._run_out_of_room(_reason(error))
        return True

    def sync(self) -> None:
        """Make all appended text survive a crash of this process."""
        disk, text = self._disk, self._text
        if disk and not self._newest and (disk.tail or text.chunks):
            try:
                self._open(disk)
                assert disk.tail
                for stream, data in _merged(text.chunks[text.synced :]):
                    disk.tail.add(stream, data)
            except OSError as error:
                self._run_out_of_room(_reason(error))
            text.synced = len(text.chunks)

    def seal(self, labels: array[int], groups: dict[int, Any]) -> None:
        """Store the appended text, the next lines' labels, and new or changed groups."""
        packets, level = [], self._limits.compression
        if chunks := _merged(self._text.chunks):
            position = self._text.last.following(chunks, self._text.carried)
            packets.append(fmt.text_packet(position, chunks, level))
            self._text = _Unsealed(position, position.carried_after(chunks))
        if groups:
            packets.append(fmt.json_packet(fmt.GROUPS, groups))
        if labels:
            counts = fmt.count_labels(labels)
            packets.append(fmt.labels_packet(self._labelled, labels, counts, level))
            self.label_counts.update(dict(zip(counts[::2], counts[1::2], strict=True)))
            self._labelled += len(labels)
        if packets:
            self._store(b"".join(packets))

    def add(self, *packets: tuple[bytes, object]) -> None:
        """Store packets of JSON. Each is given as its kind and its value."""
        self._store(b"".join(fmt.json_packet(kind, value) for kind, value in packets))

    def change_header(self, changes: dict[str, Any]) -> None:
        if (header := self.header | changes) != self.header:
            self.header = header
            if self._disk:
                self.add((fmt.HEADER, header))

    def persist(self) -> None:
        """Move to disk, if there is a folder to use and that has not been tried yet."""
        was_tried, self.persisted = self.persisted, True
        if was_tried or self._directory is None or self._newest:
            return
        disk = None
        try:
            create = partial(store.create, self._directory, self.header)
            disk = DiskSink(call_with_timeout(DISK_TIMEOUT, create), self._limits)
            self._open(disk)
            disk.append(b"".join([self._opening(), *self._start]))
        except OSError as error:
            self.problem = _reason(error)
            if disk:
                disk.close()
                store.delete(disk.path)
        else:
            self._disk, self._start = disk, []
            run_notes.write(self._directory, self.note)
            if self.is_only_copy:
                store.protect(disk.path)

    def protect(self, is_only_copy: bool) -> None:
        if self._disk:
            (store.protect if is_only_copy else store.release)(self._disk.path)
        self.is_only_copy = is_only_copy

    def close(self, ending: dict[str, Any], **noted: Any) -> None:
        """End a sealed run, with these fields for its note. Appending to it later opens it again."""
        self.add((fmt.END, ending))
        self._ending = {"ended": time.time(), "outcome": ending.get("outcome", ""), **noted}
        if disk := self._disk:
            run_notes.write(disk.path.parent, self.note)
            disk.close()
            with suppress(OSError):
                if self._newest and self._newest.packets:
                    disk.append_last(b"".join(self._newest.packets))
                    self._newest.empty()
            # A file with neither an end nor a tail is known to be cut short.
            remove(disk.path.with_suffix(fmt.TAIL_SUFFIX))

    def discard(self) -> None:
        """Undo `persist`."""
        if disk := self._disk:
            disk.close()
            with suppress(OSError):
                self._start = [read_all(disk.path)[len(fmt.MAGIC) :]]
            store.delete(disk.path)
            run_notes.delete(disk.path.parent, [self.note.name])
        self.persisted, self._disk = False, None

    def reader(self) -> Reader:
        """A view of all that is sealed. Any thread may ask for one."""
        in_memory = [*self._start, *(self._newest.packets if self._newest else ())]
        if path := self.path:
            return Reader(path, b"".join(in_memory))
        return Reader(None, b"".join([self._opening(), *in_memory]))

    def _opening(self) -> bytes:
        return fmt.MAGIC + fmt.json_packet(fmt.HEADER, self.header)

    def _open(self, disk: DiskSink) -> None:
        if disk.open(self._text.offset):
            self._text.synced = 0

    def _run_out_of_room(self, problem: str) -> None:
        self._newest, self.problem = self._newest or NewestSink(self._limits.newest), problem
        if self._disk:
            self._disk.close()

    def _store(self, packets: bytes) -> None:
        self.stored_bytes += len(packets)
        if self._disk and not self._newest:
            if self._is_written(self._disk, packets):
                return
        elif not self._newest and self.stored_bytes > self._limits.in_memory:
            self._run_out_of_room(self.problem or "the log is kept in memory")
        if self._newest:
            self._newest.append(packets, self._text.last)
        else:
            self._start.append(packets)

    def _is_written(self, disk: DiskSink, packets: bytes) -> bool:
        is_written = False
        try:
            if self.stored_bytes > self._limits.on_disk - self._limits.newest * 2:
                raise OSError(f"one run stores at most {self._limits.on_disk / 1e9:g} GB")
            self._open(disk)
            disk.append(packets)
            is_written = True
            if disk.tail and fmt.position_in(packets):
                disk.tail.restart(self._text.offset)
        except OSError as error:
            self._run_out_of_room(_reason(error))
        return is_written


def _merged(chunks: list[fmt.Chunk]) -> list[fmt.Chunk]:
    """The same text in fewer chunks."""
    merged: list[fmt.Chunk] = []
    for stream, run in groupby(chunks, itemgetter(0)):
        if stream >= fmt.BREAK:
            merged.extend(run)
        else:
            merged.append((stream, b"".join(data for _, data in run)))
    return merged


def _reason(error: OSError) -> str:
    return f"the log cannot be written to disk: {error.strerror}" if error.strerror else str(error)
