"""Finds each figure's *caption*: the lines of its turn of a loop, before it and after it.

The lines between two figures are a *gap*. The loop's first figure shows where to cut one:

    Plotting            This stands before the first figure too, and comes only once.
    image 0             This stands before the first figure and recurs, so it opens each turn.
    (figure)
    score 0.7           The rest of a gap belongs to the figure above it.
    image 1
    (figure)
"""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

from nbquiet.text.lines.value_masking import ZEROS
from nbquiet.text.terminal import plain_text

Words = tuple[str, ...]  # A line that has only signs, as a rule does, has no words.
Gap = list[Words]
LONGEST_GAP = 1000  # Only so many last lines of a gap are read.
_WIDTH = 200  # Only so many bytes of a line are read.
_SAMPLE = 20  # A loop's first so many gaps decide how all are cut.
_USUAL, _RECURRING = 0.9, 0.25  # A usual word, and a line that recurs, are in such shares of them.
_MOST_SHARING = 5  # A turn with so many times the usual figures is a loop that has no captions.
_MARKUP = re.compile(
    r"</?(?:[abiup]|h\d|[bh]r|em|strong|span|div|code|pre|font|small)\b[^<>]*>|^#+ |\*\*"
)
_TOKENS = re.compile(r"\w+|[^\w\s]+").findall


def as_read(line: bytes) -> str:
    """A line of a caption without its markup. A rule has nothing left."""
    text = _MARKUP.sub("", plain_text(line)).strip()
    return text if any(map(str.isalnum, text)) else ""


@lru_cache(2000)
def _words_of(zeroed: bytes) -> Words:
    return tuple(_TOKENS(re.sub("0+", "0", as_read(zeroed).lower())))


@dataclass(eq=False, slots=True)
class _Turn:
    """Figures that follow one another, and stand before the same line."""

    loop: _Loop
    line: int
    gap: int  # So many lines stand between the turn before and this one.
    lead: int = 0  # So many of those are this turn's.
    trail: int = 0  # So many lines after it look like its loop's.
    figures: int = 1


class _Loop:
    """The turns whose figures are of one kind."""

    def __init__(self, first: Gap, outer: _Loop | None, *, is_certain: bool) -> None:
        self._first = first
        self._outer = outer  # If that loop goes on, each of its turns has one of this loop's too.
        self.is_certain = is_certain  # Its figures are known to come from one place in the code.
        self.turns: list[_Turn] = []
        self._gaps: list[Gap] = []
        self._usual: frozenset[str] = frozenset()
        self._recurring: set[Hashable] = set()
        self._longest = 0
        self.opener: int | None = None  # The first turn opens with the line at this index.

    def add(self, turn: _Turn, gap: Gap) -> None:
        self.turns.append(turn)
        if len(self.turns) == 1:  # A figure that comes once has the line above it.
            turn.lead = next((nth for nth, line in enumerate(self._first[::-1], 1) if line), 0)
        elif len(self._gaps) < _SAMPLE:
            self._learn(gap)
            for each, own in zip(self.turns, [self._first, *self._gaps], strict=True):
                each.lead = self._lead_in(own, each.gap)
        else:
            turn.lead = self._lead_in(gap, turn.gap)

    def expects(self, line: Words) -> bool:
        return self._form(line) in self._recurring

    def _learn(self, gap: Gap) -> None:
        gaps = self._gaps = [*self._gaps, gap]
        words = Counter(word for own in gaps for word in set().union(*own))
        self._usual = frozenset(x for x, n in words.items() if n >= max(2, _USUAL * len(gaps)))
        self._longest = max(self._longest, *map(len, gap))
        forms = Counter(form for own in gaps for form in set(map(self._form, set(own))))
        self._recurring = {form for form, n in forms.items() if n >= _RECURRING * len(gaps)}
        outer = self._outer
        is_inside = outer and outer.turns[-1].line > self.turns[-2].line
        is_the_outers = outer and is_inside and outer.opener is None
        openers = (at for at, line in enumerate(self._first) if line and self.expects(line))
        self.opener = None if is_the_outers else next(openers, None)

    def _form(self, line: Words) -> Hashable:
        """What a line has in every turn. If that is nothing, it may still look like a title."""
        if usual := self._usual.intersection(line):
            return line[0] in usual and line[0], usual
        return line and (line[-1] == ":" or len(line) > 2 * self._longest)

    def _are_like_titles(self, pair: tuple[Words, Words]) -> bool:
        line, first = pair
        return line[:1] == first[:1] and not (line and self.expects(line))

    def _lead_in(self, gap: Gap, size: int) -> int:
        """The lines from the opener on, with the rules and titles above it that the first turn has too."""
        if self.opener is None:
            return 0
        first, opener = self._first, self._form(self._first[self.opener])
        start = next((at for at, line in enumerate(gap) if self._form(line) == opener), None)
        if start is None:
            return min(len(gap), len(first) - self.opener)
        above = zip(gap[:start][::-1], first[: self.opener][::-1], strict=False)
        start -= len(list(takewhile(self._are_like_titles, above)))
        return size if start == 0 and len(gap) == LONGEST_GAP else len(gap) - start


