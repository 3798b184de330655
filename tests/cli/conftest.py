import subprocess
import sys

import pytest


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
