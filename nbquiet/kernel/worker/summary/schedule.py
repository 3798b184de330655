"""When a summary may next be sent. All times here are in seconds.

Updates back off from four a second to one in 2 to 5 seconds, since the server stores every one of them
while the tab is closed. They also have an *allowance* of bytes, to which the cell's text adds. Once that
is spent they come as it refills, and at least once a minute.
"""

from __future__ import annotations

import math

from nbquiet.token_bucket import TokenBucket

LATE_QUIET = 2.0  # A silence of this length ends the output that came after its cell.
_FASTEST, _SETTLED, _LONGEST_GAP = 0.25, 2.0, 5.0
_SETTLING = 20  # The gap between updates grows by a second for each so many seconds of the run.
_BYTES_A_SECOND = 1_000  # A long run sends snapshots at about this rate.
_HEARTBEAT, _SLOW_HEARTBEAT = 15.0, 60.0  # A page has lost contact when it misses two of these.
_ALLOWANCE_RATE, _ALLOWANCE, _PLENTY = 450, 300_000, 100_000  # These make under 2 MB in an hour.
_ENVELOPE = 700  # A message's headers take about so many bytes.
_FIRST_PUSH = 1.0  # A cell that ends sooner brings its log with its last snapshot.
_WIDGET_LOADS = 1.0
_LATE_BYTES_A_SECOND = 40_000
_FIRST_ENDING = 100_000  # A first ending counts for at most so many bytes, since it is sent once.


class Schedule:
    def __init__(self) -> None:
        self.first_sent = self.next_update = self.next_ending = self._last_update = 0.0
        self.heartbeat = math.inf  # A snapshot is due then, even if nothing has changed.
        self.first_push = math.inf  # From then on, snapshots carry lines.
        self._endings = self._text = 0
        self._silence = _HEARTBEAT
        self._allowance = TokenBucket(_ALLOWANCE_RATE, _ALLOWANCE)

    @property
    def has_plenty(self) -> bool:
        return self._allowance.tokens > _PLENTY

    @property
    def is_in_debt(self) -> bool:
        return self._allowance.tokens < 0

    def promise_silence(self) -> float:
        """The longest that a page will have to wait after the snapshot that is about to go."""
        self._silence = _HEARTBEAT if self.has_plenty else _SLOW_HEARTBEAT
        return self._silence

    def earn(self, now: float, text: int) -> None:
        """Note that the cell has written so many bytes in all."""
        self._allowance.spend(self._text - text)
        self._allowance.refill(now)
        self._text = text

    def spend(self, size: int) -> None:
        self._allowance.spend(size + _ENVELOPE)

    def is_ready(self, now: float) -> bool:
        return now >= self.next_update and (
            not self.is_in_debt or now >= self._last_update + self._silence
        )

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
        self._last_update = now
        self.heartbeat = now + self._silence if folds else math.inf
        if now < self.first_push:
            self.heartbeat = min(self.heartbeat, self.first_push)
        if is_first and folds:  # Only a second snapshot tells a page that the first was not saved.
            self.heartbeat = min(self.heartbeat, now + _FASTEST)

    def note_ending(self, now: float, size: int) -> None:
        """A thread may end a cell again and again, so each further ending waits longer."""
        rate = max(_LATE_BYTES_A_SECOND / 2**self._endings, _BYTES_A_SECOND)
        self.next_ending = now + (size if self._endings else min(size, _FIRST_ENDING)) / rate
        self._endings = min(self._endings + 1, 10)
