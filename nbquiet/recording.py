"""One run in the making: its text goes to the journal and through the core."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

from .folding.folder import Folder
from .folding.labels import DISPLAY
from .folding.policy import Rules
from .journal.writer import BLOCK_BYTES, Journal, Limits


class Recording:
    def __init__(self, rules: Rules, journal: Journal) -> None:
        self.folder = Folder(rules)
        self.journal = journal
        self.has_traceback = False
        for name, regexes in (("keep", rules.keep), ("mute", rules.mute)):
            journal.header[name] = [regex.pattern for regex in regexes]
        self._rows: list[str] = []  # each group's row, as last stored

    @property
    def needs_journal(self) -> bool:
        """Whether anything was written that the screen does not have."""
        return bool(self.folder.hidden_lines or self.folder.screen.thinned or self.has_traceback)

    def write(self, stream: int, data: bytes, *, spooled: bool = False) -> None:
        for start in range(0, len(data), BLOCK_BYTES):
            part = data[start : start + BLOCK_BYTES]
            self.journal.append(stream, part, spooled=spooled)
            self.folder.feed(stream, part)
            if self.journal.pending_bytes >= BLOCK_BYTES and not spooled:
                self.seal()

    def write_display(self, text: bytes, *, protected: bool) -> bool:
        """Record a display's text, and say whether the display is to be shown."""
        self.journal.append(DISPLAY, text + b"\n")
        return self.folder.feed_display(text, protected=protected)

    def add_traceback(self, text: str) -> None:
        self.has_traceback = True
        self.seal()
        self.journal.add_traceback(text)

    def sync(self) -> None:
        """Make what was written survive a crash, if the journal is kept."""
        if self.needs_journal and not self.journal.kept:
            self.journal.keep()
        if self.journal.pending_bytes >= BLOCK_BYTES:
            self.seal()
        self.journal.sync()

    def seal(self) -> None:
        """Make what was written readable."""
        if self.needs_journal and not self.journal.kept:
            self.journal.keep()
        self.journal.seal(self.folder.take_labels(), self._changed_groups())

    def finish(self, *, always_keep: bool = False) -> None:
        """End the run. Text that comes later continues it."""
        for stream in self.folder.finish():
            self.journal.break_line(stream)
        if not (self.needs_journal or always_keep):
            if self.journal.kept:
                self.journal.discard()
            return
        self.seal()
        ending: dict[str, Any] = {}
        if self.journal.lost:  # the frames that described and counted its groups may be gone
            tallies = self.folder.patterns.tallies
            ending["groups"] = {t.id: self.folder.describe(t) for t in tallies}
            ending["counts"] = [tally.count for tally in tallies]
        self.journal.close(ending)

    def abandon(self) -> None:
        """End the run after a fault. Lines without labels get them when they are read."""
        if not self.journal.kept:
            self.journal.keep()
        for stream in self.journal.open_streams():
            self.journal.break_line(stream)
        self.journal.seal(self.folder.ledger.take(0), {})
        with suppress(Exception):
            self.seal()
        self.journal.close({})

    def _changed_groups(self) -> dict[int, Any]:
        patterns = self.folder.patterns
        rows = [tally.row for tally in patterns.tallies]
        changed, patterns.changed = patterns.changed, set()
        if rows[: len(self._rows)] != self._rows:
            changed.update(i for i, row in enumerate(self._rows) if row != rows[i])
        self._rows = rows
        return {i: self.folder.describe(patterns.tallies[i]) for i in sorted(changed)}


def in_memory(rules: Rules) -> Recording:
    """A recording for text that is already in memory, so its journal needs no limit and no packing."""
    return Recording(rules, Journal("", None, Limits(in_memory=sys.maxsize, compression=0)))
