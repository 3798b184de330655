"""`pack` makes a notebook whole from its journals."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

FIXTURES = Path(__file__).parent.parent / "fixtures"
LARGE = "import random; random.seed(1)\nfor i in range(30_000): print('step', i, random.random(), 'secret' * (i == 77))"

SMALL = "%config Quiet.embed_kb = 128"


@pytest.fixture
def save(tmp_path):
    def save(*results):
        cells = [
            new_code_cell(outputs=[nbformat.from_dict({k: v for k, v in o.items() if k != "transient"}) for o in r.outputs])
            for r in results
        ]  # fmt: skip
        nbformat.write(new_notebook(cells=cells), tmp_path / "a.ipynb")
        return tmp_path / "a.ipynb"

    return save


def text_of(path, cell=0):
    nbformat.validate(notebook := nbformat.read(path, 4))
    outputs = notebook.cells[cell].outputs
    return "\n".join(o.get("text") or o.get("evalue") or o.data["text/plain"] for o in outputs)


@pytest.mark.parametrize("cell_id", ["lab", "vscode-notebook-cell:a"])
def test_a_large_log_is_packed_and_a_journal_that_is_gone_is_named(
    nbquiet, new_kernel, save, tmp_path, cell_id
):
    kernel = new_kernel()
    kernel.check(SMALL)
    gone, kept = (
        kernel.check(f"%%quiet --mute secret\n{LARGE}", cell_id=cell_id) for _ in range(2)
    )
    assert re.search(r"lines [\d,]+ to [\d,]+ only on the machine that ran it", kept.visible)
    whole, run = kernel.text(), kernel.value("__import__('nbquiet').runs()[0].id")
    nbquiet("log", "--purge", run)
    done = nbquiet("pack", path := save(gone, kept), status=2)
    assert f"cell 1: the journal {run} is gone" in done.stderr
    assert "packed 1 cell" in done.stdout
    assert "1 muted · read it with nbquiet log n" in text_of(path, 1)
    assert "log saved in the notebook, but for muted lines · finished" in text_of(path, 1)
    assert "application/javascript" in path.read_text("utf-8")
    shutil.rmtree(tmp_path / "journals")
    assert nbquiet("log", path, "--cell", 2).stdout == re.sub(".*secret\n", "", whole)


@pytest.mark.parametrize(
    ("ending", "state"),
    [("raise ValueError('diverged')", "failed"), ("os.kill(os.getpid(), 9)", "the kernel died")],
)
def test_a_stale_summary_is_mended(nbquiet, new_kernel, save, tmp_path, ending, state):
    kernel = new_kernel()
    running = kernel.start(f"""import os, time; from IPython.display import clear_output
print("cleared away"); clear_output(); display({{"image/png": "AAAA", "text/plain": "a plot"}}, raw=True)
for i in range(500): print("step", i)
while not os.path.exists("go"): time.sleep(0.02)
print("WARNING:app:said later")
for i in range(500, 900): print("step", i, flush=True)
{ending}""")
    kernel.until(lambda: running.snapshots)
    path = save(running)
    assert "is still going" in nbquiet("pack", path, status=2).stderr
    (tmp_path / "go").touch()
    kernel.until(lambda: running.seconds or not kernel.manager.is_alive())
    nbquiet("pack", path)
    text = text_of(path)
    assert re.match(f"(?s)a plot\nstep 0.*notebook · {state}\n.*said later.*step 899\n", text)
    assert (text.count("a plot"), "running" in text, "diverged" in text) == (
        1,
        False,
        state == "failed",
    )
    assert nbquiet("log", path, "--grep", "^step|^cleared").stdout.count("\n") == 900
    assert "cleared away" not in path.read_text("utf-8")
    once = path.read_bytes()
    assert "nothing to pack" in nbquiet("pack", path).stdout
    assert path.read_bytes() == once


def test_with_embed_kb_0_nothing_is_saved_or_packed(nbquiet, new_kernel, save):
    kernel = new_kernel()
    kernel.check("%config Quiet.embed_kb = 0")
    path = save(
        *(
            kernel.check(f"for i in range({n}): print('step', i, 'loss', 1 / (i + 1))")
            for n in (200, 9000)
        )
    )
    assert "skipped cell 1, since embed_kb" in nbquiet("pack", path).stdout
    assert not re.search(r"step [2-9] |//@|svg\+xml", path.read_text("utf-8"))


def test_the_pages_command_works_with_a_journal_folder_of_ones_own(nbquiet, new_kernel, tmp_path):
    kernel = new_kernel()
    kernel.check(f"%config Quiet.journal_dir = {str(tmp_path / 'mine')!r}")
    kernel.check(SMALL)
    run = re.search(r"run nbquiet log (\w+)", str(kernel.check(LARGE).outputs))[1]
    assert nbquiet("log", run).stdout == kernel.text()
    assert "30,000 lines" in str(new_kernel().check(f"%quiet show {run}").messages)


def test_the_preprocessor_puts_a_large_log_in_the_page(new_kernel, save):
    from nbconvert import HTMLExporter

    (kernel := new_kernel()).check(SMALL)
    path = save(kernel.check(LARGE))
    page, _ = HTMLExporter(preprocessors=["nbquiet.preprocessor.Fold"]).from_filename(path)
    assert 'data-lines="whole"' in page
    assert len("".join(re.findall(r"(?m)^//.+", page))) > 200_000


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_side_files_log_is_packed_and_still_restores(nbquiet, tmp_path, version):
    for suffix in ("", ".nbquiet"):
        shutil.copy(FIXTURES / f"cleaned-{version}.ipynb{suffix}", tmp_path / f"a.ipynb{suffix}")
    nbquiet("restore", "a.ipynb", "-o", "expected.ipynb")
    assert "packed 1 cell" in nbquiet("pack", "a.ipynb").stdout
    (tmp_path / "a.ipynb.nbquiet").unlink()
    nbquiet("restore", "a.ipynb")
    assert (tmp_path / "a.ipynb").read_bytes() == (tmp_path / "expected.ipynb").read_bytes()


def test_version_2_notebooks_open_whole(nbquiet, tmp_path):
    def steps(count):
        return "".join(f"step {i} loss {1 / (i + 1):.4f}\n" for i in range(count))

    for name in ("saved-2.ipynb", "cleaned-2.ipynb", "cleaned-2.ipynb.nbquiet"):
        shutil.copy(FIXTURES / name, tmp_path)
    assert nbquiet("log", "saved-2.ipynb").stdout == steps(150) + steps(2500)
    nbquiet("restore", "cleaned-2.ipynb")
    cells = nbformat.read(tmp_path / "cleaned-2.ipynb", 4).cells
    assert [cell.outputs[0].text for cell in cells] == [steps(150), steps(2500), steps(400)]


def test_a_mended_cell_keeps_its_own_rules(nbquiet, new_kernel, save, tmp_path):
    kernel = new_kernel()
    running = kernel.start("""%%quiet --keep-own
