"""Decides whether a record is shown. The rules, from the strongest to the weakest:

1. Past the ceiling everything folds. A reserve is left for new warnings, errors and kept lines.
2. A `keep` match shows. A `mute` match folds.
3. News shows: a first `nan`, or a new word in a slot that had stopped changing.
4. A table that has begun to show goes on for a while; once it has begun to fold, it stays folded.
5. Otherwise the record's kind decides:

              auto mode                                      strict mode
   CHATTER    a logger's first few patterns, once each       folds
   SPAM       each pattern once                              each pattern once
   INFO       shows in the first lines, then as chatter      folds
   PROBLEM    shows in the first lines, then once            each pattern once
   PLAIN      shows for hundreds of lines, then 20 times     each pattern 5 times

   In auto mode, a new INFO pattern also shows when it breaks into a steady flood. Plain lines
   other than tables get half as long in a cell that has already folded something, and a
   finished progress bar that reports nothing else shows only 20 times.
"""

from __future__ import annotations

import enum
import re
from collections import Counter
from dataclasses import dataclass

from .groups import Tally
from .known import WARNING, Kind
from .lines import Line
from .tables import Table
from .terminal import decode, without_escapes

_CHATTER_PATTERNS = 3  # for each logger
_CHATTER_LOGGERS = 10
_STEADY = 100  # lines without a new pattern
_TABLE_ROWS, _STRICT_TABLE_ROWS = 64, 30
_RESERVE_SHARE = 10  # the reserve is a tenth of the ceiling
_SMALL_LINE = 10_000  # bytes. When such a line does not fit, the ceiling is reached for good.


def compiled(regex: str) -> re.Pattern[str]:
    """A user's regular expression. The `ValueError` for a broken one quotes it."""
    try:
        return re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{regex!r} is not a regular expression: {error}") from None


@dataclass(frozen=True)
class Rules:
    strict: bool = False
    keep: tuple[re.Pattern[str], ...] = ()
    mute: tuple[re.Pattern[str], ...] = ()
    tracebacks: bool = True
    log_lines: int = 30
    plain_lines: int = 300
    repeats: int = 20
    strict_repeats: int = 5
    max_lines: int = 2000
    max_bytes: int = 500_000

    def match(self, data: bytes) -> tuple[bool, bool]:
        """Whether a line is kept, and whether it is muted."""
        if not (self.keep or self.mute):
            return False, False
        text = without_escapes(decode(data)).rstrip("\r")
        if any(regex.search(text) for regex in self.keep):
            return True, False
        return False, any(regex.search(text) for regex in self.mute)


class Verdict(enum.Enum):
    SHOW = enum.auto()
    FOLD = enum.auto()  # and so will every later line like it
    FOLD_THIS = enum.auto()  # a later line like it may show


class Policy:
    """One set of budgets. `clear_output()` gets a new one."""

    def __init__(self, rules: Rules, number: int) -> None:
        self.rules = rules
        self.full = self._noisy = False
        self._start = self._last_new = number
        self._plain = self._lines = self._bytes = 0
        self._chatter: Counter[str] = Counter()

    def judge(
        self, line: Line, tally: Tally, number: int, size: int, *, news: bool, table: Table
    ) -> Verdict:
        """Decide on line `number`, which starts a record, and spend what showing it costs."""
        new = not tally.count
        steady = new and number - self._last_new > _STEADY
        if new:
            self._last_new = number
        wanted = news or self._by_kind(line, tally, number, steady)
        if table.first and line.kind is Kind.PLAIN and not (news or self.full) and line.tabular:
            if table.folding and wanted and not (steady or (new and line.alarms)):
                return Verdict.FOLD_THIS
            most = _STRICT_TABLE_ROWS if self.rules.strict else _TABLE_ROWS
            wanted = wanted or (not table.folding and table.headed and table.rows < most)
        if not wanted:
            self._noisy = True
            return Verdict.FOLD
        if news or (line.level >= WARNING and not tally.shown):
            reserve = 1.0
        else:
            reserve = 0.5 if line.alarms and not tally.shown else 0.0
        if self.spend(size, reserve):
            tally.shown += 1
            self.count(line)
            return Verdict.SHOW
        tally.capped = True
        return Verdict.FOLD if self.full and not reserve else Verdict.FOLD_THIS

    def count(self, head: Line) -> None:
        """Count one shown line of the record that starts with `head`."""
        if head.kind is Kind.PLAIN and not self.rules.strict:
            self._plain += 1

    def spend(self, size: int, reserve: float, lines: int = 1) -> bool:
        """Take room for shown text, from the given share of the reserve if need be."""
        rules, share = self.rules, 1 + reserve / _RESERVE_SHARE
        fits = (
            self._lines + lines <= rules.max_lines * share
            and self._bytes + size <= rules.max_bytes * share
        )
        if not fits and size < _SMALL_LINE:
            self.full = True
        if not fits or (self.full and not reserve):
            return False
        self._lines += lines
        self._bytes += size
        return True

    def _by_kind(self, line: Line, tally: Tally, number: int, steady: bool) -> bool:
        rules, kind = self.rules, line.kind
        if kind is Kind.PLAIN:
            if rules.strict:
                return tally.shown < rules.strict_repeats
            if tally.shown < rules.repeats:
                return True
            if self._plain >= rules.plain_lines or line.is_bare_bar:
                return False
            return not self._noisy or 2 * self._plain < rules.plain_lines or line.tabular
        if (
            not rules.strict
            and number - self._start < rules.log_lines
            and kind in (Kind.INFO, Kind.PROBLEM)
        ):
            return True
        if kind in (Kind.SPAM, Kind.PROBLEM):
            return not tally.shown
        if rules.strict or tally.shown or self.full:
            return False
        spent = self._chatter
        if spent[line.logger] < _CHATTER_PATTERNS and (
            line.logger in spent or len(spent) < _CHATTER_LOGGERS
        ):
            spent[line.logger] += 1
            return True
        return steady
