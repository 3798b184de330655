"""Follows the table that a stream is printing, so that no hole in it goes unmarked."""

from __future__ import annotations

from .groups import Tally

GAP = "⋮ (rows folded)\n".encode()


class Table:
    def __init__(self) -> None:
        self.first: Tally | None = None  # None outside a table
        self.rows = 0
        self.headed = False  # it has more than one pattern, so it is no mere flood
        self.folding = False
        self._owes_gap = False

    def follow(self, tally: Tally, *, is_row: bool, show: bool, cut_is_marked: bool) -> bool:
        """Note the stream's next record, and say whether GAP must go before it."""
        gap = show and (self._owes_gap or (is_row and self.folding))
        if show:
            self._owes_gap = False
        elif is_row and self.first and not self.folding:
            self._owes_gap = not cut_is_marked
        if is_row and show and self.first and not self.folding:
            self.rows += 1
            self.headed |= tally is not self.first
        else:
            self.first = tally if is_row else None
            self.rows, self.headed, self.folding = 1, False, is_row and not show
        return gap
