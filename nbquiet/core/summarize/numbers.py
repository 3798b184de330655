"""A summary's numbers: each row's trend, ranking and chart, and how they compare with the run before."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from nbquiet.core.fold.cases import CEILING_ROW
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.patterns import Group
from nbquiet.core.fold.records import Record
from nbquiet.core.log.log import Log
from nbquiet.core.log.samples import is_read
from nbquiet.core.summarize.chart_series import chart_of, is_drawn, series_of
from nbquiet.core.summarize.tallies import notes_for, tally_for
from nbquiet.core.summarize.trend import has_trend, ranks_of, trend_of, value_of
from nbquiet.core.summary import Earlier, Result, Row, State, Summary
from nbquiet.series.curves import Curve, Gaps, curves_in
from nbquiet.series.ranking import ranking_of, settle_goals, weight
from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.numbers.fields import Role
from nbquiet.text.numbers.reader import NumberReader, Source, is_readable
from nbquiet.text.numbers.vocabulary import ChosenMetric, family_of
from nbquiet.text.terminal import plain_text

_KEYS_TO_JUDGE = 30
_MOST_RESULTS, _MOST_RANKS, _POINTS = 4, 100, 80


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


def curves_of(log: Log, layout: Layout, *, running: bool) -> list[Curve]:
    samples, groups, metric = log.digest.numbers.samples, layout.groups, log.rules.metric
    samples = samples.for_a_glance(layout.counts, metric) if running else samples
    lines, reader, read = samples.lines, NumberReader(), []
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
    curves = curves_in(list(map(reader.read, read)), Gaps(thinned, inexact, samples.lost_steps))
    settle_goals(curves, ChosenMetric.parse(metric))
    return list(filter(is_drawn, curves))


def with_numbers(
    summary: Summary,
    groups_of_rows: list[list[Group]],
    log: Log,
    layout: Layout,
    shown: list[Record],
    earlier: Callable[[], Earlier | None],
    *,
    running: bool,
) -> Summary:
    """Only the row with the most important curve ranks its segments, or compares with an earlier run."""
    rows = list(zip(summary.rows, groups_of_rows, strict=True))
    curves, watches = (
        curves_of(log, layout, running=running),
        [*log.digest.outliers.watches.values()],
    )
    listed = {group.id for _, groups in rows for group in groups}
    found = [
        _curves_for(groups, curves, listed) if r.key != CEILING_ROW else None for r, groups in rows
    ]
    leads = [each[0] for each in found if each and each[2]]
    rankings = {each[0]: ranking_of(each[0]) for each in found if each}
    ranked = max((c for c in leads if len(rankings[c].ranks) > 1), key=weight, default=None)
    result, told = list[Row](), dict[Curve, int]()
    for (row, groups), own in zip(rows, found, strict=True):
        if row.key != CEILING_ROW:
            notes = *row.notes, *notes_for(groups, watches, shown)
            row = replace(row, kinds=tally_for(groups, layout.counts, watches, shown), notes=notes)
        if own:
            lead, drawn, tells = own
            row = replace(row, series=tuple(chart_of(lead, drawn, rankings[lead])))
            if tells:
                leads.remove(lead)
            if tells and lead not in leads:  # Of the rows that share a curve, the last tells of it.
                told[lead] = len(result)
                if lead is ranked:
                    row = replace(row, ranking=tuple(ranks_of(lead, rankings[lead])))
                else:
                    row = replace(row, trend=trend_of(lead, rankings[lead]))
        result.append(row)
    summary = replace(summary, rows=tuple(result), results=() if running else results_of(curves))
    main = max((lead for lead in told if rankings[lead].ranks), key=weight, default=None)
    if main and (run := earlier()) and (both := compared(result[told[main]], main, run)):
        result[told[main]] = both
        return replace(summary, rows=tuple(result), compared=run.run_id)
    return summary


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
    results: dict[str, Result] = {}
    for curve in sorted((each for each in curves if each.goal), key=weight, reverse=True):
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


def compared(row: Row, lead: Curve, earlier: Earlier) -> Row | None:
    """The row beside the earlier run, if that had its metric and another result."""
    same = (each for each in earlier.results if (each.metric, each.goal) == (lead.name, lead.goal))
    if not (result := next(same, None)) or _is_same(result, results_of([lead])):
        return None
    is_whole = earlier.outcome in (State.FINISHED.value, State.ENDED.value, State.UNKNOWN.value)
    said = f"previous run {result.text}" + ("" if is_whole else f" ({earlier.outcome})")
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


def _is_same(earlier: Result, results: tuple[Result, ...]) -> bool:
    """An identical rerun must leave the notebook as it was."""
    return any((each.text, each.points) == (earlier.text, earlier.points) for each in results)
