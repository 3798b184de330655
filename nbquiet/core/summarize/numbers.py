"""Gives each of a summary's rows its numbers: a chart, a trend or a ranking, and counts by kind."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from nbquiet.core.layout.shared_rows import CEILING_ROW
from nbquiet.core.model.records import GroupState, Record
from nbquiet.core.parse.builder import RecordBuilder
from nbquiet.core.series.kinds import MOST_KINDS, count_kinds, kind_finder, label_of
from nbquiet.core.series.thinning import LONGEST
from nbquiet.core.summarize.chart_series import chart_of, is_drawn
from nbquiet.core.summarize.results import compared, results_of
from nbquiet.core.summarize.trend import has_trend, ranks_of, trend_of
from nbquiet.core.summary import Earlier, KindCount, Row, Summary
from nbquiet.series.curves import Curve, curves_in
from nbquiet.series.goals import settle_goals, weight
from nbquiet.series.ranking import ranking_of
from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.numbers.fields import Role, form_of
from nbquiet.text.numbers.vocabulary import ChosenMetric, family_of
from nbquiet.text.terminal import decode, plain_text

_FEW_SPIKES = 3  # So few spikes are all in sight.
_LISTED_KINDS, _GROUPS_TO_JUDGE = 6, 30


def has_series(groups: list[GroupState]) -> bool:
    """This looks at only one line of each group, since every cell's end waits for it."""
    results = 0
    for group in islice((each for each in groups if "0" in each.line.text), _GROUPS_TO_JUDGE):
        if group.count and (group.count > 1 or group.line.has_measurement):
            form = form_of(plain_text(group.example[:LONGEST]))
            results += group.count * bool(form.metrics)
            is_counted = form.steps or any(
                each.line.counts_steps for each in groups[: group.id][-1:]
            )
            if results > 1 or (group.count > 2 and group.line.has_measurement and is_counted):
                return True
    return False


def curves_of(builder: RecordBuilder) -> list[Curve]:
    curves = curves_in(*builder.numbers.digest.read())
    for curve in curves:
        if builder.budget.metrics.may_have_missed(curve.name):
            curve.gaps = replace(curve.gaps, inexact=curve.groups)
    settle_goals(curves, ChosenMetric.parse(builder.transcript.rules.metric))
    return list(filter(is_drawn, curves))


def with_numbers(
    summary: Summary,
    groups_of_rows: list[list[GroupState]],
    builder: RecordBuilder,
    shown: list[Record],
    earlier: Callable[[], Earlier | None],
    *,
    running: bool,
) -> Summary:
    """Only the row with the most important curve ranks its segments, or compares with an earlier run."""
    rows = list(zip(summary.rows, groups_of_rows, strict=True))
    curves, kinds = curves_of(builder), builder.numbers.digest.kinds()
    for record in shown:
        if (group := record.group.root) in kinds and (finder := kind_finder(record.group.example)):
            kinds[group] -= count_kinds(finder, record.body.lines[:1])
    listed = {group.id for _, groups in rows for group in groups}
    found = [
        _curves_for(groups, curves, listed) if r.key != CEILING_ROW else None for r, groups in rows
    ]
    leads = [each[0] for each in found if each and each[2]]
    rankings = {each[0]: ranking_of(each[0]) for each in found if each}
    ranked = max((c for c in leads if len(rankings[c].ranks) > 1), key=weight, default=None)
    result, told = list[Row](), dict[Curve, int]()
    for (row, groups), own in zip(rows, found, strict=True):
        counts = sum((kinds[group] for group in groups if group in kinds), Counter[bytes]())
        row = replace(row, kinds=_kinds(counts), notes=row.notes + _spikes(groups, builder))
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
    groups: list[GroupState], curves: list[Curve], listed: set[int]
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


def _kinds(counts: Counter[bytes]) -> tuple[KindCount, ...]:
    if not 1 < len(counts) <= MOST_KINDS:
        return ()
    texts = ((decode(text), count) for text, count in counts.most_common(_LISTED_KINDS))
    return tuple(KindCount(count, label_of(text), text) for text, count in texts)


def _spikes(groups: list[GroupState], builder: RecordBuilder) -> tuple[str, ...]:
    fields = [field for group in groups for field in builder.numbers.fields_of(group)]
    worst = max(fields, key=lambda field: field.spikes, default=None)
    if not worst or worst.spikes <= _FEW_SPIKES:
        return ()
    return (f"{worst.spikes:,} spikes in {worst.title}, the worst {worst.worst_value:.6g}",)
