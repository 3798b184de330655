"""`nbquiet clean`, `restore` and `pack`: the work on whole files."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click

from ..core.rules import Rules
from ..journal.format import JournalError
from ..view.summary import plural, size_in_words
from .cleaning import fold_outputs
from .files import InputError, replacing
from .notebook import Notebook
from .outputs import Saved
from .packing import Private, packed_outputs
from .reading import run_of, summaries_in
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


class Report(NamedTuple):
    has_changed: bool
    said: str
    problems: Sequence[str] = ()  # of single cells. The others were done


def clean(path: Path, target: Path | None, rules: Rules) -> Report:
    """With no `target`, nothing is written."""
    notebook, side_file, changed = Notebook(path), SideFile(target or path), 0
    earlier = [summary for _, _, summary in summaries(notebook)]
    earlier_logs, missing = _logs_beside(path, earlier)
    if earlier_logs:
        check_committed(path)
    with _progress(path, len(notebook.original)) as advance:
        for number, cell in enumerate(notebook.cells(), 1):
            with in_cell(number):
                outputs = fold_outputs(
                    cell.get("outputs"),
                    rules,
                    side_file,
                    notebook_format=notebook.format,
                    advance=advance,
                )
            if outputs:
                cell["outputs"], changed = outputs, changed + 1
    nothing = "nothing more to fold" if earlier else "nothing to fold"
    if target is None:
        return Report(
            changed > 0, f"would fold {plural(changed, 'cell')}" if changed else nothing, missing
        )
    if target.resolve() != path.resolve():
        side_file.logs |= earlier_logs
    side_file.save(like=path)  # first, so that no notebook ever refers to a log that is not there
    said = _written(notebook, target, "folded", changed, nothing)
    if side_file.logs and changed:
        said += f"; keep {side_file.path.name} ({size_in_words(side_file.path.stat().st_size)}) beside it"
    return Report(changed > 0, said, missing)


def restore(path: Path, target: Path) -> Report:
    notebook, changed, problems = Notebook(path), 0, list[str]()
    for number, cell, summary in summaries(notebook):
        if summary["metadata"]["nbquiet"].get("cleaned"):
            with _noting(problems, number):
                cell["outputs"], problem = original_outputs(path, cell["outputs"], summary)
                changed += 1
                if problem:
                    raise InputError(problem)
    nothing = "nothing restored" if problems else "nothing to restore"
    return Report(changed > 0, _written(notebook, target, "restored", changed, nothing), problems)


def pack(path: Path, target: Path) -> Report:
    notebook, changed, problems, private = Notebook(path), 0, list[str](), []
    for number, cell, summary in summaries(notebook):
        try:
            with _noting(problems, number):
                if outputs := packed_outputs(path, cell["outputs"], summary, notebook.format):
                    cell["outputs"], changed = outputs, changed + 1
        except Private:
            private.append(f"; skipped cell {number}, since embed_kb kept its log out")
    said = _written(
        notebook, target, "packed", changed, "nothing packed" if problems else "nothing to pack"
    )
    return Report(changed > 0, said + "".join(private), problems)


@contextmanager
def in_cell(number: int) -> Iterator[None]:
    try:
        yield
    except (InputError, JournalError) as error:
        raise InputError(f"cell {number}: {error}") from None


def summaries(notebook: Notebook) -> list[tuple[int, dict[str, Any], Saved]]:
    """Each summary, after its cell's number and its cell."""
    found = []
    for number, cell in enumerate(notebook.cells(), 1):
        with in_cell(number):
            found += [(number, cell, summary) for summary in summaries_in(cell)]
    return found


@contextmanager
def _noting(problems: list[str], number: int) -> Iterator[None]:
    try:
        with in_cell(number):
            yield
    except InputError as error:
        problems.append(str(error))


def _logs_beside(notebook: Path, folded: list[Saved]) -> tuple[dict[str, bytes], list[str]]:
    """The logs that an earlier cleaning put in a side file, and what is wrong with any."""
    logs, problems = {}, []
    for summary in folded:
        if side_file := summary["metadata"]["nbquiet"].get("side_file"):
            try:
                logs[run_of(summary)] = read_log(notebook, str(side_file), run_of(summary))
            except InputError as error:
                problems.append(str(error))
    return logs, problems


def _written(notebook: Notebook, target: Path, verb: str, cells: int, nothing: str) -> str:
    if cells:
        return f"{verb} {plural(cells, 'cell')}, {_saved(notebook, target)}"
    if target.resolve() != notebook.path.resolve():
        with replacing(target, like=notebook.path) as temporary:
            temporary.write_bytes(notebook.original)
    return nothing


def _saved(notebook: Notebook, target: Path) -> str:
    sizes = f"{size_in_words(len(notebook.original))} to {size_in_words(notebook.save(target))}"
    return sizes if target == notebook.path else f"{sizes}, as {target}"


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
