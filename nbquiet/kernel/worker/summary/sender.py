"""Sends one cell's summary with its log so far, as often as it changes and the browser can bear."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any

from nbquiet.core.summary import State, Summary
from nbquiet.journal import store
from nbquiet.journal.store import ONLY_COPIES
from nbquiet.kernel.any_thread.compat import Host
from nbquiet.kernel.any_thread.execution import Execution, Stage
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.worker.sending.output_sender import OutputSender
from nbquiet.kernel.worker.summary.reload_widget import ReloadWidget
from nbquiet.kernel.worker.summary.schedule import FRUGAL, LATE_QUIET, USUAL, Schedule
from nbquiet.kernel.worker.summary.stalls import watch
from nbquiet.notebook import carriers
from nbquiet.notebook.carriers import Carrier
from nbquiet.notebook.forms import LARGEST_PLAIN, Form, FormWriter, is_all_drawn
from nbquiet.packed_log.line_pages import PAGE_BYTES
from nbquiet.recording.recording import Recording
from nbquiet.series.progress import Pace
from nbquiet.text.saved_outputs import Bundle
from nbquiet.unpatched import json, os, time
from nbquiet.view import html
from nbquiet.view.escaping import visible
from nbquiet.view.text import summary_text

_MOVED = "⋮ (the summary is below)"
_UNSEEN = f'{html.OPENING}moved"></div>'
# Most runs of over so many lines in their first so many seconds end within a moment.
_BURST_LINES, _BURST_SECONDS = 5000, 1.0
_SIGN_OF_LIFE = 20.0  # A headless log gets a line after so many seconds.


class SummaryOutputs:
    """Each output has a *slot*, whose first word is its role. A clear replaces this object."""

    def __init__(self, execution: Execution, frontend: Frontend, sender: OutputSender) -> None:
        self._execution = execution
        self._frontend = frontend
        self._sender = sender
        self.ids: dict[str, str] = {}  # Each slot that has been sent has its display id here.
        self.carried: list[int | None] = []  # Each carrier has a hash of what it holds.

    def size_of(self, form: Form) -> int:
        """The bytes of the blocks that `send_form` would send."""
        due = (block for carrier in self._due(form).values() for block in carrier)
        return sum(block.size for block in (*due, *form.blocks))

    def send_form(self, form: Form, **fields: str) -> int:
        """Send what has changed, and return the bytes that it took.

        A new summary comes before its carriers, since Colab stops showing a cell that grows large.
        An update comes after them, so a file that is saved in between lacks nothing.
        """
        has_summary = bool(form.summary.heading or form.summary.notices or "snapshot" in self.ids)
        due = {}
        for part, carrier in self._due(form).items():
            due[f"log {part}"] = carriers.bundle_of(part, carrier, has_summary=has_summary)
            self.carried[part : part + 1] = [hash(tuple(carrier))]
        if "snapshot" in self.ids:
            due["snapshot"] = form.bundle(**fields)
        elif has_summary:
            anchor = {"anchor": html.ANCHOR} if form.carriers else {}
            due = anchor | {"snapshot": form.bundle(**fields)} | due
        if not form.summary.updated:
            self._frontend.limit.await_room(len(due))
        return sum(self.send(slot, bundle) for slot, bundle in due.items())

    def _due(self, form: Form) -> dict[int, Carrier]:
        """The carriers that have changed. One that is no longer needed stays, with no blocks."""
        pairs = enumerate(zip_longest(form.carriers, self.carried))
        return {part: new or [] for part, (new, old) in pairs if hash(tuple(new or ())) != old}

    def empty(self) -> None:
        markup = f'{html.OPENING}moved">{_MOVED}</div>'
        self.send("snapshot", {"text/plain": _MOVED, "text/html": markup}, role="mark")
        for part in range(len(self.carried)):
            self.send(f"log {part}", carriers.NOTHING)

    def send(self, slot: str, bundle: Bundle, *, role: str = "") -> int:
        """The first message for each slot displays it, and the others update it."""
        kind = "update_display_data" if slot in self.ids else "display_data"
        content = {
            "data": bundle,
            "metadata": html.metadata(role or slot.split()[0]),
            "transient": {"display_id": self.ids.setdefault(slot, os.urandom(8).hex())},
        }
        self._frontend.send(kind, content, self._execution.header)
        self._sender.sent.add(kind, content)
        return len(json.dumps(bundle)) if slot == "snapshot" else sum(map(len, bundle.values()))


class Phase(enum.Enum):
    RUNNING = enum.auto()
    ENDING = enum.auto()  # The next update is the last.
    ENDED = enum.auto()  # The last update has been sent, and the cell is still being finished.


class SummarySender:
    def __init__(
        self,
        execution: Execution,
        frontend: Frontend,
        recording: Recording,
        sender: OutputSender,
        shell: Any,
    ) -> None:
        self._execution = execution
        self._frontend = frontend
        self._shell = shell
        self._recording = recording
        self._sender = sender
        host = execution.cell.host
        self.reload_widget: ReloadWidget | None = None
        if host is Host.LAB:
            self.reload_widget = ReloadWidget(frontend, execution, sender, recording.journal.id)
        budget = FRUGAL if host is Host.COLAB or host.is_shared else USUAL
        self._schedule, self._phase = Schedule(budget, execution.last_output), Phase.RUNNING
        self._sent: tuple[State, object] = State.RUNNING, None  # The last update had these facts.
        self._updates, self._pace = 0, Pace()
        self._next_sign = execution.last_output + _SIGN_OF_LIFE
        self.saved_name = ""  # The summary of the cell's end names its run like this.
        self.note_clear()

    def note_clear(self) -> None:
        self.is_displayed = False
        self._outputs = SummaryOutputs(self._execution, self._frontend, self._sender)
        self._writer = FormWriter(self._recording)

    def note_page_has_missed(self) -> None:
        """A page that was reloaded may lack what the carriers hold."""
        self._outputs.carried = [None] * len(self._outputs.carried)
        self._sent = self._sent[0], None

    @property
    def differs_from_a_quick_cells(self) -> bool:
        """Whether the cell's outputs would end other than those of one that was never watched."""
        hidden, carried = self._recording.hidden, self._outputs.carried
        if not (hidden and carried):
            return bool(carried)
        size = hidden.lines.packed_size + hidden.records.hidden_size + PAGE_BYTES
        return hidden.lines.size <= LARGEST_PLAIN or len(carried) > 1 or size > carriers.LARGEST

    def place(self, now: float, *, at_once: bool) -> None:
        """Display the summary where the core asks for it, or else have a last redraw put it there."""
        if not self._frontend.is_live:  # A terminal gets it after all the text.
            return
        if self.is_displayed:  # It was displayed higher up, to report a stall.
            self._recording.request_final_redraw()
        elif self._phase is not Phase.RUNNING:
            self._sender.postpone(partial(self.display, now))
        elif at_once or now >= self._schedule.due(now, now, has_changed=True):
            self.display(now)
        else:  # The user has just cleared a summary, so the next one comes later.
            self._recording.request_final_redraw()

    def display(self, now: float, state: State = State.RUNNING, notice: str = "") -> None:
        """Put the summary at the cell's current end, unless it is displayed already."""
        if self.is_displayed:
            return
        self.is_displayed = True
        if self._phase is Phase.RUNNING:
            self.update(now, state, notice)
        else:
            self._send_last()

    def tick(self, now: float, catch_up: Callable[[], None]) -> float:
        """Send an update if one is due, after a call to `catch_up`. Returns how soon to look again."""
        execution = self._execution
        schedule = self._schedule
        widget = self.reload_widget
        state, notice, delay = State.RUNNING, "", math.inf
        if self._frontend.is_live and (self.is_displayed or execution.rules.strict):
            state, notice, delay = watch(execution, now, self._shell.user_global_ns)
        if not execution.running:
            delay = LATE_QUIET / 2
        if not (self.is_displayed or notice or self._recording.status().has_summary):
            return delay
        schedule.earn(now, self._output_size)
        if self.is_displayed and widget and now >= widget.due:
            schedule.spend(widget.reopen(now, is_soon=schedule.has_plenty))
        # The start and the end of a stall or a prompt are worth an update at once.
        if now >= self._due(now, state, notice) or state not in (self._sent[0], State.LATE):
            catch_up()
            (self.update if self.is_displayed else self.display)(now, state, notice)
        due = min(self._due(now, state, notice), widget.due if widget else math.inf)
        due = min(due, self._keep_log_moving(now, catch_up))
        return min(delay, due - now) if self._frontend.is_live else delay

    def _keep_log_moving(self, now: float, catch_up: Callable[[], None]) -> float:
        """A headless host logs no updates, so it gets displays, which the last redraw erases.

        Returns the time of the next one.
        """
        execution, recording = self._execution, self._recording
        is_headless = execution.cell.host is Host.OTHER and self._frontend.is_live
        if not (is_headless and self.is_displayed and execution.running):
            return math.inf
        if now >= self._next_sign:
            catch_up()
            self._next_sign = now + _SIGN_OF_LIFE
            summary = recording.summary(running=True, with_charts=False)
            rows = sorted((row for row in summary.rows if row.last), key=lambda row: row.last[-1])
            if recording.may_redraw and summary.folds:
                latest = "".join(text for row in rows[-1:] for text, _ in row.latest)
                text = visible(f"⋮ {summary.facts}" + f". Latest: {latest}" * bool(latest))
                self._outputs.send(f"mark {now}", {"text/plain": text, "text/html": _UNSEEN})
                recording.note_other_output()
                recording.request_final_redraw()
        return self._next_sign

    def update(self, now: float, state: State, notice: str = "") -> None:
        self._sent = self._facts(state, notice)
        if not self._frontend.is_live:
            return
        began = time.monotonic()
        schedule = self._schedule
        recording = self._recording
        if recording.hidden and not recording.journal.is_only_copy:
            recording.journal.protect(True)
        # A burst's charts would take as long to make as the burst lasts.
        is_young = now - (schedule.first_update or now) < _BURST_SECONDS
        is_burst = is_young and recording.status().lines > _BURST_LINES
        summary = recording.summary(running=True, with_charts=not is_burst).with_notice(notice)
        remarks = *self._pace.remarks(summary.progress, now) * summary.folds, *summary.remarks
        summary = replace(summary, remarks=remarks, state=state, updated=time.strftime("%H:%M:%S"))
        # Only a second update tells a page that the first was not saved.
        if is_burst or "snapshot" not in self._outputs.ids:
            self._sent = state, None
        self._updates += 1
        self._send(summary, sequence=str(self._updates))
        if self.reload_widget and summary.folds:
            self.reload_widget.begin(now)
        schedule.note_update(now, time.monotonic() - began)

    def may_end_again(self, now: float, quiet: float) -> bool:
        """Whether the output that came after the cell's end has paused for long enough."""
        self._schedule.earn(now, self._output_size)
        return quiet > LATE_QUIET and not self._schedule.seconds_until(0)

    def begin_ending(self) -> None:
        self._phase = Phase.ENDING

    def move_to_end(self) -> None:
        """Have the last update come as fresh output, for a host that may ignore updates."""
        if self.is_displayed and self._frontend.is_live:
            self._outputs.empty()
            self.note_clear()

    def finish(self) -> None:
        """Send the last update, unless that has been done."""
        recording = self._recording
        if self._phase is not Phase.ENDED:
            if self.is_displayed or (recording.hidden and recording.needs_journal):
                self._send_last()
            else:
                recording.journal.protect(False)
        self._sent, self._phase = self._facts(State.RUNNING, ""), Phase.RUNNING
        if recording.hidden:
            recording.hidden.records.release()
        if self.reload_widget:
            self.reload_widget.close()
        if not (self.reload_widget and self.reload_widget.count):  # No page can ask for them.
            self._sender.sent.let_go()

    @property
    def _output_size(self) -> int:
        hidden = self._recording.hidden
        outputs = min(hidden.records.size, hidden.saving.outputs) if hidden else 0
        return self._recording.journal.text_bytes + int(outputs)

    def _due(self, now: float, state: State, notice: str) -> float:
        has_changed = not self.is_displayed or self._sent != self._facts(state, notice)
        return self._schedule.due(now, self._execution.last_output, has_changed=has_changed)

    def _facts(self, state: State, notice: str) -> tuple[State, object]:
        status, journal = self._recording.status(), self._recording.journal
        hidden = self._recording.hidden
        saved = hidden and (hidden.records.stop, hidden.records.changes, self._sender.sent.lines)
        counts = status.lines, status.hidden_lines, status.hidden_figures
        return state, (counts, saved, journal.problem, journal.lost, notice)

    def _send_last(self) -> None:
        self._phase, journal = Phase.ENDED, self._recording.journal
        summary = self._recording.summary()
        if not self._frontend.is_live:
            text = summary_text(summary.with_remark("%quiet show has the rest"))
            self._outputs.send("snapshot", {"text/plain": text})
            return
        summary = replace(summary, state=self._execution.outcome)
        form = self._send(summary.with_notice(ONLY_COPIES.notice() if summary.folds else ""))
        self.saved_name = form.summary.run_id
        is_only_copy = bool(self._recording.hidden) and not form.is_whole
        journal.protect(is_only_copy)
        if is_only_copy and journal.path:
            ONLY_COPIES.add(journal.path, self._execution.cell.names)

    def _send(self, summary: Summary, **fields: str) -> Form:
        """Every update goes this way, the last one too."""
        writer = self._writer
        recording = self._recording
        sent = self._sender.sent
        summary, paid = _located(summary, recording), writer.ridden
        if recording.hidden is None:
            form, fields["private"] = Form(summary.without_lines(), carriers=[[]]), "true"
        else:
            is_late = self._execution.stage is Stage.ENDED
            is_live = bool(summary.updated and (self._outputs.carried or not is_late))
            items = sent.items(with_unfinished=not summary.updated)
            settles = not (summary.updated or is_late)
            form = writer.form(summary, items, settles=settles, is_live=is_live)
            if not (self.is_displayed or self._outputs.ids) and is_all_drawn(form, items):
                return form
        # What rides in the summary is charged twice, and so pays for its move ahead of time.
        self._schedule.spend(writer.ridden - paid)
        if summary.updated:
            fields["silence"] = f"{self._schedule.longest_silence(self._outputs.size_of(form)):.0f}"
        self._schedule.spend(self._outputs.send_form(form, **fields))
        return form


def _located(summary: Summary, recording: Recording) -> Summary:
    """Say where the run is, for whatever the notebook will lack."""
    is_on_disk = recording.journal.is_all_on_disk
    home = "only on the machine that ran it" if is_on_disk else "only in the kernel's memory"
    if recording.hidden:
        pack = " There, nbquiet pack puts them in the notebook." * (
            is_on_disk and not summary.updated
        )
        return summary.located(home=home, advice=summary.whereabouts.advice + pack)
    until = time.localtime(time.time() + store.MOST_DAYS * 24 * 3600)
    expiry = f", until {time.strftime('%Y-%m-%d', until)}" * is_on_disk
    return summary.located(home="" if summary.updated else f"log {home}{expiry}")
