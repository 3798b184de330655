"""The books of a run: each line's label, and the totals of what is hidden."""

from __future__ import annotations

from array import array

from .groups import Tally
from .labels import HIDDEN, MUTED, make_label
from .screen import SUMMARY, Screen


class Ledger:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self.labels = array("I")  # those not yet taken
        self.number = 0  # lines so far
        self.hidden_lines = self.hidden_bytes = self.muted_lines = 0
        self.summary_placed = False

    def enter(self, stream: int, tally: Tally, size: int, flags: int) -> None:
        """Enter one line of `size` bytes."""
        if flags & HIDDEN:
            self._screen.hide(stream)
            self.hidden_lines += 1
            self.hidden_bytes += size
            self.muted_lines += bool(flags & MUTED)
            if not self.summary_placed:
                self.summary_placed = True
                self._screen.output.append((SUMMARY, b""))
        self.labels.append(make_label(tally.id, stream, flags))
        self.number += 1

    def enter_hidden(self, labels: str, size: int) -> None:
        """Enter many hidden lines, given a character for each one's label."""
        with_byte_order_mark = array("I", labels.encode("utf-32", "surrogatepass"))
        self.labels += with_byte_order_mark[1:]
        self.number += len(labels)
        self.hidden_lines += len(labels)
        self.hidden_bytes += size

    def reveal(self, lines: list[bytes]) -> None:
        """Undo the hiding of the latest lines."""
        for back, data in enumerate(lines, -len(lines)):
            self.labels[back] &= ~HIDDEN
            self.hidden_lines -= 1
            self.hidden_bytes -= len(data) + 1
        if not self.hidden_lines:  # so the first fold is yet to come
            self.summary_placed = False
            self._screen.output = [part for part in self._screen.output if part[0] != SUMMARY]

    def take(self, leave: int) -> array[int]:
        end = len(self.labels) - leave
        taken = self.labels[:end]
        del self.labels[:end]
        return taken
