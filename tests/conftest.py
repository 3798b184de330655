import os
import subprocess
import sys
import zlib
from contextlib import ExitStack
from pathlib import Path

import pytest
from drivers.kernel import start_kernel
from hypothesis import settings

ROOT = Path(__file__).parent.parent
SLOW_FIXTURES = {"python_of", "browser", "nbquiet", "call"}  # Each of these starts processes.
collect_ignore = ["hosts"]  # These run only when they are named.

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=120
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="try every seed, and all three stacks")
    parser.addoption(
        "--quick", action="store_true", help="start no process, and try one seed in five"
    )


def pytest_collection_modifyitems(config, items):
    """CI has time for every second seed, and for one of the older stacks, always the same one."""

    def is_spared(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        spared = ("ipython8", "colab")[zlib.crc32(item.originalname.encode()) % 2]
        is_spared_stack = given.get("stack") == spared and not item.get_closest_marker(
            "every_stack"
        )
        return is_spared_stack or given.get("seed", 0) % 2

    def is_left_out(item):
        if config.getoption("--quick"):
            if hasattr(item, "callspec") and item.callspec.params.get("seed", 0) % 5:
                return True
            return item.get_closest_marker("slow") or not SLOW_FIXTURES.isdisjoint(
                item.fixturenames
            )
        return not config.getoption("--thorough") and is_spared(item)

    config.hook.pytest_deselected(items=list(filter(is_left_out, items)))
    items[:] = [item for item in items if not is_left_out(item)]


def pytest_runtest_setup(item):
    if os.name != "posix" and item.get_closest_marker("posix"):
        pytest.skip("needs POSIX")


@pytest.fixture(scope="session")
def missing():
    """Skips a test for want of something, which in CI is a failure."""
    return lambda reason: pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test touches the user's journals, IPython profile or notebook signatures."""
    for name, folder in (
        ("NBQUIET_JOURNAL_DIR", "journals"),
        ("IPYTHONDIR", "ipython"),
        ("JUPYTER_DATA_DIR", "jupyter"),
    ):
        monkeypatch.setenv(name, str(tmp_path / folder))
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture(scope="session")
def python_of(missing):
    def find(stack):
        if stack == "newest":
            return Path(sys.executable)
        python = (
            ROOT / f".venv-{stack}" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        )
        if not python.exists():
            missing(f"the {stack} kernel is not set up; run: python scripts/dev.py test")
        return python

    return find


@pytest.fixture(scope="session", params=["newest", "ipython8", "colab"])
def stack(request):
    return request.param


@pytest.fixture(scope="session")
def shared_kernels(python_of, tmp_path_factory):
    with ExitStack() as started:
        kernels = {}

        def get(stack, load=True):
            if (stack, load) not in kernels:
                home = tmp_path_factory.mktemp(stack)
                kernel = start_kernel(python_of(stack), home, load=load)
                kernels[stack, load] = started.enter_context(kernel)
            return kernels[stack, load]

        yield get


@pytest.fixture
def kernel(shared_kernels, stack):
    """A kernel with nbquiet loaded, shared by tests that leave its settings as they were."""
    return shared_kernels(stack)


@pytest.fixture
def stock_kernel(shared_kernels, stack):
    """A kernel that has never loaded nbquiet."""
    return shared_kernels(stack, load=False)


@pytest.fixture
def new_kernel(python_of, tmp_path):
    """Starts kernels of the test's own."""
    with ExitStack() as started:
        yield lambda stack="newest", **options: started.enter_context(
            start_kernel(python_of(stack), tmp_path, **options)
        )


@pytest.fixture
def nbquiet(tmp_path):
    """Runs the command line in the test's folder."""

    def run(*arguments, input=None, status=0, binary=False):
        command = [sys.executable, "-m", "nbquiet", *map(str, arguments)]
        done = subprocess.run(
            command,
            input=input,
            cwd=tmp_path,
            capture_output=True,
            encoding=None if binary else "utf-8",
        )
        assert done.returncode == status, done.stderr
        assert "Traceback (most" not in str(done.stderr)
        return done

    return run
