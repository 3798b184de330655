"""Lines as the journal has them: one text, which is split only by whoever needs the lines apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from nbquiet.text.lines.interleaving import Streams, apart
from nbquiet.text.lines.whole_texts import occurrences


class Passage(NamedTuple):
    first: int
    stop: int
    streams: Streams
    text: bytes  # The last line's newline is left out.
    is_ended: bool = True  # A line that had no newline is a passage of its own.

    @classmethod
    def of(cls, first: int, streams: Streams, text: bytes, *, is_ended: bool = True) -> Passage:
        return cls(first, first + occurrences(b"\n", text) + 1, streams, text, is_ended)

    def parted(self, number: int) -> tuple[Passage, Passage]:
        """The lines before this one, and the others. Neither may be empty."""
        rest = self.text.split(b"\n", number - self.first)[-1]
        return self._parted(len(self.text) - len(rest) - 1)

    def in_parts(self, lines: int) -> Iterator[Passage]:
        """Parts that have about so many lines at most."""
        size, rest = len(self.text) * lines // (self.stop - self.first), self
        while (newline := rest.text.find(b"\n", size)) >= 0:
            part, rest = rest._parted(newline)
            yield part
        yield rest

    def runs(self) -> Iterator[tuple[int, int, list[bytes], bool]]:
        """The lines of each stream in turn, as (first number, stream, lines, had newlines)."""
        number = self.first
        for stream, lines in apart(self.streams, self.text.split(b"\n")):
            yield number, stream, lines, self.is_ended
            number += len(lines)

    def _parted(self, newline: int) -> tuple[Passage, Passage]:
        head = Passage.of(self.first, self.streams, self.text[:newline])
        tail = self._replace(first=head.stop, text=self.text[newline + 1 :])
        if isinstance(streams := self.streams, int):
            return head, tail
        size = head.stop - head.first
        return head._replace(streams=streams[:size]), tail._replace(streams=streams[size:])
