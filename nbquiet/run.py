"""`Run` and `Group`: how users read back what a cell wrote."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from nbquiet.core.line_labels import CATCH_ALLS, CONTINUES, STDOUT, STREAMS
from nbquiet.core.rules import Rules
from nbquiet.core.summary import Result, Summary
from nbquiet.journal.format import JournalError
from nbquiet.journal.label_index import Index
from nbquiet.journal.reader import Reader
from nbquiet.journal.run_notes import Note
from nbquiet.recording.recording import in_memory
from nbquiet.series.curves import Curve, Gaps
from nbquiet.series.ranking import dissenters, main_curve, ranking_of, unmatched
from nbquiet.series.readings import Readings, settled_curves
from nbquiet.series.table import related, table_of_steps
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.reader import NumberReader, ReadLine, Source, apart, is_readable, table_of
from nbquiet.text.numbers.vocabulary import ChosenMetric
from nbquiet.text.shortening import plural
from nbquiet.text.terminal import decode, encode, plain_text, without_escapes
from nbquiet.unpatched import os

if TYPE_CHECKING:
    import pandas

_HAS_FRACTION = re.compile(rb"\d\.\d").search


class Expired(JournalError):
    """A run has only its note left."""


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
        return _frame(table_of(_records(self._index, self._id)))

    def __repr__(self) -> str:
        return f"<Group {self.count:,} × {self.pattern!r}>"


class Run:
    """What one cell wrote. Get one from `nbquiet.last()`, `runs()` or `fold()`.

    `id` names it for `%quiet show` and `nbquiet log`. A `Run` of a cell that is still going
    holds the text that was there when it was first read, until `finished` finds that it has ended.
    """

    # A kernel that has loaded nbquiet sets this function, which makes a run's display.
    _viewer: ClassVar[Callable[[Run], dict[str, Any] | None]] = lambda _: None

    def __init__(
        self,
        id: str,
        open_reader: Callable[[], Reader],
        note: Callable[[], Note | None] = lambda: None,
        previous: Callable[[Note], Run | None] = lambda _: None,
    ) -> None:
        self.id = id
        self._open_reader = open_reader
        self._stored_note = note
        self._previous = previous

    @property
    def _note(self) -> Note:
        return self._stored_note() or Note.from_header(self._index.reader.header)

    @property
    def started(self) -> datetime | None:
        """When its cell began, in local time."""
        return datetime.fromtimestamp(seconds) if (seconds := self._note.started) else None

    @property
    def source(self) -> str | None:
        """The cell's code. It is gone once the log has expired."""
        try:
            source: str | None = self._index.reader.header.get("source")
        except Expired:
            return None
        return source

    @property
    def notebook(self) -> Path | None:
        """The notebook's path, where the host tells it."""
        return Path(name) if (name := self._note.notebook) else None

    @property
    def variables(self) -> dict[str, float]:
        """The numbers and booleans that the cell read from the namespace, as they were when it began."""
        return dict(self._note.variables)

    @property
    def previous(self) -> Run | None:
        """The same cell's run before this one. In doubt there is none."""
        return self._previous(self._note)

    @cached_property
    def _index(self) -> Index:
        return Index(self._open_reader())

    @property
    def finished(self) -> bool:
        """False if the cell is still running, or if its kernel died."""
        if "_index" not in vars(self) and (note := self._stored_note()) and note.ended:
            with suppress(Expired):
                return self._index.reader.ending is not None
            return True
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
        """The run's main series, exactly: a row for each step, and a column for each number.

        If the run has several models, folds or settings, the column `name` says which.
        """
        index, curves = self._index, self._curves()
        varying = [curve for curve in curves if curve.varies and curve.role is not Role.TIMING]
        main = main_curve(curves) or max(varying, key=lambda c: len(c.lines), default=None)
        rows = {id: group.row for id, group in index.groups.items()}
        drawn = related(main, curves, rows) if main else []
        groups = {group for curve in drawn for group in curve.groups}
        if main and (main.goal or len(groups) > 1 or main.course.has_inherited_steps):
            return _frame(table_of_steps(main, drawn))
        # With no metric, any of the busiest group's numbers may matter.
        candidates = [group for group in self.groups if group._id in groups] or self.groups
        return max(candidates, key=attrgetter("count")).to_frame() if candidates else _frame({})

    def best(self, metric: str = "") -> pandas.DataFrame:
        """A row for each model, fold or setting, best first: `name`, `metric`, `value` and `step`.

        The folds of one setting have one row, with their mean. It is empty if no best is certain.
        `metric` says what to rank by: "val_f1", "drift:min" or "margin:max".
        """
        rows: list[tuple[Any, ...]] = []
        try:
            curves = self._curves(metric)
            if problem := unmatched(ChosenMetric.parse(metric), curves):
                raise ValueError(problem)
            curve = main_curve(curves)
            if curve and not dissenters(curve, curves):
                ranks = ranking_of(curve).ranks
                rows = [(r.name, curve.name, r.value, curve.step_at(r.place)) for r in ranks]
        except Expired:
            results = list(map(Result.from_stored, self._note.results))
            if chosen := ChosenMetric.parse(metric):
                if not (results := [x for x in results if (x.metric, x.goal) == chosen]):
                    raise
            rows = [
                (name, each.metric, *rest) for each in results[:1] for name, *rest in each.ranks
            ]
        names = "name", "metric", "value", "step"
        return _frame({name: [row[at] for row in rows] for at, name in enumerate(names)})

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

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any] | None:
        with suppress(JournalError):
            return Run._viewer(self)
        return None

    def _curves(self, metric: str = "") -> list[Curve]:
        reader = self._index.reader
        if (reader.ending or {}).get("faulted"):
            warnings.warn("nbquiet hit a fault, and read only the start of this run", stacklevel=3)
        metric = metric or reader.header.get("metric", "")
        lines = [each for _, line in _read(self._index, metric=metric) for each in apart(line)]
        return settled_curves(lines, Gaps(), Readings(*reader.readings), metric)

    def _data(self, name: str | None) -> Iterator[bytes]:
        index = self._index
        _warn_of_loss(index)
        wanted = [STREAMS.index(name)] if name else index.streams
        return (data for stream, data in index.reader.chunks() if stream in wanted)


