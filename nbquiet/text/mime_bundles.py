"""What a display holds: text that may fold, text too long to show, or what must not be sent twice."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Mapping
from json import dumps
from typing import Any, NamedTuple

from nbquiet.text.html_tables import NOT_SAID, Table, table_in
from nbquiet.text.shortening import start_and_end

WIDGET, SCRIPT = "application/vnd.jupyter.widget-view+json", "application/javascript"
# Colab and pandas add these beside a value's text, and they say nothing more.
_ECHOES = {
    "application/vnd.google.colaboratory.intrinsic+json",
    "application/vnd.dataresource+json",
}
_TEXTS = ("text/html", "text/markdown", "text/latex", "application/json")
_MOST_LINES, _LONGEST = 6, 2000
_LONGEST_PLAIN = 10_000  # A display shows whole or not at all, so a longer one must not fold.
_RICH_TEXT = '<pre style="white-space:pre;overflow-x:auto'
# An element that has an id is no text either, since a script may be about to draw into it.
_NOT_TEXT = re.compile(
    r"<(?!/?(?:a|b|i|u|p|[bh]r|em|strong|span|div|code|pre|font|small|h\d)\b)[A-Za-z]|!\[|\|.*\||[─-╿]"
    r"|<[^<>]*\sid=",
    re.IGNORECASE,
)
_INERT = re.compile(
    r"text/(?:plain|latex)|image/(?:png|jpeg|gif|webp)|application/(?:json|vnd\.dataresource\+json"
    r"|vnd\.jupyter\.widget-view\+json|vnd\.google\.colaboratory\.intrinsic\+json)"
)
_TOOLS = {"scrapbook", "papermill"}  # myst-nb's `glue` uses the first of these tags too.
# A type that only a further extension draws comes with `text/plain`, unless it is among these.
_DRAWN = re.compile(
    r"text/|image/|audio/|video/|application/(?:json|javascript|pdf|geo\+json|vdom|vnd\.(?:jupyter"
    r"|plotly|vega|bokeh|holoviews|dataresource|google|code|databricks))"
)
_MARKUP = ("text/html", "text/markdown", "image/svg+xml")
_ACTIVE = re.compile(
    r"<(?:script|i?frame|video|audio|object|embed|form|input|textarea|select)\b|\son(?:load|error)\s*=",
    re.IGNORECASE,
)
_ID = re.compile(r"""\sid=["']([^"']+)""")
_MEDIA = re.compile(r"<(?:img|svg|canvas)\b|!\[[^\]\n]*\]\(", re.IGNORECASE)
_ROW_END = re.compile(r"<br\b[^<>]*>|</(?:tr|p|div|li|h\d|pre|caption)>", re.IGNORECASE)
_HEADING = re.compile(
    r"(?i)(?:\s|<style\b[^<]*</style>|<(?:div|table)\b[^<>]*>)*<(?:h\d|caption)\b"
)
_SAVED_BAR = re.compile(
    r"(?:HBox\(children=\(.*)?(?:Int|Float)Progress\(|.*\[00:00(?:<\?)?, \?\w+/s\]"
)
# JSON of more characters is not indented, since that is ten times slower.
_LARGEST_INDENTED = 5_000_000


def is_for_a_tool(content: Mapping[str, Any]) -> bool:
    """Whether a display is data: tagged for a tool to read back, or of no type that a page draws."""
    data, metadata = content.get("data"), content.get("metadata")
    is_tagged = isinstance(metadata, dict) and not _TOOLS.isdisjoint(metadata)
    return is_tagged or (bool(data) and not any(map(_DRAWN.match, data or ())))


def is_script(data: Mapping[str, Any]) -> bool:
    return SCRIPT in data and "text/html" not in data


def is_figure(content: Mapping[str, Any]) -> bool:
    """Whether a display has a number and a caption in the gallery. A table has them too."""
    data = content.get("data")
    return bool(data and not (WIDGET in data or is_script(data) or is_for_a_tool(content)))


def draws_into(script: Mapping[str, Any], display: Mapping[str, Any]) -> bool:
    """Whether a script names an element of a display, as Bokeh's does."""
    ids = _ID.findall(str(display.get("text/html", ""))[:_LONGEST_PLAIN])
    return any(name in str(script[SCRIPT]) for name in ids)


def is_inert(data: Mapping[str, Any]) -> bool:
    """Whether showing a display again runs nothing, plays nothing and loses nothing typed into it.

    A type that is not known here may have a renderer that does any of those, unless it is data.
    """
    return is_for_a_tool({"data": data}) or all(
        isinstance(value, str) and not _ACTIVE.search(_without_buttons(value))
        if kind in _MARKUP
        else _INERT.fullmatch(kind)
        for kind, value in data.items()
    )


def text_of(data: Mapping[str, Any]) -> str | None:
    """All that a display says, if it is plain text, or a short text with some style."""
    rich = set(data) - {"text/plain", *_ECHOES}
    if len(rich) > 1 or not rich <= {"text/html", "text/markdown"}:
        return None
    text = data.get("text/plain")
    if rich:
        source = data[rich.pop()]
        if not isinstance(source, str):
            return None
        if not source.startswith(_RICH_TEXT):  # rich's HTML says no more than its plain text.
            text = source
            if len(text) > _LONGEST or text.count("\n") > _MOST_LINES or _NOT_TEXT.search(text):
                return None
    return (
        text.removesuffix("\n") if isinstance(text, str) and len(text) <= _LONGEST_PLAIN else None
    )


def without_tags(markup: str) -> str:
    return html.unescape(NOT_SAID.sub("", _ROW_END.sub(" ", markup)))


def has_heading(data: Mapping[str, Any]) -> bool:
    markup = data.get("text/html")
    return isinstance(markup, str) and bool(_HEADING.match(markup[:5000]))


def is_saved_bar(data: Mapping[str, Any]) -> bool:
    """Whether a saved widget was a progress bar, going by its text."""
    return WIDGET in data and bool(_SAVED_BAR.match(str(data.get("text/plain", ""))[:500]))


def size_of(data: Mapping[str, Any]) -> int:
    return sum(len(v if isinstance(v, str) else dumps(v, default=str)) for v in data.values())


def extent_of(data: Mapping[str, Any]) -> tuple[int, int] | None:
    """The lines and characters of the form that a browser would show, or None for a figure."""
    if not data.keys() <= {"text/plain", *_TEXTS, *_ECHOES}:
        return None
    kind = _shown_kind(data)
    text = _without_buttons(value) if isinstance(value := data.get(kind, ""), str) else value
    if kind == "application/json":  # The viewer of JSON starts closed.
        return 0, size_of({kind: text})
    if not isinstance(text, str) or (kind in _MARKUP and _is_figure(text)):
        return None
    is_rows = kind == "text/html" and "<pre" not in text
    return _ROW_END.subn("", text)[1] if is_rows else text.count("\n") + 1, len(text)


def noun_for(data: Mapping[str, Any]) -> str:
    if any(kind.startswith("image/") for kind in data):
        return "figure"
    return "table" if "<table" in str(data.get("text/html", ""))[:20_000] else "output"


class Shortened(NamedTuple):
    whole: str  # This is all that the display says, as plain text.
    data: dict[str, str]  # This has only its start and its end.
    header: int = 0  # So many of those lines name a table's columns.

    def with_advice(self, run_id: str) -> dict[str, str]:
        """The short form, for a place where no summary leads to the rest."""
        advice = f"To read all of it, run %quiet show {run_id} in a cell."
        return {kind: f"{text}\n{advice}" for kind, text in self.data.items()}


def shortened_display(data: Mapping[str, Any], unmuted: Callable[[str], str]) -> Shortened:
    """The ends of a display that has an extent. A table's are real rows under its header."""
    if table := _table_of(data):
        short = table.short_form(lambda line: unmuted(line) == line)
        return Shortened("\n".join(table.lines()), short, len(table.header))
    whole = whole_text(data)
    return Shortened(whole, {"text/plain": start_and_end(unmuted(whole))})


def _table_of(data: Mapping[str, Any]) -> Table | None:
    markup = data.get("text/html")
    return table_in(_without_buttons(markup)) if isinstance(markup, str) else None


def whole_text(data: Mapping[str, Any]) -> str:
    """What a display that has an extent says, as plain text."""
    if table := _table_of(data):
        return "\n".join(table.lines())
    kind, plain = _shown_kind(data), data.get("text/plain")
    value = data.get(kind, "")
    if kind == "application/json":
        text = dumps(value, ensure_ascii=False, default=str)
        if len(text) > _LARGEST_INDENTED:
            return text
        return dumps(value, ensure_ascii=False, default=str, indent=1)
    if kind != "text/html":
        return str(value)
    rows = _ROW_END.subn("", value)[1]
    if isinstance(plain, str) and 2 * plain.count("\n") > rows and "<table" not in value:
        return plain  # rich gives the whole text here.
    if "<pre" in value:
        return html.unescape(NOT_SAID.sub("", _ROW_END.sub("\n", value)))
    value = " ".join(value.split()).replace("</td>", "\t").replace("</th>", "\t")
    return html.unescape(re.sub("\n +", "\n", NOT_SAID.sub("", _ROW_END.sub("\n", value))))


def _without_buttons(markup: str) -> str:
    """Colab puts buttons with a script after every DataFrame, which is a plain table all the same."""
    return markup.partition('<div class="colab-df-buttons">')[0]


def _shown_kind(data: Mapping[str, Any]) -> str:
    return next((kind for kind in _TEXTS if kind in data), "text/plain")


def _is_figure(markup: str) -> bool:
    return bool(_ACTIVE.search(markup) or _MEDIA.search(markup))
