"""Turns what a stream is given into the lines that a notebook would hold of it.

JupyterLab applies each `\\r` and `\\b`, but neither reaches back into an earlier output. So where part
of a line was flushed and another output came next, the line is *cut*, and that part stays as it is.
"""

from __future__ import annotations

from nbquiet.journal.format import Cut
from nbquiet.text.terminal import BS, CR, decode, encode, overwritten, without_surrogates

_SURROGATE = 0xED  # In UTF-8, each surrogate starts with this byte.
_LONG = 100_000  # An unfinished line lets go of its overwritten frames after so many further bytes.


def as_stock_keeps(text: bytes) -> bytes:
    if CR in text or BS in text or _SURROGATE in text:
        return encode(overwritten(without_surrogates(decode(text))))
    return text


class StockText:
    """Text from a file `is_exact`, and stays as it is. No notebook holds a line past `longest`."""

    def __init__(self, stream: int, longest: float, *, is_exact: bool) -> None:
        self._stream, self._longest, self._is_exact = stream, longest, is_exact
        self.is_flushed = True
        self.settled = bytearray()  # Earlier outputs have this much of the unfinished line.
        self._open = bytearray()  # This is the rest of it.
        self._written = 0  # So many bytes were written for that rest.
        self._next_look = _LONG
        # The flushed part of the rest would make this cut, and has so many of its bytes.
        self._flushed: tuple[Cut, int] | None = None

    def write(self, data: bytes) -> bytes:
        """Returns the lines that this text ends."""
        self.is_flushed, end = False, data.rfind(b"\n") + 1
        lines = self._take(data[:end]) if end else b""
        self._written += len(data) - end
        if len(self._open) <= self._longest or CR in data:
            self._open += data[end:]
        if len(self._open) > self._next_look and not self._is_exact:
            self._drop_frames()
        return lines

    def end_line(self) -> bytes:
        return self._take(b"")

    def flush(self, line: int) -> None:
        """Note that the text so far is sent, before the line with this number has ended."""
        self.is_flushed = True
        if self._open:
            self._flushed = Cut(line, self._stream, self._written), len(self._open)

    def cut(self) -> tuple[Cut, int] | None:
        """Another output comes next. Returns the cut that this makes, and its size in a notebook."""
        if not self._flushed:
            return None
        (cut, size), self._flushed = self._flushed, None
        part = self.kept(bytes(self._open[:size]))
        self.settled += part
        self._written -= cut.size
        del self._open[:size]
        return cut, len(part)

    def kept(self, text: bytes) -> bytes:
        return text if self._is_exact else as_stock_keeps(text)

    def _take(self, more: bytes) -> bytes:
        text = self.kept(b"".join([self._open, more]) if self._open else more)
        text = b"".join([self.settled, text]) if self.settled else text
        self.settled, self._open, self._flushed = bytearray(), bytearray(), None
        self._written, self._next_look = 0, _LONG
        return text

    def _drop_frames(self) -> None:
        if (last := self._open.rfind(b"\r")) > 0:
            self._open[:last], self._flushed = self.kept(bytes(self._open[:last])), None
        self._next_look = 2 * len(self._open) + _LONG
