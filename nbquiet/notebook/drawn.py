"""What a cell draws of its user's output, as a list of *items*: lines, and other outputs.

The hidden part has this list as it was drawn. Where the cell's list differs, the user has edited it.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from nbquiet.core.line_labels import DISPLAY
from nbquiet.packed_log.blocks import Block
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import decode, encode, overwritten

_KINDS = DISPLAY + 1  # An item's label is its kind, plus this for each step of its record's number.


class Item(NamedTuple):
    kind: int  # It is a stream, or `DISPLAY` for any other output.
    said: str  # A line has its text. An output has its type and size, and none of its words.
    record: int = -1  # An output that is drawn whole has the record with this number.


def item_of(output: Saved, record: int = -1) -> Item:
    texts = [
        *map(saved.joined, saved.data_of(output).values()),
        *(saved.traceback_of(output) or ()),
    ]
    size = sum(len(text.strip()) for text in texts if text)
    return Item(DISPLAY, f"{output.get('output_type')} {size}", record)


def lines_of(stream: int, text: str) -> list[Item]:
    """The lines of a stream output, as they read."""
    lines = overwritten(text).split("\n")
    return [Item(stream, line) for line in (lines if lines[-1] else lines[:-1])]


def joined(outputs: Iterable[Saved]) -> Iterator[Saved]:
    """JupyterLab makes one output of a stream's neighbouring ones. Other hosts do not."""
    for stream, run in groupby(outputs, lambda o: (saved.stream_text(o) or (None,))[0]):
        own = list(run)
        if stream is None or len(own) == 1:
            yield from own
        else:
            yield saved.new_stream(stream, "".join(saved.joined(o["text"]) or "" for o in own))


def block_of(items: list[Item]) -> Block:
    labels = array("I", (item.kind + _KINDS * (item.record + 1) for item in items))
    return Block("drawn", [encode(item.said) for item in items], labels=labels)


def items_in(block: Block) -> list[Item]:
    pairs = zip(block.labels, block.lines, strict=True)
    return [Item(label % _KINDS, decode(line), label // _KINDS - 1) for label, line in pairs]
