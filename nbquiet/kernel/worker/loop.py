"""One step of the worker: it drains the queue, does a job, and sees to whatever time has made due.

After any exception it writes out what is pending, gives one notice, and steps aside for the rest of
the cell.
"""

from __future__ import annotations

import gc
import math
from contextlib import suppress
from operator import attrgetter

from nbquiet.core.line_labels import STDERR
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.any_thread.worker_handle import Job
from nbquiet.kernel.any_thread.write_queue import (
    FIELDS,
    ROOM,
    Unsent,
    WriteMode,
    WriteQueue,
    Writes,
)
from nbquiet.kernel.worker.cell import TICK
from nbquiet.kernel.worker.router import Router
from nbquiet.unpatched import time

_IN_A_STEP = 50_000
_SLACK = 100  # Between steps, the worker and the I/O thread make fewer objects than this.
_OWN_ENDING = 37  # A raised threshold ends in these digits, which a user would hardly choose.
_DOZE_AFTER = 0.2  # After so many seconds without text, the worker sleeps until it is woken.
# After so many writes that were sure to fold, it looks again only after so many seconds.
_MANY_WRITES, _IN_A_FLOOD = 200, 0.2
_UNTIL_COLLECTED = 1.0  # It looks this often whether the collector may have its threshold back.


class Collector:
    """Keeps the worker from starting the garbage collector, which runs the user's finalizers.

    sqlite and others refuse a finalizer on a strange thread. So the collector's threshold is raised for
    each step, and a collection that has come due by then is left to the user's threads. The threshold
    stays within what programs choose for themselves, so it is harmless if one of them keeps it.
    """

    def __init__(self) -> None:
        self._usual = gc.get_threshold()[0]
        self._is_held = False
        self._raised: set[int] = set()  # No thread takes one of these for the user's threshold.

    @property
    def is_due(self) -> bool:
        return gc.isenabled() and 0 < self._usual < gc.get_count()[0]

    def hold(self) -> None:
        self._is_held = True
        self._set_threshold(_IN_A_STEP)

    def hand_over(self) -> None:
        """Let the user's next few objects start a collection that is due, or nearly so."""
        self._is_held = False
        self._set_threshold(min(gc.get_count()[0] + _SLACK, _IN_A_STEP))

    def release(self) -> None:
        self._set_threshold(0)

    def run_if_due(self) -> None:
        """Collect on this thread, as the usual threshold would have by now."""
        if self.is_due:
            self.release()
            _AnyObject()  # A step may begin or end while the finalizers run.
            self._set_threshold(_IN_A_STEP * self._is_held)

    def _set_threshold(self, least: int) -> None:
        if (current := gc.get_threshold()[0]) not in self._raised:
            self._usual = current
        if 0 < self._usual < least:
            self._raised.add(raised := least - least % 100 + 100 + _OWN_ENDING)
            gc.set_threshold(raised)
        else:
            gc.set_threshold(self._usual)


class _AnyObject:
    pass


class Loop:
    def __init__(self, queue: WriteQueue, router: Router, frontend: Frontend) -> None:
        self._queue, self._router, self._frontend = queue, router, frontend
        self._next_tick = self._last_text = 0.0
        self.collector = Collector()

    def step(self, job: Job | None) -> float | None:
        """Returns the seconds until the next step, or None to wait until the worker is woken."""
        queue, delay = self._queue, math.inf
        queue.sure_to_fold.clear()
        is_in_flood = queue.written_ahead > FIELDS * _MANY_WRITES
        try:
            now = time.monotonic()
            if queue.fields:
                self._last_text, queue.is_worker_dozing = now, False
            self._drain(now)
            if job:
                job()
            timed = now >= self._next_tick
            if timed:
                self._next_tick = now + TICK
            delay = self._router.tick(now, timed=timed)
            if now - self._last_text > _DOZE_AFTER:
                # With no room left, the next write wakes the worker.
                queue.is_worker_dozing, queue.room = True, -1
        except BaseException as error:
            self.fall_back(error)
        self.collector.hand_over()
        if self.collector.is_due:
            queue.room, delay = -1, min(delay, _UNTIL_COLLECTED)  # The next write sees to it.
        if queue.fields or not queue.is_worker_dozing:
            delay = min(delay, TICK)
        return None if delay == math.inf else max(delay, _IN_A_FLOOD if is_in_flood else 0.001)

    def fall_back(self, error: BaseException) -> None:
        queue = self._queue
        notice, queue.has_faulted = "" if queue.has_faulted else _notice(error), True
        unsent = self._pending()
        latest = max(self._router.executions.all(), key=attrgetter("running", "last_output"))
        self._frontend.send_unfolded([Writes(STDERR, notice, latest.header), *unsent])
        queue.switch(WriteMode.DIRECT)
        self._frontend.send_unfolded(self._pending())  # More was queued in the meantime.

    def _pending(self) -> list[Unsent]:
        unsent = self._queue.take_all()
        with suppress(Exception):
            unsent = [*self._router.salvage(time.monotonic()), *unsent]
        return unsent

    def _drain(self, now: float) -> None:
        queue = self._queue
        ahead = queue.written_ahead
        queue.written_ahead = 0
        queue.is_worker_woken = False
        if not queue.is_worker_dozing:
            queue.room = ROOM
        for size, is_written_ahead in ((ahead, True), (len(queue.fields) - ahead, False)):
            if size:
                self._router.accept(queue.peek(size))
                del queue.fields[:size]
                self._router.route(now, written_ahead=is_written_ahead)


def _notice(error: BaseException) -> str:
    cause = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
    return (
        f"nbquiet hit a fault of its own ({cause}). The rest of this cell's output is not folded.\n"
    )
