"""`nbquiet clean` for one cell: folds the outputs that a file holds."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nbquiet.core.rules import Rules
from nbquiet.core.summary import Summary
from nbquiet.notebook import outputs as saved
from nbquiet.notebook.file.safe_writing import InputError
from nbquiet.notebook.file.side_file import LARGEST_EMBEDDED, LARGEST_LOG, SideFile
from nbquiet.notebook.offline_cell import OfflineCell
from nbquiet.notebook.outputs import Saved
from nbquiet.notebook.restore import stock_outputs
from nbquiet.notebook.saved_cell import SavedCell
from nbquiet.notebook.saving.forms import MOST_GROWTH, SHARE_OF_GROWTH, FormChooser
from nbquiet.notebook.saving.hidden_part import Copies
from nbquiet.text.terminal import encode
from nbquiet.unpatched import json

# Thinning must save this many bytes of frames, since a summary has a size too.
_WORTH_THINNING = 50_000
_HARMLESS = 1_000_000  # A cell of more bytes is folded even if it grows, since it may crash a tab.


def fold_outputs(
    outputs: object,
    rules: Rules,
    side_file: SideFile | None = None,
    *,
    with_script: bool = True,
    advance: Callable[[int], object] = int,
) -> list[Saved] | None:
    """The folded outputs, or None if there is nothing to fold. `advance` hears of progress.

    Without a side file, the notebook holds the hidden part, whatever its size.
    """
    if not isinstance(outputs, list) or not all(
        isinstance(o, dict) and not saved.marker_of(o) for o in outputs
    ):
        return None
    cell = OfflineCell(outputs, rules, advance)
    if (summary := _summary_of(cell)) is None:
        return None
    if cell.recording.journal.text_bytes > LARGEST_LOG:
        raise InputError(f"its output is over the limit of {LARGEST_LOG / 1e9:g} GB")
    hidden = cell.hidden(summary)
    log = hidden.log(Copies.ALL)
    text = "".join([*hidden.blocks(log), hidden.index_block(log)])
    # The id is the same every time. A secret scanner would take one of only hex digits for a key.
    summary = replace(summary, run_id="n" + hashlib.sha256(text.encode()).hexdigest()[:16])
    marks: dict[str, Any] = {"cleaned": True} | ({"strict": True} if rules.strict else {})
    size = cell.recording.journal.text_bytes
    if side_file and side_file.is_for(min(len(text), log.stock_size + hidden.outputs.size), size):
        side_file.logs[summary.run_id] = text
        summary = summary if summary.facts else summary.with_remark("Output thinned")
        form, marks["side_file"] = (
            FormChooser(summary).beside(side_file.path.name),
            side_file.path.name,
        )
    else:
        form = FormChooser(summary, with_script=with_script).with_log(hidden, log)
    folded = cell.with_summary(form, summary.run_id, **marks)
    # The file has each text as one string, so the new outputs do too.
    if any(isinstance(output.get("text"), str) for output in outputs):
        for output in folded:
            _join_lines(output)
    return None if size < _HARMLESS and _grows(outputs, folded) else folded


def moved_out(cell: SavedCell, rules: Rules, side_file: SideFile) -> list[Saved] | None:
    """A cell that a kernel saved with a large hidden part, with that part in the side file."""
    if cell.is_legacy or cell.is_running or cell.marker.keys() & {"cleaned", "packed", "private"}:
        return None
    own = [output for output in cell.outputs if saved.run_of(output) == cell.run]
    if _size_in_a_file(own) <= LARGEST_EMBEDDED or not cell.hidden.recipe:
        return None
    outputs, problem = stock_outputs(cell)
    folded = None if problem else fold_outputs(outputs, rules, side_file)
    is_moved = any("side_file" in (saved.marker_of(output) or ()) for output in folded or ())
    return folded if is_moved else None


def _summary_of(cell: OfflineCell) -> Summary | None:
    """The cell's summary, or None if folding is not worth it."""
    recording = cell.recording
    if recording.status().has_summary or any(saved.run_of(o) == "" for o in cell.outputs):
        return recording.summary()
    shown = sum(len(stream[1]) for output in cell.outputs if (stream := saved.stream_text(output)))
    is_thinned = recording.is_thinned and recording.journal.text_bytes - shown >= _WORTH_THINNING
    return recording.summary().with_remark("Progress frames thinned") if is_thinned else None


def _join_lines(output: Saved) -> None:
    """Make one string of each text, if nbquiet has made the output."""
    if stream := saved.stream_text(output):
        output["text"] = stream[1]
    elif saved.marker_of(output):
        data = output.get("data", {})
        data.update({kind: "".join(v) for kind, v in data.items() if isinstance(v, list)})


def _grows(before: list[Saved], after: list[Saved]) -> bool:
    old, new = _size_in_a_file(before), _size_in_a_file(after)
    return old < _HARMLESS and new > old + max(MOST_GROWTH, old * SHARE_OF_GROWTH)


def _size_in_a_file(outputs: list[Saved]) -> int:
    return len(encode(json.dumps([[[outputs]]], indent=1, ensure_ascii=False)))
