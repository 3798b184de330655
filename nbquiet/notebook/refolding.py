"""Folds one cell's saved outputs with hindsight, as a kernel would have.

`clean` folds what a file holds. `pack` folds the cell's whole contents, and puts them all in the notebook.
"""

from __future__ import annotations

import json
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby

from nbquiet.core.commands import Marker, Output, ReplaceLatest, Text
from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.rules import Rules
from nbquiet.core.summary import State, Summary
from nbquiet.journal import store
from nbquiet.journal.format import Cut
from nbquiet.journal.label_index import Index
from nbquiet.journal.reader import Reader
from nbquiet.notebook import carriers, drawn, full_traceback
from nbquiet.notebook.contents import Line, as_jupyter_saves, outputs_of, pieces_of
from nbquiet.notebook.folded_cells import FoldedCell
from nbquiet.notebook.forms import Form, FormWriter, name_of
from nbquiet.notebook.legacy.folded_cell import OldCell
from nbquiet.notebook.legacy.version3.journal_replay import Replay
from nbquiet.notebook.safe_writing import InputError
from nbquiet.notebook.side_file import LARGEST_EMBEDDED, LARGEST_LOG, SideFile
from nbquiet.packed_log.line_pages import LARGEST_TEXT
from nbquiet.packed_log.records import Record, form_of
from nbquiet.recording.hidden_part import Saving, as_stock_keeps
from nbquiet.recording.recording import in_memory
from nbquiet.run import index_of
from nbquiet.run_catalog import CATALOG
from nbquiet.text import saved_outputs as saved
from nbquiet.text.mime_bundles import is_saved_bar
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import decode, encode, without_surrogates
from nbquiet.view import html

_SLICE = 4_000_000
# Thinning must save this many bytes of frames, since a summary has a size too.
_WORTH_THINNING = 50_000


class OfflineCell:
    def __init__(
        self, outputs: list[Saved], rules: Rules, advance: Callable[[int], object] = int
    ) -> None:
        """`advance` hears of each so many characters that are done."""
        self._advance = advance
        self.recording = in_memory(rules, Saving(is_exact=True))
        self._items: list[drawn.Item] = []
        self._above: list[Saved] = []
        self._below: list[Saved] = []
        for output in outputs:
            if stream := saved.stream_text(output):
                self._write(output, *stream)
            else:
                self._add(output)
        self._draw()

    @property
    def outputs(self) -> list[Saved]:
        """The drawn outputs, without the summary."""
        return self._above + self._below

    def form(self, summary: Summary, *, may_be_plain: bool = True) -> Form:
        writer = FormWriter(self.recording)
        return writer.form(summary, self._items, settles=True, is_live=not may_be_plain)

    def with_summary(self, form: Form, **fields: str) -> list[Saved]:
        """The drawn outputs, with the summary in the first hole or else at the end."""
        has_summary = bool(form.summary.heading)
        own = [("anchor", html.ANCHOR)] if form.carriers and has_summary else []
        own += [("snapshot", form.bundle(**fields))] if has_summary else []
        for part, carrier in enumerate(form.carriers):
            own.append(("log", carriers.bundle_of(part, carrier, has_summary=has_summary)))
        summary = [saved.new_display(bundle, html.metadata(role)) for role, bundle in own]
        return self._above + summary + self._below

    def _write(self, output: Saved, stream: int, text: str) -> None:
        self.recording.begin_stream_output({**output, "text": {"form": form_of(output["text"])}})
        for start in range(0, len(text), _SLICE):
            self.recording.write(stream, encode(text[start : start + _SLICE]))
            self._advance(min(_SLICE, len(text) - start))

    def _add(self, output: Saved) -> None:
        data, traceback = saved.data_of(output), saved.traceback_of(output)
        content = {"data": data, "metadata": output.get("metadata"), "traceback": traceback}
        record = Output(str(output.get("output_type")), content, output)
        if is_saved_bar(data):
            record.is_done = lambda: True
        self.recording.add(record, output)

    def _draw(self) -> None:
        contents = (
            p.content if isinstance(p, ReplaceLatest) else p for p in self.recording.finish()
        )
        pieces = [piece for piece in contents if not isinstance(piece, str)]
        self.recording.close(always_keep=True)
        outputs = self._above
        for _, (piece, *more) in groupby(pieces, lambda p: p.stream if isinstance(p, Text) else p):
            if isinstance(piece, Output):
                outputs += self._shown(piece)
            elif isinstance(piece, Marker):
                outputs = self._below
            else:
                data = b"".join(p.data for p in (piece, *more) if isinstance(p, Text))
                self._items += drawn.lines_of(
                    piece.stream, text := without_surrogates(decode(data))
                )
                outputs.append(saved.new_stream(piece.stream, text))
        assert self.recording.hidden
        self.recording.hidden.records.drawn = {x.record for x in self._items if x.record >= 0}

    def _shown(self, output: Output) -> list[Saved]:
        shown = [output.source]
        if output.short_data is not None:
            data = {kind: without_surrogates(text) for kind, text in output.short_data.items()}
            shown = [saved.with_text(output.source, data.pop("text/plain"))]
            if "data" in shown[0]:
                shown[0]["data"] |= data
        elif output.short_traceback:
            whole = full_traceback.bundle_of(output.content["traceback"])
            shown = [
                {**output.source, "traceback": output.short_traceback},
                saved.new_display(whole, html.metadata("traceback")),
            ]
        first = full_traceback.unfolded(shown)[0]
        self._items.append(drawn.item_of(first, output.number if first == output.source else -1))
        return shown


