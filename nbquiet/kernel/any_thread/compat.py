"""Tells which front end sent a request, and names each version's and host's peculiarity.

All that is private is checked for first.
"""

from __future__ import annotations

import enum
import re
import select
import signal
import sys
import threading
from _thread import interrupt_main
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from types import MethodType
from typing import Any
from urllib.parse import unquote, urlsplit

from nbquiet.text.terminal import encode
from nbquiet.unpatched import os, time

_VS_CODE = "vscode-notebook-cell:"
_KERNEL = os.urandom(8).hex()
Undo = Callable[[], None]
_MISSING = object()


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
    """JupyterLab 3.6 always brings jupyter_server_ydoc, so that package proves nothing."""
    return any(map(find_spec, ("jupyter_collaboration", "jupyter_docprovider")))


def cell_id_of(request: dict[str, Any]) -> str:
    metadata = request.get("metadata") or {}
    return str(metadata.get("cellId") or (metadata.get("colab") or {}).get("cell_id") or "")


def notebook_of(cell_id: str) -> str:
    """The notebook's path, where the host tells it."""
    if cell_id.startswith(_VS_CODE):
        return re.sub("^/(?=[A-Za-z]:)", "", unquote(urlsplit(cell_id).path))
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
    # VS Code can run Colab's kernel too. A cell's own metadata may replace the id that it sends.
    if cell_id.startswith(_VS_CODE) or (cell_id and "__vsc_ipynb_file__" in shell.user_ns):
        return Host.VS_CODE
    if is_colab(shell):
        return Host.COLAB
    is_attended = (request.get("content") or {}).get("allow_stdin")
    return Host.OTHER if not is_attended else Host.LAB if cell_id else Host.CONSOLE


def interrupt(thread: int, *, with_children: bool = True) -> None:
    """Do what the Stop button does, if it would reach this thread."""
    if thread != threading.main_thread().ident:
        return
    if sys.platform == "win32":
        interrupt_main()
    else:
        kill = os.killpg if with_children and os.getpgrp() == os.getpid() else os.kill
        kill(os.getpid(), signal.SIGINT)


def runs_cells_without_history() -> bool:
    """Whether Voila or nbval runs this kernel. Their cells store none, like a front end's queries."""
    is_nbval = ".ipynb::" in os.environ.get("PYTEST_CURRENT_TEST", "")
    return is_nbval or os.environ.get("SERVER_SOFTWARE", "").startswith("voila")


def is_colab(shell: Any) -> bool:
    """Whether the shell is Colab's. Kaggle can import `google.colab` too, so its class decides."""
    return any(cls.__module__.startswith("google.colab") for cls in type(shell).__mro__)


def override(owner: Any, name: str, value: Any, previous: Any = _MISSING) -> Undo:
    """Set an attribute on one object. Undoing leaves whatever someone has put on top of it."""
    previous = vars(owner).get(name) if previous is _MISSING else previous
    setattr(owner, name, value)

    def undo() -> None:
        if vars(owner).get(name) is value:
            if previous is None:
                delattr(owner, name)
            else:
                setattr(owner, name, previous)

    return undo


def foreign_method(stream: Any, name: str) -> Any:
    """What another tool, such as a run tracker, has put in place of a stream's method."""
    method = vars(stream).get(name)
    while getattr(method, "__qualname__", "").startswith("InteractiveShell._tee."):
        cells = dict(zip(method.__code__.co_freevars, method.__closure__, strict=True))
        method = cells["original_write"].cell_contents if "original_write" in cells else None
    is_retired = getattr(method, "is_retired", lambda: False)()
    return None if is_retired or is_stock_method(stream, name, method) else method


def is_stock_method(stream: Any, name: str, method: Any) -> bool:
    """Whether `method` is the class's own, which IPython 9 sets on the stream after each cell."""
    stock = getattr(type(stream), name, None)
    return hasattr(stock, "__get__") and bool(method == stock.__get__(stream))  # type: ignore[union-attr]


