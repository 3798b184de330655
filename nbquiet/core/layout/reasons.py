"""The reason that one record has by itself to show or to fold, whatever its neighbours do."""

from __future__ import annotations

import enum
from typing import NamedTuple

from nbquiet.core.model.record import Record, rows_of
from nbquiet.core.model.transcript import Transcript, floods
from nbquiet.core.rules import SCREEN
from nbquiet.text.lines.known_tools import ERROR, WARNING, Kind

LONG = 12  # rows; a longer line or log record is abridged


class Reason(enum.Enum):
    """Why a record shows, or why it does not."""

    TEXT = "is no part of a flood"
    OUTPUT = "is a figure, a table, a widget, a result or an error"
    KEPT = "matches a keep rule"
    START = "is among the first of its kind"
    NEWS = "says something new"
    CONTEXT = "belongs with a record that shows"
    RARE = "is rare, and fits"
    BEST = "is the best trial of a search"
    END = "is among the last of its kind"
    LATEST = "is the latest display past the ceiling"

    REPEAT = "repeats"
    CHATTER = "is a library's chatter"
    MUTED = "matches a mute rule"
    DONE = "is a progress bar that has finished"
    CEILING = "is past the ceiling"


HIDING = (Reason.REPEAT, Reason.CHATTER, Reason.MUTED, Reason.DONE, Reason.CEILING)
FOLDED = (Reason.REPEAT, Reason.CHATTER)


class Entry(NamedTuple):
    """A record that shows."""

    record: Record
    reason: Reason
    abridged: bool = False

    @property
    def rows(self) -> int:
        if self.abridged:
            return sum(rows_of(data) for _, data in self.record.parts(abridged=True))
        return self.record.rows + len(self.record.above)

    @property
    def extent(self) -> tuple[int, int]:
        """The lines and the bytes that count toward the ceiling."""
        if not self.abridged:
            return self.record.length, self.record.size
        parts = self.record.parts(abridged=True)
        return len(parts), sum(len(data) + 1 for _, data in parts)


def hole_between(before: Record, after: Record) -> int:
    """How many lines to mark as missing between two records that show."""
    own_between = after.own_before - before.own_before - before.length * before.is_own
    is_noise = not own_between and (before.is_own or after.is_own)
    figures = after.figures_before - before.figures_before - before.is_figure
    lines = after.position - before.end - figures
    # A mark is an output too, and one between every two figures would double a cell's outputs.
    if before.is_figure and after.is_figure:
        is_noise |= after.html_before - before.html_before == lines
    return 0 if is_noise else lines


def plain_reason(transcript: Transcript, record: Record) -> Reason:
    """The reason that a record has where no flood folds."""
    if record.muted:
        return Reason.MUTED
    if not record.is_figure:
        return (
            Reason.CEILING if record.is_full_text else Reason.KEPT if record.kept else Reason.TEXT
        )
    rich_outputs = transcript.rich_outputs
    if rich_outputs.is_done_with(record):
        return Reason.DONE
    if not rich_outputs.has_room_for(record):
        return Reason.CEILING
    is_latest = rich_outputs.is_past_ceiling and record is rich_outputs.display
    return Reason.LATEST if is_latest and record not in rich_outputs.first else Reason.OUTPUT


def first_reason(transcript: Transcript, record: Record, earlier: int) -> Reason:
    """The reason that a record has by itself, after so many `earlier` ones of its group."""
    if record.muted or record.kept or record.is_full_text or not record.length:
        return plain_reason(transcript, record)
    if record.output and record.output.is_error and not record.news:  # and so not its first showing
        return Reason.END if record is transcript.rich_outputs.error else Reason.REPEAT
    rules, kind = transcript.rules, record.head.kind
    if record.asked_for:
        return Reason.TEXT
    is_news = record.news or bool(record.outlier and record.outlier.stands)
    if kind is Kind.PLAIN:
        if not floods(record):
            return Reason.TEXT
        if record.table and record.table.is_reprinted and record.group is not record.table.heading:
            return Reason.NEWS if record.news and record.head.alarms else Reason.REPEAT
        if earlier < rules.showings(strict=record.strict) or leading_room(transcript, record) > 0:
            return Reason.START
        return Reason.NEWS if is_news else Reason.REPEAT
    if is_news or (record.head.level >= WARNING and (not earlier or record.distinct)):
        return Reason.NEWS
    if leading_room(transcript, record) > 0:
        return Reason.START
    if kind is Kind.INFO and transcript.rows <= SCREEN and not record.strict:
        return Reason.TEXT  # a short log may well be the user's own
    return Reason.REPEAT if record.head.level >= WARNING else Reason.CHATTER


def leading_room(transcript: Transcript, record: Record) -> int:
    """How many of the leading lines that always show are left when a record begins."""
    if record.strict:
        return 0
    if record.is_own:
        return transcript.rules.plain_lines - (record.own_before - transcript.own_at_start)
    return transcript.rules.log_lines - (record.position - transcript.start)


def is_abridged(transcript: Transcript, record: Record, reason: Reason) -> bool:
    if record.brief or record.rows <= LONG:
        return bool(record.brief)
    if reason in (Reason.TEXT, Reason.KEPT) or record.output or record.head.level >= ERROR:
        return False
    if leading_room(transcript, record) >= record.length:
        return False
    return record.rows > SCREEN or record.length == 1 or not record.is_own
