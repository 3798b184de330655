"""Makes a layout fit a screen where folding repeats is not enough.

The start and the end stay, with figures and what `keep` asks for. Failures and news from between
them come next. If the cell has turns, the summary outlines the rest.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from nbquiet.core.layout.entries import LONG, Entry, entry_in_flood, rows_with_marks
from nbquiet.core.layout.reasons import Reason
from nbquiet.core.model.floods import FEW, PROOF
from nbquiet.core.model.records import Record, Standing
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.model.turns import Turns
from nbquiet.core.rules import SCREEN, Match
from nbquiet.text.lines.known_tools import ERROR, WARNING
from nbquiet.text.terminal import plain_text

_DISTINCT_ROWS = 600  # Auto mode leaves so many rows of distinct turns alone.
_LEAST_MIDDLE = 30  # The turns between the first and the last must take so many rows.
_SMALL_TURN, _LONG_TABLE, _OUTLINE_ROWS = 14, 30, 6
_FAILURE = re.compile(
    r"\W*(?:\S+ ){0,3}\S*?(?:[Ee]rror|ERROR|Exception)(?::| (?:in|while|executing) )"
    r"|.{0,50}\b(?:[Ff]ailed|FAILED|timed out)\b"
).match
_ANSWER = re.compile(r"(?i)\W*(?:final )?answer\W*:").match


class _Room(NamedTuple):
    """So many rows may stay of each part."""

    start: int
    middle: int
    end: int
    answer: int  # The last turn, or its answer, stays whole within these.


_AUTO, _STRICT = _Room(10, 30, 20, 80), _Room(8, 18, 12, 16)


def is_worth_outlining(
    transcript: Transcript, turns: Turns, records: list[Record], entries: list[Entry]
) -> bool:
    """Whether auto mode outlines these turns. `entries` would show otherwise."""
    inside = range(turns.starts[1], turns.starts[-1])
    middle = [e for e in entries if e.record.number in inside and e.record.length]
    if transcript.store.past_ceiling:
        return not _is_listing(turns, records)
    if rows_with_marks(middle) <= _LEAST_MIDDLE or rows_with_marks(entries) <= SCREEN:
        return False
    text = sum(entry.rows for entry in entries if entry.reason is Reason.TEXT)
    is_long = text > _DISTINCT_ROWS or _is_mostly_the_same(transcript, turns, records)
    return is_long and not _is_listing(turns, [entry.record for entry in middle])


def _is_mostly_the_same(transcript: Transcript, turns: Turns, records: list[Record]) -> bool:
    own, distinct, texts = transcript.counts.own - transcript.store.before.own, 0, set[int]()
    for record in (each for each in records if each.is_own and not each.muted):
        is_usual = 2 * record.group.root.in_layout.count >= len(turns.starts)
        is_result = record.distinct or (record.table and not record.table.is_reprinted)
        if (is_result or not is_usual) and (text := hash(tuple(record.body.lines))) not in texts:
            texts.add(text)
            distinct += sum(bool(line.strip()) for line in record.body.lines)
    rows = max(own, sum(record.body.rows for record in records if record.is_own))
    return len(turns.starts) > FEW and rows > PROOF and 3 * distinct < own


def _is_listing(turns: Turns, records: list[Record]) -> bool:
    """Whether the turns are mostly long tables, names, or source code between rules."""
    has_titles = any(map(str.isalpha, plain_text(turns.first[0][0])))
    parsed = [r for r in records if r.length and not (r.output or r.group.is_catch_all)]
    listed = sum(
        bool(r.table and r.table.rows > _LONG_TABLE)
        or (r.head.is_data and not r.head.indent)
        or (r.head.indent > 0 and not has_titles)
        for r in parsed
    )
    return 2 * listed > len(parsed)


def fitted(
    transcript: Transcript, turns: Turns | None, records: list[Record], entries: list[Entry]
) -> list[Entry]:
    """Those of the `entries` that stay, with some context from the remembered `records`."""
    return _Fitting(transcript, turns, records, entries).result()


class _Fitting:
    def __init__(
        self,
        transcript: Transcript,
        turns: Turns | None,
        records: list[Record],
        entries: list[Entry],
    ) -> None:
        self._transcript, self._turns, self._entries = transcript, turns, entries
        self._is_strict = transcript.rules.strict
        self._room = _STRICT if self._is_strict else _AUTO
        self._shown: dict[Record, Entry] = {}
        self._records = [r for r in records if r.match not in (Match.MUTE, Match.HIDE)]
        self._by_turn = {at: list(own) for at, own in groupby(self._records, self._turn_of)}

    def result(self) -> list[Entry]:
        self._shown |= {e.record: e for e in self._entries if _is_fixed(e)}
        self._show_captions()
        texts = [entry for entry in self._entries if entry.record.length]
        self._show_start(texts)
        self._show_end(texts)
        left = self._show_middle([entry for entry in texts if entry.record not in self._shown])
        if not self._turns:
            self._take(texts[::-1], left, Reason.END)
        return [self._shown[record] for record in self._records if record in self._shown]

    def _turn_of(self, record: Record) -> int:
        return self._turns.index_of(record.number) if self._turns else 0

    def _in_context(self, records: Iterable[Record]) -> list[Entry]:
        return [entry_in_flood(self._transcript, r, Reason.CONTEXT) for r in records if r.length]

    def _show_captions(self) -> None:
        """A figure keeps the line above it. In auto mode it also keeps its turn's heading."""
        for above, entry in pairwise(self._entries):
            output = entry.record.output
            if entry.record.is_figure and output and output.takes_caption:
                if above.record.end == entry.record.position and above.rows <= 2:
                    self._shown[above.record] = above
                if self._turns and not self._is_strict:
                    self._take(self._in_context(self._by_turn[self._turn_of(entry.record)][:1]), 2)

    def _show_start(self, texts: list[Entry]) -> None:
        before = [entry for entry in texts if self._turn_of(entry.record) < 0]
        first = [entry for entry in texts if self._turn_of(entry.record) == 0]
        rows = self._room.start
        if self._is_strict:
            rows -= self._take(before, rows // 2)
        else:
            self._shown |= {entry.record: entry for entry in before}
            rows = _SMALL_TURN + 1 if rows_with_marks(first) <= _SMALL_TURN else rows
        self._take(first, rows, is_owed=True)

    def _show_end(self, texts: list[Entry]) -> None:
        last = [entry for entry in texts if self._turn_of(entry.record) == max(self._by_turn)]
        if not self._is_strict and self._is_last_turn_outsized():
            self._shown |= {entry.record: entry for entry in last}
            return
        if self._turns and last:
            heading = self._in_context(self._by_turn[max(self._by_turn)][:1])
            self._take([each for each in heading if each.rows <= 2], 3, Reason.END)
        answers = [at for at, entry in enumerate(last) if _ANSWER(entry.record.head.text)]
        for whole in [last, *(last[at:] for at in answers[-1:])] if self._turns else ():
            if rows_with_marks(whole) <= self._room.answer:
                self._take(whole, self._room.answer + 1, Reason.END)
                return
        rows = self._room.end
        if answers:
            rows -= self._take(last[answers[-1] :], rows // 2, Reason.END, is_owed=True)
        self._take(last[::-1], rows, Reason.END, is_owed=True)

    def _is_last_turn_outsized(self) -> bool:
        """Such a turn has run on into something else, such as the cell's results."""
        assert self._turns
        starts, last = self._turns.starts, self._records[-1]
        usual = median(stop - start for start, stop in pairwise(starts))
        is_outsized = last.number + last.length - starts[-1] > 2 * usual + self._room.answer
        return is_outsized and not self._transcript.store.past_ceiling

    def _show_middle(self, entries: list[Entry]) -> int:
        """Returns the rows that are left."""
        rows = self._room.middle - (_OUTLINE_ROWS if self._is_strict and self._turns else 0)
        failures = {_message_of(e.record): e for e in reversed(entries) if self._is_failure(e)}
        for entry in sorted(failures.values(), key=lambda entry: entry.record.number):
            turn = self._by_turn[self._turn_of(entry.record)] if self._turns else []
            context = self._in_context(
                turn if sum(r.length for r in turn) <= _SMALL_TURN else turn[:1]
            )
            rows -= self._take(
                [entry._replace(reason=Reason.NEWS)], rows if self._is_strict else rows + SCREEN
            )
            if entry.record in self._shown and self._cost(context) <= rows:
                rows -= self._take(context, rows)
        news = [entry for entry in entries if entry.reason is Reason.NEWS]
        urgent = [e for e in news if e.record.head.level >= WARNING or e.record.head.alarm_marks]
        urgent += (entry for entry in news if entry.record.standing is Standing.WORST)
        for entry in sorted(urgent, key=lambda entry: entry.rows):
            rows -= self._take([entry], rows if self._is_strict else entry.rows + 1)
        results = [entry for entry in entries if entry.reason is Reason.RARE]
        rare = [e for e in entries if e.record.group.root.in_layout.count == 1 and e.record.is_own]
        # A few of a kind would pass for all of them, so each kind shows whole or not at all.
        for kind in (news, rare, results):
            if self._cost(kind) <= rows:
                rows -= self._take(kind, rows)
        others = [e for e in reversed(entries) if e.reason in (Reason.END, Reason.NEWS)]
        for entry in () if self._turns else sorted(others, key=lambda entry: entry.rows):
            rows -= self._take([entry], rows)
        return rows

    def _is_failure(self, entry: Entry) -> bool:
        record = entry.record
        if record.head.level >= ERROR or (record.output and record.output.is_error):
            return True
        lines = record.body.lines[:LONG] if record.is_own else ()
        return any(_FAILURE(plain_text(line[:300])) for line in lines)

    def _may_be_abridged(self, record: Record) -> bool:
        """An abridged display loses its style, which is only worth it in strict mode."""
        if record.output is None:
            return True
        return self._is_strict and record.length > LONG and not record.output.is_error

    def _cost(self, entries: Sequence[Entry]) -> int:
        new = [entry for entry in entries if entry.record not in self._shown]
        return rows_with_marks(new) + bool(new)

    def _take(
        self,
        entries: Sequence[Entry],
        rows: int,
        reason: Reason | None = None,
        *,
        is_owed: bool = False,
    ) -> int:
        """Show the first entries that fit, and return their rows. One that `is_owed` may be longer."""
        used, previous = 0, None
        for entry in entries:
            record = entry.record
            if record not in self._shown:
                adjoins = previous and (
                    record.position == previous.end or record.end == previous.position
                )
                if entry.rows > max(LONG, rows - used) and self._may_be_abridged(record):
                    entry = entry._replace(abridged=True)
                cost = entry.rows + (not adjoins)
                most = LONG + 1 if self._is_strict else self._room.answer
                if used + cost > (max(rows, most) if is_owed and not used else rows):
                    break
                self._shown[record] = entry._replace(reason=reason or entry.reason)
                used += cost
            previous = record
        return used


def _message_of(record: Record) -> object:
    """Lines that were not parsed have one group, whatever they say."""
    return record.body.lines[0] if record.group.is_catch_all else record.group.root


def _is_fixed(entry: Entry) -> bool:
    record = entry.record
    is_error = record.output and record.output.is_error and entry.reason is Reason.END
    return bool(not record.length or entry.reason is Reason.KEPT or record.asked_for or is_error)
