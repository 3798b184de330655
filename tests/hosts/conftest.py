import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import nbformat
import pytest
from drivers.lab import end_tree, launch_chromium
from drivers.saving import outputs_of
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)
TRAINING = """import time
for step in range(3000): print(f"step {step} loss {1 / (step + 1):.6f}"); time.sleep(0.001)
print("done")"""
FIGURES = """import io, PIL.Image; from IPython.display import Image
for i in range(250):
    print("picture", i)
    PIL.Image.new("RGB", (i + 1, 9), "teal").save(png := io.BytesIO(), "png"); display(Image(png.getvalue()))"""


@pytest.fixture
def cells():
    """A flood of lines, and one of figures."""
    return TRAINING, FIGURES


@pytest.fixture
def saved(new_kernel, cells, tmp_path):
    """A notebook in which those cells have run."""
    kernel, path = new_kernel(), tmp_path / "saved.ipynb"
    ran = [
        nbformat.v4.new_code_cell(code, outputs=nbformat.from_dict(outputs_of(kernel.check(code))))
        for code in cells
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=ran), path)
    return path


@pytest.fixture
def chromium():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def program(missing):
    return lambda name: shutil.which(name) or missing(f"{name} is not on PATH")


@pytest.fixture
def start_server(tmp_path):
    """Starts a command that listens on the loopback `{port}`, and gives its address."""
    with ExitStack() as started:

        def start(*command):
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            log = started.enter_context((tmp_path / "server.log").open("ab"))
            words = [str(word).format(port=port) for word in command]
            started.callback(
                end_tree, subprocess.Popen(words, cwd=tmp_path, stdout=log, stderr=log)
            )
            for _ in range(600):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        return f"http://127.0.0.1:{port}"
                time.sleep(0.1)
            raise RuntimeError((tmp_path / "server.log").read_text())

        yield start
