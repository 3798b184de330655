"""When a summary may next be sent. All times here are in seconds.

Updates back off from four a second to one in two seconds. They also have one *budget* of bytes, which
grows with time and with the cell's output, since a server stores them all while the tab is closed. Once
it is spent they come less often. A *reserve* is kept for the update after a pause in the output.
"""

from __future__ import annotations

from typing import NamedTuple

from nbquiet.token_bucket import TokenBucket

LATE_QUIET = 2.0  # A silence of this length ends the output that came after its cell.
_FASTEST, _SETTLED, _PAUSE = 0.25, 2.0, 1.2
_SETTLING = 20  # The gap between updates grows by a second for each so many seconds of the run.
# An update waits so many times as long as the last one took to make: at first, and once settled.
_SHARE, _SETTLED_SHARE = 20, 120
_HEARTBEAT = 15.0  # An update comes after this long, even if nothing has changed.
_ENVELOPE = 700  # A message's headers take about so many bytes.
_CAPACITY = 50_000_000


class Budget(NamedTuple):
    """In bytes."""

    start: int
    rate: int  # So much is added each second.
    times_output: int  # The cell's output adds so many times its size.
    reserve: int


USUAL = Budget(2_000_000, 4500, 3, 500_000)  # This makes under 20 MB in an hour.
FRUGAL = Budget(300_000, 430, 1, 30_000)  # This makes under 2 MB, for hosts that keep all they get.


class Schedule:
    def __init__(self, budget: Budget, now: float) -> None:
        self._budget, self._bucket = budget, TokenBucket(budget.rate, _CAPACITY)
        self._bucket.refill(now)
        self._bucket.tokens = budget.start
        self._output = 0
        self.first_update = self.next_update = self._last_update = 0.0

    @property
    def has_plenty(self) -> bool:
        return self._bucket.tokens > 2 * self._budget.reserve

    def earn(self, now: float, output: int) -> None:
        """Note that the cell has output so many bytes in all."""
        self._bucket.spend(self._budget.times_output * min(0, self._output - output))
        self._bucket.refill(now)
        self._output = output

    def spend(self, size: int) -> None:
        self._bucket.spend(size + _ENVELOPE)

    def due(self, now: float, last_output: float, *, has_changed: bool) -> float:
        """The time of the next update, unless the cell outputs more before then."""
        usual = max(self.next_update, now + self.seconds_until(self._budget.reserve))
        if not has_changed:
            return max(usual, self._last_update + _HEARTBEAT)
        after_pause = max(last_output + _PAUSE, self._last_update + _FASTEST)
        return min(usual, max(after_pause, now + self.seconds_until(0)))

    def seconds_until(self, tokens: int) -> float:
        return max(0, tokens - self._bucket.tokens) / self._budget.rate

    def longest_silence(self, size: int) -> float:
        """How long a page may have to wait after an update of this size."""
        return max(_HEARTBEAT, self.seconds_until(self._budget.reserve + size))

    def note_update(self, now: float, took: float) -> None:
        self.first_update = self.first_update or now
        gap = min((now - self.first_update) / _SETTLING, _SETTLED)
        share = max(_SHARE, _SETTLED_SHARE * gap / _SETTLED)
        self.next_update = now + max(_FASTEST, gap, share * took)
        self._last_update = now
