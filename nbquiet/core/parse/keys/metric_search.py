"""Finds the lines that name a metric among many unparsed ones, so that no best value goes unread."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable

from nbquiet.text.numbers.finding import as_name
from nbquiet.text.numbers.vocabulary import ChosenMetric, goal_of

_MOST_FORMS = 200  # A metric is read in so many forms of line. Beyond them it stands in free text.
# A key has no digits, so a fraction leaves `.`, `e-` or `%`. Backwards, a search begins with those.
_NAME_BACKWARDS = re.compile(rb"""(?:\.|-e|%)-?[ \t:="']+([A-Za-z_/@-]{1,60})""")
_NUMBERED = frozenset({"f", "r", "top"})  # These are f1, r2 and top5 without their digits.


class MetricSearch:
    def __init__(self, chosen: Callable[[], str]) -> None:
        """`chosen` gives the metric that the user has named, if any."""
        self._chosen = chosen
        self._forms: dict[bytes, set[bytes]] = defaultdict(set)  # Each name has had these keys.

    def first(self, keys: list[bytes]) -> int:
        """The index of the first key that may name a metric, or else the number of keys."""
        text = b"\n".join(keys)[::-1]
        if not (wanted := set(filter(self._is_wanted, set(_NAME_BACKWARDS.findall(text))))):
            return len(keys)
        last = max(found.start() for found in _NAME_BACKWARDS.finditer(text) if found[1] in wanted)
        return text.count(b"\n", last)

    def takes(self, key: bytes) -> bool:
        """Whether a key names a metric. If so, it counts as one more form of that."""
        names = list(filter(self._is_wanted, _NAME_BACKWARDS.findall(key[::-1])))
        for name in names:
            self._forms[name].add(key)
        return bool(names)

    def may_have_missed(self, metric: str) -> bool:
        given_up = (name for name, keys in self._forms.items() if len(keys) >= _MOST_FORMS)
        return any(_without_digits(metric).endswith(_name_of(name)) for name in given_up)

    def _is_wanted(self, backwards: bytes) -> bool:
        if len(self._forms.get(backwards, ())) >= _MOST_FORMS or not (name := _name_of(backwards)):
            return False
        chosen = ChosenMetric.parse(self._chosen())
        is_chosen = chosen is not None and _without_digits(chosen.name).endswith(name)
        return is_chosen or bool(goal_of(name)) or name.rpartition("_")[2] in _NUMBERED


def _name_of(backwards: bytes) -> str:
    return as_name(backwards[::-1].decode())


def _without_digits(name: str) -> str:
    return as_name(re.sub(r"\d", "", name))
