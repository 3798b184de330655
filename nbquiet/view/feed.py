"""What a running cell pushes to the page beside its summary: new lines, and its charts.

A busy kernel answers no clicks, and cannot know whether anyone is watching. So all of this is
rationed, and the start of the log and the charts are repeated now and then for a page that joins.
"""

from __future__ import annotations

from typing import Any

from ..core.labels import GROUP_SHIFT, MUTED
from ..journal import packed
from ..journal.backlog import Backlog, Part
from ..recording import Recording
from .charts import chart_data
from .markup import visible
from .payloads import in_base64, packed_json
from .summary import Summary

_LINES_RATE, _LINES_BURST = 12_000, 400_000  # packed bytes a second, and at once
_CHARTS_RATE, _REPEATS_RATE = 800, 200
_GLIMPSE = 20_000  # bytes of text that an update has of a log which grows faster than that
_LONGEST_LINE = 100_000
_FEW_LABELS = 100


class _Ration:
    """Bytes that may be sent. It can go into debt."""

    def __init__(self, rate: float, most: float) -> None:
        self._rate, self._most, self._time = rate, most, -float("inf")
        self.left = most

    def refill(self, now: float) -> float:
        self.left = min(self._most, self.left + (now - self._time) * self._rate)
        self._time = now
        return self.left


class Feed:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._backlog = recording.backlog = Backlog()
        self.sent = 0  # the number of the next line
        self._ratio = 5.0  # of text to its packed size
        self._lines = _Ration(_LINES_RATE, _LINES_BURST)
        self._charts = _Ration(_CHARTS_RATE, 20_000)
        self._repeats = _Ration(
            _REPEATS_RATE, 30_000
        )  # a page that is still loading misses the first updates
        self._rows: dict[int, list[Any]] = {}  # by label, as last sent
        self._last_charts = ""

    @property
    def is_behind(self) -> bool:
        return self.sent < self._recording.parser.labelled

    def push(self, summary: Summary, now: float, *, last: bool = False) -> dict[str, str]:
        """Fields for static/view.js."""
        parts = self._new_parts(now)
        logs = [_packed(part) for part in parts]
        if parts:
            self._lines.left -= sum(map(len, logs))
            size = sum(map(len, parts[-1].lines))
            self._ratio = min(size / len(logs[-1]), 20) if size > _GLIMPSE else self._ratio
        charts = charts_field(summary)
        may_repeat = self._repeats.refill(now) >= 0 and not last
        if charts != self._last_charts and (self._charts.refill(now) > 0 or last):
            self._charts.left -= len(charts)
            self._last_charts = charts
        elif may_repeat:
            self._repeats.left -= len(charts)
        else:
            charts = ""
        if may_repeat and self.sent and not (parts and parts[0].first == 0):
            parts.append(self._backlog.start(self._recording.parser.labels))
            logs.append(_packed(parts[-1]))
            self._repeats.left -= len(logs[-1])
        index = {"lines": self.sent, "labels": self._labels(parts), "sight": self._sight}
        return {
            "parts": " ".join(map(in_base64, logs)),
            "index": packed_json(index),
            "charts": charts,
        }

    @property
    def _sight(self) -> list[tuple[int, int]]:
        return self._recording.screen.in_sight

    def _new_parts(self, now: float) -> list[Part]:
        if not self.is_behind:
            return []
        backlog, unsealed = self._backlog, self._recording.parser.labels
        room = max(_GLIMPSE, int(self._lines.refill(now) * self._ratio))
        parts = [backlog.newest(self.sent, room * backlog.has(self.sent) or _GLIMPSE, unsealed)]
        if parts[0].first > self.sent:
            parts = [backlog.newest(self.sent, _GLIMPSE, unsealed)]
            if (start := backlog.start(unsealed)).stop > self.sent:
                parts.insert(0, start)
            self._lines.left = 0  # or saved rations would go on scraps
        self.sent = self._recording.parser.labelled
        return [part for part in parts if part.lines]

    def _labels(self, parts: list[Part]) -> dict[int, list[Any]]:
        """Each label's row and level: all while they are few, and then those that are needed."""
        groups = self._recording.parser.patterns.groups
        rows, used = self._recording.rows(groups), {x for part in parts for x in set(part.labels)}
        table = {
            label: [visible(rows[label >> GROUP_SHIFT]), groups[label >> GROUP_SHIFT].line.level]
            for label in used | self._rows.keys()
            if not label & MUTED
        }
        earlier, self._rows = self._rows, table
        if len(table) <= _FEW_LABELS:
            return table
        return {x: row for x, row in table.items() if x in used or earlier[x] != row}


def charts_field(summary: Summary) -> str:
    charts = {visible(row.key): chart_data(row.series) for row in summary.rows if row.series}
    return packed_json(charts) if charts else ""


def _packed(part: Part) -> bytes:
    lines = (
        b"" if label & MUTED else _shortened(line)
        for label, line in zip(part.labels, part.lines, strict=True)
    )
    header = {"first": part.first, "unended": []}
    log = packed.pack(packed.PackedLog(header, part.labels, b"\n".join([*lines, b""])))
    assert log is not None
    return log


def _shortened(line: bytes) -> bytes:
    if len(line) <= _LONGEST_LINE:
        return line
    half = _LONGEST_LINE // 2
    return line[:half] + b" [the middle of this line is only in the journal] " + line[-half:]
