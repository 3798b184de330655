"""Tells library frames from the user's own, and collects a traceback printed as plain text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from nbquiet.text.lines.line import TRACEBACK_START, Line
from nbquiet.text.phrases import plural
from nbquiet.text.terminal import plain_text, screen_rows

LONG_ROWS = 40  # A traceback of up to this many rows is left alone.
_MOST_LINES = 5000
_MOST_BYTES = 1_000_000

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/([^/.]+)")
_STANDARD = re.compile(
    r"(?:.*/lib(?:64)?/python\d\.\d+t?|.*(?:^\w:|python[^/]*|conda\d?|forge\d?|envs/[^/]+).*/Lib)/([^/.]+)"
    r"|<frozen (\w+)"
)
_COMPILED = re.compile(r"(\w+)[/.].*\.(?:pyx|pxi|pxd)$")
_FRAME = re.compile(r'File "(.*)", line \d+(?:, in (.*))?')
_GUTTER = re.compile(r" *[|+]")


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


class Traceback:
    """The lines of one traceback, held until its error line says which one it is."""

    def __init__(self, head: Line, data: bytes, earlier_rows: int) -> None:
        self.lines = [data]
        self.complete = False
        self.error = data  # This line names the traceback.
        self.rows = earlier_rows + 1
        start = TRACEBACK_START.search(head.text)
        # Each line may have a prefix such as "[rank0]: ".
        self._prefix = head.text[: start.start()] if start else ""
        self._is_group = self._prefix.endswith("+ ")
        self._prefix = self._prefix.removesuffix("  + ")
        self._stacks: list[list[tuple[str | None, list[int]]]] = [[]]
        self._in_frame = False
        self._size = len(data)

    def take(self, line: Line, data: bytes) -> bool:
        """Add the next line, unless it is no part of the traceback."""
        text = plain_text(data[:2000])
        if self._prefix and line.text.startswith(self._prefix.rstrip()):
            text = text[len(self._prefix) :]
        if self._is_group:
            gutter = _GUTTER.match(text)
            if not gutter:
                return False
            self.complete = text.startswith("    +---") and not text.strip(" +-")
            text = text[gutter.end() + 1 :]
        elif not text.startswith(" "):
            if (
                not self._stacks[0]
                or not text
                or (line.level and not line.from_warn and " " in text[:6])
            ):
                return False
            self.complete = True
        self._note(text, data)
        self.lines.append(data)
        self.rows += screen_rows(text)
        self._size += len(data)
        self.complete |= len(self.lines) >= _MOST_LINES or self._size > _MOST_BYTES
        return True

    def _note(self, text: str, data: bytes) -> None:
        stack = self._stacks[-1]
        if frame := _FRAME.match(text.lstrip()):
            stack.append((library_of(frame[1]), [len(self.lines)]))
            self._in_frame = True
        elif text.startswith(" ") and self._in_frame:
            stack[-1][1].append(len(self.lines))
        else:
            if self._in_frame:
                self.error = data
                self._stacks.append([])
            self._in_frame = False

    def folded_frames(self) -> Iterator[tuple[list[int], bytes]]:
        """For a long traceback, the indexes of the lines to hide and what to show for them."""
        if self.rows <= LONG_ROWS:
            return
        for stack in self._stacks:
            for frames, note in library_runs([library for library, _ in stack]):
                indexes = [index for frame in frames for index in stack[frame][1]]
                indent = plain_text(self.lines[indexes[0]]).partition('File "')[0]
                yield indexes, f"{indent}{note}".encode("utf-8", "replace")
