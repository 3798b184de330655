"""`Run` and `Group`: how users read back what a cell wrote."""

from __future__ import annotations

import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from .contents import Contents
from .folding.labels import CONTINUES, STDOUT, STREAMS
from .folding.numbers import table_of
from .folding.policy import Rules
from .folding.terminal import decode, encode
from .folding.wording import plain_text
from .journal.reader import Reader
from .recording import in_memory

if TYPE_CHECKING:
    import pandas


class Group:
    """All the records of one pattern, shown and hidden.

    `pattern` is a line of the group with its varying parts replaced, and `count` is how many
    records it has. A record may have several lines.
    """

    def __init__(self, contents: Contents, id: int, count: int) -> None:
        self._contents, self._id = contents, id
        self.pattern = contents.groups[id].pattern if id in contents.groups else "other lines"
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
        _warn_of_loss(self._contents)
        return iter(self._contents.select(lambda label: self._contents.group_id(label) == self._id))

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
    def _contents(self) -> Contents:
        return Contents(self._open_reader())

    @property
    def finished(self) -> bool:
        """False if the cell is still running, or if its kernel died."""
        return self._contents.reader.ending is not None

    @cached_property
    def groups(self) -> list[Group]:
        """The groups, in order of first appearance."""
        contents = self._contents
        counts: Counter[int] = Counter()
        for label, lines in contents.counts.items():
            if not label & CONTINUES:
                counts[contents.group_id(label)] += lines
        for group, count in enumerate((contents.reader.ending or {}).get("counts", ())):
            counts[group] = count
        return [Group(contents, group, count) for group, count in sorted(counts.items()) if count]

    def text(self, stream: str | None = None) -> str:
        """Exactly what the cell wrote, in order: all of it, or only "stdout" or "stderr"."""
        if stream not in (None, "stdout", "stderr"):
            raise ValueError(f'stream must be "stdout", "stderr" or None, not {stream!r}')
        return decode(b"".join(self._data(stream)))

    def lines(self) -> Iterator[str]:
        """Each line as written, without its newline."""
        contents = self._contents
        _warn_of_loss(contents)
        for _, stream, lines, _ in contents.reader.pieces():
            if stream in contents.streams:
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
            reader = self._contents.reader
        except ValueError as error:
            return f"<Run {self.id}: {error}>"
        state = "" if self.finished else ", unfinished"
        title = f" {reader.header['title']!r}" if reader.header.get("title") else ""
        lines = f"{reader.line_count:,} line{'s' * (reader.line_count != 1)}"
        return f"<Run {self.id}{title}: {lines}{state}>"

    def _data(self, name: str | None) -> Iterator[bytes]:
        contents = self._contents
        _warn_of_loss(contents)
        wanted = [STREAMS.index(name)] if name else contents.streams
        return (data for stream, data in contents.reader.chunks() if stream in wanted)


def contents_of(run: Run) -> Contents:
    """For the package's own readers."""
    return run._contents


def fold(text: str) -> Run:
    """Fold `text` in strict mode, with no kernel and no disk."""
    if not isinstance(text, str):
        raise TypeError(f"fold() takes a str, not {type(text).__name__}")
    recording = in_memory(Rules(strict=True))
    recording.write(STDOUT, encode(text))
    recording.finish(always_keep=True)
    return Run(recording.journal.id, recording.journal.reader)


def _warn_of_loss(contents: Contents) -> None:
    if lost := contents.reader.lost:
        warnings.warn(
            f"lines {lost.start + 1:,} to {lost.stop:,} of this run were not stored", stacklevel=4
        )
