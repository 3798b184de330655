"""Keeps the numbers in what a cell overwrites: the frames of its bars, and the tables that it updates.

Frames go into a log of their own, which thins them as any other. Only their numbers ever leave it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

from nbquiet.core.log.log import Log
from nbquiet.core.rules import Rules
from nbquiet.series.readings import Readings, readings_in
from nbquiet.text.html_tables import table_in
from nbquiet.text.lines.value_masking import ZEROS
from nbquiet.text.numbers.reader import named_metrics
from nbquiet.text.terminal import CR, LF, encode, plain_text

_FRAME = re.compile(rb"\r([^\r\n\x08]+)(?=[\r\n\x08])")
_LONGEST_FRAME, _LARGEST_TABLE, _MOST_TABLES = 2000, 2_000_000, 200


class Overwritten:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._open: dict[int, bytes] = defaultdict(bytes)  # Each stream's latest frame may go on.
        self._tables: dict[str, str] = {}  # Each display has its latest HTML here.
        self._readings: Readings | None = Readings()

    @cached_property
    def _log(self) -> Log:
        return Log(Rules(metric=self.rules.metric))

    def add_text(self, stream: int, data: bytes) -> None:
        if CR in data or self._open[stream]:
            text = self._open[stream] + data
            last = text[text.rfind(b"\r") :]
            self._open[stream] = b"" if LF in last or len(last) > _LONGEST_FRAME else last
            if any(named_metrics([*set(text.translate(ZEROS).split(b"\r"))], self.rules.metric)):
                self._add(_FRAME.findall(text))

    def add_lines(self, lines: list[bytes]) -> None:
        if any(named_metrics(lines, self.rules.metric)):
            self._add(lines)

    def _add(self, frames: list[bytes]) -> None:
        if self.rules.mute:
            frames = [frame for frame in frames if not self.rules.mutes(frame)]
        if frames:
            self._log.add_text(frames, b"\n".join(frames), 0, None)
            self._log.take_labels()
            self._readings = None

    def update_display(self, name: str, markup: object) -> None:
        if isinstance(markup, str) and "<table" in markup and len(markup) < _LARGEST_TABLE:
            if name in self._tables or len(self._tables) < _MOST_TABLES:
                self._tables[name], self._readings = markup, None

    @property
    def readings(self) -> Readings:
        """A table says more than the bar beside it."""
        if self._readings is None:
            tables = filter(None, map(table_in, self._tables.values()))
            rows = [x for each in tables for x in each.lines() if not self.rules.mutes(encode(x))]
            samples = self._log.digest.numbers.samples
            frames = list(map(plain_text, samples.lines.texts))
            self._readings = Readings(readings_in(rows, self.rules.metric, are_frames=False))
            if not self._readings.lines:
                lines = readings_in(frames, self.rules.metric, are_frames=True)
                self._readings = Readings(lines, bool(samples.thinned), bool(samples.inexact))
        return self._readings
