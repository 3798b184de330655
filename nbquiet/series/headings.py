"""Finds the lines that head each segment of a curve.

The lines above the first segment are the models. Each later segment takes the nearest line that is
like one of them. So what is printed after a segment never names the next one.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from operator import attrgetter

from nbquiet.series.labels import Label, labels_of
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.reader import ReadLine

_LOOK_BACK, _MOST_GROUPS, _MOST_MODELS = 5000, 60, 12
_LONGEST, _BARE = 600, 4  # A heading has at most so many characters, and a bare name so many words.
_NO_HEADING = re.compile(
    r"(?i)\b(?:done|finished|completed?|sav(?:ed|ing)|ended|stopp(?:ed|ing)|final|results?|took"
    r"|load(?:ed|ing)|params: \d)\b|[│┃]|\S  +\S.*\S  +\S"
)
_WORDS = re.compile(r"[^\W\d]+").findall

Labels = tuple[Label, ...]


def headings(log: list[ReadLine], gaps: list[tuple[int, int]]) -> list[list[Labels | None]]:
    """For each kind of heading, nearest first, its labels in each gap, or None where a gap lacks it.

    A gap is the lines between two line numbers.
    """
    models = _candidates(log, *gaps[0])[:_MOST_MODELS]
    found: list[list[ReadLine | None]] = [[model] for model in models]
    groups = {model.group for model in models}
    for gap in gaps[1:] if models else ():
        lines = _candidates(log, *gap)
        for model, own in zip(models, found, strict=True):
            line = next((line for line in lines if line.group == model.group), None)
            strangers = [line for line in lines if line.group not in groups]
            line = line or next((line for line in strangers if _is_like(model, line)), None)
            if not line and strangers and _is_bare(model) and _is_bare(strangers[0]):
                line = strangers[0]
            if line:
                lines.remove(line)
            own.append(line)
    return [[line and labels_of(line) for line in own] for own in found if _is_one_kind(own)]


def _candidates(log: list[ReadLine], after: int, before: int) -> list[ReadLine]:
    """The nearest line of each group."""
    start, stop = (bisect_left(log, n, key=attrgetter("number")) for n in (after + 1, before))
    nearest: dict[int, ReadLine] = {}
    for line in reversed(log[max(start, stop - _LOOK_BACK) : stop]):
        if len(nearest) < _MOST_GROUPS:
            nearest.setdefault(line.group, line)
    return [line for line in nearest.values() if _may_head(line)]


def _may_head(line: ReadLine) -> bool:
    if len(line.text) > _LONGEST or _NO_HEADING.search(line.text) or Role.BEST in line.form.roles:
        return False
    labels = labels_of(line)
    if line.form.metrics or line.form.steps or not line.is_own:
        return any(label.role or label.is_setting for label in labels) and (
            line.is_own or not line.form.roles.isdisjoint((Role.TRIAL, Role.FOLD))
        )
    return bool(labels)


def _is_like(model: ReadLine, line: ReadLine) -> bool:
    if model.form.metrics != line.form.metrics:
        return False
    mine, theirs = (_WORDS(each.text[each.form.start :]) for each in (model, line))
    signs = [re.sub(r"[\w\s.-]+", "", each.text) for each in (model, line)]
    shares_most = 2 * len(set(mine) & set(theirs)) >= max(len(mine), len(theirs), 1)
    return shares_most or mine[:1] == theirs[:1] or (len(signs[0]) > 1 and signs[0] == signs[1])


def _is_bare(line: ReadLine) -> bool:
    return len(_WORDS(line.text)) <= _BARE and line.form.roles <= {Role.PART}


def _is_one_kind(lines: list[ReadLine | None]) -> bool:
    """Whether the later lines are no other message than the first, which they would be if all shared more."""
    first, *later = (set(_WORDS(line.text)) for line in lines if line)
    if len(later) < 2 or len({frozenset(each) for each in later}) > 1:
        return len(later) < 2 or set.intersection(*later) <= first or len(later) < 4
    return later[0] <= first or len(later[0] - first) == len(first - later[0])
