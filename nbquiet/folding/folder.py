"""The core's front door: text goes in, and labels and text to show come out.

Decisions depend on the order of the lines alone, never on how the writes were cut.
"""

from __future__ import annotations

from array import array

from . import bulk
from .block import Block
from .cache import cheap_key
from .groups import GroupInfo, Tally
from .judge import Judge
from .labels import DISPLAY
from .ledger import Ledger
from .policy import Rules
from .screen import Screen
from .wording import pattern_of

_MUTE_REACH = 20_000  # bytes of an unfinished line that are checked
_SLICE = 512_000  # bytes folded at a time; less than the longest line that is seen whole


class Folder:
    """Folds one run. Its results wait for `take_output` and `take_labels`."""

    def __init__(self, rules: Rules) -> None:
        self.screen = Screen()
        self.ledger = Ledger(self.screen)
        self._judge = Judge(rules, self.screen, self.ledger)
        self.patterns = self._judge.patterns
        self.likely_folds = self._judge.cache.likely_folds

    @property
    def rules(self) -> Rules:
        return self._judge.policy.rules

    @rules.setter
    def rules(self, rules: Rules) -> None:
        self._judge.policy.rules = rules
        self._judge.cache.forget_verdicts()

    @property
    def hidden_lines(self) -> int:
        return self.ledger.hidden_lines

    @property
    def capped_keeps(self) -> int:
        """How many `keep` matches the ceiling has folded."""
        return self._judge.capped_keeps

    @property
    def holding(self) -> bool:
        """Whether whole lines are waiting for a decision."""
        return self._judge.traceback is not None

    def feed(self, stream: int, data: bytes) -> None:
        open_line = self.screen.lines[stream]
        for start in range(0, len(data), _SLICE):
            whole, newline, rest = data[start : start + _SLICE].rpartition(b"\n")
            if newline and open_line.size:
                first, newline, whole = whole.partition(b"\n")
                self._end_open_line(stream, first)
            if newline:
                self._feed_lines(stream, whole)
            open_line.add(rest)

    def feed_display(self, text: bytes, *, protected: bool) -> bool:
        """Fold a display's text as one record, and say whether the display is to be shown."""
        self._judge.switch_to(DISPLAY)
        return self._judge.take_display(text, protected=protected)

    def release(self) -> None:
        """Stop waiting for the rest of a traceback."""
        self._judge.release()

    def draw_open_line(self, stream: int, *, force: bool) -> None:
        """Show what there is of an unfinished line, unless it is muted or part of a held record."""
        line = self.screen.lines[stream]
        if (
            line.waiting
            and not self.holding
            and not self.rules.match(bytes(line.data[-_MUTE_REACH:]))[1]
        ):
            self.screen.draw_open_line(stream, force=force)

    def settle(self) -> None:
        """Stop waiting for anything, since another kind of output is next."""
        self.release()
        for stream in range(len(self.screen.lines)):
            self.draw_open_line(stream, force=True)

    def take_output(self) -> list[tuple[int, bytes]]:
        """The text to show, by stream, with SUMMARY as a stream where the summary belongs."""
        output, self.screen.output = self.screen.output, []
        return output

    def finish(self) -> list[int]:
        """Treat unfinished lines as whole. Returns the streams that had one."""
        judge = self._judge
        unfinished = [stream for stream, line in enumerate(self.screen.lines) if line.size]
        for stream in unfinished:
            judge.release()
            judge.end = b""
            self._end_open_line(stream, b"")
            judge.release()
            judge.end = b"\n"
        judge.release()
        for stream in range(len(judge.records)):
            self.screen.finish(stream)
            judge.records[stream] = None
        return unfinished

    def restart_budgets(self, *, cleared: bool) -> None:
        self._judge.restart()
        if cleared:
            self.ledger.summary_placed = False
            self.screen.forget()

    def take_labels(self) -> array[int]:
        """The labels that are final and were not taken before."""
        record = self._judge.records[self._judge.stream]
        return self.ledger.take(
            len(record.lines) if record and record.hidden and record.lines else 0
        )

    def describe(self, tally: Tally) -> GroupInfo:
        joined = tally.root.id if tally.joined else None
        return GroupInfo(
            "" if tally.joined else pattern_of(tally), tally.line.level, tally.row, joined
        )

    def undecided(self) -> list[tuple[int, bytes]]:
        """The text that was fed, and is neither hidden nor yet taken from the screen."""
        judge = self._judge
        held = (
            [(judge.stream, line + b"\n") for line in judge.traceback.lines]
            if judge.traceback
            else []
        )
        unsent = [
            (stream, bytes(line.data[line.sent :])) for stream, line in enumerate(self.screen.lines)
        ]
        return self.screen.output + held + unsent

    def _end_open_line(self, stream: int, rest: bytes) -> None:
        line, hidden_before = self.screen.lines[stream], self.ledger.hidden_lines
        line.add(rest)
        dropped, data = line.size - len(line.data), bytes(line.data)
        line.raw = line.raw and not dropped
        self._judge.switch_to(stream)
        self._judge.take_line(data, cheap_key(data))
        line.clear()
        if self.ledger.hidden_lines > hidden_before:
            self.ledger.hidden_bytes += dropped

    def _feed_lines(self, stream: int, data: bytes) -> None:
        judge = self._judge
        judge.switch_to(stream)
        settled = judge.cache.settled[stream]
        block = Block(data, has_hashes=judge.cache.settled_hashes)
        keys, at, again = block.keys, 0, 0
        last_chance = len(keys) - bulk.SHORTEST
        while at < len(keys):
            if again <= at < last_chance and keys[at] in settled:
                at, again = bulk.fold_in_bulk(judge, block, at)
            judge.take_line(block.line(at), keys[at])
            at += 1
