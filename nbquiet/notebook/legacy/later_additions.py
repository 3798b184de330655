"""Tells what was added to a cell by its text alone, where no record says what nbquiet drew."""

from __future__ import annotations

import re
from collections.abc import Iterable

from nbquiet.notebook.legacy.version3 import markup
from nbquiet.notebook.legacy.version3.restore import checksum_of, lines_of
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import overwritten, without_escapes

_MARK = re.compile(
    r"⋮ [\d,]+ (?:(?:line|output|figure|table|character)s?|frames? in .+)(?: and [\d,]+ [a-z]+)?"
)
_BREAKS = re.compile(r"[\n\r\x08]+")
_CUT = " … "


def not_from(
    outputs: list[Saved], run: str, log: Iterable[str], known: Iterable[Saved]
) -> dict[int, Saved]:
    """By their index, the outputs or the parts of them that are neither `known` nor in the log."""
    checksums, last_lines = set(), set()
    for output in known:
        checksums.add(checksum_of(output))
        last_lines.update(_end_of(output))
    texts = {p: stream[1] for p, o in enumerate(outputs) if (stream := saved.stream_text(o))}
    texts = without_lines_of(log, texts)
    found = {}
    for index, output in enumerate(outputs):
        if index in texts:
            if texts[index]:
                found[index] = {**output, "text": texts[index].splitlines(keepends=True)}
        elif markup.run_of(output) not in (run, "") and checksum_of(output) not in checksums:
            if last_lines.isdisjoint(_end_of(output)):
                found[index] = output
    return found


def without_lines_of(log: Iterable[str], texts: dict[int, str]) -> dict[int, str]:
    """Each text without the log's lines and frames, and without what nbquiet draws in their place."""
    unknown = {_said(line) for text in texts.values() for line in lines_of(text)} - {""}
    unknown = {said for said in unknown if not _MARK.fullmatch(said)}
    for text in log:
        text = without_escapes(text)
        frames = {
            *map(str.strip, _BREAKS.split(text)),
            *map(str.strip, overwritten(text).split("\n")),
        }
        unknown -= frames
        unknown -= {said for said in unknown if _stands_for_some_of(said, text, frames)}
    return {
        index: "".join(line for line in lines_of(text) if _said(line) in unknown)
        for index, text in texts.items()
    }


def _said(line: str) -> str:
    return without_escapes(overwritten(line)).strip()


def _stands_for_some_of(said: str, text: str, frames: set[str]) -> bool:
    """Whether a line is the two ends of a long one, or some nested bars side by side."""
    start, cut, end = said.partition(_CUT)
    if cut and start in text and end in text:
        return any(frame.startswith(start) and frame.endswith(end) for frame in frames)
    return " │ " in said and all(bar.strip() in frames for bar in said.split(" │ "))


def _end_of(output: Saved) -> list[object]:
    """What an error keeps when its traceback is folded."""
    is_error = saved.traceback_of(output) is not None
    return [(output.get("ename"), output.get("evalue"))] if is_error else []
