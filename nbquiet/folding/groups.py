"""What is remembered of each group while a run is folded: counts and a few of its lines."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .known import Kind
from .lines import Line

FIRST_KEPT, LAST_KEPT = 3, 5
_MOST_SAMPLES = 48
_LONGEST_SAMPLE = 600
DETAILED_GROUPS = 200  # later groups keep less, which bounds memory
CEILING_ROW = "ceiling"
WILD = "*"  # stands for a slot that takes many words
_MOST_VARIANTS = 64
_SETTLED = 100  # records without a new word in a variable slot


class Excerpt(NamedTuple):
    """One hidden record: the number of its first line, and its first few lines."""

    number: int
    lines: list[bytes]


class GroupInfo(NamedTuple):
    """A group as a journal stores it. A group that was merged names the one it joined."""

    pattern: str
    level: int
    row: str
    joined: int | None = None


class Tally:
    """One group's running totals. `count` and `hidden` are in records."""

    def __init__(self, id: int, line: Line, example: bytes) -> None:
        self.id, self.line, self.words = id, line, line.words
        self.longest = 20_000 if id < DETAILED_GROUPS else 300
        self.example = example[: self.longest]
        self.count = self.hidden = 0
        self.shown = 0  # since the budgets last started afresh
        self.capped = False  # hidden by the ceiling rather than as a repeat
        self.joined: Tally | None = None
        self.first: list[Excerpt] = []
        self.recent: list[Excerpt] = []
        self.samples: list[bytes] = []  # the first line of every `stride`th record
        self.stride = 1 if id < DETAILED_GROUPS else 1 << 62
        self.latest = b""
        self.bodies: frozenset[object] = frozenset()  # the continuation lines seen so far
        self.variants: frozenset[object] = frozenset()  # the words seen in variable slots
        self.signs: frozenset[object] = frozenset()  # each `nan` and alarm seen so far
        self.last_news = 0  # `count` when the last variant arrived

    @property
    def root(self) -> Tally:
        tally = self
        while tally.joined:
            tally = tally.joined
        return tally

    @property
    def row(self) -> str:
        """Groups with equal values share a row of the summary."""
        if self.capped and not self.shown:
            return CEILING_ROW
        if self.line.kind in (Kind.CHATTER, Kind.INFO):
            return f"logger {self.line.level} {self.line.logger}"
        return f"group {self.id}"

    @property
    def excerpt_lines(self) -> int:
        return 12 if self.id < DETAILED_GROUPS else 2

    def is_news(self, line: Line) -> bool:
        """Note a `nan` or a slot's word, and say whether it is a surprise."""
        if line.not_finite and not self.signs.issuperset(line.not_finite):
            self.signs |= set(line.not_finite)
            if self.count:
                return True
        if (
            self.words is self.line.words
            or len(self.variants) >= _MOST_VARIANTS
            or line.words in self.variants
        ):
            return False
        self.variants |= {line.words}
        settled = self.count - self.last_news > max(_SETTLED, 5 * len(self.variants))
        self.last_news = self.count
        return settled

    def is_alarming_body(self, line: Line) -> bool:
        """Note a continuation line's `nan` or alarming word, and say whether it is a first."""
        signs = line.alarms.union(line.not_finite) if line.alarms or line.not_finite else None
        if not signs or signs <= self.signs:
            return False
        self.signs |= signs
        return self.count > 1

    def is_new_body(self, line: Line) -> bool:
        """Note a continuation line. Once there have been many, they count as varying freely."""
        if line.words in self.bodies or len(self.bodies) >= _MOST_VARIANTS:
            return False
        self.bodies |= {line.words}
        return True

    def note(self, data: bytes) -> None:
        """Count one record, shown or hidden, and sample its numbers."""
        self.latest = data[:_LONGEST_SAMPLE]
        if not self.count % self.stride:
            self.samples.append(self.latest)
            if len(self.samples) > _MOST_SAMPLES:
                del self.samples[1::2]
                self.stride *= 2
        self.count += 1

    def hide(self, number: int, data: bytes) -> Excerpt:
        excerpt = Excerpt(number, [self.shortened(data)])
        self.hidden += 1
        if len(self.first) < FIRST_KEPT and self.id < DETAILED_GROUPS:
            self.first.append(excerpt)
        self.recent.append(excerpt)
        del self.recent[:-LAST_KEPT]
        return excerpt

    def unhide_last(self) -> None:
        self.hidden -= 1
        if self.recent.pop() in self.first:
            self.first.pop()

    def hide_many(
        self, own: str, labels: str, line_at: Callable[[int], bytes], first_number: int
    ) -> None:
        """The same as `note` and `hide` for the line at each place where `labels` has `own`."""
        total = labels.count(own)
        end, hidden = self.count + total, self.hidden + total
        rest = labels
        while (skipped := -self.count % self.stride) + self.count < end:
            rest = rest.split(own, skipped + 1)[-1]
            self.count += skipped
            self.note(line_at(len(labels) - len(rest) - 1))
        self.count, self.latest = end, line_at(labels.rfind(own))[:_LONGEST_SAMPLE]
        place, lead = -1, min(total, FIRST_KEPT - len(self.first))
        for _ in range(lead):
            place = labels.find(own, place + 1)
            self.hide(first_number + place, line_at(place))
        place, last = len(labels), []
        for _ in range(min(total - lead, LAST_KEPT)):
            place = labels.rfind(own, 0, place)
            last.append(Excerpt(first_number + place, [self.shortened(line_at(place))]))
        self.recent = [*self.recent, *reversed(last)][-LAST_KEPT:]
        self.hidden = hidden

    def absorb(self, other: Tally) -> None:
        other.joined = self
        self.count += other.count
        self.hidden += other.hidden
        self.shown += other.shown
        self.capped |= other.capped
        self.bodies |= other.bodies
        self.signs |= other.signs
        self.variants |= other.variants | {other.line.words}
        self.first = sorted(self.first + other.first)[:FIRST_KEPT]
        self.recent = sorted(self.recent + other.recent)[-LAST_KEPT:]
        other.first, other.recent, other.samples = [], [], []
        other.count = other.hidden = 0

    def shortened(self, data: bytes) -> bytes:
        if len(data) <= self.longest:
            return data
        return data[: self.longest * 2 // 3] + " … ".encode() + data[-self.longest // 3 :]
