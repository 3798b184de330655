"""Tells which front end sent a request. Only some can have a widget that nobody asked for."""

from __future__ import annotations

import enum
import os
from typing import Any


class Host(enum.Enum):
    LAB = enum.auto()  # or Notebook 7
    VS_CODE = enum.auto()  # a hidden widget can hang Run All there
    COLAB = enum.auto()  # notebooks saved there with a widget have failed to render on GitHub
    CONSOLE = enum.auto()  # or the classic Notebook
    OTHER = enum.auto()  # a headless run, or Voila

    @property
    def has_page(self) -> bool:
        """Whether it is sure to show display updates."""
        return self not in (Host.CONSOLE, Host.OTHER)


def cell_id_of(request: dict[str, Any]) -> str:
    return str((request.get("metadata") or {}).get("cellId") or "")


def host_of(shell: Any, request: dict[str, Any]) -> Host:
    if is_colab(shell):
        return Host.COLAB
    cell_id = cell_id_of(request)
    if cell_id.startswith("vscode-notebook-cell:"):
        return Host.VS_CODE
    is_attended = (request.get("content") or {}).get("allow_stdin")
    return Host.OTHER if not is_attended else Host.LAB if cell_id else Host.CONSOLE


def is_voila() -> bool:
    """Its cells store no history, which elsewhere marks a front end's own query."""
    return os.environ.get("SERVER_SOFTWARE", "").startswith("voila")


def is_colab(shell: Any) -> bool:
    """By the shell's class, since `google.colab` can be imported on Kaggle too."""
    return any(cls.__module__.startswith("google.colab") for cls in type(shell).__mro__)
