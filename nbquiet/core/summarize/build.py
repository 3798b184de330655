"""Chooses the summary's rows, its heading and its quotes, and lists less where they would not fit."""

from __future__ import annotations

import heapq
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from nbquiet.core.fold.cases import CEILING_ROW, MOST_ROWS, WIDEST_ROW
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.reasons import Reason
from nbquiet.core.fold.records import Record
from nbquiet.core.log.log import Log
from nbquiet.core.rules import Match, Rules
from nbquiet.core.screen.screen import Screen
from nbquiet.core.summarize.numbers import results_of, sampled_lines, with_numbers
from nbquiet.core.summarize.outline import count_folded, outline_of
from nbquiet.core.summarize.row import (
    HiddenGroup,
    headliners,
    hidden_groups,
    lines_of_excerpt,
    row_for,
    without_header,
)
from nbquiet.core.summarize.suggested_rules import cure_for, rule_for
from nbquiet.core.summarize.tallies import notes_for, tally_for
from nbquiet.core.summary import LISTED_RANKS, Earlier, Row, Summary
from nbquiet.series.progress import progress_in, staleness
from nbquiet.series.ranking import main_curve
from nbquiet.series.readings import Readings, settled_curves
from nbquiet.text.lines.known_tools import ERROR, WARNING, Kind
from nbquiet.text.shortening import abbreviate, plural
from nbquiet.text.terminal import ROW_WIDTH, plain_text

_MOST_EXTRA_ROWS = 24
_LAST_LINES = 5
_TO_RAISE = "To raise that limit, run: %config Quiet."
_FEW_ROWS, _ONE_ROW = 2, 85  # Among more than a few rows, each has one line of the screen.
# A row's count and a heading's state take so many columns.
_BESIDE_THE_LINE, _BESIDE_THE_FACTS = 25, 50
_LEAST_TURNS, _MARGINS = 3, 2


def summarize(
    run_id: str,
    log: Log,
    screen: Screen,
    readings: Readings,
    *,
    running: bool,
    with_charts: bool,
    is_cleared: bool,
    earlier: Callable[[], Earlier | None],
) -> Summary:
    """While a flood is `running`, its rows show where it is, and it has no ending yet."""
    layout = screen.current_layout()
    totals = log.digest.totals
    drawn = screen.drawing.records
    shown = [each.record for each in drawn if each.is_whole]
    members: dict[str, list[HiddenGroup]] = defaultdict(list)
    for each in hidden_groups(log, layout, shown):
        members[screen.row_of(each.group, layout)].append(each)
    turns = layout.turns if screen.hidden_lines else None
    beyond = members.get(CEILING_ROW, [])
    listed, others = _ranked(
        {key: own for key, own in members.items() if _tells_more(key, own, is_outlined=bool(turns))}
    )
    # A rule is made from all of a run's lines, so it could repeat what is erased or muted.
    offers_rules = not (is_cleared or totals.muted)
    width = WIDEST_ROW if len(listed) <= _FEW_ROWS else _ONE_ROW

    # A long listing has a pattern and so a row of its own, but only the ceiling hides it.
    is_unsaid = layout.past_ceiling and not layout.is_fitted and CEILING_ROW not in listed
    cut_off = next(
        (key for key in listed if is_unsaid and _is_text(members[key][-1], layout)), None
    )

    def detailed_row(key: str) -> Row:
        row = row_for(key, members[key], width, is_detailed=True)
        if key == CEILING_ROW:
            row = replace(row, count=screen.hidden_lines) if len(members) == 1 else row
            is_at_limit = (screen.is_past_ceiling or layout.past_ceiling) and not layout.is_fitted
            row = (
                _at_the_limit(row, log) if is_at_limit else replace(row, lead="Other lines. Last:")
            )
        elif key == cut_off:
            row = _at_the_limit(row, log)
        groups = [each.group for each in members[key]]
        if with_charts and key != CEILING_ROW:
            watches = [*log.digest.outliers.watches.values()]
            notes = *row.notes, *notes_for(groups, watches, shown)
            row = replace(row, kinds=tally_for(groups, layout.counts, watches, shown), notes=notes)
        hidden = Counter(layout.counts) - Counter(record.key for record in shown)
        code = (
            ""
            if key == CEILING_ROW
            else cure_for(groups, hidden, log.keys, may_quote=not is_cleared)
        )
        return replace(
            row, regex=rule_for(groups, log.keys) if offers_rules else "", silence_code=code
        )

    quoted = {
        each.last[-1] for key in listed for each in headliners(key, members[key]) if each.last
    }
    with_ending = screen.is_past_ceiling or layout.is_fitted or not running
    orders = {record.order for record in shown}
    ends = (entry.record for entry in layout.entries if entry.reason is Reason.END)
    ending = [record for record in ends if with_ending and record.order not in orders]
    kept = totals.kept - sum(_kept_lines(record, log) for record in shown) if totals.kept else 0
    quota, rules = log.figures, log.rules
    noun = (not quota.bars and quota.noun) or "output" if quota.is_past_ceiling else "progress bar"
    drawn_size = sum(
        each.size for each in screen.drawing.outputs if not (each.lines or each.is_done)
    )
    closed = sum(x.is_closed() for x in screen.drawing.outputs if x.is_done and x.is_closed)
    figures = screen.hidden_figures - (quota.closed_bars - closed)
    summary = Summary(
        run_id,
        lines=screen.hidden_lines,
        size=log.written - sum(each.written for each in drawn),
        muted=totals.muted,
        figures=plural(figures, noun) if figures else "",
        figures_size=max(0, quota.size - drawn_size) if quota.is_past_ceiling else 0,
        rules=_on_outputs(rules, noun) if quota.count > rules.max_outputs else (),
        rows=tuple(map(detailed_row, listed)),
        extra_rows=tuple(
            row_for(k, members[k], _ONE_ROW, is_detailed=False) for k in others[:_MOST_EXTRA_ROWS]
        ),
        unlisted=len(others[_MOST_EXTRA_ROWS:]),
        ending=_last_lines(ending, quoted),
        remarks=tuple(_remarks(log, layout, beyond, kept)),
        outline=outline_of(turns, log.number, (x.record for x in layout.cases)) if turns else (),
        folded_turns=count_folded(turns, log.number, screen.drawing.in_sight) if turns else 0,
    )
    if with_charts:
        groups = [[each.group for each in members[key]] for key in listed]
        lines, gaps = sampled_lines(log, layout, running=running)
        curves = settled_curves(lines, gaps, readings, rules.metric)
        if not running:
            summary = replace(summary, results=results_of(curves))
        elif (main := main_curve(curves)) and (stale := staleness(main)):
            summary = summary.with_remark(stale)
        summary = replace(summary, progress=progress_in(lines) if running else None)
        summary = with_numbers(
            summary, groups, curves, rules.metric, earlier, draws_readings=not is_cleared
        )
    return within_rows(
        summary, layout.summary_rows, at_any_cost=rules.strict or bool(rules.most_rows)
    )