def fold_outputs(
    outputs: object,
    rules: Rules,
    side_file: SideFile | None = None,
    advance: Callable[[int], object] = int,
    **fields: str,
) -> list[Saved] | None:
    """The folded outputs, or None if there is nothing to fold. `advance` hears of progress.

    Without a side file, the notebook holds the hidden part, whatever its size.
    """
    if not isinstance(outputs, list) or not all(
        isinstance(o, dict) and not (saved.marker_of(o) or carriers.is_own(o)) for o in outputs
    ):
        return None
    cell = OfflineCell(outputs, rules, advance)
    if (summary := _summary_of(cell)) is None:
        return None
    if (size := cell.recording.journal.text_bytes) > LARGEST_LOG:
        raise InputError(f"its output is over the limit of {LARGEST_LOG / 1e9:g} GB")
    form = cell.form(summary)
    fields |= {"cleaned": "true", "strict": "true" * rules.strict}
    text = "".join(block.text for carrier in form.carriers for block in carrier)
    if side_file and text and side_file.is_for(len(text), size):
        side_file.logs[name := name_of(text)] = text
        form = Form(_beside(replace(summary, run_id=name), side_file.path.name))
        fields["side-file"] = side_file.path.name
    folded = cell.with_summary(form, **fields)
    # The file has each text as one string, so the new outputs do too.
    if any(isinstance(output.get("text"), str) for output in outputs):
        for output in folded:
            _join_lines(output)
    return folded


def moved_out(cell: FoldedCell, rules: Rules, side_file: SideFile) -> list[Saved] | None:
    """A cell that a kernel saved with a large hidden part, with that part in the side file."""
    if cell.why_not_restored or cell.fields.keys() & {"cleaned", "packed", "updated"}:
        return None
    if len(json.dumps(cell.own)) <= LARGEST_EMBEDDED or not cell.is_whole:
        return None
    outputs, problem = cell.restored()
    folded = None if problem else fold_outputs(outputs, rules, side_file)
    is_moved = any("side-file" in html.fields_in(saved.html_of(each)) for each in folded or ())
    return folded if is_moved else None


def _summary_of(cell: OfflineCell) -> Summary | None:
    """The cell's summary, or None if folding is not worth it."""
    recording = cell.recording
    if recording.status().has_summary or any(map(carriers.is_own, cell.outputs)):
        return recording.summary()
    shown = sum(len(stream[1]) for output in cell.outputs if (stream := saved.stream_text(output)))
    is_thinned = recording.is_thinned and recording.journal.text_bytes - shown >= _WORTH_THINNING
    return (
        recording.summary().with_remark("Old states of progress bars folded")
        if is_thinned
        else None
    )


def _beside(summary: Summary, side_file: str) -> Summary:
    advice = f"To read all its lines, run nbquiet log {summary.run_id} beside {side_file}."
    summary = summary.located(home=f"log in {side_file}", advice=advice)
    if summary.whereabouts.figures_advice:
        advice = f"They are in {side_file}, and nbquiet restore gives them back."
        summary = summary.located(figures_advice=advice)
    return summary if summary.facts else summary.with_remark("Some output is not shown")


def _join_lines(output: Saved) -> None:
    """Make one string of each text, if nbquiet has made the output."""
    if stream := saved.stream_text(output):
        output["text"] = stream[1]
    elif saved.marker_of(output):
        output["data"] = {kind: "".join(lines) for kind, lines in output["data"].items()}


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
    for each in reader.outputs(reader.cleared.packets):
        if isinstance(each, Cut):
            yield {"line": each.line, "cut": [each.stream, each.size]}
        elif isinstance(each, dict) and not each.get("is_in_widget"):
            yield {"line": each["line"], "output": saved.of(each["output_type"], each)}
