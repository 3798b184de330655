"""What a running cell pushes to the page beside its summary: new lines, and its charts.

A busy kernel answers no clicks, and cannot know whether anyone is watching. So all of this is
rationed, and the start of the log and the charts are repeated now and then for a page that joins.
An autosave takes whatever was pushed last, so nothing that is muted or erased is pushed.
"""

from __future__ import annotations

from typing import Any

from nbquiet.core.line_labels import GROUP_SHIFT, MUTED, leave_out_widgets
from nbquiet.core.summary import Summary
from nbquiet.packed_log.blocks import Block, pack
from nbquiet.recording.answer_types import Outline
from nbquiet.recording.recent_lines import Span
from nbquiet.recording.recording import Recording
from nbquiet.text.shortening import clip
from nbquiet.text.terminal import decode, encode, overwritten
from nbquiet.token_bucket import TokenBucket
from nbquiet.unpatched import json
from nbquiet.view.chart_panels import chart_data
from nbquiet.view.escaping import row_id

# So many packed bytes of lines are pushed each second, and at once.
_LINES_RATE, _LINES_BURST = 12_000, 400_000
_CHARTS_RATE, _REPEATS_RATE = 800, 200
_GLIMPSE = 20_000  # An update has this many bytes of a log that grows too fast to be pushed whole.
_LONGEST_LINE = 100_000
_FEW_GROUPS = 100


class LivePush:
    def __init__(self, recording: Recording) -> None:
        self._recording, self._recent_lines = recording, recording.keep_recent_lines()
        self.sent = 0  # The next push begins at this line.
        self._ratio = 2.0  # Text is this many times as large as its packed form.
        self._lines = TokenBucket(_LINES_RATE, _LINES_BURST)
        self._charts = TokenBucket(_CHARTS_RATE, 20_000)
        # A page that is still loading misses the first updates, so some things are sent again.
        self._repeats = TokenBucket(_REPEATS_RATE, 30_000)
        self._rows: dict[int, list[Any]] = {}  # Each group was last sent with this row and level.
        self._last_charts = ""

    def push(
        self,
        summary: Summary,
        now: float,
        *,
        last: bool = False,
        with_charts: bool = True,
        with_start: bool = True,
    ) -> str:
        """Blocks for static/summary/view.js."""
        outline, first = self._recording.outline(), self._recent_lines.first
        since, self.sent = max(self.sent, first), outline.labelled
        spans = self._new_spans(since, now) if since < self.sent else []
        logs = [_packed(span, outline) for span in spans]
        if spans:
            self._lines.spend(sum(map(len, logs)))
            size = sum(map(len, spans[-1].lines))
            self._ratio = min(size / len(logs[-1]), 20) if size > _GLIMPSE else self._ratio
        charts = charts_block(summary)
        may_repeat = self._repeats.refill(now) >= 0 and not last
        if not (with_charts or last):
            charts = ""
        elif charts != self._last_charts and (self._charts.refill(now) > 0 or last):
            self._charts.spend(len(charts))
            self._last_charts = charts
        elif may_repeat:
            self._repeats.spend(len(charts))
        else:
            charts = ""
        if (
            may_repeat
            and with_start
            and self.sent > first
            and not (spans and spans[0].first == first)
        ):
            spans.append(self._recent_lines.start())
            logs.append(_packed(spans[-1], outline))
            self._repeats.spend(len(logs[-1]))
        index = {"first": first, "lines": self.sent, "rows": self._rows_of(spans, outline)}
        return "".join(
            [pack(Block("index", fields=index | {"sight": outline.in_sight})), *logs, charts]
        )

    def _new_spans(self, since: int, now: float) -> list[Span]:
        recent = self._recent_lines
        room = max(_GLIMPSE, int(self._lines.refill(now) * self._ratio))
        spans = [recent.newest(since, room if recent.has(since) else _GLIMPSE)]
        if spans[0].first > since:
            spans = [recent.newest(since, _GLIMPSE)]
            if (start := recent.start()).stop > since:
                spans.insert(0, start)
            # Lines had to be skipped. An empty bucket refills for a whole batch, not for fragments.
            self._lines.tokens = 0
        return [span for span in spans if span.lines]

    def _rows_of(self, spans: list[Span], outline: Outline) -> dict[int, list[Any]]:
        """Each group's row and level: all while they are few, and then those that are needed."""
        used = {label >> GROUP_SHIFT for span in spans for label in set(span.labels)}
        rows = outline.rows
        table = {id: [row_id(rows[id][0]), rows[id][1]] for id in used | self._rows.keys()}
        earlier, self._rows = self._rows, table
        if len(table) <= _FEW_GROUPS:
            return table
        return {id: row for id, row in table.items() if id in used or earlier[id] != row}


def _packed(span: Span, outline: Outline) -> str:
    texts = overwritten(decode(b"\n".join(span.lines))).split("\n")
    lines = [
        b"" if label & MUTED else encode(clip(text, _LONGEST_LINE))
        for label, text in zip(span.labels, texts, strict=False)
    ]
    labels = span.labels[:]
    leave_out_widgets(span.first, lines, labels, list(outline.widget_edges))
    return pack(Block("lines", lines, {"first": span.first, "unended": []}, labels))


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
