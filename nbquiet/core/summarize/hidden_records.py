"""What is hidden from a screen, group by group: the facts that a summary is made of."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.patterns import Group
from nbquiet.core.fold.records import Record
from nbquiet.core.log.log import Log

FIRST_KEPT, LAST_KEPT = 2, 2
_EXCERPT_LINES = 6


class HiddenGroup(NamedTuple):
    """One group's hidden records."""

    group: Group
    records: int
    first: list[Record]
    last: list[Record]
    examples: list[Record]  # Some of these may show.

    @property
    def last_number(self) -> int:
        return self.last[-1].number if self.last else 0


def hidden_groups(log: Log, layout: Layout, shown: list[Record]) -> list[HiddenGroup]:
    """In the order of their last records. The `shown` records are on screen, whole."""
    counts: Counter[Group] = Counter()
    for key, count in layout.counts.items():
        counts[layout.groups[key]] += count
    counts.subtract(layout.groups[record.key] for record in shown if record.key in layout.groups)
    records, orders = defaultdict(list), {record.order for record in shown}
    for record in [*log.records_above(), *(case.record for case in layout.cases)]:
        if record.written:
            records[layout.groups[record.key]].append(record)
    found = []
    for group, count in counts.items():
        hidden = [record for record in records[group] if record.order not in orders]
        if count > 0:
            examples = records[group][:1] + records[group][-_EXCERPT_LINES:]
            found.append(
                HiddenGroup(group, count, hidden[:FIRST_KEPT], hidden[-LAST_KEPT:], examples)
            )
    return sorted(found, key=lambda each: each.last_number)


def lines_of_excerpt(record: Record) -> list[bytes]:
    lines = [data for _, data in record.parts()] or [b""]
    if record.head.logger == "traceback":  # A traceback's last line names it.
        lines = [lines[-1], *lines[-_EXCERPT_LINES:-1]]
    return lines[:_EXCERPT_LINES]
