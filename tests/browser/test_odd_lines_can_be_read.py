"""A huge line pages, the Errors filter finds a failed turn, and rich's bars fold by their height."""

import pytest
from drivers.lab import click, open_row, press
from playwright.sync_api import expect

AGENT = """import json
for turn in range(40):
    print(f"===== Turn {turn} =====")
    print(json.dumps({"status": "error" if turn == 23 else "ok", "rows": [turn] * 9}, indent=2))"""
ROUNDS = """import time, rich.progress
for turn in range(20):
    with rich.progress.Progress() as progress:
        for _ in progress.track(range(3)): time.sleep(0.01)
    for step in range(turn % 4): print("round", turn, "part", step)"""


@pytest.mark.parametrize("embed_kb", [8000, 0], ids=["from the notebook", "from the kernel"])
def test_a_huge_line_pages_and_a_failure_is_an_error(lab, tmp_path, embed_kb):
    load = f"%load_ext nbquiet\n%config Quiet.embed_kb = {embed_kb}"
    lab.open("print(list(range(200_000)))", AGENT, load=load)
    lab.run(1)
    summary = lab.summary(1)
    row = open_row(summary, "Past the limit")
    expect(row).to_contain_text("characters 1–20,000 of 1,488,890")
    press(row, "Next part")
    expect(row).to_contain_text("characters 20,001–40,000 of 1,488,890")
    press(row, "Last part")
    expect(row.locator(".nbq-text")).to_contain_text("199998, 199999]")
    click(row.locator("summary"))
    press(summary, "Search")
    lab.page.keyboard.type("123456")
    expect(summary.locator("mark")).to_have_text("123456")
    expect(summary.locator("mark")).to_be_in_viewport()
    lab.page.screenshot(path=tmp_path / "line.png")

    lab.run(2)
    summary = lab.summary(2)
    press(summary, "Search")
    summary.get_by_label("Level").select_option("Errors")
    expect(summary.locator(".nbq-log .nbq-text")).to_have_text(['  "status": "error",'])
    lab.page.screenshot(path=tmp_path / "errors.png")


def test_finished_rich_bars_fold_among_few_prints(lab, tmp_path):
    lab.open(ROUNDS)
    lab.run(1)
    expect(lab.summary(1)).to_contain_text("15 progress bars folded")
    lab.until(lambda: lab.cell(1).locator(".jp-Cell-outputArea").bounding_box()["height"] < 1200)
    expect(lab.cell(1)).not_to_contain_text("blank line")
    lab.page.screenshot(path=tmp_path / "bars.png")
