"""Looks at another thread's stack.

Python 3.11 deadlocks or corrupts memory if the collector runs while such frames are being made.
So the collector is switched off, by calls that are all made from C: neither an interrupt nor
another thread can get in between them and find it off.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from functools import partial
from itertools import accumulate, repeat, takewhile
from operator import methodcaller
from types import FrameType
from typing import Any


def stack_of(thread: int) -> list[FrameType]:
    """The thread's frames, innermost first. Empty if it has ended."""
    if not (innermost := _without_collector(sys._current_frames).get(thread)):
        return []
    outward = accumulate(repeat("f_back"), getattr, initial=innermost)
    return list(_without_collector(partial(tuple, takewhile(bool, outward))))


def _without_collector(builtin: Callable[[], Any]) -> Any:
    if not gc.isenabled():
        return builtin()
    # No variable may hold the result. It can have this very frame in it, and that cycle would keep
    # every thread's locals alive: the user's tensors, and our batches of text.
    return list(map(methodcaller("__call__"), (gc.disable, builtin, gc.enable)))[1]
