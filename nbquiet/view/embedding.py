"""Packs a log for the browser, without its muted lines."""

from __future__ import annotations

from array import array
from typing import Any

from ..core.labels import MUTED
from ..journal import packed
from ..journal.index import Index
from ..journal.writer import Journal
from .markup import visible

EMBEDDED_KB = 128


def embedded_log(journal: Journal, most: int) -> bytes | None:
    """The whole log, packed, if its base64 form fits in `most` bytes."""
    size = journal.stored_bytes - journal.output_bytes
    hopeless = size > 8 * most or journal.text_bytes > packed.LARGEST_EMBEDDED
    return None if hopeless or journal.lost else packed_log(Index(journal.reader()), most * 3 // 4)


def packed_log(index: Index, most: int | None, **header: Any) -> bytes | None:
    labels = array("I")
    for segment in index.segments:
        labels += index.labels_of(segment)
    groups = {label: index.group(label) for label in index.labels if not label & MUTED}
    parts, unended = [], []
    for number, lines, ended in index.unmuted(0, blank=True):
        parts.append(lines)
        if not ended:
            unended.append(number)
    header["unended"] = unended
    header["labels"] = {label: [visible(group.row), group.level] for label, group in groups.items()}
    return packed.pack(header, labels, parts, most)
