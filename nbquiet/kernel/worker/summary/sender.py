"""Sends one cell's summary, as often as it changes and the browser can bear."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from nbquiet.core.summary import State, Summary
from nbquiet.kernel.any_thread.execution import Execution
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.any_thread.frontend_detection import Host, page_server_channel
from nbquiet.kernel.worker.sending.output_sender import OutputSender
from nbquiet.kernel.worker.summary.outputs import NOTHING, SummaryOutputs
from nbquiet.kernel.worker.summary.reload_widget import ReloadWidget
from nbquiet.kernel.worker.summary.saved_form import saved_form
from nbquiet.kernel.worker.summary.schedule import LATE_QUIET, Schedule
from nbquiet.kernel.worker.summary.stalls import watch
from nbquiet.recording.recording import Recording
from nbquiet.unpatched import json, time
from nbquiet.view import html
from nbquiet.view.live_push import LivePush
from nbquiet.view.text import summary_text

# Most runs of over so many lines in their first so many seconds end within a moment.
_BURST_LINES, _BURST_SECONDS = 5000, 2.0
_LOOK_AGAIN = 1.0  # An update that waits for the allowance is tried again after so many seconds.


class Phase(enum.Enum):
    RUNNING = enum.auto()
    ENDING = enum.auto()  # The next snapshot is the last.
    ENDED = enum.auto()  # The last snapshot has been sent, and the cell is still being finished.


class Ending(NamedTuple):
    size: int = 0
    needs_page_server: bool = False  # The notebook lacks some of the lines.


class SummarySender:
    def __init__(
        self,
        execution: Execution,
        frontend: Frontend,
        recording: Recording,
        sender: OutputSender,
        shell: Any,
    ) -> None:
        self._execution, self._frontend, self._shell = execution, frontend, shell
        self._recording, self._sender = recording, sender
        self.reload_widget: ReloadWidget | None = None
        if execution.cell.host is Host.LAB:
            self.reload_widget = ReloadWidget(frontend, execution, sender, recording.journal.id)
        can_push = frontend.is_live and (self.reload_widget or not self._is_private)
        self._push = LivePush(recording) if can_push else None
        self._schedule, self._phase, self.ending = Schedule(), Phase.RUNNING, Ending()
        self._sent: tuple[State, object] = State.RUNNING, None  # The last snapshot had these facts.
        self.note_clear()

    def note_clear(self) -> None:
        self.is_displayed = False
        run_id = self._recording.journal.id
        self._outputs = SummaryOutputs(self._execution, self._frontend, self._sender, run_id)

    def place(self, now: float, *, at_once: bool) -> None:
        """Display the summary where the core asks for it, or else have a last redraw put it there."""
        if self.is_displayed:  # It was displayed higher up, to report a stall.
            self._recording.request_final_redraw()
        elif self._phase is not Phase.RUNNING:
            self._sender.postpone(partial(self.display, now))
        elif at_once or now >= self._schedule.next_update:
            self.display(now)
        else:  # The user has just cleared a summary, so the next one comes later.
            self._recording.request_final_redraw()

    def display(self, now: float, state: State = State.RUNNING, notice: str = "") -> None:
        """Put the summary at the cell's current end, unless it is displayed already."""
        if self.is_displayed:
            return
        self.is_displayed = True
        host = self._execution.cell.host
        page_has_view = self._push and self._push.sent and host.has_page and not host.is_shared
        if self._phase is not Phase.RUNNING and not page_has_view:
            self._send_last(now)
        elif self._frontend.is_live:
            self._schedule.begin(now, pushes=not self._is_private)
            self.update(now, state, notice, self._outputs.send_anchor())

    def tick(self, now: float, catch_up: Callable[[], None]) -> float:
        """Send an update if one is due, after a call to `catch_up`. Returns how soon to look again."""
        execution, schedule, widget = self._execution, self._schedule, self.reload_widget
        state, notice, delay = State.RUNNING, "", math.inf
        if self._frontend.is_live and (self.is_displayed or execution.rules.strict):
            state, notice, delay = watch(execution, now, self._shell.user_global_ns)
        if not execution.running:
            delay = LATE_QUIET / 2
        schedule.earn(now, self._recording.journal.text_bytes)
        if self.is_displayed and widget and now >= widget.due:
            schedule.spend(widget.reopen(now, is_soon=schedule.has_plenty))
            schedule.note_page_may_join(now)
        if self.is_displayed:
            is_due = self._sent != self._facts(state, notice) or now >= schedule.heartbeat
        else:
            is_due = bool(notice) or self._recording.status().has_summary
        if is_due:
            # The start and the end of a stall or a prompt are worth an update at once.
            if not schedule.is_ready(now) and state is self._sent[0]:
                wait = min(schedule.next_update, self._next_sign_of_life) - now
                return wait if wait > 0 else _LOOK_AGAIN
            catch_up()
            (self.update if self.is_displayed else self.display)(now, state, notice)
        return min(delay, self._next_sign_of_life - now)

    def update(self, now: float, state: State, notice: str = "", also_sent: int = 0) -> None:
        self._sent = self._facts(state, notice)
        if not self._frontend.is_live:
            return
        began, outputs, journal = time.monotonic(), self._outputs, self._recording.journal
        if "anchor" in outputs.ids and not outputs.has_anchor:  # A thread writes to an ended cell.
            also_sent += outputs.send_anchor()
        if not (self._is_private or journal.is_only_copy):
            journal.protect(True)
        # A burst's charts and lines would take as long to send as the burst lasts.
        is_young = now - self._schedule.first_sent < _BURST_SECONDS
        is_burst = is_young and self._recording.status().lines > _BURST_LINES
        if is_burst:
            self._sent = state, None
        summary = self._recording.summary(running=True, with_charts=not is_burst).with_notice(
            notice
        )
        pushed = "" if is_burst else self._pushed(summary, now)
        size = self._send_running(summary, state, pushed) - len(pushed) + also_sent
        if self.reload_widget and summary.folds:
            self.reload_widget.begin(now)
        took, is_first = time.monotonic() - began, outputs.snapshots == 1
        self._schedule.note_update(now, size, took, folds=summary.folds, is_first=is_first)

    def may_end_again(self, now: float, quiet: float) -> bool:
        """Whether the output that came after the cell's end has paused for long enough."""
        return quiet > LATE_QUIET and now > self._schedule.next_ending

    def begin_ending(self) -> None:
        if self._frontend.is_live:
            self._phase = Phase.ENDING

    def move_to_end(self) -> None:
        """Have the last snapshot come as fresh output, for a host that may ignore updates."""
        if self.is_displayed and self._phase is Phase.ENDING:
            self._outputs.empty()
            self.note_clear()

    def finish(self, now: float) -> None:
        """Send the last snapshot, unless that has been done."""
        if self._phase is not Phase.ENDED:
            if self.is_displayed or (self._frontend.is_live and self._recording.needs_journal):
                self._send_last(now)
            else:
                self._recording.journal.protect(False)
        self._sent, self._phase = self._facts(State.RUNNING, ""), Phase.RUNNING
        if self.reload_widget:
            self.reload_widget.close()
        if not (
            self.reload_widget and self.reload_widget.count
        ):  # No page can ask for the outputs.
            self._sender.sent.let_go()

    @property
    def _is_private(self) -> bool:
        """Whether no display may hold a line, since an autosave takes whatever a display holds."""
        return not self._execution.settings.embed_kb

    @property
    def _next_sign_of_life(self) -> float:
        if not self.is_displayed:
            return math.inf
        due = max(self._schedule.heartbeat, self._schedule.next_update)
        return min(due, self.reload_widget.due) if self.reload_widget else due

    def _facts(self, state: State, notice: str) -> tuple[State, object]:
        status, journal = self._recording.status(), self._recording.journal
        written = status.lines if self._push and status.hidden_lines else 0
        hidden = status.hidden_lines, status.hidden_figures
        return state, (hidden, written, journal.problem, journal.lost, notice)

    def _send_last(self, now: float) -> None:
        self._phase, self._schedule.heartbeat = Phase.ENDED, math.inf
        recording, outputs = self._recording, self._outputs
        summary = recording.summary()
        if not self._frontend.is_live:
            text = summary_text(summary.with_remark("%quiet show has the rest"))
            outputs.send("snapshot", {"text/plain": text})
            return
        if self._push and self._push.sent and outputs.has_anchor:
            if pushed := self._pushed(
                summary, now, last=True
            ):  # The page may have no other source.
                self._send_running(summary, State.RUNNING, pushed)
        form = saved_form(self._execution, recording, self._sender.sent.drawn_part(), outputs)
        size = 0
        if self.is_displayed or form.snapshot.keys() - NOTHING.keys():
            size = outputs.send_form(form)
            self._schedule.note_ending(now, size)
        self.ending = Ending(size, needs_page_server=bool(summary.lines) and not form.has_lines)
        recording.journal.protect(not (form.is_whole or self._is_private))

    def _pushed(self, summary: Summary, now: float, *, last: bool = False) -> str:
        """The blocks of lines and charts that go with a running snapshot."""
        if not (self._push and summary.lines and now >= self._schedule.first_push):
            return ""
        schedule = self._schedule
        blocks = self._push.push(
            summary,
            now,
            last=last,
            with_charts=not schedule.is_in_debt,
            with_start=schedule.has_plenty,
        )
        if self.reload_widget and self._is_private:
            self.reload_widget.tell(blocks)
            schedule.spend(len(blocks))
            return ""
        return blocks

    def _send_running(self, summary: Summary, state: State, pushed: str) -> int:
        if summary.folds:
            summary = replace(summary, state=state, updated=time.strftime("%H:%M:%S"))
        channel = page_server_channel(self._execution.cell.host)
        fields = {"pager": channel, "sequence": str(self._outputs.snapshots)}
        if not self._push:
            fields["withheld"] = "true"
        self._outputs.snapshots += 1
        fields["silence"] = f"{self._schedule.promise_silence():.0f}"
        bundle = html.running_bundle(summary, pushed, **fields)
        self._schedule.spend(len(json.dumps(bundle)))
        return self._outputs.send("snapshot", bundle)
