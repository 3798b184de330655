"""How a cell has ended.

IPython calls it a success even if `%run`, `!cmd` or a `repr` failed. And an interrupt often lands in a
hook, so nbquiet's frames are taken out of the user's tracebacks.
"""

from __future__ import annotations

import asyncio
import builtins
import re
import signal
import sys
from collections.abc import Callable
from types import FrameType, MethodType, TracebackType
from typing import Any

from nbquiet.core.summary import State
from nbquiet.kernel.any_thread.compat import Undo, override

_STOPPED = (-signal.SIGINT, 128 + signal.SIGINT)  # An interrupted command has such an exit code.
_WRAPPING_MAGICS = re.compile(r"\A(?:\s*%%(?:quiet|time|capture)\b.*\n)+")
_COMMAND = re.compile(
    r"(?m)^([ \t]*)get_ipython\(\)\.(?:system\(|run_line_magic\('(?:pip|uv|conda|(?:micro)?mamba)')"
)
_WORST_FIRST = (State.INTERRUPTED, State.FAILED, State.ENDED, State.FINISHED)
_HOOKS = "nbquiet.kernel."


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


def hide_own_frames(
    shell: Any, on_traceback: Callable[[BaseException | None, FrameType], None]
) -> Undo:
    """`on_traceback` hears of each error that is shown, and of the frame that shows it."""
    stock = shell.showtraceback

    def showtraceback(_: Any, *args: Any, **kwargs: Any) -> Any:
        _, error, traceback = sys.exc_info()
        on_traceback(error, sys._getframe(1))
        _unlink(traceback)
        _clean_chain(error)
        return stock(*args, **kwargs)

    return override(shell, "showtraceback", MethodType(showtraceback, shell))


def _clean_chain(first: BaseException | None) -> None:
    """Clean an error, those that led to it, and those of its group."""
    due, seen = [first], set()
    while due:
        if not isinstance(error := due.pop(), BaseException) or id(error) in seen:
            continue
        seen.add(id(error))
        while error.__context__ is not None and _was_caught_by_a_hook(error.__context__):
            error.__context__ = error.__context__.__context__
        _unlink(error.__traceback__)
        due += error.__cause__, error.__context__
        if isinstance(error, getattr(builtins, "BaseExceptionGroup", ())):  # It is new in 3.11.
            due += error.exceptions  # type: ignore[attr-defined]


def _was_caught_by_a_hook(error: BaseException) -> bool:
    """The stock kernel would not have such an error in its chain at all."""
    traceback = error.__traceback__
    return traceback is not None and _module_of(traceback).startswith(_HOOKS)


def _module_of(entry: TracebackType) -> str:
    return str(entry.tb_frame.f_globals.get("__name__"))


def _unlink(kept: TracebackType | None) -> None:
    """What a hook has called goes too, up to any code that is neither nbquiet's nor Python's."""
    is_inside = False
    while kept and (entry := kept.tb_next):
        module = _module_of(entry)
        is_below = module.partition(".")[0] in {"nbquiet", *sys.stdlib_module_names}
        if is_inside := module.startswith(_HOOKS) or (is_inside and is_below):
            kept.tb_next = entry.tb_next
        else:
            kept = entry
