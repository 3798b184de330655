"""`nbquiet log`: prints, lists, follows and purges stored logs."""

from __future__ import annotations

import codecs
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from regex import Pattern

from nbquiet.cli import terminal
from nbquiet.cli.notebook_commands import noting, summaries
from nbquiet.cli.show_command import outputs_of
from nbquiet.journal import run_notes, store
from nbquiet.journal.disk import remove
from nbquiet.journal.format import SUFFIX
from nbquiet.journal.reader import Reader
from nbquiet.notebook import side_file as side_files
from nbquiet.notebook.folded_cells import with_whole_tracebacks
from nbquiet.notebook.ipynb import Notebook
from nbquiet.notebook.legacy.folded_cell import text_beside
from nbquiet.notebook.safe_writing import InputError
from nbquiet.notebook.saved_cell import SavedLog
from nbquiet.notebook.short_text import as_lines
from nbquiet.run import Run, index_of
from nbquiet.run_catalog import CATALOG, RunList, aligned
from nbquiet.text.shortening import plural, size_in_words
from nbquiet.text.terminal import decode, without_escapes

_POLL = 0.25  # A followed journal is read again after so many seconds.


def find_run(name: str | None) -> Run:
    if name and name.endswith(SUFFIX):
        return Run(store.id_of(Path(name)), lambda: Reader(Path(name)))
    if name:
        return CATALOG.find(name)
    if runs := CATALOG.runs():
        return runs[-1]
    raise LookupError(f"no runs are stored in {store.default_directory()}")


def run_text(run: Run, *, follow: bool) -> Iterator[str]:
    index = index_of(run)
    reader, offset = index.reader, 0
    decoder = codecs.getincrementaldecoder("utf-8")("ignore" if reader.lost else "surrogatepass")
    while True:
        running = follow and reader.path is not None and store.is_running(reader.path)
        if follow:
            index.refresh()  # The refresh comes after the question, so it has the run's last words.
        for stream, data in reader.chunks(offset):
            if stream in index.streams:
                yield decoder.decode(data)
        offset = reader.text_bytes
        if not running:
            break
        time.sleep(_POLL)
    yield from (f"{text}\n" for text in reader.tracebacks)
    if reader.damage:
        raise InputError("; ".join(reader.problems))
    for problem in reader.problems:
        terminal.complain(problem)
    if reader.ending is None:
        if reader.path and store.is_cut_short(reader.path):
            raise InputError(
                f"only the first {plural(reader.line_count, 'line')} of this run fit on the disk"
            )
        is_running = reader.path and store.is_running(reader.path)
        terminal.complain(
            f"this run is unfinished: {'it is still going' if is_running else 'its writer died'}"
        )


def notebook_text(path: Path, wanted: int | None, problems: list[str]) -> Iterator[str]:
    """What a file holds of the log of one cell, or of every folded cell in turn."""
    if path.suffix == side_files.SIDE_SUFFIX:
        raise InputError(f"this is a side file; name its notebook, {path.stem}")
    notebook = Notebook(path)
    folded = list(summaries(notebook, problems))
    if wanted and not problems and all(number != wanted for number, _, _ in folded):
        ((_, cell),) = notebook.numbered_cells(wanted)
        if not (outputs := outputs_of(cell)):
            terminal.complain(f"cell {wanted} has no output; cells count from 1, Markdown too")
        yield from (text for _, text in as_lines(with_whole_tracebacks(outputs)))
    elif not (folded or problems):
        raise NothingFolded("no cell has folded output")
    for number, _, summary in folded:
        if wanted in (None, number):
            with noting(problems, number):
                yield from summary.texts()


class NothingFolded(InputError):
    """A notebook has no summary, which is no fault in one of a folder's many."""


def text_by_name(name: str | None, *, follow: bool) -> Iterator[str]:
    """A run's log, or else the one with this id in this folder's notebooks and side files."""
    try:
        return run_text(find_run(name), follow=follow)
    except LookupError as error:
        if not name or name[0] not in "rcn":
            raise
        if (texts := _saved_here(name)) is None:
            raise LookupError(f"{error}, or in this folder's notebooks") from None
        return texts


def _saved_here(name: str) -> Iterator[str] | None:
    for path in sorted(Path().glob("*.ipynb")):
        with suppress(InputError, OSError):
            for _, _, summary in summaries(Notebook(path), []):
                if summary.run == name:
                    return summary.texts()
    if not (
        side_file := side_files.side_file_with(name, Path()) or side_files.set_aside_with(name)
    ):
        return None
    log, is_zipped = side_files.read_from(side_file, name), side_files.is_legacy(side_file)
    if not is_zipped and "version" in (saved := SavedLog(decode(log))).index:
        return saved.texts()
    return text_beside(log, is_zipped=is_zipped)


def matching(texts: Iterable[str], regex: Pattern[str]) -> Iterator[str]:
    start: list[str] = []
    for text in texts:
        *lines, rest = text.split("\n")
        if lines:
            lines[0], start = "".join([*start, lines[0]]), []
        start.append(rest)
        yield "".join(
            f"{line}\n" for line in lines if regex.search(without_escapes(line).rstrip("\r"))
        )
    if (last := "".join(start)) and regex.search(without_escapes(last)):
        yield f"{last}\n"


def listing() -> list[str]:
    """The oldest run comes first. One whose log has expired has no index."""
    runs = RunList(store.default_directory())
    indexes = {id: str(index) for index, id in enumerate(runs.paths)}
    return aligned(
        (indexes.get(note.id, "-"), *runs.row(note, with_code=False), note.folder)
        for note in reversed(list(runs.notes()))
    )


def purge(run: Run | None, *, only_copies_too: bool) -> Iterator[str]:
    """Delete one run's journal or many, and say what became of them."""
    directory = store.default_directory()
    paths = store.paths(directory) if run is None else [p for p in [store.find(run.id)] if p]
    running = [path for path in paths if store.is_running(path)]
    spared = {} if run or only_copies_too else store.only_copies(directory)
    kept = [path for path in paths if path in spared and path not in running]
    for path in set(paths).difference(running, kept):
        store.delete(path)
    spared_ids = set(map(store.id_of, [*running, *kept]))
    for folder in [directory, *store.registered()] if run else [directory]:
        ids = {name: run_notes.id_in(name) for name in run_notes.names(folder)}
        doomed = (
            name for name, id in ids.items() if id not in spared_ids and (not run or id == run.id)
        )
        run_notes.delete(folder, doomed)
        with suppress(OSError):
            (folder / run_notes.FOLDER).rmdir()
    report = f"deleted {plural(sum(not path.exists() for path in paths), 'journal')}"
    if only_copies_too and (old := list(side_files.folder_of_old_logs().glob("*"))):
        remove(*old)
        report += f" and {plural(len(old), 'log')} from side files"
    yield f"{report}; {len(running)} still running" if running else report
    if kept:
        runs = plural(len(kept), "run")
        yield f"kept {runs} that no notebook has all of; --purge --all deletes those too:"
    for path in kept:
        header = store.header_of(path)
        where = (
            f"{header.get('title', '')} in {header.get('notebook') or header.get('folder', '?')}"
        )
        yield f"  {store.id_of(path)}  {size_in_words(path.stat().st_size):>8}  {where}"
