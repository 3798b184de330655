"""Past the ceiling, text with no repeats is not worth parsing. Its lines join `other lines`.

A line is still parsed if its like has come before, or if it could be a warning or an error.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..text.words import ALARMS
from .cache import DIGITS, Cache
from .groups import Group
from .labels import stream_of
from .records import Record
from .transcript import Transcript

NOVEL = 1000  # records in a row with a new pattern each, after which a cell is skimmed
_LONGEST = 1000  # bytes
_MOST_SEEN = 50_000
# Letters go to lower case, the signs that redraw a line to NUL, and other signs to a space.
_LETTERS = bytes(
    c if c > 127 else c | 32 if chr(c).isalpha() else 0 if c in b"\r\b\x1b" else 32
    for c in range(256)
)
_SUSPECT = frozenset(word.encode() for word in (*ALARMS, "severe", "w", "e", "f", "c"))


class Skimmer:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._seen: set[int] = set()

    def plain_run(self, lines: Iterable[bytes]) -> list[bytes]:
        """The lines from the first on that need no parsing."""
        run, seen, knows, is_harmless = [], self._seen, self._cache.knows, _SUSPECT.isdisjoint
        for data in lines:
            words = data.translate(_LETTERS, DIGITS)
            if (signature := hash(words)) in seen or len(data) > _LONGEST or 0 in words:
                break
            if b"warning" in words or b"error" in words or not is_harmless(words.split()):
                break
            if knows(data):
                break
            if len(seen) >= _MOST_SEEN:
                seen.clear()
            seen.add(signature)
            run.append(data)
        return run


def add(transcript: Transcript, group: Group, label: int, lines: list[bytes], number: int) -> None:
    """Add skimmed lines to their group. The first of them has `number`."""
    last = []
    for place in range(max(0, len(lines) - group.room), len(lines)):
        record = Record(number + place, stream_of(label), group.line, group, lines[place])
        transcript.place(record, place, place)
        record.distinct = True
        last.append(record)
    group.count += len(lines)
    group.latest = lines[-1]
    transcript.add_routine({group: (len(lines), lambda: last)})
    transcript.advance(len(lines), len(lines), sum(map(len, lines)) + len(lines), group)
