"""One cell's screen: drives its recording, and sends what that draws. Only the worker calls this."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from ..catalog import CATALOG
from ..core.labels import DISPLAY, STDERR
from ..core.pens import Text
from ..core.records import Output
from ..core.screen import Latest, MayRedraw, Moment, Piece, Signal
from ..journal.writer import Journal
from ..recording import Recording
from ..text.terminal import BS, CR, LF, decode, encode, without_escapes
from ..view import html
from ..view.summary import State
from .displays import Displays, messages_of, output_of
from .hosts import Host
from .outlet import Message, Outbox, Outlet, Parent, Unsent
from .plan import Plan, Stage
from .publisher import Publisher
from .quirks import add_to_history, clear_history
from .stalls import watch
from .traffic import Pace
from .weave import Weave

TICK = 0.05
_BATCH = 0.1  # seconds that unflushed text waits for more. The stock kernel takes 0.2.
_PATIENCE = 0.2  # seconds that an unfinished line or traceback waits for the rest
_LATE_QUIET = 2.0  # seconds of silence that end the output which came after its cell
_FRAME_LASTS, _LONGEST_HELD = 0.15, 1.0  # seconds until a frame that was held back is drawn
_VS_CODE_LINES = 29  # it counts the empty one after the last newline too
_DEBUGGER_PROMPTS = ("pdb", "(pdb", "ipdb")


class Cell:
    def __init__(self, plan: Plan, outlet: Outlet, shell: Any) -> None:
        self.plan, self._outlet, self._shell = plan, outlet, shell
        journal = Journal(f"In[{plan.count or ''}]", plan.directory)
        self.recording = Recording(plan.rules, journal, summary_comes_last=not outlet.is_live)
        self.journal, self._screen = self.recording.journal, self.recording.screen
        self._parser = self.recording.parser
        self.publisher = Publisher(outlet, plan, self.recording)
        self.outbox = Outbox(plan.header, self._deliver)
        self.weave = Weave(plan.thread)
        self.displays = Displays()
        self.finished = False
        self.captured = False  # by an Output widget, which would swallow the summary
        self._undrawn: list[Unsent] = []  # since the last drawing, should a fault strike
        self._undrawn_since = self._outbox_since = 0.0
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
        is_open = any(line.size for line in parser.open_lines) or any(n.bars for n in parser.nests)
        return is_open or self._has_news

    @property
    def _has_news(self) -> bool:
        is_due = (self._undrawn and self._screen.has_fresh) or self._screen.is_holding
        return bool(is_due or self.outbox or self.weave.held or self._held_frame)

    def write(self, stream: int, text: str, now: float, *, spooled: bool) -> None:
        self._note_output(now)
        self._feed(stream, text, now, spooled=spooled)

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
        output, gallery = output_of(message), self.recording.transcript.gallery
        self.recording.add(output)
        self.displays.refresh(output)
        self.displays.add(output, gallery)
        if "application/javascript" in message.content.get("data", ()):  # it has to run
            self._show_frame()
        # Once it is on screen there will be no redraw, so this is the last chance for one.
        is_last_chance = (
            not (gallery.is_past_ceiling or self._screen.may_resend(output))
            and self._screen.may_resend()
        )
        self._draw(now, Moment.FINAL if is_last_chance else Moment.WAITED)
        self.outbox.send()

    def update(self, message: Message, now: float) -> Message | None:
        """Take a display's new content, and return what is to be sent of it."""
        update, latest = output_of(message), self.recording.transcript.gallery.display
        self.recording.update(update)
        self.displays.refresh(update)
        if latest and not self.finished and self.displays.place.serves(message.display_id):
            update.kind = "display_data"
            latest.output = update  # a folded display takes the latest one's place
            self._draw(now)
            return None
        return messages_of(update)[0]

    def prompt(self, prompt: str, thread: int, now: float) -> None:
        """The cell waits for its user. What follows is new to them, and their answer is not ours."""
        self._release_parts(now)
        self._carry_out_clear(now)
        self._show_frame()
        self._draw(now, Moment.FINAL)
        self.settle(now)
        self.recording.restart()
        self.plan.prompting, self.plan.watched = thread, False
        if self.publisher.displayed:
            self.publisher.update(now, State.WAITING)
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
        return self._screen.pens.is_thinning and LF not in data and (CR in data or BS in data)

    def flush(self, stream: int, writer: Hashable, now: float) -> None:
        """Have the text so far on its way to the screen, or in the journal."""
        self._release_parts(now, writer)
        self._draw(now)
        screen, line = self._screen, self._parser.open_lines[stream]
        # In a flood, part of a line is most likely the start of one more line to fold.
        if not screen.has_summary or screen.pens.is_on_screen(stream) or line.is_bar:
            self._draw_open_line(stream, now)
        self.outbox.send(stream)
        if (screen.is_behind(stream) or screen.is_holding) and not self.journal.persisted:
            self.journal.persist()

    def settle(self, now: float) -> None:
        """Send all that is to be shown, ahead of output that does not come this way."""
        self._release_parts(now)
        self._draw(now, Moment.WAITED)
        for stream in range(DISPLAY):
            self._draw_open_line(stream, now, force=True)
        self.outbox.send()

    def step_aside(self, now: float, *, for_good: bool = False) -> None:
        """Output is about to go around this cell's recording."""
        self._show_frame()
        if for_good:
            self._release_parts(now)
            self._draw(now, Moment.FINAL)
        self.settle(now)
        self._carry_out_clear(now)
        self._show_frame()
        self._screen.pens.interrupt()

    def tick(self, now: float) -> float:
        """Do what time has made due, and return how soon to do it again."""
        screen, quiet = self._screen, now - self.plan.last_output
        for stream, text in self.weave.overdue(now, quiet):
            self._feed(stream, text, now)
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
            self._draw(now, Moment.WAITED if is_waiting else Moment.RUNNING)
        for stream in lines:
            self._draw_open_line(stream, now)
        if self.outbox and (is_due or now - self._outbox_since >= _BATCH):
            self.outbox.send()
        self.store()
        if (
            self.plan.stage is Stage.ENDED
            and quiet > _LATE_QUIET
            and now > self.publisher.next_update
        ):
            self.finish(now)
            return math.inf
        delay = self._update_summary(now)
        is_behind = any(map(screen.is_behind, range(DISPLAY))) or screen.is_waiting_for_time
        return TICK if self._undrawn or self._has_news or is_behind else delay

    def store(self) -> None:
        if not self.finished:
            self.recording.sync()
        if self.recording.needs_journal or self.plan.is_rerun:
            CATALOG.add(self.journal)

    def finish(self, now: float) -> None:
        if self.finished:
            return
        self._release_parts(now)
        self._show_frame()
        is_late, publisher = self.plan.stage is Stage.ENDED, self.publisher
        moment = Moment.LATE if is_late and self._screen.has_summary else Moment.FINAL
        must_be_fresh = publisher.displayed and not (self.plan.host.has_page or is_late)
        is_cut = self.plan.host is Host.VS_CODE and self._screen.shown_lines > _VS_CODE_LINES
        if (must_be_fresh or is_cut) and self._outlet.is_live:
            self._screen.smudge()
        pieces = self.recording.finish(now, self._may_redraw(), moment)
        self.recording.close(always_keep=self.plan.is_rerun, outcome=self.plan.outcome.value)
        publisher.has_ended = self._outlet.is_live
        self._send(pieces, now, final=True)
        self._undrawn, self.finished = [], True
        if not self._screen.has_summary:
            for notice in self.recording.set_aside:
                self.outbox.add(STDERR, f"{notice}\n")
        self.outbox.send()
        self.store()
        if self._screen.has_summary:
            if must_be_fresh and Signal.CLEAR not in pieces:
                publisher.move_to_end()
            publisher.display(now)
        publisher.finish(now)
        self.displays.release(but=[])

    def unsent(self) -> list[Unsent]:
        """After a fault: all that was neither sent nor folded."""
        header, held = self.plan.header, self.weave.release()
        fed = [item for item in self._undrawn if isinstance(item, tuple)]
        starts: list[Unsent] = []
        for line in self._parser.open_lines[:DISPLAY]:
            if not any(stream == line.stream for stream, _, _ in fed):
                starts.append(
                    (line.stream, decode(line.data[self._screen.pens.sent(line) :]), header)
                )
        clear = self._held_frame[:1] if self._held_frame else ()
        return [
            *clear,
            *self.outbox.take(),
            *starts,
            *self._undrawn,
            *((s, t, header) for s, t in held),
        ]

    def abandon(self, now: float) -> None:
        """After a fault: close the journal and the summary without asking more of the core."""
        CATALOG.add(self.journal)
        self.recording.abandon()
        self.publisher.finish(now)

    def _note_output(self, now: float) -> None:
        self.plan.last_output, self.plan.prompting, self.finished = now, 0, False
        self._carry_out_clear(now)

    def _carry_out_clear(self, now: float) -> None:
        if message := self._clear:
            self._clear, self.displays, self._undrawn = None, Displays(), []
            self._held_frame = message, now
            self.recording.clear()
            self.outbox.reset()
            self.publisher.displayed, self.plan.watched = False, True
            if self._pace.allows(now) and self._outlet.traffic.is_calm:
                self._show_frame()

    def _show_frame(self) -> None:
        if self._held_frame:
            self._outlet.forward(self._held_frame[0])
            self._held_frame = None
            self._pace.spend(1)

    def _release_parts(self, now: float, writer: Hashable = None) -> None:
        for stream, text in self.weave.release(writer):
            self._feed(stream, text, now)

    def _feed(self, stream: int, text: str, now: float, *, spooled: bool = False) -> None:
        if not self._undrawn:
            self._undrawn_since = now
        self._undrawn.append((stream, text, self.plan.header))
        if self._held_frame:
            self.recording.require_journal()
        self.recording.write(stream, encode(text), spooled=spooled)

    def _is_line_due(self, stream: int, now: float) -> bool:
        if not self._screen.is_behind(stream):
            return False
        line = self._parser.open_lines[stream]
        if self._waiting_since.get(stream, (None,))[0] is not line:
            self._waiting_since[stream] = line, now
        is_live = self._screen.pens.is_on_screen(stream)
        return is_live or now - self._waiting_since[stream][1] >= _PATIENCE

    def _may_redraw(self) -> MayRedraw | None:
        plan = self.plan
        is_ours = plan.watched and plan.stage is not Stage.ENDED and not self.captured
        return (
            self._outlet.traffic.has_room
            if self._outlet.is_live and plan.redraw and is_ours
            else None
        )

    def _draw(self, now: float, moment: Moment = Moment.RUNNING) -> None:
        if not self._held_frame:
            pieces = self.recording.draw(now, moment, self._may_redraw())
            self._send(pieces, now, final=moment is Moment.FINAL)
            self._undrawn = []

    def _draw_open_line(self, stream: int, now: float, *, force: bool = False) -> None:
        if not self._held_frame:
            self._send(self._screen.draw_open_line(stream, force=force), now)

    def _send(self, pieces: list[Piece], now: float, *, final: bool = False) -> None:
        if not self.outbox:
            self._outbox_since = now
        is_redraw = bool(pieces) and pieces[0] is Signal.CLEAR
        for piece in pieces:
            if isinstance(piece, Text):
                self._add_text(piece, again=is_redraw)
            elif piece is Signal.CLEAR:
                self.outbox.reset()
                self._stream_lines = -1, 0
                self._outlet.send("clear_output", {"wait": True}, self.plan.header)
                self.publisher.displayed, self.displays.place.name = False, ""
                clear_history(self._shell, self.plan.count)
            else:
                self.outbox.send(again=is_redraw)
                self._stream_lines = -1, 0
                if isinstance(piece, Output):
                    self._send_output(piece, messages_of(piece))
                elif isinstance(piece, Latest):
                    message = self.displays.place.holding(messages_of(piece.output)[0])
                    self._send_output(piece.output, [message])
                elif self.publisher.displayed:  # for a stall, and so somewhere above
                    self._screen.smudge()
                elif final or is_redraw or now >= self.publisher.next_update:
                    self.publisher.display(now)
                else:  # the user has just cleared one, and the next comes later
                    self._screen.smudge()
        if is_redraw:
            self.outbox.send(again=True)

    def _add_text(self, piece: Text, *, again: bool) -> None:
        """VS Code shows 30 lines of a stream output, so there a short form is cut into several."""
        stream, lines = self._stream_lines
        lines = lines * (stream == piece.stream)
        is_short = self._screen.layout.folds and self._screen.shown_lines < 4 * _VS_CODE_LINES
        if self.plan.host is Host.VS_CODE and is_short and lines >= _VS_CODE_LINES:
            self.outbox.send(again=again)
            blank = {"data": {"text/plain": ""}, "metadata": html.metadata(""), "transient": {}}
            self._outlet.send("display_data", blank, self.plan.header)
            lines = 0
        self._stream_lines = piece.stream, lines + piece.data.count(b"\n")
        self.outbox.add(piece.stream, decode(piece.data))

    def _send_output(self, output: Output, messages: list[Message]) -> None:
        for message in messages:
            self._outlet.forward(message)
        self._pace.spend(0, output.size)
        self._undrawn = [item for item in self._undrawn if item is not output.source]

    def _deliver(self, stream: int, text: str, header: Parent, again: bool) -> None:
        self._outlet.send_text(stream, text, header, again)
        add_to_history(self._shell, self.plan.count, self._outlet.streams[stream].name, text)

    def _update_summary(self, now: float) -> float:
        plan, publisher = self.plan, self.publisher
        if self.captured:
            return math.inf
        state, notice, delay = State.RUNNING, "", math.inf
        if self._outlet.is_live and (publisher.displayed or plan.rules.strict):
            state, notice, delay = watch(plan, now, self._shell.user_global_ns)
        if not plan.running:
            delay = _LATE_QUIET / 2
        publisher.keep_in_touch(now)
        is_missing = not publisher.displayed and (notice or self._screen.has_summary)
        if is_missing or publisher.is_stale(now, state, notice):
            if now < publisher.next_update and not publisher.changes_state(state):
                return min(publisher.next_update, publisher.next_sign_of_life) - now
            if self._undrawn:
                self._draw(now)
            if publisher.displayed:
                publisher.update(now, state, notice)
            else:
                self.outbox.send()
                publisher.display(now, state, notice)
        return min(delay, publisher.next_sign_of_life - now)
