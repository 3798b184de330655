"""What the user has chosen for one cell."""

from __future__ import annotations

import re
from dataclasses import dataclass

from nbquiet.text.terminal import decode, encode, without_escapes

SCREEN = 50  # rows that a reader takes in without scrolling
_PATIENCE = 1.0  # seconds for one line


def compiled(regex: str) -> re.Pattern[str]:
    """A user's regular expression. The `ValueError` for a broken one quotes it."""
    try:
        return re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{regex!r} is not a regular expression: {error}") from None


class Rule:
    """A `keep` or `mute` rule in one cell. Python's own `re` could take hours over one line."""

    def __init__(self, pattern: str, *, is_setting: bool = False) -> None:
        import regex

        self.pattern, self.is_setting = compiled(pattern).pattern, is_setting
        self.has_matched = self.is_set_aside = False
        self._search = regex.compile(pattern).search

    def matches(self, text: str) -> bool:
        try:
            if self.is_set_aside or not self._search(text, timeout=_PATIENCE, concurrent=False):
                return False
        except (TimeoutError, MemoryError):
            self.is_set_aside = True
            return False
        self.has_matched = True
        return True


@dataclass(frozen=True)
class Rules:
    strict: bool = False
    keep_own: bool = False
    keep: tuple[Rule, ...] = ()
    mute: tuple[Rule, ...] = ()
    tracebacks: bool = True
    log_lines: int = 1
    plain_lines: int = 2
    repeats: int = 1
    strict_repeats: int = 1
    max_lines: int = 2000
    max_bytes: int = 500_000
    max_outputs: int = 200

    def showings(self, *, strict: bool) -> int:
        """How many of a plain pattern's first records show."""
        return self.strict_repeats if strict else self.repeats

    def match(self, data: bytes) -> tuple[bool, bool]:
        """Whether a line is kept, and whether it is muted."""
        if not (self.keep or self.mute):
            return False, False
        text = without_escapes(decode(data)).rstrip("\r")
        if any(rule.matches(text) for rule in self.keep):
            return True, False
        return False, any(rule.matches(text) for rule in self.mute)

    def unmuted(self, text: str) -> str:
        """The text without its muted lines."""
        if not self.mute:
            return text
        return "\n".join(line for line in text.split("\n") if not self.match(encode(line))[1])
