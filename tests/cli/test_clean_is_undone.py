"""`clean` loses nothing, and `restore` proves it."""

import copy
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.sign import NotebookNotary
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

FIXTURES = Path(__file__).parent.parent / "fixtures"
FLOOD = "".join(f"étape {i} loss {1 / (i + 1)}\n" for i in range(3000))
HUGE = "".join(f"value {1 / (i + 1)}\n" for i in range(60_000))
FRAMES = [f"File /env/site-packages/keras/m.py:{i}, in f()\n" + "    code\n" * 5 for i in range(20)]


def stream(text, name="stdout"):
    return new_output("stream", name=name, text=text)


def notebook(*outputs):
    picture = new_markdown_cell(
        "![a](attachment:a.png)", attachments={"a.png": {"image/png": "AAAA"}}
    )
    return new_notebook(
        cells=[picture, new_code_cell("train()", outputs=list(outputs), metadata={"tags": ["x"]})]
    )


def write(path, *outputs):
    path.parent.mkdir(exist_ok=True)
    nbformat.write(notebook(*outputs), path)
    return path.read_bytes()


MIXED = [
    stream(FLOOD + "half a "),
    stream("WARNING:tensorflow:slow\n" * 50, "stderr"),
    new_output("display_data", {"image/png": "AAAA", "text/plain": "<Figure>"}),
    stream("line\r\n\x00\x0c\u2028" + "".join(f"\r{i}%" for i in range(999))),
    *(new_output("display_data", {"text/plain": f"item {i}"}) for i in range(60)),
    new_output(
        "error",
        ename="ValueError",
        evalue="no",
        traceback=["Cell In[1], line 1\n", *FRAMES, "ValueError: no"],
    ),
]


def test_clean_folds_and_restore_gives_back_every_byte(nbquiet, tmp_path):
    path = tmp_path / "a.ipynb"
    original = write(path, *MIXED)
    path.chmod(0o640)
    assert "would fold 1 cell" in nbquiet("clean", "--check", path, status=1).stdout
    assert path.read_bytes() == original
    assert " KB to " in nbquiet("clean", path).stdout
    cleaned, before = nbformat.read(path, 4), nbformat.reads(original.decode(), 4)
    nbformat.validate(cleaned)
    outputs = cleaned.cells[1].outputs
    assert outputs[0].text == "".join(FLOOD.splitlines(keepends=True)[:2])
    assert MIXED[2] in outputs
    assert "19 frames in keras" in str([output.get("traceback") for output in outputs])
    cleaned.cells[1].outputs = before.cells[1].outputs
    assert cleaned == before
    assert os.name != "posix" or path.stat().st_mode & 0o777 == 0o640
    once = path.read_bytes()
    assert (
        "nothing more to fold"
        in nbquiet("clean", "--check", path).stdout + nbquiet("clean", path).stdout
    )
    assert path.read_bytes() == once
    assert (
        nbquiet("log", path, "--cell", 2, "--grep", "étape 2999 ").stdout
        == FLOOD.splitlines(keepends=True)[-1]
    )
    nbquiet("restore", path)
    assert path.read_bytes() == original
    assert [file.name for file in tmp_path.iterdir() if file.is_file()] == ["a.ipynb"]


def as_format_3(nb):
    return json.dumps(json.loads(nbformat.writes(nbformat.convert(nb, 3), 3)), indent=1).encode()


def without_ids(nb):
    for cell in nb.cells:
        del cell["id"]
    nb.metadata["widgets"] = {"application/vnd.jupyter.widget-state+json": {"abc": {"state": None}}}
    return json.dumps(nb, indent=2, ensure_ascii=False).encode()


def odd_pieces(nb):
    nb.cells[1].outputs[0]["text"] = [FLOOD[:7], "", FLOOD[7:] + "\ud83d"]
    return json.dumps(nb).encode()


STYLES = {
    "one line, text as a string": lambda nb: json.dumps(nb, separators=(",", ":")).encode(),
    "byte-order mark and CRLF": lambda nb: (
        b"\xef\xbb\xbf" + (nbformat.writes(nb) + "\n").replace("\n", "\r\n").encode()
    ),
    "UTF-16": lambda nb: nbformat.writes(nb).encode("utf-16"),
    "format 3": as_format_3,
    "no ids, odd widgets": without_ids,
    "odd pieces of text": odd_pieces,
}


