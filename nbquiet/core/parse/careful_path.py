"""Takes one line at a time. A line begins a record, continues one, or only redraws a bar."""

from __future__ import annotations

from nbquiet.core.line_labels import HIDDEN, STREAMS, make_label
from nbquiet.core.model.floods import FEW
from nbquiet.core.model.open_lines import NestedBars
from nbquiet.core.model.records import GroupState, Record
from nbquiet.core.parse.builder import RecordBuilder
from nbquiet.core.parse.continuation import Continuation, Join, stands_alone
from nbquiet.core.parse.fast.distinct_text import NOVEL
from nbquiet.core.parse.line_cache import Parsed, cheap_key
from nbquiet.core.parse.patterns import FREQUENT, RECURRING
from nbquiet.core.parse.printed_tracebacks import TracebackRecord
from nbquiet.core.rules import Match
from nbquiet.text.lines.known_tools import WARNING
from nbquiet.text.lines.line import Line, LineForm
from nbquiet.text.terminal import CURSOR_UP, ESC, decode, encode, last_frame, redraws

_MOST_BODIES = 50_000
_MOST_DETAILS = 3  # A new continuation line brings one warning back at most this often.


class CarefulPath:
    def __init__(self, builder: RecordBuilder) -> None:
        self._builder, self._transcript = builder, builder.transcript
        self.nested_bars = [NestedBars() for _ in STREAMS]
        self.traceback: TracebackRecord | None = None  # Its error line has yet to come.
        self.continuation: Continuation | None = None  # Without one, the latest record is whole.
        self.new_patterns_in_a_row = 0  # So many records in a row had a new pattern.
        self._bodies: set[int] = set()  # Each continuation line is here, hashed with its group.

    def take(self, stream: int, data: bytes, key: bytes) -> None:
        cache, nested = self._builder.cache, self.nested_bars[stream]
        parsed, shown = cache.get(data, key), data
        if parsed is None and redraws(data):
            shown = encode(last_frame(CURSOR_UP.sub("\r", decode(data))))
            key = cheap_key(shown)
        if (nested.height or (shown is not data and ESC in data)) and self._is_frame(stream, data):
            return
        parsed = parsed or cache.parse(shown, key)
        line, record, continuation = parsed.line, self._transcript.latest, self.continuation
        if record is None or record.stream != stream or nested.bars:
            continuation = None
        elif self.traceback and self._extends_traceback(self.traceback, parsed, data):
            return
        if line.form is LineForm.TRACEBACK:
            chained = continuation.chain_rows if continuation and continuation.length > 2 else 0
            self.close()
            self.traceback = TracebackRecord(self._builder, stream, line, data, chained)
        elif not (
            record and continuation and self._joins(record, continuation, parsed, data, shown)
        ):
            depth = continuation.unfinished_depth(line) if continuation else 0
            self._start(stream, parsed, data, shown, depth)

    def close(self, *, captions: bool = False) -> None:
        """End the latest record. It `captions` a figure if one comes next."""
        if traceback := self.traceback:
            self.traceback = None
            traceback.end()
        self.continuation = None
        self._builder.close(captions=captions)

    def _is_frame(self, stream: int, data: bytes) -> bool:
        if self._transcript.rules.mutes(data) or not self.nested_bars[stream].take(data):
            return False
        self.close()
        group = self._builder.patterns.frames_group()
        group.count += 1
        self._builder.label(group, stream, 0)
        return True

    def _extends_traceback(self, record: TracebackRecord, parsed: Parsed, data: bytes) -> bool:
        if not record.take(parsed.line, data):
            return False
        parsed.folds = self._transcript.store.has_dropped_records and not record.traceback.complete
        if record.traceback.complete:
            self.traceback = None
            self.continuation = record.end()
        return True

    def _match(self, data: bytes, shown: bytes) -> Match:
        rules = self._transcript.rules
        match = rules.match(shown)
        if match is Match.NONE and shown is not data and rules.mutes(data):
            return Match.MUTE  # An earlier frame of the line holds what is muted.
        return match

    def _start(self, stream: int, parsed: Parsed, data: bytes, shown: bytes, depth: int) -> None:
        self.close()
        builder, line, group = self._builder, parsed.line, self._group_of(parsed, shown)
        is_overflow = group is builder.patterns.overflow
        if self.new_patterns_in_a_row < NOVEL or not self._transcript.store.past_ceiling:
            self.new_patterns_in_a_row = (
                self.new_patterns_in_a_row + 1 if is_overflow or not group.count else 0
            )
        record = builder.begin(stream, line, group, shown, self._match(data, shown))
        self.continuation = Continuation(line, depth)
        if shown is not data and not record.muted:
            record.body.frames, record.body.written = {0: data}, len(data) + 1
        if self.nested_bars[stream].bars:
            record.body.above = self.nested_bars[stream].end(shown)
        if depth:
            record.distinct = True
        is_routine = not record.muted and self._transcript.is_routine(record)
        parsed.folds = is_routine or record.muted
        if is_routine and parsed.key not in builder.cache.routine[stream]:
            if stands_alone(line) and not is_overflow:
                builder.cache.add_routine(stream, parsed, make_label(group.id, stream, HIDDEN))

    def _group_of(self, parsed: Parsed, shown: bytes) -> GroupState:
        patterns = self._builder.patterns
        if parsed.group is None or parsed.merges != patterns.merges:
            parsed.group = self._builder.group_of(parsed.line, shown)
            parsed.merges = patterns.merges
        group = parsed.group
        if group.count in (RECURRING, FREQUENT) and group.example:
            group = patterns.reconsider(group)
            if parsed.merges != patterns.merges:
                self._builder.cache.forget_routine()
        return group

    def _joins(
        self, record: Record, continuation: Continuation, parsed: Parsed, data: bytes, shown: bytes
    ) -> bool:
        line, group = parsed.line, record.group.root
        join = continuation.take(line)
        if join is Join.NO:
            return False
        match = self._match(data, shown)
        is_new = join is not Join.ALWAYS and self._is_new_body(group, line)
        if match is Match.KEEP and record.muted:
            return False
        if join is Join.IF_USUAL and is_new and group.in_layout.count > FEW:
            return False
        if match is Match.KEEP:
            record.match = match
        is_muted = match is Match.MUTE or record.muted
        if not is_muted:
            _note_news(record, line, is_new_detail=is_new and join is Join.DETAIL)
        if shown is not data and match is not Match.MUTE:
            record.body.frames = {**(record.body.frames or {}), record.length: data}
        self._builder.extend(record, shown, len(data) + 1, muted=is_muted)
        parsed.folds = is_muted or self._transcript.is_routine(record)
        return True

    def _is_new_body(self, group: GroupState, line: Line) -> bool:
        body = hash((group.id, line.words))
        if body in self._bodies:
            return False
        if len(self._bodies) > _MOST_BODIES:
            self._bodies.clear()
        self._bodies.add(body)
        return True


def _note_news(record: Record, line: Line, *, is_new_detail: bool) -> None:
    """A continuation line can make its record more than a repeat."""
    group = record.group.root
    if group.novelty.is_alarming(line) and group.count > 1:
        record.news = True
    elif is_new_detail and group.in_layout.count > 1 and not record.news:
        if record.is_own:
            record.distinct = True
        elif record.head.level >= WARNING and group.in_layout.details < _MOST_DETAILS:
            record.news = True
            group.in_layout.details += 1
