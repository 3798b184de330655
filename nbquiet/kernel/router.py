"""Leads queued text to its cell. Only the worker touches this, apart from the plans."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from ..core.labels import DISPLAY, STDOUT
from .cell import TICK, Cell, Unsent
from .origins import Note
from .outlet import Message, Outbox, Outlet, Parent
from .plan import Plan, Treatment

# One write in the queue: its stream, its parent header, its writer and its text.
# An output that is not text has DISPLAY for a stream, its `Message` for a writer, and no text.
# So has a `Note` on the origin of the next write.
FIELDS = 4
_MOST_PLANS = 200
_MOST_FINISHED_CELLS = 3


class _Run(NamedTuple):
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
    def __init__(self, outlet: Outlet, shell: Any) -> None:
        self._outlet, self._shell = outlet, shell
        self.plans: dict[str, Plan] = {}
        self.running: dict[int, Plan] = {}  # by thread
        self.cells: dict[str, Cell] = {}
        self.captures: dict[str, str] = {}  # for each Output widget in use, the request it captures
        self.unsettled = False
        self._passing: dict[str, Outbox] = {}  # text that is not folded
        self._unrouted: list[_Run] = []
        self._unwatched: deque[str] = deque(maxlen=_MOST_PLANS)

    def add_plan(self, plan: Plan) -> None:
        self.plans[plan.header["msg_id"]] = plan
        if plan.header["msg_id"] in self._unwatched.copy():
            plan.watched = False
        if len(self.plans) > _MOST_PLANS:
            oldest = min(self.plans.copy().items(), key=lambda item: item[1].last_output)
            del self.plans[oldest[0]]

    def note_unwatched(self, header: Parent) -> None:
        """Output reaches a cell, perhaps before it has a plan, that a redraw would lose."""
        request = header.get("msg_id", "")
        if request not in self.plans:
            self._unwatched.append(request)
        if plan := self.plans.get(request):
            plan.watched = False

    def has_display(self, display_id: str) -> bool:
        return any(display_id in cell.displays for cell in list(self.cells.values()))

    def cell_for(self, header: Parent) -> Cell | None:
        """The cell that folds text with this parent, or None if such text passes through."""
        request = header.get("msg_id", "")
        plan = self.plans.get(request)  # callbacks and silent executions have none
        if plan is None or not plan.folds or request in self.captures.values():
            return None
        if request not in self.cells:
            self.cells[request] = Cell(plan, self._outlet, self._shell)
        return self.cells[request]

    def accept(self, writes: list[Any]) -> None:
        """Take writes from the queue. From here on, `salvage` answers for them."""
        self._unrouted = list(_runs(writes))[::-1]

    def route(self, now: float, *, spooled: bool) -> None:
        cells = [self.cell_for(run.header) for run in self._unrouted]
        for cell, run in zip(cells[::-1], self._unrouted[::-1], strict=True):
            if cell and run.stream != DISPLAY:
                cell.weave.expect(run.stream, run.writer, run.writes)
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
                parts = cell.weave.add(run.stream, run.writer, run.text, now, flushed=spooled)
                self._unrouted[-1:] = [run._replace(stream=s, text=t) for s, t in reversed(parts)]
                for stream, text in parts:
                    self._unrouted.pop()
                    cell.write(stream, text, now, spooled=spooled)
            else:
                self._pass(run.stream, run.header, run.text)
                self._unrouted.pop()

    def flush(self, stream: int, writer: Hashable, now: float) -> None:
        self._send_passing()
        for cell in self._active():
            cell.flush(stream, writer, now)

    def settle(self, now: float) -> None:
        """Send all text, since another kind of output is next."""
        self._send_passing()
        for cell in self._active():
            cell.settle(now)

    def step_aside(self, request: str, now: float) -> None:
        """Output that no recording sees is about to go to a cell."""
        self.settle(now)
        if cell := self.cells.get(request):
            cell.step_aside(now)

    def capture(self, widget: str, request: str, now: float) -> None:
        """An Output widget starts to capture a request's output, or with no request, stops."""
        self.step_aside(request, now)
        self.captures[widget] = request
        self.captures = {key: value for key, value in self.captures.items() if value}
        for own, cell in self.cells.items():
            cell.captured = own in self.captures.values()

    def finish(self, request: str, now: float) -> None:
        self._send_passing()
        if (plan := self.plans.get(request)) and plan.is_rerun:
            self.cell_for(plan.header)  # it becomes the last run, even if it wrote nothing
        if cell := self.cells.get(request):
            cell.finish(now)

    def tick(self, now: float, *, timed: bool) -> float:
        """End a step, and return how soon the next one is due."""
        delay = math.inf
        for plan in list(self.running.values()):
            if plan.rules.strict:
                self.cell_for(plan.header)  # it may stall before it writes anything
        if timed:
            self._send_passing()
        for cell in self._active():
            delay = min(delay, cell.tick(now))
        finished = [request for request, cell in self.cells.items() if cell.finished]
        for request in finished[:-_MOST_FINISHED_CELLS]:
            del self.cells[request]
        self.unsettled = bool(self._passing) or any(cell.unsettled for cell in self._active())
        return min(delay, TICK) if self._passing else delay

    def seal(self) -> None:
        """Make the running cells readable."""
        for cell in self._active():
            if cell.recording.needs_journal:
                cell.recording.seal()
                cell.store()

    def salvage(self, now: float) -> list[Unsent]:
        """After a fault: give up the running cells, and return what was neither sent nor folded."""
        texts: list[Unsent] = [text for outbox in self._passing.values() for text in outbox.take()]
        for cell in self._active():
            del self.cells[cell.plan.header["msg_id"]]
            with suppress(Exception):
                texts += cell.unsent()
            with suppress(Exception):
                cell.abandon(now)
            cell.plan.treatment = Treatment.FAULTED
        texts += [run.unsent for run in reversed(self._unrouted)]
        self._passing, self._unrouted, self.unsettled = {}, [], False
        return texts

    def _active(self) -> list[Cell]:
        return [cell for cell in self.cells.values() if not cell.finished]

    def _route_message(self, cell: Cell | None, message: Message, now: float) -> None:
        self._send_passing()
        if cell and message.kind != "update_display_data":
            self._unrouted.pop()
            cell.add(message, now)
            return
        for each in self._active():
            each.settle(now)
            each.update(message)
        if message.kind != "update_display_data":
            self.note_unwatched(message.parent)
        self._outlet.forward(message)
        self._unrouted.pop()

    def _pass(self, stream: int, header: Parent, text: str) -> None:
        self.note_unwatched(header)
        request = header.get("msg_id", "")
        if request not in self._passing:
            self._passing[request] = Outbox(header, self._outlet.send_text)
        self._passing[request].add(stream, text)

    def _send_passing(self) -> None:
        for outbox in self._passing.values():
            outbox.send()
        self._passing = {}


def unsent_in(writes: list[Any]) -> list[Unsent]:
    return [run.unsent for run in _runs(writes)] if writes else []


def _runs(writes: list[Any]) -> Iterator[_Run]:
    """Join the writes that follow one another from the same source."""
    *sources, texts = (writes[field::FIELDS] for field in range(FIELDS))
    if all(column.count(column[0]) == len(column) for column in sources):
        yield _Run(writes[0], writes[1], writes[2], "".join(texts), len(texts))
        return
    at = 0
    for source, run in groupby(zip(*sources, strict=True)):
        start, at = at, at + len(list(run))
        yield _Run(source[0], source[1], source[2], "".join(texts[start:at]), at - start)
