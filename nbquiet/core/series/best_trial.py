"""Follows a search over settings, and knows the score of its best trial so far."""

from __future__ import annotations

import enum
import math
import re
from dataclasses import dataclass

from nbquiet.core.model.records import GroupState

_MOST_SEARCHES = 3
_BEST = re.compile(r"(?i)\bbest\b(?! gain)[^.,;|]{0,50}$")
METRIC_BEFORE = re.compile(
    r"(?i)(?<![a-z])(?:(?P<low>loss|error|r?mse|mae|mape|aic|bic|perplexity)"
    r"|score[ds]?|acc(?:uracy)?|auc|f1|r2|reward)\W{0,4}(?:test=)?$"
)
_TRIAL = frozenset("trial params parameters hyperparameters candidate cv config testing".split())
# None of these words numbers a trial, as some of STEP_WORDS do.
_STEP = frozenset("step epoch iter iteration batch episode".split())


class Goal(enum.Enum):
    LOW = enum.auto()
    HIGH = enum.auto()
    SAID = (
        enum.auto()
    )  # Each line says what is best so far, so the best is where that last changed.


@dataclass(eq=False)
class BestTrial:
    goal: Goal
    best: float = math.nan

    def improves(self, value: float) -> bool:
        verdicts = {Goal.LOW: value < self.best, Goal.HIGH: value > self.best}
        is_better = verdicts.get(self.goal, value != self.best)
        if math.isnan(value) or not (is_better or math.isnan(self.best)):
            return False
        self.best = value
        return True


def search_for(group: GroupState, before: str, searches: dict[str, BestTrial]) -> BestTrial | None:
    """The search that a number scores, given the text before it. A new one is added to `searches`."""
    if _BEST.search(before):
        name, goal = f"best {group.line.logger}", Goal.SAID
    elif (metric := METRIC_BEFORE.search(before)) and is_trial(group):
        name, goal = metric[0].strip(), Goal.LOW if metric["low"] else Goal.HIGH
    else:
        return None
    if name not in searches and len(searches) < _MOST_SEARCHES:
        searches[name] = BestTrial(goal)
    return searches.get(name)


def is_trial(group: GroupState) -> bool:
    """Whether a group's lines, or the lines that they follow, try out settings."""
    follows = group.in_layout.follows
    for line in [group.line, follows.line] if follows else [group.line]:
        words = line.word_text.lower().split()
        if not _STEP.isdisjoint(words[:3]):
            return False
        if not _TRIAL.isdisjoint(words) or len(line.settings) > 2:
            return _STEP.isdisjoint(words) or not _TRIAL.isdisjoint(words)
    return False
