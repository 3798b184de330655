"""The hidden part of a cell: all that it contains and does not draw, as blocks.

| Block     | Holds                                                             |
|-----------|-------------------------------------------------------------------|
| `lines`   | A batch of the log                                                |
| `pieces`  | What is not drawn of lines that are drawn in part                 |
| `outputs` | Some of the outputs that are not drawn                            |
| `index`   | The log's extent and its rows, and a recipe if nothing is missing |

The *recipe* says how the drawn part and the hidden part make the cell's contents.
"""

from __future__ import annotations

import enum
import math
import re
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any, NamedTuple

from nbquiet.core.line_labels import (
    DISPLAY,
    GROUP_SHIFT,
    HIDDEN,
    LEFT_OUT,
    MUTED,
    NO_STREAM,
    as_text,
    labels_in,
    stream_of,
    translated,
)
from nbquiet.core.summary import Summary
from nbquiet.journal.format import count_labels
from nbquiet.notebook.contents.drawn_part import OUTPUTS, Claims, DrawnPart
from nbquiet.notebook.contents.journal_replay import Replay
from nbquiet.notebook.contents.stock_outputs import END, NEXT_OUTPUT, LineBatch
from nbquiet.notebook.saving.hidden_outputs import HiddenOutputs
from nbquiet.packed_log.blocks import Block, pack
from nbquiet.packed_log.templates import LONGEST_SPLIT
from nbquiet.text.lines.whole_texts import occurrences
from nbquiet.text.terminal import encode
from nbquiet.unpatched import json
from nbquiet.view.escaping import row_id

LARGEST_TEXT = 200_000_000  # A page is asked to unpack at most this many bytes.
# Both ends are saved in at most so many bytes, and one end is taken from so much text.
_ENDS, _END_TEXT, _END_BATCHES = 1_000_000, 2_000_000, 3
# JSON takes one more byte for a newline, and so many for these. A block has no other control characters.
_ESCAPED = {b"\t": 1, b'"': 1, b"\\": 1, b"\x1b": 5}
_FLAGS = (1 << GROUP_SHIFT) - 1

Listed = tuple[int, str, bytes]  # A hidden line comes after its number and its row's id.


class SaveLimits(NamedTuple):
    """In bytes. The log counts as it is saved."""

    log: float
    outputs: float
    text: float = LARGEST_TEXT


NO_LIMITS = SaveLimits(math.inf, math.inf, math.inf)


class Copies(enum.Enum):
    """A copy is a line that the notebook holds anyway: drawn, or as the text of an output."""

    ALL = enum.auto()  # A page can then search the whole log.
    HIDDEN = enum.auto()
    NONE = enum.auto()


@dataclass
class Log:
    """One packing of a cell's lines. Its sizes are in bytes."""

    claims: list[Claims] = field(default_factory=list)  # There is one for each stream.
    blocks: list[str] = field(default_factory=list)
    size: int = 0  # The blocks take this much in a notebook.
    stock_size: int = 0  # The stock kernel would save the lines that are no copies in this much.
    copies: int = 0
    hidden_copies: int = 0
    lacks_copies: bool = False
    missing: range = range(0)  # There was no room for these lines.


