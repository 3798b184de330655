"""A row's chart as a small picture, for a summary that has no script.

It is a background image, since what sanitises a page drops a style and prints an unknown tag.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import groupby

from nbquiet.core.summary import Point, Series, wants_log_scale
from nbquiet.series.curves import LARGEST_VALUE
from nbquiet.text.shortening import clip
from nbquiet.view.chart_panels import panels_of

_INKS = ("#3d85e0", "#e07b20", "#2e9b45", "#b65cc9")
_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 24, 330, 96
_NEEDS_ESCAPE = re.compile(r"[^ ]*[^\w .,:;=+*/@!?|()\[\]…-][^ ]*")
_STRETCH = 11  # The lowest and the highest point of each so many pixels are drawn.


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
