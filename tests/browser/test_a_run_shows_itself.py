"""`nbquiet.last()` and `%quiet show` give a run's summary. Its lines and figures come from the kernel."""

from drivers.lab import press
from playwright.sync_api import expect

SHORT = """import nbquiet
for e in range(1, 9): print(f"epoch {e} val_loss {0.3 + abs(e - 5) / 10:.2f}")
nbquiet.last()"""
PRIVATE = """%%quiet --mute hunter
from IPython.display import SVG, clear_output
print("swordfish"); clear_output()
for i in range(300): print("step", i); print("hunter2")
for n in range(3):
    print(f"Figure {n}"); display(SVG(f'<svg xmlns="http://www.w3.org/2000/svg"><text y="20">{n}</text></svg>'))"""


def test_a_short_run_gives_its_chart_in_its_own_cell(lab):
    lab.open(SHORT)
    lab.run(1)
    expect(lab.summary(1)).to_contain_text("lowest 0.30, epoch 5")
    expect(lab.summary(1).locator(".nbq-plot")).to_be_visible()


def test_show_reads_every_line_and_figure_and_saves_none_that_was_muted_or_erased(lab):
    lab.open(PRIVATE, "%quiet show")
    lab.run(1)
    lab.run(2)
    view = lab.summary(2)
    press(view, "Search")
    view.get_by_role("searchbox").fill("swordfish")
    expect(view.locator(".nbq-log .nbq-line")).to_have_count(1)
    with lab.page.expect_download() as download:
        press(view, "Download")
    assert download.value.path().read_text().count("step") == 300
    view.get_by_role("searchbox").fill("figure 1")
    expect(view.locator(".nbq-thumbnail:visible img")).to_have_count(1)
    saved = str(lab.save().cells[2].outputs)
    assert "step" in saved
    assert not any(word in saved for word in ("swordfish", "hunter2"))
