"""Turns the core's commands into messages for one cell, and keeps the record of what it has sent."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from nbquiet.core.commands import Output, Text
from nbquiet.core.line_labels import STREAMS
from nbquiet.kernel.any_thread import compat
from nbquiet.kernel.any_thread.compat import Host
from nbquiet.kernel.any_thread.execution import Execution
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.any_thread.write_queue import Message, Parent, Writes
from nbquiet.kernel.worker.sending.displays import LatestSlot, messages_of
from nbquiet.kernel.worker.sending.frames import FrameGate
from nbquiet.kernel.worker.sending.sent_outputs import SentOutputs
from nbquiet.notebook import carriers
from nbquiet.notebook.drawn import Item, item_of
from nbquiet.notebook.full_traceback import is_held_whole
from nbquiet.recording.recording import Recording
from nbquiet.text import saved_outputs as saved
from nbquiet.text.terminal import decode, without_surrogates
from nbquiet.view import html

_ORDERED_SWITCHES = 40
_REDRAW = {"nbquiet": "redraw"}  # This metadata has a page hold its live summary in place.
VS_CODE_LINES = 29  # VS Code shows 30 lines of a stream output, and counts the empty last one too.


class TextBuffer:
    """At first this keeps the order of stdout and stderr.

    A cell that keeps switching between them is batched by stream, as the stock kernel does, because
    front ends limit the number of a cell's outputs.
    """

    def __init__(self, header: Parent, deliver: Callable[[int, str, Parent, bool], None]) -> None:
        self._header, self._deliver = header, deliver
        self._parts: list[tuple[int, list[str]]] = []
        self._switches, self._latest = 0, -1

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, stream: int, text: str) -> None:
        self._switches += stream != self._latest
        self._latest = stream
        for own, texts in reversed(self._parts):
            if own == stream:
                texts.append(text)
                return
            if self._switches <= _ORDERED_SWITCHES:
                break
        self._parts.append((stream, [text]))

    def send(self, only: int | None = None, *, again: bool = False) -> None:
        """Send the text, or `only` that of one stream. A redraw sends text `again`."""
        everything = only is None or self._switches <= _ORDERED_SWITCHES
        for part in list(self._parts):
            if everything or part[0] == only:
                self._deliver(part[0], "".join(part[1]), self._header, again)
                self._parts.remove(part)

    def take(self) -> list[Writes]:
        parts, self._parts = self._parts, []
        return [Writes(stream, "".join(texts), self._header) for stream, texts in parts]


class OutputSender:
    def __init__(
        self, execution: Execution, frontend: Frontend, recording: Recording, shell: Any
    ) -> None:
        self._execution = execution
        self._frontend = frontend
        self._shell = shell
        self._recording = recording
        self.sent = SentOutputs(self._drawn)
        self.text = TextBuffer(execution.header, self._deliver)
        self.text_since = 0.0  # The oldest text in the buffer has waited since this time.
        self._stream_lines = -1, 0  # The last output is of this stream, and has so many lines.
        self._postponed: list[Callable[[], object]] = []

    @property
    def _drawn(self) -> set[int]:
        hidden = self._recording.hidden
        return hidden.records.drawn if hidden else set()

    def add_text(self, text: Text, *, is_short_form: bool, again: bool) -> None:
        """In VS Code, blank outputs cut a short form into stream outputs that show whole."""
        stream, lines = self._stream_lines
        lines = lines if stream == text.stream else 0
        if self._execution.cell.host is Host.VS_CODE and is_short_form and lines >= VS_CODE_LINES:
            self.text.send(again=again)
            self._send_blank()
            lines = 0
        self._stream_lines = text.stream, lines + text.data.count(b"\n")
        self.text.add(text.stream, decode(text.data))

    def end_text(self, *, again: bool) -> None:
        """Send the text so far, since another kind of output is next."""
        self.text.send(again=again)
        self._stream_lines = -1, 0

    def send_output(self, output: Output, slot: LatestSlot | None = None) -> None:
        first, *others = messages_of(output)
        # A page would say that it cannot find the widget.
        if first.is_closed and first.is_closed():
            return
        is_whole, whole = not (slot or output.is_shortened), first
        if slot:
            first, others = slot.holding(first), []
        elif output.short_traceback and is_held_whole(output.content["traceback"]):
            is_whole, whole = True, output.source  # The output under it has the rest.
        self._send(first, _item_of(whole, output.number if is_whole else -1))
        for message in others:
            self._send(message, None)

    def note_update(self, update: Output) -> Message:
        """Note a display's new content, and return the message that the router is to send."""
        message = messages_of(update)[0]
        # Each display of this id keeps its own record, unless it is no longer drawn whole.
        self.sent.add(message.kind, message.content, _item_of(message, -update.is_shortened))
        return message

    def forget_output(self) -> None:
        """Note that the cell is cleared, or is about to be."""
        self.sent, self._stream_lines = SentOutputs(self._drawn, self.sent.messages), (-1, 0)
        self.text = TextBuffer(self._execution.header, self._deliver)

    def send_clear(self, message: Message) -> None:
        self._frontend.forward(message)
        self.sent.messages += 1

    def begin_redraw(self) -> None:
        self.forget_output()
        self.send_clear(Message("clear_output", {"wait": True}, self._execution.header, _REDRAW, 0))
        if self._execution.cell.host is Host.VS_CODE:
            # Text after a clear has VS Code report an empty cell late, and then forget a display's id.
            self._send_blank()
        compat.clear_history(self._shell, self._execution.cell.number)

    def postpone(self, send_summary: Callable[[], object]) -> None:
        """A summary that comes with the cell's end must know all that is drawn below it.

        So that output is noted at once, and waits for `send_postponed` with the summary.
        """
        self.sent.hold_place_for_summary(holds=True)
        self._postponed.append(send_summary)

    def send_postponed(self, *, with_summary: bool = True) -> None:
        """The user's output is sent even if the summary before it fails."""
        sends, self._postponed = self._postponed[0 if with_summary else 1 :], []
        with ExitStack() as all_of_them:
            all_of_them.callback(self.sent.hold_place_for_summary, holds=False)
            for send in reversed(sends):
                all_of_them.callback(send)

    def _send_blank(self) -> None:
        blank = {"data": carriers.NOTHING, "metadata": html.metadata("gap"), "transient": {}}
        self._send(Message("display_data", blank, self._execution.header, {}, 0), None)

    def _send(self, message: Message, item: Item | None) -> None:
        self.sent.add(message.kind, message.content, item)
        self._in_turn(partial(self._frontend.forward, message))

    def _deliver(self, stream: int, text: str, header: Parent, again: bool) -> None:
        self._in_turn(partial(self._frontend.send_text, stream, text, header, again))
        self.sent.add_text(stream, without_surrogates(text))
        compat.add_to_history(self._shell, self._execution.cell.number, STREAMS[stream], text)

    def _in_turn(self, send: Callable[[], object]) -> None:
        if self._postponed:
            self._postponed.append(send)
        else:
            send()


def _item_of(message: Message, record: int) -> Item:
    return item_of(saved.of(message.kind.removeprefix("update_"), message.content), record)


class UserClears:
    def __init__(self, gate: FrameGate, sender: OutputSender) -> None:
        self.gate, self._sender = gate, sender
        self.waiting: Message | None = None  # This clear takes effect with the next output.
        self.is_waiting_outside = False  # So does a clear that went around the recording.
        self.held: Message | None = None  # This clear has taken effect, and is not sent yet.

    def begin_frame(self, now: float) -> None:
        """Let the waiting clear take effect."""
        self.held, self.waiting = self.waiting, None
        if self.gate.hold_and_admit(now):
            self.show_frame()

    def show_frame(self) -> None:
        if self.held:
            self._sender.send_clear(self.held)
            self.held = None
            self.gate.release()
