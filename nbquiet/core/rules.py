"""What the user has chosen for one cell: its settings, and its `keep` and `mute` rules."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from nbquiet.settings import FoldSettings, Settings
from nbquiet.text.terminal import decode, encode, without_escapes

if TYPE_CHECKING:
    from regex import Pattern

SCREEN = 50  # A reader takes in this many rows without scrolling.

_KINDS = "keep", "mute", "hide", "stop"
_SECONDS_FOR_A_LINE = 1.0
_ESCAPE_OR_BARE_BRACE = re.compile(r"\\[NpP]\{[^}]*\}|\\.|(\{)(?!\d*,?\d*\})")


def compiled(pattern: str) -> Pattern[str]:
    """Compile a user's regular expression, or raise a `ValueError` that quotes it.

    The engine is `regex`, since Python's own `re` cannot be stopped and may take hours over a line.
    """
    import regex

    # `regex` would read `{e}` as a wish for fuzzy matching. In Python it is plain text.
    exact = _ESCAPE_OR_BARE_BRACE.sub(lambda match: r"\{" if match[1] else match[0], pattern)
    try:
        return regex.compile(exact)
    except (regex.error, ValueError, LookupError, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


class Rule:
    """A `keep` or `mute` rule in one cell. A rule that proves too slow is set aside."""

    def __init__(self, pattern: str, *, is_setting: bool = False, file: str = "") -> None:
        self.pattern, self.is_setting, self.file = pattern, is_setting, file
        self.has_matched = self.is_set_aside = False
        self._search = compiled(pattern).search

    @property
    def named(self) -> str:
        return f"{self.pattern} (from {self.file})" if self.file else self.pattern

    def matches(self, text: str) -> bool:
        if self.is_set_aside:
            return False
        try:
            is_found = bool(self._search(text, timeout=_SECONDS_FOR_A_LINE, concurrent=False))
        except (TimeoutError, MemoryError):
            self.is_set_aside = True
            return False
        self.has_matched |= is_found
        return is_found


class Match(enum.IntEnum):
    """Which kind of rule a line matches. `keep` wins over `mute`."""

    NONE = enum.auto()
    KEEP = enum.auto()
    MUTE = enum.auto()
    HIDE = enum.auto()


@dataclass(frozen=True)
class Rules(FoldSettings):
    strict: bool = False
    keep_own: bool = False
    most_rows: int = 0  # If it is set, the text is fitted to about so many rows.
    keep: tuple[Rule, ...] = ()
    mute: tuple[Rule, ...] = ()
    # A project's mute rules hide lines, but the notebook still holds them.
    hide: tuple[Rule, ...] = ()
    stop: tuple[Rule, ...] = ()  # The first line that matches shows, and ends the cell.

    @classmethod
    def of(cls, settings: Settings, *, strict: bool) -> Rules:
        values = {each.name: getattr(settings, each.name) for each in fields(FoldSettings)}
        keep, mute = (
            [Rule(each, is_setting=True, file=settings.project.file_of(verb, each)) for each in own]
            for verb, own in (("keep", settings.keep), ("mute", settings.mute))
        )
        values["mute"] = tuple(rule for rule in mute if not rule.file)
        values["hide"] = tuple(rule for rule in mute if rule.file)
        return cls(**values, strict=strict, keep=tuple(keep), stop=tuple(map(Rule, settings.stop)))

    def stored(self) -> dict[str, Any]:
        """The rules as a journal's header has them."""
        header: dict[str, Any] = vars(self) | {"max_bytes": self.max_bytes}
        del header["max_kb"], header["most_rows"]
        return header | {name: [rule.pattern for rule in header[name]] for name in _KINDS}

    @classmethod
    def from_stored(cls, header: dict[str, Any]) -> Rules:
        values = {each.name: header[each.name] for each in fields(cls) if each.name in header}
        values["max_kb"] = header.get("max_bytes", cls().max_bytes) // 1000
        for name in _KINDS:
            values[name] = tuple(map(Rule, header.get(name, ())))
        return cls(**values)

    def showings(self, *, strict: bool) -> int:
        """How many of a plain pattern's first records show."""
        return self.strict_repeats if strict else self.repeats

    def match(self, data: bytes) -> Match:
        if not (self.keep or self.mute or self.hide):
            return Match.NONE
        text = without_escapes(decode(data)).rstrip("\r")
        if any(rule.matches(text) for rule in self.keep):
            return Match.KEEP
        if any(rule.matches(text) for rule in self.mute):
            return Match.MUTE
        return Match.HIDE if any(rule.matches(text) for rule in self.hide) else Match.NONE

    def stopping(self, data: bytes) -> Rule | None:
        text = without_escapes(decode(data)).rstrip("\r")
        return next((rule for rule in self.stop if rule.matches(text)), None)

    def mutes(self, data: bytes) -> bool:
        return bool(self.mute) and self.match(data) is Match.MUTE

    def unmuted(self, text: str) -> str:
        """The text without its muted lines."""
        if not self.mute:
            return text
        return "\n".join(line for line in text.split("\n") if not self.mutes(encode(line)))
