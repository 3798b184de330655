"""The *hidden part* of a cell: all that a stock kernel would have left in it, packed as it comes.

Its lines have the numbers that the journal gives them. Each other output is a record, which stands
before the line that ended next. Muted and erased text stays out. The user's clear replaces this object.

JupyterLab applies each `\\r` and `\\b`, but neither reaches back into an earlier output. So where part
of a line was flushed and another output came next, the line is *cut*, and that part stays as it is.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from nbquiet.core.commands import Output
from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.rules import Rules
from nbquiet.journal.format import Cut, display_id_of
from nbquiet.packed_log.line_pages import PAGE_BYTES, Labels, LinePages
from nbquiet.packed_log.records import Record, RecordPages, form_of, in_form, is_text
from nbquiet.text import saved_outputs as saved
from nbquiet.text.lines.whole_texts import Streams
from nbquiet.text.mime_bundles import WIDGET, extent_of, size_of, whole_text
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import BS, CR, decode, encode, overwritten, without_surrogates

_SURROGATE = 0xED  # In UTF-8, each surrogate starts with this byte.
_LONG = 100_000  # An unfinished line lets go of its overwritten frames after so many further bytes.
_FIELDS_SIZE = 100  # A record takes about so many bytes beside its content.


def as_stock_keeps(text: bytes) -> bytes:
    if CR in text or BS in text or _SURROGATE in text:
        return encode(overwritten(without_surrogates(decode(text))))
    return text


class StockText:
    """Text from a file `is_exact`, and stays as it is. No notebook holds a line past `longest`."""

    def __init__(self, stream: int, longest: float, *, is_exact: bool) -> None:
        self._stream, self._longest, self._is_exact = stream, longest, is_exact
        self.is_flushed = True
        self.settled = bytearray()  # Earlier outputs have this much of the unfinished line.
        self._open = bytearray()  # This is the rest of it.
        self._written = 0  # So many bytes were written for that rest.
        self._next_look = _LONG
        # The flushed part of the rest would make this cut, and has so many of its bytes.
        self._flushed: tuple[Cut, int] | None = None

    def write(self, data: bytes) -> bytes:
        """Returns the lines that this text ends."""
        self.is_flushed, end = False, data.rfind(b"\n") + 1
        lines = self._take(data[:end]) if end else b""
        self._written += len(data) - end
        if len(self._open) <= self._longest or CR in data:
            self._open += data[end:]
        if len(self._open) > self._next_look and not self._is_exact:
            self._drop_frames()
        return lines

    def end_line(self) -> bytes:
        return self._take(b"")

    def flush(self, line: int) -> None:
        """Note that the text so far is sent, before the line with this number has ended."""
        self.is_flushed = True
        if self._open:
            self._flushed = Cut(line, self._stream, self._written), len(self._open)

    def cut(self) -> tuple[Cut, int] | None:
        """Another output comes next. Returns the cut that this makes, and its size in a notebook."""
        if not self._flushed:
            return None
        (cut, size), self._flushed = self._flushed, None
        part = self.kept(bytes(self._open[:size]))
        self.settled += part
        self._written -= cut.size
        del self._open[:size]
        return cut, len(part)

    def kept(self, text: bytes) -> bytes:
        return text if self._is_exact else as_stock_keeps(text)

    def _take(self, more: bytes) -> bytes:
        text = self.kept(b"".join([self._open, more]) if self._open else more)
        text = b"".join([self.settled, text]) if self.settled else text
        self.settled, self._open, self._flushed = bytearray(), bytearray(), None
        self._written, self._next_look = 0, _LONG
        return text

    def _drop_frames(self) -> None:
        if (last := self._open.rfind(b"\r")) > 0:
            self._open[:last], self._flushed = self.kept(bytes(self._open[:last])), None
        self._next_look = 2 * len(self._open) + _LONG


class Saving(NamedTuple):
    """The limits are in bytes, and the log counts as it is packed."""

    log: float = math.inf
    outputs: float = math.inf
    is_exact: bool = False  # The outputs come from a file, and must go back into it as they were.


class HiddenPart:
    def __init__(self, saving: Saving, first: int, latest_labels: Callable[[], Labels]) -> None:
        self.saving = saving
        self.lines = LinePages(first, saving.log, latest_labels)
        self.records = RecordPages(saving.outputs)
        self.streams = [
            StockText(stream, saving.log + PAGE_BYTES, is_exact=saving.is_exact)
            for stream in range(DISPLAY)
        ]
        self.figures: list[tuple[int, int]] = []  # Each has its record's number, and its line.
        # Each display id has the number of each of its records, and the lines of that one's text.
        self._named: dict[str, dict[int, range]] = defaultdict(dict)

    @property
    def may_change(self) -> bool:
        """Whether an update could come for a display that the cell does not draw."""
        return any(not self.records.drawn.issuperset(own) for own in self._named.values())

    def has_display(self, name: str) -> bool:
        return name in self._named

    def write(self, streams: Streams, data: bytes) -> None:
        if isinstance(streams, bytes):  # These are whole lines, and no line is open.
            for stream in self.streams:
                stream.is_flushed = False
            self.lines.add(self.streams[0].kept(data))
        elif lines := self.streams[streams].write(data):
            self.lines.add(lines)

    def end_line(self, stream: int) -> None:
        """End a stream's unfinished line, although no newline came."""
        self.lines.add(self.streams[stream].end_line() + b"\n", is_ended=False)

    def flush(self, stream: int) -> list[Cut]:
        """Returns the cut that this makes in the other stream's line, if it makes one."""
        if self.streams[stream].is_flushed:
            return []
        cuts = self.cut(1 - stream)
        self.streams[stream].flush(self.lines.stop)
        return cuts

    def cut(self, stream: int) -> list[Cut]:
        if not (made := self.streams[stream].cut()):
            return []
        cut, size = made
        self.records.add({"line": cut.line, "cut": [stream, size]}, _FIELDS_SIZE)
        return [cut]

    def add_fields(self, fields: Saved) -> None:
        """A file's stream output begins here, and has these fields beside its text."""
        self.records.add({"line": self.lines.stop, "output": fields}, _FIELDS_SIZE)

    def add(self, output: Output, as_saved: Saved, rules: Rules) -> None:
        """Take an output, whose text may be the last few lines."""
        self.update(output.content, rules)  # A display updates those that have its id.
        record, size = _record(output.lines, as_saved, rules)
        kind, ending = output.text_field or ("", "")
        data = as_saved.get("data")
        if record["output"] is as_saved and isinstance(data, dict) and is_text(data.get(kind)):
            # An output whose text is in the log does not hold it a second time.
            rest = {**data, kind: in_form(ending, form_of(data[kind]))}
            record |= {"output": {**as_saved, "data": rest}, "field": kind}
            size = _FIELDS_SIZE + size_of(rest)
        output.number = self.records.add(record, size)
        if output.figure:
            self.figures.append((output.number, output.lines.start))
        if name := display_id_of(output.content):
            self._named[name][output.number] = output.lines

    def update(self, content: dict[str, Any], rules: Rules) -> None:
        named = self._named.get(display_id_of(content), {})
        for number, lines in named.items():
            if lines:
                self.lines.erase(lines)
            named[number] = lines[:0]
            self.records.replace(
                number, *_record(lines[:0], saved.of("display_data", content), rules)
            )


def _record(lines: range, output: Saved, rules: Rules) -> tuple[Record, int]:
    """An output's record, and its size."""
    record: Record = {"line": lines.start, "output": _unmuted(output, rules)}
    data = saved.data_of(record["output"] or {})
    if lines:
        record["lines"] = len(lines)
    elif data and WIDGET not in data:
        record["figure"] = True
    return record, _FIELDS_SIZE + size_of(data) + sum(map(len, saved.traceback_of(output) or ()))


def _unmuted(output: Saved, rules: Rules) -> Saved | None:
    """Markup cannot lose a line and stay sound, so what is left is plain text. A figure goes whole."""
    data = saved.data_of(output) if rules.mute else {}
    texts = [value for kind, value in data.items() if kind.startswith("text/") and value]
    whole = [whole_text(data)] if data and extent_of(data) else []
    if all(rules.unmuted(text) == text for text in (*texts, *whole)):
        return output
    return saved.with_text(output, rules.unmuted(whole[0])) if whole else None
