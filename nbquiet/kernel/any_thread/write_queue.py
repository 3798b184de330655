"""The queue from the threads that write to the worker.

A write must be safe in any thread, signal handler or finalizer, and must cost next to nothing. So the
queue is a flat list, and one `extend` adds the three `FIELDS` of a write: its source, its parent and
its text. The source of text is a pair of a stream and a writer. Any other item is its own source.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from itertools import groupby
from typing import Any

from nbquiet.kernel.any_thread.queue_items import Message, OriginNote, Parent, Unsent, Writes

FIELDS = 3
ROOM = (
    400_000  # After so many characters a writer wakes the worker, and after as many more it waits.
)

QueueItem = Writes | Message | OriginNote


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
        self.fields += (item, item.parent, "")

    def peek(self, size: int) -> list[QueueItem]:
        """The items in the first `size` fields. Writes that follow one another are joined."""
        sources, parents, texts = (self.fields[field:size:FIELDS] for field in range(FIELDS))
        if not texts:
            return []
        if all(column.count(column[0]) == len(column) for column in (sources, parents)):
            return [_item(sources[0], parents[0], texts)]
        items, at = [], 0
        for (source, parent), run in groupby(zip(sources, parents, strict=True)):
            start, at = at, at + len(list(run))
            items.append(_item(source, parent, texts[start:at]))
        return items

    def take_all(self) -> list[Unsent]:
        items = self.peek(size := len(self.fields))
        del self.fields[:size]
        self.written_ahead = 0
        return [item for item in items if not isinstance(item, OriginNote)]


def _item(source: Any, parent: Parent, texts: list[str]) -> QueueItem:
    if isinstance(source, Message | OriginNote):
        return source
    return Writes(source[0], "".join(texts), parent, source[1], len(texts))
