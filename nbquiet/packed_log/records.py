"""A *record* is one of a cell's outputs that is not stream text, as lines in which its words stay plain.

The first line is JSON in which each string has given way to its number of lines, and those follow.
static/summary/figure_viewer.js reads this too.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, islice, pairwise
from typing import Any

from nbquiet.text.terminal import decode, encode
from nbquiet.unpatched import json

Record = dict[str, Any]
_AS_LINES = "+"  # It follows the number if the file had the text as a list of its lines.


def as_lines(record: Record) -> bytes:
    texts: list[bytes] = []

    def skeleton(node: Any) -> Any:
        if isinstance(node, dict):
            return {name: skeleton(child) for name, child in node.items()}
        if is_text(node):
            texts.append(encode("".join(node) if isinstance(node, list) else node))
            return str(texts[-1].count(b"\n") + 1) + (_AS_LINES if isinstance(node, list) else "")
        return list(map(skeleton, node)) if isinstance(node, list) else node

    opening = encode(json.dumps(skeleton(record), ensure_ascii=False))
    return b"\n".join([opening, *texts])


def records_in(lines: list[bytes]) -> Iterator[Record]:
    unread = iter(lines)

    def filled(node: Any) -> Any:
        if isinstance(node, dict):
            return {name: filled(child) for name, child in node.items()}
        if isinstance(node, str):
            text = decode(b"\n".join(islice(unread, int(node.removesuffix(_AS_LINES)))))
            return text.splitlines(keepends=True) if node.endswith(_AS_LINES) else text
        return list(map(filled, node)) if isinstance(node, list) else node

    for opening in unread:
        yield filled(json.loads(decode(opening)))


def is_text(value: Any) -> bool:
    """Whether a value is a string, or the list of a string's lines."""
    is_list = isinstance(value, list) and value and all(isinstance(each, str) for each in value)
    return isinstance(value, str) or bool(is_list and form_of(value) == 1)


def form_of(text: str | list[str]) -> int | list[int]:
    """How a file has a text: 0 as one string, 1 as its lines, or else as pieces of these lengths."""
    if isinstance(text, str):
        return 0
    return 1 if text == "".join(text).splitlines(keepends=True) else list(map(len, text))


def in_form(text: str, form: int | list[int]) -> str | list[str]:
    if isinstance(form, list) and sum(form) == len(text):
        return [text[start:stop] for start, stop in pairwise(accumulate(form, initial=0))]
    return text if form == 0 else text.splitlines(keepends=True)