def _tells_more(key: str, members: list[HiddenGroup], *, is_outlined: bool) -> bool:
    """Empty displays need no row. Beside an outline, a row must be a library's, or have measurements."""
    lines = [each.group.line for each in members]
    if not is_outlined:
        return any(x.text or x.kind is Kind.PLAIN for x in lines)
    return key != CEILING_ROW and any(x.kind is not Kind.PLAIN or x.has_measurement for x in lines)


def _is_text(hidden: HiddenGroup, layout: Layout) -> bool:
    cases = (case for case in layout.cases if case.record in hidden.last[-1:])
    return any(case.record.is_own and not case.floods for case in cases)


def _kept_lines(record: Record, log: Log) -> int:
    lines = record.lines if record.match is Match.KEEP else []
    return max(bool(lines), sum(log.rules.match(line) is Match.KEEP for line in lines))


def _at_the_limit(row: Row, log: Log) -> Row:
    rules = log.rules
    if log.written * rules.max_lines > log.lines * rules.max_bytes:
        limit, setting = f"{rules.max_kb:,} KB", f"max_kb = {10 * rules.max_kb}"
    else:
        limit, setting = plural(rules.max_lines, "line"), f"max_lines = {10 * rules.max_lines}"
    note = f"Past {limit}, a cell shows only its start and its end. {_TO_RAISE}{setting}"
    return replace(row, notes=(note,))


def _on_outputs(rules: Rules, noun: str) -> tuple[str, ...]:
    limit, setting = plural(rules.max_outputs, noun), f"max_outputs = {5 * rules.max_outputs}"
    return (f"Past {limit}, a loop shows only its start and its end. {_TO_RAISE}{setting}",)


