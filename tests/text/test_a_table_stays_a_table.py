"""Every value of a long table, shown or found, stands under its own column."""

import random
import re

import pandas
import pytest
from drivers.core import fold_writes

from nbquiet.core.commands import Output

VALUES = [
    lambda r, c: f"v{r}_{c}",
    lambda r, c: r * 1000 + c,
    lambda r, c: r + c / 64,
    lambda r, c: f"<b>{r} & {c}",
    lambda r, c: pandas.Timestamp(2020, 1, 1 + c % 28) + pandas.Timedelta(days=r),
]


def frame(rng):
    rows, width = rng.randrange(70, 120), rng.choice([1, 3, 14, 70])
    table = pandas.DataFrame(
        {f"c{c}": list(map(rng.choice(VALUES), range(rows), [c] * rows)) for c in range(width)}
    )
    if rng.random() < 0.5:
        table.index = pandas.MultiIndex.from_tuples([(f"g{r // 7}", f"i{r}") for r in range(rows)])
    if rng.random() < 0.3:
        table.columns = pandas.MultiIndex.from_tuples(
            [(f"p{c // 2}", f"c{c}") for c in range(width)]
        )
    if rng.random() < 0.3:
        table.index.names = [f"n{n}" for n in range(table.index.nlevels)]
    return table


def is_same(text, value):
    return float(text) == pytest.approx(value) if isinstance(value, float) else text in str(value)


@pytest.mark.parametrize("seed", range(20))
def test_each_value_stands_under_its_own_column(seed):
    table = frame(random.Random(seed))
    with pandas.option_context("display.max_rows", None, "display.max_columns", None):
        markup = table.style.format(escape="html").to_html() if seed % 2 else table._repr_html_()
        output = Output("display_data", {"data": {"text/html": markup, "text/plain": repr(table)}})
    folded = fold_writes([output], max_lines=50)
    (described,) = folded.model.tables
    header = list(folded.run.lines())[: described.header]
    names = [name.strip() for name in header[table.columns.nlevels - 1].split("|")]
    short = next(each for each in folded.page if isinstance(each, Output)).short_data
    found = list(folded.run.lines())[len(header) :]
    assert len(found) == len(table)
    for row, line in enumerate(found):
        cells = dict(zip(names, map(str.strip, line.split("|")), strict=True))
        assert all(is_same(cells[f"c{c}"], table.iat[row, c]) for c in range(table.shape[1]))
    shown = short["text/plain"].split("\n")
    names = [name.strip() for name in shown[table.columns.nlevels - 1].split("|")]
    for row, line in ((0, shown[len(header)]), (-1, shown[-1])):
        cells = zip(names, map(str.strip, line.split("|")), strict=True)
        assert all(
            is_same(text, table.iat[row, int(name[1:])]) for name, text in cells if name[:1] == "c"
        )
    assert short["text/html"].count("<tr>") == len(shown)
    assert "<b>" not in short["text/html"]


def test_a_long_styler_keeps_its_colours():
    table = frame(random.Random(1)).iloc[:, :1].assign(score=lambda own: range(len(own)))
    styler = table.style.highlight_max("score", color="gold").highlight_min("score", color="teal")
    styler.map(lambda _: "background: url(https://example.com/a.png)")
    output = Output("display_data", {"data": {"text/html": styler.to_html(), "text/plain": ""}})
    short = fold_writes([output], max_lines=50).page[0].short_data["text/html"]
    assert re.findall(r'<td style="(background.*?)">(.*?)<', short) == [
        ("background-color: teal", "0"),
        ("background-color: gold", str(len(table) - 1)),
    ]
