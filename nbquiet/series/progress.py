"""How far a running loop has come, how long it will take, and whether its metric still improves."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from typing import NamedTuple

from nbquiet.series.curves import Curve
from nbquiet.series.steps import step_in
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.finding import floats_in
from nbquiet.text.numbers.reader import ReadLine
from nbquiet.text.shortening import plural, time_in_words

# A metric has long stopped improving after so many steps and values, and such a share of all steps.
_STALE_STEPS, _STALE_VALUES, _STALE_SHARE = 10, 3, 0.25
_LATEST_CHANGES = 200  # The pace is that of so many last changes of the step.


class Progress(NamedTuple):
    """Where the outermost step stands."""

    name: str
    value: float
    total: float
    restarts: int


def progress_in(log: list[ReadLine]) -> Progress | None:
    """There is none unless the outermost step has a total. A count that is always full is no step."""
    by_step: dict[tuple[str, int], list[ReadLine]] = defaultdict(list)
    for line in log:
        for field in line.form.steps:
            by_step[field.name, -1 if field.role is Role.STEP else line.group].append(line)
    found = []
    for (name, group), lines in by_step.items():
        step = step_in(name, lines)
        totals = (total for line in reversed(lines) if (total := _total_in(line, name)))
        progress = Progress(name, step.values[-1], next(totals, 0), step.turns[-1])
        if step.changes or (group < 0 and not 0 < progress.total == progress.value):
            found.append((progress.restarts, step.changes, progress))
    outermost = min(found)[-1] if found else None
    return outermost if outermost and 0 <= outermost.value < outermost.total else None


def _total_in(line: ReadLine, step: str) -> float:
    fields = line.form.fields
    after = next((at + 1 for at, field in enumerate(fields) if field.name == step), len(fields))
    totals = [line.text[f.span] for f in fields[after : after + 1] if f.word.endswith("_total")]
    return next(iter(floats_in(totals)), 0)


def staleness(curve: Curve) -> str:
    """A few words, if the latest model's metric has long stopped improving."""
    indexes = max(curve.segments, key=lambda segment: segment.indexes[-1]).indexes
    if not (curve.has_best and curve.course.steps) or (best := curve.best_of(indexes)) is None:
        return ""
    step = curve.course.steps[0]
    since, whole = (step.values[indexes[-1]] - step.values[at] for at in (best, indexes[0]))
    is_long = since >= max(_STALE_STEPS, whole * _STALE_SHARE) and best in indexes[:-_STALE_VALUES]
    noun = step.name.removesuffix("s")
    return (
        f"no better {curve.title} for {plural(int(since), noun)}"
        if is_long and since < math.inf
        else ""
    )


class Pace:
    """The caller supplies the time, in seconds."""

    def __init__(self) -> None:
        self._latest: Progress | None = None
        self._changes: deque[tuple[float, float]] = deque(maxlen=_LATEST_CHANGES)

    def remarks(self, progress: Progress | None, now: float) -> list[str]:
        """The first value that is seen may have stood for long, so only changes set the pace."""
        before, self._latest, changes = self._latest, progress, self._changes
        if not (
            progress
            and before
            and before._replace(value=progress.value) == progress
            and before <= progress
        ):
            changes.clear()
        elif before.value < progress.value:
            changes.append((now, progress.value))
        if not progress:
            return []
        said = [f"{progress.name} {progress.value:,.0f} of {progress.total:,.0f}"]
        if len(changes) > 1:
            (began, first), (changed, last) = changes[0], changes[-1]
            pace = (changed - began) / (last - first)
            left = (progress.total - last) * pace - min(now - changed, pace)
            if left >= 1:
                scope = " for this model" if progress.restarts else ""
                said.append(f"about {time_in_words(left)} left{scope}")
        return said
