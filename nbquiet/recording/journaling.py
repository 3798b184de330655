"""Keeps the journal and the hidden part in step with the core. Text goes first, and its labels follow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from nbquiet.core.line_labels import DISPLAY, StoredGroup
from nbquiet.core.model.records import GroupState
from nbquiet.core.parse.grouping.pattern_text import pattern_of
from nbquiet.core.parse.parser import Parser
from nbquiet.core.screen.screen import Screen
from nbquiet.core.summary import Result
from nbquiet.journal import format as fmt
from nbquiet.journal.writer import SEGMENT_BYTES, Journal
from nbquiet.packed_log.line_pages import Labels
from nbquiet.recording.hidden_part import HiddenPart, Saving
from nbquiet.recording.replay_events import ReplayEvents
from nbquiet.text.lines.interleaving import Streams, joined, sizes_by_stream
from nbquiet.text.terminal import LF


class Journaling:
    def __init__(
        self, journal: Journal, parser: Parser, screen: Screen, saving: Saving | None
    ) -> None:
        self._journal, self._parser, self._screen = journal, parser, screen
        self.order = ReplayEvents(journal)
        self.hidden = saving and HiddenPart(saving, 0, self._latest_labels)
        self.is_required = False  # Something has been hidden, whatever the screen shows now.
        self._rows: list[str] = []  # Each group was last stored with this row.
        self._parsed = 0  # So many lines had been parsed by then.
        self._stored_drawing: object = None

    @property
    def is_thinned(self) -> bool:
        """Whether frames of a progress bar were left out."""
        return bool(self._screen.live_lines.thinned or self._parser.builder.patterns.frames)

    @property
    def is_needed(self) -> bool:
        """Whether anything was written that the screen does not have."""
        transcript = self._parser.transcript
        hides = (
            transcript.store.has_dropped_records or transcript.totals.figure_quota.is_past_ceiling
        )
        return self.is_required or hides or self.is_thinned

    def write(self, runs: list[tuple[int, bytes]], *, written_ahead: bool) -> None:
        """Store runs of text, each with its stream, and parse them."""
        parser = self._parser
        for streams, data in _in_segments(runs):
            for stream, size in sizes_by_stream(streams, data):
                self.order.written[stream] += size
            self._journal.append(streams, data, written_ahead=written_ahead)
            if self.hidden:
                self.hidden.write(streams, data)
            parser.feed(streams, data)
            if not written_ahead:
                self.seal_if_full()

    def append_lines(self, stream: int, data: bytes) -> None:
        """Store whole lines that the caller labels next. A last line with no newline ends here."""
        self._parser.stop_waiting()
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
            self.order.outputs.add_cuts(self.hidden.flush(stream))

    def begin_output(self) -> None:
        """All the text so far stands before the output that comes next."""
        for stream in range(DISPLAY):
            self.flush(stream)
        for stream in range(DISPLAY):
            self.order.outputs.add_cuts(self.hidden.cut(stream) if self.hidden else [])

    def end_lines(self) -> None:
        for stream in range(DISPLAY):
            self.flush(stream)
        for stream in self._parser.finish():
            self._journal.break_line(stream)
            if self.hidden:
                self.hidden.end_line(stream)

    def clear(self) -> None:
        self.end_lines()
        self.order.note_clear(number := self._parser.number)
        self.hidden = self.hidden and HiddenPart(self.hidden.saving, number, self._latest_labels)

    def set_destination(self, *, to_widget: bool) -> None:
        """Note where the next lines go. No line is partly the cell's and partly a widget's."""
        if to_widget != self.order.is_in_widget:
            self.end_lines()
            self.order.widget_edges.append(self._parser.number)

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
        self.order.store_bounds()
        self.seal_if_full()
        if self.order.outputs.size and self._screen.drawing.has_summary:
            self.order.outputs.store(with_updates=False)
        self._journal.sync()

    def seal_if_full(self) -> None:
        if self._journal.is_segment_full:
            self.seal()

    def seal(self, *, with_updates: bool = False) -> None:
        self.persist_if_needed()
        self.order.store_bounds()
        if self.hidden:
            self.hidden.lines.add_labels(*self._latest_labels())
        labels = self._parser.builder.take_labels()
        self._journal.seal(labels, self._changed_groups())
        if self.is_needed:
            self.order.outputs.store(with_updates=with_updates)

    def close(self, outcome: str, results: tuple[Result, ...]) -> None:
        """End a sealed journal."""
        journal, groups = self._journal, self._parser.builder.patterns.groups
        self.order.outputs.clear()
        ending: dict[str, Any] = {"outcome": outcome} if outcome else {}
        if journal.has_lost_outputs:
            ending["lost_outputs"] = True
        if journal.lost:  # The frames that described the groups and the screen may be gone.
            ending["groups"] = {group.id: self._stored(group) for group in groups}
            ending["counts"] = [group.count for group in groups]
            self._stored_drawing = None
            self.store_drawing()
        journal.close(ending, best=results[0].brief if results else "", results=list(results))

    def _latest_labels(self) -> Labels:
        labels = self._parser.builder.labels
        return self._parser.labelled - len(labels), labels

    def _changed_groups(self) -> dict[int, StoredGroup]:
        patterns = self._parser.builder.patterns
        parsed = self._parser.number - (patterns.overflow.count if patterns.overflow else 0)
        if (
            self._parser.transcript.counts_everything
            and parsed == self._parsed
            and not patterns.changed
        ):
            return {}
        rows = self._screen.rows_of_groups()
        changed, patterns.changed = patterns.changed, set()
        if rows[: len(self._rows)] != self._rows:
            changed.update(id for id, row in enumerate(self._rows) if row != rows[id])
        self._rows, self._parsed = rows, parsed
        return {id: self._stored(patterns.groups[id]) for id in sorted(changed)}

    def _stored(self, group: GroupState) -> StoredGroup:
        pattern, joined = ("", group.root.id) if group.joined else (pattern_of(group), None)
        return StoredGroup(pattern, group.line.level, self._rows[group.id], joined)


def _in_segments(runs: list[tuple[int, bytes]]) -> Iterator[tuple[Streams, bytes]]:
    """The same text in parts of at most a segment, so that memory does not follow a write's size."""
    for streams, data in joined(runs) if len(runs) > 1 else runs:
        size = SEGMENT_BYTES if isinstance(streams, int) else len(data)
        yield from ((streams, data[at : at + size]) for at in range(0, len(data), size))
