"""Keeps the worker from starting the garbage collector, which runs the user's finalizers.

sqlite and others refuse a finalizer on a strange thread. So the collector's threshold is raised for
each step, and a collection that has come due by then is left to the user's threads. The threshold
stays within what programs choose for themselves, so it is harmless if one of them keeps it.
"""

from __future__ import annotations

import gc

_IN_A_STEP = 50_000
_SLACK = 100  # Between steps, the worker and the I/O thread make fewer objects than this.
_OWN_ENDING = 37  # A raised threshold ends in these digits, so no thread takes it for the user's.


class Collector:
    def __init__(self) -> None:
        self._usual = gc.get_threshold()[0]

    @property
    def is_due(self) -> bool:
        return gc.isenabled() and 0 < self._usual < gc.get_count()[0]

    def hold(self) -> None:
        self._set_threshold(_IN_A_STEP)

    def hand_over(self) -> None:
        """Let the user's next few objects start a collection that is due."""
        self._set_threshold(min(gc.get_count()[0] + _SLACK, _IN_A_STEP) if self.is_due else 0)

    def release(self) -> None:
        self._set_threshold(0)

    def run_if_due(self) -> None:
        """Collect on this thread, as the usual threshold would have by now."""
        if self.is_due:
            was_held = gc.get_threshold()[0] > _IN_A_STEP
            self.release()
            _AnyObject()
            self._set_threshold(_IN_A_STEP * was_held)

    def _set_threshold(self, least: int) -> None:
        if (current := gc.get_threshold()[0]) % 100 != _OWN_ENDING:
            self._usual = current
        is_raised = 0 < self._usual < least
        gc.set_threshold(least - least % 100 + 100 + _OWN_ENDING if is_raised else self._usual)


class _AnyObject:
    pass
