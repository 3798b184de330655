"""`%%quiet` and `%quiet`.

`%%quiet` is an input transformer. A cell magic would have to run the cell itself, and then
the cell's status, result and top-level `await` would not be its own.
"""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand

from ..catalog import CATALOG
from ..core.rules import compiled

if TYPE_CHECKING:
    from .extension import Extension

_CELL_MAGIC = re.compile(r"\s*%%quiet(?:\s+(.*))?$", re.DOTALL)
_LEADING_MAGICS = re.compile(r"(?:\s*%%.*\n?)*")
_USAGE = "use %%quiet [--keep RE] [--mute RE] [--keep-own] [--off], and quote an RE that has spaces"


@dataclass
class Options:
    off: bool = False
    keep_own: bool = False
    keep: list[str] = field(default_factory=list)
    mute: list[str] = field(default_factory=list)


def parse_options(line: str) -> Options:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.escape = lexer.commenters = ""  # \ and # belong to the RE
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
            elif name in ("--keep", "--mute"):
                if not (regex := value if has_value else next(lexer, "")):
                    raise ValueError(f"{name} needs a regular expression")
                getattr(options, name[2:]).append(compiled(regex).pattern)
            else:
                raise ValueError(f"unknown option {word!r}; {_USAGE}")
    except ValueError as error:
        raise UsageError(f"%%quiet: {error}") from None
    return options


def options_of(cell: str) -> Options | None:
    """The options of a cell's `%%quiet`, which may stand under another magic such as `%%time`."""
    leading = _LEADING_MAGICS.match(cell)
    for line in leading[0].splitlines() if leading else ():
        if match := _CELL_MAGIC.match(line):
            try:
                return parse_options(match[1] or "")
            except UsageError:
                return None  # the transformer reports it
    return None


def _unquoted(verb: str, regex: str) -> str:
    if len(regex) > 1 and regex[0] == regex[-1] and regex[0] in "'\"":
        regex = regex[1:-1]
    if not regex:
        raise ValueError(f"{verb} needs a regular expression")
    return regex


@magics_class
class QuietMagics(Magics):
    def __init__(self, extension: Extension) -> None:
        super().__init__(extension.shell)
        self._extension = extension

    def transform(self, lines: list[str]) -> list[str]:
        """Take `%%quiet` off a cell. IPython calls this several times, so it has no effects."""
        if not lines or not (match := _CELL_MAGIC.match(lines[0])):
            return lines
        try:
            parse_options(match[1] or "")
        except UsageError:
            return [f"get_ipython().run_cell_magic('quiet', {match[1].strip()!r}, 'pass')\n"]
        body = [line for line in lines[1:] if line.strip()]
        if not body:
            return ["\n"]
        line_magics = self._extension.shell.magics_manager.magics["line"]
        if body[0].lstrip().startswith("%%") or (
            len(body) == 1 and body[0].split()[0] in line_magics
        ):
            return lines[lines.index(body[0], 1) :]  # these work only on a cell's first line
        return ["\n", *lines[1:]]  # so that line numbers stay as in the editor

    @no_var_expand
    @cell_magic("quiet")  # type: ignore[arg-type]
    def quiet_cell(self, line: str, cell: str) -> None:
        """Fold this cell's repetitive output strictly.

        Usage:
            %%quiet [--keep RE] [--mute RE] [--keep-own] [--off]

        Even a few repeats fold, and so does a short log. The start, the end and all news stay.
        A click on the counter shows the rest, and nbquiet.last().text() returns all of it.

        --keep RE   Always show lines that match. May be given several times.
        --mute RE   Never show lines that match; only count them. May be given several times.
        --keep-own  Fold only libraries' log records and warnings.
        --off       Leave this cell's output alone.
        """
        try:
            options = parse_options(line)
        except UsageError:
            self._extension.step_aside()
            raise
        with self._extension.part_of_cell(options):
            self._extension.shell.run_cell(cell).raise_error()

    @no_var_expand
    @line_magic("quiet")  # type: ignore[arg-type]
    def quiet_line(self, line: str) -> Any:
        """Show or change how nbquiet folds. See also %%quiet? and %config Quiet.

        Usage:
            %quiet            Show the status.
            %quiet on, off    Turn auto mode on or off, from the next cell on.
            %quiet keep RE    Always show lines that match.
            %quiet mute RE    Never show lines that match; only count them.
            %quiet unkeep RE, unmute RE    Remove one rule.
            %quiet show [N]   Open the last run's log, or that of nbquiet.runs()[N], or a run by its id.
        """
        verb, _, rest = line.strip().partition(" ")
        rest, settings = rest.strip(), self._extension.settings
        try:
            if not verb:
                with self._extension.part_of_cell(Options(off=True)):
                    print(self._status())
            elif verb in ("on", "off") and not rest:
                settings.auto = verb == "on"
            elif verb in ("keep", "mute"):
                self._add_rule(verb, _unquoted(verb, rest))
            elif verb in ("unkeep", "unmute"):
                self._remove_rule(verb[2:], _unquoted(verb, rest))
            elif verb == "show":
                from .viewer import show

                show(CATALOG.find(rest) if rest else CATALOG.last(), self._extension.shell)
            else:
                raise ValueError(
                    f"unknown option {line.strip()!r}; use on, off, [un]keep RE, [un]mute RE or show [N]"
                )
        except (ValueError, LookupError) as error:
            self._extension.step_aside()
            raise UsageError(f"%quiet: {error}") from None

    def _add_rule(self, verb: str, regex: str) -> None:
        settings = self._extension.settings
        setattr(
            settings, verb, list(dict.fromkeys([*getattr(settings, verb), compiled(regex).pattern]))
        )
        self._extension.apply_rules()

    def _remove_rule(self, verb: str, regex: str) -> None:
        settings = self._extension.settings
        if regex not in (rules := getattr(settings, verb)):
            known = f"these are: {', '.join(rules)}" if rules else "there are none"
            raise ValueError(f"{regex} is no {verb} rule; {known}")
        setattr(settings, verb, [rule for rule in rules if rule != regex])
        self._extension.apply_rules()

    def _status(self) -> str:
        settings = self._extension.settings
        lines = [f"nbquiet: auto mode is {'on' if settings.auto else 'off'}"]
        lines += [
            f"{verb}: {regex}" for verb in ("keep", "mute") for regex in getattr(settings, verb)
        ]
        return "\n".join([*lines, f"journals: {settings.directory() or 'in memory'}"])
