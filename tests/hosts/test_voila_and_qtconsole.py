"""A flood ends short and true in hosts that show a kernel's output their own way."""

import sys

import nbformat
from playwright.sync_api import expect


def test_voila(start_server, chromium, cells, tmp_path):
    notebook = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, ["%load_ext nbquiet", cells[0]]))
    )
    nbformat.write(notebook, tmp_path / "app.ipynb")
    page = chromium.new_page()
    page.goto(
        start_server(
            sys.executable,
            "-m",
            "voila",
            "app.ipynb",
            "--no-browser",
            "--Voila.ip=127.0.0.1",
            "--port={port}",
        )
    )
    expect(page.locator(".nbq:visible")).to_contain_text("2,995 lines folded")
    expect(page.locator(".nbq-state:visible")).to_have_text("finished")
    page.screenshot(path=tmp_path / "voila.png")
    text = page.locator("body").inner_text()
    assert "step 2999 loss" in text
    assert text.count("\n") < 30


def test_qtconsole(cells, monkeypatch, tmp_path):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    from qtconsole.manager import QtKernelManager
    from qtconsole.rich_jupyter_widget import RichJupyterWidget
    from qtpy.QtTest import QTest
    from qtpy.QtWidgets import QApplication

    application, manager = QApplication([]), QtKernelManager()
    manager.start_kernel()
    console, client = RichJupyterWidget(), manager.client()
    client.start_channels()
    console.kernel_manager, console.kernel_client = manager, client

    def text_at_prompt(number):
        for _ in range(600):
            QTest.qWait(100)
            if (text := console._control.toPlainText()).endswith(f"In [{number}]: "):
                QTest.qWait(500)
                return console._control.toPlainText()
        raise TimeoutError(text)

    try:
        for number, code in enumerate(["%load_ext nbquiet", cells[0]], 1):
            text_at_prompt(number)
            console.execute(code)
        text = text_at_prompt(3)
        console.grab().save(str(tmp_path / "qtconsole.png"))
    finally:
        console.kernel_client.stop_channels()
        manager.shutdown_kernel(now=True)
        application.quit()
    ending = text[text.rindex("▾") :]
    assert ending.startswith("▾ 2,995 lines folded")
    assert "finished" in ending
    assert "step 2999 loss 0.000333\ndone" in text
    assert text.count("\n") < 150
