"""Run cells in a real kernel, and report what a front end receives."""

import json
import os
import queue
import tempfile
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from .core import on_screen


@dataclass
class Result:
    request: str
    started: float
    status: str = ""
    seconds: float = 0.0
    messages: list = field(default_factory=list)
    prompts: list = field(default_factory=list)  # each prompt, with all that was in sight before it

    @property
    def outputs(self):
        """What a notebook would save."""
        outputs = []
        for message in self.messages:
            kind, content = message["msg_type"], message["content"]
            if kind == "clear_output":
                outputs.clear()
            elif kind == "update_display_data":
                for output in outputs:
                    if output.get("transient") == content["transient"]:
                        output["data"] = content["data"]
            elif kind == "stream" and outputs and outputs[-1].get("name") == content["name"]:
                outputs[-1]["text"] += content["text"]
            elif kind in ("stream", "display_data", "execute_result", "error"):
                outputs.append({"output_type": kind, **content})
        return outputs

    @property
    def kinds(self):
        return [output.get("name", output["output_type"]) for output in self.outputs]

    @property
    def visible(self):
        parts = []
        for output in self.outputs:
            text = output.get("text") or "\n".join(output.get("traceback", ()))
            text = text or output.get("data", {}).get("text/plain", "")
            if text or "nbquiet" not in output.get("metadata", ()):  # A carrier draws nothing.
                parts.append(on_screen(text).removesuffix("\n") + "\n")
        return "".join(parts)

    @property
    def traceback(self):
        (error,) = (output for output in self.outputs if output["output_type"] == "error")
        return on_screen("\n".join(error["traceback"]))

    @property
    def snapshots(self):
        """The text of each state of the summary."""
        contents = (message["content"] for message in self.messages)
        return [
            c["data"]["text/plain"]
            for c in contents
            if c.get("metadata", {}).get("nbquiet", {}).get("role") == "snapshot"
        ]

    @property
    def wire_bytes(self):
        return sum(len(json.dumps(message["content"], default=str)) for message in self.messages)

    def stream(self, name="stdout"):
        return "".join(output["text"] for output in self.outputs if output.get("name") == name)


class Kernel:
    def __init__(self, manager):
        self.manager, self.client = manager, manager.client()
        self.client.context.rcvhwm = 0  # A test that reads slowly must not lose messages.
        self.client.start_channels()
        self.client.wait_for_ready(120)
        self._results = {}

    def start(self, code, cell_id=None):
        """The request is as JupyterLab's, or with an empty `cell_id` as a console's."""
        cell_id = uuid.uuid4().hex if cell_id is None else cell_id
        content = {"code": code, "silent": False, "store_history": True, "allow_stdin": True}
        request = self.client.session.msg(
            "execute_request",
            content | {"stop_on_error": False},
            metadata={"cellId": cell_id} if cell_id else {},
        )
        started = time.perf_counter()
        self.client.shell_channel.send(request)
        return self.expect(request["header"]["msg_id"], started)

    def expect(self, request, started=0.0):
        """Collect the messages that answer a request."""
        self._results = {
            **dict(list(self._results.items())[-20:]),
            request: Result(request, started),
        }
        return self._results[request]

    def pump(self, timeout):
        """File the next message under its cell. False if none came."""
        try:
            message = self.client.get_iopub_msg(timeout=timeout)
        except queue.Empty:
            return False
        if result := self._results.get(message["parent_header"].get("msg_id")):
            if message["content"].get("execution_state") == "idle":
                result.seconds = time.perf_counter() - result.started
            elif message["msg_type"] not in ("status", "execute_input"):
                result.messages.append(message)
        return True

    def until(self, condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, "the kernel did not get there in time"
            self.pump(0.05)

    def finish(self, result, answers=(), timeout=240):
        for answer in answers:
            prompt = self.client.get_stdin_msg(timeout=60)["content"]["prompt"]
            while self.pump(0.05):
                pass
            result.prompts.append((prompt, result.visible))
            self.client.input(answer)
        self.until(lambda: result.seconds, timeout)
        result.status = self._reply(result.request)["status"]
        return result

    def run(self, code, answers=(), cell_id=None):
        return self.finish(self.start(code, cell_id), answers)

    def check(self, code, answers=(), cell_id=None):
        result = self.run(code, answers, cell_id)
        assert result.status == "ok", result.visible[-3000:]
        return result

    def value(self, expression):
        """Evaluate a JSON-serialisable expression without running a cell."""
        text = f"__import__('json').dumps({expression})"
        wrapped = {
            "v": f"__import__('IPython').display.Markdown({text})"
        }  # no repr is cut or styled
        answer = self._reply(self.client.execute("", silent=True, user_expressions=wrapped))[
            "user_expressions"
        ]["v"]
        assert answer["status"] == "ok", answer
        return json.loads(answer["data"]["text/markdown"])

    def text(self, stream=None):
        return self.value(f"__import__('nbquiet').last().text({stream!r})")

    def _reply(self, request):
        while True:
            message = self.client.get_shell_msg(timeout=120)
            if message["parent_header"].get("msg_id") == request:
                return message["content"]


@contextmanager
def start_kernel(python, home, *, load=True, arguments=()):
    """A kernel that works in the folder `home`, and keeps its journals there."""
    # With this variable set, ipykernel does not capture file descriptors.
    env = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    env |= {"NBQUIET_JOURNAL_DIR": str(home / "journals"), "IPYTHONDIR": str(home / "ipython")}
    manager = KernelManager()
    if os.name == "posix":  # Kernels that start at the same moment may be given the same port.
        manager.transport, manager.ip = "ipc", os.path.join(tempfile.gettempdir(), uuid.uuid4().hex)
    argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}", "--log-level=ERROR"]
    manager._kernel_spec = KernelSpec(argv=[*argv, *arguments], language="python")
    with (home / "kernel.log").open("ab") as log:
        manager.start_kernel(cwd=home, env=env, stdout=log, stderr=log)
    kernel = None
    try:
        kernel = Kernel(manager)
        if load:
            assert kernel.check("%load_ext nbquiet").messages == []
        yield kernel
    finally:
        if kernel:
            kernel.client.stop_channels()
        if manager.has_kernel:
            manager.shutdown_kernel(now=True)
