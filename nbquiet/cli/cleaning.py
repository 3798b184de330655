"""Folds one cell's saved outputs, and packs what `restoring` needs to give them back.

The packed log holds the text. Its header holds a *recipe*, with a step for each original
output: a stream's length and form, a reference to an output that stayed, or the output itself.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable

from ..core.records import Output
from ..core.rules import Rules
from ..journal import packed
from ..journal.index import Index
from ..view.embedding import whole_log
from ..view.saving import MOST_GROWTH, Saving
from ..view.summary import summarize
from . import outputs as saved
from .outputs import Saved, Step
from .refolding import Refolding
from .sidefile import SideFile

_WORTH_THINNING = 50_000  # bytes of progress frames; the summary that replaces them has a size too


def fold_outputs(
    outputs: object,
    rules: Rules,
    side_file: SideFile | None = None,
    *,
    notebook_format: int = 4,
    with_script: bool = True,
    advance: Callable[[int], object] = int,
) -> list[Saved] | None:
    """The folded outputs, or None if there is nothing to fold. `advance` hears of progress.

    Without a side file, the log is saved in the summary, whatever its size.
    """
    if not isinstance(outputs, list) or not all(
        isinstance(o, dict) and not saved.marker_of(o) for o in outputs
    ):
        return None
    cell, steps = Refolding(rules, notebook_format), list[Step | Output]()
    for output in outputs:
        if stream := saved.stream_text(output):
            steps.append(_stream_step(output, *stream))
            cell.write(*stream, advance)
        else:
            steps.append(cell.add(output))
    cell.finish()
    if not (saving := _saving(cell, steps)):
        return None
    summary, whole = saving.summary, saving.log
    assert whole
    log = packed.pack(whole) or b""
    summary.run_id, name = "c" + hashlib.sha256(log).hexdigest()[:16], ""  # the same every time
    if side_file and (name := side_file.take_if_large(summary.run_id, log)):
        saving.log, summary.home = None, "log in a side file"
        summary.advice = f"To read all its lines, run nbquiet log {summary.run_id} beside {name}."
    saving.with_script = with_script
    folded = cell.with_summary(saving.best(), summary.run_id, cleaned=True, side_file=name)
    if any(isinstance(step, dict) and step["form"] == "string" for step in steps):
        for data in (output.get("data", {}) for output in folded if saved.marker_of(output)):
            data.update({kind: "".join(lines) for kind, lines in data.items()})
    is_small = len(whole.text) < 1_000_000
    grows = is_small and len(json.dumps(folded)) > len(json.dumps(outputs)) + MOST_GROWTH
    return None if grows else folded


def _saving(cell: Refolding, steps: list[Step | Output]) -> Saving | None:
    recording = cell.recording
    streams = list(map(bytes, recording.screen.sent))
    texts = [stream[1] for output in cell.outputs if (stream := saved.stream_text(output))]
    thinned = recording.journal.text_bytes - sum(map(len, texts))
    if not recording.screen.has_summary:
        if not (recording.has_traceback or (recording.is_thinned and thinned >= _WORTH_THINNING)):
            return None
    index, summary = Index(recording.journal.reader()), summarize(recording)
    recipe = [step if isinstance(step, dict) else _output_step(step, cell) for step in steps]
    made = list(map(saved.text_checksum, texts))
    log = whole_log(index, recipe=recipe, made=made, tracebacks=index.reader.tracebacks)
    if not summary.folds:
        summary.remarks.append(
            "Traceback folded" if recording.has_traceback else "Progress frames thinned"
        )
    if summary.figures:
        summary.figures_advice = "nbquiet restore gives them back."
    hidden = [step["output"] for step in recipe if "output" in step and "stream" not in step]
    hidden_bytes = len(json.dumps(hidden)) + max(0, thinned - summary.size)
    return Saving(summary, log, streams=streams, hidden_bytes=hidden_bytes)


def _stream_step(output: Saved, stream: int, text: str) -> Step:
    form = output["text"]
    if isinstance(form, list):
        form = "lines" if form == text.splitlines(keepends=True) else list(map(len, form))
    else:
        form = "string"
    return {"stream": stream, "length": len(text), "form": form, "output": {**output, "text": None}}


def _output_step(output: Output, cell: Refolding) -> Step:
    """`shown` finds what stands for it in the cell, wherever that has moved."""
    if (shown := cell.shown.get(output)) is None:
        return {"output": output.source}
    return {"shown": saved.checksum(shown)} | (
        {"output": output.source} if output.is_shortened else {}
    )
