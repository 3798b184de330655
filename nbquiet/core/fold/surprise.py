"""The odd one out. A message has *slots*, and a value is odd if the slot's usual ones are far more common.

This finds the slots of words, from each key's count. `log/outliers.py` does the same for numbers.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from operator import attrgetter
from typing import TypeVar

from nbquiet.core.fold.patterns import Words, shared_start
from nbquiet.core.fold.records import WILD, Key

GAP = 8  # Each usual value has come so many times as often as an odd one.
MOST_ODD = 8  # So many odd values can all show. Among more, none is the odd one out.

T = TypeVar("T")


def odd_values(counts: Mapping[T, int]) -> set[T]:
    """The few values that lie below a wide gap in the counts, and together are rare too."""
    ordered = sorted(counts.values(), reverse=True)
    for at, (usual, rare) in enumerate(pairwise(ordered), 1):
        if usual >= GAP * rare and len(ordered) - at <= MOST_ODD:
            if GAP * sum(ordered[at:]) <= sum(ordered):
                return {value for value, count in counts.items() if count <= rare}
    return set()


def slots_of(keys: Iterable[Key], words_of: Callable[[Key], Words]) -> list[dict[Key, str]]:
    """Each place where these keys differ, with each key's value. A stand-in may have had any value."""
    forms = {key: words_of(key) for key in keys}
    if len(set(map(len, forms.values()))) > 1:  # All between their shared ends is then one value.
        start = len(shared_start(forms.values()))
        end = len(shared_start(form[start:][::-1] for form in forms.values()))
        forms = {key: (" ".join(form[start : len(form) - end]),) for key, form in forms.items()}
    columns = (each for each in zip(*forms.values(), strict=True) if len(set(each)) > 1)
    return [dict(zip(forms, each, strict=True)) for each in columns if WILD not in "".join(each)]


def tally_of(slot: Mapping[Key, str], counts: Mapping[Key, int]) -> Counter[str]:
    tally: Counter[str] = Counter()
    for key, value in slot.items():
        tally[value] += counts[key]
    return tally


def odd_keys(keys: Iterable[Key], counts: Mapping[Key, int]) -> set[Key]:
    """Those of one message's keys that have an odd word or sign in some slot."""
    known, found = [key for key in keys if counts.get(key)], set[Key]()
    for slot in slots_of(known, attrgetter("tokens")) if len(known) > 1 else ():
        odd = odd_values(tally_of(slot, counts))
        found.update(key for key, value in slot.items() if value in odd)
    return found


def odd_details(keys: Iterable[Key], counts: Mapping[Key, int]) -> set[Key]:
    """The same for the further lines of one message's records, each of which its first word names."""
    names = {key: key.words[0] for key in keys if counts.get(key)}
    odd, fields = odd_values(tally_of(names, counts)), defaultdict(list)
    for key, name in names.items():
        fields[name].append(key)
    found = (own if name in odd else odd_keys(own, counts) for name, own in fields.items())
    return set().union(*found)
