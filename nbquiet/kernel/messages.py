"""The hook on the kernel's other messages: it keeps text in order with them, and folds some."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import Any

from ..folding.terminal import without_escapes
from ..view import html
from ..view.displays import text_of
from ..view.tracebacks import shortened
from .intake import Intake
from .outlet import Header, KernelOutlet
from .quirks import Undo, colab_tags, override
from .router import Router
from .settings import Quiet

_NO_OUTPUT = ("status", "execute_input", "comm_open", "comm_close", "debug_event")
_DEBUGGER_PROMPTS = ("pdb", "(pdb", "ipdb")


class Messages:
    def __init__(
        self,
        outlet: KernelOutlet,
        intake: Intake,
        router: Router,
        settings: Quiet,
        on_reply: Callable[[Header], None],
    ) -> None:
        self._outlet, self._intake, self._router = outlet, intake, router
        self._settings, self._on_reply = settings, on_reply

    def hook(self) -> Undo:
        session, intake = self._outlet.session, self._intake
        stock = session.send
        own_threads = (intake.worker.ident, self._outlet.io_thread.thread.ident)

        def send(stream: Any, *args: Any, **kwargs: Any) -> Any:
            after = None
            if not intake.retired and threading.get_ident() not in own_threads:
                try:
                    kind, header, content = _opened(*args, **kwargs)
                    if not self._admit(kind, header, content):
                        return None
                    if kind == "error":
                        after = self._fold_error(header, content)
                except Exception as error:
                    intake.report(error)
            sent = stock(stream, *args, **kwargs)
            if after:
                self._outlet.send("display_data", after, header)
            return sent

        return override(session, "send", send)

    def admit_from_child(self, kind: str, header: Header, content: Any, child: str) -> bool:
        if self._intake.direct:
            return True
        if kind == "stream":
            self._intake.receive(content["name"], header, child, content["text"])
            return False
        return kind == "execute_reply" or self._admit(kind, header, content)

    def _admit(self, kind: str, header: Header, content: Any) -> bool:
        """Prepare for a message, and say whether it is to be sent."""
        intake, router = self._intake, self._router
        if kind == "execute_reply":
            self._on_reply(header)
        if kind in _NO_OUTPUT or kind.endswith("_reply"):
            return True
        request = header.get("msg_id", "")
        if plan := router.plans.get(request):
            plan.last_output = monotonic()
        if kind == "comm_msg":
            data = content.get("data")
            state = data.get("state") if isinstance(data, dict) else None
            if isinstance(state, dict) and isinstance(captured := state.get("msg_id"), str):
                if captured in ("", request):  # `with Output():`
                    self._capture(content["comm_id"], captured)
            return True
        if kind == "display_data":
            for tag, is_on in colab_tags(content).items():
                self._capture(f"tag {tag}", request if is_on else "")
        if intake.direct:
            return True
        cell = router.cells.get(request)
        if kind == "display_data" and plan and not content.get("transient"):
            if (text := text_of(content["data"])) is not None:
                return self._admit_text(header, text)
        if cell and kind == "display_data":
            cell.displays.length = 0
        clears = kind == "clear_output" and not content.get("output_tags")
        if (clears or kind == "input_request") and (cell or intake.pending):
            prompt = content.get("prompt", "") if kind == "input_request" else None
            call = intake.worker.call if clears else intake.call  # a prompt takes another socket
            call(lambda: self._start_afresh(header, prompt))
        elif intake.pending:
            intake.worker.call(lambda: router.settle(monotonic()))
        return True

    def _capture(self, by: str, request: str) -> None:
        self._intake.worker.call(lambda: self._router.capture(by, request, monotonic()))

    def _admit_text(self, header: Header, text: str) -> bool:
        shown = []

        def fold() -> None:
            if cell := self._router.cell_for(header):
                shown.append(cell.display(text, monotonic()))
            else:
                self._router.settle(monotonic())

        self._intake.worker.call(fold)
        return all(shown)

    def _start_afresh(self, header: Header, prompt: str | None) -> None:
        """The cell was cleared, or with a prompt, waits for its user. What follows is new to them."""
        now = monotonic()
        self._router.settle(now)
        if not (cell := self._router.cell_for(header)):
            return
        cell.folder.restart_budgets(cleared=prompt is None)
        cell.displays.length = 0
        if prompt is None:
            cell.publisher.displayed = False
            return
        cell.plan.prompting = True
        if cell.publisher.is_stale(""):
            cell.publisher.update(now)
        if without_escapes(prompt).lower().startswith(_DEBUGGER_PROMPTS):
            cell.folder.rules = replace(cell.folder.rules, strict=False)

    def _fold_error(self, header: Header, content: dict[str, Any]) -> dict[str, Any] | None:
        """Shorten an error's traceback in place, and return the display with all of it."""
        plan = self._router.plans.get(header.get("msg_id", ""))
        is_replay = sys.exc_info()[0] is None  # %tb shows an earlier traceback again
        if (
            is_replay
            or not (plan and plan.folds and self._settings.tracebacks)
            or self._intake.direct
        ):
            return None
        full = content["traceback"]
        if not (short := shortened(full)):
            return None
        text = "\n".join(full)
        bundle = html.traceback_bundle(text)

        def store() -> None:
            if cell := self._router.cell_for(header):
                cell.finished = False
                cell.recording.add_traceback(without_escapes(text))

        self._intake.worker.call(store)
        content["traceback"] = short
        return {"data": bundle, "metadata": html.metadata(""), "transient": {}}


def _opened(
    msg_or_type: Any, content: Any = None, parent: Any = None, *_: Any, **__: Any
) -> tuple[str, Header, Any]:
    """A message's type, parent and content, whether it is sent in parts or whole."""
    if isinstance(msg_or_type, str):
        return msg_or_type, (parent or {}).get("header", parent or {}), content or {}
    return msg_or_type["header"]["msg_type"], msg_or_type["parent_header"], msg_or_type["content"]