def _ranked(members: dict[str, list[HiddenGroup]]) -> tuple[list[str], list[str]]:
    """The rows that are listed, in order of appearance, and the others by their rank.

    The most recent row ranks first, then errors, then the user's own lines.
    """

    def rank(key: str) -> tuple[bool, bool, int]:
        line, records = members[key][-1].group.line, sum(each.records for each in members[key])
        return line.level >= ERROR, line.kind is Kind.PLAIN, records

    recent = heapq.nlargest(1, members, key=lambda key: members[key][-1].last_number)
    ranked = list(dict.fromkeys(recent + sorted(members, key=rank, reverse=True)))
    listed = sorted(ranked[:MOST_ROWS], key=lambda key: min(each.group.id for each in members[key]))
    return listed, ranked[MOST_ROWS:]


def _remarks(log: Log, layout: Layout, past_ceiling: list[HiddenGroup], kept: int) -> Iterator[str]:
    counts = {
        "error": sum(each.records for each in past_ceiling if each.group.line.level >= ERROR),
        "warning": sum(each.records for each in past_ceiling if each.group.line.level == WARNING),
        "kept line": kept,
    }
    where = "among them" if layout.is_fitted else "past the limit"
    for noun, count in counts.items():
        if count > 0:
            is_uncertain = log.keys.may_have_missed_alarms and noun != "kept line"
            yield f"{'at least ' if is_uncertain else ''}{plural(count, noun)} {where}"
    totals = log.digest.totals
    if totals.muted:
        errors = f", with {plural(totals.muted_errors, 'error')}" if totals.muted_errors else ""
        yield f"{totals.muted:,} muted{errors}"


def _last_lines(ending: list[Record], in_rows: set[Record]) -> tuple[str, ...]:
    """The flood's end where the screen cannot have it, unless the rows already show it."""
    last = ending[-_LAST_LINES:]
    if not last or in_rows.issuperset(last):
        return ()
    lines = [line for record in last for line in lines_of_excerpt(record) if line.strip()]
    text = "\n".join(without_header(plain_text(line)) for line in lines[-_LAST_LINES:])
    return tuple(abbreviate(line, WIDEST_ROW // 2) for line in textwrap.dedent(text).split("\n"))


def within_rows(summary: Summary, most: int, *, at_any_cost: bool) -> Summary:
    """Unless it must, a summary gives up nothing in vain, and neither its ranking nor its outline."""
    short = _shortened(summary, most)
    ranks = [[row.ranking for row in each.rows if row.ranking] for each in (short, summary)]
    is_cheap = ranks[0] == ranks[1] and short.listed_turns == summary.listed_turns
    return short if at_any_cost or (is_cheap and _rows(short) + _MARGINS <= most) else summary


def _shortened(summary: Summary, most: int) -> Summary:
    """The rows without a trend go first, and then the outline's middle."""
    while _rows(summary) + _MARGINS > most:
        plain = [row for row in summary.rows if not (row.trend or row.ranking)]
        is_spare = len(summary.rows) > (not summary.outline)
        if not (plain and is_spare) and len(summary.outline) > _LEAST_TURNS < summary.listed_turns:
            summary = replace(summary, listed_turns=summary.listed_turns - 1)
        elif is_spare:
            least = min(
                plain or summary.rows, key=lambda row: (bool(row.ranking), row.level, row.records)
            )
            rows = tuple(row for row in summary.rows if row is not least)
            summary = replace(summary, rows=rows, extra_rows=(least, *summary.extra_rows))
        elif summary.rows and len(summary.rows[0].ranking) > 1:
            ranking = summary.rows[0].ranking[:LISTED_RANKS][:-1]
            summary = replace(summary, rows=(replace(summary.rows[0], ranking=ranking),))
        else:
            break
    return summary


def _rows(summary: Summary) -> int:
    widths = [len(summary.facts) + _BESIDE_THE_FACTS, *map(len, summary.rules)]
    widths += (width for row in summary.rows for width in _widths(row))
    turns = min(len(summary.outline), summary.listed_turns)
    return (
        sum(width // ROW_WIDTH + 1 for width in widths)
        + turns
        + bool(summary.more)
        + len(summary.ending)
    )


def _widths(row: Row) -> list[int]:
    line = _BESIDE_THE_LINE + len(row.lead) + sum(len(text) for text, _ in row.latest)
    ranks = [_BESIDE_THE_LINE + rank.width for rank in row.ranking[:LISTED_RANKS]]
    kinds = [sum(len(kind.label) + 12 for kind in row.kinds)] if row.kinds else []
    return [line + (row.trend.width if row.trend else 0), *ranks, *kinds, *map(len, row.notes)]
