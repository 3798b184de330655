"""Reads the numbers of repeating lines, for news among them and for the best trial of a search.

Lines are reduced to their numbers by `bytes` methods alone, since every line of a flood comes here.
"""

from __future__ import annotations

import enum
import math
import re
import string
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..text.known import WARNING
from ..text.terminal import decode, without_escapes
from ..text.words import UNITS
from .groups import RECENT, Group
from .series import Oddity, Slot, values_of

LINE_END = b" \n "
# Letters are deleted and other signs become blanks, but for a newline, which becomes a token.
_END = b"|"
_LETTERS = string.ascii_letters.encode()
_NUMERIC = bytes(_END[0] if c == 10 else c if c in b"0123456789.+-" else 32 for c in range(256))
_TOKEN = re.compile(rb"[\d.+-](?:[A-Za-z]*[\d.+-])*")  # what that leaves, in the line as written
_MOST_SHAPES, _MOST_SLOTS, _MOST_SEARCHES = 8, 12, 3
_LONGEST = 2000  # bytes of a line
_REACH = 80  # characters before a number that say what it is

_NUMBER = re.compile(rb"[-+]?\d+(?:\.\d+)?(?:[eE][-+]\d+)?\.?")
_NO_QUANTITY_BEFORE = re.compile(r"(?:[^\W\d]|[/#]|\d[:,]|\x1b\[[\d;:]*)$")
_NO_QUANTITY_AFTER = re.compile(r"[:,]\d|/\d| ?/ \d| of \d|%\||[a-z]+\d")
_UNIT = re.compile(rf" ?(?:{UNITS}|(?:[a-z]+)/s(?:ec)?)\b")
_TIMING = re.compile(r"(?i)(?:time|sec|elapsed|took|duration|speed|eta|latency)\W*$")
_BEST = re.compile(r"(?i)\bbest\b(?! gain)[^.,;|]{0,50}$")
_METRIC = re.compile(
    r"(?i)(?<![a-z])(?:(?P<low>loss|error|r?mse|mae|mape|aic|bic|perplexity)"
    r"|score[ds]?|acc(?:uracy)?|auc|f1|r2|reward)\W{0,4}(?:test=)?$"
)
_TRIAL = frozenset("trial params parameters hyperparameters candidate cv config testing".split())
_STEP = frozenset("step epoch iter iteration batch episode".split())


class Goal(enum.Enum):
    LOW = enum.auto()
    HIGH = enum.auto()
    SAID = enum.auto()  # each line says what is best so far, so the best is where that last changed


@dataclass(eq=False)
class Search:
    goal: Goal
    best: float = math.nan

    def improves(self, value: float) -> bool:
        is_better = {Goal.LOW: value < self.best, Goal.HIGH: value > self.best}.get(
            self.goal, value != self.best
        )
        if math.isnan(value) or not (is_better or math.isnan(self.best)):
            return False
        self.best = value
        return True


@dataclass
class Sightings:
    """By the numbers of their lines."""

    odd: dict[int, Oddity] = field(default_factory=dict)
    best: dict[int, Search] = field(default_factory=dict)


@dataclass
class _Shape:
    """The slots of a group's lines that have one count of numbers, by their place among those."""

    slots: dict[int, Slot]
    search: tuple[int, Search] | None


class Lines(NamedTuple):
    """A group's next lines."""

    group: Group
    data: bytes  # each followed by LINE_END
    size: int  # in lines
    number_of: Callable[[int], int]  # the nth one


