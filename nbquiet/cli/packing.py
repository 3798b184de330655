"""`nbquiet pack` for one cell: brings its summary up to date, and puts its whole log in it."""

from __future__ import annotations

import math
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..catalog import CATALOG
from ..core.labels import DISPLAY
from ..core.rules import Rule, Rules
from ..journal import packed, store
from ..journal.index import Index
from ..journal.packed import PackedLog
from ..journal.shelf import as_last_updated
from ..run import index_of
from ..text.terminal import decode
from ..view import html
from ..view.embedding import EMBEDDED_KB, whole_log
from ..view.markup import escape
from ..view.payloads import before_base64, in_base64, script
from ..view.saving import IN_NOTEBOOK, TRUST, Saving, script_bundle
from ..view.summary import State, summarize
from . import outputs as saved
from .files import InputError
from .outputs import Saved
from .reading import log_of, run_of
from .refolding import Refolding

LARGEST = 200_000_000  # bytes of text that a browser is asked to unpack
_HOME = re.compile(r"log (?:only in the kernel's memory|only on [^·<\n]*\d|in a side file)")
_OLD_HEADING = re.compile(r"[\d,]+ lines? folded · [\d.]+ \w?B")
_OLD_SIDE_FILE = re.compile(r" · log in [^<\n]*\.nbquiet")


class Private(Exception):
    """The user chose that this cell's log is saved nowhere."""


def packed_outputs(
    notebook: Path, outputs: list[Saved], summary: Saved, notebook_format: int = 4
) -> list[Saved] | None:
    """The cell's new outputs, or None if it has all of its log already."""
    marker, markup = summary["metadata"]["nbquiet"], saved.html_of(summary)
    is_stale = bool(html.field_in(markup, "updated"))
    is_whole = any(html.field_in(markup, name) for name in ("log", "rest", "empty"))
    if is_whole and not is_stale:
        return None
    if marker.get("private"):
        raise Private
    if log := log_of(notebook, outputs, summary):
        return _with_log(outputs, summary, log, notebook_format)
    index = _journal_of(run_of(summary))
    has_script = marker["version"] == 1 or html.field_in(markup, "charts")
    if marker["version"] == 1 and not is_stale:  # only embed_kb keeps a small log out
        if packed.pack(whole_log(index), before_base64(EMBEDDED_KB * 1000), version=1):
            raise Private
    if has_script and not is_stale:
        return _with_log(outputs, summary, whole_log(index), notebook_format)
    return _replayed(outputs, run_of(summary), index, notebook_format)


def _journal_of(run: str) -> Index:
    try:
        index = index_of(CATALOG.find(run))
    except LookupError:
        raise InputError(f"the journal {run} is gone, or on another machine") from None
    reader = index.reader
    if reader.ending is None and reader.path and store.is_running(reader.path):
        raise InputError(f"the run {run} is still going")
    if reader.lost or reader.damage:
        raise InputError(
            f"the journal {run} lacks some of its lines; nbquiet log {run} has the rest"
        )
    if reader.text_bytes > LARGEST:
        raise InputError(f"the log {run} is over the limit of {LARGEST // 1_000_000} MB")
    return index


