"""Ranks a curve's segments by their best values. The folds of one setting count by their mean."""

from __future__ import annotations

import math
from collections import defaultdict
from statistics import fmean, mode
from typing import NamedTuple

from nbquiet.series.curves import Curve
from nbquiet.series.headings import Labels
from nbquiet.series.segments import Segment, name_of
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.vocabulary import LOWEST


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
