"""What stays in sight of a cell that has more to show than a browser should get."""

from __future__ import annotations

from collections.abc import Iterable

from nbquiet.core.layout.entries import LONG, Entry
from nbquiet.core.layout.reasons import Reason, leading_room
from nbquiet.core.model.floods import FEW
from nbquiet.core.model.records import Record
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.rules import SCREEN
from nbquiet.text.lines.known_tools import ERROR, WARNING

_CEILING_START, _CEILING_END = 15, 10  # Past the ceiling, so many rows of either end stay.
_MOST_AMONG_FIGURES = 20  # So many records of distinct text may stay among folded figures.
_ABOVE_THE_CEILING = Reason.OUTPUT, Reason.LATEST, Reason.KEPT


def exceeds_ceiling(transcript: Transcript, entries: list[Entry]) -> bool:
    extents = [entry.extent for entry in entries]
    rules = transcript.rules
    return (
        sum(e[0] for e in extents) > rules.max_lines or sum(e[1] for e in extents) > rules.max_bytes
    )


def outranks_ceiling(record: Record, reason: Reason) -> bool:
    if reason in _ABOVE_THE_CEILING:
        return True
    is_first = record.group.root.in_layout.count == 1 or record.news
    return (
        reason is Reason.NEWS
        if record.head.level >= WARNING
        else is_first and bool(record.head.alarms)
    )


def is_caption(record: Record, reason: Reason) -> bool:
    """Whether a record among very many figures comes with each of them."""
    is_repeated = record.length > 0 and record.group.root.in_layout.count > FEW
    return is_repeated and reason not in (Reason.NEWS, Reason.KEPT)


def past_figure_ceiling(transcript: Transcript, entries: list[Entry]) -> list[Entry]:
    """Captions go with their figures. Those of the latest one are known only at the end."""
    figure_quota = transcript.totals.figure_quota
    between = [e for e in entries if e.record.position in figure_quota.span and e.record.length]
    stay = {record.position for record in figure_quota.first}
    between = [entry for entry in between if entry.record.end not in stay]
    gone = {e.record for e in between if is_caption(e.record, e.reason)}
    if len(between) - len(gone) > _MOST_AMONG_FIGURES:
        gone |= {e.record for e in between if not outranks_ceiling(e.record, e.reason)}
    return [
        entry._replace(reason=Reason.END)
        if entry.record.position >= figure_quota.span.stop
        and is_caption(entry.record, entry.reason)
        else entry
        for entry in entries
        if entry.record not in gone or entry.record is figure_quota.error
    ]


def within_ceiling(transcript: Transcript, entries: list[Entry]) -> list[Entry]:
    """The start and the end, then new warnings and errors, then what `keep` matches."""
    rules, shown = transcript.rules, {}
    lines_left, bytes_left = rules.max_lines, rules.max_bytes

    def take(candidates: Iterable[Entry], share: float, rows: float, reason: Reason | None) -> None:
        nonlocal lines_left, bytes_left
        all_rows = rows  # The first entry may take more rows than these.
        least_lines = max(0, lines_left - max(1, rules.max_lines * share))
        least_bytes = max(0, bytes_left - rules.max_bytes * share)
        for entry in candidates:
            record = entry.record
            if record in shown:
                continue
            if entry.rows > LONG and entry.reason is not Reason.KEPT and not record.output:
                entry = entry._replace(
                    abridged=record.body.rows > SCREEN or record.head.level < ERROR
                )
            lines, size = entry.extent
            if (
                (rows < entry.rows and rows < all_rows)
                or lines_left - lines < least_lines
                or bytes_left - size < least_bytes
            ):
                return
            lines_left, bytes_left = lines_left - lines, bytes_left - size
            if reason is Reason.END or leading_room(transcript, record) <= 0:
                rows -= entry.rows
            shown[record] = entry._replace(reason=reason or entry.reason)

    shown |= {
        e.record: e
        for e in entries
        if e.record.is_figure or e.record is transcript.totals.figure_quota.error
    }
    take(entries, 0.4, _CEILING_START, Reason.START)
    take(reversed(entries), 0.4, _CEILING_END, Reason.END)
    urgent = [entry for entry in entries if outranks_ceiling(entry.record, entry.reason)]
    for entry in urgent:
        if entry.record in shown:  # An urgent entry keeps its own reason, so that it shows at once.
            shown[entry.record] = shown[entry.record]._replace(reason=entry.reason)
    take((e for e in urgent if e.record.head.level >= WARNING), 0.1, rules.max_lines, None)
    take(
        (e for e in urgent if e.reason is not Reason.KEPT and e.record.is_own),
        0.1,
        _CEILING_END,
        None,
    )
    take((e for e in urgent if e.reason is Reason.KEPT), 1, rules.max_bytes, None)
    return [shown[entry.record] for entry in entries if entry.record in shown]
