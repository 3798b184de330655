"""What waits in the queue beside text: an output, or a note on where a log record comes from."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from nbquiet.journal.format import display_id_of
from nbquiet.text.lines.origin import Origin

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
