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

    tracebacks: bool = _setting(True, "Fold the library frames of long tracebacks.")
    fold_after: int = _setting(110, "Your own repeats fold from this many rows.", min=1)
    log_lines: int = _setting(1, "In auto mode, log records show in this many first lines.", min=0)
    plain_lines: int = _setting(2, "In auto mode, this many plain lines always show.", min=0)
    repeats: int = _setting(1, "After those, how often a plain pattern shows.", min=1)
    strict_repeats: int = _setting(1, "How often a plain pattern shows in strict mode.", min=1)
    max_lines: int = _setting(2000, "The ceiling on a cell's shown lines.", min=1)
    max_kb: int = _setting(500, "The ceiling on a cell's shown text.", min=1)
    max_outputs: int = _setting(200, "The ceiling on a cell's figures, tables and widgets.", min=1)
    metric: str = _setting("", "The number that matters, as NAME:min or NAME:max.")
    output_bytes: int = 30_000_000  # The host decides this ceiling on a cell's figures and tables.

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
    redraw: bool = _setting(True, "Redraw a flooded cell short. If False, shown output stays.")
    stall_seconds: float = _setting(30.0, "Report silence after this long. 0 never does.", min=0)
    embed_kb: int = _setting(8000, "The notebook holds a log that packs to this size.", min=0)
    journal_dir: str | None = _setting(None, "The folder for journals. None keeps them in memory.")
    project: ProjectRules = field(default_factory=ProjectRules)


SETTINGS = {each.name: each for each in fields(Settings) if each.metadata}
