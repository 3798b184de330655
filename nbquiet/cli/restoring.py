"""Undoes `cleaning` for one cell, and keeps whatever has been added to its outputs since."""

from __future__ import annotations

from itertools import accumulate, pairwise
from pathlib import Path

from ..core.labels import stream_of
from ..journal.packed import PackedLog
from ..text.terminal import decode
from ..view.summary import plural
from . import outputs as saved
from .files import InputError
from .outputs import Saved, Step
from .reading import log_of


def original_outputs(
    notebook: Path, outputs: list[Saved], summary: Saved
) -> tuple[list[Saved], str]:
    """The outputs from before a summary was made, and what is wrong with them, if anything."""
    run = summary["metadata"]["nbquiet"]["run"]
    if (log := log_of(notebook, outputs, summary)) is None:
        raise InputError(f"the log {run} has been removed from its summary")
    outputs = [output for output in outputs if isinstance(output, dict)]
    is_ours = [(saved.marker_of(o) or {}).get("run") in (run, "") for o in outputs]
    others = {
        place: output
        for place, output in enumerate(outputs)
        if not is_ours[place] and not saved.stream_text(output)
    }
    try:
        original, missing = _cook(log, others)
        added = others | _added_text(outputs, log)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"the log {run} is damaged (its recipe cannot be followed)") from None
    first = next(place for place in range(len(outputs)) if added.get(place) is not outputs[place])
    before, after = (
        [added[p] for p in sorted(added) if (p < first) == side] for side in (True, False)
    )
    problem = f"{plural(missing, 'output')} that it showed had been removed or changed" * bool(
        missing
    )
    return before + original + after, problem


def _cook(log: PackedLog, others: dict[int, Saved]) -> tuple[list[Saved], int]:
    """Follow the recipe, taking what it made out of `others`. Also says how many are missing."""
    lines: list[list[bytes]] = [[], [], [], []]
    for label, line in log.lines():
        lines[stream_of(label)].append(line)
    texts, done = [decode(b"".join(own)) for own in lines[:2]], [0, 0]
    places, checksums = list(others), {place: saved.checksum(o) for place, o in others.items()}
    original: list[Saved | None] = []
    for step in log.header["recipe"]:
        if "stream" in step:
            stream, start = step["stream"], done[step["stream"]]
            done[stream] += step["length"]
            text = _in_form(texts[stream][start : done[stream]], step["form"])
            original.append({**step["output"], "text": text})
            continue
        if "stayed" in step:  # version 1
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
        while own := next((m for m in made if m and saved.text_checksum(text[: m[0]]) == m), None):
            made.remove(own)
            text = text[own[0] :]
        texts[place] = text
    if made:  # some were changed, or their checksums are not known
        known = saved.lines_as_read(log.text)
        texts = {place: saved.foreign_lines(text, known) for place, text in texts.items()}
    return {
        place: outputs[place]
        if text == saved.joined(outputs[place]["text"])
        else {**outputs[place], "text": text.splitlines(keepends=True)}
        for place, text in texts.items()
        if text
    }


def _in_form(text: str, form: str | list[int]) -> str | list[str]:
    if isinstance(form, list):
        return [text[start:stop] for start, stop in pairwise(accumulate(form, initial=0))]
    return text.splitlines(keepends=True) if form == "lines" else text
