"""Cuts each stream's text into lines, and sends each line down the careful path or a fast one.

The result depends on the order of the lines alone, and never on how the writes were cut or timed.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable

from nbquiet.core.line_labels import HIDDEN, STREAMS
from nbquiet.core.model.open_lines import OpenLine
from nbquiet.core.model.records import Record
from nbquiet.core.parse.builder import RecordBuilder
from nbquiet.core.parse.careful_path import CarefulPath
from nbquiet.core.parse.fast import distinct_text, repeats
from nbquiet.core.parse.fast.batch import Batch
from nbquiet.core.parse.fast.distinct_text import NOVEL
from nbquiet.core.parse.line_cache import cheap_key
from nbquiet.core.rules import Rules
from nbquiet.text.terminal import redraws

_SLICE = 512_000  # So many bytes are parsed at a time. That must be less than `LONGEST_LINE`.


class Parser:
    def __init__(self, rules: Rules) -> None:
        self.builder = RecordBuilder(rules)
        self.transcript, self.careful = self.builder.transcript, CarefulPath(self.builder)
        self.open_lines = [OpenLine(stream) for stream in range(len(STREAMS))]
        self._skimmer = distinct_text.Skimmer(self.builder.cache)

    @property
    def labelled(self) -> int:
        """How many lines have their labels. The lines of a traceback wait for its end."""
        latest = self.transcript.latest
        return latest.number if self.careful.traceback and latest else self.builder.number

    @property
    def is_skimming(self) -> bool:
        return self.careful.new_patterns_in_a_row >= NOVEL and self.transcript.store.past_ceiling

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

    def finish(self) -> list[int]:
        """Treat unfinished lines as whole, and return the streams that had one."""
        unfinished = [line.stream for line in self.open_lines if line.size]
        for stream in unfinished:
            if record := self._end_open_line(stream, b""):
                record.body.ended = False
                record.body.written -= 1
        for stream, nested in enumerate(self.careful.nested_bars):
            if above := nested.end(b""):
                self.careful.close()
                self.builder.begin_without_lines(stream).body.above = above
        self.careful.close()
        return unfinished

    def restart(self, *, cleared: bool) -> None:
        """Begin a new layout."""
        self.careful.close()
        if cleared:
            self.transcript.clear()
            self.builder.numbers.samplers.clear()  # No chart may show what the user has erased.
        else:
            self.transcript.restart()
        self.builder.cache.forget_verdicts()

    def change_rules(self, rules: Rules) -> None:
        self.careful.close()
        self.transcript.change_rules(rules)
        self.builder.cache.forget_verdicts()

    def _end_open_line(self, stream: int, rest: bytes, *, may_skim: bool = False) -> Record | None:
        """Returns the record that the line is now the end of, if it is in one."""
        line, self.open_lines[stream] = self.open_lines[stream], OpenLine(stream)
        line.add(rest)
        line.number, data = self.builder.number, bytes(line.data)
        if not (may_skim and self.is_skimming and self._skim(stream, [data])):
            self._take_line(stream, data, cheap_key(data))
        record = self.transcript.latest
        if not record or record.number + record.length <= line.number:
            return None
        line.muted = record.muted or record.length - 1 in record.body.omitted
        record.body.written += line.size - len(data)
        if line.size > len(data) and not redraws(data):
            record.body.size += line.size - len(data)
            record.body.shrink()  # The middle of the line is only in the journal.
        return record

    def _feed_lines(self, stream: int, data: bytes) -> None:
        if self.is_skimming:  # Skimming has no use for the keys, so it goes before they are made.
            lines = data.split(b"\n")
            if (taken := self._skim(stream, lines)) == len(lines):
                return
            data = b"\n".join(lines[taken:])
        cache = self.builder.cache
        routine, batch = cache.routine[stream], Batch(data, has_hashes=cache.routine_hashes)
        keys, at, again = batch.keys, 0, 0
        last_chance = len(keys) - repeats.SHORTEST
        while at < len(keys):
            if again <= at < last_chance and keys[at] in routine and self._is_idle(stream):
                labels = repeats.routine_labels(cache, self.transcript.rules, stream, batch, at)
                again = at + len(labels)
                if len(labels) > repeats.SHORTEST:
                    at = again = self._take_in_bulk(batch, at, labels)
            if self.is_skimming:
                at += self._skim(stream, batch.lines_from(at))
            if at < len(keys):
                self._take_line(stream, batch.line(at), keys[at])
                at += 1
        batch.thin()

    def _take_line(self, stream: int, data: bytes, key: bytes) -> None:
        careful = self.careful
        may_spare = careful.new_patterns_in_a_row and not self.transcript.store.past_ceiling
        if (
            may_spare
            and self._may_skim(stream)
            and self._skimmer.spares(data, careful.new_patterns_in_a_row)
        ):
            careful.close()
            group = self.builder.patterns.other_lines()
            self.builder.begin(stream, group.line, group, data)
            careful.new_patterns_in_a_row += 1
        else:
            careful.take(stream, data, key)

    def _skim(self, stream: int, lines: Iterable[bytes]) -> int:
        """Take as many of the lines as need no parsing."""
        if not self._may_skim(stream) or not (run := self._skimmer.plain_run(lines)):
            return 0
        self.careful.close()
        group = self.builder.patterns.other_lines()
        distinct_text.add(self.transcript, group, stream, run, self.builder.number)
        self.builder.label(group, stream, HIDDEN, len(run))
        return len(run)

    def _may_skim(self, stream: int) -> bool:
        rules, careful, continuation = (
            self.transcript.rules,
            self.careful,
            self.careful.continuation,
        )
        if rules.keep or rules.mute or careful.traceback or careful.nested_bars[stream].bars:
            return False
        return not (continuation and (continuation.expects_more or continuation.head.level))

    def _is_idle(self, stream: int) -> bool:
        """Whether the next line is sure to start a record, in the midst of a flood."""
        continuation, record = self.careful.continuation, self.transcript.latest
        nested = self.careful.nested_bars[stream]
        if (
            not continuation
            or not record
            or continuation.expects_more
            or nested.bars
            or nested.height
        ):
            return False
        has_message = len(record.head.text) > record.head.start
        return has_message and self.transcript.is_in_flood and self.transcript.is_routine(record)

    def _take_in_bulk(self, batch: Batch, at: int, labels: str) -> int:
        """Take lines up to one that has news in its numbers, which is left for the careful path."""
        labels = labels[
            :-1
        ]  # The last line takes the careful path, since the next may continue it.
        builder = self.builder
        groups, start = builder.patterns.groups, builder.number
        if start < builder.read_to:
            labels = labels[: builder.read_to - start]
        else:
            builder.findings = repeats.look(builder.numbers, groups, batch, at, labels, start)
            builder.read_to = start + len(labels)
        ahead = (n - start for n in (*builder.findings.odd, *builder.findings.best) if n >= start)
        if labels := labels[: min(ahead, default=None)]:
            self.careful.close()
            repeats.add(self.transcript, groups, builder.cache, batch, at, labels, start)
            with_byte_order_mark = array("I", labels.encode("utf-32", "surrogatepass"))
            builder.labels += with_byte_order_mark[1:]
            builder.number += len(labels)
        return at + len(labels)
