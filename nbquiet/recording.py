"""One run in the making. The kernel, `clean`, `fold()` and `nbquiet fold` all drive this object.

Give it text and outputs as they come, and ask it to `draw` whenever the reader should see more.
Its text goes to the journal before the core sees it, and so does all that a redraw erases.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

from .core.groups import Group, StoredGroup
from .core.labels import DISPLAY
from .core.parser import Parser
from .core.records import Output
from .core.rows import block_leaders, row_of
from .core.rules import Rules
from .core.screen import MayRedraw, Moment, Piece, Screen, Signal
from .core.wording import pattern_of
from .journal.backlog import Backlog
from .journal.writer import SEGMENT_BYTES, Journal, Limits
from .text.displays import WIDGET, text_of
from .text.errors import shortened
from .text.terminal import encode, without_escapes


class Recording:
    def __init__(self, rules: Rules, journal: Journal, *, summary_comes_last: bool = False) -> None:
        self.parser = Parser(rules)
        self.transcript = self.parser.transcript
        self.screen = Screen(self.parser, summary_comes_last=summary_comes_last)
        self.journal = journal
        self.backlog: Backlog | None = None  # if a page is to be sent the lines
        self.has_traceback = False
        for name, regexes in (("keep", rules.keep), ("mute", rules.mute)):
            journal.header[name] = [regex.pattern for regex in regexes]
        self._has_folded = False
        self._rows: list[str] = []  # each group's row, as last stored
        self._stored_changes: int | None = None  # the screen's, or None if all is in sight

    @property
    def needs_journal(self) -> bool:
        """Whether anything was written that the screen does not have."""
        thinned = self.screen.pens.thinned or self.parser.patterns.frames
        return bool(self._has_folded or self.transcript.forgetful or thinned or self.has_traceback)

    def write(self, stream: int, data: bytes, *, spooled: bool = False) -> None:
        for start in range(0, len(data), SEGMENT_BYTES):
            part = data[start : start + SEGMENT_BYTES]
            self.journal.append(stream, part, spooled=spooled)
            if self.backlog and 10 in part:
                begun = bytes(self.parser.open_lines[stream].data)
                self.backlog.add_text(self.parser.number, begun + part)
            self.parser.feed(stream, part)
            if self.journal.pending_bytes >= SEGMENT_BYTES and not spooled:
                self.seal()

    def add(self, output: Output) -> None:
        """Take a display, a result or an error."""
        content, text = output.content, None
        output.takes_caption = WIDGET not in content.get("data", ())
        if output.kind == "display_data" and not content.get("transient"):
            if (said := text_of(content["data"])) is not None:
                text = encode(said)
                self.journal.append(DISPLAY, text + b"\n")
                if self.backlog:
                    self.backlog.add_text(self.parser.number, text + b"\n")
        elif content.get("traceback") and self.transcript.rules.tracebacks:
            output.short_traceback = shortened(content["traceback"])
        self.parser.add_output(output, text)
        if output.short_traceback:
            self.has_traceback = True
            self.seal()
            self.journal.add_traceback(without_escapes("\n".join(content["traceback"])))

    def clear(self) -> None:
        """The user cleared the cell."""
        self._end_lines()
        self.parser.restart(cleared=True)
        self.screen.clear()

    def restart(self) -> None:
        """The user has seen and answered what is drawn, so what follows is new to them."""
        self.parser.restart(cleared=False)
        self.screen.restart()

    def draw(
        self, now: float, moment: Moment = Moment.RUNNING, may_redraw: MayRedraw | None = None
    ) -> list[Piece]:
        """What to send to the reader. Without `may_redraw`, nothing is ever taken back."""
        pieces = self.screen.update(now, moment, may_redraw)
        self._has_folded |= self.screen.has_summary
        if pieces and pieces[0] is Signal.CLEAR:
            self._has_folded = True
            self.seal()
            for piece in pieces:
                if isinstance(piece, Output) and not piece.journaled:
                    self.journal.add_output(piece.kind, piece.content)
                    piece.journaled = True
        changes = self.screen.changes if self.screen.has_summary else None
        if changes != self._stored_changes:
            self._stored_changes = changes
            self._persist_if_needed()
            self.journal.add_screen(self.screen.in_sight if self.screen.has_summary else None)
        return pieces

    def finish(
        self, now: float = 0.0, may_redraw: MayRedraw | None = None, moment: Moment = Moment.FINAL
    ) -> list[Piece]:
        """End the run, and draw it a last time. Text that comes later continues it."""
        self._end_lines()
        return self.draw(now, moment, may_redraw)

    def close(self, *, always_keep: bool = False) -> None:
        """Close the journal of a finished run, or drop it if the screen has everything."""
        if not (self.needs_journal or always_keep):
            if self.journal.persisted:
                self.journal.discard()
            return
        if always_keep and not self.journal.persisted:
            self.journal.persist()
        self.seal()
        ending: dict[str, Any] = {}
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
        if self.journal.pending_bytes >= SEGMENT_BYTES:
            self.seal()
        self.journal.sync()

    def seal(self) -> None:
        """Make what was written readable."""
        self._persist_if_needed()
        labels = self.parser.take_labels()
        self.journal.seal(labels, self._changed_groups())
        if self.backlog:
            self.backlog.add_labels(labels)

    def rows(self, groups: list[Group]) -> list[str]:
        """The summary's row for each of these groups."""
        leaders, past_ceiling = block_leaders(groups), self.screen.is_past_ceiling
        return [row_of(group.root, leaders, past_ceiling=past_ceiling) for group in groups]

    def _end_lines(self) -> None:
        if self.backlog and (begun := [line.data for line in self.parser.open_lines if line.size]):
            self.backlog.add_text(self.parser.number, b"\n".join([*begun, b""]))
        for stream in self.parser.finish():
            self.journal.break_line(stream)

    def _persist_if_needed(self) -> None:
        if not self.journal.persisted and self.needs_journal:
            self.journal.persist()

    def _changed_groups(self) -> dict[int, StoredGroup]:
        patterns = self.parser.patterns
        rows = self.rows(patterns.groups)
        changed, patterns.changed = patterns.changed, set()
        if rows[: len(self._rows)] != self._rows:
            changed.update(id for id, row in enumerate(self._rows) if row != rows[id])
        self._rows = rows
        return {id: self._stored(patterns.groups[id]) for id in sorted(changed)}

    def _stored(self, group: Group) -> StoredGroup:
        pattern, joined = ("", group.root.id) if group.joined else (pattern_of(group), None)
        return StoredGroup(pattern, group.line.level, self._rows[group.id], joined)


def in_memory(rules: Rules) -> Recording:
    """A recording for text that is already in memory, so its journal needs no limit and no packing."""
    return Recording(rules, Journal("", None, Limits(in_memory=sys.maxsize, compression=0)))
