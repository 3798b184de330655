"""A label is one integer that says what became of one line. Journals store these values.

Bits 0 to 2 are flags, bits 3 and 4 are the stream, and the other bits are the id of the group.
"""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

STDOUT, STDERR, DISPLAY = 0, 1, 2
STREAMS = ("stdout", "stderr", "display")

HIDDEN = 1
CONTINUES = 2  # The line is not the first of its record.
MUTED = 4
STREAM_SHIFT = 3
GROUP_SHIFT = 5
_LONG, _FEW_SIGNS = 100, 24  # A text this long is searched for each of so many usual characters.
_NATIVE = "utf-32-le" if array("I", [1]).tobytes()[0] else "utf-32-be"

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


def as_text(labels: array[int]) -> str:
    """Labels as characters, since a `str` is the fastest thing to search and to count in."""
    return labels.tobytes().decode(_NATIVE, "surrogatepass")


def labels_in(text: str) -> array[int]:
    return array("I", text.encode(_NATIVE, "surrogatepass"))


@lru_cache(2)  # Several steps ask about one run of lines.
def count_each(text: str) -> Mapping[str, int]:
    """As `Counter` does, but several times as fast where a few characters make up most of the text."""
    if len(text) == 1:
        return {text: 1}
    if len(text) < _LONG or len(usual := dict.fromkeys(text[-_LONG:])) > _FEW_SIGNS:
        return dict(Counter(text))
    counts = {sign: text.count(sign) for sign in usual}
    if sum(counts.values()) < len(text):
        counts |= Counter(translated(text, dict.fromkeys(map(ord, counts))))
    return counts


def translated(text: str, table: Mapping[int, int | str | None]) -> str:
    """`str.translate` is quick only in ASCII, so long runs of one other character are done at once."""
    if len(text) < _LONG or text.isascii():
        return text.translate(table)
    if text == text[0] * len(text):
        return text[0].translate(table) * len(text)
    half = len(text) // 2
    return translated(text[:half], table) + translated(text[half:], table)


def places_of(label: str, labels: str) -> Sequence[int]:
    """A label that comes by turns has a range, which is quick to pick by."""
    first, stop = labels.find(label), labels.rfind(label) + 1
    step = max(labels.find(label, first + 1) - first, 1)
    even = range(first, stop, step)
    if labels.count(label, first, stop) == len(even) == labels[first:stop:step].count(label):
        return even
    gaps = map(len, labels[first + 1 : stop].split(label)[:-1])
    return list(accumulate(map((1).__add__, gaps), initial=first))


def as_shown(label: int) -> int:
    """The label of such a line once it is drawn. A muted line never is."""
    return label if label & MUTED else label & ~HIDDEN


def stream_of(label: int) -> int:
    return label >> STREAM_SHIFT & 3


def streams_of_run(labels: Iterable[int]) -> range:
    """The streams that a run is made of. Displays count only if some of them folded."""
    return range(DISPLAY + any(stream_of(label) == DISPLAY and label & HIDDEN for label in labels))
