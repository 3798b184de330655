"""The nbconvert preprocessor: `--Exporter.preprocessors=nbquiet.preprocessor.Fold`."""

from __future__ import annotations

from typing import Any

import nbformat
from nbconvert.preprocessors import Preprocessor
from nbformat.v4.rwbase import rejoin_lines
from traitlets import Bool

from .cli.cleaning import Placement, fold_outputs
from .core.rules import Rules


class Fold(Preprocessor):
    """Folds saved outputs as `nbquiet clean` does. Every log travels in the exported document."""

    strict = Bool(False, help="Fold in strict mode.").tag(config=True)

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
        if folded := fold_outputs(cell.get("outputs", []), Rules(strict=self.strict), _embed):
            cell.outputs = nbformat.from_dict(folded)
            rejoin_lines(nbformat.NotebookNode(cells=[cell]))  # in memory, a text is one string
        return cell, resources


def _embed(log: bytes, name: str) -> Placement:
    return Placement("", "nbquiet log NOTEBOOK", has_script=True)
