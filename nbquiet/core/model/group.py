"""What is remembered of each group while a run is folded: counts, and a few of its records."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from nbquiet.core.model.record import Record
from nbquiet.core.series.sampler import Sample, Sampler
from nbquiet.text.lines.known_tools import WARNING
from nbquiet.text.lines.line import Line
from nbquiet.text.terminal import first_words

WILD = "*"  # stands for a slot that takes many words
RECENT, _LEAST_ROOM = 10, 2  # records: for each of the groups that repeat first, and for others
_LONGEST_LATEST = 600
_MOST_HEADINGS = 2  # as an epoch's line, and a batch's
_LONG_EXAMPLES = 200  # later groups keep a short example, which bounds memory
_FIRST_VARIANTS, _MOST_VARIANTS = 3, 64
_STEADY = 100  # records without a new word in a variable slot


class StoredGroup(NamedTuple):
    """A group as a journal stores it. A group that was merged names the one it joined."""

    pattern: str
    level: int
    row: str
    joined: int | None = None


class GroupState:
    """The records of one pattern."""

    def __init__(self, id: int, line: Line, example: bytes) -> None:
        self.id, self.line, self.words = id, line, line.words
        self.example = example[: 20_000 if id < _LONG_EXAMPLES else 300]
        self.count = 0  # in the whole run
        self.joined: GroupState | None = None
        self.max_recent = _LEAST_ROOM  # for recent records
        self.latest = b""
        self.headings: tuple[
            GroupState, ...
        ] = ()  # whose lines number the steps that its own belong to
        self.first: Sample | None = None
        self.last: Sample | None = None  # once it has a sketch
        self.sampler: Sampler | None = None
        self.vocabulary: frozenset[str] = frozenset()  # once its words vary: all that it has had
        self.variants = 0  # how often a new word has come
        self.last_variant = 0  # `count` at that time
        self.alarm_marks: frozenset[object] = frozenset()  # each `nan` and alarm seen so far
        self.clear()

    def clear(self) -> None:
        """The user cleared the cell."""
        self.count_since_clear = 0  # records since then, but for muted ones
        self._recent: list[Record] = []
        self._unmade: Callable[[], list[Record]] | None = None
        self.floods = self.rows_flood = False  # as a message, and as a table's row
        self.restart()

    def forget_text(self) -> None:
        """Let go of lines that the user has erased, so that no summary quotes or charts them."""
        self.latest, self.first = b"", None

    def restart(self) -> None:
        """A new layout begins."""
        self.count_in_layout = 0  # records in this layout
        self.details = 0  # those that were news for a continuation line
        self.pending_rows = 0  # rows of its first records, which count once it proves to repeat
        self.follows: GroupState | None = None  # the group just before its first record
        self.followed = 0  # how many of its first few records came after that group

    @property
    def recent(self) -> list[Record]:
        """Its last few records."""
        self.make_recent()
        return self._recent

    def make_recent(self) -> None:
        if self._unmade:
            made = sorted(self._unmade() + self._recent, key=attrgetter("number"))
            self._recent, self._unmade = made[-self.max_recent :], None

    def add_one(self, record: Record) -> None:
        self._recent.append(record)
        del self._recent[: -self.max_recent]

    def add_many(self, count: int, make: Callable[[], list[Record]]) -> None:
        """Add `count` records. The last few are made only if they are still the last when asked for."""
        if count < self.max_recent:
            self.make_recent()
        self._unmade = make

    @property
    def root(self) -> GroupState:
        group = self
        while group.joined:
            group = group.joined
        return group

    @property
    def is_loose(self) -> bool:
        """Whether so much of its pattern varies that its lines share a form, but no message."""
        return self.words is not self.line.words and 3 * self.words.count(WILD) > len(self.words)

    def is_news(self, line: Line) -> bool:
        """Note a line's `nan`, alarms and words, and say whether any is a surprise."""
        if not self.count:
            return False
        is_alarming = self.is_alarming(line)
        if line.words == self.line.words or self.variants >= _MOST_VARIANTS:
            return is_alarming
        known = self.vocabulary or frozenset(self.line.words)
        if known.issuperset(line.words):
            return is_alarming
        self.vocabulary, self.variants = known.union(line.words), self.variants + 1
        calm, self.last_variant = self.count - self.last_variant, self.count
        if line.level >= WARNING and line.template and self.variants < _FIRST_VARIANTS:
            return True  # one place warns of several things
        return is_alarming or calm > min(10 * self.variants, _STEADY) + 5 * self.variants

    def is_alarming(self, line: Line) -> bool:
        """Note a line's `nan` and alarming words, and say whether one is a first."""
        if not line.alarm_marks or line.alarm_marks <= self.alarm_marks:
            return False
        known, self.alarm_marks = (
            self.alarm_marks | self.line.alarm_marks,
            self.alarm_marks | line.alarm_marks,
        )
        return not line.alarm_marks <= known

    def note(self, data: bytes, count: int = 1) -> None:
        """Count records, shown or hidden, of which the last begins with `data`."""
        self.latest = first_words(data, _LONGEST_LATEST)
        self.count += count

    def note_first(self, number: int) -> None:
        """The record just noted is the first that is not muted."""
        if before := self.follows:
            own = (before,) if before.line.counts_steps else ()
            self.headings = (*before.headings, *own)[-_MOST_HEADINGS:]
        self.first = Sample(number, self.latest, tuple(g.root.latest for g in self.headings))

    def absorb(self, other: GroupState) -> None:
        other.joined = self
        if not other.count:  # its first line is yet to be noted, and may be news
            return
        self.count += other.count
        self.count_since_clear += other.count_since_clear
        self.count_in_layout += other.count_in_layout
        self.floods |= other.floods
        self.rows_flood |= other.rows_flood
        self.alarm_marks |= other.alarm_marks | other.line.alarm_marks
        self.vocabulary = self.vocabulary.union(other.vocabulary, self.line.words, other.line.words)
        self.variants, self.last_variant = self.variants + other.variants + 1, self.count
        self.pending_rows += other.pending_rows
        self._recent = sorted(self.recent + other.recent, key=attrgetter("number"))[
            -self.max_recent :
        ]
        other.count = 0
        other.clear()
