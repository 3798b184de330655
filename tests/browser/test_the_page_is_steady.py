"""Over a cell's end the summary is in every frame, stays where it is, and gets every key."""

import re

import pytest
from drivers.lab import open_row, press
from playwright.sync_api import expect

LOOP = """import os, time
for i in range(10_000):
    print(f"Epoch {{i}}\\n  loss {{1 / (i + 1):.4f}}")
    {}
    time.sleep(0.01)
    if i > 300 and os.path.exists("{}"): break
print("done")"""
RECORD = """() => {
  window.frames_ = [];
  const look = () => {
    const seen = [...document.querySelectorAll(".nbq")].filter((each) => each.offsetHeight);
    frames_.push(seen.map((each) => each.getBoundingClientRect().top));
    requestAnimationFrame(look);
  };
  look();
}"""
TYPED = "the quick brown fox jumps over the lazy dog " * 2


@pytest.mark.parametrize(
    ("name", "extra"),
    [("appended", "pass"), ("redrawn", "if i % 25 == 9: print(f'fold {i} accuracy 0.{i}')")],
)
def test_the_summary_stays_while_its_cell_ends(lab, name, extra):
    lab.open(LOOP.format(extra, name))
    lab.start(1)
    expect(lab.summary(1)).to_contain_text("running")
    lab.until(lambda: int(lab.summary(1).locator(".nbq-count").first.inner_text()[:-2]) > 300)
    press(lab.summary(1), "Search")
    lab.page.evaluate(RECORD)
    lab.page.keyboard.type(TYPED[:10], delay=25)
    (lab.server.root / name).touch()
    lab.page.keyboard.type(TYPED[10:], delay=25)
    lab.finish()
    expect(lab.summary(1)).to_contain_text("finished")
    frames = lab.page.evaluate("frames_")
    assert {len(frame) for frame in frames} == {1}
    assert max(frames)[0] - min(frames)[0] <= 20
    expect(lab.summary(1).get_by_role("searchbox").first).to_have_value(TYPED)
    expect(lab.summary(1).get_by_role("searchbox").first).to_be_focused()


def test_a_reload_just_before_the_end_gets_the_ending(lab):
    wait = "while not os.path.exists('reloaded'): time.sleep(0.05)"
    lab.open(f"import os, time\nfor i in range(300): print('step', i); time.sleep(0.01)\n{wait}\nprint('done')")  # fmt: skip
    lab.save()
    lab.start(1)
    lab.wait("sessionStorage.getItem('nbquiet-awaited')")
    lab.page.goto("about:blank")
    (lab.server.root / "reloaded").touch()
    lab.reload()
    expect(lab.summary(1)).to_contain_text("finished")
    expect(lab.cell(1).locator(".jp-OutputArea")).to_contain_text("step 299\ndone")


ROUNDS = """import time, rich.progress
for turn in range(20):
    with rich.progress.Progress() as progress:
        for _ in progress.track(range(3)): time.sleep(0.02)
    for step in range(8): print(f"round {turn} step {step} loss {1 / (turn + step + 1):.4f}")"""
CLOSED = """from tqdm.notebook import tqdm
for turn in range(4):
    for step in tqdm(range(60), leave=False): print("step", turn, step); time.sleep(0.003)"""


def test_bars_do_not_stop_a_cell_from_folding(lab):
    lab.open(ROUNDS, CLOSED)
    for index in (1, 2):
        lab.run(index)
        expect(lab.summary(index)).to_contain_text("finished")
    lab.until(lambda: lab.cell(1).locator(".jp-Cell-outputArea").bounding_box()["height"] < 900)
    expect(lab.cell(1)).to_contain_text("100%")
    expect(lab.cell(2)).not_to_contain_text("Error displaying widget")


TABLE = """import pandas
with pandas.option_context("display.max_rows", None):
    for k in range(12):
        display(pandas.DataFrame({f"column_{c}{k}": [f"{c}{k}_{n:03}" for n in range(160)] for c in "abcdefghijklmn"}))"""
