"""The hook on the kernel's other messages: outputs join their cell's text in the queue."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from html import unescape
from itertools import islice
from traceback import walk_stack
from types import FrameType, MethodType
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from nbquiet.journal.format import display_id_of
from nbquiet.kernel.any_thread.compat import Undo, override
from nbquiet.kernel.any_thread.frontend_channel import KernelFrontend
from nbquiet.kernel.any_thread.rate_limit import UNCOUNTED
from nbquiet.kernel.any_thread.write_queue import Message, Parent, request_of
from nbquiet.kernel.worker.output_widgets import switches_in
from nbquiet.kernel.worker.router import Router
from nbquiet.kernel.writing_threads.log_origins import origin_of, source_behind
from nbquiet.kernel.writing_threads.stream_hooks import StreamHooks
from nbquiet.text.mime_bundles import WIDGET
from nbquiet.unpatched import json, time

_FEW_OUTPUTS = 20
_DEPTH = 100  # So many frames above a display are looked at.
_OUTPUTS = ("display_data", "execute_result", "error", "clear_output")
_NO_OUTPUT = (*UNCOUNTED, "comm_close", "debug_event")
_BARS = {"FloatProgressModel", "IntProgressModel"}
_LABELS = {"HTMLModel", "LabelModel"}
_PASSIVE = {*_BARS, *_LABELS, "HBoxModel", "VBoxModel", "BoxModel"}
_MOST_PARTS = 20


class _Sent(NamedTuple):
    """What `session.send` was given."""

    kind: str
    parent: Parent
    content: Any
    metadata: Any = None
    has_buffers: bool = False


class MessageHook:
    def __init__(
        self,
        frontend: KernelFrontend,
        hooks: StreamHooks,
        router: Router,
        on_reply: Callable[[Parent], None],
    ) -> None:
        self._frontend, self._hooks, self._router = frontend, hooks, router
        self._on_reply = on_reply
        # Each thread that is drawing one of rich's live displays has the messages of that frame here.
        self._frames: dict[int, list[Message]] = {}
        # Each label of a displayed bar has that bar's widget here.
        self._bars: WeakValueDictionary[str, Any] = WeakValueDictionary()

    def hook(self) -> Undo:
        session, hooks = self._frontend.session, self._hooks
        stock = session.send
        own_threads = (hooks.worker.ident, self._frontend.io_thread.thread.ident)

        def send(_: Any, stream: Any, *args: Any, **kwargs: Any) -> Any:
            sent = None
            if not hooks.queue.is_retired:
                try:
                    sent = _opened(*args, **kwargs)
                    if threading.get_ident() in own_threads:
                        self._note_passing(sent)
                    elif not self._admit(sent):
                        return None
                except Exception as error:
                    hooks.report(error)
            message = stock(stream, *args, **kwargs)
            if sent and _ends_a_pages_request(sent):
                hooks.worker.wake(self._router.say_busy)
            return message

        return override(session, "send", MethodType(send, session))

    def admit_from_child(self, kind: str, parent: Parent, content: Any, child: str) -> bool:
        """The I/O thread calls this, so it waits for nothing."""
        sent = _Sent(kind, parent, content)
        if kind == "stream" and not self._hooks.queue.is_direct:
            self._hooks.receive(content["name"], parent, child, content["text"])
            return False
        if kind != "comm_msg" and (message := self._for_the_queue(sent)):
            self._hooks.submit(message, wait=False)
            return False
        self._note_passing(sent)
        return True

    def _admit(self, sent: _Sent) -> bool:
        """Prepare for a message, and say whether the caller is to send it."""
        hooks, router = self._hooks, self._router
        kind, parent, content = sent[:3]
        request = request_of(parent)
        if kind == "execute_reply":
            self._on_reply(parent)
        elif kind == "status" and request in router.widgets:  # A widget's callback ends.
            hooks.worker.call(lambda: router.end_widgets(request))
        elif kind == "comm_close":
            self._make_way(sent)
        if kind not in _NO_OUTPUT and not kind.endswith("_reply"):
            if execution := router.executions.of(parent):
                execution.last_output = time.monotonic()
            if kind == "comm_msg" and (bar := self._bars.get(content.get("comm_id"))) is not None:
                said = unescape(" ".join(str(label.value) for label in _labels_of(bar)))
                if "=" in said or ": " in said:
                    hooks.worker.wake(partial(router.take_label, parent, said))
            if self._joins_frame(sent):
                return False
            if switches := switches_in(Message(kind, content, parent, sent.metadata, 0)):
                is_stalled = hooks.worker.is_stalled
                if not is_stalled:
                    hooks.worker.call(lambda: router.switch(switches, time.monotonic()))
                return is_stalled
            if message := self._for_the_queue(sent):
                if kind == "display_data":
                    self._look_into(message)
                hooks.submit(message, wait=True)
                return False
            self._make_way(sent)
        self._note_passing(sent)
        return True

    def _joins_frame(self, sent: _Sent) -> bool:
        """Collect a frame of rich's `Live`, and have the worker take all of it in one step.

        rich draws from a thread of its own. While its widget is on, that would swallow whatever the
        cell prints, and the next frame would erase it.
        """
        kind, parent, content = sent[:3]
        thread, message = threading.get_ident(), Message(kind, content, parent, sent.metadata, 0)
        switches = switches_in(message)
        if thread not in self._frames:
            is_live = content.get("comm_id") in self._router.live_displays.copy()
            if is_live and switches and switches[0][1] and not self._hooks.queue.is_direct:
                self._frames[thread] = [message]
            return thread in self._frames
        if kind in _OUTPUTS and (output := self._for_the_queue(sent)):
            self._frames[thread].append(output)
            return True
        frame = self._frames.pop(thread) + [message] * bool(switches)
        self._hooks.worker.call(lambda: self._router.take_frame(frame, time.monotonic()))
        return bool(switches)

    def _look_into(self, display: Message) -> None:
        """Find out what only the user's thread can."""
        frame = sys._getframe(1)
        frames = [each for each, _ in islice(walk_stack(frame), _DEPTH)]
        own = (each for each in frames if each.f_globals.get("__name__") == "__main__")
        display.site = tuple((each.f_code.co_name, each.f_lineno) for each in own)
        if (widget := widget_in(display.content.get("data", {}))) is not None:
            display.is_closed = lambda: widget.comm is None
            if is_done := live_display_in(frames):
                self._router.live_displays.append(widget.model_id)
            display.is_done = is_done or bar_in(widget)
            self._bars.update({each.model_id: widget for each in _labels_of(widget) if each.comm})
        if source := source_behind(frame):
            display.origin = origin_of(source, frame, 1)

    def _make_way(self, sent: _Sent) -> None:
        """Send what must come before a message that goes the stock way."""
        hooks, router = self._hooks, self._router
        kind, parent, content = sent[:3]
        request = request_of(parent)
        if kind == "input_request" and not hooks.queue.is_direct:
            prompt = content.get("prompt", "")  # The prompt goes by another socket.
            hooks.call(partial(self._prompt, parent, prompt, threading.get_ident()))
        elif (sent.metadata or {}).get("colab_request_type") == "cell_javascript_eval":
            # The script may read the page, and draw on it.
            router.executions.note_unseen_output(parent)
            hooks.worker.call(lambda: router.step_aside(request, time.monotonic()))
            hooks.worker.call(router.release)
        elif kind in _OUTPUTS and (request in router.cells or request in router.widgets):
            # Colab clears only the output under these tags.
            tags = content.get("output_tags") or ()
            hooks.worker.call(lambda: router.step_aside(request, time.monotonic(), tags))
            if kind == "clear_output" and not tags:
                hooks.worker.call(
                    lambda: router.note_clear(request, wait=bool(content.get("wait")))
                )
        elif kind in ("comm_msg", "comm_close"):
            if router.widgets or content.get("comm_id") in router.updates.held:
                hooks.worker.call(lambda: router.deliver_to(content.get("comm_id", "")))
        elif not hooks.queue.is_direct and hooks.pending:
            hooks.worker.call(lambda: router.settle(time.monotonic()))

    def _for_the_queue(self, sent: _Sent) -> Message | None:
        """A copy of a message that the worker must see."""
        kind, parent, content = sent[:3]
        if not self._is_wanted(sent) or self._hooks.queue.is_direct or sent.has_buffers:
            return None
        session = self._frontend.session
        try:
            packed = session.pack(content)
        except (TypeError, ValueError):  # The stock way raises the error again, in the user's code.
            return None
        return Message(
            kind, json.loads(packed.decode("utf-8", "replace")), parent, sent.metadata, len(packed)
        )

    def _is_wanted(self, sent: _Sent) -> bool:
        router, (kind, parent, content) = self._router, sent[:3]
        request = request_of(parent)
        execution = router.executions.of(parent)
        folds = bool(execution and execution.folds)
        if kind == "update_display_data":
            return bool(display_id_of(content)) and (folds or router.has_display(content))
        if kind == "comm_msg":
            if (state := _new_state(content)) is None:
                return False
            if "outputs" in state:  # Each addition to an `Output` widget sends all that it has.
                return folds and len(state["outputs"] or ()) > _FEW_OUTPUTS
            is_held = content.get("comm_id") in router.updates.held
            return is_held or (folds and not self._frontend.limit.has_room_for_frames)
        # %tb replays an error, and should show it whole.
        is_replay = kind == "error" and sys.exc_info()[0] is None
        if kind not in _OUTPUTS or is_replay or content.get("output_tags"):
            return False
        return folds or router.widgets_of(request) is not None

    def _note_passing(self, sent: _Sent) -> None:
        """Keep track of a message that goes the stock way."""
        kind, parent, content = sent[:3]
        limit, streams = self._frontend.limit, self._frontend.streams
        if kind == "status" and content.get("execution_state") == "idle":
            limit.reset()
        elif kind not in UNCOUNTED:
            limit.count(content["text"] if kind == "stream" else "")
        is_ours = kind == "stream" and streams[content["name"] == "stderr"].is_observed
        if kind in (*_OUTPUTS, "stream", "input_request") and not is_ours:
            self._router.executions.note_unseen_output(parent)

    def _prompt(self, parent: Parent, prompt: str, thread: int) -> None:
        now = time.monotonic()
        self._router.release()
        if cell := self._router.cell_for(parent):
            cell.prompt(prompt, thread, now)
        self._router.settle(now)


