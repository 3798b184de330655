"""What is decided about a cell before it runs, and the little that is known of its state."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from pathlib import Path

from nbquiet.core.rules import Rules
from nbquiet.core.summarize.build import State
from nbquiet.kernel.any_thread.frontend import Parent
from nbquiet.kernel.any_thread.hosts import Host


class Stage(enum.Enum):
    PLANNED = enum.auto()
    RUNNING = enum.auto()
    ENDING = enum.auto()  # its code is done, and its last drawing is not
    ENDED = enum.auto()


class FoldMode(enum.Enum):
    FOLD = enum.auto()
    PASS = enum.auto()
    FAULTED = enum.auto()  # it passes, whatever is asked later


@dataclass
class Execution:
    """How one execution is to be folded. It outlives the cell, for output that comes late."""

    header: Parent
    rules: Rules
    directory: Path | None
    embed_bytes: int
    stall_seconds: float
    redraw: bool
    mode: FoldMode
    host: Host = Host.OTHER
    cell_id: str = ""  # as the front end names it
    names: list[str] = field(default_factory=list)  # Other runs of the cell share one of these.
    is_rerun: bool = False  # of a cell whose last run has a journal
    source: str | None = None  # while it runs, unless it began before nbquiet was loaded
    count: int = 0
    thread: int = 0
    stage: Stage = Stage.PLANNED
    saw_all_output: bool = True  # all that is in the cell went through its recording
    started: float = 0.0
    prompting: int = 0  # the thread that waits for input
    outcome: State = State.UNKNOWN
    last_output: float = 0.0

    @property
    def folds(self) -> bool:
        return self.mode is FoldMode.FOLD

    @property
    def running(self) -> bool:
        return self.stage is Stage.RUNNING

    def advance(self, stage: Stage) -> None:
        assert stage.value >= self.stage.value, f"{self.stage} cannot become {stage}"
        self.stage = stage
