"""The thread that does all the folding, and the way other threads wait for it."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from traceback import walk_stack, walk_tb
from types import FrameType
from typing import Any

Job = Callable[[], Any]
_GLANCE = 0.02  # seconds between checks that the worker is not waiting for the waiter
_MOST_GLANCES = 6000


class Worker:
    """Runs `step(job)` for each job, and `step(None)` when the delay that it returned is over.

    It holds `lock` during a step. Another thread may try for the lock, but never wait for it.
    """

    def __init__(self, step: Callable[[Job | None], float | None]) -> None:
        self._step = step
        self.lock: Any = threading.RLock()
        self.busy = False
        # Unlike queue.Queue, this is safe to use from signal handlers and finalizers.
        self._jobs: SimpleQueue[tuple[Job | None, Any] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="nbquiet", daemon=True)
        vars(self._thread).update(pydev_do_not_trace=True, is_pydev_daemon_thread=True)
        self._thread.start()
        self.ident = self._thread.ident

    def wake(self) -> None:
        self._jobs.put((None, None))

    def call(self, job: Job) -> bool:
        """Run `job` after all queued text, and say whether it was done by the time this returns."""
        # A signal handler or a finalizer may run in the very thread that holds the lock.
        is_inside = self.lock._is_owned() or threading.get_ident() == self.ident
        if is_inside or (self.busy and (self._is_stuck() or _waits_twice())):
            self._jobs.put((job, None))
            return False
        done = threading.Lock()
        done.acquire()
        self._jobs.put((job, done))
        for _ in range(_MOST_GLANCES):
            if done.acquire(timeout=_GLANCE):
                return True
            if self._is_stuck():
                break
        return False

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
            with (
                self.lock,
                suppress(BaseException),
            ):  # if this thread ended, text would pile up unseen
                self.busy = True
                delay = self._step(job)
            self.busy = False
            if done:
                done.release()
            del item, job

    def _is_stuck(self) -> bool:
        """The collector runs finalizers in any thread, and one may want a lock that the waiter holds."""
        frame = sys._current_frames().get(self.ident or 0)
        return frame is None or any(
            each.f_code.co_name == "__del__"
            or each.f_globals.get("__name__") in ("logging", "weakref")
            for each, _ in walk_stack(frame)
        )


def _waits_twice() -> bool:
    """Whether signal handlers are piling up in this thread, each waiting inside the last."""
    frames = walk_stack(sys._getframe())
    return sum(frame.f_code is Worker.call.__code__ for frame, _ in frames) > 2


def is_the_users(error: BaseException) -> bool:
    """Whether `error` only passed through our code: a signal handler or a timeout raised it there."""
    if not error.args and not isinstance(error, AssertionError | MemoryError | StopIteration):
        return True  # PyThreadState_SetAsyncExc can give no arguments
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    codes = {getattr(handler, "__code__", None) for handler in handlers}
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    return any(frame.f_code in codes or _was_given_a_frame(frame) for frame in frames[1:])


def _was_given_a_frame(frame: FrameType) -> bool:
    """A signal handler is, even one that has since taken itself off."""
    if frame.f_globals.get("__name__") == __name__:
        return False
    values = list(frame.f_locals.values())
    values += [item for value in values if type(value) is tuple for item in value]
    return any(isinstance(value, FrameType) for value in values)