def _ends_a_pages_request(sent: _Sent) -> bool:
    is_idle = sent.kind == "status" and sent.content.get("execution_state") == "idle"
    kind = str(sent.parent.get("msg_type"))
    return is_idle and ("subshell" in kind or kind.startswith("nbquiet"))


def _new_state(content: dict[str, Any]) -> dict[str, Any] | None:
    """What a message changes of a widget's state, if it is an update."""
    data = content.get("data")
    state = data.get("state") if isinstance(data, dict) and data.get("method") == "update" else None
    return state if isinstance(state, dict) else None


def _opened(
    msg_or_type: Any,
    content: Any = None,
    parent: Any = None,
    ident: Any = None,
    buffers: Any = None,
    track: Any = None,
    header: Any = None,
    metadata: Any = None,
    **_: Any,
) -> _Sent:
    """Takes the arguments of `session.send`, which is given a message in parts or whole."""
    if isinstance(msg_or_type, str):
        parent = (parent or {}).get("header", parent or {})
        return _Sent(msg_or_type, parent, content or {}, metadata, bool(buffers))
    whole = msg_or_type
    kind, has_buffers = whole["header"]["msg_type"], bool(buffers or whole.get("buffers"))
    return _Sent(kind, whole["parent_header"], whole["content"], whole.get("metadata"), has_buffers)


