"""The folding policy: the reason that one record has by itself to show or to fold.

`keep` and `mute` decide first. Otherwise each kind of record has a table below, which is read from the
top. The first row that applies gives the reason.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass

from nbquiet.core.model.floods import floods
from nbquiet.core.model.records import FullText, Record
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.rules import SCREEN, Match
from nbquiet.text.lines.known_tools import WARNING, Kind


class Reason(enum.Enum):
    """Why a record shows, or why it does not."""

    TEXT = "is no part of a flood"
    OUTPUT = "is a figure, a table, a widget, a result or an error"
    KEPT = "matches a keep rule"
    START = "is among the first of its kind"
    NEWS = "says something new"
    CONTEXT = "belongs with a record that shows"
    RARE = "is rare, and fits"
    END = "is among the last of its kind"
    LATEST = "is the latest display past the ceiling"

    REPEAT = "repeats"
    CHATTER = "is a library's chatter"
    MUTED = "matches a mute rule"
    DONE = "is a progress bar that has finished"
    CEILING = "is past the ceiling"


HIDING = (Reason.REPEAT, Reason.CHATTER, Reason.MUTED, Reason.DONE, Reason.CEILING)
FOLDED = (Reason.REPEAT, Reason.CHATTER)


@dataclass(slots=True)
class _Case:
    """A record that follows so many `earlier` ones of its group, and what the tables ask of it."""

    transcript: Transcript
    record: Record
    earlier: int = 0
    is_in_flood: bool = False

    def always(self) -> bool:
        return True

    def is_finished_bar(self) -> bool:
        return self.transcript.totals.figure_quota.is_done_with(
            self.record, is_in_flood=self.is_in_flood
        )

    def has_no_room(self) -> bool:
        return not self.transcript.totals.figure_quota.has_room_for(self.record)

    def is_latest_of_too_many(self) -> bool:
        outputs = self.transcript.totals.figure_quota
        is_latest = outputs.is_past_ceiling and self.record is outputs.display
        return is_latest and self.record not in outputs.first

    def is_latest_error(self) -> bool:
        return self.record is self.transcript.totals.figure_quota.error

    def is_outside_flood(self) -> bool:
        return not floods(self.record)

    def is_asked_for(self) -> bool:
        return self.record.asked_for

    def is_reprinted_row(self) -> bool:
        table = self.record.table
        return bool(table and table.is_reprinted and self.record.group is not table.heading)

    def is_reprinted_row_with_alarm(self) -> bool:
        return self.record.news and bool(self.record.head.alarms) and self.is_reprinted_row()

    def is_first_of_pattern(self) -> bool:
        return self.earlier < self.transcript.rules.showings(strict=self.record.strict)

    def is_first_of_cell(self) -> bool:
        return leading_room(self.transcript, self.record) > 0

    def is_news(self) -> bool:
        return self.record.news or bool(self.record.surprises and self.record.standing)

    def is_warning(self) -> bool:
        return self.record.head.level >= WARNING

    def is_new_warning(self) -> bool:
        return self.is_warning() and (not self.earlier or self.record.distinct)

    def is_in_short_log(self) -> bool:
        """A short log from an unknown logger may well be the user's own."""
        is_short = self.transcript.rhythm.rows <= SCREEN
        return self.record.head.kind is Kind.INFO and is_short and not self.record.strict


_Policy = tuple[tuple[Callable[[_Case], bool], Reason], ...]

_FIGURE: _Policy = (
    (_Case.is_finished_bar, Reason.DONE),
    (_Case.has_no_room, Reason.CEILING),
    (_Case.is_latest_of_too_many, Reason.LATEST),
    (_Case.always, Reason.OUTPUT),
)
_REPEATED_ERROR: _Policy = ((_Case.is_latest_error, Reason.END), (_Case.always, Reason.REPEAT))
_OWN_TEXT: _Policy = (
    (_Case.is_outside_flood, Reason.TEXT),
    (_Case.is_reprinted_row_with_alarm, Reason.NEWS),
    (_Case.is_reprinted_row, Reason.REPEAT),
    (_Case.is_first_of_pattern, Reason.START),
    (_Case.is_first_of_cell, Reason.START),
    (_Case.is_news, Reason.NEWS),
    (_Case.always, Reason.REPEAT),
)
_LOG_RECORD: _Policy = (
    (_Case.is_asked_for, Reason.TEXT),
    (_Case.is_news, Reason.NEWS),
    (_Case.is_new_warning, Reason.NEWS),
    (_Case.is_first_of_cell, Reason.START),
    (_Case.is_in_short_log, Reason.TEXT),
    (_Case.is_warning, Reason.REPEAT),
    (_Case.always, Reason.CHATTER),
)


def reason_when_not_folding(transcript: Transcript, record: Record) -> Reason:
    """The reason that a record has where no flood folds."""
    if record.match is not Match.NONE:
        return Reason.KEPT if record.kept else Reason.MUTED
    if record.is_figure:
        return _first_that_applies(_FIGURE, _Case(transcript, record))
    return Reason.CEILING if isinstance(record, FullText) else Reason.TEXT


def reason_when_folding(transcript: Transcript, record: Record, earlier: int) -> Reason:
    """The reason that a record has where floods fold, after so many `earlier` ones of its group."""
    if record.is_figure:
        return _first_that_applies(_FIGURE, _Case(transcript, record, is_in_flood=True))
    if record.match is not Match.NONE or not record.length or isinstance(record, FullText):
        return reason_when_not_folding(transcript, record)
    if record.output and record.output.is_error and not record.news:
        policy = _REPEATED_ERROR
    else:
        policy = _OWN_TEXT if record.is_own else _LOG_RECORD
    return _first_that_applies(policy, _Case(transcript, record, earlier))


def _first_that_applies(policy: _Policy, case: _Case) -> Reason:
    for applies, reason in policy:
        if applies(case):
            return reason
    raise AssertionError("the last row of each table always applies")


def leading_room(transcript: Transcript, record: Record) -> int:
    """How many of the leading lines that always show are left when a record begins."""
    if record.strict:
        return 0
    if record.is_own:
        return transcript.rules.plain_lines - (record.before.own - transcript.store.before.own)
    return transcript.rules.log_lines - (record.position - transcript.store.start)
