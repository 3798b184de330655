"""A journal's lines together with their groups: what `Run`, the pager and the viewer read."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain, compress, count

from .folding.folder import Folder
from .folding.groups import GroupInfo
from .folding.labels import GROUP_SHIFT, MUTED, stream_of, streams_of_run
from .folding.policy import Rules, compiled
from .journal.reader import LabelBlock, Reader

_UNKNOWN = GroupInfo("other lines", 0, "")


class Contents:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.groups = {group: GroupInfo(*info[:4]) for group, info in reader.groups.items()}
        self._label_the_rest()
        found = set(chain.from_iterable(block.table[::2] for block in reader.label_blocks))
        self.streams = streams_of_run(found)
        self.labels = sorted(label for label in found if stream_of(label) in self.streams)

    @cached_property
    def counts(self) -> Counter[int]:
        """How many lines have each of `labels`."""
        counts: Counter[int] = Counter()
        for block in self.reader.label_blocks:
            for label, lines in zip(block.table[::2], block.table[1::2], strict=False):
                counts[label] += lines
        return Counter({label: counts[label] for label in self.labels})

    def group_id(self, label: int) -> int:
        group = label >> GROUP_SHIFT
        while (joined := self.groups.get(group, _UNKNOWN).joined) is not None and joined < group:
            group = joined
        return group

    def group(self, label: int) -> GroupInfo:
        return self.groups.get(self.group_id(label), _UNKNOWN)

    def select(self, wanted: Callable[[int], object]) -> Selection:
        """The lines whose labels are wanted."""
        return Selection(self.reader, frozenset(filter(wanted, self.labels)))

    def unmuted(self, start: int, *, blank: bool) -> Iterator[tuple[int, bytes, bool]]:
        """Runs of lines from number `start` on, each line with a newline, and whether it had one.

        What is muted or no part of the run is left out; or with `blank`, muted lines stay empty.
        """
        has_muted = any(label & MUTED for label in self.labels)
        for number, stream, lines, ended in self.reader.pieces(start):
            if has_muted:
                labels = self.reader.labels_at(list(range(number, number + len(lines))))
                pairs = zip(lines, (label & MUTED for label in labels), strict=True)
                lines = [b"" if muted else line for line, muted in pairs if blank or not muted]
            if lines and (blank or stream in self.streams):
                yield number, b"\n".join(lines) + b"\n", ended

    def _label_the_rest(self) -> None:
        """Fold the lines that a crash, or a run still going, left without labels."""
        reader = self.reader
        last = reader.label_blocks[-1] if reader.label_blocks else None
        start = last.first_line + last.lines if last else 0
        if start >= reader.line_count:
            return
        keep, mute = (
            tuple(map(compiled, reader.header.get(name, ()))) for name in ("keep", "mute")
        )
        folder = Folder(Rules(strict=True, keep=keep, mute=mute))
        for _, stream, lines, _ in reader.pieces(start):
            folder.feed(stream, b"\n".join(lines) + b"\n")
        folder.finish()
        known = {
            (info.pattern, info.level): i for i, info in self.groups.items() if info.joined is None
        }
        ids = []
        for tally in folder.patterns.tallies:
            info = folder.describe(tally.root)
            group = known.setdefault((info.pattern, info.level), max(self.groups, default=-1) + 1)
            row = f"group {group}" if info.row.startswith("group") else info.row
            self.groups.setdefault(group, GroupInfo(info.pattern, info.level, row))
            ids.append(group)
        low_bits = (1 << GROUP_SHIFT) - 1
        labels = [
            ids[label >> GROUP_SHIFT] << GROUP_SHIFT | label & low_bits
            for label in folder.take_labels()
        ]
        reader.add_labels(start, array("I", labels))


class Selection:
    """The lines with certain labels. Finding a page of them unpacks only that page's blocks."""

    def __init__(self, reader: Reader, labels: frozenset[int]) -> None:
        self.labels, self._reader = labels, reader
        self._blocks = [
            (block, size)
            for block in reader.label_blocks
            if (
                size := sum(compress(block.table[1::2], map(labels.__contains__, block.table[::2])))
            )
        ]
        self.size = sum(size for _, size in self._blocks)

    def numbers(self, offset: int, limit: int) -> list[int]:
        """The line numbers of one page."""
        found: list[int] = []
        for block, size in self._blocks:
            if offset < size:
                found += self._numbers_in(block)[offset : offset + limit - len(found)]
                if len(found) >= limit:
                    break
            offset = max(0, offset - size)
        return found

    def offset_of(self, number: int) -> int:
        """How many of the lines come before line `number`."""
        offset = 0
        for block, size in self._blocks:
            if block.first_line + block.lines > number:
                return offset + sum(own < number for own in self._numbers_in(block))
            offset += size
        return offset

    def __iter__(self) -> Iterator[tuple[int, int, bytes]]:
        """Each line as (number, label, text)."""
        for block, _ in self._blocks:
            labels = self._reader.labels(block)
            for number, line in self._reader.lines_at(self._numbers_in(block)):
                yield number, labels[number - block.first_line], line

    def _numbers_in(self, block: LabelBlock) -> list[int]:
        wanted = map(self.labels.__contains__, self._reader.labels(block))
        return list(compress(count(block.first_line), wanted))
