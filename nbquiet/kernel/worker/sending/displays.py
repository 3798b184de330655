"""One cell's displays, results and errors as messages: what is sent of each, and where updates go."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from nbquiet.core.commands import Output, Slot
from nbquiet.journal.format import display_id_of
from nbquiet.kernel.any_thread.compat import Host
from nbquiet.kernel.any_thread.write_queue import Message
from nbquiet.notebook import full_traceback
from nbquiet.recording.answer_types import KeptOutputs
from nbquiet.text.mime_bundles import is_inert
from nbquiet.text.shortening import clip
from nbquiet.unpatched import os
from nbquiet.view import html

_MOST_NAMES = 100_000
_PADDING = "application/x-nbquiet-padding"
_LONGEST_MESSAGE = 10_000  # The hidden part has the rest of an error's message.


class LatestSlot:
    """Where the latest display goes, past the ceiling. Updates to folded displays go there too."""

    def __init__(self, host: Host) -> None:
        self._host, self._types = host, 0  # The slot has so many MIME types.
        self.name = ""  # The slot gets a display id once it is on screen.
        self._folded: set[int] = set()

    def serves(self, name: str) -> bool:
        return bool(self.name) and hash(name) in self._folded

    def adopt(self, name: str) -> None:
        if name and len(self._folded) < _MOST_NAMES:
            self._folded.add(hash(name))

    def holding(self, message: Message) -> Message:
        is_update = bool(self.name)
        self.name = self.name or os.urandom(8).hex()
        content = {**message.content, "transient": {"display_id": self.name}}
        # VS Code replaces all of a cell's outputs for an update that has other metadata, or gains or
        # loses an image, unless its count of MIME types differs too.
        if self._host is Host.VS_CODE and is_update and len(content["data"]) == self._types:
            content["data"] = {**content["data"], _PADDING: ""}
        self._types = len(content["data"])
        return replace(
            message, kind="update_display_data" if is_update else "display_data", content=content
        )


class Displays:
    """The user's clear replaces this object."""

    def __init__(self, host: Host) -> None:
        self.slots = {slot: LatestSlot(host) for slot in Slot}
        self.figure_slot = self.slots[Slot.FIGURE]
        # A redraw could send these, so they take updates.
        self._by_id: dict[str, list[Output]] = {}
        self._held: dict[Output, str] = {}  # These figures still have their content, and this id.

    def has(self, name: str) -> bool:
        return name in self._by_id or self.figure_slot.serves(name)

    def add(self, output: Output, kept: KeptOutputs) -> None:
        """Call this once the recording has the output."""
        self.refresh(output)
        if name := display_id_of(output.content):
            self._by_id.setdefault(name, []).append(output)
        # One with lines may show again, as text does.
        if output in kept.latest and not output.lines:
            self._held[output] = name
        if kept.is_past_ceiling:
            for figure, name in self._held.items():
                if figure not in kept.first:
                    self.figure_slot.adopt(name)
            self.release(but=kept.first + kept.latest)

    def refresh(self, update: Output) -> None:
        """Have a redraw send a display as it now is."""
        for output in self._by_id.get(display_id_of(update.content), ()):
            output.source = replace(output.source, content=update.content)
            output.content, output.size = update.content, update.size
            output.short_data = update.short_data
            output.repeatable &= update.repeatable

    def release(self, but: Sequence[Output] = ()) -> None:
        """Let go of what will never be sent again, so that memory does not fill with figures."""
        for output in [output for output in self._held if output not in but]:
            self._by_id.pop(self._held.pop(output), None)
            output.content, output.source = {}, replace(output.source, content={})


def output_of(message: Message) -> Output:
    return Output(
        message.kind,
        message.content,
        message,
        size=message.size,
        repeatable=is_inert(message.content.get("data", {})),
        is_done=message.is_done,
        is_closed=message.is_closed,
        origin=message.origin,
        site=message.site,
    )


def messages_of(output: Output) -> list[Message]:
    message: Message = output.source
    if output.short_data is not None:
        content = {**message.content, "data": output.short_data}
        return [replace(message, content=content, size=output.size)]
    if output.short_traceback:
        whole = full_traceback.bundle_of(output.content["traceback"])
        content = {"data": whole, "metadata": html.metadata("traceback"), "transient": {}}
        short = {**message.content, "traceback": output.short_traceback}
        if not full_traceback.is_held_whole(output.content["traceback"]):
            short["evalue"] = clip(str(short.get("evalue")), _LONGEST_MESSAGE)
        return [
            replace(message, content=short),
            replace(message, kind="display_data", content=content),
        ]
    return [message]
