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
        self._marked = False  # GAP is the last thing shown

    def follow(self, tally: Tally, *, is_row: bool, show: bool, summary_is_here: bool) -> bool:
        """Note the stream's next record, and say whether GAP must go before it."""
        goes_on = is_row and self.first is not None
        if show:
            gap, self._marked = goes_on and self.folding and not self._marked, False
        else:
            gap = goes_on and not self.folding and not summary_is_here
            self._marked |= gap
        if goes_on and show and not self.folding:
            self.rows += 1
            self.headed |= tally is not self.first
        else:
            self.first = tally if is_row else None
            self.rows, self.headed, self.folding = 1, False, is_row and not show
        return gap
