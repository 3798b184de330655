"""The hooks on `write` and `flush` of stdout and stderr.

They go on the live stream objects, so handlers and libraries that took a reference earlier are
covered too. `write` only appends to the queue. `flush` waits for the worker, unless the text is sure
to fold. Then it is enough to put the text in the journal's tail file, which a thread may do between
the worker's steps if it gets the worker's lock without waiting.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any

from nbquiet.kernel.any_thread.compat import Undo, header_in_context, is_stock_method, override
from nbquiet.kernel.any_thread.frontend_channel import Frontend, Stream
from nbquiet.kernel.any_thread.worker_handle import Job, Worker, may_be_the_users
from nbquiet.kernel.any_thread.write_queue import (
    FIELDS,
    ROOM,
    Message,
    Parent,
    WriteMode,
    WriteQueue,
    request_of,
)
from nbquiet.kernel.worker.loop import Loop
from nbquiet.kernel.worker.router import Router
from nbquiet.kernel.writing_threads.log_origins import LONGEST_NOTED, LogOrigins
from nbquiet.text.lines.value_masking import DIGITS
from nbquiet.unpatched import time

# A write takes this much room beside its text, with the newline that may follow.
_COST_OF_A_WRITE = 32
_ONE_PRINT, _MOST_AHEAD = 2 * FIELDS, 256 * FIELDS
_UNKNOWN: Any = None, None
_QUEUED, _NEWLINE = WriteMode.QUEUED, "\n"


class StreamHooks:
    def __init__(self, frontend: Frontend, router: Router) -> None:
        self._frontend, self._router = frontend, router
        self.queue, self.origins = WriteQueue(), LogOrigins()
        self.on_direct_text: Callable[[str, str], None] | None = None
        self._hooks = [(stream, *self._make_hooks(stream)) for stream in frontend.streams]
        self._undo: list[Undo] = []
        self._loop = Loop(self.queue, router, frontend)
        self.worker = Worker(
            self._loop.step,
            on_wake=self._loop.collector.hold,
            on_stall=partial(self.queue.switch, WriteMode.DIRECT),
        )

    @property
    def pending(self) -> bool:
        """Whether any text has yet to be sent or folded."""
        router = self._router
        return bool(self.queue.fields) or self.worker.busy or router.unsettled or router.is_holding

    def hook(self) -> None:
        """Put the hooks in place, or back if IPython 9 erased them. A tool on top of them stays."""
        is_first_time = not self._undo
        for stream, write, flush in self._hooks:
            for name, method in (("write", write), ("flush", flush)):
                current = vars(stream.file).get(name)
                is_stock = is_stock_method(stream.file, name, current)
                if is_stock or current is stream.foreign[name] or is_first_time:
                    self._undo.append(override(stream.file, name, method, stream.foreign[name]))

    def unhook(self) -> None:
        """Other threads may be writing. Each text ends in a finished run, or goes the stock way."""
        self.queue.mode, self.on_direct_text = WriteMode.RETIRED, None
        while self._undo:
            self._undo.pop()()
        self.call(self._end_all)
        self.worker.stop()
        self._loop.collector.release()
        self.queue.room = -sys.maxsize  # A writer that is past the check of the mode finds no room.
        self._frontend.send_unfolded(self.queue.take_all())

    def set_direct(self, direct: bool) -> None:
        """Switch between the stock way and the queue, and keep the text in order."""
        direct = direct or self.worker.is_stalled
        if direct and not self.queue.is_direct and self.pending:
            self.call(self._send_all)
        if self.queue.is_direct and not direct:
            for stream in self._frontend.streams:
                stream.flush()
        self.queue.switch(WriteMode.DIRECT if direct else WriteMode.QUEUED)

    def become_child(self) -> None:
        """A forked child has no worker. Its text reaches the parent the stock way."""
        self.queue.mode, self.on_direct_text = WriteMode.RETIRED, None
        self.queue.fields.clear()

    def receive(self, name: str, header: Parent, child: str, text: str) -> None:
        """Queue a forked child's text. The I/O thread calls this, so it never waits."""
        self.queue.fields += ((int(name == "stderr"), child), header, text)
        if self.queue.is_worker_dozing:
            self.worker.wake()

    def submit(self, message: Message, *, wait: bool) -> None:
        """Queue an output that is not text."""
        self.queue.put(message)
        if wait:
            self.worker.call(_nothing)
        else:
            self.worker.wake()

    def call(self, job: Job) -> bool:
        """Run `job` on the worker, and wait until what it sent has left this process."""
        done = self.worker.call(job)
        self._await_delivery()
        self._run_collector()
        return done

    def report(self, error: Exception) -> None:
        """Deal with an exception from nbquiet's code in one of the user's threads."""
        if may_be_the_users(error):
            raise error
        self.worker.call(partial(self._loop.fall_back, error))

    def _make_hooks(self, stream: Stream) -> tuple[Callable[..., Any], Callable[[], None]]:
        index = stream.index
        queue = self.queue
        headers = self._frontend.header_source(stream)
        origins = self.origins
        extend, own_header = queue.fields.extend, header_in_context(headers)
        # Each thread has one source object for a stream, so that the worker compares by identity.
        thread = threading.local()

        def write(_: Any, string: str) -> Any:
            # Python copies each name from the enclosing function at every call, so this uses few.
            parent = (own_header and own_header(None)) or headers.parent_header
            try:
                source = thread.source
            except AttributeError:
                source = thread.source = index, threading.get_ident()
            if string is _NEWLINE and queue.mode is _QUEUED:  # Half of all writes are this one.
                extend((source, parent, string))
                if queue.room < 0:
                    self._make_room()
                return 1
            if queue.mode is not _QUEUED or type(string) is not str:
                if queue.is_direct or not isinstance(string, str):
                    return self._write_direct(index, string)
                string = str.__str__(string)
            size = len(string)
            if (code := sys._getframe(1).f_code) is not origins.last_unwatched:
                if id(code) in origins.unwatched:
                    origins.last_unwatched = code
                elif (
                    size > LONGEST_NOTED
                    or string.encode("utf-8", "surrogatepass").translate(None, DIGITS)
                    not in origins.evident
                ):
                    self._note_origin(string, parent)
            extend((source, parent, string))
            queue.room = room = queue.room - (size + _COST_OF_A_WRITE)
            if room < 0:
                # A writer that waited in mid-line would leave the others' lines mixed with its own.
                if string[-1:] == "\n" or room < -ROOM:
                    self._make_room()
                elif queue.is_worker_dozing and not queue.is_worker_woken:
                    self._make_room(may_wait=False)
            return size

        def flush(_: Any) -> None:
            if queue.mode is not _QUEUED:
                stream.flush()
                return
            try:
                if self._write_ahead(index):
                    if not self._frontend.unflushed:
                        return
                else:
                    self.worker.call(partial(self._flush, index, threading.get_ident()))
            except Exception as error:
                self.report(error)
            if queue.mode is not _QUEUED:
                stream.flush()
            elif self._frontend.unflushed:
                self._await_delivery()

        write.is_retired = flush.is_retired = lambda: queue.is_retired  # type: ignore[attr-defined]
        # Like the stock methods, these do not bind again when a class takes them as attributes.
        return MethodType(write, stream.file), MethodType(flush, stream.file)

    def _note_origin(self, text: str, parent: Parent) -> None:
        try:
            for note in self.origins.notes(text, sys._getframe(2), parent):
                self.queue.put(note)
        except Exception as error:  # An odd log record only goes without an origin.
            if may_be_the_users(error):
                raise

    def _write_direct(self, index: int, text: str) -> Any:
        stream = self._frontend.streams[index]
        written = stream.write(text)
        self._router.executions.note_unseen_output(
            self._frontend.header_source(stream).parent_header
        )
        if text and self.on_direct_text:
            self.on_direct_text(stream.name, text)
        return written

    def _make_room(self, *, may_wait: bool = True) -> None:
        """Wake the worker. If it has not come since it was last woken, wait for it."""
        queue = self.queue
        if queue.is_retired and queue.room < -sys.maxsize // 2:
            self._frontend.send_unfolded(queue.take_all())
            return
        queue.room = ROOM
        self._run_collector()
        if queue.is_worker_woken and may_wait:
            self.worker.call(_nothing)
        else:
            queue.is_worker_woken = True
            self.worker.wake()

    def _write_ahead(self, stream: int) -> bool:
        """Put the queued text in the tail file if it is sure to fold. True if that is all it needs."""
        lock, queue = self.worker.lock, self.queue
        if lock._is_owned():
            return False
        try:
            if not lock.acquire(False):
                return False
            # Once the texts are taken out of these fields, each write's source and parent are left.
            writes = queue.fields[queue.written_ahead :]
            size = len(writes)
            if size == FIELDS:  # `logging` makes one write.
                text = writes.pop()
            elif size == _ONE_PRINT:
                text = writes.pop(FIELDS - 1) + writes.pop()
            elif not size:
                # A flush decides the outputs' order.
                is_noted = stream not in self._router.unflushed
                return is_noted and (bool(queue.written_ahead) or not self._router.unsettled)
            elif size > _MOST_AHEAD:
                return False
            else:
                text = "".join(writes[FIELDS - 1 :: FIELDS])
                del writes[FIELDS - 1 :: FIELDS]
            data = text.encode("utf-8", "surrogatepass")
            key = data.translate(None, DIGITS)
            sources, write_ahead = queue.sure_to_fold.get(key, _UNKNOWN)
            if writes != sources:
                cell = self._router.cells.get(request_of(writes[1]))
                is_one_source = writes == writes[: FIELDS - 1] * (size // FIELDS)
                if not (
                    is_one_source and cell and data and cell.can_write_ahead(writes[0][0], data)
                ):
                    return False
                write_ahead = cell.recording.journal.write_ahead
                queue.sure_to_fold[key] = writes, write_ahead
            if write_ahead(writes[0][0], data):
                queue.written_ahead += size
                return True
            return False
        finally:
            try:  # noqa: SIM105 - An interrupt could get in at any call before the release.
                lock.release()
            except RuntimeError:
                pass

    def _run_collector(self) -> None:
        if threading.get_ident() != self.worker.ident:
            self._loop.collector.run_if_due()

    def _await_delivery(self) -> None:
        if self._frontend.unflushed and threading.get_ident() != self.worker.ident:
            self._frontend.await_delivery()

    # The worker runs these three as jobs.

    def _flush(self, stream: int, writer: int) -> None:
        self._router.flush(stream, writer, time.monotonic())

    def _send_all(self) -> None:
        self._router.settle(time.monotonic())
        self._router.release()

    def _end_all(self) -> None:
        self._send_all()
        self._router.end_all()


def _nothing() -> None:
    pass
