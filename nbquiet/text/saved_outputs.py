"""A cell's saved outputs, in notebook format 3 or 4."""

from __future__ import annotations

from typing import Any

Saved = dict[str, Any]
Bundle = dict[str, Any]  # A display has this as its data.
_STREAMS = ("stdout", "stderr")
_FIELDS = ("data", "ename", "evalue", "execution_count", "metadata", "traceback")
_KINDS = {
    "text": "text/plain",
    "html": "text/html",
    "latex": "text/latex",
    "javascript": "application/javascript",
}


def of(kind: str, content: dict[str, Any]) -> Saved:
    """A message of this kind, as a notebook has it."""
    content = {"metadata": {}, **content} if "data" in content else content
    return {name: content[name] for name in _FIELDS if name in content} | {"output_type": kind}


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
        or name not in _STREAMS
        or (text := joined(text)) is None
    ):
        return None
    return _STREAMS.index(name), text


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
    if data is None:  # Notebook format 3 has the data beside the other fields.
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


def is_stream_fields(output: Saved | None) -> bool:
    """Whether it is what `clean` keeps of a stream output beside its text."""
    return bool(
        output and output.get("output_type") == "stream" and "form" in _mapping(output, "text")
    )


def _mapping(output: Saved, name: str) -> dict[str, Any]:
    value = output.get(name)
    return value if isinstance(value, dict) else {}


def new_stream(stream: int, text: str) -> Saved:
    return {
        "name": _STREAMS[stream],
        "output_type": "stream",
        "text": text.splitlines(keepends=True),
    }


def new_display(bundle: dict[str, Any], metadata: dict[str, Any]) -> Saved:
    data = {
        kind: value.splitlines(keepends=True) if isinstance(value, str) else value
        for kind, value in sorted(bundle.items())
    }
    return {"data": data, "metadata": metadata, "output_type": "display_data"}


def in_format_3(output: Saved) -> Saved:
    """An output that `new_stream` or `new_display` has made, as notebook format 3 has it."""
    if output.keys() == {"name", "output_type", "text"}:
        return {"output_type": "stream", "stream": output["name"], "text": output["text"]}
    if not (marker_of(output) and "data" in output):
        return output
    names = {kind: name for name, kind in _KINDS.items()}
    values = {names.get(kind, kind): value for kind, value in output["data"].items()}
    return {**values, "metadata": output["metadata"], "output_type": "display_data"}


def html_of(output: Saved) -> str:
    return data_of(output).get("text/html") or ""
