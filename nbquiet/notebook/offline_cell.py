"""Folds saved outputs with hindsight, as a kernel would have. `clean` and `pack` both do."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from typing import Any

from nbquiet.core.commands import Marker, ReplaceLatest, Text
from nbquiet.core.output import Output
from nbquiet.core.rules import Rules
from nbquiet.core.summary import Summary
from nbquiet.journal.format import Flush
from nbquiet.journal.label_index import Index
from nbquiet.notebook import outputs as saved
from nbquiet.notebook.contents.drawn_part import DrawnPart, item_of
from nbquiet.notebook.contents.journal_replay import Replay
from nbquiet.notebook.contents.stock_outputs import OutputEntry, form_of
from nbquiet.notebook.outputs import Saved
from nbquiet.notebook.saving import full_traceback
from nbquiet.notebook.saving.forms import SavedForm
from nbquiet.notebook.saving.hidden_part import NO_LIMITS, HiddenPartWriter
from nbquiet.recording.recording import in_memory
from nbquiet.text.mime_bundles import is_saved_bar
from nbquiet.text.terminal import decode, encode, without_surrogates
from nbquiet.view import html

_SLICE = 4_000_000


class OfflineCell:
    def __init__(
        self, outputs: list[Saved], rules: Rules, advance: Callable[[int], object] = int
    ) -> None:
        """`advance` hears of each so many characters that are done."""
        self._advance = advance
        self.recording = in_memory(rules)
        self.recording.stores_outputs = False
        self._given: list[OutputEntry | Flush] = []
        self._written = [0, 0]
        self._drawn = DrawnPart([], [], is_exact=True)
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

    def hidden(self, summary: Summary) -> HiddenPartWriter:
        replay = Replay(Index(self.recording.journal.reader()), self._given)
        return HiddenPartWriter(replay, self._drawn, summary, NO_LIMITS)

    def with_summary(self, form: SavedForm, run_id: str, **marks: Any) -> list[Saved]:
        """The drawn outputs, with the summary in the first hole or else at the end."""
        summary = [
            saved.new_display(bundle, html.metadata(run_id, role=role, **marks))
            for role, bundle in (*(("log", c) for c in form.carriers), ("snapshot", form.snapshot))
        ]
        return self._above + summary + self._below

    def _write(self, output: Saved, stream: int, text: str) -> None:
        for start in range(0, len(text), _SLICE):
            self.recording.write(stream, data := encode(text[start : start + _SLICE]))
            self._written[stream] += len(data)
            self._advance(min(_SLICE, len(text) - start))
        fields = {**output, "text": {"form": form_of(output["text"])}}
        self._given += OutputEntry(fields), Flush(stream, self._written[stream])

    def _add(self, output: Saved) -> None:
        data = saved.data_of(output)
        content = {
            "data": data,
            "metadata": output.get("metadata"),
            "traceback": saved.traceback_of(output),
        }
        record = Output(str(output.get("output_type")), content, output)
        if is_saved_bar(data):
            record.is_done = lambda: True
        self.recording.add(record)
        self._given.append(OutputEntry(output, record.lines, record.text_field))

    def _draw(self) -> None:
        pieces = [p.output if isinstance(p, ReplaceLatest) else p for p in self.recording.finish()]
        self.recording.close(always_keep=True)
        outputs = self._above
        for _, (piece, *more) in groupby(pieces, lambda p: p.stream if isinstance(p, Text) else p):
            if isinstance(piece, Output):
                outputs += self._shown(piece)
            elif isinstance(piece, Marker):
                outputs = self._below
            else:
                data = b"".join(p.data for p in (piece, *more) if isinstance(p, Text))
                self._drawn.texts.append((piece.stream, text := without_surrogates(decode(data))))
                outputs.append(saved.new_stream(piece.stream, text))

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
                saved.new_display(whole, html.metadata("")),
            ]
        first = full_traceback.unfolded(shown)[0]
        self._drawn.outputs.append(
            item_of(first, is_exact=True, is_stand_in=first != output.source)
        )
        return shown
