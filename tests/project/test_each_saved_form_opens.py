"""Every form in which a version has saved a cell still opens, whole. That version made the fixtures."""

import gzip
import shutil
from pathlib import Path

import nbformat
import pytest
from drivers.saving import log_of, restored

from nbquiet.cli.log_command import notebook_text
from nbquiet.notebook.drawn import joined

FIXTURES = Path(__file__).parent.parent / "fixtures"
STOCK = nbformat.reads(
    gzip.decompress((FIXTURES / "forms-3/stock.ipynb.gz").read_bytes()).decode(), 4
)
STEPS = "".join(f"step {i} loss {1 / (i + 1):.4f}\n" for i in range(300))


@pytest.fixture(params=[3, 4])
def forms(request, tmp_path):
    return Path(shutil.copytree(FIXTURES / f"forms-{request.param}", tmp_path / "forms"))


def comparable(outputs):
    """Timing decides where a stock kernel puts flushed stderr among unflushed stdout."""
    in_order = joined(sorted(outputs, key=lambda output: output.get("name") == "stderr"))
    return [{**o, "execution_count": None, "text": "".join(o.get("text", ""))} for o in in_order]


@pytest.mark.parametrize("place", range(len(STOCK.cells)), ids=[c.id for c in STOCK.cells])
def test_a_cell_that_a_kernel_saved_restores_to_the_stock_outputs(forms, place):
    outputs = restored(forms / "kernel.ipynb")[place]
    assert comparable(outputs) == comparable(STOCK.cells[place].outputs)


def test_a_tool_may_empty_the_metadata(forms):
    path = forms / "kernel.ipynb"
    expected, notebook = restored(path), nbformat.read(path, 4)
    for output in (output for cell in notebook.cells for output in cell.outputs):
        output.get("metadata", {}).clear()
    nbformat.write(notebook, path)
    assert restored(path) == expected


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
