"""Reads a cell's log back out of a notebook, and undoes `cleaning`."""

from __future__ import annotations

from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from ..catalog import CATALOG
from ..folding.labels import DISPLAY, HIDDEN, MUTED, stream_of
from ..folding.terminal import decode
from ..journal import packed
from ..view import html
from . import outputs as saved
from .files import InputError
from .outputs import Output
from .sidefile import read_log


def summary_in(cell: dict[str, Any]) -> Output | None:
    """The cell's summary, whether a kernel or `clean` made it."""
    outputs = cell.get("outputs")
    for output in reversed(outputs) if isinstance(outputs, list) else ():
        if (marker := saved.marker_of(output)) and marker.get("run"):
            if not isinstance(marker.get("version"), int) or marker["version"] > html.VERSION:
                raise InputError("folded by a newer nbquiet; upgrade to read it")
            return dict(output)
    return None


def log_text(notebook: Path, summary: Output) -> str:
    log = _log_of(notebook, summary)
    if log is None:  # a kernel made this summary, and its log was too large to embed
        try:
            return CATALOG.find(str(summary["metadata"]["nbquiet"]["run"])).text()
        except LookupError:
            raise InputError(
                "its log is neither in the notebook nor among this machine's journals"
            ) from None
    has_displays = any(stream_of(label) == DISPLAY and label & HIDDEN for label in set(log.labels))
    lines = (
        line
        for label, line in log.lines()
        if not label & MUTED and (has_displays or stream_of(label) != DISPLAY)
    )
    return decode(b"".join(lines)) + "".join(
        f"{text}\n" for text in log.header.get("tracebacks", ())
    )


def original_outputs(notebook: Path, cell: dict[str, Any]) -> list[Output] | None:
    """The outputs that the cell had before `clean`, or None if it was not cleaned."""
    summary = summary_in(cell)
    if summary is None or not summary["metadata"]["nbquiet"].get("cleaned"):
        return None
    log = _log_of(notebook, summary)
    if log is None:
        raise InputError("the packed log has been removed from its summary")
    lines: list[list[bytes]] = [[], [], [], []]
    for label, line in log.lines():
        lines[stream_of(label)].append(line)
    texts, places = [decode(b"".join(own)) for own in lines], [0, 0]
    stayed = [o for o in cell["outputs"] if not saved.marker_of(o) and not saved.stream_of(o)]
    outputs = []
    try:
        for step in log.header["recipe"]:
            if "stream" in step:
                stream, start = step["stream"], places[step["stream"]]
                places[stream] += step["length"]
                outputs.append(
                    {
                        **step["output"],
                        "text": _in_form(texts[stream][start : places[stream]], step["form"]),
                    }
                )
            else:
                outputs.append(stayed[step["stayed"]] if "stayed" in step else step["output"])
    except (LookupError, TypeError):
        raise InputError("its outputs were edited after it was cleaned") from None
    if places != [len(text) for text in texts[:2]]:
        raise InputError("the packed log is damaged (its text has the wrong length)")
    return outputs


def _log_of(notebook: Path, summary: Output) -> packed.PackedLog | None:
    marker = summary["metadata"]["nbquiet"]
    if marker.get("side_file"):
        return packed.unpack(read_log(notebook, str(marker["side_file"]), str(marker["run"])))
    log = html.packed_log_in(saved.data_of(summary).get("text/html") or "")
    return packed.unpack(log) if log else None


def _in_form(text: str, form: str | list[int]) -> str | list[str]:
    if isinstance(form, list):
        return [text[start:stop] for start, stop in pairwise(accumulate(form, initial=0))]
    return text.splitlines(keepends=True) if form == "lines" else text
