"""Sends one cell's summary, as often as it changes and the browser can bear."""

from __future__ import annotations

import math
import os
import time
from dataclasses import replace
from time import monotonic
from typing import Any

from nbquiet.core.summarize.build import State, Summary, summarize
from nbquiet.core.summarize.hidden_records import hidden_figures, hidden_lines
from nbquiet.journal import store
from nbquiet.journal.index import Index
from nbquiet.journal.only_copies import ONLY_COPIES
from nbquiet.kernel.any_thread.execution import Execution
from nbquiet.kernel.any_thread.frontend import Frontend
from nbquiet.kernel.any_thread.hosts import Host
from nbquiet.kernel.worker.summary.reload_widget import ReloadWidget
from nbquiet.notebook.contents.drawn_part import Drawn
from nbquiet.notebook.contents.model import END
from nbquiet.notebook.contents.replay import Replay
from nbquiet.notebook.saving import carriers
from nbquiet.notebook.saving.forms import FormChooser, SavedForm, Sent
from nbquiet.notebook.saving.hidden_part import Copies, HiddenPartWriter, Limits
from nbquiet.recording.recording import Recording
from nbquiet.view import html
from nbquiet.view.live_push import LivePush, charts_block
from nbquiet.view.text import summary_text

CHANNEL = os.urandom(6).hex()  # by which a summary finds this kernel's pager

_FASTEST, _SETTLED, _LONGEST_GAP = 0.25, 2.0, 5.0  # seconds between updates
_SETTLING = 20  # the gap grows by a second for each this many seconds of the run
_BYTES_A_SECOND = 1_000  # of snapshots in a long run; with the tab closed, the server stores them
_HEARTBEAT = 15.0  # seconds; static/view.js has lost contact when two are missed
_FIRST_PUSH = 1.0  # seconds; a cell that ends sooner brings its log with its last snapshot
_EARLY, _TORRENT = 2.0, 5000  # seconds, and lines by then
_WIDGET_LOADS = 1.0  # seconds
_LATE_BYTES_A_SECOND = 40_000
_FIRST_ENDING = 100_000  # A first ending counts for at most so many bytes, since it is sent once.
_SAVED_OUTPUTS = 32_000_000  # bytes
_NOTHING = {"text/plain": ""}
_LAST = object()


