"""Takes the pictures of the README and the guide in a real JupyterLab."""

import base64
import re
import tempfile
from pathlib import Path

from drivers.lab import Lab, launch_chromium, open_row, serve
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

README = (Path(__file__).parent.parent / "README.md").read_text("utf-8")
NOISY = re.search(r"(?s)```python\n(%%quiet.*?)```", README)[1]
MODEL = """import os; os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import keras, numpy as np
def fit(epochs, rate=2e-4):
    keras.utils.set_random_seed(1)
    x = np.random.randn(1000, 20); y = x[:, 0] + x[:, 1] * x[:, 2] + 0.6 * np.random.randn(1000) > 0
    model = keras.Sequential([keras.Input((20,)), *(keras.layers.Dense(64, "relu") for _ in range(2)), keras.layers.Dense(1, "sigmoid")])
    model.compile(keras.optimizers.Adam(rate), "binary_crossentropy", metrics=["accuracy"])
    model.fit(x, y, epochs=epochs, validation_split=0.3, verbose=2)"""
PANEL = """<figure style="margin:0"><figcaption style="font:600 17px sans-serif;margin:0 0 8px 8px">{}</figcaption>
<div style="width:860px;height:{}px;background:url(data:image/png;base64,{}) 0 0/100% auto no-repeat"></div></figure>"""


SWEEP = """rates = 1e-2, 1e-3, {}
for rate in rates:
    print(f"Training with lr={{rate}}")
    fit(60, rate)"""


def take(path, sweep_path):
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as home,
        serve(Path(home)) as server,
    ):
        page = launch_chromium(playwright).new_page(
            viewport={"width": 1280, "height": 8000}, device_scale_factor=1.25
        )
        lab = Lab(page, server)
        lab.open(
            MODEL,
            NOISY.replace("%%quiet", "%%quiet --off").replace("20_000", "9"),
            NOISY,
            SWEEP.format(1e-4),
        )
        page.add_style_tag(
            content=".jp-OutputPrompt, .jp-OutputArea-promptOverlay { display: none !important }"
        )
        for index in (1, 2, 3):
            lab.run(index)

        def panel(title, element, height=None):
            element.scroll_into_view_if_needed()
            page.mouse.move(0, 0)
            box = element.bounding_box()
            shot = base64.b64encode(element.screenshot()).decode()
            return PANEL.format(title, (height or box["height"]) * 860 / box["width"], shot)

        lab.summary(3).get_by_role("button", name="Search").wait_for()
        panels = [
            panel("Before: 26,669 lines", lab.cell(2).locator(".jp-OutputArea-output"), 118),
            panel("After", lab.cell(3).locator(".jp-OutputArea")),
        ]
        row = open_row(lab.summary(3), "step =")
        row.locator(".nbq-line").first.wait_for()
        row.locator(".nbq-lines").evaluate("list => list.style.maxHeight = '71px'")
        panels.append(panel("A click on a row, even while the cell runs", row))
        lab.run(4)
        lab.js(f"nb.content.widgets[4].model.sharedModel.setSource({SWEEP.format(4e-4)!r})")
        lab.run(4)
        row = open_row(lab.summary(4), "Epoch")
        row.locator(".nbq-changes [data-sign]").first.wait_for()
        page.add_style_tag(content=".nbq-row :is(.nbq-by, .nbq-lines, .nbq-bar, .nbq-reading, .nbq-patterns) { display: none !important }")  # fmt: skip
        page.mouse.move(0, 0)
        lab.summary(4).screenshot(path=sweep_path)
        page.set_content(
            f'<main style="display:inline-grid;gap:22px;padding:14px">{"".join(panels)}</main>'
        )
        page.locator("main").screenshot(path=path)


COLOURS = {"stock": "#b9bec6", "nbquiet": "#2f6fd0", "%%capture": "#b9bec6", "/dev/null": "#b9bec6"}


def draw_speed(speed, path):
    cells = {
        name.removesuffix(": seconds"): times
        for name, times in speed.items()
        if name.endswith(": seconds")
    }
    figure = Figure(figsize=(10, 2), layout="constrained")
    for axes, (name, times) in zip(figure.subplots(1, 3), cells.items(), strict=True):
        bars = axes.barh(
            list(COLOURS), [times[who] for who in COLOURS], color=list(COLOURS.values())
        )
        axes.bar_label(bars, fmt="%.2f s", padding=4)
        axes.set_title(name, loc="left", fontsize=11)
        axes.set(xticks=[], xlim=(0, max(times.values()) * 1.2))
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.savefig(path, dpi=110)
