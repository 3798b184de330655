"""Each version's and host's peculiarity, by name. All that is private is checked for first."""

from __future__ import annotations

import json
import select
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

Undo = Callable[[], None]
_MISSING = object()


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


def is_colab(shell: Any) -> bool:
    """By the shell's class, since `google.colab` can be imported on Kaggle too."""
    return any(cls.__module__.startswith("google.colab") for cls in type(shell).__mro__)


def foreign_method(stream: Any, name: str) -> Any:
    """What another tool, such as a run tracker, has put in place of a stream's method."""
    method = vars(stream).get(name)
    if getattr(method, "__qualname__", "").startswith("InteractiveShell._tee."):
        cells = dict(zip(method.__code__.co_freevars, method.__closure__, strict=True))
        method = cells["original_write"].cell_contents if "original_write" in cells else None
    is_stock = getattr(method, "__self__", None) is stream
    return None if is_stock or getattr(method, "is_retired", lambda: False)() else method


def bypass_tee(shell: Any) -> Undo:
    """IPython 9 wraps `write` in every cell to keep all text, a flood included, in memory."""
    if not hasattr(shell, "_tee"):
        return lambda: None
    return override(shell, "_tee", lambda channel: nullcontext())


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


def execution_count(shell: Any, info: Any) -> int:
    """A cell's number, asked in `pre_run_cell`. Late IPython 9 has already counted it."""
    raw_inputs = getattr(shell.history_manager, "input_hist_raw", None)
    counted = (
        info.store_history and raw_inputs is not None and shell.execution_count > len(raw_inputs)
    )
    return int(shell.execution_count - bool(counted))


def divert_forked_output(
    stream: Any, receive: Callable[[str, dict[str, Any], str, str], bool]
) -> Undo:
    """Offer `receive(name, parent, child, text)` the text that forked children send by pipe."""
    thread = getattr(stream, "pub_thread", None)
    pipe, stock = getattr(thread, "_pipe_in", None), getattr(thread, "_handle_pipe_msg", None)
    if thread is None or pipe is None or stock is None:
        return lambda: None

    def handle(frames: list[bytes]) -> None:
        with suppress(Exception):  # whatever cannot be understood goes the stock way
            header, parent, _, content = (f.decode("utf-8", "replace") for f in frames[-4:])
            if frames[0] == thread._pipe_uuid and '"stream"' in header:
                about, said = json.loads(header), json.loads(content)
                child = about["msg_id"].rpartition("_")[0]  # ends in the child's process id
                if about["msg_type"] == "stream" and receive(
                    said["name"], json.loads(parent), child, said["text"]
                ):
                    return
        stock(frames)

    thread.schedule(lambda: pipe.on_recv(handle))
    return lambda: thread.schedule(lambda: pipe.on_recv(stock)) if not pipe.closed() else None


def await_other_writers(stream: Any, *, forked: bool) -> None:
    """Let text that is already in ipykernel's pipes reach the cell before it ends."""
    pipe = getattr(getattr(stream, "pub_thread", None), "_pipe_in", None)
    if forked and pipe is not None:
        stream.pub_thread.schedule(pipe.flush)
        type(stream).flush(stream)
    if (descriptor := getattr(stream, "_fid", None)) is not None:
        deadline = time.monotonic() + 0.25
        with suppress(OSError, ValueError):
            while select.select([descriptor], [], [], 0)[0] and time.monotonic() < deadline:
                time.sleep(0.002)
