"""What is settled about a cell before it runs, and the little that is known of its state."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..folding.policy import Rules
from .outlet import Header


@dataclass
class Plan:
    """How one execution is to be folded. It outlives the cell, for output that comes late."""

    header: Header
    rules: Rules
    directory: Path | None
    embed_bytes: int
    stall_seconds: float
    source: str | None = None  # while it runs, unless it began before nbquiet was loaded
    count: int = 0
    thread: int = 0
    folds: bool = True
    faulted: bool = False
    running: bool = False
    started: float = 0.0
    prompting: bool = False
    last_output: float = 0.0
