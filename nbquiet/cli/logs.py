"""`nbquiet log`: prints, lists, follows and purges stored logs."""

from __future__ import annotations

import codecs
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..catalog import CATALOG
from ..journal import packed, store
from ..journal.format import SUFFIX, JournalError
from ..journal.reader import Reader
from ..run import Run, index_of
from ..text.terminal import without_escapes
from ..view.summary import plural
from . import terminal
from .files import InputError
from .notebook import Notebook
from .reading import log_text, run_of, text_of
from .rewriting import in_cell, summaries
from .sidefile import SIDE_SUFFIX, read_from, side_file_with

_POLL = 0.25  # seconds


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
            index.refresh()  # after asking, so that the last words are in it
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
        is_running = reader.path and store.is_running(reader.path)
        terminal.complain(
            f"this run is unfinished: {'it is still going' if is_running else 'its writer died'}"
        )


def notebook_text(path: Path, wanted: int | None) -> Iterator[str]:
    """The log of one cell, or of every folded cell in turn."""
    if path.suffix == SIDE_SUFFIX:
        raise InputError(f"this is a side file; name its notebook, {path.stem}")
    folded = summaries(Notebook(path))
    if not folded:
        raise InputError("no cell has folded output")
    if wanted and wanted not in (numbers := [number for number, _, _ in folded]):
        raise InputError(
            f"cell {wanted} has no folded output; these have: {', '.join(map(str, numbers))}"
        )
    for number, cell, summary in folded:
        if wanted in (None, number):
            with in_cell(number):
                yield log_text(path, cell["outputs"], summary)


def text_by_name(name: str | None, *, follow: bool) -> Iterator[str]:
    """A run's log, or else the one with this id in this folder's notebooks and side files."""
    try:
        return run_text(find_run(name), follow=follow)
    except LookupError as error:
        if not name or name[0] not in "rc":
            raise
        if (text := _saved_here(name)) is None:
            raise LookupError(f"{error}, or in this folder's notebooks") from None
        return iter([text])


def _saved_here(name: str) -> str | None:
    if side_file := side_file_with(name, Path()):
        return text_of(packed.unpack(read_from(side_file, name)))
    for path in sorted(Path().glob("*.ipynb")):
        try:
            folded = summaries(Notebook(path))
        except (InputError, OSError):
            continue
        for _, cell, summary in folded:
            if run_of(summary) == name:
                return log_text(path, cell["outputs"], summary)
    return None


def matching(texts: Iterable[str], regex: re.Pattern[str]) -> Iterator[str]:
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


def listing() -> Iterator[str]:
    for index, path in enumerate(store.paths(store.default_directory())):
        started = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(store.started(path)))
        try:
            reader = Reader(path)
        except JournalError as error:
            about = str(error)
        else:
            state = (
                "finished"
                if reader.ending is not None
                else "running"
                if store.is_running(path)
                else "unfinished"
            )
            where = f"{reader.header.get('title', '')} in {reader.header.get('folder', '?')}"
            about = f"{state:10}  {plural(reader.line_count, 'line'):>16}  {where}"
        yield f"{index:>3}  {store.id_of(path)}  {started}  {about}"


def purge(run: Run | None) -> str:
    paths = [
        p for p in store.paths(store.default_directory()) if run is None or store.id_of(p) == run.id
    ]
    running = [path for path in paths if store.is_running(path)]
    for path in set(paths) - set(running):
        store.delete(path)
    deleted = sum(not path.exists() for path in paths)
    report = f"deleted {plural(deleted, 'journal')}"
    return f"{report}; {len(running)} still running" if running else report
