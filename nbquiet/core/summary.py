"""What the counter widget says, as a frozen value. Renderers need nothing else.

A journal stores a run's last summary under the names of these fields.
"""

from __future__ import annotations

import enum
import re
import shlex
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Any, NamedTuple

from nbquiet.core.rules import Rule
from nbquiet.series.curves import LARGEST_VALUE
from nbquiet.series.progress import Progress
from nbquiet.text.lines.known_tools import DEBUG, ERROR, INFO, WARNING
from nbquiet.text.shortening import clip, plural, size_in_words

LEVEL_NAMES = {DEBUG: "debug", INFO: "info", WARNING: "warning", ERROR: "error"}
_PRIVATE = re.compile(
    r"(?i)(?<![^\s,])[^\s,]*?(?:[/\\@]|\w\.[a-z]|\d\.\d+\.\d|[a-z]:\d|\w{32}"
    r"|(?:pass|secret|token|key)\w*\W*[=:] ?)[^\s,]*"
)
_LONGEST_NOTED_NAME = 80
LISTED_RANKS = 5  # A closed row lists so many of its segments.


class State(enum.Enum):
    """The state of the cell. A journal stores these words as the outcome of its run."""

    UNKNOWN = ""
    RUNNING = "running"
    WAITING = "waiting for input"
    SILENT = "silent"
    LATE = "ended, but a thread is writing"
    ENDED = "ended"  # Something may have failed on the way, and nbquiet cannot tell.
    FINISHED = "finished"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    CUT_OFF = "the kernel died"
    UNFINISHED = "unfinished"


class Point(NamedTuple):
    number: int  # The value stands in the line with this number.
    x: float
    text: str  # The value was printed like this.
    segment: int = 0

    @property
    def value(self) -> float:
        return float(self.text)


class Series(NamedTuple):
    name: str
    panel: str  # The series of one panel share their axes.
    axis: str
    points: tuple[Point, ...]
    best: tuple[int, ...] = ()  # Each segment's best value is in one of these lines.
    segments: tuple[str, ...] = ()  # These name the segments, if there are several.
    earlier: tuple[tuple[float, str], ...] = ()  # The previous run had these points.

    @property
    def finite(self) -> list[Point]:
        return [point for point in self.points if abs(point.value) < LARGEST_VALUE]


class Trend(NamedTuple):
    name: str
    bars: str
    story: str  # An example is "lowest 0.3502, epoch 60".
    segment: str = ""
    note: str = ""  # An example is "best of 3".
    previous: str = ""  # An example is "previous run 0.3711".
    line: int = -1  # The value stands in the line with this number, if in any.

    @property
    def width(self) -> int:
        return len(f"{self.name}{self.bars}{self.story}{self.segment}{self.note}{self.previous}")


class Result(NamedTuple):
    """The best value of one of a run's metrics. A run's note stores it by the order of these fields."""

    metric: str
    title: str
    goal: str
    text: str  # It begins with "mean" if it is one.
    ranks: tuple[tuple[str, float, float | None], ...]  # Each has a name, a value and a step.
    axis: str
    points: tuple[tuple[float, str], ...]  # These are the best segment's.

    @classmethod
    def from_stored(cls, stored: list[Any]) -> Result:
        return cls._make(_frozen(list(stored)))

    def without_addresses(self) -> Result:
        """A note is kept for long, so its names are short, and have no word that could be private."""
        ranks = tuple((_discreet(name), value, step) for name, value, step in self.ranks)
        title = self.title if _discreet(self.title) == self.title else self.metric
        return self._replace(title=title, ranks=ranks)

    @property
    def brief(self) -> str:
        name = clip(self.ranks[0][0], 40)
        return f"{self.title} {self.text}" + (f" ({name})" if name else "")


def _discreet(name: str) -> str:
    return clip(_PRIVATE.sub("…", name), _LONGEST_NOTED_NAME)


class Earlier(NamedTuple):
    """An earlier run of the same cell."""

    run_id: str
    outcome: str
    results: tuple[Result, ...]
    older: tuple[tuple[Result, ...], ...] = ()  # The runs before it had these, the newest first.


class KindCount(NamedTuple):
    """So many of a row's records have one value in a slot."""

    records: int
    label: str
    text: str  # Those lines have these words.


