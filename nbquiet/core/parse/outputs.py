"""Makes records of displays, results and errors, and labels lines that never show."""

from __future__ import annotations

import re

from nbquiet.core.line_labels import CONTINUES, DISPLAY, HIDDEN, MUTED
from nbquiet.core.model.records import FullText, Record
from nbquiet.core.output import Output
from nbquiet.core.parse.parser import Parser
from nbquiet.core.parse.printed_tracebacks import as_error
from nbquiet.core.rules import Match
from nbquiet.text.lines.line import Line
from nbquiet.text.terminal import encode

_TAG = re.compile(rb"</?[a-z][a-z\d]*(?: [^<>]{0,500})?/?>")


class OutputParser:
    def __init__(self, parser: Parser) -> None:
        self._close, self._builder = parser.close, parser.builder
        self._transcript = parser.transcript

    def add(self, output: Output, text: bytes | None) -> Record:
        """Take an output as one record. If it says only `text`, it is grouped as lines are."""
        self._close(captions=text is None and output.takes_caption)
        record = (
            self._builder.begin_without_lines(DISPLAY)
            if text is None
            else self._begin(output, text)
        )
        record.output = output
        self._close()
        return record

    def has_shown(self, error: bytes) -> bool:
        """Note an error by its last line, and say whether an error of its group has come before."""
        group = self._builder.group_of(as_error(Line(error)), error).root
        shown = self._transcript.totals.shown_errors
        has_shown = group in shown
        shown.add(group)
        return has_shown

    def begin_full_text(self, start: bytes) -> FullText:
        """Begin the record of a shortened output's whole text. `count_lines` extends it."""
        self._close()
        group = self._builder.patterns.long_outputs()
        record = FullText(self._builder.number, DISPLAY, group.line, group, start)
        record.length = record.body.written = 0
        group.count += 1
        return record

    def count_lines(self, record: FullText, lines: int, size: int, *, muted: bool) -> None:
        flags, is_first = HIDDEN | MUTED if muted else HIDDEN, not record.length
        if muted:
            self._transcript.totals.muted += lines
        self._builder.label(record.group, DISPLAY, flags if is_first else flags | CONTINUES)
        self._builder.label(record.group, DISPLAY, flags | CONTINUES, lines - 1)
        record.length += lines
        record.body.written += size
        if is_first:
            self._transcript.begin(record)

    def retract(self, record: FullText) -> None:
        if self._transcript.latest is record:
            self._close()
        self._transcript.retract(record)

    def label_only(self, stream: int, lines: list[bytes]) -> None:
        """Label lines that went somewhere else than to the cell's screen."""
        self._close()
        group, mutes = self._builder.patterns.other_lines(), self._transcript.rules.mutes
        group.count += len(lines)
        for data in lines:
            self._builder.label(group, stream, HIDDEN | MUTED if mutes(data) else 0)

    def _begin(self, output: Output, text: bytes) -> Record:
        builder, lines, line = self._builder, text.split(b"\n"), self._head_of(output, text)
        match = Match.NONE if output.is_error else self._transcript.rules.match(text)
        said = lines[-1] if output.is_error else lines[0]
        builder.expect([b""] * len(lines) if output.is_error else lines)
        record = builder.begin(DISPLAY, line, builder.group_of(line, said), said, match)
        record.body.lines[0] = b"" if record.muted else lines[0]
        if lines[1:]:
            builder.extend(record, lines[1:], len(text) - len(lines[0]), muted=record.muted)
        builder.find_turns(is_display=True)
        if output.is_error:
            self._transcript.totals.figure_quota.error = record
        return record

    def _head_of(self, output: Output, text: bytes) -> Line:
        if output.is_error:
            return as_error(Line(text.rpartition(b"\n")[2]))
        joined = _TAG.sub(b" ", text).replace(b"\n", b" ").strip()
        if origin := output.origin:  # rich has drawn a log record, with a time and a place.
            return Line(encode(origin.message) or joined, origin._replace(lines=1))
        return self._builder.cache.parse(joined).line
