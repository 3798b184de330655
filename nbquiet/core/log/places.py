"""Says where each line stands in its record: its *place*.

A place follows from the place before it and the line's key. It is worked out once for each such
pair, so a flood costs one look-up a line.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from nbquiet.core.fold.records import NO_TEXT, Key
from nbquiet.core.line_labels import CONTINUES, HIDDEN, MUTED, make_label
from nbquiet.core.log.continuation import Continuation, Join, OpenTraceback
from nbquiet.core.log.keys import Keys
from nbquiet.core.rules import Match, Rules
from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.lines.line import LineForm

# Each line is of one *sort*. A skipped line is no part of the cell, as a bar's frame is not.
SKIPPED, SILENCED, NOISE, OWN, HTML = range(5)
_MOST_STEPS = 50_000  # So many steps from one place to another are remembered.

Step = tuple[Key, int, Match]  # The next line has this key, this stream and this match.


class Facts(NamedTuple):
    head: Key  # The record is known by this key. A traceback has that of its error.
    key: Key
    stream: int
    join: Join | None = None  # The first line of a record has none.
    match: Match = Match.NONE  # This is the record's match so far.
    own_match: Match = Match.NONE
    rest: Continuation | OpenTraceback | None = None
    is_html: bool = False
    is_skipped: bool = False


class Place:
    __slots__ = ("asked_for", "begins", "facts", "is_open", "label", "next", "sort", "strict")

    def __init__(self, facts: Facts, rules: Rules) -> None:
        line = facts.head.line
        self.facts, self.begins, self.strict = facts, facts.join is None, rules.strict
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
        elif line.kind is not Kind.PLAIN or facts.match is Match.HIDE:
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
