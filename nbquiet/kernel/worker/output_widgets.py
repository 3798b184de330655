"""Output that goes to an `Output` widget or a Colab tag: it passes unchanged, up to the ceiling.

A message turns such a *place* on, and another turns it off. While a widget's come too fast, they are
held back, and sent around each frame that does go out. What is past its ceiling goes to the cell.

Tags add up, and scripts between them say where output lands. So under a tag nothing is held back, and
what is past the ceiling goes only to the journal, but for its last lines.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

from nbquiet.core.labels import STDOUT
from nbquiet.core.model.rich_outputs import MOST_BYTES
from nbquiet.kernel.any_thread.execution import Plan
from nbquiet.kernel.any_thread.frontend import Message, Outlet, Unsent
from nbquiet.kernel.any_thread.rate_limit import Pace
from nbquiet.recording.recording import Recording
from nbquiet.text.mime_bundles import extent_of
from nbquiet.text.terminal import encode

_MOST_UNSTORED = 500  # writes of earlier frames, kept in case later ones are thinned
_ENDING, _MOST_ENDINGS = 10, 20  # lines, and how often they are sent
_CEILINGS = 3  # that all of a cell's places may fill
_FRAME_LASTS = 0.15  # seconds, after which a frame that was held back is drawn after all


class Switch(NamedTuple):
    """The messages that turn one place on and off."""

    key: str
    request: str  # whose output it takes
    on: Message
    off: Message

    @property
    def is_tag(self) -> bool:
        return self.on.kind == "display_data"


@dataclass(eq=False)
class _Place:
    switch: Switch
    is_on: bool = False  # as far as the front end knows
    is_full: bool = False
    held_since: float | None = None  # of a frame that came too fast
    unsent: list[Unsent] = field(default_factory=list)
    unstored: list[tuple[int, str]] = field(default_factory=list)
    ending: deque[Unsent] = field(default_factory=lambda: deque(maxlen=_ENDING))
    lines: int = 0  # these four count since it was last cleared
    size: int = 0
    outputs: int = 0
    output_size: int = 0
    pace: Pace = field(default_factory=Pace)


class Captures:
    """The places of one request. `recording` is asked for only if something has to be stored."""

    def __init__(self, plan: Plan, outlet: Outlet, recording: Callable[[], Recording]) -> None:
        self.plan, self._outlet, self._recording = plan, outlet, recording
        self._places: dict[frozenset[str], _Place] = {}  # by a widget, or by all tags that are on
        self._endings = 0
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
        self.stack = [place for place in self.stack if place.switch.key != switch.key]
        keys = {
            switch.key,
            *(p.switch.key for p in self.stack if switch.is_tag and p.switch.is_tag),
        }
        place = self._places.setdefault(frozenset(keys), _Place(switch))
        place.switch = switch
        self.stack.append(place)
        is_calm = place.held_since is None and self._outlet.traffic.is_calm
        if switch.is_tag or not self.plan.folds or (is_calm and not place.is_full):
            first()
            self._turn(place, on=True)
        elif place.is_full:
            self._turn_widgets_off()

    def leave(self, key: str) -> bool:
        """Whether that place was on the stack."""
        if not (place := next((each for each in self.stack if each.switch.key == key), None)):
            return False
        if place.ending and self._endings < _MOST_ENDINGS:
            self._endings += 1
            place.unsent += place.ending
            place.ending.clear()
        self.flush()
        self.stack.remove(place)
        self._turn(place, on=False)
        return True

    def take_text(self, stream: int, text: str) -> str:
        """Returns the part that is for the cell."""
        place, rules, header = self.stack[-1], self.plan.rules, self.plan.header
        if not place.is_full:
            places, fits = self._places.values(), text
            lines = min(
                rules.max_lines - place.lines,
                _CEILINGS * rules.max_lines - sum(p.lines for p in places),
            )
            size = min(
                rules.max_bytes - place.size,
                _CEILINGS * rules.max_bytes - sum(p.size for p in places),
            )
            if text.count("\n") > lines or len(text) > size:
                *whole, _ = text[: max(size, 0)].split("\n", max(lines, 0))
                fits = "".join(f"{line}\n" for line in whole)
            place.lines, place.size = place.lines + fits.count("\n"), place.size + len(fits)
            place.unsent.append((stream, fits, header))
            place.unstored.append((stream, fits))
            if text := text[len(fits) :]:
                self._overflow(place)
        if text and place.switch.is_tag:
            place.unstored.append((stream, text))
            place.ending.extend((stream, line, header) for line in text[-3000:].splitlines(True))
            if text.endswith("\n"):
                self._store(place)
            return ""
        return text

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
            if place.switch.is_tag:
                self._recording().pass_output_by(message.kind, message.content, message.size)
            return place.switch.is_tag
        place.outputs, place.output_size = place.outputs + 1, place.output_size + message.size
        place.unsent.append(message)
        place.pace.spend(0, message.size)
        if "application/javascript" in message.content.get("data", ()):  # it has to run
            self._deliver(place)
        self.flush()
        return True

    def forget(self, keys: list[str]) -> None:
        """These places were cleared, by a message that did not come this way."""
        for own, place in self._places.items():
            if not own.isdisjoint(keys):
                self._empty(place)

    def deliver(self, key: str) -> None:
        """Send what a widget is owed, before a message that closes it or sets its outputs."""
        if place := self._places.get(frozenset([key])):
            self._deliver(place)

    def flush(self) -> None:
        for place in self.stack[-1:]:
            if place.switch.is_tag or (place.held_since is None and self._outlet.traffic.is_calm):
                self._deliver(place)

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
        if place.switch.is_tag or (place.pace.allows(now) and self._outlet.traffic.is_calm):
            place.pace.spend(1)
            self._deliver(place)

    def _empty(self, place: _Place) -> None:
        self._store(place)
        del place.unstored[:-_MOST_UNSTORED]  # they were all shown
        place.is_full = False
        place.ending.clear()
        place.lines = place.size = place.outputs = place.output_size = 0

    def _overflow(self, place: _Place) -> None:
        if not place.is_full:
            self._stores = place.is_full = True
            self._store(place)
            run = self._recording().journal.id
            note = f"⋮ Past the ceiling. To read the rest, run %quiet show {run} in a cell.\n"
            place.unsent.append((STDOUT, note, self.plan.header))
            self._deliver(place)
        if not place.switch.is_tag:
            self._turn_widgets_off()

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

    def _turn_widgets_off(self) -> None:
        for place in reversed(self.stack):
            self._turn(place, on=place.switch.is_tag)

    def _turn(self, place: _Place, *, on: bool) -> None:
        if place.is_on != on:
            place.is_on = on
            self._outlet.forward(place.switch.on if on else place.switch.off)


def _source_of(item: Unsent) -> int | Message:
    return item if isinstance(item, Message) else item[0]


def switches_in(message: Message) -> list[tuple[Switch, bool]]:
    """The places that a message turns on or off."""
    content, request = message.content, message.parent.get("msg_id", "")
    if message.kind == "comm_msg":
        data = content.get("data")
        state = data.get("state") if isinstance(data, dict) else None
        if not isinstance(state, dict) or not isinstance(state.get("msg_id"), str):
            return []
        request = state["msg_id"]  # a thread's is not always the message's parent
        on, off = (
            {**content, "data": {**content["data"], "state": state | {"msg_id": id}}}
            for id in (request, "")
        )
        switch = Switch(
            content["comm_id"], request, replace(message, content=on), replace(message, content=off)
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
        return Switch(f"tag {tag}", request, on, off)

    verbs = (("remove_tags", False), ("add_tags", True)) if isinstance(area, dict) else ()
    return [(of_tag(tag), is_on) for verb, is_on in verbs for tag in area.get(verb, ())]
