"""Asks a disk for something without waiting long. A network folder can take any time to answer."""

from __future__ import annotations

import _thread
import errno
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")

# Each thread that is waiting for a disk has the thread that asks for it here.
askers: dict[int, int] = {}


def call_with_timeout(seconds: float, ask: Callable[[], T]) -> T:
    """What `ask` returns or raises, or else a `TimeoutError`. It then goes on by itself."""
    answer: Future[T] = Future()

    def work() -> None:
        try:
            answer.set_result(ask())
        except Exception as error:
            answer.set_exception(error)

    # `Thread.start` would wait for the new thread without a limit, and a finalizer can block that.
    askers[_thread.get_ident()] = _thread.start_new_thread(work, ())
    try:
        if not wait([answer], seconds).done:
            raise TimeoutError(errno.ETIMEDOUT, "its folder does not answer")
        return answer.result()
    finally:
        askers.pop(_thread.get_ident(), None)
