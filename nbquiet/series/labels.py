"""Cuts a line into *labels*: the words and settings that may tell one model from another.

A label is whole words just as they were printed, so that `grep` and `sed` find it in a summary.
"""

from __future__ import annotations

import re
from functools import lru_cache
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
        if not fields and not measurement_in(word[0].strip(_EDGE)):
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
