"""Packs a log for the browser, without its muted lines."""

from __future__ import annotations

from array import array
from typing import Any

from ..contents import Contents
from ..folding.labels import MUTED
from ..journal import packed
from ..journal.writer import Journal
from .markup import visible

EMBEDDED_KB = 128


def embedded_log(journal: Journal, most: int) -> bytes | None:
    """The whole log, packed, if its base64 form fits in `most` bytes."""
    hopeless = journal.stored_bytes > 8 * most or journal.text_bytes > packed.LARGEST_EMBEDDED
    return (
        None if hopeless or journal.lost else packed_log(Contents(journal.reader()), most * 3 // 4)
    )


def packed_log(contents: Contents, most: int | None, **header: Any) -> bytes | None:
    reader = contents.reader
    labels = array("I")
    for block in reader.label_blocks:
        labels += reader.labels(block)
    groups = {label: contents.group(label) for label in contents.labels if not label & MUTED}
    parts, unended = [], []
    for number, lines, ended in contents.unmuted(0, blank=True):
        parts.append(lines)
        if not ended:
            unended.append(number)
    header["unended"] = unended
    header["labels"] = {label: [visible(group.row), group.level] for label, group in groups.items()}
    return packed.pack(header, labels, parts, most)
