"""The summary in JupyterLab, with its kernel."""

import re

from drivers.lab import click, open_row, press
from playwright.sync_api import expect

UNTIL_STOPPED = """%%quiet
import itertools, os, time
for i in itertools.count():
    print("step", i, "loss", 1 / (i + 1)); print("INFO:app:saved shard", i); time.sleep(0.002)
    if os.path.exists("{stop}"): break"""


def start_flood(lab, tmp_path, *more):
    lab.open(UNTIL_STOPPED.format(stop=(tmp_path / "stop").as_posix()), *more)
    lab.start(1)
    expect(lab.summary(1).locator(".nbq-row")).to_have_count(2)
    expect(lab.summary(1).get_by_role("button", name="Search", exact=True)).to_be_visible()
    return lab.summary(1)


def test_held_clicks_selection_and_open_rows_survive_updates(lab, tmp_path):
    summary = start_flood(lab, tmp_path)
    row, counts = summary.locator(".nbq-row", has_text="loss"), set()
    # An update replaces this element, so it is found and measured in one step.
    box = row.evaluate("row => row.querySelector('.nbq-latest b').getBoundingClientRect().toJSON()")
    for turn in range(20):
        lab.page.mouse.click(box["x"] + 3, box["y"] + 5, delay=100)
        assert row.evaluate("row => row.open") == (turn % 2 == 0)
        counts.add(row.locator(".nbq-count").inner_text())
        lab.page.wait_for_timeout(60)
    assert len(counts) >= 3

    click(row.locator("summary"))
    expect(row).to_contain_text("step 1 loss 0.5")
    expect(row.get_by_role("status")).to_contain_text("lines so far")
    row.locator(".nbq-lines").evaluate("node => getSelection().selectAllChildren(node)")
    selected, count = (
        lab.page.evaluate("getSelection().toString()"),
        row.locator(".nbq-count").inner_text(),
    )
    expect(row.locator(".nbq-count")).not_to_have_text(count)
    assert "loss" in selected
    assert lab.page.evaluate("getSelection().toString()") == selected

    (tmp_path / "stop").touch()
    expect(lab.cell(1).locator(".nbq-anchor")).to_contain_text("finished")
    assert lab.page.evaluate("getSelection().toString()") == selected


def test_one_line_among_a_million_is_found_and_the_last_page_opens(lab, tmp_path):
    cell = "import random; random.seed(1)\nfor i in range(1_000_005): print('chunk', i, 'sum', 'cafe1234beef' if i == 654_321 else random.getrandbits(32))"
    lab.open(
        cell,
        f"import os, time\nwhile not os.path.exists('{(tmp_path / 'stop').as_posix()}'): time.sleep(0.05)",
        load="%load_ext nbquiet\n%config Quiet.embed_kb = 500",
    )
    lab.run(1)
    summary = lab.summary(1)
    expect(summary.locator(".nbq-heading")).to_contain_text("1,000,000 lines folded")
    expect(summary.locator(".nbq-heading")).to_contain_text("only on the machine that ran it")
    press(summary, "Search")
    expect(summary.get_by_role("searchbox")).to_be_focused()
    lab.page.keyboard.type("CAFE1234")
    expect(summary.locator("mark")).to_have_text(["cafe1234"])
    press(summary, "Show line 654322 in context")
    expect(summary.locator("[aria-current]")).to_contain_text("chunk 654321 sum cafe1234beef")
    expect(summary.locator(".nbq-log")).to_contain_text("chunk 654320 sum")
    row = open_row(summary, "chunk")
    press(row, "Last page")
    expect(row.locator(".nbq-line").last).to_contain_text("chunk 1000001 sum")
    assert summary.locator("*").count() < 1500

    lab.start(2)
    lab.wait("nb.sessionContext.session.kernel.status === 'busy'")
    press(row, "First page")
    expect(row).to_contain_text("The kernel is busy")
    (tmp_path / "stop").touch()
    expect(row.locator(".nbq-line").first).to_contain_text("chunk 2 sum")
    with lab.page.expect_download() as download:
        press(summary, "Download")
    assert download.value.path().read_text().count("\n") == 1_000_005

    lab.shut_down_kernel()
    press(row, "Next page")
    expect(row).to_contain_text(
        re.compile(
            "(No kernel here can|This page lacks).* To read all its lines, run nbquiet log r"
        )
    )


