"""What is hidden from a screen, group by group: the facts that a summary is made of."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from nbquiet.core.layout.reasons import Reason
from nbquiet.core.model.records import GroupState, Record, by_number
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.screen.screen import Screen

FIRST_KEPT, LAST_KEPT = 2, 2
_EXCERPT_LINES = 6


class HiddenGroup(NamedTuple):
    """One group's hidden records."""

    group: GroupState
    records: int
    first: list[Record]
    last: list[Record]

    @property
    def last_number(self) -> int:
        return self.last[-1].number if self.last else 0


@dataclass
class HiddenRecords:
    by_group: list[HiddenGroup]
    size: int
    muted: int
    kept: int  # A keep rule matches so many records that the ceiling hides.
    ending: list[Record]  # The layout ends on these records, and the screen lacks them.


def hidden_records(transcript: Transcript, screen: Screen, *, with_ending: bool) -> HiddenRecords:
    totals, store, drawn = transcript.totals, transcript.store, screen.drawing.records
    whole = {each.entry.record for each in drawn if each.is_whole}
    shown = Counter(record.group.root for record in whole)
    latest = [transcript.latest] if transcript.latest else []
    earliest: dict[GroupState, list[Record]] = defaultdict(list)
    for record in store.records + latest:
        if record not in whole and not record.muted:
            earliest[record.group.root].append(record)
    by_group = []
    for group in totals.groups:
        if count := group.since_clear.count - shown[group]:
            own = earliest.get(group, [])
            recent = {*own[-LAST_KEPT:], *(r for r in group.recent.records() if r not in whole)}
            last = sorted(recent, key=by_number)[-LAST_KEPT:]
            by_group.append(HiddenGroup(group, count, own[:FIRST_KEPT], last))
    entries = screen.current_layout().entries if with_ending else []
    written = totals.written + sum(record.body.written for record in latest)
    return HiddenRecords(
        by_group,
        size=written - sum(each.written for each in drawn),
        muted=totals.muted + sum(r.length if r.muted else len(r.body.omitted) for r in latest),
        kept=totals.kept + sum(r.kept for r in latest) - sum(r.kept for r in whole),
        ending=[e.record for e in entries if e.reason is Reason.END and e.record not in whole],
    )


def lines_of_excerpt(record: Record) -> list[bytes]:
    lines = [data for _, data in record.body.parts()]
    if record.head.logger == "traceback":  # A traceback's last line names it.
        lines = [lines[-1], *lines[-_EXCERPT_LINES:-1]]
    return lines[:_EXCERPT_LINES]
