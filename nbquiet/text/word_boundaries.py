"""Says where a word begins and ends, so that nothing which is saved cuts or disguises one.

A word may be a key, a password or an address. `grep` must find it in a notebook, and `sed` must
reach every copy. Only a counter or a measurement may be stored in another form.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

ESCAPE = re.compile(r"\x1b(?:\[[0-9;:?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\))")
UNITS = r"[kKMGTP]i?[Bb]?|B|bytes?|[mµμun]?s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|days?|it"

# Symbols and the scripts that have no spaces end a token, as brackets and commas do.
_IN_TOKEN = r"""[^\s,;()\[\]{}<>|"'=±\x00-\x1f\u2010-\U0010ffff]"""
_ADDRESS = r"(?<![^\s\x00-\x1f])[^\s\x00-\x1f]{0,200}?(?:://|@)[^\s\x00-\x1f]*"
TOKEN = re.compile(rf"{ESCAPE.pattern}|{_ADDRESS}|{_IN_TOKEN}+")

_NUMBER = r"[-+]?(?:\d{1,11}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_AMOUNT = rf"{_NUMBER}(?:{UNITS}|[x%])?"
_TIME = r"\d{1,3}:\d\d(?::\d\d)?(?:\.\d+)?"
_DATE = rf"\d{{4}}[-/]\d\d[-/]\d\d(?:[T_]{_TIME}(?:Z|[-+]\d\d:?\d\d)?)?"
_MEASUREMENT = re.compile(
    rf"(?:[^\W\d][^\d\s]*:|[#$~*+:-]*)"  # A name or a sign may come first.
    rf"(?P<value>{_DATE}|{_TIME}|{_AMOUNT}(?:(?:/|\+|\+/-){_AMOUNT})?)"
    r"(?:/[^\W\d]*)?[.:*]*"  # A rate may follow, as in 12ms/step.
)
_LONGEST_WORD = 4096  # A signed web token can have half as many characters as this.
_UNBROKEN = re.compile(r"\S*").match, re.compile(rf"{_IN_TOKEN}*").match
_SHORT = 100


def measurement_in(token: str) -> tuple[int, int] | None:
    """Where a token's value stands, if it is a number, a fraction, a time or a date."""
    match = _MEASUREMENT.fullmatch(token) if len(token) < _SHORT else None
    return match.span("value") if match else None


def measurements(text: str) -> Iterator[tuple[int, int]]:
    """Where each counter and measurement stands in a line."""
    for token in TOKEN.finditer(text):
        if span := measurement_in(token[0]):
            yield token.start() + span[0], token.start() + span[1]


def whole_words(text: str) -> re.Pattern[str]:
    """Finds a text unless it is part of a longer word, number or path. static/log/log.js does too."""
    return re.compile(rf"(?a)(?:(?<![\w./-])|(?=\W)){re.escape(text)}(?!\w)")


def word_around(text: str, cut: int) -> tuple[int, int]:
    """The start and the end of the word that a cut would go through. Both are `cut` if none."""
    before, after = text[max(0, cut - _LONGEST_WORD) : cut][::-1], text[cut : cut + _LONGEST_WORD]
    for unbroken, longest in zip(_UNBROKEN, (_SHORT, _LONGEST_WORD), strict=True):
        left, right = (found.end() if (found := unbroken(side)) else 0 for side in (before, after))
        if left and right and left + right < longest:
            return cut - left, cut + right
    return cut, cut


def start_of(text: str, most: int) -> str:
    """At most so many characters from the start, in whole words."""
    return text if len(text) <= most else text[: word_around(text, most)[0]]


def end_of(text: str, most: int) -> str:
    """At most so many characters from the end, in whole words."""
    return text if len(text) <= most else text[word_around(text, len(text) - most)[1] :]
