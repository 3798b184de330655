"""What was written for the first release, or by it, still works. Its commit d77ea02 made the fixtures."""

import json
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from nbformat.v4.rwbase import rejoin_lines

from nbquiet import Run
from nbquiet.journal.reader import Reader
from nbquiet.notebook.refolding import stock_outputs_of
from nbquiet.run import index_of
from nbquiet.view.log_pages import LogPages, Query

FIXTURES = Path(__file__).parent.parent / "fixtures"
RELEASE = FIXTURES / "release"


def shown_lines(name):
    pages = LogPages(index_of(Run(name, lambda: Reader(FIXTURES / name))))
    lines = (line for offset in range(0, 400, 100) for line in pages.page(Query(), offset)["lines"])
    return [number for number, _, hidden in lines if not hidden]


def test_a_program_that_uses_every_released_name_finds_the_same(new_kernel):
    kernel = new_kernel(load=False)
    cells = (RELEASE / "program.cells").read_text("utf-8").split("# ----\n")
    results = [kernel.check(cell) for cell in cells]
    assert kernel.value("found") == json.loads((RELEASE / "found.json").read_text("utf-8"))
    assert all(f"step {i} " in results[2].stream() for i in (0, 1, 2, 3, 77, 88, 99))
    assert "heartbeat" not in results[2].visible.replace("--mute heartbeat", "")


def test_a_cleaned_notebook_with_every_kind_of_output_is_restored(call, tmp_path):
    path = shutil.copy(RELEASE / "mixed-cleaned.ipynb", tmp_path)
    call(sys.executable, "-m", "nbquiet", "restore", path)
    assert Path(path).read_bytes() == (RELEASE / "mixed.ipynb").read_bytes()


def test_a_journal_of_each_version_says_which_lines_were_in_sight():
    assert shown_lines("journal-1.nbq") == list(range(300))
    assert shown_lines("journal-2.nbq") == [0, 1, 397, 398, 399]
    (output,) = Reader(FIXTURES / "journal-2.nbq").outputs()
    assert output["data"] == {"image/png": "AAAA"}


@pytest.mark.parametrize("version", [3, 4])
def test_a_journal_gives_its_cells_contents(version):
    index = index_of(Run("test", lambda: Reader(FIXTURES / f"journal-{version}.nbq")))
    stock = nbformat.read(FIXTURES / "stock-3.ipynb", 4).cells[2].outputs
    outputs = nbformat.from_dict(stock_outputs_of(index))
    assert (
        rejoin_lines(new_notebook(cells=[new_code_cell(outputs=outputs)])).cells[0].outputs == stock
    )


def test_a_journal_of_version_3_keeps_apart_streams_that_took_turns():
    run = Run("test", lambda: Reader(FIXTURES / "two-streams-3.nbq"))
    assert run.text() == "".join(f"line {i}\n" for i in range(200))
    assert run.text("stderr") == "".join(f"line {i}\n" for i in range(1, 200, 2))
