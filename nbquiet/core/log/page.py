"""Some thousands of a cell's lines with their places. It makes records only of those that are wanted."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import attrgetter

from nbquiet.core.commands import Output
from nbquiet.core.fold.records import STAND_IN, Key, Offset, Part, Record, rows_of
from nbquiet.core.log.places import CHAIN, HTML, NOISE, OWN, SILENCED, SKIPPED, Join, Place
from nbquiet.core.rules import Match, Rules
from nbquiet.text.terminal import ROW_WIDTH, plain_text
from nbquiet.text.tracebacks import LONG_ROWS, library_frames

LINES, BYTES = 8000, 1_000_000  # A page is full with so many.
# A cell's first page is short, so that a flood is known early. Each is so many times the last.
FIRST_LINES, _GROWTH = 600, 4
_TAIL = 200  # So many last lines go on to the next page, so that a cell's end is always at hand.
_LINES_A_FIGURE = 15


@dataclass
class Lines:
    """Some lines in order, which need not follow one another."""

    numbers: Sequence[int]
    places: list[Place]
    texts: list[bytes]

    @cached_property
    def by_place(self) -> dict[Place, list[int]]:
        """Each place has the indexes of its lines."""
        indexes = defaultdict(list)
        for at, place in enumerate(self.places):
            indexes[place].append(at)
        return indexes

    @cached_property
    def records(self) -> Counter[Key]:
        """Each key heads so many records that could show."""
        counts: Counter[Key] = Counter()
        for place, indexes in self.by_place.items():
            if place.begins and place.sort != SKIPPED and place.facts.match is not Match.MUTE:
                counts[place.facts.head] += len(indexes)
        return counts

    def picked(self, indexes: Iterable[int]) -> Lines:
        ordered = sorted(indexes)
        numbers, places = [self.numbers[at] for at in ordered], [self.places[at] for at in ordered]
        return Lines(numbers, places, [self.texts[at] for at in ordered])

    def __add__(self, later: Lines) -> Lines:
        numbers = [*self.numbers, *later.numbers]
        return Lines(numbers, self.places + later.places, self.texts + later.texts)


@dataclass
class Extra:
    """What only a few lines have."""

    output: Output | None = None  # The line begins this output's text.
    written: bytes | None = None  # The line redraws itself, and was written like this.
    left_out: int = 0  # So many of its bytes are only in the journal.
    above: tuple[bytes, ...] = ()
    is_ended: bool = True
    is_overdrawn: bool = False


class Page:
    def __init__(self, first: int, start: Offset, rules: Rules, lines: int = 0) -> None:
        self.first, self.start, self.rules = first, start, rules
        self._most_lines = min(lines or FIRST_LINES, LINES)
        self.texts: list[bytes] = []
        self.places: list[Place] = []
        self.sorts = bytearray()
        self.size = self._frames = 0
        self.extras: dict[int, Extra] = defaultdict(Extra)  # The keys are the lines' numbers.
        self.inserts: list[Record] = []  # These records stand between the lines, as figures do.
        self._made: dict[int, Record] = {}

    @property
    def stop(self) -> int:
        return self.first + len(self.texts)

    @property
    def room(self) -> int:
        """For how many lines there is room, if they are short."""
        taken = len(self.texts) + _LINES_A_FIGURE * len(self.inserts)
        return self._most_lines - taken if self.size < BYTES else 0

    def lines(self) -> Lines:
        return Lines(range(self.first, self.stop), self.places, self.texts)

    def room_for(self, lines: list[bytes]) -> int:
        """How many of these lines it takes before it is full."""
        lines = lines[: self.room]
        if self.size + sum(map(len, lines)) < BYTES:
            return len(lines)
        return min(
            len(lines), bisect_right(list(accumulate(map(len, lines))), BYTES - self.size - 1) + 1
        )

    def add(self, texts: list[bytes], places: list[Place]) -> None:
        self.texts += texts
        self.places += places
        self.size += sum(map(len, texts))

    def note_frames(self, number: int, line: bytes, written: bytes) -> None:
        """A line that has yet to come redraws itself. Its frames are kept while they could show."""
        self._frames += len(written)
        if self._frames < BYTES:
            self.extras[number].written = written
        else:
            self.extras[number].left_out += len(written) - len(line)

    def note_sorts(self, start: int) -> None:
        """The places from this index on are new, or have changed."""
        self.sorts[start:] = [place.sort for place in self.places[start:]]

    def cut(self) -> int:
        """The index of the record at which the next page begins. It is 0 if one record fills this."""
        tail = len(self.places) - min(_TAIL, len(self.places) // 2)
        indexes = [*range(min(tail, len(self.places) - 1), 0, -1), *range(tail, len(self.places))]
        return next((at for at in indexes if self.places[at].begins), 0)

    def grow(self) -> bool:
        """Let a short page become a longer one, so that its one long record stays whole."""
        self._most_lines = min(self._most_lines * _GROWTH, LINES)
        return self.room > 0

    def split_off(self, at: int) -> Page:
        """Move the lines from this index on to a new page."""
        number = self.first + at
        rest = Page(number, self.offset_at(at), self.rules, self._most_lines * _GROWTH)
        rest.add(self.texts[at:], self.places[at:])
        rest.note_sorts(0)
        rest.extras |= {line: extra for line, extra in self.extras.items() if line >= number}
        rest.inserts = [record for record in self.inserts if record.number > number]
        del self.texts[at:], self.places[at:], self.inserts[len(self.inserts) - len(rest.inserts) :]
        return rest

    def offset_at(self, at: int) -> Offset:
        """What comes before the line at this index."""
        inserts = bisect_right(self.inserts, self.first + at, key=attrgetter("number"))
        if not inserts:
            return self._advanced(self.start, 0, at)
        record = self.inserts[inserts - 1]
        is_counted = record.is_figure and not record.is_data
        offset = record.before._replace(
            position=record.end, figures=record.before.figures + is_counted
        )
        return self._advanced(offset, record.number - self.first, at)

    def records(self, spans: Iterable[tuple[int, int]]) -> list[Record]:
        """The records that reach into these ascending spans of indexes. Muted ones are left out."""
        places, records, done = self.places, [], 0
        offset, counted = self.start, 0  # The offset is that of the line at this index.
        for start, end in spans:
            at = max(start, done)
            while done < at < len(places) and not places[at].begins:
                at -= 1
            while at < min(end, len(places)):
                done = at + 1
                while done < len(places) and not places[done].begins:
                    done += 1
                if (record := self._made.get(at)) is None:
                    offset = (
                        self.offset_at(at) if self.inserts else self._advanced(offset, counted, at)
                    )
                    record, counted = self._record(at, done, offset), at
                if record:
                    records.append(record)
                    if done < len(places):  # The last one may still grow.
                        self._made[at] = record
                at = done
        return records

    def _advanced(self, offset: Offset, start: int, stop: int) -> Offset:
        sorts = self.sorts[start:stop]
        html = sorts.count(HTML)
        own = sorts.count(OWN) + html
        position = offset.position + own + sorts.count(NOISE)
        return Offset(position, offset.own + own, offset.figures, offset.html + html)

    def _record(self, start: int, stop: int, offset: Offset) -> Record | None:
        first, last = self.places[start], self.places[stop - 1].facts
        if first.sort == SKIPPED or last.match is Match.MUTE:
            return None
        lines, number = self.texts[start:stop], self.first + start
        size = sum(map(len, lines)) + len(lines)
        rows = len(lines) if size <= ROW_WIDTH else sum(map(rows_of, lines))
        record = Record(number, offset, last.stream, last.head, lines, len(lines), rows, size, size)
        record.match = last.match
        record.strict = first.strict
        record.asked_for = first.asked_for
        if len(lines) > 1:
            places = self.places[start:stop]
            facts = (place.facts for place in dict.fromkeys(places))
            record.details = {x.key: x.join is Join.DETAIL for x in facts if x.key is not last.head}
            record.omitted = frozenset(at for at, x in enumerate(places) if x.sort == SILENCED)
            for at in record.omitted:
                lines[at] = b""
        if self.extras:
            self._add_extras(record)
        is_traceback = last.head.line.logger == "traceback" and not record.output
        if is_traceback and self.rules.tracebacks and not (record.omitted or first.is_open):
            record.brief = self._without_library_frames(record)
        return record

    def _add_extras(self, record: Record) -> None:
        for at in range(record.length):
            if not (extra := self.extras.get(record.number + at)):
                continue
            record.output, record.above = record.output or extra.output, record.above or extra.above
            record.is_ended, record.is_overdrawn = extra.is_ended, extra.is_overdrawn
            record.written += extra.left_out - (not extra.is_ended)
            if extra.written is not None and at not in record.omitted:
                record.frames = record.frames or list(record.lines)
                record.frames[at] = extra.written
                record.written += len(extra.written) - len(record.lines[at])

    def _without_library_frames(self, record: Record) -> list[Part] | None:
        """A long traceback has one line for each run of them. Chained ones count together."""
        rows, at = record.rows, record.number - self.first
        while rows <= LONG_ROWS and any(
            plain_text(x).startswith(CHAIN) for x in self.texts[max(0, at - 2) : at]
        ):
            stop, at = at, at - 1
            while at and not self.places[at].begins:
                at -= 1
            rows += stop - at
        if rows <= LONG_ROWS:
            return None
        notes, folded = {}, set[int]()
        for indexes, note in library_frames(record.lines):
            notes[indexes[0]] = note
            folded.update(x for x in indexes if self.rules.match(record.lines[x]) is not Match.KEEP)
        parts: list[Part] = []
        for index, data in enumerate(record.lines):
            if index in notes:
                parts.append((STAND_IN, notes[index]))
            if index not in folded:
                parts.append((index, data))
        return parts if notes else None
