"""Says whether a line continues the record before it."""

from __future__ import annotations

import enum
import re
from typing import NamedTuple

from nbquiet.text.lines.known_tools import FOLLOWERS, WARNING
from nbquiet.text.lines.line import TRACEBACK_START, Line, LineForm

_MOST_BLANKS = 2
_WARNING_LINES = 15  # A Python warning's source line comes within so many lines.
_INVITES = (":", "{", "[", "(", ",", "\\", "=")
_STRUCTURE = re.compile(r"""[\s}\])'",]|[\w.]+ \{$""")
_FIELD = re.compile(r"[\w.]+[:=]")
_TABLE_HEAD = re.compile(r" +(?:[^\s:=]+$|[^:=]*\S  +\S[^:=]*$)")
_JAVA_TRACE = re.compile(r"Caused by: |(?:[a-z]\w*\.)+[A-Z]\w*(?:Exception|Error)\b")
CHAIN = ("During handling of the above exception", "The above exception was the direct cause")
_GUTTER = re.compile(r" *[|+]")


class Join(enum.Enum):
    ALWAYS = enum.auto()  # The line is part of the record, whatever it says.
    DETAIL = enum.auto()  # If the line is new to the group, the record is no mere repeat.


class Continuation(NamedTuple):
    """What one record's lines so far say about the next. It has few values, so each is judged once."""

    head: Line
    length: int = 1  # It counts only as far as any rule asks.
    blanks: int = 0
    depth: int = 0  # So many brackets are open.
    awaits_source: bool = False  # The record is a Python warning, which ends in a line of code.
    takes_next: bool = False
    takes_indented: bool = False

    @classmethod
    def of(cls, head: Line) -> Continuation:
        indents = head.form is LineForm.LOG and not (head.one_line or head.origin)
        depth = max(0, head.bracket_depth) if indents or _opens_dump(head) else 0
        return cls(head, depth=depth, awaits_source=head.from_warn, takes_indented=indents)

    def take(self, line: Line) -> tuple[Join, Continuation] | None:
        """How the stream's next line continues the record, if it does."""
        head = self.head
        known = (
            head.origin.lines if head.origin else 0
        )  # A log record's origin has counted its lines.
        most = max(known, _WARNING_LINES + 1 if self.awaits_source else 3)
        longer = self._replace(length=min(self.length + 1, most), blanks=0)
        if line.form is LineForm.TRACEBACK or line.origin:
            return None
        if self.length < known:
            return Join.DETAIL, longer
        if line.form is LineForm.LOG:
            return None
        if line.form is LineForm.BLANK:
            if self.blanks >= _MOST_BLANKS or head.form is LineForm.BLANK:
                return None
            indents = self.takes_indented and self.awaits_source
            return Join.ALWAYS, longer._replace(blanks=self.blanks + 1, takes_indented=indents)
        if head.logger == "traceback":
            return (Join.ALWAYS, longer) if line.text.startswith(CHAIN) else None
        if head.form is LineForm.LOG and (taken := longer._after_log(line)):
            return taken
        if longer._is_in_dump(line.text):  # A plain line can open a dump too.
            return Join.DETAIL, longer._replace(depth=self.depth + line.bracket_depth)
        if line.form is LineForm.RULE and head.form is not LineForm.RULE:
            return Join.DETAIL, Continuation(head, longer.length)
        return None

    def _is_in_dump(self, text: str) -> bool:
        """A bare `name: value` after one unclosed bracket is more likely the user's own line."""
        is_field = (self.length > 2 or self.head.text.endswith("{")) and _FIELD.match(text)
        return self.depth > 0 and bool(is_field or _STRUCTURE.match(text))

    def _after_log(self, line: Line) -> tuple[Join, Continuation] | None:
        head, text = self.head, line.text
        detail = Join.DETAIL if head.level >= WARNING and not head.pattern else Join.ALWAYS
        if self.takes_next or FOLLOWERS.match(text):
            return Join.ALWAYS, self._replace(takes_next=not self.takes_next and text.endswith(":"))
        if self.awaits_source and self.length <= _WARNING_LINES:
            is_source = text.startswith("  ") and text[2] not in " -*"
            return (Join.ALWAYS, Continuation(head, self.length)) if is_source else (detail, self)
        opens_dump = self.length == 2 and head.text.endswith(":") and _opens_dump(line)
        if self._is_in_dump(text) or (self.takes_indented and opens_dump):
            return detail, self._replace(depth=self.depth + line.bracket_depth)
        if line.form is LineForm.INDENTED:
            is_invited = self.length > 2 or head.text.endswith(_INVITES)
            goes_on = is_invited or not _TABLE_HEAD.match(text)
        else:  # If the header stood alone, this line is its message.
            is_message = self.length == 2 and len(head.text) <= head.start and head.level >= WARNING
            goes_on = is_message or bool(_JAVA_TRACE.match(text))
        return (detail, self) if self.takes_indented and goes_on else None


def _opens_dump(line: Line) -> bool:
    return line.form is not LineForm.LOG and line.text.endswith(("{", "[", "("))


class OpenTraceback(NamedTuple):
    """A printed traceback whose last line has yet to come."""

    prefix: str  # Each line may begin with this, as in "[rank0]: ".
    is_group: bool  # An exception group's lines have a gutter.
    has_frames: bool = False

    @classmethod
    def of(cls, head: Line) -> OpenTraceback:
        prefix = TRACEBACK_START.split(head.text)[0]
        return cls(prefix.removesuffix("  + "), prefix.endswith("+ "))

    def take(self, line: Line) -> tuple[bool, OpenTraceback | None] | None:
        """If a line is part of it: whether the line names its error, and what is then still open."""
        text = line.text
        if text.startswith(self.prefix.rstrip()):
            text = text[len(self.prefix) :]
        if self.is_group:
            if not (gutter := _GUTTER.match(text)):
                return None
            is_last = text.startswith("    +---") and not text.strip(" +-")
            is_frame = text[gutter.end() + 1 :].startswith(" ")
            names_error = self.has_frames and not is_frame
            return names_error, None if is_last else self._replace(has_frames=is_frame)
        if text.startswith(" "):
            return False, self._replace(has_frames=True)
        is_other_log = line.level and not line.from_warn and " " in text[:6]
        return (True, None) if self.has_frames and text and not is_other_log else None
