"""The careful path: takes one line at a time, builds records, and has the policy rule on each."""

from __future__ import annotations

from .cache import Cache, Parsed, cheap_key
from .groups import Tally
from .known import ERROR, WARNING, Kind
from .labels import CONTINUES, DISPLAY, HIDDEN, MUTED, make_label
from .ledger import Ledger
from .lines import Form, Line
from .patterns import Patterns
from .policy import Policy, Rules, Verdict
from .records import Join, Record, stands_alone
from .screen import Screen
from .tables import GAP, Table
from .terminal import CURSOR_UP, decode, encode, last_frame, redraws
from .tracebacks import Traceback

_EXCERPT_WIDTH = 1000
_LONGEST_REVISABLE = 2500  # bytes of one line


class Judge:
    def __init__(self, rules: Rules, screen: Screen, ledger: Ledger) -> None:
        self.screen, self.ledger = screen, ledger
        self.patterns, self.cache, self.policy = Patterns(), Cache(), Policy(rules, 0)
        self.records: list[Record | None] = [None, None, None]  # each stream's latest
        self.traceback: Traceback | None = None
        self.stream = 0
        self.capped_keeps = 0
        self.end = b"\n"  # what the line in hand was written with
        self._tables = [Table(), Table(), Table()]

    def switch_to(self, stream: int) -> None:
        """A line on another stream makes the fate of the latest record final."""
        if stream != self.stream:
            self.release()
            if record := self.records[self.stream]:
                record.lines = None
            self.stream = stream

    def restart(self) -> None:
        """Start the budgets afresh."""
        self.release()
        self.policy = Policy(self.policy.rules, self.ledger.number)
        for tally in self.patterns.tallies:
            tally.shown = 0
        self.records, self._tables = [None, None, None], [Table(), Table(), Table()]
        self.cache.forget_verdicts()

    def take_line(self, data: bytes, key: bytes) -> None:
        stream, parsed = self.stream, self.cache.get(data, key)
        said, frames = data, 0
        if parsed is None and (frames := redraws(data)):
            said = encode(last_frame(CURSOR_UP.sub("\r", decode(data))))
            key = cheap_key(said)
        on_screen = self.screen.lines[stream]
        if (on_screen.height or (frames and 27 in data)) and self._is_frame(data):
            return
        parsed = parsed or self.cache.parse(said, key)
        if (traceback := self.traceback) is not None:
            taken = traceback.take(parsed.line, data)
            parsed.folds = taken and not traceback.complete and self.ledger.hidden_lines > 0
            if traceback.complete or not taken:
                self.release()
            if taken:
                return
        record = self.records[stream]
        if parsed.line.form is Form.TRACEBACK and not on_screen.sent:
            chained = record.chain_rows if record and record.length > 2 else 0
            self.traceback, self.records[stream] = Traceback(parsed.line, data, chained), None
        elif record is None or not self._joins(record, parsed, data, frames):
            self._start_record(parsed, data, said, frames)

    def take_display(self, text: bytes, *, protected: bool) -> bool:
        """Take a display's text as one record, and say whether the display is to be shown."""
        lines = text.split(b"\n")
        joined = b" ".join(lines)
        line = self.cache.parse(joined, cheap_key(joined)).line
        tally = self._group_of(line, lines[0])
        kept, muted = self.policy.rules.match(text)
        wanted = tally.is_news(line) or kept or tally.shown < self.policy.rules.strict_repeats
        show = not muted and (protected or (wanted and self.policy.spend(len(text), 0.0)))
        tally.shown += show
        record = self._begin(line, tally, lines[0], len(lines[0]), show=show, muted=muted)
        for data in lines[1:]:
            self._continue(record, data, show=show, muted=muted)
        self.records[DISPLAY] = None
        return show

    def release(self) -> None:
        """Rule on the traceback being held, as far as it has come."""
        traceback, self.traceback = self.traceback, None
        if traceback is None:
            return
        stream, lines, line = self.stream, traceback.lines, Line(traceback.error)
        line.kind, line.level, line.logger, line.form = Kind.PROBLEM, ERROR, "traceback", Form.TEXT
        tally, number = self._group_of(line, traceback.error), self.ledger.number
        matches = [self.policy.rules.match(data) for data in lines]
        kept = any(kept for kept, _ in matches)
        muted = not kept and any(muted for _, muted in matches)
        show = (
            not muted
            and self.policy.judge(line, tally, number, 0, news=kept, table=Table()) is Verdict.SHOW
        )
        notes = {}
        folded: set[int] = set()
        for places, note in (
            traceback.folded_frames() if show and self.policy.rules.tracebacks else ()
        ):
            notes[places[0]] = note
            folded.update(place for place in places if not matches[place][0])
        hidden = {}
        self.screen.hide(stream)
        for place, data in enumerate(lines):
            if place in notes and self.policy.spend(len(notes[place]), 1.0):
                self.screen.output.append((stream, notes[place] + b"\n"))
            if show and place not in folded and self.policy.spend(len(data) + 1, 1.0):
                self.screen.output.append(
                    (stream, data + (self.end if place == len(lines) - 1 else b"\n"))
                )
            else:
                hidden[place] = data
        for place, data in enumerate(lines):
            flags = CONTINUES * (place > 0) | (HIDDEN | MUTED * muted) * (place in hidden)
            self.ledger.enter(stream, tally, len(data) + 1, flags)
        record = self.records[stream] = Record(line, tally, lines[0])
        record.hidden, record.muted, record.lines, record.chain_rows = (
            not show,
            muted,
            None,
            traceback.rows,
        )
        self._tables[stream] = Table()
        tally.count += 1
        if hidden and not muted:
            record.excerpt = tally.hide(number, traceback.error)
            others = [
                data[:_EXCERPT_WIDTH] for data in hidden.values() if data is not traceback.error
            ]
            record.excerpt.lines.extend(others[-tally.excerpt_lines :])

    def _is_frame(self, data: bytes) -> bool:
        if self.policy.rules.match(data)[1] or not self.screen.redraws_bars(self.stream, data):
            return False
        self.release()
        if record := self.records[self.stream]:
            record.lines = None
        tally = self.patterns.frames_group()
        tally.count += 1
        self.ledger.enter(self.stream, tally, 0, 0)
        return True

    def _group_of(self, line: Line, data: bytes) -> Tally:
        merges = self.patterns.merges
        tally = self.patterns.group_of(line, data)
        if merges != self.patterns.merges:
            self.cache.unsettle()
        return tally

    def _start_record(self, parsed: Parsed, data: bytes, said: bytes, frames: int) -> None:
        stream, line, policy = self.stream, parsed.line, self.policy
        if parsed.tally is None or parsed.merges != self.patterns.merges:
            parsed.tally = self._group_of(line, said)
            parsed.merges = self.patterns.merges
        tally, table = parsed.tally, self._tables[stream]
        is_overflow = tally is self.patterns.overflow
        if is_overflow:
            tally.shown = 0  # its lines are no repeats, so only the ceiling folds them
        news = not is_overflow and tally.is_news(line)
        kept, muted = policy.rules.match(said)
        if frames and not (kept or muted):
            muted = policy.rules.match(data)[1]  # an earlier frame may hold what is muted
        verdict = Verdict.FOLD_THIS
        if not muted:
            verdict = policy.judge(
                line, tally, self.ledger.number, len(said) + 1, news=news or kept, table=table
            )
        show = verdict is Verdict.SHOW
        self.capped_keeps += kept and not show
        # Once the ceiling is reached, nothing more shows that a gap would have to be marked for.
        is_row = line.kind is Kind.PLAIN and not policy.full and line.tabular
        if (is_row or show or table.first) and table.follow(
            tally, is_row=is_row, show=show, summary_is_here=not self.ledger.summary_placed
        ):
            self.screen.hide(stream)
            self.screen.output.append((stream, GAP))
        if not show and "%|" in line.text:
            self.screen.lines[stream].bars.clear()  # this bar has drawn over them
        self._begin(line, tally, said, len(data), show=show, muted=muted)
        if show:
            self.screen.show(stream, data, frames, self.end)
        parsed.folds = muted or verdict is Verdict.FOLD
        if (
            verdict is Verdict.FOLD
            and not is_overflow
            and parsed.key not in self.cache.settled[stream]
        ):
            if stands_alone(line):
                self.cache.settle(stream, parsed, make_label(tally.id, stream, HIDDEN))

    def _begin(
        self, line: Line, tally: Tally, said: bytes, size: int, *, show: bool, muted: bool
    ) -> Record:
        record = self.records[self.stream] = Record(line, tally, said)
        record.hidden, record.muted = not show, muted
        if muted:
            tally.count += 1
        else:
            tally.note(said)
            if not show:
                record.excerpt = tally.hide(self.ledger.number, said)
        self.ledger.enter(
            self.stream, tally, size + len(self.end), 0 if show else HIDDEN | MUTED * muted
        )
        return record

    def _joins(self, record: Record, parsed: Parsed, data: bytes, frames: int) -> bool:
        join = record.take(parsed.line)
        if join is Join.NO:
            return False
        tally = record.tally = record.tally.root
        kept, muted = self.policy.rules.match(data)
        new = join is not Join.ALWAYS and tally.is_new_body(parsed.line)
        new = tally.is_alarming_body(parsed.line) or new
        if record.hidden and (kept or (new and not record.muted and not muted)):
            if join is Join.IF_USUAL or not self._reveal(record):
                return False
        muted = muted or record.muted
        reserve = 1.0 if record.head.level >= WARNING else 0.5
        show = not (record.hidden or muted) and self.policy.spend(len(data) + 1, reserve)
        if show:
            self.policy.count(record.head)
            self.screen.show(self.stream, data, frames, self.end)
        self._continue(record, data, show=show, muted=muted)
        parsed.folds = not show
        return True

    def _continue(self, record: Record, data: bytes, *, show: bool, muted: bool) -> None:
        tally = record.tally
        if not (show or muted):
            if record.excerpt is None:  # the ceiling cut a record that began in sight
                record.excerpt, record.lines, tally.capped = (
                    tally.hide(self.ledger.number, data),
                    None,
                    True,
                )
            elif len(record.excerpt.lines) < tally.excerpt_lines:
                record.excerpt.lines.append(tally.shortened(data)[:_EXCERPT_WIDTH])
        if record.lines is not None:
            record.lines.append(data)
            if muted or len(data) > _LONGEST_REVISABLE:
                record.lines = None
        flags = CONTINUES | (0 if show else HIDDEN | MUTED * muted)
        self.ledger.enter(self.stream, tally, len(data) + len(self.end), flags)

    def _reveal(self, record: Record) -> bool:
        """Show the start of a hidden record whose later line is news."""
        lines = record.lines
        if (
            lines is None
            or record.muted
            or not self.policy.spend(sum(map(len, lines)), 1.0, len(lines))
        ):
            return False
        if record.tally.recent and record.tally.recent[-1] is record.excerpt:
            record.tally.unhide_last()
        record.hidden, record.excerpt = False, None
        self.ledger.reveal(lines)
        self.screen.hide(self.stream)
        self.screen.output += [(self.stream, data + b"\n") for data in lines]
        return True
