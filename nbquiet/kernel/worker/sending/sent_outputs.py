"""The one record of what a cell's front end holds. Saving reads it, and so does a reloaded page."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from nbquiet.core.line_labels import STREAMS
from nbquiet.journal.format import display_id_of
from nbquiet.notebook.drawn import Item, lines_of
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import last_frame

_MOST_HELD = 2_000_000  # A reloaded page gets at most this many characters of the user's outputs.


@dataclass(eq=False)
class _Sent:
    content: dict[str, Any]  # It has the `output_type` too, and is empty once it has been let go.
    texts: list[str] | None = None  # Only a stream output has texts.
    item: Item | None = None  # Only the user's other outputs have an item.


class SentOutputs:
    """A clear replaces this object."""

    def __init__(self, drawn: set[int], messages: int = 0) -> None:
        self._drawn = drawn  # The hidden part need not hold the outputs with these numbers.
        drawn.clear()
        self.lines = 0
        self.messages = messages  # The cell has been sent so many, and updates are not counted.
        self._outputs: list[_Sent] = []
        self._by_id: dict[str, list[_Sent]] = {}
        self._held, self._is_whole = 0, True
        self._summary_at: int | None = None

    def add_text(self, stream: int, text: str) -> None:
        self.messages += 1
        self.lines += text.count("\n")
        last = (
            self._outputs[-1] if self._outputs and self._summary_at != len(self._outputs) else None
        )
        if last and last.texts and last.content["name"] == STREAMS[stream]:
            last.texts.append(text)
        else:
            self._outputs.append(_Sent({"output_type": "stream", "name": STREAMS[stream]}, [text]))

    def add(self, kind: str, content: dict[str, Any], item: Item | None = None) -> None:
        """Note an output or an update. An `item` comes with the user's, and none with nbquiet's."""
        if name := display_id_of(content):
            for sent in self._by_id.get(name, ()):
                sent.content = sent.content and sent.content | content
                if sent.item and item:
                    is_whole = min(sent.item.record, item.record) >= 0
                    self._drawn.difference_update([] if is_whole else [sent.item.record])
                    sent.item = item._replace(record=sent.item.record if is_whole else -1)
        if kind == "update_display_data":
            return
        self.messages += 1
        sent = _Sent({"output_type": kind, **content}, item=item)
        if item and item.record >= 0:
            self._drawn.add(item.record)
        if name:
            self._by_id.setdefault(name, []).append(sent)
        if self._summary_at is not None and is_of_a_summary(content):
            self._outputs.insert(self._summary_at, sent)
            self._summary_at += 1
        else:
            self._outputs.append(sent)
        self._held += _size(content) if item else 0
        if self._held > 2 * _MOST_HELD:
            self.let_go(but_last=_MOST_HELD)

    def hold_place_for_summary(self, *, holds: bool) -> None:
        """While a place is held, the summary's outputs go there, above what was noted since."""
        self._summary_at = len(self._outputs) if holds else None

    def has(self, name: str) -> bool:
        return any(sent.item for sent in self._by_id.get(name, ()))

    def has_whole(self, name: str) -> bool:
        """Whether a display is drawn as it is, so that the front end's update is all it needs."""
        return any(sent.item and sent.item.record >= 0 for sent in self._by_id.get(name, ()))

    def let_go(self, but_last: int = 0) -> None:
        """Keep only so many characters of contents. What saving needs stays."""
        self._held = 0
        for sent in reversed(self._outputs):
            if sent.content and not sent.texts and (sent.item or not but_last):
                if self._held + (size := _size(sent.content)) <= but_last:
                    self._held += size
                else:
                    sent.content, self._is_whole = {}, False

    def items(self, *, with_unfinished: bool) -> list[Item]:
        """The cell's last line is unfinished if it may yet be overwritten."""
        items = []
        for sent in self._outputs:
            if sent.texts:
                text = "".join(sent.texts)
                if sent is self._outputs[-1] and not with_unfinished:
                    text = text[: text.rfind("\n") + 1]
                items += lines_of(STREAMS.index(sent.content["name"]), text)
            elif sent.item:
                items.append(sent.item)
        return items

    def for_a_page(self, most: int = _MOST_HELD) -> tuple[list[Saved], bool]:
        """The summary and as much of the rest as fits, from the end, and whether that is all."""
        taken, is_whole = [], self._is_whole
        for sent in reversed(self._outputs):
            output = sent.content
            if sent.texts:
                output = {**output, "text": _as_it_reads("".join(sent.texts))}
            if not is_of_a_summary(output):
                if _size(output) > most:
                    end = output.get("text", "")[-most - 1 :].partition("\n")[2]
                    output, is_whole = {**output, "text": end} if end else {}, False
                most -= _size(output)
            if output:
                taken.append(output)
        return taken[::-1], is_whole


def is_of_a_summary(output: Saved) -> bool:
    return (saved.marker_of(output) or {}).get("role") in ("anchor", "snapshot", "log", "mark")


def _size(content: dict[str, Any]) -> int:
    parts = [
        content.get("text", ""),
        *content.get("traceback", ()),
        *content.get("data", {}).values(),
    ]
    return sum(len(part if isinstance(part, str) else repr(part)) for part in parts)


def _as_it_reads(text: str) -> str:
    """Each finished line as its last frame. The next frame may erase by counting, so the rest stays."""
    if "\r" not in text and "\b" not in text:
        return text
    *lines, rest = text.split("\n")
    return "\n".join([*map(last_frame, lines), rest[max(0, rest.rfind("\r")) :]])
