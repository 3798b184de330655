"""A summary's numbers: each row's trend, ranking and chart, and how they compare with the run before."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from nbquiet.core.fold.cases import CEILING_ROW
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.patterns import Group
from nbquiet.core.log.log import Log
from nbquiet.core.log.samples import is_read
from nbquiet.core.summarize.chart_series import chart_of, is_drawn, series_of
from nbquiet.core.summarize.trend import (
    evidence_for,
    has_trend,
    ranks_of,
    told_of,
    trend_of,
    value_of,
)
from nbquiet.core.summary import LISTED_RANKS, Earlier, Result, Row, State, Summary
from nbquiet.series.curves import Curve, Gaps
from nbquiet.series.ranking import (
    Ranking,
    dissenters,
    main_curve,
    ranking_of,
    siblings,
    unmatched,
    weight,
)
from nbquiet.series.readings import Readings, settled_curves
from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.reader import NumberReader, ReadLine, Source, is_readable
from nbquiet.text.numbers.vocabulary import LOWEST, ChosenMetric, family_of
from nbquiet.text.terminal import plain_text

READINGS_ROW = "overwritten"
_KEYS_TO_JUDGE = 30
_MOST_RESULTS, _MOST_RANKS, _POINTS = 4, 100, 80
_LEAST_READINGS = 10  # Fewer values of a bar or a table are not worth a row.


def has_series(log: Log) -> bool:
    """Whether a metric has come twice, or a measurement at each of a few steps.

    This looks at only one line of each key, since every cell's end waits for it.
    """
    counts: Counter[object] = Counter()
    for key, count in (log.digest.totals.records + log.erased).items():
        counts[key.line.key] += count
    heads, results = log.keys.heads, 0
    for key in islice((each for each in heads if "0" in each.line.text), _KEYS_TO_JUDGE):
        line, count = key.line, counts.pop(key.line.key, 0)
        if count > 1 or (count and line.has_measurement):
            form = key.numbers
            results += count * bool(form.metrics)
            is_counted = form.steps or any(each.line.counts_steps for each in heads[: key.id][-1:])
            if results > 1 or (count > 2 and line.has_measurement and is_counted):
                return True
    return False


def sampled_lines(log: Log, layout: Layout, *, running: bool) -> tuple[list[ReadLine], Gaps]:
    samples = log.digest.numbers.samples
    groups = layout.groups
    metric = log.rules.metric
    samples = samples.for_a_glance(layout.counts, metric) if running else samples
    lines, read = samples.lines, []
    for number, place, line in zip(lines.numbers, lines.places, lines.texts, strict=True):
        key = place.facts.head
        if (
            is_read(place)
            and key in groups
            and is_readable(line, metric, is_parsed=not key.is_catch_all)
        ):
            group = -number if key.is_catch_all else groups[key].id
            read.append(Source(number, group, plain_text(line), key.line.kind is Kind.PLAIN))
    thinned = {groups[key].id for key in samples.thinned if key in groups}
    inexact = {line.group for line in read if line.group < 0} if samples.inexact else set()
    return list(NumberReader().read_all(read)), Gaps(thinned, inexact, samples.lost_steps)


def with_numbers(
    summary: Summary,
    groups_of_rows: list[list[Group]],
    all_curves: list[Curve],
    metric: str,
    earlier: Callable[[], Earlier | None],
    *,
    draws_readings: bool,
) -> Summary:
    """The row with the most important curve comes first. Only it compares with an earlier run."""
    curves = list(filter(is_drawn, all_curves))
    printed = [curve for curve in curves if not curve.is_overwritten]
    listed = {group.id for groups in groups_of_rows for group in groups}
    rows = list(summary.rows)
    found = [
        _curves_for(groups, printed, listed) if row.key != CEILING_ROW else None
        for row, groups in zip(rows, groups_of_rows, strict=True)
    ]
    if draws_readings and (lead := curve_of_readings(curves)):
        rows.append(
            Row(READINGS_ROW, len(lead.lines), 0, 0, "values read from a progress bar or a table")
        )
        found.append((lead, [curve for curve in curves if curve.is_overwritten], True))
        summary = summary if summary.facts else summary.with_remark("Nothing folded")
    told = {each[0]: at for at, each in enumerate(found) if each and each[2]}  # The last row tells.
    main = max(told, key=weight, default=None)
    for at, (lead, drawn, _) in ((at, each) for at, each in enumerate(found) if each):
        ranking = ranking_of(lead)
        rows[at] = replace(rows[at], series=tuple(chart_of(lead, drawn, ranking)))
        if told.get(lead) == at:
            rows[at] = _with_story(rows[at], lead, ranking, curves, is_main=lead is main)
    if main and main.goal:
        row = rows.pop(told[main])
        claims_a_best = row.ranking or (row.trend and main.has_best)
        if claims_a_best and (run := earlier()) and (both := compared(row, main, run)):
            row, summary = both, replace(summary, compared=run.run_id)
        rows.insert(0, row)
    notes = filter(None, [unmatched(ChosenMetric.parse(metric), all_curves)])
    return replace(summary, rows=tuple(rows), rules=(*summary.rules, *notes))


def curve_of_readings(curves: list[Curve]) -> Curve | None:
    main = main_curve(curves)
    return main if main and main.is_overwritten and len(main.lines) >= _LEAST_READINGS else None


def _with_story(
    row: Row, lead: Curve, ranking: Ranking, curves: list[Curve], *, is_main: bool
) -> Row:
    """Only the main row ranks its segments, and offers to do so by its other metrics."""
    others = siblings(lead, curves)[: _MOST_RESULTS - 1] if is_main and ranking.ranks else []
    if rivals := dissenters(lead, curves):
        names = " and ".join(each.title for each in (lead, rivals[0]))
        note = f"{names} have different winners. Open this row to rank by either."
        row, others = replace(row, notes=(*row.notes, note)), [lead, *others] * is_main
    elif is_main and len(ranking.ranks) > 1:
        row = replace(
            row, ranking=tuple(ranks_of(lead, ranking)), evidence=evidence_for(lead, ranking)
        )
    else:
        row = replace(row, trend=trend_of(lead, ranking), evidence=evidence_for(lead, ranking))
    return replace(row, others=tuple(tuple(told_of(each)[:LISTED_RANKS]) for each in others))


def _curves_for(
    groups: list[Group], curves: list[Curve], listed: set[int]
) -> tuple[Curve, list[Curve], bool] | None:
    """A row's leading curve, all that it draws, and whether the leading one has a trend.

    It also draws its metrics' relatives, as `val_loss` is to `loss`. One that has a row of its own
    tells its story there.
    """
    ids = {group.id for group in groups}
    # A tool's chatter and a warning are full of versions and sizes, so only a metric counts there.
    reports = {group.id for group in groups if group.line.kind in (Kind.PLAIN, Kind.INFO)}
    own = [c for c in curves if c.groups & (ids if c.goal or "scale" in c.name else reports)]
    own = [curve for curve in own if curve.role is not Role.TIMING] or own
    families = {family_of(curve.name) for curve in own if curve.goal}
    names = {curve.name for curve in own}
    relatives = [c for c in curves if family_of(c.name) in families and c.name not in names]
    candidates = own + [curve for curve in relatives if listed.isdisjoint(curve.groups)]
    telling = list(filter(has_trend, candidates))
    return (max(telling or own, key=weight), own + relatives, bool(telling)) if own else None


def results_of(curves: list[Curve]) -> tuple[Result, ...]:
    """A run with no clear winner has none."""
    results: dict[str, Result] = {}
    curves = [curve for curve in curves if curve.goal and is_drawn(curve)]
    if (main := main_curve(curves)) and dissenters(main, curves):
        return ()
    for curve in sorted(curves, key=weight, reverse=True):
        if len(results) == _MOST_RESULTS or curve.name in results or not curve.is_exact:
            continue
        if ranks := ranking_of(curve).ranks[: 1 if results else _MOST_RANKS]:
            is_curve = len(curve.lines) >= 2 * len(curve.segments) > 2
            series = series_of(curve, _POINTS, (ranks[0].segments[0].name,) * is_curve)
            results[curve.name] = Result(
                curve.name,
                curve.title,
                curve.goal,
                value_of(curve, ranks[0]),
                tuple((rank.name, rank.value, curve.step_at(rank.place)) for rank in ranks),
                series.axis,
                tuple((round(point.x, 4), point.text) for point in series.points),
            )
    return tuple(results.values())


def results_in(readings: Readings, metric: str) -> tuple[Result, ...]:
    return results_of(settled_curves([], Gaps(), readings, metric))


def compared(row: Row, lead: Curve, earlier: Earlier) -> Row | None:
    """The row beside the earlier run, if that had its metric and another result."""
    same = (each for each in earlier.results if (each.metric, each.goal) == (lead.name, lead.goal))
    if not (result := next(same, None)) or _is_same(result, own := results_of([lead])):
        return None
    is_whole = earlier.outcome in (State.FINISHED.value, State.ENDED.value, State.UNKNOWN.value)
    said = f"previous run {result.text}" + ("" if is_whole else f" ({earlier.outcome})")
    said += _best_so_far(lead, [own, (result,), *earlier.older])
    series = (
        each._replace(earlier=result.points)
        if (each.name, each.axis) == (lead.title, result.axis)
        else each
        for each in row.series
    )
    return replace(
        row,
        series=tuple(series),
        trend=row.trend and row.trend._replace(previous=said),
        ranking=(*(rank._replace(previous=said) for rank in row.ranking[:1]), *row.ranking[1:]),
    )


def _best_so_far(lead: Curve, runs: list[tuple[Result, ...]]) -> str:
    """The newest run comes first. Of only two, the reader sees the better one at a glance."""
    same = [
        (ago, x)
        for ago, own in enumerate(runs)
        for x in own
        if (x.metric, x.goal) == (lead.name, lead.goal)
    ]
    if len(same) < 3:
        return ""
    ago, best = (min if lead.goal == LOWEST else max)(same, key=lambda each: each[1].ranks[0][1])
    which = ("this run", "the previous one")[ago] if ago < 2 else f"{best.text}, {ago} runs ago"
    return f", best so far: {which}"


def _is_same(earlier: Result, results: tuple[Result, ...]) -> bool:
    """An identical rerun must leave the notebook as it was. A sweep may differ only in a loser."""
    values = [value for _, value, _ in earlier.ranks]
    return any(
        (each.text, each.points) == (earlier.text, earlier.points)
        and [value for _, value, _ in each.ranks[: len(values)]] == values
        for each in results
    )
