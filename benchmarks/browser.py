"""Floods of lines, of figures and of one result in JupyterLab, with nbquiet and without."""

import statistics
import tempfile
import time
from pathlib import Path

import psutil
from drivers.lab import Lab, launch_chromium, serve
from playwright.sync_api import sync_playwright

from . import texts

FLOOD = f"""import random, time
rng, start = random.Random(1), time.monotonic()
for n in range(2000 * SECONDS):
    print(rng.choice({texts.PATTERNS!r}).format(n=n, m=n % 50 + 10, x=rng.random()))
    if n % 20 == 0: time.sleep(max(0, start + n / 2000 - time.monotonic()))"""
FIGURES = """import io, matplotlib.figure, numpy; from IPython.display import Image
figure = matplotlib.figure.Figure()
figure.subplots().plot(numpy.random.rand(99)); figure.savefig(png := io.BytesIO())
for n in range(2000): display(Image(png.getvalue()))"""
RESULT = """class Long:
    def __repr__(self): return "\\n".join(f"{n:>49}" for n in range(1_000_000))
Long()"""
CELLS = {
    "2,000 lines a second for 30 s": FLOOD.replace("SECONDS", "30"),
    "2,000 figures": FIGURES,
    "a 50 MB result": RESULT,
}
# A task blocks the page for as long as it runs past 50 ms.
WATCH = """(window.blocked = 0, void new PerformanceObserver((list) => {
    for (const task of list.getEntries()) window.blocked += task.duration - 50;
}).observe({type: "longtask"}))"""


def tab_bytes():
    children = psutil.Process().children(recursive=True)
    return max(
        c.memory_info().rss
        for c in children
        if c.status() != "zombie" and "--type=renderer" in " ".join(c.cmdline())
    )


def in_lab(playwright, server, cell, *, load):
    browser = launch_chromium(playwright)
    lab = Lab(browser.new_page(viewport={"width": 1280, "height": 900}), server)
    lab.open(cell, load=load)
    lab.page.wait_for_timeout(3000)
    before = tab_bytes()
    lab.js(WATCH)
    lab.start(1)
    lab.finish(600)
    lab.page.wait_for_timeout(2000)
    figures = {
        "seconds blocked": lab.js("window.blocked") / 1000,
        "MB more in the tab": (tab_bytes() - before) / 1e6,
    }
    lab.js("await nb.context.save()")
    start = time.monotonic()
    lab.show(lab.path, timeout=600)
    lab.cell(1).locator(".jp-OutputArea-output").last.wait_for(state="attached", timeout=600_000)
    lab.js("await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    figures["seconds to reopen"] = time.monotonic() - start
    browser.close()
    server.stop_kernels()
    return figures | {"KB in the file": lab.path.stat().st_size / 1000}


def reopening():
    """A notebook with 32 MB of figures hidden, against one whose cell is empty."""
    figure = "{'image/png': base64.b64encode(os.urandom(93_000)).decode(), 'text/plain': str(n)}"
    cells = {
        "hidden": f"import base64, os\nfor n in range(255): display({figure}, raw=True)",
        "empty": "print()",
    }
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as home,
        serve(Path(home)) as server,
    ):
        browser, paths = launch_chromium(playwright), {}
        for name, cell in cells.items():
            (lab := Lab(browser.new_page(), server)).open(cell)
            lab.run(1)
            lab.js("await nb.context.save()")
            paths[name] = lab.path
            lab.page.close()

        def reopen(name):
            lab, start = Lab(browser.new_page(), server), time.monotonic()
            lab.show(paths[name])
            last = ".nbq-anchor" if name == "hidden" else ".jp-OutputArea-output"
            lab.cell(1).locator(last).last.wait_for(state="attached")
            seconds = time.monotonic() - start
            lab.page.close()
            return seconds

        pairs = [(reopen("hidden"), reopen("empty")) for _ in range(7)]
        hidden, empty = map(statistics.median, zip(*pairs, strict=True))
        size = paths["hidden"].stat().st_size
    return {"MB in the file": size / 1e6, "seconds": hidden, "times an empty one": hidden / empty}


def measure():
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as home,
        serve(Path(home)) as server,
    ):
        return {
            f"{name}: {who}": in_lab(playwright, server, cell, load=who == "nbquiet")
            for name, cell in CELLS.items()
            for who in ("nbquiet", "stock")
        }
