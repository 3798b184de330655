"""Takes a run of lines at once, whatever their shape, and counts them.

These are lines whose keys the careful path has found routine. Past the ceiling, and once the budget
is spent, they are also lines with unknown keys, which join `other lines`. The run's numbers are all
read. Its last record is a real one, so that the next line can continue it. How the lines are cut into
runs changes nothing.

Below the ceiling it also takes long stretches of distinct text, whose records `distinct_text.py` makes.
"""

from __future__ import annotations

import re
from itertools import compress, count

from nbquiet.core.line_labels import (
    CONTINUES,
    GROUP_SHIFT,
    HIDDEN,
    MUTED,
    STREAMS,
    count_each,
    labels_in,
    places_of,
    stream_of,
    translated,
)
from nbquiet.core.model.records import GroupState, Record
from nbquiet.core.parse.budget import KNOWN, UNKNOWN
from nbquiet.core.parse.builder import RecordBuilder, match_of
from nbquiet.core.parse.careful_path import CarefulPath
from nbquiet.core.parse.continuation import MOST_LINES
from nbquiet.core.parse.counted_run import CountedRun
from nbquiet.core.parse.distinct_text import DistinctText
from nbquiet.core.parse.keys.batch import Batch, moves_cursor
from nbquiet.core.parse.line_codes import (
    CAREFUL,
    CONTINUATION,
    NO_KEY,
    TRACEBACK,
    begins_record,
    code_of,
    length_of_record,
)
from nbquiet.core.rules import Match
from nbquiet.core.series.tokens import picked
from nbquiet.text.lines.whole_texts import cycled

_FIRST_LOOK, _LOOK_AT_TEXT = 48, 100
_CODES = list(zip(TRACEBACK, CONTINUATION, NO_KEY, strict=True))
_TRACEBACK = re.compile("|".join(f"{a}{b}*(.?)" for a, b, _ in _CODES), re.DOTALL)
# A traceback that is skimmed may have any frames.
_SKIMMED = re.compile("|".join(f"{a}[{b}{c}]*(.?)" for a, b, c in _CODES), re.DOTALL)
_INCOMPLETE = "\x0e"  # This code stands for a traceback whose end has yet to come.


