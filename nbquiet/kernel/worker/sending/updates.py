"""Thins updates to displays and widgets: what comes too fast waits, and gives way to what follows it."""

from __future__ import annotations

from dataclasses import replace

from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.any_thread.queue_items import Message
from nbquiet.kernel.worker.sending.frame_gate import FrameGate
from nbquiet.unpatched import time

_MOST_GATES = 1000
# At a cell's end, so many updates a second and so many in all may go past a full bucket.
_LAST_RATE, _MOST_LAST = 450, 900


class Updates:
    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend
        # Each update is under the id of its display or its widget.
        self.held: dict[str, Message] = {}
        self._gates: dict[str, FrameGate] = {}

    def add(self, message: Message, now: float) -> None:
        key = message.display_id or message.content["comm_id"]
        if message.kind == "comm_msg" and (earlier := self.held.get(key)):
            old, new = earlier.content["data"], message.content["data"]
            data = {**new, "state": old["state"] | new["state"]}
            message = replace(message, content={**message.content, "data": data})
        self.held[key] = message
        self._send_if_due(key, now)

    def tick(self, now: float) -> None:
        for key in list(self.held):
            if not self._frontend.limit.has_room_for_frames:
                return
            self._send_if_due(key, now)

    def send(self, key: str) -> None:
        if key in self.held:
            self._frontend.forward(self.held[key])
            # The update stays held until it is sent, or another thread could send a later one first.
            del self.held[key]

    def send_displays(self) -> None:
        for key in [key for key, message in self.held.items() if message.display_id]:
            self.send(key)

    def send_last(self) -> None:
        """A cell ends. Newest first, since those are in sight. What there is no time for follows."""
        waits = 0
        for key in reversed(list(self.held)):
            if not self._frontend.limit.has_room(1, 0):
                if (waits := waits + 1) > _MOST_LAST:
                    return
                time.sleep(1 / _LAST_RATE)
            self.send(key)

    def _send_if_due(self, key: str, now: float) -> None:
        if len(self._gates) > _MOST_GATES:
            self._gates = {}
        gate = self._gates.setdefault(key, FrameGate(self._frontend.limit))
        if gate.admits(now):
            gate.release()
            gate.count(self.held[key].size)
            self.send(key)
