"""Finds news in a column of numbers: a rare code, a spike, or a collapse.

A *spike* is a value far outside the usual range. A *collapse* is a shift that lasts, and for a metric
a much smaller one will do. Where the pages end changes nothing.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from nbquiet.core.fold.records import Key, Standing
from nbquiet.core.log.columns import Column, Series
from nbquiet.text.lines.known_tools import WARNING
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.vocabulary import HIGHEST, LOWEST

_MOST_CODES = 12  # A column with up to this many values holds a status. With more it is a series.
_RARE_SHARE = 10  # A code is rare if at most one record in so many has it.
# A series' usual range is taken from at least and at most so many values.
_WARM_UP, _LONGEST_STRETCH = 20, 1000
_SPREADS = 3  # An outlier lies this many widths of the usual range beyond it.
_WORSE = {HIGHEST: 0.2, LOWEST: 0.5}  # A metric has collapsed if it is worse by this share.
_LASTING = 5  # So many unusual values in a row are a shift.
_FIRST = 2  # So many spikes and shifts show, and then only the worst.
_NEAR = 4  # A new model's first step is printed within so many lines of its first value.
_WATCHED = (Role.VALUE, Role.COUNTER, Role.TIMING, Role.DETAIL)

Range = tuple[float, float]
_NOTHING, _ANYTHING = (math.inf, -math.inf), (-math.inf, math.inf)
_PHRASE = rb"(?: (?:OK|[A-Z][a-z]+)\b){1,4}"
_KINDS = [
    re.compile(pattern)
    for pattern in (
        rb"HTTP/[\d.]+\"? [1-5]\d\d\b(?:%s)?" % _PHRASE,
        rb"(?<![\w./-])[1-5]\d\d(?= (?:OK|Created|No|Not|Bad|Too|Unauth|Forbid|Internal|Service))"
        + _PHRASE,
        # A search is four times as quick if its pattern begins with a set of letters.
        rb"[sSeErRhH](?<!\w.)(?i:(?<=s)tatus(?:[ _]?code)?|(?:(?<=e)xit|(?<=r)eturn)[ _]?code"
        rb"|(?<=h)ttp|(?<=r)esponse)"
        rb"['\"]?[ :=\[]{1,3}\d{1,3}\b(?![./]\d)",
        rb"(?i)\blevel(?:name)?['\"]?[ :=]{1,2}['\"]?(?:debug|info|warn(?:ing)?|error|critical)\b",
        rb"(?i)(?<![\w./-])(?:ok|pass(?:ed)?|fail(?:ed|ure)?|skip(?:ped)?|succe(?:ss|eded)|error"
        rb"|timeout|x(?:fail|pass)|(?:in)?correct|wrong|hit|miss|pruned|cached)\b(?![=:]? ?\d|[./]\w)",
    )
]
_PROTOCOL = re.compile(r'^HTTP/[\d.]+"? ')
MOST_KINDS = 20


class Odd(NamedTuple):
    size: float
    number: int
    value: float
    is_far: bool


def _first_and_worst(odd: Sequence[Odd]) -> tuple[Odd, ...]:
    return (*odd[:_FIRST], *sorted(odd[_FIRST:], key=lambda each: -each.size)[:1])


@dataclass
class Watch:
    """What one column has held so far. No field is changed in place, so a copy is cheap."""

    key: Key
    title: str
    goal: str
    ratio: int  # An outlier is so many times off.
    last_digit: float  # Rounding makes jumps of this size.
    # A column of codes has each one's count, and the number of its first line.
    codes: dict[float, tuple[int, int]] | None
    is_counter: bool = False
    spikes: tuple[Odd, ...] = ()  # These are the first few, and the worst.
    shifts: tuple[Odd, ...] = ()
    spike_count: int = 0
    run: tuple[Odd, ...] = ()  # The latest values are unusual.
    # The usual range comes from the latest two stretches of values.
    ranges: tuple[Range, Range] = _NOTHING, _NOTHING
    usual: Range = _ANYTHING
    near: Range = _ANYTHING
    far: Range = _ANYTHING
    age: int = 0
    left: int = _WARM_UP  # The stretch ends after so many further values.

    def take(
        self,
        values: list[float],
        number_at: Callable[[int], int],
        is_expected: Callable[[int], bool],
    ) -> None:
        """A jump in a line that `is_expected` begins the series again."""
        at = self._take_codes(self.codes, values, number_at) if self.codes is not None else 0
        pace = _LONGEST_STRETCH  # After an unusual value, another may well be near.
        while at < len(values) and not self.is_counter:
            stretch, (low, high) = values[at : at + min(self.left, pace)], self.near
            extremes, unusual = [min(stretch), max(stretch)], None
            if not (low <= extremes[0] and extremes[1] <= high):
                unusual = next((n for n, x in enumerate(stretch) if x < low or x > high), None)
            self._take_usual(extremes if unusual is None else stretch[:unusual])
            taken = len(stretch) if unusual is None else unusual + 1
            at, pace = at + taken, 2 * pace if unusual is None else _WARM_UP
            self.age, self.left = self.age + taken, self.left - taken
            if unusual is not None:
                self._take_unusual(stretch[unusual], number_at(at - 1), is_expected)
            if not self.left:
                self._set_limits()

    def ended(self) -> Watch:
        """The same watch, as if the latest unusual values were all that came."""
        watch = copy(self) if self.run else self
        watch._end_run()
        return watch

    def odd_lines(self) -> Iterator[tuple[int, Standing]]:
        total = sum(count for count, _ in (self.codes or {}).values())
        for count, number in list((self.codes or {}).values())[1:]:
            if count * _RARE_SHARE <= total:
                yield number, Standing.ODD
        yield from ((spike.number, Standing.ODD) for spike in self.spikes[:_FIRST])
        worst = [max(self.spikes)] if self.spikes else []
        yield from ((each.number, Standing.WORST) for each in (*self.shifts, *worst))

    def _take_codes(
        self,
        old: dict[float, tuple[int, int]],
        values: list[float],
        number_at: Callable[[int], int],
    ) -> int:
        """Returns how many values were taken as codes."""
        codes = self.codes = dict(old)
        for code, count in Counter(values).items():
            if code in codes:
                codes[code] = codes[code][0] + count, codes[code][1]
                continue
            at = values.index(code)
            codes[code] = count, number_at(at)
            steps = [b - a for a, b in pairwise(codes)]
            is_even = len(steps) > 1 and len(set(steps)) == 1
            if (is_even and steps[0] > 0) or len(codes) > _MOST_CODES:
                self.codes, self.is_counter = None, min(steps) > 0
                return at + 1
        return len(values)

    def _take_usual(self, values: list[float]) -> None:
        if values:
            self._end_run()
            earlier, (low, high) = self.ranges
            self.ranges = earlier, (min(low, min(values)), max(high, max(values)))

    def _take_unusual(self, value: float, number: int, is_expected: Callable[[int], bool]) -> None:
        if not self.run and is_expected(number):
            self._begin_again()
            return
        low, high = self.usual
        edge = high if value > high else low
        scale = max(min(abs(edge), abs(value)), high - low, self.last_digit, 1e-300)
        is_far = not self.far[0] <= value <= self.far[1]
        self.run = (*self.run, Odd(abs(value - edge) / scale, number, value, is_far))
        if len(self.run) == _LASTING:
            shift = self.run[0]._replace(size=max(self.run).size)
            self.shifts, self.run = _first_and_worst([*self.shifts, shift]), ()
            self._begin_again()

    def _end_run(self) -> None:
        if far := [each for each in self.run if each.is_far]:
            self.spikes = _first_and_worst([*self.spikes, max(far, key=lambda each: each.size)])
            self.spike_count += 1
        self.run = ()

    def _begin_again(self) -> None:
        self.ranges, self.age, self.left = (_NOTHING, _NOTHING), 0, _WARM_UP
        self.usual = self.near = self.far = _ANYTHING

    def _set_limits(self) -> None:
        earlier, latest = self.ranges
        low, high = min(earlier[0], latest[0]), max(earlier[1], latest[1])
        self.ranges = latest, _NOTHING
        self.left = min(max(self.age // 4, _WARM_UP), _LONGEST_STRETCH)
        if not low <= high:
            return
        margin = _SPREADS * (high - low + self.last_digit / 2)
        size = max(abs(low), abs(high), self.last_digit) or math.inf
        # In a jumpy series, or in one around zero, a fall toward zero is no news.
        floor = -size * self.ratio if low <= 0 or self.ratio > _SPREADS else low / self.ratio
        lower, upper = self.far = min(low - margin, floor), max(high + margin, size * self.ratio)
        if self.goal == HIGHEST:
            lower = max(lower, low - max(margin, abs(low) * _WORSE[HIGHEST]))
        elif self.goal == LOWEST:
            upper = min(upper, high + max(margin, abs(high) * _WORSE[LOWEST]))
        self.usual, self.near = (low, high), (lower, upper)


@dataclass(frozen=True)
class Outliers:
    """A watch for each column that a cell has had."""

    watches: dict[Hashable, Watch] = field(default_factory=dict)

    def after(self, series: list[Series], restarts: list[int]) -> Outliers:
        """With one more page, in which steps start again at the lines with these numbers."""

        def is_expected(number: int) -> bool:
            place = bisect_right(restarts, number)
            return place > 0 and number - restarts[place - 1] < _NEAR

        watches = dict(self.watches)
        for each in series:
            for column in filter(lambda column: _is_watched(each, column), each.columns):
                old = watches.get(column.name) or _new_watch(each, column)
                if not old.is_counter:
                    watches[column.name] = watch = copy(old)
                    watch.take(column.values, each.number_at, is_expected)
        return Outliers(watches)

    @cached_property
    def odd_lines(self) -> dict[int, Standing]:
        found = (each for watch in self.watches.values() for each in watch.ended().odd_lines())
        return dict(sorted(found))

    @property
    def candidates(self) -> set[int]:
        """The lines that are odd, or may yet prove to be."""
        watches = self.watches.values()
        codes = (number for watch in watches for _, number in (watch.codes or {}).values())
        return {*self.odd_lines, *codes, *(each.number for watch in watches for each in watch.run)}


def _is_watched(series: Series, column: Column) -> bool:
    """A trial's numbers jump about on purpose, and so do those in a warning, but for its codes."""
    roles, own = [each.role for each in series.form.fields], column.field
    if Role.STEP not in roles and (Role.TRIAL in roles or roles.count(Role.SETTING) > 1):
        return False
    is_total = series.text[: own.span.start].rstrip().endswith(("/", "#", " of"))
    is_code = column.example.isdigit() and own.role is not Role.TIMING
    is_warning = series.place.facts.head.line.level >= WARNING
    return (
        series.place.begins
        and own.role in _WATCHED
        and not is_total
        and (is_code or not is_warning)
    )


