"""Reads a packed log of version 1 or 2: one gzip stream with a header, the labels and the lines."""

from __future__ import annotations

import json
import re
import zlib
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nbquiet.core.line_labels import MUTED, stream_of, streams_of_run
from nbquiet.journal.format import JournalError, label_array
from nbquiet.text.terminal import decode

LARGEST = 1_000_000_000
_GZIP = 31
# Deflate packs no better than this, so a larger size is from a stream that was cut off.
_BEST_RATIO = 1100


@dataclass
class PackedLog:
    header: dict[str, Any]
    labels: array[int]
    text: bytes  # A newline follows every line.

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Each line's label, and the line with its newline if it was written with one."""
        unended = set(self.header["unended"])
        for number, (label, line) in enumerate(
            zip(self.labels, self.text.split(b"\n"), strict=False)
        ):
            yield label, line if number in unended else line + b"\n"

    def as_text(self) -> str:
        streams = streams_of_run(set(self.labels))
        lines = (
            x for label, x in self.lines() if stream_of(label) in streams and not label & MUTED
        )
        tracebacks = self.header.get("tracebacks", ())
        return decode(b"".join(lines)) + "".join(f"{text}\n" for text in tracebacks)


def unpack(packed: bytes, most: int = LARGEST) -> PackedLog:
    too_large = JournalError(f"the packed log is over the limit of {most // 1_000_000} MB")
    stated_size = int.from_bytes(packed[-4:], "little")
    if packed[:2] == b"\x1f\x8b" and most < stated_size < len(packed) * _BEST_RATIO:
        raise too_large
    unpacker = zlib.decompressobj(_GZIP)
    try:
        data = unpacker.decompress(packed, most)
    except zlib.error as error:
        raise JournalError(f"the packed log is damaged ({error})") from None
    if not unpacker.eof:
        raise too_large if len(data) >= most else JournalError("the packed log is cut off")
    opening, _, body = data.partition(b"\n")
    try:
        header = json.loads(opening)
        size = 4 * header["lines"]
        header["unended"] = list(map(int, header["unended"]))
        text = body[size:]
        if count := header.get("digits"):
            text = _with_digits(text[:-count], text[-count:])
        return PackedLog(header, label_array(body[:size]), text)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise JournalError("the packed log is damaged (its header cannot be read)") from None


def _with_digits(forms: bytes, digits: bytes) -> bytes:
    """Each digit of the `forms` is a zero. The real ones come form by form, a column at a time."""
    if forms.count(b"0") != len(digits):
        raise ValueError("the number of digits is wrong")
    keys, at, lines = forms.split(b"\n"), 0, {}
    for form, count in Counter(keys).items():
        rows = bytearray((form + b"\n") * count)
        for zero in re.finditer(b"0", form):
            rows[zero.start() :: len(form) + 1] = digits[at : at + count]
            at += count
        lines[form] = iter(bytes(rows).split(b"\n"))
    return b"\n".join(map(next, map(lines.__getitem__, keys)))
