"""Drives one cell's recording: gives it the output, and decides when it is drawn."""

from __future__ import annotations

import enum
import math
from collections.abc import Hashable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from nbquiet.core.commands import (
    Command,
    DrawReason,
    Marker,
    MayRedraw,
    Output,
    ReplaceLatest,
    Text,
)
from nbquiet.core.line_labels import DISPLAY, STDERR
from nbquiet.core.summary import State
from nbquiet.journal.writer import Journal
from nbquiet.kernel.any_thread.compat import Host, interrupt
from nbquiet.kernel.any_thread.execution import Execution, Stage
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.any_thread.write_queue import Alternation, Message, Unsent, Writes
from nbquiet.kernel.worker.sending.displays import Displays, output_of
from nbquiet.kernel.worker.sending.frames import Burst, FrameGate
from nbquiet.kernel.worker.sending.output_sender import VS_CODE_LINES, OutputSender, UserClears
from nbquiet.kernel.worker.summary.schedule import LATE_QUIET
from nbquiet.kernel.worker.summary.sender import SummarySender
from nbquiet.kernel.worker.whole_lines import LineAssembler
from nbquiet.recording.hidden_part import Saving
from nbquiet.recording.recording import Recording
from nbquiet.run_catalog import CATALOG
from nbquiet.text.mime_bundles import SCRIPT
from nbquiet.text.terminal import decode, encode, encode_each, without_escapes, without_surrogates

TICK = 0.05  # All times here are in seconds.
_BATCH = 0.1  # Unflushed text waits this long for more.
_WAIT_FOR_THE_REST = 0.2  # An unfinished line or traceback is drawn after this long.
_SLICE = 2_000_000  # So many characters are encoded at a time, so that a huge write is not copied.
# A cell saves at most so many bytes of hidden outputs. Colab stops showing a cell at some 10 MB.
_SAVED_OUTPUTS, _COLAB_SAVED_OUTPUTS = 32_000_000, 1_200_000
_DEBUGGER_PROMPTS = ("pdb", "(pdb", "ipdb")


class Activity(enum.Enum):
    ACTIVE = enum.auto()
    # The cell had ended, and only one of its displays has changed since.
    ONLY_UPDATED = enum.auto()
    FINISHED = enum.auto()


