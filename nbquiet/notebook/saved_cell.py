"""Reads what a notebook holds of one folded cell."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from nbquiet.core.line_labels import DISPLAY, MUTED, stream_of
from nbquiet.journal.format import JournalError
from nbquiet.notebook import carriers, drawn
from nbquiet.notebook.contents import (
    Found,
    Line,
    Pair,
    Piece,
    as_jupyter_saves,
    as_outputs,
    outputs_of,
    pairs_of,
    pieces_of,
    with_edits,
)
from nbquiet.notebook.full_traceback import unfolded
from nbquiet.notebook.safe_writing import InputError
from nbquiet.notebook.side_file import read_log
from nbquiet.packed_log.blocks import Block, unpack
from nbquiet.packed_log.records import Record, form_of, in_form, records_in
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.shortening import plural
from nbquiet.text.terminal import decode, encode, overwritten, without_escapes
from nbquiet.text.tracebacks import shortened
from nbquiet.view import html
from nbquiet.view.escaping import list_in


class SavedLog:
    """Where a line, a record or another kind of block comes again, the later one counts."""

    def __init__(self, text: str, listed: list[bytes] | None = None) -> None:
        self.problem = ""
        blocks: dict[str, list[Block]] = defaultdict(list)
        for block in unpack(text):
            blocks[block.kind].append(block)
        self.index: dict[str, Any] = blocks["index"][-1].fields if blocks["index"] else {}
        self._begun = blocks["begun"][-1].lines if blocks["begun"] else []
        self._pages = sorted({b.fields["first"]: b for b in blocks["lines"]}.items())
        self._records: dict[int, Record] = {}
        for block in blocks["records"]:
            self._records.update(enumerate(records_in(block.lines), block.fields["first"]))
        if listed is not None and self._pages:
            self._take_back(self._pages[0][1], listed)
        self.drawn = [x for own in blocks["drawn"][-1:] for x in drawn.items_in(own, self._line_at)]

    def _line_at(self, number: int) -> bytes:
        pages = ((first, page.lines) for first, page in reversed(self._pages) if first <= number)
        return next((own[number - at] for at, own in pages if number - at < len(own)), b"")

    def _take_back(self, page: Block, listed: list[bytes]) -> None:
        """Put the lines of a plain summary's list in their places."""
        places = [place for place, label in enumerate(page.labels) if not label & MUTED]
        if places and len(places) != len(listed):
            self.problem = "its lines are more or fewer than they were, so their order may be off"
            last = len(places) - 1
            listed = [*listed[:last], b"\n".join(listed[last:])] if listed[last:] else listed
        for place, line in zip(places, listed, strict=False):
            page.lines[place] = line
        for place in places[len(listed) :]:
            page.labels[place] |= MUTED

    @property
    def has_every_line(self) -> bool:
        return bool(self.index) and not self._gaps()

    @property
    def is_whole(self) -> bool:
        records = range(self.index.get("records", 0))
        return self.has_every_line and all(map(self._records.__contains__, records))

    def is_in_sight(self, number: int) -> bool:
        return any(start <= number < stop for start, stop in self.index["sight"])

    def lines(self) -> Iterator[Line]:
        """A line whose text is left out is empty."""
        stop = 0
        for first, page in self._pages:
            unended = set(page.fields["unended"])
            for number, (label, line) in enumerate(
                zip(page.labels, page.lines, strict=True), first
            ):
                if number >= stop:
                    newline = b"" if number in unended or label & MUTED else b"\n"
                    yield number, min(stream_of(label), DISPLAY), line + newline
            stop = max(stop, first + len(page.lines))
        yield from ((sys.maxsize, stream, begun) for stream, begun in enumerate(self._begun))

    def pieces(self) -> list[Piece]:
        """It must be whole. An output that the cell draws is None here."""
        lines, records = list(self.lines()), [self._records[n] for n in range(len(self._records))]
        for record in records:
            if kind := record.pop("field", None):
                start, data = record["line"] - self.index["first"], record["output"]["data"]
                text = decode(b"".join(line for *_, line in lines[start : start + record["lines"]]))
                text = text.removesuffix("\n") + "".join(data[kind])
                data[kind] = in_form(text, form_of(data[kind]))
        return pieces_of(lines, records)

    def texts(self) -> Iterator[str]:
        """The lines that it has, with a mark wherever it lacks some."""
        gaps = {gap.stop: len(gap) for gap in self._gaps()}
        for number, stream, line in self.lines():
            if number in gaps:
                yield f"⋮ {plural(gaps[number], 'line')} that the notebook lacks\n"
            if stream != DISPLAY or self.index.get("displays"):
                yield decode(line)

    def _gaps(self) -> list[range]:
        gaps, stop = [], self.index.get("first", 0)
        for first, page in self._pages:
            gaps.append(range(stop, first))
            stop = max(stop, first + len(page.lines))
        return [gap for gap in (*gaps, range(stop, self.index.get("lines", 0))) if gap]


