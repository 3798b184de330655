"""Reads a journal as the stock kernel and JupyterLab would have left its cell.

That is what came after the last clear, with each `\\r` and `\\b` applied, and with each display as
last updated. The lines come in batches, so memory does not follow the size of the log.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from nbquiet.core.line_labels import DISPLAY, ERASED, MUTED, leave_out_widgets, stream_of
from nbquiet.journal.format import Flush
from nbquiet.journal.label_index import Index
from nbquiet.journal.passage import Passage
from nbquiet.notebook.contents.stock_outputs import (
    BOTH_STREAMS,
    END,
    NEXT_OUTPUT,
    Contents,
    LineBatch,
    OutputEntry,
    Step,
)
from nbquiet.text.lines.interleaving import sizes_by_stream
from nbquiet.text.terminal import BS, CR, decode, encode, overwritten, without_surrogates

# A batch has about so many bytes, or fewer in so many lines. More lines at once are slower to pack.
_BATCH, _MOST_LINES = 1_000_000, 16_000
_FIELDS = ("data", "ename", "evalue", "execution_count", "metadata", "output_type", "traceback")
_SURROGATE = 0xED  # In UTF-8, each surrogate starts with this byte.


class Replay:
    """Read all of `entries` first. The `order` is whole once all `batches` have been read too.

    Given the `outputs` of a file, it takes them and their text exactly as they are.
    """

    def __init__(self, index: Index, outputs: Iterable[OutputEntry | Flush] | None = None) -> None:
        self.index, self._outputs = index, outputs
        self.is_exact = outputs is not None
        self.first, self.stop = index.reader.cleared.lines, index.reader.line_count
        self.order: list[Step] = []
        self.cuts: dict[int, list[int]] = {}  # Outputs end inside these lines, at these characters.
        self._ends: tuple[list[tuple[int, Step]], ...] = [], []  # Each step ends at a byte.
        self._replaced: set[int] = set()  # These lines are the text of displays that were updated.

    def contents(self) -> Contents:
        """All of it at once."""
        contents = Contents(self.first, entries=list(self.entries()), order=self.order)
        for batch in self.batches():
            contents.add(batch)
        return contents

    @property
    def widget_lines(self) -> int:
        """How many lines were meant for an `Output` widget, and so are not the cell's."""
        edges = [max(edge, self.first) for edge in (*self.index.reader.widget_edges, self.stop)]
        return sum(stop - start for start, stop in zip(edges[::2], edges[1::2], strict=False))

    def entries(self) -> Iterator[OutputEntry]:
        for each in self._stored() if self._outputs is None else self._outputs:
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

    def batches(self, start: int | None = None, pause: int = END) -> Iterator[LineBatch]:
        """The lines from the first, or from number `start`. A batch begins at line `pause`."""
        reader, self.cuts = self.index.reader, {}
        offsets = reader.cleared.stdout, reader.cleared.stderr
        streams = [
            _Stream(offset, ends if start is None else [], self.cuts, is_exact=self.is_exact)
            for offset, ends in zip(offsets, self._ends, strict=True)
        ]
        first = stop = start or self.first
        texts, unended, erased, size = list[bytes](), list[int](), list[int](), 0
        for passage in self._passages(first, pause):
            number, _, stream, text, ended = passage
            if size > _BATCH or stop - first >= _MOST_LINES or number != stop or number == pause:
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

    def _passages(self, start: int, pause: int) -> Iterator[Passage]:
        """Streams that take turns stay together unless their text changes. No flush falls among them."""
        edges = sorted({*self.index.reader.widget_edges, pause})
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
            leave_out_widgets(first, batch.lines, labels, index.reader.widget_edges)
        return batch

    def _stored(self) -> Iterator[OutputEntry | Flush]:
        reader = self.index.reader
        if reader.version == 1:  # It has no outputs, but the text of those that may fold.
            for number, _, line in self.index.select(lambda label: stream_of(label) == DISPLAY):
                display = {"data": {"text/plain": decode(line)}, "metadata": {}}
                yield OutputEntry(
                    {**display, "output_type": "display_data"}, range(number, number + 1)
                )
        for each in reader.outputs(reader.cleared.frames):
            if isinstance(each, Flush):
                yield each
            elif not (each.get("is_muted") or each.get("is_in_widget")):
                yield self._entry(each)

    def _entry(self, stored: dict[str, Any]) -> OutputEntry:
        lines = range(stored.get("line", 0), stored.get("line", 0) + stored.get("lines", 0))
        if stored.get("is_updated"):
            self._replaced.update(lines)
            return OutputEntry(as_saved(stored), lines[:0])
        field = stored.get("field")
        return OutputEntry(as_saved(stored), lines, field and tuple(field))


def as_saved(output: dict[str, Any]) -> dict[str, Any]:
    """A message's content, with its `output_type`, as a notebook has it."""
    output = {"metadata": {}, **output} if "data" in output else output
    return {name: output[name] for name in _FIELDS if name in output}


def _may_change(text: bytes) -> bool:
    return CR in text or BS in text or _SURROGATE in text


class _Stream:
    """Applies `\\r` and `\\b` to one stream. Neither reaches back into an earlier output."""

    def __init__(
        self, at: int, ends: list[tuple[int, Step]], cuts: dict[int, list[int]], *, is_exact: bool
    ) -> None:
        self._at, self._ends, self._cuts, self._is_exact = at, deque(ends), cuts, is_exact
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
        if not (is_cut or goes_on or self._changes(text)):
            return [text]
        text, at, taken = text + b"\n" if ended else text, 0, list[bytes]()
        while ends and ends[0][0] < stop:
            offset, step = ends.popleft()
            taken += self._finished_lines(text[at : (at := max(at, offset - start))])
            self._settled, self._open = self._settled + self._kept(self._open), b""
            step.line, step.characters = number + len(taken), len(decode(self._settled))
            if step.characters:
                self._cuts.setdefault(step.line, []).append(step.characters)
        taken += self._finished_lines(text[at:])
        if not (ended or goes_on):
            taken.append(self._settled + self._kept(self._open))
            self._settled = self._open = b""
        return taken

    def _finished_lines(self, text: bytes) -> list[bytes]:
        whole, newline, self._open = (self._open + text).rpartition(b"\n")
        if not newline:
            return []
        lines = (self._settled + self._kept(whole)).split(b"\n")
        self._settled = b""
        return lines

    def _changes(self, text: bytes) -> bool:
        return not self._is_exact and _may_change(text)

    def _kept(self, text: bytes) -> bytes:
        return (
            encode(overwritten(without_surrogates(decode(text)))) if self._changes(text) else text
        )
