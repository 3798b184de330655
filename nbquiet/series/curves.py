"""Gathers a log's numbers into *curves*: the values of one name, in the lines of one message."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from nbquiet.series.segments import Segment, Segmentation, segments_of
from nbquiet.series.steps import Step, StepFinder, own_step, where
from nbquiet.text.numbers.fields import Field, Role, title_of
from nbquiet.text.numbers.finding import Number, floats_in, values_in
from nbquiet.text.numbers.reader import ReadLine
from nbquiet.text.numbers.vocabulary import LOWEST, importance, in_english, is_an_adversarys

LARGEST_VALUE = 1e300
_DRAWN = (Role.VALUE, Role.BEST, Role.SETTING, Role.TIMING, Role.COUNTER)
_RARER = 20  # A rival has at least one line for so many of the longest one's.

Values = list[tuple[ReadLine, Field]]


@dataclass(frozen=True)
class Gaps:
    """What a log lacks, if only some of its lines are at hand."""

    thinned: Set[int] = frozenset()  # These groups have only their extremes and their restarts.
    inexact: Set[int] = frozenset()  # These groups may lack even those.
    steps: Set[str] = frozenset()  # These steps start again more often than the lines show.


class Course:
    """The steps and the segments of some lines. The curves of those lines share it."""

    def __init__(self, lines: list[ReadLine], log: list[ReadLine], finder: StepFinder) -> None:
        self.lines, self.log, self._finder = lines, log, finder

    @cached_property
    def steps(self) -> list[Step]:
        return self._finder.steps_of(self.lines)

    @property
    def has_inherited_steps(self) -> bool:
        return bool({step.name for step in self.steps} - {f.name for f in self.lines[0].form.steps})

    @cached_property
    def counters(self) -> list[Step]:
        """The numbers of the trials and folds."""
        names = (f.name for f in self.lines[0].form.fields if f.role in (Role.TRIAL, Role.FOLD))
        return [step for name in names if (step := own_step(name, Role.STEP, self.lines))]

    @cached_property
    def segmentation(self) -> Segmentation:
        return segments_of(self.lines, self.steps, self.log)


@dataclass(eq=False)
class Curve:
    name: str
    fields: list[Field]
    course: Course
    gaps: Gaps
    goal: str = field(init=False)
    is_part: bool = False  # Only the word before its name tells it from another curve.
    is_chosen: bool = False  # The user has named it as the metric.
    is_confirmed: bool = False  # The log says which of its values is the best.

    def __post_init__(self) -> None:
        self.lines = self.course.lines
        self.role = self.fields[0].role
        self.goal = self.fields[0].goal
        self.groups = {line.group for line in self.lines}

    @cached_property
    def texts(self) -> list[str]:
        return [line.text[own.span] for line, own in zip(self.lines, self.fields, strict=True)]

    @cached_property
    def values(self) -> list[float]:
        return floats_in(self.texts)

    @cached_property
    def finite(self) -> list[int]:
        return [at for at, value in enumerate(self.values) if abs(value) < LARGEST_VALUE]

    @property
    def varies(self) -> bool:
        return bool(self.finite) and len(set(self.texts)) > 1

    @property
    def is_overwritten(self) -> bool:
        """Whether its lines are readings, and so none of the log's."""
        return self.lines[0].number < 0

    @property
    def is_whole(self) -> bool:
        return all(self.values[at].is_integer() for at in self.finite)

    @cached_property
    def segments(self) -> list[Segment]:
        """A history that is printed again, a little longer each time, is one segment.

        So is a running best, which says nothing of the trial in whose line it stands.
        """
        if not (self.course.steps or (self.goal and self.role is not Role.BEST)):
            return [Segment(list(range(len(self.lines))))]
        segments, step = self.course.segmentation
        if step and not any(segment.labels for segment in segments):
            said = {(step.texts[at], self.texts[at]) for each in segments for at in each.indexes}
            if len(said) == len(set(step.texts)):
                return [Segment(max((each.indexes for each in segments), key=len))]
        return segments

    @cached_property
    def is_of_batches(self) -> bool:
        """Whether its values are those of single batches, of which the lowest is only luck."""
        if self.lines[0].form.is_of_a_batch(self.fields[0]):
            return True
        if not (steps := self.course.steps):
            return False
        outer, inner = steps[0], steps[-1]
        indexes = max((each.indexes for each in self.segments), key=len)
        is_finer = 2 * len({outer.texts[at] for at in indexes}) <= len(indexes)
        is_finer |= inner.turns[-1] - inner.turns[0] > outer.turns[-1] - outer.turns[0] + 1
        is_training = not importance(self.name)[1] and "epoch" in in_english(outer.name)
        return (is_finer and is_training) or in_english(inner.name) == "batch"

    @property
    def has_best(self) -> bool:
        is_adversary = is_an_adversarys(f"{self.fields[0].qualifier}_{self.name}")
        is_doubtful = self.is_of_batches or (is_adversary and self.goal == LOWEST)
        return self.is_chosen or bool(self.goal and not is_doubtful)

    @property
    def is_exact(self) -> bool:
        """Whether its lowest and its highest value are among its lines."""
        if self.groups.isdisjoint(self.gaps.thinned):
            return self.groups.isdisjoint(self.gaps.inexact)
        has_one_unit = len({own.unit for own in self.fields}) == 1
        return has_one_unit and self.groups.isdisjoint(self.gaps.inexact)

    @property
    def has_all_segments(self) -> bool:
        """Whether each segment's lowest and highest value are among its lines."""
        step = self.course.segmentation.cut_by
        is_cut_exactly = step is not None and step.name not in self.gaps.steps
        return self.is_exact and (is_cut_exactly or self.groups.isdisjoint(self.gaps.thinned))

    @cached_property
    def title(self) -> str:
        text, own = self.lines[0].text, self.fields[0]
        if self.is_part and own.name_span and own.qualifier[:1].isalpha():
            before = text[: own.name_span.start].split()[-1]
            return f"{before} {title_of(own, text)}"
        return title_of(own, text)

    def where(self, index: int) -> str:
        return where(self.course.steps, index, self.lines[index].number)

    def step_at(self, index: int | None) -> Number | None:
        """The value of the outermost step, or else the number of the trial."""
        if index is None:
            return None
        steps = (step.texts[index] for step in self.course.steps or self.course.counters)
        return values_in({0: text}, 1)[0] if (text := next(steps, "")) else None

    def best_of(self, indexes: Iterable[int]) -> int | None:
        finite = [at for at in indexes if math.isfinite(self.values[at])]
        pick = min if self.goal == "lowest" else max
        return pick(finite, key=self.values.__getitem__, default=None)


