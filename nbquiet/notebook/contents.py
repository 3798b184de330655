"""Puts a log's lines and its records in the order in which a stock kernel would have left them."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from nbquiet.core.line_labels import DISPLAY
from nbquiet.notebook import drawn
from nbquiet.packed_log.records import Record, in_form
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import decode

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
