"""Makes each record: gives it a group, reads its numbers, labels its lines, and adds it to the transcript."""

from __future__ import annotations

from array import array
from itertools import chain, repeat

from nbquiet.core.layout.layout import drop_unneeded
from nbquiet.core.line_labels import CONTINUES, HIDDEN, MUTED, make_label
from nbquiet.core.model.records import GroupState, Record
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.parse.budget import Budget
from nbquiet.core.parse.grouping.patterns import Patterns
from nbquiet.core.parse.keys.batch import readable_numbers
from nbquiet.core.parse.keys.line_cache import LineCache
from nbquiet.core.parse.keys.metric_search import MetricSearch
from nbquiet.core.parse.line_codes import code_of
from nbquiet.core.rules import Match, Rules
from nbquiet.core.series.watch import Findings, NumberWatch
from nbquiet.text.lines.line import Line

NO_TEXT = Line(b"an output")


def match_of(rules: Rules, written: bytes, shown: bytes) -> Match:
    match = rules.match(shown)
    if shown is not written and match in (Match.NONE, Match.HIDE) and rules.mutes(written):
        return Match.MUTE  # An earlier frame of the line holds what is muted.
    return match


class RecordBuilder:
    def __init__(self, rules: Rules) -> None:
        self.transcript = Transcript(rules)
        self.patterns, self.cache = Patterns(), LineCache()
        transcript = self.transcript
        self.budget = Budget(rules.max_lines, MetricSearch(lambda: transcript.rules.metric))
        self.numbers = NumberWatch(self.patterns.groups, lambda: transcript.rules.metric)
        self.labels = array("I")  # The journal has yet to take these labels.
        self._labels_taken = 0
        self.number = 0  # The next line gets this number.
        # The general path reads numbers ahead. It has made these findings, up to this line.
        self.findings: Findings = {}
        self.read_to = 0
        self._unread: tuple[int, list[bytes]] = 0, []
        self.no_group = GroupState(-1, NO_TEXT, b"")

    @property
    def other_lines(self) -> GroupState:
        return self.patterns.other_lines()

    def group_of(self, line: Line, data: bytes) -> GroupState:
        merges = self.patterns.merges
        group = self.patterns.group_of(line, data)
        if merges != self.patterns.merges:
            self.cache.forget_routine()
        return group

    def begin(
        self, stream: int, line: Line, group: GroupState, shown: bytes, match: Match = Match.NONE
    ) -> Record:
        """Begin a record whose first line reads as `shown`."""
        record = Record(self.number, stream, line, group, shown)
        if group.has_distinct_lines:
            record.distinct = True
        elif group.novelty.is_news(line, group.count):
            record.news = True
        record.match, is_muted = match, match is Match.MUTE
        if is_muted:
            record.body.lines = [b""]
            group.count += 1
        else:
            group.note(shown)
        self.transcript.begin(record)
        if not is_muted:
            if group.first_number < 0:
                group.note_first(record.number)
            self.read_numbers(code_of(group, stream), [readable_numbers(shown)])
            self.note_findings(record)
        # Every line is labelled as hidden. The journal stores apart which lines are in sight.
        self.label(group, stream, HIDDEN | MUTED if is_muted else HIDDEN)
        return record

    def begin_without_lines(self, stream: int) -> Record:
        record = Record(self.number, stream, NO_TEXT, self.no_group, b"")
        record.body.lines, record.length, record.body.size, record.body.written = [], 0, 0, 0
        self.transcript.begin(record)
        return record

    def extend(self, record: Record, shown: list[bytes], written: int, *, muted: bool) -> None:
        """Add further lines to the latest record. Those that a rule mutes alone come one at a time."""
        if muted and not record.muted:
            record.body.omitted |= {record.length}
        record.add([b""] * len(shown) if muted else shown, written)
        if not muted and self.number >= self.read_to:
            code = code_of(record.group, record.stream, CONTINUES)
            self.read_numbers(code * len(shown), list(map(readable_numbers, shown)))
        flags = CONTINUES | (HIDDEN | MUTED if muted else HIDDEN)
        self.label(record.group, record.stream, flags, len(shown))

    def close(self, *, captions: bool = False) -> None:
        if self.transcript.latest:
            self.transcript.close(captions=captions)
            if self.transcript.store.is_crowded:
                self.find_turns()
                drop_unneeded(self.transcript)

    def expect(self, lines: list[bytes]) -> None:
        """Announce the next lines, of which `find_turns` reads those that have been taken."""
        self._unread = self.number, lines

    def find_turns(self, *, is_display: bool = False) -> None:
        (first, unread), transcript = self._unread, self.transcript
        if unread and transcript.turn_finder.is_looking and (taken := self.number - first):
            lines = unread[:taken]
            if transcript.rules.mute:
                # The lines of an open traceback have no labels yet, and may turn out to be muted.
                labels = chain(self.labels[first - self._labels_taken :], repeat(MUTED))
                lines = [b"" if x & MUTED else y for x, y in zip(labels, lines, strict=False)]
            transcript.turn_finder.read(first, lines, is_display=is_display)
            self._unread = self.number, unread[taken:]

    def label(self, group: GroupState, stream: int, flags: int, lines: int = 1) -> None:
        """Give the next lines their label."""
        label = make_label(group.id, stream, flags)
        if lines == 1:
            self.labels.append(label)
        else:
            self.labels += array("I", [label]) * lines
        self.number += lines

    def take_labels(self) -> array[int]:
        labels, self.labels = self.labels, array("I")
        self._labels_taken += len(labels)
        return labels

    def read_numbers(self, labels: str, lines: list[bytes]) -> None:
        """Read the numbers of the next lines, unless the general path has read ahead of them."""
        if self.number >= self.read_to:
            self.findings = self.numbers.take(self.number, labels, lines)
            self.read_to = self.number + len(lines)

    def note_findings(self, record: Record) -> None:
        if surprises := self.findings.get(record.number):
            record.surprises, record.is_counted = surprises, False
