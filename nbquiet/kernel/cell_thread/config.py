"""The settings, as `%config Quiet.…` shows them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from traitlets import Bool, Float, Int, List, TraitError, Unicode, default, validate
from traitlets.config import Config, Configurable

from nbquiet.core.rules import Rule, Rules, compiled
from nbquiet.journal.store import default_directory
from nbquiet.kernel.any_thread.hosts import is_colab

_DEFAULT = Rules()
_EMBED_KB, _COLAB_EMBED_KB = 8000, 2000  # Colab stops showing a cell's output at some 10 MB.


class _Folder(Unicode):  # type: ignore[type-arg]  # not generic in traitlets 5.7
    def validate(self, obj: Any, value: Any) -> Any:
        return super().validate(obj, str(value) if isinstance(value, Path) else value)


class Quiet(Configurable):
    """Settings of nbquiet. A change applies from the next cell on."""

    auto = Bool(True, help="Fold in every cell. If False, only %%quiet and quiet() fold.").tag(
        config=True
    )
    keep = List(Unicode(), help="Regular expressions for lines that always show.").tag(config=True)
    mute = List(Unicode(), help="Regular expressions for lines that are only counted.").tag(
        config=True
    )
    tracebacks = Bool(True, help="Fold the library frames of long tracebacks.").tag(config=True)
    redraw = Bool(
        True, help="Redraw a flooded cell short. If False, shown output is never taken back."
    ).tag(config=True)
    stall_seconds = Float(
        30, min=0, help="Report a cell as silent after this long. 0 never does."
    ).tag(config=True)
    embed_kb = Int(
        min=0, help="The notebook holds a log that packs to this size. With 0 it holds none."
    ).tag(config=True)
    journal_dir = _Folder(
        allow_none=True, help="The folder for journals. None keeps them in memory."
    ).tag(config=True)
    log_lines = Int(
        _DEFAULT.log_lines, min=0, help="In auto mode, log records show in a cell's first lines."
    ).tag(config=True)
    plain_lines = Int(
        _DEFAULT.plain_lines, min=0, help="In auto mode, this many plain lines always show."
    ).tag(config=True)
    repeats = Int(
        _DEFAULT.repeats, min=1, help="After those, how often a plain pattern shows."
    ).tag(config=True)
    strict_repeats = Int(
        _DEFAULT.strict_repeats, min=1, help="How often a plain pattern shows in strict mode."
    ).tag(config=True)
    max_lines = Int(_DEFAULT.max_lines, min=1, help="The ceiling on a cell's shown lines.").tag(
        config=True
    )
    max_kb = Int(_DEFAULT.max_bytes // 1000, min=1, help="The ceiling on a cell's shown text.").tag(
        config=True
    )
    max_outputs = Int(
        _DEFAULT.max_outputs, min=1, help="The ceiling on a cell's figures, tables and widgets."
    ).tag(config=True)

    @default("embed_kb")
    def _default_embed_kb(self) -> int:
        return _COLAB_EMBED_KB if is_colab(self.parent) else _EMBED_KB

    @default("journal_dir")
    def _default_journal_dir(self) -> str:
        return str(default_directory())

    @validate("keep", "mute")
    def _valid_regexes(self, proposal: Any) -> Any:
        for regex in proposal["value"]:
            try:
                compiled(regex)
            except ValueError as error:
                raise TraitError(f"Quiet.{proposal['trait'].name}: {error}") from None
        return proposal["value"]

    def update_config(self, config: Config) -> None:
        """Refuse a wrong setting before it is merged, which could not be undone."""
        if "quiet" in config:
            raise TraitError("nbquiet's settings begin with a capital, as in Quiet.auto")
        if problems := problems_in(config):
            raise TraitError("; ".join(problems.values()))
        super().update_config(config)
        for name in config.get("Quiet", {}):  # also when the value equals one set earlier
            if not hasattr(value := config["Quiet"][name], "get_value"):
                setattr(self, name, value)

    def mend(self, config: Config) -> None:
        """Take refused values out of the shell's `config`, where `%config` merges them anyway."""
        for name in problems_in(config):
            del config["Quiet"][name]
            if name in self.trait_names(config=True):
                config["Quiet"][name] = getattr(self, name)

    def directory(self) -> Path | None:
        return None if self.journal_dir is None else Path(self.journal_dir).expanduser().absolute()

    def rules(self, *, strict: bool, keep: Sequence[str] = (), mute: Sequence[str] = ()) -> Rules:
        return Rules(
            strict=strict,
            keep=(*(Rule(regex, is_setting=True) for regex in self.keep), *map(Rule, keep)),
            mute=(*(Rule(regex, is_setting=True) for regex in self.mute), *map(Rule, mute)),
            tracebacks=self.tracebacks,
            log_lines=self.log_lines,
            plain_lines=self.plain_lines,
            repeats=self.repeats,
            strict_repeats=self.strict_repeats,
            max_lines=self.max_lines,
            max_bytes=self.max_kb * 1000,
            max_outputs=self.max_outputs,
        )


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
