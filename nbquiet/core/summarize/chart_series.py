"""A row's numbers as named series against its step: what its chart and its sparkline draw."""

from __future__ import annotations

import math
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Container
from functools import lru_cache
from itertools import groupby, islice, pairwise

from nbquiet.core.model.records import GroupState, Sample
from nbquiet.core.series.sampler import Sampler
from nbquiet.core.summary import LARGEST_VALUE, Point, Series
from nbquiet.text.lines.value_masking import TEXT_ZEROS
from nbquiet.text.numbers.finding import values_in
from nbquiet.text.numbers.number_roles import Reading, Role, family_of, goal_of, readings
from nbquiet.text.terminal import plain_text
from nbquiet.text.word_boundaries import TOKEN, measurement_in

LINE = "line"  # Lines that number no steps are drawn along this axis.
_LEAST_POINTS = 3
_HAS_WORD = re.compile(r"[^\W\d]{2}").search


class Charts:
    """Reads each group's series from its samples when they are first asked for."""

    def __init__(self, groups: list[GroupState], samplers: dict[GroupState, Sampler]) -> None:
        self._samplers = samplers
        self._members: dict[GroupState, list[GroupState]] = defaultdict(list)
        for group in groups:
            self._members[group.root].append(group)
        self._series: dict[GroupState, list[Series]] = {}

    def of(self, groups: list[GroupState], but: Container[GroupState] = ()) -> list[Series]:
        """The series of a row's groups, and their relatives elsewhere: `val_loss` for `loss`."""
        own = [series for group in groups for series in self._of_group(group)]
        own = [series for series in own if not series.is_timing] or own
        if len({series.axis for series in own}) > 1:
            own = list(map(_by_line, own))
        names = {series.name for series in own}
        families = {family_of(name) for name in names if goal_of(name)}
        relatives = [
            series
            for root, members in (self._members.items() if families else ())
            if root not in groups
            and root not in but
            and not self._samplers.keys().isdisjoint(members)
            if any(family_of(reading.name) in families for reading in _readings(root.latest))
            for series in self._of_group(root)
            if family_of(series.name) in families and series.name not in names
        ]
        if any(series.axis != own[0].axis for series in relatives):
            relatives = [s if s.axis == own[0].axis else _on_axis_of(own[0], s) for s in relatives]
        series = [*own, *relatives]
        spread = (each for each in series if not all(point.x.is_integer() for point in each.points))
        if model := max(spread, key=lambda each: len(each.points), default=None):
            series = [_within_steps_of(model, each) for each in series]
        return _uniquely_named(series)

    def _of_group(self, root: GroupState) -> list[Series]:
        if root not in self._series:
            members = self._members[root]
            samplers = [self._samplers[member] for member in members if member in self._samplers]
            samples = {sample.number: sample for sampler in samplers for sample in sampler.samples}
            ends = [*(member.first for member in members), *(each.last for each in samplers)]
            samples |= {each.number: each for each in ends if each and samplers}
            is_exact = all(sampler.is_exact for sampler in samplers)
            self._series[root] = _series_in(sorted(samples.values()), root.count, is_exact)
        return self._series[root]


def _readings(line: bytes) -> list[Reading]:
    text = plain_text(line)
    form = text.translate(TEXT_ZEROS)
    if not _HAS_WORD(form):
        return readings(text)
    return [
        each
        if goal_of(each.name) or each.role is Role.STEP
        else each._replace(name=_spelled(each.name, text, form))
        for each in readings(text)
    ]


def _spelled(name: str, line: str, form: str) -> str:
    """A name that is no known metric is its word just as printed, since that may be a key."""
    start, stop = _word_for(name, form)
    return line[start:stop] or name


@lru_cache(2000)
def _word_for(name: str, form: str) -> tuple[int, int]:
    for token in TOKEN.finditer(form):
        start, _ = measurement_in(token[0]) or (len(token[0]), 0)
        word = token[0][:start].rstrip(":.")
        if re.sub(r"\W+", "_", word.lower()).endswith(name.translate(TEXT_ZEROS)):
            return token.start(), token.start() + len(word)
    return 0, 0


