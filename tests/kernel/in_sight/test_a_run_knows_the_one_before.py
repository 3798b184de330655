"""A cell's runs find each other, and no others. A result outlives its log."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest
from drivers.saving import save

from nbquiet.journal import run_notes, store

TRAIN = """gap = {}  # secret-remark
print("secret-" + "banner", gap)
for e in range(1, 200): print(f"epoch {{e}} val_loss {{gap + abs(e - 60) / 100:.4f}}")"""
LAST = "__import__('nbquiet').last()"


@pytest.fixture(autouse=True)
def notebook(monkeypatch, tmp_path):
    (path := tmp_path / "project" / "a.ipynb").parent.mkdir()
    path.write_text('{"cells": [{"id": "a"}, {"id": "b"}]}')
    monkeypatch.setenv("JPY_SESSION_NAME", str(path))
    return path


def test_a_rerun_compares_across_an_edit_a_failure_and_a_restart(
    new_kernel, stack, tmp_path, notebook
):
    kernel = new_kernel(stack)
    assert "previous" not in kernel.check(TRAIN.format(0.3711), cell_id="a").visible
    kernel.run("undefined", cell_id="a")
    second = kernel.check(TRAIN.format(0.3502), cell_id="a")
    assert "lowest 0.3502, epoch 60   previous run 0.3711" in second.visible
    assert kernel.value(f"[{LAST}.previous.source, {LAST}.notebook.as_posix()]") == ["undefined", notebook.as_posix()]  # fmt: skip
    saved = save(tmp_path / "a.ipynb", second).read_text("utf-8")
    assert "secret-remark" not in saved
    assert "banner 0.3711" not in saved
    assert "previous" not in kernel.check(TRAIN.format(0.2), cell_id="copy").visible
    assert "previous run 0.3502" in new_kernel(stack).check(TRAIN.format(0.1), cell_id="a").visible


def test_a_sweep_compares_if_only_a_loser_changed(new_kernel):
    sweep = """for lr in (0.1, {}):
    print(f"Training with lr={{lr}}")
    for e in range(1, 99): print(f"epoch {{e}} val_loss {{lr + abs(e - 60) / 100:.4f}}")"""
    kernel = new_kernel()
    runs = [kernel.check(sweep.format(lr), cell_id="a").visible for lr in (0.3, 0.2, 0.2)]
    assert ["previous run 0.1000" in each for each in runs] == [False, True, False]
    assert "now: for lr in (0.1, 0.2):" in kernel.check("%quiet list").visible


def test_in_doubt_there_is_no_previous_run(new_kernel, monkeypatch):
    kernel = new_kernel()
    for cell_id in ("a", "", ""):
        assert "previous" not in kernel.check(TRAIN.format(0.3), cell_id=cell_id).visible
    for name in ("/project/a copy.ipynb", "", ""):
        monkeypatch.setenv("JPY_SESSION_NAME", name)
        kernel = new_kernel()
        assert "previous" not in kernel.check(TRAIN.format(0.3), cell_id="a").visible
        assert kernel.value(f"{LAST}.previous") is None
    assert "previous" not in kernel.check(TRAIN.format(0.3).replace("val_loss", "f1"), cell_id="a").visible  # fmt: skip


def test_the_list_has_this_folders_runs_and_a_result_outlives_its_log(
    new_kernel, nbquiet, tmp_path, monkeypatch
):
    kernel = new_kernel()
    kernel.check(TRAIN.format(0.5), cell_id="a")
    kernel.run(TRAIN.format(0.25) + "\n1 / 0", cell_id="b")
    _, newest, oldest = kernel.check("%quiet list").visible.splitlines()
    assert all(part in newest for part in ("a.ipynb In[3] for e in", "failed", "val_loss 0.2500"))
    assert kernel.check(oldest[oldest.index("%quiet show") :]).kinds == ["display_data"]
    for regex in ("1 / 0", "banner 0.25"):
        assert kernel.check(f"%quiet list {regex}").visible.split()[-1] == newest.split()[-1]
    assert "No run" in kernel.check("%cd -q ..\n%quiet list nothing").visible
    monkeypatch.setattr(store, "writer_lives", lambda _: False)
    for path in store.paths(tmp_path / "journals"):
        os.utime(path, (0, 0))
    store.prune(tmp_path / "journals")
    left = [path for path in (tmp_path / "journals").rglob("*") if path.is_file()]
    assert len(left) == 2
    assert not any("secret" in path.read_text() for path in left)
    assert nbquiet("log", "--list").stdout.count("log expired") == 2
    kernel = new_kernel()
    assert "previous run 0.5000" in kernel.check(TRAIN.format(0.1), cell_id="a").visible
    assert kernel.value(f"[{LAST}.previous.source, {LAST}.previous.finished]") == [None, True]
    assert "has expired" in kernel.run(f"{LAST}.previous.text()").traceback
    nbquiet("log", "--purge")
    assert not [path for path in (tmp_path / "journals").rglob("*") if path.is_file()]


def test_a_notebook_that_is_gone_or_lacks_the_cell_has_only_this_kernels_runs(new_kernel, notebook):
    def previous(gap, kernel=None):
        shown = (kernel or new_kernel()).check(TRAIN.format(gap), cell_id="a").visible
        return re.findall(r"previous run ([\d.]+)", shown)

    text, kernel = notebook.read_text(), new_kernel()
    notebook.unlink()  # It has been renamed.
    assert (previous(0.1, kernel), previous(0.2, kernel), previous(0.3)) == ([], ["0.1000"], [])
    notebook.write_text(text)  # A further copy has got its name.
    assert previous(0.4) == []
    notebook.write_text("{}")
    assert previous(0.5) == []


def test_another_notebooks_crash_is_not_the_last_run(new_kernel, notebook, monkeypatch):
    crashing = new_kernel()
    running = crashing.start(f"{TRAIN.format(0.1)}\nimport time; time.sleep(60)", cell_id="a")
    crashing.until(lambda: len(running.snapshots) > 1)
    crashing.manager.shutdown_kernel(now=True)
    assert "epoch 1 " in new_kernel().check(f"print({LAST}.text()[:60])", cell_id="b").visible
    monkeypatch.setenv("JPY_SESSION_NAME", str(notebook.with_name("b.ipynb")))
    assert "LookupError" in new_kernel().run(LAST, cell_id="b").traceback


@pytest.mark.parametrize("magic", ["%%quiet --off", "%%capture"])
def test_after_a_run_that_was_not_seen_there_is_no_previous_one(new_kernel, magic):
    kernel = new_kernel()
    for later in (kernel, new_kernel()):
        kernel.check(TRAIN.format(0.3), cell_id="a")
        kernel.check(f"{magic}\n{TRAIN.format(0.2)}", cell_id="a")
        assert "previous" not in later.check(TRAIN.format(0.1), cell_id="a").visible
    assert "unrecorded" not in kernel.check("%quiet list").visible


def test_a_run_knows_the_numbers_that_it_read_and_the_list_says_which_changed(new_kernel, tmp_path):
    kernel = new_kernel()
    kernel.check("""import numpy
