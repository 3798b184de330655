"""The careful parser: everything that one line says about itself, whatever surrounds it."""

from __future__ import annotations

import enum
import re
from functools import cached_property

from . import known
from .headers import find_header
from .known import Kind
from .lists import without_like_items
from .terminal import without_escapes
from .words import ALARMS, words_of

_PARSED = 4000  # characters of a line that decide its pattern
_LONGEST_LIST = 40_000
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_RULE = re.compile(r"(?=.{3})[-=*#_~+|.:<>/\\ ─-╿]+$")
_COLUMNS = re.compile(r"\s*[|│┃┆]\s*|  +|\t")
_LABELLED = re.compile(r"[^\W\d] ?[:=] ?\s*\S|[^\W\d]\.  ")
_NUMBERS_ONLY = re.compile(r"(?:[a-z]+\()?[\[( ]*[-+.\de]+(?:[ ,;]+[-+.\de]+)+[\]), ]*$")
TRACEBACK_START = re.compile(r"(?:Exception Group )?Traceback \(most recent call last\):\s*$")
_NO_ALARMS: frozenset[str] = frozenset()


class Form(enum.Enum):
    TEXT = enum.auto()
    BLANK = enum.auto()
    RULE = enum.auto()  # a separator such as -----
    INDENTED = enum.auto()
    LOG = enum.auto()  # has a header, or is a known tool's message
    TRACEBACK = enum.auto()  # the line that starts one


class Line:
    """`key` is equal for lines that are the same message."""

    def __init__(self, data: bytes) -> None:
        # With every digit a zero, most tokens are found in the cache of words.
        text = data[:_LONGEST_LIST].translate(_ZEROS).decode("utf-8", "ignore")
        if len(text) > _PARSED:
            text = without_like_items(text)[:_PARSED]
        self.text = text = without_escapes(text).rstrip()
        header = find_header(text)
        message = text[header.end :]
        tool = known.known_message(message)
        self.level, self.logger, self.from_warn = header.level, header.logger, header.from_warn
        self.start = header.end
        self.pattern = tool.pattern if tool else ""
        self.one_line = bool(tool and tool.kind is not Kind.SPAM and not text.endswith("{"))
        if tool:
            self.kind, self.logger = tool.kind, self.logger or tool.tool
            self.level = self.level or (known.WARNING if tool.kind is Kind.SPAM else known.INFO)
        else:
            self.kind = self._kind_by_header() if self.level else Kind.PLAIN
        self.form = self._form()
        self.words, self.not_finite = ((self.pattern,), ()) if self.pattern else words_of(message)
        self.key = self.level, self.logger, self.words
        words = " ".join(self.words).lower().split()
        self.alarms = _NO_ALARMS if ALARMS.isdisjoint(words) else ALARMS.intersection(words)

    @cached_property
    def tabular(self) -> bool:
        """Whether this reads as a table's row: columns of cells that do not name themselves."""
        text = self.text.strip()
        if self.level or self.form is Form.RULE or _LABELLED.search(text) or "%|" in text:
            return False
        cells = [cell for cell in _COLUMNS.split(text) if cell]
        if len(cells) > 2 or (len(cells) == 2 and all(cell.count(" ") < 3 for cell in cells)):
            return True
        return bool(_NUMBERS_ONLY.match(text[:300]))

    @cached_property
    def is_bare_bar(self) -> bool:
        """Whether this is a tqdm bar with no metrics after its rate."""
        return "%|" in self.text and self.text.endswith(("/s]", "/it]"))

    @cached_property
    def opens(self) -> int:
        """How many more brackets the line opens than it closes."""
        message = self.text[self.start :]
        return sum(map(message.count, "{[(")) - sum(map(message.count, "}])"))

    def _kind_by_header(self) -> Kind:
        library = self.logger.partition(".")[0].lower()
        noisy = library in known.NOISY_LOGGERS
        self.one_line = library in known.ONE_LINE_LOGGERS
        if self.level >= known.WARNING:
            return Kind.SPAM if noisy and self.level == known.WARNING else Kind.PROBLEM
        if self.level == known.INFO and self.logger in known.OWN_LOGGERS:
            return Kind.PLAIN
        return Kind.CHATTER if noisy else Kind.INFO

    def _form(self) -> Form:
        if not self.text:
            return Form.BLANK
        if self.text.endswith("last):") and TRACEBACK_START.search(self.text):
            return Form.TRACEBACK
        if self.level:
            return Form.LOG
        if _RULE.match(self.text):
            return Form.RULE
        return Form.INDENTED if self.text[0] in " \t" else Form.TEXT
