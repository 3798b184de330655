"""A run's results, and how its summary compares with those of the same cell's run before."""

from __future__ import annotations

from dataclasses import replace

from nbquiet.core.summarize.chart_series import series_of
from nbquiet.core.summarize.trend import value_of
from nbquiet.core.summary import Earlier, Result, Row, State
from nbquiet.series.curves import Curve
from nbquiet.series.goals import weight
from nbquiet.series.ranking import ranking_of

_MOST_RESULTS, _MOST_RANKS, _POINTS = 4, 100, 80


def results_of(curves: list[Curve]) -> tuple[Result, ...]:
    results: dict[str, Result] = {}
    for curve in sorted((each for each in curves if each.goal), key=weight, reverse=True):
        if len(results) == _MOST_RESULTS or curve.name in results or not curve.is_exact:
            continue
        if ranks := ranking_of(curve).ranks[: 1 if results else _MOST_RANKS]:
            is_curve = len(curve.lines) >= 2 * len(curve.segments) > 2
            series = series_of(curve, _POINTS, (ranks[0].segments[0].name,) * is_curve)
            results[curve.name] = Result(
                curve.name,
                curve.title,
                curve.goal,
                value_of(curve, ranks[0]),
                tuple((rank.name, rank.value, curve.step_at(rank.place)) for rank in ranks),
                series.axis,
                tuple((round(point.x, 4), point.text) for point in series.points),
            )
    return tuple(results.values())


def compared(row: Row, lead: Curve, earlier: Earlier) -> Row | None:
    """The row beside the earlier run, if that had its metric and another result."""
    same = (each for each in earlier.results if (each.metric, each.goal) == (lead.name, lead.goal))
    if not (result := next(same, None)) or _is_same(result, results_of([lead])):
        return None
    is_whole = earlier.outcome in (State.FINISHED.value, State.ENDED.value, State.UNKNOWN.value)
    said = f"previous run {result.text}" + ("" if is_whole else f" ({earlier.outcome})")
    series = (
        each._replace(earlier=result.points)
        if (each.name, each.axis) == (lead.title, result.axis)
        else each
        for each in row.series
    )
    return replace(
        row,
        series=tuple(series),
        trend=row.trend and row.trend._replace(previous=said),
        ranking=(*(rank._replace(previous=said) for rank in row.ranking[:1]), *row.ranking[1:]),
    )


def _is_same(earlier: Result, results: tuple[Result, ...]) -> bool:
    """An identical rerun must leave the notebook as it was."""
    return any((each.text, each.points) == (earlier.text, earlier.points) for each in results)
