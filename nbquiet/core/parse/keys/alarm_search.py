"""Finds alarming words in many unparsed lines at once."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from heapq import merge

from nbquiet.text.lines.value_masking import ALARMS

Alarms = frozenset[bytes]
NO_ALARMS: Alarms = frozenset()

_WORDS = frozenset(word.encode() for word in (*ALARMS, "severe", "nan", "inf"))
_LETTERS = bytes(c | 32 if c < 128 and chr(c).isalpha() else 32 for c in range(256))
# These stand inside names, as in KeyError, or are the one-letter levels of a header.
_PARTS = frozenset({b"Error", b"Warning", b"Exception", b"Fail", b"\nE ", b"\nW ", b"\nF "})
_ANY_PART = re.compile(b"|".join(sorted(_PARTS)))


def alarms_in(key: bytes) -> Alarms:
    parts = _ANY_PART.findall(b"\n" + key)
    return _WORDS.intersection(key.translate(_LETTERS).split()).union(parts)


def alarming(keys: list[bytes], known: Alarms = NO_ALARMS) -> Iterator[int]:
    """The index of each key that has an alarming word other than those `known`, in order."""
    text = b"\n".join([b"", *keys, b""])
    searches = [_search_for(_WORDS - known)(text.translate(_LETTERS))] if _WORDS - known else []
    searches += (re.finditer(part, text) for part in _PARTS - known if _is_in(part, text))
    index, at = -1, 0
    for place in merge(*(map(re.Match.start, search) for search in searches)):
        if newlines := text.count(b"\n", at, place + 1):
            index, at = index + newlines, place + 1
            yield index


def _is_in(part: bytes, text: bytes) -> bool:
    return part.lstrip()[0] in text and part in text  # One byte is found far sooner.


@lru_cache(64)
def _search_for(words: Alarms) -> Callable[[bytes], Iterator[re.Match[bytes]]]:
    """Testing a word's first three letters before its whole makes the search three times as fast."""
    start = b"".join(b"[%s]" % bytes({word[place] for word in words}) for place in range(3))
    return re.compile(b" %s(?<= (?=(?:%s) )...)" % (start, b"|".join(words))).finditer
