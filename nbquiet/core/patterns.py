"""Sorts lines into groups, and learns which words of a pattern are variable.

A line with new words starts a new group. Once several groups differ only in the same slots,
and each of those slots has held several words, they are merged and the slots become WILD.
An alarming word such as `failed` never passes as one more value of a slot.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter, ne

from ..text.known import WARNING
from ..text.lines import Line
from ..text.words import VALUE
from .groups import RECENT, WILD, Group

MOST_PATTERNS = 10_000
_KEPT_FOR_PROBLEMS = 1_000
_WORDS_TO_VARY = 5
_NEIGHBOURS = 24
_MOST_MASKS = 32

Words = tuple[str, ...]
Family = tuple[object, ...]  # what lines must share before their words are compared


class Patterns:
    def __init__(self) -> None:
        self.groups: list[Group] = []
        self.overflow: Group | None = None
        self.frames: Group | None = None
        self.changed: set[int] = (
            set()
        )  # groups that are new or altered since the journal last asked
        self.merges = 0
        self._exact: dict[object, Group] = {}
        self._masks: dict[
            Family, dict[tuple[int, ...], tuple[Callable[[Words], object], dict[object, Group]]]
        ] = {}
        self._neighbours: dict[object, list[Group]] = {}

    def group_of(self, line: Line, data: bytes) -> Group:
        """The group of `line`. The answer changes only when `merges` does."""
        if group := self._exact.get(line.key):
            return group.root
        family = (line.level, line.logger, len(line.words), line.alarms)
        if masks := self._masks.get(family):
            for fixed_words, table in masks.values():
                if group := table.get(fixed_words(line.words)):
                    return group.root
        room = MOST_PATTERNS - (0 if line.level >= WARNING else _KEPT_FOR_PROBLEMS)
        if len(self.groups) >= room:
            return self.other_lines()
        group = self._exact[line.key] = self._add(line, data)
        return self._learn(group, family) if len(line.words) > 1 else group

    def other_lines(self) -> Group:
        """The group of lines that get no pattern of their own."""
        if self.overflow is None:
            self.overflow = self._add(Line(b"other lines"), b"")
            self.overflow.room, self.overflow.stride = RECENT, 1 << 62  # and no samples
        return self.overflow

    def frames_group(self) -> Group:
        """The group of lines that only redraw a progress bar."""
        self.frames = self.frames or self._add(Line(b"progress frames"), b"")
        return self.frames

    def _add(self, line: Line, data: bytes) -> Group:
        group = Group(len(self.groups), line, data)
        self.groups.append(group)
        self.changed.add(group.id)
        return group

    def _learn(self, new: Group, family: Family) -> Group:
        words = new.words
        near: dict[Group, set[int]] = {}
        for place in {0, len(words) // 2, len(words) - 1}:
            neighbours = self._neighbours.setdefault((family, place, words[place]), [])
            for other in neighbours:
                if not other.joined and 2 * sum(map(ne, words, other.words)) <= len(words):
                    near[other] = {
                        i for i, w in enumerate(other.words) if w not in (words[i], WILD)
                    }
            neighbours.append(new)
            del neighbours[:-_NEIGHBOURS]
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

    def _merge(self, members: list[Group], family: Family) -> Group | None:
        columns = zip(*(member.words for member in members), strict=True)
        words = tuple(column[0] if len(set(column)) == 1 else WILD for column in columns)
        fixed = tuple(i for i, word in enumerate(words) if word != WILD)
        masks = self._masks.setdefault(family, {})
        if all(words[i] == VALUE for i in fixed) or (
            fixed not in masks and len(masks) >= _MOST_MASKS
        ):
            return None  # a bare name with a number is a listing or a set of results
        fixed_words, table = masks.setdefault(fixed, (itemgetter(*fixed), {}))
        target = table[fixed_words(words)] = members[0]
        target.words = words
        target.variants |= {target.line.words}
        for member in members[1:]:
            target.absorb(member)
        self.changed.update(member.id for member in members)
        self.merges += 1
        return target
