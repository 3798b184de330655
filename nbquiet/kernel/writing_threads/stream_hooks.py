"""The hooks on `write` and `flush`, and the queue between them and the worker.

| Thread            | Owns                                   | Waits for                          |
|-------------------|----------------------------------------|------------------------------------|
| Any of the user's | The queue's end; its own cell's `Execution` | The worker, then the I/O thread    |
| The worker        | Router, cells, recordings, all sending | The I/O thread, for observed text  |
| The I/O thread    | The sockets; forked children's pipe    | Nobody                             |

No wait outlasts an interrupt by more than 1.5 s: if the worker is still in the same step by then,
output goes the stock way until that step is over.

Between the worker's steps, a thread that gets its lock without waiting may write to a journal's
tail file. Interrupts and signal handlers run in the main thread, so they never leave a fold half done.

The hooks go on the live stream objects, so handlers and libraries that took a reference
earlier are covered too. `write` only appends to a list, which is safe in any thread, signal
handler or finalizer. `flush` waits for the worker, unless the text is sure to fold: then it
is enough to put it in the journal's tail file.
"""

from __future__ import annotations

import enum
import math
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from nbquiet.core.labels import DISPLAY, STDERR
from nbquiet.core.parse.line_cache import DIGITS
from nbquiet.kernel.any_thread.compat import Undo, header_in_context, override
from nbquiet.kernel.any_thread.frontend import Frontend, Message, Parent, Stream, Unsent
from nbquiet.kernel.any_thread.worker_handle import Job, Worker, raised_by_user
from nbquiet.kernel.worker.cell.cell import TICK
from nbquiet.kernel.worker.router import FIELDS, Router, unsent_in
from nbquiet.kernel.writing_threads.log_origins import LogOrigins
from nbquiet.text.terminal import without_surrogates

_ROOM = 400_000  # characters that may be queued before a writer has to wait
_COST_OF_A_WRITE = 32  # with the newline that is likely to follow
_DOZE_AFTER = 0.2  # seconds without text
_ONE_PRINT, _LARGEST_DEFERRED = 2 * FIELDS, 256 * FIELDS
_UNKNOWN: Any = None, None


class _Thread(threading.local):
    """One object for each thread's writes to a stream, so that the worker compares by identity."""

    def __init__(self, stream: int) -> None:
        self.source = stream, threading.get_ident()


class WriteMode(enum.Enum):
    QUEUED = enum.auto()
    DIRECT = enum.auto()  # text goes the stock way, for now
    RETIRED = enum.auto()  # and for good


_QUEUED, _NEWLINE = WriteMode.QUEUED, "\n"


