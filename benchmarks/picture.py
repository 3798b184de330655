"""Takes the README's before-and-after picture in a real JupyterLab."""

import base64
import tempfile
from pathlib import Path

from drivers.lab import Lab, launch_chromium, open_row, serve
from playwright.sync_api import sync_playwright

CELL = """import logging, random, sys
log = logging.Logger("tensorflow"); log.addHandler(out := logging.StreamHandler(sys.stdout))
out.setFormatter(logging.Formatter(logging.BASIC_FORMAT)); random.seed(1)
for step in range(20_000):
    scale = 2.0 ** (15 - step // 700)
    print(f"Gradient overflow.  Skipping step, loss scaler 0 reducing loss scale to {scale:g}")
    if step % 6 == 0: log.info("global_step/sec: %.1f", 700 + random.random() * 60)
    if step == 9_000: print("UserWarning: target size (1, 4) differs from input size (4, 1)")
print("best validation accuracy: 0.9312")"""
PANEL = """<figure style="margin:0"><figcaption style="font:600 17px sans-serif;margin:0 0 8px 8px">{}</figcaption>
<div style="width:860px;height:{}px;background:url(data:image/png;base64,{}) 0 0/100% auto no-repeat"></div></figure>"""


def take(path):
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as home,
        serve(Path(home)) as server,
    ):
        page = launch_chromium(playwright).new_page(
            viewport={"width": 1280, "height": 1600}, device_scale_factor=1.5
        )
        lab = Lab(page, server)
        lab.open("%%quiet --off\n" + CELL.replace("20_000", "30"), CELL)
        page.add_style_tag(content=".nbq-lines { max-height: 8.2em !important }")
        panels = []
        for index, title in (
            (1, "Without nbquiet, 23,336 lines begin like this"),
            (2, "After %load_ext nbquiet"),
        ):
            lab.run(index)
            if index == 2:
                open_row(lab.summary(2), "Gradient").locator(".nbq-line").first.wait_for()
                page.mouse.move(0, 0)
            area = lab.cell(index).locator(".jp-OutputArea").bounding_box()
            clip = {**area, "x": area["x"] + 60, "width": area["width"] - 60}
            clip["height"] = area["height"] if index == 2 else 170
            shot = base64.b64encode(page.screenshot(clip=clip)).decode()
            panels.append(PANEL.format(title, clip["height"] * 860 / clip["width"], shot))
        page.set_content(
            f'<main style="display:inline-grid;gap:22px;padding:14px">{"".join(panels)}</main>'
        )
        page.locator("main").screenshot(path=path)