@dataclass
class SavedCell:
    """A summary and its carriers, among the other `outputs` of their cell.

    A cell that folds nothing may have carriers without a summary.
    """

    notebook: Path
    outputs: list[Saved]
    markup: str = ""
    parts: dict[int, str] = field(default_factory=dict)
    own: list[Saved] = field(default_factory=list)

    @cached_property
    def fields(self) -> dict[str, str]:
        return html.fields_in(self.markup)

    @property
    def run(self) -> str:
        return self.fields.get("run", "")

    @property
    def is_running(self) -> bool:
        """Whether it was saved before its cell had ended."""
        return "updated" in self.fields and "late" not in self.fields

    @cached_property
    def hidden(self) -> SavedLog:
        if side_file := self.fields.get("side-file"):
            return SavedLog(decode(read_log(self.notebook, side_file, self.run)))
        stated = self.fields.get("parts", "0" if self.markup else str(len(self.parts)))
        # A running cell may have been saved between its summary and its carriers.
        count = len(self.parts) if self.is_running or not stated.isdecimal() else int(stated)
        if lacking := count - sum(part < count for part in self.parts):
            raise InputError(f"{lacking} of the outputs that held the log {self.run} are gone")
        text = "".join([*(self.parts[part] for part in range(count)), html.blocks_in(self.markup)])
        with self._reading():
            return SavedLog(text, list_in(self.markup))

    @property
    def why_not_restored(self) -> str:
        return "embed_kb kept its log out" if "private" in self.fields else ""

    @property
    def is_whole(self) -> bool:
        return not self.is_running and self.hidden.is_whole

    @property
    def what_is_missing(self) -> str:
        if "private" in self.fields:
            return f"embed_kb kept the log {self.run} out of the notebook"
        if self.is_running:
            return f"the run {self.run} was saved before it had ended"
        return f"part of the run {self.run} did not fit in the notebook"

    def restored(self) -> tuple[list[Saved], str]:
        """The outputs that the cell would have without nbquiet, and what they lack, if anything."""
        if not self.hidden.is_whole:
            raise InputError(f"{self.what_is_missing}; run nbquiet pack first, where the cell ran")
        pieces, problem = self._edited()
        with self._reading():
            outputs = list(outputs_of(pieces))
        return outputs if self.hidden.index["exact"] else as_jupyter_saves(outputs), problem

    def texts(self) -> Iterator[str]:
        """Yield what the notebook holds of the log, and then raise if that is not all of it."""
        hidden = self.hidden
        if hidden.is_whole:
            pieces, problem = self._edited()
            yield _as_log(pieces, with_displays=hidden.index["displays"])
        else:
            yield from hidden.texts()
            is_enough = (hidden.has_every_line and not self.is_running) or "empty" in self.fields
            problem = "" if is_enough else self._where_to_read
        if problem:
            raise InputError(problem)

    def additions(self, stock: list[Saved]) -> tuple[list[Saved], list[Saved]]:
        """What has been added above and below the summary, beside these outputs of its run."""
        added = [new for old, new in self._pairs(stock) if new and not old]
        above, below = ([x for x in added if x.is_below == side] for side in (False, True))
        return list(as_outputs(above)), list(as_outputs(below))

    @property
    def _where_to_read(self) -> str:
        return f"{self.what_is_missing}; where it ran, read it with: nbquiet log {self.run}"

    def _edited(self) -> tuple[list[Piece], str]:
        with self._reading():
            pieces = self.hidden.pieces()
            pairs = self._pairs(list(outputs_of(pieces)) if "updated" in self.fields else [])
            if self.hidden.problem:  # The numbers of the lines that were drawn may be off.
                pairs = list(_without_lines_of(pieces, pairs))
            pieces, gone = with_edits(pieces, pairs, self.hidden.is_in_sight)
        if gone:
            return pieces, f"{plural(gone, 'output')} that it showed had been removed"
        return pieces, self._where_to_read if self.is_running else self.hidden.problem

    def _pairs(self, known: list[Saved]) -> list[Pair]:
        """A running cell may have drawn more since its last update. None of that is an addition."""
        pairs = pairs_of(
            self.hidden.drawn, unfolded([o for o in self.outputs if isinstance(o, dict)])
        )
        if "updated" not in self.fields:
            return pairs
        texts = filter(None, map(saved.stream_text, known))
        said = {item.said for stream in texts for item in drawn.lines_of(*stream)}
        said |= {drawn.item_of(output).said for output in known}

        def is_news(found: Found) -> bool:
            is_unfinished = found.item.kind != DISPLAY and not found.is_ended
            return is_unfinished or not (found.item.said in said or found.item.said.startswith("⋮"))

        return [(old, new) for old, new in pairs if old or (new and is_news(new))]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except JournalError:
            raise
        except (LookupError, TypeError, AttributeError, ValueError):
            raise InputError(f"the log {self.run} is damaged") from None


