"""Selects again where folding the repeats is not enough: under `%%quiet`, in turns, past the ceiling.

The three differ in their *budget* of rows. The order is the same: figures, the start, the end,
failures, the user's own results, other news, and what `keep` asks for.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from nbquiet.core.fold.cases import Case
from nbquiet.core.fold.context import NEAR
from nbquiet.core.fold.reasons import Reason
from nbquiet.core.fold.records import Standing
from nbquiet.core.fold.selection import LONG, Entry, Selection, rows_with_marks
from nbquiet.core.fold.turns import Turns
from nbquiet.core.rules import Match
from nbquiet.text.lines.known_tools import WARNING

_SMALL_TURN = 14  # A turn of so many rows shows whole, if any of it does.
_FOR_AN_END, _FOR_NEWS = 0.4, 0.1  # These are shares of the ceiling.
_ANSWER = re.compile(rb"(?i)\W*(?:final )?answer\W*:").match


class Budget(NamedTuple):
    """So many rows may stay of each part."""

    start: int
    middle: int
    end: int
    answer: int  # The last turn, or its answer, stays whole within these.
    problems: float  # New warnings and errors may take these beyond the middle's.
    favours_the_user: bool = (
        False  # The ends are the user's, and what they leave goes to the middle.
    )


STRICT = Budget(start=7, middle=18, end=12, answer=16, problems=0, favours_the_user=True)
STRICT_OUTLINE = STRICT._replace(middle=12, favours_the_user=False)
OUTLINE = Budget(start=10, middle=30, end=20, answer=80, problems=math.inf)
CEILING = Budget(start=15, middle=10, end=10, answer=50, problems=math.inf)


def budget_of(rows: int) -> Budget:
    """The shares of `STRICT`, of any number of rows."""
    whole = STRICT.start + STRICT.middle + STRICT.end
    start, middle, end, answer = (int(rows * part // whole) for part in STRICT[:4])
    return STRICT._replace(start=start, middle=middle, end=end, answer=answer)


def fitted(short_form: Selection, budget: Budget, turns: Turns | None) -> list[Entry]:
    return _Fitting(short_form, budget, turns).result()


class _Fitting:
    def __init__(self, short_form: Selection, budget: Budget, turns: Turns | None) -> None:
        self._cases, self._budget, self._turns = short_form.cases, budget, turns
        self._selection = Selection(short_form.cases, short_form.counts, short_form.rules)
        self._wanted = dict(sorted(short_form.shown.items()))
        self._texts = [at for at, entry in self._wanted.items() if entry.record.length]
        self._by_turn: dict[int, list[int]] = defaultdict(list)
        for at, case in enumerate(self._cases if turns else ()):
            if case.record.length and case.record.match is not Match.HIDE:
                self._by_turn[self._turn_of(at)].append(at)

    def result(self) -> list[Entry]:
        self._show_figures()
        budget = self._budget
        shown = self._selection.shown
        users = list(filter(self._is_the_users, self._texts))
        ends = users if budget.favours_the_user and users else self._texts
        self._show_start(ends)
        self._show_end(ends)
        spare = budget.start + budget.end - self._rows([at for at in self._texts if at in shown])
        rows = budget.middle + (max(0, spare) if budget.favours_the_user else 0)
        left = self._show_middle([at for at in self._texts if at not in shown], rows)
        if budget.favours_the_user:
            self._take(reversed(self._texts), left, reason=Reason.END)
        self._take(filter(self._is_asked_for, self._texts), math.inf, share=1)
        return self._selection.entries

    def _take(
        self,
        indexes: Iterable[int],
        rows: float,
        share: float = _FOR_AN_END,
        reason: Reason | None = None,
        *,
        is_owed: bool = False,
    ) -> int:
        """If a first record `is_owed`, it shows even where it alone takes more than these rows."""
        owed = LONG + 1 if self._selection.rules.strict else self._budget.answer
        return self._selection.take(self._entries(indexes, reason), rows, share, owed * is_owed)

    def _entries(
        self, indexes: Iterable[int], reason: Reason | None = None
    ) -> Iterator[tuple[int, Entry]]:
        """What is urgent keeps its own reason, so that it shows at once."""
        for at in indexes:
            entry = self._wanted.get(at) or self._selection.entry(at, Reason.CONTEXT)
            is_urgent = entry.reason is Reason.KEPT or _is_urgent(self._cases[at], entry)
            yield at, entry._replace(reason=reason) if reason and not is_urgent else entry

    def _rows(self, indexes: list[int]) -> int:
        return rows_with_marks([entry for _, entry in self._entries(indexes)])

    def _turn_of(self, at: int) -> int:
        return self._turns.index_of(self._cases[at].record.number) if self._turns else 0

    def _heading(self, turn: int) -> list[int]:
        """A turn's first record, if the excerpt has it."""
        starts = self._turns.starts if self._turns and turn >= 0 else None
        first = self._by_turn[turn][:1]
        return [at for at in first if starts and self._cases[at].record.number <= starts[turn]]

    def _is_the_users(self, at: int) -> bool:
        """A metric that a library logs is the user's result too."""
        key = self._cases[at].record.key
        return key.line.is_the_users or (key.line.level < WARNING and bool(key.numbers.metrics))

    def _is_asked_for(self, at: int) -> bool:
        return self._wanted[at].reason is Reason.KEPT or self._cases[at].record.asked_for

    def _show_figures(self) -> None:
        """A figure keeps a line of its caption, and in an outline its heading. The last error stays."""
        shown, error = self._selection.shown, self._selection.counts.figures.error
        for at, entry in self._wanted.items():
            output = entry.record.output
            if not entry.record.length or (output and output is error):
                shown[at] = entry
            if entry.record.is_figure and output and output.takes_caption:
                self._take(self._caption_line(at), 2)
                if self._budget is OUTLINE:
                    self._take(self._heading(self._turn_of(at)), 2)

    def _caption_line(self, figure: int) -> list[int]:
        """The nearest line with words, from above the figure if there is one."""
        caption = self._selection.counts.figures.caption_of(self._cases[figure].record)
        near = (*range(figure - 1, figure - NEAR, -1), *range(figure + 1, figure + NEAR))
        records = ((at, self._wanted[at].record) for at in near if at in self._wanted)
        own = (at for at, record in records if record.length and record.number in caption)
        return [at for at in own if any(map(str.isalnum, self._cases[at].record.head.text))][:1]

    def _show_start(self, texts: list[int]) -> None:
        before = [at for at in texts if self._turn_of(at) < 0]
        first = [at for at in texts if self._turn_of(at) == 0]
        rows = self._budget.start
        if self._budget is OUTLINE:
            self._take(before, math.inf)
            rows = _SMALL_TURN + 1 if self._rows(first) <= _SMALL_TURN else rows
        else:
            rows -= self._take(before, rows // 2)
        self._take(first, rows, is_owed=True)

    def _show_end(self, texts: list[int]) -> None:
        turn, budget = max(self._by_turn, default=0), self._budget
        last = [at for at in texts if self._turn_of(at) == turn]
        if budget is OUTLINE and self._has_run_on():
            self._take(last, math.inf, share=1)
            return
        self._take(self._heading(turn) if last else [], 3, reason=Reason.END)
        answers = [nth for nth, at in enumerate(last) if _ANSWER(self._cases[at].record.lines[0])]
        for whole in [last, *(last[nth:] for nth in answers[-1:])] if self._turns else ():
            if self._rows(whole) <= budget.answer:
                self._take(whole, budget.answer + 1, reason=Reason.END)
                return
        rows = budget.end
        if answers:
            rows -= self._take(last[answers[-1] :], rows // 2, reason=Reason.END, is_owed=True)
        self._take(reversed(last), rows, reason=Reason.END, is_owed=True)

    def _has_run_on(self) -> bool:
        """Whether the last turn has run on into something else, such as the cell's results."""
        assert self._turns
        starts, last = self._turns.starts, self._cases[-1].record
        usual = median(stop - start for start, stop in pairwise(starts))
        length = last.number + last.length - starts[-1]
        return 2 * usual + self._budget.answer < length < self._selection.rules.max_lines / 2

    def _show_middle(self, indexes: list[int], rows: int) -> int:
        """Returns the rows that are left."""
        cases, wanted = self._cases, self._wanted
        failures: dict[bytes, int] = {}
        for at in indexes:
            if failure := cases[at].record.failure:
                failures.setdefault(failure, at)
        urgent = [at for at in indexes if _is_urgent(cases[at], wanted[at])]
        # The first record of each message comes before the others.
        urgent.sort(key=lambda at: (cases[at].earlier > 0, wanted[at].rows))
        users = list(filter(self._is_the_users, indexes))
        rows = self._show_urgent(
            [
                *sorted(failures.values(), key=lambda at: cases[at].earlier > 0),
                *filter(self._is_the_users, urgent),
            ],
            rows,
        )
        for kind in (
            [] if self._selection.counts.is_past_ceiling else users,
            [at for at in users if cases[at].is_news or cases[at].standing],
            [at for at in users if _has_metric(cases[at])],
            [at for at in users if cases[at].count == 1],
            [at for at in users if wanted[at].reason is Reason.RARE],
        ):
            rows -= self._take_all(kind, rows)
        rows = self._show_urgent(urgent, rows)
        for reason in (Reason.NEWS, Reason.RARE):
            rows -= self._take_all([at for at in indexes if wanted[at].reason is reason], rows)
        others = [at for at in reversed(indexes) if wanted[at].reason in (Reason.END, Reason.NEWS)]
        for at in () if self._turns else sorted(others, key=lambda at: wanted[at].rows):
            rows -= self._take([at], rows)
        return rows

    def _show_urgent(self, indexes: list[int], rows: int) -> int:
        """A failure brings its turn if that is small, and else its heading. Returns the rows left."""
        for at in indexes:
            record, most = self._cases[at].record, self._selection.rules.max_lines * _FOR_NEWS
            spare = self._budget.problems if self._turns or record.head.level >= WARNING else 0
            if self._budget.middle - rows < most:
                rows -= self._take([at], max(rows, spare), _FOR_NEWS, Reason.NEWS)
            if self._turns and at in self._selection.shown and record.failure:
                turn = self._by_turn[self._turn_of(at)]
                is_small = sum(self._cases[each].record.length for each in turn) <= _SMALL_TURN
                rows -= self._take_all(turn if is_small else self._heading(self._turn_of(at)), rows)
        return rows

    def _take_all(self, indexes: list[int], rows: int) -> int:
        """A few of a kind would pass for all of them, so each kind shows whole or not at all."""
        new = [at for at in indexes if at not in self._selection.shown]
        fits = len(new) <= rows and self._selection.cost(dict(self._entries(new))) <= rows
        return self._take(new, rows) if fits else 0


def _has_metric(case: Case) -> bool:
    """Most lines are ruled out before their numbers are read."""
    key = case.record.key
    return key.line.has_words and "0" in key.line.text and bool(key.numbers.metrics)


def _is_urgent(case: Case, entry: Entry) -> bool:
    head = case.record.head
    if entry.reason is not Reason.NEWS:
        return head.is_problem and case.is_news
    return head.is_problem or bool(head.alarm_marks) or case.standing is Standing.WORST
