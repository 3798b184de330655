"""One cell's displays, results and errors as messages: what is sent of each, and where updates go."""

from __future__ import annotations

import os
from dataclasses import replace

from nbquiet.core.model.record import Output
from nbquiet.core.model.rich_outputs import RichOutputs
from nbquiet.kernel.any_thread.frontend import Message
from nbquiet.notebook.saving import full_traceback
from nbquiet.text.mime_bundles import is_inert
from nbquiet.view import html

_MOST_NAMES = 100_000


class LatestSlot:
    """Where the latest display goes, past the ceiling. Updates to folded displays go there too."""

    def __init__(self) -> None:
        self.name = ""  # its display id, once it is on screen
        self._folded: set[int] = set()

    def serves(self, name: str) -> bool:
        return bool(self.name) and hash(name) in self._folded

    @property
    def may_change(self) -> bool:
        """Whether an update to another display could come here."""
        return bool(self._folded)

    def adopt(self, name: str) -> None:
        if name and len(self._folded) < _MOST_NAMES:
            self._folded.add(hash(name))

    def holding(self, message: Message) -> Message:
        kind = "update_display_data" if self.name else "display_data"
        self.name = self.name or os.urandom(8).hex()
        content = {**message.content, "transient": {"display_id": self.name}}
        return replace(message, kind=kind, content=content)


class Displays:
    def __init__(self) -> None:
        self.slot = LatestSlot()
        self.shown: dict[str, list[Output]] = {}  # those that a redraw would send, by display id
        self._figures: list[Output] = []  # whose content is still held

    def has(self, name: str) -> bool:
        return name in self.shown or self.slot.serves(name)

    def add(self, output: Output, rich_outputs: RichOutputs) -> None:
        """Call it once the recording has the output."""
        name = output.source.display_id
        if name:
            self.shown.setdefault(name, []).append(output)
        latest = [
            r.output for r in (rich_outputs.display, rich_outputs.result, rich_outputs.error) if r
        ]
        if output in latest and not output.lines:  # One with lines may show again, as text does.
            self._figures.append(output)
        if rich_outputs.is_past_ceiling:
            first = [record.output for record in rich_outputs.first]
            for figure in (figure for figure in self._figures if figure not in first):
                self.slot.adopt(figure.source.display_id)
            self.release(but=[*first, *latest])

    def refresh(self, update: Output) -> None:
        """Have a redraw send an updatable display as it now is."""
        for output in self.shown.get(update.source.display_id, ()):
            output.source = replace(output.source, content=update.content)
            output.content, output.size, output.short_text = (
                update.content,
                update.size,
                update.short_text,
            )
            output.repeatable &= update.repeatable

    def release(self, but: list[Output | None]) -> None:
        """Let go of what will never be sent again, so that memory does not fill with figures."""
        for output in (output for output in self._figures if output not in but):
            self.shown.pop(output.source.display_id, None)
            output.content, output.source = {}, replace(output.source, content={})
        self._figures = [output for output in self._figures if output in but]


def output_of(message: Message) -> Output:
    return Output(
        message.kind,
        message.content,
        message,
        size=message.size,
        repeatable=is_inert(message.content.get("data", {})),
        is_done=message.is_done,
        origin=message.origin,
    )


def messages_of(output: Output) -> list[Message]:
    message: Message = output.source
    if output.short_text is not None:
        content = {**message.content, "data": {"text/plain": output.short_text}, "metadata": {}}
        return [replace(message, content=content, size=output.size)]
    if output.short_traceback:
        whole = full_traceback.bundle_of(output.content["traceback"])
        content = {"data": whole, "metadata": html.metadata(""), "transient": {}}
        return [
            replace(message, content={**message.content, "traceback": output.short_traceback}),
            replace(message, kind="display_data", content=content),
        ]
    return [message]
