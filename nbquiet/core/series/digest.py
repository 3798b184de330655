"""Keeps those of a cell's lines from which its curves are read: all at first, and then a thinned few.

It thins at fixed line numbers, so how the lines arrive changes nothing.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, compress

from nbquiet.core.line_labels import (
    CONTINUES,
    GROUP_SHIFT,
    HIDDEN,
    MUTED,
    count_each,
    places_of,
    translated,
)
from nbquiet.core.model.records import GroupState
from nbquiet.core.series.kinds import MOST_KINDS, count_kinds, kind_finder
from nbquiet.core.series.thinning import Lines, Thinning
from nbquiet.core.series.tokens import picked
from nbquiet.series.curves import Gaps
from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.lines.value_masking import ZEROS
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.reader import NumberReader, ReadLine, Source
from nbquiet.text.terminal import plain_text

WHOLE, WINDOW = 3000, 16_384  # So many lines are kept whole, and then so many are thinned at once.
_MOST_KEPT = 2000  # With more kept lines than this, all are thinned again.
# Each new form of a line takes time. Lines of many numbers and no metric may have so many in all,
# together with a library's lines that have only timings and ids.
_FEW_FIELDS, _MOST_NAMELESS = 4, 1500
_IN_CHATTER = frozenset({Role.TIMING, Role.DETAIL})

Kinds = dict[GroupState, Counter[bytes]]


@dataclass
class _Wanted(dict[int, bool]):
    """Whether the lines of each label are read."""

    groups: list[GroupState]

    def __missing__(self, label: int) -> bool:
        group = self.groups[label >> GROUP_SHIFT]
        is_unread = group.is_catch_all or group.line.logger == "traceback" or group.line.is_array
        return self.setdefault(label, not (label & MUTED or is_unread))


class Digest:
    def __init__(self, groups: list[GroupState], chosen: Callable[[], str]) -> None:
        """`chosen` gives the metric that the user has named, if any."""
        self._groups, self._chosen = groups, chosen
        self._kept, self._gaps, self._most_kept = Lines([], "", []), Gaps(), _MOST_KEPT
        self._seen: Counter[int] = Counter()  # Each label has had so many lines before the window.
        self._kinds: Kinds = defaultdict(Counter)
        self._parts: list[Lines] = []  # These make the window, which is not thinned yet.
        self._window_end, self._wanted = 0, _Wanted(groups)
        self._read: tuple[list[ReadLine], Gaps] | None = None

    def wants(self, label: str) -> bool:
        return self._wanted[ord(label)]

    def add(self, first: int, labels: str, lines: list[bytes]) -> None:
        wanted = set(map(self.wants, count_each(labels)))
        if True not in wanted:
            return
        numbers: Sequence[int] = range(first, first + len(lines))
        self._read = None
        if False in wanted:
            each = translated(labels, self._wanted).encode()
            numbers, lines = list(compress(numbers, each)), list(compress(lines, each))
            labels = "".join(compress(labels, each))
        self._window_end = self._window_end or numbers[0] + WHOLE
        while numbers[-1] >= self._window_end:
            stop = bisect_left(numbers, self._window_end)
            self._parts.append(Lines(numbers[:stop], labels[:stop], lines[:stop]))
            numbers, labels, lines = numbers[stop:], labels[stop:], lines[stop:]
            self._thin_window()
            self._window_end = numbers[0] + WINDOW
        self._parts.append(Lines(numbers, labels, lines))

    def read(self) -> tuple[list[ReadLine], Gaps]:
        self._read = self._read or self._read_anew()
        return self._read

    def _read_anew(self) -> tuple[list[ReadLine], Gaps]:
        log, gaps = self._window, self._gaps
        if self._seen and log.lines:
            log, gaps = self._thinned(log, self._seen_with(log))
        reader, roots = NumberReader(), [group.root for group in self._groups]
        lines, inexact = [], {roots[id].id for id in gaps.inexact}
        forms, room, nameless = set[int](), _MOST_NAMELESS, set[int]()
        log = _joined(self._kept, log)
        has_digits = b"0" in b"".join(log.lines).translate(ZEROS)
        for number, label, line in zip(*log, strict=True) if has_digits else ():
            root = roots[ord(label) >> GROUP_SHIFT]
            if room < 0 and root.id in nameless:
                inexact.add(root.id)
                continue
            is_own, is_context = root.line.kind is Kind.PLAIN, not ord(label) & HIDDEN
            lines.append(reader.read(Source(number, root.id, plain_text(line), is_own, is_context)))
            form = lines[-1].form
            is_chatter = not is_own and form.fields and form.roles <= _IN_CHATTER
            if is_chatter or (len(form.fields) > _FEW_FIELDS and not form.metrics):
                nameless.add(root.id)
                if (key := hash(line.translate(ZEROS))) not in forms:
                    forms.add(key)
                    room -= max(len(form.fields), _FEW_FIELDS)
        return lines, Gaps({roots[id].id for id in gaps.thinned}, inexact, gaps.steps)

    def kinds(self) -> Kinds:
        """How many records of each group have reported each status or result."""
        kinds: Kinds = defaultdict(Counter)
        for counts in (self._kinds, self._kinds_in(self._window)):
            for group, own in counts.items():
                kinds[group.root] += own
        return kinds

    @property
    def _window(self) -> Lines:
        self._parts = [_joined(*self._parts)]
        return self._parts[0]

    def _seen_with(self, window: Lines) -> Counter[int]:
        return self._seen + Counter({ord(x): n for x, n in count_each(window.labels).items()})

    def _thinned(self, log: Lines, seen: Counter[int]) -> tuple[Lines, Gaps]:
        return Thinning(log, self._groups, self._gaps, reads_all=bool(self._chosen())).result(seen)

    def _thin_window(self) -> None:
        window = self._window
        self._seen = self._seen_with(window)
        for group, own in self._kinds_in(window).items():
            if len(self._kinds[group]) <= MOST_KINDS:
                self._kinds[group] += own
        thinned, self._gaps = self._thinned(window, self._seen)
        self._kept = _joined(self._kept, thinned)
        self._parts = []
        if len(self._kept.lines) > self._most_kept:
            self._kept, self._gaps = self._thinned(self._kept, self._seen)
            self._most_kept = max(_MOST_KEPT, 2 * len(self._kept.lines))

    def _kinds_in(self, window: Lines) -> Kinds:
        kinds: Kinds = defaultdict(Counter)
        labels = [label for label in count_each(window.labels) if not ord(label) & CONTINUES]
        groups = {label: self._groups[ord(label) >> GROUP_SHIFT] for label in labels}
        finders = {label: kind_finder(group.example) for label, group in groups.items()}
        for label, finder in finders.items():
            if finder:
                lines = picked(window.lines, places_of(label, window.labels))
                kinds[groups[label]] += count_kinds(finder, lines)
        return kinds


def _joined(*parts: Lines) -> Lines:
    """Numbers with no gap among them stay a range, which spares making each."""
    lines, own = list[bytes](), [part.numbers for part in parts if part.lines]
    for part in parts:
        lines += part.lines
    span = range(own[0][0], own[-1][-1] + 1) if own else range(0)
    numbers = span if len(span) == len(lines) else list(chain.from_iterable(own))
    return Lines(numbers, "".join([part.labels for part in parts]), lines)
