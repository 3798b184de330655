"""A whole log as one gzip stream, to travel in or beside a notebook. A browser can read it."""

from __future__ import annotations

import json
import zlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import digits
from .format import JournalError, label_array, label_bytes

VERSION = 2
LARGEST_EMBEDDED = 32_000_000  # unpacked bytes that a browser is asked to hold
LARGEST = 1_000_000_000
_PACKED_HARD = 4_000_000  # bytes; a longer log seldom fits in a notebook, however it is packed
_GZIP, _SLICE = 31, 1_000_000
_BEST_RATIO = 1100  # of deflate; a size beyond it is no size, but a cut-off stream


@dataclass
class PackedLog:
    header: dict[str, Any]
    labels: array[int]
    text: bytes  # every line, each followed by a newline

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Each line's label, and the line with its newline if it was written with one."""
        unended = set(self.header["unended"])
        for number, (label, line) in enumerate(
            zip(self.labels, self.text.split(b"\n"), strict=False)
        ):
            yield label, line if number in unended else line + b"\n"


def pack(log: PackedLog, most: int | None = None, version: int = VERSION) -> bytes | None:
    """Pack a log, or give up as soon as it takes over `most` bytes."""
    header, size = {**log.header, "version": version, "lines": len(log.labels)}, len(log.text)
    header.pop("digits", None)
    level = 6 if size <= _PACKED_HARD else 4 if size <= LARGEST_EMBEDDED else 1
    parts: tuple[bytes, ...] = (log.text,)
    strategy = zlib.Z_DEFAULT_STRATEGY
    if version > 1 and size <= LARGEST_EMBEDDED and (split := digits.apart(log.text)):
        header["digits"], parts, strategy = len(split[1]), split, zlib.Z_FILTERED
    packer = zlib.compressobj(level, wbits=_GZIP, strategy=strategy)
    opening = json.dumps(header, separators=(",", ":")).encode() + b"\n"
    packed = bytearray(packer.compress(opening + label_bytes(log.labels)))
    for part in parts:
        for start in range(0, len(part), _SLICE):
            packed += packer.compress(part[start : start + _SLICE])
            if most is not None and len(packed) > most:
                return None
        packed += packer.flush(zlib.Z_BLOCK)  # each part has its own codes
    packed += packer.flush()
    return None if most is not None and len(packed) > most else bytes(packed)


def unpacked_size(packed: bytes) -> int:
    """What gzip's trailer says."""
    return int.from_bytes(packed[-4:], "little")


def unpack(packed: bytes, most: int = LARGEST) -> PackedLog:
    too_large = JournalError(f"the packed log is over the limit of {most // 1_000_000} MB")
    if packed[:2] == b"\x1f\x8b" and most < unpacked_size(packed) < len(packed) * _BEST_RATIO:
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
        if header["version"] > VERSION:
            raise JournalError("the packed log was written by a newer nbquiet; upgrade to read it")
        size = 4 * header["lines"]
        header["unended"] = list(map(int, header["unended"]))
        text = body[size:]
        if count := header.get("digits"):
            text = digits.together(text[:-count], text[-count:])
        return PackedLog(header, label_array(body[:size]), text)
    except JournalError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError):
        raise JournalError("the packed log is damaged (its header cannot be read)") from None
