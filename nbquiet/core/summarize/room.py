"""Lists less of a summary where its text form would not fit the rows that are left for it."""

from __future__ import annotations

from dataclasses import replace

from nbquiet.core.summary import LISTED_RANKS, Row, Summary
from nbquiet.text.terminal import ROW_WIDTH

_BESIDE_THE_LINE, _BESIDE_THE_FACTS = (
    25,
    50,
)  # A row's count and a heading's state take these columns.
_LEAST_TURNS, _MARGINS = 3, 2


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
    ranks = [_BESIDE_THE_LINE + len("".join(rank)) for rank in row.ranking[:LISTED_RANKS]]
    kinds = [sum(len(kind.label) + 12 for kind in row.kinds)] if row.kinds else []
    return [line + len("".join(row.trend or ())), *ranks, *kinds, *map(len, row.notes)]
