"""A private Jupyter server on loopback, and a page of it in a real browser."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

import nbformat
import psutil

SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
    "@jupyterlab/apputils-extension/themes": {"adaptive-theme": True},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}


def launch_chromium(playwright):
    """The Chromium named by CHROMIUM or found on PATH, or else Playwright's own."""
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    return playwright.chromium.launch(
        executable_path=path, args=["--disable-background-networking"]
    )


def end_tree(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for each in [*parent.children(recursive=True), parent]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")


class Server:
    def __init__(self, url, token, root, env):
        self.url, self.token, self.root, self.env = url, token, root, env

    def new_notebook(self, sources, kernel="python3"):
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        kernelspec = {"name": kernel, "display_name": "Python 3"}
        path = self.root / f"nb-{secrets.token_hex(3)}.ipynb"
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec}), path
        )
        return path

    def stop_kernels(self):
        def ask(route, method):
            request = urllib.request.Request(
                f"{self.url}/api/{route}?token={self.token}", method=method
            )
            with urllib.request.urlopen(request, timeout=60) as reply:
                return reply.read()

        for session in json.loads(ask("sessions", "GET")):
            ask(f"sessions/{session['id']}", "DELETE")

    def address(self, route, path):
        return f"{self.url}/{route}/{path.name}?reset&token={self.token}"


@contextmanager
def serve(home, arguments=(), kernels=None, server_python=sys.executable):
    """`kernels` are further Pythons, by name."""
    root, token = home / "notebooks", secrets.token_hex(16)
    root.mkdir(exist_ok=True)
    for name, python in {"python3": sys.executable, **(kernels or {})}.items():
        argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        write_json(
            home / f"data/kernels/{name}/kernel.json",
            {"argv": argv, "display_name": "Python 3", "language": "python"},
        )
    for plugin, values in SETTINGS.items():
        write_json(home / "config/lab/user-settings" / f"{plugin}.jupyterlab-settings", values)
    env = {
        **{name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"},
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTER_PREFER_ENV_PATH": "0",
        "JUPYTER_TOKEN": token,
        "IPYTHONDIR": str(home / "ipython"),
        "NBQUIET_JOURNAL_DIR": str(home / "journals"),
    }
    command = [
        *(server_python, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        f"--port={20_000 + secrets.randbelow(10_000)}",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        *arguments,
    ]
    with (home / "server.log").open("wb") as log:
        process = subprocess.Popen(command, cwd=root, env=env, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 90
            while not any(home.glob("runtime/jpserver-*-open.html")):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(
                        "Jupyter did not start:\n" + (home / "server.log").read_text()
                    )
                time.sleep(0.1)
            url = json.loads(next(home.glob("runtime/jpserver-*.json")).read_bytes())["url"]
            yield Server(url.rstrip("/"), token, root, env)
        finally:
            end_tree(process)


def click(locator):
    """Click as a person does. An instant click would hide a click that an update loses."""
    locator.click(delay=100)


def open_row(summary, text):
    row = summary.locator(".nbq-row").filter(has=summary.page.locator("summary", has_text=text))
    click(row.locator(".nbq-count").first)
    return row


def press(where, name):
    click(where.get_by_role("button", name=name, exact=True))


class Lab:
    """One tab of JupyterLab or Notebook 7. In JavaScript, `nb` is the open notebook."""

    def __init__(self, page, server, route="lab/tree"):
        self.page, self.server, self.route = page, server, route
        self.path = None
        page.on("dialog", lambda dialog: dialog.accept())

    def js(self, expression):
        return self.page.evaluate(
            f"async () => {{ const nb = window.jupyterapp.shell.currentWidget; return {expression}; }}"
        )

    def wait(self, condition, timeout=90):
        function = (
            f"() => {{ const nb = window.jupyterapp?.shell.currentWidget; return {condition}; }}"
        )
        self.page.wait_for_function(function, timeout=timeout * 1000, polling=100)

    def until(self, condition, timeout=30):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, "the page did not get there in time"
            self.page.wait_for_timeout(100)

    def open(self, *sources, load=True, kernel="python3"):
        """Open a new notebook with these cells, after one that loads nbquiet."""
        first = load if isinstance(load, str) else "%load_ext nbquiet" if load else "pass"
        self.show(self.server.new_notebook([first, *sources], kernel))
        self.wait("nb.sessionContext.session?.kernel?.status === 'idle'")
        self.run(0)

    def show(self, path, timeout=90):
        self.path = path
        self.page.goto(self.server.address(self.route, path), wait_until="commit")
        self.wait(
            "nb?.context?.isReady && !!nb.node.querySelector('.jp-Cell') && !document.querySelector('#jupyterlab-splash')",
            timeout,
        )

    def reload(self):
        self.show(self.path)

    def start(self, index):
        self.js(f"""(nb.content.activeCellIndex = {index}, nb.content.deselectAll(), window.cellDone = false,
            void jupyterapp.commands.execute('notebook:run-cell').finally(() => window.cellDone = true))""")

    def finish(self, timeout=90):
        self.wait("window.cellDone", timeout)

    def run(self, index):
        self.start(index)
        self.finish()

    def cell(self, index):
        return self.page.locator(".jp-Cell").nth(index)

    def summary(self, index):
        return self.cell(index).locator(".nbq:visible")

    def save(self):
        self.js("await nb.context.save()")
        return nbformat.read(self.path, 4)

    def shut_down_kernel(self):
        self.js("await nb.sessionContext.shutdown()")
