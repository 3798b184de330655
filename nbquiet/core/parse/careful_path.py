"""Takes one line at a time. A line begins a record, continues one, or only redraws a bar.

This path also *settles* keys: once a line is routine, the general path may take all with its key.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from nbquiet.core.line_labels import CONTINUES, MUTED, STREAMS
from nbquiet.core.model.floods import FEW
from nbquiet.core.model.open_lines import NestedBars
from nbquiet.core.model.records import GroupState, Record
from nbquiet.core.parse.budget import LINE, NEW_KEY, NEW_LOG_MESSAGE, NEW_TEXT
from nbquiet.core.parse.builder import RecordBuilder, match_of
from nbquiet.core.parse.continuation import Continuation, Join
from nbquiet.core.parse.grouping.patterns import FREQUENT, RECURRING
from nbquiet.core.parse.keys.batch import Batch
from nbquiet.core.parse.keys.line_cache import Parsed
from nbquiet.core.parse.line_codes import CAREFUL, CONTINUATION, TRACEBACK, begins_record, code_of
from nbquiet.core.parse.printed_tracebacks import TracebackRecord
from nbquiet.core.rules import Match
from nbquiet.text.lines.known_tools import WARNING
from nbquiet.text.lines.line import Line, LineForm
from nbquiet.text.terminal import ESC

_CAREFUL_LINES = 12  # So many lines of a record that is begun with care all get it.
_HAS_BRACKET = re.compile(rb"[][(){}]").search
_MOST_BODIES = 50_000
_MOST_DETAILS = 3  # A new continuation line brings one warning back at most this often.
# A template is learnt from so many keys of one message, or from so many messages of one logger.
_KEYS_OF_A_MESSAGE, _MESSAGES_OF_A_LOGGER = 64, 200
_COST_OF_A_TEMPLATE, _COST_OF_A_BREAK, _STEPS_TO_PARSE = 40, 4, 4


@dataclass(slots=True)
class WholeLine:
    stream: int
    written: bytes
    shown: bytes  # A line that redraws itself shows its last frame.
    key: bytes
    parsed: Parsed | None  # A line that the budget has no room for is not parsed.
    is_new: bool  # The cache did not know the line's key.
    code: str | None  # Only a line whose key is settled has a code.

    @property
    def batch_key(self) -> bytes:
        """The key as a `Batch` has it, without the newline that the cache may add."""
        return self.key.removesuffix(b"\n")


class CarefulPath:
    def __init__(self, builder: RecordBuilder) -> None:
        self._builder, self._transcript = builder, builder.transcript
        self.nested_bars = [NestedBars() for _ in STREAMS]
        self._may_have_bars = False
        self.traceback: TracebackRecord | None = None  # Its error line has yet to come.
        self._continuation: Continuation | None = None
        # The general path has added these to the latest record, since this path last saw it.
        self.counted_lines: list[bytes] = []
        self._keys: list[bytes] = []  # The open traceback has had these keys.
        self._bodies: set[int] = set()  # Each continuation line is here, hashed with its group.

    @property
    def has_bars(self) -> bool:
        return self._may_have_bars and any(each.bars or each.height for each in self.nested_bars)

    @property
    def has_long_record(self) -> bool:
        """Whether the general path may add the latest record's usual further lines."""
        record = self._transcript.latest
        return bool(record and self._continuation and record.length >= _CAREFUL_LINES)

    def look_up(self, batch: Batch, at: int) -> WholeLine:
        cache, stream, shown = self._builder.cache, batch.streams[at], batch.lines[at]
        parsed = cache.get(key := cache.own_keys.get(shown) or batch.keys[at])
        code = cache.routine[stream].get(parsed.key) if parsed else None
        return WholeLine(stream, batch.written[at], shown, key, parsed, parsed is None, code)

    def continues(self, line: WholeLine) -> bool:
        """Take a line if it is a frame, or part of the latest record."""
        record, nested = self._transcript.latest, self.nested_bars[line.stream]
        may_be_frame = nested.bars or (line.shown is not line.written and ESC in line.written)
        if may_be_frame and self._is_frame(line):
            return True
        if record is None or record.stream != line.stream or nested.bars:
            return False
        if record.is_counted or (self.counted_lines and self._continuation):
            self._catch_up(record)
        continuation = self._continuation
        if line.parsed is None:
            is_detail = record.head.level and line.shown[:1].isspace()
            is_expected = (
                self.traceback or is_detail or (continuation and continuation.expects_more)
            )
            if self._builder.budget.is_spent and not (is_expected and not record.is_counted):
                return False
            line = replace(line, parsed=self._builder.cache.parse(line.shown))
        assert line.parsed
        if self.traceback:
            return self._extends_traceback(self.traceback, line, line.parsed)
        return bool(continuation and self._joins(record, continuation, line, line.parsed))

    def begin(self, line: WholeLine) -> None:
        """Begin a record with a line that `continues` did not take."""
        builder, budget, record = self._builder, self._builder.budget, self._transcript.latest
        follows = record and record.stream == line.stream and not self.nested_bars[line.stream].bars
        continuation, parsed = self._continuation if follows else None, line.parsed
        if record and record.is_counted:
            budget.spend(_COST_OF_A_BREAK)
            self._take_steps(line, _COST_OF_A_BREAK)
        if parsed is None or budget.skims:
            has_earned = not budget.is_spent or budget.earns_care(line.batch_key)
            parsed = parsed or (builder.cache.parse(line.shown) if has_earned else None)
        if parsed is None:
            builder.cache.is_whole = False
            self.close()
            self._start(line, Parsed(line.key, builder.other_lines.line), builder.other_lines, 0)
            self._pay(line, 0)
        elif parsed.line.form is LineForm.TRACEBACK:
            chained = continuation.chain_rows if continuation and continuation.length > 2 else 0
            self.close()
            self.traceback = TracebackRecord(
                builder, line.stream, parsed.line, line.written, chained
            )
            self._keys = [parsed.key]
            self._pay(line, LINE)
        else:
            depth = continuation.unfinished_depth(parsed.line) if continuation else 0
            self.close()
            group = self._group_of(parsed, line.shown)
            is_new_message = not group.count or group.is_catch_all
            record = self._start(line, parsed, group, depth)
            parsed.begins_records = True
            if parsed.folds or line.code:  # Otherwise there is nothing to settle or to undo.
                self._settle(record, [(parsed.key, code_of(group, line.stream))])
            self._learn(line, parsed, record, is_new_message=is_new_message)

    def go_on_with(self, record: Record) -> None:
        """Let further lines continue a record that was begun elsewhere."""
        self._continuation = Continuation(record.head)

    def close(self, *, captions: bool = False) -> None:
        """End the latest record. It `captions` a figure if one comes next."""
        if traceback := self.traceback:
            self.traceback = None
            record = self._transcript.latest
            traceback.end(None)
            # Even a traceback with no error line must become routine.
            if record and self._transcript.is_hurried:
                codes = [(key, CONTINUATION[record.stream]) for key in self._keys[1:]]
                self._settle(
                    record, [(self._keys[0], code_of(record.group, record.stream)), *codes]
                )
        self._continuation, self.counted_lines = None, []
        self._builder.close(captions=captions)

    def _pay(self, line: WholeLine, cost: float) -> None:
        budget, transcript = self._builder.budget, self._transcript
        self._take_steps(line, _STEPS_TO_PARSE if line.is_new and cost else 1)
        may_show = not (transcript.store.past_ceiling or line.code)
        budget.spend(cost, len(line.shown), shows_text=may_show)
        budget.note_line(line.batch_key if line.is_new else None)
        transcript.is_hurried = budget.is_spent

    def _take_steps(self, line: WholeLine, steps: int) -> None:
        """The general path cannot take lines among nested bars, so it would not help to skim."""
        budget, store = self._builder.budget, self._transcript.store
        if not ((line.code and not store.past_ceiling) or budget.skims or self.has_bars):
            budget.take_steps(steps, past_ceiling=store.past_ceiling)
            if budget.skims:
                store.past_ceiling = self._transcript.is_hurried = True
                self._builder.cache.settle_all()

    def _learn(
        self, line: WholeLine, parsed: Parsed, record: Record, *, is_new_message: bool
    ) -> None:
        """Pay for a line. A new key goes toward a template of its message, or else of its logger."""
        if not line.is_new or (is_new_message and record.is_own):
            self._pay(line, NEW_TEXT if line.is_new else LINE)
            return
        self._pay(line, NEW_LOG_MESSAGE if is_new_message else NEW_KEY)
        builder, head = self._builder, record.head
        family = (head.level, head.source, head.kind) if is_new_message else record.group.root.id
        enough = _MESSAGES_OF_A_LOGGER if is_new_message else _KEYS_OF_A_MESSAGE
        if builder.cache.add_sample((family, parsed.begins_records), line.key, enough):
            if is_new_message:
                parsed = replace(parsed, group=builder.patterns.other_messages(head))
            builder.cache.learn_template(
                (family, parsed.begins_records), parsed, is_loose=is_new_message
            )
            builder.budget.spend(_COST_OF_A_TEMPLATE)
            self._transcript.is_hurried = builder.budget.is_spent

    def _settle(self, record: Record, codes: list[tuple[bytes, str]]) -> None:
        """Tell the general path of these keys, if their record is routine or muted."""
        table = self._builder.cache.routine[record.stream]
        if record.muted:
            for key, code in codes:
                muted = chr(ord(code) | MUTED) if begins_record(code) else code
                if begins_record(code) and not begins_record(table.get(key, CAREFUL)):
                    table[key] = muted
                table.setdefault(key, muted)
        elif self._transcript.is_routine(record):
            table.update(codes)
        elif (
            codes and begins_record(codes[0][1]) and table.get(codes[0][0], CAREFUL) in CONTINUATION
        ):
            del table[codes[0][0]]

    def _catch_up(self, record: Record) -> None:
        """Bring the continuation up to the lines that the general path has taken."""
        cache, lines, self.counted_lines = self._builder.cache, self.counted_lines, []
        continuation = self._continuation = self._continuation or Continuation(record.head)
        if record.group is self._builder.patterns.overflow:
            self._continuation = Continuation(record.head)
        elif record.head.logger == "traceback":
            continuation.chain_rows = record.body.rows
        else:
            middle = slice(_CAREFUL_LINES, -_CAREFUL_LINES)  # There, only brackets change anything.
            lines[middle] = filter(_HAS_BRACKET, lines[middle])
            for parsed in filter(None, map(cache.get, map(cache.key_of, lines))):
                continuation.take(parsed.line)
            continuation.length = record.length

    def _is_frame(self, line: WholeLine) -> bool:
        if self._transcript.rules.mutes(line.written):
            return False
        nested, above = self.nested_bars[line.stream], self._transcript.latest
        if not nested.take(line.written):
            return False
        self._may_have_bars = True
        if above and above.stream == line.stream and above.length == 1 and not above.muted:
            above.body.is_overdrawn = nested.adopt(above.body.lines[0])
        self.close()
        group = self._builder.patterns.frames_group()
        group.count += 1
        self._builder.label(group, line.stream, 0)
        return True

    def _extends_traceback(
        self, open_record: TracebackRecord, line: WholeLine, parsed: Parsed
    ) -> bool:
        traceback, record = open_record.traceback, self._transcript.latest
        if not open_record.take(parsed.line, line.written):
            return False
        parsed.folds = self._transcript.store.has_dropped_records and not traceback.complete
        if not traceback.complete:
            self._keys += [] if parsed.begins_records else [parsed.key]
            self._pay(line, NEW_KEY if line.is_new else LINE)
            return True
        assert record
        is_named = traceback.error is line.written
        self.traceback, groups = None, len(self._builder.patterns.groups)
        self._continuation = open_record.end(
            parsed.group if is_named and not (line.is_new or parsed.begins_records) else None
        )
        if is_named and not parsed.begins_records:
            parsed.group, stream = record.group, line.stream
            codes = [(key, CONTINUATION[stream]) for key in self._keys[1:]]
            codes += (
                (self._keys[0], TRACEBACK[stream]),
                (parsed.key, code_of(record.group, stream, CONTINUES)),
            )
            if not record.muted:
                self._settle(record, codes)
            is_new = groups < len(self._builder.patterns.groups) and record.group.count == 1
            self._learn(line, parsed, record, is_new_message=is_new)
        else:
            self._pay(line, LINE)
        return True

    def _start(self, line: WholeLine, parsed: Parsed, group: GroupState, depth: int) -> Record:
        match = match_of(self._transcript.rules, line.written, line.shown)
        record = self._builder.begin(line.stream, parsed.line, group, line.shown, match)
        self._continuation = Continuation(parsed.line, depth)
        if line.shown is not line.written and not record.muted:
            record.body.frames, record.body.written = {0: line.written}, len(line.written) + 1
        if self.nested_bars[line.stream].bars:
            record.body.above = self.nested_bars[line.stream].end(line.shown)
        if depth:
            record.distinct = True
        parsed.folds = record.muted or self._transcript.is_routine(record)
        return record

    def _group_of(self, parsed: Parsed, shown: bytes) -> GroupState:
        patterns = self._builder.patterns
        if parsed.group and parsed.is_template:
            return parsed.group.root  # A template keeps the group that it was learnt for.
        if parsed.group is None or parsed.merges != patterns.merges or not parsed.begins_records:
            parsed.group = self._builder.group_of(parsed.line, shown)
            parsed.merges = patterns.merges
        group = parsed.group
        if group.count in (RECURRING, FREQUENT) and group.example:
            group = patterns.reconsider(group)
            if parsed.merges != patterns.merges:
                self._builder.cache.forget_routine()
        return group

    def _joins(
        self, record: Record, continuation: Continuation, line: WholeLine, parsed: Parsed
    ) -> bool:
        group, join = record.group.root, continuation.take(parsed.line)
        if join is Join.NO:
            return False
        match = match_of(self._transcript.rules, line.written, line.shown)
        is_new = join is not Join.ALWAYS and self._is_new_body(group, parsed.line)
        if match is Match.KEEP and record.muted:
            return False
        if join is Join.IF_USUAL and is_new and group.in_layout.count > FEW:
            return False
        record.is_counted = False
        if match is Match.KEEP:
            record.match = match
        is_muted = match is Match.MUTE or record.muted
        if not is_muted:
            _note_news(record, parsed.line, is_new_detail=is_new and join is Join.DETAIL)
        if line.shown is not line.written and match is not Match.MUTE:
            record.body.frames = {**(record.body.frames or {}), record.length: line.written}
        self._builder.extend(record, [line.shown], len(line.written) + 1, muted=is_muted)
        parsed.folds = is_muted or self._transcript.is_routine(record)
        if not begins_record(self._builder.cache.routine[line.stream].get(parsed.key, CAREFUL)):
            self._settle(record, [(parsed.key, CONTINUATION[line.stream])])
        self._builder.cache.followers.add((group.id, parsed.key))
        # By now, a new key is that of a line that varies. Distinct text may still be meant for reading.
        if group.count > FEW and (not record.distinct or self._transcript.store.past_ceiling):
            self._learn(line, parsed, record, is_new_message=False)
        else:
            self._pay(line, NEW_KEY if line.is_new else LINE)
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
