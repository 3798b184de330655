"""What a cell draws of its user's output, as a list of *items*: lines, and other outputs.

The hidden part has this list as it was drawn. Where the cell's list differs, the user has edited it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import count, groupby
from typing import NamedTuple

from nbquiet.core.line_labels import DISPLAY
from nbquiet.packed_log.blocks import Block
from nbquiet.packed_log.line_pages import Span
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import decode, encode, overwritten

_KINDS = DISPLAY + 1  # An item's label is its kind, plus this times one more than its number.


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


def block_of(items: list[Item], page: Span) -> Block:
    """A line that this page of the log has too is saved as its number there."""
    numbers = dict(zip(page.lines, count(page.first)))
    block = Block("drawn")
    for kind, said, record in items:
        number = record if kind == DISPLAY else numbers.get(encode(said), -1)
        block.labels.append(kind + _KINDS * (number + 1))
        block.lines.append(encode(said) if kind == DISPLAY or number < 0 else b"")
    return block


def items_in(block: Block, line_at: Callable[[int], bytes]) -> Iterator[Item]:
    for label, said in zip(block.labels, block.lines, strict=True):
        kind, number = label % _KINDS, label // _KINDS - 1
        if kind == DISPLAY:
            yield Item(kind, decode(said), number)
        else:
            yield Item(kind, decode(said if number < 0 else line_at(number)))
