"""No input and no disk can hold the user's thread past an interrupt."""

import pytest

FLOOD = "for i in range(1000): print('step', i, flush=True)\n"


@pytest.mark.parametrize(
    ("rule", "line"),
    [(".*deprecated", "list(range(30_000))"), (r"^(\w+\s?)+$", "'a word ' * 30 + '!'"), ("(a|aa)+$", "'a' * 99 + '!'")],
)  # fmt: skip
def test_no_rule_freezes_the_kernel(shared_kernels, rule, line):
    kernel = shared_kernels("newest")
    result = kernel.finish(
        kernel.start(f"%%quiet --mute '{rule}'\nprint({line}); print('done!')"), timeout=30
    )
    assert result.stream().endswith("done!\n")
    assert result.visible.count("set a rule aside") == rule.startswith("(a|aa)")


@pytest.mark.parametrize("observer", ["sys.stdout.echo = io.StringIO()", "sys.stdout.write = (lambda write: lambda text: write(text))(sys.stdout.write)"])  # fmt: skip
@pytest.mark.posix
def test_a_childs_displays_neither_stall_nor_reorder_an_observed_stream(
    new_kernel, stack, observer
):
    kernel = new_kernel(stack, load=False)
    kernel.check(f"import io, multiprocessing, sys\n{observer}\n%load_ext nbquiet")
    result = kernel.check("""def job():
    for i in range(5): print("text", i, flush=True); display(i)
child = multiprocessing.get_context("fork").Process(target=job); child.start(); child.join()""")
    assert result.visible == "".join(f"text {i}\n{i}\n" for i in range(5))


@pytest.mark.parametrize("slow", ["shutil.disk_usage", "nbquiet.journal.store.create"])
def test_a_folder_that_does_not_answer_does_not_hold_the_cell(new_kernel, slow):
    kernel = new_kernel()
    kernel.check(f"import nbquiet, shutil, time\n{slow} = lambda *_: time.sleep(600)")
    assert "995 ×" in kernel.finish(kernel.start(FLOOD), timeout=30).visible
    assert kernel.text().count("step") == 1000


@pytest.mark.posix
def test_an_interrupt_ends_a_cell_whose_journal_hangs(new_kernel, stack, tmp_path):
    kernel = new_kernel(stack)
    kernel.check("""import threading, nbquiet.journal.sinks as sinks
free, stock = threading.Event(), sinks.write_all
sinks.write_all = lambda *a: (open("hung", "w").close(), free.wait(), stock(*a))""")
    running = kernel.start(FLOOD + "while True: pass")
    kernel.until((tmp_path / "hung").exists)
    kernel.manager.interrupt_kernel()
    assert "KeyboardInterrupt" in kernel.finish(running, timeout=30).traceback
    assert kernel.finish(kernel.start("print('next')"), timeout=30).visible == "next\n"
    kernel.check("free.set()")
    kernel.until(lambda: "995 ×" in kernel.check(FLOOD).visible)


def test_a_function_that_waited_for_the_worker_still_frees_its_locals(new_kernel):
    kernel = new_kernel()
    kernel.check("""import gc, time, weakref, nbquiet.recording.recording
gc.set_threshold(10**9)
Recording, write = nbquiet.recording.recording.Recording, nbquiet.recording.recording.Recording.write_runs
Recording.write_runs = lambda *a, **k: (time.sleep(0.1), write(*a, **k))
class Tensor: pass
def train():
    tensor = Tensor()
    print("step 1", flush=True)
    return weakref.ref(tensor)
is_freed = train()() is None""")
    assert kernel.value("is_freed")


@pytest.mark.posix
def test_an_interrupt_does_not_wait_for_a_backlog_and_the_next_cell_folds(
    new_kernel, stack, tmp_path
):
    kernel = new_kernel(stack)
    kernel.check("""import os, nbquiet.recording.recording
Recording, write = nbquiet.recording.recording.Recording, nbquiet.recording.recording.Recording.write_runs
def slow(*arguments, **options):
    open("busy", "w").close()
    while not os.path.exists("done"): [str(n) for n in range(100)]
    write(*arguments, **options)
Recording.write_runs = slow""")
    first = kernel.start("print('row 1\\n' * 9000, flush=True)")
    kernel.until((tmp_path / "busy").exists)
    kernel.manager.interrupt_kernel()
    assert kernel.finish(first, timeout=30).status == "error"
    second = kernel.start(FLOOD)
    (tmp_path / "done").touch()
    assert "995 ×" in kernel.finish(second).visible
    assert "KeyboardInterrupt" in first.traceback
    assert "lines folded" in first.visible
    assert first.visible.count("row 1") < 10


def test_streams_that_take_turns_are_all_read_back(shared_kernels, stack):
    kernel = shared_kernels(stack)
    result = kernel.check(
        "import sys\nfor i in range(5000): print('step', i); print('warn', i, file=sys.stderr)"
    )
    assert kernel.text() == "".join(f"step {i}\nwarn {i}\n" for i in range(5000))
    assert result.stream("stderr").endswith("warn 4999\n")
    assert len(result.visible) < 1000
