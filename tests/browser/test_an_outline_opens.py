"""An entry of the outline opens to its turn: live, at the end, and in a saved notebook."""

from drivers.lab import click
from playwright.sync_api import expect

AGENT = """import pathlib, random, time
rng, words = random.Random(1), "ferry island morning harbour ticket cabin weather season deck route".split()
for turn in range(1, 41):
    print(f"== researcher takes job {turn}\\n\\x1b[31mopening {turn}\\x1b[0m")
    for _ in range(30): print(" ".join(rng.choices(words, k=rng.randrange(4, 14))))
    print(f"closing {turn}", flush=True)
    while turn == 30 and not pathlib.Path(STOP).exists(): time.sleep(0.1)
print("Final answer: the early boat")"""


def opened(summary, turn):
    entry = summary.locator(".nbq-turns > details").filter(has_text=f"takes job {turn} ").first
    click(entry.locator("summary"))
    return entry


def test_each_entry_opens_to_its_own_lines(lab, tmp_path):
    lab.open(AGENT.replace("STOP", repr(str(tmp_path / "stop"))))
    lab.start(1)
    summary = lab.summary(1)
    expect(summary.locator(".nbq-turns > details")).to_have_count(30)
    entry = opened(summary, 29)
    expect(entry.locator(".nbq-text").last).to_have_text("closing 29")
    (tmp_path / "stop").touch()
    lab.finish()
    expect(lab.cell(1).locator(".jp-OutputArea")).to_contain_text("Final answer: the early boat")
    expect(summary.locator(".nbq-turns > details")).to_have_count(40)
    entry = opened(summary, 20)
    expect(entry.get_by_role("status")).to_have_text("1–33 of 33 lines")
    expect(entry.get_by_text("opening 20", exact=True).last).to_have_css(
        "color", "rgb(217, 69, 61)"
    )
    lab.page.set_viewport_size({"width": 1000, "height": 1000})
    entries = lab.summary(1).locator(".nbq-turns summary").all()
    assert max(entry.bounding_box()["height"] for entry in entries) < 30
    lab.page.screenshot(path=tmp_path / "outline.png")

    lab.save()
    lab.shut_down_kernel()
    lab.reload()
    expect(opened(lab.summary(1), 2).get_by_text("closing 2")).to_be_visible()
