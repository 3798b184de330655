"""Reads a journal as the stock kernel and JupyterLab would have left its cell.

That is what came after the last clear, with each `\\r` and `\\b` applied, and with each display as
last updated. It reads versions 1 to 3.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from typing import Any

from nbquiet.core.line_labels import DISPLAY, ERASED, MUTED, stream_of
from nbquiet.journal.format import Flush
from nbquiet.journal.label_index import Index
from nbquiet.notebook.legacy.version3.stock_outputs import (
    BOTH_STREAMS,
    NEXT_OUTPUT,
    Contents,
    LineBatch,
    OutputEntry,
    Step,
)
from nbquiet.recording.hidden_part import as_stock_keeps
from nbquiet.text import saved_outputs as saved
from nbquiet.text.lines.whole_texts import Passage, sizes_by_stream
from nbquiet.text.terminal import BS, CR, decode

# A batch has about so many bytes, or fewer in so many lines. More lines at once are slower to pack.
_BATCH, _MOST_LINES = 1_000_000, 16_000
_SURROGATE = 0xED  # In UTF-8, each surrogate starts with this byte.


class Replay:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.first = index.reader.cleared.lines
        self.order: list[Step] = []
        self._ends: tuple[list[tuple[int, Step]], ...] = [], []  # Each step ends at a byte.
        self._replaced: set[int] = set()  # These lines are the text of displays that were updated.

    def contents(self) -> Contents:
        """All of it at once."""
        contents = Contents(self.first, entries=list(self.entries()), order=self.order)
        for batch in self.batches():
            contents.add(batch)
        return contents

    def entries(self) -> Iterator[OutputEntry]:
        for each in self._stored():
            if isinstance(each, OutputEntry):
                if self.index.reader.version < 3:  # It has no flushes, but each output's line.
                    self.order.append(Step(BOTH_STREAMS, each.lines.start))
                self.order.append(Step(NEXT_OUTPUT))
                yield each
                continue
            if self.order and self.order[-1].kind == each.stream:
                self._ends[each.stream].pop()
            else:
                self.order.append(Step(each.stream))
            self._ends[each.stream].append((each.offset, self.order[-1]))

    def batches(self) -> Iterator[LineBatch]:
        reader = self.index.reader
        offsets = reader.cleared.stdout, reader.cleared.stderr
        streams = [_Stream(offset, ends) for offset, ends in zip(offsets, self._ends, strict=True)]
        first = stop = self.first
        texts = list[bytes]()
        unended = list[int]()
        erased = list[int]()
        size = 0
        for passage in self._passages(first):
            number, _, stream, text, ended = passage
            if size > _BATCH or stop - first >= _MOST_LINES or number != stop:
                if texts:
                    yield self._batch(range(first, stop), texts, unended, erased)
                first, size, texts, unended, erased = number, 0, [], [], []
            size, stop = size + len(text) + 1, passage.stop
            is_in_widget = stream != DISPLAY and bisect_right(reader.widget_edges, number) % 2
            if isinstance(stream, bytes) or is_in_widget:
                for each, skipped in sizes_by_stream(stream, text + b"\n" * ended):
                    streams[each].skip(skipped)
                texts.append(text)
            else:
                own = [text] if stream == DISPLAY else streams[stream].take(number, text, ended)
                texts += own or [b""]
                if not own:  # The line goes on later, and has the later number.
                    erased.append(number)
            if not ended:
                unended.append(number)
        if texts:
            yield self._batch(range(first, stop), texts, unended, erased)

    def _passages(self, start: int) -> Iterator[Passage]:
        """Streams that take turns stay together unless their text changes. No flush falls among them."""
        edges = sorted(set(self.index.reader.widget_edges))
        for rest in self.index.reader.passages(start):
            parts = []
            for edge in edges[bisect_right(edges, rest.first) : bisect_left(edges, rest.stop)]:
                head, rest = rest.parted(edge)
                parts.append(head)
            for part in (*parts, rest):
                if isinstance(part.streams, int) or not _may_change(part.text):
                    yield from part.in_parts(_MOST_LINES)
                else:
                    runs = part.runs()
                    yield from (Passage.of(at, own, b"\n".join(x)) for at, own, x, _ in runs)

    def _batch(
        self, numbers: range, texts: list[bytes], unended: list[int], erased: list[int]
    ) -> LineBatch:
        first, index = numbers.start, self.index
        batch = LineBatch(
            first, texts, labels := index.labels_between(first, numbers.stop), unended
        )
        if any(label & MUTED or stream_of(label) == DISPLAY for label in index.stored_labels):
            for place, label in enumerate(labels):
                if stream_of(label) not in index.streams or first + place in self._replaced:
                    erased.append(first + place)
                elif label & MUTED:
                    batch.lines[place] = b""
        for number in erased:
            batch.lines[number - first], labels[number - first] = b"", ERASED
        if index.reader.widget_edges:
            _leave_out_widgets(first, batch.lines, labels, index.reader.widget_edges)
        return batch

    def _stored(self) -> Iterator[OutputEntry | Flush]:
        reader = self.index.reader
        if reader.version == 1:  # It has no outputs, but the text of those that may fold.
            for number, _, line in self.index.select(lambda label: stream_of(label) == DISPLAY):
                display = {"data": {"text/plain": decode(line)}, "metadata": {}}
                yield OutputEntry(
                    {**display, "output_type": "display_data"}, range(number, number + 1)
                )
        for each in reader.outputs(reader.cleared.packets):
            if isinstance(each, Flush):
                yield each
            elif isinstance(each, dict) and not (each.get("is_muted") or each.get("is_in_widget")):
                yield self._entry(each)

    def _entry(self, stored: dict[str, Any]) -> OutputEntry:
        lines = range(stored.get("line", 0), stored.get("line", 0) + stored.get("lines", 0))
        if stored.get("is_updated"):
            self._replaced.update(lines)
            return OutputEntry(saved.of(stored["output_type"], stored), lines[:0])
        field = stored.get("field")
        return OutputEntry(saved.of(stored["output_type"], stored), lines, field and tuple(field))


def _may_change(text: bytes) -> bool:
    return CR in text or BS in text or _SURROGATE in text


class _Stream:
    """Applies `\\r` and `\\b` to one stream. Neither reaches back into an earlier output."""

    def __init__(self, at: int, ends: list[tuple[int, Step]]) -> None:
        self._at, self._ends = at, deque(ends)
        # The unfinished line has a part in earlier outputs, and a part in the current one.
        self._settled = self._open = b""

    def skip(self, size: int) -> None:
        self._at += size

    def take(self, number: int, text: bytes, ended: bool) -> list[bytes]:
        """The same lines as the notebook has them, or none for a line that goes on later."""
        start, ends = self._at, self._ends
        stop = self._at = start + len(text) + ended
        goes_on = not ended and bool(ends) and ends[-1][0] > stop
        is_cut = bool(self._settled or self._open or (ends and ends[0][0] < stop))
        if not (is_cut or goes_on or _may_change(text)):
            return [text]
        text, at, taken = text + b"\n" if ended else text, 0, list[bytes]()
        while ends and ends[0][0] < stop:
            offset, step = ends.popleft()
            taken += self._finished_lines(text[at : (at := max(at, offset - start))])
            self._settled, self._open = self._settled + as_stock_keeps(self._open), b""
            step.line, step.characters = number + len(taken), len(decode(self._settled))
        taken += self._finished_lines(text[at:])
        if not (ended or goes_on):
            taken.append(self._settled + as_stock_keeps(self._open))
            self._settled = self._open = b""
        return taken

    def _finished_lines(self, text: bytes) -> list[bytes]:
        whole, newline, self._open = (self._open + text).rpartition(b"\n")
        if not newline:
            return []
        lines = (self._settled + as_stock_keeps(whole)).split(b"\n")
        self._settled = b""
        return lines


def _leave_out_widgets(
    first: int, lines: list[bytes], labels: array[int], edges: list[int]
) -> None:
    """Empty the lines that were meant for an `Output` widget, which may have erased them since.

    The lines begin at number `first`. Text begins or stops going to a widget at each of the `edges`.
    """
    stop, before = first + len(lines), bisect_right(edges, first)
    inside = ([first] if before % 2 else []) + edges[before : bisect_right(edges, stop - 1)]
    for start, end in zip(inside[::2], [*inside[1::2], stop], strict=False):
        lines[start - first : end - first] = [b""] * (end - start)
        labels[start - first : end - first] = array("I", [ERASED]) * (end - start)