class HiddenPartWriter:
    def __init__(
        self,
        replay: Replay,
        drawn: DrawnPart,
        summary: Summary,
        limits: SaveLimits,
        pause: int = END,
    ) -> None:
        """A block begins at line `pause`, so that those before it are the same as once before."""
        self.replay, self.limits, self._pause = replay, limits, pause
        self._items = drawn.items()
        self._drawn_size = sum(item.size for items in self._items for item in items)
        self.outputs = HiddenOutputs(replay, Claims(self._items[OUTPUTS]), limits.outputs)
        # A saved label names no group, but only what a page needs: a row and a level.
        listed, index = {row.key for row in (*summary.rows, *summary.extra_rows)}, replay.index
        self._rows: dict[tuple[str, int], int] = {}
        self._labels: dict[int, int] = {}
        for label in sorted(index.stored_labels):
            group = index.group(label)
            row = row_id(group.row) if label & HIDDEN and group.row in listed else ""
            number = self._rows.setdefault((row, group.level), len(self._rows))
            self._labels[label] = number << GROUP_SHIFT | label & _FLAGS

    def log(self, copies: Copies, listed: list[Listed] | None = None) -> Log:
        """The packed lines. Hidden ones are moved to `listed`."""
        log = Log(list(map(Claims, self._items[:OUTPUTS])))
        text_size, stop = 0, self.replay.first
        for batch in self.replay.batches(pause=self._pause):
            is_after_gap = batch.first != stop  # The journal ran out of room.
            size, room = (
                _stock_size(batch.texts, len(batch.labels)),
                self.limits.log + self._drawn_size,
            )
            if is_after_gap or (size > room and _least_size(batch) > room):
                return self._ends()
            stop = batch.stop
            text_size += size
            log.stock_size += size
            self._find_copies(batch, log, copies)
            if listed is not None:
                listed += self._take_hidden(batch)
            log.blocks.append(self._packed(batch))
            log.size += saved_size(log.blocks[-1])
            if log.size - log.copies > self.limits.log or text_size > self.limits.text:
                return self._ends()
        if pieces := [piece for claims in log.claims for piece in claims.undrawn]:
            places = [[number, place, text.endswith(b"\n")] for number, place, text in pieces]
            texts = [text.removesuffix(b"\n") for *_, text in pieces]
            log.blocks.append(pack(Block("pieces", texts, {"at": places})))
            log.stock_size += sum(len(text) for *_, text in pieces)
        return log

    def is_whole(self, log: Log) -> bool:
        reader = self.replay.index.reader
        is_damaged = reader.damage or (reader.ending or {}).get("lost_outputs")
        return not (log.missing or self.outputs.missing or is_damaged)

    def adds_nothing(self, log: Log) -> bool:
        """Whether what is drawn is all that the cell contains, and no more."""
        has_stand_ins = any(claims.stand_ins for claims in (*log.claims, self.outputs.claims))
        return log.stock_size <= 0 and not (self.outputs.size or has_stand_ins or log.missing)

    def stand_in_size(self, log: Log) -> int:
        items = (claims.items[place] for claims in log.claims for place in claims.stand_ins)
        return sum(item.size for item in items) + self.outputs.stand_in_size

    def blocks(self, log: Log) -> list[str]:
        """All but the index."""
        return [*log.blocks, *self.outputs.blocks]

    def index_block(self, log: Log) -> str:
        replay = self.replay
        index = {"first": replay.first, "lines": replay.stop, "rows": list(self._rows)}
        index["figures"] = self.outputs.figures
        recipe = {"recipe": self._recipe(log)} if self.is_whole(log) else {}
        return pack(Block("index", fields=index | recipe))

    def _recipe(self, log: Log) -> dict[str, Any]:
        order = self.replay.order
        texts = [step for step in order if step.kind != NEXT_OUTPUT]
        lines = [0, *(min(step.line, self.replay.stop) for step in texts)]
        return {
            "drawn": [claims.signature() for claims in (*log.claims, self.outputs.claims)],
            "kinds": "".join(str(step.kind) for step in order),
            "lines": [b - a for a, b in pairwise(lines)],
            "characters": [step.characters for step in texts],
            "displays": DISPLAY in self.replay.index.streams,
            "exact": self.replay.is_exact,
        }

    def _find_copies(self, batch: LineBatch, log: Log, kept: Copies) -> None:
        table = count_labels(batch.labels)
        labels = dict(zip(table[::2], table[1::2], strict=True))
        log.stock_size -= _stock_size([b""], 1) * sum(n for x, n in labels.items() if x & MUTED)
        candidates = {
            x for x in labels if not x & MUTED and (not x & HIDDEN or stream_of(x) == DISPLAY)
        }
        unended = set(batch.unended)
        for place in _places_of(candidates, batch.labels):
            number, label, line = batch.first + place, batch.labels[place], batch.lines[place]
            if stream_of(label) == DISPLAY:
                is_copy = not self.outputs.needs(number)
            else:
                claims, cuts = log.claims[stream_of(label)], self.replay.cuts.get(number, [])
                is_copy = claims.take_line(number, line, cuts, is_ended=number not in unended)
            if is_copy:
                log.stock_size -= (size := _stock_size([line], 1))
                log.copies += size
                log.hidden_copies += size if label & HIDDEN else 0
            if is_copy and (kept is Copies.NONE or (kept is Copies.HIDDEN and not label & HIDDEN)):
                batch.lines[place], batch.labels[place] = b"", LEFT_OUT | label & NO_STREAM
                log.lacks_copies = True

    def _take_hidden(self, batch: LineBatch) -> Iterator[Listed]:
        rows = list(self._rows)
        for place, label in enumerate(batch.labels):
            if label & (HIDDEN | MUTED) == HIDDEN:
                yield (
                    batch.first + place,
                    rows[self._labels[label] >> GROUP_SHIFT][0],
                    batch.lines[place],
                )
                batch.lines[place] = b""

    def _packed(self, batch: LineBatch) -> str:
        labels = labels_in(translated(as_text(batch.labels), self._labels))
        fields = {"first": batch.first, "unended": batch.unended}
        return pack(Block("lines", batch.texts, fields, labels, len(labels)))

    def _ends(self) -> Log:
        """As much of the log's start and end as fits."""
        replay, reader = self.replay, self.replay.index.reader
        start = self._fitted(_in_one(islice(replay.batches(), _END_BATCHES), 0), from_end=False)
        first = start.stop if start else replay.first
        last = deque(replay.batches(max(first, reader.line_near_end(_END_TEXT))), _END_BATCHES)
        end = self._fitted(_in_one(last, -1), from_end=True)
        blocks = [self._packed(batch) for batch in (start, end) if batch]
        missing = range(first, max(end.first if end else replay.stop, first + 1))
        return Log([], blocks, sum(map(saved_size, blocks)), reader.text_bytes, missing=missing)

    def _fitted(self, batch: LineBatch | None, *, from_end: bool) -> LineBatch | None:
        room = min(_ENDS, self.limits.log) / 2
        while batch and batch.lines:
            if (size := _least_size(batch)) <= room:
                size = saved_size(self._packed(batch))
            if size <= room:
                break
            kept = int(len(batch.lines) * min(0.9, room / size))
            start = len(batch.lines) - kept if from_end else 0
            first, own = batch.first + start, slice(start, start + kept)
            unended = [number for number in batch.unended if first <= number < first + kept]
            batch = LineBatch(first, batch.lines[own], batch.labels[own], unended)
        return batch if batch and batch.lines else None


