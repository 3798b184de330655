"""Notes the outputs, clears and `Output` widgets from which a cell's stock outputs can be rebuilt."""

from __future__ import annotations

from nbquiet.journal import format as fmt
from nbquiet.journal.format import Cleared
from nbquiet.journal.writer import Journal
from nbquiet.recording.unstored_outputs import UnstoredOutputs


class ReplayEvents:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.outputs = UnstoredOutputs(journal)
        self.written = [0, 0]  # Each stream has had this many bytes.
        self.cleared = self._stored_cleared = Cleared()
        self.widget_edges: list[int] = []  # Text begins or stops going to a widget at these lines.
        self._stored_edges = 0

    @property
    def is_in_widget(self) -> bool:
        return len(self.widget_edges) % 2 == 1

    def note_clear(self, line: int) -> None:
        self.outputs.clear()
        self.cleared = Cleared(line, self.outputs.stored, *self.written)

    def store_bounds(self) -> None:
        """Store which lines the cell does not contain. This must come before more text is stored."""
        if not self._journal.persisted:
            return
        if self.cleared != self._stored_cleared:
            self._journal.add((fmt.CLEAR, self.cleared))
        if edges := self.widget_edges[self._stored_edges :]:
            self._journal.add((fmt.WIDGETS, edges))
        self._stored_cleared, self._stored_edges = self.cleared, len(self.widget_edges)
