"""This tree beside another commit, in one run. Each figure is our cost as a multiple of theirs."""

import io
import json
import statistics
import subprocess
import tarfile
import tempfile
from contextlib import ExitStack
from functools import partial

import psutil

from . import ROOT, kernels, medians, texts

MORE = f"""
import nbformat, nbquiet
from click.testing import CliRunner
from nbquiet.cli.main import main
FLOOD, DISTINCT = "\\n".join(LINES * 10), "\\n".join({texts.no_repeats(15_000)!r})
output = nbformat.v4.new_output("stream", text=FLOOD[:25_000_000])
nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])]), "big.ipynb")
"""
WORK = {
    **kernels.NOISY,
    "fold(), a flood": "nbquiet.fold(FLOOD);",
    "fold(), no repeats": "nbquiet.fold(DISTINCT);",
    "clean": "assert not CliRunner().invoke(main, 'clean big.ipynb -o small.ipynb').exit_code",
}


def measure(commit, python):
    archive = subprocess.run(
        ["git", "archive", commit, "nbquiet"], cwd=ROOT, check=True, capture_output=True
    )
    with tempfile.TemporaryDirectory() as theirs, ExitStack() as stack:
        stack.enter_context(tarfile.open(fileobj=io.BytesIO(archive.stdout))).extractall(theirs)
        pair, costs = {}, {}
        for name, folder in (("ours", str(ROOT)), ("theirs", theirs)):
            kernel = pair[name] = stack.enter_context(kernels.kernel_on(python, load=False))
            kernel.check(f"import sys; sys.path.insert(0, {folder!r})\n{kernels.SET_UP}")
            kernel.check("%load_ext nbquiet")
            process = psutil.Process(kernel.value("os.getpid()"))
            before = process.memory_info().rss
            saved = len(json.dumps(kernel.check("mixed(10_000_000)").outputs))
            costs.setdefault("10,000,000 lines: memory", {})[name] = (
                process.memory_info().rss - before
            )
            costs.setdefault("10,000,000 lines: saved output", {})[name] = saved
            kernel.check(MORE)
            assert kernel.value("nbquiet.__file__").startswith(folder)

        def one_line(kernel):
            return statistics.median(
                kernels.seconds(kernel, "print('one line')") for _ in range(20)
            )

        costs["a cell that prints one line"] = medians(
            {n: partial(one_line, k) for n, k in pair.items()}, 9
        )
        for work, cell in WORK.items():
            contenders = {name: partial(kernels.seconds, k, cell) for name, k in pair.items()}
            costs[work] = medians(contenders, 1 if "no_repeats" in cell else 5)
    return {work: cost["ours"] / cost["theirs"] for work, cost in costs.items()}
