"""Finds a cell's *turns*. A turn runs from one recurrence of a *divider*, such as a banner, to the next.

No form of Markdown, of a table's inside or of source code is a divider, since those are parts of one text.
Every line is read, in bulk, since an outline needs the turns that an excerpt lacks.
"""

from __future__ import annotations

import enum
import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, pairwise
from typing import NamedTuple

from nbquiet.text.lines.value_masking import ALARMS, STEP_WORDS, ZEROS
from nbquiet.text.shortening import first_words
from nbquiet.text.terminal import plain_text, without_escape_bytes

LONGEST_DIVIDER = 1000
# This is a quick search of many lines' bytes. It finds as much of every divider as decides its form.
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
# A divider must recur within so many lines, so that a flood with none is not searched to its end.
_SURVEY = 5000
_MOST_DIVIDERS, _MOST_TURNS = 300, 5000
_LEAST_TURNS, _LEAST_LINES = 3, 4
_MOST_SEEN = _SURVEY // _LEAST_LINES
_LARGEST_SHARE = 0.6  # With more of a cell in one turn, or before the first, the cell is one text.
_FIRST_OPENINGS, _LAST_OPENINGS, _OPENING_LINES = 100, 100, 8
_NEAR = 2  # A divider within so many lines of another is the same one, as around a title.


class DividerKind(enum.IntEnum):
    RULE = enum.auto()
    BANNER = enum.auto()  # The line is a rule with a title, or the top of a box.
    HEADING = enum.auto()  # The line numbers a step, or names a speaker.


class Divider(NamedTuple):
    kind: DividerKind
    sign: str
    word: str = ""  # Among banners of one sign, this first word may tell the outer ones.


def dividers_in(lines: list[bytes]) -> Iterator[tuple[int, tuple[Divider, ...]]]:
    """The index and the forms of each line that is a divider."""
    text, index, at = without_escape_bytes(b"\n".join([b"", *lines])), -1, 0
    for found in _CANDIDATE.finditer(text):
        if len(found[1]) <= LONGEST_DIVIDER and (
            dividers := dividers_of(found[1].translate(ZEROS))
        ):
            index, at = index + text.count(b"\n", at, found.end()), found.end()
            yield index, dividers


@lru_cache(2000)
def dividers_of(line: bytes, *, begins_display: bool = False) -> tuple[Divider, ...]:
    """The forms that a line has. A display's first line may also be a heading in Markdown."""
    text = plain_text(line).removeprefix(" ")
    title = word[0] if (word := _TITLE.search(text)) else ""
    if _RULE.match(text):
        return (Divider(DividerKind.RULE, text),)
    if banner := _BANNER.match(text):
        divider = Divider(DividerKind.BANNER, banner[banner.lastindex or 0])
        return (divider, divider._replace(word=title)) if title else (divider,)
    if heading := _NUMBERED.match(text) or _SPEAKER.match(text):
        name = heading[heading.lastindex or 0]
        is_problem = name.endswith(("Error", "Warning", "Exception"))
        is_level = not _NO_SPEAKERS.isdisjoint(name.lower().split())
        return () if is_problem or is_level else (Divider(DividerKind.HEADING, name),)
    if begins_display and title and text.startswith(("#", "**")):
        return (Divider(DividerKind.HEADING, text[: text.index(title)].rstrip("0123456789. ")),)
    return ()


@dataclass(eq=False)
class Turns:
    """The turns of one divider."""

    starts: list[int] = field(default_factory=list)  # These are the numbers of lines.
    seen: int = 0  # The divider has come this often.
    # The first and the last turns have their opening lines here.
    first: list[list[bytes]] = field(default_factory=list)
    last: deque[list[bytes]] = field(default_factory=lambda: deque(maxlen=_LAST_OPENINGS))

    def index_of(self, number: int) -> int:
        """The turn that a line is in, which is -1 before the first."""
        return bisect_right(self.starts, number) - 1

    def but_the_last(self) -> Turns:
        """A rule at the very end only closes a turn."""
        first = self.first if self.last else self.first[:-1]
        return Turns(self.starts[:-1], self.seen, first, deque(list(self.last)[:-1]))

    def openings(self) -> dict[int, list[bytes]]:
        last = zip(count(len(self.starts) - len(self.last)), self.last)
        return dict(enumerate(self.first)) | dict(last)


