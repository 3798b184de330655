"""`%%quiet` and `%quiet`.

`%%quiet` is an input transformer. A cell magic would have to run the cell itself, and then
the cell's status, result and top-level `await` would not be its own.
"""

from __future__ import annotations

from contextlib import ExitStack, nullcontext, suppress
from inspect import getdoc
from itertools import islice
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand
from IPython.core.page import page
from IPython.display import display

from nbquiet.core.rules import Rule, compiled
from nbquiet.journal import store
from nbquiet.journal.format import JournalError
from nbquiet.kernel.cell_thread.extension import Extension
from nbquiet.kernel.cell_thread.magic_options import CELL_MAGIC, Options, parse_options
from nbquiet.run import Run, index_of
from nbquiet.run_catalog import CATALOG, ListedRun, RunList, aligned
from nbquiet.run_changes import Changes
from nbquiet.view.escaping import escape, visible

_IN_PYTHON = """After import nbquiet, nbquiet.last() has .text(), .best() and .to_frame().
In a terminal, nbquiet --help lists the commands for saved notebooks."""
_MOST_RUNS = 30
_LEFT = 'style="text-align:left"'


def add_magics(shell: Any, extension: Extension | None, undo: ExitStack) -> None:
    magics = QuietMagics(shell, extension)
    shell.register_magics(magics)
    for table in shell.magics_manager.magics.values():
        undo.callback(table.pop, "quiet", None)
    undo.callback(shell.magics_manager.registry.pop, type(magics).__name__, None)
    shell.input_transformers_cleanup.append(magics.transform)
    undo.callback(_remove, shell.input_transformers_cleanup, magics.transform)
    undo.callback(_remove, shell.configurables, magics)
    if extension:
        shell.configurables.append(extension.settings)
        undo.callback(_remove, shell.configurables, extension.settings)


def _remove(items: list[Any], item: object) -> None:
    with suppress(ValueError):
        items.remove(item)


def _unquoted(verb: str, regex: str) -> str:
    if len(regex) > 1 and regex[0] == regex[-1] and regex[0] in "'\"":
        regex = regex[1:-1]
    if not regex:
        raise ValueError(f"{verb} needs a regular expression")
    return regex


