"""2,000 lines a second for 30 seconds in JupyterLab, with nbquiet and without."""

import json
import sys
import tempfile
from pathlib import Path

import psutil
from drivers.lab import Lab, launch_chromium, serve
from playwright.sync_api import sync_playwright

from . import texts
from .kernels import kernel_on

FLOOD = f"""import random, time
rng, start = random.Random(1), time.monotonic()
for n in range(2000 * SECONDS):
    print(rng.choice({texts.PATTERNS!r}).format(n=n, m=n % 50 + 10, x=rng.random()))
    if n % 20 == 0: time.sleep(max(0, start + n / 2000 - time.monotonic()))"""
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


def in_lab(playwright, server, *, load):
    browser = launch_chromium(playwright)
    lab = Lab(browser.new_page(viewport={"width": 1280, "height": 900}), server)
    lab.open(FLOOD.replace("SECONDS", "30"), load=load)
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
    lab.save()
    browser.close()
    return figures | {"KB in the file": lab.path.stat().st_size / 1000}


def updates_an_hour():
    """From the last minute of a run of four."""
    with kernel_on(sys.executable, load=True) as kernel:
        messages = kernel.finish(
            kernel.start(FLOOD.replace("SECONDS", "240")), timeout=600
        ).messages
    updates = [message for message in messages if message["msg_type"] == "update_display_data"][:-1]
    end = updates[-1]["header"]["date"]
    late = [
        message for message in updates if (end - message["header"]["date"]).total_seconds() < 60
    ]
    span = (end - late[0]["header"]["date"]).total_seconds()
    return sum(len(json.dumps(message["content"])) for message in late[1:]) / span * 3600 / 1e6


def measure():
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as home,
        serve(Path(home)) as server,
    ):
        figures = {
            "nbquiet": in_lab(playwright, server, load=True),
            "stock": in_lab(playwright, server, load=False),
        }
    return figures | {"a long run: MB of updates an hour": updates_an_hour()}
