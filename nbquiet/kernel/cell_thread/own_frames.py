"""Takes nbquiet's frames out of the user's tracebacks. An interrupt often lands in a hook."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from types import FrameType, MethodType, TracebackType
from typing import Any

from nbquiet.kernel.any_thread.compat import Undo, override

_HOOKS = "nbquiet.kernel."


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
