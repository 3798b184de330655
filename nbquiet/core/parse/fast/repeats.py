"""The fast path: takes a run of lines at once when the key of each is known to be routine.

It leaves exactly the state that the careful path would. A run's labels are held as a string,
one character a line, because `str` can count and find them without a loop in Python.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache as once
from functools import partial
from itertools import accumulate

from nbquiet.core.line_labels import GROUP_SHIFT, stream_of
from nbquiet.core.model.records import GroupState, Record, Sample
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.parse.fast.batch import Batch
from nbquiet.core.parse.line_cache import LineCache, is_ambiguous
from nbquiet.core.rules import Match, Rules
from nbquiet.core.series.reader import LINE_END, Findings, Lines, NumberReader
from nbquiet.core.series.sampler import LONGEST_SAMPLE
from nbquiet.text.lines.known_tools import Kind

SHORTEST = 16  # Fewer lines than this are quicker one by one.
_FEW_KEYS = 200
# Sorting lines by group to read their numbers would halve the speed. So once a cell has written
# many lines, that is left out for a batch that is both large and mixed. No real run is that fast.
_ALWAYS_READ, _LARGE_BATCH, _FEW_GROUPS = 10_000, 2000, 4


def routine_labels(cache: LineCache, rules: Rules, stream: int, batch: Batch, at: int) -> str:
    """The labels from line `at` on, as far as they are routine. It looks no further than that."""
    known, has_rules = cache.routine[stream], rules.keep or rules.mute
    labels = map(known.__getitem__, batch.keys_from(at))

    def unless_special(label: str, data: bytes, key: bytes) -> str:
        if (data == key and is_ambiguous(data)) or (
            has_rules and rules.match(data) is not Match.NONE
        ):
            raise KeyError
        return label

    if has_rules or cache.routine_ambiguous:
        labels = map(unless_special, labels, batch.lines_from(at), batch.keys_from(at))
    elif batch.has_one_key:
        return known[batch.keys[at]] * (len(batch.keys) - at)
    found: list[str] = []
    with suppress(KeyError):
        found += labels  # The list keeps the labels that came before the error.
    return "".join(found)


def look(
    numbers: NumberReader, groups: list[GroupState], batch: Batch, at: int, labels: str, number: int
) -> Findings:
    """Read the numbers of the lines from `at` on that have these labels."""
    is_large = number > _ALWAYS_READ and len(labels) > _LARGE_BATCH
    is_sampled = is_large and len(set(labels[:_LARGE_BATCH])) > _FEW_GROUPS
    indexes: dict[str, Callable[[int], int]]  # Each label has a function that finds its nth line.
    if is_sampled:
        last = {label: labels.rfind(label) for label in set(labels[-_LARGE_BATCH:])}
        indexes = {label: [index].__getitem__ for label, index in last.items()}
        texts = {label: (batch.line(at + index) + LINE_END, 1) for label, index in last.items()}
    elif labels.count(labels[0]) == len(labels):
        text = batch.text(at, at + len(labels)).replace(b"\n", LINE_END)
        indexes, texts = {labels[0]: int}, {labels[0]: (text, len(labels))}
    else:
        lines: dict[str, list[bytes]] = defaultdict(list)
        deque(map(list.append, map(lines.__getitem__, labels), batch.lines_from(at)), maxlen=0)
        texts = {label: (LINE_END.join(own) + LINE_END, len(own)) for label, own in lines.items()}
        indexes = {label: _finder(label, labels) for label in texts}
    group_of = {label: groups[ord(label) >> GROUP_SHIFT] for label in texts}
    label_of = {group: label for label, group in group_of.items()}

    def latest_before(index: int, group: GroupState) -> bytes:
        found = labels.rfind(label_of[group], 0, index) if group in label_of else -1
        return group.latest if found < 0 else batch.pick(at + found)

    def sample(label: str, nth: int) -> Sample:
        index = indexes[label](nth)
        headings = tuple(latest_before(index, group.root) for group in group_of[label].headings)
        return Sample(number + index, batch.pick(at + index)[:LONGEST_SAMPLE], headings)

    saw_all_output = [
        Lines(group, *texts[label], partial(sample, label))
        for label, group in group_of.items()
        if numbers.watches(group)
    ]
    return numbers.glance(saw_all_output) if is_sampled else numbers.take(saw_all_output)


def _finder(label: str, labels: str) -> Callable[[int], int]:
    gaps = once(lambda: list(accumulate(map(len, labels.split(label)))))
    return lambda nth: gaps()[nth] + nth


def add(
    transcript: Transcript,
    groups: list[GroupState],
    cache: LineCache,
    batch: Batch,
    at: int,
    labels: str,
    number: int,
) -> None:
    """Add the lines from `at` on that have these labels. The first of them has `number`."""
    stream = stream_of(ord(labels[0]))
    known = cache.routine[stream]
    candidates = sorted(set(known.values() if len(known) < _FEW_KEYS else labels))
    counts = {label: count for label in candidates if (count := labels.count(label))}
    group_of = {label: groups[ord(label) >> GROUP_SHIFT] for label in counts}
    is_own = {label: group.line.kind is Kind.PLAIN for label, group in group_of.items()}
    all_own = sum(count for label, count in counts.items() if is_own[label])
    position, before, rules = transcript.position, transcript.counts, transcript.rules
    library = [label for label, own in is_own.items() if not own]

    def own_from(index: int) -> int:
        return len(labels) - index - sum(labels.count(label, index) for label in library)

    def last_records(label: str) -> list[Record]:
        group, records = group_of[label], []
        for index in _last_places(label, labels, group.recent.most):
            data = batch.line(at + index)
            record = Record(number + index, stream, cache.peek(data), group, data)
            record.position = position + index
            record.before = before._replace(own=before.own + all_own - own_from(index))
            record.note_mode(rules)
            record.distinct = is_loose[label]
            record.shrink_if_large()
            records.append(record)
        return records

    is_loose = {label: group.is_loose for label, group in group_of.items()}
    for label, count in counts.items():
        group_of[label].note(batch.line(at + labels.rfind(label)), count)
    transcript.add_routine({group_of[k]: (n, partial(last_records, k)) for k, n in counts.items()})
    written = batch.offset(at + len(labels)) - batch.offset(at)
    transcript.advance(len(labels), all_own, written, group_of[labels[-1]])


def _last_places(own: str, labels: str, most: int) -> list[int]:
    indexes: list[int] = []
    index = len(labels)
    while len(indexes) < most and (index := labels.rfind(own, 0, index)) >= 0:
        indexes.append(index)
    return indexes[::-1]
