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
from nbquiet.series.segments import UNNUMBERED_FOLD, Segment, name_of
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.finding import as_name, floats_in
from nbquiet.text.numbers.reader import kept_step
from nbquiet.text.numbers.vocabulary import (
    HIGHEST,
    LOWEST,
    ONE_SIDED,
    SPLIT,
    ChosenMetric,
    family_of,
    importance,
    is_vague,
)

_PROGRESS = re.compile(r"(?i)\b(?:improved|decreased|increased)\b")
_SET = re.compile(r"(?<=_)\d+(?=_)")
_ENDING, _MOST_NAMES = 30, 12
_PENDING = 3  # A setting is still running until so many later ones have ended.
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
    watched = {curve.name for curve in curves if _is_progress(curve)}
    for curve in curves:
        curve.is_confirmed |= curve.name in watched
    _confirm_by_kept_step(curves)
    if chosen:
        exact = [curve for curve in curves if curve.name == chosen.name]
        for curve in exact or [c for c in curves if _is_called(c, chosen.name)]:
            curve.goal, curve.is_chosen = chosen.goal, True


def _is_progress(curve: Curve) -> bool:
    """Whether its lines say that it has improved, as those of a checkpoint's monitor do."""
    return Role.OLD in curve.lines[0].form.roles and bool(_PROGRESS.search(curve.lines[0].text))


def _confirm_by_kept_step(curves: list[Curve]) -> None:
    """If the log ends by restoring an epoch, its metric is one that is best there."""
    endings = curves[0].course.log[-_ENDING:] if curves else []
    for kept in [step for line in endings if (step := kept_step(line.text)) is not None][-1:]:
        for curve in (each for each in curves if each.goal and each.role is Role.VALUE):
            indexes = curve.segments[-1].indexes
            if (best := curve.best_of(indexes)) is not None:
                ties = (at for at in indexes if curve.values[at] == curve.values[best])
                curve.is_confirmed |= kept in map(curve.step_at, ties)


def unmatched(chosen: ChosenMetric | None, curves: list[Curve]) -> str:
    """A sentence, if the user has named a metric that the log lacks."""
    if not chosen or any(curve.is_chosen for curve in curves):
        return ""
    names = dict.fromkeys(c.name for c in sorted(curves, key=weight, reverse=True) if c.varies)
    listed = ", ".join(list(names)[:_MOST_NAMES])
    return f"No series is called {chosen.name}." + f" There are: {listed}." * bool(names)


def weight(curve: Curve) -> tuple[object, ...]:
    """Of XGBoost's validation_0 and validation_1, the last is the one that is held out."""
    form = curve.lines[0].form
    is_search = curve.is_confirmed and Role.TRIAL in form.roles
    is_measured = bool(curve.goal) and curve.role is not Role.BEST
    sets = list(map(int, _SET.findall(curve.name)))
    has_course = len(curve.lines) > 2
    return (
        (curve.is_chosen, bool(curve.goal), is_search, is_measured, has_course),
        (not form.is_bar, curve.has_best, curve.is_confirmed),
        importance(curve.name),
        (curve.role is not Role.TIMING, "scale" in curve.name, sets, len(curve.lines)),
    )


def siblings(lead: Curve, curves: list[Curve]) -> list[Curve]:
    """The other metrics by which the same segments can be ranked, the most important first."""
    names = [each.name for each in lead.segments]
    found = (
        c for c in curves if c is not lead and c.has_best and c.varies and c.role is Role.VALUE
    )
    alike = (curve for curve in found if [each.name for each in curve.segments] == names)
    return sorted(alike, key=weight, reverse=True)


def dissenters(lead: Curve, curves: list[Curve]) -> list[Curve]:
    """The metrics that count as much as this one, and have another winner.

    Where models train, their loss decides. F1 has already weighed precision against recall.
    """
    ranking, terms = ranking_of(lead), slice(None if lead.course.steps else 2)
    if lead.is_chosen or len(ranking.ranks) < 2 or ranking.mean is not None:
        return []

    def counts(curve: Curve) -> object:
        return weight(curve)[:2], importance(curve.name)[terms], _SET.findall(curve.name)

    def agrees(curve: Curve) -> bool:
        ranks = ranking_of(curve).ranks
        winners = [rank.name for rank in ranks if math.isclose(rank.value, ranks[0].value)]
        is_weighed = "f1" in lead.name and family_of(curve.name) in ONE_SIDED
        return is_weighed or not ranks or ranking.ranks[0].name in winners

    return [c for c in siblings(lead, curves) if counts(c) == counts(lead) and not agrees(c)]


def main_curve(curves: list[Curve]) -> Curve | None:
    return max((curve for curve in curves if curve.goal and curve.varies), key=weight, default=None)


def _is_called(curve: Curve, name: str) -> bool:
    own = curve.fields[0]
    return name in (
        family_of(curve.name),
        own.word,
        f"{own.qualifier}_{curve.name}",
        as_name(curve.title),
    )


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
    if _is_progress(curve):
        line, old = curve.lines[-1], f"{curve.name}_old"
        texts = [line.text[own.span] for own in line.form.fields if own.name == old]
        return _way_of([*floats_in(texts), curve.values[-1]], least=1)
    # A score that falls from step to step is more likely a loss.
    if curve.goal and curve.course.steps:
        return "" if _way_of(curve.values) == LOWEST else curve.goal
    line = curve.lines[0]  # A library's score may be anything, unless it is a fold's or a trial's.
    is_trial = line.form.roles & {Role.FOLD, Role.TRIAL} or UNNUMBERED_FOLD in line.text
    return curve.goal if line.is_own or is_trial else ""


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
    """A curve with no best has no ranks, and neither has one whose means are not known."""
    if not curve.has_best:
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
    """The last settings may not have had all their folds yet. If others lack any, no mean is certain."""
    by_setting: dict[Labels, list[Rank]] = defaultdict(list)
    for fold in folds:
        by_setting[_setting(fold.segments[0])].append(fold)
    usual = mode(map(len, by_setting.values()))
    if len(by_setting) == 1:  # Nothing names the settings, but each goes through the same folds.
        usual = len({fold.segments[0].labels for fold in folds})
        starts = range(0, len(folds), usual)
        named = {f"no. {at // usual + 1}": folds[at : at + usual] for at in starts}
    elif usual == 1:
        return folds
    else:
        named = {name_of(labels): own for labels, own in by_setting.items()}
    whole = {name: own for name, own in named.items() if len(own) == usual}
    begun = sorted(own[0].segments[0].indexes[0] for own in whole.values())[-_PENDING:][0]
    others = (own for name, own in named.items() if name not in whole)
    if any(len(own) > usual or own[-1].segments[0].indexes[-1] < begun for own in others):
        return []
    return [
        Rank(name, fmean(fold.value for fold in own), [fold.segments[0] for fold in own], None)
        for name, own in whole.items()
    ]
