"""Whole lines that came together, with their streams and their keys."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nbquiet.core.parse.keys.line_cache import keys_of
from nbquiet.text.terminal import BS, CR, CURSOR_UP, ESC, decode, encode, last_frame, redraws

_CURSOR_UP = re.compile(CURSOR_UP.pattern.encode())


class Batch:
    def __init__(self, text: bytes, streams: int | Sequence[int]) -> None:
        """`text` lacks its last newline. `streams` is that of all lines, or has one for each."""
        self.written = self.lines = text.split(b"\n")
        self.is_mixed = not isinstance(streams, int)
        self.streams = (
            bytes([streams]) * len(self.lines) if isinstance(streams, int) else bytes(streams)
        )
        if _may_redraw(text):  # The `lines` are as they read, and so have only their last frames.
            self.lines = list(map(_as_it_reads, self.written))
            text = b"\n".join(self.lines)
        self.keys = _split(keys_of(text))
        self.moves_cursor = self.lines is not self.written and any(map(moves_cursor, self.written))


def moves_cursor(data: bytes) -> bool:
    return ESC in data and bool(_CURSOR_UP.search(data))


def _may_redraw(text: bytes) -> bool:
    has_return = CR in text and text.count(b"\r") > text.count(b"\r\n") + text.endswith(b"\r")
    return has_return or BS in text or moves_cursor(text)


def _as_it_reads(data: bytes) -> bytes:
    return encode(last_frame(CURSOR_UP.sub("\r", decode(data)))) if redraws(data) else data


def _split(keys: bytes) -> list[bytes]:
    """Most floods have one key, and then one object serves for every line."""
    first = keys[: keys.find(b"\n") + 1]
    if first and first * (before := len(keys) // len(first)) + first[:-1] == keys:
        return [first[:-1]] * (before + 1)
    return keys.split(b"\n")
