"""Says what a running cell is doing, and where a silent one is."""

from __future__ import annotations

import linecache
import math
from types import FrameType
from typing import Any

from nbquiet.core.summary import State
from nbquiet.kernel.any_thread.execution import Execution, Stage
from nbquiet.kernel.any_thread.worker_handle import stack_of
from nbquiet.text.shortening import clip, time_in_words
from nbquiet.text.tracebacks import library_of

_GLANCE = 0.5  # A prompt is checked for an answer after so many seconds.


def watch(execution: Execution, now: float, namespace: dict[str, Any]) -> tuple[State, str, float]:
    """The cell's state, the notice if it is silent, and how soon to look again."""
    if execution.stage is Stage.ENDED:
        return State.LATE, "", math.inf
    if execution.prompting_thread:
        if any(
            frame.f_code.co_name == "_input_request"
            for frame in stack_of(execution.prompting_thread)
        ):
            return State.WAITING, "", _GLANCE
        execution.prompting_thread, execution.last_output = 0, now
    if not (execution.running and execution.settings.stall_seconds):
        return State.RUNNING, "", math.inf
    silent = now - execution.last_output
    if silent < execution.settings.stall_seconds:
        return State.RUNNING, "", execution.settings.stall_seconds - silent
    return (
        State.SILENT,
        _notice(silent, execution.thread, namespace),
        max(1.0, min(silent / 10, 60)),
    )


def _notice(seconds: float, thread: int, namespace: dict[str, Any]) -> str:
    notice = f"No output for {time_in_words(seconds)}."
    frames = stack_of(thread)
    # Hosts name a cell's frames in different ways, but all run them in the user's namespace.
    outermost = max(
        (i for i, frame in enumerate(frames) if frame.f_globals is namespace), default=None
    )
    if outermost is None:
        return notice
    index = next(
        i
        for i, frame in enumerate(frames)
        if frame.f_globals is namespace or not library_of(_file(frame))
    )
    own = frames[index]
    where = f"line {own.f_lineno}" + ("" if own.f_globals is namespace else f" of {_module(own)}")
    source = clip(linecache.getline(_file(own), own.f_lineno or 0).strip(), 160)
    notice += f" Running {where}: {source}"
    if index:
        notice += f"  (in {_module(frames[index - 1])}.{frames[index - 1].f_code.co_name})"
    return notice


def _file(frame: FrameType) -> str:
    return frame.f_code.co_filename


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "?"))
