"""Undoes version 1 or 2 of `clean` for one cell, and keeps whatever has been added to it since.

The packed log's header holds a *recipe*, with a step for each original output: a stream's length
and form, a reference to an output that stayed, or the output itself.
"""

from __future__ import annotations

import json
from typing import Any
from zlib import crc32

from nbquiet.core.line_labels import stream_of
from nbquiet.notebook.legacy.later_additions import without_lines_of
from nbquiet.notebook.legacy.saved_log import PackedLog, log_of
from nbquiet.notebook.legacy.version3 import markup
from nbquiet.notebook.legacy.version3.saved_cell import SavedCell
from nbquiet.notebook.safe_writing import InputError
from nbquiet.packed_log.records import in_form
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.shortening import plural
from nbquiet.text.terminal import decode, encode

Step = dict[str, Any]


def original_outputs(cell: SavedCell) -> tuple[list[Saved], str]:
    """The outputs from before a summary was made, and what is wrong with them, if anything."""
    run, outputs = cell.run, cell.outputs
    if (log := log_of(cell)) is None:
        raise InputError(f"the log {run} has been removed from its summary")
    outputs = [output for output in outputs if isinstance(output, dict)]
    is_ours = [markup.run_of(o) in (run, "") for o in outputs]
    others = {
        place: output
        for place, output in enumerate(outputs)
        if not is_ours[place] and not saved.stream_text(output)
    }
    try:
        original, missing = _rebuild(log, others)
        added = others | _added_text(outputs, log)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"the log {run} is damaged (its recipe cannot be followed)") from None
    first = next(place for place in range(len(outputs)) if added.get(place) is not outputs[place])
    before, after = (
        [added[p] for p in sorted(added) if (p < first) == side] for side in (True, False)
    )
    problem = f"{plural(missing, 'output')} that it showed had been removed or changed"
    return before + original + after, problem if missing else ""


def _rebuild(log: PackedLog, others: dict[int, Saved]) -> tuple[list[Saved], int]:
    """Follow the recipe, taking what it made out of `others`. Also says how many are missing."""
    lines: list[list[bytes]] = [[], [], [], []]
    for label, line in log.lines():
        lines[stream_of(label)].append(line)
    texts, done = [decode(b"".join(own)) for own in lines[:2]], [0, 0]
    places, checksums = list(others), {place: _checksum(o) for place, o in others.items()}
    original: list[Saved | None] = []
    for step in log.header["recipe"]:
        if "stream" in step:
            stream, start = step["stream"], done[step["stream"]]
            done[stream] += step["length"]
            form = step["form"] if isinstance(step["form"], list) else int(step["form"] == "lines")
            text = in_form(texts[stream][start : done[stream]], form)
            original.append({**step["output"], "text": text})
            continue
        if "stayed" in step:  # Only version 1 has such steps.
            place = next(iter(places[step["stayed"] :]), -1)
        else:
            place = next((p for p in others if _stands_for(step, others[p], checksums[p], log)), -1)
        shown = others.pop(place, None)
        original.append(step.get("output", shown))
    if done != [len(text) for text in texts]:
        raise ValueError("its text has the wrong length")
    return [output for output in original if output is not None], original.count(None)


def _stands_for(step: Step, output: Saved, checksum: int, log: PackedLog) -> bool:
    if log.header["version"] > 1:
        return step.get("shown") == checksum
    return "traceback" in output and {**step["output"], "traceback": 0} == {
        **output,
        "traceback": 0,
    }


def _added_text(outputs: list[Saved], log: PackedLog) -> dict[int, Saved]:
    """The streams, or the parts of them, that `clean` did not make."""
    made, texts = list(log.header.get("made", [None])), {}
    for place, output in enumerate(outputs):
        text = (saved.stream_text(output) or (0, ""))[1]
        # A front end joins neighbours when it saves.
        while own := next((m for m in made if m and _text_checksum(text[: m[0]]) == m), None):
            made.remove(own)
            text = text[own[0] :]
        texts[place] = text
    if made:  # Some of the streams were changed, or their checksums are not known.
        texts = without_lines_of([decode(log.text)], texts)
    return {
        place: outputs[place]
        if text == saved.joined(outputs[place]["text"])
        else {**outputs[place], "text": text.splitlines(keepends=True)}
        for place, text in texts.items()
        if text
    }


def _text_checksum(text: str) -> list[int]:
    return [len(text), crc32(encode(text))]


def _checksum(output: Saved) -> int:
    """A checksum of what an output shows. It stays the same when a front end saves the output again."""
    data = {kind: saved.joined(value) or value for kind, value in saved.data_of(output).items()}
    shown = {k: value.strip() if isinstance(value, str) else value for k, value in data.items()}
    return crc32(json.dumps([shown, saved.traceback_of(output)], sort_keys=True).encode())
