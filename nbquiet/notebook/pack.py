"""`nbquiet pack` for one cell: folds its whole contents anew, and puts all of them in the notebook."""

from __future__ import annotations

from dataclasses import replace

from nbquiet.core.rules import Rules
from nbquiet.core.summary import State, Summary, on_muting
from nbquiet.journal import store
from nbquiet.journal.label_index import Index
from nbquiet.notebook import outputs as saved
from nbquiet.notebook.contents.journal_replay import Replay
from nbquiet.notebook.file.safe_writing import InputError
from nbquiet.notebook.later_additions import not_from
from nbquiet.notebook.legacy import saved_log as legacy
from nbquiet.notebook.legacy.restore import original_outputs
from nbquiet.notebook.offline_cell import OfflineCell
from nbquiet.notebook.outputs import Saved
from nbquiet.notebook.restore import as_jupyter_saves, stock_outputs
from nbquiet.notebook.saved_cell import SavedCell
from nbquiet.notebook.saving.forms import FormChooser
from nbquiet.notebook.saving.hidden_outputs import unmuted
from nbquiet.notebook.saving.hidden_part import LARGEST_TEXT, Copies
from nbquiet.run import index_of
from nbquiet.run_catalog import CATALOG
from nbquiet.text.terminal import decode


class Private(Exception):
    """The user chose that this cell's log is saved nowhere."""


def packed_outputs(cell: SavedCell) -> list[Saved] | None:
    """The cell's new outputs, or None if the notebook holds all of it already."""
    marker = cell.marker
    if marker.get("private"):
        raise Private
    if marker.get("side_file"):
        outputs, _ = original_outputs(cell) if cell.is_legacy else stock_outputs(cell)
        offline = OfflineCell(outputs, Rules(strict=bool(marker.get("strict"))))
        summary = offline.recording.summary()
        return _whole(offline, replace(summary, run_id=cell.run), cleaned=True)
    if _is_whole(cell):
        return None
    index = _journal_of(cell.run)
    if cell.is_legacy and legacy.was_kept_out(cell, index):
        raise Private
    return _replayed(cell, index)


def _is_whole(cell: SavedCell) -> bool:
    if cell.is_running:
        return False
    if cell.is_legacy:
        return legacy.is_whole(cell)
    try:
        return bool(cell.hidden.recipe) or not cell.data
    except InputError:  # Some of its outputs never came, or were deleted.
        if cell.marker.get("cleaned"):
            raise
        return False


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
    _check_size(run, reader.text_bytes)
    return index


def _check_size(run: str, size: int) -> None:
    if size > LARGEST_TEXT:
        raise InputError(f"the log {run} is over the limit of {LARGEST_TEXT // 1_000_000} MB")


def _whole(offline: OfflineCell, summary: Summary, **marks: object) -> list[Saved]:
    _check_size(summary.run_id, offline.recording.journal.text_bytes)
    hidden = offline.hidden(summary)
    _check_size(summary.run_id, hidden.outputs.size)
    summary = summary if summary.facts else summary.with_remark("nothing folded")
    form = FormChooser(summary).with_log(hidden, hidden.log(Copies.ALL))
    return offline.with_summary(form, summary.run_id, **marks)


def _replayed(cell: SavedCell, index: Index) -> list[Saved]:
    """The cell as it would have ended, with whatever it holds that the journal does not."""
    rules, ending = Rules.from_stored(index.reader.header), index.reader.ending
    stock = Replay(index).contents().stock_outputs()
    stock = as_jupyter_saves([kept for output in stock if (kept := unmuted(output, rules))])
    offline = OfflineCell(stock, replace(rules, mute=()))
    state = State.CUT_OFF if ending is None else State(ending.get("outcome", ""))
    summary = replace(offline.recording.summary(), run_id=cell.run, muted=index.muted, state=state)
    if summary.muted:
        summary = summary.with_remark(f"{summary.muted:,} muted")
        summary = replace(summary, rules=tuple(map(on_muting, rules.mute)))
    log = (decode(b"\n".join(lines)) for _, _, lines, _ in index.reader.pieces())
    known = [*(o for o in index.reader.outputs() if isinstance(o, dict)), *stock, *offline.outputs]
    others = not_from(cell.outputs, cell.run, log, known)
    first = next(place for place, o in enumerate(cell.outputs) if saved.run_of(o) == cell.run)
    above = [output for place, output in others.items() if place < first]
    below = [output for place, output in others.items() if place > first]
    return above + _whole(offline, summary, packed=True) + below
