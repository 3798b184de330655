"""Says how a run differs from an earlier one of its cell: in its variables, and in its source."""

from __future__ import annotations

import difflib

from nbquiet.run import Run
from nbquiet.text.shortening import clip

_MOST_NAMED, _WIDEST_LINE, _WIDEST_BRIEF = 3, 300, 60


def changed_variables(earlier: Run, run: Run) -> list[str]:
    """An example is "lr 0.1 → 0.01"."""
    before = earlier.variables
    pairs = (
        (name, repr(before[name]), repr(x)) for name, x in run.variables.items() if name in before
    )
    return [f"{name} {old} → {new}" for name, old, new in pairs if old != new]


def changed_lines(earlier: Run, run: Run) -> list[str] | None:
    """Each begins with + or -. They are unknown once a log has expired."""
    if earlier.source is None or run.source is None:
        return None
    diff = list(difflib.unified_diff(earlier.source.splitlines(), run.source.splitlines(), n=0))
    return [clip(f"{x[0]} {x[1:]}", _WIDEST_LINE) for x in diff[2:] if not x.startswith("@@")]


def in_brief(earlier: Run, run: Run) -> str:
    """The first few variables that changed, or else the first line that did."""
    if variables := changed_variables(earlier, run):
        return ", ".join(variables[:_MOST_NAMED] + ["…"] * (len(variables) > _MOST_NAMED))
    lines = sorted(changed_lines(earlier, run) or [], key=lambda line: line[0] != "+")
    if not lines:
        return ""
    sign, *words = lines[0].split()
    return clip(" ".join(["now:" if sign == "+" else "removed:", *words]), _WIDEST_BRIEF)
