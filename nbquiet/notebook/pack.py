"""`nbquiet pack` for one cell: folds its whole contents anew, and puts all of them in the notebook."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.rules import Rules
from nbquiet.core.summary import State, Summary
from nbquiet.journal import store
from nbquiet.journal.format import Cut
from nbquiet.journal.label_index import Index
from nbquiet.journal.reader import Reader
from nbquiet.notebook.contents import Line, as_jupyter_saves, outputs_of, pieces_of
from nbquiet.notebook.file.safe_writing import InputError
from nbquiet.notebook.folded_cells import FoldedCell
from nbquiet.notebook.legacy.folded_cell import OldCell
from nbquiet.notebook.legacy.version3.journal_replay import Replay
from nbquiet.notebook.offline_cell import OfflineCell
from nbquiet.packed_log.line_pages import LARGEST_TEXT
from nbquiet.packed_log.records import Record
from nbquiet.recording.stock_text import as_stock_keeps
from nbquiet.run import index_of
from nbquiet.run_catalog import CATALOG
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved


class Private(Exception):
    """The user chose that this cell's log is saved nowhere."""


def packed_outputs(cell: FoldedCell, project: Rules) -> list[Saved] | None:
    """The cell's new outputs, or None if the notebook holds all of it already."""
    if "private" in cell.fields:
        raise Private
    if "side-file" in cell.fields:
        offline = OfflineCell(cell.restored()[0], replace(project, strict="strict" in cell.fields))
        fields = {name: cell.fields.get(name, "") for name in ("cleaned", "strict", "line-ends")}
        return _whole(offline, offline.recording.summary(), **fields)
    if cell.is_whole:
        return None
    index = _journal_of(cell.run)
    if isinstance(cell, OldCell) and cell.was_kept_out(index):
        raise Private
    return _replayed(cell, index, project)


def _journal_of(run: str) -> Index:
    try:
        index = index_of(CATALOG.find(run))
    except LookupError:
        raise InputError(f"the journal {run} is gone, or on another machine") from None
    reader = index.reader
    if reader.ending is None and reader.path and store.is_running(reader.path):
        raise InputError(f"the run {run} is still going")
    if reader.lost or reader.damage or (reader.ending or {}).get("lost_outputs"):
        raise InputError(
            f"the journal {run} lacks some of its output; nbquiet log {run} has the rest"
        )
    _check_size(reader.text_bytes)
    return index


def _check_size(size: int) -> None:
    if size > LARGEST_TEXT:
        raise InputError(f"its log is over the limit of {LARGEST_TEXT // 1_000_000} MB")


def _whole(offline: OfflineCell, summary: Summary, **fields: str) -> list[Saved]:
    hidden = offline.recording.hidden
    assert hidden
    _check_size(max(hidden.lines.size, hidden.records.size))
    summary = summary if summary.facts else summary.with_remark("nothing folded")
    return offline.with_summary(offline.form(summary), **fields)


def _replayed(cell: FoldedCell, index: Index, project: Rules) -> list[Saved]:
    """The cell as it would have ended, with whatever it holds that the journal does not."""
    rules, ending = Rules.from_stored(index.reader.header), index.reader.ending
    stock = stock_outputs_of(index)
    offline = OfflineCell(stock, replace(rules, hide=project.hide or rules.hide))
    state = State.CUT_OFF if ending is None else State(ending.get("outcome", ""))
    summary = replace(offline.recording.summary(), state=state)
    above, below = cell.additions([*stock, *offline.outputs])
    return above + _whole(offline, summary, packed="true") + below


def stock_outputs_of(index: Index) -> list[Saved]:
    """What a stock kernel would have left in a journal's cell, with the muted lines too."""
    if index.reader.version < 4:
        return as_jupyter_saves(Replay(index).contents().stock_outputs())
    pieces = pieces_of(_lines_in(index.reader), _records_in(index.reader))
    for piece in pieces:
        piece.text = as_stock_keeps(piece.text)
    return as_jupyter_saves(outputs_of(pieces))


def _lines_in(reader: Reader) -> Iterator[Line]:
    edges = reader.widget_edges
    for first, stream, lines, is_ended in reader.pieces(reader.cleared.lines):
        for number, line in enumerate(lines, first):
            if stream != DISPLAY and not bisect_right(edges, number) % 2:
                yield number, stream, line + b"\n" * is_ended


def _records_in(reader: Reader) -> Iterator[Record]:
    for each in reader.outputs(reader.cleared.frames):
        if isinstance(each, Cut):
            yield {"line": each.line, "cut": [each.stream, each.size]}
        elif isinstance(each, dict) and not each.get("is_in_widget"):
            yield {"line": each["line"], "output": saved.of(each["output_type"], each)}