def _with_log(
    outputs: list[Saved], summary: Saved, log: PackedLog, notebook_format: int
) -> list[Saved]:
    """A finished summary stays as it is, but for where its log is."""
    if len(log.text) > LARGEST:
        raise InputError(
            f"the log {run_of(summary)} is over the limit of {LARGEST // 1_000_000} MB"
        )
    marker, bundle = summary["metadata"]["nbquiet"], saved.data_of(summary)
    field = f' data-log="{in_base64(packed.pack(log, version=marker["version"]) or b"")}"'
    new = []
    if marker["version"] == 1:  # its own script reads only that version
        bundle = {
            k: _OLD_HEADING.sub(rf"\g<0> · {IN_NOTEBOOK}", _OLD_SIDE_FILE.sub("", v), 1)
            for k, v in bundle.items()
        }
        bundle["text/html"] = bundle["text/html"].replace(
            ' data-log=""></nbquiet-', f"{field}></nbquiet-"
        )
    else:
        bundle = {kind: _HOME.sub(IN_NOTEBOOK, text, 1) for kind, text in bundle.items()}
        bundle.pop("text/latex", None)  # its lines are wrapped
        markup, opening = bundle["text/html"], '<div class="nbq-saved"'
        markup = markup.replace(html.field_in(markup, "advice"), escape(TRUST))
        if not any(
            (saved.marker_of(o) or {}).get("role") == "anchor"
            and "application/javascript" in saved.data_of(o)
            for o in outputs
        ):
            markup = markup.replace(html.field_in(markup, "script"), script().element, 1)
            new.append(
                saved.new_display(
                    script_bundle(), html.metadata(run_of(summary), role="anchor"), notebook_format
                )
            )
        bundle["text/html"] = markup.replace(opening, opening + field, 1)
    marker = marker | ({"side_file": ""} if "side_file" in marker else {})
    new.append(
        saved.new_display(bundle, {**summary["metadata"], "nbquiet": marker}, notebook_format)
    )
    return [each for output in outputs for each in (new if output is summary else [output])]


def _replayed(outputs: list[Saved], run: str, index: Index, notebook_format: int) -> list[Saved]:
    """The cell as it would have ended, with whatever it holds that the journal does not."""
    reader = index.reader
    keep = tuple(map(Rule, reader.header.get("keep", ())))
    settings = {name: reader.header.get(name, value) for name, value in vars(Rules()).items()}
    cell = Refolding(replace(Rules(**settings), keep=keep, mute=()), notebook_format)
    stored = as_last_updated(list(reader.outputs())[reader.cleared[1] :])
    _replay(cell, index, stored)
    cell.finish()
    log = whole_log(Index(cell.recording.journal.reader()), tracebacks=reader.tracebacks)
    summary = summarize(cell.recording)
    summary.run_id, ending = run, reader.ending
    summary.state = State.CUT_OFF if ending is None else State(ending.get("outcome", ""))
    summary.figures_advice = summary.figures_advice.replace(cell.recording.journal.id, run)
    if muted := index.muted:
        summary.muted = muted
        summary.remarks.append(f"{muted:,} muted")
        summary.rules = [
            f"A mute rule hides lines: {rule}" for rule in reader.header.get("mute", ())
        ]
    summary.remarks += ["nothing folded"] * (not summary.facts)
    streams = list(map(bytes, cell.recording.screen.sent))
    form = Saving(summary, log, streams=streams).best()
    known, lines = set(map(saved.checksum, stored)), saved.lines_as_read(log.text)
    known |= set(map(saved.checksum, cell.outputs))
    first = next(place for place, output in enumerate(outputs) if saved.marker_of(output))
    above, below = ([*_not_in(part, known, lines)] for part in (outputs[:first], outputs[first:]))
    return above + cell.with_summary(form, run) + below


def _replay(cell: Refolding, index: Index, stored: list[dict[str, Any]]) -> None:
    """Give it the unmuted lines and the outputs, in the order in which they came."""
    reader = index.reader
    waiting = deque(output for output in stored if not output.get("is_muted"))
    stops = [reader.cleared[0], *(output.get("line", 0) for output in stored)]

    def add_outputs(up_to: float) -> None:
        while waiting and waiting[0].get("line", 0) <= up_to:
            cell.add({k: v for k, v in waiting.popleft().items() if k not in ("line", "transient")})

    for number, stream, text in index.unmuted_runs(stops):
        if number < reader.cleared[0]:
            cell.recording.pass_by(stream, text)
            continue
        add_outputs(number)
        if stream != DISPLAY:
            cell.write(stream, decode(text))
        for line in decode(text).splitlines() if stream == DISPLAY and reader.version == 1 else ():
            cell.add({"output_type": "display_data", "data": {"text/plain": line}, "metadata": {}})
    add_outputs(math.inf)


def _not_in(outputs: list[Saved], known: set[int], lines: set[str]) -> Iterator[Saved]:
    for output in outputs:
        if stream := saved.stream_text(output):
            if text := saved.foreign_lines(stream[1], lines):
                yield {**output, "text": text.splitlines(keepends=True)}
        elif not saved.marker_of(output) and saved.checksum(output) not in known:
            yield output
