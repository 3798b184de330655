"""The summary as plain text: what a reader sees before any click."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence

from nbquiet.core.summary import LEVEL_NAMES, LISTED_RANKS, Summary, Trend, Turn, with_fewer_turns
from nbquiet.text.shortening import plural
from nbquiet.view.escaping import visible

_SIGNS = str.maketrans(
    {"▾": "[-]", "▸": ">", "⋮": "...", "…": "...", "·": "|", "×": "x", "✗": "x"}
    | dict(zip("▁▂▃▄▅▆▇█", "__..--^^", strict=True))
)
# A sign inside a word is the user's, and must keep its spelling.
_OWN_SIGNS = re.compile(rf"(?<!\S)[{''.join(map(chr, _SIGNS))}]+(?!\S)")
_WIDEST_PADDING = 70
_WRAPPER = textwrap.TextWrapper(
    80,
    subsequent_indent="      ",
    break_long_words=False,
    break_on_hyphens=False,
    replace_whitespace=False,
)


def summary_text(summary: Summary) -> str:
    """The text for a terminal, where control characters must do nothing."""
    return "\n".join(map(visible, summary_lines(summary)))


def summary_lines(summary: Summary) -> list[str]:
    if not (summary.heading or summary.notices):
        return []
    return [f"▾ {summary.heading}"] * bool(summary.heading) + row_lines(summary)


def row_lines(summary: Summary) -> list[str]:
    """All that stands below the heading."""
    listed = with_fewer_turns(summary.outline, summary.listed_turns)
    lines = [f"  ▸ {said}   {size}" for said, size in outline_entries(listed)]
    width = max((len(f"{row.count:,}") for row in summary.rows), default=0)
    for row in summary.rows:
        said = " ".join(filter(None, [row.lead, "".join(text for text, _ in row.latest)]))
        trend = _told(row.trend) if row.trend else ""
        parts = [f"▸ {row.count:>{width},} ×", LEVEL_NAMES.get(row.level, ""), said, trend]
        lines.append("  " + "  ".join(filter(None, parts)))
        ranks = row.ranking[:LISTED_RANKS]
        details = [" · ".join(f"{each.records:,} × {each.label}" for each in row.kinds), *row.notes]
        details += (f"{r.segment:{name_width(ranks)}}   {_told(r)}" for r in ranks)
        lines += (f"      {detail}" for detail in details if detail)
    if summary.more:
        lines.append(f"  ▸ {summary.more}")
    lines += (f"  {'' if at else 'Ends with':9}  {line}" for at, line in enumerate(summary.ending))
    lines += (f"  {note}" for note in [*summary.notes, *summary.notices])
    return lines


def outline_entries(outline: Sequence[Turn]) -> Iterator[tuple[str, str]]:
    """Each entry's words, and its size. Turns are numbered, unless their own headings are."""
    is_numbered = all(re.search(r"\d", x.heading) for x in outline if x.first == x.last)
    digits = len(str(outline[-1].last)) if outline else 0
    headings = max((len(turn.heading) for turn in outline), default=0)
    words = max((len(turn.words) for turn in outline), default=0)
    for turn in outline:
        number = "" if is_numbered else f"{turn.first:>{digits}}   "
        said, failed = f"{number}{turn.heading:{headings}}   {turn.words:{words}}", "failed"
        if turn.first < turn.last:
            span = "" if is_numbered else f"{turn.first}-{turn.last}   "
            said = f"{span}{turn.last - turn.first + 1:,} turns".ljust(len(said))
            failed = f"{turn.failures:,} failed"
        yield said, plural(turn.stop - turn.start, "line") + f"   ✗ {failed}" * bool(turn.failures)


def name_width(ranks: Sequence[Trend]) -> int:
    """The ranks' names are padded to this width, unless that would waste a row."""
    return min(max(len(rank.segment) for rank in ranks), _WIDEST_PADDING)


def _told(trend: Trend) -> str:
    story = " ".join(filter(None, [trend.name, trend.bars, trend.story]))
    return "   ".join(filter(None, [story, trend.note, trend.previous]))


def in_ascii_signs(text: str) -> str:
    """The text without the signs that LaTeX's fonts lack."""
    return _OWN_SIGNS.sub(lambda signs: signs[0].translate(_SIGNS), text)


def as_latex(text: str) -> str:
    lines = in_ascii_signs(text).replace("\\end{verbatim", "\\end {verbatim").split("\n")
    rows = (row for line in lines for row in _WRAPPER.wrap(line))
    # Without the comment, Quarto takes this for mathematics, and drops the summary from documents.
    return "\n".join(["%", r"\begin{verbatim}", *rows, r"\end{verbatim}"])
