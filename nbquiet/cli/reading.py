"""Finds a cell's summaries in a notebook, and reads their logs."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from ..catalog import CATALOG
from ..core.labels import MUTED, stream_of, streams_of_run
from ..journal import packed
from ..journal.format import JournalError
from ..journal.packed import PackedLog
from ..text.terminal import decode, encode
from ..view import html
from ..view.lending import take_back
from . import outputs as saved
from .files import InputError
from .outputs import Saved
from .sidefile import read_log


def summaries_in(cell: dict[str, Any]) -> list[Saved]:
    """A cell's summary, whether a kernel or `clean` made it. Only an edit gives it several."""
    outputs, found = cell.get("outputs"), {}
    for output in outputs if isinstance(outputs, list) else ():
        if (marker := saved.marker_of(output)) and marker.get("run"):
            if marker.get("version") not in range(html.VERSION + 1):
                raise InputError("folded by a newer nbquiet; upgrade to read it")
            if "nbq-snapshot" in saved.html_of(output):
                found[str(marker["run"])] = output
    return list(found.values())


def run_of(summary: Saved) -> str:
    return str(summary["metadata"]["nbquiet"]["run"])


def log_text(notebook: Path, outputs: list[Saved], summary: Saved) -> str:
    if log := log_of(notebook, outputs, summary):
        return text_of(log)
    try:  # a kernel made this summary, and its log was too large to embed
        return CATALOG.find(run_of(summary)).text()
    except LookupError:
        raise InputError(
            f"the log {run_of(summary)} is neither in the notebook nor among this machine's journals"
        ) from None


def text_of(log: PackedLog) -> str:
    streams = streams_of_run(set(log.labels))
    lines = (
        line for label, line in log.lines() if stream_of(label) in streams and not label & MUTED
    )
    tracebacks = log.header.get("tracebacks", ())
    return decode(b"".join(lines)) + "".join(f"{text}\n" for text in tracebacks)


def log_of(notebook: Path, outputs: list[Saved], summary: Saved) -> PackedLog | None:
    """A summary's log, if it travels with the notebook."""
    markup, side_file = saved.html_of(summary), summary["metadata"]["nbquiet"].get("side_file")
    if log := html.bytes_in(markup, "log"):
        return packed.unpack(log)
    if rest := html.bytes_in(markup, "rest"):
        return _from_plain_text(packed.unpack(rest), html.lists_in(markup), outputs)
    return packed.unpack(read_log(notebook, str(side_file), run_of(summary))) if side_file else None


def _from_plain_text(rest: PackedLog, lists: list[list[str]], outputs: list[Saved]) -> PackedLog:
    found = [text for o in outputs if isinstance(o, dict) and (text := saved.stream_text(o))]
    streams = [[encode(text) for own, text in found if own == stream] for stream in (0, 1)]
    with suppress(JournalError):
        return take_back(rest, lists, [b"".join(texts) for texts in streams])
    return take_back(rest, lists, [b"\n".join(texts) for texts in streams])  # one was added
