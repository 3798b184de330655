"""A label is one integer that says what became of one line. Journals store these values.

Bits 0 to 2 are flags, bits 3 and 4 are the stream, and the other bits are the id of the group.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

STDOUT, STDERR, DISPLAY = 0, 1, 2
STREAMS = ("stdout", "stderr", "display")

HIDDEN = 1
CONTINUES = 2  # The line is not the first of its record.
MUTED = 4
STREAM_SHIFT = 3
GROUP_SHIFT = 5
# These are the patterns of the groups whose lines share no message.
CATCH_ALLS = "other lines", "other messages"
# A packed log has this for a line that its cell does not contain.
ERASED = MUTED | 3 << STREAM_SHIFT


class StoredGroup(NamedTuple):
    """A group as a journal stores it. A group that was merged names the one that it joined."""

    pattern: str
    level: int
    row: str
    joined: int | None = None


def make_label(group: int, stream: int, flags: int) -> int:
    return group << GROUP_SHIFT | stream << STREAM_SHIFT | flags


def as_shown(label: int) -> int:
    """The label of such a line once it is drawn. A muted line never is."""
    return label if label & MUTED else label & ~HIDDEN


def stream_of(label: int) -> int:
    return label >> STREAM_SHIFT & 3


def streams_of_run(labels: Iterable[int]) -> range:
    """The streams that a run is made of. Displays count only if some of them folded."""
    return range(DISPLAY + any(stream_of(label) == DISPLAY and label & HIDDEN for label in labels))
