"""Keeps the journal and the hidden part in step with the core. Text goes first, and its labels follow.

Outputs, clears and the edges of `Output` widgets wait here until the journal is known to be needed.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from nbquiet.core.fold.layout import Layout
from nbquiet.core.line_labels import CONTINUES, DISPLAY, GROUP_SHIFT, StoredGroup
from nbquiet.core.log.intake import Intake
from nbquiet.core.screen.screen import Screen
from nbquiet.core.stored_groups import stored_alone, stored_groups
from nbquiet.core.summary import Result
from nbquiet.journal import format as fmt
from nbquiet.journal.format import Cleared, Cut, display_id_of
from nbquiet.journal.writer import SEGMENT_BYTES, Journal
from nbquiet.packed_log.line_pages import Labels
from nbquiet.recording.hidden_part import HiddenPart, Saving
from nbquiet.text.lines.whole_texts import Streams, joined, sizes_by_stream
from nbquiet.text.terminal import LF

Content = dict[str, Any]


class UnstoredOutputs:
    """Outputs and cuts that wait for the journal. Only a display's last update is kept.

    A *cut* is where another output splits an unfinished line.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._updates: dict[str, Content] = {}
        self._names: set[int] = set()  # The display ids so far are here, hashed.
        self.stored = 0  # This counts the packets that hold outputs and cuts.
        self.clear()

    def clear(self) -> None:
        self._entries: list[Content | Cut] = []
        self.size = 0

    def drop_unnamed(self) -> None:
        """Let go of the outputs that no update can reach."""
        self._entries = [e for e in self._entries if isinstance(e, Cut) or display_id_of(e)]

    def add(self, output: Content, size: int) -> None:
        if name := display_id_of(output):
            if hash(name) in self._names or name in self._updates:  # It updates its namesakes.
                self.update(output)
            self._names.add(hash(name))
        self._entries.append(output)
        self.size += size

    def add_cuts(self, cuts: list[Cut]) -> None:
        self._entries += cuts

    def update(self, content: Content) -> None:
        self._updates[display_id_of(content)] = content

    def store(self, *, with_updates: bool) -> None:
        packets: list[tuple[bytes, object]] = []
        for are_cuts, run in groupby(self._entries, lambda entry: isinstance(entry, Cut)):
            own = list(run)
            packets += [(fmt.CUTS, own)] if are_cuts else [(fmt.OUTPUT, each) for each in own]
        self.stored += len(packets)
        if with_updates:
            packets += [(fmt.UPDATE, update) for update in self._updates.values()]
            self._updates = {}
        if packets:
            self._journal.add(*packets)
        self.clear()


class ReplayEvents:
    """What a reader needs besides text to rebuild the cell: outputs, clears and widgets' edges."""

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


