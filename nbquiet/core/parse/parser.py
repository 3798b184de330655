"""Cuts text into lines and records, gives each line its label, and fills the transcript.

The result depends on the order of the lines alone, never on how the writes were cut or timed.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable

from nbquiet.core.labels import CONTINUES, DISPLAY, HIDDEN, MUTED, STREAMS, make_label
from nbquiet.core.layout.layout import lay_out
from nbquiet.core.model.group import GroupState
from nbquiet.core.model.open_lines import NestedBars, OpenLine
from nbquiet.core.model.record import STAND_IN, Output, Part, Record
from nbquiet.core.model.transcript import FEW, Transcript
from nbquiet.core.parse.continuation import Continuation, Join, stands_alone
from nbquiet.core.parse.fast import distinct_text, repeats
from nbquiet.core.parse.fast.batch import Batch
from nbquiet.core.parse.line_cache import LineCache, Parsed, cheap_key
from nbquiet.core.parse.patterns import FREQUENT, RECURRING, Patterns
from nbquiet.core.rules import Rules
from nbquiet.core.series.reader import LINE_END, Findings, Lines, NumberReader
from nbquiet.core.series.sampler import LONGEST_SAMPLE, Sample
from nbquiet.text.lines.known_tools import ERROR, WARNING, Kind
from nbquiet.text.lines.line import Line, LineForm
from nbquiet.text.terminal import CURSOR_UP, ESC, decode, encode, last_frame, redraws
from nbquiet.text.tracebacks import Traceback

_SLICE = 512_000  # bytes parsed at a time; less than the longest line that is seen whole
_MOST_BODIES = 50_000
_MOST_DETAILS = 3  # times that a new continuation line brings one warning or error back
_TAG = re.compile(rb"</?[a-z][a-z\d]*(?: [^<>]{0,500})?/?>")
_NO_TEXT = Line(b"an output")


class Parser:
    def __init__(self, rules: Rules) -> None:
        self.transcript = Transcript(rules)
        self.patterns, self.cache = Patterns(), LineCache()
        self.open_lines = [OpenLine(stream) for stream in range(len(STREAMS))]
        self.nested_bars = [NestedBars() for _ in self.open_lines]
        self.labels = array("I")  # those not yet taken
        self.number = 0  # of the next line
        self.traceback: Traceback | None = None  # while its error line has yet to come
        self._continuation: Continuation | None = (
            None  # None if nothing can continue the latest record
        )
        self._bodies: set[int] = set()  # continuation lines seen, each hashed with its group
        self._skimmer = distinct_text.Skimmer(self.cache)
        self._novel = 0  # records in a row that had a new pattern; it stays once skimming begins
        self.numbers = NumberReader()
        self._findings, self._looked_to = Findings(), 0  # the fast path looks ahead, to a line
        self._no_group = GroupState(-1, _NO_TEXT, b"")

    @property
    def labelled(self) -> int:
        """How many lines have their labels. Those of a traceback wait for its end."""
        latest = self.transcript.latest
        return latest.number if self.traceback and latest else self.number

    @property
    def is_skimming(self) -> bool:
        return self._novel >= distinct_text.NOVEL and self.transcript.past_ceiling

    def feed(self, stream: int, data: bytes) -> None:
        for start in range(0, len(data), _SLICE):
            stop = min(start + _SLICE, len(data))
            if (last := data.rfind(b"\n", start, stop)) >= 0:
                if self.open_lines[stream].size:
                    first = data.find(b"\n", start)
                    self._end_open_line(stream, data[start:first], may_skim=True)
                    start = first + 1
                if start <= last:
                    self._feed_lines(stream, data[start:last])
                start = last + 1
            self.open_lines[stream].add(data[start:stop])

    def add_output(self, output: Output, text: bytes | None) -> Record:
        """Take an output as one record. If it is only `text`, it is grouped as lines are."""
        output.after = [(line, line.size) for line in self.open_lines if line.size]
        self._close(captions=text is None and output.takes_caption)
        if text is None:
            record = self._begin_without_lines(DISPLAY)
        else:
            lines, line = text.split(b"\n"), self._head_of(output, text)
            kept, muted = (False, False) if output.is_error else self.transcript.rules.match(text)
            said = lines[-1] if output.is_error else lines[0]
            record = self._begin(
                DISPLAY, line, self._group_of(line, said), said, kept=kept, muted=muted
            )
            record.lines[0] = b"" if muted else lines[0]
            for data in lines[1:]:
                self._continue(record, data, len(data) + 1, muted=muted)
            if output.is_error:
                self.transcript.rich_outputs.error = record
        record.output = output
        self._close()
        return record

    def has_shown(self, error: bytes) -> bool:
        """Note an error output by its last line, and say whether its like has come before."""
        group = self._group_of(_as_error(Line(error)), error).root
        has_shown = group in self.transcript.shown_errors
        self.transcript.shown_errors.add(group)
        return has_shown

    def begin_full_text(self, start: bytes) -> Record:
        """Begin the record of an output's whole text, which never shows. `count_lines` extends it."""
        self._close()
        group = self.patterns.long_outputs()
        record = Record(self.number, DISPLAY, group.line, group, start)
        record.is_full_text, record.length, record.written = True, 0, 0
        group.count += 1
        return record

    def count_lines(self, record: Record, lines: int, size: int, *, muted: bool) -> None:
        label = make_label(record.group.id, DISPLAY, HIDDEN | MUTED * muted)
        self.transcript.muted += lines * muted
        self.labels += array("I", [label | CONTINUES * bool(record.length)])
        self.labels += array("I", [label | CONTINUES]) * (lines - 1)
        self.number += lines
        is_first = not record.length
        record.length += lines
        record.written += size
        if is_first:
            self.transcript.begin(record)

    def retract(self, record: Record) -> None:
        """Take back the record that `begin_full_text` began."""
        if self.transcript.latest is record:
            self._close()
        self.transcript.retract(record)

    def label_only(self, stream: int, lines: list[bytes]) -> None:
        """Label lines that went to another place than the cell's screen."""
        self._close()
        group, match = self.patterns.other_lines(), self.transcript.rules.match
        group.count += len(lines)
        self.labels.extend(
            make_label(group.id, stream, (HIDDEN | MUTED) * match(d)[1]) for d in lines
        )
        self.number += len(lines)

    def finish(self) -> list[int]:
        """Treat unfinished lines as whole. Returns the streams that had one."""
        unfinished = [line.stream for line in self.open_lines if line.size]
        for stream in unfinished:
            number = self.number
            self._end_open_line(stream, b"")
            if (record := self.transcript.latest) and record.number + record.length > number:
                record.ended = False
                record.written -= 1
        for stream, nested in enumerate(self.nested_bars):
            if above := nested.end(b""):
                self._close()
                self._begin_without_lines(stream).above = above
        self._close()
        return unfinished

    def restart(self, *, cleared: bool) -> None:
        """Begin a new layout."""
        self._close()
        if cleared:
            self.transcript.clear()
            self.numbers.forget_samples()
        else:
            self.transcript.restart()
        self.cache.forget_verdicts()

    def change_rules(self, rules: Rules) -> None:
        self._close()
        self.transcript.change_rules(rules)
        self.cache.forget_verdicts()

    def take_labels(self) -> array[int]:
        labels, self.labels = self.labels, array("I")
        return labels

    def _head_of(self, output: Output, text: bytes) -> Line:
        if output.is_error:
            return _as_error(Line(text.rpartition(b"\n")[2]))
        joined = _TAG.sub(b" ", text).replace(b"\n", b" ").strip()
        if origin := output.origin:  # rich has drawn it with a time and a place
            return Line(encode(origin.message) or joined, origin._replace(lines=1))
        return self.cache.parse(joined, cheap_key(joined)).line

    def _end_open_line(self, stream: int, rest: bytes, *, may_skim: bool = False) -> None:
        line, self.open_lines[stream] = self.open_lines[stream], OpenLine(stream)
        line.add(rest)
        line.number, data = self.number, bytes(line.data)
        if not (may_skim and self._novel >= distinct_text.NOVEL and self._skim(stream, [data])):
            self._take_line(stream, data, cheap_key(data))
        if (record := self.transcript.latest) and record.number + record.length > line.number:
            line.muted = record.muted or record.length - 1 in record.omitted
            record.written += line.size - len(data)
            if line.size > len(data) and not redraws(data):
                record.size += line.size - len(data)
                record.shrink()  # its middle is only in the journal

    def _feed_lines(self, stream: int, data: bytes) -> None:
        if self.is_skimming:  # before the keys are made, which it has no use for
            lines = data.split(b"\n")
            if (taken := self._skim(stream, lines)) == len(lines):
                return
            data = b"\n".join(lines[taken:])
        routine = self.cache.routine[stream]
        batch = Batch(data, has_hashes=self.cache.routine_hashes)
        keys, at, again = batch.keys, 0, 0
        last_chance = len(keys) - repeats.SHORTEST
        while at < len(keys):
            if again <= at < last_chance and keys[at] in routine and self._is_idle(stream):
                labels = repeats.routine_labels(
                    self.cache, self.transcript.rules, stream, batch, at
                )
                again = at + len(labels)
                if len(labels) > repeats.SHORTEST:
                    at = again = self._take_in_bulk(batch, at, labels)
            if self.is_skimming:
                at += self._skim(stream, batch.lines_from(at))
            if at < len(keys):
                self._take_line(stream, batch.line(at), keys[at])
                at += 1
        batch.thin()

    def _skim(self, stream: int, lines: Iterable[bytes]) -> int:
        """Take as many of the lines as need no parsing."""
        transcript = self.transcript
        if not (transcript.past_ceiling and self._may_skim(stream)):
            return 0
        if run := self._skimmer.plain_run(lines):
            self._close()
            group = self.patterns.other_lines()
            label = make_label(group.id, stream, HIDDEN)
            distinct_text.add(transcript, group, label, run, self.number)
            self.labels += array("I", [label]) * len(run)
            self.number += len(run)
        return len(run)

    def _may_skim(self, stream: int) -> bool:
        rules, continuation = self.transcript.rules, self._continuation
        if rules.keep or rules.mute or self.traceback or self.nested_bars[stream].bars:
            return False
        return not (continuation and (continuation.expects_more or continuation.head.level))

    def _take_unparsed(self, stream: int, data: bytes) -> bool:
        if self.transcript.past_ceiling or not self._may_skim(stream):
            return False
        if not self._skimmer.spares(data, self._novel):
            return False
        self._close()
        group = self.patterns.other_lines()
        self._begin(stream, group.line, group, data, kept=False, muted=False)
        self._novel += 1
        return True

    def _is_idle(self, stream: int) -> bool:
        """Whether the next line is sure to start a record, in the midst of a flood."""
        continuation, record, nested = (
            self._continuation,
            self.transcript.latest,
            self.nested_bars[stream],
        )
        if (
            continuation is None
            or record is None
            or continuation.expects_more
            or nested.bars
            or nested.height
        ):
            return False
        has_message = len(record.head.text) > record.head.start
        return has_message and self.transcript.is_in_flood and self.transcript.is_routine(record)

    def _take_in_bulk(self, batch: Batch, at: int, labels: str) -> int:
        """Take lines up to one that has news in its numbers, which is left for the careful path."""
        labels = labels[:-1]  # the last line stays careful, since the next may continue it
        groups, start = self.patterns.groups, self.number
        if start < self._looked_to:
            labels = labels[: self._looked_to - start]
        else:
            self._findings = repeats.look(self.numbers, groups, batch, at, labels, start)
            self._looked_to = start + len(labels)
        ahead = (n - start for n in (*self._findings.odd, *self._findings.best) if n >= start)
        if labels := labels[: min(ahead, default=None)]:
            self._close()
            repeats.add(self.transcript, groups, self.cache, batch, at, labels, start)
            with_byte_order_mark = array("I", labels.encode("utf-32", "surrogatepass"))
            self.labels += with_byte_order_mark[1:]
            self.number += len(labels)
        return at + len(labels)

    def _take_line(self, stream: int, data: bytes, key: bytes) -> None:
        if self._novel and self._take_unparsed(stream, data):
            return
        parsed, said, nested = self.cache.get(data, key), data, self.nested_bars[stream]
        if parsed is None and redraws(data):
            said = encode(last_frame(CURSOR_UP.sub("\r", decode(data))))
            key = cheap_key(said)
        if (nested.height or (said is not data and ESC in data)) and self._is_frame(stream, data):
            return
        parsed = parsed or self.cache.parse(said, key)
        line, record, continuation = parsed.line, self.transcript.latest, self._continuation
        if record is None or record.stream != stream or nested.bars:
            continuation = None
        elif self.traceback and self._extends_traceback(self.traceback, record, parsed, data):
            return
        if line.form is LineForm.TRACEBACK:
            chained = continuation.chain_rows if continuation and continuation.length > 2 else 0
            self._begin_traceback(stream, line, data, chained)
        elif not (
            record and continuation and self._joins(record, continuation, parsed, data, said)
        ):
            self._start(
                stream,
                parsed,
                data,
                said,
                continuation.unfinished_depth(line) if continuation else 0,
            )

    def _is_frame(self, stream: int, data: bytes) -> bool:
        if self.transcript.rules.match(data)[1] or not self.nested_bars[stream].take(data):
            return False
        self._close()
        group = self.patterns.frames_group()
        group.count += 1
        self.labels.append(make_label(group.id, stream, 0))
        self.number += 1
        return True

    def _group_of(self, line: Line, data: bytes) -> GroupState:
        merges = self.patterns.merges
        group = self.patterns.group_of(line, data)
        if merges != self.patterns.merges:
            self.cache.forget_routine()
        return group

    def _match(self, data: bytes, said: bytes) -> tuple[bool, bool]:
        rules = self.transcript.rules
        kept, muted = rules.match(said)
        if said is not data and not (kept or muted):
            muted = rules.match(data)[1]  # an earlier frame may hold what is muted
        return kept, muted

    def _start(self, stream: int, parsed: Parsed, data: bytes, said: bytes, depth: int) -> None:
        self._close()
        line = parsed.line
        if parsed.group is None or parsed.merges != self.patterns.merges:
            parsed.group = self._group_of(line, said)
            parsed.merges = self.patterns.merges
        group = parsed.group
        if group.count in (RECURRING, FREQUENT) and group.example:
            group = self.patterns.reconsider(group)
            if parsed.merges != self.patterns.merges:
                self.cache.forget_routine()
        if self._novel < distinct_text.NOVEL or not self.transcript.past_ceiling:
            is_novel = not group.count or group is self.patterns.overflow
            self._novel = self._novel + 1 if is_novel else 0
        kept, muted = self._match(data, said)
        record = self._begin(stream, line, group, said, kept=kept, muted=muted)
        self._continuation = Continuation(line, depth)
        if said is not data and not muted:
            record.frames, record.written = {0: data}, len(data) + 1
        if self.nested_bars[stream].bars:
            record.above = self.nested_bars[stream].end(said)
        if depth:
            record.distinct = True
        routine = not muted and self.transcript.is_routine(record)
        parsed.folds = muted or routine
        if routine and parsed.key not in self.cache.routine[stream]:
            if stands_alone(line) and group is not self.patterns.overflow:
                self.cache.add_routine(stream, parsed, make_label(group.id, stream, HIDDEN))

    def _begin(
        self, stream: int, line: Line, group: GroupState, said: bytes, *, kept: bool, muted: bool
    ) -> Record:
        record = Record(self.number, stream, line, group, said)
        if group is self.patterns.overflow or group.is_loose:
            record.distinct = True
        elif group.is_news(line):
            record.news = True
        if muted:
            record.muted, record.lines = True, [b""]
            group.count += 1
        else:
            record.kept = kept
            group.note(said)
        self.transcript.begin(record)
        if not muted:
            if group.first is None:
                group.note_first(record.number)
            if self.numbers.watches(group):
                self._look_at(record, said)
        self.labels.append(make_label(group.id, stream, HIDDEN | MUTED * muted))
        self.number += 1
        return record

    def _look_at(self, record: Record, said: bytes) -> None:
        number = record.number
        if number >= self._looked_to:
            headings = tuple(group.root.latest for group in record.group.headings)
            sample = Sample(number, said[:LONGEST_SAMPLE], headings)
            lines = Lines(record.group, said + LINE_END, 1, lambda _: sample)
            self._findings = self.numbers.take([lines])
        if outlier := self._findings.odd.get(number):
            record.outlier = outlier
        if search := self._findings.best.get(number):
            self.transcript.note_best(search, record)

    def _begin_without_lines(self, stream: int) -> Record:
        record = Record(self.number, stream, _NO_TEXT, self._no_group, b"")
        record.lines, record.length, record.size, record.written = [], 0, 0, 0
        self.transcript.begin(record)
        return record

    def _joins(
        self, record: Record, continuation: Continuation, parsed: Parsed, data: bytes, said: bytes
    ) -> bool:
        line, group = parsed.line, record.group.root
        join = continuation.take(line)
        if join is Join.NO:
            return False
        kept, muted = self._match(data, said)
        new = join is not Join.ALWAYS and self._is_new_body(group, line)
        if (kept and record.muted) or (
            join is Join.IF_USUAL and new and group.count_in_layout > FEW
        ):
            return False
        record.kept |= kept
        if muted or record.muted:
            pass
        elif group.is_alarming(line) and group.count > 1:
            record.news = True
        elif new and join is Join.DETAIL and group.count_in_layout > 1 and not record.news:
            if record.is_own:
                record.distinct = True
            elif record.head.level >= WARNING and group.details < _MOST_DETAILS:
                record.news = True
                group.details += 1
        if said is not data and not muted:
            record.frames = {**(record.frames or {}), record.length: data}
        self._continue(record, said, len(data) + 1, muted=muted or record.muted)
        parsed.folds = muted or record.muted or self.transcript.is_routine(record)
        return True

    def _is_new_body(self, group: GroupState, line: Line) -> bool:
        body = hash((group.id, line.words))
        if body in self._bodies:
            return False
        if len(self._bodies) > _MOST_BODIES:
            self._bodies.clear()
        self._bodies.add(body)
        return True

    def _continue(self, record: Record, said: bytes, written: int, *, muted: bool) -> None:
        if muted and not record.muted:
            record.omitted |= {record.length}
        record.add(b"" if muted else said, written)
        flags = CONTINUES | HIDDEN | MUTED * muted
        self.labels.append(make_label(record.group.id, record.stream, flags))
        self.number += 1

    def _close(self, *, captions: bool = False) -> None:
        transcript = self.transcript
        if self.traceback:
            self._end_traceback(self.traceback)
        self._continuation = None
        if transcript.latest:
            transcript.close(captions=captions)
            if transcript.is_crowded:
                layout = lay_out(transcript)
                needed = (entry.record for entry in layout.entries)
                transcript.thin(needed, past_ceiling=layout.past_ceiling)

    def _begin_traceback(self, stream: int, line: Line, data: bytes, chained: int) -> None:
        """Until its error line says which group it is in, a traceback is text that has no labels."""
        self._close()
        self.traceback = Traceback(line, data, chained)
        record = Record(self.number, stream, _NO_TEXT, self._no_group, data)
        self.transcript.place(record)
        record.muted = self.transcript.rules.match(data)[1]
        self.transcript.latest = record
        self.number += 1

    def _extends_traceback(
        self, traceback: Traceback, record: Record, parsed: Parsed, data: bytes
    ) -> bool:
        if not traceback.take(parsed.line, data):
            return False
        record.add(data, len(data) + 1)
        record.muted |= self.transcript.rules.match(data)[1]
        self.number += 1
        parsed.folds = self.transcript.has_dropped_records and not traceback.complete
        if traceback.complete:
            self._end_traceback(traceback)
        return True

    def _end_traceback(self, traceback: Traceback) -> None:
        transcript, line = self.transcript, _as_error(Line(traceback.error))
        record, transcript.latest, self.traceback = transcript.latest, None, None
        assert record
        record.head, record.group = line, self._group_of(line, traceback.error)
        kept, muted = zip(*map(transcript.rules.match, record.lines), strict=True)
        record.kept, record.muted = any(kept), any(muted) and not any(kept)
        pairs = zip(record.lines, muted, strict=True)
        record.lines = [b"" if record.muted or own else data for data, own in pairs]
        if record.muted:
            record.group.count += 1
        else:
            record.omitted = frozenset(place for place, own in enumerate(muted) if own)
            record.group.note(
                b"" if transcript.rules.match(traceback.error)[1] else traceback.error
            )
            if transcript.rules.tracebacks and not record.omitted:
                record.brief = _without_library_frames(traceback, kept)
        transcript.begin(record)
        label = make_label(record.group.id, record.stream, HIDDEN)
        self.labels.extend(
            label | CONTINUES * (place > 0) | MUTED * (record.muted or own)
            for place, own in enumerate(muted)
        )
        self._continuation = Continuation(line)
        self._continuation.chain_rows = traceback.rows


def _as_error(line: Line) -> Line:
    line.kind, line.level, line.logger, line.form = Kind.PROBLEM, ERROR, "traceback", LineForm.TEXT
    return line


def _without_library_frames(traceback: Traceback, kept: tuple[bool, ...]) -> list[Part] | None:
    notes, folded = {}, set[int]()
    for places, note in traceback.folded_frames():
        notes[places[0]] = note
        folded.update(place for place in places if not kept[place])
    parts: list[Part] = []
    for place, data in enumerate(traceback.lines):
        parts += [(STAND_IN, notes[place])] if place in notes else []
        parts += [] if place in folded else [(place, data)]
    return parts if notes else None