TABLES = """for n in range(230):
    display({"text/html": f"<table><tr><td>value-{n * 7}</td></tr></table>", "text/plain": "a table"}, raw=True)
    print("=" * 30); display({"text/markdown": f"**Fold {n}:** above"}, raw=True)
for n in range(5): display({"application/vnd.plotly.v1+json": {"data": []}}, raw=True); print("chart", n)"""


def test_each_long_table_scrolls_under_its_header_and_beside_its_index(lab):
    lab.open(TABLE, load="%load_ext nbquiet\n%config Quiet.max_lines = 150")
    lab.run(1)
    expect(lab.cell(1).locator("table.dataframe").first.locator("tbody tr")).to_have_count(26)
    press(lab.summary(1), "Search")
    lab.page.keyboard.type("n0_")
    lines = lab.summary(1).locator(".nbq-log .nbq-lines")
    expect(lines.locator("mark")).to_have_count(100)
    header, row = (
        lines.locator(x).last for x in (".nbq-table-header .nbq-text", ".nbq-line .nbq-text")
    )
    assert header.text_content().index("column_n0") == row.text_content().index("n0_")
    lines.evaluate("list => list.scrollTo(400, 900)")
    box = lines.bounding_box()
    assert lines.locator(".nbq-table-header").bounding_box()["y"] == pytest.approx(box["y"], abs=2)
    assert lines.locator(".nbq-index").last.bounding_box()["x"] == pytest.approx(box["x"], abs=2)


def test_a_folded_output_is_found_by_its_values_and_its_caption_and_from_the_log(lab):
    lab.open(TABLES)
    lab.run(1)
    summary = lab.summary(1)
    press(summary, "Search")
    for needle in ("value-1099", "fold 157: above", "fold 157:"):
        summary.get_by_role("searchbox").fill(needle)
        found = summary.locator(".nbq-thumbnail:visible")
        expect(found).to_have_text(["#158 Fold 157: abovevalue-1099"])
    summary.get_by_role("searchbox").fill("fold 15")
    press(summary, "Show figure #153")
    expect(summary.locator(".nbq-large")).to_have_text("#153 Fold 152: abovevalue-1064")
    summary.get_by_role("searchbox").fill("chart 3")
    expect(found).to_contain_text(["This draws only in a cell"])
    summary.get_by_role("button", name="Figures", exact=True).click()
    expect(summary.locator(".nbq-thumbnail[hidden]")).to_have_count(0)
    expect(found.first).to_be_visible()


CHECKPOINTS = """import os, time
for i in range(100_000):
    print(f"step {i} loss {1 / (i + 1):.4f}")
    if i % 40 == 0 and i < 1200: print(f"saved checkpoint {i // 40}, accuracy 0.{i + 7}")
    time.sleep(0.003)
    if i > 1300 and os.path.exists("scrolled"): break
print("done")"""


def test_on_a_scrolled_page_the_search_box_stays_where_it_is(lab):
    lab.open("x = 1\n" * 40, CHECKPOINTS, "pass", "pass")
    lab.js(
        "void (nb.content.notebookConfig = {...nb.content.notebookConfig, windowingMode: 'full'})"
    )
    lab.start(2)
    summary = lab.page.locator(".nbq:visible")
    expect(summary.locator(".nbq-count").first).to_have_text(re.compile(r"1,[3-9]\d\d ×"))
    open_row(summary, "step")
    press(summary, "Search")
    summary.get_by_role("searchbox").evaluate("box => box.scrollIntoView({block: 'center'})")
    lab.page.wait_for_timeout(1000)
    lab.page.evaluate(RECORD.replace(".nbq", ".nbq input[type=search]"))
    (lab.server.root / "scrolled").touch()
    lab.finish()
    lab.page.wait_for_timeout(2500)
    tops = [top for (top,) in lab.page.evaluate("frames_")]
    assert max(tops) - min(tops) <= 20
