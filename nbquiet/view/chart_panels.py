"""Arranges a row's series in panels, for the still chart and for the one that the script draws."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from nbquiet.core.summary import Series, Summary, wants_log_scale
from nbquiet.packed_log.blocks import Block
from nbquiet.packed_log.records import as_lines
from nbquiet.text.terminal import encode
from nbquiet.unpatched import json
from nbquiet.view.escaping import row_id


def panels_of(series: Sequence[Series]) -> list[list[Series]]:
    return [list(own) for _, own in groupby(series, attrgetter("panel"))]


def chart_data(series: Sequence[Series]) -> dict[str, Any]:
    """What chart.js draws. A point is a line's number, its x, its segment, and each series' value."""
    rows: dict[int, list[Any]] = {}
    for column, each in enumerate(series, 3):
        for number, x, text, segment in each.points:
            row = [number, int(x) if x.is_integer() else round(x, 4), segment]
            rows.setdefault(number, row + [None] * len(series))[column] = text
    return {
        "axis": series[0].axis,
        "segments": series[0].segments,
        "panels": [
            {
                "names": [each.name for each in panel],
                "best": [each.best for each in panel],
                "earlier": [point for each in panel for point in each.earlier],
                "log": wants_log_scale([p.value for each in panel for p in each.finite]),
            }
            for panel in panels_of(series)
        ],
        "points": [rows[number] for number in sorted(rows)],
    }


def charts_block(summary: Summary) -> Block:
    """Each chart is a line for each point, and then a record with its names.

    A line has only the values. The fields have each point's line number, its x and its segment.
    """
    lines, charts = list[bytes](), list[tuple[str, list[Any], int]]()
    for row in (row for row in summary.rows if row.series):
        chart = chart_data(row.series)
        points = chart.pop("points")
        names = as_lines(json.loads(json.dumps(chart))).split(b"\n")
        lines += *(encode(json.dumps(point[3:], separators=(",", ":"))) for point in points), *names
        places = [[point[column] for point in points] for column in range(3)]
        charts.append((row_id(row.key), places, len(names)))
    return Block("charts", lines, {"charts": charts})