class Trap(dict):
    __class__ = property(lambda self: print("sprung"))
    def items(self): print("sprung")
gap, e, unused, wide, name, trap, deep = 0.37115, 5, 1, True, "secret", Trap(a=1), numpy.float32(0.5)
config = {"epochs": 200, "url": "secret", "/secret": 1}
def offset(): return gap * deep""")
    cell = """wide, name, trap is None; dict(unused=2)
for e in range(1, config["epochs"]): print(f"epoch {e} val_loss {offset() + abs(e - 60) / 100:.4f}")"""
    assert "sprung" not in kernel.check(cell, cell_id="a").visible
    wanted = {"config['epochs']": 200, "deep": 0.5, "gap": 0.37115, "wide": True}
    assert kernel.value(f"{LAST}.variables") == wanted
    kernel.check("gap = 0.55551")
    second = kernel.check(cell, cell_id="a")
    assert "0.55551" not in save(tmp_path / "b.ipynb", second).read_text("utf-8")
    third = kernel.check(cell.replace("60", "70").replace("offset()", "offset() + 1"), cell_id="a")
    assert "previous run 0.2778, best so far: 0.1856, 2 runs ago" in third.visible
    _, newest, middle, _ = kernel.check("%quiet list").visible.splitlines()
    assert ("gap 0.37115 → 0.55551" in middle, newest.count("for e in")) == (True, 2)


def test_a_recorded_best_is_the_whole_runs_although_it_was_cleared(new_kernel):
    kernel = new_kernel()
    kernel.check("""from IPython.display import clear_output
for gap in (0.3, 0.1, 0.2):
    clear_output()
    for e in range(1, 30): print(f"epoch {e} val_loss {gap + 1 / e:.4f}")""")
    assert "val_loss 0.1345" in kernel.check("%quiet list").visible


def test_the_disk_has_no_plain_rerun_and_a_note_has_no_address(new_kernel, tmp_path):
    kernel = new_kernel()
    kernel.check("""for url in ("pg://me:swordfish@db/a", "/home/swordfish/b.csv", "swordfish.example.com"):
    print("Training on", url, "lr=0.1")
    for e in range(1, 60): print(f"epoch {e} val_loss {len(url) + 1 / e:.4f}")""", cell_id="a")  # fmt: skip
    (note,) = (tmp_path / "journals" / "runs").iterdir()
    assert ("val_loss" in note.read_text(), "swordfish" in note.read_text()) == (True, False)
    stored = sorted((tmp_path / "journals").rglob("*"))
    kernel.check("print('a token', end='', flush=True)", cell_id="a")
    assert (kernel.text(), sorted((tmp_path / "journals").rglob("*"))) == ("a token", stored)


def test_a_note_expires_after_a_year(tmp_path):
    for days in (364, 366):
        run_notes.write(tmp_path, run_notes.Note(f"r{days}", time.time() - days * 86_400))
    store.prune(tmp_path)
    assert list(map(run_notes.id_in, run_notes.names(tmp_path))) == ["r364"]


@pytest.mark.parametrize(("version", "variables"), [(1, {}), (2, {"lr": 0.1})])
def test_a_note_of_each_version_is_read(nbquiet, tmp_path, version, variables):
    from nbquiet.run_catalog import CATALOG

    fixture = Path(__file__).parents[2] / f"fixtures/note-{version}"
    shutil.copytree(fixture, tmp_path / "journals", copy_function=shutil.copyfile)
    listed = nbquiet("log", "--list").stdout
    assert "a.ipynb In[3]  90 s  finished, log expired  val_loss 0.25  /project" in listed
    best = CATALOG.find("r0123456789").best()
    assert CATALOG.find("r0123456789").variables == variables
    assert json.loads(best.to_json(orient="values")) == [["lr=0.1", "val_loss", 0.25, 7]]


def test_a_small_sweep_keeps_its_ranks_beside_the_previous_run(shared_kernels):
    sweep = """for lr in (0.1, 0.3, 0.02):
    print(f"Training with lr={lr}")
    for e in range(1, 61): print(f"Epoch {e}/60 - loss: {1 / e:.4f} - val_loss: {1 / e + lr:.4f}")"""
    for code in (sweep, sweep.replace("0.02", "0.01")):
        visible = shared_kernels("newest").check(code, cell_id="sweep").visible
    assert (visible.count("lowest"), "best of 3   previous run 0.0367" in visible) == (3, True)
