"""Undoes `cleaning` for one cell."""

from __future__ import annotations

from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from ..core.labels import stream_of
from ..text.terminal import decode
from . import outputs as saved
from .files import InputError
from .outputs import Saved
from .reading import log_of, summary_in


def original_outputs(notebook: Path, cell: dict[str, Any]) -> list[Saved] | None:
    """The outputs that the cell had before `clean`, or None if it was not cleaned."""
    summary = summary_in(cell)
    if summary is None or not summary["metadata"]["nbquiet"].get("cleaned"):
        return None
    log = log_of(notebook, summary)
    if log is None:
        raise InputError("the packed log has been removed from its summary")
    lines: list[list[bytes]] = [[], [], [], []]
    for label, line in log.lines():
        lines[stream_of(label)].append(line)
    texts, places = [decode(b"".join(own)) for own in lines], [0, 0]
    stayed = [o for o in cell["outputs"] if not saved.marker_of(o) and not saved.stream_text(o)]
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


def _in_form(text: str, form: str | list[int]) -> str | list[str]:
    if isinstance(form, list):
        return [text[start:stop] for start, stop in pairwise(accumulate(form, initial=0))]
    return text.splitlines(keepends=True) if form == "lines" else text
