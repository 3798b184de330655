"""A saved notebook in VS Code's notebook view, as code-server shows it."""

import os
from urllib.parse import urlencode

import pytest
from drivers.lab import click, press, write_json
from playwright.sync_api import expect


@pytest.mark.parametrize("theme", ["Default Light Modern", "Default Dark Modern"])
def test_the_summary_the_log_and_the_gallery_work(
    program, start_server, chromium, saved, tmp_path, monkeypatch, theme
):
    settings = {
        "workbench.colorTheme": theme,
        "workbench.startupEditor": "none",
        "chat.disableAIFeatures": True,
    }
    write_json(tmp_path / "code/User/settings.json", settings)
    own_node = os.path.dirname(program("code-server"))
    monkeypatch.setenv("PATH", own_node, prepend=os.pathsep)
    address = start_server(
        program("code-server"),
        *"--auth=none --bind-addr=127.0.0.1:{port} --user-data-dir=code --config=code.yaml".split(),
        *"--disable-telemetry --disable-update-check --disable-workspace-trust".split(),
    )
    page = chromium.new_page(viewport={"width": 1400, "height": 2000})
    page.goto(f"{address}/?" + urlencode({"folder": tmp_path}))
    # The notebook editor is known by the time that a file has its icon.
    page.get_by_role("treeitem", name=saved.name).locator(
        ".ipynb-ext-file-icon.json-lang-file-icon"
    ).click()
    page.wait_for_event("framenavigated", lambda frame: frame.name == "pending-frame")
    outputs = page.frame("pending-frame")
    lines, figures = (outputs.locator(".nbq-anchor .nbq", has_text=x) for x in ("step", "picture"))
    click(lines.locator(".nbq-row > summary"))
    expect(lines.locator(".nbq-plot")).to_be_visible()
    press(lines, "Search")
    lines.get_by_role("searchbox").press_sequentially("step 1234 ")
    expect(lines.locator(".nbq-log .nbq-text")).to_have_text(["step 1234 loss 0.000810"])
    press(figures, "Figures")
    expect(figures.locator(".nbq-thumbnail img").first).to_be_visible()
    page.screenshot(path=tmp_path / "saved.png")
