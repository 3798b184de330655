import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture(scope="session")
def call():
    def call(*command, status=0, **options):
        done = subprocess.run(
            list(map(str, command)), capture_output=True, encoding="utf-8", **options
        )
        assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    return call


@pytest.fixture(scope="session")
def uv(call):
    return lambda *arguments, **options: call(
        sys.executable, "-m", "uv", "--quiet", *arguments, **options
    )


@pytest.fixture(scope="session")
def clone(tmp_path_factory, call):
    """A git repository of the project as it stands."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("nbquiet", "binder", "notebooks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "all"],
    ):
        call("git", *command, cwd=folder)
    return folder


@pytest.fixture
def flooded(tmp_path):
    from nbformat import v4, write

    text = "".join(f"step {i} loss {1 / (i + 1):.4f}\n" for i in range(10_000))
    write(
        v4.new_notebook(
            cells=[v4.new_code_cell("train()", outputs=[v4.new_output("stream", text=text)])]
        ),
        tmp_path / "flooded.ipynb",
    )
    return tmp_path / "flooded.ipynb"