class Cell:
    def __init__(self, execution: Execution, frontend: Frontend, shell: Any) -> None:
        self.execution, self._frontend = execution, frontend
        journal = _new_journal(execution)
        # A kernel's front end is live. A terminal is not, and has no notebook to save in.
        saving = _saving_for(execution) if frontend.is_live else None
        # If the kernel dies before the log is in the notebook, the journal is its only copy.
        journal.protect(is_only_copy=saving is not None)
        self.recording = Recording(
            execution.rules, journal, saving, summary_comes_last=not frontend.is_live
        )
        self.recording.earlier = cache(partial(CATALOG.earlier, journal.note, execution.directory))
        self._sender = OutputSender(execution, frontend, self.recording, shell)
        self.summary = SummarySender(execution, frontend, self.recording, self._sender, shell)
        self._clears = UserClears(FrameGate(frontend.limit), self._sender)
        self._burst = Burst()
        self.line_assembler = LineAssembler(execution.thread)
        self.displays = Displays(execution.cell.host)
        self.activity = Activity.ACTIVE
        self.captured = False  # An `Output` widget is on, and would swallow the summary.
        self.unflushed: set[int] = set()  # These streams have text that no flush has followed.
        self._undrawn: list[Unsent] = []  # A fault would send this output the stock way.
        self._undrawn_since = 0.0
        self._is_run = False  # It has printed a series, so it is a run even if nothing folds.
        # For each stream, this has the byte where its undrawn line starts, and when it was seen.
        self._waiting_lines: dict[int, tuple[int, float]] = {}
        self._stop_at = math.inf

    @property
    def finished(self) -> bool:
        return self.activity is Activity.FINISHED

    @property
    def unsettled(self) -> bool:
        """Whether another output would have to wait for something here."""
        return self._has_unsent or any(self.recording.unfinished(s).exists for s in range(DISPLAY))

    @property
    def _has_unsent(self) -> bool:
        status = self.recording.status()
        is_due = (self._undrawn and status.has_news) or status.holds_traceback
        return bool(is_due or self._sender.text or self.line_assembler.held or self._clears.held)

    @property
    def hides_named_displays(self) -> bool:
        return bool(self.recording.hidden and self.recording.hidden.may_change)

    def has_display(self, name: str) -> bool:
        hidden = self.recording.hidden
        is_saved = hidden is not None and hidden.has_display(name)
        return is_saved or self.displays.has(name) or self._sender.sent.has(name)

    def can_write_ahead(self, stream: int, data: bytes) -> bool:
        """Whether flushed text may wait in the journal. A thread asks this with the worker's lock."""
        if not self.recording.journal.persisted or self.finished or self.captured:
            return False
        return not (self._clears.waiting or self._has_unsent) and self.recording.will_hide(
            stream, data
        )

    def write(self, stream: int, text: str, now: float, *, written_ahead: bool = False) -> None:
        self._note_output(now)
        self._feed(stream, text, now, written_ahead=written_ahead)
        if written_ahead:
            self._note_flush(stream)

    def write_alternation(self, item: Alternation, now: float) -> None:
        self._note_output(now)
        self._note_undrawn(item, set(item.streams), now)
        self.recording.write_runs(list(zip(item.streams, encode_each(item.texts), strict=True)))

    def add(self, message: Message, now: float) -> None:
        """Take a display, a result, an error, or the user's own `clear_output`."""
        self._release_parts(now)
        if message.kind == "clear_output":
            self.settle(now)
            self._clears.waiting = message
            if not message.content.get("wait"):
                self._carry_out_clear(now)
            return
        self._note_output(now)
        self._undrawn.append(message)
        self.recording.add(output := output_of(message))
        self.displays.add(output, self.recording.kept_outputs())
        if SCRIPT in output.data:  # A script has to run, even in a held frame.
            self._clears.show_frame()
        is_last_chance = self.recording.would_end_redraws(output)
        if is_last_chance or self.recording.kept_outputs().is_past_ceiling:
            self._burst.end()
        elif self.execution.cell.host is Host.VS_CODE:
            self._burst.add(now)
        self._draw(now, DrawReason.FINAL if is_last_chance else DrawReason.WAITED)
        self._sender.text.send()

    def update(self, message: Message, now: float) -> Message | None:
        """Take a display's new content, and return what is to be sent of it."""
        self.recording.update(update := output_of(message))
        self.displays.refresh(update)
        is_saved_apart = update.is_shortened or not self._sender.sent.has_whole(message.display_id)
        shown = self._sender.note_update(update)
        if self.finished and is_saved_apart and self.recording.needs_journal:
            self.activity, self.execution.last_output = Activity.ONLY_UPDATED, now
        is_folded = self.displays.figure_slot.serves(message.display_id)
        is_active = self.activity is Activity.ACTIVE
        if (
            is_folded
            and is_active
            and self.recording.replace_latest(replace(update, kind="display_data"))
        ):
            self._draw(now)
            return None
        return shown

    def note_clear(self, *, wait: bool) -> None:
        """Note a `clear_output` that has gone around this cell's recording."""
        self._clears.is_waiting_outside = wait
        if not wait:
            self._forget_output()

    def prompt(self, prompt: str, thread: int, now: float) -> None:
        """Note that the cell waits for its user. Their answer is shown by the front end alone."""
        self._release_parts(now)
        self._carry_out_clear(now)
        self._clears.show_frame()
        self._draw(now, DrawReason.FINAL)
        self.settle(now)
        is_debugger = without_escapes(prompt).lower().startswith(_DEBUGGER_PROMPTS)
        self.recording.restart(for_debugger=is_debugger)
        self.execution.prompting_thread, self.execution.saw_all_output = thread, False
        if self.summary.is_displayed:
            self.summary.update(now, State.WAITING)

    def flush(self, stream: int, writer: Hashable, now: float) -> None:
        """Have the text so far on its way to the screen, or in the journal."""
        self._release_parts(now, writer)
        self._note_flush(stream)
        self._draw(now)
        status, line = self.recording.status(), self.recording.unfinished(stream)
        # In a flood, part of a line is most likely the start of one more line to fold.
        if line.is_behind and (not status.has_summary or line.is_on_screen or line.is_bar):
            self._draw_unfinished(stream, now)
            line = self.recording.unfinished(stream)
        self._sender.text.send(stream)
        if line.is_behind or status.holds_traceback:
            self.recording.journal.persist()

    def settle(self, now: float) -> None:
        """Send all that is to be shown, ahead of output that does not come this way."""
        self._release_parts(now)
        self._burst.end()
        self._draw(now, DrawReason.WAITED)
        for stream in range(DISPLAY):
            self._draw_unfinished(stream, now, force=True)
        self._sender.text.send()

    def step_aside(self, now: float, *, for_good: bool = False) -> None:
        """Prepare for output that is about to go around this cell's recording."""
        self._clears.show_frame()
        if for_good:
            self._release_parts(now)
            self._draw(now, DrawReason.FINAL)
        elif self.recording.kept_outputs().is_past_ceiling:  # Colab may look for the latest output.
            self._draw(now, DrawReason.LATE)
        self.settle(now)
        self._carry_out_clear(now)
        self._clears.show_frame()
        self.recording.note_other_output()

    def tick(self, now: float) -> float:
        """Do what time has made due, and return how soon to do it again."""
        quiet = now - self.execution.last_output
        for stream, text in self.line_assembler.overdue(now, quiet):
            self._feed(stream, text, now)
        self._stop_if_due(now)
        if self._clears.gate.keeps_holding(now):
            self.store()
            return TICK
        self._clears.show_frame()
        self._draw_what_is_due(now, quiet)
        self.store()
        if self.execution.stage is Stage.ENDED and self.summary.may_end_again(now, quiet):
            self.finish(now)
            return math.inf
        if self.captured:
            delay = math.inf
        elif self.activity is Activity.ONLY_UPDATED:
            delay = LATE_QUIET / 2
        else:
            delay = self.summary.tick(now, partial(self._catch_up, now))
        return TICK if self._is_busy else delay

    def store(self) -> None:
        if not self.finished:
            self.recording.sync()
        if self.recording.needs_journal or self._is_run or self._is_remembered:
            CATALOG.add(self.recording.journal)

    def make_readable(self) -> None:
        """Let `nbquiet.last()` find what has been written so far."""
        self._note_series()
        self.recording.require_journal_if_folding()
        if self.recording.needs_journal or self._is_run:
            self.recording.seal()
            self.store()

    def finish(self, now: float) -> None:
        if self.finished:
            return
        self._release_parts(now)
        self._clears.show_frame()
        execution = self.execution
        recording = self.recording
        status = self.recording.status()
        host, is_late = execution.cell.host, execution.stage is Stage.ENDED
        must_be_fresh = self.summary.is_displayed and not (host.has_page or is_late)
        is_cut = host is Host.VS_CODE and status.shown_lines > VS_CODE_LINES
        # Other tabs put updates last, and VS Code drops them once its window has been reloaded.
        is_jumbled = (host.is_shared or host is Host.VS_CODE) and self.summary.is_displayed
        # Timing must leave no trace. A headless host saves each message as an output of its own.
        is_in_pieces = not host.has_page and status.has_folded_flood and self._sender.sent.messages
        has_traces = is_in_pieces or self.summary.differs_from_a_quick_cells
        if (must_be_fresh or is_cut or is_jumbled or has_traces) and self._frontend.is_live:
            recording.request_final_redraw()
        why = DrawReason.LATE if is_late and status.has_summary else DrawReason.FINAL
        commands = recording.finish(now, self._may_redraw(), why)
        self._note_series()
        self._stop_if_due(now)
        execution.outcome = State.INTERRUPTED if execution.stopped_by else execution.outcome
        recording.close(
            always_keep=self._is_run, in_memory=self._is_remembered, outcome=execution.outcome
        )
        self.summary.begin_ending()
        self._send_last(commands, now)
        self.store()
        has_more = execution.stopped_by or (self._frontend.is_live and recording.has_unseen_curve)
        if recording.status().has_summary or has_more:
            if must_be_fresh and Marker.CLEAR not in commands:
                self.summary.move_to_end()
            self.summary.display(now)
        self.summary.finish()
        self.displays.release()

    def unsent(self) -> list[Unsent]:
        """After a fault, all that was neither sent nor folded."""
        header = self.execution.header
        fed = {item.stream for item in self._undrawn if isinstance(item, Writes)}
        fed.update(*(item.streams for item in self._undrawn if isinstance(item, Alternation)))
        begun = [
            (s, decode(self.recording.undrawn_text(s))) for s in range(DISPLAY) if s not in fed
        ]
        return [
            *filter(None, [self._clears.held]),
            *self._sender.text.take(),
            *(Writes(stream, text, header) for stream, text in begun),
            *self._undrawn,
            *(Writes(stream, text, header) for stream, text in self.line_assembler.release()),
        ]

    def abandon(self) -> None:
        """After a fault, close the journal and the summary without asking more of the core."""
        CATALOG.add(self.recording.journal)
        self.recording.abandon()
        self.summary.finish()

    @property
    def _is_remembered(self) -> bool:
        """Whether `nbquiet.last()` should give this cell even if it has hidden nothing."""
        return self.execution.cell.is_rerun or bool(self.execution.stopped_by)

    @property
    def _is_busy(self) -> bool:
        if self._undrawn or self._has_unsent or self._stop_at < math.inf:
            return True
        is_behind = any(self.recording.unfinished(stream).is_behind for stream in range(DISPLAY))
        return is_behind or self.recording.status().is_waiting_for_time

    def _stop_if_due(self, now: float) -> None:
        """Interrupt a tick after a `stop` rule matches, unless the cell has ended by then."""
        execution = self.execution
        if self.recording.stopped_by and not (
            execution.stopped_by or execution.stage is Stage.ENDED
        ):
            execution.stopped_by, self._stop_at = self.recording.stopped_by, now + TICK
        if now >= self._stop_at:
            self._stop_at = math.inf
            if execution.may_be_interrupted:
                interrupt(execution.thread)

    def _note_series(self) -> None:
        """A cell that reads another's run may well print some of it, which is no series of its own."""
        self._is_run |= not self.execution.reads_runs and self.recording.has_series

    def _note_output(self, now: float) -> None:
        self.execution.last_output, self.execution.prompting_thread = now, 0
        self.activity = Activity.ACTIVE
        if self._clears.is_waiting_outside:
            self.note_clear(wait=False)
        self._carry_out_clear(now)

    def _carry_out_clear(self, now: float) -> None:
        if self._clears.waiting:
            self.execution.saw_all_output = True
            self._forget_output()
            self._clears.begin_frame(now)

    def _forget_output(self) -> None:
        self.displays, self._undrawn = Displays(self.execution.cell.host), []
        self.recording.clear()
        self._sender.forget_output()
        self.summary.note_clear()

    def _note_flush(self, stream: int) -> None:
        self.recording.flush(stream)
        self.unflushed.discard(stream)

    def _release_parts(self, now: float, writer: Hashable = None) -> None:
        for stream, text in self.line_assembler.release(writer):
            self._feed(stream, text, now)

    def _feed(self, stream: int, text: str, now: float, *, written_ahead: bool = False) -> None:
        self._note_undrawn(Writes(stream, text, self.execution.header), {stream}, now)
        for at in range(0, len(text), _SLICE):
            data = encode(text[at : at + _SLICE])
            self.recording.write_runs([(stream, data)], written_ahead=written_ahead)

    def _note_undrawn(self, item: Unsent, streams: set[int], now: float) -> None:
        if not self._undrawn:
            self._undrawn_since = now
        self._undrawn.append(item)
        self.unflushed |= streams
        if self._clears.held:  # This frame may never be drawn, so the journal must have its text.
            self.recording.require_journal()

    def _draw_what_is_due(self, now: float, quiet: float) -> None:
        status, sender = self.recording.status(), self._sender
        lines = [stream for stream in range(DISPLAY) if self._is_line_due(stream, now)]
        has_waited = status.holds_traceback and quiet > _WAIT_FOR_THE_REST
        is_due = self._undrawn and now - self._undrawn_since >= _BATCH
        if is_due or has_waited or lines or status.is_waiting_for_time:
            self._draw(now, DrawReason.WAITED if has_waited else DrawReason.RUNNING)
        for stream in lines:
            self._draw_unfinished(stream, now)
        if is_due or now - sender.text_since >= _BATCH:
            sender.text.send()

    def _is_line_due(self, stream: int, now: float) -> bool:
        line = self.recording.unfinished(stream)
        if not line.is_behind:
            return False
        if self._waiting_lines.get(stream, (None,))[0] != line.start:
            self._waiting_lines[stream] = line.start, now
        return line.is_on_screen or now - self._waiting_lines[stream][1] >= _WAIT_FOR_THE_REST

    def _catch_up(self, now: float) -> None:
        """Bring the screen up to date, since the summary is about to say what it hides."""
        if self._undrawn:
            self._draw(now)
        self._sender.text.send()

    def _may_redraw(self) -> MayRedraw | None:
        execution = self.execution
        is_ours = (
            execution.saw_all_output and execution.stage is not Stage.ENDED and not self.captured
        )
        may_redraw = self._frontend.is_live and execution.settings.redraw and is_ours
        return self._frontend.limit.has_room if may_redraw else None

    def _draw(self, now: float, why: DrawReason = DrawReason.RUNNING) -> None:
        if self._burst.holds_back(now) and why is not DrawReason.FINAL:
            self.recording.require_journal()  # The kernel may die first.
        elif not self._clears.held:
            commands = self.recording.draw(now, why, self._may_redraw())
            self._send(commands, now, final=why is DrawReason.FINAL)
            self._undrawn = []

    def _draw_unfinished(self, stream: int, now: float, *, force: bool = False) -> None:
        if not (self._clears.held or self._burst.holds_back(now)):
            self._send(self.recording.draw_unfinished(stream, force=force), now)

    def _send_last(self, commands: list[Command], now: float) -> None:
        try:
            self._send(commands, now, final=True)
        except Exception:
            self._sender.send_postponed(with_summary=False)
            raise
        self._undrawn, self.activity = [], Activity.FINISHED
        self.unflushed.clear()
        if not self.recording.status().has_summary:
            for notice in self.recording.slow_rules:
                self._sender.text.add(STDERR, f"{notice}\n")
        self._sender.text.send()
        self._sender.send_postponed()

    def _send(self, commands: list[Command], now: float, *, final: bool = False) -> None:
        if not commands:
            return
        sender = self._sender
        status = self.recording.status()
        is_redraw = commands[0] is Marker.CLEAR
        is_short_form = status.has_folded_flood and status.shown_lines < 4 * VS_CODE_LINES
        if not sender.text:
            sender.text_since = now
        for command in commands:
            if isinstance(command, Text):
                sender.add_text(command, is_short_form=is_short_form, again=is_redraw)
            elif command is Marker.CLEAR:
                sender.begin_redraw()
                self.summary.note_clear()
                for slot in self.displays.slots.values():
                    slot.name = ""
            else:
                sender.end_text(again=is_redraw)
                if isinstance(command, Marker):
                    self.summary.place(now, at_once=final or is_redraw)
                else:
                    self._send_output(command)
        if is_redraw:
            sender.text.send(again=True)

    def _send_output(self, command: Output | ReplaceLatest) -> None:
        slot = None if isinstance(command, Output) else self.displays.slots[command.slot]
        output = command if isinstance(command, Output) else command.content
        if isinstance(output, str):
            content = {"data": {"text/plain": without_surrogates(output)}, "metadata": {}}
            output = output_of(Message("display_data", content, self.execution.header, {}, 0))
        if self._undrawn and self._undrawn[-1] is output.source:
            del self._undrawn[:-1]  # The text before it has been sent or folded.
        self._sender.send_output(output, slot)
        self._clears.gate.count(output.size)
        self._undrawn = [item for item in self._undrawn if item is not output.source]


def _saving_for(execution: Execution) -> Saving | None:
    outputs = _COLAB_SAVED_OUTPUTS if execution.cell.host is Host.COLAB else _SAVED_OUTPUTS
    embed_kb = execution.settings.embed_kb
    return Saving(embed_kb * 1000, outputs) if embed_kb else None


def _new_journal(execution: Execution) -> Journal:
    cell = execution.cell
    journal = Journal(f"In[{cell.number or ''}]", execution.directory)
    journal.header |= execution.identity | {"source": execution.source}
    journal.header["variables"] = execution.snapshot.variables() if execution.snapshot else {}
    return journal
