"""In JupyterLab a summary ranks, filters by kind, and compares with the same cell's run before."""

import shutil

import pytest
from drivers.lab import click, open_row, press
from playwright.sync_api import expect

TRAIN = """lr = {}
for e in range(1, 201):
    print(f"Epoch {{e}}/200 - val_loss: {{1 / (1 + lr * e) + e / 1000:.4f}}")"""
SWEEP = """for lr in (0.1, 0.3, 0.02):
    print(f"Training with lr={lr}")
    for e in range(1, 61): print(f"Epoch {e}/60 - val_loss: {1 / (1 + lr * e) + e * lr / 50:.4f}")
for i in range(200): print(f"INFO:web:GET /429/{i} HTTP/1.1", 429 if i % 9 == 4 else 200)"""


def rerun(lab, index, lr):
    source = TRAIN.format(lr)
    lab.js(f"nb.content.widgets[{index}].model.sharedModel.setSource({source!r})")
    lab.run(index)
    return lab.summary(index)


def test_a_variable_that_changed_is_named_on_the_page_and_not_in_the_file(lab):
    lab.open("lr = 0.1", TRAIN.format(0).partition("\n")[2])
    for source in ("lr = 0.1", "lr = 0.01"):
        lab.js(f"nb.content.widgets[1].model.sharedModel.setSource({source!r})")
        lab.run(1)
        lab.run(2)
    expect(lab.summary(2)).to_contain_text("previous run 0.1900 (lr 0.1 → 0.01)")
    assert "→" not in str(lab.save().cells[2].outputs)


@pytest.mark.parametrize("command", ["docmanager:rename", "docmanager:save-as"])
def test_a_run_under_a_new_name_is_not_filed_under_the_old_one(lab, command):
    lab.open(TRAIN.format(0.1))
    lab.save()
    old, text = lab.path, lab.path.read_bytes()
    lab.js(f"void jupyterapp.commands.execute({command!r})")
    lab.page.locator(".jp-Dialog input").fill(f"new-{old.name}")
    lab.page.keyboard.press("Enter")
    lab.wait(
        "nb?.context?.path.includes('new-') && nb.sessionContext.session?.kernel?.status === 'idle'"
    )
    lab.run(0)
    expect(rerun(lab, 1, 0.4)).to_contain_text("lowest 0.0975")
    lab.server.stop_kernels()
    old.write_bytes(text)
    lab.show(old)
    lab.wait("nb.sessionContext.session?.kernel?.status === 'idle'")
    lab.run(0)
    expect(rerun(lab, 1, 0.5)).to_contain_text("lowest 0.0874")
    expect(lab.summary(1)).not_to_contain_text("previous")


def test_a_cell_is_compared_with_its_own_earlier_run_and_no_other(lab):
    lab.open(TRAIN.format(0.1), SWEEP)
    lab.run(1)
    expect(lab.summary(1)).to_contain_text("lowest 0.1900")
    summary = rerun(lab, 1, 0.4)
    expect(summary).to_contain_text("lowest 0.0975, epoch 46   previous run 0.1900")
    row = open_row(summary, "Epoch")
    expect(row.locator("path.nbq-earlier")).to_have_count(1)
    expect(row.locator(".nbq-changes [data-sign]")).to_have_text(["- lr = 0.1", "+ lr = 0.4"])
    expect(row.get_by_role("button", name="Copy mute rule")).to_be_visible()
    assert "lr = 0.1" not in str(lab.save().cells[1])

    lab.run(2)
    row = open_row(lab.summary(2), "Epoch")
    expect(row.locator(".nbq-segments > span")).to_have_text(["━ lr=0.1", "━ lr=0.3", "━ lr=0.02"])
    expect(row.locator(".nbq-best")).to_have_count(3)
    click(lab.summary(2).get_by_role("button", name="21 × 429"))
    row = lab.summary(2).locator(".nbq-row", has_text="GET")
    expect(row.locator(".nbq-line")).to_have_count(21)
    press(row, "All lines")
    expect(row.locator(".nbq-line")).to_have_count(100)

    lab.js("await nb.sessionContext.restartKernel()")
    lab.wait("nb.sessionContext.session?.kernel?.status === 'idle'")
    lab.run(0)
    lab.js("nb.content.moveCell(1, 2)")
    summary = rerun(lab, 2, 0.2)
    expect(summary).to_contain_text("previous run 0.0975")
    expect(open_row(summary, "Epoch").locator("path.nbq-earlier")).to_have_count(1)

    lab.js("(nb.content.activeCellIndex = 2, await jupyterapp.commands.execute('notebook:duplicate-below'))")  # fmt: skip
    expect(rerun(lab, 3, 0.3)).not_to_contain_text("previous")
    lab.save()
    lab.show(shutil.copy(lab.path, lab.path.with_name(f"copy-{lab.path.name}")))
    lab.wait("nb.sessionContext.session?.kernel?.status === 'idle'")
    lab.run(0)
    expect(rerun(lab, 2, 0.5)).to_contain_text("lowest 0.0874")
    expect(lab.summary(2)).not_to_contain_text("previous")
