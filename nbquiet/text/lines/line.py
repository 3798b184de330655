"""Everything that one line says about itself, whatever surrounds it."""

from __future__ import annotations

import enum
import re
from functools import cached_property
from typing import NamedTuple

from nbquiet.text.lines import known_tools
from nbquiet.text.lines.headers import find_header
from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.lines.value_masking import (
    ALARMS,
    STEP_WORDS,
    TEXT_ZEROS,
    VALUE,
    ZEROS,
    alarms_within,
    is_failure,
    words_of,
)
from nbquiet.text.shortening import without_like_items
from nbquiet.text.terminal import without_escapes
from nbquiet.text.word_boundaries import UNITS

_PARSED = 4000  # So many characters of a line decide its pattern.
_LONGEST_LIST = 40_000
_CELLS_BESIDE_A_BAR = 5  # A line with a bar is a table's row only if it has so many cells.
_RULE = re.compile(r"(?=.{3})[-=*#_~+|.:<>/\\ ─-╿]+$")
_COLUMNS = re.compile(r"\s*[|│┃┆]\s*|  +|\t")
_LABELLED = re.compile(r"[^\W\d] ?[:=] ?\s*\S|[^\W\d]\.  ")
_NUMBERS_ONLY = re.compile(r"(?:[a-z]+\()?[\[( ]*[-+.\de]+(?:[ ,;]+[-+.\de]+)+[\]), ]*$")
_MAY_BE_ROW = re.compile(r"[^\w ]|  |^\S \S ")
_BAR = re.compile(r"0%\|.*\||0/0+ \[0+:00[:0]*<|[=#]>[-. ]{3}|={8}>|\[[#=█]+[-. ]+\]")
_BOX = re.compile("[│┃┌┏╭]")
_CSV = re.compile(r"[^\s,]{0,80}(?:,(?! )[^,]{0,80}){2}")
_GRID = re.compile(r"(?:\S {1,2}){5}|[^\w\s]{8}[^a-z]*$")
# `print(step, loss)` gives such a line.
_COUNTER_AND_VALUES = re.compile(r"0+(?: 0+)?(?: -?0+\.[0e+-]+){1,4}$")
_STRUCTURE = re.compile(r"""\s+(?:["'\[{<].*[,\[{>]$|[\]})]+,?$)|\s*</?[a-z][\w:-]*(?:>| \S+=")""")
_ONE_NAME = re.compile(r"\s*(?=\S*[A-Za-z]{2})[\w.~:/\\@%+=?&-]+$")
_SETTING = re.compile(r"""(?:\w=|': |[\[,] ?(?=['TFN]))(?:'([^']{1,40})'(?!:)|([\w.+-]+))""")
_MEASUREMENT = re.compile(
    rf"(?<![\w./-])(?<!0:)-?0+(?:\.0+(?![\d.]*(?:\.0| ?(?:{UNITS}|\w+/s)\b))|e-0|%(?!\|))"
)
_NUMBERED_STEP = re.compile(rf"(?i)(?<![a-z/])(?:{STEP_WORDS})\W{{0,4}}0")
_WORD = re.compile(r"[^\W\d]{2}")
TRACEBACK_START = re.compile(r"(?:Exception Group )?Traceback \(most recent call last\):\s*$")
_NO_ALARMS: frozenset[str] = frozenset()


class Origin(NamedTuple):
    level: int  # A print has the level 0.
    logger: str  # A warning has no logger, and a print has its package.
    # Records of one message share a template. Without one, only their words can tell.
    template: str
    message: str  # This is the message's first line, without any header.
    lines: int  # The whole record has so many lines.
    is_own: bool  # The record comes from the user's own logger.
    where: str  # These words tell the reader where the record comes from.
    cures: tuple[Cure, ...] = ()  # The broadest comes first.


class Cure(NamedTuple):
    """A line of Python that turns some records or warnings off at their source."""

    code: str
    logger: str  # It reaches this logger and those below it. A warning has none.
    below: int = known_tools.ERROR  # It spares the records from this level up.
    words: str = ""  # It reaches only the messages that have these words.
    place: str = ""  # It reaches only those that come from this place.

    def removes(self, origin: Origin) -> bool:
        is_root = self.logger == "root" and origin.logger
        is_reached = is_root or f"{origin.logger}.".startswith(f"{self.logger}.")
        is_meant = self.words in origin.message and self.place in f"{origin.where}."
        return bool(is_reached and origin.level < self.below and is_meant)


