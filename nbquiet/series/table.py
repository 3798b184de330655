"""Joins a run's main curves into one table, with a row for each step."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from nbquiet.series.curves import Course, Curve
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.finding import values_in

NAME = "name"  # This column has each row's segment, if there are several.


def related(main: Curve, curves: list[Curve], rows: Mapping[int, str]) -> list[Curve]:
    """The curves of the main one's lines and its block, and all metrics. `rows` has each group's row."""
    block = {rows.get(group) for group in main.groups} - {None}

    def belongs(curve: Curve) -> bool:
        is_near = curve.groups & main.groups or not block.isdisjoint(map(rows.get, curve.groups))
        if curve.is_overwritten != main.is_overwritten:
            return False
        if curve.lines[0].form.is_bar and not main.lines[0].form.is_bar:
            return False
        if curve.name in own and curve.course is not main.course:
            return curve.is_part or curve.is_of_batches  # Otherwise it only says the same again.
        if curve.goal:
            return bool(is_near) or len(curve.lines) > 1
        is_step = any(step.name == curve.name for step in curve.course.steps)
        return bool(is_near) and curve.varies and curve.role is not Role.TIMING and not is_step

    own = {curve.name for curve in curves if curve.course is main.course}
    return [curve for curve in curves if curve is main or belongs(curve)]


def table_of_steps(main: Curve, curves: list[Curve]) -> dict[str, list[Any]]:
    """A line joins the row before it, unless it is of another step, or has a value that the row has."""
    columns = _column_names(main, curves)
    names = {course: _names(course, main) for course in {curve.course for curve in curves}}
    places: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    values: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for curve in curves:
        for at, line in enumerate(curve.lines):
            values[line.number, line.text][columns[curve]] = curve.texts[at]
    for course, own in names.items():
        for at, line in enumerate(course.lines):
            steps = {step.name: step.texts[at] for step in (*course.counters, *course.steps)}
            place = {NAME: own.get(at, "")} | steps
            places[line.number, line.text] |= {name: text for name, text in place.items() if text}
    rows: list[dict[str, str]] = []
    for key in sorted(values):
        place, row = places[key], rows[-1] if rows else {}
        is_same = all(row.get(name, text) == text for name, text in place.items())
        if not (row and is_same and row.keys().isdisjoint(values[key])):
            rows.append({})
        rows[-1] |= place | values[key]
    counters = dict.fromkeys(name for key in sorted(places) for name in places[key])
    order = sorted({**counters, **dict.fromkeys(columns.values())}, key=NAME.__ne__)
    return {name: _column(rows, name) for name in order}


def _column(rows: list[dict[str, str]], name: str) -> list[Any]:
    if name == NAME:
        return [row.get(name) for row in rows]
    return values_in({at: row[name] for at, row in enumerate(rows) if name in row}, len(rows))


def _names(course: Course, main: Curve) -> dict[int, str]:
    """The names of a course's lines, if it has the main curve's segments."""
    segments, known = course.segmentation.segments, {each.name for each in main.segments}
    return {at: each.name for each in segments if each.name in known for at in each.indexes}


def _column_names(main: Curve, curves: list[Curve]) -> dict[Curve, str]:
    uses, names = Counter([NAME]), {}
    for curve in sorted(curves, key=lambda curve: (curve is not main, -len(curve.lines))):
        name, qualifier = curve.name, curve.fields[0].qualifier
        name = f"{qualifier}_{name}" if uses[name] and qualifier else name
        uses[name] += 1
        names[curve] = name if uses[name] == 1 else f"{name}_{uses[name]}"
    return {curve: names[curve] for curve in curves}