def bypass_tee(shell: Any) -> Undo:
    """IPython 9 wraps `write` in every cell to keep all text, a flood included, in memory."""
    if not hasattr(shell, "_tee"):
        return lambda: None
    return override(shell, "_tee", MethodType(lambda _, channel: nullcontext(), shell))


def add_to_history(shell: Any, count: int, name: str, text: str) -> None:
    """Give IPython 9's `%notebook` the shown text, as its `_tee` would have."""
    history = getattr(shell.history_manager, "outputs", None)
    entry_class = getattr(sys.modules.get("IPython.core.history"), "HistoryOutput", None)
    if history is None or entry_class is None or not hasattr(shell, "_tee"):
        return
    kind, outputs = "out_stream" if name == "stdout" else "err_stream", history[count]
    if not outputs or outputs[-1].output_type != kind:
        outputs.append(entry_class(output_type=kind, bundle={"stream": []}))
    outputs[-1].bundle["stream"].append(text)


def clear_history(shell: Any, count: int) -> None:
    """Take the text that a redraw erases out of IPython 9's history too."""
    if outputs := getattr(shell.history_manager, "outputs", {}).get(count):
        outputs[:] = [entry for entry in outputs if not entry.output_type.endswith("_stream")]


def execution_count(shell: Any, info: Any) -> int:
    """A cell's number, asked in `pre_run_cell`. Late IPython 9 has already counted it."""
    raw_inputs = getattr(shell.history_manager, "input_hist_raw", None)
    counted = (
        info.store_history and raw_inputs is not None and shell.execution_count > len(raw_inputs)
    )
    return int(shell.execution_count - bool(counted))


def header_in_context(stream: Any) -> Callable[[None], Any] | None:
    """Since ipykernel 6.29: gives what `parent_header` looks at first, in a fifth of the time."""
    variable = getattr(stream, "_parent_header", None)
    return variable.get if isinstance(variable, ContextVar) else None


@contextmanager
def writing_to(stream: Any, header: dict[str, Any]) -> Iterator[None]:
    """Have a stock `write` go to this parent. ipykernel 6.29 and later go by the writing thread."""
    variable = getattr(stream, "_parent_header", None)
    token = variable.set(header) if isinstance(variable, ContextVar) and header else None
    try:
        yield
    finally:
        if variable and token:
            variable.reset(token)


def detach_thread(stream: Any) -> None:
    """ipykernel 6.29 to 6.31 tie a thread to the cell that started it. This one serves every cell."""
    for name in ("_thread_to_parent_header", "_thread_to_parent"):
        getattr(stream, name, {}).pop(threading.get_ident(), None)


def await_descriptor_text(stream: Any) -> None:
    """Let text that is already in ipykernel's pipe reach the cell before it ends."""
    if (descriptor := getattr(stream, "_fid", None)) is not None:
        deadline = time.monotonic() + 0.25
        with suppress(OSError, ValueError):
            while select.select([descriptor], [], [], 0)[0] and time.monotonic() < deadline:
                time.sleep(0.002)


def listen_on_control(kernel: Any, kind: str, hear: Callable[[dict[str, Any]], None]) -> Undo:
    """Only the control channel reaches a kernel that is busy."""

    async def handle(stream: object, identities: object, message: dict[str, Any]) -> None:
        hear(message["content"])

    handlers = getattr(kernel, "control_handlers", {})
    handlers[kind] = handle
    return lambda: handlers.pop(kind, None)


@dataclass
class DeafComm:
    """Stands among a kernel's comms, and takes what a page sends there. No page asks for its target."""

    comm_id: str
    target_name = "nbquiet"

    def handle_msg(self, message: object) -> None:
        pass

    handle_close = handle_msg


def comms_of_kernel() -> dict[str, Any]:
    from IPython.core.getipython import get_ipython

    kernel = getattr(get_ipython(), "kernel", None)
    return getattr(getattr(kernel, "comm_manager", None), "comms", {})
