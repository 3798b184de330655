"""JupyterLab with jupyter-collaboration."""

import re
import sqlite3

from drivers.lab import Lab, open_row, serve
from playwright.sync_api import expect

WAIT = "\nimport os\nwhile not os.path.exists('stop'): print('step 0 loss 0.5'); time.sleep(0.1)"


def test_two_tabs_agree_and_the_shared_history_stays_small(chromium, python_of, cells, tmp_path):
    python = python_of("collaboration")
    with serve(tmp_path, kernels={"python3": python}, server_python=python) as server:
        one, two = (Lab(chromium.new_page(), server) for _ in range(2))
        one.open(cells[0] + WAIT)
        two.show(one.path)
        one.start(1)
        expect(one.summary(1).locator(".nbq-state")).to_contain_text("running")
        # JupyterLab trusts only what its own tab has run, so the other tab runs no script.
        expect(two.cell(1)).to_contain_text(re.compile(r"3,\d+ lines folded .* unfinished as of"))
        one.page.wait_for_timeout(60_000)
        two.page.screenshot(path=tmp_path / "running.png")
        (server.root / "stop").touch()
        expect(one.summary(1).locator(".nbq-state")).to_have_text("finished")
        heading = one.summary(1).locator(".nbq-heading").inner_text()
        expect(two.cell(1).locator("summary").first).to_have_text(heading)
        expect(open_row(one.summary(1), "step")).to_contain_text("step 50 loss")
        two.page.screenshot(path=tmp_path / "ended.png")
        outputs = [lab.js("nb.content.widgets[1].model.outputs.toJSON()") for lab in (one, two)]
        assert outputs[0] == outputs[1]
        one.page.screenshot(path=tmp_path / "first.png")
    with sqlite3.connect(server.root / ".jupyter_ystore.db") as history:
        (size,) = history.execute("select sum(length(yupdate)) from yupdates").fetchone()
    assert 0 < size < 600_000
