"""A saved notebook is small, hard to break, and changes only in its outputs."""

import copy
import random
import re
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from drivers.core import distinct_line
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from nbquiet.cli import notebook_commands
from nbquiet.core.rules import Rules
from nbquiet.notebook.drawn import joined


def stream(text, name="stdout"):
    return new_output("stream", name=name, text=text)


def shown(text):
    return new_output("display_data", {"text/plain": text, "image/png": "AAAA"})


def training(lines, seed=0):
    rng = random.Random(seed)
    return "".join(
        f"step {i} loss {rng.uniform(1, 1.2) / (i + 9) ** 0.3:.4f} accuracy {rng.uniform(0.8, 0.9):.4f}\n"
        for i in range(lines)
    )


def run_of(cell):
    return re.search(r'data-run="(\w+)"', str(cell.outputs))[1]


def write(path, *cells):
    nbformat.write(
        new_notebook(cells=[new_code_cell("run()", outputs=each) for each in cells]), path
    )
    return path


def test_a_small_log_is_plain_text_without_the_pages_script(nbquiet, tmp_path):
    text = training(300) + "a <b> & c\n\n" * 100
    path = write(tmp_path / "a.ipynb", [stream(text)])
    nbquiet("clean", path)
    saved = path.read_text("utf-8")
    assert all(line in saved for line in training(300).splitlines())
    assert not re.search("customElements|javascript", saved)
    assert nbquiet("log", path).stdout == text


@pytest.mark.slow
def test_25_training_logs_take_under_half_their_size(tmp_path):
    path = write(tmp_path / "a.ipynb", *([stream(training(2000, seed))] for seed in range(25)))
    size = path.stat().st_size
    notebook_commands.clean(path, path, Rules())
    assert path.stat().st_size < size / 2
    assert path.read_text("utf-8").count("application/javascript") == 25
    assert not (tmp_path / "a.ipynb.nbquiet").exists()


def test_only_outputs_change(nbquiet, tmp_path):
    path = write(tmp_path / "a.ipynb", [shown("a"), stream(training(900))])
    odd = path.read_text().replace(
        '"metadata": {}', '"metadata":  {"rate": 1e-7, "s": "\\u003c\\/"}'
    )
    path.write_text(odd)
    nbquiet("clean", path)
    assert path.read_text("utf-8").count('1e-7, "s": "\\u003c\\/"') == odd.count("1e-7") == 3
    nbquiet("restore", path)
    assert path.read_text() == odd


def test_a_file_that_escapes_html_as_colab_does_comes_back_the_same(nbquiet, tmp_path):
    path = write(tmp_path / "a.ipynb", [stream(training(900).replace("loss", "<loss>"))])
    path.write_text(odd := path.read_text().replace("<", "\\u003c").replace(">", "\\u003e"))
    nbquiet("clean", path)
    nbquiet("restore", path)
    assert path.read_text() == odd