class LineForm(enum.Enum):
    TEXT = enum.auto()
    BLANK = enum.auto()
    RULE = enum.auto()  # The line is a separator such as -----.
    INDENTED = enum.auto()
    LOG = enum.auto()  # The line has a header, or is a known tool's message.
    TRACEBACK = enum.auto()  # The line starts a traceback.


class Line:
    """One parsed line. Lines that are the same message have the same `key`."""

    def __init__(self, data: bytes, origin: Origin | None = None) -> None:
        # With every digit a zero, most tokens are found in the cache of words.
        text = data[:_LONGEST_LIST].translate(ZEROS).decode("utf-8", "ignore")
        if len(text) > _PARSED:
            text = without_like_items(text)[:_PARSED]
        self.text = text = without_escapes(text).rstrip()
        # A line that a module has printed is read from its text, as any other is.
        self.printer = origin if origin and not origin.level else None
        self.origin = origin = None if self.printer else origin
        header = find_header(text)
        self.level = header.level
        self.logger = header.logger
        self.from_warn = header.from_warn
        self.start = header.end
        self.template = origin.template if origin else ""
        if "0" in self.logger or self.from_warn:
            written = without_escapes(data[:_PARSED].decode("utf-8", "ignore"))
            if self.from_warn:  # A warning is known by its place and its category.
                self.template = written[: written.find(":", self.start)]
            elif (at := text.find(self.logger)) >= 0:
                self.logger = written[at : at + len(self.logger)]
        if origin:
            self._take_origin(origin)
        message = text[self.start :]
        tool = None if origin and origin.is_own else known_tools.known_message(message)
        self.pattern = tool.pattern if tool else ""
        # No indented line continues such a record. `_kind_by_header` may set this too.
        self.one_line = bool(tool and tool.kind is not Kind.SPAM and not text.endswith("{"))
        if tool:
            self.kind, self.logger = tool.kind, self.logger or tool.tool
            self.level = self.level or known_tools.INFO
            self.level = (
                max(self.level, known_tools.WARNING) if tool.kind is Kind.SPAM else self.level
            )
        else:
            self.kind = self._kind_by_header() if self.level else Kind.PLAIN
        self.form = self._form()
        self.words, self.not_finite = ((self.pattern,), ()) if self.pattern else words_of(message)
        self.word_text = " ".join(self.words)
        # The loggers worker1 and worker2 are one source.
        self.source = self.logger.translate(TEXT_ZEROS)
        self.key = self.level, self.source, self.pattern or self.template or self.words
        words = self.word_text.lower().split()
        self.alarms = _NO_ALARMS if ALARMS.isdisjoint(words) else ALARMS.intersection(words)
        if self.alarms:
            self.alarms &= alarms_within(message)

    @cached_property
    def alarm_marks(self) -> frozenset[object]:
        """Each `nan` with the word before it, and each alarming word, even inside a name."""
        return frozenset([*self.not_finite, *alarms_within(self.text[self.start :])])

    @cached_property
    def tabular(self) -> bool:
        """Whether this reads as a table's row: columns of cells that do not name themselves."""
        text = self.text.strip()
        if not (_MAY_BE_ROW.search(text) or len(self.words) < 3):
            return False
        if self.form in (LineForm.LOG, LineForm.RULE) or _LABELLED.search(text) or "%|" in text:
            return False
        cells = [cell for cell in _COLUMNS.split(text) if cell]
        if self.is_bar and len(cells) < _CELLS_BESIDE_A_BAR:
            return False
        if (
            len(cells) > 2
            or (cells and self.is_in_box)
            or (len(cells) == 2 and all(cell.count(" ") < 3 for cell in cells))
        ):
            return True
        return bool(_NUMBERS_ONLY.match(text[:300]) or _CSV.match(text) or _GRID.match(text))

    @cached_property
    def is_heading(self) -> bool:
        """Whether this could be the row of a table's column names."""
        return self.tabular and VALUE not in self.words and self.has_words

    @cached_property
    def starts_table(self) -> bool:
        """Without a heading, a row is a table's only if it is boxed or says nothing in words."""
        if not self.tabular or _COUNTER_AND_VALUES.match(self.text):
            return False
        return self.is_heading or self.text.lstrip()[0] in "|│┃" or not _WORD.search(self.word_text)

    @cached_property
    def is_the_users(self) -> bool:
        """Whether the line is no log record, no bar, and not known to be printed by a library."""
        is_librarys = self.printer and not self.printer.is_own
        return self.kind is Kind.PLAIN and not (is_librarys or self.is_bar)

    @cached_property
    def is_bar(self) -> bool:
        return bool(_BAR.search(self.text))

    def may_share_row(self, other: Line) -> bool:
        """Whether one row of the summary may hold both: same kind, and same writer or a bar."""
        one, two = (each.printer.logger if each.printer else each.source for each in (self, other))
        return self.kind is other.kind and (one == two or self.is_bar or other.is_bar)

    @cached_property
    def is_problem(self) -> bool:
        return self.level >= known_tools.WARNING or is_failure(self.text)

    @cached_property
    def is_in_box(self) -> bool:
        """Whether the line begins and ends with the same side of a box."""
        text = self.text.strip()
        return len(text) > 2 and text[0] == text[-1] and text[0] in "|│┃"

    @cached_property
    def has_box_character(self) -> bool:
        return bool(_BOX.search(self.text))

    @cached_property
    def is_data(self) -> bool:
        """Whether this is no message, but part of a structure, a drawing or a list of names."""
        if self.form is LineForm.RULE or _STRUCTURE.match(self.text):
            return True
        return self.words == (VALUE,) and bool(_ONE_NAME.match(self.text))

    @cached_property
    def is_array(self) -> bool:
        return self.text.lstrip()[:1] in ("[", "{") and not self.has_words

    @cached_property
    def may_be_series(self) -> bool:
        """A known tool's account of its work has none, and neither has data."""
        return "0" in self.text and not (self.pattern or self.is_data or self.is_array)

    @cached_property
    def has_measurement(self) -> bool:
        """Whether the message holds a fraction or a percentage that is no time or size."""
        return bool(_MEASUREMENT.search(self.text, self.start))

    @cached_property
    def has_words(self) -> bool:
        return bool(_WORD.search(self.text))

    @cached_property
    def counts_steps(self) -> bool:
        """Whether the message says which step or epoch this is."""
        return bool(_NUMBERED_STEP.search(self.text, self.start))

    @cached_property
    def settings(self) -> list[str]:
        """The values of what reads as a list of settings: `solver=adam`, `'depth': 3`."""
        return [quoted or bare for quoted, bare in _SETTING.findall(self.text, self.start)]

    @cached_property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())

    @cached_property
    def bracket_depth(self) -> int:
        """How many more brackets the line opens than it closes."""
        message = self.text[self.start :]
        return sum(map(message.count, "{[(")) - sum(map(message.count, "}])"))

    def _take_origin(self, origin: Origin) -> None:
        self.level = origin.level
        self.logger = origin.logger
        self.from_warn = False
        said = origin.message[:40].translate(TEXT_ZEROS).strip()
        if said and (start := self.text.find(said)) >= 0:
            self.start = start if self.text[:start].strip() else 0

    def _kind_by_header(self) -> Kind:
        library = self.logger.partition(".")[0].lower()
        noisy = library in known_tools.NOISY_LOGGERS
        self.one_line = library in known_tools.ONE_LINE_LOGGERS
        if self.level >= known_tools.WARNING:
            return Kind.SPAM if noisy and self.level == known_tools.WARNING else Kind.PROBLEM
        is_own = self.level == known_tools.INFO and self.logger in known_tools.OWN_LOGGERS
        if self.origin.is_own if self.origin else is_own:
            return Kind.PLAIN
        return Kind.CHATTER if noisy else Kind.INFO

    def _form(self) -> LineForm:
        if not self.text:
            return LineForm.BLANK
        if self.text.endswith("last):") and TRACEBACK_START.search(self.text):
            return LineForm.TRACEBACK
        if self.level and (self.start or self.kind is not Kind.PLAIN):
            return LineForm.LOG
        if _RULE.match(self.text):
            return LineForm.RULE
        return LineForm.INDENTED if self.text[0] in " \t" else LineForm.TEXT
