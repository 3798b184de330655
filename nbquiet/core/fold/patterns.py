"""Sorts keys into *groups*, one for each message. Lines with other words are one message if:

- They differ only in some slots, and each of those has held several words. Such a slot is WILD.
- They list several settings, and differ only in the values.
- They differ by the items of a list, which has had several lengths.
- Many of them begin alike, and then go on in their own ways.
- They differ by one optional part or by one value, and both keep coming.

An alarming word such as `failed` never passes as one more value, item or optional part.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from operator import attrgetter, ne
from statistics import median_low
from typing import TypeVar

from nbquiet.core.fold.records import FEW, WILD, Key
from nbquiet.text.lines.line import Line
from nbquiet.text.lines.value_masking import VALUE, words_of

RARER = 4  # What is so many times rarer than the lines around it, and has a number, is a result.
_LIST_LENGTHS = 4
_OPENING, _TAILS = 3, 10  # So many words are an opening, which must have had so many tails.
_RECURRING, _FREQUENT = 3, 10  # An optional part must come so often. One with a number, more often.
_MOST_KIN = 24  # So many messages that begin alike are compared with one another.
_NEGATIONS = frozenset({"no", "not", "never", "without", "cannot", "t"})

T = TypeVar("T")
Words = tuple[str, ...]


@dataclass(eq=False, slots=True)
class Group:
    keys: list[Key]  # They stand in the order in which they first came.
    words: Words
    variants: tuple[Key, ...] = ()  # Each of these first had, or lacked, an optional part.

    @property
    def id(self) -> int:
        return self.keys[0].id

    @property
    def line(self) -> Line:
        return self.keys[0].line

    @property
    def has_distinct_lines(self) -> bool:
        """Whether its lines share no message: at most a form, in which much varies."""
        varying, tokens = self.words.count(WILD), self.line.text[self.line.start :].split()
        if WILD not in self.words[:_OPENING] and "".join(tokens[:_OPENING]).isalpha():
            # After a worded opening only prose counts, and no list, name or formula.
            prose = (each for each in tokens if each.rstrip(".,").isalpha())
            varying = min(varying, sum(each not in self.words for each in prose))
        return self.keys[0].is_catch_all or 3 * varying > len(self.words) > 1


def groups_of(counts: Mapping[Key, int]) -> dict[Key, Group]:
    """Each key's group. `counts` has the number of each key's records."""
    by_words = groups_by_words(tuple(sorted(counts, key=attrgetter("id"))))
    sizes = {group: sum(map(counts.__getitem__, group.keys)) for group in by_words}
    recurring = [group for group in by_words if sizes[group] >= _RECURRING and _may_merge(group)]
    groups = {key: group for group in by_words for key in group.keys}
    for kin in _sorted_by(_opening, recurring):
        for group in _with_optional_parts(kin[:_MOST_KIN], sizes):
            groups |= dict.fromkeys(group.keys, group)
    return groups


@lru_cache(2)  # A flood seldom gains a key.
def groups_by_words(keys: tuple[Key, ...]) -> list[Group]:
    """The groups as far as the words decide, however often each has come."""
    same = _sorted_by(lambda key: (key.line.key, key.is_catch_all), keys)
    groups = [Group(own, own[0].line.words) for own in same]
    for alike, find in (
        (_opening, _by_list),
        (_family, _by_slots),
        (_setting_names, _by_settings),
        (_long_opening, _by_tails),
    ):
        kinds = _sorted_by(alike, filter(_may_merge, groups))
        found = [group for kind in kinds if len(kind) > 1 for group in find(kind)]
        merged = {key for group in found for key in group.keys}
        groups = [*(group for group in groups if group.keys[0] not in merged), *found]
    return sorted(groups, key=attrgetter("id"))


def shared_start(forms: Iterable[Words]) -> Words:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*forms, strict=False))
    return tuple(column[0] for column in columns)


def _sorted_by(kind_of: Callable[[T], Hashable], items: Iterable[T]) -> Iterable[list[T]]:
    kinds: dict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        kinds[kind_of(item)].append(item)
    return kinds.values()


def _may_merge(group: Group) -> bool:
    return len(group.words) > 1 and not (group.line.template or group.keys[0].is_catch_all)


def _opening(group: Group) -> Hashable:
    line = group.line
    return line.level, line.source, line.alarms, group.words[0]


def _family(group: Group) -> Hashable:
    line = group.line
    return line.level, line.source, line.alarms, len(group.words)


def _merged(groups: list[Group], words: Words = ()) -> Group:
    keys = sorted((key for group in groups for key in group.keys), key=attrgetter("id"))
    return Group(keys, words or min(groups, key=attrgetter("id")).words)


def _shared_words(groups: list[Group]) -> Words:
    """Their words, with WILD where they differ. There are none if too much would be WILD."""
    columns = zip(*(group.words for group in groups), strict=True)
    words = tuple(column[0] if len(set(column)) == 1 else WILD for column in columns)
    # A bare name with a number is a listing, or a set of results.
    is_message = 2 * words.count(WILD) <= len(words) and not {WILD, VALUE}.issuperset(words)
    return words if is_message else ()


def _by_slots(family: list[Group]) -> Iterator[Group]:
    """Split a family at its steadiest slot, until each slot of a part has one word or many."""
    parts = [family]
    while parts:
        if len(part := parts.pop()) < FEW:
            continue
        columns = list(map(Counter, zip(*(group.words for group in part), strict=True)))
        varying = {at: column for at, column in enumerate(columns) if len(column) > 1}
        if all(len(column) >= FEW for column in varying.values()) and _shared_words(part):
            yield _merged(part, _shared_words(part))
        elif varying:
            at = max(varying, key=lambda at: max(varying[at].values()))
            usual = {word for word, count in varying[at].items() if count >= FEW}
            words = {group: group.words[at] in usual and group.words[at] for group in part}
            parts += _sorted_by(words.get, part) if usual else ()


def _setting_names(group: Group) -> Hashable:
    if group.line.text.count("=") + group.line.text.count(",") < 2:
        return group
    values = {word for value in group.line.settings for word in words_of(value)[0]} | {WILD}
    names = tuple(VALUE if word in values else word for word in group.words)
    return (_family(group), names) if len(group.line.settings) > 2 else group


def _by_settings(groups: list[Group]) -> Iterator[Group]:
    if words := _shared_words(groups):
        yield _merged(groups, words)


def _long_opening(group: Group) -> Hashable:
    start = group.words[: _OPENING + (group.words[0] == VALUE)]
    return (_opening(group), start) if len(set(start) - {VALUE, WILD}) == _OPENING else group


def _by_tails(kin: list[Group]) -> Iterator[Group]:
    """A tail is as long as its text has blanks, since a formula or a name may break into many words."""
    if len({key.line.words for group in kin for key in group.keys}) >= _TAILS:
        start = shared_start(group.words for group in kin)
        length = median_low(len(x.line.text[x.line.start :].split()) for x in kin)
        yield _merged(kin, (*start, *[WILD] * max(1, length - len(start))))


def _by_list(kin: list[Group]) -> Iterator[Group]:
    models = kin[:_MOST_KIN]
    for model in models if len(kin) >= _LIST_LENGTHS else ():
        text = model.line.text
        # A numbered line with no fraction in it is more likely an item of a listing.
        if text.count(",") < 2 or (model.words[0] == VALUE and "0.0" not in text):
            continue
        members = [model, *(other for other in models if _is_nested(other.words, model.words))]
        if len({len(member.words) for member in members}) >= _LIST_LENGTHS:
            yield _merged(_with_like_items(members, kin))
            return


def _is_nested(one: Words, other: Words) -> bool:
    """Whether the longer is the shorter with further words put in."""
    short, long = (one, other) if len(one) < len(other) else (other, one)
    rest = iter(long)
    return 2 < len(short) < len(long) and all(word in rest for word in short)


def _with_like_items(members: list[Group], kin: list[Group]) -> list[Group]:
    """A list's lines, and those of its kin that have few words which it has not had."""
    found = dict.fromkeys(members)
    items = {word.removesuffix("s") for member in members for word in member.words}
    for group in [*kin, *kin]:  # A later line may bring an earlier one's items.
        words = {word.removesuffix("s") for word in group.words[1:]} - {VALUE}
        if words and len(words - items) <= min(2, len(words) // 3):
            found[group] = None
            items |= words
    return list(found)


def _with_optional_parts(kin: list[Group], sizes: Mapping[Group, int]) -> Iterator[Group]:
    found: list[list[Group]] = []
    for group in kin:
        alike = (own for own in found if any(_is_variant(group, each, sizes) for each in own))
        if members := next(alike, None):
            members.append(group)
        else:
            found.append([group])
    for first, *others in found:
        if others:
            merged = _merged([first, *others])
            merged.variants = tuple(other.keys[0] for other in others)
            yield merged


def _is_variant(one: Group, other: Group, sizes: Mapping[Group, int]) -> bool:
    if len(one.words) != len(other.words):
        return WILD not in one.words + other.words and _is_optional(one, other, sizes)
    # A word that names a number, or stands beside a metric, tells two series apart.
    forms = one.keys[0].numbers, other.keys[0].numbers
    names = [[field.name for field in form.fields] for form in forms]
    is_value = sum(map(ne, one.words, other.words)) == 1 and len(one.words) > 2
    return (
        is_value
        and names[0] == names[1]
        and not forms[0].metrics
        and min(sizes[one], sizes[other]) > FEW
    )


def _is_optional(one: Group, other: Group, sizes: Mapping[Group, int]) -> bool:
    """Whether two messages differ by one part that may come and go."""
    short, long = (one, other) if len(one.words) < len(other.words) else (other, one)
    few, more = short.words, long.words
    extra = len(more) - len(few)
    at = next((i for i, word in enumerate(few) if word != more[i]), len(few))
    part = more[at : at + extra]
    if not 0 < extra <= len(few) or few[at:] != more[at + extra :] or _NEGATIONS.intersection(part):
        return False
    if VALUE not in more[:at]:  # The words before the first number name the message.
        return part == (VALUE,)
    if VALUE in part:
        return min(sizes[short], sizes[long]) >= max(_FREQUENT, sizes[short] / RARER)
    return True
