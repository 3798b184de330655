"""Settles which way each curve is better, and ranks its segments by their best values.

The user's choice comes first, then a name that is known, and then what the log itself says. Without
any of these a curve has no best value. The folds of one setting count by their mean.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from itertools import pairwise
from statistics import fmean, mode
from typing import NamedTuple

from nbquiet.series.curves import Curve
from nbquiet.series.headings import Labels
from nbquiet.series.segments import Segment, name_of
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.finding import floats_in
from nbquiet.text.numbers.vocabulary import (
    HIGHEST,
    LOWEST,
    SPLIT,
    ChosenMetric,
    family_of,
    importance,
    is_vague,
)

_PROGRESS = re.compile(r"(?i)\b(?:improved|decreased|increased)\b")
_SET = re.compile(r"(?<=_)\d+(?=_)")
_STEADY = 0.9  # A curve moves one way if this share of its moves do.


def settle_goals(curves: list[Curve], chosen: ChosenMetric | None) -> None:
    unsure = [c for c in curves if c.varies and (not c.goal or is_vague(c.name))]
    bests = [curve for curve in curves if curve.role is Role.BEST and curve.finite]
    for curve in unsure:
        if curve.role is Role.BEST:
            curve.goal = _way_of(curve.values)
        elif curve.role is Role.VALUE:
            curve.goal = _said_goal(curve, bests)
    # Training improves the metric on its own data, so it shows the way where only splits are named.
    bare = [curve for curve in unsure if SPLIT.fullmatch(curve.name)]
    known = [c.goal for c in bare if c.goal]
    known += (_way_of(c.values) for c in bare if not importance(c.name)[1] and c.course.steps)
    for curve in bare:
        curve.goal = curve.goal or next(filter(None, known), "")
    if chosen:
        exact = [curve for curve in curves if curve.name == chosen.name]
        for curve in exact or [c for c in curves if _is_called(c, chosen.name)]:
            curve.goal, curve.is_chosen = chosen.goal, True


def weight(curve: Curve) -> tuple[object, ...]:
    """Of XGBoost's validation_0 and validation_1, the last is the one that is held out."""
    is_search = curve.is_confirmed and Role.TRIAL in curve.lines[0].form.roles
    is_measured = bool(curve.goal) and curve.role is not Role.BEST
    sets = list(map(int, _SET.findall(curve.name)))
    has_course = len(curve.lines) > 2
    return (
        (curve.is_chosen, bool(curve.goal), is_search, is_measured, has_course, curve.is_confirmed),
        importance(curve.name),
        (curve.role is not Role.TIMING, "scale" in curve.name, sets, len(curve.lines)),
    )


def main_curve(curves: list[Curve]) -> Curve | None:
    return max((curve for curve in curves if curve.goal and curve.varies), key=weight, default=None)


def _is_called(curve: Curve, name: str) -> bool:
    own = curve.fields[0]
    return name in (family_of(curve.name), own.word, f"{own.qualifier}_{curve.name}")


def _said_goal(curve: Curve, bests: list[Curve]) -> str:
    low, high = (pick(curve.values[at] for at in curve.finite) for pick in (min, max))
    for best in bests:
        is_namesake = family_of(best.name).removeprefix("best_") == family_of(curve.name)
        if not (is_namesake or (best.name == "best" and best.groups & curve.groups)):
            continue
        ways = [way for way, value in ((LOWEST, low), (HIGHEST, high)) if value in best.values]
        way = _side_of(best, curve) or (ways[0] if len(ways) == 1 else _way_of(best.values))
        if ways and way:
            curve.is_confirmed = True
            return way
        if is_namesake and curve.goal and way != curve.goal and best.varies:
            return ""
    if Role.OLD in curve.lines[0].form.roles and _PROGRESS.search(curve.lines[0].text):
        line, old = curve.lines[-1], f"{curve.name}_old"
        texts = [line.text[own.span] for own in line.form.fields if own.name == old]
        return _way_of([*floats_in(texts), curve.values[-1]], least=1)
    # A score that falls from step to step is more likely a loss.
    if curve.goal and curve.course.steps:
        return "" if _way_of(curve.values) == LOWEST else curve.goal
    line = curve.lines[0]  # A library's score may be anything, unless it is a fold's or a trial's.
    return curve.goal if line.is_own or line.form.roles & {Role.FOLD, Role.TRIAL} else ""


