"""The fast path: folds a run of lines at once when each one's like is known always to fold.

It leaves exactly the state that the careful path would.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import takewhile

from .cache import is_ambiguous
from .judge import Judge
from .labels import GROUP_SHIFT

SHORTEST = 16  # lines; fewer are quicker one by one


def fold_in_bulk(judge: Judge, lines: list[bytes], keys: list[bytes], at: int) -> tuple[int, int]:
    """Fold what can be, from `lines[at]` on. Returns where that ended, and where to try again."""
    if not _is_idle(judge):
        return at, at
    labels = _settled_labels(judge, lines, keys, at)
    again = at + len(labels)
    if len(labels) <= SHORTEST:
        return at, again
    labels.pop()  # the last line stays careful, since the next may continue it
    own = lines[at : at + len(labels)]
    places: dict[int, list[int]] = defaultdict(list)
    if labels.count(labels[0]) == len(labels):
        places[labels[0]] = list(range(len(labels)))
    else:
        for place, label in enumerate(labels):
            places[label].append(place)
    for label, group_places in places.items():
        judge.patterns.tallies[label >> GROUP_SHIFT].hide_many(
            group_places, own, judge.ledger.number
        )
    judge.ledger.enter_hidden(labels, sum(map(len, own)) + len(own))
    judge.records[judge.stream] = None
    return at + len(labels), again


def _is_idle(judge: Judge) -> bool:
    """Whether the next line is sure to start a record, with nothing of it on screen."""
    record, line = judge.records[judge.stream], judge.screen.lines[judge.stream]
    if record is None or not record.hidden or record.expects_more or judge.traceback:
        return False
    return len(record.head.text) > record.head.start and not line.on_screen and not line.height


def _settled_labels(judge: Judge, lines: list[bytes], keys: list[bytes], at: int) -> list[int]:
    upcoming = iter(keys)
    upcoming.__setstate__(at)  # type: ignore[attr-defined]  # skips ahead without a copy
    labels: list[int] = list(takewhile(bool, map(judge.cache.settled[judge.stream].get, upcoming)))  # type: ignore[arg-type]
    rules = judge.policy.rules
    has_rules = rules.keep or rules.mute
    if has_rules or judge.cache.settled_ambiguous:
        for place in range(at, at + len(labels)):
            data = lines[place]
            if (data == keys[place] and is_ambiguous(data)) or (
                has_rules and any(rules.match(data))
            ):
                return labels[: place - at]
    return labels