@pytest.mark.parametrize("style", STYLES)
def test_notebooks_as_they_are_really_saved(nbquiet, tmp_path, style):
    original = STYLES[style](copy.deepcopy(notebook(*MIXED)))
    (tmp_path / "a.ipynb").write_bytes(original)
    nbquiet("clean", "a.ipynb", "--strict", "-o", "b.ipynb")
    assert (tmp_path / "a.ipynb").read_bytes() == original
    assert "étape 1500" not in str(json.loads((tmp_path / "b.ipynb").read_bytes()))
    assert nbquiet("log", "b.ipynb", binary=True).stdout.startswith(FLOOD.encode())
    nbquiet("restore", "b.ipynb")
    assert (tmp_path / "b.ipynb").read_bytes() == original


def test_a_large_log_goes_beside_the_notebook(nbquiet, tmp_path):
    path, side = tmp_path / "a.ipynb", tmp_path / "a.ipynb.nbquiet"
    original = write(path, stream(HUGE))
    assert "keep a.ipynb.nbquiet" in nbquiet("clean", path).stdout
    assert path.stat().st_size < 60_000
    assert nbquiet("log", path).stdout == HUGE
    nbquiet("clean", path, "-o", "elsewhere/b.ipynb")
    assert nbquiet("log", "elsewhere/b.ipynb").stdout == HUGE
    cleaned = path.read_bytes()
    side.rename(tmp_path / "away")
    assert "put its side file a.ipynb.nbquiet beside" in nbquiet("restore", path, status=2).stderr
    assert path.read_bytes() == cleaned
    (tmp_path / "away").rename(side)
    nbquiet("restore", path)
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            nbformat.writes(notebook(stream(FLOOD)))[:5000].encode(),
            "not a notebook, or a broken one: Unterminated string",
        ),
        (b"", "not a notebook, or a broken one: Expecting value: line 1 column 1"),
        (b"print('hello')", "not a notebook, or a broken one: Expecting value"),
        (b'{"a": 1}', "not a notebook: it has no nbformat field"),
        (b'{"nbformat": 4, "cells": 3}', "not a notebook: it has no list of cells"),
        (b'{"nbformat": 9}', "notebook format 9 is not supported, only 3 and 4"),
        (
            b"\x89PNG\r\n\x1a\n",
            "not a notebook, or a broken one: 'utf-8' codec can't decode byte 0x89",
        ),
        (b'{"a":' * 100_000, "not a notebook, or a broken one: maximum recursion depth exceeded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_left_and_the_others_are_done(nbquiet, tmp_path, content, cause):
    plain = write(tmp_path / "in" / "plain.ipynb", stream("hello\n"))
    write(tmp_path / "in" / "z.ipynb", stream(FLOOD))
    (tmp_path / "in" / "bad.ipynb").write_bytes(content)
    done = nbquiet("clean", "in", status=2)
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"nbquiet: {Path('in/bad.ipynb')}: {cause}")
    assert "z.ipynb: folded 1 cell" in done.stdout
    assert (tmp_path / "in" / "bad.ipynb").read_bytes() == content
    assert (tmp_path / "in" / "plain.ipynb").read_bytes() == plain


def test_a_trailing_comma_is_located_and_metadata_may_be_rewritten(nbquiet, tmp_path):
    (tmp_path / "bad.ipynb").write_bytes(b'{"nbformat": 4, "cells": [],\n}')
    # Python names the comma from 3.13 on, and before that the brace.
    place = "line 1 column 28" if sys.version_info >= (3, 13) else "line 2 column 1"
    assert place in nbquiet("clean", "bad.ipynb", status=2).stderr
    path = tmp_path / "a.ipynb"
    write(path, stream(FLOOD))
    nbquiet("clean", path)
    before = path.read_bytes()
    path.write_bytes(before.replace(b'"version": 4', b'"version": 4.0'))
    assert path.read_bytes() != before
    assert nbquiet("log", path).stdout == FLOOD


