"""Settles which way each curve is better, and which curve matters most.

The user's choice comes first, then a name that is known, and then what the log itself says. Without
any of these a curve has no best value.
"""

from __future__ import annotations

import re
from itertools import pairwise

from nbquiet.series.curves import Curve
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
