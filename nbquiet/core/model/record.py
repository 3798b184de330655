"""A record is what is shown or hidden as one: a line with those that continue it, or an output."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.lines.origin import Origin
from nbquiet.text.terminal import ROW_WIDTH, clip, decode, encode, screen_rows, without_escapes

if TYPE_CHECKING:
    from nbquiet.core.model.group import GroupState
    from nbquiet.core.model.open_lines import OpenLine
    from nbquiet.core.series.outliers import Outlier
    from nbquiet.text.lines.line import Line

STAND_IN = -1  # the place of text that is shown instead of lines
Part = tuple[int, bytes]  # a line's place in its record, and its text

_FIRST_ROWS, _LAST_ROWS = 5, 3  # of an abridged record
_CLIPPED = 3 * ROW_WIDTH
_BYTES_A_PLACE = 450  # the more records a group may remember, the larger they may be
_REPRINTS = 12  # nobody compares more printings of one table than this


def rows_of(data: bytes) -> int:
    return 1 if len(data) <= ROW_WIDTH else screen_rows(decode(data))


def mark(lines: int, outputs: int = 0) -> bytes:
    """What stands in a hole."""
    counts = ((lines, "line"), (outputs, "output"))
    return f"⋮ {' and '.join(f'{n:,} {noun}' + 's' * (n != 1) for n, noun in counts if n)}".encode()


@dataclass(eq=False)
class Output:
    """A display, a result or an error, with the fields that Jupyter gives it."""

    kind: str
    content: dict[str, Any]
    source: Any = None  # the driver's own
    size: int = 0  # of what is shown of it
    repeatable: bool = True  # it may be sent a second time
    is_done: Callable[[], bool] | None = None  # only a widget that is a progress bar has this
    short_traceback: list[str] | None = None
    short_text: str | None = None  # is shown in place of a text that is past the ceiling
    origin: Origin | None = None
    is_in_widget: bool = False  # It was meant for an `Output` widget that had no room.
    lines: range = range(0)  # The journal has the output's text as these lines.
    # If those lines are one of its values, this is that MIME type and what follows the last line.
    text_field: tuple[str, str] | None = None
    # The unfinished lines that were written before it, each with its size at that time.
    after: list[tuple[OpenLine, int]] = field(default_factory=list)
    takes_caption: bool = True  # not a widget, since most are bars, nor what has its own heading

    @property
    def is_error(self) -> bool:
        return self.kind in ("error", "pyerr")

    @property
    def is_shortened(self) -> bool:
        return bool(self.short_traceback) or self.short_text is not None


@dataclass(eq=False)
class Table:
    """One printing of a table."""

    heading: GroupState | None
    rows: int = 0
    overlong: bool = False

    @property
    def is_reprinted(self) -> bool:
        return self.heading is not None and self.heading.root.count_in_layout > _REPRINTS


class Record:
    """`number` is that of its first line in the journal.

    `position` counts only what could be shown before it, so neither muted lines nor a bar's frames.
    `own_before` counts the user's own lines among those, `figures_before` the figures, and
    `html_before` the lines of short HTML displays.
    """

    # Most records differ from these in nothing, and a flood makes many.
    position = own_before = figures_before = html_before = 0
    length = 1  # in lines of the journal
    strict = kept = muted = False
    is_full_text = False  # it is the whole text of an output that shows only its start and end
    news = False  # it tells something that its group has not
    outlier: Outlier | None = None  # a number in it was a surprise
    asked_for = False  # by `--keep-own`
    distinct = False  # in spite of its group, it is text of its own
    ended = True  # by a newline
    table: Table | None = None
    output: Output | None = None
    above: tuple[bytes, ...] = ()  # the last frames of the nested bars that it ends
    frames: dict[int, bytes] | None = None  # by place, lines as written that redraw themselves
    omitted: frozenset[int] = frozenset()  # the places of muted lines
    brief: list[Part] | None = None
    shrunk = False  # only its brief is left

    def __init__(
        self, number: int, stream: int, head: Line, group: GroupState, data: bytes
    ) -> None:
        self.number, self.stream, self.head, self.group = number, stream, head, group
        self.lines = [data]
        self.size = self.written = len(data) + 1  # as shown, and with all frames
        self.rows = 1 if self.size <= ROW_WIDTH else rows_of(data)

    @property
    def is_own(self) -> bool:
        """Whether it is the user's output, and no library's log."""
        return self.head.kind is Kind.PLAIN

    @property
    def is_figure(self) -> bool:
        """Whether it is an output that has no lines: a figure, a table, a widget or a result."""
        return self.output is not None and not self.length

    @property
    def is_html(self) -> bool:
        return self.output is not None and "text/html" in self.output.content.get("data", ())

    @property
    def end(self) -> int:
        """The position of the next record."""
        return self.position + (0 if self.muted else self.length or 1)

    def add(self, data: bytes, written: int) -> None:
        self.lines.append(data)
        self.length += 1
        self.rows += rows_of(data)
        self.size += len(data) + 1
        self.written += written

    def parts(self, *, abridged: bool = False) -> list[Part]:
        """The lines to show."""
        if self.brief and (abridged or self.shrunk):
            return self.brief
        parts = [part for part in enumerate(self.lines) if part[0] not in self.omitted]
        if not abridged:
            return parts
        first = _within(parts, _FIRST_ROWS)
        last = _within(parts[: len(first) - 1 : -1], _LAST_ROWS)[::-1] if first else []
        left_out = len(parts) - len(first) - len(last)
        return [*first, *[(STAND_IN, mark(left_out))] * bool(left_out), *last]

    def shrink_if_large(self) -> None:
        self.frames = None
        if self.size > _BYTES_A_PLACE * self.group.max_recent:
            self.shrink()

    def shrink(self) -> None:
        """Let go of all that an excerpt does not need."""
        if not self.shrunk and not self.is_figure:
            self.brief = None
            self.brief, self.shrunk = self.parts(abridged=True), True
            self.lines = [data for _, data in self.brief]


def _within(parts: list[Part], rows: int) -> list[Part]:
    taken: list[Part] = []
    for place, data in parts:
        if rows_of(data) * ROW_WIDTH > _CLIPPED or len(data) > 10 * _CLIPPED:
            place, data = STAND_IN, encode(clip(without_escapes(decode(data)), _CLIPPED))
        rows -= rows_of(data)
        if rows < 0:
            break
        taken.append((place, data))
    return taken
