"""What nbquiet has drawn in a cell, and how it is found there again after the file was edited.

A cell is three sequences of *items*: the lines of each stream, and the other outputs. An item is
either part of the cell's contents, which the hidden part then need not hold, or a *stand-in* such as
a mark. A saved notebook has a few bits of each item's checksum. They only tell nbquiet's own items
from added ones, and never refuse an edit.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any, NamedTuple
from zlib import crc32

from nbquiet.notebook import outputs as saved
from nbquiet.notebook.outputs import Saved
from nbquiet.text.terminal import decode, encode, overwritten, without_surrogates
from nbquiet.unpatched import json

OUTPUTS = 2  # This sequence follows those of the two streams.
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_MANY = 300
_SAMPLE = 2000  # A checksum covers so many characters from the end of each of an output's values.


class DrawnItem(NamedTuple):
    identity: object  # Two items with the same one can take each other's place.
    checksum: int
    size: int
    is_stand_in: bool = True  # A line is one unless it is claimed. For an output this is known.


def item_of(output: Saved, *, is_exact: bool = False, is_stand_in: bool = True) -> DrawnItem:
    size = len(str(saved.data_of(output).get("text/plain", "")))
    if is_exact:
        return DrawnItem(hash(json.dumps(output)), checksum_of(output), size, is_stand_in)
    values = [*output.get("data", {}).items(), *(i for i in output.items() if i[0] != "data")]
    identity = frozenset((k, v if isinstance(v, str) else repr(v)) for k, v in values)
    return DrawnItem(hash(identity), checksum_of(output), size, is_stand_in)


class DrawnPart(NamedTuple):
    texts: list[tuple[int, str]]  # Each stream output has its stream and its text.
    outputs: list[DrawnItem]
    is_exact: bool = False  # The text goes to a file as it is, and not through a front end.

    def items(self) -> list[list[DrawnItem]]:
        found: list[list[DrawnItem]] = [[], [], self.outputs]
        for stream, text in self.texts:
            for line in lines_of(text):
                kept = line if self.is_exact else overwritten(without_surrogates(line))
                found[stream].append(DrawnItem(encode(kept), checksum_of(line), len(line)))
        return found


class Claims:
    """Finds the parts of a cell's contents that one sequence of items has just as they are."""

    def __init__(self, items: list[DrawnItem]) -> None:
        self.items = items
        self.undrawn: list[tuple[int, int, bytes]] = []  # Each has its line, and its place in that.
        self._sources: dict[int, int] = {}  # Each claimed item has its line's number, or its index.
        self._free: dict[object, deque[int]] = defaultdict(deque)
        for index, item in enumerate(items):
            if isinstance(item.identity, bytes) or not item.is_stand_in:
                self._free[item.identity].append(index)

    @property
    def stand_ins(self) -> list[int]:
        """An output that the journal never had is none, and counts as added to the cell."""
        items = enumerate(self.items)
        return [index for index, item in items if item.is_stand_in and index not in self._sources]

    def take(self, identity: object, source: int, after: int = -1) -> int:
        """Claim an item. Returns the place that follows it, or 0 if there is no such item."""
        for index in self._free.get(identity, ()):
            if index > after:
                self._free[identity].remove(index)
                self._sources[index] = source
                return index + 1
        return 0

    def take_line(self, number: int, line: bytes, cuts: list[int], *, is_ended: bool) -> bool:
        """Whether any of it is drawn. An output may have ended at each of the `cuts`."""
        if not cuts:
            return bool(self.take(line + b"\n" if is_ended else line, number)) or not (
                line or is_ended
            )
        text = decode(line + b"\n" if is_ended else line)
        pieces = [encode(text[a:b]) for a, b in pairwise([0, *cuts, len(text)]) if text[a:b]]
        undrawn, following = [], 0
        for index, piece in enumerate(pieces):
            if found := self.take(piece, number, following - 1):
                following = found
            else:
                undrawn.append((number, index, piece))
        self.undrawn += undrawn if following else []
        return bool(following)

    def signature(self) -> list[Any]:
        """Each item's sign, the stand-ins' checksums, which are stand-ins, and where the others belong."""
        stand_ins = set(self.stand_ins)
        known = sorted({*stand_ins, *self._sources})
        checksums = [self.items[index].checksum for index in known]
        telling = {self.items[index].checksum for index in stand_ins}
        sources = [0, *(self._sources[index] for index in known if index not in stand_ins)]
        return [
            "".join(_sign(checksum, len(known)) for checksum in checksums),
            [[at, checksum] for at, checksum in enumerate(checksums) if checksum in telling],
            [at for at, index in enumerate(known) if index in stand_ins],
            [b - a for a, b in pairwise(sources)],
        ]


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
