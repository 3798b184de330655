"""How a `Run` shows itself: as its summary. The kernel serves its lines and figures, and none is saved."""

from __future__ import annotations

from itertools import count

from nbquiet.core.summary import (
    Point,
    Result,
    Row,
    Series,
    State,
    Summary,
    Trend,
    Whereabouts,
    on_reading,
)
from nbquiet.packed_log.blocks import Block, packed
from nbquiet.run import Run, index_of
from nbquiet.text.saved_outputs import Bundle
from nbquiet.text.shortening import plural
from nbquiet.view import html
from nbquiet.view.chart import charts_block
from nbquiet.view.script_bundle import script

_NO_LINES = {"version": html.VERSION, "first": 0, "lines": 0, "rows": [], "sight": []}


def view_of(run: Run, summary: Summary | None) -> Bundle:
    reader = index_of(run).reader
    is_going = summary is not None and not run.finished
    summary = summary or Summary(run.id, 0, 0, 0, "", (), (), 0, (), ())
    rows = summary.rows
    if summary.results and not any(row.series for row in rows):
        rows = (_row_of(summary.results), *rows)
    title = (
        f"Run {run.id}",
        str(reader.header.get("title", "")),
        plural(reader.line_count, "line") + " so far" * is_going,
    )
    outcome = (
        State((reader.ending or {}).get("outcome", ""))
        if run.finished or is_going
        else State.UNFINISHED
    )
    advice = on_reading(run.id)
    summary = Summary(
        run.id,
        lines=0,
        size=0,
        muted=summary.muted,
        figures="",
        rows=rows,
        extra_rows=summary.extra_rows,
        unlisted=summary.unlisted,
        ending=(),
        remarks=tuple(filter(None, title)),
        tables=summary.tables,
        notices=tuple(reader.problems),
        whereabouts=Whereabouts(advice=advice * bool(reader.path)),
        state=outcome,
    )
    blocks = (
        packed(charts_block(summary)).text
        + packed(Block("index", fields=_NO_LINES | {"tables": summary.tables})).text
    )
    fields = {
        "view": "true",
        "private": "true",
        "empty": "",
        "figures": "true" * reader.has_outputs,
    }
    bundle = html.summary_bundle(summary, blocks, {}, **fields)
    # Inside this element it is an ordinary output, which `restore` and `pack` leave alone.
    markup = (
        f'<div class="nbquiet-run">{bundle["text/html"]}<script>{script().loader}</script></div>'
    )
    return bundle | {"text/html": markup}


def _row_of(results: tuple[Result, ...]) -> Row:
    """A run that was too short to fold has only its results."""
    main = results[0]
    numbers = count(-sum(len(each.points) for each in results))  # They are no lines of the log.
    series = tuple(
        Series(each.title, each.metric, each.axis, points)
        for each in results
        if (points := tuple(Point(next(numbers), float(x), text) for x, text in each.points))
        and each.axis == main.axis
    )
    name, _, step = main.ranks[0]
    story = [f"{main.goal} {main.text}", f"{main.axis} {step}" * (step is not None), name]
    trend = Trend(main.title, "", ", ".join(filter(None, story)))
    return Row("results", len(main.points), 0, 0, "values", series=series, trend=trend)
