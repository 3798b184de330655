"""Shortens a line that is long because it lists like items."""

from __future__ import annotations

import re

from nbquiet.text.terminal import clip

_ITEM_BREAK = re.compile(r"(, ?|; )")
_DETAIL = re.compile(r"0x[\da-fA-F]+|\d[\d.e+-]*")


def abbreviate(text: str, width: int) -> str:
    """Shorten `text` to `width`, first by writing a run of like items as `item × 160`."""
    return text if len(text) <= width else clip(without_like_items(text), width)


def without_like_items(text: str) -> str:
    parts = _ITEM_BREAK.split(text)
    items, breaks = parts[::2], [*parts[1::2], ""]
    shapes = [_DETAIL.sub("…", item) for item in items]
    pieces, at = [], 0
    while at < len(items):
        shape, end = shapes[at], at + 1
        while end < len(items) and shapes[end] == shape:
            end += 1
        if end - at < 4:
            pieces += [items[i] + breaks[i] for i in range(at, end)]
        else:
            # The first and last items of a list carry its opening and closing text.
            count, opening, closing = end - at, "", breaks[end - 1]
            if pieces and shapes[at - 1].endswith(shape) and pieces[-1].startswith(items[at - 1]):
                lead = len(shapes[at - 1]) - len(shape)
                opening, count = shapes[at - 1][:lead], count + 1
                pieces.pop()
            if end < len(items) and shapes[end].startswith(shape):
                closing, count, end = shapes[end][len(shape) :] + breaks[end], count + 1, end + 1
            item = items[at] if items[at] == items[at + 1] else shape
            pieces.append(f"{opening}{item} × {count}{closing}")
        at = end
    return "".join(pieces)
