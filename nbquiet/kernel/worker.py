"""The thread that does all the folding, and the way other threads wait for it."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from traceback import walk_stack, walk_tb
from typing import Any

Job = Callable[[], Any]
_GLANCE = 0.05  # seconds between checks that the worker is not waiting for the waiter
_PATIENCE = 120.0


class Worker:
    """Runs `step(job)` for each job, and `step(None)` when the delay that it returned is over."""

    def __init__(self, step: Callable[[Job | None], float | None]) -> None:
        self._step = step
        # Unlike queue.Queue, this is safe to use from signal handlers and finalizers.
        self._jobs: SimpleQueue[tuple[Job | None, Any] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="nbquiet", daemon=True)
        self._thread.pydev_do_not_trace = self._thread.is_pydev_daemon_thread = True  # type: ignore[attr-defined]
        self._thread.start()
        self.ident = self._thread.ident

    def wake(self) -> None:
        self._jobs.put((None, None))

    def call(self, job: Job) -> bool:
        """Run `job` after all queued text, and say whether it was done by the time this returns."""
        if threading.get_ident() == self.ident:  # a finalizer wrote something
            self._jobs.put((job, None))
            return False
        done = threading.Lock()
        done.acquire()
        self._jobs.put((job, done))
        deadline = time.monotonic() + _PATIENCE
        while not done.acquire(timeout=_GLANCE):
            if self._is_stuck() or time.monotonic() > deadline:
                return False
        return True

    def stop(self) -> None:
        self._jobs.put(None)
        if threading.get_ident() != self.ident:
            self._thread.join(5)

    def _run(self) -> None:
        delay = None
        while True:
            try:
                item = self._jobs.get(timeout=delay)
            except Empty:
                item = None, None
            if item is None:
                return
            job, done = item
            try:
                delay = self._step(job)
            finally:
                if done:
                    done.release()
            del item, job

    def _is_stuck(self) -> bool:
        """The collector runs finalizers in any thread, and one may want a lock that the waiter holds."""
        frame = sys._current_frames().get(self.ident or 0)
        if frame is None:
            return True
        return any(
            each.f_code.co_name == "__del__"
            or each.f_globals.get("__name__") in ("logging", "weakref")
            for each, _ in walk_stack(frame)
        )


def came_from_signal(error: BaseException) -> bool:
    """Whether one of the user's signal handlers raised `error` while our code happened to run."""
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    codes = {getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers}
    return any(frame.f_code in codes for frame, _ in walk_tb(error.__traceback__))
