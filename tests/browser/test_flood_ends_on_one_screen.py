"""A flood ends on one screen in JupyterLab, and what stood above it goes on working."""

from itertools import pairwise

import pytest
from drivers.lab import click, open_row, press
from playwright.sync_api import expect

SLOW = "import time\nfor i in range(600): print('step', i, 'loss', 1 / (i + 1), flush=True); time.sleep(0.004)\n"
KERAS = """import keras, numpy
x = numpy.random.default_rng(0).random((256, 4))
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)]); model.compile("adam", "mse")
model.fit(x, x.sum(axis=1), epochs=200, batch_size=96, validation_split=0.25);"""
SCRIPT = "from IPython.display import HTML; display(HTML('<script>window.runs = (window.runs || 0) + 1</script>'))\n"
# The height of the cell's output at each frame that the browser paints.
WATCH = """(window.heights = [], (function look() {
    heights.push(nb.content.widgets[1].node.querySelector('.jp-Cell-outputArea').offsetHeight);
    requestAnimationFrame(look); })())"""


@pytest.mark.parametrize(
    ("cell", "row", "hidden", "end"),
    [
        ("for i in range(100_000): print('step', i)", "step", "99,995", "step 99999"),
        (SLOW, "step", "595", "step 599 loss"),
        (KERAS, "Epoch", "39", "Epoch 200/200"),
    ],
    ids=["fast", "slow", "keras"],
)
def test_a_flood_ends_on_one_screen_without_flicker(lab, cell, row, hidden, end):
    lab.open(cell)
    lab.js(WATCH)
    lab.start(1)
    lab.finish(200)
    expect(lab.cell(1).locator(".jp-OutputArea-output").last).to_contain_text(end)
    expect(lab.summary(1)).to_contain_text("lines folded")
    heights = lab.js("heights")
    assert heights[-1] < 600
    assert sum(a - b > 60 for a, b in pairwise(heights)) <= 4  # a few redraws, not one a line
    assert 0 not in heights[next(i for i, height in enumerate(heights) if height) :]
    expect(open_row(lab.summary(1), row).get_by_role("status")).to_contain_text(
        f"1–100 of {hidden}"
    )


def test_a_widget_and_a_display_survive_and_only_the_short_form_is_saved(lab):
    lab.open(
        "import ipywidgets\nbutton = ipywidgets.Button(description='press'); display(button)\n"
        f"button.on_click(lambda _: setattr(button, 'description', 'pressed'))\nhandle = display('old', display_id=True)\n{SLOW}handle.update('new')",
        "handle.update('newest')",
    )
    lab.run(1)
    expect(lab.cell(1).locator(".jp-OutputArea-output").nth(1)).to_have_text("'new'")
    press(lab.cell(1), "press")
    expect(lab.cell(1).get_by_role("button", name="pressed")).to_be_visible()
    outputs = lab.save().cells[1].outputs
    assert "".join(output.get("text", "") for output in outputs).count("step") == 5


@pytest.mark.parametrize("cell", [SCRIPT + SLOW, SLOW + SCRIPT + SLOW], ids=["before", "after"])
def test_a_script_runs_once(lab, cell):
    lab.open(cell)
    lab.run(1)
    expect(lab.summary(1)).to_contain_text("saved in the notebook")
    assert lab.js("window.runs") == 1


def test_tables_survive_a_flood_that_follows_a_rush_of_widget_updates(lab):
    lab.open(
        "import ipywidgets, pandas\nfor i in range(20): display(pandas.DataFrame({'a': [i]}))\n"
        "bar = ipywidgets.IntProgress(max=3000)\nfor i in range(3000): bar.value = i\n"
        "for i in range(600): print('step', i, flush=True)"
    )
    lab.run(1)
    assert str(lab.save().cells[1].outputs).count("<table") == 20


def test_the_echo_of_input_and_an_output_widgets_text_stay(lab):
    lab.open(
        "input('name?')\n" + SLOW,
        f"import ipywidgets\nbox = ipywidgets.Output(); display(box)\nwith box: print('in the', 'box')\n{SLOW}",
    )
    lab.start(1)
    lab.cell(1).locator(".jp-Stdin-input").fill("Ada")
    lab.page.keyboard.press("Enter")
    lab.finish()
    lab.run(2)
    expect(lab.cell(1)).to_contain_text("name? Ada")
    expect(lab.cell(2)).to_contain_text("in the box")


def test_an_open_row_stays_open_through_a_redraw(lab, tmp_path):
    wait = f"import os\nwhile not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.05)\n"
    lab.open(f"{SLOW}print('halfway')\n{wait}{SLOW}")
    lab.start(1)
    expect(lab.cell(1).locator(".jp-OutputArea-output").last).to_contain_text("halfway")
    click(lab.summary(1).locator(".nbq-row summary"))
    (tmp_path / "go").touch()
    lab.finish()
    expect(lab.summary(1).locator(".nbq-row[open] .nbq-line")).to_have_count(100)
