"""In JupyterLab, a best leads to its line, another metric ranks at a click, and a bar gives a curve."""

from drivers.lab import click, open_row
from drivers.real_runs import cell_for
from playwright.sync_api import expect

SWEEP = """for lr, low, high in ((0.1, 0.3, 0.9), (0.2, 0.1, 0.7), (0.3, 0.2, 0.8)):
    print(f"Training with lr={lr}")
    for e in range(1, 301):
        print(f"Epoch {e}/300 - val_loss: {low + abs(e - 120) / 900:.4f} - val_acc: {high - 1 / (e + 9):.4f}")"""
BAR = """from tqdm import trange
for e in (bar := trange(40, desc="secret words", mininterval=0)):
    bar.set_description("training")
    bar.set_postfix(epoch=e, val_loss=0.3 + abs(e - 12) / 50)"""


def test_a_click_on_a_best_shows_its_line_and_one_on_a_series_ranks_by_it(lab):
    lab.open(SWEEP)
    lab.run(1)
    summary = lab.summary(1)
    click(summary.get_by_role("button", name="lowest 0.2000, epoch 120"))
    expect(summary.locator(".nbq-line[aria-current]")).to_contain_text("120/300 - val_loss: 0.2000")
    expect(summary.locator(".nbq-log .nbq-line", has_text="Epoch 119/")).to_be_in_viewport()
    row = open_row(summary, "Epoch")
    expect(row.locator(".nbq-evidence b")).to_contain_text("120/300 - val_loss: 0.1000")
    click(row.locator(".nbq-legend b", has_text="val_acc"))
    expect(row.locator(".nbq-by[open] b")).to_contain_text("lr=0.1")


def test_a_bar_and_a_table_give_a_curve_and_the_notebook_has_no_erased_text(lab):
    lab.open(BAR, cell_for("trainer-table"))
    lab.run(1)
    lab.run(2)
    expect(lab.summary(1)).to_contain_text("lowest 0.3, epoch 12")
    expect(lab.summary(2)).to_contain_text("lowest 0.475564, epoch 4")
    expect(
        open_row(lab.summary(1), "values").locator(".nbq-still, .nbq-plot").first
    ).to_be_attached()
    assert "secret" not in str(lab.save().cells[1].outputs)
