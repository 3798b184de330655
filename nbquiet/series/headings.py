"""Finds the lines that head each segment of a curve, and the *labels* that tell those apart.

The lines above the first segment are the models. Each later segment takes the nearest line that is
like one of them. So what is printed after a segment never names the next one. The lines below the last
segment are models in the same way, for names that are printed afterwards.

A label is whole words just as they were printed, so that `grep` and `sed` find it in a summary.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from nbquiet.text.lines.value_masking import TEXT_ZEROS
from nbquiet.text.numbers.fields import LABELS, Form, Role
from nbquiet.text.numbers.reader import ReadLine
from nbquiet.text.numbers.vocabulary import SPLIT
from nbquiet.text.word_boundaries import measurement_in

_WORD = re.compile(r"""(?:['"]\w+['"]: |[^\W\d]+: (?=[^\W\d]))?(?:\([^()]{0,60}\)|[^\s,;|])+""")
_COUNTED = re.compile(r"\w+ (?:with|for|on) ([\d.]+ [^\W\d]+)(?![^\s,.:;])")
_EDGE = "[](){}<>.:=*#~-!─━"
_BRACKETS = {"(": ")", "[": "]"}
_IN_HEADINGS = (*LABELS, Role.VALUE, Role.COUNTER)


class Label(NamedTuple):
    text: str
    role: Role | None  # A word has no role.

    @property
    def is_setting(self) -> bool:
        return self.role is Role.SETTING or "=" in self.text


class _Key(NamedTuple):
    """Lines with one form have their labels in the same places."""

    text: str
    form: Form

    def __hash__(self) -> int:
        return id(self.form)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and other.form is self.form


def labels_of(line: ReadLine) -> tuple[Label, ...]:
    places = _places(_Key(line.text, line.form))
    return tuple([Label(line.text[span], role) for span, role in places])


@lru_cache(4000)
def _places(key: _Key) -> list[tuple[slice, Role | None]]:
    text, form = key.text.translate(TEXT_ZEROS), key.form
    is_heading = not (form.metrics or Role.BEST in form.roles)
    found: list[tuple[int, int, Role | None]] = []
    for word in _WORD.finditer(text, form.start):
        start, stop = word.span()
        fields = [
            field
            for field in form.fields
            if field.role is not Role.PART and field.phrase[0] < stop and start < field.phrase[1]
        ]
        if found and start < found[-1][1]:
            continue
        if not (fields or measurement_in(word[0].strip(_EDGE)) or "00:00" in word[0]):
            found.append((start, stop, None))
        elif fields and fields[0].role in (_IN_HEADINGS if is_heading else LABELS):
            if found and found[-1][1] > fields[0].phrase[0]:
                start = found.pop()[0]
            if counted := _COUNTED.match(text, fields[0].phrase[0]):  # As in "with 8 layers".
                start, stop = counted.span(1)
            if not SPLIT.fullmatch(fields[0].word):  # The size of a split is no setting.
                found.append((start, stop, fields[0].role))
    spans = ((_trimmed(text, start, stop), role) for start, stop, role in found)
    return [(span, role) for span, role in spans if any(map(str.isalnum, text[span]))]


def _trimmed(text: str, start: int, stop: int) -> slice:
    """A bracket at the end stays if the label has opened it."""
    start = stop - len(text[start:stop].lstrip(_EDGE))
    while stop > start and text[stop - 1] in _EDGE:
        own = text[start:stop]
        if any(own[-1] == b and own.count(a) >= own.count(b) for a, b in _BRACKETS.items()):
            break
        stop -= 1
    return slice(start, stop)


_LOOK_BACK, _MOST_GROUPS, _MOST_MODELS = 5000, 60, 12
_LONGEST, _BARE = 600, 4  # A heading has at most so many characters, and a bare name so many words.
_AFTERWARDS = re.compile(
    r"(?i)\b(?:done|finished|completed?|sav(?:ed|ing)|ended|stopp(?:ed|ing)|final|results?|took"
    r"|trained|load(?:ed|ing))\b"
)
_NO_HEADING = re.compile(r"(?i)\b(?:params|parameters): \d|[│┃]|\S  +\S.*\S  +\S")
_WORDS = re.compile(r"[^\W\d]+").findall

Labels = tuple[Label, ...]


def headings(log: list[ReadLine], gaps: list[tuple[int, int]]) -> list[list[Labels | None]]:
    """For each kind of heading, nearest first, its labels for each segment, or None where that lacks it.

    A gap is the lines between two line numbers. There is one above each segment, and one below the last.
    """
    *above, below = (
        [line for line in _candidates(log, *gap) if not _AFTERWARDS.search(line.text)]
        for gap in gaps
    )
    # With a bare name at either end, nothing says whether names come before or after.
    known = {line.group for line in above[0]}
    is_doubtful = any(_is_bare(line) and line.group not in known for line in below[-1:])
    return _kinds(above, takes_any_name=not is_doubtful)


def trailers(log: list[ReadLine], gaps: list[tuple[int, int]]) -> list[list[Labels | None]]:
    """The same for the lines that follow every segment, and have no like before the first."""
    first, *below = (_candidates(log, *gap)[::-1] for gap in gaps)
    below[-1] = [line for line in below[-1] if not any(_is_like(line, each) for each in first)]
    return [kind[::-1] for kind in _kinds(below[::-1], takes_any_name=False) if None not in kind]


def _kinds(gaps: list[list[ReadLine]], *, takes_any_name: bool) -> list[list[Labels | None]]:
    models = gaps[0][:_MOST_MODELS]
    found: list[list[ReadLine | None]] = [[model] for model in models]
    groups = {model.group for model in models}
    for lines in gaps[1:] if models else ():
        for model, own in zip(models, found, strict=True):
            line = next((line for line in lines if line.group == model.group), None)
            strangers = [line for line in lines if line.group not in groups]
            line = line or next((line for line in strangers if _is_like(model, line)), None)
            if takes_any_name and not line and _is_bare(model):
                line = next(filter(_is_bare, strangers[:1]), None)
            if line:
                lines.remove(line)
            own.append(line)
    return [[line and labels_of(line) for line in own] for own in found if _is_one_kind(own)]


def _candidates(log: list[ReadLine], after: int, before: int) -> list[ReadLine]:
    """The nearest line of each group."""
    start, stop = (bisect_left(log, n, key=attrgetter("number")) for n in (after + 1, before))
    nearest: dict[int, ReadLine] = {}
    for line in reversed(log[max(start, stop - _LOOK_BACK) : stop]):
        if len(nearest) < _MOST_GROUPS and any(map(str.isalnum, line.text)):
            nearest.setdefault(line.group, line)
    return [line for line in nearest.values() if _may_head(line)]


def _may_head(line: ReadLine) -> bool:
    if len(line.text) > _LONGEST or _NO_HEADING.search(line.text) or Role.BEST in line.form.roles:
        return False
    labels = labels_of(line)
    if (line.form.metrics or line.form.steps or not line.is_own) and not line.form.is_bar:
        return any(label.role or label.is_setting for label in labels) and (
            line.is_own or not line.form.roles.isdisjoint((Role.TRIAL, Role.FOLD))
        )
    return bool(labels)


def _is_like(model: ReadLine, line: ReadLine) -> bool:
    if model.form.metrics != line.form.metrics:
        return False
    mine, theirs = (_WORDS(each.text[each.form.start :]) for each in (model, line))
    signs = [re.sub(r"[\w\s.-]+", "", each.text) for each in (model, line)]
    shares_most = 2 * len(set(mine) & set(theirs)) >= max(len(mine), len(theirs), 1)
    return shares_most or mine[:1] == theirs[:1] or (len(signs[0]) > 1 and signs[0] == signs[1])


def _is_bare(line: ReadLine) -> bool:
    return len(_WORDS(line.text)) <= _BARE and line.form.roles <= {Role.PART}


def _is_one_kind(lines: list[ReadLine | None]) -> bool:
    """Whether the later lines are no other message than the first, which they would be if all shared more."""
    first, *later = (set(_WORDS(line.text)) for line in lines if line)
    if len(later) < 2 or len({frozenset(each) for each in later}) > 1:
        return len(later) < 2 or set.intersection(*later) <= first or len(later) < 4
    return later[0] <= first or len(later[0] - first) == len(first - later[0])