def widget_in(data: dict[str, Any]) -> Any:
    module = sys.modules.get("ipywidgets.widgets.widget")
    if module is None or not isinstance(view := data.get(WIDGET), dict):
        return None
    # ipywidgets 8 and 7 keep their widgets under different names.
    known = vars(module).get("_instances") or vars(module.Widget).get("widgets")
    return known.get(view.get("model_id")) if isinstance(known, dict) else None


def live_display_in(frames: list[FrameType]) -> Callable[[], bool] | None:
    """If rich's `Live` or `Progress` is displaying its widget, a function that says if it is done."""
    own = (frame for frame in frames if frame.f_globals.get("__name__") == "rich.live")
    live = next((frame.f_locals.get("self") for frame in own), None)
    return (lambda: not live.is_started) if hasattr(live, "is_started") and live else None


def bar_in(widget: Any) -> Callable[[], bool] | None:
    """If a widget is nothing but progress bars and labels, a function that says if they are done."""
    if not _bars_of(widget):
        return None

    def is_done() -> bool:  # The widget's parts may have changed since it was displayed.
        bars = _bars_of(widget)
        return widget.comm is None or (bool(bars) and all(map(_has_ended, bars)))

    return is_done


def _bars_of(widget: Any) -> list[Any]:
    parts = list(islice(_parts(widget), _MOST_PARTS))
    if len(parts) == _MOST_PARTS or any(part._model_name not in _PASSIVE for part in parts):
        return []
    return [part for part in parts if part._model_name in _BARS]


def _labels_of(widget: Any) -> list[Any]:
    return (
        [part for part in _parts(widget) if part._model_name in _LABELS] if _bars_of(widget) else []
    )


def _parts(widget: Any) -> Iterator[Any]:
    yield widget
    for child in getattr(widget, "children", ()):
        yield from _parts(child)


def _has_ended(bar: Any) -> bool:
    """tqdm draws a bar of unknown length full, in the style "info"."""
    is_full = bar.value >= bar.max and bar.bar_style != "info"
    return bool(is_full or bar.bar_style in ("success", "danger"))
