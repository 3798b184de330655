"""Answers about all the lines of a large text that take no step for each line."""

from __future__ import annotations

from array import array
from typing import TypeVar

Items = TypeVar("Items", str, list[bytes], "array[int]")

_LOOK = 1000  # A text may begin again where so many of its first bytes come again.


def repeated_block(text: bytes) -> list[bytes]:
    """The lines that make the whole text by coming again and again, as in most floods. Else none."""
    block = text[: text.find(b"\n" + text[:_LOOK]) + 1]
    is_whole = block and (block * (len(text) // len(block) + 1)).startswith(text + b"\n")
    return block.split(b"\n")[:-1] if is_whole else []


def cycled(items: Items, length: int) -> Items:
    turns, rest = divmod(length, len(items))
    return items * turns + items[:rest]


def words_in_columns(columns: list[bytes]) -> list[bytes]:
    """Each column has one character of every word. Blanks may pad a word."""
    step = len(columns) + 1
    rows = bytearray(b" " * step * len(columns[0]))
    for index, column in enumerate(columns):
        rows[index::step] = column
    return bytes(rows).split()


def occurrences(sign: bytes, text: bytes) -> int:
    """This is several times as fast as `count`, unless the sign is very common."""
    return len(text) - len(text.replace(sign, b""))
