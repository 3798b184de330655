"""The queue from the threads that write to the worker.

A write must be safe in any thread, signal handler or finalizer, and must cost next to nothing. So the
queue is a flat list, and one `extend` adds the three `FIELDS` of a write: its source, its parent and
its text. A source is a pair of a stream and a writer. An item that is no text is its own writer.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from itertools import compress, count, pairwise
from operator import is_not, itemgetter, ne, or_
from typing import Any

from nbquiet.kernel.any_thread.queue_items import (
    Alternation,
    Message,
    OriginNote,
    Parent,
    Unsent,
    Writes,
)

FIELDS = 3
# After so many characters a writer wakes the worker, and after as many more it waits.
ROOM = 1_200_000

QueueItem = Unsent | OriginNote


class WriteMode(enum.Enum):
    QUEUED = enum.auto()
    DIRECT = enum.auto()  # Text goes the stock way for now.
    RETIRED = enum.auto()  # Text goes the stock way for good.


class WriteQueue:
    def __init__(self) -> None:
        self.fields: list[Any] = []
        self.mode = WriteMode.QUEUED
        self.room = -1  # A writer that finds no room left wakes the worker, or waits for it.
        self.is_worker_woken = False
        self.is_worker_dozing = True  # The worker will not look at the queue unless it is woken.
        self.has_faulted = False  # The running cell has had its notice of a fault.
        self.written_ahead = 0  # The journal's tail file has so many of the fields.
        # `flush` caches its verdicts here, by a text without its digits. Each has the sources that
        # it holds for, and the function that writes to the tail file. Each worker step clears them.
        self.sure_to_fold: dict[bytes, tuple[list[Any], Callable[[int, bytes], bool]]] = {}

    @property
    def is_direct(self) -> bool:
        return self.mode is not WriteMode.QUEUED

    @property
    def is_retired(self) -> bool:
        return self.mode is WriteMode.RETIRED

    def switch(self, mode: WriteMode) -> None:
        if not self.is_retired:
            self.mode = mode

    def put(self, item: Message | OriginNote) -> None:
        self.fields += ((0, item), item.parent, "")

    def peek(self, size: int) -> list[QueueItem]:
        """The items in the first `size` fields. One writer's writes that follow one another are joined."""
        sources, parents, texts = (self.fields[field:size:FIELDS] for field in range(FIELDS))
        if not texts:
            return []
        if all(column.count(column[0]) == len(column) for column in (sources, parents)):
            return [_item(bytes([sources[0][0]]), sources[0][1], parents[0], texts)]
        streams, writers = bytes(map(itemgetter(0), sources)), list(map(itemgetter(1), sources))
        if all(column.count(column[0]) == len(column) for column in (writers, parents)):
            return [_item(streams, writers[0], parents[0], texts)]
        changes = map(or_, map(ne, writers, writers[1:]), map(is_not, parents, parents[1:]))
        return [
            _item(streams[start:stop], writers[start], parents[start], texts[start:stop])
            for start, stop in pairwise([0, *compress(count(1), changes), len(texts)])
        ]

    def take_all(self) -> list[Unsent]:
        items = self.peek(size := len(self.fields))
        del self.fields[:size]
        self.written_ahead = 0
        return [item for item in items if not isinstance(item, OriginNote)]


def _item(streams: bytes, writer: Any, parent: Parent, texts: list[str]) -> QueueItem:
    if isinstance(writer, Message | OriginNote):
        return writer
    if streams.count(streams[0]) == len(streams):
        return Writes(streams[0], "".join(texts), parent, writer, len(texts))
    # As two huge numbers, all the streams are compared with the next ones at once.
    changes = int.from_bytes(streams[1:], "big") ^ int.from_bytes(streams[:-1], "big")
    starts = [0, *compress(count(1), changes.to_bytes(len(streams) - 1, "big"))]
    runs = map(texts.__getitem__, map(slice, starts, [*starts[1:], None]))
    own = bytes(map(streams.__getitem__, starts))
    return Alternation(own, list(map("".join, runs)), parent, writer, len(texts))
