"""Reads the log of a summary of version 1 or 2.

A small one of version 2 is a *rest*: it lacks each line that the cell holds as text. Hidden lines are
in the summary's lists. Runs of shown lines are found again in the cell's streams by their checksums.
"""

from __future__ import annotations

import base64
import gzip
import re
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from zlib import crc32

from nbquiet.core.line_labels import HIDDEN, MUTED, stream_of
from nbquiet.journal.format import JournalError
from nbquiet.journal.label_index import Index
from nbquiet.notebook.file.side_file import read_log
from nbquiet.notebook.legacy.packed_log import PackedLog, unpack
from nbquiet.notebook.legacy.version3.markup import field_in
from nbquiet.notebook.legacy.version3.saved_cell import SavedCell
from nbquiet.text import saved_outputs as saved
from nbquiet.text.terminal import BS, CR, encode, without_surrogates

_LENT = 1 << 31  # A label has this bit if the cell holds its line as text.
_MARK = "⋮".encode()
_LIST = re.compile(r'<pre class="nbq-list"[^<>]*>\n([^<]*)</pre>')
_FOLDED_OUTPUTS = re.compile(r"[^\n]*\d (?:outputs?|progress bars?) folded")
_EMBEDDED = 96_000  # Version 1 saved a log that gzip made this small, unless `embed_kb` was lower.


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
