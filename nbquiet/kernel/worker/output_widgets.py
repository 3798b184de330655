"""Output that goes to an `Output` widget or a Colab tag: it passes unchanged, up to the ceiling.

A message turns such a *target* on, and another turns it off. While a widget's come too fast, they are
held back, and sent around each frame that does go out. Tags add up, and scripts between them say
where output lands, so under a tag nothing is held back.

What is past the ceiling goes only to the journal, but for its last lines. In the cell it would outlast
a clear of the widget.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

from nbquiet.core.commands import Text
from nbquiet.core.line_labels import STDOUT
from nbquiet.kernel.any_thread.execution import Execution
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.any_thread.write_queue import Message, Writes
from nbquiet.kernel.worker.sending.displays import output_of
from nbquiet.kernel.worker.sending.frames import FrameGate
from nbquiet.recording.recording import Recording
from nbquiet.text.mime_bundles import extent_of, shortened_display, size_of
from nbquiet.text.numbers.reader import named_metrics
from nbquiet.text.terminal import encode, without_escapes

_LONGEST_BAR = 5000
_MOST_UNSTORED = 500  # So many writes of earlier frames are kept, in case later frames are thinned.
_ENDING, _MOST_ENDINGS = 10, 20  # A full tag is sent its last ten lines, at most twenty times.
# A full widget gets them after so many seconds, and each time waits twice as long.
_FIRST_WAIT = 1.0
_LARGEST_IN_ENDING, _LONGEST_ENDING = 2_000_000, 3000  # These bound a display and a text.
_CEILINGS = 3  # Together, a cell's targets may fill this many ceilings.


class Switch(NamedTuple):
    """The messages that turn one widget or tag on and off."""

    key: str
    request: str  # The target takes the output of this request.
    on: Message
    off: Message

    @property
    def is_tag(self) -> bool:
        return self.on.kind == "display_data"


def switches_in(message: Message) -> list[tuple[Switch, bool]]:
    """The widgets or tags that a message turns on or off."""
    content, request = message.content, message.parent.get("msg_id", "")
    if message.kind == "comm_msg":
        data = content.get("data")
        state = data.get("state") if isinstance(data, dict) else None
        if not isinstance(state, dict) or not isinstance(state.get("msg_id"), str):
            return []
        request = state["msg_id"]  # A thread's request is not always the message's parent.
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


@dataclass
class _Usage:
    """What a target has been sent since it was last cleared."""

    lines: int = 0
    size: int = 0
    outputs: int = 0
    output_size: int = 0
    is_full: bool = False
    has_ending: bool = False  # Some last lines have been sent since it was full.
    has_gap: bool = False  # Output has been left out since they were.
    next_ending: float = 0.0
    wait: float = _FIRST_WAIT


@dataclass(eq=False)
class _Target:
    switch: Switch
    gate: FrameGate
    is_on: bool = False  # The front end has been told that this target takes the output.
    used: _Usage = field(default_factory=_Usage)
    unsent: list[Writes | Message] = field(default_factory=list)
    unstored: list[tuple[int, str]] = field(default_factory=list)
    ending: deque[Writes | Message] = field(default_factory=lambda: deque(maxlen=_ENDING))

    def add_to_ending(self, items: Sequence[Writes | Message]) -> None:
        self.used.has_gap |= len(self.ending) + len(items) > _ENDING
        self.ending.extend(items)

    def show_ending(self) -> None:
        """The first ending follows a note, which marks its gap. A later one needs its own mark."""
        if not self.ending:
            return
        if self.used.has_gap and self.used.has_ending:
            self.unsent.append(Writes(STDOUT, "⋮\n", self.ending[0].parent))
        self.used.has_gap, self.used.has_ending = False, True
        self.unsent += self.ending
        self.ending.clear()


class OutputWidgets:
    """The targets of one request. `recording` is called only if something has to be stored."""

    def __init__(
        self, execution: Execution, frontend: Frontend, recording: Callable[[], Recording]
    ) -> None:
        self.execution = execution
        self._frontend = frontend
        self._recording = recording
        # A target's key is its widget, or all the tags that are on.
        self._targets: dict[frozenset[str], _Target] = {}
        self._endings = 0
        self.stack: list[_Target] = []  # The user's code has entered these targets.
        self._stores = False

    @property
    def is_holding(self) -> bool:
        return any(not p.is_on for p in self.stack) or any(
            p.unsent or (p.ending and not p.switch.is_tag) for p in self._targets.values()
        )

    def enter(self, switch: Switch, first: Callable[[], None]) -> None:
        """Turn a target on. `first` sends what the target would swallow from then on."""
        self.flush()
        self.stack = [target for target in self.stack if target.switch.key != switch.key]
        keys = {
            switch.key,
            *(p.switch.key for p in self.stack if switch.is_tag and p.switch.is_tag),
        }
        target = self._targets.setdefault(
            frozenset(keys), _Target(switch, FrameGate(self._frontend.limit))
        )
        target.switch = switch
        self.stack.append(target)
        is_calm = not target.gate.is_holding and self._frontend.limit.has_room_for_frames
        if switch.is_tag or not self.execution.folds or (is_calm and not target.used.is_full):
            first()
            self._turn(target, on=True)

    def leave(self, key: str) -> bool:
        """Turn a target off, and say whether it was on the stack."""
        if not (target := next((each for each in self.stack if each.switch.key == key), None)):
            return False
        if target.switch.is_tag and target.ending and self._endings < _MOST_ENDINGS:
            self._endings += 1
            target.show_ending()
        self.flush()
        self.stack.remove(target)
        self._turn(target, on=False)
        return True

    def take_text(self, stream: int, text: str) -> None:
        target = self.stack[-1]
        rules = self.execution.rules
        header = self.execution.header
        if not target.used.is_full:
            targets, fits = self._targets.values(), text
            lines = min(
                rules.max_lines - target.used.lines,
                _CEILINGS * rules.max_lines - sum(p.used.lines for p in targets),
            )
            size = min(
                rules.max_bytes - target.used.size,
                _CEILINGS * rules.max_bytes - sum(p.used.size for p in targets),
            )
            if text.count("\n") > lines or len(text) > size:
                *whole, _ = text[: max(size, 0)].split("\n", max(lines, 0))
                fits = "".join(f"{line}\n" for line in whole)
            target.used.lines += fits.count("\n")
            target.used.size += len(fits)
            target.unsent.append(Writes(stream, fits, header))
            target.unstored.append((stream, fits))
            if text := text[len(fits) :]:
                self._overflow(target)
        if text:
            target.unstored.append((stream, text))
            target.used.has_gap |= len(text) > _LONGEST_ENDING
            lines_at_end = text[-_LONGEST_ENDING:].splitlines(True)
            target.add_to_ending([Writes(stream, line, header) for line in lines_at_end])
            if text.endswith("\n"):
                self._store(target)

    def take(self, message: Message, now: float) -> None:
        """An error shows while there is room for outputs, even where there is none for text."""
        target, rules = self.stack[-1], self.execution.rules
        if message.kind == "clear_output":
            self._clear(target, message, now)
            return
        lines, size = extent_of(message.content.get("data", {})) or (0, 0)
        said = without_escapes(
            str(message.content.get("data", {}).get("text/plain"))[:_LONGEST_BAR]
        )
        if "━" in said and any(named_metrics([encode(said)], rules.metric)):  # It is rich's bar.
            self._recording().add_frame(said)
        if lines > rules.max_lines or size > rules.max_bytes:
            message = self._shortened(message)
        targets = self._targets.values()
        if (
            (target.used.is_full and message.kind != "error")
            or target.used.outputs >= rules.max_outputs
            or sum(each.used.output_size for each in targets) + message.size > rules.output_bytes
        ):
            self._overflow(target)
            self._recording().store_only(output_of(message))
            if not target.switch.is_tag and message.size < _LARGEST_IN_ENDING:
                target.add_to_ending([message])
            return
        target.used.outputs += 1
        target.used.output_size += message.size
        target.show_ending()
        target.unsent.append(message)
        target.gate.count(message.size)
        if "application/javascript" in message.content.get("data", ()):  # A script has to run.
            self._deliver(target)
        self.flush()

    def forget(self, keys: list[str]) -> None:
        """Note that a message which did not come this way has cleared the targets with all these tags."""
        for own, target in self._targets.items():
            if keys and own.issuperset(keys):
                self._empty(target)

    def deliver(self, key: str) -> None:
        """Send what a widget is owed, before a message that closes it or sets its outputs."""
        if target := self._targets.get(frozenset([key])):
            self._deliver(target)

    def flush(self) -> None:
        for target in self.stack[-1:]:
            if target.switch.is_tag or (
                not target.gate.is_holding and self._frontend.limit.has_room_for_frames
            ):
                self._deliver(target)

    def tick(self, now: float) -> None:
        for target in self._targets.values():
            used = target.used
            if target.ending and not target.switch.is_tag and now >= used.next_ending:
                used.next_ending, used.wait = now + used.wait, 2 * used.wait
                target.show_ending()
            is_covered = target.is_on and target is not self.stack[-1]
            if target.unsent and not (is_covered or target.gate.keeps_holding(now)):
                if self._frontend.limit.has_room_for_frames:
                    self._deliver(target)

    def release(self) -> None:
        """Send all, and tell the front end what is on, since other output may follow."""
        for target in self._targets.values():
            if not target.switch.is_tag:
                target.show_ending()
            self._deliver(target)
            self._store(target)
        for target in self.stack:
            self._turn(target, on=True)

    def _shortened(self, message: Message) -> Message:
        """Store a long display, and give its start and its end, with the way to the rest."""
        recording = self._recording()
        long = shortened_display(message.content["data"], self.execution.rules.unmuted)
        recording.store_only(Text(STDOUT, encode(f"{long.whole}\n")))
        data = long.with_advice(recording.journal.id)
        content = {**message.content, "data": data, "metadata": {}}
        return replace(message, content=content, size=size_of(data))

    def _clear(self, target: _Target, message: Message, now: float) -> None:
        self._stores |= any(isinstance(item, Writes) for item in target.unsent)
        self._empty(target)
        target.unsent = [message]
        if target.gate.hold_and_admit(now) or target.switch.is_tag:
            self._deliver(target)

    def _empty(self, target: _Target) -> None:
        self._store(target)
        del target.unstored[:-_MOST_UNSTORED]  # The older writes were all shown.
        target.used = _Usage()
        target.ending.clear()

    def _overflow(self, target: _Target) -> None:
        if not target.used.is_full:
            self._stores = target.used.is_full = True
            self._store(target)
            run = self._recording().journal.id
            rules = self.execution.rules
            limit = (
                f"{rules.max_lines:,} lines, {rules.max_kb:,} KB or {rules.max_outputs:,} outputs"
            )
            note = (
                f"⋮ Past the limit of {limit}. To read the rest, run %quiet show {run} in a cell.\n"
            )
            target.unsent.append(Writes(STDOUT, note, self.execution.header))
            self._deliver(target)

    def _store(self, target: _Target) -> None:
        if self._stores:
            texts, target.unstored = target.unstored, []
            for stream, run in groupby(texts, lambda pair: pair[0]):
                self._recording().store_only(Text(stream, encode("".join(text for _, text in run))))

    def _deliver(self, target: _Target) -> None:
        if not target.unsent:
            return
        was_on = target.is_on
        target.gate.release()
        self._turn(target, on=True)
        for source, items in groupby(target.unsent, _source_of):
            if isinstance(source, Message):
                self._frontend.forward(source)
            elif text := "".join(item.text for item in items if isinstance(item, Writes)):
                self._frontend.send_text(source, text, self.execution.header)
        target.unsent = []
        self._turn(target, on=was_on)

    def _turn(self, target: _Target, *, on: bool) -> None:
        if target.is_on != on:
            target.is_on = on
            self._frontend.forward(target.switch.on if on else target.switch.off)


def _source_of(item: Writes | Message) -> int | Message:
    return item if isinstance(item, Message) else item.stream
