"""What a running cell pushes to the page beside its summary: new lines, and its charts.

A busy kernel answers no clicks, and cannot know whether anyone is watching. So all of this is
rationed, and the start of the log and the charts are repeated now and then for a page that joins.
An autosave takes whatever was pushed last, so nothing that is muted or erased is pushed.
"""

from __future__ import annotations

import json
from typing import Any

from nbquiet.core.labels import GROUP_SHIFT, MUTED, leave_out_widgets
from nbquiet.core.summarize.build import Summary
from nbquiet.core.summarize.chart_series import chart_data
from nbquiet.packed_log.blocks import Block, pack
from nbquiet.recording.recent_lines import Part, RecentLines
from nbquiet.recording.recording import Recording
from nbquiet.text.terminal import clip, decode, encode, overwritten
from nbquiet.view.escaping import row_id

_LINES_RATE, _LINES_BURST = 12_000, 400_000  # packed bytes a second, and at once
_CHARTS_RATE, _REPEATS_RATE = 800, 200
_GLIMPSE = 20_000  # bytes of text that an update has of a log which grows faster than that
_LONGEST_LINE = 100_000
_FEW_GROUPS = 100


class _Ration:
    """Bytes that may be sent. It can go into debt."""

    def __init__(self, rate: float, most: float) -> None:
        self._rate, self._most, self._time = rate, most, -float("inf")
        self.left = most

    def refill(self, now: float) -> float:
        self.left = min(self._most, self.left + (now - self._time) * self._rate)
        self._time = now
        return self.left


class LivePush:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._recent_lines = recording.recent_lines = RecentLines()
        self.sent = 0  # the number of the next line
        self._ratio = 2.0  # of text to its packed size
        self._lines = _Ration(_LINES_RATE, _LINES_BURST)
        self._charts = _Ration(_CHARTS_RATE, 20_000)
        # A page that is still loading misses the first updates.
        self._repeats = _Ration(_REPEATS_RATE, 30_000)
        self._rows: dict[int, list[Any]] = {}  # by group, as last sent
        self._last_charts = ""

    def push(self, summary: Summary, now: float, *, last: bool = False) -> str:
        """Blocks for static/view.js."""
        first = self._recent_lines.first
        parts = self._new_parts(max(self.sent, first), now)
        logs = list(map(self._packed, parts))
        if parts:
            self._lines.left -= sum(map(len, logs))
            size = sum(map(len, parts[-1].lines))
            self._ratio = min(size / len(logs[-1]), 20) if size > _GLIMPSE else self._ratio
        charts = charts_block(summary)
        may_repeat = self._repeats.refill(now) >= 0 and not last
        if charts != self._last_charts and (self._charts.refill(now) > 0 or last):
            self._charts.left -= len(charts)
            self._last_charts = charts
        elif may_repeat:
            self._repeats.left -= len(charts)
        else:
            charts = ""
        if may_repeat and self.sent > first and not (parts and parts[0].first == first):
            parts.append(self._recent_lines.start(self._recording.parser.labels))
            logs.append(self._packed(parts[-1]))
            self._repeats.left -= len(logs[-1])
        index = {"first": first, "lines": self.sent, "rows": self._rows_of(parts)}
        index["sight"] = self._recording.screen.in_sight
        return "".join([pack(Block("index", fields=index)), *logs, charts])

    def _new_parts(self, since: int, now: float) -> list[Part]:
        self.sent = self._recording.parser.labelled
        if since >= self.sent:
            return []
        recent_lines, unsealed = self._recent_lines, self._recording.parser.labels
        room = max(_GLIMPSE, int(self._lines.refill(now) * self._ratio))
        parts = [
            recent_lines.newest(since, room if recent_lines.has(since) else _GLIMPSE, unsealed)
        ]
        if parts[0].first > since:
            parts = [recent_lines.newest(since, _GLIMPSE, unsealed)]
            if (start := recent_lines.start(unsealed)).stop > since:
                parts.insert(0, start)
            self._lines.left = (
                0  # The ration refills for a whole batch, and is not spent on scraps.
            )
        return [part for part in parts if part.lines]

    def _rows_of(self, parts: list[Part]) -> dict[int, list[Any]]:
        """Each group's row and level: all while they are few, and then those that are needed."""
        groups = self._recording.parser.patterns.groups
        rows = self._recording.rows(groups)
        used = {label >> GROUP_SHIFT for part in parts for label in set(part.labels)}
        table = {x: [row_id(rows[x]), groups[x].line.level] for x in used | self._rows.keys()}
        earlier, self._rows = self._rows, table
        if len(table) <= _FEW_GROUPS:
            return table
        return {x: row for x, row in table.items() if x in used or earlier[x] != row}

    def _packed(self, part: Part) -> str:
        texts = overwritten(decode(b"\n".join(part.lines))).split("\n")
        lines = [
            b"" if label & MUTED else encode(clip(text, _LONGEST_LINE))
            for label, text in zip(part.labels, texts, strict=False)
        ]
        labels = part.labels[:]
        leave_out_widgets(part.first, lines, labels, self._recording.widget_edges)
        return pack(Block("lines", lines, {"first": part.first, "unended": []}, labels))


def charts_block(summary: Summary) -> str:
    """Each chart is a line with its names, and then a line for each point."""
    lines, sizes = list[object](), list[tuple[str, int]]()
    for row in (row for row in summary.rows if row.series):
        chart = chart_data(row.series)
        points = chart.pop("points")
        lines += chart, *points
        sizes.append((row_id(row.key), len(points)))
    texts = [encode(json.dumps(line, ensure_ascii=False)) for line in lines]
    return pack(Block("charts", texts, {"points": sizes})) if sizes else ""
