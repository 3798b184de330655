"""Colab's own kernel class, and a page that gives each cell a sandboxed frame as Colab does."""

import html
import os
import shutil
from pathlib import Path

import pytest
from drivers.kernel import start_kernel
from drivers.lab import open_row, press
from drivers.saving import outputs_of
from playwright.sync_api import expect

KERNEL = ["--IPKernelApp.kernel_class=google.colab._kernel.Kernel", "--ext=google.colab"]


@pytest.fixture
def colab(python_of, missing, tmp_path, monkeypatch):
    if not (source := os.environ.get("COLABTOOLS")):
        missing("name a clone of googlecolab/colabtools in the variable COLABTOOLS")
    copy = shutil.copytree(Path(source, "google/colab"), tmp_path / "tools/google/colab")
    for name in (
        "auth",
        "drive",
        "runtime",
        "_serverextension/__init__",
    ):  # These need Google's services.
        (copy / f"{name}.py").write_text("")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "tools"))
    with start_kernel(python_of("colabtools"), tmp_path, arguments=KERNEL) as kernel:
        assert kernel.value("type(get_ipython()).__module__") == "google.colab._shell"
        yield kernel


def in_a_frame(outputs):
    bundles = [output.get("data") or {"text/plain": output.get("text", "")} for output in outputs]
    body = "".join(
        f"<script>{data['application/javascript']}</script>"
        if "application/javascript" in data
        else f"<div>{data.get('text/html') or '<pre>' + html.escape(data['text/plain']) + '</pre>'}</div>"
        for data in bundles
    )
    return f'<iframe sandbox="allow-scripts" width=900 height=900 srcdoc="{html.escape(body)}"></iframe>'


def test_each_saved_cell_works_on_its_own(colab, chromium, cells, tmp_path):
    results = [colab.check(code) for code in cells]
    assert "comm_open" not in str([result.messages for result in results])
    page = chromium.new_page()
    page.set_content("".join(in_a_frame(outputs_of(result)) for result in results))
    lines, figures = (
        page.frame_locator("iframe").nth(at).locator(".nbq-anchor .nbq") for at in (0, 1)
    )
    expect(open_row(lines, "step").locator(".nbq-plot")).to_be_visible()
    press(lines, "Search")
    lines.get_by_role("searchbox").fill("step 1234 ")
    expect(lines.locator(".nbq-log .nbq-text")).to_have_text(["step 1234 loss 0.000810"])
    press(figures, "Figures")
    expect(figures.locator(".nbq-thumbnail img").first).to_be_visible()
    page.screenshot(path=tmp_path / "frames.png", full_page=True)


def test_a_dataframe_is_a_table_with_or_without_its_buttons(colab):
    colab.check(
        "import pandas as pd; pd.options.display.max_rows = None; frame = pd.DataFrame({'a': range(5000)})"
    )
    result = colab.check("display(frame.head())\nfor i in range(500): print('step', i, flush=True)")
    assert "colab-df-buttons" in str(result.outputs[0])
    assert result.stream().count("step") < 10
    assert len(colab.check("frame").outputs[0]["data"]["text/html"]) < 5000


def test_clearing_one_pane_leaves_the_ceiling_of_another(colab):
    result = colab.check("""from google.colab import output
for turn in range(20):
    with output.use_tags(["log", "user_output"]): print("a line\\n" * 1000)
    with output.use_tags(["plot", "user_output"]): print("a plot")
    output.clear(output_tags=["plot", "user_output"])""")
    assert str(result.messages).count("a line") < 3000


def test_past_the_ceiling_each_download_is_sent_and_an_element_comes_before_its_query(colab):
    result = colab.check("""from google.colab import files, output; from IPython.display import HTML
for i in range(210): display({"image/png": "AAAA"}, raw=True)
for i in range(10):
    open(f"file{i}.txt", "w").close(); files.download(f"file{i}.txt")
    display(HTML(f"<input id='field{i}'>")); output.eval_js(f"use('field{i}')", ignore_result=True)""")
    sent = str(result.messages)
    for i in range(10):
        assert f"file{i}.txt" in sent
        assert sent.index(f"<input id='field{i}") < sent.index(f"use('field{i}")
