"""The outputs that carry a hidden part. None is ever drawn, and exports leave them out.

A page can read only a script, so there the blocks are the comments of a function, which is never
called. Nothing in a comment needs an escape, or can break it, but a newline.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from nbquiet.notebook import outputs as saved
from nbquiet.notebook.outputs import Saved
from nbquiet.notebook.saving.hidden_part import saved_size
from nbquiet.unpatched import json
from nbquiet.view.script_bundle import script

MIME = "application/vnd.nbquiet+json"
_SCRIPT = "application/javascript"
# A carrier of this many bytes stays under 4 MB with its comment signs and the script.
_LARGEST = 3_400_000
_PART = re.compile(r"\{part: (\d+), log\(\) \{\n((?://.*\n)*)")

Bundle = dict[str, Any]


def split(blocks: Iterable[str]) -> Iterator[str]:
    """The text of each carrier."""
    parts: list[str] = []
    size = 0
    for block in filter(None, blocks):
        whole = saved_size(block)
        for part in [block] if whole < _LARGEST else re.findall(".*\n", block):
            size += (own := whole if part is block else saved_size(part))
            if parts and size > _LARGEST:
                yield "".join(parts)
                parts, size = [], own
            parts.append(part)
    if parts:
        yield "".join(parts)


def as_script(part: int, text: str, run_id: str) -> Bundle:
    """The first part brings the summary's script."""
    comments = chain.from_iterable(("//", line, "\n") for line in text.split("\n")[:-1])
    data = f"{{part: {part}, log() {{\n", *comments, "}}"
    return {"text/plain": "", _SCRIPT: script().hand_over(run_id, *data, with_script=not part)}


def size_of(scripts: list[Bundle]) -> int:
    """About how many bytes these carriers take in a file."""
    fields = len(json.dumps([{"text/plain": "", _SCRIPT: ""}] * len(scripts)))
    return fields + sum(saved_size(bundle[_SCRIPT], is_ascii=False) for bundle in scripts)


def as_data(part: int, text: str) -> Bundle:
    return {"text/plain": "", MIME: {"part": part, "log": text.split("\n")[:-1]}}


def slot_of(index: int, bundle: Bundle) -> str:
    return "anchor" if _SCRIPT in bundle and not index else f"log {index}"


def data_in(data: dict[str, Any]) -> dict[str, Any]:
    """Notebook format 3 has JSON as text."""
    value = data.get(MIME)
    with suppress(ValueError):
        value = value if (text := saved.joined(value)) is None else json.loads(text)
    return value if isinstance(value, dict) else {}


def parts_in(outputs: Iterable[Saved]) -> dict[int, str]:
    parts = {}
    for data in map(saved.data_of, outputs):
        if isinstance((own := data_in(data)).get("log"), list) and isinstance(
            own.get("part"), int | float
        ):
            parts[own["part"]] = "".join(f"{line}\n" for line in own["log"])
        elif match := _PART.search((saved.joined(data.get(_SCRIPT)) or "").replace("\r\n", "\n")):
            parts[int(match[1])] = re.sub("(?m)^//", "", match[2])
    return parts
