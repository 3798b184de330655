"""Folds repetitive notebook output into a live counter, and loses none of it.

%load_ext nbquiet
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nbquiet.run import Group, Run, fold
from nbquiet.run_catalog import CATALOG as _CATALOG

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__version__ = "0.1.0"
__all__ = ["Group", "Run", "fold", "last", "quiet", "runs"]


def last() -> Run:
    """This kernel's latest run that has a journal.

    Before there is one, the latest run from the same folder that a crash or a restart cut
    short. Raises `LookupError` if there is neither.
    """
    return _CATALOG.last()


def runs() -> list[Run]:
    """All stored runs, oldest first."""
    return _CATALOG.runs()


@contextmanager
def quiet() -> Iterator[None]:
    """Fold in strict mode for part of a cell. Outside IPython it does nothing."""
    from nbquiet.kernel.cell_thread.loading import strictly

    with strictly():
        yield


def load_ipython_extension(shell: InteractiveShell) -> None:
    from nbquiet.kernel.cell_thread.loading import load

    load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from nbquiet.kernel.cell_thread.loading import unload

    unload()
