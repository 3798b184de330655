"""Folds saved outputs with hindsight, as a kernel would have. `clean` and `pack` both do."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby

from nbquiet.core.commands import Marker, ReplaceLatest, Text
from nbquiet.core.output import Output
from nbquiet.core.rules import Rules
from nbquiet.core.summary import Summary
from nbquiet.notebook import carriers, drawn, full_traceback
from nbquiet.notebook.forms import Form, FormWriter
from nbquiet.packed_log.records import form_of
from nbquiet.recording.hidden_part import Saving
from nbquiet.recording.recording import in_memory
from nbquiet.text import saved_outputs as saved
from nbquiet.text.mime_bundles import is_saved_bar
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import decode, encode, without_surrogates
from nbquiet.view import html

_SLICE = 4_000_000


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
