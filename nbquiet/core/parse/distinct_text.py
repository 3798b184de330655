"""Below the ceiling, a long stretch of distinct text shows, so each of its lines needs a record.

It needs no further care, though. The general path makes each record as a copy of the one before.
"""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate, takewhile
from operator import eq

from nbquiet.core.line_labels import CONTINUES, HIDDEN
from nbquiet.core.model.records import Record
from nbquiet.core.parse.builder import RecordBuilder
from nbquiet.core.parse.careful_path import CarefulPath, WholeLine
from nbquiet.core.parse.continuation import stands_alone
from nbquiet.core.parse.keys.batch import Batch
from nbquiet.core.parse.line_codes import NO_KEY, code_of

_LEAST_STRETCH = 3  # A run takes as long as a few careful lines, so it follows at least so many.


class DistinctText:
    def __init__(self, builder: RecordBuilder, careful: CarefulPath) -> None:
        self._builder, self._careful, self._transcript = builder, careful, builder.transcript
        self._last: Record | None = None
        self._length = 0  # The stretch has had so many careful lines.
        self._code = ""  # Its keys have this code. That of a table's rows has `CONTINUES`.

    @property
    def label(self) -> str:
        return chr(ord(self._code) & ~CONTINUES)

    @property
    def is_parsed(self) -> bool:
        """If not, the stretch is of lines whose keys are unknown."""
        return bool(self._last and self._last.group is not self._builder.patterns.overflow)

    def note(self, line: WholeLine) -> None:
        """Note a line that has begun a record on the careful path."""
        record = self._transcript.latest
        if not (record and self._transcript.is_text(record) and stands_alone(record.head)):
            return
        code = code_of(record.group, record.stream, CONTINUES if record.table else 0)
        goes_on = self._last and self._last.number + 1 == record.number and code == self._code
        self._last, self._length, self._code = record, self._length + 1 if goes_on else 1, code
        if line.parsed and self.is_parsed:
            self._builder.cache.text[record.stream][line.parsed.key] = code

    def goes_on_with(self, line: WholeLine) -> bool:
        last, builder = self._last, self._builder
        if self._length < _LEAST_STRETCH or not last or last is not self._transcript.latest:
            return False
        if last.length > 1 or builder.budget.skims or self._careful.has_bars:
            return False
        if line.parsed:
            return builder.cache.text[line.stream].get(line.parsed.key) == self._code
        return line.stream == last.stream and builder.budget.is_spent and not self.is_parsed

    def reach(self, batch: Batch, at: int, most: int) -> int:
        """How many lines from `at` on are like the last, have no frames, and find room in the store."""
        assert self._last
        cache, stream = self._builder.cache, self._last.stream
        lines_left, bytes_left = self._transcript.store.room
        own = slice(at, at + max(0, min(most, lines_left)))
        lines = batch.lines[own]
        keys = cache.with_own_keys(lines, batch.keys[own])
        codes = cache.codes_of(keys, stream, of_text=True)
        sizes = accumulate(map((1).__add__, map(len, lines)), initial=self._last.body.size)
        return min(
            len(codes) - len(codes.lstrip(self._code if self.is_parsed else NO_KEY[stream])),
            len(lines) - len(batch.streams[own].lstrip(bytes([stream]))),
            sum(takewhile(bool, map(eq, lines, batch.written[own]))),
            bisect_right(list(sizes), bytes_left),
        )

    def add(self, lines: list[bytes]) -> None:
        builder, model = self._builder, self._last
        assert model
        self._careful.close()
        if copies := lines[:-1]:
            self._transcript.add_copies(model, copies)
            builder.label(model.group, model.stream, HIDDEN, len(copies))
        self._last = builder.begin(model.stream, model.head, model.group, lines[-1])
        self._careful.go_on_with(self._last)
