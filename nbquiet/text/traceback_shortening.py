"""Shortens the traceback of an `error` output, as IPython formats it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from nbquiet.text.phrases import plural
from nbquiet.text.shortening import clip, ends_and_causes
from nbquiet.text.terminal import screen_rows, without_escapes
from nbquiet.text.tracebacks import LONG_ROWS, library_of, library_runs

_FRAME = re.compile(
    r"\s*(?:File \"?(?P<file>.+?)\"?(?::\d+|, line \d+| line \d+)"
    r"|Cell In ?\[|Input In \[|(?P<old>\S[^\n]*?(?:\.pyx?|\.pxi|>)) in \S"
    r"|(?P<skip>\[\.\.\. skipping))"
)
_QUOTED_SCRIPT = re.compile(r"(Command 'b?['\"]).{60,}(['\"]' (?:returned|died))", re.DOTALL)
_MAGIC_CALL = re.compile(r"(get_ipython\(\)\.run_cell_magic\('\w+', ).{80,}")
_LONG_MESSAGE_ROWS = 20
_HEAD_ROWS, _END_ROWS = 7, 5
_LONGEST_LINE, _FEW_REPEATS = 360, 2


def shortened(traceback: list[str]) -> list[str] | None:
    """The traceback with library frames and a very long message folded, or None to leave it."""
    plain = [without_escapes(entry) for entry in traceback]
    failed_script = any(map(_MAGIC_CALL.search, plain)) and any(map(_QUOTED_SCRIPT.search, plain))
    if screen_rows("\n".join(traceback)) <= LONG_ROWS and not failed_script:
        return None
    short: list[str] = []
    for is_stack, entries in groupby(
        traceback, key=lambda entry: bool(_FRAME.match(without_escapes(entry[:2000])))
    ):
        run = list(entries)
        short += _stack(run, failed_script) if is_stack else map(_message, run)
    return short if short != traceback else None


def _stack(entries: list[str], failed_script: bool) -> list[str]:
    matches = [_FRAME.match(without_escapes(entry[:2000])) for entry in entries]
    frames = [
        (index, m["file"] or m["old"] or "")
        for index, m in enumerate(matches)
        if m and not m["skip"]
    ]
    short: list[str | None] = [_frame(entry, failed_script) for entry in entries]
    for run, note in library_runs([library_of(path) for _, path in frames]):
        start, stop = frames[run.start][0], frames[run.stop][0]
        short[start:stop] = [f"  {note}\n", *[None] * (stop - start - 1)]
    return list(_without_recursion([entry for entry in short if entry is not None]))


def _without_recursion(entries: list[str]) -> Iterator[str]:
    """A frame that has come twice is only counted from then on."""
    seen: Counter[str] = Counter()

    def is_repeat(entry: str) -> bool:
        seen[entry] += 1
        return seen[entry] > 2

    for are_repeats, run in groupby(entries, is_repeat):
        own = list(run)
        is_long = are_repeats and len(own) > _FEW_REPEATS
        yield from [f"  ⋮ {plural(len(own), 'more frame')} like those above\n"] if is_long else own


def _frame(entry: str, failed_script: bool) -> str:
    if failed_script:
        plain = without_escapes(entry)
        if _MAGIC_CALL.search(plain):
            return _MAGIC_CALL.sub(r"\1…)", plain)
        # IPython's own code says nothing of the script.
        return entry.partition("\n")[0] + "\x1b[0m\n"
    return "\n".join(map(_line, entry.split("\n")))


def _line(line: str) -> str:
    plain = without_escapes(line)
    return line if len(plain) <= _LONGEST_LINE else "\x1b[0m" + clip(plain, _LONGEST_LINE)


def _message(entry: str) -> str:
    entry = (
        _QUOTED_SCRIPT.sub(r"\1…\2", entry, count=1)
        if "CalledProcessError" in entry[:80]
        else entry
    )
    if screen_rows(entry) <= _LONG_MESSAGE_ROWS:
        return entry
    lines = list(map(_line, entry.split("\n")))
    short = []
    for before, place in pairwise([-1, *ends_and_causes(lines, _HEAD_ROWS, _END_ROWS)]):
        if left_out := place - before - 1:
            short.append(f"\x1b[0m  ⋮ {plural(left_out, 'more line')} of the message")
        short.append(lines[place])
    return "\n".join(short)
