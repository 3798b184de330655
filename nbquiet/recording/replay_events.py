"""Notes the flushes, clears and `Output` widgets from which a cell's stock outputs can be rebuilt."""

from __future__ import annotations

from nbquiet.journal import format as fmt
from nbquiet.journal.format import Cleared, Flush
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
        self._unflushed = [0, 0]  # The cell's own unflushed text ends at this byte, if it has any.

    @property
    def is_in_widget(self) -> bool:
        return len(self.widget_edges) % 2 == 1

    def note_text(self, stream: int, size: int) -> None:
        self.written[stream] += size
        if size and not self.is_in_widget:
            self._unflushed[stream] = self.written[stream]

    def note_flush(self, stream: int) -> None:
        if self._unflushed[stream]:
            self.outputs.add_flush(Flush(stream, self._unflushed[stream]))
        self._unflushed[stream] = 0

    def note_clear(self, line: int) -> None:
        self.outputs.clear()
        self.cleared, self._unflushed = Cleared(line, self.outputs.stored, *self.written), [0, 0]

    def store_bounds(self) -> None:
        """Store which lines the cell does not contain. This must come before more text is stored."""
        if not self._journal.persisted:
            return
        if self.cleared != self._stored_cleared:
            self._journal.add((fmt.CLEAR, self.cleared))
        if edges := self.widget_edges[self._stored_edges :]:
            self._journal.add((fmt.WIDGETS, edges))
        self._stored_cleared, self._stored_edges = self.cleared, len(self.widget_edges)
