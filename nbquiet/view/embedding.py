"""Collects a log for the browser, without its muted lines."""

from __future__ import annotations

from array import array
from typing import Any

from ..core.labels import MUTED, stream_of
from ..journal.index import Index
from ..journal.packed import LARGEST_EMBEDDED, PackedLog
from ..journal.writer import Journal
from .markup import visible

EMBEDDED_KB = 128
_BEST_GAIN = 4  # of packing over the journal's compression. Only very regular numbers gain more.


def log_if_it_may_fit(journal: Journal, most: int) -> PackedLog | None:
    """The whole log, unless it is most unlikely to pack into `most` bytes."""
    size = journal.stored_bytes - journal.output_bytes
    hopeless = size > _BEST_GAIN * most or journal.text_bytes > LARGEST_EMBEDDED
    return None if hopeless or journal.lost else whole_log(Index(journal.reader()))


def whole_log(index: Index, **header: Any) -> PackedLog:
    labels = array("I")
    for segment in index.segments:
        labels += index.labels_of(segment)
    groups = {label: index.group(label) for label in index.labels if not label & MUTED}
    parts, unended = [], []
    is_as_written = len({stream_of(label) for label in index.labels}) == 1 and not index.muted
    chunks = list(index.reader.chunks()) if is_as_written else []
    text = b"".join(data for _, data in chunks)
    if len({stream for stream, _ in chunks}) == 1 and text.count(b"\n") == len(labels):
        parts.append(text)  # most logs, which are spared the splitting
    for number, lines, ended in () if parts else index.unmuted(0, blank=True):
        parts.append(lines)
        if not ended:
            unended.append(number)
    header["unended"] = unended
    header["labels"] = {str(label): [visible(g.row), g.level] for label, g in groups.items()}
    return PackedLog(header, labels, b"".join(parts))
