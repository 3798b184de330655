"""Finds news in one field of a pattern's numbers: a rare value, or one far outside its series.

Each field takes its values a column at a time. How a series is cut into columns changes nothing.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from nbquiet.text.lines.value_masking import ZEROS

_MOST_CODES = 12  # A field with up to this many values holds a status. With more it is a series.
_RARE_SHARE = 10  # A code is rare if at most one record in so many has it.
# A series' usual range is taken from at least and at most so many values.
_WARM_UP, _LONGEST_STRETCH = 20, 1000
_SPREADS = 3  # An outlier lies this many widths of the usual range beyond it.
_MOST_OUTLIERS = 3
# Such a number has no more digits than a float tells apart.
_UNSIGNED = re.compile(rb"0{1,7}(?:\.0{1,8})?")
_EXPONENT = re.compile(rb"(?<=\d)(?=[-+]\d)")


Sortable = list[Any]  # The items are floats, or tokens that sort as their values do.


class Column:
    """The tokens that one field has in many lines."""

    def __init__(self, tokens: list[bytes]) -> None:
        self.tokens = tokens
        self._sortable: Sortable = []

    @property
    def sortable(self) -> Sortable:
        """Numbers of one fixed format are compared as text, which spares reading them."""
        if not self._sortable:
            tokens, form = self.tokens, self.tokens[0].translate(ZEROS)
            is_fixed = (
                len(tokens) > _WARM_UP
                and _UNSIGNED.fullmatch(form)
                and b" ".join(tokens).translate(ZEROS) == (form + b" ") * (len(tokens) - 1) + form
            )
            self._sortable = tokens if is_fixed else values_of(tokens)
        return self._sortable


class Outlier(NamedTuple):
    """A value that was a surprise when it came."""

    field: NumberField
    code: bytes | None  # A rare status has its code here, and a far value has None.

    def stands(self) -> bool:
        """Whether it is still one, with hindsight."""
        codes = self.field.codes
        if self.code is None:
            return True
        return codes is not None and codes[self.code] * _RARE_SHARE <= self.field.count


class NumberField:
    def __init__(self, example: bytes, *, has_unit: bool) -> None:
        """Counts and timings are jumpy, so an outlier among them must be twenty times off."""
        is_whole = example.lstrip(b"-").isdigit()
        self.count = 0
        self.codes: Counter[bytes] | None = Counter() if is_whole and not has_unit else None
        self.is_counter = False
        self._ratio = 20 if is_whole or has_unit else 3
        # The last digit that is printed, since rounding makes jumps of that size.
        self._least = 0.0 if b"e" in example else 0.1 ** len(example.partition(b".")[2])
        self._range = self._earlier = math.inf, -math.inf
        self._limits = -math.inf, math.inf
        self._left = _WARM_UP  # The limits are set again after so many values.
        self._outliers = 0

    @property
    def is_done(self) -> bool:
        return self.is_counter or self._outliers >= _MOST_OUTLIERS

    def take(self, column: Column) -> list[tuple[int, Outlier]]:
        """The surprises among the next values, each with its place."""
        found: list[tuple[int, Outlier]] = []
        at = 0 if self.codes is None else self._take_codes(self.codes, column.tokens, found)
        while at < len(column.tokens) and not self.is_done:
            stretch = column.sortable[at : at + self._left]
            if not self._is_usual(stretch):
                self._take_each(map(float, stretch), at, found)
            at += len(stretch)
            self.count += len(stretch)
            self._left -= len(stretch)
            if not self._left:
                self._set_limits()
        return found

    def _take_codes(
        self, codes: Counter[bytes], column: list[bytes], found: list[tuple[int, Outlier]]
    ) -> int:
        """Returns how many values were taken as codes."""
        if codes.keys() >= set(column):
            for code in codes:
                codes[code] += column.count(code)
            self.count += len(column)
            return len(column)
        for index, code in enumerate(column):
            self.count += 1
            codes[code] += 1
            if codes[code] == 1 and len(codes) > 1:
                steps = [b - a for a, b in pairwise(values_of(list(codes)))]
                self.is_counter = len(steps) > 1 and steps[0] > 0 and len(set(steps)) == 1
                if self.is_counter or len(codes) > _MOST_CODES:
                    self.is_counter |= all(step > 0 for step in steps)
                    self.codes = None
                    return index + 1
                found.append((index, Outlier(self, code)))
        return len(column)

    def _is_usual(self, values: Sortable) -> bool:
        """Take values if all of them are within the limits."""
        low, high = float(min(values)), float(max(values))
        has_nan = isinstance(values[0], float) and math.isnan(sum(values))
        if has_nan or not self._limits[0] <= low <= high <= self._limits[1]:
            return False
        self._range = min(self._range[0], low), max(self._range[1], high)
        return True

    def _take_each(
        self, values: Iterable[float], at: int, found: list[tuple[int, Outlier]]
    ) -> None:
        for index, value in enumerate(values):
            if not (self._is_usual([value]) or math.isnan(value) or self.is_done):
                found.append((at + index, Outlier(self, None)))
                self._outliers += 1
                # If the series has moved for good, only the first of its new values is news.
                lower, upper = self._limits_around(value, value)
                self._limits = min(self._limits[0], lower), max(self._limits[1], upper)

    def _set_limits(self) -> None:
        low, high = min(self._range[0], self._earlier[0]), max(self._range[1], self._earlier[1])
        if low <= high:
            self._limits = self._limits_around(low, high)
        self._earlier, self._range = self._range, (math.inf, -math.inf)
        self._left = min(max(self.count // 4, _WARM_UP), _LONGEST_STRETCH)

    def _limits_around(self, low: float, high: float) -> tuple[float, float]:
        margin = _SPREADS * (high - low + self._least / 2)
        size = max(abs(low), abs(high), self._least)
        upper = max(high + margin, size * self._ratio) if size else math.inf
        if low <= 0 or self._ratio > _SPREADS:  # In such a series, a fall toward zero is no news.
            return (min(low - margin, -size * self._ratio) if size else -math.inf), upper
        return min(low - margin, low / self._ratio), upper


def values_of(tokens: list[bytes]) -> list[float]:
    """Tokens have no letters, so `1-05` is 1e-05. One that is no number gives `nan`."""
    with suppress(ValueError):
        return list(map(float, tokens))
    mended = _EXPONENT.sub(b"e", b" ".join(tokens) + b" ").replace(b". ", b" ").split(b" ")[:-1]
    with suppress(ValueError):
        return list(map(float, mended))
    return [math.nan] if len(tokens) == 1 else [values_of([token])[0] for token in tokens]
