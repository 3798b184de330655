"""The fast path: folds a run of lines at once when each one's like is known always to fold.

It leaves exactly the state that the careful path would. A run's labels are held as a string,
one character a line, because `str` can count and find them without a loop in Python.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from .cache import is_ambiguous
from .judge import Judge
from .labels import GROUP_SHIFT

SHORTEST = 16  # lines; fewer are quicker one by one
_FEW_KEYS = 200


def fold_in_bulk(
    judge: Judge, lines: list[bytes], keys: list[bytes], at: int, size: int
) -> tuple[int, int]:
    """Fold what can be, from `lines[at]` on. `size` is that of all the lines, with their newlines.

    Returns where that ended, and where to try again.
    """
    if not _is_idle(judge):
        return at, at
    labels = _settled_labels(judge, lines, keys, at)
    again = at + len(labels)
    if len(labels) <= SHORTEST:
        return at, again
    labels = labels[:-1]  # the last line stays careful, since the next may continue it
    end = at + len(labels)
    own = lines[at:end]
    settled = judge.cache.settled[judge.stream]
    for label in set(settled.values() if len(settled) < _FEW_KEYS else labels):
        if label in labels:
            tally = judge.patterns.tallies[ord(label) >> GROUP_SHIFT]
            tally.hide_many(label, labels, own, judge.ledger.number)
    if 2 * len(own) > len(lines):  # the rest is quicker to measure
        size -= sum(map(len, lines[:at] + lines[end:])) + len(lines) - len(own)
    else:
        size = sum(map(len, own)) + len(own)
    judge.ledger.enter_hidden(labels, size)
    judge.records[judge.stream] = None
    return end, again


def _is_idle(judge: Judge) -> bool:
    """Whether the next line is sure to start a record, with nothing of it on screen."""
    record, line = judge.records[judge.stream], judge.screen.lines[judge.stream]
    if record is None or not record.hidden or record.expects_more or judge.traceback:
        return False
    return len(record.head.text) > record.head.start and not line.on_screen and not line.height


def _settled_labels(judge: Judge, lines: list[bytes], keys: list[bytes], at: int) -> str:
    """The labels from `lines[at]` on, as far as they are settled. It looks no further than that."""
    labels = map(judge.cache.settled[judge.stream].get, _from(keys, at))
    rules = judge.policy.rules
    has_rules = rules.keep or rules.mute

    def unless_special(label: str | None, data: bytes, key: bytes) -> str | None:
        is_special = (data == key and is_ambiguous(data)) or (has_rules and any(rules.match(data)))
        return None if is_special else label

    if has_rules or judge.cache.settled_ambiguous:
        labels = map(unless_special, labels, _from(lines, at), _from(keys, at))
    return "".join(takewhile(bool, labels))  # type: ignore[arg-type]


def _from(items: list[bytes], at: int) -> Iterator[bytes]:
    rest = iter(items)
    rest.__setstate__(at)  # type: ignore[attr-defined]  # skips ahead without a copy
    return rest
