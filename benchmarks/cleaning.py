"""`nbquiet clean` on a 100 MB notebook, beside nbformat's reading and writing of it."""

import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook, new_output

from . import medians, texts, timed

PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
COPY = "import nbformat; nbformat.write(nbformat.read('big.ipynb', 4), 'copy.ipynb')"


def peak_of(folder, *arguments):
    """A command's peak memory. It runs in a child of its own, so that no earlier one counts."""
    command = [sys.executable, "-c", PEAK, sys.executable, "-m", "nbquiet", *arguments, "big.ipynb"]
    return int(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)


def measure():
    lines = texts.flood(1_520_000)
    outputs = (new_output("stream", text="\n".join(lines[part::4]) + "\n") for part in range(4))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(*arguments):
            return timed(
                lambda: subprocess.run(
                    [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
                )
            )

        nbformat.write(
            new_notebook(cells=[new_code_cell("train()", outputs=[o]) for o in outputs]),
            folder / "big.ipynb",
        )
        clean = run("-m", "nbquiet", "clean", "big.ipynb", "-o", "small.ipynb")
        show = run("-m", "nbquiet", "show", "big.ipynb", "--max-chars", "2000")
        seconds = medians({"clean": clean, "show": show, "nbformat": run("-c", COPY)}, 3)
        run("-m", "nbquiet", "restore", "small.ipynb", "-o", "back.ipynb")()
        return {
            "MB before": (folder / "big.ipynb").stat().st_size / 1e6,
            "MB after": (folder / "small.ipynb").stat().st_size / 1e6,
            "times nbformat's time": seconds["clean"] / seconds["nbformat"],
            "show, times clean's time": seconds["show"] / seconds["clean"],
            "show, times clean's memory": peak_of(folder, "show")
            / peak_of(folder, "clean", "-o", "x"),
            "restores byte for byte": (folder / "back.ipynb").read_bytes()
            == (folder / "big.ipynb").read_bytes(),
        }
