"""Holds a cell's outputs until it is known whether its journal needs them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .writer import Journal

UPDATE = "update_display_data"
Content = dict[str, Any]


def display_id_of(content: Content) -> str:
    return str((content.get("transient") or {}).get("display_id") or "")


class Shelf:
    """Of a display's updates it keeps the last, since replaced frames may go."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._updates: dict[str, Content] = {}
        self.stored = 0
        self.clear()

    def clear(self) -> None:
        self._outputs: list[Content] = []
        self.size = 0

    def add(self, kind: str, content: Content, size: int, line: int) -> None:
        self._updates.pop(display_id_of(content), None)
        self._outputs.append({"output_type": kind, "line": line, **content})
        self.size += size

    def note_muted(self) -> None:
        """The latest output matches a mute rule, and must reach no notebook."""
        self._outputs[-1:] = [{**output, "is_muted": True} for output in self._outputs[-1:]]

    def update(self, content: Content) -> None:
        self._updates[display_id_of(content)] = {"output_type": UPDATE, **content}

    def store(self, *, with_updates: bool) -> None:
        outputs = self._outputs
        if with_updates:
            outputs, self._updates = [*outputs, *self._updates.values()], {}
        if outputs:
            self._journal.add_outputs(outputs)
            self.stored += len(outputs)
        self.clear()


def as_last_updated(outputs: Iterable[Content]) -> list[Content]:
    """The stored outputs without their updates, and each display with its last content."""
    found: list[Content] = []
    namesakes: dict[str, list[Content]] = defaultdict(list)
    for output in outputs:
        own = namesakes[name] if (name := display_id_of(output)) else []
        for earlier in own:
            earlier |= {"data": output.get("data", {}), "metadata": output.get("metadata", {})}
        if output.get("output_type") != UPDATE:
            own.append(output)
            found.append(output)
    return found
