"""A closed row's story: the number that matters, in block characters, and who did best by it."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from operator import attrgetter
from statistics import fmean

from nbquiet.core.summarize.chart_series import readable
from nbquiet.core.summary import Excerpt, Trend, wants_log_scale
from nbquiet.series.curves import LARGEST_VALUE, Curve
from nbquiet.series.ranking import Rank, Ranking, ranking_of
from nbquiet.text.numbers.fields import Role
from nbquiet.text.shortening import clip, plural

_BLOCKS = "▁▂▃▄▅▆▇█"
_NOT_FINITE = "×"
_WIDTH, _LEAST_POINTS = 10, 3
# Eight heights cannot show a rise beside a first value that is this much higher.
_RATIO_FOR_LOG = 8
_UNNAMED, _FEW_NUMBERS = re.compile(r"^value$|_\d+$"), 3  # As in `print(step, loss, accuracy)`.
_NEIGHBOURS = 2
_MOST_RANKS, _WIDEST_BEST, _WIDEST_NAME = 100, 240, 70


def has_trend(curve: Curve) -> bool:
    """Only a measurement has one. A whole number that is no metric is most likely an index."""
    if curve.role is not Role.VALUE:
        return curve.is_chosen
    is_one_of_many = _UNNAMED.search(curve.name) and len(curve.lines[0].form.fields) > _FEW_NUMBERS
    return bool(curve.goal) or "scale" in curve.name or not (curve.is_whole or is_one_of_many)


def told_of(curve: Curve) -> list[Trend]:
    """Its ranks, or with only one its trend."""
    ranking = ranking_of(curve)
    return ranks_of(curve, ranking) if ranking.ranks[1:] else [trend_of(curve, ranking)]


def evidence_for(curve: Curve, ranking: Ranking) -> tuple[Excerpt, ...]:
    """The line that holds the best value, between its neighbours. A mean has the lines of its folds."""
    if not ranking.ranks or curve.is_overwritten:
        return ()
    best, log = ranking.ranks[0], curve.course.log
    if best.place is None:
        places = (curve.best_of(each.indexes) for each in best.segments[: 2 * _NEIGHBOURS + 1])
        lines = [curve.lines[at] for at in places if at is not None]
    else:
        number = curve.lines[best.place].number
        start = bisect_left(log, number - _NEIGHBOURS, key=attrgetter("number"))
        near = log[start : start + 2 * _NEIGHBOURS + 1]
        lines = [line for line in near if line.number <= number + _NEIGHBOURS]
    return tuple(Excerpt(line.number, (clip(line.text, _WIDEST_BEST),)) for line in lines)


def _line_of(curve: Curve, rank: Rank) -> int:
    return curve.lines[rank.segments[0].indexes[0] if rank.place is None else rank.place].number


def trend_of(curve: Curve, ranking: Ranking) -> Trend:
    indexes, line = list(range(len(curve.lines))), -1
    if len({curve.values[at] for at in curve.finite}) == 1:
        story = _short(curve, curve.finite[0])
    elif ranking.ranks:
        best = ranking.ranks[0]
        line = _line_of(curve, best)
        story = ", ".join(filter(None, [_claim(curve, best), clip(best.name, _WIDEST_NAME)]))
        indexes = indexes if len(curve.segments) > 1 else curve.segments[0].indexes
    else:
        story = f"from {_short(curve, 0)} to {_short(curve, -1)}"
    return Trend(curve.title, _bars(curve, indexes), story + _breakdown(curve, indexes), line=line)


def ranks_of(curve: Curve, ranking: Ranking) -> list[Trend]:
    best, trends = ranking.ranks[0], list[Trend]()
    ties = sum(math.isclose(rank.value, best.value, rel_tol=1e-13) for rank in ranking.ranks)
    note = f"best of {ranking.rivals:,}" + (f", tied with {ties - 1:,}" if ties > 1 else "")
    if ranking.mean is not None:
        note += f", mean {_mean(curve, ranking.mean)}"
    for rank in ranking.ranks[:_MOST_RANKS]:
        indexes = rank.segments[0].indexes if len(rank.segments) == 1 else []
        is_single = rank is not best and len(indexes) == 1
        story = _short(curve, indexes[0]) if is_single else _claim(curve, rank)
        name = clip(rank.name, _WIDEST_BEST if rank is best else _WIDEST_NAME)
        bars, story = _bars(curve, indexes), story + _breakdown(curve, indexes)
        trends.append(
            Trend(curve.title, bars, story, name, note * (rank is best), line=_line_of(curve, rank))
        )
    return trends


def value_of(curve: Curve, rank: Rank) -> str:
    return f"mean {_mean(curve, rank.value)}" if rank.place is None else _short(curve, rank.place)


def _claim(curve: Curve, rank: Rank) -> str:
    if rank.place is None:
        return f"{value_of(curve, rank)} of {plural(len(rank.segments), 'fold')}"
    claim = f"{curve.goal}{'' if curve.is_exact else ' seen'} {_short(curve, rank.place)}"
    is_single = len(rank.segments[0].indexes) == 1 or (rank.name and not curve.course.steps)
    return claim if is_single else f"{claim}, {curve.where(rank.place)}".rstrip(", ")


def _breakdown(curve: Curve, indexes: list[int]) -> str:
    broken = next((at for at in indexes if not math.isfinite(curve.values[at])), None)
    return (
        ""
        if broken is None
        else f"; {curve.texts[broken]} at {curve.where(broken)}".removesuffix(" at ")
    )


def _short(curve: Curve, index: int) -> str:
    text = readable(curve, index)
    return text if len(text) <= 10 else format(curve.values[index], ".6g")


def _mean(curve: Curve, value: float) -> str:
    """A mean has one digit more than its values."""
    text = curve.texts[curve.finite[0]]
    digits = len(text.partition(".")[2]) + 1
    return f"{value:.6g}" if digits > 6 or "e" in text else f"{value:.{digits}f}"


def _bars(curve: Curve, indexes: list[int]) -> str:
    """Each bar is its stretch's mean, but where there is a best, neither extreme is left out."""
    points = [(curve.lines[at].number, curve.values[at]) for at in indexes]
    finite = [(number, value) for number, value in points if abs(value) < LARGEST_VALUE]
    if len(points) < _LEAST_POINTS or not finite:
        return ""
    is_log = wants_log_scale([value for _, value in finite], _RATIO_FOR_LOG)
    heights = {number: math.log(value) if is_log else value for number, value in finite}
    low, high = min(heights.values()), max(heights.values())
    width, first, last = min(_WIDTH, len(points)), points[0][0], points[-1][0]
    stretches: dict[int, list[float]] = {}
    for number, _ in points:
        stretch = stretches.setdefault((number - first) * width // (last - first + 1), [])
        stretch.append(heights.get(number, math.nan))
    bars, extremes = [], [high, low] * curve.has_best
    for values in stretches.values():
        value = next((extreme for extreme in extremes if extreme in values), fmean(values))
        extremes = [extreme for extreme in extremes if extreme != value]
        if any(map(math.isnan, values)) and value != high:
            bars.append(_NOT_FINITE)
        else:
            bars.append(_BLOCKS[round((value - low) / (high - low or 1) * (len(_BLOCKS) - 1))])
    return "".join(bars)
