"""One run of a cell: what was decided before it began, and how far it has come."""

from __future__ import annotations

import enum
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from nbquiet.core.rules import Rules
from nbquiet.core.summary import State
from nbquiet.kernel.any_thread.compat import Host, notebook_of
from nbquiet.kernel.any_thread.variables import Snapshot
from nbquiet.kernel.any_thread.write_queue import Parent, request_of
from nbquiet.settings import Settings
from nbquiet.unpatched import time

_MOST_EXECUTIONS = 200


class Stage(enum.Enum):
    PLANNED = enum.auto()
    RUNNING = enum.auto()
    ENDING = enum.auto()  # The cell's code is done, and its last drawing is not.
    ENDED = enum.auto()


class FoldMode(enum.Enum):
    FOLD = enum.auto()
    PASS = enum.auto()
    FAULTED = enum.auto()  # Output passes, whatever is asked for later.


class CellIdentity(NamedTuple):
    host: Host = Host.OTHER
    cell_id: str = ""  # The front end knows the cell by this id.
    names: Sequence[str] = ()  # Other runs of the cell share one of these names.
    number: int = 0  # The prompt shows this as In[number].
    is_rerun: bool = False  # The cell's last run has a journal.


@dataclass
class Execution:
    """An execution outlives its cell's code, since output may come late."""

    header: Parent
    settings: Settings
    rules: Rules
    mode: FoldMode
    cell: CellIdentity = field(default_factory=CellIdentity)
    source: str | None = None  # The source is known while it runs, unless it loaded nbquiet.
    started: float = field(default_factory=time.time)
    thread: int = 0
    stage: Stage = Stage.PLANNED
    outcome: State = State.UNKNOWN
    saw_all_output: bool = True  # Everything in the cell went through its recording.
    reads_runs: bool = False  # The cell has asked for a run, as `nbquiet.last()` does.
    prompting_thread: int = 0  # The thread with this id waits for input.
    last_output: float = 0.0
    snapshot: Snapshot | None = None  # The namespace had these values as the cell began.
    stopped_by: str = ""  # A line has matched this `stop` rule.
    may_be_interrupted: bool = True  # Its code is still running.

    @property
    def request(self) -> str:
        return request_of(self.header)

    @property
    def directory(self) -> Path | None:
        return None if self.settings.journal_dir is None else Path(self.settings.journal_dir)

    @property
    def identity(self) -> dict[str, Any]:
        """The fields of a journal's header that say which run of which cell it is."""
        cell_id = self.cell.cell_id
        saved_id = "" if self.cell.host is Host.VS_CODE else cell_id
        where = {"notebook": notebook_of(cell_id), "cell": self.cell.names, "cell_id": saved_id}
        return {"started": self.started, **where}

    @property
    def folds(self) -> bool:
        return self.mode is FoldMode.FOLD

    @property
    def running(self) -> bool:
        return self.stage is Stage.RUNNING

    def advance(self, stage: Stage) -> None:
        assert stage.value >= self.stage.value, f"{self.stage} cannot become {stage}"
        self.stage = stage


class Executions:
    """The latest executions. Widgets' callbacks and silent requests have none."""

    def __init__(self, make_stray: Callable[[Parent], Execution]) -> None:
        self.make_stray = make_stray  # This makes an execution for output that no known cell has.
        self.by_request: dict[str, Execution] = {}
        self.running: dict[int, Execution] = {}  # Each thread runs at most one.
        self._unseen: deque[str] = deque(maxlen=_MOST_EXECUTIONS)

    def of(self, parent: Parent) -> Execution | None:
        return self.by_request.get(request_of(parent))

    def all(self) -> list[Execution]:
        return list(self.by_request.values())

    def add(self, execution: Execution) -> None:
        execution.last_output = execution.last_output or time.monotonic()
        self.by_request[execution.request] = execution
        if execution.request in self._unseen.copy():
            execution.saw_all_output = False
        if len(self.by_request) > _MOST_EXECUTIONS:
            del self.by_request[min(self.all(), key=attrgetter("last_output")).request]

    def note_unseen_output(self, parent: Parent) -> None:
        """Note output that a redraw would lose. It may reach a cell before its execution is known."""
        if request_of(parent) not in self.by_request:
            self._unseen.append(request_of(parent))
        if execution := self.of(parent):
            execution.saw_all_output = False
