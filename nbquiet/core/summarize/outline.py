"""Makes an entry of the outline for each turn: its heading, its first words and its size."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from nbquiet.core.fold.records import Record
from nbquiet.core.fold.turns import Turns
from nbquiet.core.summary import Turn
from nbquiet.text.lines.value_masking import TEXT_ZEROS
from nbquiet.text.terminal import plain_text
from nbquiet.text.word_boundaries import start_of

_WIDEST_HEADING, _WIDEST_ENTRY = 48, 88
_DRAWING = re.compile(r"[─-╿|]+|([-=*#_~])\1{3,}")


def outline_of(turns: Turns, stop: int, excerpt: Iterable[Record]) -> tuple[Turn, ...]:
    """The last turn ends before line `stop`. Turns whose openings were not kept share an entry."""
    openings = {
        index: [text for text in map(_said, lines) if any(map(str.isalnum, text))]
        for index, lines in turns.openings().items()
    }
    uses = Counter(form for own in openings.values() for form in set(map(_form, own[1:])))
    copies = Counter(text for own in openings.values() for text in set(own[1:]))
    edges, entries = [*turns.starts, stop], list[Turn]()
    for index, later in pairwise([*openings, len(turns.starts)]):
        heading, *rest = openings[index] or [""]
        # The first words are the first that most other turns lack, or else the first that vary.
        telling = [text for text in rest if 2 * uses[_form(text)] <= len(openings)]
        varying = [text for text in rest if 2 * copies[text] <= len(openings)]
        words = next(iter(telling + varying), "")
        entries.append(Turn(index + 1, index + 1, edges[index], edges[index + 1], heading, words))
        if later > index + 1:
            entries.append(Turn(index + 2, later, edges[index + 1], edges[later]))
    failed = {turns.index_of(record.number) + 1 for record in excerpt if record.failure}
    width = min(max(len(each.heading) for each in entries), _WIDEST_HEADING)
    return tuple(
        each._replace(
            heading=_cut(each.heading, width),
            words=_cut(each.words, _WIDEST_ENTRY - width),
            failures=len(failed.intersection(range(each.first, each.last + 1))),
        )
        for each in entries
    )


def count_folded(turns: Turns, stop: int, in_sight: list[tuple[int, int]]) -> int:
    """How many turns are not all in sight."""
    spans, whole = list(pairwise([*turns.starts, stop])), 0
    for first, end in in_sight:
        nearby = spans[max(0, turns.index_of(first)) : turns.index_of(end) + 1]
        whole += sum(first <= start and last <= end for start, last in nearby)
    return len(spans) - whole


@lru_cache(2000)
def _said(line: bytes) -> str:
    return " ".join(_DRAWING.sub(" ", plain_text(line)).split())


def _form(text: str) -> str:
    return re.sub("0+", "0", text.translate(TEXT_ZEROS))


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else start_of(text, width - 1).rstrip() + "…"
