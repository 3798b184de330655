"""One key for a family of lines whose words vary, such as names, paths or hashes.

A *template* is a regular expression that is learnt from a family's keys. It has the words that all of
them share. Between those it allows only the signs that they have had, and only their words too, unless
they have had many. So a new message still stands out.
"""

from __future__ import annotations

import re
import string
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse, takewhile
from operator import itemgetter
from typing import Any

from nbquiet.core.parse.keys.alarm_search import alarming, alarms_in

_LETTER = rb"A-Za-z\x80-\xff"
_TOKEN = re.compile(rb"[%s]+|[^%s]" % (_LETTER, _LETTER))
_IS_WORD = re.compile(rb"[%s]" % _LETTER).match
_MANY_WORDS, _HEX_LETTERS = 24, 6
_MOST_GAPS = 12


class Template:
    def __init__(self, pattern: bytes, start: bytes, end: bytes, samples: list[bytes]) -> None:
        self._misfits = re.compile(rb"\n(?!%s\n)(?P<key>.*)(?=\n)" % pattern)
        self._alarms = frozenset.intersection(*map(alarms_in, samples))
        self.start = start.rstrip(string.ascii_letters.encode())  # It must not end inside a word.
        # Only this part of a key can have words of its own.
        last = len(end.lstrip(string.ascii_letters.encode()))
        self._middle = itemgetter(slice(max(len(self.start) - 1, 0), -last or None))

    def fits(self, key: bytes) -> bool:
        is_like = key.startswith(self.start) and not self._misfits.match(b"\n%s\n" % key)
        return is_like and alarms_in(key) <= self._alarms

    def candidates(self, ordered: list[bytes]) -> list[bytes]:
        """Those of some sorted keys that begin as the template does."""
        first = bisect_left(ordered, self.start)
        return ordered[first : bisect_right(ordered, self.start, first, key=self._beginning)]

    def _beginning(self, key: bytes) -> bytes:
        return key[: len(self.start)]

    def misfits(self, keys: list[bytes]) -> list[bytes]:
        """The keys that do not fit. A key with an alarming word of its own never does."""
        found: list[Any] = self._misfits.findall(b"\n".join([b"", *keys, b""]))
        if self._misfits.groups > 1:
            found = list(map(itemgetter(-1), found))
        if len(found) < len(keys):
            fitting = list(filterfalse(set(found).__contains__, keys)) if found else keys
            middles = list(map(self._middle, fitting))
            found += map(fitting.__getitem__, alarming(middles, self._alarms))
        return found


def template_of(samples: list[bytes]) -> Template | None:
    """None if the samples have so little in common that a template would take anything."""
    lines = list(map(_TOKEN.findall, samples))
    shared = _shared_words(lines)
    # A piece is fixed text, or the tokens that a gap has had.
    pieces: list[bytes | set[bytes]] = []
    gaps = zip(*(_between(tokens, set(shared)) for tokens in lines), strict=True)
    for gap, word in zip(gaps, [*shared, b""], strict=True):
        pieces += *_pieces_of(gap), word
    fixed, varying = list[bytes]([b""]), list[set[bytes]]()
    for piece in pieces:
        if isinstance(piece, set):
            varying.append(piece)
            fixed.append(b"")
        else:
            fixed[-1] += piece
    takes_any_word = any(_words_in(gap) is None for gap in varying)
    if len(varying) > _MOST_GAPS or (takes_any_word and not b"".join(fixed).strip()):
        return None
    parts, groups = [re.escape(fixed[0])], 0
    for index, (tokens, text) in enumerate(zip(varying, fixed[1:], strict=True), 1):
        is_ambiguous = text[:1] in tokens or _IS_WORD(text)
        if is_ambiguous and index < len(varying):
            # The gap ends at the first chance and for good, or a line could take exponential time.
            groups += 1
            parts.append(b"(?=(%s?%s))(?:\\%d)" % (_gap(tokens), re.escape(text), groups))
        else:
            parts += _gap(tokens), re.escape(text)
    return Template(b"".join(parts), fixed[0], fixed[-1] if varying else b"", samples)


def _shared_words(lines: list[list[bytes]]) -> list[bytes]:
    """The words that every line has, if each has them equally often and in the same order."""
    first, *others = map(Counter, lines)
    common = {w for w, n in first.items() if _IS_WORD(w) and all(each[w] == n for each in others)}
    orders = {tuple(token for token in tokens if token in common) for tokens in lines}
    return list(orders.pop()) if len(orders) == 1 else []


def _between(tokens: list[bytes], words: set[bytes]) -> list[list[bytes]]:
    gaps: list[list[bytes]] = [[]]
    for token in tokens:
        if token in words:
            gaps.append([])
        else:
            gaps[-1].append(token)
    return gaps


def _pieces_of(gap: Sequence[list[bytes]]) -> list[bytes | set[bytes]]:
    start = _common_start(gap)
    rests = [tokens[len(start) :][::-1] for tokens in gap]
    end = _common_start(rests)
    middle = {token for tokens in rests for token in tokens[len(end) :]}
    return [b"".join(start), *([middle] if middle else []), b"".join(reversed(end))]


def _common_start(lines: Sequence[list[bytes]]) -> list[bytes]:
    columns = map(set, zip(*lines, strict=False))
    return [column.pop() for column in takewhile(lambda column: len(column) == 1, columns)]


def _words_in(tokens: set[bytes]) -> list[bytes] | None:
    """The words that a gap allows, or None if it allows any."""
    words = sorted(filter(_IS_WORD, tokens))
    return words if len(words) <= _MANY_WORDS or len(set(b"".join(words))) <= _HEX_LETTERS else None


def _gap(tokens: set[bytes]) -> bytes:
    signs = re.escape(b"".join(sorted(token for token in tokens if not _IS_WORD(token))))
    words = _words_in(tokens)
    if words is None:
        return b"[%s%s]*" % (signs, _LETTER)
    if not words or len(words) > _MANY_WORDS:
        return b"[%s%s]*" % (signs, bytes(sorted(set(b"".join(words)))))
    choices = b"(?:%s)(?![%s])" % (b"|".join(words), _LETTER)
    return b"(?:[%s]|%s)*" % (signs, choices) if signs else b"(?:%s)*" % choices
