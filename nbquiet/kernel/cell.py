"""One cell's output while it is folded. Only the worker thread calls these methods."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..catalog import CATALOG
from ..folding.policy import Rules
from ..folding.screen import SUMMARY
from ..folding.terminal import decode, encode, redraws
from ..journal.writer import Journal
from ..recording import Recording
from ..view.displays import DisplayStreak
from .outlet import Header, Outbox, Outlet
from .publisher import Publisher
from .quirks import add_to_history
from .stalls import stall_notice
from .weave import Weave

TICK = 0.05
_BATCH = 0.1  # seconds that unflushed text waits for more
_PATIENCE = 0.2  # seconds that an unfinished line or traceback waits for the rest
_LATE_QUIET = 2.0  # seconds of silence that end the output which came after its cell


@dataclass
class Plan:
    """How one execution is to be folded. It outlives the cell, for output that comes late."""

    header: Header
    rules: Rules
    directory: Path | None
    embed_bytes: int
    stall_seconds: float
    source: str | None = None  # while it runs, unless it began before nbquiet was loaded
    count: int = 0
    thread: int = 0
    folds: bool = True
    faulted: bool = False
    running: bool = False
    started: float = 0.0
    prompting: bool = False
    last_output: float = 0.0


class Cell:
    def __init__(self, plan: Plan, outlet: Outlet, shell: Any) -> None:
        self.plan, self._outlet, self._shell = plan, outlet, shell
        self.recording = Recording(plan.rules, Journal(f"In[{plan.count or ''}]", plan.directory))
        self.folder, self.journal = self.recording.folder, self.recording.journal
        self.publisher = Publisher(outlet, plan.header, self.recording)
        self.outbox = Outbox(plan.header, self._deliver)
        self.weave = Weave(plan.thread)
        self.displays = DisplayStreak()
        self.finished = False
        self.captured = False  # by an Output widget, which would swallow the summary
        self._in_hand: list[tuple[int, str]] | None = (
            None  # should a fault strike while it is folded
        )
        self._waiting_since: dict[int, tuple[int, float]] = {}  # by stream: a line's number and age
        self._outbox_since = 0.0
        self._listed = False

    @property
    def unsettled(self) -> bool:
        """Whether another output would have to wait for something here."""
        on_screen = any(line.size or line.on_screen for line in self.folder.screen.lines)
        return bool(self.outbox or self.weave.held or self.folder.holding or on_screen)

    def write(self, stream: int, text: str, now: float, *, spooled: bool) -> None:
        self.plan.last_output, self.plan.prompting, self.finished = now, False, False
        self._feed(stream, text, now, spooled=spooled)

    def can_defer(self, stream: int, data: bytes) -> bool:
        """Whether flushed text may wait in the journal. Writing threads ask, between steps."""
        if (
            not self.journal.kept
            or self.finished
            or self.captured
            or self.weave.held
            or self.outbox
        ):
            return False
        if self.folder.screen.lines[stream].size == 0 and self.folder.likely_folds(data):
            return True
        return self.folder.screen.is_thinning and 10 not in data and (13 in data or 8 in data)

    def flush(self, stream: int, writer: Hashable, now: float) -> None:
        """Have the text so far on its way to the screen, or in the journal."""
        for own, text in self.weave.release(writer=writer):
            self._feed(own, text, now)
        line = self.folder.screen.lines[stream]
        # In a flood, part of a line is most likely the start of one more line to fold.
        if line.waiting and (not self.folder.hidden_lines or line.on_screen or redraws(line.data)):
            self._draw(stream, now, force=False)
        self.outbox.send(stream)
        if (line.waiting or self.folder.holding) and not self.journal.kept:
            self.journal.keep()

    def settle(self, now: float) -> None:
        """Send all that is to be shown, ahead of another kind of output."""
        for stream, text in self.weave.release():
            self._feed(stream, text, now)
        self.folder.release()
        for stream, line in enumerate(self.folder.screen.lines):
            if line.waiting:
                self._draw(stream, now, force=True)
        self._collect(now)
        self.outbox.send()

    def display(self, text: str, now: float) -> bool:
        """Fold a text display, and say whether to show it."""
        self.plan.last_output, self.finished = now, False
        self.settle(now)
        show = self.recording.write_display(encode(text), protected=self.displays.add())
        self._collect(now)
        if show:
            self.folder.screen.interrupt()
        return show

    def tick(self, now: float) -> float:
        """Do what time has made due, and return how soon to do it again."""
        for stream, text in self.weave.overdue(now, now - self.plan.last_output):
            self._feed(stream, text, now)
        if self.folder.holding and now - self.plan.last_output > _PATIENCE:
            self.folder.release()
            self._collect(now)
        lines = self.folder.screen.lines
        for stream, line in enumerate(lines):
            if line.waiting and (line.on_screen or now - self._since(stream, now) >= _PATIENCE):
                self._draw(stream, now, force=False)
        if self.outbox and now - self._outbox_since >= _BATCH:
            self.outbox.send()
        self.store()
        if (
            not self.plan.running
            and now - self.plan.last_output > _LATE_QUIET
            and now > self.publisher.next_update
        ):
            self.finish(now)
            return math.inf
        delay = self._update_summary(now)
        busy = (
            self.outbox
            or self.weave.held
            or self.folder.holding
            or any(line.waiting for line in lines)
        )
        return TICK if busy else delay

    def store(self) -> None:
        if not self.finished:
            self.recording.sync()
        if not self._listed and self.recording.needs_journal:
            self._listed = True
            CATALOG.add(self.journal)

    def finish(self, now: float) -> None:
        if self.finished:
            return
        for stream, text in self.weave.release():
            self._feed(stream, text, now)
        self._in_hand = self._undecided()
        self.folder.screen.advance(now)
        self.recording.finish()
        self._in_hand = None
        self.finished = True
        self._collect(now)
        self.outbox.send()
        self.store()
        self.publisher.finish(now, self.plan.embed_bytes)

    def unsent(self) -> list[tuple[int, str, Header]]:
        """After a fault: all text that was neither sent nor folded."""
        texts = [*(self._in_hand or self._undecided()), *self.weave.release()]
        return self.outbox.take() + [(stream, text, self.plan.header) for stream, text in texts]

    def abandon(self, now: float) -> None:
        """After a fault: close the journal and the summary without asking more of the core."""
        if self.recording.needs_journal:
            CATALOG.add(self.journal)
            self.recording.abandon()
            self.publisher.finish(now, self.plan.embed_bytes)

    def _feed(self, stream: int, text: str, now: float, *, spooled: bool = False) -> None:
        self._in_hand = [*self._undecided(), (stream, text)]
        self.folder.screen.advance(now)
        self.recording.write(stream, encode(text), spooled=spooled)
        self._in_hand = None
        self._collect(now)

    def _undecided(self) -> list[tuple[int, str]]:
        return [(stream, decode(data)) for stream, data in self.folder.undecided() if data]

    def _since(self, stream: int, now: float) -> float:
        serial = self.folder.screen.lines[stream].serial
        if self._waiting_since.get(stream, (None,))[0] != serial:
            self._waiting_since[stream] = serial, now
        return self._waiting_since[stream][1]

    def _draw(self, stream: int, now: float, *, force: bool) -> None:
        screen = self.folder.screen
        if (
            not self.folder.holding
            and not self.folder.rules.match(bytes(screen.lines[stream].data[-4000:]))[1]
        ):
            screen.advance(now)
            screen.draw_open_line(stream, force=force)
            self._collect(now)

    def _collect(self, now: float) -> None:
        screen = self.folder.screen
        if not self.outbox:
            self._outbox_since = now
        if not screen.output:
            return
        output, screen.output = screen.output, []
        for place, (stream, data) in enumerate(output):
            if stream != SUMMARY:
                self.outbox.add(stream, decode(data))
            elif self.folder.hidden_lines:
                screen.output = output[place + 1 :]  # where `unsent` finds it
                self.outbox.send()
                self.publisher.display(now)
                screen.output = []

    def _deliver(self, stream: int, text: str, header: Header) -> None:
        self._outlet.send_text(stream, text, header)
        add_to_history(self._shell, self.plan.count, self._outlet.streams[stream].name, text)

    def _update_summary(self, now: float) -> float:
        plan, publisher = self.plan, self.publisher
        if self.folder.hidden_lines and self.folder.ledger.summary_placed and not self.captured:
            publisher.display(now)
        silent = now - plan.last_output
        watched = plan.running and plan.stall_seconds and (publisher.displayed or plan.rules.strict)
        watched = watched and self._outlet.is_live and not (plan.prompting or self.captured)
        notice = ""
        if watched and silent >= plan.stall_seconds:
            notice = stall_notice(silent, plan.thread, self._shell.user_global_ns)
            publisher.display(now, notice)
        if publisher.is_stale(notice) and not self.captured:
            if now < publisher.next_update and not publisher.changes_notice(notice):
                return publisher.next_update - now
            publisher.update(now, notice)
        if not plan.running:
            return _LATE_QUIET / 2
        if not watched:
            return math.inf
        return max(1.0, min(silent / 10, 60)) if notice else plan.stall_seconds - silent
