"""Starts the worker thread, gives it jobs, and waits for them.

Interrupts and signal handlers run in the main thread, so they never leave the worker's step half done.
No wait outlasts an interrupt for long: the worker is left to fold its backlog and to end the cell.
If it then stands still, output goes the stock way until its step is over. A wait also ends if
the other thread is waiting for this one.
"""

from __future__ import annotations

import gc
import math
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import accumulate, repeat, takewhile
from operator import methodcaller
from traceback import walk_stack, walk_tb
from types import FrameType
from typing import Any, NamedTuple

from nbquiet.journal.disk import askers
from nbquiet.unpatched import time

_GLANCE = 0.02  # A waiter checks after so many seconds that the other thread is not waiting for it.
_LONGEST_WAIT = 120.0
_UNTIL_WOKEN = -1.0  # To a lock, this timeout means none.
_LONGEST_FINALIZER = 2.0  # A thread that stays in a finalizer for so many seconds counts as stuck.

# Each thread that was seen in a finalizer has its time here.
_finalizing_since: dict[int, float] = {}
Job = Callable[[], Any]
_PATIENCE = 10  # After an interrupt, a worker that moves gets so many more glances in all.
_MOVING = 0.1  # It moves if it has worked for a quarter of so many seconds.
_STALL = 1.5  # After an interrupt, it has stalled if it stands still for so many seconds.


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
    another thread can get in between them and find it off, unless an audit hook runs Python code.
    """
    if not gc.isenabled():
        return builtin()
    # No variable may hold the result. It can have this very frame in it, and that cycle would keep
    # every thread's locals alive: the user's tensors, and our batches of text.
    try:
        return list(map(methodcaller("__call__"), (gc.disable, builtin, gc.enable)))[1]
    except BaseException:
        gc.enable()
        raise


class _Task(NamedTuple):
    job: Job | None = None
    done: Job | None = None


_NO_TASK = _Task()


class Worker:
    """Runs `step(job)` for each job, and `step(None)` when the delay that it returned is over.

    It holds `lock` during a step. Another thread may try for the lock, but never wait for it.
    It calls `on_wake` before it makes any object, since one object can start the garbage collector.
    """

    def __init__(
        self, step: Callable[[Job | None], float | None], on_wake: Job, on_stall: Job
    ) -> None:
        self._step, self._on_wake, self._on_stall = step, on_wake, on_stall
        self.lock: Any = threading.RLock()
        self.busy = self._is_stopped = False
        self._is_interrupted = False  # The user has asked the running cell to stop.
        self._patience: float = _PATIENCE
        self._steps, self._left_behind_in, self._given_up_in = 0, -1, -1
        self._work = self._moved_at = -math.inf  # The worker had used so much processor time then.
        # A queue's wait would end in an exception, which is an object. Releasing the bell rings it.
        self._jobs: deque[_Task] = deque()
        self._bell = threading.Lock()
        self._bell.acquire()
        self._thread = threading.Thread(target=self._run, name="nbquiet", daemon=True)
        vars(self._thread).update(pydev_do_not_trace=True, is_pydev_daemon_thread=True)
        self._thread.start()
        self.ident = self._thread.ident or 0

    def wake(self, job: Job | None = None, done: Job | None = None) -> None:
        self._jobs.append(_Task(job, done))
        with suppress(RuntimeError):  # It is ringing already.
            self._bell.release()

    def call(self, job: Job) -> bool:
        """Run `job` after all queued text, and say whether it was done by the time this returns."""
        # A signal handler or a finalizer may run in the very thread that holds the lock.
        is_inside = self.lock._is_owned() or threading.get_ident() == self.ident
        is_behind = self.busy or self._jobs
        if is_inside or self.is_stalled or (is_behind and not may_wait_for(self.ident)):
            self.wake(job)
            return False
        try:
            return wait_for(self.ident, partial(self.wake, job), self._gives_up)
        except KeyboardInterrupt:
            self.note_interrupt()
            raise

    def begin_cell(self, *, shows_late_output: bool) -> None:
        """Where output after a cell's end would be lost, an interrupt does not cut a wait short."""
        self._is_interrupted, self._work = False, -math.inf
        self._patience = _PATIENCE if shows_late_output else math.inf

    def note_interrupt(self) -> None:
        self._is_interrupted = True

    @property
    def is_stalled(self) -> bool:
        """Whether it is still in a step in which it stood still. Nobody waits for that."""
        return self._given_up_in == self._steps

    def _gives_up(self) -> bool:
        if isinstance(sys.exc_info()[1], KeyboardInterrupt):
            self.note_interrupt()
        if not (self.busy and (self._is_interrupted or self._left_behind_in == self._steps)):
            return False
        still = self._seconds_still()
        self._patience -= self._is_interrupted
        if still > _STALL:
            self._given_up_in = self._steps
            self._on_stall()
        elif self._patience < 0 and still < _MOVING:
            self._left_behind_in = self._steps
            return True
        return self.is_stalled

    def _seconds_still(self) -> float:
        """Only some systems tell one thread's processor time to another, so all others' counts."""
        if abs((work := time.process_time() - time.thread_time()) - self._work) > _MOVING / 4:
            self._work, self._moved_at = work, time.monotonic()
        return time.monotonic() - self._moved_at

    def stop(self) -> None:
        self._is_stopped = True
        self.wake()
        if threading.get_ident() != self.ident and not self.is_stalled:
            self._thread.join(5)

    def _run(self) -> None:
        delay = _UNTIL_WOKEN
        while self._jobs or not self._is_stopped:
            self._bell.acquire(timeout=0 if self._jobs else delay)
            task = self._jobs.popleft() if self._jobs else _NO_TASK
            try:
                self._on_wake()
                with self.lock:
                    self.busy = True
                    delay = self._step(task.job) or _UNTIL_WOKEN
            except BaseException:
                pass  # If this thread ended, text would pile up unseen.
            self.busy, self._steps = False, self._steps + 1
            if task.done:
                task.done()
            del task


def may_be_the_users(error: BaseException) -> bool:
    """Whether `error` is from a signal handler, a timeout or a deep recursion, and no fault of ours."""
    if isinstance(error, RecursionError):
        return True
    if not error.args and not isinstance(error, AssertionError | MemoryError | StopIteration):
        return True  # An exception from PyThreadState_SetAsyncExc can have no arguments.
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    codes = {getattr(handler, "__code__", None) for handler in handlers}
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    return any(frame.f_code in codes or _was_given_a_frame(frame) for frame in frames[1:])


def _was_given_a_frame(frame: FrameType) -> bool:
    """Guess whether a frame is a signal handler's, which gets a frame as its argument.

    This also finds a handler that has since been uninstalled.
    """
    if str(frame.f_globals.get("__name__")).startswith("nbquiet."):  # Some of these look at frames.
        return False
    values = list(frame.f_locals.values())
    values += [item for value in values if type(value) is tuple for item in value]
    return any(isinstance(value, FrameType) for value in values)
