"""Which groups share a row of the summary: a block's, a logger's, and those past the ceiling."""

from __future__ import annotations

from collections.abc import Iterable

from nbquiet.core.model.floods import FEW
from nbquiet.core.model.records import GroupState
from nbquiet.text.lines.known_tools import Kind

CEILING_ROW = "ceiling"
MOST_ROWS = 8
WIDEST_ROW = 220  # A row shows at most this many characters of its latest line.


def block_leaders(groups: Iterable[GroupState]) -> dict[GroupState, GroupState]:
    """For each group that is in a block of several, the block's first group.

    One group is tied to another if they are about equally frequent, and it followed the other both
    at first and lately.
    """
    leaders: dict[GroupState, GroupState] = {}
    for group in sorted((g for g in groups if g.in_layout.count > FEW), key=lambda group: group.id):
        before = group.in_layout.follows and group.in_layout.follows.root
        if not before or before.id >= group.id or 2 * group.in_layout.followed < FEW:
            continue
        if before.line.kind is not Kind.PLAIN or group.line.kind is not Kind.PLAIN:
            continue
        if not group.line.may_share_row(before.line):
            continue
        if abs(before.in_layout.count - group.in_layout.count) <= 1 + group.in_layout.count // 20:
            ends = {record.end for record in before.recent.records()}
            if 2 * sum(record.position in ends for record in group.recent.records()) > len(
                group.recent.records()
            ):
                leaders[group] = leaders.setdefault(before, before)
    return leaders


def row_of(
    group: GroupState, leaders: dict[GroupState, GroupState], *, past_ceiling: bool = False
) -> str:
    if group.line.kind in (Kind.CHATTER, Kind.INFO):
        return f"logger {group.line.level} {group.line.source}"
    if past_ceiling and (group.since_clear.count <= FEW or group.is_loose or not group.example):
        return CEILING_ROW
    return f"group {leaders.get(group, group).id}"
