"""Sends one cell's summary, as often as it changes and the browser can bear."""

from __future__ import annotations

import math
import os
import time
from time import monotonic
from typing import Any

from ..core.folds import hidden_figures, hidden_lines
from ..recording import Recording
from ..view import html
from ..view.embedding import log_if_it_may_fit
from ..view.feed import Feed, charts_field
from ..view.saving import Saving, home_of
from ..view.summary import State, Summary, summarize
from ..view.text import summary_text
from .beacon import Beacon
from .hosts import Host
from .outlet import Outlet
from .plan import Plan

CHANNEL = os.urandom(6).hex()  # by which a summary finds this kernel's pager

_FASTEST, _SETTLED, _LONGEST_GAP = 0.25, 2.0, 5.0  # seconds between updates
_SETTLING = 20  # the gap grows by a second for each this many seconds of the run
_BYTES_A_SECOND = 1_000  # of snapshots in a long run; with the tab closed, the server stores them
_HEARTBEAT = 15.0  # seconds; static/view.js has lost contact when two are missed
_FIRST_PUSH = 1.0  # seconds; a cell that ends sooner brings its log with its last snapshot
_EARLY, _TORRENT = 2.0, 5000  # seconds, and lines by then
_WIDGET_LOADS = 1.0  # seconds
_LATE_BYTES_A_SECOND = 40_000
_LAST = object()


