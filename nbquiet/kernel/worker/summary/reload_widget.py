"""Lets a page that was reloaded in mid-run find its cell again, in JupyterLab and Notebook 7.

Such a page still gets every message, but no longer knows whose they are. A newly opened widget
does reach it, and gives static/summary/reload.js the kernel's connection. So a hidden one is opened every
few seconds, in place of the last. It exists only as messages.
"""

from __future__ import annotations

import math
from typing import Any

from nbquiet.kernel.any_thread.execution import Execution
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.worker.sending.output_sender import OutputSender
from nbquiet.kernel.worker.sending.sent_outputs import is_of_a_summary
from nbquiet.unpatched import json, os
from nbquiet.view.script_bundle import built_file, script

_FIRST, _SOON, _LATER = 1.0, 7.0, 45.0  # The widget is opened after so many seconds.
# One widget in so many brings the script. A tab that has run it keeps it through a reload.
_SCRIPT_EVERY = 8
_MOST_OUTPUT = 5000  # A widget carries at most this many characters of the cell's outputs.
_CLOSING = 800  # The message that closes a widget takes about so many bytes.
_MODEL = {
    "_model_module": "anywidget",
    "_model_module_version": "*",
    "_model_name": "AnyModel",
    "_view_module": None,
    "_view_name": None,
}


class ReloadWidget:
    def __init__(
        self, frontend: Frontend, execution: Execution, sender: OutputSender, run_id: str
    ) -> None:
        self._frontend = frontend
        self._execution = execution
        self._sender = sender
        self._run_id = run_id
        self._comm = ""
        self.count = 0
        self.due = math.inf

    def begin(self, now: float) -> None:
        if not self.count and self._execution.running:
            self.due = min(self.due, now + _FIRST)

    def reopen(self, now: float, *, is_soon: bool) -> int:
        """The next one `is_soon` or later. Returns the bytes that this one took."""
        earlier = self._comm
        self._comm, self.count = os.urandom(16).hex(), self.count + 1
        self.due = now + (_SOON if is_soon else _LATER)
        self._frontend.expect_close(self._comm)
        state = self.state(_MOST_OUTPUT)
        # The next update brings the snapshot, and a log must not become a widget's saved state.
        state["outputs"] = [
            {**output, "data": None} if is_of_a_summary(output) else output
            for output in state["outputs"]
        ]
        state["element"] = script().element
        if not self.count % _SCRIPT_EVERY:
            state["loader"] = script().loader
        data = {"state": {**_MODEL, "_esm": built_file("reload_widget.js"), "nbquiet": state}}
        content = {"comm_id": self._comm, "target_name": "jupyter.widget", "data": data}
        self._frontend.send("comm_open", content, self._execution.header, {"version": "2.1.0"})
        self._close(earlier)  # Without any widget, JupyterLab would delete its subshell for them.
        return len(json.dumps(content)) + _CLOSING

    def state(self, *most: int) -> dict[str, Any]:
        """What static/summary/reload.js needs to take up the cell."""
        execution, (outputs, is_whole) = self._execution, self._sender.sent.for_a_page(*most)
        return {
            "run": self._run_id,
            "request": execution.request,
            "session": execution.header.get("session"),
            "cell": execution.cell.cell_id,
            "count": execution.cell.number or None,
            "outputs": outputs,
            "whole": is_whole and execution.saw_all_output,
            "sent": self._sender.sent.messages,
        }

    def close(self) -> None:
        self._close(self._comm)
        self._comm, self.due = "", math.inf

    def say_busy(self) -> None:
        """Some JupyterLabs make a subshell for the first widget, and take its idle for the cell's."""
        if self._comm and self._execution.running:
            self._frontend.send("status", {"execution_state": "busy"}, self._execution.header)

    def _close(self, comm: str) -> None:
        if comm:
            self._frontend.send("comm_close", {"comm_id": comm, "data": {}}, self._execution.header)
