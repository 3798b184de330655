"""Sorts lines into groups, and learns how one message may vary.

A line with new words starts a new group. Groups are merged when they prove to be one message:

- Several differ only in the same slots, and each slot has held several words. Those become WILD.
- Two list several settings, and differ only in their values.
- Several differ by the items of a list, which has had several lengths.
- Two differ by one optional part, and both keep coming.

An alarming word such as `failed` never passes as one more value, item or optional part.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import compress, count
from operator import itemgetter, ne

from nbquiet.core.model.records import RECENT, WILD, GroupState
from nbquiet.text.lines.known_tools import WARNING, Kind
from nbquiet.text.lines.line import Line
from nbquiet.text.lines.value_masking import VALUE, words_of

MOST_PATTERNS = 10_000
_KEPT_FOR_PROBLEMS = 1_000
_WORDS_TO_VARY = 5
_NEIGHBOURS = 24
_MOST_MASKS = 32
_LIST_LENGTHS = 4
_NEGATIONS = frozenset({"no", "not", "never", "without", "cannot", "t"})
RECURRING, FREQUENT = 3, 10  # At these counts of records, a group is compared with its kin again.
# A part that is so many times rarer, and has a number, is a result and no optional part.
_RARER = 4

Words = tuple[str, ...]
Family = tuple[object, ...]  # Lines must share a family before their words are compared.


class Patterns:
    def __init__(self) -> None:
        self.groups: list[GroupState] = []
        self.overflow: GroupState | None = None
        self.frames: GroupState | None = None
        self.long: GroupState | None = None
        # The journal has yet to store these new or altered groups.
        self.changed: set[int] = set()
        self.merges = 0
        self._exact: dict[object, GroupState] = {}
        self._masks: dict[
            Family,
            dict[tuple[int, ...], tuple[Callable[[Words], object], dict[object, GroupState]]],
        ] = {}
        self._neighbours: dict[object, list[GroupState]] = {}
        # These are the latest groups that begin alike.
        self._kin: dict[object, list[GroupState]] = {}
        # These are the groups among the kin that hold a list.
        self._lists: dict[object, list[GroupState]] = {}

    def group_of(self, line: Line, data: bytes) -> GroupState:
        """The group of `line`. The answer changes only when `merges` does."""
        if group := self._exact.get(line.key):
            return group.root
        family = (line.level, line.source, len(line.words), line.alarms)
        if masks := self._masks.get(family):
            for fixed_words, table in masks.values():
                if group := table.get(fixed_words(line.words)):
                    return group.root
        if self._lists and (group := self._list_for(line)):
            return self._gather(group, _opening(line))
        room = MOST_PATTERNS - (0 if line.level >= WARNING else _KEPT_FOR_PROBLEMS)
        if len(self.groups) >= room:
            return self.other_lines()
        group = self._exact[line.key] = self._add(line, data)
        if len(line.words) < 2 or line.template:
            return group
        merged = self._learn(group, family)
        return self._learn_list(group) if merged is group and group.words is line.words else merged

    def reconsider(self, group: GroupState) -> GroupState:
        """Merge a group that keeps coming with one that it differs from by an optional part."""
        line = group.line
        if len(line.words) < 2 or line.template or line.pattern or group.novelty.vocabulary:
            return group
        if listing := self._list_for(line):
            return self._join([listing, group])
        for other in self._kin.get(_opening(line), ()):
            if other.count >= RECURRING and not other.joined and other is not group:
                short, long = sorted((group, other), key=lambda each: len(each.words))
                if _has_optional_part(short, long):
                    for record in max(group, other, key=lambda each: each.id).recent.records()[:1]:
                        # The newer group's first line was a new message when it came, so it stays in sight.
                        record.news = True
                    return self._join([group, other])
        return group

    def other_lines(self) -> GroupState:
        """The group of lines that get no pattern of their own."""
        if self.overflow is None:
            self.overflow = self._add(Line(b"other lines"), b"")
            self.overflow.recent.most = RECENT
        return self.overflow

    def other_messages(self, model: Line) -> GroupState:
        """The group of a logger's messages that get no pattern of their own."""
        key = "other", model.level, model.source, model.kind
        if key not in self._exact:
            line = Line(b"other messages")
            line.kind, line.level, line.form = model.kind, model.level, model.form
            line.logger, line.source, line.origin = model.logger, model.source, model.origin
            self._exact[key] = self._add(line, b"")
            self._exact[key].recent.most = RECENT
        return self._exact[key]

    def frames_group(self) -> GroupState:
        """The group of lines that only redraw a progress bar."""
        self.frames = self.frames or self._add(Line(b"progress frames"), b"")
        return self.frames

    def long_outputs(self) -> GroupState:
        """The group of the whole texts of outputs that show only their start and end."""
        self.long = self.long or self._add(Line(b"long outputs"), b"")
        # A shortened output already has a mark. As chatter, its full text gets no second one.
        self.long.line.kind = Kind.CHATTER
        return self.long

    def _add(self, line: Line, data: bytes) -> GroupState:
        group = GroupState(len(self.groups), line, data)
        self.groups.append(group)
        self.changed.add(group.id)
        return group

    def _learn(self, new: GroupState, family: Family) -> GroupState:
        words = new.words
        others: list[GroupState] = []
        for index in {0, len(words) // 2, len(words) - 1}:
            neighbours = self._neighbours.setdefault((family, index, words[index]), [])
            others += neighbours
            neighbours.append(new)
            del neighbours[:-_NEIGHBOURS]
        near: dict[GroupState, set[int]] = {}
        for other in dict.fromkeys(others):
            slots = list(compress(count(), map(ne, words, other.words)))
            if not other.joined and 2 * len(slots) <= len(words):
                near[other] = {i for i in slots if other.words[i] != WILD}
        if near and len(new.line.settings) > 2:
            values = {word for value in new.line.settings for word in words_of(value)[0]}
            if alike := [other for other in near if all(words[i] in values for i in near[other])]:
                return self._merge([*alike, new], family) or new
        if len(near) < _WORDS_TO_VARY - 1:
            return new
        # The closest neighbours first, so that a slot is blamed only when it has to be.
        for distance in sorted({len(slots) for slots in near.values()}):
            close = {other: slots for other, slots in near.items() if len(slots) <= distance}
            varying = {
                i
                for i in set().union(*close.values())
                if len({words[i], *(other.words[i] for other in close)}) >= _WORDS_TO_VARY
            }
            members = [other for other, slots in close.items() if slots <= varying]
            if len(members) >= _WORDS_TO_VARY - 1:
                return self._merge(sorted([*members, new], key=lambda t: t.id), family) or new
        return new

    def _merge(self, members: list[GroupState], family: Family) -> GroupState | None:
        columns = zip(*(member.words for member in members), strict=True)
        words = tuple(column[0] if len(set(column)) == 1 else WILD for column in columns)
        fixed = tuple(i for i, word in enumerate(words) if word != WILD)
        masks = self._masks.setdefault(family, {})
        if all(words[i] == VALUE for i in fixed) or (
            fixed not in masks and len(masks) >= _MOST_MASKS
        ):
            return None  # A bare name with a number is a listing or a set of results.
        fixed_words, table = masks.setdefault(fixed, (itemgetter(*fixed), {}))
        target = table[fixed_words(words)] = self._join(members)
        target.words = words
        return target

    def _learn_list(self, new: GroupState) -> GroupState:
        line = new.line
        kin = self._kin.setdefault(_opening(line), [])
        # A numbered line with no fraction in it is more likely an item of a listing.
        if line.text.count(",") > 1 and ("0.0" in line.text or line.words[0] != VALUE):
            nested = [g for g in kin if not g.joined and _is_nested(g.line.words, line.words)]
            if len({len(group.line.words) for group in nested}) >= _LIST_LENGTHS - 1:
                merged = self._join([*nested, new])
                lists = self._lists.setdefault(_opening(line), [])
                lists[:] = [*lists, merged][-_NEIGHBOURS:]
                return merged
        kin[:] = [*kin, new][-_NEIGHBOURS:]
        return new

    def _list_for(self, line: Line) -> GroupState | None:
        """The group with a list that has had most of this line's words."""
        lists = (group.root for group in self._lists.get(_opening(line), ()))
        return next((group for group in lists if _has_had_most(group, line)), None)

    def _gather(self, listing: GroupState, opening: object) -> GroupState:
        """Merge the groups that began before a list was known to have their items."""
        kin = dict.fromkeys(group.root for group in self._kin[opening] + self._lists[opening])
        strays = [g for g in kin if g is not listing and _has_had_most(listing, g.line)]
        return self._join([listing, *strays]) if strays else listing

    def _join(self, members: list[GroupState]) -> GroupState:
        target, *others = members = sorted(members, key=lambda group: group.id)
        for member in others:
            target.absorb(member)
        self.changed.update(member.id for member in members)
        self.merges += 1
        return target


def _opening(line: Line) -> object:
    return line.level, line.source, line.alarms, line.words[0]


def _has_had_most(listing: GroupState, line: Line) -> bool:
    words, known = set(line.words) - {VALUE, line.words[0]}, listing.novelty.vocabulary
    new = [w for w in words - known if w + "s" not in known and w.removesuffix("s") not in known]
    return bool(words) and len(new) <= min(2, len(words) // 3)


def _is_nested(one: Words, other: Words) -> bool:
    """Whether the longer is the shorter with further words put in."""
    short, long = sorted((one, other), key=len)
    rest = iter(long)
    return 2 < len(short) < len(long) and all(word in rest for word in short)


def _has_optional_part(short: GroupState, long: GroupState) -> bool:
    few, more = short.words, long.words
    extra = len(more) - len(few)
    at = next((i for i, word in enumerate(few) if word != more[i]), len(few))
    part = more[at : at + extra]
    if (
        not 0 < extra <= len(few)
        or few[at:] != more[at + extra :]
        or not _NEGATIONS.isdisjoint(part)
    ):
        return False
    if VALUE not in more[:at]:  # The words before the first number name the message.
        return part == (VALUE,)
    if VALUE in part:
        return min(short.count, long.count) >= max(FREQUENT, short.count / _RARER)
    return True