def test_trust_is_neither_lost_nor_gained(nbquiet, tmp_path):
    (tmp_path / "jupyter").mkdir()
    notary = NotebookNotary(data_dir=str(tmp_path / "jupyter"))
    for name in ("trusted", "untrusted"):
        write(tmp_path / f"{name}.ipynb", stream(FLOOD))
    notary.sign(nbformat.read(tmp_path / "trusted.ipynb", 4))
    notary.store.close()
    nbquiet("clean", "trusted.ipynb", "untrusted.ipynb")
    notary = NotebookNotary(data_dir=str(tmp_path / "jupyter"))
    assert [
        notary.check_signature(nbformat.read(tmp_path / f"{name}.ipynb", 4))
        for name in ("trusted", "untrusted")
    ] == [True, False]


def test_version_1_notebooks_open_whole(nbquiet, tmp_path):
    for name in ("saved-1.ipynb", "cleaned-1.ipynb", "cleaned-1.ipynb.nbquiet"):
        shutil.copy(FIXTURES / name, tmp_path)
    steps = "".join(f"step {i}\n" for i in range(400))
    assert nbquiet("log", "saved-1.ipynb").stdout == steps
    nbquiet("restore", "cleaned-1.ipynb")
    assert [cell.outputs for cell in nbformat.read(tmp_path / "cleaned-1.ipynb", 4).cells] == [
        [stream(steps)],
        [stream(steps, "stderr")],
    ]


def test_a_side_file_that_is_missing_or_left_out_of_a_commit_is_an_error(
    nbquiet, tmp_path, monkeypatch, missing
):
    if not shutil.which("git"):
        missing("git is not on PATH")
    write(tmp_path / "a.ipynb", stream(HUGE))
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    nbquiet("clean", "a.ipynb")
    assert "name its notebook, a.ipynb" in nbquiet("log", "a.ipynb.nbquiet", status=2).stderr
    assert "there is no cell 99" in nbquiet("log", "a.ipynb", "--cell", 99, status=2).stderr
    write(tmp_path / "empty.ipynb")
    assert "cell 1 has no output" in nbquiet("log", "empty.ipynb", "--cell", 1).stderr
    monkeypatch.setenv("PRE_COMMIT", "1")
    assert "a.ipynb.nbquiet is not in git" in nbquiet("clean", "a.ipynb", status=2).stderr
    subprocess.run(["git", "add", "a.ipynb.nbquiet"], cwd=tmp_path, check=True)
    assert nbquiet("clean", "a.ipynb").stdout == "a.ipynb: nothing more to fold\n"
    (tmp_path / "a.ipynb.nbquiet").unlink()
    assert "is missing" in nbquiet("clean", "--check", "a.ipynb", status=2).stderr


def displayed(data, kind="display_data"):
    return new_output(kind, data, **{"execution_count": 1} if kind == "execute_result" else {})


BAR = {
    "application/vnd.jupyter.widget-view+json": {"model_id": "a"},
    "text/plain": "  0%|  | 0/30 [00:00<?, ?it/s]",
}
FLOODS = {
    "a result": [displayed({"text/plain": FLOOD}, "execute_result")],
    "HTML": [displayed({"text/plain": "<HTML>", "text/html": FLOOD.replace("\n", "<br>\n")})],
    "notices": [displayed({"text/plain": "<HTML>", "text/html": f"<b>run {i}</b>"}) for i in range(500)],
    "figures": [displayed({"text/plain": f"figure {i}", "image/png": "AAAA"}) for i in range(500)],
    "bars": [displayed(BAR)] * 300,
    "errors": [new_output("error", ename="E", evalue="no", traceback=["line 1", "E: no"])] * 300,
}  # fmt: skip


@pytest.mark.parametrize("kind", FLOODS)
def test_each_kind_of_flood_is_cleaned_and_restored(nbquiet, tmp_path, kind):
    original = write(path := tmp_path / "a.ipynb", *FLOODS[kind])
    nbquiet("clean", path)
    nbformat.validate(cleaned := nbformat.read(path, 4))
    assert len(cleaned.cells[1].outputs) <= 8  # Three are nbquiet's own.
    assert "étape 1500" not in str(cleaned)
    nbquiet("restore", path)
    assert path.read_bytes() == original
