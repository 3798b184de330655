"""Walks a cell through every state in a real JupyterLab. A test checks each, and `pictures` draws them."""

import re

# Each cell waits here until the test has written how it is to go on.
GATE = """
import os, pathlib, time
while not (gate := pathlib.Path(GATE)).exists(): time.sleep(0.05)
if (order := gate.read_text()) == "fail": raise ValueError("the data ran out")
if order == "die": os._exit(1)
print("all done")"""
CELLS = {
    "flood": """import sys
for step in range(3000):
    print(f"step {step} loss {1 / (step + 1):.5f}")
    if step == 1500: print("WARNING: the disk is slow", file=sys.stderr)""",
    "sweep": """for rate, floor in ((0.1, 0.3), (0.01, 0.1), (0.001, 0.2)):
    print(f"Training with lr={rate}")
    for epoch in range(1, 51):
        print(f"Epoch {epoch}/50 - loss: {1 / epoch:.4f} - val_loss: {floor + (epoch - 18) ** 2 / 5000:.4f}")""",
    "outline": """import random
words, rng = "the ferry leaves from north pier at dawn and costs less than any train or bus on most days".split(), random.Random(1)
for town in "Oslo Bergen Turku Riga Kiel Visby Aarhus".split():
    print(f"===== The agent looks into {town} =====")
    for line in range(3 if town == "Aarhus" else 110): print(*rng.sample(words, 9))""",
    "gallery": """from IPython.display import SVG
for i in range(210):
    print("Figure", i)
    display(SVG(f'<svg xmlns="http://www.w3.org/2000/svg" width="220" height="30"><rect width="{i + 10}" height="30" fill="teal"/></svg>'))""",
}
_CHANGING = re.compile(r"\d\d:\d\d:\d\d|\b[rn][0-9a-f]{10,16}\b")
# Lines of an error's traceback follow IPython's version, and not nbquiet's.
_READ = """area => {
    const height = (element) => element.getBoundingClientRect().height;
    const errors = [...area.querySelectorAll('[data-mime-type="application/vnd.jupyter.error"], [data-mime-type="application/vnd.jupyter.stderr"]')].filter((each) => /Traceback/.test(each.innerText));
    const text = errors.reduce((said, each) => said.replace(each.innerText.trim(), each.innerText.trim().split("\\n").at(-1)), area.innerText);
    return [text, Math.round(errors.reduce((sum, each) => sum - height(each), height(area)))];
}"""


def area_of(lab):
    return lab.cell(1).locator(".jp-Cell-outputArea")


def seen(lab):
    """All the text that the cell's outputs show, and their height in pixels."""
    text, height = area_of(lab).evaluate(_READ)
    lines = (" ".join(line.split()) for line in _CHANGING.sub("#", text).split("\n"))
    return "\n".join(filter(None, lines)), height


def walk(lab, kind):
    """Yields each state's name once the page has been brought there. It may still be drawing."""
    # If a file vanishes from a folder while JupyterLab lists it, an error dialog covers the page.
    gate = lab.server.root.parent / f"{kind}.gate"

    def go_on(order):
        gate.with_suffix(".new").write_text(order)
        gate.with_suffix(".new").replace(gate)

    def start():
        gate.unlink(missing_ok=True)
        lab.start(1)

    lab.open(CELLS[kind] + GATE, load=f"%load_ext nbquiet\nGATE = {str(gate)!r}")
    start()
    yield "running"
    go_on("finish")
    lab.finish()
    yield "finished"
    lab.save()
    finished = lab.path.read_bytes()
    start()
    go_on("fail")
    lab.finish()
    yield "failed"
    start()
    lab.cell(1).get_by_text("running as of").first.wait_for()
    yield "running again"
    go_on("die")
    lab.page.get_by_role("button", name="OK").click()
    yield "dead"
    lab.save()
    lab.reload()
    yield "dead, reopened"
    lab.server.stop_kernels()
    trusted, untrusted = (lab.path.with_stem(f"{lab.path.stem}-{n}") for n in (1, 2))
    untrusted.write_bytes(finished.replace(b"%load_ext", b" %load_ext"))
    lab.show(untrusted)
    yield "reopened untrusted"
    trusted.write_bytes(finished)  # The server has signed these very contents.
    lab.show(trusted)
    yield "reopened"
