"""Says where a silent cell is."""

from __future__ import annotations

import linecache
import math
from types import FrameType
from typing import Any

from ..text.terminal import clip
from ..text.tracebacks import library_of
from .plan import Plan
from .stacks import stack_of


def watch(plan: Plan, now: float, namespace: dict[str, Any]) -> tuple[str, float]:
    """The notice for a cell that is silent, if it is, and how soon to look again."""
    if not (plan.running and plan.stall_seconds) or plan.prompting:
        return "", math.inf
    silent = now - plan.last_output
    if silent < plan.stall_seconds:
        return "", plan.stall_seconds - silent
    return _notice(silent, plan.thread, namespace), max(1.0, min(silent / 10, 60))


def _notice(seconds: float, thread: int, namespace: dict[str, Any]) -> str:
    notice = f"No output for {_duration(seconds)}."
    frames = stack_of(thread)
    # Hosts name a cell's frames in different ways, but all run them in the user's namespace.
    outermost = max(
        (i for i, frame in enumerate(frames) if frame.f_globals is namespace), default=None
    )
    if outermost is None:
        return notice
    place = next(
        i
        for i, frame in enumerate(frames)
        if frame.f_globals is namespace or not library_of(_file(frame))
    )
    own = frames[place]
    where = f"line {own.f_lineno}" + ("" if own.f_globals is namespace else f" of {_module(own)}")
    source = clip(linecache.getline(_file(own), own.f_lineno or 0).strip(), 160)
    notice += f" Running {where}: {source}"
    if place:
        notice += f"  (in {_module(frames[place - 1])}.{frames[place - 1].f_code.co_name})"
    return notice


def _file(frame: FrameType) -> str:
    return frame.f_code.co_filename


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "?"))


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds // 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