class Captions:
    """Figures are numbered from 1, in the order in which they came."""

    def __init__(self, first: int) -> None:
        self._turns: list[_Turn] = []
        self._turn_of: list[int] = []  # Each figure has the index of its turn here.
        self._loops: dict[Hashable, _Loop] = {}
        self._start = self._stop = first  # These lines have come since the latest figure.
        self._lines: deque[bytes] = deque(maxlen=LONGEST_GAP)
        self.expected = first  # The lines since the latest figure look like its loop's up to here.

    def __len__(self) -> int:
        return len(self._turn_of)

    def read(self, first: int, lines: Sequence[bytes]) -> None:
        """Take lines, some of which may have been read before."""
        if first + len(lines) <= self._stop:
            return
        fresh = lines[max(0, self._stop - first, len(lines) - LONGEST_GAP) :]
        self._lines.extend([line[:_WIDTH] for line in fresh])
        if self._turns and self.expected == self._stop:
            self._follow(fresh)
        self._stop = first + len(lines)

    def add(self, data: Mapping[str, Any], site: Hashable) -> None:
        """Take the figure that follows the lines so far. Its `site` is a place in the user's code."""
        size, latest = self._stop - self._start, self._turns[-1] if self._turns else None
        said = str(data.get("text/plain"))[:_WIDTH]
        kind = site or said.partition(" with ")[0] * said.startswith("<Figure")
        loop = self._loops.get(kind)
        if latest and not size and (loop is latest.loop or len(latest.loop.turns) == 1):
            self._loops.setdefault(kind, latest.loop)
            latest.figures += 1
        else:
            gap = [_words_of(line.translate(ZEROS)) for line in self._lines]
            if not loop or not size:
                own = gap[self._last_trail(latest.loop) :] if latest else gap
                loop = _Loop(own, latest.loop if latest else None, is_certain=bool(site))
            self._loops.setdefault(kind, loop)
            self._turns.append(_Turn(loop, self._stop, size))
            loop.add(self._turns[-1], gap)
        self._turn_of.append(len(self._turns) - 1)
        self._start = self.expected = self._stop
        self._lines.clear()

    def of(self, figure: int) -> range:
        """The numbers of a figure's lines."""
        at = self._turn_of[figure - 1]
        turn, after = self._turns[at], self._turns[at + 1 : at + 2]
        others = (each.figures for each in turn.loop.turns[:2] if each is not turn)
        if turn.figures > _MOST_SHARING * min(others, default=1):
            return range(turn.line, turn.line)
        stop = after[0].line - self._lead(after[0]) if after else self._stop
        if turn is turn.loop.turns[-1] and not (after and after[0] is not after[0].loop.turns[0]):
            stop = min(stop, turn.line + self._last_trail(turn.loop))
        return range(turn.line - self._lead(turn), stop)

    def _follow(self, lines: Sequence[bytes]) -> None:
        loops = {turn.loop for turn in self._turns[-2:]}
        for line in lines:
            if not any(loop.expects(_words_of(line[:_WIDTH].translate(ZEROS))) for loop in loops):
                return
            self.expected += 1
            self._turns[-1].trail += 1

    @staticmethod
    def _lead(turn: _Turn) -> int:
        """In a file, a figure above the loop may pass for its first. Then its last one shows which."""
        loop = turn.loop
        has_no_side = loop.opener is None and len(loop.turns) > 1 and not loop.turns[-1].trail
        return turn.gap if has_no_side and not loop.is_certain else turn.lead

    def _last_trail(self, loop: _Loop) -> int:
        """Only what looks like the loop's follows its last figure, and not the next turn's opening."""
        last = loop.turns[-1]
        return last.trail if loop.opener is None else min(last.trail, last.gap - last.lead)
