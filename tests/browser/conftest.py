import pytest
from drivers.lab import Lab, launch_chromium, serve
from playwright.sync_api import Error, expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser(missing):
    with sync_playwright() as playwright:
        try:
            browser = launch_chromium(playwright)
        except Error:
            missing("no browser: install Chromium, or name it in the variable CHROMIUM")
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def server(tmp_path_factory, python_of):
    kernels = {"ipykernel6": python_of("ipython8")}
    with serve(tmp_path_factory.mktemp("jupyter"), kernels=kernels) as server:
        yield server


@pytest.fixture
def page(browser):
    context = browser.new_context(
        viewport={"width": 1280, "height": 1000}, permissions=["clipboard-read", "clipboard-write"]
    )
    yield context.new_page()
    context.close()


@pytest.fixture
def lab(page, server):
    yield Lab(page, server)
    server.stop_kernels()
