"""Where shown text and summaries go: a kernel's front end, or a terminal."""

from __future__ import annotations

import gc
import sys
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from nbquiet.core.line_labels import STREAMS
from nbquiet.kernel.any_thread.compat import DeafComm, comms_of_kernel, foreign_method, writing_to
from nbquiet.kernel.any_thread.rate_limit import ServerLimit
from nbquiet.kernel.any_thread.worker_handle import may_wait_for, wait_for
from nbquiet.kernel.any_thread.write_queue import Alternation, Message, Parent, Unsent
from nbquiet.text.terminal import without_surrogates

_MOST_WIDGETS = 2000  # A day of a running cell opens about so many.


class Stream:
    """One of the two live streams, with its methods as they were before the hooks."""

    def __init__(self, index: int, file: Any) -> None:
        self.index, self.name, self.file = index, STREAMS[index], file
        self.foreign = {name: foreign_method(file, name) for name in ("write", "flush")}
        self.write: Callable[[str], Any] = self.foreign["write"] or _own(file, "write")
        self.flush: Callable[[], Any] = self.foreign["flush"] or _own(file, "flush")

    @property
    def is_observed(self) -> bool:
        """Whether another tool expects to see the shown text go through the stock `write`."""
        return bool(self.foreign["write"] or self.file.echo)


def _own(file: Any, name: str) -> Any:
    """A wrapper such as colorama's gets some methods from the stream inside it."""
    method = getattr(type(file), name, None)
    return method.__get__(file) if method else getattr(file, name)


class Frontend:
    """Sends output to the reader. This base class writes to a terminal, which gets one last summary."""

    is_live = False

    def __init__(self, files: tuple[Any, Any]) -> None:
        self.streams = [Stream(index, file) for index, file in enumerate(files)]
        self.unflushed = False
        self.limit = ServerLimit()
        self.parent_header: Parent = {}

    def header_source(self, stream: Stream) -> Any:
        """The object whose `parent_header` names the cell that the asking thread writes to."""
        return self

    def send_text(self, index: int, text: str, header: Parent, again: bool = False) -> None:
        """Text is sent `again` by a redraw."""
        try:
            self.write_plainly(index, text, header)
        except UnicodeEncodeError:  # The terminal may lack the signs of a mark or a summary.
            encoding = self.streams[index].file.encoding
            self.write_plainly(index, text.encode(encoding, "replace").decode(encoding), header)
        self.streams[index].flush()

    def await_delivery(self) -> None:
        """Wait until all that was sent has left this process."""
        self.unflushed = False

    def write_plainly(self, index: int, text: str, header: Parent) -> None:
        stream = self.streams[index]
        with writing_to(stream.file, header):
            stream.write(text)

    def expect_close(self, comm_id: str) -> None:
        """Note that a page may close a widget that the kernel has no object for."""

    def send_plainly(self, message: Message) -> None:
        """Send a message behind the text that `write_plainly` has written."""

    def send_unfolded(self, unsent: Iterable[Unsent]) -> None:
        """Send output the stock way, after a fault or an unload. One failure does not stop the rest."""
        for item in unsent:
            with suppress(Exception):
                if isinstance(item, Message):
                    self.send_plainly(item)
                elif isinstance(item, Alternation):
                    self.send_unfolded(item.apart())
                else:
                    self.write_plainly(item.stream, without_surrogates(item.text), item.parent)

    def forward(self, message: Message) -> None:
        self.send(message.kind, message.content, message.parent, message.metadata)

    def send(
        self, kind: str, content: dict[str, Any], header: Parent, metadata: Any = None
    ) -> None:
        if text := content["data"]["text/plain"]:
            self.send_text(0, text + "\n", header)


class KernelFrontend(Frontend):
    is_live = True

    def __init__(self, files: tuple[Any, Any]) -> None:
        super().__init__(files)
        self.session, self.io_thread = files[0].session, files[0].pub_thread
        self._send = self.session.send
        self._widgets: deque[str] = deque(maxlen=_MOST_WIDGETS)

    def header_source(self, stream: Stream) -> Any:
        return stream.file

    def send_text(self, index: int, text: str, header: Parent, again: bool = False) -> None:
        stream, text = self.streams[index], without_surrogates(text)
        content = {"name": stream.name, "text": text}
        if stream.is_observed and not again:
            super().send_text(index, text, header)
        else:
            self._send(self.io_thread, "stream", content, header, ident=stream.file.topic)
            self.limit.count(text)
            self.unflushed = True

    def await_delivery(self) -> None:
        super().await_delivery()
        if may_wait_for(thread := self.io_thread.thread.ident):
            wait_for(thread, self.io_thread.schedule)

    def expect_close(self, comm_id: str) -> None:
        """A page with no widget manager closes each widget, and the kernel would log that it has none."""
        comms = comms_of_kernel()
        if len(self._widgets) == self._widgets.maxlen:
            comms.pop(self._widgets[0], None)
        self._widgets.append(comm_id)
        comms[comm_id] = DeafComm(comm_id)

    def send_plainly(self, message: Message) -> None:
        for stream in self.streams:
            stream.flush()
        self._send(self.io_thread, message.kind, message.content, message.parent)

    def send(
        self, kind: str, content: dict[str, Any], header: Parent, metadata: Any = None
    ) -> None:
        self._send(self.io_thread, kind, content, header, ident=kind.encode(), metadata=metadata)
        self.limit.count()


class Unsupported(Exception):
    """nbquiet cannot work in this kernel. The message says why."""


def frontend_for(shell: Any) -> Frontend:
    """The front end behind the shell's real streams, even while a wrapper or `%%capture` stands in."""
    if not hasattr(shell, "kernel"):
        return Frontend((sys.stdout, sys.stderr))
    out, err = (_kernel_stream(name) for name in STREAMS[:2])
    if out is None or err is None:
        raise Unsupported(f"it needs ipykernel's streams, and this is a {type(shell).__name__}")
    return KernelFrontend((out, err))


def _kernel_stream(name: str) -> Any:
    stream_class = getattr(sys.modules.get("ipykernel.iostream"), "OutStream", None)
    if stream_class is None:
        return None

    def among(objects: list[Any]) -> Any:
        streams = (each for each in objects if issubclass(type(each), stream_class))
        return next((each for each in streams if each.name == name and not each.closed), None)

    # ipykernel keeps no reference of its own to a stream that was swapped out.
    return among([getattr(sys, name)]) or among(gc.get_objects())