import os, time
for i in range(150): print("step", i); print("INFO:lib:saved", i)
while not os.path.exists("go"): time.sleep(0.02)""")
    kernel.until(lambda: running.snapshots)
    path = save(running)
    (tmp_path / "go").touch()
    kernel.finish(running)
    nbquiet("pack", path)
    assert text_of(path).count("step") == 150


def test_version_3_notebooks_open_whole(nbquiet, tmp_path):
    for name in ("saved-3.ipynb", "cleaned-3.ipynb", "cleaned-3.ipynb.nbquiet"):
        shutil.copy(FIXTURES / name, tmp_path)
    for name in ("saved-3.ipynb", "cleaned-3.ipynb"):
        assert "step 2499 loss 0.0004\n" in nbquiet("log", name).stdout
        nbquiet("restore", name)
        restored, stock = (
            nbformat.read(p, 4) for p in (tmp_path / name, FIXTURES / "stock-3.ipynb")
        )
        assert [cell.outputs for cell in restored.cells] == [cell.outputs for cell in stock.cells]


def test_figures_that_version_2_left_in_a_journal_are_packed(nbquiet, tmp_path):
    (tmp_path / "journals").mkdir()
    path = Path(shutil.copy(FIXTURES / "figures-2.ipynb", tmp_path))
    run = re.search(r"the journal (\w+) is gone", nbquiet("pack", path, status=2).stderr)[1]
    assert "an earlier nbquiet saved only its log" in nbquiet("restore", path).stdout
    shutil.copy(FIXTURES / "figures-2.nbq", tmp_path / "journals" / f"1-{run}.nbq")
    nbquiet("pack", path)
    nbquiet("restore", path)
    assert text_of(path).split() == [
        word for i in range(9) for word in ("caption", str(i), f"figure{i}")
    ]


def test_pack_keeps_an_added_line_that_looks_like_its_own(nbquiet, new_kernel, save):
    (kernel := new_kernel()).check(SMALL)
    result = kernel.check(LARGE)
    result.messages.append(
        {"msg_type": "stream", "content": {"name": "stdout", "text": "a … b\n⋮ mine\n"}}
    )
    nbquiet("pack", path := save(result))
    nbquiet("restore", path)
    texts = [output.text for output in nbformat.read(path, 4).cells[0].outputs]
    assert texts == [kernel.text(), "a … b\n⋮ mine\n"]


def test_log_reads_a_folder_and_goes_on_past_a_cell_that_it_cannot_read(nbquiet, new_kernel, save):
    kernel = new_kernel()
    whole = kernel.check("for i in range(300): print('step', i)")
    kernel.check("%config Quiet.embed_kb = 0")
    save(kernel.check("for i in range(300): print('private', i)"), whole)
    done = nbquiet("log", ".", status=2)
    assert done.stdout == "".join(f"step {i}\n" for i in range(300))
    assert "a.ipynb: cell 1: embed_kb kept the log" in done.stderr