class TableLines(NamedTuple):
    """The lines from `start` to `stop` are a table's, and a page of them needs its header."""

    start: int
    stop: int
    header: int  # It has so many of the lines.


class Turn(NamedTuple):
    """An entry of the outline. It stands for one turn, or for several that there is no room to list."""

    first: int  # The turns are counted from 1.
    last: int
    start: int  # The entry has the lines from this number up to `stop`.
    stop: int
    heading: str = ""
    words: str = ""
    failures: int = 0  # So many of its turns are known to have failed.


def with_fewer_turns(outline: tuple[Turn, ...], most: int) -> tuple[Turn, ...]:
    """An outline whose middle is one entry, so that it has at most so many."""
    if len(outline) <= most:
        return outline
    head, tail = most // 2, len(outline) - (most - 1) // 2
    first, last = outline[head], outline[tail - 1]
    failures = sum(turn.failures for turn in outline[head:tail])
    middle = Turn(first.first, last.last, first.start, last.stop, failures=failures)
    return (*outline[:head], middle, *outline[tail:])


class Excerpt(NamedTuple):
    """The first few lines of a hidden record, and the number of the first."""

    number: int
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    key: str
    count: int  # A block counts its turns, and any other row its records.
    records: int
    level: int
    lead: str  # These words name the groups of a row that has several.
    latest: tuple[tuple[str, bool], ...] = ()  # Each piece of the latest line says if it varies.
    where: str = ""  # These words say where the lines come from.
    silence_code: str = ""  # This line of Python turns the lines off at their source.
    patterns: tuple[tuple[int, str], ...] = ()
    first: tuple[Excerpt, ...] = ()
    last: tuple[Excerpt, ...] = ()
    series: tuple[Series, ...] = ()
    trend: Trend | None = None
    regex: str = ""
    ranking: tuple[Trend, ...] = ()  # The best segment comes first.
    kinds: tuple[KindCount, ...] = ()
    notes: tuple[str, ...] = ()
    evidence: tuple[Excerpt, ...] = ()  # These lines bear the best value out.
    others: tuple[tuple[Trend, ...], ...] = ()  # Each further metric has its ranks, or its trend.

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Row:
        row = cls(**_frozen(stored))
        first, last, evidence = (
            tuple(map(Excerpt._make, each)) for each in (row.first, row.last, row.evidence)
        )
        series = (Series._make(each) for each in row.series)
        return replace(
            row,
            first=first,
            last=last,
            evidence=evidence,
            series=tuple(s._replace(points=tuple(map(Point._make, s.points))) for s in series),
            trend=row.trend and Trend(*row.trend),
            ranking=tuple(starmap(Trend, row.ranking)),
            others=tuple(tuple(starmap(Trend, each)) for each in row.others),
            kinds=tuple(map(KindCount._make, row.kinds)),
        )


class Whereabouts(NamedTuple):
    """Where a run's hidden lines and figures are, and how a reader gets at them."""

    home: str = ""  # The heading says this once the run has ended.
    advice: str = ""
    figures_advice: str = ""
    has_figures: bool = False  # The notebook holds the folded figures, so a script can show them.


