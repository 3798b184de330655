"""Says whether a line continues the record before it."""

from __future__ import annotations

import enum
import re

from nbquiet.text.lines.known_tools import FOLLOWERS, WARNING
from nbquiet.text.lines.line import Line, LineForm

MOST_LINES = 500
_MOST_BLANKS = 2
_WARNING_LINES = 15  # A Python warning's source line comes within so many lines.
_INVITES = (":", "{", "[", "(", ",", "\\", "=")
_STRUCTURE = re.compile(r"""[\s}\])'",]|[\w.]+ \{$""")
_FIELD = re.compile(r"[\w.]+[:=]")
_TABLE_HEAD = re.compile(r" +(?:[^\s:=]+$|[^:=]*\S  +\S[^:=]*$)")
_JAVA_TRACE = re.compile(r"Caused by: |(?:[a-z]\w*\.)+[A-Z]\w*(?:Exception|Error)\b")
_CHAIN = ("During handling of the above exception", "The above exception was the direct cause")


class Join(enum.Enum):
    NO = enum.auto()
    ALWAYS = enum.auto()  # The line is part of the record, whatever it says.
    DETAIL = enum.auto()  # If the line is new to the group, the record is no mere repeat.
    IF_USUAL = enum.auto()  # The line is a separator, which may as well open what follows.


class Continuation:
    """What one record's lines so far say about the next."""

    def __init__(self, head: Line, depth: int = 0) -> None:
        """`depth` counts the brackets that an earlier record left open."""
        self.head = head
        self.length = 1
        self.chain_rows = 0  # A traceback has so many rows, with those that are chained before it.
        self._blanks = 0
        self._awaits_source = head.from_warn
        self._takes_next = False
        # A log record's origin says how many lines it has.
        self._known = head.origin.lines if head.origin else 0
        self._indents = head.form is LineForm.LOG and not (head.one_line or self._known)
        self._depth = (
            depth + head.bracket_depth if depth or self._indents or _opens_dump(head) else 0
        )

    def unfinished_depth(self, line: Line) -> int:
        """The brackets still open, if `line` goes on with a dump too long for one record."""
        return self._depth if self.length >= MOST_LINES and self._is_in_dump(line.text) else 0

    @property
    def expects_more(self) -> bool:
        """Whether even an unindented line could continue it."""
        is_open = self._awaits_source or self._takes_next or self._depth > 0
        return is_open or bool(self.chain_rows) or self.length < self._known

    def take(self, line: Line) -> Join:
        """Decide on the stream's next line."""
        if self.length >= MOST_LINES or line.form is LineForm.TRACEBACK or line.origin:
            return Join.NO
        if self.length < self._known:
            self.length += 1
            return Join.DETAIL
        if line.form is LineForm.LOG:
            return Join.NO
        self.length += 1
        if line.form is LineForm.BLANK:
            self._blanks += 1
            self._indents = self._indents and self._awaits_source
            is_own = self._blanks <= _MOST_BLANKS and self.head.form is not LineForm.BLANK
            return Join.ALWAYS if is_own else Join.NO
        self._blanks = 0
        if self.chain_rows:
            return Join.ALWAYS if line.text.startswith(_CHAIN) else Join.NO
        if self.head.form is LineForm.LOG and (join := self._after_log(line)):
            return join
        if self._is_in_dump(line.text):  # A plain line can open a dump too.
            self._depth += line.bracket_depth
            return Join.DETAIL
        self._awaits_source = self._indents = False
        self._depth = 0
        return (
            Join.IF_USUAL
            if line.form is LineForm.RULE and self.head.form is not LineForm.RULE
            else Join.NO
        )

    def _is_in_dump(self, text: str) -> bool:
        """A bare `name: value` after one unclosed bracket is more likely the user's own line."""
        if self._depth <= 0:
            return False
        is_field = (self.length > 2 or self.head.text.endswith("{")) and _FIELD.match(text)
        return bool(is_field or _STRUCTURE.match(text))

    def _after_log(self, line: Line) -> Join | None:
        text = line.text
        detail = (
            Join.DETAIL if self.head.level >= WARNING and not self.head.pattern else Join.ALWAYS
        )
        if self._takes_next or FOLLOWERS.match(text):
            self._takes_next = not self._takes_next and text.endswith(":")
            return Join.ALWAYS
        if self._awaits_source and self.length <= _WARNING_LINES:
            if text.startswith("  ") and text[2] not in " -*":
                self._awaits_source = self._indents = False
                self._depth = 0
                return Join.ALWAYS
            return detail
        if self._is_in_dump(text):
            self._depth += line.bracket_depth
            return detail
        if not self._indents:
            return None
        if self.length == 2 and self.head.text.endswith(":") and _opens_dump(line):
            self._depth = line.bracket_depth
            return detail
        if line.form is LineForm.INDENTED:
            invited = self.length > 2 or self.head.text.endswith(_INVITES)
            return detail if invited or not _TABLE_HEAD.match(text) else None
        if (
            self.length == 2
            and len(self.head.text) <= self.head.start
            and self.head.level >= WARNING
        ):
            return detail  # The header stood alone, so this line is its message.
        return detail if _JAVA_TRACE.match(text) else None


def stands_alone(line: Line) -> bool:
    """Whether, among lines like it, a line neither continues a record nor is continued."""
    return line.form in (LineForm.TEXT, LineForm.INDENTED) and not (
        line.origin or _opens_dump(line)
    )


def _opens_dump(line: Line) -> bool:
    return line.form is not LineForm.LOG and line.text.endswith(("{", "[", "("))
