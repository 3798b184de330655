"""The browser's script gives the answers that Python must give too."""

from importlib.resources import files

import pytest
from drivers.vectors import VECTORS, check_page, folded_log

STATIC = files("nbquiet.view") / "static"
HOME = "http://localhost/"


@pytest.fixture
def run(page):
    """Evaluates JavaScript that may import the script's modules. No request leaves the browser."""

    def serve(route):
        name = route.request.url.removeprefix(HOME)
        route.fulfill(path=STATIC / name) if name else route.fulfill(
            content_type="text/html", body=""
        )

    page.route(f"{HOME}**", serve)
    page.goto(HOME)
    return page.evaluate


def test_colours(run):
    spans = """async (text) => [...(await import("/log/text.js")).lineElement(text, "").children]
        .map(({textContent, style}) => [textContent, style.color, style.fontWeight === "bold"])"""
    for vector in VECTORS["colours"]:
        wanted = [
            [text, colour and "rgb({}, {}, {})".format(*bytes.fromhex(colour[1:])), is_bold]
            for text, colour, is_bold in vector["spans"]
        ]
        assert run(spans, vector["text"]) == wanted


def test_packed_lines(run):
    lines = 'async (text) => (await (await import("/log/packed_blocks.js")).unpack(text.slice(4))).lines()'
    for vector in VECTORS["packed"]:
        assert run(lines, vector["block"]) == vector["lines"]


def test_pages_searches_and_last_frames(run):
    page = """async ([text, {query, offset, line}]) => {
        const log = new (await import("/log/log.js")).Log();
        const { blocksIn, unpack } = await import("/log/packed_blocks.js");
        log.load(await Promise.all(blocksIn(text).map(unpack)));
        return log.page({row: null, level: 0, text: "", ...query}, offset, line);
    }"""
    cell = folded_log()
    (carrier,) = cell.form(cell.recording.summary(), may_be_plain=False).carriers
    text = "".join(block.text for block in carrier)
    for vector in VECTORS["log"]["pages"]:
        check_page(run(page, [text, vector]), vector)


def test_failures(run):
    test = 'async (line) => (await import("/log/text.js")).isFailure(line)'
    for vector in VECTORS["failures"]:
        assert {**vector, "is_failure": run(test, vector["line"])} == vector


def test_captions(run):
    as_read = 'async (line) => (await import("/summary/figure_viewer.js")).asRead(line)'
    for vector in VECTORS["captions"]:
        assert run(as_read, vector["line"]) == vector["as_read"]
