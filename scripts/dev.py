"""Sets up what a task needs in .venv, then does it. It needs only Python.

python scripts/dev.py tour         open the tour in JupyterLab; further arguments go to Jupyter
python scripts/dev.py test         run the tests; further arguments go to pytest, as --quick does
python scripts/dev.py lint         run the linters and type checkers (needs Node.js too)
python scripts/dev.py bundle       build the summary's script after a change to it (needs Node.js too)
python scripts/dev.py benchmark    run the benchmarks; further arguments name the parts
python scripts/dev.py pictures     draw every state of a cell on one sheet, pictures/sheet.png
python scripts/dev.py hosts        run the tests of further hosts; arguments go to pytest
python scripts/dev.py windows      run the tests on Windows CPython under Wine; arguments go to pytest
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The kernels that tests start beside the newest, and the Python that each prefers.
STACKS = {"ipython8": "3.10", "colab": "3.13"}
HOSTS = {"hosts": "3.13", "collaboration": "3.13", "colabtools": "3.13"}
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def tool(name: str, environment: str = ".venv") -> Path:
    folder, suffix = ("Scripts", ".exe") if os.name == "nt" else ("bin", "")
    return ROOT / environment / folder / f"{name}{suffix}"


def run(*command: str | Path) -> None:
    path = f"{tool('python').parent}{os.pathsep}{os.environ.get('PATH', '')}"
    # uv installs no bytecode. Unless Python may write it, each test's kernel compiles all it imports.
    environment = {**os.environ, "PATH": path, "PYTHONDONTWRITEBYTECODE": ""}
    if status := subprocess.call(command, cwd=ROOT, env=environment):
        sys.exit(status)


def install(group: str, environment: str = ".venv") -> None:
    if not tool("uv").exists():
        print("Setting up .venv", flush=True)
        run(sys.executable, "-m", "venv", ".venv")
        run(tool("python"), "-m", "pip", "install", "--quiet", "uv")
    print(f"Installing the {group} group in {environment}", flush=True)
    python = tool("python", environment)
    run(tool("uv"), "pip", "install", "--quiet", "--python", python, "-e", ".", "--group", group)


def install_stacks(stacks: dict[str, str] = STACKS) -> None:
    for name, version in stacks.items():
        environment = f".venv-{name}"
        if not tool("python", environment).exists():
            create = [str(tool("uv")), "venv", "--quiet", "--no-python-downloads", environment]
            if subprocess.run([*create, "-p", version], cwd=ROOT, capture_output=True).returncode:
                print(f"Python {version} was not found, so the {name} kernel runs on this one.")
                run(*create, "-p", sys.executable)
        install(name, environment)


def install_browser() -> None:
    if any(map(shutil.which, (os.environ.get("CHROMIUM", ""), *BROWSERS))):
        return
    if subprocess.call([tool("python"), "-m", "playwright", "install", "chromium"]):
        print("No Chromium was found, and none could be installed. Browser tests cannot run.")


def tour(*arguments: str) -> None:
    install("tour")
    start = "--LabApp.default_url=/lab/tree/notebooks/tour.ipynb"
    run(tool("python"), "-m", "jupyterlab", start, *arguments)


def test(*arguments: str) -> None:
    install("test")
    if "--quick" not in arguments:
        install_stacks()
        install_browser()
    run(tool("python"), "-m", "pytest", "--numprocesses=3", "--dist=worksteal", *arguments)


def lint() -> None:
    install("lint")
    run(tool("ruff"), "check")
    run(tool("ruff"), "format", "--check")
    run(tool("mypy"), "--strict")
    run(tool("lint-imports"))
    npx = shutil.which("npx") or sys.exit("Checking the JavaScript needs Node.js, for npx.")
    run(npx, "--yes", "--package=typescript@5", "tsc", "--project", ".")
    run(npx, "--yes", "@biomejs/biome@2", "lint", "--error-on-warnings", "nbquiet/view/static")
    run(sys.executable, "scripts/bundle.py", "--check")


def bundle() -> None:
    run(sys.executable, "scripts/bundle.py")


def benchmark(*arguments: str) -> None:
    install("benchmark")
    install_stacks()
    install_browser()
    run(tool("python"), "-m", "benchmarks", *arguments)


def pictures(*arguments: str) -> None:
    install("test")
    install_browser()
    run(tool("python"), "-m", "benchmarks.sheet", *arguments)


def hosts(*arguments: str) -> None:
    install("test")
    install_stacks(HOSTS)
    install_browser()
    run(tool("python", ".venv-hosts"), "-m", "pytest", "tests/hosts", *arguments)


def windows(*arguments: str) -> None:
    install("test")
    run(tool("python"), "scripts/windows.py", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036 - this script runs before anything checks
        sys.exit("nbquiet needs Python 3.10 or later.")
    tasks = {
        task.__name__: task
        for task in (tour, test, lint, bundle, benchmark, pictures, hosts, windows)
    }
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    try:
        tasks[sys.argv[1]](*sys.argv[2:])
    except KeyboardInterrupt:
        sys.exit(130)
