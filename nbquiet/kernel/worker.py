"""The thread that does all the folding."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from traceback import walk_tb
from types import FrameType
from typing import Any

from .waiting import may_wait_for, wait_for

Job = Callable[[], Any]


class Worker:
    """Runs `step(job)` for each job, and `step(None)` when the delay that it returned is over.

    It holds `lock` during a step. Another thread may try for the lock, but never wait for it.
    """

    def __init__(self, step: Callable[[Job | None], float | None]) -> None:
        self._step = step
        self.lock: Any = threading.RLock()
        self.busy = False
        # Unlike queue.Queue, this is safe to use from signal handlers and finalizers.
        self._jobs: SimpleQueue[tuple[Job | None, Job | None] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="nbquiet", daemon=True)
        vars(self._thread).update(pydev_do_not_trace=True, is_pydev_daemon_thread=True)
        self._thread.start()
        self.ident = self._thread.ident or 0

    def wake(self) -> None:
        self._jobs.put((None, None))

    def call(self, job: Job) -> bool:
        """Run `job` after all queued text, and say whether it was done by the time this returns."""
        # A signal handler or a finalizer may run in the very thread that holds the lock.
        is_inside = self.lock._is_owned() or threading.get_ident() == self.ident
        is_behind = self.busy or not self._jobs.empty()
        if is_inside or (is_behind and not may_wait_for(self.ident)):
            self._jobs.put((job, None))
            return False
        return wait_for(self.ident, lambda done: self._jobs.put((job, done)))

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
            # If this thread ended, text would pile up unseen.
            with self.lock, suppress(BaseException):
                self.busy = True
                delay = self._step(job)
            self.busy = False
            if done:
                done()
            del item, job, done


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
    if frame.f_globals.get("__package__") == __package__:  # some of these look at frames
        return False
    values = list(frame.f_locals.values())
    values += [item for value in values if type(value) is tuple for item in value]
    return any(isinstance(value, FrameType) for value in values)