def _side_of(best: Curve, curve: Curve) -> str:
    """The side on which a running best stays of the values in its own lines, if it keeps to one."""
    values = {line.number: value for line, value in zip(curve.lines, curve.values, strict=True)}
    gaps = [
        own - values.get(line.number, own)
        for line, own in zip(best.lines, best.values, strict=True)
    ]
    sides = {HIGHEST if gap > 0 else LOWEST for gap in gaps if gap > 0 or gap < 0}
    return sides.pop() if len(sides) == 1 else ""


def _way_of(values: list[float], least: int = 2) -> str:
    """The goal that a curve keeps moving toward, if there is one."""
    rises = [b > a for a, b in pairwise(values) if a < b or a > b]
    if len(rises) < least:
        return ""
    share = sum(rises) / len(rises)
    return HIGHEST if share >= _STEADY else LOWEST if share <= 1 - _STEADY else ""


class Rank(NamedTuple):
    name: str
    value: float
    segments: list[Segment]  # A mean has several.
    place: int | None  # The value stands here in the curve, unless it is a mean.


class Ranking(NamedTuple):
    ranks: list[Rank]  # The best comes first.
    rivals: int = 0  # So many ran, even if not to a value. It is 0 if that is not known.
    mean: float | None = None  # The ranks are the folds of one setting, and this is their mean.


def ranking_of(curve: Curve) -> Ranking:
    """A curve with no goal has no ranks, and neither has one whose means are not known."""
    if not curve.goal:
        return Ranking([])
    segments = curve.segments
    folds = [tuple(x for x in each.labels if x.role is Role.FOLD) for each in segments]
    has_folds = all(folds) and len(segments) > 1
    if not curve.has_all_segments:
        return Ranking([] if has_folds else _only_the_best(curve))
    ranks = [_rank(curve, segment) for segment in segments]
    mean = None
    if has_folds and len(set(folds)) < len(folds):
        ranks = _means(ranks)
    elif has_folds and not any(x.is_setting for each in segments for x in _setting(each)):
        mean = fmean(rank.value for rank in ranks)
    sign = 1 if curve.goal == LOWEST else -1
    finite = [rank for rank in ranks if math.isfinite(rank.value)]
    # Equal means may differ in the last bit, and then the earlier one is still first.
    return Ranking(sorted(finite, key=lambda r: sign * float(f"{r.value:.14g}")), len(ranks), mean)


def _rank(curve: Curve, segment: Segment) -> Rank:
    index = curve.best_of(segment.indexes)
    return Rank(segment.name, math.nan if index is None else curve.values[index], [segment], index)


def _only_the_best(curve: Curve) -> list[Rank]:
    """Where segments are missing, only a line's own labels are sure to be its name."""
    if (index := curve.best_of(curve.finite)) is None:
        return []
    segment = next((each for each in curve.segments if index in each.indexes), Segment([index]))
    labels = tuple(label for label in segment.labels if label.text in curve.lines[index].text)
    return [Rank(name_of(labels), curve.values[index], [Segment(curve.finite)], index)]


def _setting(segment: Segment) -> Labels:
    return tuple(label for label in segment.labels if label.role is not Role.FOLD)


def _means(folds: list[Rank]) -> list[Rank]:
    """A setting that has had fewer folds than the others has no mean yet."""
    by_setting: dict[Labels, list[Rank]] = defaultdict(list)
    for fold in folds:
        by_setting[_setting(fold.segments[0])].append(fold)
    usual = mode(map(len, by_setting.values()))
    if len(by_setting) == 1:  # Nothing names the settings, but each goes through the same folds.
        size = len({fold.segments[0].labels for fold in folds})
        named = {
            f"no. {at // size + 1}": folds[at : at + size] for at in range(0, len(folds), size)
        }
        usual = size
    elif usual == 1:
        return folds
    else:
        named = {name_of(labels): own for labels, own in by_setting.items()}
    return [
        Rank(name, mean, [fold.segments[0] for fold in own], None)
        for name, own in named.items()
        for mean in [fmean(fold.value for fold in own) if len(own) >= usual else math.nan]
    ]
