"""Inputs and right answers for the logic that is written in both Python and JavaScript."""

import json
from pathlib import Path

from nbquiet.core.rules import Rules
from nbquiet.notebook.refolding import OfflineCell

VECTORS = json.loads((Path(__file__).parent.parent / "fixtures/vectors.json").read_text("utf-8"))


def folded_log():
    log = VECTORS["log"]
    text = "".join(
        f"{line}\n" for line in [*log["lines"], *map("step {}".format, range(log["steps"]))]
    )
    return OfflineCell([{"output_type": "stream", "name": "stdout", "text": text}], Rules())


def check_page(page, vector):
    first = [line[:2] for line in page["lines"][: len(vector["first"])]]
    assert (page["total"], page["offset"], first) == (
        vector["total"],
        vector["start"],
        vector["first"],
    )