class Lookout:
    def __init__(self) -> None:
        self._shapes: dict[Group, dict[int, _Shape]] = {}
        self._searches: dict[str, Search] = {}

    def watches(self, group: Group) -> bool:
        """A known tool's account of its work has no news in it, and memory is bounded."""
        is_short = 0 < len(group.example) < _LONGEST
        return group.room == RECENT and is_short and not group.line.pattern

    def take(self, texts: list[Lines]) -> Sightings:
        seen = Sightings()
        trials: list[tuple[int, float, Search]] = []
        for group, data, size, number_of in texts:
            numeric = data.translate(_NUMERIC, _LETTERS)
            for width, (places, column_at) in _columns(numeric, size).items():
                shape = self._shape(group, width, data, places[0])
                for index, slot in shape.slots.items() if shape else ():
                    for place, oddity in () if slot.is_done else slot.take(column_at(index)):
                        seen.odd.setdefault(number_of(places[place]), oddity)
                if shape and shape.search:
                    index, search = shape.search
                    pairs = zip(places, values_of(column_at(index)), strict=True)
                    trials += ((number_of(place), value, search) for place, value in pairs)
        trials.sort(key=lambda trial: trial[0])
        best = {search: number for number, value, search in trials if search.improves(value)}
        seen.best = {number: search for search, number in best.items()}
        return seen

    def _shape(self, group: Group, width: int, data: bytes, place: int) -> _Shape | None:
        shapes = self._shapes.setdefault(group, {})
        if width not in shapes and len(shapes) < _MOST_SHAPES:
            shapes[width] = self._new_shape(group, data.split(LINE_END, place + 1)[place])
        return shapes.get(width)

    def _new_shape(self, group: Group, example: bytes) -> _Shape:
        shape, line = _Shape({}, None), group.line
        for index, token in enumerate(_TOKEN.finditer(example, 0, _LONGEST)):
            before, after = (
                decode(example[: token.start()]),
                decode(example[token.end() :][:_REACH]),
            )
            if not _NUMBER.fullmatch(token[0]) or _NO_QUANTITY_BEFORE.search(before[-_REACH:]):
                continue
            before, after = without_escapes(before), without_escapes(after)
            if len(before) < line.start or _NO_QUANTITY_AFTER.match(after):
                continue
            is_whole = token[0].strip(b"-.").isdigit()
            has_unit = bool(_UNIT.match(after) or _TIMING.search(before[-_REACH:]))
            is_watched = line.level < WARNING or (is_whole and not has_unit)
            if is_watched and len(shape.slots) < _MOST_SLOTS:
                shape.slots[index] = Slot(token[0].rstrip(b"."), has_unit=has_unit)
            if not (is_whole or has_unit) and (search := self._search(group, before[-_REACH:])):
                if search.goal is Goal.SAID or not shape.search:
                    shape.search = index, search
        if _is_trial(group):  # its settings jump about on purpose
            shape.slots = {}
        return shape

    def _search(self, group: Group, before: str) -> Search | None:
        """The search that a number scores, given the text before it."""
        if _BEST.search(before):
            name, goal = f"best {group.line.logger}", Goal.SAID
        elif (metric := _METRIC.search(before)) and _is_trial(group):
            name, goal = metric[0].strip(), Goal.LOW if metric["low"] else Goal.HIGH
        else:
            return None
        if name not in self._searches and len(self._searches) < _MOST_SEARCHES:
            self._searches[name] = Search(goal)
        return self._searches.get(name)


def _is_trial(group: Group) -> bool:
    """Whether its lines, or those that they follow, try out settings."""
    for line in (group.line, *([group.follows.line] if group.follows else [])):
        words = line.said.lower().split()
        if not _STEP.isdisjoint(words[:3]):
            return False
        if not _TRIAL.isdisjoint(words) or len(line.settings) > 2:
            return _STEP.isdisjoint(words) or not _TRIAL.isdisjoint(words)
    return False


def _columns(
    numeric: bytes, lines: int
) -> dict[int, tuple[Sequence[int], Callable[[int], list[bytes]]]]:
    """For each count of numbers in a line: the places of such lines, and their nth numbers."""
    tokens = numeric.split()
    step = len(tokens) // lines
    if len(tokens) == step * lines and tokens[step - 1 :: step].count(_END) == lines:
        return {step - 1: (range(lines), lambda index: tokens[index::step])}
    rows = list(map(bytes.split, numeric.split(_END)[:-1]))
    places: dict[int, list[int]] = defaultdict(list)
    for place, width in enumerate(map(len, rows)):
        places[width].append(place)

    def column_of(own: list[int]) -> Callable[[int], list[bytes]]:
        return lambda index: [rows[place][index] for place in own]

    return {width: (own, column_of(own)) for width, own in places.items()}
