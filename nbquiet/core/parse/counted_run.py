"""A run of lines that the general path has labelled. Only its last records are ever made."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from nbquiet.core.line_labels import GROUP_SHIFT, MUTED, count_each, stream_of, translated
from nbquiet.core.model.records import GroupState, Record
from nbquiet.core.parse.builder import RecordBuilder, match_of
from nbquiet.core.parse.keys.batch import Batch
from nbquiet.core.parse.line_codes import begins_record, length_of_record
from nbquiet.core.rules import Match
from nbquiet.text.lines.known_tools import ERROR, Kind

_OWN, _LIBRARY, _MUTED = "olm"


class CountedRun:
    def __init__(self, builder: RecordBuilder, batch: Batch, at: int, labels: str) -> None:
        self._builder, self._transcript, self._labels = builder, builder.transcript, labels
        self._lines, self._written = (
            x[at : at + len(labels)] for x in (batch.lines, batch.written)
        )
        self._number, self._rules = builder.number, builder.transcript.rules
        self._position, self._before = self._transcript.position, self._transcript.counts
        self._counts = count_each(labels)
        distinct = sorted(self._counts)
        self._groups = {x: builder.patterns.groups[ord(x) >> GROUP_SHIFT] for x in distinct}
        self._kinds = translated(labels, {ord(label): self._kind(label) for label in distinct})

    def record_at(self, index: int) -> Record:
        label, lines = self._labels[index], self._lines
        group, stop = self._groups[label], index + length_of_record(self._labels, index)
        parsed = self._builder.cache.get(self._builder.cache.key_of(lines[index]))
        is_own_head = parsed and parsed.group and parsed.group.root is group.root
        head = parsed.line if parsed and is_own_head else group.line
        record = Record(self._number + index, stream_of(ord(label)), head, group, lines[index])
        record.match = match_of(self._rules, self._written[index], lines[index])
        if stop > index + 1:
            record.add([b""] * (stop - index - 1) if record.muted else lines[index + 1 : stop], 0)
        if record.muted:
            record.body.lines[0] = b""
        record.body.written = sum(map(len, self._written[index:stop])) + record.length
        record.position = self._position + index - self._kinds.count(_MUTED, 0, index)
        record.before = self._before._replace(
            own=self._before.own + self._kinds.count(_OWN, 0, index)
        )
        record.is_counted, record.distinct = True, group.has_distinct_lines
        if (table := group.in_layout.table) and (table.overlong or table.is_reprinted):
            record.table = table
        record.note_mode(self._rules)
        return record

    def add_to_transcript(self, last: int) -> None:
        """Count all records for their groups, and all before the `last` for the cell too."""
        labels, transcript, totals = self._labels, self._transcript, self._transcript.totals
        heads, counts = list(filter(begins_record, self._groups)), self._counts
        shown: dict[GroupState, list[str]] = defaultdict(list)
        for label in sorted(heads, key=labels.rfind):
            group = self._groups[label]
            if ord(label) & MUTED:
                group.count += counts[label]
                if group.line.level >= ERROR:
                    totals.muted_errors += labels.count(label, 0, last)
                continue
            index = labels.rfind(label)
            if group.line.logger == "traceback":
                index += self._error_line(index)
            group.note(self._lines[index], counts[label])
            shown[group].append(label)
            transcript.rhythm.previous = group
        transcript.add_routine(
            {
                group: (sum(counts[x] for x in own), partial(self._last_records, own, last))
                for group, own in sorted(shown.items(), key=lambda pair: pair[0].id)
            }
        )
        if self._rules.keep:
            totals.kept += list(map(self._rules.match, self._lines[:last])).count(Match.KEEP)
        own, muted = (self._kinds.count(kind, 0, last) for kind in (_OWN, _MUTED))
        transcript.advance(last, own, muted, len(b"".join(self._written[:last])) + last)

    def _kind(self, label: str) -> str:
        if ord(label) & MUTED:
            return _MUTED
        return _OWN if self._groups[label].line.kind is Kind.PLAIN else _LIBRARY

    def _error_line(self, index: int) -> int:
        lines = self._lines[index : index + length_of_record(self._labels, index)]
        return next((n for n, line in enumerate(lines) if n and not line.startswith(b" ")), 0)

    def _last_records(self, labels: list[str], stop: int) -> list[Record]:
        records, index = list[Record](), stop
        while len(records) < self._groups[labels[0]].recent.most:
            if (index := max(self._labels.rfind(label, 0, index) for label in labels)) < 0:
                break
            records.append(self.record_at(index))
            records[-1].shrink_if_large()
        return records[::-1]
