"""Whatever goes wrong in nbquiet or around it, the user's code goes on and nothing is lost."""

import random
import re
import subprocess
import sys
import time

import pytest
from drivers.seams import BETWEEN_STEPS, IN_A_STEP, SEAMS, fault_at


@pytest.mark.parametrize("seam", SEAMS)
def test_a_fault_gives_plain_output_and_one_notice(kernel, seam):
    try:
        result = kernel.run(f"""%%quiet
import time
for i in range(500): print("line", i, flush=True)
print("half ", end="")
{fault_at(seam)}
for i in range(500, 1000): print("line" if i % 100 else "other line", i, flush=i % 50 > 45)
time.sleep(0.4); display(1)
print("the end", end="")""")
    finally:
        kernel.value("fault.stop()")
    assert result.status == "ok"
    assert (
        result.stream("stderr").count("nbquiet hit a fault of its own (RuntimeError: injected)")
        == 1
    )
    assert result.stream().endswith("the end")
    readable = result.stream() + kernel.text()
    assert set(re.findall(r"line (\d+)\n", readable)) == {str(i) for i in range(1000)}
    shown = re.findall(r"line (\d+)\n", result.stream())
    assert len(shown) == len(set(shown))
    assert "half " in readable
    assert "996 ×" in kernel.check("%%quiet\nfor i in range(1000): print('step', i)").visible


def test_after_a_fault_the_best_of_a_partial_run_comes_with_a_warning(new_kernel):
    kernel = new_kernel()
    loop = "for i in range({}, {}): print('epoch', i, 'loss', 1 / (i + 1), flush=True)"
    fault = f"{fault_at('drawing')}; __import__('time').sleep(0.5)"
    kernel.run("\n".join([loop.format(0, 500), fault, loop.format(500, 999)]))
    kernel.value("fault.stop()")
    assert "only the start" in kernel.check("import nbquiet; nbquiet.last().best()").stream(
        "stderr"
    )


@pytest.mark.posix
def test_interrupts_each_stop_the_cell_and_lose_nothing(new_kernel):
    kernel, rng = new_kernel(), random.Random(5)
    kernel.check("%xmode Minimal\n%config Quiet.embed_kb = 0\nimport itertools, nbquiet, sys")
    for attempt in range(60):
        flush = ["False", "True", "i % 7 == 0"][attempt % 3]
        running = kernel.start(
            f"%%quiet\nfor i in itertools.count():\n    sys.stdout.write(f'step {{i}}\\n')\n    if {flush}: sys.stdout.flush()"
        )
        kernel.until(lambda running=running: running.snapshots)
        time.sleep(rng.random() * 0.02)
        kernel.manager.interrupt_kernel()
        kernel.finish(running, timeout=30)
        assert (running.status, running.outputs[-1]["ename"], running.stream("stderr")) == (
            "error",
            "KeyboardInterrupt",
            "",
        )
        assert kernel.value(
            "nbquiet.last().text() in (t := ''.join(map('step {}\\n'.format, range(i))), t + f'step {i}\\n')"
        )


@pytest.mark.posix
def test_writes_from_signal_handlers_finalizers_and_logging_do_not_deadlock(new_kernel, stack):
    kernel = new_kernel(stack)
    kernel.check("""%%quiet
import gc, logging, signal
log = logging.Logger("app"); log.addHandler(logging.StreamHandler())
class Cycle:
    def __init__(self): self.me = self
    def __del__(self): log.warning("finalized"); gone.append(1)
ticks, gone = [], []
signal.signal(signal.SIGALRM, lambda *_: ticks.append(print("tick\\n", end="", flush=True)))
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
for i in range(20_000): Cycle(); log.warning("step %d", i)
signal.setitimer(signal.ITIMER_REAL, 0)
while len(gone) < 20_000: gc.collect()  # it does nothing while another thread collects""")
    text = kernel.text()
    assert (text.count("step"), text.count("finalized"), text.count("tick")) == (
        20_000,
        20_000,
        kernel.value("len(ticks)"),
    )


@pytest.mark.parametrize("thread", ["nbquiet", "IOPub"])
@pytest.mark.posix
def test_a_finalizer_that_blocks_a_helper_thread_does_not_block_the_cell(new_kernel, thread):
    """The finalizer wants a lock that the cell holds, while signal handlers flush."""
    kernel = new_kernel()
    running = kernel.start(f"""%%quiet --keep step
import gc, signal, threading
lock, blocked = threading.Lock(), threading.Event()
class Cycle:
    def __init__(self): self.me = self
    def __del__(self):
        if threading.current_thread().name == {thread!r}:
            blocked.set()
            with lock: pass
def collect(*_):
    Cycle(); gc.collect()
gc.disable()
with lock:
    if {thread!r} == "IOPub": get_ipython().kernel.iopub_thread.schedule(collect)
    else: {BETWEEN_STEPS.format("collect")}
    blocked.wait()
    signal.signal(signal.SIGALRM, lambda *_: print("tick", flush=True))
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    for i in range(30): print("step", flush=True)
    signal.setitimer(signal.ITIMER_REAL, 0)""")
    result = kernel.finish(running, timeout=60)
    assert (result.status, result.stream().count("step"), result.stream("stderr")) == ("ok", 30, "")


