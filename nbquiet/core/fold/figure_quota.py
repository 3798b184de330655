"""Counts a cell's figures, tables, widgets and results, and says which of them stay in sight.

Below the ceiling all do, but for progress bars once there are over a hundred. Past it the first
few of each kind stay, with the latest of the others, the latest result and the latest error. So only a
loop's figures fold. A *kind* is a place in the user's code, or else a caption's form and a size.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Hashable

from nbquiet.core.commands import Output
from nbquiet.core.fold.records import Record
from nbquiet.core.rules import Rules
from nbquiet.text.captions import Captions
from nbquiet.text.mime_bundles import is_figure, is_script, noun_for

# The first few outputs stay, so a redraw sends them again.
_FIRST_FEW, _MOST_FIRST = 3, 18
_BARS_IN_A_FLOOD = 8
_MOST_BARS, _FIRST_BARS, _LAST_BARS = 100, 2, 3


class FigureQuota:
    def __init__(self, rules: Rules, first_line: int) -> None:
        self._most, self._most_bytes = rules.max_outputs, rules.output_bytes
        self.count = self.size = self.bars = 0  # `count` and `size` leave out the bars.
        self.first: list[Record] = []
        self.noun = ""  # All outputs that could fold are figures, or tables, or else outputs.
        self._kinds: Counter[Hashable] = Counter()
        self._first_size = 0
        self.captions = Captions(first_line)
        self.display: Record | None = None  # The latest display, result and error stay.
        self.script: Record | None = None  # This draws into that display.
        self.result: Output | None = None
        self.error: Output | None = None
        self._before: Record | None = None
        self._bar_checks: list[Callable[[], bool]] = []
        self._first_bars: list[Record] = []
        self._last_bars: deque[Record] = deque(maxlen=_LAST_BARS)

    @property
    def is_past_ceiling(self) -> bool:
        return self.count > self._most or self.size > self._most_bytes

    @property
    def latest(self) -> tuple[Output, ...]:
        displays = (record.output for record in (self.display, self.script) if record)
        return tuple(filter(None, [*displays, self.result, self.error]))

    @property
    def closed_bars(self) -> int:
        """These have left nothing in the cell, as tqdm's do with `leave=False`."""
        return sum(is_closed() for is_closed in self._bar_checks)

    def caption_of(self, record: Record) -> range:
        """The numbers of the lines that belong to an output."""
        figure = record.output.figure if record.output else 0
        return self.captions.of(figure) if figure else range(record.number, record.number)

    def add(self, record: Record, output: Output, caption: Hashable) -> None:
        if output.is_done:
            self.bars += 1
            if self.bars <= _FIRST_BARS:
                self._first_bars.append(record)
            self._last_bars.append(record)
            self._bar_checks += filter(None, [output.is_closed])
            return
        self.count += 1
        self.size += output.size
        before, self._before = self._before, record
        if is_script(output.data):  # It goes with the display before it.
            self.first += [record] * (before in self.first)
            self.script = record if before and before is self.display else self.script
            self._before = None
            return
        if is_figure(output.content):
            self.captions.add(output.data, output.site)
            output.figure = len(self.captions)
        said = str(output.data.get("text/plain", ""))[:40]
        kind = noun_for(output.data), output.site or (caption, said * said.startswith("<Figure"))
        has_room = len(self.first) < min(_MOST_FIRST, self._most)
        has_room &= self._first_size + output.size <= self._most_bytes / 3
        if is_first := has_room and self._kinds[kind] < _FIRST_FEW:
            self._kinds[kind] += 1
            self._first_size += output.size
            self.first.append(record)
        else:
            self.noun = kind[0] if self.noun in ("", kind[0]) else "output"
        if output.is_error:
            self.error = output
        elif output.kind != "display_data":
            self.result = output
        elif not is_first or self.display is None or self.display in self.first:
            self.display, self.script = record, None

    def is_done_with(self, record: Record, *, is_in_flood: bool) -> bool:
        """Whether a record is one of very many progress bars, and has finished."""
        is_done = record.output and record.output.is_done
        most = min(_BARS_IN_A_FLOOD if is_in_flood else _MOST_BARS, self._most)
        if not is_done or self.bars <= most:
            return False
        return record not in self._first_bars and record not in self._last_bars and is_done()

    def has_room_for(self, record: Record) -> bool:
        output = record.output
        if not self.is_past_ceiling or output is None or output.is_done or output.is_data:
            return True
        return record in self.first or (output in self.latest and output.size <= self._most_bytes)
