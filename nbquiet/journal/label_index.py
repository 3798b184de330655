"""The one index over a journal: each line's label and group, as `Run` and the pages read them."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain, compress, count

from nbquiet.core.line_labels import (
    GROUP_SHIFT,
    MUTED,
    StoredGroup,
    as_shown,
    stream_of,
    streams_of_run,
)
from nbquiet.core.rules import Rules
from nbquiet.core.stored_groups import relabel
from nbquiet.journal.format import count_labels
from nbquiet.journal.reader import LabelSegment, Reader

_UNKNOWN = StoredGroup("other lines", 0, "")


class Index:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._build()

    def refresh(self) -> None:
        """Take in what a running journal has gained."""
        self.reader.refresh()
        vars(self).pop("counts", None)
        self._build()

    def _build(self) -> None:
        reader = self.reader
        self.groups = {group: StoredGroup(*info[:4]) for group, info in reader.groups.items()}
        self.segments = list(reader.label_segments)
        self._unpacked: tuple[LabelSegment | None, array[int]] = None, array("I")
        self._label_the_rest()
        # Version 1 decided each line for good, and the line's label says how.
        if reader.version > 1:
            ranges = reader.in_sight
            self._reveal([[0, reader.line_count]] if ranges is None else ranges)
        found = set(chain.from_iterable(segment.table[::2] for segment in self.segments))
        self.stored_labels, self.streams = found, streams_of_run(found)
        self.labels = sorted(label for label in found if stream_of(label) in self.streams)

    @cached_property
    def counts(self) -> Counter[int]:
        """How many lines have each of `labels`."""
        counts: Counter[int] = Counter()
        for segment in self.segments:
            for label, lines in zip(segment.table[::2], segment.table[1::2], strict=False):
                counts[label] += lines
        return Counter({label: counts[label] for label in self.labels})

    def group_id(self, label: int) -> int:
        group = label >> GROUP_SHIFT
        while (joined := self.groups.get(group, _UNKNOWN).joined) is not None and joined < group:
            group = joined
        return group

    def group(self, label: int) -> StoredGroup:
        return self.groups.get(self.group_id(label), _UNKNOWN)

    def select(self, wanted: Callable[[int], object]) -> Selection:
        """The lines whose labels are wanted."""
        return Selection(self, frozenset(filter(wanted, self.labels)))

    def unmuted(self, start: int) -> Iterator[tuple[int, bytes]]:
        """Runs of the unmuted lines from number `start` on, as written, each after its number."""
        has_muted = any(label & MUTED for label in self.labels)
        for number, stream, lines, ended in self.reader.pieces(start):
            if has_muted:
                labels = self.labels_between(number, number + len(lines))
                lines = [x for x, label in zip(lines, labels, strict=True) if not label & MUTED]
            if lines and stream in self.streams:
                yield number, b"\n".join([*lines, b""] if ended else lines)

    def labels_between(self, start: int, stop: int) -> array[int]:
        """The labels of these lines, with 0 for a line that has none."""
        labels = array("I", [0]) * (stop - start)
        for segment in self.segments[max(0, self._place_of(start)) : self._place_of(stop - 1) + 1]:
            first = max(start, segment.first_line)
            own = self.labels_of(segment)[first - segment.first_line : stop - segment.first_line]
            labels[first - start : first - start + len(own)] = own
        return labels

    def labels_of(self, segment: LabelSegment) -> array[int]:
        if self._unpacked[0] is not segment:
            labels = self.reader.labels(segment)
            self._unpacked = segment, array("I", map(as_shown, labels)) if segment.shown else labels
        return self._unpacked[1]

    def labels_at(self, numbers: list[int]) -> Iterator[int]:
        """The labels of the lines with these ascending numbers, with 0 for a line that has none."""
        labels, first = array("I"), 0
        for number in numbers:
            if number >= first + len(labels) and (place := self._place_of(number)) >= 0:
                first = self.segments[place].first_line
                labels = self.labels_of(self.segments[place])
            yield labels[number - first] if number < first + len(labels) else 0

    def _place_of(self, number: int) -> int:
        return bisect_right(self.segments, number, key=lambda segment: segment.first_line) - 1

    def _reveal(self, ranges: list[list[int]]) -> None:
        """Lines are stored as hidden. Those in these ranges are not."""
        changed: dict[int, array[int]] = {}
        for start, stop in ranges:
            for place in range(max(0, self._place_of(start)), self._place_of(stop - 1) + 1):
                segment = self.segments[place]
                own = slice(max(0, start - segment.first_line), stop - segment.first_line)
                if not own.start and own.stop >= segment.lines:
                    table = segment.table[:]
                    table[::2] = array("I", map(as_shown, table[::2]))
                    self.segments[place] = segment._replace(table=table, shown=True)
                    continue
                if place not in changed:
                    changed[place] = self.reader.labels(segment)[:]
                changed[place][own] = array("I", map(as_shown, changed[place][own]))
        for place, labels in changed.items():
            self.segments[place] = _segment(self.segments[place].first_line, labels)

    def _label_the_rest(self) -> None:
        """Group the lines that a crash, or a run still going, left without labels."""
        reader, last = self.reader, self.segments[-1] if self.segments else None
        start = last.first_line + last.lines if last else 0
        if start >= reader.line_count:
            return
        texts = (
            (stream, b"\n".join([*lines, b""])) for _, stream, lines, _ in reader.pieces(start)
        )
        rules = Rules.from_stored({"strict": True, **reader.header})
        self.segments.append(_segment(start, relabel(texts, rules, self.groups)))


def _segment(first_line: int, labels: array[int]) -> LabelSegment:
    return LabelSegment(first_line, len(labels), count_labels(labels), labels)


class Selection:
    """The lines with certain labels. Finding a page of them unpacks only that page's segments."""

    def __init__(self, index: Index, labels: frozenset[int]) -> None:
        self.labels, self._index = labels, index
        self._segments = [
            (segment, size)
            for segment in index.segments
            if (
                size := sum(
                    compress(segment.table[1::2], map(labels.__contains__, segment.table[::2]))
                )
            )
        ]
        self.size = sum(size for _, size in self._segments)

    def numbers(self, offset: int, limit: int) -> list[int]:
        """The line numbers of one page."""
        found: list[int] = []
        for segment, size in self._segments:
            if offset < size:
                found += self._numbers_in(segment)[offset : offset + limit - len(found)]
                if len(found) >= limit:
                    break
            offset = max(0, offset - size)
        return found

    def offset_of(self, number: int) -> int:
        """How many of the lines come before line `number`."""
        offset = 0
        for segment, size in self._segments:
            if segment.first_line + segment.lines > number:
                return offset + sum(own < number for own in self._numbers_in(segment))
            offset += size
        return offset

    def __iter__(self) -> Iterator[tuple[int, int, bytes]]:
        """Each line as (number, label, text)."""
        for segment, _ in self._segments:
            labels = self._index.labels_of(segment)
            for number, line in self._index.reader.lines_at(self._numbers_in(segment)):
                yield number, labels[number - segment.first_line], line

    def _numbers_in(self, segment: LabelSegment) -> list[int]:
        wanted = map(self.labels.__contains__, self._index.labels_of(segment))
        return list(compress(count(segment.first_line), wanted))