def cells_in(notebook: Path, outputs: list[Saved]) -> list[SavedCell]:
    """Carriers belong to the summary above them. A cell seldom has several summaries."""
    found: list[SavedCell] = []
    for output in (output for output in outputs if isinstance(output, dict)):
        markup, carrier = saved.html_of(output), carriers.read(output)
        version = html.fields_in(markup).get("version", str(carrier[0]) if carrier else "")
        if not version:
            continue
        if version != str(html.VERSION):
            raise InputError("folded by a newer nbquiet; upgrade to read it")
        if not (carrier and found):
            found.append(SavedCell(notebook, outputs, markup))
        if carrier:
            found[-1].parts[carrier[1]] = carrier[2]
        found[-1].own.append(output)
    return found


def _without_lines_of(pieces: list[Piece], pairs: list[Pair]) -> Iterator[Pair]:
    """Only the outputs, and the lines that the log lacks."""
    known = {overwritten(decode(piece.text)).removesuffix("\n") for piece in pieces}
    for old, new in pairs:
        if old and old.kind == DISPLAY:
            yield old, new
        elif new and not old and new.item.said not in known:
            yield None, new


def _as_log(pieces: list[Piece], *, with_displays: bool) -> str:
    """The text in order, and then each folded traceback."""
    texts, tracebacks = [], []
    for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
        if piece.kind < DISPLAY + with_displays:
            texts.append(piece.text)
        elif piece.output and piece.number < 0 and (stream := saved.stream_text(piece.output)):
            texts.append(encode(stream[1]))  # The user has added this text.
        elif shortened(traceback := saved.traceback_of(piece.output or {}) or []):
            if not (following and following.kind == DISPLAY):  # Those lines would be its text.
                tracebacks.append(without_escapes("\n".join(traceback).rstrip()) + "\n")
    return decode(b"".join(texts)) + "".join(tracebacks)
