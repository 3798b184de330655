"""One cell's screen: drives its recording, and sends what that draws. Only the worker calls this."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from nbquiet.catalog import CATALOG
from nbquiet.core.labels import DISPLAY, STDERR
from nbquiet.core.model.record import Output
from nbquiet.core.screen.live_lines import Text
from nbquiet.core.screen.screen import Command, DrawReason, Marker, MayRedraw, ReplaceLatest
from nbquiet.core.summarize.build import State
from nbquiet.journal.writer import Journal
from nbquiet.kernel.any_thread.compat import add_to_history, clear_history
from nbquiet.kernel.any_thread.execution import Execution, Stage
from nbquiet.kernel.any_thread.frontend import Frontend, Message, Parent, TextBuffer, Unsent
from nbquiet.kernel.any_thread.hosts import Host, notebook_of
from nbquiet.kernel.any_thread.rate_limit import Pace
from nbquiet.kernel.worker.cell.displays import Displays, messages_of, output_of
from nbquiet.kernel.worker.cell.whole_lines import LineAssembler
from nbquiet.kernel.worker.summary.sender import SummarySender
from nbquiet.kernel.worker.summary.stalls import watch
from nbquiet.notebook.contents.replay import as_saved
from nbquiet.notebook.saving.full_traceback import is_held_whole
from nbquiet.recording.recording import Recording
from nbquiet.text.terminal import BS, CR, LF, decode, encode, without_escapes
from nbquiet.view import html

TICK = 0.05
_BATCH = 0.1  # seconds that unflushed text waits for more
_STOCK_BATCH = 0.2  # seconds
_PATIENCE = 0.2  # seconds that an unfinished line or traceback waits for the rest
_LATE_QUIET = 2.0  # seconds of silence that end the output which came after its cell
_FRAME_LASTS, _LONGEST_HELD = 0.15, 1.0  # seconds until a frame that was held back is drawn
_VS_CODE_LINES = 29  # it counts the empty one after the last newline too
_DEBUGGER_PROMPTS = ("pdb", "(pdb", "ipdb")


class Cell:
    def __init__(self, execution: Execution, frontend: Frontend, shell: Any) -> None:
        self.execution, self._frontend, self._shell = execution, frontend, shell
        journal = Journal(f"In[{execution.count or ''}]", execution.directory)
        journal.header |= {
            "cell": execution.names,
            "notebook": notebook_of(execution.cell_id),
            "source": execution.source,
        }
        journal.protect(frontend.is_live and execution.embed_bytes > 0)  # The kernel may die.
        self.recording = Recording(
            execution.rules, journal, summary_comes_last=not frontend.is_live
        )
        self.journal, self._screen = self.recording.journal, self.recording.screen
        self._parser = self.recording.parser
        self.summary_sender = SummarySender(frontend, execution, self.recording)
        # A summary that comes with the cell's end must know all that is drawn below it. These wait.
        self._postponed: list[Callable[[], object]] = []
        self.unflushed_since: dict[int, float] = {}  # by stream
        self._is_cleared_outside = False
        self.is_only_updated = False  # It had ended, and only a display of its has changed since.
        self.text_buffer = TextBuffer(execution.header, self._deliver)
        self.line_assembler = LineAssembler(execution.thread)
        self.displays = Displays()
        self.finished = False
        self.captured = False  # by an Output widget, which would swallow the summary
        self._undrawn: list[Unsent] = []  # since the last drawing, should a fault strike
        self._undrawn_since = self._buffered_since = 0.0
        self._waiting_since: dict[int, tuple[object, float]] = {}  # by stream: a line and its age
        self._clear: Message | None = None  # the user's, while it waits for the next output
        # A clear that came too fast, and when. Nothing is drawn of the frame that it begins.
        self._held_frame: tuple[Message, float] | None = None
        self._pace = Pace()
        self._stream_lines = -1, 0  # the stream of the last output, and its lines

    @property
    def unsettled(self) -> bool:
        """Whether another output would have to wait for something here."""
        parser = self._parser
        is_open = any(line.size for line in parser.open_lines) or any(
            n.bars for n in parser.nested_bars
        )
        return is_open or self._has_news

    @property
    def _has_news(self) -> bool:
        is_due = (self._undrawn and self._screen.has_fresh) or self._screen.is_holding
        return bool(is_due or self.text_buffer or self.line_assembler.held or self._held_frame)

    def write(self, stream: int, text: str, now: float, *, written_ahead: bool) -> None:
        self._note_output(now)
        self._feed(stream, text, now, written_ahead=written_ahead)
        if written_ahead:
            self._note_flush(stream)

    def add(self, message: Message, now: float) -> None:
        """Take a display, a result, an error, or the user's own `clear_output`."""
        self._release_parts(now)
        if message.kind == "clear_output":
            self.settle(now)
            self._clear = message
            if not message.content.get("wait"):
                self._carry_out_clear(now)
            return
        self._note_output(now)
        self._undrawn.append(message)
        output, rich_outputs = output_of(message), self.recording.transcript.rich_outputs
        self.recording.add(output)
        self.displays.refresh(output)
        self.displays.add(output, rich_outputs)
        if "application/javascript" in message.content.get("data", ()):  # it has to run
            self._show_frame()
        # Once it is on screen there will be no redraw, so this is the last chance for one.
        is_last_chance = (
            not (rich_outputs.is_past_ceiling or self._screen.may_resend(output))
            and self._screen.may_resend()
        )
        self._draw(now, DrawReason.FINAL if is_last_chance else DrawReason.WAITED)
        self.text_buffer.send()

    def update(self, message: Message, now: float) -> Message | None:
        """Take a display's new content, and return what is to be sent of it."""
        update, latest = output_of(message), self.recording.transcript.rich_outputs.display
        self.recording.update(update)
        self.displays.refresh(update)
        name, drawn = message.display_id, self.summary_sender.drawn
        is_saved_apart = update.is_shortened or not drawn.has_whole(name)
        drawn.update(_as_saved(messages_of(update)[0]), name, is_stand_in=update.is_shortened)
        if self.finished and is_saved_apart and self.recording.needs_journal:
            self.finished, self.is_only_updated, self.execution.last_output = False, True, now
        if (
            latest
            and not (self.finished or self.is_only_updated)
            and self.displays.slot.serves(name)
        ):
            update.kind = "display_data"
            latest.output = update  # a folded display takes the latest one's place
            self._draw(now)
            return None
        return messages_of(update)[0]

    def has_display(self, name: str) -> bool:
        return self.displays.has(name) or self.summary_sender.drawn.has(name)

    def note_clear(self, *, wait: bool) -> None:
        """The user's `clear_output` has gone around this cell's recording."""
        self._is_cleared_outside = wait
        if not wait:
            self._forget_output()

    def prompt(self, prompt: str, thread: int, now: float) -> None:
        """The cell waits for its user. What follows is new to them, and their answer is not ours."""
        self._release_parts(now)
        self._carry_out_clear(now)
        self._show_frame()
        self._draw(now, DrawReason.FINAL)
        self.settle(now)
        self.recording.restart()
        self.execution.prompting, self.execution.saw_all_output = thread, False
        if self.summary_sender.displayed:
            self.summary_sender.update(now, State.WAITING)
        if without_escapes(prompt).lower().startswith(_DEBUGGER_PROMPTS):
            self._parser.change_rules(replace(self.recording.transcript.rules, strict=False))
            self.recording.transcript.forget_floods()

    def can_defer(self, stream: int, data: bytes) -> bool:
        """Whether flushed text may wait in the journal. Writing threads ask, between steps."""
        if not self.journal.persisted or self.finished or self.captured or self._clear:
            return False
        if self._has_news:
            return False
        if self._parser.open_lines[stream].size == 0 and self._parser.cache.likely_folds(data):
            return True
        return self._screen.live_lines.is_thinning and LF not in data and (CR in data or BS in data)

    def flush(self, stream: int, writer: Hashable, now: float) -> None:
        """Have the text so far on its way to the screen, or in the journal."""
        self._release_parts(now, writer)
        self._note_flush(stream)
        self._draw(now)
        screen, line = self._screen, self._parser.open_lines[stream]
        # In a flood, part of a line is most likely the start of one more line to fold.
        if not screen.has_summary or screen.live_lines.is_on_screen(stream) or line.is_bar:
            self._draw_open_line(stream, now)
        self.text_buffer.send(stream)
        if (screen.is_behind(stream) or screen.is_holding) and not self.journal.persisted:
            self.journal.persist()

    def settle(self, now: float) -> None:
        """Send all that is to be shown, ahead of output that does not come this way."""
        self._release_parts(now)
        self._draw(now, DrawReason.WAITED)
        for stream in range(DISPLAY):
            self._draw_open_line(stream, now, force=True)
        self.text_buffer.send()

    def step_aside(self, now: float, *, for_good: bool = False) -> None:
        """Output is about to go around this cell's recording."""
        self._show_frame()
        if for_good:
            self._release_parts(now)
            self._draw(now, DrawReason.FINAL)
        self.settle(now)
        self._carry_out_clear(now)
        self._show_frame()
        self._screen.live_lines.interrupt()

    def tick(self, now: float) -> float:
        """Do what time has made due, and return how soon to do it again."""
        screen, quiet = self._screen, now - self.execution.last_output
        for stream, text in self.line_assembler.overdue(now, quiet):
            self._feed(stream, text, now)
        for stream, since in list(self.unflushed_since.items()):
            if now - since >= _STOCK_BATCH:
                self._note_flush(stream)
        if self._held_frame:
            age = now - self._held_frame[1]
            if age < _FRAME_LASTS or (age < _LONGEST_HELD and not self._pace.allows(now)):
                self.store()
                return TICK
            self._show_frame()
        lines = [stream for stream in range(DISPLAY) if self._is_line_due(stream, now)]
        is_waiting = screen.is_holding and quiet > _PATIENCE
        is_due = self._undrawn and now - self._undrawn_since >= _BATCH
        if is_due or is_waiting or lines or screen.is_waiting_for_time:
            self._draw(now, DrawReason.WAITED if is_waiting else DrawReason.RUNNING)
        for stream in lines:
            self._draw_open_line(stream, now)
        if self.text_buffer and (is_due or now - self._buffered_since >= _BATCH):
            self.text_buffer.send()
        self.store()
        if (
            self.execution.stage is Stage.ENDED
            and quiet > _LATE_QUIET
            and now > self.summary_sender.next_ending
        ):
            self.finish(now)
            return math.inf
        delay = self._update_summary(now)
        is_behind = any(map(screen.is_behind, range(DISPLAY))) or screen.is_waiting_for_time
        is_busy = self._undrawn or self._has_news or is_behind or self.unflushed_since
        return TICK if is_busy else delay

    def store(self) -> None:
        if not self.finished:
            self.recording.sync()
        if self.recording.needs_journal or self.execution.is_rerun:
            CATALOG.add(self.journal)

    def finish(self, now: float) -> None:
        if self.finished:
            return
        self._release_parts(now)
        self._show_frame()
        is_late, summary_sender = self.execution.stage is Stage.ENDED, self.summary_sender
        why = DrawReason.LATE if is_late and self._screen.has_summary else DrawReason.FINAL
        must_be_fresh = summary_sender.displayed and not (self.execution.host.has_page or is_late)
        is_cut = self.execution.host is Host.VS_CODE and self._screen.shown_lines > _VS_CODE_LINES
        if (must_be_fresh or is_cut) and self._frontend.is_live:
            self._screen.request_final_redraw()
        pieces = self.recording.finish(now, self._may_redraw(), why)
        self.recording.close(
            always_keep=self.execution.is_rerun, outcome=self.execution.outcome.value
        )
        summary_sender.has_ended = self._frontend.is_live
        try:
            self._send(pieces, now, final=True)
        except Exception:
            del self._postponed[:1]  # The summary goes, and the user's output does not.
            self._send_postponed()
            raise
        self._undrawn, self.finished, self.is_only_updated = [], True, False
        self.unflushed_since.clear()
        if not self._screen.has_summary:
            for notice in self.recording.set_aside:
                self.text_buffer.add(STDERR, f"{notice}\n")
        self.text_buffer.send()
        self._send_postponed()
        self.store()
        if self._screen.has_summary:
            if must_be_fresh and Marker.CLEAR not in pieces:
                summary_sender.move_to_end()
            summary_sender.display(now)
        summary_sender.finish(now)
        self.displays.release(but=[])

    def unsent(self) -> list[Unsent]:
        """After a fault: all that was neither sent nor folded."""
        header, held = self.execution.header, self.line_assembler.release()
        fed = [item for item in self._undrawn if isinstance(item, tuple)]
        starts: list[Unsent] = []
        for line in self._parser.open_lines[:DISPLAY]:
            if not any(stream == line.stream for stream, _, _ in fed):
                starts.append(
                    (line.stream, decode(line.data[self._screen.live_lines.sent(line) :]), header)
                )
        clear = self._held_frame[:1] if self._held_frame else ()
        return [
            *clear,
            *self.text_buffer.take(),
            *starts,
            *self._undrawn,
            *((s, t, header) for s, t in held),
        ]

    def abandon(self, now: float) -> None:
        """After a fault: close the journal and the summary without asking more of the core."""
        CATALOG.add(self.journal)
        self.recording.abandon()
        self.summary_sender.finish(now)

    def _note_output(self, now: float) -> None:
        self.execution.last_output, self.execution.prompting = now, 0
        self.finished = self.is_only_updated = False
        if self._is_cleared_outside:
            self.note_clear(wait=False)
        self._carry_out_clear(now)

    def _carry_out_clear(self, now: float) -> None:
        if message := self._clear:
            self._clear, self._held_frame, self.execution.saw_all_output = (
                None,
                (message, now),
                True,
            )
            self._forget_output()
            if self._pace.allows(now) and self._frontend.limit.has_room_for_frames:
                self._show_frame()

    def _forget_output(self) -> None:
        self.displays, self._undrawn = Displays(), []
        self.recording.clear()
        self.text_buffer.reset()
        self.summary_sender.note_clear()

    def _note_flush(self, stream: int) -> None:
        self.recording.flush(stream)
        self.unflushed_since.pop(stream, None)

    def _show_frame(self) -> None:
        if self._held_frame:
            self._frontend.forward(self._held_frame[0])
            self._held_frame = None
            self._pace.spend(1)

    def _release_parts(self, now: float, writer: Hashable = None) -> None:
        for stream, text in self.line_assembler.release(writer):
            self._feed(stream, text, now)

    def _feed(self, stream: int, text: str, now: float, *, written_ahead: bool = False) -> None:
        if not self._undrawn:
            self._undrawn_since = now
        self._undrawn.append((stream, text, self.execution.header))
        self.unflushed_since.setdefault(stream, now)
        if self._held_frame:
            self.recording.require_journal()
        self.recording.write(stream, encode(text), written_ahead=written_ahead)

    def _is_line_due(self, stream: int, now: float) -> bool:
        if not self._screen.is_behind(stream):
            return False
        line = self._parser.open_lines[stream]
        if self._waiting_since.get(stream, (None,))[0] is not line:
            self._waiting_since[stream] = line, now
        is_live = self._screen.live_lines.is_on_screen(stream)
        return is_live or now - self._waiting_since[stream][1] >= _PATIENCE

    def _may_redraw(self) -> MayRedraw | None:
        execution = self.execution
        is_ours = (
            execution.saw_all_output and execution.stage is not Stage.ENDED and not self.captured
        )
        return (
            self._frontend.limit.has_room
            if self._frontend.is_live and execution.redraw and is_ours
            else None
        )

    def _draw(self, now: float, why: DrawReason = DrawReason.RUNNING) -> None:
        if not self._held_frame:
            pieces = self.recording.draw(now, why, self._may_redraw())
            self._send(pieces, now, final=why is DrawReason.FINAL)
            self._undrawn = []

    def _draw_open_line(self, stream: int, now: float, *, force: bool = False) -> None:
        if not self._held_frame:
            self._send(self._screen.draw_open_line(stream, force=force), now)

    def _send(self, pieces: list[Command], now: float, *, final: bool = False) -> None:
        if not self.text_buffer:
            self._buffered_since = now
        is_redraw = bool(pieces) and pieces[0] is Marker.CLEAR
        for piece in pieces:
            if isinstance(piece, Text):
                self._add_text(piece, again=is_redraw)
            elif piece is Marker.CLEAR:
                self.text_buffer.reset()
                self._stream_lines = -1, 0
                self._frontend.send("clear_output", {"wait": True}, self.execution.header)
                self.summary_sender.note_clear()
                self.displays.slot.name = ""
                clear_history(self._shell, self.execution.count)
            else:
                self.text_buffer.send(again=is_redraw)
                self._stream_lines = -1, 0
                if isinstance(piece, Output):
                    self._send_output(piece, messages_of(piece), is_stand_in=piece.is_in_widget)
                elif isinstance(piece, ReplaceLatest):
                    slot, output = self.displays.slot, piece.output
                    is_stand_in = slot.may_change or output.is_in_widget
                    message = slot.holding(messages_of(output)[0])
                    self._send_output(output, [message], is_stand_in=is_stand_in)
                elif self.summary_sender.displayed:  # for a stall, and so somewhere above
                    self._screen.request_final_redraw()
                elif self.summary_sender.has_ended:
                    self.summary_sender.drawn.interrupt()
                    self._postponed.append(partial(self.summary_sender.display, now))
                elif final or is_redraw or now >= self.summary_sender.next_update:
                    self.summary_sender.display(now)
                else:  # the user has just cleared one, and the next comes later
                    self._screen.request_final_redraw()
        if is_redraw:
            self.text_buffer.send(again=True)

    def _add_text(self, piece: Text, *, again: bool) -> None:
        """VS Code shows 30 lines of a stream output, so there a short form is cut into several."""
        stream, lines = self._stream_lines
        lines = lines * (stream == piece.stream)
        is_short = self._screen.layout.folds and self._screen.shown_lines < 4 * _VS_CODE_LINES
        if self.execution.host is Host.VS_CODE and is_short and lines >= _VS_CODE_LINES:
            self.text_buffer.send(again=again)
            blank = {"data": {"text/plain": ""}, "metadata": html.metadata(""), "transient": {}}
            self.summary_sender.drawn.interrupt()
            self._in_turn(
                partial(self._frontend.send, "display_data", blank, self.execution.header)
            )
            lines = 0
        self._stream_lines = piece.stream, lines + piece.data.count(b"\n")
        self.text_buffer.add(piece.stream, decode(piece.data))

    def _send_output(self, output: Output, messages: list[Message], *, is_stand_in: bool) -> None:
        drawn, first = self.summary_sender.drawn, messages[0]
        if output.short_traceback and is_held_whole(output.content["traceback"]):
            first = output.source  # The output under it has the rest.
        elif output.is_shortened:
            is_stand_in = True
        note = drawn.update if first.kind == "update_display_data" else drawn.add_output
        note(_as_saved(first), first.display_id, is_stand_in=is_stand_in)
        for message in messages:
            self._in_turn(partial(self._frontend.forward, message))
        self._pace.spend(0, output.size)
        self._undrawn = [item for item in self._undrawn if item is not output.source]

    def _deliver(self, stream: int, text: str, header: Parent, again: bool) -> None:
        self.summary_sender.drawn.add_text(stream, text)
        self._in_turn(partial(self._frontend.send_text, stream, text, header, again))
        add_to_history(self._shell, self.execution.count, self._frontend.streams[stream].name, text)

    def _in_turn(self, send: Callable[[], object]) -> None:
        if self._postponed:
            self._postponed.append(send)
        else:
            send()

    def _send_postponed(self) -> None:
        """The user's output is sent even if the summary before it fails."""
        sends, self._postponed = self._postponed, []
        with ExitStack() as all_of_them:
            for send in reversed(sends):
                all_of_them.callback(send)

    def _update_summary(self, now: float) -> float:
        execution, summary_sender = self.execution, self.summary_sender
        if self.captured:
            return math.inf
        if self.is_only_updated:
            return _LATE_QUIET / 2
        state, notice, delay = State.RUNNING, "", math.inf
        if self._frontend.is_live and (summary_sender.displayed or execution.rules.strict):
            state, notice, delay = watch(execution, now, self._shell.user_global_ns)
        if not execution.running:
            delay = _LATE_QUIET / 2
        summary_sender.keep_in_touch(now)
        is_missing = not summary_sender.displayed and (notice or self._screen.has_summary)
        if is_missing or summary_sender.is_stale(now, state, notice):
            if now < summary_sender.next_update and not summary_sender.changes_state(state):
                return min(summary_sender.next_update, summary_sender.next_sign_of_life) - now
            if self._undrawn:
                self._draw(now)
            if summary_sender.displayed:
                summary_sender.update(now, state, notice)
            else:
                self.text_buffer.send()
                summary_sender.display(now, state, notice)
        return min(delay, summary_sender.next_sign_of_life - now)


def _as_saved(message: Message) -> dict[str, Any]:
    return as_saved({**message.content, "output_type": message.kind.removeprefix("update_")})
