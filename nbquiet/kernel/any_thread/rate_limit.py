"""Estimates how much room the server's rate limit has left.

By default a Jupyter server drops all output once it has passed on 3,000 messages, or 3 MB of stream
text, within 3 seconds. It counts them on arrival, which may be late. So the buckets here are half as
large, and refill at a third of the rate. Whatever fits in them is well within the limit.
"""

from __future__ import annotations

from nbquiet.token_bucket import TokenBucket
from nbquiet.unpatched import time

_MESSAGES, _BYTES = 1500, 1_500_000
_SECONDS_TO_REFILL, _WINDOW = 5.0, 3.0
# The server keeps no more than it can pass on in half a minute, which is six buckets.
_MOST_DEBT = 5
_ENVELOPE = 600  # So many bytes of headers count with each piece of stream text.
UNCOUNTED = ("status", "execute_input", "comm_open")


class ServerLimit:
    """A count that is lost to a race between threads is small beside the margin."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Start afresh, as the server does whenever the kernel is idle."""
        self._messages, self._bytes = (
            TokenBucket(size / _SECONDS_TO_REFILL, size, _MOST_DEBT * size)
            for size in (_MESSAGES, _BYTES)
        )

    def count(self, text: str = "") -> None:
        """Count one message, with its text if it is a stream's."""
        self._room()
        self._messages.spend(1)
        if text:
            self._bytes.spend(len(text.encode("utf-8", "replace")) + _ENVELOPE)

    def has_room(self, messages: int, size: int) -> bool:
        message_room, byte_room = self._room()
        return messages <= message_room and size + messages * _ENVELOPE <= byte_room

    def await_room(self, messages: int) -> None:
        """Wait until the server will pass these on. After its window it has forgotten all else."""
        deadline = time.monotonic() + _WINDOW
        while not self.has_room(messages, 0) and time.monotonic() < deadline:
            time.sleep(0.02)

    @property
    def has_room_for_frames(self) -> bool:
        """Whether an animation may go on. It leaves half of the room for other output."""
        message_room, byte_room = self._room()
        return 2 * message_room > _MESSAGES and 2 * byte_room > _BYTES

    def _room(self) -> tuple[float, float]:
        now = time.monotonic()
        return self._messages.refill(now), self._bytes.refill(now)
