"""Waiting for another thread, which must end even if that thread is waiting for this one."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from time import monotonic
from traceback import walk_stack

from nbquiet.kernel.any_thread.stacks import stack_of

_GLANCE = 0.02  # seconds between checks that the other thread is not waiting for this one
_MOST_GLANCES = 6000
_PATIENCE = 2.0  # seconds

_finalizing_since: dict[int, float] = {}  # by thread


def may_wait_for(thread: int) -> bool:
    return thread != threading.get_ident() and not _is_stuck(thread) and not _waits_twice()


def wait_for(
    thread: int, ask: Callable[[Callable[[], None]], object], gives_up: Callable[[], bool] = bool
) -> bool:
    """Give `ask` a function for `thread` to call, and say whether it was called."""
    done = threading.Lock()
    done.acquire()
    ask(done.release)
    for _ in range(_MOST_GLANCES):
        if done.acquire(timeout=_GLANCE):
            _finalizing_since.pop(thread, None)
            return True
        if gives_up() or _is_stuck(thread):
            break
    return False


def _is_stuck(thread: int) -> bool:
    """The collector runs finalizers in any thread, and one may want a lock that the waiter holds.

    One that logs most likely does. Others get time: a closed `!cmd`, for one, only sleeps.
    """
    stack, now = stack_of(thread), monotonic()
    modules = {frame.f_globals.get("__name__") for frame in stack}
    if modules & {"logging", "weakref"} or any(f.f_code.co_name == "__del__" for f in stack):
        patience = _GLANCE if "logging" in modules else _PATIENCE
        return now - _finalizing_since.setdefault(thread, now) >= patience
    _finalizing_since.pop(thread, None)
    return not stack


def _waits_twice() -> bool:
    """Whether signal handlers are piling up in this thread, each waiting inside the last."""
    return sum(frame.f_code is wait_for.__code__ for frame, _ in walk_stack(sys._getframe())) > 1
