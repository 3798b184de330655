"""What a display holds: mere text that may fold, or something that must not be sent twice."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

WIDGET = "application/vnd.jupyter.widget-view+json"
_MOST_LINES, _LONGEST = 6, 2000
_LONGEST_PLAIN = 10_000  # a display shows whole or not at all, so a long one must not fold
_RICH_TEXT = '<pre style="white-space:pre;overflow-x:auto'
_NOT_TEXT = re.compile(
    r"<(?!/?(?:b|i|u|p|br|em|strong|span|div|code|pre|font|small|h\d)\b)[A-Za-z]|!\[|\|.*\||[─-╿]",
    re.IGNORECASE,
)
_INERT = re.compile(
    r"text/(?:plain|latex)|image/(?:png|jpeg|gif|webp)|application/(?:json|vnd\.dataresource\+json"
    r"|vnd\.jupyter\.widget-view\+json|vnd\.google\.colaboratory\.intrinsic\+json)"
)
_MARKUP = ("text/html", "text/markdown", "image/svg+xml")
_ACTIVE = re.compile(
    r"<(?:script|i?frame|video|audio|object|embed|form|input|textarea|select)\b|\son(?:load|error)\s*=",
    re.IGNORECASE,
)


def is_inert(data: Mapping[str, Any]) -> bool:
    """Whether showing a display again runs nothing, plays nothing and loses nothing typed into it.

    A type that is not known here may have a renderer that does any of those.
    """
    return all(
        isinstance(value, str) and not _ACTIVE.search(value)
        if kind in _MARKUP
        else _INERT.fullmatch(kind)
        for kind, value in data.items()
    )


def text_of(data: Mapping[str, Any]) -> str | None:
    """All that a display says, if it is plain text, or a short text with some style."""
    rich = set(data) - {"text/plain"}
    if len(rich) > 1 or not rich <= {"text/html", "text/markdown"}:
        return None
    text = data.get("text/plain")
    if rich:
        source = data[rich.pop()]
        if not isinstance(source, str):
            return None
        if not source.startswith(_RICH_TEXT):  # rich's HTML says no more than its plain text
            text = source
            if len(text) > _LONGEST or text.count("\n") > _MOST_LINES or _NOT_TEXT.search(text):
                return None
    return (
        text.removesuffix("\n") if isinstance(text, str) and len(text) <= _LONGEST_PLAIN else None
    )