def test_a_finalizer_in_the_thread_that_asks_the_disk_costs_neither_the_cell_nor_its_journal(
    new_kernel, tmp_path
):
    """The finalizer wants the lock that `logging` holds while its flush waits for the worker."""
    kernel = new_kernel()
    result = kernel.check("""%%quiet
import logging, nbquiet.journal.store as store
log = logging.Logger("app"); log.addHandler(handler := logging.StreamHandler())
class Logs:
    def __del__(self): log.warning("finalized")
def create(*args, create=store.create): Logs(); return create(*args)
store.create = create
with handler.lock:
    for i in range(300): log.warning("step %d", i)
print("after", flush=True)""")
    assert "does not answer" not in result.visible
    assert kernel.text().count("finalized") == len(list(tmp_path.rglob("*.nbq"))) == 1


def test_a_slow_finalizer_in_the_worker_does_not_make_output_late(new_kernel):
    result = new_kernel().check(f"""import threading, time
class Slow:
    def __del__(self): begun.set(); time.sleep(0.3)
begun = threading.Event()
{IN_A_STEP.format("Slow")}; begun.wait()
print("before"); display("between"); print("after")""")
    assert result.visible == "before\n'between'\nafter\n"


@pytest.mark.slow
def test_the_collector_does_not_run_for_each_frame_of_another_thread():
    """Python 3.11 makes those frames on demand, and a collection then can corrupt memory."""
    script = """import gc, threading, time
from nbquiet.kernel.any_thread.worker_handle import stack_of
def descend(depth): return descend(depth - 1) if depth else (deep.set(), time.sleep(60))
deep, collections = threading.Event(), []
(thread := threading.Thread(target=descend, args=[500], daemon=True)).start(); deep.wait()
gc.callbacks.append(lambda phase, _: collections.append(phase)); gc.set_threshold(1)
assert len(stack_of(thread.ident)) > 500 and len(collections) < 50 and gc.isenabled()"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


@pytest.mark.slow
@pytest.mark.parametrize("hook", ["pass", "raise KeyboardInterrupt"])
def test_the_collector_stays_on_if_looking_at_a_thread_fails(hook):
    """An audit hook is Python code, so the recursion limit or an interrupt can strike in it."""
    script = f"""import gc, sys, threading
from nbquiet.kernel.any_thread.worker_handle import stack_of
def audit(event, _):
    if event == "sys._current_frames": {hook}
def descend(): stack_of(threading.get_ident()); descend()
sys.addaudithook(audit)
try: descend()
except (RecursionError, KeyboardInterrupt): assert gc.isenabled()"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


@pytest.mark.posix
def test_an_exception_from_a_signal_handler_reaches_the_users_code(new_kernel):
    result = new_kernel().check("""%%quiet
import signal
class Alarm:
    def __call__(self, *_): raise TimeoutError("too slow")
signal.signal(signal.SIGALRM, Alarm())
for attempt in range(100):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.003)
        while True: print("step", attempt, flush=True)
    except TimeoutError: pass""")
    assert result.stream("stderr") == ""


@pytest.mark.posix
def test_with_a_full_disk_folding_goes_on_and_the_loss_is_stated(new_kernel):
    kernel = new_kernel()
    kernel.check("""import nbquiet, random, resource, signal; random.seed(1)
from nbquiet.journal import writer
writer.LIMITS = writer.Limits(newest=1_000_000)
signal.signal(signal.SIGXFSZ, signal.SIG_IGN); resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, -1))""")
    result = kernel.check(
        "for i in range(600_000): print('step', i, random.random(), flush=i % 9 == 0)\nprint('done')"
    )
    first, last = (
        int(n.replace(",", ""))
        for n in re.search(
            r"Lines (\S+) to (\S+) can no longer be read back: .*File too large", result.visible
        ).groups()
    )
    assert "599,995 ×" in result.visible
    numbers = kernel.value(
        "[int(line.split()[1]) for line in nbquiet.last().lines() if line.startswith('step ')]"
    )
    assert numbers == [*range(first - 1), *range(last, 600_000)]
    assert "996 ×" in kernel.check("%%quiet\nfor i in range(1000): print('step', i)").visible


@pytest.mark.posix
def test_many_cells_and_many_loads_leave_nothing_behind(new_kernel):
    kernel = new_kernel()
    kernel.check("""import gc, psutil, threading
def usage():
    gc.collect(); process = psutil.Process()
    ours = sum(type(o).__module__.startswith("nbquiet") for o in gc.get_objects() if isinstance(type(o).__module__, str))
    return threading.active_count(), process.num_fds(), ours""")

    def work(cells, loads):
        for _ in range(loads):
            kernel.check("%reload_ext nbquiet")
        for _ in range(cells):
            assert kernel.check("%%quiet\nfor i in range(50): print('step', i)").snapshots
        return kernel.value("usage()")

    before, after = work(210, 3), work(210, 30)
    assert after[0] == before[0]
    assert after[1] <= before[1] + 2
    assert after[2] <= before[2] + 50
