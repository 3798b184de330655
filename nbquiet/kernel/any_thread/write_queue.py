"""The queue from the threads that write to the worker.

A write must be safe in any thread, signal handler or finalizer, and must cost next to nothing. So the
queue is a flat list, and one `extend` adds the three `FIELDS` of a write: its source, its parent and
its text. A source is a pair of a stream and a writer. An item that is no text is its own writer.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import compress, count, pairwise
from operator import is_not, itemgetter, ne, or_
from typing import Any, NamedTuple

from nbquiet.journal.format import display_id_of
from nbquiet.text.lines.line import Origin

Parent = dict[str, Any]  # A parent is the header of the request that an output answers.


def request_of(parent: Parent) -> str:
    return str(parent.get("msg_id", ""))


@dataclass(eq=False)
class Message:
    """An output other than text, on its way through the worker."""

    kind: str
    content: dict[str, Any]  # The content is a copy, which the user cannot change.
    parent: Parent
    metadata: dict[str, Any]
    size: int
    origin: Origin | None = None  # Only a log record that rich has drawn has an origin.
    is_done: Callable[[], bool] | None = None  # Only a progress bar has this function.
    is_closed: Callable[[], bool] | None = None  # Only a widget has this function.
    site: Hashable = None  # The user's code has displayed it from this place.

    @property
    def display_id(self) -> str:
        return display_id_of(self.content)


@dataclass(eq=False)
class OriginNote:
    """Lines like `line` have this origin, or with none are the user's own prints."""

    line: bytes
    origin: Origin | None
    parent: Parent


class Writes(NamedTuple):
    """Writes that followed one another from one writer, to one stream and one cell."""

    stream: int
    text: str
    parent: Parent
    writer: Hashable = None  # A thread is known by its id, and a forked child by a `str`.
    calls: int = 1


class Alternation(NamedTuple):
    """Writes from one writer to one cell that keep changing their stream. They are handled at once."""

    streams: bytes  # Each text has its stream here.
    texts: list[str]
    parent: Parent
    writer: Hashable
    calls: int

    def apart(self) -> list[Writes]:
        calls = -(-self.calls // len(self.texts))
        runs = zip(self.streams, self.texts, strict=True)
        return [Writes(stream, text, self.parent, self.writer, calls) for stream, text in runs]


Unsent = Writes | Alternation | Message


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
    starts = [0, *compress(count(1), map(ne, streams, streams[1:]))]
    runs = map(texts.__getitem__, map(slice, starts, [*starts[1:], None]))
    own = bytes(map(streams.__getitem__, starts))
    return Alternation(own, list(map("".join, runs)), parent, writer, len(texts))
