"""Packs a cell's *records* as they come: its outputs that are not stream text.

A record's first line is JSON in which each string has given way to its number of lines, and those
follow, so its words stay plain. static/summary/figure_viewer.js reads this too.

One that the cell draws whole says only where it belongs. Once the others take more than their limit,
only the first and the last pages are kept.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from itertools import accumulate, islice, pairwise
from typing import Any

from nbquiet.packed_log.blocks import Block, Packed, packed
from nbquiet.text.terminal import decode, encode
from nbquiet.unpatched import json

Record = dict[str, Any]
_AS_LINES = "+"  # It follows the number if the file had the text as a list of its lines.
_PAGE_BYTES = 250_000  # A page ends with the record that takes it past so many bytes.
_CONTENT = ("output", "field")  # A drawn record does without these.


def as_lines(record: Record) -> bytes:
    texts: list[bytes] = []

    def skeleton(node: Any) -> Any:
        if isinstance(node, dict):
            return {name: skeleton(child) for name, child in node.items()}
        if is_text(node):
            texts.append(encode("".join(node) if isinstance(node, list) else node))
            return str(texts[-1].count(b"\n") + 1) + (_AS_LINES if isinstance(node, list) else "")
        return list(map(skeleton, node)) if isinstance(node, list) else node

    opening = encode(json.dumps(skeleton(record), ensure_ascii=False))
    return b"\n".join([opening, *texts])


def records_in(lines: list[bytes]) -> Iterator[Record]:
    unread = iter(lines)

    def filled(node: Any) -> Any:
        if isinstance(node, dict):
            return {name: filled(child) for name, child in node.items()}
        if isinstance(node, str):
            text = decode(b"\n".join(islice(unread, int(node.removesuffix(_AS_LINES)))))
            return text.splitlines(keepends=True) if node.endswith(_AS_LINES) else text
        return list(map(filled, node)) if isinstance(node, list) else node

    for opening in unread:
        yield filled(json.loads(decode(opening)))


def is_text(value: Any) -> bool:
    """Whether a value is a string, or the list of a string's lines."""
    is_list = isinstance(value, list) and value and all(isinstance(each, str) for each in value)
    return isinstance(value, str) or bool(is_list and form_of(value) == 1)


def form_of(text: str | list[str]) -> int | list[int]:
    """How a file has a text: 0 as one string, 1 as its lines, or else as pieces of these lengths."""
    if isinstance(text, str):
        return 0
    return 1 if text == "".join(text).splitlines(keepends=True) else list(map(len, text))


def in_form(text: str, form: int | list[int]) -> str | list[str]:
    if isinstance(form, list) and sum(form) == len(text):
        return [text[start:stop] for start, stop in pairwise(accumulate(form, initial=0))]
    return text if form == 0 else text.splitlines(keepends=True)


@dataclass
class _Page:
    first: int
    records: list[Record] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    size: int = 0
    line: float = math.inf  # It was full by the line with this number.
    cache: tuple[set[int], Packed] | None = None  # It was packed while these records were drawn.

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + len(self.records))

    def hidden_size(self, drawn: Set[int]) -> int:
        return self.size - sum(self.sizes[n - self.first] for n in drawn if n in self.numbers)

    def block(self, drawn: Set[int]) -> Packed:
        own = {number for number in drawn if number in self.numbers}
        if not self.cache or self.cache[0] != own:
            self.cache = own, self.block_from(self.first, own)
        return self.cache[1]._replace(line=self.line)

    def block_from(self, start: int, drawn: Set[int]) -> Packed:
        records = enumerate(self.records[start - self.first :], start)
        text = b"\n".join(as_lines(_reference(r) if n in drawn else r) for n, r in records)
        return packed(Block("records", [text], {"first": start}, count=text.count(b"\n") + 1))


class RecordPages:
    def __init__(self, limit: float) -> None:
        self.stop = 0  # The records are numbered from 0, and this is the next one's number.
        self.size = 0
        self.changes = 0  # This counts the changes to records that were there before.
        self.drawn: set[int] = set()  # Whoever draws the cell keeps this up to date.
        self.missing_figures = self.missing = 0  # There was no room for so many.
        self._limit, self._pages = limit, [_Page(0)]

    @property
    def hidden_size(self) -> int:
        return sum(page.hidden_size(self.drawn) for page in self._pages)

    def hidden(self) -> list[Record]:
        """The records of outputs that the cell does not draw."""
        pairs = (pair for page in self._pages for pair in enumerate(page.records, page.first))
        return [r for number, r in pairs if "output" in r and number not in self.drawn]

    def add(self, record: Record, size: int) -> int:
        """Returns the record's number."""
        if self._pages[-1].size > _PAGE_BYTES:
            self._pages[-1].line = record["line"]
            self._make_room()  # By now it is known which of the earlier records are drawn.
            self._pages.append(_Page(self.stop))
        page = self._pages[-1]
        page.records.append(record)
        page.sizes.append(size)
        page.size, page.cache = page.size + size, None
        self.size, self.stop = self.size + size, self.stop + 1
        return self.stop - 1

    def replace(self, number: int, record: Record, size: int) -> None:
        for page in self._pages:
            if number in page.numbers:
                place = number - page.first
                growth = size - page.sizes[place]
                page.records[place], page.sizes[place] = record, size
                page.size += growth
                page.cache = None
                self.size += growth
                self.changes += number not in self.drawn

    def everything(self) -> list[Packed]:
        self._make_room()
        return [page.block(self.drawn) for page in self._pages if page.records]

    def since(self, number: int) -> list[Packed]:
        pages = (page for page in self._pages if page.numbers.stop > number)
        return [page.block_from(max(number, page.first), self.drawn) for page in pages]

    def release(self) -> None:
        """The cell has ended, so what it draws now stays drawn, and need not be held."""
        for page in self._pages:
            pairs = enumerate(page.records, page.first)
            page.records = [_reference(r) if number in self.drawn else r for number, r in pairs]
            page.cache = None

    def _make_room(self) -> None:
        """Let go of the pages that come after the first half of the limit, oldest first."""
        if self.size <= self._limit:
            return
        sizes, kept = [page.hidden_size(self.drawn) for page in self._pages], 0
        while kept < len(sizes) and sum(sizes[: kept + 1]) <= self._limit / 2:
            kept += 1
        while sum(sizes) > self._limit:
            too_large = (at for at, size in enumerate(sizes) if size > self._limit)
            place = next(too_large, kept)
            page, _ = self._pages.pop(place), sizes.pop(place)
            gone = [r for n, r in enumerate(page.records, page.first) if n not in self.drawn]
            self.missing += len(gone)
            self.missing_figures += sum("figure" in record for record in gone)
            self.changes += 1
        if not self._pages or self._pages[-1].numbers.stop < self.stop:
            self._pages.append(_Page(self.stop))


def _reference(record: Record) -> Record:
    return {name: value for name, value in record.items() if name not in _CONTENT}
