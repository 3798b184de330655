"""The one gate for frames: those of a cell that clears itself, of an `Output` widget, or of an update."""

from __future__ import annotations

from nbquiet.kernel.any_thread.rate_limit import ServerLimit
from nbquiet.token_bucket import TokenBucket

_BURST, _FRAMES_A_SECOND, _BYTES_A_FRAME = 40.0, 10, 250_000
_FRAME_LASTS, _LONGEST_HELD = 0.15, 1.0  # These are in seconds.


class FrameGate:
    """A burst of frames passes, and then ten a second, or fewer if they are large."""

    def __init__(self, limit: ServerLimit) -> None:
        self._limit, self._frames = limit, TokenBucket(_FRAMES_A_SECOND, _BURST, _BURST)
        self._held_since: float | None = None

    @property
    def is_holding(self) -> bool:
        return self._held_since is not None

    def admits(self, now: float) -> bool:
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
