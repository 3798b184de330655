"""Reads a team's settings from `[tool.nbquiet]` in the nearest `pyproject.toml`.

The file may come with a cloned repository, so it decides nothing about what is stored or where, and
it interrupts no cell.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from nbquiet.core.rules import Rules, compiled
from nbquiet.settings import SETTINGS, ProjectRules, Settings
from nbquiet.text.numbers.vocabulary import ChosenMetric

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_THE_USERS = ("journal_dir", "embed_kb", "stop")
_LARGEST = 1_000_000
_KINDS: dict[object, tuple[tuple[type, ...], str]] = {
    "bool": ((bool,), "true or false"),
    "int": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
    "str": ((str,), "a string"),
    "tuple[str, ...]": ((list,), "a list of strings"),
}


class Project(NamedTuple):
    values: dict[str, Any]
    rules: ProjectRules
    problems: list[str]  # Each names the file.


def nearest(folder: Path) -> Path | None:
    folder = Path(os.path.abspath(folder))
    files = (each / "pyproject.toml" for each in (folder, *folder.parents))
    return next(filter(os.path.isfile, files), None)


def read(file: Path | None) -> Project:
    """A wrong key is left out, and the others count."""
    try:
        table = _table(file) if file else {}
    except (OSError, ValueError, RecursionError) as error:
        return Project(
            {}, ProjectRules(), [f"{file} is ignored: {getattr(error, 'strerror', error)}"]
        )
    values, problems = {}, []
    for name, value in table.items():
        try:
            values[name] = _checked(name, value)
        except ValueError as error:
            problems.append(f"{file}: tool.nbquiet.{name} is ignored: {error}")
    rules = frozenset((verb, each) for verb in ("keep", "mute") for each in values.get(verb, ()))
    # A summary names the file, and a shared notebook should not tell where its folder is.
    return Project(values, ProjectRules(file.name if file and values else "", rules), problems)


def _table(file: Path) -> dict[str, Any]:
    if file.stat().st_size > _LARGEST:
        raise ValueError("it is larger than 1 MB")
    tool = tomllib.loads(file.read_text("utf-8-sig")).get("tool")
    table = tool.get("nbquiet", {}) if isinstance(tool, dict) else {}
    if not isinstance(table, dict):
        raise ValueError("tool.nbquiet is not a table")
    return table


def _checked(name: str, value: Any) -> Any:
    if name in _THE_USERS:
        raise ValueError("only your own configuration can set it")
    if name not in SETTINGS:
        raise ValueError("there is no such setting")
    kinds, wanted = _KINDS[SETTINGS[name].type]
    is_list = isinstance(value, list)
    if type(value) not in kinds or (is_list and not all(isinstance(x, str) for x in value)):
        raise ValueError(f"it must be {wanted}")
    if (least := SETTINGS[name].metadata.get("min")) is not None and not value >= least:
        raise ValueError(f"it must be at least {least}")
    if name == "metric":
        ChosenMetric.parse(value)
    for pattern in value if is_list else ():
        compiled(pattern)
    return tuple(value) if is_list else value


def rules_in(folder: Path, complain: Callable[[str], object], *, strict: bool) -> Rules:
    """The rules for the notebooks in a folder. A wrong file gets its complaints once."""
    return Rules.of(_settings_in(nearest(folder), complain), strict=strict)


@cache
def _settings_in(file: Path | None, complain: Callable[[str], object]) -> Settings:
    project = read(file)
    for problem in project.problems:
        complain(problem)
    return Settings(**project.values, project=project.rules)
