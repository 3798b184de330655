"""One run in the making. The kernel, `clean`, `fold()` and `nbquiet fold` all drive this object.

Give it text and outputs as they come, and ask it to `draw` whenever the reader should see more.
Its text goes to the journal before the core sees it, and so does all that a redraw erases.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from nbquiet.core.labels import DISPLAY
from nbquiet.core.layout.summary_rows import block_leaders, row_of
from nbquiet.core.model.group import GroupState, StoredGroup
from nbquiet.core.model.record import Output, Record
from nbquiet.core.parse.parser import Parser
from nbquiet.core.parse.pattern_text import pattern_of
from nbquiet.core.rules import Rules
from nbquiet.core.screen.screen import Command, DrawReason, Marker, MayRedraw, Screen
from nbquiet.journal.format import Cleared, Flush, display_id_of
from nbquiet.journal.writer import SEGMENT_BYTES, Journal, Limits
from nbquiet.recording.pending_outputs import PendingOutputs
from nbquiet.recording.recent_lines import RecentLines
from nbquiet.text.error_outputs import shortened
from nbquiet.text.mime_bundles import WIDGET, extent_of, has_heading, size_of, text_of, whole_text
from nbquiet.text.terminal import LF, encode, first_words, start_and_end, without_escapes

_LONGEST_LINE = 10_000  # bytes
_MOST_PENDING = 2_000_000  # bytes of outputs, once it is plain that they will be stored


class Recording:
    def __init__(self, rules: Rules, journal: Journal, *, summary_comes_last: bool = False) -> None:
        self.parser = Parser(rules)
        self.transcript = self.parser.transcript
        self.screen = Screen(self.parser, summary_comes_last=summary_comes_last)
        self.journal = journal
        self.recent_lines: RecentLines | None = None  # if a page is to be sent the lines
        self.has_traceback = False
        self.stores_outputs = True
        self.keeps, self.mutes = rules.keep, rules.mute  # all that have applied
        journal.header |= self._header(rules)
        self.cleared = self._stored_cleared = Cleared()
        self.is_in_widget = False  # What comes now was meant for an `Output` widget.
        self.widget_edges: list[int] = []  # Text begins or stops going to one at these lines.
        self._stored_edges = 0
        self._full_texts: dict[str, Record] = {}  # Each long display that may be updated is here.
        self._written = [0, 0]  # Each stream has had this many bytes.
        self._unflushed = [0, 0]  # The cell's own unflushed text ends at this byte, if it has any.
        self._pending_outputs = PendingOutputs(journal)
        self._long_lines = self._long_bytes = 0  # of the long texts that are shown whole
        self._has_folded = False
        self._rows: list[str] = []  # each group's row, as last stored
        self._parsed = 0  # lines, by then
        self._stored_changes: int | None = None  # the screen's, or None if all is in sight

    @property
    def needs_journal(self) -> bool:
        """Whether anything was written that the screen does not have."""
        hides = (
            self._has_folded
            or self.transcript.has_dropped_records
            or self.transcript.rich_outputs.is_past_ceiling
        )
        return bool(hides or self.is_thinned or self.has_traceback)

    @property
    def is_thinned(self) -> bool:
        """Whether frames of a progress bar were left out."""
        return bool(self.screen.live_lines.thinned or self.parser.patterns.frames)

    @property
    def set_aside(self) -> list[str]:
        """A notice for each rule that was too slow."""
        slow = dict.fromkeys(r.pattern for r in (*self.keeps, *self.mutes) if r.is_set_aside)
        return [f"nbquiet set a rule aside for this cell, since it is too slow: {p}" for p in slow]

    def change_rules(self, rules: Rules) -> None:
        self.parser.change_rules(rules)
        self.keeps = tuple(dict.fromkeys(self.keeps + rules.keep))
        self.mutes = tuple(dict.fromkeys(self.mutes + rules.mute))
        self.journal.change_header(self._header(rules))

    def write(self, stream: int, data: bytes, *, written_ahead: bool = False) -> None:
        self._direct(to_widget=self.is_in_widget)
        self._written[stream] += len(data)
        if data and not self.is_in_widget:
            self._unflushed[stream] = self._written[stream]
        for start in range(0, len(data), SEGMENT_BYTES):
            part = data[start : start + SEGMENT_BYTES]
            self.journal.append(stream, part, written_ahead=written_ahead)
            if self.recent_lines and LF in part:
                begun = bytes(self.parser.open_lines[stream].data)
                self.recent_lines.add_text(self.parser.number, begun + part)
            self.parser.feed(stream, part)
            if self.journal.pending_bytes >= SEGMENT_BYTES and not written_ahead:
                self.seal()

    def flush(self, *streams: int) -> None:
        """Note that the stock kernel would send its text now, which decides the order of outputs."""
        for stream in streams or range(DISPLAY):
            if self._unflushed[stream] and self.stores_outputs:
                self._pending_outputs.add_flush(Flush(stream, self._unflushed[stream]))
            self._unflushed[stream] = 0

    def add(self, output: Output) -> None:
        """Take a display, a result or an error."""
        content, data = output.content, output.content.get("data", {})
        size = output.size = output.size or size_of(data)
        output.takes_caption = WIDGET not in data and not has_heading(data)
        self.flush()
        self._direct(to_widget=self.is_in_widget)
        first, text, is_muted = self.parser.number, None, False
        if output.is_error:
            self._add_error(output, content.get("traceback") or [])
        elif (text := self._shorten(output)) is not None:
            self.parser.add_output(output, None)
            record = self._store_full_text(text, output.short_text or "")
        else:
            if output.kind == "display_data" and not content.get("transient"):
                text = text_of(data)
            is_muted = self._add_with_text(output, text)
        self._retract(name := display_id_of(content))
        if name and output.short_text is not None:
            self._full_texts[name] = record
        output.lines, output.is_in_widget = range(first, self.parser.number), self.is_in_widget
        output.text_field = _field_with(text, data)
        if self.stores_outputs:
            notes = {
                "lines": len(output.lines),
                "field": output.text_field,
                "is_muted": is_muted,
                "is_in_widget": self.is_in_widget,
            }
            stored = {"output_type": output.kind, "line": first, **content}
            self._pending_outputs.add(
                stored | {name: note for name, note in notes.items() if note}, size
            )
        if self._pending_outputs.size > _MOST_PENDING and self.needs_journal:
            self._persist_if_needed()
            self._pending_outputs.store(with_updates=False)

    def update(self, output: Output) -> None:
        """Take the new content of a display. One that is too long shows its start and end."""
        self._pending_outputs.update(output.content)
        self._retract(display_id_of(output.content))
        self._shorten(output, adds_up=False)

    def store_only(self, stream: int, data: bytes) -> None:
        """Store text that went to another place than the cell's screen, or was replaced there."""
        self._has_folded = True
        self._end_lines()
        self._direct(to_widget=True)
        self._written[stream] += len(data)
        for part, is_cut in _parts(data):
            self._append_lines(stream, part, is_cut=is_cut)
            self.parser.label_only(stream, part.removesuffix(b"\n").split(b"\n"))
            self._seal_if_full()

    def store_output_only(self, kind: str, content: dict[str, Any], size: int) -> None:
        """Store an output that is shown nowhere."""
        self._has_folded = True
        place = {"output_type": kind, "line": self.parser.number, "is_in_widget": True}
        self._pending_outputs.add(place | content, size)
        self.seal()

    def require_journal(self) -> None:
        """Text was written to a frame of an animation that may never be drawn."""
        self._has_folded = True

    def clear(self) -> None:
        """The user cleared the cell."""
        self._end_lines()
        self._pending_outputs.clear()
        self.cleared = Cleared(self.parser.number, self._pending_outputs.stored, *self._written)
        self._unflushed, self._full_texts = [0, 0], {}
        if self.recent_lines:
            self.recent_lines.clear(self.parser.number)
        self._long_lines = self._long_bytes = 0
        self.parser.restart(cleared=True)
        self.screen.clear()

    def restart(self) -> None:
        """The user has seen and answered what is drawn, so what follows is new to them."""
        self.parser.restart(cleared=False)
        self.screen.restart()

    def draw(
        self, now: float, why: DrawReason = DrawReason.RUNNING, may_redraw: MayRedraw | None = None
    ) -> list[Command]:
        """What to send to the reader. Without `may_redraw`, nothing is ever taken back."""
        pieces = self.screen.update(now, why, may_redraw)
        self._has_folded |= self.screen.has_summary
        if pieces and pieces[0] is Marker.CLEAR:
            self._has_folded = True
            self.seal()
        changes = self.screen.changes if self.screen.has_summary else None
        if changes != self._stored_changes:
            self._stored_changes = changes
            self._persist_if_needed()
            self.journal.add_screen(self.screen.in_sight if self.screen.has_summary else None)
        return pieces

    def finish(
        self,
        now: float = 0.0,
        may_redraw: MayRedraw | None = None,
        why: DrawReason = DrawReason.FINAL,
    ) -> list[Command]:
        """End the run, and draw it a last time. Text that comes later continues it."""
        self._end_lines()
        self.flush()
        return self.draw(now, why, may_redraw)

    def close(self, *, always_keep: bool = False, outcome: str = "") -> None:
        """Close the journal of a finished run, or drop it if the screen has everything."""
        if not (self.needs_journal or always_keep):
            self._pending_outputs.drop_unnamed()
            if self.journal.persisted:
                self.journal.discard()
            return
        if always_keep and not self.journal.persisted:
            self.journal.persist()
        self.seal(with_updates=True)
        self._pending_outputs.clear()
        ending: dict[str, Any] = {"lost_outputs": True} if self.journal.has_lost_outputs else {}
        if outcome:
            ending["outcome"] = outcome
        if self.journal.lost:  # the frames that described and counted its groups may be gone
            groups = self.parser.patterns.groups
            ending["groups"] = {group.id: self._stored(group) for group in groups}
            ending["counts"] = [group.count for group in groups]
            if self.screen.has_summary:
                self.journal.add_screen(self.screen.in_sight)
        self.journal.close(ending)

    def abandon(self) -> None:
        """End the run after a fault. Lines without labels get them when they are read."""
        if not self.journal.persisted:
            self.journal.persist()
        for stream in self.journal.open_streams():
            self.journal.break_line(stream)
        self.journal.seal(self.parser.labels[:0], {})
        with suppress(Exception):
            self.seal()
        self.journal.close({})

    def sync(self) -> None:
        """Make what was written survive a crash, if the journal is needed."""
        self._persist_if_needed()
        self._store_bounds()
        self._seal_if_full()
        if self._pending_outputs.size and self.screen.has_summary:
            self._pending_outputs.store(with_updates=False)
        self.journal.sync()

    def seal(self, *, with_updates: bool = False) -> None:
        """Make what was written readable."""
        self._persist_if_needed()
        self._store_bounds()
        labels = self.parser.take_labels()
        self.journal.seal(labels, self._changed_groups(), repeats=not self.parser.is_skimming)
        if self.recent_lines:
            self.recent_lines.add_labels(labels)
        if self.needs_journal:
            self._pending_outputs.store(with_updates=with_updates)

    def rows(self, groups: list[GroupState]) -> list[str]:
        """The summary's row for each of these groups."""
        leaders = block_leaders(groups)
        past_ceiling = self.screen.is_past_ceiling or self.transcript.past_ceiling
        return [row_of(group.root, leaders, past_ceiling=past_ceiling) for group in groups]

    def _header(self, rules: Rules) -> dict[str, Any]:
        keep, mute = ([rule.pattern for rule in each] for each in (self.keeps, self.mutes))
        return {**vars(rules), "keep": keep, "mute": mute}

    def _add_with_text(self, output: Output, said: str | None) -> bool:
        """Returns whether it is muted."""
        text = None if said is None else encode(said)
        if text is not None:
            self._append_lines(DISPLAY, text + b"\n")
        is_muted = self.parser.add_output(output, text).muted
        self._seal_if_full()
        return is_muted

    def _add_error(self, output: Output, traceback: list[str]) -> None:
        """One that has been shown before is text, which can fold."""
        if self.transcript.rules.tracebacks:
            output.short_traceback = shortened(traceback)
        text = "\n".join(traceback).rstrip()
        output.size = sum(map(len, output.short_traceback or traceback))
        has_shown = self.parser.has_shown(encode(text.rpartition("\n")[2]))
        self._add_with_text(output, text if has_shown and len(text) < _LONGEST_LINE * 10 else None)
        if output.short_traceback:
            self.has_traceback = True
            self.seal()
            if not has_shown:
                self.journal.add_traceback(without_escapes(text))

    def _shorten(self, output: Output, *, adds_up: bool = True) -> str | None:
        """If a text is past the ceiling, have it show only its ends, and return all of it."""
        data, rules = output.content.get("data", {}), self.transcript.rules
        lines, size = extent_of(data) or (0, 0)
        if adds_up and size > _LONGEST_LINE and data.keys() == {"text/plain"}:  # tables do not
            lines = self._long_lines = self._long_lines + lines
            size = self._long_bytes = self._long_bytes + size
        if lines <= rules.max_lines and size <= rules.max_bytes:
            return None
        whole = whole_text(data)
        output.short_text = start_and_end(rules.unmuted(whole))
        output.size, output.repeatable, self._has_folded = len(output.short_text), True, True
        return whole

    def _store_full_text(self, text: str, shown: str) -> Record:
        record = self.parser.begin_full_text(first_words(encode(shown).partition(b"\n")[0], 300))
        for run, is_muted in _by_muting(encode(text), self.transcript.rules):
            for part, is_cut in _parts(run + b"\n"):
                self._append_lines(DISPLAY, part, is_cut=is_cut)
                lines = part.count(b"\n") + is_cut
                self.parser.count_lines(record, lines, len(part), muted=is_muted)
                self._seal_if_full()
        return record

    def _retract(self, name: str) -> None:
        """A display has new content, so the summary must no longer count or quote the old."""
        if record := self._full_texts.pop(name, None):
            self.parser.retract(record)

    def _direct(self, *, to_widget: bool) -> None:
        """No line is part the cell's and part a widget's."""
        if to_widget != len(self.widget_edges) % 2:
            self._end_lines()
            self.widget_edges.append(self.parser.number)

    def _store_bounds(self) -> None:
        """Store which lines the cell does not contain, before any more of its text is stored."""
        if not self.journal.persisted:
            return
        if self.cleared != self._stored_cleared:
            self.journal.add_clear(self.cleared)
        if edges := self.widget_edges[self._stored_edges :]:
            self.journal.add_widget_edges(edges)
        self._stored_cleared, self._stored_edges = self.cleared, len(self.widget_edges)

    def _append_lines(self, stream: int, data: bytes, *, is_cut: bool = False) -> None:
        self.journal.append(stream, data)
        if is_cut:
            self.journal.break_line(stream)
        if self.recent_lines:
            self.recent_lines.add_text(self.parser.number, data + b"\n" * is_cut)

    def _seal_if_full(self) -> None:
        if self.journal.pending_bytes >= SEGMENT_BYTES:
            self.seal()

    def _end_lines(self) -> None:
        if self.recent_lines and (
            begun := [line.data for line in self.parser.open_lines if line.size]
        ):
            self.recent_lines.add_text(self.parser.number, b"\n".join([*begun, b""]))
        for stream in self.parser.finish():
            self.journal.break_line(stream)

    def _persist_if_needed(self) -> None:
        if not self.journal.persisted and self.needs_journal:
            self.journal.persist()

    def _changed_groups(self) -> dict[int, StoredGroup]:
        patterns = self.parser.patterns
        parsed = self.parser.number - (patterns.overflow.count if patterns.overflow else 0)
        if self.parser.is_skimming and parsed == self._parsed and not patterns.changed:
            return {}
        self._parsed = parsed
        rows = self.rows(patterns.groups)
        changed, patterns.changed = patterns.changed, set()
        if rows[: len(self._rows)] != self._rows:
            changed.update(id for id, row in enumerate(self._rows) if row != rows[id])
        self._rows = rows
        return {id: self._stored(patterns.groups[id]) for id in sorted(changed)}

    def _stored(self, group: GroupState) -> StoredGroup:
        pattern, joined = ("", group.root.id) if group.joined else (pattern_of(group), None)
        return StoredGroup(pattern, group.line.level, self._rows[group.id], joined)


