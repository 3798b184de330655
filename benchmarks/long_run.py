"""Ten hours at 200 lines a second, on a simulated clock.

The kernel's own code makes the messages. A real browser takes each update as a host would give it,
with a row and a search open.
"""

import json
import random
import tempfile

from drivers.frontend import FakeKernel
from drivers.lab import launch_chromium, open_row, press
from playwright.sync_api import sync_playwright

from nbquiet.kernel.any_thread.compat import Host

from .browser import tab_bytes

HOURS, RATE = 10, 200
ENVELOPE = 600  # bytes of a message's headers
SHOW = """async ([id, data]) => {
    if (!window[id]) document.body.append(Object.assign(document.createElement("div"), {id}));
    const element = document.getElementById(id);
    element.replaceChildren(document.createRange().createContextualFragment(data["text/html"] ?? ""));
    new Function("element", data["application/javascript"] ?? "")(element);
    await new Promise((done) => setTimeout(done));
}"""


class Wire:
    def __init__(self, page):
        self.page, self.size = page, 0

    def receive(self, request, message):
        content = message["content"]
        self.size += len(json.dumps(content)) + ENVELOPE
        if self.page and "nbquiet" in content.get("metadata", {}):
            self.page.evaluate(SHOW, [content["transient"]["display_id"], content["data"]])


def an_hour():
    """What one line a second sends in an hour, with no browser."""
    figures = {}
    for host in (Host.LAB, Host.COLAB):
        with tempfile.TemporaryDirectory() as folder:
            wire, rng, size = Wire(None), random.Random(1), 0
            kernel = FakeKernel(wire.receive, journal_dir=folder)
            kernel.begin(host)
            for step in range(3600):
                kernel.write(
                    line := f"step {step} loss {rng.random():.4f} acc {rng.random():.3f}\n"
                )
                kernel.wait(1)
                size += len(line)
            kernel.end()
        figures[host.name] = {"MB sent": wire.size / 1e6, "MB of text": size / 1e6}
    return figures


def measure():
    rng, sent, memory, heap = random.Random(1), {}, {}, {}
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        page = launch_chromium(playwright).new_page()
        wire, tools = Wire(page), page.context.new_cdp_session(page)
        kernel = FakeKernel(wire.receive, journal_dir=folder)
        kernel.begin(Host.LAB)
        for now in range(1, HOURS * 3600 + 1):
            text = "".join(
                f"step {step} loss {rng.uniform(99, 120) / (step + 1e5) ** 0.4:.4f} acc {rng.random():.3f}\n"
                for step in range(now * RATE, (now + 1) * RATE)
            )
            kernel.write(text)
            kernel.wait(1)
            if now == 10:
                open_row(page.locator(".nbq-anchor"), "step")
                press(page, "Search")
                page.keyboard.type("000 loss")
            if not now % 3600:
                tools.send("HeapProfiler.collectGarbage")
                usage, hour = tools.send("Runtime.getHeapUsage"), now // 3600
                heap[hour] = (usage["usedSize"] + usage["backingStorageSize"]) / 1e6
                sent[hour], memory[hour], wire.size = wire.size / 1e6, tab_bytes() / 1e6, 0
    return {
        "MB of messages in hour": sent,
        "MB in the tab after hour": memory,
        "MB of that in scripts": heap,
    }
