"""One cell's output while it is folded. Only the worker thread calls these methods."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

from ..catalog import CATALOG
from ..folding.screen import SUMMARY
from ..folding.terminal import decode, encode, redraws
from ..journal.writer import Journal
from ..recording import Recording
from ..view.displays import DisplayStreak
from .outlet import Header, Outbox, Outlet
from .plan import Plan
from .publisher import Publisher
from .quirks import add_to_history
from .stalls import watch
from .weave import Weave

TICK = 0.05
_BATCH = 0.1  # seconds that unflushed text waits for more
_PATIENCE = 0.2  # seconds that an unfinished line or traceback waits for the rest
_LATE_QUIET = 2.0  # seconds of silence that end the output which came after its cell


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
            self._draw(stream, now)
        self.outbox.send(stream)
        if (line.waiting or self.folder.holding) and not self.journal.kept:
            self.journal.keep()

    def settle(self, now: float) -> None:
        """Send all that is to be shown, ahead of another kind of output."""
        for stream, text in self.weave.release():
            self._feed(stream, text, now)
        self.folder.screen.advance(now)
        self.folder.settle()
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
                self._draw(stream, now)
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
        if self.folder.ledger.summary_placed:
            self.publisher.display(now)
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

    def _draw(self, stream: int, now: float) -> None:
        self.folder.screen.advance(now)
        self.folder.draw_open_line(stream, force=False)
        self._collect(now)

    def _collect(self, now: float) -> None:
        if not self.outbox:
            self._outbox_since = now
        output = self.folder.take_output()
        for place, (stream, data) in enumerate(output):
            if stream != SUMMARY:
                self.outbox.add(stream, decode(data))
            elif now >= self.publisher.next_update:  # else a cleared summary comes back later
                rest = [(own, decode(text)) for own, text in output[place + 1 :]]
                self._in_hand = rest + self._undecided()
                self.outbox.send()
                self.publisher.display(now)
                self._in_hand = None

    def _deliver(self, stream: int, text: str, header: Header) -> None:
        self._outlet.send_text(stream, text, header)
        add_to_history(self._shell, self.plan.count, self._outlet.streams[stream].name, text)

    def _update_summary(self, now: float) -> float:
        plan, publisher = self.plan, self.publisher
        if self.captured:
            return math.inf
        notice, delay = "", math.inf if plan.running else _LATE_QUIET / 2
        if self._outlet.is_live and (publisher.displayed or plan.rules.strict):
            notice, until_next = watch(plan, now, self._shell.user_global_ns)
            delay = min(delay, until_next)
        is_missing = not publisher.displayed and (notice or self.folder.ledger.summary_placed)
        if is_missing or publisher.is_stale(notice):
            if now < publisher.next_update and not publisher.changes_notice(notice):
                return publisher.next_update - now
            (publisher.display if is_missing else publisher.update)(now, notice)
        return delay
