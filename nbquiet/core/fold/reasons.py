"""The folding policy: the reason that one record has by itself to show or to fold.

Each function is read from the top, and the first test that holds gives the reason.
"""

from __future__ import annotations

import enum
from collections import Counter

from nbquiet.core.fold.cases import Case, Counts
from nbquiet.core.fold.figure_quota import FigureQuota
from nbquiet.core.fold.patterns import Group
from nbquiet.core.fold.records import Record, Standing
from nbquiet.core.fold.surprise import MOST_ODD
from nbquiet.core.rules import SCREEN, Match, Rules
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
    MUTED = "matches a project's mute rule"
    DONE = "is a progress bar that has finished"
    CEILING = "is past the ceiling"


FOLDED = (Reason.REPEAT, Reason.CHATTER)  # Such a record may still show as context, or as an end.
HIDING = (*FOLDED, Reason.MUTED, Reason.DONE, Reason.CEILING)


def reasons_for(cases: list[Case], counts: Counts, rules: Rules) -> list[Reason]:
    """Each record's reason, where floods fold."""
    is_short = sum(case.record.rows + case.missing for case in cases) <= SCREEN
    reasons = []
    outliers: Counter[Group] = Counter()
    for case in cases:
        record = case.record
        is_news = case.is_news
        if case.standing:
            outliers[case.group] += case.standing is Standing.ODD
            is_news |= case.standing is Standing.WORST or outliers[case.group] <= MOST_ODD
        is_leading = leading_room(record, counts, rules) > 0
        if record.match is not Match.NONE or not record.length or record.is_full_text:
            reason = reason_if_nothing_floods(record, counts.figures, is_in_flood=True)
        elif record.is_error and not case.is_news:
            reason = Reason.END if record.output is counts.figures.error else Reason.REPEAT
        elif record.is_own:
            reason = _for_own_text(case, rules, is_news=is_news, is_leading=is_leading)
        else:
            reason = _for_log(case, is_news=is_news, is_leading=is_leading, is_short=is_short)
        reasons.append(reason)
    return reasons


def _for_own_text(case: Case, rules: Rules, *, is_news: bool, is_leading: bool) -> Reason:
    if not case.floods:
        return Reason.TEXT
    if case.table and case.table.is_reprinted and case.group is not case.table.heading:
        return Reason.NEWS if case.is_news and case.record.head.alarms else Reason.REPEAT
    if case.earlier < rules.showings(strict=case.record.strict) or is_leading:
        return Reason.START
    if is_news:
        return Reason.NEWS
    return Reason.REPEAT


def _for_log(case: Case, *, is_news: bool, is_leading: bool, is_short: bool) -> Reason:
    record = case.record
    is_warning = record.head.level >= WARNING
    if record.asked_for:
        return Reason.TEXT
    if is_news or (is_warning and (not case.earlier or case.is_distinct)):
        return Reason.NEWS
    if is_leading:
        return Reason.START
    if is_short and record.head.kind is Kind.INFO and not record.strict:
        return Reason.TEXT  # A short log from an unknown logger may well be the user's own.
    return Reason.REPEAT if is_warning else Reason.CHATTER


def reason_if_nothing_floods(
    record: Record, figures: FigureQuota, *, is_in_flood: bool = False
) -> Reason:
    """The reason that the user's rules and the ceiling on figures give a record."""
    if record.match is not Match.NONE:
        return Reason.KEPT if record.match is Match.KEEP else Reason.MUTED
    if not record.is_figure:
        return Reason.CEILING if record.is_full_text else Reason.TEXT
    if figures.is_done_with(record, is_in_flood=is_in_flood):
        return Reason.DONE
    if not figures.has_room_for(record):
        return Reason.CEILING
    is_latest = record in (figures.display, figures.script) and record not in figures.first
    if figures.is_past_ceiling and is_latest:
        return Reason.LATEST
    return Reason.OUTPUT


def leading_room(record: Record, counts: Counts, rules: Rules) -> int:
    """How many of the leading lines that always show are left when a record begins."""
    if record.strict:
        return 0
    if not record.key.is_noise:
        return rules.plain_lines - (record.before.own - counts.start.own)
    return rules.log_lines - (record.position - counts.start.position)
