"""Tells whether a line says something that its group has not said before."""

from __future__ import annotations

from dataclasses import dataclass

from nbquiet.text.lines.known_tools import WARNING
from nbquiet.text.lines.line import Line

STEADY = 100  # After this many records with nothing new in them, anything new is a surprise.
_FIRST_VARIANTS, _MOST_VARIANTS = 3, 64


@dataclass(slots=True)
class Novelty:
    first: Line
    vocabulary: frozenset[str] = frozenset()  # Once the group's words vary, all of them are here.
    variants: int = 0  # A new word has come this often.
    last_variant: int = 0  # The group had this many records at that time.
    alarm_marks: frozenset[object] = frozenset()

    def is_news(self, line: Line, earlier: int) -> bool:
        """Note a line that follows so many `earlier` ones, and say whether it is a surprise."""
        if not earlier:
            return False
        is_alarming = self.is_alarming(line)
        if line.words == self.first.words or self.variants >= _MOST_VARIANTS:
            return is_alarming
        known = self.vocabulary or frozenset(self.first.words)
        if known.issuperset(line.words):
            return is_alarming
        self.vocabulary, self.variants = known.union(line.words), self.variants + 1
        unchanged, self.last_variant = earlier - self.last_variant, earlier
        if line.level >= WARNING and line.template and self.variants < _FIRST_VARIANTS:
            return True  # One call site warns of several things.
        return is_alarming or unchanged > min(10 * self.variants, STEADY) + 5 * self.variants

    def is_alarming(self, line: Line) -> bool:
        """Note a line's `nan` and alarming words, and say whether one of them is a first."""
        if not line.alarm_marks or line.alarm_marks <= self.alarm_marks:
            return False
        known = self.alarm_marks | self.first.alarm_marks
        self.alarm_marks |= line.alarm_marks
        return not line.alarm_marks <= known

    def absorb(self, other: Novelty, records: int) -> None:
        """Take in what another group has said. Together the two have so many `records`."""
        self.alarm_marks |= other.alarm_marks | other.first.alarm_marks
        self.vocabulary = self.vocabulary.union(
            other.vocabulary, self.first.words, other.first.words
        )
        self.variants, self.last_variant = self.variants + other.variants + 1, records
