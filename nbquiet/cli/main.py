"""The commands and their options."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from glob import glob
from pathlib import Path
from typing import Any

import click

from nbquiet import project_settings
from nbquiet.cli import enable_command, log_command, notebook_commands, show_command, terminal
from nbquiet.cli.fold_command import Pipe
from nbquiet.cli.notebook_commands import Report
from nbquiet.core.rules import Rule, Rules, compiled
from nbquiet.journal.format import SUFFIX, JournalError
from nbquiet.notebook.safe_writing import InputError
from nbquiet.text.terminal import without_surrogates

_WOULD_CHANGE, _FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141


def _expanded(context: object, parameter: object, paths: tuple[Path, ...]) -> tuple[Path, ...]:
    """Windows' shells leave `~` and `*` to the program."""
    if os.name != "nt":
        return paths
    found = (
        [path] if path.exists() else sorted(glob(os.path.expanduser(path))) or [path]
        for path in paths
    )
    return tuple(Path(name) for names in found for name in names)


_notebooks = click.argument(
    "notebooks",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path, readable=False),
    callback=_expanded,
)
_output = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Write to this file, or into this folder, instead.",
)
_strict = click.option("--strict", is_flag=True, help="Fold as under %%quiet.")

_cell = click.option(
    "--cell", type=click.IntRange(1), help="The notebook's cell, counting all cells from 1."
)


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        """On Windows, click would take every argument for a file's pattern, a --grep too."""
        return super().main(*arguments, **{"windows_expand_args": False, **options})

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            nowhere = os.open(os.devnull, os.O_WRONLY)
            # Python would otherwise complain of the pipe at exit.
            os.dup2(nowhere, sys.stdout.fileno())
            sys.exit(_PIPE_CLOSED)
        except (InputError, JournalError, LookupError) as error:
            terminal.complain(str(error))
            sys.exit(_FAILED)


@contextmanager
def _about(path: Path) -> Iterator[None]:
    """Put the file's name on whatever goes wrong with it."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (InputError, OSError, MemoryError, RecursionError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or str(error) or "not enough memory"
        raise InputError(f"{path}: {cause}") from None


def _rules(folder: Path, *, strict: bool) -> Rules:
    return project_settings.rules_in(folder, terminal.complain, strict=strict)


def _rule(text: str) -> Rule:
    try:
        return Rule(text)
    except ValueError as error:
        raise InputError(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nbquiet")
def main() -> None:
    """Fold repetitive output, and read all of it back."""


def _for_each(
    paths: tuple[Path, ...], output: Path | None, work: Callable[[Path, Path], Report]
) -> bool:
    """Work on every notebook, whatever becomes of the others. True if any was changed."""
    one_file = len(paths) == 1 and not paths[0].is_dir()
    changed = failed = False
    targets: set[Path] = set()
    if not (notebooks := list(notebook_commands.notebooks_in(paths))):
        terminal.say("no notebooks found")
    for path, name in notebooks:
        target = path
        if output:
            target = output if one_file and not output.is_dir() else output / name
        try:
            with _about(path):
                if output and target in targets:
                    raise InputError(f"another notebook has already been written to {target}")
                targets.add(target)
                report = work(path, target)
        except InputError as error:
            terminal.complain(str(error))
            failed = True
        else:
            terminal.say(f"{path}: {report.said}")
            for problem in report.problems:
                terminal.complain(f"{path}: {problem}")
            changed, failed = changed or report.has_changed, failed or bool(report.problems)
    if failed:
        sys.exit(_FAILED)
    return changed


@main.command()
@_notebooks
@_output
@_strict
@click.option(
    "--check", is_flag=True, help="Write nothing, and exit with 1 if a file would change."
)
def clean(notebooks: tuple[Path, ...], output: Path | None, strict: bool, check: bool) -> None:
    """Fold the saved outputs of notebooks, or of all in a folder. No code is run."""

    def work(path: Path, target: Path) -> Report:
        return notebook_commands.clean(
            path, None if check else target, _rules(path.parent, strict=strict)
        )

    if _for_each(notebooks, output, work) and check:
        sys.exit(_WOULD_CHANGE)


@main.command()
@_notebooks
@_output
def restore(notebooks: tuple[Path, ...], output: Path | None) -> None:
    """Give notebooks the outputs that they would have without nbquiet, or had before `clean`."""
    _for_each(notebooks, output, notebook_commands.restore)


@main.command()
@_notebooks
@_output
def pack(notebooks: tuple[Path, ...], output: Path | None) -> None:
    """Put the logs and figures that are only on this machine into their notebooks."""

    def work(path: Path, target: Path) -> Report:
        return notebook_commands.pack(path, target, _rules(path.parent, strict=False))

    _for_each(notebooks, output, work)


@main.command()
@click.argument("notebook", type=click.Path(path_type=Path, readable=False))
@_cell
@click.option(
    "--max-chars",
    type=click.IntRange(1),
    help="Give each cell's output so many characters at most.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the code cells as JSON.")
def show(notebook: Path, cell: int | None, max_chars: int | None, as_json: bool) -> None:
    """Print a notebook as short text: each cell's source, and what matters of its output."""
    with _about(notebook):
        rules = _rules(notebook.parent, strict=False)
        for text in show_command.shown(notebook, rules, cell, max_chars, as_json=as_json):
            terminal.write(without_surrogates(text))


