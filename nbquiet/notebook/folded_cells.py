"""Finds the folded cells of a notebook, whichever version of nbquiet has saved them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from nbquiet.notebook import full_traceback, saved_cell
from nbquiet.notebook.legacy import folded_cell as legacy
from nbquiet.notebook.legacy.version3 import markup
from nbquiet.text.saved_outputs import Saved

FoldedCell = saved_cell.SavedCell | legacy.OldCell


def summaries_in(notebook: Path, cell: dict[str, Any]) -> list[FoldedCell]:
    outputs = cell.get("outputs")
    if not isinstance(outputs, list):
        return []
    return [*legacy.cells_in(notebook, outputs), *saved_cell.cells_in(notebook, outputs)]


def with_whole_tracebacks(outputs: list[Saved]) -> list[Saved]:
    return full_traceback.unfolded(markup.unfolded(outputs))