def _least_size(batch: LineBatch) -> int:
    """A very long line is stored whole, so it need not be packed to be found too large."""
    return max(0, max(map(len, batch.lines)) - LONGEST_SPLIT)


def _places_of(wanted: set[int], labels: array[int]) -> list[int]:
    signs = re.escape("".join(map(chr, wanted)))
    return [found.start() for found in re.finditer(f"[{signs}]", as_text(labels))] if wanted else []


def saved_size(text: str, *, is_ascii: bool = True) -> int:
    """Bytes of blocks in a notebook or a message, whose JSON may be all ASCII."""
    if not text.isascii():
        return len(encode(json.dumps(text, ensure_ascii=is_ascii)))
    data = text.encode()
    return _escaped_size(data) + occurrences(b"\n", data) + 2


def _stock_size(texts: list[bytes], lines: int) -> int:
    """Nearly what so many lines take in JSON, and never more. Some may be joined in the `texts`."""
    return _escaped_size(b"\n".join(texts)) + lines + 1


def _escaped_size(text: bytes) -> int:
    return len(text) + sum(more * occurrences(sign, text) for sign, more in _ESCAPED.items())


def _in_one(batches: Iterable[LineBatch], which: int) -> LineBatch | None:
    """Join the batches that have no gap between them, and give the first or the last result."""
    joined: list[LineBatch] = []
    for batch in batches:
        if joined and (before := joined[-1]).stop == batch.first:
            before.texts += batch.texts
            before.labels += batch.labels
            before.unended += batch.unended
        else:
            joined.append(batch)
    return joined[which] if joined else None
