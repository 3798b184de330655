"""What the user has chosen for one cell."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..text.terminal import decode, without_escapes

SCREEN = 50  # rows that a reader takes in without scrolling


def compiled(regex: str) -> re.Pattern[str]:
    """A user's regular expression. The `ValueError` for a broken one quotes it."""
    try:
        return re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{regex!r} is not a regular expression: {error}") from None


@dataclass(frozen=True)
class Rules:
    strict: bool = False
    keep_own: bool = False
    keep: tuple[re.Pattern[str], ...] = ()
    mute: tuple[re.Pattern[str], ...] = ()
    tracebacks: bool = True
    log_lines: int = 1
    plain_lines: int = 2
    repeats: int = 1
    strict_repeats: int = 1
    max_lines: int = 2000
    max_bytes: int = 500_000
    max_outputs: int = 200

    @property
    def showings(self) -> int:
        """How many of a plain pattern's first records show."""
        return self.strict_repeats if self.strict else self.repeats

    def match(self, data: bytes) -> tuple[bool, bool]:
        """Whether a line is kept, and whether it is muted."""
        if not (self.keep or self.mute):
            return False, False
        text = without_escapes(decode(data)).rstrip("\r")
        if any(regex.search(text) for regex in self.keep):
            return True, False
        return False, any(regex.search(text) for regex in self.mute)