@main.command()
@click.argument("source", required=False)
@_cell
@click.option("--grep", metavar="RE", help="Print only the lines that match.")
@click.option("--list", "as_list", is_flag=True, help="List the stored runs.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run ends.")
@click.option(
    "--purge", is_flag=True, help="Delete a run's log, or all logs that notebooks have too."
)
@click.option(
    "--all", "purge_all", is_flag=True, help="With --purge, also delete logs that no notebook has."
)
def log(
    source: str | None,
    cell: int | None,
    grep: str | None,
    as_list: bool,
    follow: bool,
    purge: bool,
    purge_all: bool,
) -> None:
    """Print a log. SOURCE is its id, a run's index, a notebook or a folder; by default the last run."""
    if purge_all and (source or not purge):
        raise click.UsageError("--all goes with --purge, in place of a run.")
    is_file = bool(
        source
        and not source.endswith(SUFFIX)
        and not re.fullmatch(r"r[\da-f]{10}|[cn][\da-f]{16}|-?\d+", source)
    )
    if (cell and not is_file) or (is_file and (follow or purge)):
        raise click.UsageError("--cell is for notebooks, and --follow and --purge are for runs.")
    if (as_list or purge) and (grep is not None or follow or (as_list and (purge or source))):
        raise click.UsageError("--list stands alone, and --purge takes only a run.")
    regex = None if grep is None else compiled(_rule(grep).pattern)

    def print_all(texts: Iterator[str]) -> None:
        for text in log_command.matching(texts, regex) if regex else texts:
            terminal.write(text)

    if as_list:
        if not (lines := log_command.listing()):
            terminal.complain("no runs are stored")
        for line in lines:
            terminal.say(line)
    elif purge:
        for line in log_command.purge(
            log_command.find_run(source) if source else None, only_copies_too=purge_all
        ):
            terminal.say(line)
    elif source and is_file:
        _print_notebooks(Path(source), cell, print_all)
    else:
        print_all(log_command.text_by_name(source, follow=follow))


def _print_notebooks(
    source: Path, cell: int | None, print_all: Callable[[Iterator[str]], None]
) -> None:
    """Print every cell that can be read, whatever is wrong with the others."""
    has_failed = False
    for path, _ in notebook_commands.notebooks_in((source,)):
        problems: list[str] = []
        try:
            with (
                _about(path),
                suppress(log_command.NothingFolded) if source.is_dir() else nullcontext(),
            ):
                print_all(log_command.notebook_text(path, cell, problems))
        except InputError as error:
            terminal.complain(str(error))
            has_failed = True
        for problem in problems:
            terminal.complain(f"{path}: {problem}")
        has_failed = has_failed or bool(problems)
    if has_failed:
        sys.exit(_FAILED)


@main.command()
@click.argument(
    "file", default="-", type=click.Path(path_type=Path, allow_dash=True, readable=False)
)
@click.option(
    "--strict/--auto", default=True, help="Fold as under %%quiet (the default), or as in any cell."
)
@click.option("--keep", metavar="RE", multiple=True, help="Always show lines that match.")
@click.option("--mute", metavar="RE", multiple=True, help="Never show lines that match.")
@click.option(
    "--encoding", metavar="NAME", help="The input's encoding, if it has no byte-order mark."
)
def fold(
    file: Path, strict: bool, keep: tuple[str, ...], mute: tuple[str, ...], encoding: str | None
) -> None:
    """Fold a log file, or standard input as it comes. `nbquiet log` prints all of it."""
    kept, muted = (tuple(map(_rule, texts)) for texts in (keep, mute))
    rules = _rules(Path(), strict=strict)
    rules = replace(rules, keep=rules.keep + kept, mute=muted)
    try:
        b" ".decode(encoding or "utf-8", "ignore")
    except (LookupError, ValueError):
        raise InputError(f"--encoding: {encoding!r} is not a text encoding") from None
    (file,) = _expanded(None, None, (file,))[:1]
    piped = str(file) == "-"
    if file.suffix.lower() == ".ipynb":
        raise InputError(f"{file}: this is a notebook; use nbquiet clean")
    with (
        _about(file),
        open(sys.stdin.fileno() if piped else file, "rb", closefd=not piped) as source,
    ):
        if not Pipe(
            source.fileno(), "standard input" if piped else file.name, rules, encoding
        ).run():
            sys.exit(_INTERRUPTED)


def _set_enabled(enabled: bool) -> None:
    path, state = enable_command.config_file(), "enabled" if enabled else "disabled"
    with _about(path):
        changed = enable_command.set_enabled(path, enabled)
    terminal.say(f"{state} for new kernels, in {path}" if changed else f"already {state} in {path}")


@main.command()
def enable() -> None:
    """Load nbquiet in every new kernel."""
    _set_enabled(True)


@main.command()
def disable() -> None:
    """Undo `enable`."""
    _set_enabled(False)
