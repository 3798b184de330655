"""Captured text stays text, and a snapshot stays small."""

import re
from pathlib import Path

import pytest
from drivers.core import distinct_line, fold, fold_writes
from drivers.saving import all_held

import nbquiet
from nbquiet.core.rules import Rule, Rules
from nbquiet.journal.label_index import Index
from nbquiet.journal.writer import Journal
from nbquiet.kernel.cell_thread.magic_options import parse_options
from nbquiet.notebook.forms import Form
from nbquiet.recording.recording import Recording
from nbquiet.text.mime_bundles import text_of
from nbquiet.view.escaping import coloured
from nbquiet.view.log_pages import LogPages, Query


def test_markup_and_control_characters_are_harmless():
    line = 'a <script>"x"</details> \x00\x07\u202e \x1b]0;title\x07 \ud800'
    folded = fold([line] * 9, strict=True)
    shown, _, words = folded.saved.bundle()["text/html"].partition('<script class="nbq-words"')
    assert "<script" not in shown and shown.count("</details>") == 3
    assert not re.search("(?i)</?script", words.partition("</script><script>")[0])
    assert '<script>"x"</details> ␀␇<U+202E>  \ufffd' in folded.summary


def test_colour_codes_become_colours():
    expected = '<span style="color:#d9453d;font-weight:bold">a</span>b<span style="color:#010203;">c</span>'
    assert coloured("\x1b[1;31ma\x1b[0mb\x1b[38;2;1;2;3mc", 80) == expected


def test_the_worst_summary_is_under_100_kb():
    record = "WARNING:app:{} " + "<a&>\"'" * 300 + "\n" + ("    " + "<a&> " * 400 + "\n") * 12
    text = "".join(record.format(distinct_line(i % 60)) for i in range(700))
    summary = fold_writes([(0, text)], strict=True).model
    assert len(Form(summary).bundle()["text/html"].encode()) < 100_000


def test_muted_lines_are_not_in_the_packed_log():
    folded = fold(
        [f"key {i} {'secret' if i % 2 else 'plain'}" for i in range(50)], mute=(Rule("secret"),)
    )
    held = all_held([{"output_type": "display_data", "data": folded.saved.bundle()}])
    assert "key 40 plain" in held + folded.shown
    assert not re.search(r"\d secret", held)
    assert "A mute rule hides lines: --mute secret" in folded.summary
    assert "log saved in the notebook, but for muted lines" in held


def test_a_mute_rule_is_named_as_it_must_be_typed():
    folded = fold(["HTTP Request 1", "done"], mute=(Rule("HTTP Request"),))
    assert parse_options(folded.summary.rpartition("hides lines: ")[2]).mute == ["HTTP Request"]


@pytest.mark.parametrize("text", ["secret\rdone\n", "secret 10%|#| 1/5\x1b[A\n" * 2, "secret\n"])
@pytest.mark.parametrize("finished", [True, False])
def test_muted_text_shows_nowhere(tmp_path, text, finished):
    recording = Recording(Rules(mute=(Rule("secret"),)), Journal("", tmp_path))
    recording.write(0, text.encode())
    pieces = recording.finish() if finished else recording.draw(0)
    recording.close() if finished else recording.sync()
    pages = LogPages(Index(recording.journal.reader()))
    assert "secret" not in str([pieces, pages.page(Query()), pages.text_from(0)])


def test_only_short_text_displays_may_fold():
    assert text_of({"text/plain": "'step 1'"}) == "'step 1'"
    assert text_of({"text/plain": "<HTML>", "text/html": "<b>step 1</b>"}) == "<b>step 1</b>"
    assert text_of({"text/plain": "a", "text/html": "<table></table>"}) is None
    assert text_of({"text/plain": "<Figure>", "image/png": "AAAA"}) is None
    assert text_of({"text/plain": "<Markdown>", "text/markdown": "| a | b |"}) is None


def test_the_scripts_modules_share_no_name():
    static = Path(nbquiet.__file__).parent / "view" / "static"
    sources = "".join(path.read_text("utf-8") for path in static.rglob("*.js"))
    names = re.findall(r"(?m)^(?:export )?(?:async )?(?:const|let|function|class) (\w+)", sources)
    assert len(names) == len(set(names)) > 50
