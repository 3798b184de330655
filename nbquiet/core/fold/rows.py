"""Which groups share a row of the summary: a block's, a logger's, and those past the ceiling."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from nbquiet.core.fold.cases import Case
from nbquiet.core.fold.patterns import Group
from nbquiet.core.fold.records import FEW
from nbquiet.text.lines.known_tools import Kind

CEILING_ROW = "ceiling"
MOST_ROWS = 8
WIDEST_ROW = 220  # A row shows at most this many characters of its latest line.


def blocks_in(cases: list[Case]) -> dict[Group, Group]:
    """For each group that continues a *block*, the group that it follows.

    The two are about equally frequent, and the one has followed the other at first and most of
    the time.
    """
    first: dict[Group, tuple[Case, Case]] = {}
    followed: Counter[Group] = Counter()
    for before, case in pairwise(cases):
        if case.count > FEW and not case.missing:
            if not case.earlier:
                first[case.group] = before, case
            if pair := first.get(case.group):
                followed[case.group] += 1 if before.group is pair[0].group else -1
    return {
        group: before.group
        for group, (before, case) in first.items()
        if followed[group] > 0
        and before.record.length
        and before.record.is_own
        and case.record.is_own
        and group.line.may_share_row(before.group.line)
        and abs(before.count - case.count) <= 1 + case.count // 20
    }


def row_of(group: Group, blocks: Mapping[Group, Group], *, is_cut_off: bool = False) -> str:
    """The key of a group's row. Distinct text `is_cut_off` by the ceiling, or to fit a screen."""
    if group.line.kind in (Kind.CHATTER, Kind.INFO):
        return f"logger {group.line.level} {group.line.source}"
    if is_cut_off:
        return CEILING_ROW
    while group in blocks:
        group = blocks[group]
    return f"group {group.id}"
