"""A record that shows: how much of it does, and what is missing before the next one."""

from __future__ import annotations

from typing import NamedTuple

from nbquiet.core.layout.reasons import Reason, leading_room
from nbquiet.core.model.record_body import rows_of
from nbquiet.core.model.records import Record
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.rules import SCREEN
from nbquiet.text.lines.known_tools import ERROR

LONG = 12  # A line or a log record of more rows than this is abridged.


class Entry(NamedTuple):
    record: Record
    reason: Reason
    abridged: bool = False

    @property
    def rows(self) -> int:
        body = self.record.body
        if self.abridged:
            return sum(rows_of(data) for _, data in body.parts(abridged=True))
        return body.rows + len(body.above)

    @property
    def extent(self) -> tuple[int, int]:
        """The lines and the bytes that count toward the ceiling."""
        if not self.abridged:
            return self.record.length, self.record.body.size
        parts = self.record.body.parts(abridged=True)
        return len(parts), sum(len(data) + 1 for _, data in parts)


def entry_in_flood(transcript: Transcript, record: Record, reason: Reason) -> Entry:
    return Entry(record, reason, _is_abridged(transcript, record, reason))


def _is_abridged(transcript: Transcript, record: Record, reason: Reason) -> bool:
    if record.body.brief or record.body.rows <= LONG:
        return bool(record.body.brief)
    if reason in (Reason.TEXT, Reason.KEPT) or record.output or record.head.level >= ERROR:
        return False
    if leading_room(transcript, record) >= record.length:
        return False
    return record.body.rows > SCREEN or record.length == 1 or not record.is_own


def figures_between(earlier: Record, later: Record) -> int:
    return later.before.figures - earlier.before.figures - earlier.is_figure


def hole_between(earlier: Record, later: Record) -> int:
    """How many lines to mark as missing between two records that show."""
    own_between = later.before.own - earlier.before.own - (earlier.length if earlier.is_own else 0)
    is_noise = not own_between and (earlier.is_own or later.is_own)
    is_noise |= earlier.asked_for or later.asked_for
    lines = later.position - earlier.end - figures_between(earlier, later)
    # A mark is an output too, and one between every two figures would double a cell's outputs.
    if earlier.is_figure and later.is_figure:
        is_noise |= later.before.html - earlier.before.html == lines
    return 0 if is_noise else lines


def rows_with_marks(entries: list[Entry]) -> int:
    records = [entry.record for entry in entries]
    marks = sum(map(bool, map(hole_between, records, records[1:])))
    return sum(entry.rows for entry in entries) + marks
