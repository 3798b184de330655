"""Past the ceiling, text with no repeats is not worth parsing. Its lines join `other lines`.

A line is still parsed if one with its letters has come before, or if it could be a warning or an error.
On the way to the ceiling such text shows line by line, and only samples of it are parsed: enough
to learn a message whose words vary, which ends the run of new patterns.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice, takewhile

from nbquiet.core.model.records import GroupState, Record
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.parse.line_cache import LineCache
from nbquiet.text.lines.value_masking import ALARMS, DIGITS

NOVEL = 1000  # A cell is skimmed once so many records in a row have had a new pattern each.
# Below the ceiling it takes fewer new patterns, and six lines in sixty are still parsed.
_NOVEL_BELOW, _SAMPLE, _SAMPLE_EVERY = 300, 6, 60
_LONGEST = 1000  # A line of more bytes than this is always parsed.
_MOST_SEEN = 50_000
_AT_ONCE = 250  # At most so many lines are judged together.
# Letters go to lower case, the signs that redraw a line to NUL, and other signs to a space.
_LETTERS = bytes(
    c if c > 127 or c == 10 else c | 32 if chr(c).isalpha() else 0 if c in b"\r\b\x1b" else 32
    for c in range(256)
)
_MAY_BE_LOG = re.compile(rb"[:|\[]|INFO|DEBUG|^\s").search
_SUSPECT = frozenset(word.encode() for word in (*ALARMS, "severe", "w", "e", "f", "c"))


class Skimmer:
    """A line's *signature* is the hash of its letters."""

    def __init__(self, cache: LineCache) -> None:
        self._cache = cache
        self._seen: set[int] = set()
        # These signatures are of lines that were parsed before the skimming began.
        self._parsed: set[int] | None = None

    def plain_run(self, lines: Iterable[bytes]) -> list[bytes]:
        """The lines from the first on that need no parsing."""
        if self._parsed is None:
            self._parsed = {hash(_letters(parsed.key).rstrip(b"\n")) for parsed in self._cache}
        run, rest, size = list[bytes](), iter(lines), 1
        while some := list(islice(rest, size)):
            if not self._takes(some):
                return run + list(takewhile(lambda line: self._takes([line]), some))
            run += some
            size = min(2 * size, _AT_ONCE)
        return run

    def spares(self, line: bytes, new_patterns_in_a_row: int) -> bool:
        """Whether a line below the ceiling needs no parsing, after so many with a new pattern."""
        if (
            new_patterns_in_a_row < _NOVEL_BELOW
            or new_patterns_in_a_row % _SAMPLE_EVERY < _SAMPLE
            or self._cache.knows(line)
        ):
            return False
        return not _MAY_BE_LOG(line) and self._takes([line])

    def _takes(self, lines: list[bytes]) -> bool:
        """All of the lines or none. The result is the same as if they had come one by one."""
        words, seen = _letters(b"\n".join(lines)), self._seen
        if (
            0 in words
            or b"warning" in words
            or b"error" in words
            or max(map(len, lines)) > _LONGEST
        ):
            return False
        signatures = set(map(hash, words.split(b"\n")))
        if len(signatures) < len(lines) or not signatures.isdisjoint(seen):
            return False
        if not (signatures.isdisjoint(self._parsed or ()) and _SUSPECT.isdisjoint(words.split())):
            return False
        if self._cache.routine_hashes and any(map(self._cache.knows, lines)):
            return False
        if len(seen) + len(lines) > _MOST_SEEN:
            if len(lines) > 1:
                return False
            seen.clear()
        seen |= signatures
        return True


def _letters(data: bytes) -> bytes:
    return data.translate(_LETTERS, DIGITS)


def add(
    transcript: Transcript, group: GroupState, stream: int, lines: list[bytes], number: int
) -> None:
    """Add skimmed lines to their group. The first of them has `number`."""
    last = []
    for place in range(max(0, len(lines) - group.recent.most), len(lines)):
        record = Record(number + place, stream, group.line, group, lines[place])
        transcript.place(record, place, place)
        record.distinct = True
        last.append(record)
    group.count += len(lines)
    group.latest = lines[-1]
    transcript.add_routine({group: (len(lines), lambda: last)})
    transcript.advance(len(lines), len(lines), sum(map(len, lines)) + len(lines), group)
