"""Makes the outputs that hold a cell's summary and its hidden part, while it runs and once it has ended.

| Form     | Its lines are                   | It is used for                        |
|----------|---------------------------------|---------------------------------------|
| plain    | text in the summary's HTML      | a small log that hides no figure      |
| scripted | in carriers, which a page reads | any other, and while the cell is live |

New blocks *ride* in the summary, which is sent again and again. Once that has cost as much as the
last carrier holds, they move into the carriers.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, NamedTuple

from nbquiet.core.line_labels import DISPLAY, MUTED
from nbquiet.core.summary import Summary
from nbquiet.notebook import carriers, drawn
from nbquiet.notebook.carriers import Carrier
from nbquiet.notebook.drawn import Item
from nbquiet.notebook.saved_cell import SavedLog
from nbquiet.packed_log.blocks import Block, Packed, packed
from nbquiet.recording.hidden_part import HiddenPart
from nbquiet.recording.recording import Recording
from nbquiet.text.saved_outputs import Bundle
from nbquiet.text.shortening import plural
from nbquiet.text.terminal import encode
from nbquiet.view import html
from nbquiet.view.chart import charts_block
from nbquiet.view.escaping import row_id
from nbquiet.view.script_bundle import script

LARGEST_PLAIN = 30_000  # A larger log pays for the script by being packed.
_MOST_RIDING = 1_000_000
_TO_READ = "To read all its lines here, open the notebook in Jupyter and trust it."
_TO_SEE = "To see them here, open the notebook in Jupyter and trust it."


@dataclass
class Form:
    summary: Summary
    blocks: list[Packed] = field(default_factory=list)  # The summary holds these.
    carriers: list[Carrier] = field(default_factory=list)
    listed: html.Listed = field(default_factory=dict)
    is_whole: bool = False  # The notebook holds all that the cell contains so far.
    has_lines: bool = False  # It holds all the lines.

    def bundle(self, **fields: str) -> Bundle:
        """The summary's output. `fields` are for whoever reads it."""
        fields |= {"parts": str(len(self.carriers) or ""), "lines": "whole" * self.has_lines}
        blocks = "".join(block.text for block in self.blocks)
        return html.summary_bundle(self.summary, blocks, self.listed, **fields)


class _Carried(NamedTuple):
    """What the carriers held when they were last filled."""

    carriers: list[Carrier]
    lines: int
    records: int
    version: object
    missing: range


