"""JupyterLab in Firefox, by WebDriver."""

import pytest
from drivers.lab import serve
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.support.wait import WebDriverWait

WAIT = "\nimport os\nwhile not os.path.exists('stop'): time.sleep(0.1)"


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def js(self, code):
        return self.driver.execute_script(
            f"const nb = window.jupyterapp?.shell.currentWidget; {code}"
        )

    def until(self, condition):
        wait = WebDriverWait(self.driver, 60, ignored_exceptions=[StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def find(self, cell, selector, text=""):
        """The first element in sight with this text, once there is one."""

        def found():
            own = self.driver.find_elements("css selector", ".jp-Cell")[cell]
            elements = own.find_elements("css selector", selector)
            return next(
                (each for each in elements if each.is_displayed() and text in each.text), None
            )

        return self.until(found)

    def click(self, cell, selector, text=""):
        element = self.find(cell, selector, text)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def open(self, address):
        self.driver.get(address)
        ready = "nb?.sessionContext?.session?.kernel?.status === 'idle'"
        self.until(
            lambda: self.js(f"return {ready} && !document.querySelector('#jupyterlab-splash')")
        )

    def use_the_log(self):
        self.click(1, ".nbq-row > summary")
        self.find(1, ".nbq-plot")
        self.click(1, ".nbq button", "Search")
        self.driver.switch_to.active_element.send_keys("step 1234 ")
        self.find(1, ".nbq-log .nbq-text", "step 1234 loss 0.000810")

    def use_the_gallery(self):
        self.click(2, ".nbq button", "Figures")
        assert self.find(2, ".nbq-thumbnail img").get_property("naturalHeight") == 9


@pytest.fixture
def firefox(program):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        driver.set_window_size(1280, 1100)
        yield Firefox(driver)


def test_a_summary_works_live_and_after_reopening(firefox, cells, tmp_path):
    with serve(tmp_path) as server:
        path = server.new_notebook(["%load_ext nbquiet", cells[0] + WAIT, cells[1]])
        firefox.open(server.address("lab/tree", path))
        firefox.js("jupyterapp.commands.execute('notebook:run-all-cells')")
        firefox.find(1, ".nbq-state", "running")
        firefox.use_the_log()
        firefox.driver.save_screenshot(tmp_path / "live.png")
        (server.root / "stop").touch()
        firefox.find(1, ".nbq-state", "finished")
        firefox.find(2, ".nbq-state", "finished")
        firefox.use_the_gallery()
        firefox.js("return nb.context.save()")
        server.stop_kernels()

        firefox.open(server.address("lab/tree", path))
        firefox.use_the_log()
        firefox.use_the_gallery()
        firefox.driver.save_screenshot(tmp_path / "reopened.png")
