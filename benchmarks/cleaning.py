"""`nbquiet clean` on a 100 MB notebook, beside nbformat's reading and writing of it."""

import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook, new_output

from . import medians, texts, timed

COPY = "import nbformat; nbformat.write(nbformat.read('big.ipynb', 4), 'copy.ipynb')"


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
        seconds = medians({"clean": clean, "nbformat": run("-c", COPY)}, 3)
        run("-m", "nbquiet", "restore", "small.ipynb", "-o", "back.ipynb")()
        return {
            "MB before": (folder / "big.ipynb").stat().st_size / 1e6,
            "MB after": (folder / "small.ipynb").stat().st_size / 1e6,
            "times nbformat's time": seconds["clean"] / seconds["nbformat"],
            "restores byte for byte": (folder / "back.ipynb").read_bytes()
            == (folder / "big.ipynb").read_bytes(),
        }
