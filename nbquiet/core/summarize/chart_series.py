"""A row's curves as the points that its chart draws."""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from itertools import pairwise

from nbquiet.core.summary import Point, Series
from nbquiet.series.curves import Curve
from nbquiet.series.ranking import Ranking, weight
from nbquiet.series.steps import LINE, axis_of, spread_out
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.vocabulary import family_of

_MOST_PANELS, _MOST_IN_A_PANEL = 6, 4
_MOST_SEGMENTS, _PANELS_OF_SEGMENTS = 24, 4
_POINTS, _LEAST_POINTS = 400, 12  # A chart draws about so many lines, and a curve at least so many.


def chart_of(lead: Curve, curves: list[Curve], ranking: Ranking) -> list[Series]:
    """The panel of the `lead` comes first."""
    curves = sorted(curves, key=lambda curve: (curve is lead, weight(curve)), reverse=True)
    if ranking.ranks and all(rank.place is None for rank in ranking.ranks):
        if all(len(each.indexes) == 1 for each in lead.segments):
            return [_means(lead, ranking)]
    if len(lead.segments) > 1 and len(lead.lines) >= 2 * len(lead.segments):
        ranked = [each for rank in ranking.ranks for each in rank.segments] or lead.segments
        names = tuple(each.name for each in ranked[:_MOST_SEGMENTS])
        series = [series_of(curve, _POINTS, names) for curve in curves[: 2 * _PANELS_OF_SEGMENTS]]
        alike = [each for each in series if each.points and each.axis == series[0].axis]
        return _uniquely_named(alike[:_PANELS_OF_SEGMENTS])
    panels: dict[str, list[Curve]] = {}
    for curve in curves:
        panels.setdefault(family_of(curve.name), []).append(curve)
    drawn = [
        series_of(curve, _POINTS if len(curve.lines) <= _POINTS else _POINTS // min(len(curves), 4))
        for own in list(panels.values())[:_MOST_PANELS]
        for curve in sorted(own[:_MOST_IN_A_PANEL], key=_order)
    ]
    return _uniquely_named(_on_one_axis(drawn))


def _order(curve: Curve) -> tuple[int, int]:
    return curve.lines[0].number, curve.fields[0].span.start


def _means(curve: Curve, ranking: Ranking) -> Series:
    ends = sorted((curve.lines[r.segments[-1].indexes[0]].number, r.value) for r in ranking.ranks)
    chosen = _thinned(list(range(len(ends))), [value for _, value in ends], _POINTS)
    points = tuple(Point(ends[at][0], at + 1.0, f"{ends[at][1]:.6g}") for at in chosen)
    best = curve.lines[ranking.ranks[0].segments[-1].indexes[0]].number
    return Series(f"mean {curve.title}", curve.name, "setting", points, (best,))


def series_of(curve: Curve, room: int, names: tuple[str, ...] = ()) -> Series:
    """With `names`, only those segments are drawn, each from its own first step."""
    parts = {0: list(range(len(curve.lines)))}
    if names:
        parts = {names.index(s.name): s.indexes for s in curve.segments if s.name in names}
    parts = {
        n: [at for at in own if not curve.lines[at].is_recap] or own for n, own in parts.items()
    }
    step = axis_of(curve.course.steps or curve.course.counters, list(parts.values()))
    points, best = list[Point](), list[int]()
    for segment, own in parts.items():
        numbers = [curve.lines[at].number for at in own]
        xs = [(at if curve.is_overwritten else n) + 1.0 for at, n in zip(own, numbers, strict=True)]
        xs = spread_out([step.values[at] for at in own], numbers) if step else xs
        most = max(room // len(parts), _LEAST_POINTS)
        points += (
            Point(numbers[nth], xs[nth], readable(curve, own[nth]), segment)
            for nth in _thinned(own, curve.values, most)
        )
        if curve.has_best and (index := curve.best_of(own)) is not None:
            best.append(curve.lines[index].number)
    panel = curve.name if names else family_of(curve.name)
    axis = step.name if step else "value" if curve.is_overwritten else LINE
    return Series(curve.title, panel, axis, tuple(points), tuple(best), names)


def readable(curve: Curve, index: int) -> str:
    """The printed value, unless only its own program could read it."""
    text = curve.texts[index].replace("−", "-")
    return f"{curve.values[index]:.12g}" if set(text) & set(",:dD") or len(text) > 30 else text


def _thinned(indexes: list[int], values: list[float], most: int) -> list[int]:
    """Places among the indexes: both ends, and each stretch's lowest, highest and first `nan`."""
    if len(indexes) <= most:
        return list(range(len(indexes)))
    own, width = [values[at] for at in indexes], -(-2 * len(indexes) // most)
    kept = {0, len(own) - 1}
    for start in range(0, len(own), width):
        places = range(start, min(start + width, len(own)))
        finite = [at for at in places if abs(own[at]) < float("inf")]
        kept.update(pick(finite, key=own.__getitem__) for pick in (min, max) if finite)
        kept.update(sorted(set(places).difference(finite))[:1])
    return sorted(kept)


def _on_one_axis(series: list[Series]) -> list[Series]:
    """The series with the most points is the model for the others."""
    model = max(series, key=lambda each: (each.axis != LINE, len(each.points)))
    is_spread = not all(point.x.is_integer() for point in model.points)
    result = []
    for each in series:
        placed = _where_printed(model, each)
        if each.axis == model.axis:  # One line a step stands where it was printed within its step.
            pairs = zip(each.points, placed.points, strict=True)
            is_due = is_spread and all(a.x != b.x for a, b in pairwise(each.points))
            points = (new if is_due and int(new.x) == old.x else old for old, new in pairs)
            placed = each._replace(points=tuple(points))
        result.append(placed)
    return result


def _where_printed(model: Series, series: Series) -> Series:
    numbers = [point.number for point in model.points]
    points = [
        point._replace(x=model.points[max(0, bisect(numbers, point.number) - 1)].x)
        for point in series.points
    ]
    return series._replace(axis=model.axis, points=tuple(points))


def _uniquely_named(series: list[Series]) -> list[Series]:
    seen, named = Counter[str](), []
    for each in series:
        seen[each.name] += 1
        named.append(each._replace(name=f"{each.name}_{n}") if (n := seen[each.name]) > 1 else each)
    return named


def is_drawn(curve: Curve) -> bool:
    """A number that only counts up, or that is a step or a time stamp, is no series."""
    if len(curve.lines) < 2 or not curve.varies:
        return False
    if curve.goal:
        return True
    counts_up = curve.is_whole and all(a <= b for a, b in pairwise(curve.values))
    is_step = curve.role is Role.COUNTER and any(s.name == curve.name for s in curve.course.steps)
    is_stamp = ":" in curve.texts[0] and curve.fields[0].span.start <= 1
    return len(curve.lines) > 2 and not (counts_up or is_step or is_stamp)
