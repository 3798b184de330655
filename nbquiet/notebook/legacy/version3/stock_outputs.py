"""What a cell contains: the outputs that the stock kernel would have left in it.

Its text is held as the journal's numbered lines, since that is how a page reads it. An *order*
says how those lines and the other outputs make up the cell.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from nbquiet.core.line_labels import DISPLAY, MUTED, stream_of
from nbquiet.packed_log.records import in_form
from nbquiet.text import saved_outputs as saved
from nbquiet.text.mime_bundles import text_of, whole_text
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import decode, encode, without_escapes
from nbquiet.text.tracebacks import shortened

# A step of the order takes text from stream 0 or 1, or is one of these.
NEXT_OUTPUT, BOTH_STREAMS = 2, 3
END = 1 << 40  # No line has so high a number.


@dataclass(slots=True)
class Step:
    """A step that takes text goes up to `line`, and then so many `characters` further."""

    kind: int
    line: int = END
    characters: int = 0


@dataclass
class OutputEntry:
    """An output other than text.

    `clean` also makes one for each stream output, to keep its fields. Its `text` has the
    `form_of` that text, and the next step fills it in.
    """

    output: Saved | None  # It is None once the user has taken it out of the notebook.
    lines: range = range(0)  # These lines of the log are its text.
    text_field: tuple[str, str] | None = None  # As in `Output`.


@dataclass
class LineBatch:
    """Lines that follow one another, without their newlines."""

    first: int
    texts: list[bytes]  # Each is one line, or several that nobody has needed apart yet.
    labels: array[int]
    unended: list[int]  # These lines had no newline.

    @property
    def lines(self) -> list[bytes]:
        if len(self.texts) < len(self.labels):
            self.texts = b"\n".join(self.texts).split(b"\n")
        return self.texts

    @property
    def stop(self) -> int:
        return self.first + len(self.labels)


Place = tuple[str, int]  # It is ("start", 0), ("line", number), ("output", index) or ("end", 0).


@dataclass
class Contents:
    first: int
    lines: list[bytes] = field(default_factory=list)  # Each has its newline, if it had one.
    labels: array[int] = field(default_factory=lambda: array("I"))
    entries: list[OutputEntry] = field(default_factory=list)
    order: list[Step] = field(default_factory=list)

    def add(self, batch: LineBatch) -> None:
        assert batch.first == self.first + len(self.lines)
        self.lines += ended_lines(batch)
        self.labels += batch.labels

    def text_of(self, numbers: range) -> str:
        return decode(b"".join(self.lines[numbers.start - self.first : numbers.stop - self.first]))

    def text(self, *, with_displays: bool) -> str:
        """The log in the order in which it was written, and then each folded traceback."""
        lines, tracebacks = list(self.lines), []
        for entry in self.entries:
            traceback = saved.traceback_of(entry.output or {}) or []
            at = entry.lines.start - self.first
            if with_displays and entry.output and entry.lines and self.labels[at] & MUTED:
                data = saved.data_of(entry.output)
                said = "\n".join(traceback).rstrip() or text_of(data) or whole_text(data)
                lines[at] = encode(f"{said}\n")
            elif not entry.lines and shortened(traceback):
                tracebacks.append(without_escapes("\n".join(traceback).rstrip()) + "\n")
        return decode(b"".join(lines)) + "".join(tracebacks)

    def stock_outputs(self, added: dict[Place, list[Saved]] | None = None) -> list[Saved]:
        """The cell's outputs, with any that were `added` to it, each after its place."""
        added = added or {}
        found = [*added.get(("start", 0), ())]
        for key, run in groupby(self._pieces(added), _stream_key):
            pieces = list(run)
            if key is None:
                found += (piece for piece in pieces if isinstance(piece, dict))
                continue
            texts = [piece for piece in pieces if isinstance(piece, _Text)]
            stream = texts[0].stream
            fields = texts[0].fields
            text = "".join(t.text for t in texts)
            if fields:
                found.append({**fields, "text": in_form(text, fields["text"]["form"])})
            elif text:
                found.append(saved.new_stream(stream, text))
        return [*found, *added.get(("end", 0), ())]

    def _pieces(self, added: dict[Place, list[Saved]]) -> Iterator[Saved | _Text]:
        numbers: dict[int, list[int]] = defaultdict(list)
        for number, label in enumerate(self.labels, self.first):
            numbers[stream_of(label)].append(number)
        streams = [_Stream(self, stream, numbers[stream], added) for stream in range(DISPLAY)]
        entries, fields = enumerate(self.entries), None
        for step in [*self.order, Step(BOTH_STREAMS)]:
            if step.kind == NEXT_OUTPUT:
                index, entry = next(entries)
                fields = entry.output if saved.is_stream_fields(entry.output) else None
                if entry.output and not fields:
                    yield entry.output
                yield from added.get(("output", index), ())
            elif step.kind == BOTH_STREAMS:
                while (stream := min(streams, key=_Stream.next_line)).next_line() < step.line:
                    stop = min(streams[1 - stream.index].next_line(), step.line)
                    yield from stream.take(stop, 0, None)
            else:
                yield from streams[step.kind].take(step.line, step.characters, fields)


class _Text(NamedTuple):
    stream: int
    fields: Saved | None
    text: str


def _stream_key(piece: Saved | _Text) -> object:
    return (piece.stream, id(piece.fields)) if isinstance(piece, _Text) else None


class _Stream:
    """The text of one stream that no step has taken yet."""

    def __init__(
        self, contents: Contents, index: int, numbers: list[int], added: dict[Place, list[Saved]]
    ) -> None:
        self.index, self._numbers, self._added = index, numbers, added
        self._lines = [contents.lines[number - contents.first] for number in numbers]
        self._next = self._characters = 0

    def next_line(self) -> int:
        return self._numbers[self._next] if self._next < len(self._numbers) else END

    def take(self, line: int, characters: int, fields: Saved | None) -> Iterator[Saved | _Text]:
        stop = bisect_left(self._numbers, line, self._next)
        for place in range(self._next, stop) if self._added else ():
            if outputs := self._added.get(("line", self._numbers[place])):
                yield _Text(self.index, fields, self._up_to(place + 1, 0))
                yield from outputs
        text = self._up_to(stop, characters)
        if text or not self._added:
            yield _Text(self.index, fields, text)

    def _up_to(self, stop: int, characters: int) -> str:
        whole = decode(b"".join(self._lines[self._next : stop]))
        start = decode(b"".join(self._lines[stop : stop + 1]))[:characters] if characters else ""
        skip, self._next, self._characters = self._characters, stop, len(start)
        return (whole + start)[skip:]


def ended_lines(batch: LineBatch) -> list[bytes]:
    """Each line with its newline. A line whose text is left out is empty."""
    lines = [
        b"" if x & MUTED else y + b"\n" for x, y in zip(batch.labels, batch.lines, strict=True)
    ]
    for number in batch.unended:
        lines[number - batch.first] = lines[number - batch.first][:-1]
    return lines
