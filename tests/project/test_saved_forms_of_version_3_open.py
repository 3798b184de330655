"""Every form in which commit 891bb91 saved a cell still opens, whole. That commit made the fixtures."""

import gzip
import shutil
from pathlib import Path

import nbformat
import pytest
from drivers.saving import log_of, restored

from nbquiet.cli.log_command import notebook_text

FORMS = Path(__file__).parent.parent / "fixtures" / "forms-3"
STOCK = nbformat.reads(gzip.decompress((FORMS / "stock.ipynb.gz").read_bytes()).decode(), 4)
STEPS = "".join(f"step {i} loss {1 / (i + 1):.4f}\n" for i in range(300))


@pytest.fixture
def forms(tmp_path):
    return Path(shutil.copytree(FORMS, tmp_path / "forms"))


def without_counts(outputs):
    return [{**output, "execution_count": None} for output in outputs]


@pytest.mark.parametrize("place", range(len(STOCK.cells)), ids=[c.id for c in STOCK.cells])
def test_a_cell_that_a_kernel_saved_restores_to_the_stock_outputs(forms, place):
    outputs = restored(forms / "kernel.ipynb")[place]
    assert without_counts(outputs) == without_counts(STOCK.cells[place].outputs)


def test_a_packed_cell_is_whole(forms):
    assert log_of(forms / "packed.ipynb") == f"{STEPS}done\n"
    assert restored(forms / "packed.ipynb")[0][0].text == f"{STEPS}done\n"


def test_a_side_file_is_read(forms):
    text = "".join(f"copied shard_{i:05}.tar\n" for i in range(12_000))
    assert log_of(forms / "beside.ipynb") == text
    assert restored(forms / "beside.ipynb")[0][0].text == text


def test_a_save_in_mid_run_gives_its_lines_and_says_that_it_had_not_ended(forms):
    problems = []
    assert "".join(notebook_text(forms / "running.ipynb", None, problems)) == STEPS
    assert "before it had ended" in problems[0]
