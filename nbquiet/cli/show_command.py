"""`nbquiet show`: a notebook as short text, or as JSON."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from subprocess import list2cmdline
from typing import Any

from nbquiet.core.rules import Rules
from nbquiet.core.summary import State
from nbquiet.journal.format import JournalError
from nbquiet.notebook.folded_cells import summaries_in, with_whole_tracebacks
from nbquiet.notebook.ipynb import Notebook
from nbquiet.notebook.safe_writing import InputError
from nbquiet.notebook.short_text import INDENT, harmless, short_text
from nbquiet.text import saved_outputs as saved

_STATE = re.compile(r'class="nbq-state"[^<>]*>(failed|interrupted|unfinished|the kernel died)')


def shown(
    path: Path, rules: Rules, wanted: int | None, most: int | None, *, as_json: bool
) -> Iterator[str]:
    cells = Notebook(path).numbered_cells(wanted)
    if as_json:
        code = [_entry(path, *each, rules, most) for each in cells if _is_code(each[1])]
        yield json.dumps({"cells": code}, indent=1) + "\n"
        return
    for number, cell in cells:
        first, *rest = map(harmless, re.split(r"\r?\n", _source_of(cell).rstrip()))
        text = _entry(path, number, cell, rules, most)["text"] if cell.get("outputs") else ""
        output = [INDENT + line for line in text.split("\n")] if text else []
        yield "\n".join([f"[{number}] {first}", *(f"... {line}" for line in rest), *output, ""])


def _entry(
    path: Path, number: int, cell: dict[str, Any], rules: Rules, most: int | None
) -> dict[str, Any]:
    # For a diff, git copies one side into a temporary folder. Both sides must read alike.
    is_for_git, source = "GIT_EXEC_PATH" in os.environ, _source_of(cell)
    name = path.name if is_for_git else str(path)
    quoted = list2cmdline([name]) if os.name == "nt" else shlex.quote(name)
    rules = replace(rules, strict=bool(re.match(r"\s*%%quiet\b(?!.*--off)", source)))
    outputs = _whole_outputs(path, cell, with_side_file=not is_for_git)
    short = short_text(outputs, rules, harmless(f"nbquiet log {quoted} --cell {number}"), most)
    return {"cell": number, "source": source, "outcome": _outcome(cell), **short._asdict()}


def _whole_outputs(path: Path, cell: dict[str, Any], *, with_side_file: bool) -> list[saved.Saved]:
    """A folded cell's outputs as they were. If they cannot be had, its summary's text will do."""
    outputs = outputs_of(cell)
    with suppress(InputError, JournalError):
        for summary in summaries_in(path, cell):
            if not summary.why_not_restored and (
                with_side_file or "side-file" not in summary.fields
            ):
                summary.outputs = outputs
                outputs = summary.restored()[0]
    return with_whole_tracebacks(outputs)


def outputs_of(cell: dict[str, Any]) -> list[saved.Saved]:
    outputs = cell.get("outputs")
    return [each for each in outputs if isinstance(each, dict)] if isinstance(outputs, list) else []


def _outcome(cell: dict[str, Any]) -> str:
    outputs = outputs_of(cell)
    summaries = "".join(map(saved.html_of, filter(saved.marker_of, outputs)))
    if state := _STATE.search(summaries):
        return str(state[1])
    if errors := [each.get("ename") for each in outputs if saved.traceback_of(each) is not None]:
        return State.INTERRUPTED.value if "KeyboardInterrupt" in errors else State.FAILED.value
    has_run = outputs or cell.get("execution_count") or cell.get("prompt_number")
    return State.FINISHED.value if has_run else "not run"


def _is_code(cell: dict[str, Any]) -> bool:
    return cell.get("cell_type") == "code"


def _source_of(cell: dict[str, Any]) -> str:
    return saved.joined(cell.get("source", cell.get("input"))) or ""
