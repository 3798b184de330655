"""The outputs that a cell contains and does not draw: figures, tables, folded displays and errors.

Each is a *record* of some lines, so that its words stay plain. The first line is JSON in which each
string has given way to its number of lines, and those follow. The script reads this too.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.rules import Rules
from nbquiet.notebook import outputs as saved
from nbquiet.notebook.contents.drawn_part import Claims, item_of
from nbquiet.notebook.contents.journal_replay import Replay
from nbquiet.notebook.contents.stock_outputs import OutputEntry, form_of, in_form
from nbquiet.notebook.outputs import Saved
from nbquiet.packed_log.blocks import Block, pack
from nbquiet.text.mime_bundles import extent_of, whole_text
from nbquiet.text.terminal import decode, encode
from nbquiet.unpatched import json

_BLOCK = 1_000_000  # A block has about this many bytes.
_AS_LINES = "+"  # It follows the number if the file had the text as a list of its lines.


class _Record(NamedTuple):
    text: bytes
    is_hidden: bool  # Otherwise it says only where a drawn output belongs.


class HiddenOutputs:
    """If they take more than `room` bytes, the first and the last ones that fit."""

    def __init__(self, replay: Replay, claims: Claims, room: float) -> None:
        self._replay, self.claims = replay, claims
        self.figures = self.hidden_figures = 0
        self.size = 0  # The stock kernel would save the hidden ones in this many bytes.
        self._needed = bytearray()
        kept, self.missing = _first_and_last(self._records(), room)
        self.blocks = list(_blocks(kept))

    @property
    def stand_in_size(self) -> int:
        return sum(self.claims.items[place].size for place in self.claims.stand_ins)

    def needs(self, number: int) -> bool:
        """Whether a hidden output is made from this line of the log."""
        at = number - self._replay.first
        return self._needed[at : at + 1] == b"\1"

    def _records(self) -> Iterator[_Record]:
        rules = Rules.from_stored(self._replay.index.reader.header)
        after = self._replay.first  # The latest figure has come before this line.
        for index, entry in enumerate(self._replay.entries()):
            assert entry.output is not None
            record: dict[str, Any] = (
                {"lines": [entry.lines.start, len(entry.lines)]} if entry.lines else {}
            )
            if self.claims.take(
                item_of(entry.output, is_exact=self._replay.is_exact).identity, index
            ):
                pass
            elif (kept := unmuted(entry.output, rules)) is entry.output:
                record |= self._without_its_lines(entry)
            else:
                record["output"] = kept
            if entry.is_figure and record.get("output", True):
                record["figure"] = self.figures = self.figures + 1
                self.hidden_figures += "output" in record
                if "output" in record and entry.lines.start > after:
                    record["caption"] = entry.lines.start - 1
                after = entry.lines.start
            if record.get("output") and not saved.is_stream_fields(entry.output):
                self.size += len(json.dumps(record["output"], ensure_ascii=False))
            yield _Record(_as_lines(record), "output" in record)

    def _without_its_lines(self, entry: OutputEntry) -> dict[str, Any]:
        """An output whose text is in the log does not hold it a second time."""
        output, replay = entry.output or {}, self._replay
        data = output.get("data")
        if not (entry.text_field and isinstance(data, dict) and DISPLAY in replay.index.streams):
            return {"output": output}
        kind, ending = entry.text_field
        if (form := form_of(data[kind])) not in (0, 1):
            return {"output": output}
        self._needed += bytes(entry.lines.start - replay.first - len(self._needed))
        self._needed += b"\1" * len(entry.lines)
        return {"output": {**output, "data": {**data, kind: in_form(ending, form)}}, "field": kind}


def unmuted(output: Saved, rules: Rules) -> Saved | None:
    """Markup cannot lose a line and stay sound, so what is left is plain text. A figure goes whole."""
    data = saved.data_of(output) if rules.mute else {}
    texts = [value for kind, value in data.items() if kind.startswith("text/") and value]
    whole = [whole_text(data)] if data and extent_of(data) else []
    if all(rules.unmuted(text) == text for text in (*texts, *whole)):
        return output
    return saved.with_text(output, rules.unmuted(whole[0])) if whole else None


def _first_and_last(records: Iterable[_Record], room: float) -> tuple[list[bytes], int]:
    """The records that fit, and how many do not."""
    first: list[bytes] = []
    last: deque[_Record] = deque()
    first_size = last_size = missing = 0
    for record in records:
        size = len(record.text) if record.is_hidden else 0
        if not last and first_size + size <= room / 2:
            first.append(record.text)
            first_size += size
        elif first_size + size > room:
            missing += 1
        else:
            last.append(record)
            last_size += size
        while first_size + last_size > room:
            if (oldest := last.popleft()).is_hidden:
                last_size, missing = last_size - len(oldest.text), missing + 1
            else:
                first.append(oldest.text)
    return [*first, *(record.text for record in last)], missing


def _blocks(records: list[bytes]) -> Iterator[str]:
    start = size = 0
    for stop, record in enumerate(records, 1):
        size += len(record)
        if size > _BLOCK or stop == len(records):
            lines = b"\n".join(records[start:stop]).split(b"\n")
            yield pack(Block("outputs", lines, {"first": start}))
            start, size = stop, 0


def _as_lines(value: dict[str, Any]) -> bytes:
    texts: list[bytes] = []

    def skeleton(node: Any) -> Any:
        if isinstance(node, dict):
            return {name: skeleton(child) for name, child in node.items()}
        text = saved.joined(node)
        if text is not None and node != [] and form_of(node) in (0, 1):
            texts.append(encode(text))
            return str(text.count("\n") + 1) + (_AS_LINES if isinstance(node, list) else "")
        return list(map(skeleton, node)) if isinstance(node, list) else node

    opening = encode(json.dumps(skeleton(value), ensure_ascii=False))
    return b"\n".join([opening, *texts])


def records_in(lines: list[bytes]) -> Iterator[dict[str, Any]]:
    unread = iter(lines)

    def filled(node: Any) -> Any:
        if isinstance(node, dict):
            return {name: filled(child) for name, child in node.items()}
        if isinstance(node, str):
            text = decode(b"\n".join(islice(unread, int(node.removesuffix(_AS_LINES)))))
            return text.splitlines(keepends=True) if node.endswith(_AS_LINES) else text
        return list(map(filled, node)) if isinstance(node, list) else node

    for opening in unread:
        yield filled(json.loads(decode(opening)))
