"""Which `display()` outputs are only text, and so may fold like printed lines."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

_STREAK = 40  # text displays in a row that always show. JupyterLab stops at 50 outputs anyway.
_MOST_LINES, _LONGEST = 6, 2000
_LONGEST_PLAIN = 1_000_000
_RICH_TEXT = '<pre style="white-space:pre;overflow-x:auto'
_NOT_TEXT = re.compile(
    r"<(?!/?(?:b|i|u|p|br|em|strong|span|div|code|pre|font|small|h\d)\b)[A-Za-z]|!\[|\|.*\||[─-╿]",
    re.IGNORECASE,
)


class DisplayStreak:
    """Counts text displays in a row. A figure or table between them ends the streak."""

    def __init__(self) -> None:
        self.length = 0

    def add(self) -> bool:
        """Count one more, and say whether it is early enough to show whatever it says."""
        self.length += 1
        return self.length <= _STREAK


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
        text = text if source.startswith(_RICH_TEXT) else source
        if not isinstance(text, str) or _NOT_TEXT.search(text[:_LONGEST]):
            return None
        if len(text) > _LONGEST or text.count("\n") > _MOST_LINES:
            return None
    return (
        text.removesuffix("\n") if isinstance(text, str) and len(text) <= _LONGEST_PLAIN else None
    )
