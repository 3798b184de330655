"""Reading, searching and charting a run while its kernel is busy, and after a reload."""

import os
import re
import signal

import nbformat
import pytest
from drivers.lab import Lab, click, open_row, press, serve
from drivers.saving import all_held, log_of, restored
from playwright.sync_api import expect

# It goes on until a file appears, and runs whatever Python is put in another.
TRAINING = """import itertools, os, pathlib, sys, time
folder = pathlib.Path({folder!r}); (folder / "pid").write_text(str(os.getpid()))
for step in itertools.count():
    print(f"step {{step}} loss {{900 if step == 77 else 1 / (step + 1):.6f}} val_loss {{0.5 + abs(step - 50) / 1000:.4f}}")
    if (folder / "do").exists():
        code = (folder / "do").read_text(); (folder / "do").unlink(); exec(code)
    if (folder / "stop").exists(): break
    time.sleep(0.005)
f"result {{6 * 7}}"
"""
BOTH = pytest.mark.parametrize("kernel", ["python3", "ipykernel6"])


def train(lab, folder, **options):
    lab.open(TRAINING.format(folder=str(folder)), **options)
    lab.start(1)
    expect(lab.summary(1).locator(".nbq-state")).to_contain_text("running")
    return lab.summary(1)


def do(folder, code):
    (folder / "next").write_text(code)
    (folder / "next").rename(folder / "do")


def expect_counting(summary):
    count = summary.locator(".nbq-count").first
    expect(summary.locator(".nbq-state")).to_contain_text("running", timeout=20_000)
    expect(count).not_to_have_text(count.inner_text())


def search(summary, text):
    press(summary, "Search")
    expect(summary.get_by_role("searchbox")).to_be_focused()
    summary.get_by_role("searchbox").fill(text)
    return summary.locator(".nbq-log")


@BOTH
def test_a_run_is_searched_charted_resumed_and_known_to_be_dead(lab, tmp_path, kernel):
    summary = train(lab, tmp_path, kernel=kernel)
    expect(summary.locator("summary .nbq-trend")).to_contain_text("lowest 0.5000, step 50")
    log = search(summary, "step 31 ")
    expect(log.locator(".nbq-text")).to_have_text(["step 31 loss 0.031250 val_loss 0.5190"])

    row = open_row(summary, "step")
    press(row, "Next page")
    expect(row.locator(".nbq-text").first).to_contain_text("step 103 ")
    row.locator(".nbq-lines").evaluate("list => list.scrollTop = 200")
    status = row.get_by_role("status")
    expect(status).not_to_have_text(status.inner_text())
    expect(row.locator(".nbq-text").first).to_contain_text("step 103 ")
    assert row.locator(".nbq-lines").evaluate("list => list.scrollTop") == 200

    plot, reading = row.locator(".nbq-plot"), row.locator(".nbq-reading")
    expect(row.locator(".nbq-legend")).to_have_text("━ loss━ val_lossby step, log scale")
    row.get_by_role("group", name="Chart of loss, val_loss by step").press("Home")
    expect(reading).to_contain_text("step 0 · loss 1.000000 · val_loss 0.5500")
    lab.page.keyboard.press("ArrowRight")
    expect(reading).not_to_contain_text("step 0 ")
    expect(reading).to_contain_text(re.compile(r"line \d+: step"))
    step, loss = re.match(r"step (\d+) · loss (\S+)", reading.inner_text()).groups()
    assert loss == f"{1 / (int(step) + 1):.6f}"
    do(tmp_path, "while not (folder / 'go').exists(): time.sleep(0.05)")
    lab.page.wait_for_timeout(3000)
    topmost = plot.locator("path").last  # The first series is drawn over the others.
    spike = re.search(r"L([\d.]+) 0\.00h", topmost.get_attribute("d"))
    plot.hover(position={"x": plot.bounding_box()["width"] * float(spike[1]) / 100, "y": 1})
    expect(reading).to_contain_text("line 78: step 77 loss 900.000000")
    (tmp_path / "go").touch()

    lab.save()
    lab.reload()
    expect_counting(summary)
    do(tmp_path, "print('WARNING:app:the disk is nearly full', file=sys.stderr)")
    expect(lab.cell(1)).to_contain_text("the disk is nearly full")

    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
    expect(summary.locator(".nbq-state")).to_have_text("the kernel died")
    expect(summary.locator(".nbq-warning")).to_contain_text("nbquiet log r")
    lab.save()
    lab.reload()
    expect(summary.locator(".nbq-state")).to_have_text("lost contact")
    assert not re.search("running|resume", summary.inner_text())


@pytest.mark.parametrize("route", ["lab/tree", "notebooks"])
def test_a_quick_death_is_told_at_once_and_its_log_is_not_called_whole(page, server, route):
    lab = Lab(page, server, route)
    lab.open(
        "import os, time\nfor i in range(400): print('step', i, flush=True); time.sleep(0.004)\nos._exit(1)"
    )
    lab.start(1)
    lab.wait(
        "!nb.content.widgets[1].node.querySelector('.jp-InputPrompt').textContent.includes('*') && !!nb.node.querySelector('.nbq')"
    )
    expect(lab.summary(1).locator(".nbq-state")).to_have_text("the kernel died", timeout=5000)
    if dialog := page.locator(".jp-Dialog button").all():
        dialog[-1].click()
    with page.expect_download() as download:
        press(lab.summary(1), "Download")
    assert download.value.path().read_text().endswith("⋮ The cell may have written more lines.\n")
    expect(lab.summary(1)).to_contain_text("This page lacks any lines after line")
    notebook = lab.save()
    notebook.metadata["edited"] = "by a stranger"
    nbformat.write(notebook, untrusted := lab.path.with_stem(lab.path.stem + "-untrusted"))
    lab.show(untrusted)
    expect(lab.cell(1)).to_contain_text("unfinished as of")
    assert "running" not in lab.cell(1).inner_text()
    server.stop_kernels()


