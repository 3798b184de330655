"""What passes between the core and its driver: outputs, and the commands for the reader's screen."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from nbquiet.text.lines.line import Origin
from nbquiet.text.mime_bundles import is_for_a_tool


@dataclass(eq=False)
class Output:
    """A display, a result or an error. Its `content` has the fields that Jupyter gives it."""

    kind: str
    content: dict[str, Any]
    source: Any = None  # The driver keeps its own form of the output here.
    size: int = 0  # The part that is shown has this many bytes.
    repeatable: bool = True  # A redraw may send the output a second time.
    is_done: Callable[[], bool] | None = None  # Only a progress bar has this function.
    is_closed: Callable[[], bool] | None = None  # Only a widget has this function.
    origin: Origin | None = None
    site: Hashable = None  # The user's code has displayed it from this place, if that is known.
    # A `Recording` fills in the remaining fields.
    short_traceback: list[str] | None = None
    # This shows in place of data that is past the ceiling.
    short_data: dict[str, str] | None = None
    takes_caption: bool = True  # A widget takes none, and neither does a table with a heading.
    figure: int = 0  # Among the cell's figures and tables it has this number, from 1.
    number: int = -1  # The hidden part has its record under this number.
    lines: range = range(0)  # The journal has the output's text as these lines.
    # If those lines are one of the output's values, this is that MIME type and what follows them.
    text_field: tuple[str, str] | None = None

    @property
    def data(self) -> dict[str, Any]:
        data: dict[str, Any] = self.content.get("data", {})
        return data

    @cached_property
    def is_data(self) -> bool:
        """Whether a tool will read it back. It then never folds, and counts toward no ceiling.

        A `Recording` sets this for a script that does something, such as a download, too.
        """
        return is_for_a_tool(self.content)

    @property
    def is_error(self) -> bool:
        return self.kind in ("error", "pyerr")

    @property
    def is_shortened(self) -> bool:
        return bool(self.short_traceback) or self.short_data is not None


class DrawReason(enum.Enum):
    RUNNING = enum.auto()
    WAITED = enum.auto()  # The writer has paused, so nothing is held back for what may follow.
    FINAL = enum.auto()  # Nothing more will come, or no redraw will be possible once it has.
    LATE = enum.auto()  # A thread that writes to an ended cell has paused.


class Text(NamedTuple):
    stream: int
    data: bytes


class Slot(enum.Enum):
    CAPTION = enum.auto()
    FIGURE = enum.auto()
    # Bokeh, for one, displays an empty element, and then a script that fills it.
    SCRIPT = enum.auto()


class ReplaceLatest(NamedTuple):
    """Past the ceiling, the latest figure, its script and its caption each replace the one before."""

    slot: Slot
    content: Output | str


class Marker(enum.Enum):
    CLEAR = enum.auto()  # Erase the cell as soon as the next command comes.
    SUMMARY = enum.auto()  # The summary goes here.


Command = Text | Output | ReplaceLatest | Marker
# The driver says whether it can afford a redraw of so many messages and so many bytes of text.
MayRedraw = Callable[[int, int], bool]
