"""Folds saved outputs with hindsight, as a kernel would have. `clean` and `pack` both do."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from typing import Any

from ..core.pens import Text
from ..core.records import Output
from ..core.rules import Rules
from ..core.screen import Latest, Signal
from ..recording import in_memory
from ..text.displays import is_saved_bar
from ..text.terminal import decode, encode, without_surrogates
from ..view import html
from ..view.saving import Form
from . import outputs as saved
from .outputs import Saved

_SLICE = 4_000_000


class Refolding:
    def __init__(self, rules: Rules, notebook_format: int) -> None:
        self._format = notebook_format
        self.recording = in_memory(rules)
        self.recording.stores_outputs = False
        self.shown: dict[Output, Saved] = {}  # each output that stays, as it is to be saved
        self._above: list[Saved] = []
        self._below: list[Saved] = []

    @property
    def outputs(self) -> list[Saved]:
        """Without the summary."""
        return self._above + self._below

    def write(self, stream: int, text: str, advance: Callable[[int], object] = int) -> None:
        for start in range(0, len(text), _SLICE):
            self.recording.write(stream, encode(text[start : start + _SLICE]))
            advance(min(_SLICE, len(text) - start))

    def add(self, output: Saved) -> Output:
        data = saved.data_of(output)
        content = {"data": data, "traceback": saved.traceback_of(output)}
        record = Output(str(output.get("output_type")), content, output)
        if is_saved_bar(data):
            record.is_done = lambda: True
        self.recording.add(record)
        return record

    def finish(self) -> None:
        pieces = [p.output if isinstance(p, Latest) else p for p in self.recording.finish()]
        self.recording.close(always_keep=True)
        outputs = self._above
        for _, (piece, *more) in groupby(pieces, lambda p: p.stream if isinstance(p, Text) else p):
            if isinstance(piece, Output):
                self.shown[piece], *whole_traceback = self._shown(piece)
                outputs += [self.shown[piece], *whole_traceback]
            elif isinstance(piece, Signal):
                outputs = self._below
            else:
                text = decode(b"".join(p.data for p in (piece, *more) if isinstance(p, Text)))
                outputs.append(
                    saved.new_stream(piece.stream, without_surrogates(text), self._format)
                )

    def with_summary(self, form: Form, run_id: str, **marks: Any) -> list[Saved]:
        """It stands in the first hole, or else at the end."""
        summary = [
            saved.new_display(bundle, html.metadata(run_id, role=role, **marks), self._format)
            for role, bundle in (("anchor", form.script), ("snapshot", form.snapshot))
            if bundle
        ]
        return self._above + summary + self._below

    def _shown(self, output: Output) -> list[Saved]:
        if output.short_text is not None:
            return [saved.with_text(output.source, without_surrogates(output.short_text))]
        if not output.short_traceback:
            return [output.source]
        whole = html.traceback_bundle("\n".join(output.content["traceback"]))
        return [
            {**output.source, "traceback": output.short_traceback},
            saved.new_display(whole, html.metadata(""), self._format),
        ]
