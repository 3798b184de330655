"""Leads each queued item to its cell, to an `Output` widget, or straight to the front end.

Other threads may ask the questions at the top of `Router`, to learn whether they must wait.
"""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

from nbquiet.journal.format import display_id_of
from nbquiet.kernel.any_thread.execution import Execution, Executions, FoldMode
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.any_thread.write_queue import (
    Alternation,
    Message,
    OriginNote,
    Parent,
    QueueItem,
    Unsent,
    Writes,
    request_of,
)
from nbquiet.kernel.worker.cell import TICK, Activity, Cell
from nbquiet.kernel.worker.output_widgets import OutputWidgets, Switch, switches_in
from nbquiet.kernel.worker.sending.displays import LatestSlot
from nbquiet.kernel.worker.sending.frames import Updates
from nbquiet.kernel.worker.sending.output_sender import TextBuffer
from nbquiet.recording.recording import Recording
from nbquiet.unpatched import time

_UPDATES = ("update_display_data", "comm_msg")
_MAIN = threading.main_thread().ident
_MOST_FINISHED_CELLS, _MOST_OLD_SLOTS = 3, 20
# So many further cells are kept, since a display that they hide may be updated.
_MOST_UPDATABLE = 20


class Router:
    def __init__(self, frontend: Frontend, shell: Any, executions: Executions) -> None:
        self._frontend = frontend
        self._shell = shell
        self.executions = executions
        self.cells: dict[str, Cell] = {}  # Cells and widgets are found by their request.
        self.widgets: dict[str, OutputWidgets] = {}
        self.updates = Updates(frontend)
        self.unsettled = False  # Another kind of output would have to wait for some text.
        self.unflushed: set[int] = set()  # These streams have text that no flush has followed.
        self._old_slots: deque[LatestSlot] = deque(maxlen=_MOST_OLD_SLOTS)  # Their cells are gone.
        # rich draws in these `Output` widgets, and turns each on only to replace all that it has.
        self.live_displays: deque[str] = deque(maxlen=100)
        self._passing: dict[str, TextBuffer] = {}  # This text is not folded.
        self._unrouted: deque[QueueItem] = deque()

    @property
    def is_holding(self) -> bool:
        """Whether a thinned frame has yet to be sent."""
        return bool(self.updates.held) or any(w.is_holding for w in list(self.widgets.values()))

    def has_display(self, content: dict[str, Any]) -> bool:
        """Whether an update is for a display that has come through the router."""
        name = display_id_of(content)
        if name in self.updates.held or any(c.has_display(name) for c in list(self.cells.values())):
            return True
        return any(slot.serves(name) for slot in tuple(self._old_slots))

    def widgets_of(self, request: str) -> OutputWidgets | None:
        """The widgets that take a request's output just now."""
        widgets = self.widgets.get(request)
        return widgets if widgets and widgets.stack and widgets.execution.folds else None

    # Only the worker calls the methods from here on.

    def cell_for(self, parent: Parent) -> Cell | None:
        """The cell that folds output with this parent, or None if such output passes through."""
        execution = self.executions.of(parent)
        return self._cell_of(execution) if execution and execution.folds else None

    def accept(self, items: list[QueueItem]) -> None:
        """Take items from the queue. From here on, `salvage` answers for them."""
        self._unrouted = deque(map(self._with_known_parent, items))

    def route(self, now: float, *, written_ahead: bool = False) -> None:
        unrouted = self._unrouted
        if self.widgets:
            self._divert(now)
        for item in unrouted:
            if (cell := self.cell_for(item.parent)) and isinstance(item, Writes | Alternation):
                for stream in [item.stream] if isinstance(item, Writes) else set(item.streams):
                    cell.line_assembler.expect(stream, item.writer, item.calls)
        if self.widgets:
            self._note_captured()
        while unrouted:
            item = unrouted[0]
            cell = self.cell_for(item.parent)
            if isinstance(item, Message):
                self._route_message(cell, item, now)
            elif isinstance(item, OriginNote):
                unrouted.popleft()
                if cell:
                    cell.recording.learn_origin(item.line, item.origin)
            elif isinstance(item, Alternation):
                unrouted.popleft()
                if cell and not written_ahead and cell.line_assembler.lets_through(item.writer):
                    cell.write_alternation(item, now)
                else:
                    unrouted.extendleft(reversed(item.apart()))
            elif cell:
                self._route_text(cell, item, now, written_ahead=written_ahead)
            else:
                self._pass(item)
                unrouted.popleft()

    def flush(self, stream: int, writer: Hashable, now: float) -> None:
        self._send_passing()
        for widgets in self.widgets.values():
            widgets.flush()
        for cell in self._active():
            cell.flush(stream, writer, now)

    def settle(self, now: float) -> None:
        """Send all text, since another kind of output is next."""
        self._send_passing()
        for cell in self._active():
            cell.settle(now)

    def step_aside(self, request: str, now: float, cleared_tags: Iterable[str] = ()) -> None:
        """Prepare a cell for output that no recording sees."""
        self.settle(now)
        if (cell := self.cells.get(request)) and not cell.captured:
            cell.step_aside(now)
        if widgets := self.widgets.get(request):
            widgets.release()
            widgets.forget([f"tag {tag}" for tag in cleared_tags])
            self._note_captured()

    def note_clear(self, request: str, *, wait: bool) -> None:
        """Tell a cell of a `clear_output` that no recording sees."""
        if (cell := self.cells.get(request)) and not cell.captured:
            cell.note_clear(wait=wait)

    def hear_from_page(self, request: str, news: str) -> None:
        """The page says that its user has cleared a running cell, or that it has missed updates."""
        if (cell := self.cells.get(request)) and not cell.finished:
            if news == "cleared":
                cell.note_clear(wait=False)
            else:
                cell.summary.note_page_has_missed()

    def deliver_to(self, widget: str) -> None:
        for widgets in self.widgets.values():
            widgets.deliver(widget)
        self.updates.send(widget)

    def release(self) -> None:
        """Send every frame that is held back."""
        for widgets in self.widgets.values():
            widgets.release()
        self.updates.send_last()

    def switch(self, switches: list[tuple[Switch, bool]], now: float) -> None:
        """Turn `Output` widgets, or Colab's tags, on or off."""
        self._send_passing()
        for switch, is_on in switches:
            execution = self.executions.by_request.get(switch.request)
            header = (
                execution.header if execution else {**switch.on.parent, "msg_id": switch.request}
            )
            self.updates.send(switch.key)
            if is_on:
                if switch.key not in self.live_displays.copy():
                    self.executions.note_unseen_output(header)
                if (cell := self.cells.get(switch.request)) and not cell.captured:
                    cell.step_aside(now)
                self._widgets_for(header).enter(switch, first=self.updates.send_displays)
            elif not any(widgets.leave(switch.key) for widgets in self.widgets.values()):
                self._frontend.forward(switch.off)
        self._note_captured()

    def take_frame(self, messages: list[Message], now: float) -> None:
        """Take outputs, and the messages that turn their widget on and off, with nothing between."""
        for message in messages:
            if switches := switches_in(message):
                self.switch(switches, now)
            else:
                self.accept([message])
                self.route(now)

    def take_label(self, parent: Parent, text: str) -> None:
        """Take all that the labels of a bar's widget say."""
        if (cell := self.cell_for(parent)) and not cell.finished:
            cell.recording.add_frame(text)

    def end_widgets(self, request: str) -> None:
        if widgets := self.widgets.get(request):
            widgets.release()
            if not widgets.stack:
                del self.widgets[request]
            self._note_captured()

    def finish(self, request: str, now: float) -> None:
        self._send_passing()
        self.end_widgets(request)
        if (execution := self.executions.by_request.get(request)) and execution.cell.is_rerun:
            # A rerun becomes the last run, even if it wrote nothing.
            self.cell_for(execution.header)
        if cell := self.cells.get(request):
            cell.finish(now)
        for cell in self._active():
            if cell.activity is Activity.ONLY_UPDATED:
                cell.finish(now)
        self.updates.send_last()

    def say_busy(self) -> None:
        for cell in self._active():
            if widget := cell.summary.reload_widget:
                widget.say_busy()

    def end_all(self) -> None:
        for request in list(self.cells):
            self.finish(request, time.monotonic())

    def tick(self, now: float, *, timed: bool) -> float:
        """End a step, and return how soon the next one is due."""
        for execution in list(self.executions.running.values()):
            if execution.rules.strict:
                self.cell_for(execution.header)  # The cell may stall before it writes anything.
        if timed:
            self._send_passing()
            self.updates.tick(now)
            for widgets in self.widgets.values():
                widgets.tick(now)
        delay = min([cell.tick(now) for cell in self._active()], default=math.inf)
        finished = [request for request, cell in self.cells.items() if cell.finished]
        old = finished[:-_MOST_FINISHED_CELLS]
        updatable = [request for request in old if self.cells[request].hides_named_displays]
        for request in (each for each in old if each not in updatable[-_MOST_UPDATABLE:]):
            if (slot := self.cells.pop(request).displays.figure_slot).name:
                self._old_slots.append(slot)
        self.unsettled = bool(self._passing) or any(cell.unsettled for cell in self._active())
        self.unflushed = {stream for cell in self._active() for stream in cell.unflushed}
        return min(delay, TICK) if self._passing or self.is_holding else delay

    def seal(self) -> None:
        """Make the running cells readable."""
        for cell in self._active():
            cell.make_readable()
        for execution in list(self.executions.running.values()):
            execution.reads_runs = True

    def salvage(self, now: float) -> list[Unsent]:
        """After a fault, give up the running cells, and return what was neither sent nor folded."""
        unsent: list[Unsent] = [each for buffer in self._passing.values() for each in buffer.take()]
        for cell in self._active():
            del self.cells[cell.execution.request]
            with suppress(Exception):
                unsent += cell.unsent()
            with suppress(Exception):
                cell.abandon()
            cell.execution.mode = FoldMode.FAULTED
        with suppress(Exception):
            self.release()
        unsent += (item for item in self._unrouted if not isinstance(item, OriginNote))
        self._passing, self._unrouted, self.unsettled = {}, deque(), False
        return unsent

    def _active(self) -> list[Cell]:
        return [cell for cell in self.cells.values() if not cell.finished]

    def _cell_of(self, execution: Execution) -> Cell:
        if execution.request not in self.cells:
            self.cells[execution.request] = Cell(execution, self._frontend, self._shell)
        return self.cells[execution.request]

    def _with_known_parent(self, item: QueueItem) -> QueueItem:
        """A thread's text may name the kernel's latest request, or a cell that is long forgotten."""
        if not isinstance(item, Writes | Alternation) or self.executions.of(item.parent):
            return item
        executions, kind = self.executions.all(), item.parent.get("msg_type", "")
        # Such a request shows no output.
        if kind.endswith("_request") and kind != "execute_request":
            cells = [each for each in executions if each.cell.number and each.folds]
            return item._replace(parent=cells[-1].header) if cells else item
        is_background = item.writer not in (_MAIN, *(each.thread for each in executions))
        if kind and is_background and request_of(item.parent) not in self.widgets:
            self.executions.add(self.executions.make_stray(item.parent))
        return item

    def _widgets_for(self, header: Parent) -> OutputWidgets:
        request = request_of(header)
        if request not in self.widgets:
            execution = self.executions.of(header) or self.executions.make_stray(header)

            def recording() -> Recording:
                if request not in self.cells:
                    self.executions.add(execution)
                cell = self._cell_of(execution)
                cell.activity = Activity.ACTIVE
                return cell.recording

            idle = [
                key for key, each in self.widgets.items() if not (each.is_holding or each.stack)
            ]
            for key in idle[:-_MOST_FINISHED_CELLS]:
                del self.widgets[key]
            self.widgets[request] = OutputWidgets(execution, self._frontend, recording)
        return self.widgets[request]

    def _note_captured(self) -> None:
        for request, cell in self.cells.items():
            widgets = self.widgets.get(request)
            cell.captured = bool(widgets and widgets.stack)

    def _divert(self, now: float) -> None:
        """Give output to the widget that takes it."""
        for_the_cell: list[QueueItem] = []
        try:
            while self._unrouted:
                if isinstance(first := self._unrouted[0], Alternation):
                    self._unrouted.popleft()
                    self._unrouted.extendleft(reversed(first.apart()))
                if rest := self._rest_of(self._unrouted[0], now):
                    for_the_cell.append(rest)
                self._unrouted.popleft()
        finally:
            self._unrouted.extendleft(reversed(for_the_cell))

    def _rest_of(self, item: QueueItem, now: float) -> QueueItem | None:
        widgets = self.widgets_of(request_of(item.parent))
        if widgets and isinstance(item, Message):
            if item.kind in _UPDATES:
                return item
            widgets.take(item, now)
            return None
        if widgets and isinstance(item, Writes) and item.text:
            widgets.take_text(item.stream, item.text)
            return None
        return item

    def _route_text(self, cell: Cell, item: Writes, now: float, *, written_ahead: bool) -> None:
        """Each part stays among the unrouted items until its cell has it."""
        parts = cell.line_assembler.add(
            item.stream, item.writer, item.text, now, flushed=written_ahead
        )
        self._unrouted.popleft()
        self._unrouted.extendleft(Writes(*part, item.parent) for part in reversed(parts))
        for stream, text in parts:
            self._unrouted.popleft()
            cell.write(stream, text, now, written_ahead=written_ahead)

    def _route_message(self, cell: Cell | None, message: Message, now: float) -> None:
        self._send_passing()
        if message.kind == "comm_msg":
            self.updates.add(message, now)
        elif message.kind == "update_display_data":
            self._route_update(message, now)
        elif cell:
            self.updates.held.pop(message.display_id, None)
            self._unrouted.popleft()
            cell.add(message, now)
            return
        else:
            self.settle(now)
            self.executions.note_unseen_output(message.parent)
            self._frontend.forward(message)
        self._unrouted.popleft()

    def _route_update(self, message: Message, now: float) -> None:
        name, cells = message.display_id, list(self.cells.values())
        owner = next((cell for cell in cells if cell.has_display(name)), None)
        if owner := owner or self.cell_for(message.parent):
            if not (shown := owner.update(message, now)):
                return
            message = shown
        for slot in (*self._old_slots, *(cell.displays.figure_slot for cell in cells)):
            if slot.serves(name):
                message = slot.holding(message)
        self.updates.add(message, now)

    def _pass(self, item: Writes) -> None:
        self.executions.note_unseen_output(item.parent)
        if (request := request_of(item.parent)) not in self._passing:
            self._passing[request] = TextBuffer(item.parent, self._frontend.send_text)
        self._passing[request].add(item.stream, item.text)

    def _send_passing(self) -> None:
        for buffer in self._passing.values():
            buffer.send()
        self._passing = {}