class Journaling:
    def __init__(
        self, journal: Journal, intake: Intake, screen: Screen, saving: Saving | None
    ) -> None:
        self._journal, self._screen = journal, screen
        self._intake, self._log = intake, intake.log
        self.events = ReplayEvents(journal)
        self.hidden = saving and HiddenPart(saving, 0, self._latest_labels)
        self.is_required = False  # Something has been hidden, whatever the screen shows now.
        self._groups: dict[int, StoredGroup] = {}  # The journal has these.
        self._stored_drawing: object = None

    @property
    def is_thinned(self) -> bool:
        """Whether frames of a progress bar were left out."""
        return self._screen.live_lines.thinned or self._intake.has_skipped_frames

    @property
    def is_needed(self) -> bool:
        """Whether anything was written that the screen does not have."""
        hides = self._log.has_dropped_records or self._log.figures.is_past_ceiling
        return self.is_required or hides or self.is_thinned

    def write(self, runs: list[tuple[int, bytes]], *, written_ahead: bool) -> None:
        """Store runs of text, each with its stream, and parse them."""
        for streams, data in _in_segments(runs):
            for stream, size in sizes_by_stream(streams, data):
                self.events.written[stream] += size
            self._journal.append(streams, data, written_ahead=written_ahead)
            if self.hidden:
                self.hidden.write(streams, data)
            self._intake.feed(streams, data)
            if not written_ahead:
                self.seal_if_full()

    def append_lines(self, stream: int, data: bytes) -> None:
        """Store whole lines that the caller labels next. A last line with no newline ends here."""
        self._journal.append(stream, data)
        if is_unended := data[-1] != LF:
            self._journal.break_line(stream)
            data += b"\n"
        if self.hidden and stream == DISPLAY:
            self.hidden.lines.add(data, is_ended=not is_unended)
        elif self.hidden:  # These lines were meant for a widget.
            self.hidden.lines.skip(data.count(b"\n"))

    def flush(self, stream: int) -> None:
        if self.hidden:
            self.events.outputs.add_cuts(self.hidden.flush(stream))

    def begin_output(self) -> None:
        """All the text so far stands before the output that comes next."""
        for stream in range(DISPLAY):
            self.flush(stream)
        for stream in range(DISPLAY):
            self.events.outputs.add_cuts(self.hidden.cut(stream) if self.hidden else [])

    def end_lines(self) -> None:
        for stream in range(DISPLAY):
            self.flush(stream)
        for stream in self._intake.finish():
            self._journal.break_line(stream)
            if self.hidden:
                self.hidden.end_line(stream)

    def clear(self) -> None:
        self.end_lines()
        self.events.note_clear(number := self._log.number)
        self.hidden = self.hidden and HiddenPart(self.hidden.saving, number, self._latest_labels)

    def set_destination(self, *, to_widget: bool) -> None:
        """Note where the next lines go. No line is partly the cell's and partly a widget's."""
        if to_widget != self.events.is_in_widget:
            self.end_lines()
            self.events.widget_edges.append(self._log.number)

    def store_drawing(self) -> None:
        """Store which lines are in sight, if that has changed. Without a summary, all of them are."""
        drawing = self._screen.drawing
        version = (drawing, drawing.lines) if drawing.has_summary else None
        if version != self._stored_drawing:
            self._stored_drawing = version
            self.persist_if_needed()
            self._journal.add((fmt.SCREEN, drawing.in_sight if version else None))

    def persist_if_needed(self) -> None:
        if not self._journal.persisted and self.is_needed:
            self._journal.persist()

    def sync(self) -> None:
        self.persist_if_needed()
        self.events.store_bounds()
        self.seal_if_full()
        if self.events.outputs.size and self._screen.drawing.has_summary:
            self.events.outputs.store(with_updates=False)
        self._journal.sync()

    def seal_if_full(self) -> None:
        if self._journal.is_segment_full:
            self.seal()

    def seal(self, *, is_for_reading: bool = False) -> None:
        self.persist_if_needed()
        self.events.store_bounds()
        if self.hidden:
            self.hidden.lines.add_labels(*self._latest_labels())
        groups = (
            self._changed_groups(self._screen.current_layout())
            if is_for_reading
            else self._new_groups()
        )
        self._journal.seal(self._log.take_labels(), groups)
        if self.is_needed:
            self.events.outputs.store(with_updates=is_for_reading)

    def close(self, outcome: str, results: tuple[Result, ...]) -> None:
        """End a sealed journal."""
        journal = self._journal
        self.events.outputs.clear()
        ending: dict[str, Any] = {"outcome": outcome} if outcome else {}
        if journal.has_lost_outputs:
            ending["lost_outputs"] = True
        if journal.lost:  # The packets that described the groups and the screen may be gone.
            ending["groups"], ending["counts"] = self._groups, self._counts()
            self._stored_drawing = None
            self.store_drawing()
        noted = [result.without_addresses() for result in results]
        journal.close(ending, best=noted[0].brief if noted else "", results=noted)

    def _latest_labels(self) -> Labels:
        return self._log.labelled - len(self._log.labels), self._log.labels

    def _new_groups(self) -> dict[int, StoredGroup]:
        """Give each new key a group of its own, so that the journal can be read after a crash.

        All keys are grouped anew only once their number has more than doubled.
        """
        keys = self._log.keys.heads[len(self._groups) :]
        if len(keys) > len(self._groups):
            return self._changed_groups(self._screen.layout)
        new = {key.id: stored_alone(key) for key in keys}
        self._groups |= new
        return new

    def _changed_groups(self, layout: Layout) -> dict[int, StoredGroup]:
        groups = stored_groups(self._log, layout, lambda group: self._screen.row_of(group, layout))
        changed = {id: group for id, group in groups.items() if group != self._groups.get(id)}
        self._groups = groups
        return dict(sorted(changed.items()))

    def _counts(self) -> list[int]:
        """Each group's records, even those that there was no room for."""
        counts = [0] * len(self._groups)
        for label, lines in self._journal.label_counts.items():
            joined = self._groups[id := label >> GROUP_SHIFT].joined
            counts[id if joined is None else joined] += 0 if label & CONTINUES else lines
        return counts


def _in_segments(runs: list[tuple[int, bytes]]) -> Iterator[tuple[Streams, bytes]]:
    """The same text in parts of at most a segment, so that memory does not follow a write's size."""
    for streams, data in joined(runs) if len(runs) > 1 else runs:
        size = SEGMENT_BYTES if isinstance(streams, int) else len(data)
        yield from ((streams, data[at : at + size]) for at in range(0, len(data), size))
