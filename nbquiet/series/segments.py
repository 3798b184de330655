"""Cuts a curve's lines into *segments*, each of one model, fold or setting, and names them.

A segment begins where the outermost step starts again, or else where a label changes. Its name is the
labels that differ from other segments': its lines' own, and those of its headings.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from nbquiet.series.headings import Label, Labels, headings, labels_of, trailers
from nbquiet.series.steps import Step
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.reader import ReadLine

UNNUMBERED_FOLD = "[CV]"  # Lines with this are folds, although they have no numbers.
_SHORT = 4  # Segments of fewer lines than this, on average, are too short to trust their steps.


class Segment(NamedTuple):
    indexes: list[int]
    labels: Labels = ()
    ordinal: int = 0  # A segment has this, from 1, if its labels do not tell it from the others.

    @property
    def name(self) -> str:
        ordinal = [Label(f"no. {self.ordinal}", Role.TRIAL)] if self.ordinal else []
        return name_of((*self.labels, *ordinal))


class Segmentation(NamedTuple):
    segments: list[Segment]
    cut_by: Step | None = None  # The restarts of this step have made the segments.


def name_of(labels: Labels) -> str:
    """Words follow one another as they did, and a comma stands beside a number or a setting."""
    name = labels[0].text if labels else ""
    for before, label in pairwise(labels):
        is_apart = any(each.role or each.is_setting or ":" in each.text for each in (before, label))
        name += f"{', ' if is_apart else ' '}{label.text}"
    return name


def segments_of(lines: list[ReadLine], steps: list[Step], log: list[ReadLine]) -> Segmentation:
    everything = list(range(len(lines)))
    outer = min(steps, key=lambda step: step.turns[-1] - step.turns[0], default=None)
    starts = [0, *outer.restarts] if outer else [0]
    is_ragged = outer and len({outer.values[at] for at in starts}) > 1
    if not outer or (is_ragged and len(lines) < _SHORT * len(starts)):
        segments = _by_name(lines, log)
    elif len(starts) > 1:
        parts = [everything[start:stop] for start, stop in pairwise([*starts, len(lines)])]
        return Segmentation(_told_apart(_named(parts, lines, log)), outer)
    else:
        segments = _told_apart(_named(_by_label(lines, steps), lines, []))
    return Segmentation(segments if len(segments) > 1 else [Segment(everything)])


def _by_label(lines: list[ReadLine], steps: list[Step]) -> list[list[int]]:
    """The lines' indexes for each set of labels, or nothing if the labels mark no segments.

    They do if they take turns at each step, or if each has one long stretch.
    """
    labels = list(map(labels_of, lines))
    places = list(zip(*(step.texts for step in steps), strict=True))
    is_shared = 2 * len(set(places)) <= len(lines) + 1
    if not (is_shared and len(set(zip(labels, places, strict=True))) == len(lines)):
        # A setting may change on a schedule.
        labels = [tuple(each for each in own if not each.is_setting) for own in labels]
        if len(list(groupby(labels))) > len(set(labels)):
            return []
    parts: dict[Labels, list[int]] = defaultdict(list)
    for index, own in enumerate(labels):
        parts[own].append(index)
    is_plain = len(lines) >= _SHORT * len(parts) and all(_differing(list(parts)))
    return list(parts.values()) if is_plain else []


def _by_name(lines: list[ReadLine], log: list[ReadLine]) -> list[Segment]:
    """Without steps, each line is a trial, unless the next one has the same name."""
    singles = _named([[index] for index in range(len(lines))], lines, log, carries=True)
    runs = groupby(singles, lambda segment: segment.labels)
    segments = [Segment([each.indexes[0] for each in run], labels) for labels, run in runs]
    names = Counter(segment.labels for segment in segments)
    is_setting = any(label.role or label.is_setting for labels in names for label in labels)
    if () in names or (2 * len(names) <= len(segments) and not is_setting):
        return []  # The words that vary are no names, but part of the message.
    if UNNUMBERED_FOLD in lines[0].text:
        return [each._replace(labels=(*each.labels, Label("CV", Role.FOLD))) for each in singles]
    return _told_apart(segments)


def _named(
    parts: list[list[int]], lines: list[ReadLine], log: list[ReadLine], *, carries: bool = False
) -> list[Segment]:
    """Name each part by its own labels, then by headings above it, or else by lines below it.

    A part with no heading takes the one before, if that makes its name unique or with `carries`.
    """
    if len(parts) < 2:
        return []
    ends = [(labels_of(lines[part[0]]), labels_of(lines[part[-1]])) for part in parts]
    names = _differing([tuple(each for each in first if each in last) for first, last in ends])
    firsts = [part[0] for part in parts]
    gaps = [(lines[at - 1].number if at else -1, lines[at].number) for at in firsts]
    gaps.append((lines[-1].number, log[-1].number + 1 if log else 0))
    is_enough = len(set(names)) == len(names) and not any(map(_has_fold, names))
    is_enough &= any(label.role is not Role.TRIAL for label in names[0])
    kinds = [] if is_enough or not log else headings(log, gaps)
    for kind in sorted(kinds, key=_precedence):
        own = _differing(_carried(kind))
        longer = [tuple(dict.fromkeys(a + b)) for a, b in zip(names, own, strict=True)]
        counts = Counter(longer)
        if not carries:
            pairs = zip(names, longer, kind, strict=True)
            longer = [
                old if found is None and counts[new] > 1 else new for old, new, found in pairs
            ]
        if len(counts) > len(set(names)) or _is_telling(tuple(chain.from_iterable(own))):
            names = longer
    for kind in trailers(log, gaps) if log and len(set(names)) == 1 else ():
        if len(set(own := _differing(_carried(kind)))) == len(own):
            return list(map(Segment, parts, own))
    return list(map(Segment, parts, names))


def _precedence(kind: list[Labels | None]) -> tuple[bool, bool]:
    """Settings make the best names, and then words. A mere number may be a model's size."""
    own = _differing(_carried(kind))[0]
    return not _is_telling(kind[0] or ()), all(label.role for label in own)


def _carried(kind: list[Labels | None]) -> list[Labels]:
    carried: list[Labels] = []
    for labels in kind:
        carried.append(carried[-1] if labels is None else labels)
    return carried


def _differing(names: list[Labels]) -> list[Labels]:
    common = set(names[0]).intersection(*names)
    return [tuple(label for label in own if label not in common) for own in names]


def _is_telling(labels: Labels) -> bool:
    return any(label.is_setting or label.role in (Role.TRIAL, Role.FOLD) for label in labels)


def _has_fold(labels: Labels) -> bool:
    return any(label.role is Role.FOLD for label in labels)


def _told_apart(segments: list[Segment]) -> list[Segment]:
    uses = Counter(segment.labels for segment in segments)
    return [
        each if each.labels and uses[each.labels] == 1 else each._replace(ordinal=ordinal)
        for ordinal, each in enumerate(segments, 1)
    ]
