"""Python gives the answers that the browser's script must give too."""

import html
import re

import pytest
from drivers.vectors import VECTORS, check_page, folded_log

from nbquiet.journal.label_index import Index
from nbquiet.packed_log.blocks import unpack
from nbquiet.text.captions import as_read
from nbquiet.text.lines.value_masking import is_failure
from nbquiet.view.escaping import coloured
from nbquiet.view.log_pages import LogPages, Query


@pytest.mark.parametrize("vector", VECTORS["colours"])
def test_colours(vector):
    spans = []
    for text, colour, is_bold in vector["spans"]:
        style = (f"color:{colour};" if colour else "") + ("font-weight:bold" if is_bold else "")
        spans.append(f"[{style}]{text}[/]" if style else text)
    markup = re.sub('<span style="(.*?)">', r"[\1]", coloured(vector["text"], 200))
    assert html.unescape(markup.replace("</span>", "[/]")) == "".join(spans)


@pytest.mark.parametrize("vector", VECTORS["packed"])
def test_packed_lines(vector):
    (block,) = unpack(vector["block"])
    assert [line.decode() for line in block.lines] == vector["lines"]


@pytest.mark.parametrize("vector", VECTORS["log"]["pages"])
def test_pages_searches_and_last_frames(vector):
    pages = LogPages(Index(folded_log().recording.journal.reader()))
    check_page(pages.page(Query(**vector["query"]), vector["offset"], vector.get("line")), vector)


@pytest.mark.parametrize("vector", VECTORS["failures"])
def test_failures(vector):
    assert is_failure(vector["line"]) == vector["is_failure"]


@pytest.mark.parametrize("vector", VECTORS["captions"])
def test_captions(vector):
    assert as_read(vector["line"].encode()) == vector["as_read"]