def index_of(run: Run) -> Index:
    """The package's own readers get at a run's journal through this."""
    return run._index


def set_viewer(viewer: Callable[[Run], dict[str, Any] | None]) -> None:
    Run._viewer = viewer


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


def _read(
    index: Index, group: int | None = None, metric: str = ""
) -> Iterator[tuple[int, ReadLine]]:
    """Each line after its label. For one `group`, only its lines and those that may head them."""
    _warn_of_loss(index)
    reader, ids = NumberReader(), {label: index.group_id(label) for label in index.labels}
    own = {label: not index.group(label).row.startswith("logger") for label in ids}
    unparsed = {id for id, each in index.groups.items() if each.pattern in CATCH_ALLS} - {group}
    for number, label, line in index.select(lambda _: True):
        id, is_wanted = ids[label], group in (None, ids[label])
        is_read = is_readable(line, metric, is_parsed=id not in unparsed)
        if id == group or (is_read and (is_wanted or not _HAS_FRACTION(line))):
            # Lines that share no message are each a group of their own.
            source = Source(number, -number if id in unparsed else id, plain_text(line), own[label])
            read = reader.read(source)
            if is_wanted:
                yield label, read


def _records(index: Index, group: int) -> Iterator[list[ReadLine]]:
    record: list[ReadLine] = []
    for label, line in _read(index, group):
        if record and not label & CONTINUES:
            yield record
            record = []
        record.append(line)
    if record:
        yield record


def _frame(columns: dict[str, list[Any]]) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError:
        raise ImportError("to_frame() needs pandas: pip install pandas") from None
    return pandas.DataFrame(columns)


def _warn_of_loss(index: Index) -> None:
    for problem in index.reader.problems:
        warnings.warn(problem, stacklevel=4)
