"""Says where each line stands in its record: its *place*.

A place follows from the place before it and the line's key. It is worked out once for each such
pair, so a flood costs one look-up a line.
"""

from __future__ import annotations

import enum
import re
from collections.abc import Iterable
from typing import NamedTuple

from nbquiet.core.fold.records import NO_TEXT, Key
from nbquiet.core.line_labels import CONTINUES, HIDDEN, MUTED, make_label
from nbquiet.core.log.keys import Keys
from nbquiet.core.rules import Match, Rules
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
# Each line is of one *sort*. A skipped line is no part of the cell, as a bar's frame is not, and a
# silenced one is muted. Only the sorts above those two can show.
SKIPPED, SILENCED, NOISE, OWN, HTML = range(5)
_MOST_STEPS = 50_000  # So many steps from one place to another are remembered.

Step = tuple[Key, int, Match]  # The next line has this key, this stream and this match.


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
        # A log record's origin has counted its lines.
        known = head.origin.lines if head.origin else 0
        most = max(known, _WARNING_LINES + 1 if self.awaits_source else 3)
        longer = self._replace(length=min(self.length + 1, most), blanks=0)
        if line.form is LineForm.TRACEBACK or line.origin:
            return None
        if self.length < known:
            return Join.DETAIL, longer
        if line.form is LineForm.LOG:
            # A warning's second line repeats its category, and names no place.
            is_second = head.template and not line.start and line.words[:1] == head.words[:1]
            return (Join.ALWAYS, Continuation(head, longer.length)) if is_second else None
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


class Facts(NamedTuple):
    head: Key  # The record is known by this key. A traceback has that of its error.
    key: Key  # This is the line's own key.
    stream: int
    join: Join | None = None  # The first line of a record has none.
    match: Match = Match.NONE  # This is the record's match so far.
    own_match: Match = Match.NONE
    rest: Continuation | OpenTraceback | None = None
    is_html: bool = False
    is_skipped: bool = False


class Place:
    """All lines that have the same facts share one place."""

    __slots__ = ("asked_for", "begins", "facts", "is_open", "label", "next", "sort", "strict")

    def __init__(self, facts: Facts, rules: Rules) -> None:
        line = facts.head.line
        self.facts = facts
        self.begins = facts.join is None
        self.strict = rules.strict
        self.is_open = isinstance(facts.rest, OpenTraceback)  # Its head and label may yet change.
        self.next: dict[Step, Place] = {}
        # `--keep-own` asks for all but a library's output and bars.
        is_own = (
            line.origin.is_own if line.origin else line.is_the_users or line.logger == "traceback"
        )
        self.asked_for = rules.keep_own and is_own
        is_muted = Match.MUTE in (facts.match, facts.own_match)
        if facts.is_skipped:
            self.sort = SKIPPED
        elif is_muted:
            self.sort = SILENCED
        elif facts.head.is_noise or facts.match is Match.HIDE:
            self.sort = NOISE
        else:
            self.sort = HTML if facts.is_html else OWN
        # A line is labelled as hidden. The journal stores apart which lines are in sight.
        flags = HIDDEN | MUTED if is_muted else 0 if facts.is_skipped else HIDDEN
        self.label = make_label(facts.head.id, facts.stream, flags | CONTINUES * (not self.begins))


class Places:
    """A change of the rules replaces this object."""

    def __init__(self, keys: Keys, rules: Rules) -> None:
        self._keys, self._rules = keys, rules
        self._known: dict[Facts, Place] = {}
        self._steps = 0
        self._start = self.latest = Place(Facts(NO_TEXT, NO_TEXT, -1), rules)
        self.has_tracebacks = False
        self.muted_keys: set[Key] = set()

    def of(self, facts: Facts) -> Place:
        if not (place := self._known.get(facts)):
            self._keys.give_id(facts.head)
            place = self._known[facts] = Place(facts, self._rules)
            self.has_tracebacks |= place.is_open
            if place.sort == SILENCED:
                self.muted_keys.add(facts.key)
        return place

    def of_lines(self, steps: Iterable[Step]) -> list[Place]:
        place, places = self.latest, []
        for step in steps:
            place = place.next.get(step) or self._after(place, step)
            places.append(place)
        self.latest = place
        return places

    def end_record(self) -> None:
        self.latest = self._start

    def name_tracebacks(self, places: list[Place], start: int) -> int:
        """Give each ended traceback's lines the head and the match of its last.

        Returns the index at which one is still open, or else the number of places.
        """
        opened = None
        for at in range(start, len(places)) if self.has_tracebacks else ():
            place = places[at]
            if opened is not None and (place.begins or not place.is_open):
                self._name(places, opened, at if place.begins else at + 1)
                opened = None
            if opened is None and place.is_open:
                opened = at
        if opened is not None and self.latest.is_open:
            return opened
        if opened is not None:
            self._name(places, opened, len(places))
        return len(places)

    def _name(self, places: list[Place], start: int, stop: int) -> None:
        last = places[stop - 1].facts
        step = last.head, -1, last.match  # No line has that stream.
        for at in range(start, stop):
            if (place := places[at]).is_open:
                if step not in place.next:
                    facts = place.facts._replace(head=last.head, match=last.match, rest=None)
                    place.next[step] = self.of(facts)
                places[at] = place.next[step]

    def _after(self, place: Place, step: Step) -> Place:
        self._steps += 1
        if self._steps % _MOST_STEPS == 0:
            for each in self._known.values():
                each.next = {}
            self._known = {}
        facts = self._continued(place.facts, *step) or self._begun(*step)
        place.next[step] = following = self.of(facts)
        return following

    def _begun(self, key: Key, stream: int, match: Match) -> Facts:
        if key.line.form is LineForm.TRACEBACK:
            head, rest = self._keys.as_error(key), OpenTraceback.of(key.line)
            return Facts(head, key, stream, None, match, match, rest)
        return Facts(key, key, stream, None, match, match, Continuation.of(key.line))

    def _continued(self, before: Facts, key: Key, stream: int, match: Match) -> Facts | None:
        head, rest = before.head, before.rest
        if stream != before.stream or rest is None:
            return None
        if isinstance(rest, OpenTraceback):
            if not (taken := rest.take(key.line)):
                return None
            names_error, still_open = taken
            head = self._keys.as_error(key) if names_error else head
            both = before.match, match  # One line mutes all of a traceback, unless one keeps it.
            whole = next((each for each in (Match.KEEP, Match.MUTE) if each in both), Match.NONE)
            rest = still_open or Continuation.of(head.line)
            return Facts(head, key, stream, Join.ALWAYS, whole, match, rest)
        if (match is Match.KEEP and before.match is Match.MUTE) or not (
            joined := rest.take(key.line)
        ):
            return None
        whole = match if match is Match.KEEP else before.match
        return Facts(head, key, stream, joined[0], whole, match, joined[1])
