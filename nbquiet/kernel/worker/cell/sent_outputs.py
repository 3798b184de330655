"""A copy of what was sent to one cell, from which a reloaded page can take up its outputs."""

from __future__ import annotations

from typing import Any

from nbquiet.text.terminal import last_frame

Saved = dict[str, Any]  # an output as a notebook saves it, with its `transient`

_MOST_HELD = 2_000_000  # characters
_OUTPUTS = ("stream", "display_data", "execute_result", "error")


class Mirror:
    def __init__(self) -> None:
        self.sent = 0  # messages, other than updates
        self._outputs: list[Saved] = []
        self._size = 0
        self._is_whole = True

    def note(self, kind: str, content: dict[str, Any]) -> None:
        outputs = self._outputs
        if kind == "update_display_data":
            for output in outputs:
                if output.get("transient") == content.get("transient"):
                    output.update(content)
        elif kind == "clear_output":
            self._outputs, self._size, self._is_whole = [], 0, True
            self.sent += 1
        elif kind in _OUTPUTS:
            if kind == "stream" and outputs and outputs[-1].get("name") == content["name"]:
                outputs[-1]["text"] += content["text"]
            else:
                outputs.append({"output_type": kind, **content})
            self.sent += 1
            self._size += _size(content)
            if self._size > 2 * _MOST_HELD:
                self._outputs, self._is_whole = self.outputs(_MOST_HELD)
                self._size = _MOST_HELD

    def forget(self) -> None:
        self._outputs, self._size, self._is_whole = [], 0, False

    def outputs(self, most: int = _MOST_HELD) -> tuple[list[Saved], bool]:
        """The summary, and as much of the rest as fits, from the end. And whether that is all."""
        taken, is_whole = [], self._is_whole
        for output in reversed(self._outputs):
            if not role_of(output):
                if "text" in output:
                    output = {**output, "text": _as_it_reads(output["text"])}
                if _size(output) > most:
                    is_whole = False
                    if not (end := output.get("text", "")[-most - 1 :].partition("\n")[2]):
                        continue
                    output = {**output, "text": end}
                most -= _size(output)
            taken.append(output)
        return taken[::-1], is_whole


def role_of(output: Saved) -> str:
    """Which part of a summary an output is, if any."""
    return str((output.get("metadata") or {}).get("nbquiet", {}).get("role", ""))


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
