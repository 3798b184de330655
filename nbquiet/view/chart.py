"""Arranges a row's series in panels for the script, and draws them as a small picture where there is none."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from nbquiet.core.summary import Point, Series, Summary, wants_log_scale
from nbquiet.packed_log.blocks import Block
from nbquiet.packed_log.records import as_lines
from nbquiet.series.curves import LARGEST_VALUE
from nbquiet.text.shortening import clip
from nbquiet.text.terminal import encode
from nbquiet.unpatched import json
from nbquiet.view.escaping import row_id

_INKS = ("#3d85e0", "#e07b20", "#2e9b45", "#b65cc9")
_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 24, 330, 96
_NEEDS_ESCAPE = re.compile(r"[^ ]*[^\w .,:;=+*/@!?|()\[\]…-][^ ]*")
_STRETCH = 11  # The lowest and the highest point of each so many pixels are drawn.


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


def still_charts(series: Sequence[Series], most: int) -> str:
    return "".join(
        f'<div role="img" aria-label="Chart of {_name(", ".join(each.name for each in panel))}" style="float:left;width:400px;max-width:100%;'
        f'aspect-ratio:20/7;background:url(&quot;data:image/svg+xml,{_in_address(_picture(panel))}&quot;) 0 0/100%"></div>'
        for panel in panels_of(series)[:most]
        if any(each.finite for each in panel)
    )


def _in_address(picture: str) -> str:
    return picture.replace('"', "'").replace("#", "%23")


def _name(text: str) -> str:
    """A word that would need an escape is left out, so that it has no second spelling."""
    return _NEEDS_ESCAPE.sub("…", text)


def _picture(panel: list[Series]) -> str:
    earlier = [Point(0, x, text) for each in panel for x, text in each.earlier]
    earlier = [point for point in earlier if abs(point.value) < LARGEST_VALUE]
    points = [*earlier, *(point for each in panel for point in each.finite)]
    is_log = wants_log_scale([point.value for point in points])
    along = math.log if is_log else float
    low, high = (pick(point.value for point in points) for pick in (min, max))
    first, last = (pick(point.x for point in points) for pick in (min, max))

    def placed(point: Point) -> tuple[int, int]:
        height = (along(point.value) - along(low)) / (along(high) - along(low) or 1)
        return round((point.x - first) / (last - first or 1) * _WIDTH), round(
            (1 - height) * _HEIGHT
        )

    paths, legend = "", f"{_name(panel[0].name)} " if panel[0].segments else ""
    for (name, each, own), ink in zip(_lines(panel), _INKS, strict=False):
        finite = [point for point in own if abs(point.value) < LARGEST_VALUE]
        if finite:
            steps = " ".join(f"{x} {y}" for x, y in _thinned(list(map(placed, finite))))
            paths += f'<path stroke="{ink}" d="M{steps}"/>'
        for x, y in (placed(point) for point in finite if point.number in each.best):
            paths += f'<circle stroke="{ink}" cx="{x}" cy="{y}" r="3"/>'
        broken = next((f" (has {p.text})" for p in own if not math.isfinite(p.value)), "")
        legend += f'<tspan fill="{ink}">━ {_name(clip(name, 24))}{broken}</tspan> '
    if earlier:
        steps = " ".join(f"{x} {y}" for x, y in _thinned(list(map(placed, earlier))))
        paths = f'<path stroke="#8888" stroke-dasharray="4 3" d="M{steps}"/>{paths}'
        legend += "┅ previous run "
    if is_log:
        legend += "log scale"
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 140" font-family="sans-serif" font-size="11" fill="#888">'
        f'<g transform="translate({_LEFT} {_TOP})"><g fill="none" stroke-width="1.5" stroke-linejoin="round">'
        f'<path stroke="#8886" d="M0 0V{_HEIGHT}H{_WIDTH}"/>{paths}</g><text y="-10">{legend}</text>'
        f'<text y="110">{_name(panel[0].axis)} {first:,.0f}</text><g text-anchor="end"><text x="{_WIDTH}" y="110">{last:,.0f}</text>'
        f'<text x="-4" y="4">{high:.3g}</text><text x="-4" y="{_HEIGHT}">{low:.3g}</text></g></g></svg>'
    )


def _lines(panel: list[Series]) -> list[tuple[str, Series, Sequence[Point]]]:
    """Each segment has a line, or else each series."""
    first = panel[0]
    by_segment = [
        (name, first, [point for point in first.points if point.segment == segment])
        for segment, name in enumerate(first.segments)
    ]
    return [*by_segment] or [(each.name, each, each.points) for each in panel]


def _thinned(points: list[tuple[int, int]]) -> list[tuple[int, int]]:
    kept = {points[0], points[-1]}
    for _, stretch in groupby(points, lambda point: point[0] // _STRETCH):
        own = sorted(stretch, key=lambda point: point[1])
        kept.update((own[0], own[-1]))
    return [point for point in dict.fromkeys(points) if point in kept]
