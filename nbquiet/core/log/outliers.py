"""Finds the odd ones out in a column of numbers: a rare code, a value far from the others, or a shift.

A shift is five or more such values in a row, and for a metric a much smaller one will do. Where the pages
end changes nothing.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from nbquiet.core.fold.records import FEW, Key, Standing
from nbquiet.core.fold.surprise import GAP, MOST_ODD, odd_values
from nbquiet.core.log.columns import Column, Series
from nbquiet.text.lines.known_tools import WARNING
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.vocabulary import HIGHEST, LOWEST, SETTING

_MOST_CODES = 12  # A column of whole numbers has *codes* while it has had no more values than this.
# A column's usual range is taken from at least and at most so many values.
_WARM_UP, _LONGEST_STRETCH = 20, 1000
_SPREADS = 3  # A far value lies this many widths of the usual range beyond it.
# It is also so many times off: at least in a steady column, and at most in a jumpy one.
_STEADY, _JUMPY = 3, 20
_WORSE = {HIGHEST: 0.2, LOWEST: 0.5}  # A metric has collapsed if it is worse by this share.
_LASTING = 5  # So many unusual values in a row are a shift.
_FIRST = 2  # Where not all can show, so many of the first do, and the worst.
_NEAR = 4  # A new model's first step is printed within so many lines of its first value.
_WATCHED = (Role.VALUE, Role.COUNTER, Role.TIMING, Role.DETAIL, Role.PART, Role.SETTING)
_WORD_BEFORE = re.compile(r"((?<!\w)[^\W\d]+|)(\W{0,3})$")
_WORDS_AFTER = re.compile(r"[)\]%]?(?: [A-Z][A-Za-z]+\b){0,4}")

Range = tuple[float, float]
_NOTHING, _ANYTHING = (math.inf, -math.inf), (-math.inf, math.inf)


class Odd(NamedTuple):
    size: float
    number: int
    value: float
    is_far: bool


def _first_and_worst(odd: Sequence[Odd]) -> tuple[Odd, ...]:
    return (*odd[:_FIRST], *sorted(odd[_FIRST:], key=lambda each: -each.size)[:1])


class Code(NamedTuple):
    lines: int
    numbers: tuple[int, ...]  # It has stood in these lines. Of many, only the first is known.


@dataclass
class Watch:
    """What one column has held so far. No field is changed in place, so a copy is cheap."""

    key: Key
    slot: int  # The column holds its message's number with this index.
    title: str
    # A word and some signs stand before each value, and words after it.
    quote: tuple[str, str, str]
    goal: str
    least_ratio: int  # A far value is so many times off. With 0, no value is far.
    last_digit: float  # Rounding makes jumps of this size.
    codes: dict[float, Code] | None
    values: int = 0
    best: tuple[float, int] | None = None  # A log may end by naming the line of this value.
    spikes: tuple[Odd, ...] = ()  # These are all far values, or else the first few and the worst.
    shifts: tuple[Odd, ...] = ()
    spike_count: int = 0
    run: tuple[Odd, ...] = ()  # The latest values are unusual.
    # The first values, with the numbers of their lines, wait here until they can be judged.
    early: tuple[tuple[float, int], ...] | None = ()
    # The usual range comes from the latest two stretches of values.
    ranges: tuple[Range, Range] = _NOTHING, _NOTHING
    total: tuple[float, int] = 0.0, 0  # These are the sum and the count of the latest stretch.
    usual: Range = _ANYTHING
    near: Range = _ANYTHING
    far: Range = _ANYTHING
    age: int = 0
    left: int = 0  # The stretch ends after so many further values.

    def take(
        self,
        values: list[float],
        number_at: Callable[[int], int],
        is_expected: Callable[[int], bool],
    ) -> None:
        """A jump in a line that `is_expected` begins the series again."""
        self.values += len(values)
        pick = min if self.goal == LOWEST else max
        if self.goal and values:
            best = pick(values)
            if not self.best or pick(self.best[0], best) != self.best[0]:
                self.best = best, number_at(values.index(best))
        if self.codes is not None:
            self._take_codes(dict(self.codes), values, number_at)
        if self.least_ratio:
            self._measure(values, number_at, is_expected)

    def ended(self) -> Watch:
        """The same watch, as if the latest unusual values were all that came."""
        watch = copy(self) if self.run else self
        watch._end_run()
        return watch

    def odd_lines(self) -> Iterator[tuple[int, Standing]]:
        codes = self.codes or {}
        for value in odd_values({value: code.lines for value, code in codes.items()}):
            yield from ((number, Standing.ODD) for number in codes[value].numbers)
        if GAP * self.spike_count <= self.values:
            yield from ((spike.number, Standing.ODD) for spike in self.spikes)
            worst = [max(self.spikes)] if self.spikes else []
            yield from ((each.number, Standing.WORST) for each in (*self.shifts, *worst))

    def _take_codes(
        self, codes: dict[float, Code], values: list[float], number_at: Callable[[int], int]
    ) -> None:
        self.codes = codes
        for value, lines in Counter(values).items():
            old = codes.get(value, Code(0, ()))
            found = (number_at(at) for at, each in enumerate(values) if each == value)
            is_rare = old.lines + lines <= FEW
            numbers = (*old.numbers, *found) if is_rare else old.numbers[:1] or (next(found),)
            codes[value] = Code(old.lines + lines, numbers)
            steps = [b - a for a, b in pairwise(codes)]
            is_even = len(steps) > 1 and len(set(steps)) == 1 and steps[0] > 0
            if is_even or len(codes) > _MOST_CODES:
                self.codes = None
                # A number that only counts up has no far values.
                self.least_ratio *= min(steps) < 0
                return

    def _measure(
        self,
        values: list[float],
        number_at: Callable[[int], int],
        is_expected: Callable[[int], bool],
    ) -> None:
        at, pace = 0, _LONGEST_STRETCH  # After an unusual value, another may well be near.
        while at < len(values):
            if self.early is not None:
                self._warm_up(values[at], number_at(at), is_expected)
                at += 1
                continue
            stretch, (low, high) = values[at : at + min(self.left, pace)], self.near
            unusual = None
            if not (low <= min(stretch) and max(stretch) <= high):
                unusual = next((n for n, x in enumerate(stretch) if x < low or x > high), None)
            self._take_usual(stretch[:unusual])
            taken = len(stretch) if unusual is None else unusual + 1
            at, pace = at + taken, 2 * pace if unusual is None else _WARM_UP
            self.age, self.left = self.age + taken, self.left - taken
            if unusual is not None:
                self._take_unusual(stretch[unusual], number_at(at - 1), is_expected)
            if not self.left and self.early is None:
                self._set_limits()

    def _warm_up(self, value: float, number: int, is_expected: Callable[[int], bool]) -> None:
        """The first values are judged by the range of all but their two extremes."""
        self.early = early = (*(self.early or ()), *[(value, number)] * math.isfinite(value))
        if len(early) == _WARM_UP:
            self.early = None
            self.ranges = (_NOTHING, _NOTHING)
            self.total = (0.0, 0)
            self.age = 0
            self._take_usual(sorted(value for value, _ in early)[1:-1])
            self._set_limits()
            later = early[1:]  # A series may well begin far from where it settles.
            self._measure([value for value, _ in later], lambda at: later[at][1], is_expected)

    def _take_usual(self, values: list[float]) -> None:
        if values:
            self._end_run()
            earlier, (low, high) = self.ranges
            self.ranges = earlier, (min(low, min(values)), max(high, max(values)))
            self.total = self.total[0] + sum(values), self.total[1] + len(values)

    def _take_unusual(self, value: float, number: int, is_expected: Callable[[int], bool]) -> None:
        if not self.run and is_expected(number):
            self.early = ()
            return
        low, high = self.usual
        edge = high if value > high else low
        scale = max(min(abs(edge), abs(value)), high - low, self.last_digit, 1e-300)
        is_far = not self.far[0] <= value <= self.far[1]
        self.run = (*self.run, Odd(abs(value - edge) / scale, number, value, is_far))
        if len(self.run) == _LASTING:
            shift = self.run[0]._replace(size=max(self.run).size)
            self.shifts = _first_and_worst([*self.shifts, shift])
            self.run = ()
            self.early = ()

    def _end_run(self) -> None:
        if far := [each for each in self.run if each.is_far]:
            self.spike_count += len(far)
            spikes = *self.spikes, *far
            self.spikes = spikes if self.spike_count <= MOST_ODD else _first_and_worst(spikes)
        self.run = ()

    def _set_limits(self) -> None:
        (earlier, latest), (total, count) = self.ranges, self.total
        low, high = min(earlier[0], latest[0]), max(earlier[1], latest[1])
        self.ranges, self.total = (latest, _NOTHING), (0.0, 0)
        self.left = min(max(self.age // 4, _WARM_UP), _LONGEST_STRETCH)
        if not low <= high:
            return
        margin = _SPREADS * (high - low + self.last_digit / 2)
        size = max(abs(low), abs(high), self.last_digit) or math.inf
        # Sizes and counts have a long tail, which shows in a highest value far above the mean.
        tail = 2 * high * count / total if low >= 0 and total > 0 else 0
        ratio = min(max(self.least_ratio, tail), _JUMPY)
        lower, upper = min(low - margin, -size * ratio), max(high + margin, size * ratio)
        if low > 0:  # A fall toward zero is measured by its ratio too.
            lower = min(low / ratio, max(low - margin, low * (low / high) ** 2 - self.last_digit))
        self.far = lower, upper
        if self.goal == HIGHEST:
            lower = max(lower, low - max(margin, abs(low) * _WORSE[HIGHEST]))
        elif self.goal == LOWEST:
            upper = min(upper, high + max(margin, abs(high) * _WORSE[LOWEST]))
        self.usual, self.near = (low, high), (lower, upper)


@dataclass(frozen=True)
class Outliers:
    """A watch for each column that a cell has had."""

    watches: dict[Hashable, Watch] = field(default_factory=dict)

    def after(self, series: list[Series], falls: Iterable[list[int]]) -> Outliers:
        """With one more page, in which each step falls at the lines with these numbers."""
        # A number that keeps falling is no step, and its fall begins no new model.
        pairs = (pair for own in falls for pair in pairwise([-_WARM_UP, *sorted(own)]))
        restarts = sorted(number for before, number in pairs if number - before >= _WARM_UP)

        def is_expected(number: int) -> bool:
            place = bisect_right(restarts, number)
            return place > 0 and number - restarts[place - 1] < _NEAR

        watches = dict(self.watches)
        for each in series:
            for column in filter(lambda column: _is_watched(each, column), each.columns):
                old = watches.get(column.name) or _new_watch(each, column)
                if old.least_ratio or old.codes is not None:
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
        codes = (
            n for watch in watches for x in (watch.codes or {}).values() for n in x.numbers[:1]
        )
        bests = (watch.best[1] for watch in watches if watch.best)
        return {
            *self.odd_lines,
            *codes,
            *bests,
            *(each.number for watch in watches for each in watch.run),
        }


def _is_watched(series: Series, column: Column) -> bool:
    """A trial's numbers jump about on purpose, and so do those in a warning, but for its codes."""
    roles, own = [each.role for each in series.form.fields], column.field
    has_labels = Role.TRIAL in roles or roles.count(Role.SETTING) > 1
    if Role.STEP not in roles and has_labels and series.form.metrics:
        return False
    is_total = series.text[: own.span.start].rstrip().endswith(("/", "#", " of"))
    is_code = column.example.isdigit() and own.role is not Role.TIMING
    is_warning = series.place.facts.head.line.level >= WARNING
    is_setting = own.role is Role.SETTING and (series.form.metrics or SETTING.fullmatch(own.name))
    return own.role in _WATCHED and not is_setting and not is_total and (is_code or not is_warning)


def _new_watch(series: Series, column: Column) -> Watch:
    """Timings are jumpy, and the digits inside a name have no size."""
    text, own, line = column.example, column.field, series.text
    is_timing, is_whole = own.role is Role.TIMING, text.lstrip("-").isdigit()
    word, signs = _WORD_BEFORE.findall(line, max(0, own.span.start - 50), own.span.start)[0]
    after = _WORDS_AFTER.findall(line, own.span.stop, own.span.stop + 80)[0]
    is_in_name = own.role is Role.PART and (not signs or line[own.span.stop :][:1].isalpha())
    return Watch(
        series.place.facts.head,
        series.form.fields.index(own),
        column.title,
        (word, signs, after),
        goal="" if is_whole else own.goal,
        least_ratio=0 if is_in_name else _JUMPY if is_timing else _STEADY,
        last_digit=0.0 if "e" in text else 0.1 ** len(text.partition(".")[2]),
        codes={} if is_whole and not is_timing else None,
    )
