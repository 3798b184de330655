"""Says at which step each line of a curve stands, even if another line prints that step."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from operator import attrgetter, lt, ne

from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.finding import floats_in
from nbquiet.text.numbers.reader import ReadLine

LINE = "line"  # Lines that number no steps are drawn along this axis.
_CLOSES = re.compile(r"(?i)\b(?:end|ended|done|finished|completed?)\b")
_MOST_INHERITED = 2  # A line may belong to an epoch and to a batch.
_RISING_SHARE = 0.6  # A number without a step's name must rise in this share of its lines.


@dataclass
class Step:
    """One step's value in each of some lines."""

    name: str
    texts: list[str]
    values: list[float]
    turns: list[int]  # The step has started again so often before each line.

    @cached_property
    def changes(self) -> int:
        return sum(map(ne, self.texts, self.texts[1:]))

    @property
    def restarts(self) -> list[int]:
        return [at for at, (a, b) in enumerate(pairwise(self.turns), 1) if a != b]


class StepFinder:
    def __init__(self, lines: list[ReadLine]) -> None:
        self._lines: dict[str, list[ReadLine]] = defaultdict(list)
        for line in lines:
            for field in line.form.steps:
                if field.role is Role.STEP and (
                    line.form.metrics or Role.BEST not in line.form.roles
                ):
                    self._lines[field.name].append(line)
        self._steps: dict[str, Step] = {}

    def steps_of(self, lines: list[ReadLine]) -> list[Step]:
        """The steps that vary, from the outermost in."""
        roles = {field.name: field.role for field in lines[0].form.steps}
        own = [step for name, role in roles.items() if (step := own_step(name, role, lines))]
        finest = max((step.changes for step in own), default=math.inf)
        kinds = {
            name.rpartition("_")[2] for name, role in roles.items() if role is Role.STEP
        }  # A global_step is a step.
        names = (
            name
            for name in self._lines
            if name not in roles and name.rpartition("_")[2] not in kinds
        )
        others = (self._inherited(name, lines) for name in names)
        inherited = [step for step in others if step and 0 < step.changes < finest]
        return sorted(inherited[:_MOST_INHERITED] + own, key=attrgetter("changes"))

    def _inherited(self, name: str, lines: list[ReadLine]) -> Step | None:
        sources = self._lines[name]
        if name not in self._steps:
            self._steps[name] = step_in(name, sources)
        step, numbers = self._steps[name], [line.number for line in sources]
        closes = False  # The step is printed after the lines that belong to it.
        if lines[0].number < numbers[0]:
            is_said = _CLOSES.search(sources[0].text) or sources[0].text.startswith("|")
            is_early = bisect_left(numbers, lines[len(lines) // 2].number) > 0 or len(lines) < 3
            closes = bool(is_early and (is_said or lines[-1].number < numbers[-1]))
            if not is_early:
                return None
        elif _CLOSES.search(sources[0].text) and lines[-1].number < numbers[-1]:
            closes = True
        places = [bisect_left(numbers, line.number) - (not closes) for line in lines]
        known = [min(max(place, 0), len(numbers) - 1) for place in places]
        return Step(
            name,
            [
                step.texts[at] if at == place else ""
                for at, place in zip(known, places, strict=True)
            ],
            [step.values[at] for at in known],
            [step.turns[at] for at in known],
        )


def own_step(name: str, role: Role, lines: list[ReadLine]) -> Step | None:
    step = step_in(name, lines)
    rises = sum(map(lt, step.values, step.values[1:]))
    is_outer = len(lines[0].form.steps) > 1 and step.values[-1] - step.values[0] == step.changes
    is_rising = is_outer or rises >= _RISING_SHARE * (len(lines) - 1)
    is_step = step.changes and (role is Role.STEP or is_rising)
    return step if is_step and all(step.texts) else None


def step_in(name: str, lines: list[ReadLine]) -> Step:
    """A step starts again where it falls nearly to its first value. Lines may come a little late."""
    texts = [
        next((line.text[field.span] for field in line.form.fields if field.name == name), "")
        for line in lines
    ]
    values = floats_in(texts)
    first, latest, restarts = values[0], values[0], []
    for line, value in zip(lines, values, strict=True):
        restarts.append(not line.is_recap and value < latest and 4 * value <= 3 * first + latest)
        first, latest = value if restarts[-1] else first, latest if line.is_recap else value
    return Step(name, texts, values, list(accumulate(restarts, initial=0))[1:])


def where(steps: list[Step], index: int, number: int) -> str:
    """An example is "epoch 3, batch 20"."""
    said = [f"{step.name} {step.texts[index]}" for step in steps if step.texts[index]]
    return ", ".join(said) or f"{LINE} {number + 1:,}" * (number >= 0)


def axis_of(steps: list[Step], parts: list[list[int]]) -> Step | None:
    """The finest step that goes back in none of these lists of indexes."""
    for step in reversed(steps):
        values = ([step.values[index] for index in part] for part in parts)
        if all(a <= b < math.inf for own in values for a, b in pairwise(own)):
            return step
    return None


def spread_out(xs: list[float], numbers: list[int]) -> list[float]:
    """The lines of one step are placed along the way to the next step."""
    runs = [(x, list(run)) for x, run in groupby(range(len(xs)), xs.__getitem__)]
    if len(runs) == len(xs):
        return xs
    spread: list[float] = []
    width = lines = 1.0
    for (x, indexes), following in zip(runs, [*runs[1:], None], strict=True):
        first = numbers[indexes[0]]
        if following:
            width, lines = following[0] - x, numbers[following[1][0]] - first
        lines = max(lines, numbers[indexes[-1]] - first + 1)
        spread += [x + width * (numbers[index] - first) / lines for index in indexes]
    return spread
