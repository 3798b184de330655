"""JupyterLab with jupyter-collaboration."""

import sqlite3

from drivers.lab import Lab, open_row, serve
from playwright.sync_api import expect

WAIT = "\nimport os\nwhile not os.path.exists('stop'): print('step 0 loss 0.5'); time.sleep(0.1)"


def test_two_tabs_agree_and_the_shared_history_stays_small(chromium, python_of, cells, tmp_path):
    with serve(tmp_path, server_python=python_of("collaboration")) as server:
        one, two = (Lab(chromium.new_page(), server) for _ in range(2))
        one.open(cells[0] + WAIT)
        two.show(one.path)
        one.start(1)
        for lab in (one, two):
            expect(lab.summary(1).locator(".nbq-state")).to_contain_text("running")
        one.page.wait_for_timeout(60_000)
        (server.root / "stop").touch()
        for lab in (one, two):
            expect(lab.summary(1).locator(".nbq-state")).to_have_text("finished")
            expect(open_row(lab.summary(1), "step")).to_contain_text("step 50 loss")
        two.page.screenshot(path=tmp_path / "second.png")
        outputs = [lab.js("nb.content.widgets[1].model.outputs.toJSON()") for lab in (one, two)]
        assert outputs[0] == outputs[1]
    with sqlite3.connect(server.root / ".jupyter_ystore.db") as history:
        (size,) = history.execute("select sum(length(yupdate)) from yupdates").fetchone()
    print(size)
    assert 0 < size < 600_000
