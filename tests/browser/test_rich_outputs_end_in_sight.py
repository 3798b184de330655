"""Floods that are not text, behind a real server's rate limit."""

from playwright.sync_api import expect

FIGURES = """import io, matplotlib.figure; from IPython.display import Image
figure = matplotlib.figure.Figure(figsize=(1, 1)); figure.savefig(png := io.BytesIO())
for i in range(2000): print("figure", i); display(Image(png.getvalue(), alt=f"figure {i}"))"""
ANIMATIONS = """import ipywidgets; from IPython.display import clear_output; from tqdm.notebook import trange
for i in range(3000): clear_output(wait=True); print("frame", i)
handle, box = display("", display_id=True), ipywidgets.Output(); display(box)
for i in range(4000): handle.update(f"update {i}")
for i in range(1000):
    with box: clear_output(wait=True); print("inside", i)
for i in trange(4000, mininterval=0, miniters=1): pass
raise ValueError("the " + "end")"""
BARS = """from tqdm.notebook import trange
for i in trange(200, desc="all"):
    for j in trange(3, desc=f"bar {i}"): pass"""


def test_many_figures_and_a_huge_result_end_in_sight_and_reopen(lab):
    lab.open(
        FIGURES,
        "print(0); list(range(10))\nclass Long: __repr__ = lambda _: '\\n'.join(map(str, range(10**6)))\nLong()",
    )
    for index in (1, 2):
        lab.run(index)
    lab.save()
    assert lab.path.stat().st_size < 200_000  # All of it is there, as templates and counters.
    lab.reload()
    images = lab.cell(1).locator(".jp-RenderedImage img")
    expect(images).to_have_count(4)
    expect(lab.cell(1).locator(".jp-OutputArea-output").nth(-2)).to_contain_text("figure 1999")
    expect(lab.cell(1)).to_contain_text("1,996 figures folded")
    expect(lab.cell(2)).to_contain_text("⋮ 999,975 lines")


def test_animations_end_on_their_last_frames_and_the_error_gets_through(lab):
    lab.open(ANIMATIONS, BARS)
    lab.run(1)
    outputs = lab.cell(1).locator(".jp-Cell-outputArea")
    for text in ("frame 2999", "update 3999", "4000/4000", "ValueError: the end"):
        expect(outputs).to_contain_text(text)
    expect(outputs.locator(".widget-output")).to_have_text("inside 999")
    lab.run(2)
    expect(lab.cell(2).locator(".widget-hprogress")).to_have_count(5)
    for text in ("200/200", "bar 199: 100%", "196 progress bars folded"):
        expect(lab.cell(2)).to_contain_text(text)
    expect(lab.page.get_by_text("rate exceeded")).to_have_count(0)


def test_every_line_printed_inside_a_rich_progress_stays(lab):
    """The stock kernel loses a few, which the bar's widget swallows."""
    code = """%%quiet --keep file
import time; from rich.progress import Progress
with Progress(refresh_per_second=50) as progress:
    for i in progress.track(range(200)): print("file", i); time.sleep(0.01)"""
    lab.open(code)
    lab.run(1)
    outputs = lab.save().cells[1].outputs
    texts = [output.data["text/plain"] for output in outputs]
    assert [text for text in texts if "file" in text] == [f"file {i}\n" for i in range(200)]
    expect(lab.cell(1).locator(".widget-output")).to_contain_text("100%")
