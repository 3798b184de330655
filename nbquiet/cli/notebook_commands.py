"""`nbquiet clean`, `restore` and `pack`: the work on whole files."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click

from nbquiet.core.rules import Rules
from nbquiet.journal import store
from nbquiet.journal.format import JournalError
from nbquiet.notebook import side_file as side_files
from nbquiet.notebook.folded_cells import FoldedCell, summaries_in, with_whole_tracebacks
from nbquiet.notebook.ipynb import Notebook
from nbquiet.notebook.refolding import Private, fold_outputs, moved_out, packed_outputs
from nbquiet.notebook.safe_writing import InputError, replacing
from nbquiet.text.shortening import plural, size_in_words
from nbquiet.text.terminal import decode

_PROGRESS_FROM = 10_000_000  # A notebook of this many bytes gets a progress bar.


def notebooks_in(paths: tuple[Path, ...]) -> Iterator[tuple[Path, Path]]:
    """Each notebook, and its name relative to the folder that was given."""
    for path in paths:
        if not path.is_dir():
            yield path, Path(path.name)
            continue
        for folder, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(names):
                if _is_notebook(name):
                    yield Path(folder, name), Path(folder, name).relative_to(path)


class Report(NamedTuple):
    has_changed: bool
    said: str
    problems: Sequence[str] = ()  # Each problem is with one cell, and the other cells were done.


def clean(path: Path, target: Path | None, rules: Rules) -> Report:
    """Fold a notebook's cells. With no `target`, nothing is written."""
    notebook = Notebook(path)
    side_file = side_files.SideFile(target or path)
    changed = 0
    missing: list[str] = []
    earlier = []
    for number, cell, summary in summaries(notebook, missing):
        earlier.append(summary)
        with noting(missing, number):
            if outputs := moved_out(summary, rules, side_file):
                cell["outputs"], changed = outputs, changed + 1
    earlier_logs = _logs_beside(earlier, missing)
    for holder in set(earlier_logs.values()):
        if holder.parent != side_files.folder_of_old_logs():
            side_files.check_committed(holder)
    ends = notebook.mixed_line_ends()
    with _progress(path, len(notebook.original)) as advance:
        for number, cell in enumerate(notebook.cells(), 1):
            with in_cell(number):
                outputs = fold_outputs(
                    cell.get("outputs"),
                    rules,
                    side_file,
                    advance,
                    **{"line-ends": ends.get(number - 1, "")},
                )
            if outputs:
                cell["outputs"], changed = outputs, changed + 1
    nothing = "nothing more to fold" if earlier else "nothing to fold"
    unused = _unused_logs(notebook, target or path, side_file)
    moved = f"{plural(len(unused), 'unused log')} out of {side_file.path.name}"
    if target is None:
        said = f"would fold {plural(changed, 'cell')}" if changed else nothing
        return Report(
            bool(changed or unused), said + f"; would move {moved}" * bool(unused), missing
        )
    _bring_along(earlier_logs, side_file, target)
    # The side file goes first, so that no notebook refers to a log that is not there.
    side_file.save(like=path)
    said = _written(notebook, target, "folded", changed, nothing)
    if side_file.logs and changed:
        said += f"; keep {side_file.path.name} ({size_in_words(side_file.path.stat().st_size)}) beside it"
    if unused:
        side_file.set_aside(unused)
        said += f"; moved {moved}, to the journal folder"
    return Report(bool(changed or unused), said, missing)


def _unused_logs(notebook: Notebook, target: Path, side_file: side_files.SideFile) -> set[str]:
    """The side file's logs that no notebook in its folder refers to. In doubt there are none."""
    problems: list[str] = []
    unused = side_file.unused({summary.run for *_, summary in summaries(notebook, problems)})
    for path in target.parent.iterdir() if unused else ():
        if _is_notebook(path.name) and path.name != target.name:
            try:
                unused -= {summary.run for *_, summary in summaries(Notebook(path), problems)}
            except (InputError, OSError):
                return set()
    return set() if problems else unused


