"""The fast path: folds a run of lines at once when each one's like is known always to fold.

It leaves exactly the state that the careful path would. A run's labels are held as a string,
one character a line, because `str` can count and find them without a loop in Python.
"""

from __future__ import annotations

from contextlib import suppress

from .block import Block
from .cache import is_ambiguous
from .judge import Judge
from .labels import GROUP_SHIFT

SHORTEST = 16  # lines; fewer are quicker one by one
_FEW_KEYS = 200


def fold_in_bulk(judge: Judge, block: Block, at: int) -> tuple[int, int]:
    """Fold what can be, from line `at` on. Returns where that ended, and where to try again."""
    if not _is_idle(judge):
        return at, at
    labels = _settled_labels(judge, block, at)
    again = at + len(labels)
    if len(labels) <= SHORTEST:
        return at, again
    labels = labels[:-1]  # the last line stays careful, since the next may continue it
    end = at + len(labels)
    settled = judge.cache.settled[judge.stream]
    for label in set(settled.values() if len(settled) < _FEW_KEYS else labels):
        if label in labels:
            tally = judge.patterns.tallies[ord(label) >> GROUP_SHIFT]
            tally.hide_many(
                label, labels, lambda place: block.line(at + place), judge.ledger.number
            )
    judge.ledger.enter_hidden(labels, block.offset(end) - block.offset(at))
    judge.records[judge.stream] = None
    return end, again


def _is_idle(judge: Judge) -> bool:
    """Whether the next line is sure to start a record, with nothing of it on screen."""
    record, line = judge.records[judge.stream], judge.screen.lines[judge.stream]
    if record is None or not record.hidden or record.expects_more or judge.traceback:
        return False
    return len(record.head.text) > record.head.start and not line.on_screen and not line.height


def _settled_labels(judge: Judge, block: Block, at: int) -> str:
    """The labels from line `at` on, as far as they are settled. It looks no further than that."""
    labels = map(judge.cache.settled[judge.stream].__getitem__, block.keys_from(at))
    rules = judge.policy.rules
    has_rules = rules.keep or rules.mute

    def unless_special(label: str, data: bytes, key: bytes) -> str:
        if (data == key and is_ambiguous(data)) or (has_rules and any(rules.match(data))):
            raise KeyError
        return label

    if has_rules or judge.cache.settled_ambiguous:
        labels = map(unless_special, labels, block.lines_from(at), block.keys_from(at))
    found: list[str] = []
    with suppress(KeyError):
        found += labels  # keeps those before the error
    return "".join(found)
