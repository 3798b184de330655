"""Joins the numbers of a run's main groups into one table, with a row for each step."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from nbquiet.text.numbers.finding import Columns, values_in
from nbquiet.text.numbers.number_roles import Role, goal_of, readings

_LEAST_RECORDS = 2


@dataclass
class Candidate:
    """What a group's first records tell of it."""

    id: int
    count: int
    row: str  # The groups of a block share their row of the summary.
    steps: frozenset[str]
    series: frozenset[str]

    @property
    def has_metric(self) -> bool:
        return any(map(goal_of, self.series))


def candidate(id: int, count: int, row: str, first_records: list[str]) -> Candidate:
    columns: dict[tuple[str, Role], list[str]] = {}
    for record in first_records:
        for name, role, text in readings(record):
            columns.setdefault((name, role), []).append(text)
    steps = frozenset(name for name, role in columns if role is Role.STEP)
    series = frozenset(
        name
        for (name, role), texts in columns.items()
        if role is Role.VALUE and (goal_of(name) or any(a != b for a, b in pairwise(texts)))
    )
    return Candidate(id, count, row, steps, series)


def main_groups(candidates: list[Candidate]) -> list[Candidate]:
    """The busiest group with a metric, then those that number its steps or add metrics to them."""
    main = max(candidates, key=lambda c: (c.count > 1, c.has_metric, bool(c.series), c.count))

    def belongs(other: Candidate) -> bool:
        is_heading = bool(other.steps - main.steps) and not other.series
        is_related = other.has_metric or (is_heading and other.count <= main.count + 1)
        return other.row == main.row or (is_related and other.count >= _LEAST_RECORDS)

    return [main, *(other for other in candidates if other is not main and belongs(other))]


def table_of_steps(groups: list[Candidate], records: Iterable[tuple[int, str]]) -> Columns:
    """`records` are the groups' own, in order, each with its group's id."""
    names = _column_names(groups)
    cells: dict[str, dict[int, str]] = {}
    steps: dict[str, str] = {}
    in_row: set[str] = set()
    rows, row_steps = 0, None
    for group, record in records:
        found = readings(record)
        steps |= {name: text for name, role, text in found if role is Role.STEP}
        own = names[group]
        values = {own.get(name, name): text for name, role, text in found if role is Role.VALUE}
        if not values and len(groups) > 1:
            continue
        if steps != row_steps or not in_row.isdisjoint(values):
            rows, row_steps, in_row = rows + 1, dict(steps), set()
        in_row.update(values)
        for name, text in (steps | values).items():
            cells.setdefault(name, {})[rows - 1] = text
    return {
        name: values_in(cells[name], rows)
        for name in sorted(cells, key=lambda name: name not in steps)
        if name in steps or goal_of(name) or len(set(cells[name].values())) > 1
    }


def _column_names(groups: list[Candidate]) -> dict[int, dict[str, str]]:
    """Two groups share a column only if they are forms of one message: apart, with the same steps."""
    names: dict[int, dict[str, str]] = {}
    for index, group in enumerate(groups):
        rivals = [g for g in groups[:index] if g.row == group.row or g.steps != group.steps]
        uses = {name: sum(name in rival.series for rival in rivals) for name in group.series}
        names[group.id] = {name: f"{name}_{count + 1}" for name, count in uses.items() if count}
    return names