def _new_watch(series: Series, column: Column) -> Watch:
    """Counts and timings are jumpy, so an outlier among them must be twenty times off."""
    text, is_timing = column.example, column.field.role is Role.TIMING
    is_whole = text.lstrip("-").isdigit()
    return Watch(
        series.place.facts.head,
        column.title,
        goal="" if is_whole else column.field.goal,
        ratio=20 if is_whole or is_timing else 3,
        last_digit=0.0 if "e" in text else 0.1 ** len(text.partition(".")[2]),
        codes={} if is_whole and not is_timing else None,
    )


@lru_cache(2000)
def kind_finder(example: bytes) -> re.Pattern[bytes] | None:
    return next((kind for kind in _KINDS if kind.search(example[:2000])), None)


def count_kinds(finder: re.Pattern[bytes], lines: list[bytes]) -> Counter[bytes]:
    """Each line counts once, for the last kind that it names."""
    if found := list(finder.finditer(lines[0]))[-1:]:  # Most lines of a group are of one kind.
        with_edges = (b"\n%s\n" % lines[0])[found[0].start() : found[0].end() + 2]
        if b"\n\n".join([b"", *lines, b""]).count(with_edges) == len(lines):
            return Counter({found[0][0]: len(lines)})
    return Counter([own[-1] for own in map(finder.findall, lines) if own])


def label_of(kind: str) -> str:
    return _PROTOCOL.sub("", kind)
