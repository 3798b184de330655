"""Text that comes from threads, and journals that are pulled away, are not lost."""

import shutil

import pytest

THREAD = """import itertools, threading
go, stop = threading.Event(), threading.Event()
def work():
    go.wait()
    for i in range(5000): print("late", i)
    print("the last word")
threading.Thread(target=work).start()"""
RUNS = "__import__('nbquiet').runs()"


@pytest.mark.every_stack
def test_a_thread_does_not_escape_after_a_page_reload(new_kernel, stack, tmp_path):
    kernel = new_kernel(stack)
    waits = "while not __import__('os').path.exists('go'): go.wait(0.01)"
    first = kernel.check(THREAD.replace("go.wait()", waits))
    other = kernel.expect(kernel.client.kernel_info())
    kernel.until(lambda: other.seconds)
    (tmp_path / "go").touch()
    kernel.until(lambda: "the last word" in first.stream() + other.stream())
    assert (first.stream() + other.stream()).count("late") < 300
    assert kernel.text().count("late") == 5000


def test_nor_after_hundreds_of_other_cells(new_kernel):
    kernel = new_kernel("ipython8")
    first = kernel.check(THREAD)
    for _ in range(210):
        kernel.check("pass")
    first = kernel.expect(first.request)
    last = kernel.check("go.set()")
    kernel.until(lambda: "the last word" in first.stream() + last.stream())
    assert (first.stream() + last.stream()).count("late") < 300
    assert kernel.text().count("late") == 5000


def test_unloading_while_a_thread_prints_loses_nothing(new_kernel, stack):
    kernel = new_kernel(stack)
    result = kernel.check("""import sys, threading, time
def work():
    for i in range(60_000):
        sys.stdout.write(f"step {i}\\n")
        if i == 30_000: half.set()
half = threading.Event(); (thread := threading.Thread(target=work)).start(); half.wait()
%unload_ext nbquiet
thread.join()""")
    (finished,) = kernel.value(f"[run.finished for run in {RUNS}]")
    stored = kernel.text().splitlines()
    assert finished
    assert set(stored + result.stream().splitlines()) >= {f"step {i}" for i in range(60_000)}
    folded = int(result.snapshots[-1].split()[1].replace(",", ""))
    assert folded == len(set(stored) - set(result.stream().splitlines()))


@pytest.mark.posix
def test_deleting_the_journals_in_mid_run_loses_nothing(new_kernel, tmp_path):
    kernel = new_kernel()
    running = kernel.start("""import os, time
for i in range(100_000): print("step", i)
while not os.path.exists("go"): time.sleep(0.01)
for i in range(100_000, 100_100): print("step", i, flush=True)""")
    kernel.until(lambda: "99,998" in "".join(running.snapshots))
    shutil.rmtree(tmp_path / "journals")
    (tmp_path / "go").touch()
    kernel.finish(running)
    assert new_kernel().value(f"{RUNS}[0].text()") == "".join(f"step {i}\n" for i in range(100_100))


def test_a_run_that_was_read_in_mid_cell_learns_that_it_has_finished(kernel):
    kernel.check("""import nbquiet
for i in range(300): print("step", i)
run = nbquiet.last(); early = run.finished
print("end")""")
    assert kernel.value("[early, run.finished, run.text()[-4:]]") == [False, True, "end\n"]
