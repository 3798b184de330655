"""Finds what nbquiet drew in a cell again, after the file was edited.

A cell is three sequences of *items*: the lines of each stream, and the other outputs. An item is
either part of the cell's contents, which the hidden part then need not hold, or a *stand-in* such as
a mark. A saved notebook has a few bits of each item's checksum. They only tell nbquiet's own items
from added ones, and never refuse an edit.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher
from zlib import crc32

from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import encode, overwritten, without_surrogates

OUTPUTS = 2  # This sequence follows those of the two streams.
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_MANY = 300
_SAMPLE = 2000  # A checksum covers so many characters from the end of each of an output's values.


def lines_of(text: str) -> list[str]:
    """The lines of a stream output, without a last one that leaves nothing on a screen."""
    lines = _LINE.findall(text)
    return lines[:-1] if lines and not overwritten(lines[-1]) else lines


def checksum_of(item: str | Saved) -> int:
    """Twenty bits that stay the same when a front end or an editor saves the item again."""
    if isinstance(item, dict):
        data = sorted(saved.data_of(item).items())
        texts = [text.strip() for _, value in data if (text := saved.joined(value))]
        item = "".join(text[-_SAMPLE:] for text in [*texts, *(saved.traceback_of(item) or ())])
    said = unicodedata.normalize("NFC", overwritten(without_surrogates(item)).rstrip())
    return crc32(encode(said)) >> 12


def align(
    signs: str, checksums: dict[int, int], stand_ins: set[int], found: list[int]
) -> dict[int, int]:
    """For each item that is still there, its place among the `found` checksums."""
    expected = [checksums.get(index, sign) for index, sign in enumerate(signs)]
    known, extra = set(checksums.values()), len(found) - len(expected)
    actual = [checksum if checksum in known else _sign(checksum, len(signs)) for checksum in found]
    has_moved = any(isinstance(x, int) and x != y for x, y in zip(actual, expected, strict=False))
    for start in (0, extra) if extra >= 0 else ():
        if actual[start : start + len(expected)] == expected or not (extra or has_moved):
            return {index: start + index for index in range(len(expected))}
    return dict(_pairs(expected, actual, stand_ins))


def _pairs(
    expected: list[int | str], actual: list[int | str], stand_ins: set[int]
) -> Iterator[tuple[int, int]]:
    """A stand-in is dropped, so a changed item passes for one only if nothing was added beside it."""
    matcher = SequenceMatcher(None, expected, actual, autojunk=False)
    for _, start, stop, first, last in matcher.get_opcodes():
        indexes = range(start, stop)
        is_edit = len(indexes) == last - first
        own = [index for index in indexes if is_edit or index not in stand_ins]
        yield from zip(own, range(first, last), strict=False)


def _sign(checksum: int, items: int) -> str:
    """A long sequence needs fewer bits of each item, and has no room for more."""
    return chr(ord("<") + checksum % (32 if items < _MANY else 4))
