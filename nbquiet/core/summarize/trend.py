"""The closed row's story: the number that matters, in block characters, with its best value."""

from __future__ import annotations

import math
import re
from operator import attrgetter
from statistics import fmean

from nbquiet.core.summarize.chart_series import LINE
from nbquiet.core.summary import Point, Series, Trend, wants_log_scale
from nbquiet.text.numbers.number_roles import goal_of, importance

_BLOCKS = "▁▂▃▄▅▆▇█"
_NOT_FINITE = "×"
_SET = re.compile(r"(?<=_)\d+_")
_WIDTH = 10
# Eight heights cannot show a rise beside a first value that is this much higher.
_RATIO_FOR_LOG = 8


def trend_of(candidates: list[Series]) -> Trend | None:
    """Whole numbers that are no metric are most likely indexes, which have no trend."""
    telling = [s for s in candidates if importance(s.name)[0] or s.is_timing or not s.is_whole]
    if not telling:
        return None
    leader = max(telling, key=lambda series: importance(series.name))
    # Of XGBoost's validation_0 and validation_1, the last is the one that is held out.
    series = [s for s in telling if _SET.sub("", s.name) == _SET.sub("", leader.name)][-1]
    return Trend(series.name, _bars(series), _story(series))


def _story(series: Series) -> str:
    finite, goal = series.finite, goal_of(series.name)
    if goal:
        best = (min if goal == "lowest" else max)(finite, key=attrgetter("value"))
        claim = goal if series.is_exact else f"{goal} seen"
        story = f"{claim} {_short(best)}, {_where(best)}"
    else:
        story = f"from {_short(series.points[0])} to {_short(series.points[-1])}"
    if broken := next((point for point in series.points if not math.isfinite(point.value)), None):
        story += f"; {broken.text} at {_where(broken)}"
    return story


def _short(point: Point) -> str:
    return point.text if len(point.text) <= 10 else f"{point.value:.6g}"


def _where(point: Point) -> str:
    return point.steps or f"{LINE} {point.number + 1:,}"


def _bars(series: Series) -> str:
    """Each bar is its stretch's mean, but the lowest and the highest value are never left out."""
    points, finite = series.points, series.finite
    is_log = wants_log_scale([point.value for point in finite], _RATIO_FOR_LOG)
    heights = {point.number: math.log(point.value) if is_log else point.value for point in finite}
    low, high = min(heights.values()), max(heights.values())
    width, first, last = min(_WIDTH, len(points)), points[0].number, points[-1].number
    stretches: dict[int, list[float]] = {}
    for point in points:
        stretch = stretches.setdefault((point.number - first) * width // (last - first + 1), [])
        stretch.append(heights.get(point.number, math.nan))
    bars, extremes = [], [high, low]
    for values in stretches.values():
        value = next((extreme for extreme in extremes if extreme in values), fmean(values))
        extremes = [extreme for extreme in extremes if extreme != value]
        if any(map(math.isnan, values)) and value != high:
            bars.append(_NOT_FINITE)
        else:
            bars.append(_BLOCKS[round((value - low) / (high - low or 1) * (len(_BLOCKS) - 1))])
    return "".join(bars)
