"""The text of one record, whole or abridged."""

from __future__ import annotations

from itertools import pairwise

from nbquiet.text.phrases import plural
from nbquiet.text.shortening import clip, ends_and_causes
from nbquiet.text.terminal import ESC, LF, ROW_WIDTH, decode, encode, screen_rows, without_escapes

STAND_IN = -1  # Text that shows instead of some lines has this index.
Part = tuple[int, bytes]  # A part is a line's index in its record, and the line's text.

_FIRST_ROWS, _LAST_ROWS = 5, 3  # An abridged record shows this much of its two ends.
_CLIPPED = 3 * ROW_WIDTH


def rows_of(data: bytes) -> int:
    if len(data) <= ROW_WIDTH or (data.isascii() and ESC not in data and LF not in data):
        return -(-len(data) // ROW_WIDTH) or 1
    return screen_rows(decode(data))


def mark(lines: int, outputs: int = 0, noun: str = "") -> bytes:
    """The line that stands in a hole."""
    counts = ((lines, "line"), (outputs, noun or "output"))
    return f"⋮ {' and '.join(plural(count, noun) for count, noun in counts if count)}".encode()


class Body:
    # A flood makes many bodies, and most of them keep these defaults.
    ended = True  # The last line had a newline.
    above: tuple[bytes, ...] = ()  # These are the last frames of nested bars that the record ends.
    frames: dict[int, bytes] | None = None  # Lines that redraw themselves are here as written.
    omitted: frozenset[int] = frozenset()  # These are the indexes of muted lines.
    brief: list[Part] | None = None
    shrunk = False  # Only the brief is left.
    is_overdrawn = False  # The line has turned out to be one frame of the outermost of nested bars.

    def __init__(self, data: bytes) -> None:
        self.lines = [data]
        self.size = self.written = len(data) + 1  # `written` also counts overwritten frames.
        self.rows = 1 if self.size <= ROW_WIDTH else rows_of(data)

    def add(self, lines: list[bytes], written: int) -> None:
        self.lines += lines
        self.rows += sum(map(rows_of, lines))
        self.size += sum(map(len, lines)) + len(lines)
        self.written += written

    def parts(self, *, abridged: bool = False) -> list[Part]:
        """The lines to show."""
        if self.brief and (abridged or self.shrunk):
            return self.brief
        parts = [part for part in enumerate(self.lines) if part[0] not in self.omitted]
        return _abridged(parts) if abridged else parts

    def shrink(self) -> None:
        """Let go of all that an excerpt does not need."""
        if not self.shrunk:
            self.brief = None
            self.brief, self.shrunk = self.parts(abridged=True), True
            self.lines = [data for _, data in self.brief]


def _abridged(parts: list[Part]) -> list[Part]:
    parts = [_clipped(*part) for part in parts]
    kept = ends_and_causes([decode(data) for _, data in parts], _FIRST_ROWS, _LAST_ROWS)
    short: list[Part] = []
    for before, place in pairwise([-1, *kept]):
        if left_out := place - before - 1:
            short.append((STAND_IN, mark(left_out)))
        short.append(parts[place])
    return short


def _clipped(index: int, data: bytes) -> Part:
    if rows_of(data) * ROW_WIDTH > _CLIPPED or len(data) > 10 * _CLIPPED:
        return STAND_IN, encode(clip(without_escapes(decode(data)), _CLIPPED))
    return index, data
