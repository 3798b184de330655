"""Arranges a row's series in panels, for the still chart and for the one that the script draws."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from nbquiet.core.summary import Series, wants_log_scale
from nbquiet.text.numbers.number_roles import family_of, importance

_MOST_PANELS, _MOST_IN_A_PANEL = 6, 4


def panels_of(series: Sequence[Series]) -> list[list[Series]]:
    """The series that share their axes, with the most important panel first."""
    families: dict[str, list[Series]] = defaultdict(list)
    for each in series:
        families[family_of(each.name)].append(each)
    ranked = sorted(
        families.values(), key=lambda f: max(importance(s.name) for s in f), reverse=True
    )
    return [family[:_MOST_IN_A_PANEL] for family in ranked[:_MOST_PANELS]]


def chart_data(series: Sequence[Series]) -> dict[str, Any]:
    """What static/chart.js draws. A point is a line's number, its x, and each series' value."""
    panels = panels_of(series)
    drawn = [each for panel in panels for each in panel]
    rows: dict[int, list[Any]] = {}
    for index, each in enumerate(drawn):
        for point in each.points:
            x = int(point.x) if point.x.is_integer() else round(point.x, 4)
            rows.setdefault(point.number, [point.number, x, *[None] * len(drawn)])[index + 2] = (
                point.text
            )
    return {
        "axis": drawn[0].axis,
        "panels": [
            {
                "names": [each.name for each in panel],
                "log": wants_log_scale([p.value for each in panel for p in each.finite]),
            }
            for panel in panels
        ],
        "points": [rows[number] for number in sorted(rows)],
    }
