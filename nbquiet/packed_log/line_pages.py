"""Packs a log's lines as they come, a *page* at a time. The text alone decides where a page ends.

Once the pages take more than their limit, only the log's two ends are kept.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from nbquiet.core.line_labels import ERASED, MUTED
from nbquiet.packed_log.blocks import Block, Packed, packed, unpack
from nbquiet.text.lines.whole_texts import occurrences

PAGE_BYTES = 400_000  # A page ends with the line that takes it past so many bytes.
LARGEST_TEXT = 200_000_000  # A browser is asked to unpack at most so many bytes.
_ENDS = 1_000_000  # Past the limit, both ends together take at most so many packed bytes.

Labels = tuple[int, "array[int]"]  # The labels of some lines come after the first one's number.


@dataclass(frozen=True)
class Span:
    """Lines that follow one another. Each has a newline here, the `unended` ones too."""

    first: int
    text: bytes
    labels: array[int]
    unended: tuple[int, ...] = ()

    @classmethod
    def from_block(cls, block: Block) -> Span:
        text, fields = b"\n".join([*block.lines, b""]), block.fields
        return cls(fields["first"], text, block.labels, tuple(fields["unended"]))

    @property
    def stop(self) -> int:
        return self.first + len(self.labels)

    @property
    def lines(self) -> list[bytes]:
        return self.text.split(b"\n")[:-1]

    def part(self, start: int, stop: int) -> Span:
        own = slice(max(0, start - self.first), max(0, stop - self.first))
        unended = tuple(number for number in self.unended if start <= number < stop)
        text = b"\n".join([*self.lines[own], b""])
        return Span(self.first + own.start, text, self.labels[own], unended)

    def without(self, erased: list[range]) -> Span:
        """The same lines, with no text for those that are muted or erased."""
        labels = self.labels[:]
        for numbers in erased:
            start, stop = max(numbers.start, self.first), min(numbers.stop, self.stop)
            if start < stop:
                labels[start - self.first : stop - self.first] = array("I", [ERASED]) * (
                    stop - start
                )
        if not any(label & MUTED for label in set(labels)):
            return self
        lines = (b"" if x & MUTED else line for x, line in zip(labels, self.lines, strict=True))
        return replace(self, text=b"\n".join([*lines, b""]), labels=labels)

    def packed(self) -> list[Packed]:
        fields = {"first": self.first, "unended": self.unended}
        block = Block("lines", [self.text[:-1]], fields, self.labels, len(self.labels))
        return [packed(block)] if self.labels else []


class _Page(NamedTuple):
    numbers: range
    block: Packed


class LinePages:
    """A line is packed once it has its label. `latest_labels` gives those not yet added."""

    def __init__(self, first: int, limit: float, latest_labels: Callable[[], Labels]) -> None:
        self.first = self.stop = first
        self.size = 0  # All the lines have so many bytes.
        self.changes = 0  # This counts the changes to lines that were there before.
        self._limit, self._latest_labels = limit, latest_labels
        self._pages: list[_Page] = []
        self.packed_size = 0
        # Past the limit, the pages give way to the log's start and its last whole page.
        self._ends: tuple[Span, Span] | None = None
        # The open page begins at this line, and the other fields are about its lines.
        self._open, self._open_size = first, 0
        self._texts: list[bytes] = []
        self._labels = array("I")
        self._unended: list[int] = []
        self._erased: list[range] = []

    def add(self, text: bytes, *, is_ended: bool = True) -> None:
        """Take whole lines, each with a newline. It stands for none unless the last `is_ended`."""
        self._texts.append(text)
        self.stop += occurrences(b"\n", text)
        self.size += len(text)
        self._open_size += len(text)
        if not is_ended:
            self._unended.append(self.stop - 1)

    def skip(self, lines: int) -> None:
        """Take lines that have their numbers, and are not the cell's."""
        follows = self._erased and self._erased[-1].stop == self.stop
        start = self._erased.pop().start if follows else self.stop
        self.add(b"\n" * lines)
        self._erased.append(range(start, self.stop))

    def add_labels(self, first: int, labels: array[int]) -> None:
        """Take labels, of which it may have some already, and close the pages that are full."""
        self._labels += labels[self._open + len(self._labels) - first :]
        while self._open_size > PAGE_BYTES:
            self._texts = [text := b"".join(self._texts)]
            end = text.index(b"\n", PAGE_BYTES) + 1
            lines = text.count(b"\n", 0, end)
            if lines > len(self._labels):
                return
            self._close(self._span(text[:end], lines))
            self._open, self._open_size = self._open + lines, len(text) - end
            self._texts = [text[end:]]
            del self._labels[:lines]
            self._unended = [number for number in self._unended if number >= self._open]
            self._erased = [numbers for numbers in self._erased if numbers.stop > self._open]

    def erase(self, numbers: range) -> None:
        """Take the text out of lines that the cell no longer contains."""
        self._erased.append(numbers)
        self.changes += 1
        if self._ends:
            self._ends = self._ends[0].without([numbers]), self._ends[1].without([numbers])
        for place, page in enumerate(self._pages if numbers.start < self._open else ()):
            if page.numbers.start < numbers.stop and numbers.start < page.numbers.stop:
                (block,) = _span_of(page).without([numbers]).packed()
                self._pages[place] = page._replace(block=block._replace(line=page.numbers.stop))
                self.packed_size += block.size - page.block.size

    def open_page(self) -> Span:
        """The lines after the last full page, as far as they have labels."""
        self.add_labels(*self._latest_labels())
        text, lines = b"".join(self._texts), len(self._labels)
        if self._open + lines < self.stop:
            text = text[: len(text) - len(text.split(b"\n", lines)[-1])]
        return self._span(text, lines)

    def everything(self) -> tuple[list[Packed], range]:
        """The blocks, and the lines that they have no room for."""
        last = self.open_page()
        if not self._ends:
            blocks = last.packed()
            if self.packed_size + sum(block.size for block in blocks) <= self._limit:
                return [*(page.block for page in self._pages), *blocks], range(0)
        start, before = self._ends or (self._start_of(last), last.part(last.first, last.first))
        if self._pages:
            before = _span_of(self._pages[-1])
        both = Span(before.first, before.text + last.text, before.labels + last.labels)
        both = replace(both, unended=before.unended + last.unended)
        end = self._fitted(both.part(start.stop + 1, both.stop), from_end=True)
        return [*start.packed(), *end.packed()], range(start.stop, end.first)

    def since(self, number: int) -> list[Packed] | None:
        """Blocks with the lines from this one on, or None if some of those have been let go."""
        last = self.open_page()
        if self._ends and number < last.first:
            return None
        begun = next((_span_of(page) for page in self._pages if number in page.numbers), last)
        blocks = begun.part(number, begun.stop).packed()
        blocks += (page.block for page in self._pages if page.numbers.start > number)
        return blocks if begun is last else blocks + last.packed()

    def _span(self, text: bytes, lines: int) -> Span:
        unended = tuple(number for number in self._unended if number < self._open + lines)
        return Span(self._open, text, self._labels[:lines], unended).without(self._erased)

    def _close(self, page: Span) -> None:
        # A very long line is stored whole, so it need not be packed to be found too large.
        if not self._ends and len(page.text) - PAGE_BYTES <= self._limit:
            block = page.packed()[0]._replace(line=page.stop)
            self._pages.append(_Page(range(page.first, page.stop), block))
            self.packed_size += block.size
            if self.packed_size <= self._limit and self.size <= self._largest_text:
                return
        start = self._ends[0] if self._ends else self._start_of(page)
        is_huge = len(page.text) > 2 * PAGE_BYTES
        self._ends = start, Span(page.stop, b"", array("I")) if is_huge else page
        self._pages = []

    @property
    def _largest_text(self) -> float:
        return max(LARGEST_TEXT, self._limit)

    def _start_of(self, latest: Span) -> Span:
        return self._fitted(_span_of(self._pages[0]) if self._pages else latest, from_end=False)

    def _fitted(self, span: Span, *, from_end: bool) -> Span:
        """As many lines from one end of a span as fit."""
        room = min(_ENDS, self._limit) / 2
        while (size := _size_of(span)) > room:
            kept = int(len(span.labels) * min(0.9, max(room / size, 0.5)))
            start = span.stop - kept if from_end else span.first
            span = span.part(start, start + kept)
        return span


def _span_of(page: _Page) -> Span:
    return Span.from_block(next(unpack(page.block.text)))


def _size_of(span: Span) -> int:
    is_huge = len(span.text) > 3 * PAGE_BYTES
    return len(span.text) if is_huge else sum(block.size for block in span.packed())
