"""A cell's saved outputs, in notebook format 3 or 4."""

from __future__ import annotations

import json
import re
from typing import Any
from zlib import crc32

from ..core.labels import STREAMS
from ..text.terminal import encode, plain_text

Saved = dict[str, Any]
Step = dict[str, Any]  # of a recipe
_KINDS = {
    "text": "text/plain",
    "html": "text/html",
    "latex": "text/latex",
    "javascript": "application/javascript",
}


def joined(text: object) -> str | None:
    """A multi-line string, which notebooks save whole or as a list of lines."""
    try:
        return "".join(text) if isinstance(text, list) else text if isinstance(text, str) else None
    except TypeError:
        return None


def stream_text(output: Saved) -> tuple[int, str] | None:
    """A stream output's stream and text."""
    name, text = output.get("name", output.get("stream", "stdout")), output.get("text")
    if (
        output.get("output_type") != "stream"
        or name not in STREAMS[:2]
        or (text := joined(text)) is None
    ):
        return None
    return STREAMS.index(name), text


def traceback_of(output: Saved) -> list[str] | None:
    traceback = output.get("traceback")
    is_error = output.get("output_type") in ("error", "pyerr")
    return (
        traceback
        if is_error and isinstance(traceback, list) and joined(traceback) is not None
        else None
    )


def data_of(output: Saved) -> dict[str, Any]:
    """A display's data by MIME type, with text in one piece."""
    data = output.get("data")
    if data is None:  # format 3
        fields = output.keys() - {"output_type", "metadata", "prompt_number"}
        data = {_KINDS.get(name, name): output[name] for name in fields}
    if output.get("output_type") not in (
        "display_data",
        "execute_result",
        "pyout",
    ) or not isinstance(data, dict):
        return {}
    return {
        kind: joined(value) if kind.startswith("text/") else value for kind, value in data.items()
    }


def marker_of(output: object) -> dict[str, Any] | None:
    """The metadata of an output that nbquiet made."""
    metadata = output.get("metadata") if isinstance(output, dict) else None
    marker = metadata.get("nbquiet") if isinstance(metadata, dict) else None
    return marker if isinstance(marker, dict) else None


def with_text(output: Saved, text: str) -> Saved:
    """A display or a result that holds only this text."""
    lines = text.splitlines(keepends=True)
    if "data" in output:
        return {**output, "data": {"text/plain": lines}, "metadata": {}}
    return {name: value for name, value in output.items() if name not in _KINDS} | {"text": lines}


def new_stream(stream: int, text: str, notebook_format: int) -> Saved:
    lines = text.splitlines(keepends=True)
    if notebook_format == 3:
        return {"output_type": "stream", "stream": STREAMS[stream], "text": lines}
    return {"name": STREAMS[stream], "output_type": "stream", "text": lines}


def new_display(bundle: dict[str, str], metadata: dict[str, Any], notebook_format: int) -> Saved:
    data = {kind: bundle[kind].splitlines(keepends=True) for kind in sorted(bundle)}
    if notebook_format == 3:
        fields = {name: data[kind] for name, kind in _KINDS.items() if kind in data}
        return {**fields, "metadata": metadata, "output_type": "display_data"}
    return {"data": data, "metadata": metadata, "output_type": "display_data"}


def html_of(output: Saved) -> str:
    return data_of(output).get("text/html") or ""


def checksum(output: Saved) -> int:
    """Of what an output shows, which stays the same when a front end saves it again."""
    data = {kind: joined(value) or value for kind, value in data_of(output).items()}
    shown = {
        kind: value.strip() if isinstance(value, str) else value for kind, value in data.items()
    }
    return crc32(json.dumps([shown, traceback_of(output)], sort_keys=True).encode())


def text_checksum(text: str) -> list[int]:
    return [len(text), crc32(encode(text))]


def foreign_lines(text: str, log: set[str]) -> str:
    """Those lines of a stream that are neither in the `log` nor what stands for some of it."""
    lines = ((line, plain_text(encode(line)).strip()) for line in re.findall(r".*\n|.+", text))
    return "".join(
        line
        for line, said in lines
        if said and said not in log and "⋮" not in said and " … " not in said
    )


def lines_as_read(text: bytes) -> set[str]:
    return {plain_text(line).strip() for line in set(text.split(b"\n"))}
