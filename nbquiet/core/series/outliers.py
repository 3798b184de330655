"""Finds news in one field of a pattern's numbers: a rare code, a spike, or a collapse.

A *spike* is a value far outside the usual range. A *collapse* is a shift that lasts, and for a metric a
much smaller one will do. How a series is cut into columns changes nothing.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from nbquiet.core.model.records import Standing
from nbquiet.core.series.tokens import Sortable, sortable, values_of
from nbquiet.text.numbers.vocabulary import HIGHEST, LOWEST

_MOST_CODES = 12  # A field with up to this many values holds a status. With more it is a series.
_RARE_SHARE = 10  # A code is rare if at most one record in so many has it.
# A series' usual range is taken from at least and at most so many values.
_WARM_UP, _LONGEST_STRETCH = 20, 1000
_SPREADS = 3  # An outlier lies this many widths of the usual range beyond it.
_WORSE = {HIGHEST: 0.2, LOWEST: 0.5}  # A metric has collapsed if it is worse by this share.
_LASTING = 5  # So many unusual values in a row are a shift.
_FIRST = 2  # So many spikes and shifts show, and then only the worst.
_MOST_CANDIDATES = 25  # After so many, a line is remembered only if it is clearly the worst yet.

Finding = tuple[int, Callable[[], Standing]]  # A place has the standing that hindsight gives it.


@dataclass(eq=False)
class _Event:
    """Unusual values in a row."""

    stop: int  # The field had so many values after the last of these.
    is_far: bool = False
    length: int = 0
    size: float = 0.0


class NumberField:
    _range: tuple[float, float]  # The usual values of the current stretch have had this range.

    def __init__(self, title: str, example: str, goal: str, *, has_unit: bool) -> None:
        """Counts and timings are jumpy, so an outlier among them must be twenty times off."""
        is_whole = example.lstrip("-").isdigit()
        self.title, self._goal, self._count = title, "" if is_whole else goal, 0
        self._codes: Counter[bytes] | None = Counter() if is_whole and not has_unit else None
        self.is_counter = False
        self._ratio = 20 if is_whole or has_unit else 3
        # The last digit that is printed, since rounding makes jumps of that size.
        self._least = 0.0 if "e" in example else 0.1 ** len(example.partition(".")[2])
        self._event, self._candidates = _Event(-1), 0
        self._shifts: list[_Event] = []  # These are the first few, and the worst.
        self.forget_spikes()
        self._begin_again()

    def forget_spikes(self) -> None:
        self.spikes, self.worst_value = 0, math.nan
        self._first: list[_Event] = []
        self._worst: tuple[float, object] = 0.0, None

    def take(self, tokens: list[bytes], is_expected: Callable[[int], bool]) -> Iterator[Finding]:
        """The surprises among the next values. A jump that `is_expected` begins the series again."""
        at = 0
        if self._codes is not None:
            at, codes = self._take_codes(self._codes, tokens)
            yield from codes
        column = sortable(tokens) if at < len(tokens) and not self.is_counter else []
        while at < len(column):
            values = column[at : at + min(self._left, _WARM_UP + self._count - self._event.stop)]
            extremes = [min(values), max(values)]
            unusual = self._first_unusual(values, extremes)
            is_all = unusual is None and values[0] == values[0]
            self._widen(extremes if is_all else values[:unusual])
            values = values if unusual is None else values[: unusual + 1]
            at, self._count = at + len(values), self._count + len(values)
            self._left -= len(values)
            if unusual is not None:
                yield from self._take_unusual(float(values[-1]), at - 1, is_expected)
            if not self._left:
                self._set_limits()

    def _take_codes(self, codes: Counter[bytes], column: list[bytes]) -> tuple[int, list[Finding]]:
        """Also returns how many values were taken as codes."""
        found: list[Finding] = []
        if codes.keys() >= set(column):
            for code in codes:
                codes[code] += column.count(code)
            self._count += len(column)
            return len(column), found
        for index, code in enumerate(column):
            self._count += 1
            codes[code] += 1
            if codes[code] == 1 and len(codes) > 1:
                steps = [b - a for a, b in pairwise(values_of(list(codes)))]
                self.is_counter = len(steps) > 1 and steps[0] > 0 and len(set(steps)) == 1
                if self.is_counter or len(codes) > _MOST_CODES:
                    self.is_counter |= all(step > 0 for step in steps)
                    self._codes = None
                    return index + 1, found
                found.append((index, partial(self._standing_of_code, code)))
        return len(column), found

    def _standing_of_code(self, code: bytes) -> Standing:
        is_rare = self._codes is not None and self._codes[code] * _RARE_SHARE <= self._count
        return Standing.ODD if is_rare else Standing.USUAL

    def _first_unusual(self, values: Sortable, extremes: Sortable) -> int | None:
        low, high = self._near
        if low <= float(extremes[0]) and float(extremes[1]) <= high:
            return None
        outside = (at for at, value in enumerate(map(float, values)) if value < low or value > high)
        return next(outside, None)

    def _widen(self, values: Sortable) -> None:
        if values and values[0] != values[0]:  # A comparison with a leading nan is always false.
            values = [value for value in values if value == value]
        if values:
            low, high = self._range
            self._range = min(low, float(min(values))), max(high, float(max(values)))

    def _take_unusual(
        self, value: float, place: int, is_expected: Callable[[int], bool]
    ) -> Iterator[Finding]:
        if self._event.stop != self._count - 1:
            if is_expected(place):
                self._begin_again()
                return
            self._event = _Event(0)
        event, low, high = self._event, *self._usual
        event.stop, event.length = self._count, event.length + 1
        edge = high if value > high else low
        size = abs(value - edge) / max(min(abs(edge), abs(value)), high - low, self._least, 1e-300)
        event.size = max(event.size, size)
        is_far = not self._far[0] <= value <= self._far[1]
        if is_far and not event.is_far:
            event.is_far, self.spikes = True, self.spikes + 1
            self._first = [*self._first, event][:_FIRST]
        is_worst = is_far and size > self._worst[0]
        is_clearly_worst = is_worst and size > 1.1 * self._worst[0]
        if is_worst:
            self._worst, self.worst_value = (size, self._count), value
        has_room = self._candidates < _MOST_CANDIDATES
        if is_clearly_worst or (has_room and (is_worst or event.length in (1, _LASTING))):
            self._candidates += 1
            yield place, partial(self._standing, event, event.length == 1, self._count)
        if event.length == _LASTING:
            self.spikes -= event.is_far
            worst = max([*self._shifts[_FIRST:], event], key=lambda each: each.size)
            self._shifts = [*self._shifts[:_FIRST], worst]
            self._begin_again()

    def _standing(self, event: _Event, begins: bool, count: int) -> Standing:
        if self._worst[1] == count and (begins or event.length < _LASTING):
            return Standing.WORST
        if begins and event in self._shifts:
            return Standing.WORST
        return Standing.ODD if begins and event in self._first else Standing.USUAL

    def _begin_again(self) -> None:
        self._range = self._earlier = math.inf, -math.inf
        self._usual = self._near = self._far = -math.inf, math.inf
        self._start, self._left = self._count, _WARM_UP  # The limits are set after so many values.

    def _set_limits(self) -> None:
        low, high = min(self._range[0], self._earlier[0]), max(self._range[1], self._earlier[1])
        if low <= high:
            margin = _SPREADS * (high - low + self._least / 2)
            self._usual, self._far = (low, high), self._far_from(low, high, margin)
            lower, upper = self._far
            if self._goal == HIGHEST:
                lower = max(lower, low - max(margin, abs(low) * _WORSE[HIGHEST]))
            elif self._goal == LOWEST:
                upper = min(upper, high + max(margin, abs(high) * _WORSE[LOWEST]))
            self._near = lower, upper
        self._earlier, self._range = self._range, (math.inf, -math.inf)
        self._left = min(max((self._count - self._start) // 4, _WARM_UP), _LONGEST_STRETCH)

    def _far_from(self, low: float, high: float, margin: float) -> tuple[float, float]:
        size = max(abs(low), abs(high), self._least)
        upper = max(high + margin, size * self._ratio) if size else math.inf
        if low <= 0 or self._ratio > _SPREADS:  # In such a series, a fall toward zero is no news.
            return (min(low - margin, -size * self._ratio) if size else -math.inf), upper
        return min(low - margin, low / self._ratio), upper