class StreamHooks:
    def __init__(self, frontend: Frontend, router: Router) -> None:
        self._frontend, self._router = frontend, router
        self._mode = WriteMode.QUEUED
        self.on_direct_text: Callable[[str, str], None] | None = None
        self.origins = LogOrigins()
        self._queue: list[Any] = []
        self._written_ahead = 0  # how much of the queue the tail file has
        # Texts that were deferred since the worker's last step, without their digits. Each has
        # the writes that it came from, and the function that puts its like in the tail file.
        self._deferred: dict[bytes, tuple[list[Any], Callable[[int, bytes], bool]]] = {}
        self._room = -1
        self._woken = False
        self._dozing = True  # the worker will not look at the queue unless it is woken
        self.has_faulted = False  # in this cell, and said so
        self._next_tick = self._last_text = 0.0
        self._hooks = [(stream, *self._make_hooks(stream)) for stream in frontend.streams]
        self._undo: list[Undo] = []
        self.worker = Worker(self._step, on_stall=partial(self._switch, WriteMode.DIRECT))

    @property
    def direct(self) -> bool:
        return self._mode is not WriteMode.QUEUED

    @property
    def retired(self) -> bool:
        return self._mode is WriteMode.RETIRED

    @property
    def pending(self) -> bool:
        """Whether any text has yet to be sent or folded."""
        return (
            bool(self._queue)
            or self.worker.busy
            or self._router.unsettled
            or self._router.is_holding
        )

    def hook(self) -> None:
        """Put the hooks in place, or back if IPython 9 erased them. A tool on top of them stays."""
        for stream, write, flush in self._hooks:
            for name, method in (("write", write), ("flush", flush)):
                current = vars(stream.file).get(name)
                erased = (
                    getattr(current, "__self__", None) is stream.file
                    or current is stream.foreign[name]
                )
                if erased or len(self._undo) < 2 * len(self._hooks):
                    self._undo.append(override(stream.file, name, method, stream.foreign[name]))

    def unhook(self) -> None:
        """Other threads may be writing. Each text is either in a finished run, or goes the stock way."""
        self._mode = WriteMode.RETIRED
        self.on_direct_text = None
        while self._undo:
            self._undo.pop()()
        self.call(self._end_all)
        self.worker.stop()
        self._room = -sys.maxsize  # a writer that is already past the check comes to `_make_room`
        self._write_queue_plainly()

    def set_direct(self, direct: bool) -> None:
        """Switch between the stock way and ours, keeping the text in order."""
        direct = direct or self.worker.is_stalled
        if direct and not self.direct and self.pending:
            self.call(self._send_all)
        if self.direct and not direct:
            for stream in self._frontend.streams:
                stream.flush()
        self._switch(WriteMode.DIRECT if direct else WriteMode.QUEUED)

    def become_child(self) -> None:
        """In a forked child there is no worker. Its text reaches the parent the stock way."""
        self._mode = WriteMode.RETIRED
        self.on_direct_text = None
        self._queue.clear()

    def receive(self, name: str, header: Parent, child: str, text: str) -> None:
        """Queue a forked child's text. The kernel's I/O thread calls this, so it never waits."""
        self._queue += ((int(name == "stderr"), child), header, text)
        if self._dozing:
            self.worker.wake()

    def submit(self, message: Message, *, wait: bool) -> None:
        """Queue an output that is not text."""
        self._queue += ((DISPLAY, message), message.parent, "")
        if wait:
            self.worker.call(_nothing)
        else:
            self.worker.wake()

    def call(self, job: Job) -> bool:
        """Run `job` on the worker, and wait until what it sent has left this process."""
        done = self.worker.call(job)
        self._await_delivery()
        return done

    def report(self, error: Exception) -> None:
        """Deal with an exception from our code in one of the user's threads."""
        if raised_by_user(error):
            raise error
        self.worker.call(partial(self._fall_back, error))

    def _switch(self, mode: WriteMode) -> None:
        if not self.retired:
            self._mode = mode

    def _make_hooks(self, stream: Stream) -> tuple[Callable[..., Any], Callable[[], None]]:
        index, headers = stream.index, self._frontend.header_source(stream)
        extend, thread, own_header = self._queue.extend, _Thread(index), header_in_context(headers)

        def write(text: str) -> Any:
            # Each name from the enclosing function is copied at every call, so it uses few.
            parent = (own_header and own_header(None)) or headers.parent_header
            if text is _NEWLINE and self._mode is _QUEUED:  # half of all writes, so it goes first
                extend((thread.source, parent, text))
                if self._room < 0:
                    self._make_room()
                return 1
            if self._mode is not _QUEUED or type(text) is not str:
                if self.direct or not isinstance(text, str):
                    return self._write_direct(thread.source[0], text)
                text = str.__str__(text)
            size = len(text)
            # `print` writes its newline apart, and so is spared the look at its caller.
            if size > 1 and text[size - 1] == "\n":
                key = text.encode("utf-8", "surrogatepass").translate(None, DIGITS)
                if key not in self.origins.evident:
                    self._note_origin(text, parent)
            extend((thread.source, parent, text))
            self._room = room = self._room - size - _COST_OF_A_WRITE
            # A writer that waited in mid-line would leave the others' lines mixed with its own.
            if room < 0 and (self._dozing or text[-1:] == "\n" or room < -_ROOM):
                self._make_room()
            return size

        def flush() -> None:
            if self._mode is not _QUEUED:
                stream.flush()
                return
            try:
                if self._defer(index):
                    if not self._frontend.unflushed:
                        return
                else:
                    self.worker.call(partial(self._flush, *thread.source))
            except Exception as error:
                self.report(error)
            if self._mode is not _QUEUED:
                stream.flush()
            elif self._frontend.unflushed:
                self._await_delivery()

        write.is_retired = flush.is_retired = lambda: self.retired  # type: ignore[attr-defined]
        return write, flush

    def _note_origin(self, text: str, parent: Parent) -> None:
        try:
            if note := self.origins.note(text, sys._getframe(2), parent):
                self._queue += ((DISPLAY, note), parent, "")
        except Exception as error:  # an odd record only goes without an origin
            if raised_by_user(error):
                raise

    def _write_direct(self, index: int, text: str) -> Any:
        stream = self._frontend.streams[index]
        written = stream.write(text)
        self._router.note_unseen_output(self._frontend.header_source(stream).parent_header)
        if text and self.on_direct_text:
            self.on_direct_text(stream.name, text)
        return written

    def _make_room(self) -> None:
        """Wake the worker. If it has not come since it was last woken, wait for it."""
        if self.retired and self._room < -sys.maxsize // 2:
            self._write_queue_plainly()
            return
        self._room = _ROOM
        if self._woken:
            self.worker.call(_nothing)
        else:
            self._woken = True
            self.worker.wake()

    def _defer(self, stream: int) -> bool:
        """Put the queued text in the tail file if it is sure to fold. True if no more is needed."""
        lock = self.worker.lock
        if lock._is_owned():
            return False
        try:
            if not lock.acquire(False):
                return False
            writes = self._queue[self._written_ahead :]
            size = len(writes)
            if size == FIELDS:  # as from `logging`
                text = writes.pop()
            elif size == _ONE_PRINT:
                text = writes.pop(FIELDS - 1) + writes.pop()
            elif not size:
                is_noted = stream not in self._router.unflushed  # A flush decides outputs' order.
                return is_noted and (bool(self._written_ahead) or not self._router.unsettled)
            elif size > _LARGEST_DEFERRED:
                return False
            else:
                text = "".join(writes[FIELDS - 1 :: FIELDS])
                del writes[FIELDS - 1 :: FIELDS]
            data = text.encode("utf-8", "surrogatepass")
            key = data.translate(None, DIGITS)
            sources, write_ahead = self._deferred.get(key, _UNKNOWN)
            if writes != sources:
                cell = self._router.cells.get(writes[1].get("msg_id", ""))
                is_one_source = writes == writes[: FIELDS - 1] * (size // FIELDS)
                if not (is_one_source and cell and data and cell.can_defer(writes[0][0], data)):
                    return False
                write_ahead = cell.journal.write_ahead
                self._deferred[key] = writes, write_ahead
            if write_ahead(writes[0][0], data):
                self._written_ahead += size
                return True
            return False
        finally:
            try:  # noqa: SIM105 - with nothing called first, no interrupt can get in before it
                lock.release()
            except RuntimeError:
                pass

    def _await_delivery(self) -> None:
        if self._frontend.unflushed and threading.get_ident() != self.worker.ident:
            self._frontend.await_delivery()

    def _flush(self, stream: int, writer: int) -> None:
        self._router.flush(stream, writer, monotonic())

    def _send_all(self) -> None:
        self._router.settle(monotonic())
        self._router.release()

    def _end_all(self) -> None:
        self._send_all()
        self._router.end_all()

    def _write_queue_plainly(self) -> None:
        writes = self._queue[:]
        del self._queue[: len(writes)]
        self._write_plainly(unsent_in(writes))

    def _write_plainly(self, unsent: list[Unsent]) -> None:
        for item in unsent:
            with suppress(Exception):
                if isinstance(item, Message):
                    self._frontend.send_plainly(item)
                else:
                    self._frontend.write_plainly(item[0], without_surrogates(item[1]), item[2])

    def _step(self, job: Job | None) -> float | None:
        """On the worker: route the queue, do `job`, and return the time until the next step."""
        delay = math.inf
        self._deferred.clear()
        try:
            now = monotonic()
            if self._queue:
                self._last_text, self._dozing = now, False
            self._drain(now)
            if job:
                job()
            timed = now >= self._next_tick
            if timed:
                self._next_tick = now + TICK
            delay = self._router.tick(now, timed=timed)
            if now - self._last_text > _DOZE_AFTER:
                self._dozing, self._room = True, -1  # a write that is not yet queued will wake us
        except BaseException as error:
            self._fall_back(error)
        if self._queue or not self._dozing:
            delay = min(delay, TICK)
        return None if delay == math.inf else max(delay, 0.001)

    def _drain(self, now: float) -> None:
        written_ahead, self._written_ahead = self._written_ahead, 0
        self._woken = False
        if not self._dozing:
            self._room = _ROOM
        for size, is_written_ahead in (
            (written_ahead, True),
            (len(self._queue) - written_ahead, False),
        ):
            if size:
                self._router.accept(self._queue, size)
                del self._queue[:size]
                self._router.route(now, written_ahead=is_written_ahead)

    def _fall_back(self, error: BaseException) -> None:
        """Write out whatever is pending, say so once, and step aside for the rest of the cell."""
        notice = "" if self.has_faulted else _notice(error)
        self.has_faulted = True
        for last in (False, True):
            if last:
                self._switch(WriteMode.DIRECT)
            writes = self._queue[:]
            del self._queue[: len(writes)]
            self._written_ahead = 0
            unsent = unsent_in(writes)
            with suppress(Exception):
                unsent = [*self._router.salvage(monotonic()), *unsent]
            if not last:
                executions = self._router.executions.copy().values()
                latest = max(
                    executions, key=lambda execution: (execution.running, execution.last_output)
                )
                unsent.insert(0, (STDERR, notice, latest.header))
            self._write_plainly(unsent)


def _nothing() -> None:
    pass


def _notice(error: BaseException) -> str:
    cause = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
    return (
        f"nbquiet hit a fault of its own ({cause}). The rest of this cell's output is not folded.\n"
    )
