"""Waiting for another thread, which must end even if that thread is waiting for this one."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from operator import methodcaller
from traceback import walk_stack
from types import FrameType

_GLANCE = 0.02  # seconds between checks that the other thread is not waiting for this one
_MOST_GLANCES = 6000


def may_wait_for(thread: int) -> bool:
    return thread != threading.get_ident() and not _is_stuck(thread) and not _waits_twice()


def wait_for(thread: int, ask: Callable[[Callable[[], None]], object]) -> bool:
    """Give `ask` a function for `thread` to call, and say whether it was called."""
    done = threading.Lock()
    done.acquire()
    ask(done.release)
    for _ in range(_MOST_GLANCES):
        if done.acquire(timeout=_GLANCE):
            return True
        if _is_stuck(thread):
            break
    return False


def frame_of(thread: int) -> FrameType | None:
    """The frame that a thread is running.

    Python 3.11 deadlocks if the collector runs inside `_current_frames`. The three calls are
    made from C, so neither an interrupt nor another thread finds the collector switched off.
    """
    if not gc.isenabled():
        return sys._current_frames().get(thread)
    _, frames, _ = map(methodcaller("__call__"), (gc.disable, sys._current_frames, gc.enable))
    return frames.get(thread)  # type: ignore[no-any-return]


def _is_stuck(thread: int) -> bool:
    """The collector runs finalizers in any thread, and one may want a lock that the waiter holds."""
    frame = frame_of(thread)
    return frame is None or any(
        each.f_code.co_name == "__del__" or each.f_globals.get("__name__") in ("logging", "weakref")
        for each, _ in walk_stack(frame)
    )


def _waits_twice() -> bool:
    """Whether signal handlers are piling up in this thread, each waiting inside the last."""
    return sum(frame.f_code is wait_for.__code__ for frame, _ in walk_stack(sys._getframe())) > 1
