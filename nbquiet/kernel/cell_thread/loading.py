"""Loading and unloading. A load that fails undoes itself, and says why in one line."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from nbquiet.kernel.any_thread.frontend_channel import Unsupported
from nbquiet.kernel.cell_thread.extension import Extension
from nbquiet.kernel.cell_thread.magic_options import Options
from nbquiet.kernel.cell_thread.magics import add_magics
from nbquiet.unpatched import os

_extension: Extension | None = None
_magics = ExitStack()


def load(shell: Any) -> None:
    """Where nbquiet cannot work, `%%quiet` is still known, so that such cells run."""
    if _extension is None:
        _magics.close()
        _start(shell, None)
        add_magics(shell, _extension, _magics)


def unload() -> None:
    _magics.close()
    _stop()


@contextmanager
def strictly() -> Iterator[None]:
    """Fold strictly for a while, hooking in just for that time if the extension is not loaded."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    with ExitStack() as stack:
        if _extension:
            stack.enter_context(_extension.part_of_cell(Options()))
        elif shell is not None:
            stack.callback(_stop)
            _start(shell, Options())
        yield


def _start(shell: Any, options: Options | None) -> None:
    global _extension
    try:
        _extension = Extension(shell)
        _extension.install(options)
    except Exception as error:
        with suppress(Exception):
            _stop()
        cause = error if isinstance(error, Unsupported) else f"{type(error).__name__}: {error}"
        print(
            f"nbquiet is off, and output is left as it is: {cause}".partition("\n")[0],
            file=sys.stderr,
        )


def _stop() -> None:
    global _extension
    if _extension is not None:
        extension, _extension = _extension, None
        extension.uninstall()


def _after_fork(*, in_child: bool) -> None:
    if _extension and in_child:
        _extension.become_child()
    elif _extension:
        _extension.forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        after_in_child=partial(_after_fork, in_child=True),
        after_in_parent=partial(_after_fork, in_child=False),
    )