def test_the_lit_button_says_whether_the_log_is_searched_or_whole(lab):
    lab.open("%%quiet\nfor i in range(3000): print('step', i)")
    lab.run(1)
    summary = lab.summary(1)
    lit, log = summary.get_by_role("button", expanded=True), summary.locator(".nbq-log")
    press(summary, "Search")
    lab.page.keyboard.type("step 2999")
    expect(summary.locator("mark")).to_have_text(["step 2999"])
    expect(lit).to_have_text(["Search"])
    press(summary, "Whole log")
    expect(log.get_by_role("status")).to_have_text("1–100 of 3,000 lines")
    expect(lit).to_have_text(["Whole log"])
    press(summary, "Whole log")
    expect(log).to_be_hidden()
    expect(lit).to_have_count(0)


def test_a_flood_after_clear_output_gets_a_new_widget(lab):
    lab.open(
        "%%quiet\nfrom IPython.display import clear_output\nfor i in range(99): print('old', i)\nclear_output()\nfor i in range(99): print('new', i)"
    )
    lab.run(1)
    expect(lab.summary(1)).to_have_count(1)
    expect(open_row(lab.summary(1), "new 95").locator(".nbq-text").first).to_have_text("new 1")


def test_twenty_cells_do_not_disturb_each_other(lab):
    lab.open(
        *(f"%%quiet\nfor i in range({14 + n}): print('cell', {n}, 'line', i)" for n in range(20))
    )
    lab.js("await jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(lab.page.locator(".nbq-count:visible")).to_have_text([f"{10 + n} ×" for n in range(20)])
    expect(lab.page.get_by_role("button", name="Search", exact=True).and_(lab.page.locator(".nbq *"))).to_have_count(20)  # fmt: skip
    for n in (3, 17):
        expect(open_row(lab.summary(n + 1), "line").locator(".nbq-text")).to_have_text(
            [f"cell {n} line {i}" for i in range(1, 11 + n)]
        )
    expect(lab.page.locator(".nbq-lines:visible")).to_have_count(2)


def test_the_keyboard_reaches_everything_and_a_copied_rule_works(lab):
    lab.open(
        "%%quiet\nfor i in range(3000): print('step', i); print('WARNING:app:slow', i)", "pass"
    )
    lab.run(1)
    summary, keys = lab.summary(1), lab.page.keyboard
    summary.get_by_role("button", name="Download").focus()
    keys.press("Tab")
    keys.press("Enter")
    row = summary.locator(".nbq-row[open]")
    expect(row.get_by_role("status")).to_have_text("1–100 of 2,996 lines")
    for _ in range(3):  # the lines, the page number, the next page
        keys.press("Tab")
    keys.press("Space")
    expect(row.get_by_role("status")).to_have_text("101–200 of 2,996 lines")
    press(row, "Copy mute rule")
    assert (
        lab.page.evaluate("navigator.clipboard.readText()") == r"%quiet mute ^step\s+[-+.,\de]+\s*$"
    )

    press(summary, "Whole log")
    summary.get_by_role("combobox", name="Level").select_option("Warnings and errors")
    expect(summary.locator(".nbq-log").get_by_role("status")).to_have_text("1–100 of 3,000 lines")
    press(summary, "Copy the whole log")
    expect(summary).to_contain_text("Copied the log.")
    assert lab.page.evaluate("navigator.clipboard.readText()") == "".join(
        f"step {i}\nWARNING:app:slow {i}\n" for i in range(3000)
    )
    click(summary.locator(".nbq-heading"))
    expect(row).to_be_hidden()


def test_an_open_row_offers_the_line_that_turns_its_noise_off(lab):
    lab.open(
        "import jinja2, logging; logging.basicConfig(level='INFO')\nfor i in range(9000): logging.getLogger('jinja2.x').info('call %d', i)"
    )
    lab.run(1)
    row = open_row(lab.summary(1), "call")
    expect(row).to_contain_text("From the logger jinja2.x, at line 2 of a cell.")
    press(row, "Copy the line that turns them off")
    assert (
        lab.page.evaluate("navigator.clipboard.readText()")
        == 'import logging; logging.getLogger("jinja2.x").setLevel(logging.WARNING)'
    )
