"""Folds one cell's saved outputs, and packs what `restoring` needs to give them back.

The packed log holds the text. Its header holds a *recipe*, with a step for each original
output: a stream's length and form, a reference to an output that stayed, or the output itself.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from ..contents import Contents
from ..folding.policy import Rules
from ..folding.screen import SUMMARY
from ..folding.terminal import decode, encode, without_escapes, without_surrogates
from ..recording import in_memory
from ..view import html
from ..view.displays import DisplayStreak, text_of
from ..view.embedding import packed_log
from ..view.summary import summarize
from ..view.tracebacks import shortened
from . import outputs as saved
from .outputs import Output

_WORTH_THINNING = 50_000  # bytes of progress frames; the summary that replaces them has a size too
_SLICE = 4_000_000
_SUMMARY = SUMMARY, b""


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
) -> list[Output] | None:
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
        self._folder = self._recording.folder
        self._parts: list[tuple[int, bytes] | Output] = []
        self._recipe: list[dict[str, Any]] = []
        self._stayed = self._shown_bytes = 0
        self._displays = DisplayStreak()

    def add(self, output: Output) -> None:
        if stream := saved.stream_text(output):
            self._add_stream(output, *stream)
            return
        self._folder.settle()
        self._folder.screen.interrupt()
        self._collect()
        data, traceback = saved.data_of(output), saved.traceback_of(output)
        if (text := text_of(data)) is None:
            self._displays.length = 0
        elif not self._recording.write_display(encode(text), protected=self._displays.add()):
            self._recipe.append({"output": output})
            return
        if traceback and (short := shortened(traceback)):
            self._recording.add_traceback(without_escapes("\n".join(traceback)))
            whole = html.traceback_bundle("\n".join(traceback))
            self._parts += [
                {**output, "traceback": short},
                saved.new_display(whole, html.metadata(""), self._format),
            ]
            self._recipe.append({"output": output})
        else:
            self._parts.append(output)
            self._recipe.append({"stayed": self._stayed})
        self._stayed += 1

    def finish(self, place_log: PlaceLog) -> list[Output] | None:
        recording = self._recording
        recording.finish()
        self._collect()
        thinned = (
            recording.journal.text_bytes - self._shown_bytes if self._folder.screen.thinned else 0
        )
        if not (self._folder.hidden_lines or recording.has_traceback or thinned >= _WORTH_THINNING):
            return None
        # The summary carries the log, so there is exactly one, whatever the core asked for.
        place = [*self._parts, _SUMMARY].index(_SUMMARY)
        self._parts[place:] = [
            _SUMMARY,
            *(part for part in self._parts[place:] if part != _SUMMARY),
        ]
        outputs: list[Output] = []
        for stream, parts in groupby(
            self._parts, key=lambda part: part[0] if isinstance(part, tuple) else None
        ):
            if stream is None:
                outputs += [part for part in parts if isinstance(part, dict)]
            elif stream == SUMMARY:
                outputs.append(self._summary(place_log))
            else:
                text = decode(b"".join(part[1] for part in parts if isinstance(part, tuple)))
                outputs.append(saved.new_stream(stream, without_surrogates(text), self._format))
        return outputs

    def _add_stream(self, output: Output, stream: int, text: str) -> None:
        form = output["text"]
        if isinstance(form, list):
            form = "lines" if form == text.splitlines(keepends=True) else list(map(len, form))
        else:
            form = "string"
        self._recipe.append(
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

    def _collect(self) -> None:
        output = self._folder.take_output()
        self._parts += output
        self._shown_bytes += sum(len(data) for _, data in output)

    def _summary(self, place_log: PlaceLog) -> Output:
        contents = Contents(self._recording.journal.reader())
        log = packed_log(contents, None, recipe=self._recipe, tracebacks=contents.reader.tracebacks)
        assert log is not None
        summary = summarize(self._recording)
        summary.run_id = "c" + hashlib.sha256(log).hexdigest()[:16]  # the same every time
        if not summary.lines:
            summary.remarks.append(
                "Traceback folded" if self._recording.has_traceback else "Progress frames thinned"
            )
        side_file, summary.command, has_script = place_log(log, summary.run_id)
        if side_file:
            summary.in_side_file = True
            summary.remarks.append(f"log in {side_file}")
        else:
            summary.packed = log
        bundle = html.summary_bundle(summary)
        bundle["text/html"] = (
            html.anchor_html(summary.run_id, script=has_script) + bundle["text/html"]
        )
        return saved.new_display(
            bundle, html.metadata(summary.run_id, cleaned=True, side_file=side_file), self._format
        )
