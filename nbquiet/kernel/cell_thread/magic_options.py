"""The options of `%%quiet`."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field, replace

from IPython.core.error import UsageError

from nbquiet.core.rules import Rule, Rules
from nbquiet.settings import Settings
from nbquiet.text.numbers.vocabulary import ChosenMetric

CELL_MAGIC = re.compile(r"\s*%%quiet(?:\s+(.*))?$", re.DOTALL)
_LEADING_MAGICS = re.compile(r"(?:\s*%%.*\n?)*")
_USAGE = (
    "use %%quiet [--keep RE] [--mute RE] [--stop RE] [--keep-own] [--metric NAME:min|max] [--off], "
    "and quote what has spaces"
)


@dataclass
class Options:
    off: bool = False
    keep_own: bool = False
    metric: str = ""
    keep: list[str] = field(default_factory=list)
    mute: list[str] = field(default_factory=list)
    stop: list[str] = field(default_factory=list)

    def rules(self, settings: Settings, *, strict: bool) -> Rules:
        """The rules for a cell that has these options."""
        rules = Rules.of(settings, strict=strict)
        return replace(
            rules,
            keep_own=self.keep_own,
            metric=self.metric or rules.metric,
            keep=(*rules.keep, *map(Rule, self.keep)),
            mute=(*rules.mute, *map(Rule, self.mute)),
            stop=(*rules.stop, *map(Rule, self.stop)),
        )


def parse_options(line: str) -> Options:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.escape = lexer.commenters = ""  # A backslash and a # belong to the regular expression.
    options = Options()
    try:
        for word in lexer:
            name, has_value, value = word.partition("=")
            if word.startswith("#"):
                break
            if word == "--off":
                options.off = True
            elif word == "--keep-own":
                options.keep_own = True
            elif name == "--metric":
                options.metric = value if has_value else next(lexer, "")
                if not ChosenMetric.parse(options.metric):
                    raise ValueError("--metric needs NAME:min or NAME:max")
            elif name in ("--keep", "--mute", "--stop"):
                if not (regex := value if has_value else next(lexer, "")):
                    raise ValueError(f"{name} needs a regular expression")
                getattr(options, name[2:]).append(Rule(regex).pattern)
            else:
                raise ValueError(f"unknown option {word!r}; {_USAGE}")
        if options.off and options.stop:
            raise ValueError("--stop has to read the output, so it cannot go with --off")
    except ValueError as error:
        raise UsageError(f"%%quiet: {error}") from None
    return options


def is_captured(cell: str) -> bool:
    leading = _LEADING_MAGICS.match(cell)
    return bool(leading and "%%capture" in leading[0])


def options_of(cell: str) -> Options | None:
    """The options of a cell's `%%quiet`, which may stand under another magic such as `%%time`."""
    leading = _LEADING_MAGICS.match(cell)
    for line in leading[0].splitlines() if leading else ():
        if match := CELL_MAGIC.match(line):
            try:
                return parse_options(match[1] or "")
            except UsageError:
                return None  # The input transformer reports the error.
    return None
