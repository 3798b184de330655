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
        self.clear()

    def clear(self) -> None:
        self._outputs: list[Content] = []
        self.size = 0

    def add(self, kind: str, content: Content, size: int) -> None:
        self._updates.pop(display_id_of(content), None)
        self._outputs.append({"output_type": kind, **content})
        self.size += size

    def update(self, content: Content) -> None:
        self._updates[display_id_of(content)] = {"output_type": UPDATE, **content}

    def store(self, *, with_updates: bool) -> None:
        outputs = self._outputs
        if with_updates:
            outputs, self._updates = [*outputs, *self._updates.values()], {}
        if outputs:
            self._journal.add_outputs(outputs)
        self.clear()


def displays_in(outputs: Iterable[Content]) -> list[Content]:
    """The MIME bundle of each display and result, as it was last updated."""
    bundles: list[Content] = []
    places: dict[str, list[int]] = defaultdict(list)
    for output in (output for output in outputs if "data" in output):
        own = places[name] if (name := display_id_of(output)) else []
        if output["output_type"] != UPDATE:
            own.append(len(bundles))
            bundles.append({})
        for place in own:
            bundles[place] = output["data"]
    return bundles
