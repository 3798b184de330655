"""Tells library frames from the user's own, and shortens printed tracebacks and those of `error` outputs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from nbquiet.text.shortening import clip, ends_and_causes, plural
from nbquiet.text.terminal import plain_text, screen_rows, without_escapes

LONG_ROWS = 40  # A traceback of up to this many rows is left alone.

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/([^/.]+)")
_STANDARD = re.compile(
    r"(?:.*/lib(?:64)?/python\d\.\d+t?|.*(?:^\w:|python[^/]*|conda\d?|forge\d?|envs/[^/]+).*/Lib)/([^/.]+)"
    r"|<frozen (\w+)"
)
_COMPILED = re.compile(r"(\w+)[/.].*\.(?:pyx|pxi|pxd)$")
_PRINTED_FRAME = re.compile(r'File "(.*)", line \d+(?:, in (.*))?')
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


def library_of(path: str) -> str | None:
    """The installed package or standard module that `path` belongs to."""
    path = path[-500:].replace("\\", "/")
    match = _INSTALLED.match(path) or _STANDARD.match(path) or _COMPILED.match(path)
    return match[match.lastindex or 0] if match else None


def library_runs(libraries: Sequence[str | None]) -> Iterator[tuple[range, str]]:
    """Each run of library frames, and the line that stands for it.

    `libraries` has an entry for each frame, down to the one that raised, which always stays.
    """
    at = 0
    for is_library, frames in groupby(libraries[:-1], key=bool):
        names = list(frames)
        if is_library:
            distinct = [str(name) for name in dict.fromkeys(names)]
            listed = ", ".join(distinct[:5]) + (", …" if len(distinct) > 5 else "")
            yield (range(at, at + len(names)), f"⋮ {plural(len(names), 'frame')} in {listed}")
        at += len(names)


def library_frames(lines: Sequence[bytes]) -> Iterator[tuple[list[int], bytes]]:
    """Each run of library frames in a printed traceback: its lines' indexes, and what stands for it."""
    texts = [plain_text(line[:2000]) for line in lines]
    stacks: list[list[tuple[str | None, list[int]]]] = [[]]
    column = 0  # The latest frame begins here, after its indent and any prefix.
    for index, text in enumerate(texts):
        if frame := _PRINTED_FRAME.search(text):
            stacks[-1].append((library_of(frame[1]), [index]))
            column = frame.start()
        elif stacks[-1] and text[column - 1 : column + 1] == "  ":
            stacks[-1][-1][1].append(index)
        elif stacks[-1]:
            stacks.append([])
    for stack in stacks:
        for frames, note in library_runs([library for library, _ in stack]):
            indexes = [index for frame in frames for index in stack[frame][1]]
            indent = texts[indexes[0]].partition('File "')[0]
            yield indexes, f"{indent}{note}".encode("utf-8", "replace")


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
