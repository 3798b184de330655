"""A small log stands in its notebook as text. So that it is not there twice, its packed form
*lends* each line that the cell holds exactly as written, and takes it back on reading.

Hidden lines are in the summary's lists, one list a row. Shown lines are in the cell's streams, where
runs of them are found again by their checksums, whatever has been added around them.
"""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from zlib import crc32

from ..core.labels import HIDDEN, MUTED, stream_of
from ..journal.format import JournalError
from ..journal.packed import PackedLog
from ..text.terminal import BS, CR, decode, encode, without_escapes, without_surrogates
from .markup import readable, visible

OTHERS = ""  # the key of the list for groups that have no row
_LENT = 1 << 31  # added to a label
_MARK = "⋮".encode()
_WORTH_LENDING = 3000  # bytes of shown text; less is kept, so that the summary stands alone

Lists = dict[str, list[str]]
Run = list[int]  # its stream, its lines, and the checksums of its first line and of all


def lend(
    log: PackedLog, rows: Sequence[str] | None, streams: Sequence[bytes]
) -> tuple[Lists, PackedLog]:
    """Each row's hidden lines as text, and what is left to pack. With no rows, they are packed."""
    lists: Lists = defaultdict(list)
    labels, lines = array("I", log.labels), log.text.split(b"\n")
    shown: list[list[int]] = [[], [], [], []]
    for number, label in enumerate(log.labels):
        if rows is not None and (key := _list_of(log, label, rows)) is not None:
            lists[key].append(text := visible(without_escapes(readable(lines[number]))))
            if encode(text) == lines[number]:
                labels[number], lines[number] = label | _LENT, b""
        elif not label & (HIDDEN | MUTED):
            shown[stream_of(label)].append(number)
    runs = []
    for stream, text_sent in enumerate(streams if sum(map(len, streams)) > _WORTH_LENDING else ()):
        for numbers in _runs(_pool(text_sent), shown[stream], lines):
            own = [lines[number] for number in numbers]
            runs.append([stream, len(own), crc32(own[0]), crc32(b"\n".join(own))])
            for number in numbers:
                labels[number], lines[number] = labels[number] | _LENT, b""
    order = [key for key in (*(rows or ()), OTHERS) if key in lists]  # as on the page
    header = {**log.header, "lists": order, "runs": runs, "check": crc32(log.text)}
    return lists, PackedLog(header, labels, b"\n".join(lines))


def take_back(rest: PackedLog, lists: list[list[str]], streams: Sequence[bytes]) -> PackedLog:
    header, lines = dict(rest.header), rest.text.split(b"\n")
    labels = array("I", (label & ~_LENT for label in rest.labels))
    try:
        hidden = dict(zip(header.pop("lists"), map(iter, lists), strict=True))
        runs = header.pop("runs")
        shown = [
            _found(_pool(text), [r for r in runs if r[0] == s]) for s, text in enumerate(streams)
        ]
        for number, label in enumerate(labels):
            is_lent = rest.labels[number] & _LENT
            if hidden and (key := _list_of(rest, label, hidden)) is not None:
                text = next(hidden[key])
                lines[number] = encode(text) if is_lent else lines[number]
            elif is_lent:
                lines[number] = next(shown[stream_of(label)])
        if crc32(whole := b"\n".join(lines)) == header.pop("check"):
            return PackedLog(header, labels, whole)
    except (StopIteration, LookupError, ValueError, TypeError):
        pass
    raise JournalError("its log is the text in the cell, which has been edited")


def _list_of(log: PackedLog, label: int, rows: Container[str]) -> str | None:
    if label & (HIDDEN | MUTED) != HIDDEN:
        return None
    key = log.header["labels"][str(label)][0]
    return key if key in rows else OTHERS


def _pool(text: bytes) -> list[bytes]:
    """The lines of a stream that every front end saves as they were sent."""
    return [
        line
        for line in encode(without_surrogates(decode(text))).split(b"\n")[:-1]
        if line and CR not in line and BS not in line and not line.startswith(_MARK)
    ]


def _runs(pool: list[bytes], numbers: list[int], lines: list[bytes]) -> Iterator[list[int]]:
    """The numbers of lines that follow one another in the pool too."""
    places: dict[bytes, list[int]] = defaultdict(list)
    for place in reversed(range(len(pool))):
        places[pool[place]].append(place)
    run, at = list[int](), 0
    for number in numbers:
        own = places.get(lines[number], [])
        while own and own[-1] < at:
            own.pop()
        if not own:
            continue
        if own[-1] > at and run:
            yield run
            run = []
        run.append(number)
        at = own[-1] + 1
    if run:
        yield run


def _found(pool: list[bytes], runs: list[Run]) -> Iterator[bytes]:
    at = 0
    for _, count, first, checksum in runs:
        while crc32(pool[at]) != first or crc32(b"\n".join(pool[at : at + count])) != checksum:
            at += 1
        yield from pool[at : at + count]
        at += count
