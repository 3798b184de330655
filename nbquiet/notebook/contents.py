"""Puts a log's lines and its records in the order in which a stock kernel would have left them.

The user's edits of the folded cell are carried over to those outputs, by one diff of what it draws.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import NamedTuple

from nbquiet.core.line_labels import DISPLAY
from nbquiet.notebook import carriers, drawn
from nbquiet.notebook.drawn import Item
from nbquiet.packed_log.records import Record, in_form
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import decode, encode, overwritten

Line = tuple[int, int, bytes]  # A line has its number, its stream, and its text with any newline.
OUTPUT = 3  # A piece of this kind is an output. Any other is text of that stream.


@dataclass(slots=True)
class Piece:
    """A line or a part of one, or an output. Both have their `number`."""

    kind: int
    number: int
    text: bytes = b""
    output: Saved | None = None


def pieces_of(lines: Iterable[Line], records: Iterable[Record]) -> list[Piece]:
    pieces: list[Piece] = []
    due = deque(enumerate(records))
    # A stream's next line fills these.
    cuts: dict[int, list[tuple[Piece, int]]] = defaultdict(list)

    def take_records(up_to: float) -> None:
        while due and due[0][1]["line"] <= up_to:
            number, record = due.popleft()
            if "cut" in record:
                stream, size = record["cut"]
                pieces.append(Piece(stream, record["line"]))
                cuts[stream].append((pieces[-1], size))
            else:
                pieces.append(Piece(OUTPUT, number, output=record.get("output")))

    for number, stream, text in lines:
        take_records(number)
        for piece, size in cuts.pop(stream, ()):
            while text[size : size + 1] and text[size] & 0xC0 == 0x80:
                size += 1  # An edit has moved the cut into a character.
            piece.number, piece.text, text = number, text[:size], text[size:]
        pieces.append(Piece(stream, number, text))
    take_records(math.inf)
    return pieces


def outputs_of(pieces: Iterable[Piece]) -> Iterator[Saved]:
    """A file's stream output has a record with its fields, which stands before its text."""
    fields: Saved | None = None
    is_due = False  # No text has followed those fields yet.
    said = (p for p in pieces if p.output or (p.text and p.kind != DISPLAY))
    for kind, run in groupby(said, lambda piece: piece.kind):
        if kind != OUTPUT:
            text = decode(b"".join(piece.text for piece in run))
            is_theirs = fields and (saved.stream_text({**fields, "text": ""}) or (-1,))[0] == kind
            yield _with_text(fields, text) if fields and is_theirs else saved.new_stream(kind, text)
            is_due = False
            continue
        for output in (piece.output or {} for piece in run):
            if fields and is_due:
                yield _with_text(fields, "")
            if is_due := saved.is_stream_fields(output):
                fields = output
            else:
                yield output
    if fields and is_due:
        yield _with_text(fields, "")


def _with_text(fields: Saved, text: str) -> Saved:
    return {**fields, "text": in_form(text, fields["text"]["form"])}


def as_jupyter_saves(outputs: Iterable[Saved]) -> list[Saved]:
    from nbformat import from_dict  # It takes a second to import.
    from nbformat.v4.rwbase import split_lines

    notebook = from_dict({"cells": [{"cell_type": "code", "outputs": list(drawn.joined(outputs))}]})
    return list(split_lines(notebook).cells[0].outputs)


class Found(NamedTuple):
    """An item that the cell has now."""

    item: Item
    output: Saved
    is_ended: bool = False  # It is a line with a newline.
    is_below: bool = False  # It stands below the summary.


Pair = tuple[Item | None, Found | None]  # An item as it was drawn, and as it is now.


def pairs_of(before: list[Item], outputs: list[Saved]) -> list[Pair]:
    """The items in order. One that was added, or taken out, is paired with None."""
    now = list(_found_in(outputs))
    old, new = [item[:2] for item in before], [found.item[:2] for found in now]
    if old == new:
        return list(zip(before, now, strict=True))
    pairs: list[Pair] = []
    for _, start, stop, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
        unpaired = before[start:stop]
        for found in now[first:last]:
            like = next((item for item in unpaired if item.kind == found.item.kind), None)
            if like:
                unpaired.remove(like)
            pairs.append((like, found))
        pairs += ((item, None) for item in unpaired)
    return pairs


def _found_in(outputs: list[Saved]) -> Iterator[Found]:
    is_below = False
    for output in drawn.joined(outputs):
        if carriers.is_own(output):
            is_below = True
        elif stream := saved.stream_text(output):
            lines = drawn.lines_of(*stream)
            ends = [True] * stream[1].count("\n")
            for item, is_ended in zip_longest(lines, ends, fillvalue=False):
                yield Found(item, output, is_ended, is_below)  # type: ignore[arg-type]
        else:
            yield Found(drawn.item_of(output), output, is_below=is_below)


def as_outputs(added: list[Found]) -> Iterator[Saved]:
    """An output that was added as a whole stays as it is."""
    for _, run in groupby(added, lambda found: id(found.output)):
        own = list(run)
        output, text = own[0].output, "".join(x.item.said + "\n" * x.is_ended for x in own)
        stream = saved.stream_text(output)
        if stream and len(own) < len(drawn.lines_of(*stream)):
            output = {**output, "text": text.splitlines(keepends=True)}
        yield output


def with_edits(
    pieces: list[Piece], pairs: list[Pair], is_in_sight: Callable[[int], bool]
) -> tuple[list[Piece], int]:
    """The pieces as the user has left them, and how many of the outputs that were drawn are gone."""
    outputs = {piece.number: at for at, piece in enumerate(pieces) if piece.kind == OUTPUT}
    lines: dict[tuple[int, str], list[int]] = defaultdict(list)
    if any(not (old and new and old.said == new.item.said) for old, new in pairs):
        for at, piece in enumerate(pieces):
            if piece.kind < DISPLAY and is_in_sight(piece.number):
                lines[piece.kind, overwritten(decode(piece.text)).removesuffix("\n")].append(at)
    added: dict[int, list[Found]] = defaultdict(list)  # They follow the piece at this place.
    last_own = max((at for at, (old, _) in enumerate(pairs) if old), default=-1)
    latest, gone = -1, 0
    latest_of = [-1] * (DISPLAY + 1)  # Streams that kept taking turns may be drawn out of order.
    for at, (old, new) in enumerate(pairs):
        if old is None:
            assert new
            added[len(pieces) - 1 if at > last_own and new.is_below else latest].append(new)
        elif old.record >= 0:
            latest = outputs[old.record]
            pieces[latest].output = new and new.output
            gone += new is None
        elif (later := bisect_right(own := lines.get(old[:2], []), latest_of[old.kind])) < len(own):
            # Any other item has only stood for something, as a mark does.
            latest = latest_of[old.kind] = own[later]
            if not new or new.item.said != old.said:
                ending = b"\n" * pieces[latest].text.endswith(b"\n")
                pieces[latest].text = encode(new.item.said) + ending if new else b""
    for at in sorted(added, reverse=True):
        pieces[at + 1 : at + 1] = (Piece(OUTPUT, -1, output=each) for each in as_outputs(added[at]))
    return pieces, gone
