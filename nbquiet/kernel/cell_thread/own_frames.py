"""Takes nbquiet's frames out of the user's tracebacks. An interrupt often lands in a hook."""

from __future__ import annotations

import sys
from types import TracebackType
from typing import Any

from nbquiet.kernel.any_thread.compat import Undo, override


def hide_own_frames(shell: Any) -> Undo:
    stock = shell.showtraceback

    def showtraceback(*args: Any, **kwargs: Any) -> Any:
        _, error, traceback = sys.exc_info()
        _unlink(traceback)
        seen = set()
        while error and id(error) not in seen:
            seen.add(id(error))
            _unlink(error.__traceback__)
            error = error.__cause__ or error.__context__
        return stock(*args, **kwargs)

    return override(shell, "showtraceback", showtraceback)


def _unlink(kept: TracebackType | None) -> None:
    """What a hook has called goes too, up to any code that is neither nbquiet's nor Python's."""
    is_inside = False
    while kept and (entry := kept.tb_next):
        module = str(entry.tb_frame.f_globals.get("__name__"))
        is_below = module.partition(".")[0] in {"nbquiet", *sys.stdlib_module_names}
        if is_inside := module.startswith("nbquiet.kernel.") or (is_inside and is_below):
            kept.tb_next = entry.tb_next
        else:
            kept = entry
