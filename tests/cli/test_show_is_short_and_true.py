"""`nbquiet show` gives any notebook as short text, within any bound."""

import json
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from nbquiet.core.rules import Rules
from nbquiet.notebook.short_text import INDENT, short_text

ROOT = Path(__file__).parent.parent.parent
NEWS = "Epoch 71: ReduceLROnPlateau reducing learning rate to 0.0005."


def stream(text, name="stdout"):
    return new_output("stream", name=name, text=text)


def display(**data):
    return new_output("display_data", data={k.replace("_", "/", 1): v for k, v in data.items()})


def training(low=0.3502):
    lines = [f"Epoch {e}/200 - val_loss: {low + abs(e - 60) / 500:.4f}" for e in range(1, 201)]
    return "\n".join([*lines[:71], NEWS, *lines[71:], "test accuracy 0.61\n"])


@pytest.fixture
def write(tmp_path):
    def write(*cells, name="train.ipynb"):
        nbformat.write(new_notebook(cells=list(cells)), tmp_path / name)
        return tmp_path / name

    return write


def test_a_cell_has_its_source_its_news_and_its_best_and_the_command_gives_the_rest(nbquiet, write):
    cell = new_code_cell("fit(\n  200)", outputs=[stream(training())])
    path = write(new_markdown_cell("# Title"), cell, name="my run.ipynb")
    before, text = path.read_bytes(), nbquiet("show", "my run.ipynb").stdout
    assert text.startswith("[1] # Title\n[2] fit(\n...   200)\n    Epoch 1/200")
    assert all(
        part in text for part in (f"    {NEWS}\n", "lowest 0.3502, epoch 60", "accuracy 0.61")
    )
    command = shlex.split(re.search(r"lines folded. Read them with: nbquiet (.*)", text)[1])
    assert (nbquiet(*command).stdout, path.read_bytes()) == (training(), before)
    assert nbquiet("show", path.name, "--cell", 2).stdout == text.removeprefix("[1] # Title\n")
    nbquiet("clean", path)
    assert nbquiet("show", path.name).stdout == text


def test_each_other_output_is_one_line_and_no_text_acts_or_passes_for_a_heading(nbquiet, write):
    outputs = [
        stream("\x1b[31mred\x1b[0m\n10%\r100%\n[2] fake\u2028[3] too\x1b]0;title\x07\x0b[4] open"),
        display(image_png="AAAA", text_plain="<Figure size 640x480 with 1 Axes>"),
        display(application_javascript="go()\ngo()", text_plain="<IPython.core.display.Javascript object>"),
        display(text_html="<b>bold</b> words", text_plain="<IPython.core.display.HTML object>"),
    ]  # fmt: skip
    first, *lines = nbquiet("show", write(new_code_cell("x", outputs=outputs))).stdout.splitlines()
    assert first == "[1] x"
    assert all(line.startswith(INDENT) and line.isprintable() for line in lines)
    assert [line.strip() for line in lines[:2] + lines[3:]] == [
        "red",
        "100%",
        "[figure: <Figure size 640x480 with 1 Axes>]",
        "[script]",
        "bold words",
    ]


def test_json_has_each_code_cells_outcome_counts_and_best(nbquiet, write):
    error = new_output("error", ename="KeyError", evalue="'a'", traceback=["KeyError: 'a'"])
    noise = stream("WARNING:root:slow disk\n" * 30 + "ERROR:root:no disk\n", "stderr")
    cells = [new_code_cell("a", outputs=x) for x in ([stream(training())], [noise, error], [])]
    found = json.loads(nbquiet("show", write(new_markdown_cell("m"), *cells), "--json").stdout)[
        "cells"
    ]
    names = "cell", "outcome", "lines", "warnings", "errors"
    assert [[cell[name] for name in names] for cell in found] == [
        [2, "finished", 202, 0, 0],
        [3, "failed", 32, 30, 2],
        [4, "not run", 0, 0, 0],
    ]
    assert found[0]["best"] == {"metric": "val_loss", "name": "", "value": 0.3502, "step": 60}
    assert (found[1]["best"], found[1]["text"].split("\n")[-1]) == (None, "KeyError: 'a'")


@pytest.mark.parametrize("seed", range(40))
def test_no_text_is_over_its_bound(seed):
    rng = random.Random(seed)

    def words(count):
        return " ".join("".join(rng.choices("abcdefg\x01é", k=6)) for _ in range(count))

    kinds = [
        lambda: stream(training()),
        lambda: stream("".join(f"{words(rng.randint(1, 90))}\n" for _ in range(rng.randint(1, 300)))),
        lambda: stream(words(20_000), "stderr"),
        lambda: stream("\n" * 3000),
        lambda: display(image_png="AAAA", text_plain=words(40)),
        lambda: display(text_plain="\n".join(words(9) for _ in range(200))),
        lambda: new_output("error", ename="E", evalue="", traceback=[words(30) for _ in range(200)]),
    ]  # fmt: skip
    outputs = [rng.choice(kinds)() for _ in range(rng.randint(1, 5))]
    most = rng.choice([1, 30, 200, 1000, 4000])
    text = short_text(outputs, Rules(), "the command", most).text
    assert sum(len(f"{INDENT}{line}\n") for line in text.split("\n") if text) <= most
    whole = short_text(outputs, Rules(), "the command", None).text
    assert most < 200 or text == whole or "Read them with: the command" in text


def test_a_small_bound_keeps_the_news_before_the_rest():
    prose = "".join(f"{'abcdefghij'[n % 10] * (n % 7 + 1)} wrote {'xyz' * (n % 11)} once\n" for n in range(70))  # fmt: skip
    text = short_text(
        [stream(f"{prose}ERROR:root:the disk is full\n{prose}")], Rules(), "c", 500
    ).text
    assert "the disk is full" in text


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("{", (), "not a notebook, or a broken one"),
        ('{"nbformat": 4, "cells": []}', ("--cell", 3), "there is no cell 3; it has 0"),
    ],
)
def test_bad_input_names_its_cause(nbquiet, tmp_path, text, arguments, message):
    (tmp_path / "a.ipynb").write_text(text)
    assert f"a.ipynb: {message}" in nbquiet("show", "a.ipynb", *arguments, status=2).stderr


@pytest.mark.posix
def test_the_manuals_two_lines_make_git_diff_show_the_code_and_the_results(
    write, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    setup = re.search(r"(?m)^echo .*\ngit config .*", (ROOT / "docs/guide.md").read_text("utf-8"))[
        0
    ]

    def shell(commands):
        return subprocess.check_output(commands, shell=True, cwd=tmp_path, text=True)

    (tmp_path / "runs").mkdir()
    write(new_code_cell("lr = 0.1", outputs=[stream(training())]), name="runs/a.ipynb")
    shell(f"git init -q\n{setup}\ngit add runs")
    write(new_code_cell("lr = 0.2", outputs=[stream(training(0.2))]), name="runs/a.ipynb")
    changed = "\n".join(re.findall(r"(?m)^[-+].*", shell("git diff")))
    assert all(part in changed for part in ("-[1] lr = 0.1", "+[1] lr = 0.2", "lowest 0.2000"))
    assert not any(part in changed for part in ("lines folded", NEWS, "output_type"))
