"""Finds a cell's summary in a notebook, and reads its log."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..catalog import CATALOG
from ..core.labels import MUTED, stream_of, streams_of_run
from ..journal import packed
from ..text.terminal import decode
from ..view import html
from . import outputs as saved
from .files import InputError
from .outputs import Saved
from .sidefile import read_log


def summary_in(cell: dict[str, Any]) -> Saved | None:
    """The cell's summary, whether a kernel or `clean` made it."""
    outputs = cell.get("outputs")
    for output in reversed(outputs) if isinstance(outputs, list) else ():
        if (marker := saved.marker_of(output)) and marker.get("run"):
            if not isinstance(marker.get("version"), int) or marker["version"] > html.VERSION:
                raise InputError("folded by a newer nbquiet; upgrade to read it")
            return dict(output)
    return None


def log_text(notebook: Path, summary: Saved) -> str:
    log = log_of(notebook, summary)
    if log is None:  # a kernel made this summary, and its log was too large to embed
        try:
            return CATALOG.find(str(summary["metadata"]["nbquiet"]["run"])).text()
        except LookupError:
            raise InputError(
                "its log is neither in the notebook nor among this machine's journals"
            ) from None
    streams = streams_of_run(set(log.labels))
    lines = (
        line for label, line in log.lines() if stream_of(label) in streams and not label & MUTED
    )
    return decode(b"".join(lines)) + "".join(
        f"{text}\n" for text in log.header.get("tracebacks", ())
    )


def log_of(notebook: Path, summary: Saved) -> packed.PackedLog | None:
    marker = summary["metadata"]["nbquiet"]
    if marker.get("side_file"):
        return packed.unpack(read_log(notebook, str(marker["side_file"]), str(marker["run"])))
    log = html.packed_log_in(saved.data_of(summary).get("text/html") or "")
    return packed.unpack(log) if log else None
