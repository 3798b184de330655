"""Leads queued text to its cell. Only the worker touches this, apart from the plans."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from time import monotonic
from typing import Any, NamedTuple

from nbquiet.core.labels import DISPLAY, STDOUT
from nbquiet.journal.format import display_id_of
from nbquiet.kernel.any_thread.execution import Execution, FoldMode
from nbquiet.kernel.any_thread.frontend import Frontend, Message, Parent, TextBuffer, Unsent
from nbquiet.kernel.worker.cell.cell import TICK, Cell
from nbquiet.kernel.worker.cell.displays import LatestSlot
from nbquiet.kernel.worker.output_widgets import OutputWidgets, Switch
from nbquiet.kernel.worker.updates import Updates
from nbquiet.kernel.writing_threads.log_origins import Note
from nbquiet.recording.recording import Recording

# One write in the queue: a pair of its stream and its writer, its parent header, and its text.
# An output that is not text has DISPLAY for a stream, its `Message` for a writer, and no text.
# So has a `Note` on the origin of the next write.
FIELDS = 3
_UPDATES = ("update_display_data", "comm_msg")
_MAIN = threading.main_thread().ident
_MOST_EXECUTIONS = 200
_MOST_FINISHED_CELLS, _MOST_OLD_SLOTS = 3, 20


class _Writes(NamedTuple):
    stream: int
    header: Parent
    writer: Hashable
    text: str
    writes: int

    @property
    def unsent(self) -> Unsent:
        return (
            self.writer
            if isinstance(self.writer, Message)
            else (STDOUT if self.stream == DISPLAY else self.stream, self.text, self.header)
        )


class Router:
    def __init__(
        self, frontend: Frontend, shell: Any, stray_execution: Callable[[Parent], Execution]
    ) -> None:
        self._frontend, self._shell, self._stray_execution = frontend, shell, stray_execution
        self.executions: dict[str, Execution] = {}
        self.running: dict[int, Execution] = {}  # by thread
        self.cells: dict[str, Cell] = {}
        self.widgets: dict[str, OutputWidgets] = {}
        self.updates = Updates(frontend)
        self._old_slots: deque[LatestSlot] = deque(maxlen=_MOST_OLD_SLOTS)  # of cells that are gone
        self.unsettled = False
        self.unflushed: set[int] = set()  # These streams have text that no flush has followed.
        self._passing: dict[str, TextBuffer] = {}  # text that is not folded
        self._unrouted: list[_Writes] = []
        self._unseen: deque[str] = deque(maxlen=_MOST_EXECUTIONS)

    def add_execution(self, execution: Execution) -> None:
        execution.last_output = execution.last_output or monotonic()
        self.executions[execution.header["msg_id"]] = execution
        if execution.header["msg_id"] in self._unseen.copy():
            execution.saw_all_output = False
        if len(self.executions) > _MOST_EXECUTIONS:
            oldest = min(self.executions.copy().items(), key=lambda item: item[1].last_output)
            del self.executions[oldest[0]]

    def note_unseen_output(self, header: Parent) -> None:
        """Output reaches a cell, perhaps before it has a plan, that a redraw would lose."""
        request = header.get("msg_id", "")
        if request not in self.executions:
            self._unseen.append(request)
        if execution := self.executions.get(request):
            execution.saw_all_output = False

    @property
    def is_holding(self) -> bool:
        """Whether a thinned frame has yet to be sent."""
        return bool(self.updates.held) or any(c.is_holding for c in list(self.widgets.values()))

    def has_display(self, content: dict[str, Any]) -> bool:
        """Whether an update is for a display that is in our hands."""
        name, cells = display_id_of(content), list(self.cells.values())
        slots = (*self._old_slots, *(cell.displays.slot for cell in cells))
        is_known = name in self.updates.held or any(cell.has_display(name) for cell in cells)
        return is_known or any(slot.serves(name) for slot in slots)

    def widgets_of(self, request: str) -> OutputWidgets | None:
        """Those that take a request's output just now."""
        widgets = self.widgets.get(request)
        return widgets if widgets and widgets.stack and widgets.execution.folds else None

    def cell_for(self, header: Parent) -> Cell | None:
        """The cell that folds text with this parent, or None if such text passes through."""
        request = header.get("msg_id", "")
        execution = self.executions.get(request)  # callbacks and silent executions have none
        if execution is None or not execution.folds:
            return None
        if request not in self.cells:
            self.cells[request] = Cell(execution, self._frontend, self._shell)
        return self.cells[request]

    def accept(self, queue: list[Any], size: int) -> None:
        """Take writes from the queue's start. From here on, `salvage` answers for them."""
        self._unrouted = list(_runs(queue, size))[::-1]
        for at, run in enumerate(self._unrouted):
            if run.header.get("msg_id", "") not in self.executions and run.stream != DISPLAY:
                self._unrouted[at] = self._adopted(run)

    def route(self, now: float, *, written_ahead: bool) -> None:
        if self.widgets:
            self._divert(now)
        cells = [self.cell_for(run.header) for run in self._unrouted]
        if self.widgets:
            self._note_captured()
        for cell, run in zip(cells[::-1], self._unrouted[::-1], strict=True):
            if cell and run.stream != DISPLAY:
                cell.line_assembler.expect(run.stream, run.writer, run.writes)
        while self._unrouted:
            run = self._unrouted[-1]
            cell = cells.pop()
            if isinstance(run.writer, Message):
                self._route_message(cell, run.writer, now)
            elif isinstance(run.writer, Note):
                self._unrouted.pop()
                if cell:
                    cell.recording.parser.cache.learn(*run.writer)
            elif cell:
                parts = cell.line_assembler.add(
                    run.stream, run.writer, run.text, now, flushed=written_ahead
                )
                self._unrouted[-1:] = [run._replace(stream=s, text=t) for s, t in reversed(parts)]
                for stream, text in parts:
                    self._unrouted.pop()
                    cell.write(stream, text, now, written_ahead=written_ahead)
            else:
                self._pass(run.stream, run.header, run.text)
                self._unrouted.pop()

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
        """Output that no recording sees is about to go to a cell."""
        self.settle(now)
        if (cell := self.cells.get(request)) and not cell.captured:
            cell.step_aside(now)
        if widgets := self.widgets.get(request):
            widgets.release()
            widgets.forget([f"tag {tag}" for tag in cleared_tags])
            self._note_captured()

    def note_clear(self, request: str, *, wait: bool) -> None:
        """A `clear_output` that no recording sees goes to a cell."""
        if (cell := self.cells.get(request)) and not cell.captured:
            cell.note_clear(wait=wait)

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
        """Turn places for output on or off: `Output` widgets, or Colab's tags."""
        self._send_passing()
        for switch, is_on in switches:
            execution = self.executions.get(switch.request)
            header = (
                execution.header if execution else {**switch.on.parent, "msg_id": switch.request}
            )
            if is_on:
                self.note_unseen_output(header)
                if (cell := self.cells.get(header["msg_id"])) and not cell.captured:
                    cell.step_aside(now)
                self._widgets_for(header).enter(switch, first=self.updates.send_displays)
            elif not any(widgets.leave(switch.key) for widgets in self.widgets.values()):
                self._frontend.forward(switch.off)
        self._note_captured()

    def end_widgets(self, request: str) -> None:
        if widgets := self.widgets.get(request):
            widgets.release()
            if not widgets.stack:
                del self.widgets[request]
            self._note_captured()

    def finish(self, request: str, now: float) -> None:
        self._send_passing()
        self.end_widgets(request)
        if (execution := self.executions.get(request)) and execution.is_rerun:
            self.cell_for(execution.header)  # it becomes the last run, even if it wrote nothing
        if cell := self.cells.get(request):
            cell.finish(now)
        for cell in self._active():
            if cell.is_only_updated:
                cell.finish(now)
        self.updates.send_last()

    def end_all(self) -> None:
        for request in list(self.cells):
            self.finish(request, monotonic())

    def tick(self, now: float, *, timed: bool) -> float:
        """End a step, and return how soon the next one is due."""
        delay = math.inf
        for execution in list(self.running.values()):
            if execution.rules.strict:
                self.cell_for(execution.header)  # it may stall before it writes anything
        if timed:
            self._send_passing()
            self.updates.tick(now)
            for widgets in self.widgets.values():
                widgets.tick(now)
        for cell in self._active():
            delay = min(delay, cell.tick(now))
        finished = [request for request, cell in self.cells.items() if cell.finished]
        for request in finished[:-_MOST_FINISHED_CELLS]:
            if (slot := self.cells.pop(request).displays.slot).name:
                self._old_slots.append(slot)
        self.unsettled = bool(self._passing) or any(cell.unsettled for cell in self._active())
        self.unflushed = {stream for cell in self._active() for stream in cell.unflushed_since}
        return min(delay, TICK) if self._passing or self.is_holding else delay

    def seal(self) -> None:
        """Make the running cells readable."""
        for cell in self._active():
            if cell.recording.needs_journal:
                cell.recording.seal(with_updates=True)
                cell.store()

    def salvage(self, now: float) -> list[Unsent]:
        """After a fault: give up the running cells, and return what was neither sent nor folded."""
        texts: list[Unsent] = [
            text for text_buffer in self._passing.values() for text in text_buffer.take()
        ]
        for cell in self._active():
            del self.cells[cell.execution.header["msg_id"]]
            with suppress(Exception):
                texts += cell.unsent()
            with suppress(Exception):
                cell.abandon(now)
            cell.execution.mode = FoldMode.FAULTED
        with suppress(Exception):
            self.release()
        texts += [run.unsent for run in reversed(self._unrouted)]
        self._passing, self._unrouted, self.unsettled = {}, [], False
        return texts

    def _active(self) -> list[Cell]:
        return [cell for cell in self.cells.values() if not cell.finished]

    def _adopted(self, run: _Writes) -> _Writes:
        """A thread's text goes by the kernel's latest request, or by one that is long forgotten."""
        executions, kind = list(self.executions.values()), run.header.get("msg_type", "")
        if kind.endswith("_request") and kind != "execute_request":  # which shows no output
            cells = [execution for execution in executions if execution.count and execution.folds]
            return run._replace(header=cells[-1].header) if cells else run
        is_background = (
            all(run.writer != execution.thread for execution in executions) and run.writer != _MAIN
        )
        if kind and is_background and run.header["msg_id"] not in self.widgets:
            self.add_execution(self._stray_execution(run.header))
        return run

    def _widgets_for(self, header: Parent) -> OutputWidgets:
        request = header["msg_id"]
        if request not in self.widgets:
            execution = self.executions.get(request) or self._stray_execution(header)

            def recording() -> Recording:
                if request not in self.cells:
                    self.add_execution(execution)
                    self.cells[request] = Cell(execution, self._frontend, self._shell)
                self.cells[request].finished = False
                return self.cells[request].recording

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
            cell.captured = bool(widgets and widgets.diverts)
            cell.recording.is_in_widget = bool(widgets and widgets.stack)

    def _divert(self, now: float) -> None:
        """Give captured output to its place. What is past the ceiling there stays for the cell."""
        for at in reversed(range(len(self._unrouted))):
            run = self._unrouted[at]
            if not (widgets := self.widgets_of(run.header.get("msg_id", ""))):
                continue
            if isinstance(run.writer, Message):
                if run.writer.kind not in _UPDATES and widgets.take(run.writer, now):
                    del self._unrouted[at]
            elif run.text and (rest := widgets.take_text(run.stream, run.text)):
                self._unrouted[at] = run._replace(text=rest)
            elif run.text:
                del self._unrouted[at]

    def _route_message(self, cell: Cell | None, message: Message, now: float) -> None:
        self._send_passing()
        if message.kind == "comm_msg":
            self.updates.add(message, now)
        elif message.kind == "update_display_data":
            self._route_update(message, now)
        elif cell:
            self.updates.held.pop(message.display_id, None)
            self._unrouted.pop()
            cell.add(message, now)
            return
        else:
            self.settle(now)
            self.note_unseen_output(message.parent)
            self._frontend.forward(message)
        self._unrouted.pop()

    def _route_update(self, message: Message, now: float) -> None:
        name, cells = message.display_id, list(self.cells.values())
        owner = next((cell for cell in cells if cell.has_display(name)), None)
        if owner := owner or self.cell_for(message.parent):
            if not (shown := owner.update(message, now)):
                return
            message = shown
        for slot in (*self._old_slots, *(cell.displays.slot for cell in cells)):
            if slot.serves(name):
                message = slot.holding(message)
        self.updates.add(message, now)

    def _pass(self, stream: int, header: Parent, text: str) -> None:
        self.note_unseen_output(header)
        request = header.get("msg_id", "")
        if request not in self._passing:
            self._passing[request] = TextBuffer(header, self._frontend.send_text)
        self._passing[request].add(stream, text)

    def _send_passing(self) -> None:
        for text_buffer in self._passing.values():
            text_buffer.send()
        self._passing = {}


def unsent_in(writes: list[Any]) -> list[Unsent]:
    return [run.unsent for run in _runs(writes, len(writes))] if writes else []


def _runs(writes: list[Any], size: int) -> Iterator[_Writes]:
    """Join the writes that follow one another from the same source."""
    sources, headers, texts = (writes[field:size:FIELDS] for field in range(FIELDS))
    if all(column.count(column[0]) == len(column) for column in (sources, headers)):
        stream, writer = sources[0]
        yield _Writes(stream, headers[0], writer, "".join(texts), len(texts))
        return
    at = 0
    for ((stream, writer), header), run in groupby(zip(sources, headers, strict=True)):
        start, at = at, at + len(list(run))
        yield _Writes(stream, header, writer, "".join(texts[start:at]), at - start)
