"""A cell's runs find each other, and no others. A result outlives its log."""

import json
import os
import shutil
from pathlib import Path

import pytest
from drivers.saving import save

from nbquiet.journal import store

TRAIN = """gap = {}  # secret-remark
print("secret-" + "banner", gap)
for e in range(1, 200): print(f"epoch {{e}} val_loss {{gap + abs(e - 60) / 100:.4f}}")"""
LAST = "__import__('nbquiet').last()"


@pytest.fixture(autouse=True)
def notebook(monkeypatch):
    monkeypatch.setenv("JPY_SESSION_NAME", "/project/a.ipynb")


def test_a_rerun_compares_across_an_edit_a_failure_and_a_restart(new_kernel, stack, tmp_path):
    kernel = new_kernel(stack)
    assert "previous" not in kernel.check(TRAIN.format(0.3711), cell_id="a").visible
    kernel.run("undefined", cell_id="a")
    second = kernel.check(TRAIN.format(0.3502), cell_id="a")
    assert "lowest 0.3502, epoch 60   previous run 0.3711" in second.visible
    assert kernel.value(f"[{LAST}.previous.source, {LAST}.notebook.as_posix()]") == ["undefined", "/project/a.ipynb"]  # fmt: skip
    saved = save(tmp_path / "a.ipynb", second).read_text("utf-8")
    assert "secret-remark" not in saved
    assert "banner 0.3711" not in saved
    assert "previous" not in kernel.check(TRAIN.format(0.2), cell_id="copy").visible
    assert "previous run 0.3502" in new_kernel(stack).check(TRAIN.format(0.1), cell_id="a").visible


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


def test_a_note_of_version_1_is_read(nbquiet, tmp_path):
    from nbquiet.run_catalog import CATALOG

    fixture = Path(__file__).parents[2] / "fixtures/note-1"
    shutil.copytree(fixture, tmp_path / "journals", copy_function=shutil.copyfile)
    listed = nbquiet("log", "--list").stdout
    assert "a.ipynb In[3]  1 min 30 s  finished, log expired  val_loss 0.25  /project" in listed
    best = CATALOG.find("r0123456789").best()
    assert json.loads(best.to_json(orient="values")) == [["lr=0.1", "val_loss", 0.25, 7]]


def test_a_small_sweep_keeps_its_ranks_beside_the_previous_run(shared_kernels):
    sweep = """for lr in (0.1, 0.3, 0.02):
    print(f"Training with lr={lr}")
    for e in range(1, 61): print(f"Epoch {e}/60 - loss: {1 / e:.4f} - val_loss: {1 / e + lr:.4f}")"""
    for code in (sweep, sweep.replace("0.02", "0.01")):
        visible = shared_kernels("newest").check(code, cell_id="sweep").visible
    assert (visible.count("lowest"), "best of 3   previous run 0.0367" in visible) == (3, True)
