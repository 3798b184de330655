"""What `fold` is given. A *record* shows or folds as one: a line with its further lines, or an output."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from nbquiet.core.commands import Output
from nbquiet.core.rules import Match
from nbquiet.text.lines.known_tools import ERROR, Kind
from nbquiet.text.lines.line import Line
from nbquiet.text.lines.value_masking import is_failure, letters_in, tokens_of
from nbquiet.text.numbers.fields import Form, form_of
from nbquiet.text.shortening import clip, ends_and_causes, plural
from nbquiet.text.terminal import (
    ESC,
    LF,
    ROW_WIDTH,
    decode,
    encode,
    plain_text,
    screen_rows,
    without_escapes,
)

FEW = 5  # So many records of one pattern are no repeats yet.
WILD = "\0"  # This stands for a word that varies.
STAND_IN = -1  # Text that shows instead of some lines has this index.
Part = tuple[int, bytes]  # A part is a line's index in its record, and the line's text.

_FIRST_ROWS, _LAST_ROWS = 5, 3  # An abridged record shows this much of its two ends.
_SEARCHED = 100  # A failure is looked for in so many of a record's lines.
_CLIPPED = 3 * ROW_WIDTH


@dataclass(eq=False)
class Key:
    """All the lines that need not be told apart. The first was parsed, and speaks for the rest."""

    line: Line
    example: bytes = b""
    is_catch_all: bool = False  # Its lines share no message. There was no room to parse each.
    id: int = -1  # A key gets its id when it first heads a record. Labels have this number.
    # A stand-in for lines whose words vary has only these words, in lower case, in all of them.
    fixed: frozenset[bytes] | None = None

    @cached_property
    def words(self) -> tuple[str, ...]:
        return self._with_wild(self.line.words)

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        """Unlike its words, these include signs, and the words inside a name or a path."""
        return self._with_wild(tokens_of(self.line.text[self.line.start :]))

    @cached_property
    def numbers(self) -> Form:
        """What its numbers are."""
        return form_of(plain_text(self.example))

    @cached_property
    def is_noise(self) -> bool:
        """Whether its lines are a library's log, or its prints or bars that have no step or metric."""
        if self.line.is_the_users or self.line.kind is not Kind.PLAIN:
            return not self.line.is_the_users
        return not (self.line.counts_steps or self.numbers.metrics)

    def _with_wild(self, words: tuple[str, ...]) -> tuple[str, ...]:
        if (fixed := self.fixed) is None:
            return words
        return tuple(x if fixed.issuperset(next(letters_in([encode(x)]))) else WILD for x in words)


NO_TEXT = Key(Line(b"an output"))


class Offset(NamedTuple):
    """What comes before some point. Muted lines and a bar's frames are left out."""

    position: int = 0  # This counts the lines and the figures.
    own: int = 0  # This counts the user's own lines.
    figures: int = 0
    html: int = 0  # This counts the lines of HTML displays.


class Standing(enum.IntEnum):
    """How odd the oddest number in a line is."""

    ODD = 1
    WORST = 2


@dataclass(eq=False, slots=True)
class Record:
    """A record has `length` lines in the journal, and the first of them has its `number`."""

    number: int
    before: Offset
    stream: int
    key: Key
    lines: list[bytes]  # A line that redraws itself has only its last frame here.
    length: int = 0
    rows: int = 0
    size: int = 0
    written: int = 0  # Unlike `size`, this counts the overwritten frames too.
    match: Match = Match.NONE
    strict: bool = False  # It was written under `%%quiet`.
    asked_for: bool = False  # `--keep-own` asks for it.
    # Each key of a further line says whether a new line in its place would change the message.
    details: Mapping[Key, bool] = field(default_factory=dict)
    output: Output | None = None
    is_full_text: bool = False  # It is the whole text of an output that shows only its ends.
    omitted: frozenset[int] = frozenset()  # These are the indexes of muted lines.
    brief: list[Part] | None = None  # It shows like this if it is abridged.
    is_shrunk: bool = False  # Only the brief is left of it.
    is_ended: bool = True  # The last line had a newline.
    frames: list[bytes] | None = None  # If a line redraws itself, the lines are here as written.
    above: tuple[bytes, ...] = ()  # These are the last frames of nested bars that the record ends.
    is_overdrawn: bool = False  # The line is one frame of the outermost of nested bars.

    # `fold` asks for these so often that they are worked out once.
    head: Line = field(init=False)
    position: int = field(init=False)
    order: tuple[int, int] = field(init=False)  # It stays the same when the record gains lines.
    is_own: bool = field(init=False)  # It is the user's output, and no library's log.
    _short: list[Part] | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        self.head, self.position = self.key.line, self.before.position
        self.order, self.is_own = (self.number, self.position), self.head.kind is Kind.PLAIN

    @property
    def end(self) -> int:
        """The position of the next record."""
        return self.position + (self.length - len(self.omitted) or 1)

    @property
    def is_figure(self) -> bool:
        """Whether the record is an output with no lines: a figure, a table, a widget or a result."""
        return self.output is not None and not self.length

    @property
    def is_data(self) -> bool:
        return self.output is not None and self.output.is_data

    @property
    def is_error(self) -> bool:
        return self.output is not None and self.output.is_error

    @property
    def failure(self) -> bytes:
        """The first line that reports a failure, if any does."""
        if self.head.level >= ERROR or self.is_error:
            return b"".join(self.lines[:1]) or b"an error"
        lines = self.lines[:_SEARCHED] if self.is_own else ()
        return next((line for line in lines if is_failure(decode(line[:300]))), b"")

    def parts(self, *, abridged: bool = False) -> list[Part]:
        """The lines to show."""
        if self.brief and (abridged or self.is_shrunk):
            return self.brief
        if abridged:
            self._short = self._short or _abridged(self.parts())
            return self._short
        return [part for part in enumerate(self.lines) if part[0] not in self.omitted]


def rows_of(data: bytes) -> int:
    if len(data) <= ROW_WIDTH or (data.isascii() and ESC not in data and LF not in data):
        return -(-len(data) // ROW_WIDTH) or 1
    return screen_rows(decode(data))


def mark(lines: int, outputs: int = 0, noun: str = "") -> bytes:
    """The line that stands in a hole."""
    counts = ((lines, "line"), (outputs, noun or "output"))
    return f"⋮ {' and '.join(plural(count, noun) for count, noun in counts if count)}".encode()


def figures_between(earlier: Record, later: Record) -> int:
    return later.before.figures - earlier.before.figures - earlier.is_figure


def hole_between(earlier: Record, later: Record) -> int:
    """How many lines to mark as missing between two records that show."""
    if later.position <= earlier.end:
        return 0
    lines = later.position - earlier.end - figures_between(earlier, later)
    own_between = (
        later.before.own - earlier.before.own - earlier.length * (not earlier.key.is_noise)
    )
    is_noise = own_between <= 0 and not (earlier.key.is_noise and later.key.is_noise)
    is_noise |= earlier.asked_for or later.asked_for
    # A mark is an output too, and one between every two figures would double a cell's outputs.
    if earlier.is_figure and later.is_figure:
        is_noise |= later.before.html - earlier.before.html == lines
    return 0 if is_noise else lines


def _abridged(parts: list[Part]) -> list[Part]:
    parts = [_clipped(*part) for part in parts]
    texts = [decode(data) for _, data in parts]
    failures = islice((at for at, text in enumerate(texts) if is_failure(text)), FEW)
    kept = sorted({*ends_and_causes(texts, _FIRST_ROWS, _LAST_ROWS), *failures})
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
