"""Waiting for another thread, which must end even if that thread is waiting for this one."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from functools import partial
from itertools import accumulate, repeat, takewhile
from operator import methodcaller
from traceback import walk_stack
from types import FrameType
from typing import Any

from nbquiet.journal.disk_timeout import askers
from nbquiet.unpatched import time

_GLANCE = 0.02  # A waiter checks after so many seconds that the other thread is not waiting for it.
_LONGEST_WAIT = 120.0
_LONGEST_FINALIZER = 2.0  # A thread that stays in a finalizer for so many seconds counts as stuck.

# Each thread that was seen in a finalizer has its time here.
_finalizing_since: dict[int, float] = {}


def may_wait_for(thread: int) -> bool:
    return thread != threading.get_ident() and not _is_stuck(thread) and not _waits_twice()


def wait_for(
    thread: int, ask: Callable[[Callable[[], None]], object], gives_up: Callable[[], bool] = bool
) -> bool:
    """Give `ask` a function for `thread` to call, and say whether it was called."""
    done = threading.Lock()
    done.acquire()
    ask(done.release)
    deadline = time.monotonic() + _LONGEST_WAIT
    while not done.acquire(timeout=_GLANCE):
        if gives_up() or _is_stuck(thread) or time.monotonic() > deadline:
            return False
    _finalizing_since.pop(thread, None)
    return True


def _is_stuck(thread: int) -> bool:
    """The collector runs finalizers in any thread, and one may want a lock that the waiter holds.

    One that logs most likely does. Others get time: a closed `!cmd`, for one, only sleeps.
    A thread that waits for a disk is stuck if the one that asks for it is.
    """
    stack, now = stack_of(thread), time.monotonic()
    if asker := askers.get(thread):
        stack += stack_of(asker)
    modules = {frame.f_globals.get("__name__") for frame in stack}
    if modules & {"logging", "weakref"} or any(f.f_code.co_name == "__del__" for f in stack):
        longest = _GLANCE if "logging" in modules else _LONGEST_FINALIZER
        return now - _finalizing_since.setdefault(thread, now) >= longest
    _finalizing_since.pop(thread, None)
    return not stack


def _waits_twice() -> bool:
    """Whether signal handlers are piling up in this thread, each waiting inside the last."""
    return sum(frame.f_code is wait_for.__code__ for frame, _ in walk_stack(sys._getframe())) > 1


def stack_of(thread: int) -> list[FrameType]:
    """The thread's frames, innermost first. Empty if it has ended."""
    if not (innermost := _without_collector(sys._current_frames).get(thread)):
        return []
    outward = accumulate(repeat("f_back"), getattr, initial=innermost)
    return list(_without_collector(partial(tuple, takewhile(bool, outward))))


def _without_collector(builtin: Callable[[], Any]) -> Any:
    """Python 3.11 deadlocks or corrupts memory if the collector runs while it makes such frames.

    All the calls that switch the collector off and on are made from C, so neither an interrupt nor
    another thread can get in between them and find it off.
    """
    if not gc.isenabled():
        return builtin()
    # No variable may hold the result. It can have this very frame in it, and that cycle would keep
    # every thread's locals alive: the user's tensors, and our batches of text.
    return list(map(methodcaller("__call__"), (gc.disable, builtin, gc.enable)))[1]