class Publisher:
    def __init__(self, outlet: Outlet, plan: Plan, recording: Recording) -> None:
        self._outlet, self._plan, self._recording = outlet, plan, recording
        self._run_id = recording.journal.id
        self.beacon = Beacon(outlet, plan, self._run_id) if plan.host is Host.LAB else None
        # An autosave takes whatever a display holds.
        self._is_private = not plan.embed_bytes
        can_push = outlet.is_live and (self.beacon or not self._is_private)
        self._feed = Feed(recording) if can_push else None
        self.displayed = False  # and not cleared since
        self.needs_pager = False
        self.charts = ""  # of the last snapshot
        self.next_update = 0.0
        self.has_ended = False  # so the next snapshot is the last
        self._ids: dict[str, str] = {}  # of the displays, by their role
        self._has_anchor = False  # that a running snapshot can go to
        self._endings = 0
        self._sequence = 0
        self._sent: object = None
        self._state = State.RUNNING
        self._first_sent = 0.0
        self._heartbeat = self._first_push = math.inf

    @property
    def next_sign_of_life(self) -> float:
        """When to send something, though nothing has changed."""
        if not self.displayed:
            return math.inf
        return min(
            max(self._heartbeat, self.next_update), self.beacon.due if self.beacon else math.inf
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
        self.displayed, self._ids, self._sequence, self._has_anchor = True, {}, 0, False
        if self.has_ended and not (
            self._feed and self._feed.sent and self._plan.host.has_page
        ):  # no page has a view to keep
            self._send_last(now)
        elif self._outlet.is_live:
            if not self._first_sent:
                self._first_sent = now
                self._first_push = math.inf if self._is_private else now + _FIRST_PUSH
            self.update(now, state, notice, self._send_anchor())

    def move_to_end(self) -> None:
        """For a host that may ignore updates: the last snapshot is to come as fresh output."""
        if self.displayed and self._sent is not _LAST and self._outlet.is_live:
            self._send("snapshot", {"text/plain": "⋮ (the summary is below)"}, is_ours=False)
            if "anchor" in self._ids:
                self._send("anchor", {"text/plain": ""})
            self.displayed = False

    def keep_in_touch(self, now: float) -> None:
        if self.displayed and self.beacon and now >= self.beacon.due:
            self.beacon.flash(now)
            self._first_push = min(self._first_push, now + _WIDGET_LOADS)
            self._heartbeat = now + _WIDGET_LOADS  # a page that has just joined needs a snapshot

    def update(self, now: float, state: State, notice: str = "", also_sent: int = 0) -> None:
        self._sent, self._state = self._facts(state, notice), state
        if not self._outlet.is_live:
            return
        began = monotonic()
        if (
            "anchor" in self._ids and not self._has_anchor
        ):  # a thread writes to a cell that has ended
            also_sent += self._send_anchor()
        # Most torrents end within a moment, and their charts and lines would take as long to send.
        is_early = now - self._first_sent < _EARLY and self._recording.parser.number > _TORRENT
        summary = summarize(self._recording, running=True, with_charts=not is_early)
        self._sent = None if is_early else self._sent
        summary.notices += [notice] if notice else []
        pushed = {} if is_early else self._push(summary, now)
        size = self._send_running(summary, state, pushed) - sum(map(len, pushed.values()))
        if self.beacon and summary.folds:
            self.beacon.begin(now)
        gap = min(
            (now - self._first_sent) / _SETTLING,
            max(_SETTLED, (size + also_sent) / _BYTES_A_SECOND),
            _LONGEST_GAP,
        )
        self.next_update = now + max(_FASTEST, gap, 20 * (monotonic() - began))
        self._heartbeat = now + _HEARTBEAT if summary.folds else math.inf
        if now < self._first_push:
            self._heartbeat = min(self._heartbeat, self._first_push)

    def finish(self, now: float) -> None:
        """Send the last snapshot."""
        if self.displayed and self._sent is not _LAST:
            self._send_last(now)
        self._sent, self.has_ended = self._facts(State.RUNNING, ""), False
        if self.beacon:
            self.beacon.close()

    def _send_last(self, now: float) -> None:
        plan, summary = self._plan, summarize(self._recording)
        self._sent, self._heartbeat = _LAST, math.inf
        if not self._outlet.is_live:
            summary.remarks.append("%quiet show has the rest")
            self._send("snapshot", {"text/plain": summary_text(summary)})
            return
        if self._feed and self._feed.sent and self._has_anchor:  # the page may have no other way
            if pushed := self._push(summary, now, last=True):
                self._send_running(summary, State.RUNNING, pushed)
        summary.state, summary.updated = plan.outcome, ""
        form = self._saving(summary).best()
        self.needs_pager = bool(summary.lines) and not form.has_log
        self.charts = charts_field(summary) if self._is_private else ""
        if form.script and "anchor" not in self._ids:
            self._send("anchor", form.script)
        self._send("snapshot", form.snapshot)
        if self._has_anchor or (form.script and self._endings):
            self._send("anchor", form.script or {"text/plain": ""})
        # A thread may end a cell again and again, and each ending has the whole log.
        rate = max(_LATE_BYTES_A_SECOND / 2**self._endings, _BYTES_A_SECOND)
        self.next_update, self._has_anchor = now + form.size / rate, False
        self._endings = min(self._endings + 1, 10)

    def _saving(self, summary: Summary) -> Saving:
        plan, recording = self._plan, self._recording
        saving = Saving(summary, pager=self._pager, is_private=self._is_private, may_leave_log=True)
        saving.with_latex = plan.host is not Host.CONSOLE
        if summary.lines:
            summary.home, saving.most = home_of(recording.journal), plan.embed_bytes
            if recording.journal.path and not self._is_private:
                summary.advice += " There, nbquiet pack puts them in a notebook."
            saving.log = log_if_it_may_fit(recording.journal, plan.embed_bytes)
            saving.streams = list(map(bytes, recording.screen.sent))
        return saving

    @property
    def _pager(self) -> str:
        return CHANNEL if self._plan.host in (Host.LAB, Host.COLAB) else ""

    def _facts(self, state: State, notice: str) -> object:
        recording = self._recording
        hidden = hidden_lines(recording.transcript, recording.screen)
        written = recording.parser.number if self._feed and hidden else 0
        figures, journal = hidden_figures(recording.transcript, recording.screen), recording.journal
        return hidden, figures, written, journal.problem, journal.lost, state, notice

    def _push(self, summary: Summary, now: float, *, last: bool = False) -> dict[str, str]:
        """The fields that go with the snapshot."""
        if not (self._feed and summary.lines and now >= self._first_push):
            return {}
        fields = self._feed.push(summary, now, last=last)
        if self.beacon and self._is_private:
            self.beacon.tell(fields)
            return {}
        return fields

    def _send_running(self, summary: Summary, state: State, pushed: dict[str, str]) -> int:
        if summary.folds:
            summary.state, summary.updated = state, time.strftime("%H:%M:%S")
        fields = {"pager": self._pager, "sequence": str(self._sequence), **pushed}
        if not self._feed:
            fields["withheld"] = "true"
        self._sequence += 1
        return self._send("snapshot", html.running_bundle(summary, **fields))

    def _send_anchor(self) -> int:
        self._has_anchor = True
        return self._send("anchor", html.anchor_bundle(self._run_id))

    def _send(self, role: str, bundle: dict[str, str], *, is_ours: bool = True) -> int:
        """The first message of each role displays it, and the others update it."""
        kind = "update_display_data" if role in self._ids else "display_data"
        private = {"private": True} if self._is_private else {}
        content: dict[str, Any] = {
            "data": bundle,
            "metadata": html.metadata(self._run_id, role=role if is_ours else "mark", **private),
            "transient": {"display_id": self._ids.setdefault(role, os.urandom(8).hex())},
        }
        self._outlet.send(kind, content, self._plan.header)
        return sum(len(text.encode()) for text in bundle.values())
