"""Tells a progress bar from a widget that a user can operate."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from itertools import islice
from types import FrameType
from typing import Any

from nbquiet.text.mime_bundles import WIDGET

_BARS = {"FloatProgressModel", "IntProgressModel"}
_PASSIVE = {*_BARS, "HTMLModel", "LabelModel", "HBoxModel", "VBoxModel", "BoxModel"}
_MOST_PARTS = 20


def widget_in(data: dict[str, Any]) -> Any:
    module = sys.modules.get("ipywidgets.widgets.widget")
    if module is None or not isinstance(view := data.get(WIDGET), dict):
        return None
    # ipywidgets 8 and 7 keep their widgets under different names.
    known = vars(module).get("_instances") or vars(module.Widget).get("widgets")
    return known.get(view.get("model_id")) if isinstance(known, dict) else None


def live_display_in(frames: list[FrameType]) -> Callable[[], bool] | None:
    """If rich's `Live` or `Progress` is displaying its widget, a function that says if it is done."""
    own = (frame for frame in frames if frame.f_globals.get("__name__") == "rich.live")
    live = next((frame.f_locals.get("self") for frame in own), None)
    return (lambda: not live.is_started) if hasattr(live, "is_started") and live else None


def bar_in(widget: Any) -> Callable[[], bool] | None:
    """If a widget is nothing but progress bars and labels, a function that says if they are done."""
    if not _bars_of(widget):
        return None

    def is_done() -> bool:  # The widget's parts may have changed since it was displayed.
        bars = _bars_of(widget)
        return widget.comm is None or (bool(bars) and all(map(_has_ended, bars)))

    return is_done


def _bars_of(widget: Any) -> list[Any]:
    parts = list(islice(_parts(widget), _MOST_PARTS))
    if len(parts) == _MOST_PARTS or any(part._model_name not in _PASSIVE for part in parts):
        return []
    return [part for part in parts if part._model_name in _BARS]


def _parts(widget: Any) -> Iterator[Any]:
    yield widget
    for child in getattr(widget, "children", ()):
        yield from _parts(child)


def _has_ended(bar: Any) -> bool:
    """tqdm draws a bar of unknown length full, in the style "info"."""
    is_full = bar.value >= bar.max and bar.bar_style != "info"
    return bool(is_full or bar.bar_style in ("success", "danger"))
