"""Collects the text that is on its way to one cell, so that it goes out in few messages."""

from __future__ import annotations

from collections.abc import Callable

from nbquiet.kernel.any_thread.queue_items import Parent, Writes

_ORDERED_SWITCHES = 40


class TextBuffer:
    """At first this keeps the order of stdout and stderr.

    A cell that keeps switching between them is batched by stream, as the stock kernel does, because
    front ends limit the number of a cell's outputs.
    """

    def __init__(self, header: Parent, deliver: Callable[[int, str, Parent, bool], None]) -> None:
        self._header, self._deliver = header, deliver
        self._parts: list[tuple[int, list[str]]] = []
        self._switches, self._latest = 0, -1

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, stream: int, text: str) -> None:
        self._switches += stream != self._latest
        self._latest = stream
        for own, texts in reversed(self._parts):
            if own == stream:
                texts.append(text)
                return
            if self._switches <= _ORDERED_SWITCHES:
                break
        self._parts.append((stream, [text]))

    def send(self, only: int | None = None, *, again: bool = False) -> None:
        """Send the text, or `only` that of one stream. A redraw sends text `again`."""
        everything = only is None or self._switches <= _ORDERED_SWITCHES
        for part in list(self._parts):
            if everything or part[0] == only:
                self._deliver(part[0], "".join(part[1]), self._header, again)
                self._parts.remove(part)

    def take(self) -> list[Writes]:
        parts, self._parts = self._parts, []
        return [Writes(stream, "".join(texts), self._header) for stream, texts in parts]