def _is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb") and not name.startswith("._")


def restore(path: Path, target: Path) -> Report:
    notebook = Notebook(path)
    changed = set[int]()
    problems = list[str]()
    skipped = []
    for number, cell, summary in summaries(notebook, problems):
        with noting(problems, number):
            if reason := summary.why_not_restored:
                skipped.append(f"; skipped cell {number}, since {reason}")
                continue
            cell["outputs"], problem = summary.restored()
            notebook.line_ends[number - 1] = summary.fields.get("line-ends", "")
            changed.add(number)
            if problem:
                raise InputError(problem)
    for number, cell in enumerate(notebook.cells(), 1):
        outputs = cell.get("outputs")
        if isinstance(outputs, list) and len(whole := with_whole_tracebacks(outputs)) < len(
            outputs
        ):
            cell["outputs"] = whole
            changed.add(number)
    nothing = "nothing restored" if problems or skipped else "nothing to restore"
    said = _written(notebook, target, "restored", len(changed), nothing)
    return Report(bool(changed), said + "".join(skipped), problems)


def pack(path: Path, target: Path, rules: Rules) -> Report:
    notebook = Notebook(path)
    packed = list[str]()
    problems = list[str]()
    private = []
    for number, cell, summary in summaries(notebook, problems):
        try:
            with noting(problems, number):
                if outputs := packed_outputs(summary, rules):
                    cell["outputs"] = outputs
                    packed.append(summary.run)
        except Private:
            private.append(f"; skipped cell {number}, since embed_kb kept its log out")
    nothing = "nothing packed" if problems else "nothing to pack"
    said = _written(notebook, target, "packed", len(packed), nothing)
    for journal in (found for run in packed if (found := store.find(run))):
        store.release(journal)
    return Report(bool(packed), said + "".join(private), problems)


@contextmanager
def in_cell(number: int) -> Iterator[None]:
    try:
        yield
    except (InputError, JournalError) as error:
        raise InputError(f"cell {number}: {error}") from None


def summaries(
    notebook: Notebook, problems: list[str]
) -> Iterator[tuple[int, dict[str, Any], FoldedCell]]:
    """Each summary, after its cell's number and its cell. Each sees what was done to the last."""
    for number, cell in enumerate(notebook.cells(), 1):
        found = []
        with noting(problems, number):
            found = summaries_in(notebook.path, cell)
        for summary in found:
            summary.outputs = cell["outputs"]
            yield number, cell, summary


@contextmanager
def noting(problems: list[str], number: int) -> Iterator[None]:
    """Note what is wrong with one cell, and go on with the others."""
    try:
        with in_cell(number):
            yield
    except InputError as error:
        problems.append(str(error))


def _logs_beside(folded: list[FoldedCell], problems: list[str]) -> dict[str, Path]:
    """The side file of each log that an earlier cleaning moved out."""
    holders = {}
    for summary in folded:
        if name := summary.fields.get("side-file"):
            try:
                holder = side_files.find(summary.notebook, str(name), summary.run)
                side_files.read_from(holder, summary.run)
                holders[summary.run] = holder
            except InputError as error:
                problems.append(str(error))
    return holders


def _bring_along(logs: dict[str, Path], side_file: side_files.SideFile, target: Path) -> None:
    """A notebook needs its logs beside it, wherever it is written and they have been."""
    for run, holder in logs.items():
        if holder.parent.resolve() == target.parent.resolve():
            continue
        if not side_files.is_legacy(holder):
            side_file.logs[run] = decode(side_files.read_from(holder, run))
        elif not side_files.side_file_with(run, target.parent):
            with replacing(target.with_name(f"{target.name}.{run}.nbquiet"), like=holder) as copy:
                shutil.copyfile(holder, copy)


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
