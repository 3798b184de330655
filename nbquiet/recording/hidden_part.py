"""The *hidden part* of a cell: all that a stock kernel would have left in it, packed as it comes.

Its lines have the numbers that the journal gives them. Each other output is a record, which stands
before the line that ended next. Muted and erased text stays out. The user's clear replaces this object.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.output import Output
from nbquiet.core.rules import Rules
from nbquiet.journal.format import Cut, display_id_of
from nbquiet.packed_log.line_pages import PAGE_BYTES, Labels, LinePages
from nbquiet.packed_log.record_pages import RecordPages
from nbquiet.packed_log.records import Record, form_of, in_form, is_text
from nbquiet.recording.stock_text import StockText
from nbquiet.text import saved_outputs as saved
from nbquiet.text.lines.interleaving import Streams
from nbquiet.text.mime_bundles import WIDGET, extent_of, size_of, whole_text
from nbquiet.text.saved_outputs import Saved

_FIELDS_SIZE = 100  # A record takes about so many bytes beside its content.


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
