"""Draws every state of a cell on one sheet: light, dark, and 600 px wide.

Beside the sheet it writes what each state shows, in the form that tests/browser/states expects.
"""

import base64
import sys
import tempfile
from pathlib import Path

from drivers.lab import Lab, launch_chromium, serve
from drivers.states import CELLS, area_of, seen, walk
from playwright.sync_api import sync_playwright

FOLDER = Path(__file__).parent.parent / "pictures"
LOOKS = (("light", 1280), ("dark", 1280), ("light", 975))  # The last leaves the cell 600 px.


def settled(lab):
    """What the cell shows once that has stood still for three seconds."""
    history = []
    while len(history) < 10 or len(set(history[-10:])) > 1:
        lab.page.wait_for_timeout(300)
        history.append(seen(lab))
    return history[-1]


def pictures_of(lab):
    for scheme, width in (*LOOKS, LOOKS[0]):
        lab.page.emulate_media(color_scheme=scheme)
        lab.page.set_viewport_size({"width": width, "height": 1000})
        lab.wait(f"document.body.dataset.jpThemeLight === '{str(scheme == 'light').lower()}'")
        lab.wait("!document.querySelector('#jupyterlab-splash')")
        yield base64.b64encode(area_of(lab).screenshot()).decode()


def draw(kinds):
    FOLDER.mkdir(exist_ok=True)
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as home,
        serve(Path(home)) as server,
    ):
        browser, sections = launch_chromium(playwright), []
        for kind in kinds:
            page = browser.new_page(viewport={"width": 1280, "height": 1000})
            lab, said, rows = Lab(page, server), "", ""
            for state in walk(lab, kind):
                text, height = settled(lab)
                said += f"# {state}: {height} px\n{text}\n\n"
                images = (f'<img src="data:image/png;base64,{x}">' for x in pictures_of(lab))
                rows += f"<h3>{kind}: {state}</h3><div>{''.join(list(images)[: len(LOOKS)])}</div>"
            (FOLDER / f"{kind}.txt").write_text(said.removesuffix("\n"), "utf-8")
            sections.append(f'<section id="{kind}">{rows}</section>')
            page.close()
        page = browser.new_page()
        style = "body{width:max-content;font-family:sans-serif}div{display:flex;gap:12px;align-items:start}"
        page.set_content(f"<style>{style}</style>{''.join(sections)}")
        page.locator("body").screenshot(path=FOLDER / "sheet.png")
        for kind in kinds:  # The whole sheet is too tall for some viewers.
            page.locator(f"#{kind}").screenshot(path=FOLDER / f"{kind}.png")
    print(f"The sheet is {FOLDER / 'sheet.png'}")


if __name__ == "__main__":
    draw(sys.argv[1:] or CELLS)