def _field_with(text: str | None, data: dict[str, Any]) -> tuple[str, str] | None:
    """The MIME type whose value is `text`, and the newline that it may have after that."""
    for kind, value in data.items():
        if text is not None and isinstance(value, str) and value.startswith(text):
            if value[len(text) :] in ("", "\n"):
                return kind, value[len(text) :]
    return None


def _by_muting(text: bytes, rules: Rules) -> Iterator[tuple[bytes, bool]]:
    """Runs of lines, and whether each run is muted."""
    for is_muted, lines in groupby(
        text.split(b"\n") if rules.mute else [text],
        lambda line: bool(rules.mute) and rules.match(line)[1],
    ):
        yield b"\n".join(lines), is_muted


def _parts(data: bytes) -> Iterator[tuple[bytes, bool]]:
    """Runs of whole lines. A line too long for a page is cut, between words."""
    at = 0
    while at < len(data):
        if not (stop := data.rfind(b"\n", at, at + _LONGEST_LINE) + 1):
            stop = at + len(first_words(data[at : at + 4 * _LONGEST_LINE], _LONGEST_LINE))
        yield data[at:stop], data[stop - 1] != LF
        at = stop


def in_memory(rules: Rules) -> Recording:
    """A recording for text that is already in memory, so its journal needs no limit and no packing."""
    return Recording(rules, Journal("", None, Limits(in_memory=sys.maxsize, compression=0)))
