"""`nbquiet clean` for one cell: folds the outputs that a file holds."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace

from nbquiet.core.rules import Rules
from nbquiet.core.summary import Summary
from nbquiet.notebook import carriers
from nbquiet.notebook.file.safe_writing import InputError
from nbquiet.notebook.file.side_file import LARGEST_EMBEDDED, LARGEST_LOG, SideFile
from nbquiet.notebook.folded_cells import FoldedCell
from nbquiet.notebook.forms import Form, name_of
from nbquiet.notebook.offline_cell import OfflineCell
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.view import html

# Thinning must save this many bytes of frames, since a summary has a size too.
_WORTH_THINNING = 50_000


def fold_outputs(
    outputs: object,
    rules: Rules,
    side_file: SideFile | None = None,
    advance: Callable[[int], object] = int,
    **fields: str,
) -> list[Saved] | None:
    """The folded outputs, or None if there is nothing to fold. `advance` hears of progress.

    Without a side file, the notebook holds the hidden part, whatever its size.
    """
    if not isinstance(outputs, list) or not all(
        isinstance(o, dict) and not (saved.marker_of(o) or carriers.is_own(o)) for o in outputs
    ):
        return None
    cell = OfflineCell(outputs, rules, advance)
    if (summary := _summary_of(cell)) is None:
        return None
    if (size := cell.recording.journal.text_bytes) > LARGEST_LOG:
        raise InputError(f"its output is over the limit of {LARGEST_LOG / 1e9:g} GB")
    form = cell.form(summary)
    fields |= {"cleaned": "true", "strict": "true" * rules.strict}
    text = "".join(block.text for carrier in form.carriers for block in carrier)
    if side_file and text and side_file.is_for(len(text), size):
        side_file.logs[name := name_of(text)] = text
        form = Form(_beside(replace(summary, run_id=name), side_file.path.name))
        fields["side-file"] = side_file.path.name
    folded = cell.with_summary(form, **fields)
    # The file has each text as one string, so the new outputs do too.
    if any(isinstance(output.get("text"), str) for output in outputs):
        for output in folded:
            _join_lines(output)
    return folded


def moved_out(cell: FoldedCell, rules: Rules, side_file: SideFile) -> list[Saved] | None:
    """A cell that a kernel saved with a large hidden part, with that part in the side file."""
    if cell.why_not_restored or cell.fields.keys() & {"cleaned", "packed", "updated"}:
        return None
    if len(json.dumps(cell.own)) <= LARGEST_EMBEDDED or not cell.is_whole:
        return None
    outputs, problem = cell.restored()
    folded = None if problem else fold_outputs(outputs, rules, side_file)
    is_moved = any("side-file" in html.fields_in(saved.html_of(each)) for each in folded or ())
    return folded if is_moved else None


def _summary_of(cell: OfflineCell) -> Summary | None:
    """The cell's summary, or None if folding is not worth it."""
    recording = cell.recording
    if recording.status().has_summary or any(map(carriers.is_own, cell.outputs)):
        return recording.summary()
    shown = sum(len(stream[1]) for output in cell.outputs if (stream := saved.stream_text(output)))
    is_thinned = recording.is_thinned and recording.journal.text_bytes - shown >= _WORTH_THINNING
    return recording.summary().with_remark("Progress frames thinned") if is_thinned else None


def _beside(summary: Summary, side_file: str) -> Summary:
    advice = f"To read all its lines, run nbquiet log {summary.run_id} beside {side_file}."
    summary = summary.located(home=f"log in {side_file}", advice=advice)
    if summary.whereabouts.figures_advice:
        advice = f"They are in {side_file}, and nbquiet restore gives them back."
        summary = summary.located(figures_advice=advice)
    return summary if summary.facts else summary.with_remark("Output thinned")


def _join_lines(output: Saved) -> None:
    """Make one string of each text, if nbquiet has made the output."""
    if stream := saved.stream_text(output):
        output["text"] = stream[1]
    elif saved.marker_of(output):
        output["data"] = {kind: "".join(lines) for kind, lines in output["data"].items()}