class SummarySender:
    def __init__(self, frontend: Frontend, execution: Execution, recording: Recording) -> None:
        self._frontend, self._execution, self._recording = frontend, execution, recording
        self._run_id = recording.journal.id
        self.reload_widget = (
            ReloadWidget(frontend, execution, self._run_id) if execution.host is Host.LAB else None
        )
        # An autosave takes whatever a display holds.
        self._is_private = not execution.embed_bytes
        can_push = frontend.is_live and (self.reload_widget or not self._is_private)
        self._feed = LivePush(recording) if can_push else None
        self.note_clear()
        self.needs_page_server = False
        self.saved_size = 0  # The last ending sent this many bytes.
        self.charts = ""  # of the last snapshot
        self.next_update = self.next_ending = 0.0
        self.has_ended = False  # so the next snapshot is the last
        self._endings = 0
        self._sent: object = None
        self._state = State.RUNNING
        self._first_sent = 0.0
        self._heartbeat = self._first_push = math.inf

    def note_clear(self) -> None:
        self.drawn = Drawn()
        self._forget_displays()

    def _forget_displays(self) -> None:
        self.displayed = False
        self._ids: dict[str, str] = {}  # Each slot has a display id. Its first word is its role.
        self._carried: dict[str, int] = {}  # Each carrier's slot has a hash of what it holds.
        self._large_log: Sent | None = None
        self._has_anchor = False  # that a running snapshot can go to
        self._sequence = 0

    @property
    def next_sign_of_life(self) -> float:
        """When to send something, though nothing has changed."""
        if not self.displayed:
            return math.inf
        return min(
            max(self._heartbeat, self.next_update),
            self.reload_widget.due if self.reload_widget else math.inf,
        )

    def is_stale(self, now: float, state: State, notice: str) -> bool:
        return self.displayed and (
            self._sent != self._facts(state, notice) or now >= self._heartbeat
        )

    def changes_state(self, state: State) -> bool:
        """A stall or a prompt has begun or ended, which is worth an update at once."""
        return state is not self._state

    def display(self, now: float, state: State = State.RUNNING, notice: str = "") -> None:
        """Put the summary at the cell's current end, unless it has a place."""
        if self.displayed:
            return
        self.displayed = True
        if self.has_ended and not (
            self._feed and self._feed.sent and self._execution.host.has_page
        ):  # no page has a view to keep
            self._send_last(now)
        elif self._frontend.is_live:
            if not self._first_sent:
                self._first_sent = now
                self._first_push = math.inf if self._is_private else now + _FIRST_PUSH
            self.update(now, state, notice, self._send_anchor())

    def move_to_end(self) -> None:
        """For a host that may ignore updates: the last snapshot is to come as fresh output."""
        if self.displayed and self._sent is not _LAST and self._frontend.is_live:
            self._send("snapshot", {"text/plain": "⋮ (the summary is below)"}, is_ours=False)
            for slot in self._ids.keys() - {"snapshot"}:
                self._send(slot, _NOTHING)
            self._forget_displays()

    def keep_in_touch(self, now: float) -> None:
        if self.displayed and self.reload_widget and now >= self.reload_widget.due:
            self.reload_widget.reopen(now)
            self._first_push = min(self._first_push, now + _WIDGET_LOADS)
            self._heartbeat = now + _WIDGET_LOADS  # a page that has just joined needs a snapshot

    def update(self, now: float, state: State, notice: str = "", also_sent: int = 0) -> None:
        self._sent, self._state = self._facts(state, notice), state
        if not self._frontend.is_live:
            return
        began = monotonic()
        is_resumed = "anchor" in self._ids and not self._has_anchor  # A thread writes to the cell.
        if is_resumed and "anchor" not in self._carried:  # A carrier serves as an anchor too.
            also_sent += self._send_anchor()
        self._has_anchor = "anchor" in self._ids
        if not (self._is_private or self._recording.journal.is_only_copy):
            self._recording.journal.protect(True)
        # Most torrents end within a moment, and their charts and lines would take as long to send.
        is_early = now - self._first_sent < _EARLY and self._recording.parser.number > _TORRENT
        summary = summarize(self._recording, running=True, with_charts=not is_early)
        self._sent = None if is_early else self._sent
        summary.notices += [notice] if notice else []
        pushed = "" if is_early else self._push(summary, now)
        size = self._send_running(summary, state, pushed) - len(pushed)
        if self.reload_widget and summary.folds:
            self.reload_widget.begin(now)
        gap = min(
            (now - self._first_sent) / _SETTLING,
            max(_SETTLED, (size + also_sent) / _BYTES_A_SECOND),
            _LONGEST_GAP,
        )
        self.next_update = now + max(_FASTEST, gap, 20 * (monotonic() - began))
        self._heartbeat = now + _HEARTBEAT if summary.folds else math.inf
        if now < self._first_push:
            self._heartbeat = min(self._heartbeat, self._first_push)
        if self._sequence == 1 and summary.folds:  # Only a second one shows that it was not saved.
            self._heartbeat = min(self._heartbeat, now + _FASTEST)

    def finish(self, now: float) -> None:
        """Send the last snapshot."""
        is_due = self._sent is not _LAST
        if is_due and (
            self.displayed or (self._frontend.is_live and self._recording.needs_journal)
        ):
            self._send_last(now)
        elif is_due:
            self._recording.journal.protect(False)
        self._sent, self.has_ended = self._facts(State.RUNNING, ""), False
        if self.reload_widget:
            self.reload_widget.end()

    def _send_last(self, now: float) -> None:
        execution, summary = self._execution, summarize(self._recording)
        self._sent, self._heartbeat = _LAST, math.inf
        if not self._frontend.is_live:
            summary.remarks.append("%quiet show has the rest")
            self._send("snapshot", {"text/plain": summary_text(summary)})
            return
        if self._feed and self._feed.sent and self._has_anchor:  # the page may have no other way
            if pushed := self._push(summary, now, last=True):
                self._send_running(summary, State.RUNNING, pushed)
        summary.state, summary.updated = execution.outcome, ""
        form = self._form(summary)
        self.needs_page_server = bool(summary.lines) and not form.has_lines
        self.charts = charts_block(summary) if self._is_private else ""
        if self.displayed or form.snapshot.keys() - _NOTHING.keys():
            size = self.saved_size = self._send_form(form)
            # A thread may end a cell again and again.
            rate = max(_LATE_BYTES_A_SECOND / 2**self._endings, _BYTES_A_SECOND)
            self.next_ending = now + (size if self._endings else min(size, _FIRST_ENDING)) / rate
            self._endings = min(self._endings + 1, 10)
        self._recording.journal.protect(not (form.is_whole or self._is_private))

    def _form(self, summary: Summary) -> SavedForm:
        execution, journal = self._execution, self._recording.journal
        chooser = FormChooser(
            summary, self._pager, execution.host is not Host.CONSOLE, earlier=self._large_log
        )
        summary.home = (
            "only on the machine that ran it" if journal.path else "only in the kernel's memory"
        )
        if self._is_private or not self._recording.needs_journal:
            until = time.localtime(time.time() + store.MOST_DAYS * 24 * 3600)
            expiry = f", until {time.strftime('%Y-%m-%d', until)}" if journal.path else ""
            summary.home = f"log {summary.home}{expiry}"
            return replace(chooser.without_log(), is_whole=not self._recording.needs_journal)
        if journal.path:
            summary.advice += " There, nbquiet pack puts them in the notebook."
        hidden = HiddenPartWriter(
            Replay(Index(journal.reader())),
            self.drawn,
            summary,
            Limits(execution.embed_bytes, _SAVED_OUTPUTS),
            self._large_log.lines if self._large_log else END,
        )
        log = hidden.log(Copies.ALL if summary.folds else Copies.NONE)
        if not (summary.folds or self._ids) and hidden.adds_nothing(log):
            return SavedForm(_NOTHING, is_whole=True)
        if journal.path and not hidden.is_whole(log):
            ONLY_COPIES.add(journal.path, execution.names)
        if summary.folds and (notice := ONLY_COPIES.notice()):
            summary.notices.append(notice)
        form = chooser.with_log(hidden, log)
        self._large_log = form.sent
        return form

    def _send_form(self, form: SavedForm) -> int:
        """The first script takes the anchor's place, which is among the outputs that a page draws."""
        places = enumerate(form.carriers, form.kept_parts)
        slots = {carriers.slot_of(place, each): each for place, each in places}
        hashes = dict(list(self._carried.items())[: form.kept_parts])
        hashes |= {slot: hash(tuple(map(str, bundle.values()))) for slot, bundle in slots.items()}
        unused = self._carried.keys() | ({"anchor"} if self._has_anchor else set())
        unused |= self._ids.keys() & {"log"}
        due = dict.fromkeys(unused - hashes.keys(), _NOTHING) | {
            slot: bundle
            for slot, bundle in slots.items()
            if hashes[slot] != self._carried.get(slot)
        }
        # A live view gives up its anchor only once it has the last snapshot.
        last = {"anchor": due.pop("anchor")} if "anchor" in due and "anchor" in self._ids else {}
        is_seen = "snapshot" in self._ids or "text/html" in form.snapshot
        due |= {"snapshot" if is_seen else "log": form.snapshot} | last
        self._frontend.limit.await_room(len(due))
        self._carried, self._has_anchor = hashes, False
        return sum(self._send(slot, bundle) for slot, bundle in due.items())

    @property
    def _pager(self) -> str:
        return CHANNEL if self._execution.host in (Host.LAB, Host.COLAB) else ""

    def _facts(self, state: State, notice: str) -> object:
        recording = self._recording
        hidden = hidden_lines(recording.transcript, recording.screen)
        written = recording.parser.number if self._feed and hidden else 0
        figures, journal = hidden_figures(recording.transcript, recording.screen), recording.journal
        return hidden, figures, written, journal.problem, journal.lost, state, notice

    def _push(self, summary: Summary, now: float, *, last: bool = False) -> str:
        """The blocks that go with the snapshot."""
        if not (self._feed and summary.lines and now >= self._first_push):
            return ""
        blocks = self._feed.push(summary, now, last=last)
        if self.reload_widget and self._is_private:
            self.reload_widget.tell(blocks)
            return ""
        return blocks

    def _send_running(self, summary: Summary, state: State, pushed: str) -> int:
        if summary.folds:
            summary.state, summary.updated = state, time.strftime("%H:%M:%S")
        fields = {"pager": self._pager, "sequence": str(self._sequence)}
        if not self._feed:
            fields["withheld"] = "true"
        self._sequence += 1
        return self._send("snapshot", html.running_bundle(summary, pushed, **fields))

    def _send_anchor(self) -> int:
        self._has_anchor = True
        return self._send("anchor", html.anchor_bundle(self._run_id))

    def _send(self, slot: str, bundle: dict[str, Any], *, is_ours: bool = True) -> int:
        """The first message for each slot displays it, and the others update it."""
        kind = "update_display_data" if slot in self._ids else "display_data"
        if kind == "display_data":
            self.drawn.interrupt()
        private = {"private": True} if self._is_private else {}
        role = slot.split()[0] if is_ours else "mark"
        content: dict[str, Any] = {
            "data": bundle,
            "metadata": html.metadata(self._run_id, role=role, **private),
            "transient": {"display_id": self._ids.setdefault(slot, os.urandom(8).hex())},
        }
        self._frontend.send(kind, content, self._execution.header)
        return sum(len(str(value)) for value in bundle.values())
