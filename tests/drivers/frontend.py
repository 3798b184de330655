"""A router with a front end and a clock of the test's own, so that routing needs no kernel."""

import json
import sys
import uuid
from dataclasses import replace
from types import SimpleNamespace

from nbquiet.core.rules import Rules
from nbquiet.core.summary import State
from nbquiet.kernel.any_thread.compat import Host
from nbquiet.kernel.any_thread.execution import CellIdentity, Execution, Executions, FoldMode, Stage
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.any_thread.write_queue import Message, Writes
from nbquiet.kernel.worker.router import Router
from nbquiet.settings import Settings

from .kernel import Result

THREAD = 1


class FakeFrontend(Frontend):
    is_live = True

    def __init__(self, receive):
        super().__init__((sys.stdout, sys.stderr))
        self.receive = receive

    def send_text(self, index, text, header, again=False):
        self.send("stream", {"name": self.streams[index].name, "text": text}, header)

    def send(self, kind, content, header, metadata=None):
        self.receive(header["msg_id"], {"msg_type": kind, "content": content})


class FakeKernel:
    """Each cell gives a `Result`, as a real kernel's does. Time passes only in `wait`."""

    def __init__(self, receive=None, **settings):
        self.now, self.results, self._settings = 1.0, {}, Settings(**settings)
        frontend = FakeFrontend(receive or self._file)
        self._executions = Executions(lambda header: replace(self._new(header), stage=Stage.ENDED))
        shell = SimpleNamespace(history_manager=None, user_global_ns={})
        self._router = Router(frontend, shell, self._executions)

    def begin(self, host=Host.VS_CODE, *, folds=True, **rules):
        header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request"}
        self._cell = replace(
            self._new(header), rules=Rules(**rules), cell=CellIdentity(host, number=1)
        )
        self._cell.mode = FoldMode.FOLD if folds else FoldMode.PASS
        self._cell.advance(Stage.RUNNING)
        self._cell.last_output = self.now
        self._executions.add(self._cell)
        return self.results.setdefault(header["msg_id"], Result(header["msg_id"], self.now))

    def end(self):
        self._cell.outcome = State.FINISHED
        self._cell.advance(Stage.ENDING)
        self._router.finish(self._cell.request, self.now)
        self._cell.advance(Stage.ENDED)

    def write(self, text, stream=0, *, cell=None, writer=THREAD, flush=False):
        """Write to the latest cell, or to the one with this result."""
        self._route(Writes(stream, text, self._header(cell), writer))
        if flush:
            self._router.flush(stream, writer, self.now)

    def send(self, kind, **content):
        self._route(Message(kind, content, self._cell.header, {}, len(json.dumps(content))))

    def display(self, data, name=None, kind="display_data"):
        self.send(kind, data=data, metadata={}, transient={"display_id": name} if name else {})

    def wait(self, seconds):
        self.now += seconds
        self._router.tick(self.now, timed=True)

    def _header(self, result):
        return self._executions.by_request[result.request].header if result else self._cell.header

    def _new(self, header):
        return Execution(header, self._settings, Rules(), FoldMode.FOLD, thread=THREAD)

    def _route(self, item):
        self._router.accept([item])
        self._router.route(self.now)

    def _file(self, request, message):
        self.results[request].messages.append(message)