class GeneralPath:
    def __init__(self, builder: RecordBuilder, careful: CarefulPath) -> None:
        self._builder, self._careful, self._transcript = builder, careful, builder.transcript
        # So many lines have come since one needed care, and so many before that. A run is not much
        # longer than these, so that a run that ends early has cost few lookups beyond its end.
        self._streak = self._last_streak = 0
        self.text = DistinctText(builder, careful)

    def take(self, batch: Batch, at: int, *, may_wait: bool) -> int | None:
        """Take lines from `at` on, and return how many.

        None means that the batch ends in the start of a known traceback, which should wait for more.
        """
        budget, rest = self._builder.budget, len(batch.lines) - at
        size = min(rest, budget.window, max(_FIRST_LOOK, 2 * self._streak, self._last_streak))
        codes, marks, why = self._codes(batch, at, at + size)
        if why == _INCOMPLETE and not codes:  # A traceback stays whole, even across a window's end.
            codes, marks, why = self._codes(batch, at, at + min(rest, MOST_LINES))
            if why == _INCOMPLETE and not codes and rest < MOST_LINES and may_wait:
                return None
            codes = codes[: length_of_record(codes, 0)] if codes else ""
        if codes := codes and self._up_to_news(batch, at, codes):
            self._add(batch, at, codes)
            budget.note(batch.keys[at : at + len(codes)], marks[: len(codes)])
        self._streak += len(codes)
        if why == CAREFUL:
            self._streak, self._last_streak = 0, max(self._streak, self._last_streak // 4)
        return len(codes)

    def take_text(self, batch: Batch, at: int) -> int:
        """Take the lines from `at` on that go on with distinct text, and return how many."""
        budget = self._builder.budget
        size = self.text.reach(batch, at, min(budget.window, _LOOK_AT_TEXT))
        keys, mark = batch.keys[at : at + size], KNOWN if self.text.is_parsed else UNKNOWN
        if size and mark == UNKNOWN:
            size = budget.first_to_parse(keys, mark * size)
        if size := size and len(self._up_to_news(batch, at, self.text.label * size)):
            self.text.add(batch.lines[at : at + size])
            budget.note(keys[:size], mark * size)
        return size

    def _codes(self, batch: Batch, start: int, stop: int) -> tuple[str, str, str]:
        """The labels of the lines that can be counted, their marks, and the code that ended them."""
        builder, latest = self._builder, self._transcript.latest
        rules, skims, streams = (
            self._transcript.rules,
            builder.budget.skims,
            batch.streams[start:stop],
        )
        block = slice(start, min(stop, start + batch.period))
        keys = builder.cache.with_own_keys(batch.lines[block], batch.keys[block])
        codes = cycled(self._looked_up(keys, batch.streams[block]), stop - start)
        codes = _as_unknown(codes, streams) if skims else codes
        if rules.keep or rules.mute:
            lines = batch.written[start:stop], batch.lines[start:stop]
            codes = _with_tracebacks_joined("".join(map(self._ruled, codes, *lines)), _TRACEBACK)
        elif skims:
            codes = _as_unknown(_with_tracebacks_joined(codes, _SKIMMED), streams)
        else:
            codes = _with_tracebacks_joined(codes, _TRACEBACK)
        if batch.moves_cursor:
            moves = compress(count(), map(moves_cursor, batch.written[start : start + len(codes)]))
            if (first := next(moves, None)) is not None:
                codes = codes[:first] + CAREFUL
        marks = KNOWN * len(codes)
        if any(code in codes for code in NO_KEY):
            codes, marks = self._with_other_lines(batch.keys[start:stop], codes)
        if any(code in codes for code in CONTINUATION):
            if latest and not latest.is_counted and codes[0] in CONTINUATION:
                rest = codes.lstrip(codes[0])  # What follows such a record may be its context.
                codes = codes.removesuffix(rest) + CAREFUL * bool(rest)
            codes = _with_continuations(codes, latest)
            codes = codes if skims else self._up_to_stranger(keys, codes)
        ends = [index for code in (CAREFUL, _INCOMPLETE) if (index := codes.find(code)) >= 0]
        return (codes[: min(ends)], marks, codes[min(ends)]) if ends else (codes, marks, "")

    def _looked_up(self, keys: list[bytes], streams: bytes) -> str:
        cache = self._builder.cache
        if streams.count(streams[0]) == len(streams):
            return cache.codes_of(keys, streams[0])
        own = (compress(keys, map(stream.__eq__, streams)) for stream in range(len(STREAMS)))
        codes = [iter(cache.codes_of(list(each), stream)) for stream, each in enumerate(own)]
        return "".join(map(next, map(codes.__getitem__, streams)))

    def _up_to_stranger(self, keys: list[bytes], codes: str) -> str:
        """A key continues a record only if it has continued one of the same group before."""
        cache = self._builder.cache
        strangers, distinct = [], set(keys)
        for code in (x for x in count_each(codes) if ord(x) & HIDDEN and ord(x) & CONTINUES):
            group, table = self._group(code), cache.routine[stream_of(ord(code))]
            known = (key for key in table.keys() & distinct if table[key] in CONTINUATION)
            new = {key for key in known if (group.id, key) not in cache.followers}
            if new and group.line.logger != "traceback":
                own = picked(cycled(keys, len(codes)), places := places_of(code, codes))
                strangers += [places[own.index(key)] for key in new.intersection(own)]
        return codes[: min(strangers)] + CAREFUL if strangers else codes

    def _ruled(self, code: str, written: bytes, line: bytes) -> str:
        match, label = match_of(self._transcript.rules, written, line), ord(code)
        if match in (Match.NONE, Match.HIDE):
            return CAREFUL if label & HIDDEN and label & MUTED else code
        if not begins_record(code):
            return CAREFUL
        if match is Match.MUTE:
            return CAREFUL if self._transcript.totals.first_muted is None else chr(label | MUTED)
        is_counted = self._transcript.counts_everything and not label & MUTED
        return code if is_counted else CAREFUL

    def _with_other_lines(self, keys: list[bytes], codes: str) -> tuple[str, str]:
        builder = self._builder
        if not self._transcript.counts_everything:
            return codes.translate(dict.fromkeys(map(ord, NO_KEY), CAREFUL)), KNOWN * len(codes)
        marks = translated(
            codes, {ord(code): UNKNOWN if code in NO_KEY else KNOWN for code in count_each(codes)}
        )
        if (end := builder.budget.first_to_parse(keys[: len(marks)], marks)) < len(codes):
            codes = codes[:end] + CAREFUL
        for stream, code in enumerate(NO_KEY):
            codes = codes.replace(code, code_of(builder.other_lines, stream))
        return codes, marks

    def _up_to_news(self, batch: Batch, at: int, codes: str) -> str:
        """Read the lines' numbers, and end the run with the first record that has news in them."""
        builder, first = self._builder, self._builder.number
        builder.read_numbers(codes, batch.with_numbers[at : at + len(codes)])
        found = (number + 1 for number in builder.findings if number >= first)
        return codes[: min(found, default=builder.read_to) - first]

    def _add(self, batch: Batch, at: int, codes: str) -> None:
        builder, transcript = self._builder, self._transcript
        start = 0 if begins_record(codes[0]) else len(codes) - len(codes.lstrip(codes[0]))
        if start:
            assert transcript.latest
            lines, written = batch.lines[at : at + start], batch.written[at : at + start]
            size = sum(map(len, written)) + start
            builder.extend(transcript.latest, lines, size, muted=transcript.latest.muted)
            self._careful.counted_lines += lines
        if not (codes := codes[start:]):
            return
        self._careful.close()
        run = CountedRun(builder, batch, at + start, codes)
        last = len(codes.rstrip(chr(ord(codes[-1]) | CONTINUES))) - 1
        record = run.record_at(last)
        run.add_to_transcript(last)
        transcript.latest = record
        self._careful.counted_lines = batch.lines[at + start + last + 1 : at + start + len(codes)]
        builder.labels += labels_in(codes)
        builder.number += len(codes)
        builder.note_findings(record)

    def _group(self, code: str) -> GroupState:
        return self._builder.patterns.groups[ord(code) >> GROUP_SHIFT]


def _as_unknown(codes: str, streams: bytes) -> str:
    """The lines that would need care are taken as those of unknown keys."""
    if streams.count(streams[0]) == len(streams):
        return codes.replace(CAREFUL, NO_KEY[streams[0]])
    return "".join(NO_KEY[y] if x == CAREFUL else x for x, y in zip(codes, streams, strict=False))


def _with_tracebacks_joined(codes: str, traceback: re.Pattern[str]) -> str:
    """A traceback takes its label from its last line. An error line elsewhere needs care."""

    def joined(match: re.Match[str]) -> str:
        last, stream = match[match.lastindex or 0], TRACEBACK.index(match[0][0])
        if not last:
            return _INCOMPLETE
        if last not in errors or stream_of(ord(last)) != stream or len(match[0]) > MOST_LINES:
            return CAREFUL * len(match[0])
        return chr(ord(last) & ~CONTINUES) + CONTINUATION[stream] * (len(match[0]) - 1)

    errors = {code for code in count_each(codes) if ord(code) & HIDDEN and ord(code) & CONTINUES}
    if any(code in codes for code in TRACEBACK):
        codes = traceback.sub(joined, codes)
    return codes.translate(dict.fromkeys(map(ord, errors), CAREFUL)) if errors else codes


def _with_continuations(codes: str, latest: Record | None) -> str:
    """Each continuation takes the label of its record, which may be the `latest`."""
    first, earlier = CAREFUL, ""
    if latest and latest.group.id >= 0:  # A traceback that has been broken off has no group yet.
        first = code_of(latest.group, latest.stream, MUTED if latest.muted else 0)
        earlier = CONTINUATION[latest.stream] * (latest.length - 1)
    for code in CONTINUATION:
        if (index := (earlier + codes).find(code * MOST_LINES)) >= 0:
            codes = codes[: max(0, index + MOST_LINES - 1 - len(earlier))] + CAREFUL
    codes = first + codes
    for head in filter(begins_record, count_each(codes)):
        code, own = CONTINUATION[stream_of(ord(head))], chr(ord(head) | CONTINUES)
        codes, width = codes.replace(head + code, head + own), 1
        while own + code * width in codes:  # The labels spread by ever longer steps, then shorter.
            codes, width = codes.replace(own + code * width, own * (width + 1)), 2 * width
        while width := width // 2:
            codes = codes.replace(own + code * width, own * (width + 1))
    for code in CONTINUATION:
        codes = codes.replace(code, CAREFUL)
    return codes[1:]
