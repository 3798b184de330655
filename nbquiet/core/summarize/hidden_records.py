"""What is hidden from a screen, group by group: the facts that a summary is made of."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from nbquiet.core.layout.reasons import Reason
from nbquiet.core.model.group import GroupState
from nbquiet.core.model.record import Record
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.screen.screen import Screen

FIRST_KEPT, LAST_KEPT = 3, 5
_EXCERPT_LINES = 12


class Excerpt(NamedTuple):
    """One hidden record: the number of its first line, and its first few lines."""

    number: int
    lines: list[bytes]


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
    lines: int
    size: int
    figures: int  # and other outputs that have no lines
    muted: int
    muted_errors: int
    kept: int  # records that a keep rule matches, and the ceiling hides
    best: list[Record]  # the best trials, where the screen lacks them
    ending: list[Record]  # what the layout ends on, and the screen lacks


def hidden_records(transcript: Transcript, screen: Screen, *, with_ending: bool) -> HiddenRecords:
    whole = {drawn.entry.record for drawn in screen.drawn if drawn.is_whole}
    shown = Counter(record.group.root for record in whole)
    latest = [transcript.latest] if transcript.latest else []
    earliest: dict[GroupState, list[Record]] = defaultdict(list)
    for record in transcript.records + latest:
        if record not in whole and not record.muted:
            earliest[record.group.root].append(record)
    by_group = []
    for group in transcript.groups:
        if count := group.count_since_clear - shown[group]:
            own = earliest.get(group, [])
            recent = {*own[-LAST_KEPT:], *(r for r in group.recent if r not in whole)}
            last = sorted(recent, key=lambda record: record.number)[-LAST_KEPT:]
            by_group.append(HiddenGroup(group, count, own[:FIRST_KEPT], last))
    shown_bytes = sum(drawn.written for drawn in screen.drawn)
    return HiddenRecords(
        by_group,
        lines=hidden_lines(transcript, screen),
        size=transcript.written + sum(record.written for record in latest) - shown_bytes,
        figures=hidden_figures(transcript, screen),
        muted=transcript.muted + sum(r.length if r.muted else len(r.omitted) for r in latest),
        muted_errors=transcript.muted_errors,
        kept=transcript.kept + sum(r.kept for r in latest) - sum(r.kept for r in whole),
        best=[r for trial in transcript.best.values() for r in trial if r not in whole],
        ending=[
            entry.record
            for entry in (screen.current_layout().entries if with_ending else ())
            if entry.reason is Reason.END and entry.record not in whole
        ],
    )


def hidden_lines(transcript: Transcript, screen: Screen) -> int:
    latest = transcript.latest.length if transcript.latest else 0
    return transcript.lines + latest - screen.shown_lines


def hidden_figures(transcript: Transcript, screen: Screen) -> int:
    return transcript.rich_outputs.count + transcript.rich_outputs.bars - screen.shown_figures


def excerpt_of(record: Record) -> Excerpt:
    lines = [data for _, data in record.parts()]
    if record.head.logger == "traceback":  # its last line names it
        lines = [lines[-1], *lines[-_EXCERPT_LINES:-1]]
    return Excerpt(record.number, lines[:_EXCERPT_LINES])