@pytest.mark.parametrize("route", ["lab/tree", "notebooks"])
def test_a_page_that_was_never_saved_resumes_and_gets_the_result(page, server, tmp_path, route):
    lab = Lab(page, server, route)
    summary = train(lab, tmp_path)
    do(tmp_path, "print('WARNING:app:said before the reload', file=sys.stderr)")
    expect(lab.cell(1)).to_contain_text("said before the reload")
    lab.reload()
    expect_counting(summary)
    expect(lab.cell(1)).to_contain_text("said before the reload")
    (tmp_path / "stop").touch()
    expect(lab.cell(1).locator(".jp-OutputArea-output").last).to_have_text("'result 42'")
    expect(summary.locator(".nbq-state")).to_have_text("finished")
    lab.wait("nb.content.widgets[1].model.executionCount === 2")
    saved = str(lab.save().cells[1].outputs)
    assert ("result 42" in saved, "· finished" in saved, "running" in saved) == (True, True, False)
    server.stop_kernels()


def test_a_failure_while_the_tab_was_closed_shows_on_reopening(lab, tmp_path):
    summary = train(lab, tmp_path)
    lab.page.wait_for_timeout(1500)
    lab.save()
    lab.page.goto("about:blank")
    do(tmp_path, "raise ValueError('the loss ' + 'diverged')")
    lab.page.wait_for_timeout(1000)
    lab.reload()
    expect(summary.locator(".nbq-state")).to_have_text("failed")
    expect(lab.cell(1)).to_contain_text("ValueError: the loss diverged")


@BOTH
def test_what_is_cleared_in_mid_run_stays_out_and_the_rest_is_saved(lab, tmp_path, kernel):
    summary = train(lab, tmp_path, kernel=kernel)
    do(tmp_path, "for n in range(50): print('the key is', 'hunter' + '2')")
    lab.page.wait_for_timeout(3000)
    lab.js("void nb.content.widgets[1].model.outputs.clear()")
    expect_counting(summary)
    (tmp_path / "stop").touch()
    expect(summary.locator(".nbq-state")).to_have_text("finished")
    outputs = lab.save().cells[1].outputs
    assert "log saved in the notebook" in str(outputs)
    assert not re.search("hunter2|step 31 ", all_held(outputs))
    assert log_of(lab.path).count("val_loss") > 100


def test_a_tab_that_reconnects_to_more_than_the_server_passes_on_gets_the_ending(page, tmp_path):
    with serve(tmp_path, ["--ZMQChannelsWebsocketConnection.iopub_msg_rate_limit=20"]) as server:
        summary = train(lab := Lab(page, server), tmp_path)
        lab.page.wait_for_timeout(3000)
        lab.js("void nb.sessionContext.session.kernel._clearSocket()")
        lab.page.wait_for_timeout(500)
        burst = "for n in range(200): update_display(n, display_id=str(n)); time.sleep(0.002)"
        do(
            tmp_path,
            f"from IPython.display import update_display\n{burst}\n(folder / 'stop').touch()",
        )
        lab.until((tmp_path / "stop").exists)
        lab.page.wait_for_timeout(2000)
        lab.js("void nb.sessionContext.session.kernel.reconnect()")
        expect(summary.locator(".nbq-state")).to_have_text("finished", timeout=25_000)
        expect(lab.cell(1).locator(".jp-OutputArea")).to_contain_text("result 42")


def test_a_burst_is_searched_and_saved_while_its_cell_runs(lab, tmp_path):
    summary = train(lab, tmp_path)
    do(tmp_path, "for n in range(300_000): print(f'step {n} loss 0.5 val_loss 0.6')")
    found = search(summary, "step 150000 ").locator(".nbq-text")
    expect(found).to_have_text([re.compile("step 150000 ")])
    expect(summary.locator(".nbq-state")).to_contain_text("running")
    lab.save()
    (text,) = restored(lab.path, is_running=True)[1]
    assert "step 150000 loss 0.5 val_loss 0.6\n" in text.text


def test_a_click_that_lasts_while_the_cell_ends_is_not_lost(lab, tmp_path):
    summary = train(lab, tmp_path)
    summary.get_by_role("button", name="Search", exact=True).hover()
    lab.page.mouse.down()
    (tmp_path / "stop").touch()
    expect(lab.cell(1).locator(".nbq-saved .nbq-anchor")).to_have_count(1)
    lab.page.mouse.up()
    expect(summary.get_by_role("searchbox")).to_be_focused()


def test_with_embed_kb_0_the_kernel_serves_the_log_and_the_file_never_has_it(lab, tmp_path):
    summary = train(lab, tmp_path, load="%load_ext nbquiet\n%config Quiet.embed_kb = 0")
    expect_counting(summary)
    for _ in range(2):
        assert not re.search(r"step ~ loss|step [2-9] loss", all_held(lab.save().cells[1].outputs))
        (tmp_path / "stop").touch()
        expect(summary.locator(".nbq-state")).to_have_text("finished")
    expect(search(summary, "step 31 ").locator(".nbq-text")).to_have_count(1)


def test_the_notebooks_keys_work_from_inside_the_summary(lab, tmp_path):
    summary = train(lab, tmp_path)
    search(summary, "")
    lab.page.keyboard.type("dd")
    lab.page.keyboard.press("Control+s")
    lab.until(lambda: "nbq-anchor" in lab.path.read_text())
    expect(summary.get_by_role("searchbox")).to_have_value("dd")
    click(summary.locator(".nbq-row > summary"))
    lab.page.keyboard.press("Escape")
    expect(lab.cell(1)).to_be_focused()
