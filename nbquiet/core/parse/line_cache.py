"""Lines that differ only in digits, addresses or hashes share a cheap key, and are parsed once.

The cache is part of the core's definition, not an approximation of it: the first line with a
key speaks for the rest, and the cache is emptied at points that depend only on the text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nbquiet.core.model.records import GroupState
from nbquiet.text.lines.line import Line
from nbquiet.text.lines.origin import Origin
from nbquiet.text.lines.value_masking import DIGITS
from nbquiet.text.terminal import LF

_ADDRESS = re.compile(rb"x(?<=0x)[0-9a-fA-F]+")
# What is left of a hash without its digits.
_HASH = re.compile(rb"[a-f](?<![A-Za-z].)[a-f-]{5,}(?![A-Za-z])")
_HAS_LETTER = re.compile(rb"[A-Za-z]").search
_MOST_LINES, _MOST_BYTES = 6_000, 1_500_000


def cheap_key(data: bytes) -> bytes:
    """The key of one line. For many lines, the keys with the newlines still between them."""
    if 120 in data:  # An address has an x in it.
        data = _ADDRESS.sub(b"x", data)
    return data.translate(None, DIGITS)


def without_hashes(key: bytes) -> bytes:
    """The whole key. It costs more, so it is tried only where the cheap one fails."""
    return _HASH.sub(b"0", key)


def is_ambiguous(key: bytes) -> bool:
    """Whether a key has no letters. Without digits, a row of numbers looks like a blank line."""
    return not _HAS_LETTER(key)


@dataclass(slots=True)
class Parsed:
    """A cached line. `group` is its group while `merges` is current."""

    key: bytes
    line: Line
    group: GroupState | None = None
    merges: int = -1
    folds: bool = False  # The last line with this key was sure to be hidden.


class LineCache:
    def __init__(self) -> None:
        self._lines: dict[bytes, Parsed] = {}
        self._bytes = 0
        self.is_whole = True  # The cache has every form of line that was parsed.
        self._origins: dict[bytes, Origin] = {}
        # For each stream, the label of each key whose lines are routine.
        self.routine: tuple[dict[bytes, str], ...] = ({}, {}, {})
        self.routine_ambiguous = self.routine_hashes = False

    def __iter__(self) -> Iterator[Parsed]:
        return iter(self._lines.values())

    def get(self, data: bytes, key: bytes) -> Parsed | None:
        return self._lines.get(key if len(key) < len(data) else _own_key(data, key))

    def knows(self, data: bytes) -> bool:
        """Whether the line's key is cached, as far as the fast path could tell."""
        key = cheap_key(data)
        return (without_hashes(key) if self.routine_hashes else key) in self._lines

    def peek(self, data: bytes) -> Line:
        """The line, without caching it."""
        key = cheap_key(data)
        parsed = self.get(data, key) or self._lines.get(key := _own_key(data, without_hashes(key)))
        return parsed.line if parsed else Line(data, self._origins.get(key))

    def parse(self, data: bytes, key: bytes) -> Parsed:
        key = _own_key(data, without_hashes(key))
        if parsed := self._lines.get(key):
            return parsed
        self._bytes += len(key)
        if len(self._lines) >= _MOST_LINES or self._bytes > _MOST_BYTES:
            self._lines.clear()
            self.is_whole = False
            self.forget_routine()
            self._bytes = len(key)
        parsed = self._lines[key] = Parsed(key, Line(data, self._origins.get(key)))
        return parsed

    def learn(self, data: bytes, origin: Origin) -> None:
        """From here on, lines like `data` have this origin."""
        key = _own_key(data, without_hashes(cheap_key(data)))
        if len(self._origins) >= _MOST_LINES:
            self._origins.clear()
        self._origins[key] = origin
        self._lines.pop(key, None)
        for table in self.routine:
            table.pop(key, None)

    def add_routine(self, stream: int, parsed: Parsed, label: int) -> None:
        if not parsed.key.endswith(b"\n"):
            self.routine[stream][parsed.key] = chr(label)
            self.routine_hashes |= b"0" in parsed.key
            self.routine_ambiguous |= is_ambiguous(parsed.key)

    def forget_routine(self) -> None:
        for table in self.routine:
            table.clear()
        self.routine_ambiguous = self.routine_hashes = False

    def forget_verdicts(self) -> None:
        self.forget_routine()
        for parsed in self._lines.values():
            parsed.folds = False

    def likely_folds(self, data: bytes) -> bool:
        """Whether `data` is whole lines whose keys folded last time. This is only a guess."""
        if data[-1] != LF:
            return False
        for key in cheap_key(data[:-1]).split(b"\n"):
            parsed = self._lines.get(key) or self._lines.get(key + b"\n")
            parsed = parsed or self._lines.get(without_hashes(key))
            if parsed is None or not parsed.folds:
                return False
        return True


def _own_key(data: bytes, key: bytes) -> bytes:
    """Add a newline to the key of a line with no letter and no digit, to tell it from "12 34"."""
    return key + b"\n" if len(key) == len(data) and is_ambiguous(key) else key
