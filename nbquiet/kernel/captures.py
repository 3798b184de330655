"""Output that goes to an `Output` widget or a Colab tag: it passes unchanged, up to the ceiling.

A message turns such a *place* on, and another turns it off. While those come too fast, they are held
back, and sent around each frame that does go out. What is past the ceiling goes to the cell instead.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

from ..core.gallery import MOST_BYTES
from ..core.labels import STDOUT
from ..recording import Recording
from ..text.displays import extent_of
from ..text.terminal import encode
from .outlet import Message, Outlet, Unsent
from .plan import Plan
from .traffic import Pace

_MOST_UNSTORED = 500  # writes of earlier frames, kept in case later ones are thinned
_FRAME_LASTS = 0.15  # seconds, after which a frame that was held back is drawn after all


class Switch(NamedTuple):
    """The messages that turn one place on and off."""

    key: str
    on: Message
    off: Message


@dataclass(eq=False)
class _Place:
    switch: Switch
    is_on: bool = False  # as far as the front end knows
    is_full: bool = False
    held_since: float | None = None  # of a frame that came too fast
    unsent: list[Unsent] = field(default_factory=list)
    unstored: list[tuple[int, str]] = field(default_factory=list)
    lines: int = 0  # these four count since it was last cleared
    size: int = 0
    outputs: int = 0
    output_size: int = 0
    pace: Pace = field(default_factory=Pace)


class Captures:
    """The places of one request. `recording` is asked for only if something has to be stored."""

    def __init__(self, plan: Plan, outlet: Outlet, recording: Callable[[], Recording]) -> None:
        self.plan, self._outlet, self._recording = plan, outlet, recording
        self._places: dict[str, _Place] = {}
        self.stack: list[_Place] = []  # as the user's code has it
        self._stores = False

    @property
    def diverts(self) -> bool:
        """Whether the cell's own screen has to wait."""
        return bool(self.stack) and (not self.stack[-1].is_full or self.stack[-1].is_on)

    @property
    def is_holding(self) -> bool:
        return any(not p.is_on for p in self.stack) or any(p.unsent for p in self._places.values())

    def enter(self, switch: Switch, first: Callable[[], None]) -> None:
        """`first` sends what the place would swallow once it is on."""
        self.flush()
        place = self._places.setdefault(switch.key, _Place(switch))
        self.stack = [*(other for other in self.stack if other is not place), place]
        if place.is_full and self.plan.folds:
            self._turn_all_off()
        elif not self.plan.folds or (place.held_since is None and self._outlet.traffic.is_calm):
            first()
            self._turn(place, on=True)

    def leave(self, key: str) -> bool:
        """Whether that place was on the stack."""
        if (place := self._places.get(key)) not in self.stack or place is None:
            return False
        self.flush()
        self.stack.remove(place)
        self._turn(place, on=False)
        return True

    def take_text(self, stream: int, text: str) -> str:
        """Returns the part that is past the ceiling."""
        place, rules = self.stack[-1], self.plan.rules
        if place.is_full:
            return text
        places, fits = self._places.values(), text
        lines = rules.max_lines - sum(each.lines for each in places)
        size = rules.max_bytes - sum(each.size for each in places)
        if text.count("\n") > lines or len(text) > size:
            *whole, _ = text[: max(size, 0)].split("\n", max(lines, 0))
            fits = "".join(f"{line}\n" for line in whole)
        place.lines, place.size = place.lines + fits.count("\n"), place.size + len(fits)
        place.unsent.append((stream, fits, self.plan.header))
        place.unstored.append((stream, fits))
        if len(fits) < len(text):
            self._overflow(place)
        return text[len(fits) :]

    def take(self, message: Message, now: float) -> bool:
        """Whether an output is below the ceiling. An error is while there is room for outputs."""
        place, rules = self.stack[-1], self.plan.rules
        if message.kind == "clear_output":
            self._clear(place, message, now)
            return True
        lines, size = extent_of(message.content.get("data", {})) or (0, 0)
        places = self._places.values()
        if (
            (place.is_full and message.kind != "error")
            or lines > rules.max_lines
            or size > rules.max_bytes
            or place.outputs >= rules.max_outputs
            or sum(each.output_size for each in places) + message.size > MOST_BYTES
        ):
            self._overflow(place)
            return False
        place.outputs, place.output_size = place.outputs + 1, place.output_size + message.size
        place.unsent.append(message)
        place.pace.spend(0, message.size)
        if "application/javascript" in message.content.get("data", ()):  # it has to run
            self._deliver(place)
        self.flush()
        return True

    def forget(self, keys: list[str]) -> None:
        """These places were cleared, by a message that did not come this way."""
        for place in (self._places[key] for key in keys if key in self._places):
            self._empty(place)

    def flush(self) -> None:
        if self.stack and self.stack[-1].held_since is None and self._outlet.traffic.is_calm:
            self._deliver(self.stack[-1])

    def tick(self, now: float) -> None:
        for place in self._places.values():
            is_covered = place.is_on and place is not self.stack[-1]
            is_held = place.held_since is not None and now - place.held_since < _FRAME_LASTS
            if place.unsent and not (is_covered or is_held) and self._outlet.traffic.is_calm:
                self._deliver(place)

    def release(self) -> None:
        """Send all, and tell the front end what is on, since other output may follow."""
        for place in self._places.values():
            self._deliver(place)
            self._store(place)
        for place in self.stack:
            self._turn(place, on=True)

    def _clear(self, place: _Place, message: Message, now: float) -> None:
        self._stores |= any(isinstance(item, tuple) for item in place.unsent)
        self._empty(place)
        place.unsent, place.held_since = [message], now
        if place.pace.allows(now) and self._outlet.traffic.is_calm:
            place.pace.spend(1)
            self._deliver(place)

    def _empty(self, place: _Place) -> None:
        self._store(place)
        del place.unstored[:-_MOST_UNSTORED]  # they were all shown
        place.is_full = False
        place.lines = place.size = place.outputs = place.output_size = 0

    def _overflow(self, place: _Place) -> None:
        if not place.is_full:
            self._stores = place.is_full = True
            self._store(place)
            run = self._recording().journal.id
            note = f"⋮ Past the ceiling. To read the rest, run %quiet show {run} in a cell.\n"
            place.unsent.append((STDOUT, note, self.plan.header))
            self._deliver(place)
        self._turn_all_off()

    def _store(self, place: _Place) -> None:
        if self._stores:
            texts, place.unstored = place.unstored, []
            for stream, run in groupby(texts, lambda pair: pair[0]):
                self._recording().pass_by(stream, encode("".join(text for _, text in run)))

    def _deliver(self, place: _Place) -> None:
        if not place.unsent:
            return
        was_on, place.held_since = place.is_on, None
        self._turn(place, on=True)
        for source, items in groupby(place.unsent, _source_of):
            if isinstance(source, Message):
                self._outlet.forward(source)
            elif text := "".join(item[1] for item in items if isinstance(item, tuple)):
                self._outlet.send_text(source, text, self.plan.header)
        place.unsent = []
        self._turn(place, on=was_on)

    def _turn_all_off(self) -> None:
        for place in reversed(self.stack):
            self._turn(place, on=False)

    def _turn(self, place: _Place, *, on: bool) -> None:
        if place.is_on != on:
            place.is_on = on
            self._outlet.forward(place.switch.on if on else place.switch.off)


