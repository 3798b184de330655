"""The frozen answers that a `Recording` gives to its driver."""

from __future__ import annotations

from typing import NamedTuple

from nbquiet.core.commands import Output


class Status(NamedTuple):
    lines: int  # So many lines have ended.
    shown_lines: int
    hidden_lines: int
    hidden_figures: int
    has_summary: bool
    has_folded_flood: bool
    has_news: bool  # A record has come since the last drawing that may have to show.
    holds_traceback: bool  # The start of a traceback waits to be known as a repeat or as news.
    is_waiting_for_time: bool  # A redraw or the latest display has been put off.


class UnfinishedLine(NamedTuple):
    """What one stream has written since its last newline."""

    start: int  # The line begins at this byte of its stream.
    exists: bool
    is_bar: bool
    is_on_screen: bool  # Some of the line is drawn.
    is_behind: bool  # Some of the line is not drawn yet.


class KeptOutputs(NamedTuple):
    """Past the ceiling on figures, only these can still be drawn."""

    is_past_ceiling: bool
    first: tuple[Output, ...]
    latest: tuple[Output, ...]  # The latest display, result and error are here.


class Outline(NamedTuple):
    """What a page needs to know about a log's lines, and hindsight may change."""

    labelled: int  # So many lines have their labels.
    rows: tuple[tuple[str, int], ...]  # Each group has the key of its row, and its level.
    in_sight: tuple[tuple[int, int], ...]
    may_mute: bool
