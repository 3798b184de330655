"""A cell that version 1, 2 or 3 has folded. It answers what a `SavedCell` of today does."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from nbquiet.journal.label_index import Index
from nbquiet.notebook.legacy import saved_log
from nbquiet.notebook.legacy.later_additions import not_from
from nbquiet.notebook.legacy.restore import original_outputs
from nbquiet.notebook.legacy.saved_log import unpack
from nbquiet.notebook.legacy.version3 import markup, restore
from nbquiet.notebook.legacy.version3.saved_cell import HiddenPart, SavedCell
from nbquiet.notebook.safe_writing import InputError
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import decode


class OldCell(SavedCell):
    @property
    def fields(self) -> dict[str, str]:
        marks = {name.replace("_", "-"): str(value) for name, value in self.marker.items() if value}
        return marks | ({"updated": "true"} if self.is_running else {})

    @property
    def own(self) -> list[Saved]:
        return [output for output in self.outputs if markup.run_of(output) == self.run]

    @property
    def why_not_restored(self) -> str:
        if self.marker.get("private"):
            return "embed_kb kept its log out"
        is_only_log = self.is_legacy and not self.marker.get("cleaned")
        return "an earlier nbquiet saved only its log" if is_only_log else ""

    @property
    def is_whole(self) -> bool:
        if self.is_running:
            return False
        return (
            saved_log.is_whole(self)
            if self.is_legacy
            else bool(self.hidden.recipe or not self.data)
        )

    def was_kept_out(self, index: Index) -> bool:
        return self.is_legacy and saved_log.was_kept_out(self, index)

    def restored(self) -> tuple[list[Saved], str]:
        if self.is_legacy:
            return original_outputs(self)
        if self.is_running or not self.hidden.recipe:
            raise InputError(f"{self.what_is_missing}; run nbquiet pack first, where the cell ran")
        return restore.stock_outputs(self)

    def texts(self) -> Iterator[str]:
        if self.is_legacy:
            if log := saved_log.log_of(self):
                yield log.as_text()
                return
        elif self.hidden.recipe:
            contents, _, problem = restore.restored(self)
            yield contents.text(with_displays=self.hidden.recipe["displays"])
            if problem:
                raise InputError(problem)
            return
        else:
            yield from self.hidden.texts()
            if self.hidden.has_every_line and not self.is_running:
                return
        if not self.is_empty:
            raise InputError(
                f"{self.what_is_missing}; where it ran, read it with: nbquiet log {self.run}"
            )

    def additions(self, stock: list[Saved]) -> tuple[list[Saved], list[Saved]]:
        log = (stream[1] for output in stock if (stream := saved.stream_text(output)))
        others = not_from(self.outputs, self.run, log, stock)
        first = self.outputs.index(self.own[0])
        above = [output for place, output in others.items() if place < first]
        return above, [output for place, output in others.items() if place > first]


def cells_in(notebook: Path, outputs: list[Saved]) -> list[OldCell]:
    found = {}
    for output in outputs:
        if run := markup.run_of(output):
            is_head = "parts" in markup.data_in(saved.data_of(output))
            if is_head or "nbq-snapshot" in saved.html_of(output):
                found[run] = OldCell(notebook, outputs, output)
    return list(found.values())


def text_beside(log: bytes, *, is_zipped: bool) -> Iterator[str]:
    """A log from a side file, without its notebook."""
    return iter([unpack(log).as_text()]) if is_zipped else HiddenPart(decode(log)).texts()
