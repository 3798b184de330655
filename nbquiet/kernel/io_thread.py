"""Takes in the messages of forked children, which reach the kernel's I/O thread by a pipe.

ipykernel opens a new connection for each one, so a child's messages can overtake each other.
Their ids count up, which is enough to put them back in order.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from nbquiet.kernel.any_thread.compat import Undo
from nbquiet.kernel.any_thread.write_queue import Parent
from nbquiet.unpatched import json

_WAIT = 0.2  # A message waits so many seconds for those before it.
_MOST_WAITS = 50  # While the pipe has a backlog, a message waits up to this many times.
_MOST_CHILDREN = 1000

# Given a message's type, parent, content and child, says whether it is still to be sent.
Admit = Callable[[str, Parent, Any, str], bool]


@dataclass
class _Child:
    expected: int = 0
    early: list[tuple[int, list[bytes]]] = field(default_factory=list)


class ForkedChildren:
    def __init__(self, io_thread: Any, session: Any, admit: Admit) -> None:
        self._session = session
        self._thread, self._admit = io_thread, admit
        self._pipe = getattr(io_thread, "_pipe_in", None)
        self._stock = getattr(io_thread, "_handle_pipe_msg", None)
        self._children: dict[str, _Child] = {}

    def hook(self) -> Undo:
        pipe = self._pipe
        if pipe is None or self._stock is None:
            return lambda: None
        self._thread.schedule(lambda: pipe.on_recv(self._receive))
        return lambda: self._thread.schedule(lambda: pipe.closed() or pipe.on_recv(self._stock))

    def become_child(self) -> None:
        """Count from zero, so that the parent knows which message is the first."""
        self._session.message_count = 0

    def catch_up(self) -> None:
        """Have the I/O thread take in all that has arrived."""

        def take_all() -> None:
            if self._pipe is not None:
                self._pipe.flush()
            for name in list(self._children):
                self._release(name, up_to=None)

        self._thread.schedule(take_all)

    def _receive(self, frames: list[bytes]) -> None:
        try:
            # The name has the child's process id in it.
            name, _, count = _parts(frames, 0)[0]["msg_id"].rpartition("_")
            number = int(count)
        except Exception:  # A message that cannot be understood goes the stock way.
            self._deliver(frames, "")
            return
        if len(self._children) > _MOST_CHILDREN:
            self._children = {key: child for key, child in self._children.items() if child.early}
        child = self._children.setdefault(name, _Child())
        heapq.heappush(child.early, (number, frames))
        self._release(name, up_to=child.expected)
        if child.early:
            self._thread.io_loop.call_later(_WAIT, self._stop_waiting, name, number, 1)

    def _stop_waiting(self, name: str, number: int, waits: int) -> None:
        """Skip the messages before `number`, unless they may be among those yet to be read."""
        child, pipe = self._children.get(name), self._pipe
        if not child or number < child.expected or pipe is None:
            return
        if waits < _MOST_WAITS and not pipe.closed() and pipe.socket.poll(0):
            self._thread.io_loop.call_later(_WAIT, self._stop_waiting, name, number, waits + 1)
        else:
            self._release(name, up_to=number)

    def _release(self, name: str, up_to: int | None) -> None:
        child = self._children.get(name)
        while child and child.early:
            number = child.early[0][0]
            if up_to is not None and number > max(up_to, child.expected):
                return
            child.expected = max(child.expected, number + 1)
            self._deliver(heapq.heappop(child.early)[1], name)

    def _deliver(self, frames: list[bytes], name: str) -> None:
        with suppress(Exception):
            header, parent, content = _parts(frames, 0, 1, 3)
            if frames[0] == self._thread._pipe_uuid:
                if not self._admit(header["msg_type"], parent, content, name):
                    return
        assert self._stock
        self._stock(frames)


def _parts(frames: list[bytes], *places: int) -> list[Any]:
    start = frames.index(b"<IDS|MSG>") + 2  # The parts begin after the signature.
    return [json.loads(frames[start + place].decode("utf-8", "replace")) for place in places]
