"""Noisy and quiet cells in real kernels, timed from request to idle as a front end sees them."""

import json
import statistics
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path

import psutil
from drivers.kernel import start_kernel

from . import medians, texts

SET_UP = f"""
import contextlib, logging, os, random, sys
PATTERNS = {texts.PATTERNS!r}
rng = random.Random(1)
LINES = [rng.choice(PATTERNS).format(n=n, m=n % 50 + 10, x=rng.random()) for n in range(100_000)]

def prints(count):
    for i in range(count): print(f"step {{i}} loss {{1 / (i + 1):.6f}}")
def mixed(count):
    for i in range(count): print(LINES[i % 100_000])
def flushes(count):
    for i in range(count): print(f"step {{i}} loss {{1 / (i + 1):.6f}}", flush=True)
def logs(count):
    log, handler = logging.Logger("app"), logging.StreamHandler(sys.stdout)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    log.addHandler(handler)
    for i in range(count): log.info("step %d loss %f", i, 1 / (i + 1))
def spin():
    total = 0
    for i in range(1_000_000): total += i * i
"""
READ_BACK = """
import time, nbquiet
from nbquiet.run import index_of
from nbquiet.view.log_pages import LogPages, Query
def timed(work):
    start = time.perf_counter(); work(nbquiet.last()); return time.perf_counter() - start
def middle_page(run): LogPages(index_of(run)).page(Query(), 5_000_000)
page = sorted(timed(middle_page) for _ in range(5))[2]
whole = timed(lambda run: sum(1 for _ in run.lines()))
"""
NOISY = {
    "300,000 prints": "prints(300_000)",
    "100,000 flushed prints": "flushes(100_000)",
    "100,000 logging.info": "logs(100_000)",
}
TO_NULL = "with open(os.devnull, 'w') as null, contextlib.redirect_stdout(null): "


@contextmanager
def kernel_on(python, *, load):
    with (
        tempfile.TemporaryDirectory() as home,
        start_kernel(python, Path(home), load=load) as kernel,
    ):
        yield kernel


def seconds(kernel, cell):
    return kernel.check(cell).seconds


def speed(python):
    figures = {}
    for name, cell in NOISY.items():
        with ExitStack() as stack:
            ours, stock = (
                stack.enter_context(kernel_on(python, load=load)) for load in (True, False)
            )
            for kernel in (ours, stock):
                kernel.check(SET_UP)
            contenders = {
                "nbquiet": partial(seconds, ours, cell),
                "stock": partial(seconds, stock, cell),
                "%%capture": partial(seconds, stock, f"%%capture\n{cell}"),
                "/dev/null": partial(seconds, stock, TO_NULL + cell),
            }
            is_slow = cell.startswith(("flushes", "logs"))
            if is_slow:  # the stock kernel takes most of a minute, so it goes once
                contenders["stock"] = cache(contenders["stock"])
            times = medians(contenders, 3 if is_slow else 7)
        figures[f"{name}: seconds"] = times
        figures[f"{name}: times faster than stock"] = times["stock"] / times["nbquiet"]
        for other in ("%%capture", "/dev/null"):
            figures[f"{name}: times the time of {other}"] = times["nbquiet"] / times[other]
    return figures


def overhead(python):
    # In one kernel, since two processes differ by more than the effect being measured.
    with kernel_on(python, load=False) as kernel:
        kernel.check(SET_UP)

        def after(magic, cell, times):
            kernel.check(f"%{magic}_ext nbquiet")
            kernel.check("pass")
            return statistics.median(seconds(kernel, cell) for _ in range(times))

        def pairs(cell, times, repeats):
            for repeat in range(repeats):
                order = ("load", "unload") if repeat % 2 else ("unload", "load")
                took = {magic: after(magic, cell, times) for magic in order}
                yield took["load"], took["unload"]

        more = statistics.median(ours - stock for ours, stock in pairs("print('one line')", 20, 15))
        slower = statistics.median(ours / stock for ours, stock in pairs("spin()", 1, 101))

    def load_share():
        start = time.perf_counter()
        with kernel_on(python, load=False) as kernel:
            start_up = time.perf_counter() - start
            kernel.check("pass")
            return seconds(kernel, "%load_ext nbquiet") / start_up

    return {
        "a cell that prints one line: ms more than stock": more * 1000,
        "a CPU-bound cell: % more than stock": (slower - 1) * 100,
        "%load_ext: share of the kernel's start-up": medians({"load": load_share}, 5)["load"],
    }


def scale(python):
    with kernel_on(python, load=True) as kernel:
        kernel.check(SET_UP)
        process = psutil.Process(kernel.value("os.getpid()"))
        kernel.check("mixed(1_000_000)")
        before = process.memory_info().rss
        large = kernel.check("mixed(10_000_000)")
        growth = process.memory_info().rss - before
        kernel.check(READ_BACK)
        share = kernel.value("page / whole")
        times = medians(
            {n: partial(seconds, kernel, f"mixed({n})") for n in (1_000_000, 10_000_000)}, 3
        )
    return {
        "10,000,000 lines: MB more kernel memory than 1,000,000": growth / 1e6,
        "10,000,000 lines: KB of saved output": len(json.dumps(large.outputs)) / 1000,
        "10,000,000 lines: times the time of 1,000,000": times[10_000_000] / times[1_000_000],
        "10,000,000 lines: a page's share of reading all": share,
    }


def limit(python):
    """Five million lines that no notebook can hold."""
    cell = "import random\nfor i in range(5_000_000): print('step', i, 'loss', random.random())"
    # `getrusage` would begin at the peak of this process, which has started the kernel.
    peak = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) * 1024"
    with kernel_on(python, load=True) as kernel:
        before = kernel.value(peak)
        outputs = kernel.check(cell).outputs
        growth = kernel.value(peak) - before
    return {
        "MB more at the kernel's peak": growth / 1e6,
        "MB saved": len(json.dumps(outputs)) / 1e6,
    }


def trickle(python):
    """A line a second, after those of an hour. The summary's updates have slowed down by then."""
    cell = """import random, time
def say(i): print(f"step {i} loss {random.random():.4f} acc {random.random():.3f}")
for i in range(3600): say(i)
for i in range(3600, 3700):
    if i == 3640: began = time.process_time()
    say(i); time.sleep(1)
used = time.process_time() - began"""
    with kernel_on(python, load=True) as kernel:
        kernel.finish(kernel.start(cell), timeout=200)
        return {"% of a core, for the whole kernel": kernel.value("used") / 60 * 100}