@magics_class
class QuietMagics(Magics):
    def __init__(self, shell: Any, extension: Extension | None) -> None:
        super().__init__(shell)
        self._shell, self._working = shell, extension

    @property
    def _extension(self) -> Extension:
        if self._working is None:
            raise UsageError("nbquiet is off in this kernel; %reload_ext nbquiet says why")
        return self._working

    def transform(self, lines: list[str]) -> list[str]:
        """Take `%%quiet` off a cell. IPython calls this several times, so it has no effects."""
        if not lines or not (match := CELL_MAGIC.match(lines[0])):
            return lines
        try:
            parse_options(match[1] or "")
        except UsageError:
            return [f"get_ipython().run_cell_magic('quiet', {match[1].strip()!r}, 'pass')\n"]
        body = [line for line in lines[1:] if line.strip()]
        if not body:
            return ["\n"]
        line_magics = self._shell.magics_manager.magics["line"]
        if body[0].lstrip().startswith("%%") or (
            len(body) == 1 and body[0].split()[0] in line_magics
        ):
            return lines[lines.index(body[0], 1) :]  # Such magics work only on a cell's first line.
        # The blank line keeps the line numbers as they are in the editor.
        return ["\n", *lines[1:]]

    @no_var_expand
    @cell_magic("quiet")  # type: ignore[arg-type]
    def quiet_cell(self, line: str, cell: str) -> None:
        """%%quiet on a cell's first line makes its text fit one screen. Its options:

        --keep RE          Always show lines that match this regular expression.
        --mute RE          Never show or save lines that match. Only count them.
        --stop RE          Interrupt the cell when a line matches.
        --keep-own         Show all that you print. Fold only libraries and bars.
        --metric NAME:min  Rank by this number. NAME:max takes the highest.
        --off              Leave this cell alone.
        """
        try:
            options = parse_options(line)
        except UsageError:
            if self._working:
                self._working.step_aside()
            raise
        with self._working.part_of_cell(options) if self._working else nullcontext():
            self._shell.run_cell(cell).raise_error()

    @no_var_expand
    @line_magic("quiet")  # type: ignore[arg-type]
    def quiet_line(self, line: str) -> Any:
        """nbquiet folds repeated output into a summary. Click it to read what is hidden.

        %quiet             Show the rules that are in use.
        %quiet off, on     Fold only under %%quiet, or again in every cell.
        %quiet keep RE     Always show lines that match. unkeep RE undoes it.
        %quiet mute RE     Never show or save lines that match. unmute RE undoes it.
        %quiet list [RE]   List this folder's earlier runs, or those that match.
        %quiet show [ID]   Open the last run, or another, with all of its lines.
        %config Quiet      List the settings.
        """
        verb, _, rest = line.strip().partition(" ")
        rest, settings = rest.strip(), self._extension.settings
        try:
            if verb in ("", "help", "--help", "-h"):
                with self._extension.part_of_cell(Options(off=True)):
                    print(self._help() if verb else self._status())
            elif verb in ("on", "off") and not rest:
                settings.set_trait("auto", verb == "on")
            elif verb in ("keep", "mute"):
                self._add_rule(verb, _unquoted(verb, rest))
            elif verb in ("unkeep", "unmute"):
                self._remove_rule(verb[2:], _unquoted(verb, rest))
            elif verb == "list":
                with self._extension.part_of_cell(Options(off=True)):
                    display(run_table(rest and _unquoted(verb, rest)), raw=True)
            elif verb == "show":
                self._show(CATALOG.find(rest) if rest else CATALOG.last())
            else:
                raise ValueError(f"unknown option {line.strip()!r}; %quiet help lists the options")
        except (ValueError, LookupError) as error:
            self._extension.step_aside()
            raise UsageError(f"%quiet: {error}") from None

    def _show(self, run: Run) -> None:
        index_of(run)  # It raises if the log cannot be read.
        if hasattr(self._shell, "kernel"):
            display(run)
        else:
            page("\n".join(map(visible, run.lines())))

    def _add_rule(self, verb: str, regex: str) -> None:
        settings = self._extension.settings
        setattr(
            settings, verb, list(dict.fromkeys([*getattr(settings, verb), Rule(regex).pattern]))
        )
        settings.project = settings.project.without(verb, regex)  # It is now the user's own.
        self._extension.apply_rules()

    def _remove_rule(self, verb: str, regex: str) -> None:
        settings = self._extension.settings
        if regex not in (rules := getattr(settings, verb)):
            known = f"these are: {', '.join(rules)}" if rules else "there are none"
            raise ValueError(f"{regex} is no {verb} rule; {known}")
        setattr(settings, verb, [rule for rule in rules if rule != regex])
        self._extension.apply_rules()

    def _help(self) -> str:
        parts = getdoc(self.quiet_line), getdoc(self.quiet_cell)
        return "\n\n".join([*filter(None, parts), _IN_PYTHON])

    def _status(self) -> str:
        settings = self._extension.settings
        mode = (
            "on, so any cell may fold" if settings.current().auto else "off, so only %%quiet folds"
        )
        lines = [f"nbquiet: auto mode is {mode}"]
        lines += [
            f"{verb}: {Rule(regex, file=settings.project.file_of(verb, regex)).named}"
            for verb in ("keep", "mute")
            for regex in getattr(settings, verb)
        ]
        lines += [f"settings: {settings.project.file}"] * bool(settings.project.file)
        lines.append(f"logs are kept in {settings.directory() or 'memory'}")
        return "\n".join([*lines, "%quiet help lists the options"])


def _changed(run_id: str) -> str:
    with suppress(LookupError, JournalError):
        run = CATALOG.find(run_id)
        return Changes(earlier, run).in_brief() if (earlier := run.previous) else ""
    return ""


def run_table(regex: str) -> dict[str, str]:
    """A display of the runs whose source or text matches, if there is a `regex`."""
    CATALOG.catch_up()
    runs = RunList(CATALOG.directory())
    folder = store.working_folder()
    pattern = compiled(regex)
    notes = (note for note in runs.notes() if folder in (note.folder, note.home))
    found = list(
        islice((n for n in notes if not regex or runs.matches(n, pattern)), _MOST_RUNS + 1)
    )
    if not found:
        return {"text/plain": f"No run of this folder {'matches' if regex else 'is stored'}."}
    rows = [runs.row(note, with_code=True) for note in found[:_MOST_RUNS]]
    commands = ("" if "expired" in row.ended else f"%quiet show {row.run}" for row in rows)
    table = [
        (*row[1:], _changed(row.run), command) for row, command in zip(rows, commands, strict=True)
    ]
    header = *(name.title() for name in ListedRun._fields[1:]), "Changed", "To open it"
    more = f"These are the newest {_MOST_RUNS}. In a terminal, nbquiet log --list has all."
    more *= len(found) > _MOST_RUNS
    markup = "".join(f"<th {_LEFT}>{name}</th>" for name in header).join(
        ["<thead><tr>", "</tr></thead>"]
    )
    for *cells, command in table:
        said = [
            *map(escape, cells),
            f'<code style="user-select:all">{command}</code>' * bool(command),
        ]
        markup += "".join(f"<td {_LEFT}>{cell}</td>" for cell in said).join(["<tr>", "</tr>"])
    return {
        "text/plain": "\n".join([*map(visible, aligned([header, *table])), more]).rstrip(),
        "text/html": f'<table class="tex2jax_ignore mathjax_ignore">{markup}</table>{more}',
    }
