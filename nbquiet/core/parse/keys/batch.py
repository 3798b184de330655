"""Whole lines that came together, with their streams and their keys."""

from __future__ import annotations

import re

from nbquiet.core.parse.keys.line_cache import has_letter, keys_of
from nbquiet.core.series.thinning import LONGEST
from nbquiet.text.lines.interleaving import Streams
from nbquiet.text.lines.whole_texts import cycled, may_have_longer_line, repeated_block
from nbquiet.text.terminal import BS, CR, CURSOR_UP, ESC, decode, encode, last_frame, redraws

_CURSOR_UP = re.compile(CURSOR_UP.pattern.encode())


class Batch:
    def __init__(self, text: bytes, streams: Streams) -> None:
        """`text` lacks its last newline. `streams` is that of all lines, or has one for each."""
        self.written = self.lines = text.split(b"\n")
        self.streams = bytes([streams]) * len(self.lines) if isinstance(streams, int) else streams
        keys = keys_of(text)
        if _may_redraw(text, keys):  # The `lines` are as they read, with only their last frames.
            self.lines = list(map(_as_it_reads, self.written))
            keys = keys_of(text := b"\n".join(self.lines))
        # In a block that repeats, each key is one object, which is hashed only once.
        block = repeated_block(keys)
        self.keys = cycled(block, len(self.lines)) if block else keys.split(b"\n")
        # After so many lines, all that decides a line's code comes again.
        self.period = len(block) if block and self._repeats(block) else len(self.lines)
        self.with_numbers = self.lines  # A line that is too long to be read is blank here.
        if may_have_longer_line(text, LONGEST):
            self.with_numbers = list(map(readable_numbers, self.lines))
        self.moves_cursor = self.lines is not self.written and any(map(moves_cursor, self.written))

    def _repeats(self, block: list[bytes]) -> bool:
        """Lines of one key may differ in their stream, or in whether they have any digits."""
        period = len(block)
        signs = (at for at, key in enumerate(block) if not has_letter(key))
        columns = ((block[at], self.lines[at::period]) for at in signs)
        return self.streams[period:] == self.streams[:-period] and all(
            column.count(key) in (0, len(column)) for key, column in columns
        )


def moves_cursor(data: bytes) -> bool:
    return ESC in data and bool(_CURSOR_UP.search(data))


def _may_redraw(text: bytes, keys: bytes) -> bool:
    has_return = CR in text and text.count(b"\r") > text.count(b"\r\n") + text.endswith(b"\r")
    return has_return or BS in text or (ESC in keys and (b"\x1b[A" in keys or b"\x1b[F" in keys))


def _as_it_reads(data: bytes) -> bytes:
    return encode(last_frame(CURSOR_UP.sub("\r", decode(data)))) if redraws(data) else data


def readable_numbers(line: bytes) -> bytes:
    return line if len(line) <= LONGEST else b""
