"""Runs tests on Windows CPython under Wine. It needs Debian's Wine, micromamba and uv."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = Path(os.environ.get("NBQUIET_WINE_DIR") or ROOT / ".venv-windows")
PYTHON = HOME / "python"
PACKAGES = PYTHON / "Lib" / "site-packages"
# Newer Rust wheels need a DLL that Wine 8 lacks.
NEEDED = (
    "ipykernel pytest pytest-timeout pytest-xdist tqdm rich rpds-py==0.18.0 hypothesis==6.130.0"
)
NEEDED += " nbclient nbconvert==7.16.6 numpy==1.26.4 pandas==2.2.3 colorama absl-py joblib loguru"
NEEDED += " detect-secrets matplotlib==3.8.4 papermill plotly scrapbook six myst-nb nbval"
TESTS = ["--ignore=tests/browser", "--ignore=tests/project"]
# Wine lets a Windows program open Linux's /proc, and aborts at CopyFile2, which shutil can do without.
WINE_PATCHES = """import _winapi, sys
del _winapi.CopyFile2
def refuse(event, arguments):
    if event == "open" and str(arguments[0]).startswith("/proc/"):
        raise FileNotFoundError(arguments[0])
sys.addaudithook(refuse)
"""


def as_windows(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "CI"},
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    "WINEPATH": ";".join(map(as_windows, (PYTHON, PYTHON / "Library" / "bin"))),
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",  # no downloads, no debugger
    "PYTHONPATH": as_windows(ROOT),
    "JUPYTER_PATH": as_windows(PACKAGES / "share" / "jupyter"),
    "LANG": "C.UTF-8",
}


def run(*command: str | Path) -> None:
    subprocess.run(command, env=ENVIRONMENT, cwd=ROOT, check=True)


def set_up() -> None:
    for program, remedy in (("wine", "apt-get install wine wine64"), ("micromamba", "install it")):
        if not shutil.which(program):
            sys.exit(f"This needs {program}: {remedy}.")
    if not (PYTHON / "python.exe").exists():
        options = "--quiet --yes --platform win-64 --channel conda-forge python=3.12".split()
        run("micromamba", "create", "--root-prefix", HOME / "mamba", "--prefix", PYTHON, *options)
        for name in ("lib", "bin"):  # to Windows, "lib" is "Lib"
            shutil.rmtree(PYTHON / name, ignore_errors=True)
        (PYTHON / "DLLs" / "_wmi.pyd").unlink()  # Wine 8 crashes in it
        run("wine", "wineboot", "--init")
        run("wine", "winecfg", "-v", "win10")
    (PACKAGES / "sitecustomize.py").write_text(WINE_PATCHES)
    platform = "--python-platform x86_64-pc-windows-msvc --python-version 3.12".split()
    run(
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "--quiet",
        *platform,
        "--target",
        PACKAGES,
        ".",
        *NEEDED.split(),
    )


def main(arguments: list[str]) -> int:
    set_up()
    command = [
        "wine",
        PYTHON / "python.exe",
        "-m",
        "pytest",
        "--numprocesses=2",
        *(arguments or TESTS),
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:  # Wine 8 gives Python a bad handle for a plain file
        with subprocess.Popen(command, env=ENVIRONMENT, cwd=ROOT, bufsize=0, **pipes) as tests:
            shutil.copyfileobj(tests.stdout, sys.stdout.buffer)
        return tests.returncode
    finally:
        subprocess.run(["wineserver", "--kill"], env=ENVIRONMENT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
