"""A *block* is some lines and some fields, as text. docs/formats.md describes it.

Its first line holds the fields and all digits, deflated. The others hold the templates in the
clear, with no checksum, so an edit to a word reaches every line that has it. The text is safe
inside a script, as its comments or as its data.
"""

from __future__ import annotations

import base64
import math
import re
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, groupby, islice
from typing import Any, NamedTuple

from nbquiet.journal.format import JournalError, label_array, label_bytes
from nbquiet.packed_log import templates
from nbquiet.packed_log.templates import Family
from nbquiet.text.terminal import decode, encode
from nbquiet.text.word_boundaries import word_around
from nbquiet.unpatched import json

VERSION = 3
_OPENING = f"@ {VERSION} "
_SIGNS = "`~^\t{}@!?;$%&"  # The first three that a block's lines lack are its marks.
_UNSAFE = re.compile(r"[\r\u2028\u2029\ud800-\udfff]|<(?=(?i:/?script))")
# Even numbers deflate to runs of capitals, which a scanner takes for an AWS key unless a blank ends them.
_LIKE_A_KEY = re.compile("A[A-Z0-9]{18}")
_WIDTH, _WIDEST = 2000, 100_000  # A block's lines have about, and at most, so many characters.
_EFFORT = 3  # At a higher level, zlib spends long looking for repeats in random digits.
_LARGEST_NUMBERS = 500_000_000  # A block's numbers may unpack to this many bytes.


@dataclass
class Block:
    kind: str
    lines: list[bytes] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)  # These hold none of the user's words.
    labels: array[int] = field(default_factory=lambda: array("I"))
    count: int = 0  # If some of the `lines` are joined already, there are so many in all.


class Packed(NamedTuple):
    text: str
    size: int  # It takes so many bytes in a notebook or a message.
    line: float = math.inf  # A page that is full was so by the line with this number.


def packed(block: Block) -> Packed:
    return Packed(text := pack(block), saved_size(text))


def saved_size(text: str) -> int:
    """The bytes of a text in JSON, which may be all ASCII."""
    return len(json.dumps(text))


def pack(block: Block) -> str:
    text = b"\n".join(block.lines)
    signs = chain(_SIGNS, map(chr, count(0x2801)))
    between, hole, escape = islice((sign for sign in signs if encode(sign) not in text), 3)
    lines = block.count or len(block.lines)
    numbers, families = templates.split(text, lines, encode(hole)) if lines else ([], [])
    header = {
        "kind": block.kind,
        "marks": between + hole + escape,
        "lines": len(numbers),
        "labels": len(block.labels),
        "holes": [list(map(len, family.holes)) for family in families],
        "fields": block.fields,
    }
    parts = [json.dumps(header, separators=(",", ":")).encode() + b"\n"]
    parts += map(_planes, (block.labels, numbers, *(family.ages for family in families)))
    columns = [column for family in families for own in family.holes for column in own]
    joined = b"\n".join(chain.from_iterable(family.templates for family in families))
    joined = joined.replace(b"\n", encode(between))
    words = decode(joined)
    if _may_be_unsafe(joined):
        words = _UNSAFE.sub(lambda sign: f"{escape}{ord(sign[0]):x}{escape}", words)
    digits = base64.b64encode(zlib.compress(b"".join([*parts, *columns]), _EFFORT)).decode()
    opening = _OPENING + _LIKE_A_KEY.sub(r"\g<0> ", digits)
    return "".join([opening, "\n", *(f"|{line}|\n" for line in _wrapped(words, between))])


def unpack(text: str) -> Iterator[Block]:
    """Each block in `text`. Lines that belong to none are passed over."""
    for opening, body in re.findall(r"(?m)^@ (.*)((?:\n\|.*)*)", text):
        version, _, numbers = opening.partition(" ")
        if version.isdecimal() and int(version) > VERSION:
            raise JournalError("its log was written by a newer nbquiet; upgrade to read it")
        words = "".join(line.rstrip(" \t\r")[1:-1] for line in body.split("\n"))
        try:
            yield _block(_inflated(base64.b64decode(numbers)), words)
        except JournalError:
            raise
        except (ValueError, TypeError, LookupError, RecursionError, zlib.error):
            raise JournalError("its log is damaged") from None


def _block(data: bytes, words: str) -> Block:
    opening, _, body = data.partition(b"\n")
    header, rest = json.loads(opening), _Bytes(body)
    between, hole, escape = header["marks"]
    labels, numbers = rest.numbers(header["labels"]), rest.numbers(header["lines"])
    sizes = dict.fromkeys(range(len(header["holes"])), 0) | {
        number: len(list(own)) for number, own in groupby(sorted(numbers))
    }
    ages = [rest.numbers(size).tolist() for size in sizes.values()]
    code = re.compile(f"{re.escape(escape)}([0-9a-f]{{1,4}}){re.escape(escape)}")
    found = encode(code.sub(lambda m: chr(int(m[1], 16)), words)).split(encode(between))
    if numbers and len(found) != sum(own.count(0) for own in ages):
        raise JournalError("lines have been added to its packed log, or taken out of it")
    families, unused = [], iter(found)
    for own, widths in zip(ages, header["holes"], strict=True):
        holes = [[rest.take(len(own)) for _ in range(width)] for width in widths]
        families.append(Family(list(islice(unused, own.count(0))), own, holes))
    lines = templates.join(numbers, families, encode(hole))
    return Block(header["kind"], lines, dict(header["fields"]), labels)


def _may_be_unsafe(words: bytes) -> bool:
    """This is many times as quick as the search for what is."""
    has_tag = b"<"[0] in words and b"script" in words.lower()
    return has_tag or b"\r"[0] in words or not words.isascii()


def _planes(numbers: Sequence[int]) -> bytes:
    """How many bytes the largest number needs, then each number's first byte, and so on."""
    data = label_bytes(array("I", numbers))
    planes = [data[index::4] for index in range(4)]
    while planes and planes[-1] == bytes(len(numbers)):
        planes.pop()
    return bytes([len(planes)]) + b"".join(planes)


class _Bytes:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, size: int) -> bytes:
        self._at += size
        if self._at > len(self._data):
            raise ValueError("too few bytes")
        return self._data[self._at - size : self._at]

    def numbers(self, size: int) -> array[int]:
        if 4 * size > _LARGEST_NUMBERS:
            raise ValueError("too many lines")
        data = bytearray(4 * size)
        for index in range(self.take(1)[0]):
            data[index::4] = self.take(size)
        return label_array(bytes(data))


def _inflated(data: bytes) -> bytes:
    unpacker = zlib.decompressobj()
    whole = unpacker.decompress(data, _LARGEST_NUMBERS)
    if not unpacker.eof:
        raise ValueError("cut off, or too large")
    return whole


def _wrapped(words: str, between: str) -> Iterable[str]:
    """Lines that end between two templates if they can, and else between two words."""
    at = 0
    while at < len(words):
        stop = words.find(between, at + _WIDTH, at + _WIDEST) + 1
        stop = stop or word_around(words, min(at + _WIDEST, len(words)))[1]
        yield words[at:stop]
        at = stop
