"""Asks a disk for something without waiting long. A network folder can take any time to answer."""

from __future__ import annotations

import errno
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def call_with_timeout(seconds: float, ask: Callable[[], T]) -> T:
    """What `ask` returns or raises, or else a `TimeoutError`. It then goes on by itself."""
    answer: Future[T] = Future()

    def work() -> None:
        try:
            answer.set_result(ask())
        except Exception as error:
            answer.set_exception(error)

    thread = threading.Thread(target=work, name="nbquiet disk", daemon=True)
    thread.start()
    thread.join(seconds)
    if not answer.done():
        raise TimeoutError(errno.ETIMEDOUT, "its folder does not answer")
    return answer.result()
