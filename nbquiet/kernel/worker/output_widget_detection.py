"""Recognises the messages that send a cell's output into an `Output` widget or under a Colab tag."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from nbquiet.kernel.any_thread.queue_items import Message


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
