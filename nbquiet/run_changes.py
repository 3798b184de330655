"""Says how a run differs from an earlier one of its cell: in its variables, and in its source."""

from __future__ import annotations

import difflib

from nbquiet.run import Run
from nbquiet.text.shortening import clip

_MOST_NAMED, _WIDEST_LINE, _WIDEST_BRIEF = 3, 300, 60


class Changes:
    def __init__(self, earlier: Run, run: Run) -> None:
        self.variables = _changed_variables(earlier, run)
        self.lines = _changed_lines(earlier, run)

    def in_brief(self) -> str:
        """The first few variables that changed, or else the first line that did."""
        if self.variables:
            more = ["…"] if len(self.variables) > _MOST_NAMED else []
            return ", ".join(self.variables[:_MOST_NAMED] + more)
        if not self.lines:
            return ""
        sign, *words = next((x for x in self.lines if x[0] == "+"), self.lines[0]).split()
        return clip(" ".join(["now:" if sign == "+" else "removed:", *words]), _WIDEST_BRIEF)


def _changed_variables(earlier: Run, run: Run) -> list[str]:
    """An example is "lr 0.1 → 0.01"."""
    before = earlier.variables
    pairs = (
        (name, repr(before[name]), repr(x)) for name, x in run.variables.items() if name in before
    )
    return [f"{name} {old} → {new}" for name, old, new in pairs if old != new]


def _changed_lines(earlier: Run, run: Run) -> list[str] | None:
    """Each begins with + or -. They are unknown once a log has expired."""
    if earlier.source is None or run.source is None:
        return None
    diff = list(difflib.unified_diff(earlier.source.splitlines(), run.source.splitlines(), n=0))
    return [clip(f"{x[0]} {x[1:]}", _WIDEST_LINE) for x in diff[2:] if not x.startswith("@@")]
