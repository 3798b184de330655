"""Replaces cells' outputs in a notebook's text, and leaves every other byte as it was."""

from __future__ import annotations

import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from itertools import cycle
from typing import Any

_BLANKS = re.compile(r"\s*")
_LINE_END = re.compile(r"\r?\n")
_OPENING = re.compile(r'\s*\{(\r?\n)?([ \t]*)"[^"]*"(: ?)')
_decode = json.JSONDecoder().raw_decode

# A change has a cell's outputs as they were read, and as they are to be.
Change = tuple[list[Any], list[Any]]


def spliced(
    text: str, path: tuple[str, ...], changes: dict[int, Change], line_ends: dict[int, str]
) -> str:
    """`path` names the lists that lead to the cells. `changes` are by a cell's index, from 0."""
    style, parts, done = _Style(text), [], 0
    for index, cell in enumerate(_descend(text, _skip(text, 0), path)):
        if index in changes:
            start, stop = {key: span for key, *span in _members(text, cell)}["outputs"]
            old, new = changes[index]
            spans = zip(old, _members(text, start), strict=True)
            written = {id(output): text[a:b] for output, (_, a, b) in spans}
            margin = re.match(r"[ \t]*", text[text.rfind("\n", 0, start) + 1 : start])
            array = style.array(new, written, margin[0] if margin else "")
            parts += [text[done:start], _with_line_ends(array, line_ends.get(index, ""))]
            done = stop
    return "".join([*parts, text[done:]])


def line_ends_in(text: str, path: tuple[str, ...]) -> dict[int, str]:
    """For each cell, a short code for which lines of its outputs end in CR LF."""
    codes = {}
    for index, cell in enumerate(_descend(text, _skip(text, 0), path)):
        start, stop = {key: span for key, *span in _members(text, cell)}.get("outputs", (0, 0))
        lengths = bytes(map(len, _LINE_END.findall(text, start, stop)))
        codes[index] = b64encode(zlib.compress(lengths)).decode()
    return codes


def _with_line_ends(text: str, code: str) -> str:
    try:
        lengths = cycle(zlib.decompressobj().decompress(b64decode(code), len(text)))
        return _LINE_END.sub(lambda _: "\r\n"[-next(lengths) :], text)
    except (ValueError, StopIteration, zlib.error):  # There is no code, or none that can be read.
        return text


class _Style:
    """How the file's writer lays out JSON."""

    def __init__(self, text: str) -> None:
        opening = _OPENING.match(text)
        self._newline, self._indent, self._colon = (
            opening.groups() if opening else ("\n", " ", ": ")
        )
        self._comma = "," if self._newline or self._colon == ":" else ", "
        self._is_ascii = text.isascii() and bool(re.search(r"(?<!\\)\\u(?!00[0-7])", text))
        # Go's encoder, and so Colab, escapes these.
        self._escapes_html = not re.search("[<>&]", text) and bool(
            re.search(r"\\u00(?:3[ce]|26)", text)
        )

    def array(self, outputs: list[Any], written: dict[int, str], margin: str) -> str:
        """An output that stays is `written` as it was."""
        end = self._newline + margin if self._newline else ""
        start = end + self._indent if end else ""
        items = (
            written.get(id(each)) or self._value(each).replace("\n", start) for each in outputs
        )
        return f"[{start}{(self._comma + start).join(items)}{end}]" if outputs else "[]"

    def _value(self, value: Any) -> str:
        indent, separators = self._indent if self._newline else None, (self._comma, self._colon)
        text = json.dumps(value, indent=indent, separators=separators, ensure_ascii=self._is_ascii)
        for sign in "<>&" if self._escapes_html else "":
            text = text.replace(sign, f"\\u{ord(sign):04x}")
        return text


def _descend(text: str, at: int, path: tuple[str, ...]) -> Iterator[int]:
    if not path:
        yield at
        return
    array = {key: start for key, start, _ in _members(text, at)}[path[0]]
    for _, start, _ in _members(text, array):
        yield from _descend(text, start, path[1:])


def _members(text: str, at: int) -> Iterator[tuple[str, int, int]]:
    """The key, start and end of each value in the object or array at `at`. The JSON is sound."""
    is_object, key, at = text[at] == "{", "", _skip(text, at + 1)
    while text[at] not in "]}":
        if is_object:
            key, at = _decode(text, at)
            at = _skip(text, _skip(text, at) + 1)
        stop = _decode(text, at)[1]
        yield key, at, stop
        at = _skip(text, stop)
        at = _skip(text, at + (text[at] == ","))


def _skip(text: str, at: int) -> int:
    blanks = _BLANKS.match(text, at)
    return blanks.end() if blanks else at