class FormWriter:
    """Makes each form. It remembers what the carriers hold, so a redraw needs a new writer."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._carried: _Carried | None = None
        self.ridden = 0  # So many bytes have ridden since the carriers were last filled.

    def form(self, summary: Summary, items: list[Item], *, settles: bool, is_live: bool) -> Form:
        """With `settles`, the blocks move into the carriers now. `is_live` forbids the plain form.

        `summary.updated` is set only while the cell runs, and then the index always rides.
        """
        hidden = self._recording.hidden
        assert hidden
        closing = self._closing_blocks(hidden, summary, items)
        if summary.heading and not is_live and is_small(hidden):
            form = _plain(hidden, summary, closing)
            if sum(block.size for block in form.blocks) + hidden.lines.size <= hidden.saving.log:
                return form
        riding = None if settles else self._riding(hidden, closing)
        if riding is None:
            self._move(hidden, closing[:-1] if summary.updated else closing)
            riding = closing[-1:] if summary.updated else []
        assert self._carried
        missing = self._carried.missing
        is_whole = not (missing or hidden.records.missing)
        summary = _located(summary, hidden, missing)
        form = Form(summary, riding, self._carried.carriers, {}, is_whole, not missing)
        return _named(form) if is_whole else form

    def _closing_blocks(
        self, hidden: HiddenPart, summary: Summary, items: list[Item]
    ) -> list[Packed]:
        """The blocks that say what hindsight can change. The index comes last."""
        outline = self._recording.outline()
        listed = {row.key: row_id(row.key) for row in (*summary.rows, *summary.extra_rows)}
        index: dict[str, Any] = {
            "version": html.VERSION,
            "first": hidden.lines.first,
            "lines": max(outline.labelled, hidden.lines.first),
            "records": hidden.records.stop,
            "rows": [[listed.get(row, ""), level] for row, level in outline.rows],
            "sight": outline.in_sight,
            "displays": any("lines" in record for record in hidden.records.hidden()),
            "lacks": hidden.records.missing_figures,
            "exact": hidden.saving.is_exact,
            "tables": summary.tables,
        }
        # A line that has not ended may yet turn out to be muted.
        begun = [b"" if outline.may_mute else bytes(each.settled) for each in hidden.streams]
        blocks = [
            drawn.block_of(items, hidden.lines.open_page()),
            charts_block(summary),
            Block("begun", begun),
            *([self._captions_block(hidden)] if _has_figures(hidden) else []),
        ]
        return [*map(packed, blocks), packed(Block("index", fields=index))]

    def _captions_block(self, hidden: HiddenPart) -> Block:
        """Three numbers for each figure.

        They are its record's number less the previous figure's, and its caption's lines above and below.
        """
        block, previous = Block("captions"), 0
        for figure, (record, line) in enumerate(hidden.figures, 1):
            caption = self._recording.caption_of(figure)
            block.labels.extend([record - previous, line - caption.start, caption.stop - line])
            previous = record
        return block

    def _riding(self, hidden: HiddenPart, closing: list[Packed]) -> list[Packed] | None:
        """What the carriers lack, or None if it is time to move that into them."""
        carried = self._carried
        if not carried or carried.version != _version(hidden, carried.records):
            return None
        if (lines := hidden.lines.since(carried.lines)) is None:
            return None
        riding = [*lines, *hidden.records.since(carried.records)]
        size = _size(riding)
        cost_of_moving = _size(carried.carriers[-1]) + len(script().loader)
        if size > _MOST_RIDING or self.ridden + size > cost_of_moving:
            return None
        self.ridden += size
        return [*riding, *(block for block in closing if block not in carried.carriers[-1])]

    def _move(self, hidden: HiddenPart, closing: list[Packed]) -> None:
        """Pages stand in the order in which they filled, so a carrier that is full stays as it is."""
        (lines, missing), records = hidden.lines.everything(), hidden.records.everything()
        blocks = [*sorted([*lines, *records], key=lambda block: block.line), *closing]
        stop, count = hidden.lines.open_page().stop, hidden.records.stop
        self._carried = _Carried(
            carriers.split(blocks), stop, count, _version(hidden, count), missing
        )
        self.ridden = 0


def is_small(hidden: HiddenPart) -> bool:
    """Whether the plain form will do."""
    if hidden.lines.size > LARGEST_PLAIN or hidden.records.missing:
        return False
    size = hidden.lines.size + hidden.records.hidden_size
    return not _has_figures(hidden) and size <= 2 * LARGEST_PLAIN


def _has_figures(hidden: HiddenPart) -> bool:
    return any("figure" in record for record in hidden.records.hidden())


def is_all_drawn(form: Form, items: list[Item]) -> bool:
    """Whether a cell draws all that it contains, and no more, so that it needs no hidden part."""
    hidden = SavedLog("".join(block.text for own in form.carriers for block in own))
    if not hidden.is_whole:
        return False
    pieces = [piece for piece in hidden.pieces() if piece.kind != DISPLAY]
    if any(piece.output for piece in pieces) or any(
        x.kind == DISPLAY and x.record < 0 for x in items
    ):
        return False
    return all(
        b"".join(piece.text for piece in pieces if piece.kind == stream).replace(b"\n", b"")
        == encode("".join(item.said for item in items if item.kind == stream))
        for stream in range(DISPLAY)
    )


def _plain(hidden: HiddenPart, summary: Summary, closing: list[Packed]) -> Form:
    """The block of the lines has only their labels, since their text is in the summary's list."""
    page = hidden.lines.open_page()
    lines = enumerate(zip(page.labels, page.lines, strict=True), page.first)
    listed = {number: line for number, (label, line) in lines if not label & MUTED}
    blank = replace(page, text=b"\n" * len(page.labels))
    blocks = [*blank.packed(), *hidden.records.everything(), *closing]
    summary = _located(summary, hidden, range(0))
    if not summary.updated:
        summary = summary.located(advice="")
    return _named(Form(summary, blocks, [], listed, is_whole=True, has_lines=True))


def _located(summary: Summary, hidden: HiddenPart, missing: range) -> Summary:
    """The summary's `home` and advice say where its run is, and stay for what the notebook lacks."""
    lacks, figures = [], hidden.records.missing_figures
    if missing:
        lacks.append(f"lines {missing.start + 1:,} to {missing.stop:,}")
    elif not summary.updated:
        summary = summary.located(advice=_TO_READ)
    if hidden.records.missing:
        noun = summary.noun if figures and summary.noun else "output"
        lacks.append(plural(figures or hidden.records.missing, noun))
    if _has_figures(hidden):
        summary = summary.located(has_figures=True)
        if summary.whereabouts.figures_advice and not figures:
            summary = summary.located(figures_advice=_TO_SEE)
    if lacks:
        summary = summary if summary.facts else summary.with_remark("Some output is not shown")
        return summary.located(home=f"{' and '.join(lacks)} {summary.whereabouts.home}")
    home = "log saved in the notebook" if summary.lines else "saved in the notebook"
    home += ", but for muted lines" if summary.muted else ""
    return summary.located(home="" if summary.updated else home)


def _named(form: Form) -> Form:
    """A cell that has ended needs nothing of its journal, so it is named by what it holds.

    The name comes from the blocks' numbers alone. A hash of their words could give away one that
    `sed` has removed.
    """
    if form.summary.updated:
        return form
    blocks = (block for own in (*form.carriers, form.blocks) for block in own)
    openings = "".join(b.text[: b.text.index("\n")] for b in blocks if b.text.startswith("@"))
    return replace(form, summary=replace(form.summary, run_id=name_of(openings)))


def name_of(text: str) -> str:
    """A secret scanner would take a name of only hex digits for a key."""
    return "n" + sha256(encode(text)).hexdigest()[:16]


def _version(hidden: HiddenPart, records: int) -> object:
    """This changes whenever more has happened to a hidden part than that it has grown."""
    drawn_then = {number for number in hidden.records.drawn if number < records}
    return hidden.lines.changes, hidden.records.changes, drawn_then


def _size(blocks: Iterable[Packed]) -> int:
    return sum(block.size for block in blocks)
