"""`Run` and `Group`: how users read back what a cell wrote."""

from __future__ import annotations

import heapq
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from nbquiet.core.line_labels import CONTINUES, STDOUT, STREAMS
from nbquiet.core.rules import Rules
from nbquiet.core.summary import Summary
from nbquiet.journal.label_index import Index
from nbquiet.journal.reader import Reader
from nbquiet.recording.recording import in_memory
from nbquiet.text.numbers.finding import Columns, table_of
from nbquiet.text.numbers.join_by_step import candidate, main_groups, table_of_steps
from nbquiet.text.phrases import plural
from nbquiet.text.terminal import decode, encode, plain_text, without_escapes

if TYPE_CHECKING:
    import pandas

_MOST_CANDIDATES, _RECORDS_TO_JUDGE = 40, 200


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
        return (decode(line) for _, _, line in _lines(self._index, {self._id}))

    def to_frame(self) -> pandas.DataFrame:
        """The numbers that vary, one row a record, in columns named after the words beside them."""
        return _frame(table_of(text for _, text in _records(self._index, {self._id})))

    def __repr__(self) -> str:
        return f"<Group {self.count:,} × {self.pattern!r}>"


class Run:
    """What one cell wrote. Get one from `nbquiet.last()`, `runs()` or `fold()`.

    `id` names it for `%quiet show` and `nbquiet log`. A `Run` of a cell that is still going
    holds the text that was there when it was first read, until `finished` finds that it has ended.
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
        if self._index.reader.ending is None and (reader := self._open_reader()).ending is not None:
            self._index = Index(reader)
            vars(self).pop("groups", None)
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
        """The lines in which the regular expression matches, as written or without their colours."""
        search = re.compile(regex).search
        return [
            line
            for line in self.lines()
            if search(line)
            or ((bare := without_escapes(line).rstrip("\r")) != line and search(bare))
        ]

    def displays(self) -> list[dict[str, Any]]:
        """The displays and results, shown and hidden, in order. `display(bundle, raw=True)` shows one."""
        reader = self._index.reader
        if (reader.ending or {}).get("lost_outputs"):
            warnings.warn("some displays of this run were not stored", stacklevel=2)
        return [o["data"] for o in reader.outputs() if isinstance(o, dict) and "data" in o]

    def to_frame(self) -> pandas.DataFrame:
        """The run's main series, exactly: a row for each step, and a column for each number."""
        index = self._index
        busiest = heapq.nlargest(_MOST_CANDIDATES, self.groups, key=lambda group: group.count)
        candidates = [
            candidate(
                group._id,
                group.count,
                index.groups[group._id].row,
                [text for _, text in islice(_records(index, {group._id}), _RECORDS_TO_JUDGE)],
            )
            for group in self.groups
            if group in busiest and group._id in index.groups
        ]
        groups = main_groups(candidates) if candidates else []
        # With no metric, any of the group's numbers may matter.
        if len(groups) == 1 and not groups[0].has_metric:
            return Group(index, groups[0].id, groups[0].count).to_frame()
        return _frame(table_of_steps(groups, _records(index, {group.id for group in groups})))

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
        return f"<Run {self.id}{title}: {plural(reader.line_count, 'line')}{state}>"

    def _data(self, name: str | None) -> Iterator[bytes]:
        index = self._index
        _warn_of_loss(index)
        wanted = [STREAMS.index(name)] if name else index.streams
        return (data for stream, data in index.reader.chunks() if stream in wanted)


def index_of(run: Run) -> Index:
    """The package's own readers get at a run's journal through this."""
    return run._index


def summary_of(run: Run) -> Summary | None:
    """The summary that a run ended with, if its journal has one."""
    stored = run._index.reader.summary
    return Summary.from_stored(stored) if stored else None


def fold(text: str) -> Run:
    """Fold `text` in strict mode, with no kernel and no disk."""
    if not isinstance(text, str):
        raise TypeError(f"fold() takes a str, not {type(text).__name__}")
    recording = in_memory(Rules(strict=True))
    recording.write(STDOUT, encode(text))
    recording.finish()
    recording.close(always_keep=True)
    return Run(recording.journal.id, recording.journal.reader)


def _lines(index: Index, groups: set[int]) -> Iterator[tuple[int, int, bytes]]:
    _warn_of_loss(index)
    return iter(index.select(lambda label: index.group_id(label) in groups))


def _records(index: Index, groups: set[int]) -> Iterator[tuple[int, str]]:
    """Each record's group, and its text as it reads on a screen."""
    group, record = 0, list[str]()
    for _, label, line in _lines(index, groups):
        if record and not label & CONTINUES:
            yield group, "\n".join(record)
            record = []
        group = index.group_id(label)
        record.append(plain_text(line))
    if record:
        yield group, "\n".join(record)


def _frame(columns: Columns) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError:
        raise ImportError("to_frame() needs pandas: pip install pandas") from None
    return pandas.DataFrame(columns)


def _warn_of_loss(index: Index) -> None:
    for problem in index.reader.problems:
        warnings.warn(problem, stacklevel=4)