def _source_of(item: Unsent) -> int | Message:
    return item if isinstance(item, Message) else item[0]


def switches_in(message: Message) -> list[tuple[Switch, bool]]:
    """The places that a message turns on or off."""
    content, request = message.content, message.parent.get("msg_id")
    if message.kind == "comm_msg":
        data = content.get("data")
        state = data.get("state") if isinstance(data, dict) else None
        if not isinstance(state, dict) or state.get("msg_id") not in ("", request or ""):
            return []
        on, off = (
            {**content, "data": {**content["data"], "state": state | {"msg_id": id}}}
            for id in (request, "")
        )
        switch = Switch(
            content["comm_id"], replace(message, content=on), replace(message, content=off)
        )
        return [(switch, bool(state["msg_id"]))]
    area: Any = (
        (content.get("metadata") or {}).get("outputarea") if message.kind == "display_data" else {}
    )

    def of_tag(tag: str) -> Switch:
        areas = (
            {**area, "add_tags": [], "remove_tags": [], verb: [tag]}
            for verb in ("add_tags", "remove_tags")
        )
        on, off = (
            replace(message, content={**content, "metadata": {"outputarea": a}}) for a in areas
        )
        return Switch(f"tag {tag}", on, off)

    verbs = (("remove_tags", False), ("add_tags", True)) if isinstance(area, dict) else ()
    return [(of_tag(tag), is_on) for verb, is_on in verbs for tag in area.get(verb, ())]
