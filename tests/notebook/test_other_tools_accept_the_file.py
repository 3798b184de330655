"""The same output gives the same bytes, and the tools that read notebooks have no complaint."""

import subprocess
import sys

import nbformat
import pytest
from drivers.saving import outputs_of, restored, save
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

CELLS = [
    "for i in range(300): print('step', i, 'loss', 1 / (i + 1)); i % 100 or pause()",
    """import logging
for i in range(9000):
    print('step', i, 'loss', 1 / (i + 1), '<ok>'); i % 3000 or pause()
    if i == 4000: logging.warning('the disk is slow')""",
    """for i in range(220):
    print('figure', i); i % 100 or pause()
    display({'image/svg+xml': f'<svg xmlns="http://www.w3.org/2000/svg"><text>{i}</text></svg>'}, raw=True)""",
]
SETUP = "%load_ext nbquiet\nimport os, time\npause = lambda: time.sleep(float(os.environ.get('PAUSE', 0)))"


def executed(path):
    cells = [new_code_cell(code, id=f"c{at}") for at, code in enumerate([SETUP, *CELLS])]
    notebook = NotebookClient(new_notebook(cells=cells), record_timing=False).execute()
    nbformat.write(notebook, path)
    return path


def run(module, *arguments, cwd):
    done = subprocess.run([sys.executable, "-m", module, *arguments], cwd=cwd, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()[-3000:]


@pytest.mark.slow
def test_two_headless_runs_are_identical_however_they_were_timed(tmp_path, monkeypatch):
    quick = executed(tmp_path / "quick.ipynb")
    monkeypatch.setenv("PAUSE", "0.6")
    assert executed(tmp_path / "slow.ipynb").read_text("utf-8") == quick.read_text("utf-8")


@pytest.mark.parametrize("cell", range(len(CELLS)))
def test_a_rerun_in_jupyterlab_is_identical_and_has_no_empty_output(new_kernel, cell):
    kernel = new_kernel(load=False)
    kernel.check(SETUP)
    quick = outputs_of(kernel.check(CELLS[cell], cell_id="same"))
    kernel.check("os.environ['PAUSE'] = '0.6'")
    assert outputs_of(kernel.check(CELLS[cell], cell_id="same")) == quick
    assert all(output.get("text") or any(output["data"].values()) for output in quick)


@pytest.mark.slow
def test_myst_nb_builds_it_with_no_warning_and_nbval_passes_it(tmp_path):
    notebook = nbformat.read(executed(path := tmp_path / "index.ipynb"), 4)
    notebook.cells.insert(0, nbformat.v4.new_markdown_cell("# A title"))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)
    (tmp_path / "conf.py").write_text("extensions = ['myst_nb']; nb_execution_mode = 'off'")
    run("sphinx", "-W", ".", "_build", cwd=tmp_path)
    del notebook.cells[3:]  # nbval cannot follow a cell that lasts long enough to be updated.
    notebook.cells[
        2
    ].source = "print(*(f'step {i} loss {1 / (i + 1)}' for i in range(300)), sep='\\n')"
    nbformat.write(notebook, path)
    run("pytest", "--nbval", "index.ipynb", cwd=tmp_path)


def test_restore_needs_no_metadata(shared_kernels, tmp_path):
    kernel = shared_kernels("newest")
    kernel.check("pause = lambda: None")
    failing = "import json\njson.dumps([[[[{1}]]]], indent=1)"
    path = save(tmp_path / "a.ipynb", *map(kernel.run, [*CELLS, failing]))
    whole, notebook = restored(path), nbformat.read(path, 4)
    for output in (o for cell in notebook.cells for o in cell.outputs if "metadata" in o):
        output.metadata = {}
    nbformat.write(notebook, path)
    assert restored(path) == whole
    assert "nbq" not in str(whole)
