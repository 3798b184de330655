"""A cell's lines so far: the open page, and the digests of the pages before it.

The text alone decides where a page ends, so nothing here depends on how it was cut or timed.
"""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Set
from dataclasses import replace
from itertools import repeat
from operator import attrgetter

from nbquiet.core.fold.cases import Counts
from nbquiet.core.fold.figure_quota import FigureQuota
from nbquiet.core.fold.layout import Layout, fold
from nbquiet.core.fold.records import FEW, Key, Offset, Record
from nbquiet.core.fold.turns import TurnFinder
from nbquiet.core.log.digest import Digest, Numbers, Thinning, Totals
from nbquiet.core.log.keys import Keys
from nbquiet.core.log.page import Page
from nbquiet.core.log.places import SILENCED, SKIPPED, Place, Places
from nbquiet.core.log.samples import Samples
from nbquiet.core.rules import Match, Rules
from nbquiet.text.lines.whole_texts import Streams

_SPARE_RECORDS, _SPARE_BYTES = 300, 2_000_000  # The excerpt may grow by these, and by half.
_FULL_FRAME = 100  # A frame of a `clear_output` loop is full of a flood with so many records.
_TAIL = 120  # So many last lines are always looked at.


class Log:
    def __init__(self, rules: Rules) -> None:
        self.rules, self.keys = rules, Keys()
        self.places = Places(self.keys, rules)
        self.page = Page(0, Offset(), rules)
        self.labels = array("I")  # The journal has yet to take these.
        self.labelled = 0  # So many lines have their labels. Those of a traceback wait for its end.
        self.version = self.pages = 0  # These count the changes, and the pages that have closed.
        self.fresh: set[Place] = set()  # These places have had lines since the screen last looked.
        self.has_dropped_records = False
        self.may_redraw = True  # Otherwise a flood folds sooner, since no line can be taken back.
        self.erased: Counter[Key] = Counter()  # The user has cleared away so many records.
        self._full_frames: Counter[Key] = Counter()
        self._floods: Set[Key] = frozenset()
        self._digest: tuple[int, Digest] | None = None
        self._begin()

    def _begin(self) -> None:
        """Begin an empty cell."""
        self.first = self.number
        self.lines = self.written = 0  # The cell has so many lines and bytes.
        self.first_muted: int | None = None  # This is the number of a line.
        self.figures = FigureQuota(self.rules, self.number)
        self._totals, self._numbers = Totals(), Numbers(samples=Samples(start=self.number))
        self._last: dict[Key, list[Record]] = {}
        self._begin_layout()

    def _begin_layout(self) -> None:
        self.start = self.page.start
        self._above, self._turn_finder = self._totals.records.copy(), TurnFinder()
        self._kept: list[Record] = []
        self._room = _SPARE_RECORDS, _SPARE_BYTES
        self.thinning = Thinning()
        self.version += 1

    # These take in what the cell does.

    def add_text(
        self, lines: list[bytes], text: bytes, streams: Streams, matches: list[Match] | None
    ) -> None:
        """Take whole lines as they read on a screen. `text` is the lines, joined."""
        keys, at = self.keys.of_lines(lines, text), 0
        while at < len(lines):
            own = slice(at, at + self.page.room_for(lines[at : at + self.page.room]))
            steps = zip(
                keys[own],
                repeat(streams) if isinstance(streams, int) else streams[own],
                matches[own] if matches else repeat(Match.NONE),
                strict=False,
            )
            self.add_lines(lines[own], self.places.of_lines(steps))
            at = own.stop

    def add_lines(
        self, lines: list[bytes], places: list[Place], *, is_display: bool = False
    ) -> None:
        """Take lines whose places are known."""
        page, first = self.page, self.number
        page.add(lines, places)
        self.fresh.update(places)
        self._label()
        self.lines += len(lines) - page.sorts.count(SKIPPED, first - page.first)
        if self._turn_finder.is_looking:
            # An open traceback may yet turn out to be muted.
            said = (
                b"" if x.sort <= SILENCED or x.is_open else y
                for x, y in zip(places, lines, strict=True)
            )
            self._turn_finder.read(first, list(said), is_display=is_display)
        self._close_if_full()

    def insert(self, record: Record) -> None:
        """Take a record that has no lines on the page. It was made with `number` and `offset`."""
        self.page.inserts.append(record)
        self.count(record, 1)
        self._close_if_full()

    def count(self, record: Record, records: int) -> None:
        self.version += 1
        if record.length:
            self._totals.records[record.key] += records

    def count_muted(self, lines: int) -> None:
        """Count muted lines that were skipped."""
        self._totals = replace(self._totals, muted=self._totals.muted + lines)

    def retract(self, record: Record) -> None:
        """Take back a full text that is no longer part of the cell."""
        self.count(record, -1)
        self.lines -= record.length
        self.written -= record.written
        record.written = 0

    def read_captions(self) -> None:
        """Bring the captions up to date. That is put off until they are needed, or a page closes."""
        self.figures.captions.read(self.page.first, self.page.texts)

    def end_record(self) -> None:
        self.places.end_record()
        if self.labelled < self.number:
            self._label()

    def change_rules(self, rules: Rules) -> None:
        self.end_record()
        self.rules = self.page.rules = rules
        self.places = Places(self.keys, rules)
        self.thinning = Thinning(is_past_ceiling=self.thinning.is_past_ceiling)
        self.version += 1

    def restart(self, *, keeps_floods: bool) -> None:
        """Begin a new layout below a prompt. What has flooded above it may go on folding."""
        self.end_record()
        floods = {case.record.key for case in self.layout().cases if case.floods} | {*self._floods}
        self._close(len(self.page.texts))
        for record in self._kept:
            if record.length and self._totals.records[record.key] <= FEW:
                self._last[record.key] = [record]
        self._floods = floods if keeps_floods else frozenset()
        self._begin_layout()

    def clear(self) -> None:
        """Begin again. A key that floods frame after frame goes on, or each would grow and shrink."""
        self.end_record()
        records = self.digest.totals.records
        self.erased.update(records)
        self._full_frames.update(key for key, count in records.items() if count > _FULL_FRAME)
        self._floods = {key for key, frames in self._full_frames.items() if frames > 1}
        self.page = Page(self.number, self.offset, self.rules)
        self._begin()

    def take_labels(self) -> array[int]:
        labels, self.labels = self.labels, array("I")
        return labels

    # These answer questions.

    @property
    def number(self) -> int:
        """The number of the next line."""
        return self.page.stop

    @property
    def offset(self) -> Offset:
        """What comes before the next record."""
        return self.page.offset_at(len(self.page.texts))

    @property
    def digest(self) -> Digest:
        """The open page's digest. It has the totals and the numbers of the whole cell."""
        if self._digest is None or self._digest[0] != self.version:
            self._digest = self.version, Digest(self.page, self._totals, self._numbers)
        return self._digest[1]

    def layout(self, thinning: Thinning | None = None) -> Layout:
        """Fold the cell as it is now. An earlier layout's `thinning` makes that quicker."""
        digest, thinning = self.digest, thinning or self.thinning
        self.read_captions()
        last = [record for own in digest.last_records().values() for record in own]
        records = [*last, *digest.looks(thinning, tail=_TAIL), *self.page.inserts]
        return self._folded(records, digest, thinning)

    def sampled_texts(self) -> list[bytes]:
        """The lines from which the cell's numbers can be read."""
        return [*self._numbers.samples.lines.texts, *self.page.texts]

    def latest_records(self, number: int) -> list[Record]:
        """The open page's records, from the one that has this line on."""
        page = self.page
        records = page.records([(max(0, number - page.first), len(page.texts))])
        return sorted([*records, *(r for r in page.inserts if r.number >= number)], key=_order)

    def records_between(self, start: int, stop: int) -> list[Record]:
        """Those of the open page's records that have lines, and begin in this range."""
        span = max(0, start - self.page.first), max(0, stop - self.page.first)
        return [record for record in self.page.records([span]) if start <= record.number < stop]

    def record_at(self, number: int) -> Record | None:
        """The record that begins with this line, as it is now, unless it has been let go."""
        at = number - self.page.first
        found = self.page.records([(at, at + 1)]) if at >= 0 else reversed(self._kept)
        return next((record for record in found if record.number == number and record.length), None)

    def records_above(self) -> list[Record]:
        """The last records of each key from before the latest prompt."""
        return [r for own in self._last.values() for r in own if r.position < self.start.position]

    def _folded(self, latest: list[Record], digest: Digest, thinning: Thinning) -> Layout:
        last = (r for own in self._last.values() for r in own if r.position >= self.start.position)
        excerpt = sorted({r.order: r for r in (*last, *self._kept, *latest)}.values(), key=_order)
        records = digest.totals.records.copy()
        records.subtract(self._above)
        counts = Counts(
            records,
            self._above,
            digest.totals.details,
            self.start,
            self.figures,
            digest.outliers.odd_lines,
            self._turn_finder.turns(),
            floods={*self._floods, *(() if thinning.is_past_ceiling else thinning.folding)},
            is_past_ceiling=thinning.is_past_ceiling or self.thinning.is_past_ceiling,
            may_redraw=self.may_redraw,
        )
        return fold(excerpt, counts, self.rules)

    def _label(self) -> None:
        page, start = self.page, self.labelled - self.page.first
        stop = self.places.name_tracebacks(page.places, start)
        page.note_sorts(start)
        self.labels.fromlist([place.label for place in page.places[start:stop]])
        self.labelled = page.first + stop
        if self.first_muted is None and (at := page.sorts.find(SILENCED, start, stop)) >= 0:
            self.first_muted = page.first + at
        self.version += 1

    def _close_if_full(self) -> None:
        while self.page.room <= 0:
            if not (cut := self.page.cut()):
                if self.page.grow():
                    return
                self.end_record()
            self._close(cut or len(self.page.texts))
            self._thin_if_crowded()

    def _close(self, cut: int) -> None:
        self.read_captions()
        page, self.page = self.page, self.page.split_off(cut)
        digest = Digest(page, self._totals, self._numbers)
        looks = digest.looks(self.thinning)
        self.has_dropped_records |= (
            len(looks) < digest.totals.records.total() - self._totals.records.total()
        )
        self._kept += sorted([*looks, *page.inserts], key=_order)
        self._last |= digest.last_records()
        self._totals, self._numbers = digest.totals, digest.numbers
        self.pages += 1
        self.version += 1

    def _thin_if_crowded(self) -> None:
        most_records, most_bytes = self._room
        if len(self._kept) <= most_records and sum(r.written for r in self._kept) <= most_bytes:
            return
        digest = Digest(
            Page(self.page.first, self.page.start, self.rules), self._totals, self._numbers
        )
        layout = self._folded([], digest, self.thinning)
        if layout.folds:
            self.thinning = self.thinning.after(layout, digest.outliers.candidates)
            self._kept = self.thinning.thinned(self._kept, layout)
            self.has_dropped_records = True
        size = sum(record.written for record in self._kept)
        self._room = len(self._kept) * 3 // 2 + _SPARE_RECORDS, size * 3 // 2 + _SPARE_BYTES


_order = attrgetter("order")
