"""The one table of settings. `%config Quiet` is made from it, and so are a cell's `Rules`."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import NamedTuple, TypeVar

T = TypeVar("T")


def _setting(default: T, help: str, **bounds: float) -> T:
    return field(default=default, metadata={"help": help, **bounds})


class ProjectRules(NamedTuple):
    """The `keep` and `mute` rules that come from a project's file, each after its verb."""

    file: str = ""
    rules: frozenset[tuple[str, str]] = frozenset()

    def file_of(self, verb: str, pattern: str) -> str:
        return self.file if (verb, pattern) in self.rules else ""

    def without(self, verb: str, pattern: str | None = None) -> ProjectRules:
        """Without one rule, or without all of a verb."""
        gone = {each for each in self.rules if each[0] == verb and pattern in (None, each[1])}
        return self._replace(rules=self.rules - gone)


@dataclass(frozen=True)
class FoldSettings:
    """These settings decide what folds. A journal's header stores them by name."""

    tracebacks: bool = _setting(True, "Shorten long tracebacks where they pass through libraries.")
    fold_after: int = _setting(110, "Your own loops fold once they print this many rows.", min=1)
    log_lines: int = _setting(1, "A cell's first so many lines show, even a library's.", min=0)
    plain_lines: int = _setting(2, "So many of your own first lines always show.", min=0)
    repeats: int = _setting(1, "After those, a repeated line shows so many times.", min=1)
    strict_repeats: int = _setting(1, "Under %%quiet, it shows so many times.", min=1)
    max_lines: int = _setting(2000, "A cell shows at most so many lines.", min=1)
    max_kb: int = _setting(500, "A cell shows at most so many KB of text.", min=1)
    max_outputs: int = _setting(
        200, "A cell shows at most so many figures, tables and widgets.", min=1
    )
    metric: str = _setting("", "The number that matters, as NAME:min or NAME:max.")
    output_bytes: int = 30_000_000  # The host decides this ceiling on a cell's figures and tables.
    # Past that, it takes the latest figure of a running cell at so many bytes a second.
    latest_figure_rate: int = 1_000_000

    @property
    def max_bytes(self) -> int:
        return self.max_kb * 1000


@dataclass(frozen=True)
class Settings(FoldSettings):
    """The further settings of a kernel."""

    auto: bool = _setting(True, "Fold in every cell. If False, only %%quiet and quiet() fold.")
    keep: tuple[str, ...] = _setting((), "Regular expressions for lines that always show.")
    mute: tuple[str, ...] = _setting((), "Regular expressions for lines that are only counted.")
    stop: tuple[str, ...] = _setting((), "Regular expressions for lines that interrupt the cell.")
    redraw: bool = _setting(True, "Take back lines that were shown before they folded.")
    stall_seconds: float = _setting(30.0, "Report silence after this long. 0 never does.", min=0)
    embed_kb: int = _setting(8000, "A cell saves at most so many KB of compressed log.", min=0)
    journal_dir: str | None = _setting(
        None, "The folder for whole logs. None keeps them in memory."
    )
    project: ProjectRules = field(default_factory=ProjectRules)


SETTINGS = {each.name: each for each in fields(Settings) if each.metadata}
