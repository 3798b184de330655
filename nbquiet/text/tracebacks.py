"""Tells library frames from the user's own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from nbquiet.text.phrases import plural
from nbquiet.text.terminal import plain_text

LONG_ROWS = 40  # A traceback of up to this many rows is left alone.

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/([^/.]+)")
_STANDARD = re.compile(
    r"(?:.*/lib(?:64)?/python\d\.\d+t?|.*(?:^\w:|python[^/]*|conda\d?|forge\d?|envs/[^/]+).*/Lib)/([^/.]+)"
    r"|<frozen (\w+)"
)
_COMPILED = re.compile(r"(\w+)[/.].*\.(?:pyx|pxi|pxd)$")
_FRAME = re.compile(r'File "(.*)", line \d+(?:, in (.*))?')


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
        if frame := _FRAME.search(text):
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
