"""Reads the HTML and the carriers of version 3."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from typing import Any

from nbquiet.notebook import full_traceback
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import encode

OTHERS = ""  # The list with this key has the lines of the groups that have no row.
_MIME, _SCRIPT = "application/vnd.nbquiet+json", "application/javascript"
_PART = re.compile(r"\{part: (\d+), log\(\) \{\n((?://.*\n)*)")
_RUN = re.compile(r'createElement\("nbquiet-\w+"\),\{run:"(\w+)",saved:')
_LIST = re.compile(r'(?s)<div class="nbq-list"[^<>]*>(.*?)</div>')
_COMMENT = re.compile(r"(?s)<!--(.*?)-->|<!([^<>]*)>")
_REFERENCE = re.compile(r"&(?:(amp)|(lt)|#(\d{1,5}));")


def marker_of(output: object) -> dict[str, Any]:
    """The metadata of an output of versions 1 to 3. Where a tool has emptied it, the content tells."""
    if marker := saved.marker_of(output):
        return marker if marker.get("version") in (0, 1, 2, 3) else {}
    if not isinstance(output, dict):
        return {}
    data, markup = saved.data_of(output), saved.html_of(output)
    if "data-version=" in markup[:200]:
        return {}
    script = _RUN.search(saved.joined(data.get(_SCRIPT)) or "")
    run = script[1] if script else field_in(markup, "run") if "nbq-snapshot" in markup else ""
    if "log in " in markup and not data_in(data) and run.startswith("n"):
        return {"version": 3, "run": run, "cleaned": True, "side_file": "-"}
    is_old = run or _MIME in data or markup.startswith('<div class="nbq-traceback')
    return {"version": 3, "run": run} if is_old else {}


def run_of(output: object) -> str | None:
    """The run that one of nbquiet's outputs belongs to, which is "" for a traceback or a blank."""
    return str(marker.get("run", "")) if (marker := marker_of(output)) else None


def field_in(snapshot: str, name: str) -> str:
    """Captured text cannot begin a tag, so it cannot pass for this."""
    tag = rf'<(?:div class="nbq-saved"|nbquiet-\w+)[^<>]*? data-{name}="([^"]*)"'
    match = re.search(tag, re.sub(r"(?s)<!--.*?-->", "", snapshot))
    return match[1] if match else ""


def blocks_in(running: str) -> str:
    return running.partition("<!--")[2].partition("-->")[0]


def data_in(data: dict[str, Any]) -> dict[str, Any]:
    """Notebook format 3 has JSON as text."""
    value = data.get(_MIME)
    with suppress(ValueError):
        value = value if (text := saved.joined(value)) is None else json.loads(text)
    return value if isinstance(value, dict) else {}


def parts_in(outputs: Iterable[Saved]) -> dict[int, str]:
    parts = {}
    for data in map(saved.data_of, outputs):
        own = data_in(data)
        if isinstance(own.get("log"), list) and isinstance(own.get("part"), int | float):
            parts[own["part"]] = "".join(f"{line}\n" for line in own["log"])
        elif match := _PART.search((saved.joined(data.get(_SCRIPT)) or "").replace("\r\n", "\n")):
            parts[int(match[1])] = re.sub("(?m)^//", "", match[2])
    return parts


def list_of(number: int, row: str, rows: Container[str], turns: Sequence[int]) -> str:
    """The key of the list that has a hidden line: that of its turn, or else that of its row."""
    if at := bisect_right(turns, number):
        return f"turn {turns[at - 1]}"
    return row if row in rows else OTHERS


def lists_in(markup: str) -> list[list[bytes]]:
    """The lines of each list, exactly as they were written."""
    texts = (_exact_text(text.replace("\r\n", "\n")) for text in _LIST.findall(markup))
    return [encode(text).split(b"\n") for text in texts]


def _exact_text(markup: str) -> str:
    pieces = _COMMENT.split(markup)
    pieces[2::3] = (code and f"\x1b[{code}" for code in pieces[2::3])
    return "".join(_REFERENCE.sub(_character, piece) for piece in pieces if piece)


def _character(reference: re.Match[str]) -> str:
    return "&" if reference[1] else "<" if reference[2] else chr(int(reference[3]))


def unfolded(outputs: list[Saved]) -> list[Saved]:
    """The same outputs, with each folded traceback whole again."""
    return full_traceback.unfolded(outputs, _traceback_in)


def _traceback_in(output: Saved) -> tuple[list[bytes] | None, str]:
    entries = str(data_in(saved.data_of(output)).get("traceback", ""))
    return next(iter(lists_in(saved.html_of(output))), None), entries
