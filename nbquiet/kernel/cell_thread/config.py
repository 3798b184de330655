"""Makes the table of settings into `Quiet`, which `%config` and `ipython_config.py` set."""

from __future__ import annotations

from dataclasses import Field
from functools import partial
from pathlib import Path
from typing import Any

from traitlets import Bool, Float, Int, List, TraitError, Unicode, default, validate
from traitlets.config import Config, Configurable

from nbquiet.core.rules import compiled
from nbquiet.journal.store import default_directory
from nbquiet.kernel.any_thread.compat import is_colab
from nbquiet.project_settings import Project
from nbquiet.settings import SETTINGS, ProjectRules, Settings
from nbquiet.text.numbers.vocabulary import ChosenMetric

# Colab stops showing a cell's output at some 10 MB. These leave room for the hidden figures too.
_COLAB_EMBED_KB, _COLAB_OUTPUT_BYTES = 2000, 3_000_000
_COLAB_LATEST_FIGURE_RATE = 500  # Updates may count too, so this makes under 2 MB in an hour.


# `Unicode` is not generic in traitlets 5.7.
class _Folder(Unicode):  # type: ignore[type-arg]
    def validate(self, obj: Any, value: Any) -> Any:
        return super().validate(obj, str(value) if isinstance(value, Path) else value)


def _trait(setting: Field[Any]) -> Any:
    kinds: dict[object, Any] = {
        "bool": Bool,
        "int": Int,
        "float": Float,
        "str": Unicode,
        "tuple[str, ...]": partial(List, Unicode()),
    }
    kind = (
        partial(_Folder, allow_none=True) if setting.name == "journal_dir" else kinds[setting.type]
    )
    return kind(setting.default, **setting.metadata).tag(config=True)


class Quiet(Configurable):
    """Settings of nbquiet. A change applies from the next cell on."""

    locals().update({name: _trait(setting) for name, setting in SETTINGS.items()})
    project = ProjectRules()

    def take(self, project: Project) -> None:
        """Take a project's settings, but for those that the user has configured."""
        self.project = project.rules
        for name, value in project.values.items():
            if name in self.config.get("Quiet", {}):
                self.project = self.project.without(name)
            else:
                setattr(self, name, list(value) if isinstance(value, tuple) else value)

    @default("embed_kb")
    def _default_embed_kb(self) -> int:
        return _COLAB_EMBED_KB if is_colab(self.parent) else Settings.embed_kb

    @default("journal_dir")
    def _default_journal_dir(self) -> str:
        return str(default_directory())

    @validate("keep", "mute", "stop")
    def _valid_regexes(self, proposal: Any) -> Any:
        for regex in proposal["value"]:
            try:
                compiled(regex)
            except ValueError as error:
                raise TraitError(f"Quiet.{proposal['trait'].name}: {error}") from None
        return proposal["value"]

    @validate("metric")
    def _valid_metric(self, proposal: Any) -> Any:
        try:
            ChosenMetric.parse(proposal["value"])
        except ValueError as error:
            raise TraitError(f"Quiet.metric: {error}") from None
        return proposal["value"]

    def update_config(self, config: Config) -> None:
        """Refuse a wrong setting before it is merged, which could not be undone."""
        if "quiet" in config:
            raise TraitError("nbquiet's settings begin with a capital, as in Quiet.auto")
        if problems := problems_in(config):
            raise TraitError("; ".join(problems.values()))
        super().update_config(config)
        # traitlets would skip a value that equals one which was set earlier.
        for name in config.get("Quiet", {}):
            self.project = self.project.without(name)
            if not hasattr(value := config["Quiet"][name], "get_value"):
                setattr(self, name, value)

    def mend(self, config: Config) -> None:
        """Take refused values out of the shell's `config`, where `%config` merges them anyway."""
        for name in problems_in(config):
            del config["Quiet"][name]
            if name in self.trait_names(config=True):
                config["Quiet"][name] = getattr(self, name)

    def directory(self) -> Path | None:
        chosen = getattr(self, "journal_dir", None)
        return None if chosen is None else Path(chosen).expanduser().absolute()

    def current(self) -> Settings:
        values = {name: getattr(self, name) for name in SETTINGS}
        values |= {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
        directory = self.directory()
        values["journal_dir"] = directory and str(directory)
        if is_colab(self.parent):
            values["output_bytes"] = _COLAB_OUTPUT_BYTES
            values["latest_figure_rate"] = _COLAB_LATEST_FIGURE_RATE
        return Settings(**values, project=self.project)


def problems_in(config: Config) -> dict[str, str]:
    """What is wrong with each wrong setting in `config`."""
    problems = {}
    for name, value in config.get("Quiet", {}).items():
        if name not in Quiet.class_trait_names(config=True):
            problems[name] = f"Quiet.{name} is not a setting"
            continue
        try:
            Quiet(config=Config({"Quiet": {name: value}}))
        except (TraitError, ValueError) as error:
            problems[name] = str(error)
    return problems
