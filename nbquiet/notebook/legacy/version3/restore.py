"""Gives a folded cell its stock outputs back, and keeps whatever has been added to it.

A cell is three sequences of *items*: the lines of each stream, and the other outputs. An item is
either part of the cell's contents, which the hidden part then need not hold, or a *stand-in* such as
a mark. A saved notebook has a few bits of each item's checksum. They only tell nbquiet's own items
from added ones, and never refuse an edit.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from itertools import accumulate, groupby
from typing import Any, NamedTuple
from zlib import crc32

from nbquiet.core.line_labels import MUTED, STREAM_SHIFT
from nbquiet.notebook.contents import as_jupyter_saves
from nbquiet.notebook.drawn import joined
from nbquiet.notebook.legacy.version3 import markup
from nbquiet.notebook.legacy.version3.saved_cell import SavedCell
from nbquiet.notebook.legacy.version3.stock_outputs import Contents, Place
from nbquiet.notebook.safe_writing import InputError
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.shortening import plural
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


class Restored(NamedTuple):
    contents: Contents
    added: dict[Place, list[Saved]]
    problem: str  # It says what the contents lack, if anything.


class _Found(NamedTuple):
    """An item of the cell as it is now, or one of the summary's own outputs."""

    kind: int | None  # Its sequence, or None for the summary's own.
    output: Saved
    line: str = ""


def stock_outputs(cell: SavedCell) -> tuple[list[Saved], str]:
    """The outputs that the cell would have without nbquiet, and what they lack, if anything."""
    contents, added, problem = restored(cell)
    with _following(cell):
        outputs = contents.stock_outputs(added)
    return outputs if cell.hidden.recipe["exact"] else as_jupyter_saves(outputs), problem


def restored(cell: SavedCell) -> Restored:
    """A cell's contents, from its drawn part and a hidden part that has a recipe."""
    with _following(cell):
        recipe = cell.hidden.recipe
        contents = cell.hidden.contents()
        undrawn = cell.hidden.pieces()
        found = list(_items(cell, is_exact=recipe["exact"]))
        places: dict[int, Place | None] = {}  # Each item of nbquiet's own is here, by its position.
        gone = Counter[str]()
        for kind, signature in enumerate(recipe["drawn"]):
            noun = "output" if kind == OUTPUTS else "line"
            for source, positions in _drawn_items(found, kind, signature).items():
                places |= dict.fromkeys(positions, None if source is None else (noun, source))
                items = [found[at] for at in positions]
                if source is None:
                    continue
                if kind == OUTPUTS:
                    contents.entries[source].output = items[0].output if items else None
                    gone[noun] += not items
                    continue
                texts = [item.line if recipe["exact"] else overwritten(item.line) for item in items]
                for place, text in undrawn.get(source, ()):
                    texts.insert(place, text)
                gone[noun] += not _put_back(contents, kind, source, "".join(texts))
    lacking = " and ".join(plural(count, noun) for noun, count in gone.items() if count)
    problem = f"{lacking} that it showed had been removed" if lacking else cell.hidden.problem
    return Restored(contents, _added(found, places), problem)


def _drawn_items(
    found: list[_Found], kind: int, signature: list[Any]
) -> dict[int | None, list[int]]:
    """For each line or output that was drawn, where its items are now. Stand-ins are under None."""
    (signs, checksums, _, steps), stand_ins = signature, set(signature[2])
    own = [at for at, item in enumerate(found) if item.kind == kind]
    actual = [checksum_of(found[at].line or found[at].output) for at in own]
    pairs = align(signs, dict(checksums), stand_ins, actual)
    positions: dict[int | None, list[int]] = defaultdict(list)
    sources = accumulate(steps)
    for place in range(len(signs)):
        source = None if place in stand_ins else next(sources)
        positions[source] += [own[pairs[place]]] if place in pairs else []
    return positions


@contextmanager
def _following(cell: SavedCell) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, AssertionError, RuntimeError, ValueError):
        raise InputError(f"the log {cell.run} is damaged (its recipe cannot be followed)") from None


def _items(cell: SavedCell, *, is_exact: bool) -> Iterator[_Found]:
    outputs = markup.unfolded([output for output in cell.outputs if isinstance(output, dict)])
    for output in outputs if is_exact else joined(outputs):
        if markup.run_of(output) in (cell.run, ""):
            yield _Found(None, output)
        elif stream := saved.stream_text(output):
            yield from (_Found(stream[0], output, line) for line in lines_of(stream[1]))
        else:
            yield _Found(OUTPUTS, output)


def _put_back(contents: Contents, stream: int, number: int, line: str) -> bool:
    """A drawn line counts as it now is. False if it is gone, and the contents have no copy."""
    at = number - contents.first
    if line:
        contents.lines[at], contents.labels[at] = encode(line), stream << STREAM_SHIFT
    return not contents.labels[at] & MUTED


def _added(found: list[_Found], places: dict[int, Place | None]) -> dict[Place, list[Saved]]:
    """What nbquiet did not draw, each after the nearest thing that it did."""
    ours = [at for at, item in enumerate(found) if item.kind is None or at in places]
    added: dict[Place, list[Saved]] = defaultdict(list)
    place: Place = "start", 0
    for (is_ours, _), run in groupby(enumerate(found), lambda p: _key(p, places)):
        positions, items = zip(*run, strict=True)
        if is_ours:
            place = next((p for at in reversed(positions) if (p := places.get(at))), place)
            continue
        output, text = items[0].output, "".join(item.line for item in items)
        if text and text != saved.joined(output["text"]):
            output = {**output, "text": text.splitlines(keepends=True)}
        added[("end", 0) if positions[0] > ours[-1] else place].append(output)
    return added


def _key(pair: tuple[int, _Found], places: dict[int, Place | None]) -> tuple[bool, object]:
    at, item = pair
    return item.kind is None or at in places, id(item.output) if item.line else at
