"""Picks the number in a group that tells the most, and draws it in block characters."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from itertools import pairwise

from ..text.numbers import table_of

_BLOCKS = "▁▂▃▄▅▆▇█"
_WIDTH = 10
_TELLING = re.compile(r"loss|scale|cost|err|rmse|acc|auc|score|reward|value")
_DECADES_FOR_LOG = 3


@dataclass(frozen=True)
class Trend:
    name: str
    bars: str
    first: str
    last: str


def trend_of(samples: list[str]) -> Trend | None:
    """The trend in a group's sampled lines, oldest first, if any number moves."""
    columns = {}
    for name, column in table_of(samples).items():
        values = [float(v) for v in column if v is not None and abs(v) < 1e300]
        if len(values) >= 3 and min(values) < max(values):
            columns[name] = values
    if not columns:
        return None
    name = max(columns, key=lambda n: (not _is_counter(columns[n]), bool(_TELLING.search(n))))
    values = columns[name]
    return Trend(name, _bars(values), f"{values[0]:.6g}", f"{values[-1]:.6g}")


def _is_counter(values: list[float]) -> bool:
    rises = sum(a <= b for a, b in pairwise(values))
    return all(value.is_integer() for value in values) and rises >= 0.85 * (len(values) - 1)


def _bars(values: list[float]) -> str:
    if min(values) > 0 and max(values) > min(values) * 10**_DECADES_FOR_LOG:
        values = [math.log(value) for value in values]
    low, high = min(values), max(values)
    width = min(_WIDTH, len(values))
    picked = [values[round(i * (len(values) - 1) / (width - 1))] for i in range(width)]
    return "".join(_BLOCKS[round((value - low) / (high - low) * 7)] for value in picked)
