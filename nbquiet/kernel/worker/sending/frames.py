"""Thins what replaces itself: updates to displays and widgets, and the frames between two clears.

What comes too fast waits, and gives way to what follows it.
"""

from __future__ import annotations

from dataclasses import replace

from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.any_thread.rate_limit import ServerLimit
from nbquiet.kernel.any_thread.write_queue import Message
from nbquiet.text.mime_bundles import is_script
from nbquiet.token_bucket import TokenBucket
from nbquiet.unpatched import time

_BURST, _FRAMES_A_SECOND, _BYTES_A_FRAME = 40.0, 10, 250_000
_FRAME_LASTS, _LONGEST_HELD = 0.15, 1.0  # These are in seconds.
_MOST_GATES = 1000
# At a cell's end, so many updates a second and so many in all may go past a full bucket.
_LAST_RATE, _MOST_LAST = 450, 900


class FrameGate:
    """A burst of frames passes, and then ten a second, or fewer if they are large."""

    def __init__(self, limit: ServerLimit) -> None:
        self._limit, self._frames = limit, TokenBucket(_FRAMES_A_SECOND, _BURST, _BURST)
        self._held_since: float | None = None

    @property
    def is_holding(self) -> bool:
        return self._held_since is not None

    def hold_and_admit(self, now: float) -> bool:
        """Whether a new frame may go out at once. It counts as held until `release` is called."""
        self._held_since = now
        return self._frames.refill(now) >= 1 and self._limit.has_room_for_frames

    def keeps_holding(self, now: float) -> bool:
        """Whether the held frame should still wait. One that no other replaces is drawn after all."""
        if self._held_since is None:
            return False
        age = now - self._held_since
        return age < _FRAME_LASTS or (age < _LONGEST_HELD and self._frames.refill(now) < 1)

    def release(self) -> None:
        """Note that the held frame has gone out."""
        if self.is_holding:
            self._frames.spend(1)
        self._held_since = None

    def count(self, size: int) -> None:
        """Note that the frame has an output of this size."""
        self._frames.spend(size / _BYTES_A_FRAME)


class Burst:
    """VS Code is slow to draw outputs and to erase them. So those that come in a burst wait a moment,
    in which the cell may pass its ceiling, and then they are never sent.
    """

    def __init__(self) -> None:
        self._outputs = TokenBucket(_FRAMES_A_SECOND, _BURST, most_debt=1)
        self._began = self._until = 0.0

    def holds_back(self, now: float) -> bool:
        return now < self._until

    def end(self) -> None:
        self._until = 0.0

    def add(self, now: float) -> None:
        if self._outputs.refill(now) < 1:
            self._began = self._began if self.holds_back(now) else now
            self._until = min(now + _FRAME_LASTS, self._began + 2 * _LONGEST_HELD)
        self._outputs.spend(1)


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
        if is_script(message.content.get("data", {})):  # Each one has to run.
            self.send(key)
        else:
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
        """Send the held updates at a cell's end, newest first. Any left over wait for `tick`."""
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
        if gate.hold_and_admit(now):
            gate.release()
            gate.count(self.held[key].size)
            self.send(key)