@dataclass(frozen=True)
class Summary:
    run_id: str
    lines: int
    size: int
    muted: int
    figures: str  # An example is "246 figures".
    rows: tuple[Row, ...]
    extra_rows: tuple[Row, ...]
    unlisted: int  # So many further rows are only counted.
    ending: tuple[str, ...]  # The flood ends in these lines, and the screen lacks them.
    remarks: tuple[str, ...]  # The heading has these further parts.
    rules: tuple[str, ...] = ()  # Each rule that hid something has a sentence.
    figures_size: int = 0
    tables: tuple[TableLines, ...] = ()
    results: tuple[Result, ...] = ()  # The most important comes first.
    outline: tuple[Turn, ...] = ()
    folded_turns: int = 0
    listed_turns: int = 9  # The text form has room for so many entries.
    compared: str = ""  # A row compares with the run that has this id.
    notices: tuple[str, ...] = ()
    whereabouts: Whereabouts = field(default_factory=Whereabouts)
    state: State = State.UNKNOWN
    progress: Progress | None = None  # Only a running cell has this.
    updated: str = ""  # While the run is going, this is the time of day.

    def stored(self) -> dict[str, Any]:
        """The summary as JSON, without what depends on the time or on where the run is saved."""
        stored = {name: value for name, value in vars(self).items() if name not in _NOT_STORED}
        return stored | {name: list(map(vars, stored[name])) for name in ("rows", "extra_rows")}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Summary:
        rows = {name: tuple(map(Row.from_stored, stored[name])) for name in ("rows", "extra_rows")}
        tables = tuple(  # An older journal has each header's text.
            TableLines(start, stop, own.count("\n") + 1 if isinstance(own, str) else own)
            for start, stop, own in stored.get("tables", ())
        )
        results = tuple(map(Result.from_stored, stored.get("results", ())))
        outline = tuple(map(Turn._make, stored.get("outline", ())))
        typed = {"tables": tables, "results": results, "outline": outline}
        return cls(**_frozen(stored) | rows | typed)

    def located(self, **changes: Any) -> Summary:
        """The same summary, with these changes to its whereabouts."""
        return replace(self, whereabouts=self.whereabouts._replace(**changes))

    def without_lines(self) -> Summary:
        """With `embed_kb = 0` a row has only its latest line and its trend."""
        rows, extra_rows = (
            tuple(
                replace(x, first=(), last=(), evidence=(), patterns=(), series=(), regex="")
                for x in own
            )
            for own in (self.rows, self.extra_rows)
        )
        return replace(self, rows=rows, extra_rows=extra_rows)

    def with_remark(self, remark: str) -> Summary:
        return replace(self, remarks=(*self.remarks, remark))

    def with_notice(self, notice: str) -> Summary:
        return replace(self, notices=(*self.notices, notice)) if notice else self

    @property
    def noun(self) -> str:
        """What one of the folded figures is called."""
        return self.figures.partition(" ")[2].removesuffix("s")

    @property
    def folds(self) -> bool:
        return bool(self.lines or self.figures)

    @property
    def facts(self) -> str:
        """The heading, but for the run's home and its status."""
        parts = [f"{self.figures} folded"] if self.figures else []
        if self.folded_turns:
            parts += f"{plural(self.folded_turns, 'turn')} folded", plural(self.lines, "line")
        elif self.lines:
            parts.append(f"{plural(self.lines, 'line')} folded")
        size = self.figures_size + (self.size if self.lines else 0)
        is_crowded = (self.updated and self.remarks) or (self.figures and self.lines)
        if size and not is_crowded:
            parts.append(size_in_words(size))
        return " · ".join([*parts, *self.remarks])

    @property
    def notes(self) -> tuple[str, ...]:
        advice = self.whereabouts.figures_advice
        return (advice, *self.rules) if advice and not self.whereabouts.has_figures else self.rules

    @property
    def status(self) -> str:
        return f"{self.state.value} as of {self.updated}" if self.updated else self.state.value

    @property
    def heading(self) -> str:
        parts = self.facts, self.whereabouts.home, self.status
        return " · ".join(filter(None, parts)) if self.facts else ""

    @property
    def more(self) -> str:
        count = len(self.extra_rows) + self.unlisted
        return plural(count, "more group") if count else ""


_NOT_STORED = ("notices", "whereabouts", "state", "progress", "updated")


def wants_log_scale(values: list[float], ratio: float = 30) -> bool:
    """Whether a linear scale would press most of the values against the floor."""
    ordered = sorted(values) or [0.0]
    low, middle, high = ordered[0], ordered[len(ordered) // 2], ordered[-1]
    return low > 0 and high > low * ratio and middle < high / 5


def on_reading(run_id: str) -> str:
    return f"To read all its lines, run nbquiet log {run_id} in a terminal where it ran."


def on_muting(rule: Rule) -> str:
    if rule.file:
        return f"A mute rule in {rule.file} hides lines: {rule.pattern}"
    if rule.is_setting:
        return f"A mute rule hides lines. To remove it, run: %quiet unmute {rule.pattern}"
    return f"A mute rule hides lines: --mute {shlex.quote(rule.pattern)}"


def on_keeping(rule: Rule) -> str:
    if rule.file:
        return f"A keep rule in {rule.file} shows lines: {rule.pattern}"
    return f"A keep rule shows lines. To remove it, run: %quiet unkeep {rule.pattern}"


def _frozen(value: Any) -> Any:
    """JSON has lists where a summary has tuples."""
    if isinstance(value, dict):
        return {name: _frozen(each) for name, each in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
