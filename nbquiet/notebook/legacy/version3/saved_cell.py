"""Finds a cell's summaries in a notebook, and reads what the file holds of each one's cell."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from nbquiet.core.line_labels import GROUP_SHIFT, HIDDEN, MUTED
from nbquiet.notebook.legacy.version3 import markup
from nbquiet.notebook.legacy.version3.stock_outputs import (
    END,
    NEXT_OUTPUT,
    Contents,
    LineBatch,
    OutputEntry,
    Step,
    ended_lines,
)
from nbquiet.notebook.safe_writing import InputError
from nbquiet.notebook.side_file import read_log
from nbquiet.packed_log.blocks import Block, unpack
from nbquiet.packed_log.records import in_form, records_in
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.shortening import plural
from nbquiet.text.terminal import decode

_MOST_PARTS = 10_000


@dataclass
class SavedCell:
    """One summary in a notebook, among the other outputs of its cell."""

    notebook: Path
    outputs: list[Saved]
    summary: Saved

    @property
    def marker(self) -> dict[str, Any]:
        return markup.marker_of(self.summary)

    @property
    def run(self) -> str:
        return str(self.marker["run"])

    @property
    def is_legacy(self) -> bool:
        return bool(self.marker["version"] < 3)

    @property
    def is_running(self) -> bool:
        """Whether it was saved before its cell had ended."""
        return bool(markup.field_in(saved.html_of(self.summary), "updated"))

    @property
    def is_empty(self) -> bool:
        """Whether it folds no lines."""
        return bool(markup.field_in(saved.html_of(self.summary), "empty"))

    @property
    def what_is_missing(self) -> str:
        """The reason that the notebook does not hold this cell whole."""
        if self.marker.get("private"):
            return f"embed_kb kept the log {self.run} out of the notebook"
        if self.is_running:
            return f"the run {self.run} was saved before it had ended"
        return f"part of the run {self.run} did not fit in the notebook"

    @property
    def data(self) -> dict[str, Any]:
        return markup.data_in(saved.data_of(self.summary))

    @cached_property
    def hidden(self) -> HiddenPart:
        if self.is_running:
            return HiddenPart(markup.blocks_in(saved.html_of(self.summary)))
        if side_file := self.marker.get("side_file"):
            return HiddenPart(decode(read_log(self.notebook, str(side_file), self.run)))
        parts = markup.parts_in(o for o in self.outputs if markup.run_of(o) == self.run)
        count = self.data.get("parts", 0)
        if not isinstance(count, int | float) or not 0 <= count < _MOST_PARTS:
            raise InputError(f"the log {self.run} is damaged (it has {count!r} parts)")
        if lacking := sum(part not in parts for part in range(int(count))):
            raise InputError(f"{lacking} of the outputs that held the log {self.run} are gone")
        hidden = HiddenPart("".join(parts[part] for part in range(int(count))))
        if "rows" in self.data:
            rows, turns = (str(self.data.get(name, "")).split() for name in ("rows", "turns"))
            starts = [int(start) for start in turns if start.isdecimal()]
            hidden.take_back(markup.lists_in(saved.html_of(self.summary)), rows, starts)
        return hidden


class HiddenPart:
    """Where a kind of block comes again, the later one counts."""

    def __init__(self, text: str) -> None:
        self.problem = ""
        self._blocks: dict[str, dict[int, Block]] = defaultdict(dict)
        for block in unpack(text):
            place = block.fields["first"] if block.kind in ("lines", "outputs") else 0
            self._blocks[block.kind][place] = block
        self.index = self._blocks["index"][0].fields if self._blocks["index"] else {}
        self.recipe: dict[str, Any] = self.index.get("recipe", {})
        self.batches = [
            LineBatch(first, block.lines, block.labels, block.fields["unended"])
            for first, block in sorted(self._blocks["lines"].items())
        ]

    def take_back(self, lists: list[list[bytes]], rows: list[str], turns: list[int]) -> None:
        """Put the lines of a plain summary's lists in their places. A list with none is left out."""
        keys = *(markup.list_of(start, "", rows, turns) for start in turns), *rows, markup.OTHERS
        places: dict[str, list[tuple[LineBatch, int]]] = {key: [] for key in keys}
        for batch in self.batches:
            for place, label in enumerate(batch.labels):
                if label & (HIDDEN | MUTED) == HIDDEN:
                    row = self.index["rows"][label >> GROUP_SHIFT][0]
                    places[markup.list_of(batch.first + place, row, rows, turns)].append(
                        (batch, place)
                    )
        wanted = [own for own in places.values() if own]
        if len(wanted) != len(lists):
            raise InputError("a list of hidden lines has been taken out of its summary")
        for own, lines in zip(wanted, lists, strict=True):
            if len(own) != len(lines):
                self.problem = (
                    "its hidden lines are more or fewer than they were, so their order may be off"
                )
                lines[len(own) - 1 :] = (
                    [b"\n".join(lines[len(own) - 1 :])] if len(lines) > len(own) else []
                )
            for (batch, place), line in zip(own, lines, strict=False):
                batch.lines[place] = line
            for batch, place in own[len(lines) :]:
                batch.labels[place] |= MUTED

    @property
    def has_every_line(self) -> bool:
        lines = sum(len(batch.lines) for batch in self.batches)
        return bool(self.index) and lines == self.index["lines"] - self.index["first"]

    def texts(self) -> Iterator[str]:
        """The lines that it has, with a mark wherever it lacks some."""
        stop = self.index.get("first", 0)
        for batch in self.batches:  # A running cell may have sent a line twice.
            if batch.first > stop:
                yield f"⋮ {plural(batch.first - stop, 'line')} that the notebook lacks\n"
            yield decode(b"".join(ended_lines(batch)[max(0, stop - batch.first) :]))
            stop = max(stop, batch.first + len(batch.lines))

    def pieces(self) -> dict[int, list[tuple[int, str]]]:
        """For each line that is drawn in part, its other pieces, each after its place in it."""
        found = defaultdict(list)
        for block in self._blocks["pieces"].values():
            for (number, place, is_ended), text in zip(
                block.fields["at"], block.lines, strict=True
            ):
                found[number].append((place, decode(text) + ("\n" if is_ended else "")))
        return found

    def contents(self) -> Contents:
        """All of the cell's contents, but for what is drawn. It needs the recipe."""
        recipe, contents = self.recipe, Contents(self.index["first"])
        for batch in self.batches:
            contents.add(batch)
        places = zip(accumulate(recipe["lines"]), recipe["characters"], strict=True)
        for kind in map(int, recipe["kinds"]):
            line, characters = (END, 0) if kind == NEXT_OUTPUT else next(places)
            contents.order.append(Step(kind, line, characters))
        for _, block in sorted(self._blocks["outputs"].items()):
            contents.entries += (_entry(record, contents) for record in records_in(block.lines))
        is_whole = len(contents.entries) == recipe["kinds"].count(str(NEXT_OUTPUT))
        if not (is_whole and contents.first + len(contents.lines) == self.index["lines"]):
            raise ValueError("a block is missing")
        return contents


def _entry(record: dict[str, Any], contents: Contents) -> OutputEntry:
    first, count = record.get("lines", (0, 0))
    entry = OutputEntry(record.get("output"), range(first, first + count))
    if entry.output and (kind := record.get("field")):
        ending = entry.output["data"][kind]
        text = contents.text_of(entry.lines).removesuffix("\n") + "".join(ending)
        entry.output["data"][kind] = in_form(text, int(isinstance(ending, list)))
    return entry
