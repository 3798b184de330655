"""`Run` and `Group`: how users read back what a cell wrote."""

from __future__ import annotations

import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from .core.labels import CONTINUES, STDOUT, STREAMS
from .core.rules import Rules
from .journal.index import Index
from .journal.reader import Reader
from .recording import in_memory
from .text.numbers import table_of
from .text.terminal import decode, encode, plain_text

if TYPE_CHECKING:
    import pandas


class Group:
    """All the records of one pattern, shown and hidden.

    `pattern` is a line of the group with its varying parts replaced, and `count` is how many
    records it has. A record may have several lines.
    """

    def __init__(self, index: Index, id: int, count: int) -> None:
        self._index, self._id = index, id
        self.pattern = index.groups[id].pattern if id in index.groups else "other lines"
        self.count = count

    def lines(self) -> Iterator[str]:
        """Each line as written, without its newline."""
        return (decode(line) for _, _, line in self._lines())

    def to_frame(self) -> pandas.DataFrame:
        """The numbers that vary, one row a record, in columns named after the words beside them."""
        try:
            import pandas
        except ImportError:
            raise ImportError("Group.to_frame() needs pandas: pip install pandas") from None
        return pandas.DataFrame(table_of(self._records()))

    def __repr__(self) -> str:
        return f"<Group {self.count:,} × {self.pattern!r}>"

    def _lines(self) -> Iterator[tuple[int, int, bytes]]:
        _warn_of_loss(self._index)
        return iter(self._index.select(lambda label: self._index.group_id(label) == self._id))

    def _records(self) -> Iterator[str]:
        record: list[str] = []
        for _, label, line in self._lines():
            if record and not label & CONTINUES:
                yield "\n".join(record)
                record = []
            record.append(plain_text(line))
        if record:
            yield "\n".join(record)


class Run:
    """What one cell wrote. Get one from `nbquiet.last()`, `runs()` or `fold()`.

    `id` names it for `%quiet show` and `nbquiet log`. A `Run` of a cell that is still going
    holds the text that was there when it was first read.
    """

    def __init__(self, id: str, open_reader: Callable[[], Reader]) -> None:
        self.id = id
        self._open_reader = open_reader

    @cached_property
    def _index(self) -> Index:
        return Index(self._open_reader())

    @property
    def finished(self) -> bool:
        """False if the cell is still running, or if its kernel died."""
        return self._index.reader.ending is not None

    @cached_property
    def groups(self) -> list[Group]:
        """The groups, in order of first appearance."""
        index = self._index
        counts: Counter[int] = Counter()
        for label, lines in index.counts.items():
            if not label & CONTINUES:
                counts[index.group_id(label)] += lines
        for group, count in enumerate((index.reader.ending or {}).get("counts", ())):
            counts[group] = count
        return [Group(index, group, count) for group, count in sorted(counts.items()) if count]

    def text(self, stream: str | None = None) -> str:
        """Exactly what the cell wrote, in order: all of it, or only "stdout" or "stderr"."""
        if stream not in (None, "stdout", "stderr"):
            raise ValueError(f'stream must be "stdout", "stderr" or None, not {stream!r}')
        return decode(b"".join(self._data(stream)))

    def lines(self) -> Iterator[str]:
        """Each line as written, without its newline."""
        index = self._index
        _warn_of_loss(index)
        for _, stream, lines, _ in index.reader.pieces():
            if stream in index.streams:
                yield from decode(b"\n".join(lines)).split("\n")

    def search(self, regex: str | re.Pattern[str]) -> list[str]:
        """The lines in which the regular expression matches."""
        return list(filter(re.compile(regex).search, self.lines()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `text()` to a file, as UTF-8."""
        data = self._data(None)
        with open(path, "wb") as file:
            file.writelines(data)

    def __repr__(self) -> str:
        try:
            reader = self._index.reader
        except ValueError as error:
            return f"<Run {self.id}: {error}>"
        state = "" if self.finished else ", unfinished"
        title = f" {reader.header['title']!r}" if reader.header.get("title") else ""
        lines = f"{reader.line_count:,} line{'s' * (reader.line_count != 1)}"
        return f"<Run {self.id}{title}: {lines}{state}>"

    def _data(self, name: str | None) -> Iterator[bytes]:
        index = self._index
        _warn_of_loss(index)
        wanted = [STREAMS.index(name)] if name else index.streams
        return (data for stream, data in index.reader.chunks() if stream in wanted)


def index_of(run: Run) -> Index:
    """For the package's own readers."""
    return run._index


def fold(text: str) -> Run:
    """Fold `text` in strict mode, with no kernel and no disk."""
    if not isinstance(text, str):
        raise TypeError(f"fold() takes a str, not {type(text).__name__}")
    recording = in_memory(Rules(strict=True))
    recording.write(STDOUT, encode(text))
    recording.finish()
    recording.close(always_keep=True)
    return Run(recording.journal.id, recording.journal.reader)


def _warn_of_loss(index: Index) -> None:
    if lost := index.reader.lost:
        warnings.warn(
            f"lines {lost.start + 1:,} to {lost.stop:,} of this run were not stored", stacklevel=4
        )
