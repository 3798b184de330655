"""When a summary may next be sent. All times here are in seconds.

Updates back off from four a second to one in 2 to 5 seconds, since the server stores every one of them
while the tab is closed.
"""

from __future__ import annotations

import math

LATE_QUIET = 2.0  # A silence of this length ends the output that came after its cell.
_FASTEST, _SETTLED, _LONGEST_GAP = 0.25, 2.0, 5.0
_SETTLING = 20  # The gap between updates grows by a second for each so many seconds of the run.
_BYTES_A_SECOND = 1_000  # A long run sends snapshots at about this rate.
_HEARTBEAT = 15.0  # A page has lost contact when it misses two of these.
_FIRST_PUSH = 1.0  # A cell that ends sooner brings its log with its last snapshot.
_WIDGET_LOADS = 1.0
_LATE_BYTES_A_SECOND = 40_000
_FIRST_ENDING = 100_000  # A first ending counts for at most so many bytes, since it is sent once.


class Schedule:
    def __init__(self) -> None:
        self.first_sent = self.next_update = self.next_ending = 0.0
        self.heartbeat = math.inf  # A snapshot is due then, even if nothing has changed.
        self.first_push = math.inf  # From then on, snapshots carry lines.
        self._endings = 0

    def begin(self, now: float, *, pushes: bool) -> None:
        if not self.first_sent:
            self.first_sent, self.first_push = now, now + _FIRST_PUSH if pushes else math.inf

    def note_page_may_join(self, now: float) -> None:
        self.heartbeat = now + _WIDGET_LOADS
        self.first_push = min(self.first_push, self.heartbeat)

    def note_update(
        self, now: float, size: int, took: float, *, folds: bool, is_first: bool
    ) -> None:
        gap = min((now - self.first_sent) / _SETTLING, max(_SETTLED, size / _BYTES_A_SECOND))
        self.next_update = now + max(_FASTEST, min(gap, _LONGEST_GAP), 20 * took)
        self.heartbeat = now + _HEARTBEAT if folds else math.inf
        if now < self.first_push:
            self.heartbeat = min(self.heartbeat, self.first_push)
        if is_first and folds:  # Only a second snapshot tells a page that the first was not saved.
            self.heartbeat = min(self.heartbeat, now + _FASTEST)

    def note_ending(self, now: float, size: int) -> None:
        """A thread may end a cell again and again, so each further ending waits longer."""
        rate = max(_LATE_BYTES_A_SECOND / 2**self._endings, _BYTES_A_SECOND)
        self.next_ending = now + (size if self._endings else min(size, _FIRST_ENDING)) / rate
        self._endings = min(self._endings + 1, 10)