class TurnFinder:
    def __init__(self) -> None:
        self._dividers: dict[Divider, Turns] = {}
        self._span = range(0)  # These lines have been read.
        self._unfinished: list[list[bytes]] = []  # These openings have room for more lines.

    @property
    def is_looking(self) -> bool:
        return bool(self._dividers) or len(self._span) < _SURVEY

    def read(self, first: int, lines: list[bytes], *, is_display: bool = False) -> None:
        """Take the next lines. Muted ones must be blank."""
        start = self._span.start if self._span else first
        if len(self._span) < _SURVEY <= first + len(lines) - start:
            cut = max(0, start + _SURVEY - first)
            self._read(first, lines[:cut], is_display=is_display, learns=True)
            self._dividers = {
                divider: turns
                for divider, turns in self._dividers.items()
                if 1 < turns.seen <= _MOST_SEEN
            }
            if self._dividers:
                self._read(first + cut, lines[cut:], is_display=False, learns=False)
        else:
            self._read(first, lines, is_display=is_display, learns=len(self._span) < _SURVEY)
        self._span = range(start, first + len(lines))

    def turns(self) -> Turns | None:
        """The turns of the outermost divider, which is the one that opens first."""
        regular = {
            divider: turns for divider, turns in self._dividers.items() if self._is_regular(turns)
        }
        if not regular:
            return None
        divider, turns = next(iter(regular.items()))
        for other, own in regular.items():
            is_title = divider.kind is DividerKind.RULE and own.starts[0] - turns.starts[0] <= _NEAR
            is_outer = (
                other.word and other.sign == divider.sign and own.starts[0] <= turns.starts[1]
            )
            is_better = (is_title and other.kind is not DividerKind.RULE) or is_outer
            if is_better and 4 * len(own.starts) >= len(turns.starts):
                return own
        is_closed = divider.kind is DividerKind.RULE and self._span.stop - turns.starts[-1] <= 1
        return turns.but_the_last() if is_closed else turns

    def _is_regular(self, turns: Turns) -> bool:
        span, starts = self._span, turns.starts
        if len(starts) < _LEAST_TURNS or span.stop - starts[0] < _LEAST_LINES * turns.seen:
            return False
        largest = max(stop - start for start, stop in pairwise([span.start, *starts, span.stop]))
        return largest <= _LARGEST_SHARE * len(span)

    def _read(self, first: int, lines: list[bytes], *, is_display: bool, learns: bool) -> None:
        for opening in self._unfinished:
            opening += _opening(lines[: _OPENING_LINES - len(opening)])
        self._unfinished = [each for each in self._unfinished if len(each) < _OPENING_LINES]
        found = dividers_in(lines)
        if is_display:
            starts = (line.translate(ZEROS) for line in lines[:1] if len(line) <= LONGEST_DIVIDER)
            found = ((0, dividers_of(line, begins_display=True)) for line in starts)
        for at, dividers in found:
            for divider in dividers if len(lines[at]) <= LONGEST_DIVIDER else ():
                if (
                    learns
                    and divider not in self._dividers
                    and len(self._dividers) < _MOST_DIVIDERS
                ):
                    self._dividers[divider] = Turns()
                # A divider that comes this often during the survey is dropped at its end.
                if (turns := self._dividers.get(divider)) and not (
                    learns and turns.seen > _MOST_SEEN
                ):
                    self._add(divider, first + at, lines[at : at + _OPENING_LINES])
            if not (self._dividers or learns):
                return

    def _add(self, divider: Divider, number: int, lines: list[bytes]) -> None:
        turns = self._dividers[divider]
        is_near = turns.starts and number - turns.starts[-1] <= _NEAR
        turns.seen += not (is_near and divider.kind is DividerKind.RULE)
        if len(turns.starts) == _MOST_TURNS:
            del self._dividers[divider]
        elif not is_near:
            turns.starts.append(number)
            opening = _opening(lines)
            (turns.first if len(turns.first) < _FIRST_OPENINGS else turns.last).append(opening)
            if len(opening) < _OPENING_LINES:
                self._unfinished.append(opening)


def _opening(lines: Sequence[bytes]) -> list[bytes]:
    return [x if len(x) <= LONGEST_DIVIDER else first_words(x, LONGEST_DIVIDER) for x in lines]
