"""Folds one cell's saved outputs, and packs what `restoring` needs to give them back.

The packed log holds the text. Its header holds a *recipe*, with a step for each original
output: a stream's length and form, a reference to an output that stayed, or the output itself.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from ..core.pens import Text
from ..core.records import Output
from ..core.rules import Rules
from ..core.screen import Latest, Signal
from ..journal.index import Index
from ..recording import in_memory
from ..text.displays import is_saved_bar
from ..text.terminal import decode, encode, without_surrogates
from ..view import html
from ..view.embedding import packed_log
from ..view.feed import charts_field
from ..view.summary import summarize
from . import outputs as saved
from .outputs import Saved

_WORTH_THINNING = 50_000  # bytes of progress frames; the summary that replaces them has a size too
_SLICE = 4_000_000


class Placement(NamedTuple):
    """Where a cell's log goes, and what its summary needs."""

    side_file: str  # empty if the log is embedded
    command: str  # prints the log
    has_script: bool  # one script can serve a whole page


PlaceLog = Callable[[bytes, str], Placement]  # given the packed log and its name


def fold_outputs(
    outputs: object,
    rules: Rules,
    place_log: PlaceLog,
    notebook_format: int = 4,
    advance: Callable[[int], None] = lambda size: None,
) -> list[Saved] | None:
    """The folded outputs, or None if there is nothing to fold. `advance` hears of progress."""
    if not isinstance(outputs, list) or not all(
        isinstance(o, dict) and not saved.marker_of(o) for o in outputs
    ):
        return None
    cell = _Cell(rules, notebook_format, advance)
    for output in outputs:
        cell.add(output)
    return cell.finish(place_log)


class _Cell:
    def __init__(self, rules: Rules, notebook_format: int, advance: Callable[[int], None]) -> None:
        self._format, self._advance = notebook_format, advance
        self._recording = in_memory(rules)
        self._recording.stores_outputs = False  # the recipe has them
        self._steps: list[dict[str, Any] | Output] = []  # an output's step awaits the layout

    def add(self, output: Saved) -> None:
        if stream := saved.stream_text(output):
            self._add_stream(output, *stream)
            return
        content = {"data": saved.data_of(output), "traceback": saved.traceback_of(output)}
        self._steps.append(record := Output(str(output.get("output_type")), content, output))
        if is_saved_bar(saved.data_of(output)):
            record.is_done = lambda: True
        self._recording.add(record)

    def finish(self, place_log: PlaceLog) -> list[Saved] | None:
        recording = self._recording
        pieces = [p.output if isinstance(p, Latest) else p for p in recording.finish()]
        thinned = recording.journal.text_bytes - sum(
            len(p.data) for p in pieces if isinstance(p, Text)
        )
        if not recording.screen.has_summary:
            is_thinned = recording.screen.pens.thinned or recording.parser.patterns.frames
            if not (recording.has_traceback or (is_thinned and thinned >= _WORTH_THINNING)):
                return None
            pieces.append(Signal.SUMMARY)  # it carries the log
        recording.close(always_keep=True)
        outputs: list[Saved] = []
        for _, (piece, *more) in groupby(pieces, lambda p: p.stream if isinstance(p, Text) else p):
            if isinstance(piece, Output):
                outputs += self._kept(piece)
            elif isinstance(piece, Signal):
                outputs.append(self._summary(place_log, self._recipe(pieces)))
            else:
                text = decode(b"".join(p.data for p in (piece, *more) if isinstance(p, Text)))
                outputs.append(
                    saved.new_stream(piece.stream, without_surrogates(text), self._format)
                )
        return outputs

    def _kept(self, output: Output) -> list[Saved]:
        if output.short_text is not None:
            return [saved.with_text(output.source, without_surrogates(output.short_text))]
        if not output.short_traceback:
            return [output.source]
        whole = html.traceback_bundle("\n".join(output.content["traceback"]))
        return [
            {**output.source, "traceback": output.short_traceback},
            saved.new_display(whole, html.metadata(""), self._format),
        ]

    def _recipe(self, pieces: list[Text | Output | Signal]) -> list[dict[str, Any]]:
        shown = (piece for piece in pieces if isinstance(piece, Output))
        stayed = {output: place for place, output in enumerate(shown) if not output.is_shortened}
        return [
            step
            if isinstance(step, dict)
            else {"stayed": stayed[step]}
            if step in stayed
            else {"output": step.source}
            for step in self._steps
        ]

    def _add_stream(self, output: Saved, stream: int, text: str) -> None:
        form = output["text"]
        if isinstance(form, list):
            form = "lines" if form == text.splitlines(keepends=True) else list(map(len, form))
        else:
            form = "string"
        self._steps.append(
            {
                "stream": stream,
                "length": len(text),
                "form": form,
                "output": {**output, "text": None},
            }
        )
        for start in range(0, len(text), _SLICE):
            self._recording.write(stream, encode(text[start : start + _SLICE]))
            self._advance(min(_SLICE, len(text) - start))

    def _summary(self, place_log: PlaceLog, recipe: list[dict[str, Any]]) -> Saved:
        index = Index(self._recording.journal.reader())
        log = packed_log(index, None, recipe=recipe, tracebacks=index.reader.tracebacks)
        assert log is not None
        summary = summarize(self._recording)
        summary.run_id = "c" + hashlib.sha256(log).hexdigest()[:16]  # the same every time
        if not summary.folds:
            summary.remarks.append(
                "Traceback folded" if self._recording.has_traceback else "Progress frames thinned"
            )
        side_file, summary.command, has_script = place_log(log, summary.run_id)
        if summary.figures:
            summary.figures_advice = "nbquiet restore gives them back."
        if side_file:
            summary.remarks.append(f"log in {side_file}")
        else:
            summary.packed = log
        bundle = html.summary_bundle(summary, charts=charts_field(summary))
        bundle["text/html"] = (
            html.anchor_html(summary.run_id, with_script=has_script) + bundle["text/html"]
        )
        return saved.new_display(
            bundle, html.metadata(summary.run_id, cleaned=True, side_file=side_file), self._format
        )
