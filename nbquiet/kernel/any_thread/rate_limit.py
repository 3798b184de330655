"""Estimates how much room the server's rate limit has left.

By default a Jupyter server drops all output once it has passed on 3,000 messages, or 3 MB of stream
text, within 3 seconds. It counts on arrival, which may be late. So this is a bucket half as large
that drains at a third of the rate: whatever fits in it is well within the limit.
"""

from __future__ import annotations

from time import monotonic, sleep

_MESSAGES, _BYTES = 1500, 1_500_000
_DRAINS_IN, _WINDOW = 5.0, 3.0  # seconds
_FULLEST = 6.0  # buckets; the server keeps no more than it can pass on in half a minute
_ENVELOPE = 600  # bytes of headers that count with each piece of stream text
_BURST, _FRAMES_A_SECOND, _BYTES_A_FRAME = 40.0, 10, 250_000
UNCOUNTED = ("status", "execute_input", "comm_open")


class ServerLimit:
    """Any thread may count. A count lost to a race is small beside the margin."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """The server starts afresh whenever the kernel is idle."""
        self._messages = self._bytes = 0.0  # in buckets
        self._time = monotonic()

    def count(self, text: str = "") -> None:
        """Count one message, with its text if it is a stream's."""
        self._drain()
        self._messages = min(self._messages + 1 / _MESSAGES, _FULLEST)
        if text:
            size = len(text.encode("utf-8", "replace")) + _ENVELOPE
            self._bytes = min(self._bytes + size / _BYTES, _FULLEST)

    def has_room(self, messages: int, size: int) -> bool:
        self._drain()
        size += messages * _ENVELOPE
        return self._messages + messages / _MESSAGES <= 1 and self._bytes + size / _BYTES <= 1

    def await_room(self, messages: int) -> None:
        """Wait until the server will pass these on. It has forgotten all else after its window."""
        deadline = monotonic() + _WINDOW
        while not self.has_room(messages, 0) and monotonic() < deadline:
            sleep(0.02)

    @property
    def has_room_for_frames(self) -> bool:
        """Whether frames may go out, which leave half of the room for all else."""
        self._drain()
        return max(self._messages, self._bytes) < 0.5

    def _drain(self) -> None:
        now = monotonic()
        drained, self._time = (now - self._time) / _DRAINS_IN, now
        self._messages, self._bytes = (
            max(0, self._messages - drained),
            max(0, self._bytes - drained),
        )


class Pace:
    """Of one animation's frames. A burst passes, then ten a second, or fewer if they are large."""

    def __init__(self) -> None:
        self._frames, self._time = _BURST, 0.0

    def allows(self, now: float) -> bool:
        self._frames = min(_BURST, self._frames + (now - self._time) * _FRAMES_A_SECOND)
        self._time = now
        return self._frames >= 1

    def spend(self, frames: int, size: int = 0) -> None:
        self._frames = max(-_BURST, self._frames - frames - size / _BYTES_A_FRAME)