def curves_in(log: list[ReadLine], gaps: Gaps) -> list[Curve]:
    """In order of their first values. Lines of several groups are one message if they have one outline."""
    by_kind: dict[object, Values] = defaultdict(list)
    names: dict[tuple[int, int], set[tuple[str, ...]]] = defaultdict(set)
    for line in log:
        form = line.form
        if not form.fields:
            continue
        message = form.outline if form.metrics or Role.BEST in form.roles else line.group
        names[line.group, len(form.fields)].add(form.meanings)
        for own in form.fields:
            if own.role in _DRAWN:
                by_kind[own.name, own.role, message].append((line, own))
    # The extremes of a thinned group were found by place, and here a place has had two meanings.
    mixed = {group for (group, _), seen in names.items() if len(seen) > 1 and group in gaps.thinned}
    gaps, finder = Gaps(gaps.thinned, {*gaps.inexact, *mixed}, gaps.steps), StepFinder(log)
    courses: dict[tuple[int, ...], Course] = {}
    curves = []
    for own_values, is_part in (part for each in by_kind.values() for part in _rivals(each)):
        lines, fields = [line for line, _ in own_values], [own for _, own in own_values]
        course = courses.setdefault(tuple(map(id, lines)), Course(lines, log, finder))
        curves.append(Curve(fields[0].name, fields, course, gaps, is_part))
    return sorted(curves, key=lambda curve: (curve.lines[0].number, curve.fields[0].span.start))


def _rivals(values: Values) -> Iterator[tuple[Values, bool]]:
    """The word before a name may be a model, as in "svm accuracy", or a part, as in "critic loss".

    Parts take turns, and models do not, except from fold to fold.
    """
    by_word: dict[str, Values] = defaultdict(list)
    for each in values:
        by_word[each[1].qualifier].append(each)
    if len(by_word) == 1 or not values[0][0].form.roles.isdisjoint((Role.FOLD, Role.TRIAL)):
        yield values, False
        return
    turns = len(list(groupby(own.qualifier for _, own in values)))
    if 2 * len(by_word) > len(values):
        yield values, False
    elif turns > len(by_word):
        yield from ((own, True) for own in by_word.values())
    else:
        least = max(2, max(map(len, by_word.values())) // _RARER)
        yield [each for each in values if len(by_word[each[1].qualifier]) >= least], False
        yield from ((own, True) for own in by_word.values() if len(own) < least)