def test_a_mount_that_refuses_chmod_is_no_obstacle(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    path = write(tmp_path / "a.ipynb", [stream(training(900))])
    monkeypatch.setattr("os.chmod", refuse)
    assert notebook_commands.clean(path, path, Rules()).has_changed


@pytest.mark.parametrize("lines", [200, 3000, 60_000])
def test_the_id_finds_its_log_after_any_move(nbquiet, tmp_path, lines):
    path = write(tmp_path / "a.ipynb", [stream(training(300, 1))], [stream(training(lines))])
    nbquiet("clean", path)
    notebook = nbformat.read(path, 4)
    run = run_of(notebook.cells[1])
    notebook.cells.insert(0, new_markdown_cell("new"))
    nbformat.write(notebook, tmp_path / "b.ipynb")
    path.unlink()
    assert nbquiet("log", run).stdout == training(lines)


def edit(cells, rng):
    """Each cell is paired with the outputs that it should get back."""
    at = rng.randrange(len(cells))
    cell, expected = cells[at]
    added = rng.choice([stream("step 7 was mine\n"), stream("mine", "stderr"), shown("mine")])
    action = rng.choice(["insert", "move", "copy", "clear", "delete", "append", "prepend"])
    if action == "insert":
        cells.insert(at, (new_code_cell(outputs=[added]), [added]))
    elif action == "move":
        cells.insert(rng.randrange(len(cells)), cells.pop(at))
    elif action == "copy":
        cells.append((new_code_cell(outputs=copy.deepcopy(cell.outputs)), list(expected)))
    elif action == "delete" and len(cells) > 1:
        del cells[at]
    for outputs in (cell.outputs, expected):
        if action == "clear":
            outputs.clear()
        elif action in ("append", "prepend"):
            outputs.insert(0 if action == "prepend" else len(outputs), added)


@pytest.mark.parametrize("seed", range(25))
def test_after_any_edits_each_cell_gets_its_own_output_or_its_log_is_named(tmp_path, seed):
    rng, prose = random.Random(seed), "".join(f"{distinct_line(i)}\n" for i in range(150))
    originals = [
        [stream(prose * rng.randrange(2) + training(lines, n)), shown(f"plot {n}"), stream("done\n", "stderr")]
        for n, lines in enumerate([5, 200, 200, 2500, 30_000 if seed % 3 == 0 else 900])
    ]  # fmt: skip
    path = write(tmp_path / "a.ipynb", *originals)
    notebook_commands.clean(path, path, Rules())
    notebook = nbformat.read(path, 4)
    cells = list(zip(notebook.cells, originals, strict=True))
    for _ in range(10):
        edit(cells, rng)
    notebook.cells = [cell for cell, _ in cells]
    moved = tmp_path / rng.choice([".", "elsewhere"]) / "b.ipynb"
    moved.parent.mkdir(exist_ok=True)
    nbformat.write(notebook, moved)
    problems = " ".join(notebook_commands.restore(moved, moved).problems)
    for number, (cell, (before, expected)) in enumerate(
        zip(nbformat.read(moved, 4).cells, cells, strict=True), 1
    ):
        # Jupyter too makes one output of a stream's neighbouring ones.
        if list(joined(cell.outputs)) != list(joined(expected)):
            assert f"cell {number}: the log {run_of(before)} is missing" in problems
            assert (moved.parent.name, cell.outputs) == ("elsewhere", before.outputs)


def test_restore_says_that_a_shown_output_was_deleted_and_gives_back_the_rest(nbquiet, tmp_path):
    path = write(tmp_path / "a.ipynb", [stream(training(300)), shown("plot")])
    nbquiet("clean", path)
    notebook = nbformat.read(path, 4)
    notebook.cells[0].outputs.pop()
    notebook.cells[0].outputs[-1].text += "mine\n"
    nbformat.write(notebook, path)
    assert "1 output that it showed had been removed" in nbquiet("restore", path, status=2).stderr
    assert nbformat.read(path, 4).cells[0].outputs == [stream(training(300)), stream("mine\n")]


def test_an_output_added_to_a_cell_that_the_release_cleaned_is_kept(nbquiet, tmp_path):
    release = Path(__file__).parent.parent / "fixtures" / "release"
    notebook, original = (
        nbformat.read(release / name, 4) for name in ("mixed-cleaned.ipynb", "mixed.ipynb")
    )
    for cell in (cell for cell in [*notebook.cells, *original.cells] if cell.get("outputs")):
        cell.outputs += [stream("mine alone\n"), shown("mine")]
    nbformat.write(notebook, tmp_path / "a.ipynb")
    nbquiet("restore", "a.ipynb")
    assert nbformat.read(tmp_path / "a.ipynb", 4) == original


@pytest.mark.parametrize("preprocessed", [False, True])
@pytest.mark.parametrize("form", ["markdown", "latex"])
def test_an_export_shows_no_script_and_no_packed_text(tmp_path, form, preprocessed):
    import nbconvert

    path = write(tmp_path / "a.ipynb", [stream(training(300))], [stream(training(5000))])
    exporter = {"markdown": nbconvert.MarkdownExporter, "latex": nbconvert.LatexExporter}[form]
    if not preprocessed:
        notebook_commands.clean(path, path, Rules())
    text, _ = exporter(preprocessors=["nbquiet.preprocessor.Fold"] * preprocessed).from_filename(
        path
    )
    text = re.sub('(?s)<details style="display:none">.*?</details>', "", text)
    said = BeautifulSoup(text, "html.parser").get_text() if form == "markdown" else text
    assert re.search("4,995 lines folded .* log saved in the notebook", " ".join(said.split()))
    assert not re.search(r"customElements|DecompressionStream|[\w+/]{100}|this notebook", text)
    assert "style=" not in said
    if form == "latex":
        assert not re.search("[▾▸█▁]" + "|⋮" * preprocessed, text)
        assert preprocessed or "%\n\\begin{verbatim}" in text  # or Quarto takes it for mathematics
    else:
        assert ("step 150 loss" in said) == (not preprocessed)
        assert "lowest" in said


def test_each_entry_of_a_small_outline_holds_its_own_lines(tmp_path):
    turns = [
        f"== agent takes job {n}\n" + "".join(f"{distinct_line(40 * n + i)}\n" for i in range(40))
        for n in range(9)
    ]
    path = write(tmp_path / "a.ipynb", [stream("".join(turns))])
    original = path.read_bytes()
    notebook_commands.clean(path, path, Rules(strict=True))
    (summary,) = (o for o in nbformat.read(path, 4).cells[0].outputs if "data" in o)
    entries = BeautifulSoup(summary.data["text/html"], "html.parser").select(".nbq-turns .nbq-list")
    assert f"{entries[3].text}\n" in turns
    notebook_commands.restore(path, path)
    assert path.read_bytes() == original
