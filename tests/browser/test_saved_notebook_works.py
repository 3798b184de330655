"""The summary wherever a notebook goes."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from drivers.lab import Lab, open_row, press
from playwright.sync_api import expect

WIDGET = "application/vnd.jupyter.widget-view+json"
TRICKY = "<script>window.hacked = 1</script> </details> $x$ <img src=x onerror=window.hacked=1>"
CELL = f"%%quiet\nfor i in range(2000): print('step', i, {TRICKY!r}, '\\x1b[31mred\\x1b[0m \\x07')"
LAST = f"step 1996 {TRICKY} red ␇"
FIGURES = """import io, PIL.Image; from IPython.display import Image
for i in range(250):
    PIL.Image.new("RGB", (i + 1, 9), "teal").save(png := io.BytesIO(), "png"); display(Image(png.getvalue()))"""


def jupyter(server, *arguments):
    subprocess.run(
        [sys.executable, "-m", *map(str, arguments)],
        env=server.env,
        check=True,
        capture_output=True,
    )


def trust(server, path):
    jupyter(server, "jupyter", "trust", path)


def check_it_works(summary):
    expect(summary.locator(".nbq-latest")).to_have_text(LAST)
    row = open_row(summary, "step")
    press(row, "Last page")
    expect(row.locator(".nbq-text").last).to_have_text(LAST)
    expect(row.locator(".nbq-text").last.get_by_text("red", exact=True)).to_have_css(
        "color", "rgb(217, 69, 61)"
    )
    press(summary, "Search")
    summary.get_by_role("searchbox").press_sequentially("step 1234 ")
    expect(summary.locator("mark")).to_have_count(1)
    assert summary.page.evaluate("window.hacked") is None


def test_a_saved_notebook_works_without_its_kernel(lab, server):
    lab.open(CELL)
    lab.run(1)
    check_it_works(lab.summary(1))
    notebook = lab.save()
    nbformat.validate(notebook)
    trusted = lab.path
    lab.shut_down_kernel()

    lab.show(trusted)
    check_it_works(lab.summary(1))

    notebook.metadata["edited"] = "by a stranger"
    nbformat.write(notebook, untrusted := trusted.with_stem(trusted.stem + "-untrusted"))
    lab.show(untrusted)
    row = open_row(lab.cell(1), "step")
    expect(row.locator(".nbq-latest")).to_contain_text("<script>window.hacked = 1</script> … $x$")
    for text in ("step 1 <script>", "step 1995 <script>", "in Jupyter and trust it"):
        expect(row.get_by_text(text).first).to_be_visible()
    expect(lab.cell(1).locator(".nbq button")).to_have_count(0)

    jupyter(server, "nbconvert", "--to", "html", trusted)
    requests = []
    lab.page.route("http*://**", lambda route: route.abort())  # the template's own libraries
    lab.page.goto(trusted.with_suffix(".html").as_uri())
    lab.page.on("request", lambda request: requests.append(request.url))
    check_it_works(lab.page.locator(".nbq-anchor"))
    assert [url for url in requests if not url.startswith("blob:")] == []


def test_a_cleaned_notebook_has_a_working_widget(lab, server):
    path = server.new_notebook(["pass", "train()", "train()"])
    notebook = nbformat.read(path, 4)
    texts = (
        "".join(f"step {i} {TRICKY} \x1b[31mred\x1b[0m \x07\n" for i in range(2000)),
        "".join(f"loss {1 / i}\n" for i in range(1, 90_000)),
    )
    for cell, text in zip(notebook.cells[1:], texts, strict=True):
        cell.outputs = [nbformat.v4.new_output("stream", text=text)]
    nbformat.write(notebook, path)
    trust(server, path)
    jupyter(server, "nbquiet", "clean", "--strict", path)
    lab.show(path)
    check_it_works(lab.summary(1))
    row = open_row(lab.summary(2), "loss")
    expect(row).to_contain_text(re.compile(rf"run nbquiet log n\w+ beside {path.name}.nbquiet"))
    expect(lab.cell(2).get_by_role("button", name="Search")).to_have_count(0)
    expect(row.get_by_text(f"loss {1 / 89_995}")).to_be_visible()


def test_a_colleague_with_no_nbquiet_no_journal_and_no_trust(lab, server):
    small = "for i in range(300): print('step', i, 'loss', 1 / (i + 1))"
    lab.open(small, "for i in range(500_000): print('step', i, 'sum', i * 7919 % 99_991)", FIGURES)
    for index in (1, 2, 3):
        lab.run(index)
    lab.save()
    lab.shut_down_kernel()
    jupyter(server, "nbquiet", "log", "--purge", "--all")
    mailed, notebook = lab.path.with_stem("mailed"), nbformat.read(lab.path, 4)
    notebook.metadata["edited"] = "by a stranger"
    nbformat.write(notebook, mailed)

    lab.show(mailed)
    lab.cell(1).get_by_text("Whole log").click()
    whole = "\n".join(f"step {i} loss {1 / (i + 1)}" for i in range(300))
    assert lab.cell(1).locator(".nbq-list").inner_text() == whole
    expect(open_row(lab.cell(2), "step")).to_contain_text("in Jupyter and trust it")
    expect(lab.page.locator(".nbq button")).to_have_count(0)

    trust(server, mailed)
    lab.show(mailed)
    press(lab.summary(1), "Search")  # This small log has no script of its own.
    lab.page.keyboard.type("step 123 ")
    expect(lab.summary(1).locator(".nbq-text")).to_have_text([f"step 123 loss {1 / 124}"])
    press(lab.summary(2), "Search")
    lab.page.keyboard.type("step 432100 ")
    expect(lab.summary(2).locator(".nbq-text")).to_have_text(
        [f"step 432100 sum {432100 * 7919 % 99_991}"]
    )
    press(lab.summary(3), "Figures")
    thumbnails = lab.summary(3).locator(".nbq-thumbnail")
    expect(thumbnails).to_have_count(247)  # The latest is in sight too.
    for number in (137, 4, 249):
        thumbnails.nth(number - 4).scroll_into_view_if_needed()
        expect(thumbnails.nth(number - 4).locator("img")).to_have_js_property(
            "naturalWidth", number
        )
    assert lab.summary(3).locator("img").count() < 60
    lab.page.set_viewport_size({"width": 1000, "height": 1000})
    assert lab.summary(3).locator(".nbq-heading").bounding_box()["height"] < 30


def test_jupyterlabs_html_export_reads_well_though_it_is_sanitised(lab, server):
    flood = "for i in range({}): print('step', i, 'loss', 1 / (i + 1))"
    lab.open(
        flood.format(300), flood.format(9000), "import json; json.dumps([[[[{1}]]]], indent=1)"
    )
    for index in (1, 2, 3):
        lab.run(index)
    lab.save()
    lab.page.route("https://**", lambda route: route.abort())  # the template's own libraries
    lab.page.goto(
        f"{server.url}/nbconvert/html/{lab.path.name}?sanitize_html=true&token={server.token}"
    )
    said = lab.page.locator("body").inner_text()
    assert all(f"{count} lines folded" in said for count in ("295", "8,995"))
    assert said.count("× ") == 2
    assert not re.search(
        r"</?(details|summary|div)|[\w+/]{100}|trust|this notebook|step 150 ", said
    )


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_notebook_saved_by_an_earlier_version_pages(lab, server, version):
    fixture = Path(__file__).parent.parent / "fixtures" / f"saved-{version}.ipynb"
    notebook = nbformat.read(path := server.new_notebook([]), 4)
    notebook.cells = nbformat.read(fixture, 4).cells
    nbformat.write(notebook, path)
    trust(server, path)
    lab.show(path)
    row = open_row(lab.page.locator(".nbq-anchor", has_text="step").last, "step")
    expect(row.locator(".nbq-text").first).to_contain_text(
        "step 5" if version == 1 else "step 2 loss"
    )


def test_a_notebook_that_was_flooded_by_displays_opens_once_cleaned(lab, server):
    def display(text, **more):
        return nbformat.v4.new_output("display_data", {"text/plain": text, **more})

    error = nbformat.v4.new_output("error", ename="E", evalue="no", traceback=["line 1", "E: no"])
    floods = {
        "⋮ 99,975 lines": [display("\n".join(map(str, range(100_000))))],
        "996 tables folded": [display("", **{"text/html": f"<table><td>{i}"}) for i in range(1000)],
        "995 lines folded": [display("", **{"text/html": f"<b>run {i}</b>"}) for i in range(1000)],
        "998 ×": [error] * 1000,
        "295 progress bars folded": [display("0it [00:00, ?it/s]", **{WIDGET: {"model_id": "a"}})] * 300,
    }  # fmt: skip
    notebook = nbformat.read(path := server.new_notebook(["pass"] * len(floods)), 4)
    for cell, outputs in zip(notebook.cells, floods.values(), strict=True):
        cell.outputs = outputs
    nbformat.write(notebook, path)
    jupyter(server, "nbquiet", "clean", path)
    lab.show(path)
    for index, text in enumerate(floods):
        expect(lab.cell(index)).to_contain_text(text)


def test_a_page_exported_through_the_preprocessor_works(page, server):
    path = server.new_notebook(["train()"])
    notebook = nbformat.read(path, 4)
    text = "".join(f"step {i} {TRICKY} \x1b[31mred\x1b[0m \x07\n" for i in range(2000))
    notebook.cells[0].outputs = [nbformat.v4.new_output("stream", text=text)]
    nbformat.write(notebook, path)
    fold = "--Exporter.preprocessors=nbquiet.preprocessor.Fold", "--Fold.strict=True"
    jupyter(server, "nbconvert", "--to", "html", *fold, path)
    page.route("http*://**", lambda route: route.abort())  # the template's own libraries
    page.goto(path.with_suffix(".html").as_uri())
    assert page.locator(".jp-RenderedText pre").first.inner_text().startswith("step 0 <script>")
    check_it_works(page.locator(".nbq-anchor"))


def test_notebook_7(page, server, tmp_path):
    lab = Lab(page, server, route="notebooks")
    lab.open(CELL)
    lab.run(1)
    check_it_works(lab.summary(1))
    page.screenshot(path=tmp_path / "notebook.png")
    server.stop_kernels()


@pytest.mark.usefixtures("lab")
def test_the_classic_notebook(page, server, tmp_path):
    page.goto(
        server.address("nbclassic/notebooks", server.new_notebook(["%load_ext nbquiet", CELL]))
    )
    page.wait_for_function(
        "window.Jupyter?.notebook?.kernel?.info_reply?.status === 'ok'", timeout=90_000
    )
    page.evaluate("Jupyter.notebook.execute_all_cells()")
    expect(page.locator(".nbq-anchor")).to_contain_text("log saved in the notebook")
    check_it_works(page.locator(".nbq-anchor"))
    page.screenshot(path=tmp_path / "classic.png")


def test_a_rerun_changes_nothing_but_the_execution_counts(lab):
    flood = "import time\nfor i in range({}): print('step', i, 'loss', 1 / (i + 1)); time.sleep(pause * (i == 150))"  # fmt: skip
    lab.open("pause = 0 if 'pause' in dir() else 1.5", flood.format(300), flood.format(9000))
    saves = []
    for _ in range(2):
        for index in (1, 2, 3):
            lab.run(index)
        saves.append([cell.outputs for cell in lab.save().cells])
    assert saves[0] == saves[1]
