"""Tells how a cell has ended. IPython calls it a success even if `%run`, `!cmd` or a `repr` failed."""

from __future__ import annotations

import asyncio
import re
import signal
from types import FrameType
from typing import Any

from nbquiet.core.summary import State

_STOPPED = (-signal.SIGINT, 128 + signal.SIGINT)  # An interrupted command has such an exit code.
_WRAPPING_MAGICS = re.compile(r"\A(?:\s*%%(?:quiet|time|capture)\b.*\n)+")
_COMMAND = re.compile(
    r"(?m)^([ \t]*)get_ipython\(\)\.(?:system\(|run_line_magic\('(?:pip|uv|conda|(?:micro)?mamba)')"
)
_WORST_FIRST = (State.INTERRUPTED, State.FAILED, State.ENDED, State.FINISHED)


class OutcomeWatch:
    """It is made as its cell begins."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._earlier_exit_code = shell.user_ns.get("_exit_code")
        self._seen = {State.FINISHED}

    def note_traceback(self, error: BaseException | None, caller: FrameType) -> None:
        """Note that the code in `caller` shows an error.

        IPython does so for one that it has caught. Other code may have dealt with its error.
        """
        module = str(caller.f_globals.get("__name__"))
        if error is not None:  # `%tb` shows an earlier cell's error.
            self._seen.add(_state_after(error) if module.startswith("IPython.") else State.ENDED)

    def outcome(self, result: Any) -> State:
        if result is None:
            return State.ENDED
        if not result.success:
            return _state_after(result.error_in_exec)
        states = {*self._seen, self._of_commands(result.info.raw_cell)}
        return min(states, key=_WORST_FIRST.index)

    def _of_commands(self, source: str) -> State:
        """IPython keeps only the exit code of the last command, which may be an earlier cell's."""
        code = self._shell.user_ns.get("_exit_code")
        if type(code) is not int:
            return State.FINISHED
        indents = self._indents_of_commands(source)
        if code and ("" in indents or code != self._earlier_exit_code):
            return State.INTERRUPTED if code in _STOPPED else State.FAILED
        return State.FINISHED if indents in ([], [""]) else State.ENDED

    def _indents_of_commands(self, source: str) -> list[str]:
        """A command that is indented may have run many times, or not at all."""
        if "!" not in source and "%" not in source:
            return []
        transform = self._shell.input_transformer_manager.transform_cell
        return _COMMAND.findall(transform(_WRAPPING_MAGICS.sub("", source)))


def _state_after(error: BaseException | None) -> State:
    is_interrupt = isinstance(error, KeyboardInterrupt | asyncio.CancelledError)
    return State.INTERRUPTED if is_interrupt else State.FAILED
