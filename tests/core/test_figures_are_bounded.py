"""Figures, tables, bars, errors and very long outputs are bounded too."""

import pytest
from drivers.core import SUMMARY, distinct_line, figure, fold_live, fold_writes

from nbquiet.core.commands import Output

FOLDERS = pytest.mark.parametrize("fold", [fold_writes, fold_live])
FIRST = ["figure 0", "figure 1", "figure 2"]


def display(data, kind="display_data"):
    return Output(kind, {"data": data})


def figures(count, **options):
    return [figure(f"figure {i}", **options) for i in range(count)]


@FOLDERS
def test_up_to_the_ceiling_figures_are_untouched_and_not_stored(fold):
    folded = fold(figures(200))
    assert (folded.seen, folded.run.displays()) == ([f"figure {i}" for i in range(200)], [])


@FOLDERS
@pytest.mark.parametrize(("count", "size"), [(201, 0), (4000, 0), (11, 3_000_000)])
def test_past_it_the_first_few_and_the_latest_stay(fold, count, size):
    folded = fold(figures(count, size=size))
    assert folded.seen == [*FIRST, SUMMARY, f"figure {count - 1}"]
    assert folded.model.figures == f"{count - 4:,} figures"
    assert folded.run.displays() == [output.content["data"] for output in figures(count)]


@FOLDERS
def test_captions_go_with_their_figures_and_news_stays(fold):
    writes = [each for i, own in enumerate(figures(300)) for each in ((0, f"image {i}\n"), own)]
    writes.insert(300, (1, "WARNING:app:an image is blank\n"))
    assert fold([*writes, (0, "done\n")]).seen == [
        *(text for i in range(3) for text in (f"image {i}", f"figure {i}")),
        SUMMARY,
        "WARNING:app:an image is blank",
        "⋮ 149 lines and 149 figures",
        *("image 299", "figure 299", "done"),
    ]


def test_scripts_are_never_sent_twice_and_stay_bounded():
    folded = fold_live(figures(1000, repeatable=False))
    assert (folded.redraws, folded.seen[199:]) == (0, ["figure 199", "figure 999", SUMMARY])


@FOLDERS
def test_a_script_that_does_something_runs_past_the_ceiling_on_figures(fold):
    downloads = [
        Output(
            "display_data",
            {"data": {"application/javascript": "save()", "text/plain": "save"}},
            repeatable=False,
        )
    ] * 700
    seen = fold([*figures(210), *downloads], max_lines=500).seen
    assert seen.count("save") == 500 + 1  # The latest figure may have a script too.


def test_finished_bars_fold_around_one_that_is_running():
    bars = [figure(f"bar {i}", is_done=lambda i=i: i != 70) for i in range(300)]
    assert fold_live(bars).seen == [
        "bar 0",
        "bar 1",
        SUMMARY,
        "bar 70",
        "bar 297",
        "bar 298",
        "bar 299",
    ]
    assert len(fold_live(bars, may_redraw=None).seen) <= 202
    assert len(fold_live(bars[:100]).seen) == 100


def test_bars_that_leave_nothing_are_not_counted():
    bars = [
        figure("bar", is_done=lambda: True, is_closed=lambda i=i: i % 3 > 0) for i in range(300)
    ]
    assert fold_live(bars).model.figures == "98 progress bars"


@FOLDERS
def test_errors_in_a_loop_fold_and_a_new_one_shows(fold):
    errors = [f"KeyError: {i}" if i != 50 else "OSError: the disk is full" for i in range(99)]
    folded = fold(
        [Output("error", {"traceback": ["Traceback", "  line 1", text]}) for text in errors]
    )
    assert [line for line in folded.seen if "Error" in line] == [errors[0], errors[50], errors[98]]
    assert len(folded.run.search("KeyError")) == 97


ROWS = [f"row {i} é" for i in range(5000)]
LONG = {
    "text": {"text/plain": "\n".join(ROWS)},
    "Markdown": {"text/markdown": "\n".join(f"- **{row}**" for row in ROWS), "text/plain": "<Markdown>"},
    "HTML": {"text/html": f"<table>{''.join(f'<tr><td>{row}</td></tr>' for row in ROWS)}</table>", "text/plain": "<HTML>"},
    "JSON": {"application/json": dict.fromkeys(ROWS, "x" * 100), "text/plain": "<JSON>"},
    "one line": {"text/plain": ", ".join(row + "é" * 100 for row in ROWS)},
}  # fmt: skip


@pytest.mark.parametrize("kind", LONG)
def test_a_long_output_shows_its_ends_as_text_and_the_rest_is_in_the_log(kind):
    folded = fold_live([display(LONG[kind], "execute_result")])
    shown, summary = folded.seen
    assert ("row 0 é" in shown, "row 4999 é" in shown, "\n⋮ " in shown) == (True, True, True)
    assert (len(shown) < 4000, "<" in shown, summary) == (True, False, SUMMARY)
    assert all(row in folded.run.text() for row in ROWS[::50])
    assert max(map(len, folded.run.lines())) <= 10_000
    assert folded.run.displays() == [LONG[kind]]


@pytest.mark.parametrize("tag", ["<script>", "<iframe>", "<img src='a'>", "<video>"])
def test_long_html_with_a_script_or_media_is_a_figure(tag):
    data = {"text/html": tag + LONG["HTML"]["text/html"], "text/plain": "a map"}
    assert fold_live([display(data)]).seen == ["a map"]


def test_a_wide_table_of_few_rows_is_untouched():
    data = {
        "text/html": ("<tr>\n" + "<td>1</td>\n" * 50 + "</tr>\n") * 100,
        "text/plain": "a table",
    }
    assert fold_live([display(data)] * 50).seen == ["a table"] * 50


def test_notices_between_tables_fold_and_the_tables_stay():
    def html(markup, text):
        return display({"text/html": markup, "text/plain": text})

    writes = []
    for i in range(40):
        writes += [html(f"<a href='/{i}'>{distinct_line(n)}</a> {i}", "notice") for n in range(5)]
        writes.append(html(f"<h3>Scores</h3><table><tr><td>{i}</td></tr></table>", f"table {i}"))
    seen = fold_writes(writes).seen
    assert [line for line in seen if "table" in line] == [f"table {i}" for i in range(40)]
    assert len(seen) < 55


@FOLDERS
def test_only_a_loops_figures_fold(fold):
    loop = [each for i, own in enumerate(figures(300)) for each in ((0, f"image {i}\n"), own)]
    closing = [(0, "Confusion matrix:\n"), figure("matrix"), (0, "ROC curve:\n"), figure("curve")]
    seen = fold([(0, "The data:\n"), figure("data"), *loop, *closing]).seen
    assert seen[:4] == ["The data:", "data", "image 0", "figure 0"]
    assert seen[-6:] == [
        "image 299",
        "figure 299",
        "Confusion matrix:",
        "matrix",
        "ROC curve:",
        "curve",
    ]
    unnamed = [*figures(300, site=1), figure("matrix", site=2), figure("slider", site=3)]
    assert fold(unnamed).seen == [*FIRST, SUMMARY, "figure 299", "matrix", "slider"]
