"""Reads the log of a summary of version 1 or 2: one gzip stream with a header, the labels and the lines.

A small one of version 2 is a *rest*: it lacks each line that the cell holds as text. Hidden lines are
in the summary's lists. Runs of shown lines are found again in the cell's streams by their checksums.
"""

from __future__ import annotations

import base64
import gzip
import json
import re
import unicodedata
import zlib
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any
from zlib import crc32

from nbquiet.core.line_labels import HIDDEN, MUTED, stream_of, streams_of_run
from nbquiet.journal.format import JournalError, label_array
from nbquiet.journal.label_index import Index
from nbquiet.notebook.legacy.version3.markup import field_in
from nbquiet.notebook.legacy.version3.saved_cell import SavedCell
from nbquiet.notebook.side_file import read_log
from nbquiet.text import saved_outputs as saved
from nbquiet.text.terminal import BS, CR, decode, encode, without_surrogates

LARGEST = 1_000_000_000
_GZIP = 31
# Deflate packs no better than this, so a larger size is from a stream that was cut off.
_BEST_RATIO = 1100
_LENT = 1 << 31  # A label has this bit if the cell holds its line as text.
_MARK = "⋮".encode()
_LIST = re.compile(r'<pre class="nbq-list"[^<>]*>\n([^<]*)</pre>')
_FOLDED_OUTPUTS = re.compile(r"[^\n]*\d (?:outputs?|progress bars?) folded")
_EMBEDDED = 96_000  # Version 1 saved a log that gzip made this small, unless `embed_kb` was lower.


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


def log_of(cell: SavedCell) -> PackedLog | None:
    """A summary's log, if it travels with the notebook."""
    markup, side_file = saved.html_of(cell.summary), cell.marker.get("side_file")
    if log := _bytes_in(markup, "log"):
        return unpack(log)
    if rest := _bytes_in(markup, "rest"):
        return _from_plain_text(unpack(rest), markup, cell)
    return unpack(read_log(cell.notebook, str(side_file), cell.run)) if side_file else None


def is_whole(cell: SavedCell) -> bool:
    """Whether the notebook holds a finished cell's lines and figures."""
    markup, heading = saved.html_of(cell.summary), saved.data_of(cell.summary).get("text/plain")
    has_lines = any(field_in(markup, name) for name in ("log", "rest", "empty"))
    return has_lines and bool(
        cell.marker.get("cleaned") or not _FOLDED_OUTPUTS.match(heading or "")
    )


def was_kept_out(cell: SavedCell, index: Index) -> bool:
    """Version 1 does not say so, but only `embed_kb` kept a small log out of its notebook."""
    if cell.marker["version"] > 1 or cell.is_running:
        return False
    return len(gzip.compress(b"".join(data for _, data in index.reader.chunks()), 6)) <= _EMBEDDED


def _bytes_in(markup: str, name: str) -> bytes:
    text = re.sub(r"[^A-Za-z0-9+/]", "", field_in(markup, name))
    return base64.b64decode(text[: -1 if len(text) % 4 == 1 else None] + "==")


def _from_plain_text(rest: PackedLog, markup: str, cell: SavedCell) -> PackedLog:
    """An output may have been added to the cell, and an editor may have decomposed its letters."""
    found = [text for o in cell.outputs if isinstance(o, dict) and (text := saved.stream_text(o))]
    for between, spelled in product(("", "\n"), (str, lambda t: unicodedata.normalize("NFC", t))):
        streams = [between.join(text for own, text in found if own == stream) for stream in (0, 1)]
        with suppress(StopIteration, LookupError, ValueError, TypeError):
            return _take_back(rest, _lists_in(spelled(markup)), list(map(spelled, streams)))
    raise JournalError("its log is the text in the cell, which has been edited")


def _lists_in(markup: str) -> list[list[str]]:
    texts = (text.replace("&#10;", "\n").replace("&lt;", "<") for text in _LIST.findall(markup))
    return [text.replace("&amp;", "&").split("\n") for text in texts]


def _take_back(rest: PackedLog, lists: list[list[str]], streams: Sequence[str]) -> PackedLog:
    header, lines = rest.header, rest.text.split(b"\n")
    labels = array("I", (label & ~_LENT for label in rest.labels))
    hidden = dict(zip(header["lists"], map(iter, lists), strict=True))
    runs = header["runs"]
    shown = [_found(text, [run for run in runs if run[0] == s]) for s, text in enumerate(streams)]
    for number, label in enumerate(labels):
        is_lent = rest.labels[number] & _LENT
        if hidden and label & (HIDDEN | MUTED) == HIDDEN:
            row = header["labels"][str(label)][0]
            text = next(hidden[row if row in hidden else ""])
            lines[number] = encode(text) if is_lent else lines[number]
        elif is_lent:
            lines[number] = next(shown[stream_of(label)])
    if crc32(whole := b"\n".join(lines)) != header["check"]:
        raise ValueError("the text has changed")
    return PackedLog(header, labels, whole)


def _found(text: str, runs: list[list[int]]) -> Iterator[bytes]:
    """A run is its stream, its lines, and the checksums of its first line and of all."""
    pool = [
        line
        for line in encode(without_surrogates(text)).split(b"\n")[:-1]
        if line and CR not in line and BS not in line and not line.startswith(_MARK)
    ]
    at = 0
    for _, count, first, checksum in runs:
        while crc32(pool[at]) != first or crc32(b"\n".join(pool[at : at + count])) != checksum:
            at += 1
        yield from pool[at : at + count]
        at += count
