"""Proves that a stretch of records is a flood: the same few messages again and again.

Repeats add their rows to the stretch's *evidence*, and distinct text takes four times its rows away.
Once the evidence is 110 rows long, every pattern that repeats in the stretch floods, there and
wherever else it stands. A table is no flood, unless it is very long or printed very often.
"""

from __future__ import annotations

from nbquiet.core.model.records import GroupState, Record, Table

FEW = 5  # Only a pattern's records after this many are repeats.
_STRICT_FEW = 2
PROOF, _STRICT_PROOF = 110, 6  # The proof is in rows. People read two screens of a loop.
_DISTINCT_WEIGHT = 4
_STRICT_TABLE = 30  # In strict mode, a table of more rows than this is a flood.


class FloodDetector:
    def __init__(self, *, strict: bool) -> None:
        self._strict = strict
        self._proof = _STRICT_PROOF if strict else PROOF
        self._evidence = 0
        self._stretch: list[GroupState] = []  # These groups flood once the evidence is a proof.
        self.table: Table | None = None  # The next record may be a further row of this table.

    @property
    def is_proved(self) -> bool:
        return self._evidence == self._proof and self.table is None

    def follow_table(self, record: Record) -> None:
        """Tell a new record which table it is a row of, if any."""
        head, group, table = record.head, record.group, self.table
        self.table = None
        if not head.tabular or not record.is_own:
            return
        if table is None or _begins_again(table, record):
            if group.since_clear.floods_as_rows:
                return
            table = Table.begun(group if head.is_heading or head.is_in_box else None)
        table.latest = group
        record.table = table
        table.rows += 1
        if self._strict and table.rows > _STRICT_TABLE and group.in_layout.count > FEW:
            table.overlong = group.since_clear.floods_as_rows = True
        else:
            self.table = table

    def weigh(self, record: Record) -> None:
        """Count a whole record as evidence for a flood, or against one."""
        group, counts = record.group, record.group.in_layout
        repeats = counts.count > (_STRICT_FEW if self._strict else FEW)
        rows = record.body.rows + (1 if record.output else 0)  # An output has margins.
        if record.is_own and not floods(record):
            is_text = record.table or record.distinct or record.head.is_data or not record.length
            if is_text or counts.count == 1:
                self.weigh_text(rows)
            if is_text:
                return
            if repeats:
                self._stretch.append(group)
        counts.pending_rows += rows
        if repeats:
            self._evidence = min(self._evidence + counts.pending_rows, self._proof)
            counts.pending_rows = 0
            if self._stretch and self._evidence == self._proof:
                for member in self._stretch:
                    member.root.since_clear.floods = True
                self._stretch = []

    def weigh_text(self, rows: int) -> None:
        self._evidence = max(0, self._evidence - _DISTINCT_WEIGHT * rows)
        self._stretch = self._stretch if self._evidence else []


def _begins_again(table: Table, record: Record) -> bool:
    """A box may have several headings inside it, so it begins again only with its own first row."""
    group, heading = record.group.root, table.heading and table.heading.root
    if record.head.is_in_box and heading and heading.in_layout.printings > 1:
        return group is heading and table.latest is not group
    is_first_row = group is heading and table.latest is not group
    return is_first_row or (record.head.is_heading and group.in_layout.count > 1)


def floods(record: Record) -> bool:
    """Whether one of the user's own records is part of a flood."""
    if record.asked_for:
        return False
    if table := record.table:
        return table.overlong or table.is_reprinted
    group = record.group.root.since_clear
    if not (group.floods or group.floods_as_rows):
        return False
    if record.head.starts_table:
        return group.floods_as_rows
    return group.floods and not (record.distinct or record.head.is_data)
