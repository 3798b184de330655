"""Serves a stored log in pages, without its muted lines.

static/log/log.js answers the same questions from a packed log.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

from nbquiet.core.line_labels import HIDDEN, MUTED
from nbquiet.journal.label_index import Index, Selection
from nbquiet.text.shortening import clip
from nbquiet.text.terminal import decode, without_escapes, without_surrogates
from nbquiet.view.escaping import readable, row_id

PAGE_LINES = 100
_LONGEST_LINE = 20_000
_LARGEST_PAGE = 400_000  # A page of more characters than this has its lines clipped.
_MOST_MATCHES = 100_000
_PART_BYTES = 2_000_000


@dataclass(frozen=True)
class Query:
    row: str | None = None  # A query with no row is for the whole log.
    level: int = 0  # Only lines of at least this level count.
    text: str = ""  # The text is found without regard to case.
    whole: bool = False  # The text is found only as whole words.
    start: int = 0  # Only the lines from this number up to `stop` count, unless there is a text.
    stop: int | None = None


class LogPages:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._found: tuple[Query, Selection, array[int]] | None = None

    def page(self, query: Query, offset: int = 0, line: int | None = None) -> dict[str, Any]:
        """The page with the result at `offset` (the last if negative), or with line number `line`."""
        selection, matches = self._results(query)
        skipped = selection.offset_of(query.start) if query.start else 0
        end = selection.size if query.stop is None else selection.offset_of(query.stop)
        total = len(matches) if query.text else end - skipped
        if line is not None:
            offset = (
                bisect_left(matches, line) if query.text else selection.offset_of(line) - skipped
            )
        offset = (
            max(0, min(offset, total - 1) if offset >= 0 else total - 1) // PAGE_LINES * PAGE_LINES
        )
        numbers = (
            list(matches[offset : offset + PAGE_LINES])
            if query.text
            else selection.numbers(skipped + offset, min(PAGE_LINES, total - offset))
        )
        texts = {
            n: clip(readable(data), _LONGEST_LINE)
            for n, data in self._index.reader.lines_at(numbers)
        }
        width = (
            _LONGEST_LINE
            if sum(map(len, texts.values())) <= _LARGEST_PAGE
            else _LARGEST_PAGE // PAGE_LINES
        )
        labels = self._index.labels_at(list(texts))
        return {
            "total": total,
            "offset": offset,
            "partial": len(matches) >= _MOST_MATCHES,
            "lines": [
                [number, without_surrogates(clip(text, width)), bool(label & HIDDEN)]
                for (number, text), label in zip(texts.items(), labels, strict=True)
            ],
        }

    def text_from(self, start: int) -> dict[str, Any]:
        """A part of the whole text, and the line at which the next part starts."""
        parts: list[bytes] = []
        size = 0
        for number, lines in self._index.unmuted(start):
            if size > _PART_BYTES:
                return {"text": without_surrogates(decode(b"".join(parts))), "next": number}
            parts.append(lines)
            size += len(lines)
        return {"text": without_surrogates(decode(b"".join(parts))), "next": None}

    def _results(self, query: Query) -> tuple[Selection, array[int]]:
        if self._found is None or self._found[0] != query:
            index = self._index

            def wanted(label: int) -> bool:
                group = index.group(label)
                in_row = query.row is None or (label & HIDDEN and row_id(group.row) == query.row)
                return bool(in_row) and not label & MUTED and group.level >= query.level

            selection = index.select(wanted)
            self._found = query, selection, self._search(selection, query)
        return self._found[1:]

    def _search(self, selection: Selection, query: Query) -> array[int]:
        matches, reader, needle = array("Q"), self._index.reader, query.text.lower()
        pattern = re.escape(needle)
        search = re.compile(rf"(?a)(?<![\w./-]){pattern}(?!\w)" if query.whole else pattern).search
        for number, _, lines, _ in reader.pieces() if needle else ():
            text = without_escapes(decode(b"\n".join(lines))).lower()
            if needle in text:
                found = [number + i for i, line in enumerate(text.split("\n")) if search(line)]
                labels = self._index.labels_at(found)
                matches.extend(
                    n for n, label in zip(found, labels, strict=True) if label in selection.labels
                )
                if len(matches) >= _MOST_MATCHES:
                    break
        return matches