def _series_in(samples: list[Sample], records: int, is_exact: bool) -> list[Series]:
    columns: dict[tuple[str, Role], dict[int, str]] = defaultdict(dict)
    for index, sample in enumerate(samples):
        for heading in sample.headings:
            for name, role, text in _readings(heading):
                if role is Role.STEP:
                    columns[name, role][index] = text
        for name, role, text in _readings(sample.line):
            columns[name, role][index] = text
    varying = {key: texts for key, texts in columns.items() if len(set(texts.values())) > 1}
    steps = {name: texts for (name, role), texts in varying.items() if role is Role.STEP}
    if not steps:  # Any whole number that keeps rising will do as the step.
        counters = ((name, texts) for (name, _), texts in varying.items() if _is_counter(texts))
        steps = dict(islice(counters, 1))
    axis, xs = _axis(samples, steps)
    wheres = [
        ", ".join(f"{name} {texts[index]}" for name, texts in steps.items() if index in texts)
        for index in range(len(samples))
    ]
    found = []
    for (name, role), texts in varying.items():
        if name in steps or len(texts) < _LEAST_POINTS:
            continue
        values = _floats(texts, len(samples))
        points = tuple(
            Point(samples[at].number, xs[at], values[at], _readable(text, values[at]), wheres[at])
            for at, text in texts.items()
        )
        # The sampler reads "1,5" as two numbers, and takes no notice of units.
        is_plain = role is Role.VALUE and not any("," in text for text in texts.values())
        is_all = len(samples) == records
        series = Series(name, axis, points, is_all or (is_exact and is_plain), role is Role.TIMING)
        counts_up = series.is_whole and all(a.value <= b.value for a, b in pairwise(points))
        if series.finite and (goal_of(name) or not counts_up):
            found.append(series)
    return found


def _is_counter(texts: dict[int, str]) -> bool:
    is_whole = all(text.isdecimal() and len(text) < 20 for text in texts.values())
    return is_whole and all(a < b for a, b in pairwise(map(int, texts.values())))


def _floats(texts: dict[int, str], rows: int) -> list[float]:
    return list(map(_float, values_in(texts, rows)))


def _float(value: float | None) -> float:
    """A whole number may be too large for a float. One `nan` serves for all, so that points compare."""
    if value is None or value != value:
        return math.nan
    return math.inf if value > LARGEST_VALUE else float(max(value, -1e308))


def _readable(text: str, value: float) -> str:
    """The printed value, unless only its own program could read it."""
    return f"{value:.12g}" if set(text) & set(",:dD") or len(text) > 30 else text


def _axis(samples: list[Sample], steps: dict[str, dict[int, str]]) -> tuple[str, list[float]]:
    """The finest step that never goes back. Lines of one step are spread out up to the next."""
    rising = {}
    for name, texts in steps.items():
        values = _floats(texts, len(samples))
        if all(a <= b < LARGEST_VALUE for a, b in pairwise(values)):
            rising[name] = values
    if not rising:
        return LINE, [sample.number + 1.0 for sample in samples]
    name = max(rising, key=lambda name: len(set(rising[name])))
    runs = [(x, list(run)) for x, run in groupby(range(len(samples)), rising[name].__getitem__)]
    xs: list[float] = []
    width = lines = 1.0
    for (x, indexes), following in zip(runs, [*runs[1:], None], strict=True):
        first = samples[indexes[0]].number
        if following:
            width, lines = following[0] - x, samples[following[1][0]].number - first
        lines = max(lines, samples[indexes[-1]].number - first + 1)
        xs += [x + width * (samples[index].number - first) / lines for index in indexes]
    return name, xs


def _by_line(series: Series) -> Series:
    points = [point._replace(x=point.number + 1.0) for point in series.points]
    return series._replace(axis=LINE, points=tuple(points))


def _on_axis_of(model: Series, series: Series) -> Series:
    """Each point goes where the model stood when it was printed."""
    numbers = [point.number for point in model.points]
    points = [
        point._replace(x=model.points[max(0, bisect(numbers, point.number) - 1)].x)
        for point in series.points
    ]
    return series._replace(axis=model.axis, points=tuple(points))


def _within_steps_of(model: Series, series: Series) -> Series:
    """The model has several lines a step. One that comes once a step stands where it was printed."""
    if not all(point.x.is_integer() for point in series.points):
        return series
    pairs = zip(series.points, _on_axis_of(model, series).points, strict=True)
    return series._replace(points=tuple(new if int(new.x) == old.x else old for old, new in pairs))


def _uniquely_named(series: list[Series]) -> list[Series]:
    seen, named = Counter[str](), []
    for each in series:
        seen[each.name] += 1
        named.append(each._replace(name=f"{each.name}_{n}") if (n := seen[each.name]) > 1 else each)
    return named
