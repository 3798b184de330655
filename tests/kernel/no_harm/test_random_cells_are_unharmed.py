"""A seeded mix of all that a cell can do. NBQUIET_SOAK gives the number of cells."""

import os
import random
import re

import pytest

SET_UP = """import itertools, multiprocessing, sys, threading, time
from IPython.display import HTML, clear_output
written, serial = [], itertools.count()
def say(count, word="step", stream="stdout", flush=False, pause=0, log=None):
    for _ in range(count):
        line = f"{word} #{next(serial)}."
        getattr(sys, stream).write(line + "\\n")
        written.append(line)
        if flush: getattr(sys, stream).flush()
        if pause: time.sleep(pause)
def threads(count):
    team = [threading.Thread(target=say, args=[count, word]) for word in ("left", "right")]
    [each.start() for each in team]; [each.join() for each in team]
def fork(count):
    lines = [f"child #{next(serial)}." for _ in range(count)]
    child = multiprocessing.get_context("fork").Process(target=lambda: ([print(x, flush=True) for x in lines], display(1)))
    child.start(); child.join(); written.extend(lines)
"""
STEPS = [
    "say({n})", "say({n}, flush=True)", "say({n}, 'WARNING:app:slow', 'stderr')", "say(130, pause=0.001)",
    "threads({n})", "fork(30)", "display(HTML('<table></table>'))", "for i in range(220): display(i, display_id=True)",
    "display(HTML('<script></script>'))", "for i in range(60): clear_output(wait=True); say(1)",
    "with __import__('ipywidgets').Output(): say({n})", "%unload_ext nbquiet", "%load_ext nbquiet", "%reload_ext nbquiet",
]  # fmt: skip
ENDINGS = {"pass": "ok", "6 * 7": "ok", "1 / 0": "error", "open('ready', 'w').close()\nwhile True: say(9, pause=1e-4)": "error"}  # fmt: skip


@pytest.mark.posix
@pytest.mark.every_stack
def test_no_cell_hangs_or_changes_its_status_and_all_text_reads_back(new_kernel, stack, tmp_path):
    kernel, rng, sent = new_kernel(stack), random.Random(stack), []
    kernel.check(SET_UP)
    for _ in range(int(os.environ.get("NBQUIET_SOAK", "25"))):
        steps = [step.format(n=rng.choice([3, 300, 3000])) for step in rng.choices(STEPS, k=3)]
        ending, status = rng.choice(list(ENDINGS.items()))
        cell = "\n".join([rng.choice(["", "%%quiet"]), *steps, ending])
        running = kernel.start(cell)
        if "ready" in ending:
            kernel.until((tmp_path / "ready").exists)
            (tmp_path / "ready").unlink()
            kernel.manager.interrupt_kernel()
        assert kernel.finish(running, timeout=60).status == status, cell
        assert "nbquiet hit a fault" not in running.visible, cell
        sent += (message["content"].get("text", "") for message in running.messages)
        kernel.check("%load_ext nbquiet")
    stored = kernel.value("[run.text() for run in __import__('nbquiet').runs()]")
    found = set(re.findall(r"#\d+\.", "".join(sent + stored)))
    assert [line for line in kernel.value("written") if line.split()[-1] not in found] == []
