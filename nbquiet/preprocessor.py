"""The nbconvert preprocessor: `--Exporter.preprocessors=nbquiet.preprocessor.Fold`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import nbformat
from nbconvert.preprocessors import Preprocessor
from nbformat.v4.rwbase import rejoin_lines
from traitlets import Bool

from nbquiet import project_settings
from nbquiet.core.rules import Rules
from nbquiet.journal.format import JournalError
from nbquiet.notebook import carriers
from nbquiet.notebook.folded_cells import summaries_in
from nbquiet.notebook.refolding import Private, fold_outputs, packed_outputs
from nbquiet.notebook.safe_writing import InputError
from nbquiet.text import saved_outputs as saved
from nbquiet.view.text import in_ascii_signs


class Fold(Preprocessor):
    """Folds saved outputs as `nbquiet clean` does. A page or a notebook gets every log, as by `pack`."""

    strict = Bool(False, help="Fold in strict mode.").tag(config=True)

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
        if not cell.get("outputs"):
            return cell, resources
        suffix = resources.get("output_extension")
        is_sanitised = getattr(self.parent, "sanitize_html", False)
        runs_scripts = suffix in (None, ".html", ".ipynb") and not is_sanitised
        folder = Path((resources.get("metadata") or {}).get("path") or "")
        rules = project_settings.rules_in(folder, self.log.warning, strict=self.strict)
        cell.outputs = fold_outputs(cell.outputs, rules) or cell.outputs
        if runs_scripts:
            self._pack(cell, folder / "-", index, rules)
        else:
            cell.outputs = _for_a_document(cell.outputs, suffix)
        cell.outputs = nbformat.from_dict(cell.outputs)
        # A notebook in memory has each text as one string.
        rejoin_lines(nbformat.NotebookNode(cells=[cell]))
        return cell, resources

    def _pack(self, cell: Any, notebook: Path, index: int, rules: Rules) -> None:
        try:
            for summary in summaries_in(notebook, cell):
                summary.outputs = cell.outputs
                cell.outputs = packed_outputs(summary, rules) or cell.outputs
        except Private:
            pass
        except (InputError, JournalError) as error:
            self.log.warning("nbquiet: cell %d: %s", index + 1, error)


def _for_a_document(outputs: list[saved.Saved], suffix: str | None) -> list[saved.Saved]:
    """Where no script runs, a summary is its text."""
    signs = in_ascii_signs if suffix in (".tex", ".pdf") else str
    kept = []
    for output in outputs:
        if stream := saved.stream_text(output):
            output = {**output, "text": stream[1].replace("⋮", signs("⋮"))}
        elif saved.marker_of(output) or carriers.is_own(output):
            if not (text := saved.data_of(output).get("text/plain")):
                continue
            output = saved.with_text(output, signs(text))
        kept.append(output)
    return kept
