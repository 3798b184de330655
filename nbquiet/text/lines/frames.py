"""Tells whether a line has the form of a *frame*, which may begin a turn of an agent or a report.

No form of Markdown, of a table's inside or of source code is one, since those are parts of one text.
"""

from __future__ import annotations

import enum
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from nbquiet.text.lines.value_masking import ALARMS, STEP_WORDS, ZEROS
from nbquiet.text.terminal import plain_text, without_escape_bytes

LONGEST_FRAME = 1000
# This is a quick search of many lines' bytes. It finds as much of every frame as decides its form.
_CANDIDATE = re.compile(
    rb"\n( {0,9}(?:(?:[-=*#_~>]{2}|> \w|\xe2[\x94\x95]|\w+ \(to ).*|[A-Z][A-Za-z ]{0,60}:.?"
    rb"|[A-Za-z]+ ?#?\d+(?: ?(?:/|of) ?\d+)?:?[ \t\r]*$))",
    re.MULTILINE,
)
_SIGNS = "-=*#_~─━═"
_RULE = re.compile(rf"([{_SIGNS}])\1{{9,}}$")
_BANNER = re.compile(
    r"([╭┌┏╔])[─━═]|([=─━═~>])\2|(-)-{2,}(?= ?\w)|([*#_])\4{2,}(?=.*\w.*\4{3}$)|(>)(?= \w.*\.\.\.$)"
)
_NUMBERED = re.compile(
    rf"(?i)({STEP_WORDS}|turn|sample|example|question|task|run|attempt|seed) ?#?\d+(?: ?(?:/|of) ?\d+)?:?$"
)
_SPEAKER = re.compile(r"([A-Z][A-Za-z]*(?: [A-Za-z]+){0,2}):(?: |$)|\w+ \((to) \w+\):$")
_NO_SPEAKERS = ALARMS | {"info", "debug", "note", "trace"}
_TITLE = re.compile(r"[^\W\d_]+")


class FrameKind(enum.IntEnum):
    RULE = enum.auto()
    BANNER = enum.auto()  # The line is a rule with a title, or the top of a box.
    HEADING = enum.auto()  # The line numbers a step, or names a speaker.


class Frame(NamedTuple):
    kind: FrameKind
    sign: str
    word: str = ""  # Among banners of one sign, this first word may tell the outer ones.


def frames_in(lines: list[bytes]) -> Iterator[tuple[int, tuple[Frame, ...]]]:
    """The index and the forms of each line that is a frame."""
    text, index, at = without_escape_bytes(b"\n".join([b"", *lines])), -1, 0
    for found in _CANDIDATE.finditer(text):
        if len(found[1]) <= LONGEST_FRAME and (frames := frames_of(found[1].translate(ZEROS))):
            index, at = index + text.count(b"\n", at, found.end()), found.end()
            yield index, frames


@lru_cache(2000)
def frames_of(line: bytes, *, begins_display: bool = False) -> tuple[Frame, ...]:
    """The forms that a line has. A display's first line may also be a heading in Markdown."""
    text = plain_text(line).removeprefix(" ")
    title = word[0] if (word := _TITLE.search(text)) else ""
    if _RULE.match(text):
        return (Frame(FrameKind.RULE, text),)
    if banner := _BANNER.match(text):
        frame = Frame(FrameKind.BANNER, banner[banner.lastindex or 0])
        return (frame, frame._replace(word=title)) if title else (frame,)
    if heading := _NUMBERED.match(text) or _SPEAKER.match(text):
        name = heading[heading.lastindex or 0]
        is_problem = name.endswith(("Error", "Warning", "Exception"))
        is_level = not _NO_SPEAKERS.isdisjoint(name.lower().split())
        return () if is_problem or is_level else (Frame(FrameKind.HEADING, name),)
    if begins_display and title and text.startswith(("#", "**")):
        return (Frame(FrameKind.HEADING, text[: text.index(title)].rstrip("0123456789. ")),)
    return ()
