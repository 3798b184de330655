"""Serves a stored log in pages, without its muted lines.

static/log/log.js answers the same questions from a packed log.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from nbquiet.core.line_labels import HIDDEN, MUTED
from nbquiet.journal.label_index import Index, Selection
from nbquiet.text.captions import LONGEST_GAP, Captions
from nbquiet.text.lines.known_tools import ERROR
from nbquiet.text.lines.value_masking import is_failure
from nbquiet.text.mime_bundles import is_figure
from nbquiet.text.terminal import decode, plain_text, without_escapes, without_surrogates
from nbquiet.text.word_boundaries import whole_words
from nbquiet.view.escaping import readable, row_id

PAGE_LINES = 100
_LONGEST_LINE = 20_000
_LARGEST_PAGE = 400_000  # A page of more characters than this has shorter parts of its lines.
_BEFORE_A_MATCH = 200
_MOST_MATCHES = 100_000
_PART_BYTES = 2_000_000
_CAPTION = 200  # A figure is found by so many lines on either side.


@dataclass(frozen=True)
class Query:
    row: str | None = None  # A query with no row is for the whole log.
    level: int = 0  # Only lines of at least this level count.
    text: str = ""  # The text is found without regard to case.
    whole: bool = False  # The text is found only as whole words.
    start: int = 0  # Only the lines from this number up to `stop` count, unless there is a text.
    stop: int | None = None
    at: int | None = None  # A long line is given from this character on, or else from its match.

    @property
    def searches(self) -> bool:
        """A failure counts as an error, although only its text tells."""
        return bool(self.text) or self.level >= ERROR


class LogPages:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._found: tuple[Query, Selection, array[int]] | None = None

    def page(self, query: Query, offset: int = 0, line: int | None = None) -> dict[str, Any]:
        """The page with the result at `offset` (the last if negative), or with line number `line`."""
        selection, matches = self._results(query)
        skipped = selection.offset_of(query.start) if query.start else 0
        end = selection.size if query.stop is None else selection.offset_of(query.stop)
        total = len(matches) if query.searches else end - skipped
        if line is not None:
            offset = (
                bisect_left(matches, line)
                if query.searches
                else selection.offset_of(line) - skipped
            )
        offset = (
            max(0, min(offset, total - 1) if offset >= 0 else total - 1) // PAGE_LINES * PAGE_LINES
        )
        numbers = (
            list(matches[offset : offset + PAGE_LINES])
            if query.searches
            else selection.numbers(skipped + offset, min(PAGE_LINES, total - offset))
        )
        texts = {n: readable(data) for n, data in self._index.reader.lines_at(numbers)}
        is_large = sum(min(len(text), _LONGEST_LINE) for text in texts.values()) > _LARGEST_PAGE
        width = _LARGEST_PAGE // PAGE_LINES if is_large else _LONGEST_LINE
        labels = self._index.labels_at(list(texts))
        return {
            "total": total,
            "offset": offset,
            "partial": len(matches) >= _MOST_MATCHES,
            "lines": [
                _part_of(number, text, bool(label & HIDDEN), query, width)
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

    @cached_property
    def _figures(self) -> tuple[list[dict[str, Any]], Captions]:
        reader = self._index.reader
        figures = []
        captions = Captions(0)
        start = 0

        def read_up_to(stop: int) -> None:
            numbers = list(range(max(start, stop - LONGEST_GAP), stop))
            lines = [line for _, line in reader.lines_at(numbers)]
            captions.read(stop - len(lines), lines)

        for output in (each for each in reader.outputs() if _is_in_gallery(each)):
            assert isinstance(output, dict)
            read_up_to(output.setdefault("line", 0))
            captions.add(output["data"], str(output.get("site", "")))
            figures.append(output)
            start = output["line"]
        read_up_to(min(reader.line_count, start + LONGEST_GAP))
        return figures, captions

    def figures(self) -> list[dict[str, Any]]:
        """Each figure's caption with the range of its lines, and the start of its own text."""
        (figures, captions), found = self._figures, []
        for number, figure in enumerate(figures, 1):
            own, line = captions.of(number), figure["line"]
            near = list(range(max(own.start, line - _CAPTION), min(own.stop, line + _CAPTION)))
            labels = dict(zip(near, self._index.labels_at(near), strict=True))
            lines = (x for n, x in self._index.reader.lines_at(near) if not labels[n] & MUTED)
            text = str(figure["data"].get("text/plain"))[:_LONGEST_LINE]
            caption = [plain_text(each)[:_LONGEST_LINE] for each in lines]
            found.append(
                {
                    "number": number,
                    "start": own.start,
                    "stop": own.stop,
                    "caption": caption,
                    "text": text,
                }
            )
        return found

    def figure(self, number: int) -> dict[str, Any]:
        return self._figures[0][number - 1]

    def _results(self, query: Query) -> tuple[Selection, array[int]]:
        if self._found is None or self._found[0] != query:
            index = self._index

            def wanted(label: int) -> bool:
                group = index.group(label)
                in_row = query.row is None or (label & HIDDEN and row_id(group.row) == query.row)
                return (
                    bool(in_row)
                    and not label & MUTED
                    and (group.level >= query.level or query.level >= ERROR)
                )

            selection = index.select(wanted)
            self._found = query, selection, self._search(selection, query)
        return self._found[1:]

    def _search(self, selection: Selection, query: Query) -> array[int]:
        matches, index, needle = array("Q"), self._index, query.text.lower()
        search = (whole_words(needle) if query.whole else re.compile(re.escape(needle))).search
        is_enough = {x: index.group(x).level >= query.level for x in selection.labels}
        for first, _, lines, _ in index.reader.pieces() if query.searches else ():
            text = without_escapes(decode(b"\n".join(lines)))
            if needle in text.lower():
                labels = index.labels_between(first, first + len(lines))
                for number, label, line in zip(count(first), labels, text.split("\n")):
                    if (
                        label in is_enough
                        and search(line.lower())
                        and (is_enough[label] or is_failure(line))
                    ):
                        matches.append(number)
                if len(matches) >= _MOST_MATCHES:
                    break
        return matches


def _is_in_gallery(output: object) -> bool:
    if not isinstance(output, dict) or output.get("is_muted") or output.get("lines"):
        return False
    return is_figure(output)


def _part_of(number: int, text: str, is_hidden: bool, query: Query, width: int) -> list[Any]:
    """A line as a page has it. Of a long one it has a part, with its start and the line's length."""
    if len(text) <= width:
        return [number, without_surrogates(text), is_hidden]
    text = without_escapes(text)
    match = max(0, text.lower().find(query.text.lower()) - _BEFORE_A_MATCH)
    start = match if query.at is None else query.at
    return [number, without_surrogates(text[start : start + width]), is_hidden, start, len(text)]
