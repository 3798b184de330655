"""What a drawing is asked for, and the commands that it gives for the reader's screen."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import NamedTuple

from nbquiet.core.output import Output


class DrawReason(enum.Enum):
    RUNNING = enum.auto()
    WAITED = enum.auto()  # The writer has paused, so nothing is held back for what may follow.
    FINAL = enum.auto()  # Nothing more will come, or no redraw will be possible once it has.
    LATE = enum.auto()  # A thread that writes to an ended cell has paused.


class Text(NamedTuple):
    stream: int
    data: bytes


class ReplaceLatest(NamedTuple):
    """Past the ceiling, each display goes to one slot, where it replaces the one before."""

    output: Output


class Marker(enum.Enum):
    CLEAR = enum.auto()  # Erase the cell as soon as the next command comes.
    SUMMARY = enum.auto()  # The summary goes here.


Command = Text | Output | ReplaceLatest | Marker
# The driver says whether it can afford a redraw of so many messages and so many bytes of text.
MayRedraw = Callable[[int, int], bool]
