"""A label is one integer that says what became of one line. Journals store these values.

bits 0-2: HIDDEN, CONTINUES, MUTED    bits 3-4: the stream    bits 5 and up: the group
"""

from __future__ import annotations

from collections.abc import Iterable

STDOUT, STDERR, DISPLAY = 0, 1, 2
STREAMS = ("stdout", "stderr", "display")

HIDDEN = 1
CONTINUES = 2  # not the first line of its record
MUTED = 4
STREAM_SHIFT = 3
GROUP_SHIFT = 5


def make_label(group: int, stream: int, flags: int) -> int:
    return group << GROUP_SHIFT | stream << STREAM_SHIFT | flags


def in_sight(label: int) -> int:
    """The label of such a line once it is drawn. A muted line never is."""
    return label if label & MUTED else label & ~HIDDEN


def stream_of(label: int) -> int:
    return label >> STREAM_SHIFT & 3


def streams_of_run(labels: Iterable[int]) -> range:
    """The streams that a run is made of. Displays count only if some of them folded."""
    return range(DISPLAY + any(stream_of(label) == DISPLAY and label & HIDDEN for label in labels))
