"""Makes one record of a traceback that is printed as text.

Only its error line says which group it is in, so its lines get their labels when it ends.
"""

from __future__ import annotations

from nbquiet.core.line_labels import CONTINUES, HIDDEN, MUTED
from nbquiet.core.model.record_body import STAND_IN, Part
from nbquiet.core.model.records import GroupState, Record
from nbquiet.core.parse.builder import NO_TEXT, RecordBuilder
from nbquiet.core.parse.continuation import Continuation
from nbquiet.core.rules import Match
from nbquiet.text.lines.known_tools import ERROR, Kind
from nbquiet.text.lines.line import Line, LineForm
from nbquiet.text.tracebacks import Traceback


class TracebackRecord:
    def __init__(
        self, builder: RecordBuilder, stream: int, line: Line, data: bytes, earlier_rows: int
    ) -> None:
        self._builder, self._transcript = builder, builder.transcript
        self.traceback = Traceback(line, data, earlier_rows)
        self._record = Record(builder.number, stream, NO_TEXT, builder.no_group, data)
        self._transcript.place(self._record)
        self._transcript.latest = self._record
        self._note(data)

    def take(self, line: Line, data: bytes) -> bool:
        """Add the next line, unless it is no part of the traceback."""
        if not self.traceback.take(line, data):
            return False
        self._record.add([data], len(data) + 1)
        self._note(data)
        return True

    def end(self, group: GroupState | None) -> Continuation:
        """Give the record its group, unless that is known. A chained traceback may follow it."""
        builder, record, error = self._builder, self._record, self.traceback.error
        rules, line, body = (
            self._transcript.rules,
            group.line if group else as_error(Line(error)),
            record.body,
        )
        self._transcript.latest = None
        record.head, record.group = line, group.root if group else builder.group_of(line, error)
        matches = list(map(rules.match, body.lines))
        record.match = next(
            (each for each in (Match.KEEP, Match.MUTE) if each in matches), Match.NONE
        )
        muted = [record.muted or match is Match.MUTE for match in matches]
        body.lines = [b"" if own else data for data, own in zip(body.lines, muted, strict=True)]
        if record.muted:
            record.group.count += 1
        else:
            body.omitted = frozenset(index for index, own in enumerate(muted) if own)
            record.group.note(b"" if rules.mutes(error) else error)
            if rules.tracebacks and not body.omitted:
                body.brief = self._without_library_frames(matches)
        self._transcript.begin(record)
        builder.number = record.number
        for index, own in enumerate(muted):
            flags = HIDDEN | (CONTINUES if index else 0) | (MUTED if own else 0)
            builder.label(record.group, record.stream, flags)
        continuation = Continuation(line)
        continuation.chain_rows = self.traceback.rows
        return continuation

    def _note(self, data: bytes) -> None:
        if self._transcript.rules.mutes(data):
            self._record.match = Match.MUTE
        self._builder.number += 1

    def _without_library_frames(self, matches: list[Match]) -> list[Part] | None:
        notes, folded = {}, set[int]()
        for indexes, note in self.traceback.folded_frames():
            notes[indexes[0]] = note
            folded.update(index for index in indexes if matches[index] is not Match.KEEP)
        parts: list[Part] = []
        for index, data in enumerate(self.traceback.lines):
            if index in notes:
                parts.append((STAND_IN, notes[index]))
            if index not in folded:
                parts.append((index, data))
        return parts if notes else None


def as_error(line: Line) -> Line:
    line.kind, line.level, line.logger, line.form = Kind.PROBLEM, ERROR, "traceback", LineForm.TEXT
    return line
