"""`nbquiet clean` and `nbquiet restore`: the work on whole files."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from ..core.rules import Rules
from ..journal.format import JournalError
from ..view.summary import plural, size_in_words
from .cleaning import fold_outputs
from .files import InputError, replacing
from .notebook import Notebook
from .outputs import Saved, marker_of
from .reading import summary_in
from .restoring import original_outputs
from .sidefile import SideFile, check_committed, read_log

_PROGRESS_FROM = 10_000_000  # bytes


def notebooks_in(paths: tuple[Path, ...]) -> Iterator[tuple[Path, Path]]:
    """Each notebook, and its name relative to the folder that was given."""
    for path in paths:
        if not path.is_dir():
            yield path, Path(path.name)
            continue
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(names):
                if name.lower().endswith(".ipynb") and not name.startswith("._"):
                    yield Path(folder, name), Path(folder, name).relative_to(path)


def clean(path: Path, target: Path | None, rules: Rules) -> tuple[bool, str]:
    """Whether there was anything to fold, and a report. With no `target`, nothing is written."""
    notebook, side_file, changed = Notebook(path), SideFile(target or path), 0
    earlier = dict(summaries(notebook))
    if earlier_logs := _logs_beside(path, earlier):
        check_committed(path)
    with _progress(path, len(notebook.original)) as advance:
        for number, cell in enumerate(notebook.cells(), 1):
            place = partial(side_file.place, cell=number)
            if outputs := fold_outputs(cell.get("outputs"), rules, place, notebook.format, advance):
                cell["outputs"], changed = outputs, changed + 1
    nothing = "nothing more to fold" if earlier else "nothing to fold"
    if target is None:
        return changed > 0, f"would fold {plural(changed, 'cell')}" if changed else nothing
    if target.resolve() != path.resolve():
        side_file.logs |= earlier_logs
    side_file.save(like=path)  # first, so that no notebook ever refers to a log that is not there
    if not changed:
        return False, _unchanged(notebook, target, nothing)
    report = f"folded {plural(changed, 'cell')}, {_saved(notebook, target)}"
    if side_file.logs:
        report += f"; keep {side_file.path.name} ({size_in_words(side_file.path.stat().st_size)}) beside it"
    return True, report


def restore(path: Path, target: Path) -> tuple[bool, str]:
    notebook, changed = Notebook(path), 0
    for number, cell in enumerate(notebook.cells(), 1):
        with in_cell(number):
            if (outputs := original_outputs(path, cell)) is not None:
                cell["outputs"], changed = outputs, changed + 1
    if not changed:
        return False, _unchanged(notebook, target, "nothing to restore")
    return True, f"restored {plural(changed, 'cell')}, {_saved(notebook, target)}"


@contextmanager
def in_cell(number: int) -> Iterator[None]:
    try:
        yield
    except (InputError, JournalError) as error:
        raise InputError(f"cell {number}: {error}") from None


def summaries(notebook: Notebook) -> Iterator[tuple[int, Saved]]:
    """Each folded cell's number and summary."""
    for number, cell in enumerate(notebook.cells(), 1):
        with in_cell(number):
            summary = summary_in(cell)
        if summary:
            yield number, summary


def _logs_beside(notebook: Path, folded: dict[int, Saved]) -> dict[str, bytes]:
    """The logs that an earlier cleaning put in a side file."""
    logs = {}
    for number, summary in folded.items():
        marker = marker_of(summary) or {}
        if side_file := marker.get("side_file"):
            with in_cell(number):
                name = str(marker["run"])
                logs[name] = read_log(notebook, str(side_file), name)
    return logs


def _saved(notebook: Notebook, target: Path) -> str:
    sizes = f"{size_in_words(len(notebook.original))} to {size_in_words(notebook.save(target))}"
    return sizes if target == notebook.path else f"{sizes}, as {target}"


def _unchanged(notebook: Notebook, target: Path, report: str) -> str:
    if target.resolve() != notebook.path.resolve():
        with replacing(target, like=notebook.path) as temporary:
            temporary.write_bytes(notebook.original)
    return report


@contextmanager
def _progress(path: Path, size: int) -> Iterator[Callable[[int], None]]:
    if size < _PROGRESS_FROM:
        yield lambda done: None
        return
    with click.progressbar(
        length=size, label=f"Folding {click.format_filename(path)!r}", file=sys.stderr
    ) as bar:
        yield bar.update
        bar.update(size)
