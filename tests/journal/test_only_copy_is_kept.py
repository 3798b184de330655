"""nbquiet never deletes a run that no notebook holds whole, unless it is told to."""

import os

import pytest
from drivers.saving import save

from nbquiet.journal import store

SMALL = "%config Quiet.embed_kb = 5"
FLOOD = "import random; random.seed(1)\nfor i in range(9000): print('step', i, random.random(), flush=i > 8990)"
LAST = "__import__('nbquiet').last().id"


@pytest.fixture
def after_a_month(tmp_path, monkeypatch):
    """The runs that are left once all are old, and their kernels are gone."""

    def runs():
        monkeypatch.setattr(store, "writer_lives", lambda _: False)
        for path in (tmp_path / "journals").iterdir():
            os.utime(path, (0, 0))
        store.prune(tmp_path / "journals")
        return [store.id_of(path) for path in store.paths(tmp_path / "journals")]

    return runs


def run(kernel, code=FLOOD, cell_id=None):
    kernel.check(code, cell_id=cell_id)
    return kernel.value(LAST)


def test_only_a_run_that_did_not_fit_outlives_the_limits(new_kernel, after_a_month):
    kernel = new_kernel()
    run(kernel)
    kernel.check("%config Quiet.embed_kb = 0")
    run(kernel)
    kernel.check(SMALL)
    run(kernel, cell_id="rerun")
    kept = [run(kernel, cell_id="rerun"), run(kernel)]
    assert after_a_month() == kept


def test_a_run_whose_kernel_died_stays_until_its_own_cell_is_rerun(
    new_kernel, after_a_month, monkeypatch, tmp_path
):
    (notebook := tmp_path / "a.ipynb").touch()
    monkeypatch.setenv("JPY_SESSION_NAME", str(notebook))
    doomed = new_kernel()
    doomed.start(f"{FLOOD}\n__import__('os')._exit(1)", cell_id="train")
    doomed.until(lambda: not doomed.manager.is_alive())
    monkeypatch.setenv("JPY_SESSION_NAME", "/project/a copy.ipynb")
    new_kernel().check("pass", cell_id="train")
    assert len(after_a_month()) == 1
    monkeypatch.setenv("JPY_SESSION_NAME", str(notebook))
    new_kernel().check("pass", cell_id="train")
    assert after_a_month() == []


def test_pack_and_purge(new_kernel, nbquiet, after_a_month, tmp_path):
    kernel = new_kernel()
    run(kernel)
    kernel.check(SMALL)
    path = save(tmp_path / "a.ipynb", kernel.check(FLOOD))
    packed, named, left = kernel.value(LAST), run(kernel), run(kernel)
    said = nbquiet("log", "--purge").stdout
    assert said.startswith("deleted 1 journal\nkept 3 runs")
    assert all(each in said for each in (packed, named, left))
    assert nbquiet("log", "--list").stdout.count("the only copy") == 3
    nbquiet("pack", path)
    nbquiet("log", "--purge", named)
    assert after_a_month() == [left]
    assert nbquiet("log", "--purge", "--all").stdout == "deleted 1 journal\n"
    assert list((tmp_path / "journals").iterdir()) == []


def test_once_they_are_large_one_notice_says_how_to_free_them(new_kernel, tmp_path):
    kernel = new_kernel()
    kernel.check(SMALL)

    def is_told():
        return "nbquiet log --purge --all" in kernel.check(FLOOD).visible

    assert not is_told()
    one = max(path.stat().st_size for path in (tmp_path / "journals").iterdir())
    kernel.check(f"import nbquiet.journal.store as store; store.MOST_BYTES = {one * 2.5}")
    assert [is_told() for _ in range(3)] == [False, True, False]


def test_a_run_whose_notebook_was_last_saved_in_mid_run_is_kept(
    new_kernel, after_a_month, tmp_path, monkeypatch
):
    monkeypatch.setenv("JPY_SESSION_NAME", str(path := tmp_path / "a.ipynb"))
    kernel = new_kernel()
    running = kernel.start(f"{FLOOD}\nimport os\nwhile not os.path.exists('go'): pass")
    kernel.until(lambda: running.snapshots)
    save(path, running)
    (tmp_path / "go").touch()
    kernel.finish(running)
    awaited = kernel.value(LAST)
    run(kernel)
    assert after_a_month() == [awaited]
