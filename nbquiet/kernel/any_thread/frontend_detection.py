"""Tells which front end sent a request. Only some can have a widget that nobody asked for."""

from __future__ import annotations

import enum
import re
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote, urlsplit

from nbquiet.text.terminal import encode
from nbquiet.unpatched import os

_VS_CODE = "vscode-notebook-cell:"
_KERNEL = os.urandom(8).hex()


class Host(enum.Enum):
    LAB = enum.auto()  # Notebook 7 counts as JupyterLab.
    VS_CODE = enum.auto()  # A hidden widget can hang Run All in VS Code.
    COLAB = enum.auto()  # Notebooks that Colab saved with a widget have failed to render on GitHub.
    CONSOLE = enum.auto()  # The classic Notebook counts as a console.
    OTHER = enum.auto()  # Headless runs and Voila are among the others.

    @property
    def has_page(self) -> bool:
        """Whether it is sure to show display updates."""
        return self not in (Host.CONSOLE, Host.OTHER)

    @property
    def is_shared(self) -> bool:
        """Whether other tabs may follow the cell. They put each updated output last, until a clear."""
        return self is Host.LAB and _has_collaboration()


@cache
def _has_collaboration() -> bool:
    return find_spec("jupyter_server_ydoc") is not None


def cell_id_of(request: dict[str, Any]) -> str:
    metadata = request.get("metadata") or {}
    return str(metadata.get("cellId") or (metadata.get("colab") or {}).get("cell_id") or "")


def notebook_of(cell_id: str) -> str:
    """The notebook's path, where the host tells it."""
    if cell_id.startswith(_VS_CODE):
        return unquote(urlsplit(cell_id).path)
    return os.environ.get("JPY_SESSION_NAME", "") if cell_id else ""


def names_of_cell(cell_id: str, source: str) -> list[str]:
    """Two runs are of the same cell if they share one of these. In doubt they share none.

    A copied notebook keeps its cells' ids. VS Code numbers its cells anew when it opens a notebook.
    """
    if not cell_id:
        return []
    shape = sha256(encode(without_numbers(source))).hexdigest() if _VS_CODE in cell_id else ""
    indexes = [_KERNEL, *([f"{notebook} {shape}"] if (notebook := notebook_of(cell_id)) else [])]
    return [f"{index} {cell_id}" for index in indexes]


def without_numbers(source: str) -> str:
    return re.sub(r"[\d_.]+", "", source)


def host_of(shell: Any, request: dict[str, Any]) -> Host:
    cell_id = cell_id_of(request)
    if cell_id.startswith(_VS_CODE):  # VS Code can run Colab's kernel too.
        return Host.VS_CODE
    if is_colab(shell):
        return Host.COLAB
    is_attended = (request.get("content") or {}).get("allow_stdin")
    return Host.OTHER if not is_attended else Host.LAB if cell_id else Host.CONSOLE


def runs_cells_without_history() -> bool:
    """Whether Voila or nbval runs this kernel. Their cells store none, like a front end's queries."""
    is_nbval = ".ipynb::" in os.environ.get("PYTEST_CURRENT_TEST", "")
    return is_nbval or os.environ.get("SERVER_SOFTWARE", "").startswith("voila")


def is_colab(shell: Any) -> bool:
    """Whether the shell is Colab's. Kaggle can import `google.colab` too, so its class decides."""
    return any(cls.__module__.startswith("google.colab") for cls in type(shell).__mro__)
