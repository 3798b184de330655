"""One cell's outputs as short plain text, for whoever reads a notebook in a terminal or a diff.

Every output first becomes lines. So one selection by priority decides about all of them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from nbquiet.core.commands import Command, Marker, Text
from nbquiet.core.line_labels import CONTINUES, STDERR, STDOUT
from nbquiet.core.rules import Rules
from nbquiet.core.summary import Summary
from nbquiet.journal.label_index import Index
from nbquiet.notebook import carriers
from nbquiet.recording.recording import Recording, in_memory
from nbquiet.text import saved_outputs as saved
from nbquiet.text.lines.known_tools import ERROR, WARNING
from nbquiet.text.mime_bundles import WIDGET, extent_of, whole_text
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.shortening import clip, plural
from nbquiet.text.terminal import encode, plain_text
from nbquiet.text.tracebacks import shortened
from nbquiet.view.escaping import visible
from nbquiet.view.text import row_lines

INDENT = "    "
_SLICE = 4_000_000
_WIDEST_NAME = 100
_LINES_IN_A_BOUND, _LEAST_WIDTH = 8, 160  # Within a bound, no line takes more than its share.
_SHORTEST_ROW = 12
_NO_TEXT = re.compile(r"<[\w.]+ (?:object|at )[^<>]*>|")  # This is all that an `HTML` object says.
_OTHER_BREAKS = str.maketrans("\u2028\u2029", "␊␊")


class ShortText(NamedTuple):
    text: str
    lines: int
    warnings: int
    errors: int
    best: dict[str, Any] | None


def harmless(line: str) -> str:
    """One line that can neither act on a terminal, nor begin another."""
    return visible(line).translate(_OTHER_BREAKS)


def as_lines(outputs: list[Saved], *, shortens_errors: bool = False) -> Iterator[tuple[int, str]]:
    """Each output's stream and text. A figure, a widget or a script is one line."""
    is_open = False
    for output in outputs:
        if stream := saved.stream_text(output):
            yield stream
            is_open = not stream[1].endswith("\n") if stream[1] else is_open
            continue
        if (traceback := saved.traceback_of(output)) is not None:
            traceback = (shortens_errors and shortened(traceback)) or traceback
            said = "\n".join(traceback) or f"{output.get('ename')}: {output.get('evalue')}"
        else:
            said = _said_by(output)
        if said:
            yield STDOUT if traceback is None else STDERR, "\n" * is_open + said.rstrip("\n") + "\n"
            is_open = False


def _said_by(output: Saved) -> str:
    data = saved.data_of(output)
    plain = str(data.get("text/plain") or "")
    has_text = not _NO_TEXT.fullmatch(plain.strip())
    if carriers.is_own(output) or not data:
        return plain
    if extent_of(data):
        return plain if has_text else whole_text(data)
    has_script = "application/javascript" in data or "<script" in str(data.get("text/html"))
    is_image = any(kind.startswith("image/") or kind in ("png", "jpeg", "svg") for kind in data)
    noun = "widget" if WIDGET in data else "script" if has_script and not is_image else "figure"
    return (
        f"[{noun}: {clip(' '.join(plain[:5000].split()), _WIDEST_NAME)}]"
        if has_text
        else f"[{noun}]"
    )


def short_text(outputs: list[Saved], rules: Rules, command: str, most: int | None) -> ShortText:
    """Indented, the text has at `most` so many characters. `command` prints all of it."""
    recording = in_memory(rules)
    for stream, text in as_lines(outputs, shortens_errors=rules.tracebacks):
        for start in range(0, len(text), _SLICE):
            recording.write(stream, encode(text[start : start + _SLICE]))
    page = recording.finish()
    recording.close(always_keep=True)
    summary, index = recording.summary(), Index(recording.journal.reader())
    lines = _lines_of(page, summary, command)
    if most is not None and _size(lines) > most:
        lines = _fitted(recording, page, command, most)
    levels = [
        (index.group(x).level, count) for x, count in index.counts.items() if not x & CONTINUES
    ]
    raised = sum(saved.traceback_of(output) is not None for output in outputs)
    best = next(((result.metric, *result.ranks[0]) for result in summary.results), None)
    return ShortText(
        "\n".join(lines),
        recording.status().lines,
        warnings=sum(count for level, count in levels if level == WARNING),
        errors=raised + sum(count for level, count in levels if level >= ERROR),
        best=dict(zip(("metric", "name", "value", "step"), best, strict=True)) if best else None,
    )


def _fitted(recording: Recording, page: list[Command], command: str, most: int) -> list[str]:
    """Long lines lose their middles. Then this looks for the most rows that fit."""
    width = max(_LEAST_WIDTH, most // _LINES_IN_A_BOUND)
    lines = _lines_of(page, recording.summary(), command, width)
    if _size(lines) <= most:
        return lines
    lines = [f"▾ {plural(recording.status().lines, 'line')} folded. Read them with: {command}"]
    fitting, too_many = 0, most // _SHORTEST_ROW + 2
    while too_many - fitting > 1 + fitting // _LINES_IN_A_BOUND:
        rows = (fitting + too_many) // 2
        page = recording.fit_to(rows) or page
        if _size(tried := _lines_of(page, recording.summary(), command, width)) <= most:
            fitting, lines = rows, tried
        else:
            too_many = rows
    return lines if _size(lines) <= most else ["…"] * (_size(["…"]) <= most)


def _lines_of(page: list[Command], summary: Summary, command: str, width: int = 0) -> list[str]:
    lines, heading = list[str](), ""
    for stream, run in groupby(page, lambda each: each.stream if isinstance(each, Text) else each):
        if stream is Marker.SUMMARY:
            heading = f"▾ {plural(summary.lines, 'line')} folded. Read them with: {command}"
            lines += heading, *(line.replace("▸ ", "", 1) for line in row_lines(summary))
        elif data := b"".join(each.data for each in run if isinstance(each, Text)):
            lines += map(plain_text, data.removesuffix(b"\n").split(b"\n"))
    short = [
        clip(line, width) if width and line != heading else line for line in map(harmless, lines)
    ]
    if cut := width and sum(len(line) > width for line in lines if line != heading):
        short.append(f"▾ {plural(cut, 'line')} cut at …. Read them with: {command}")
    return short


def _size(lines: list[str]) -> int:
    return sum(len(INDENT) + len(line) + 1 for line in lines)
