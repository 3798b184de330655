"""The one rate limiter. It has no clock, so its caller tells it the time."""

from __future__ import annotations

import math


class TokenBucket:
    """A bucket starts full, gains `rate` tokens a second, and may owe up to `most_debt`."""

    def __init__(self, rate: float, capacity: float, most_debt: float = math.inf) -> None:
        self._rate, self._capacity, self._most_debt = rate, capacity, most_debt
        self._time = -math.inf
        self.tokens = capacity

    def refill(self, now: float) -> float:
        """Add what has come in since the last refill, and return the tokens."""
        self.tokens = min(self._capacity, self.tokens + (now - self._time) * self._rate)
        self._time = now
        return self.tokens

    def spend(self, tokens: float) -> None:
        self.tokens = max(-self._most_debt, self.tokens - tokens)
