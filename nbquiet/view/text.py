"""The summary as plain text: what a reader sees before any click."""

from __future__ import annotations

import textwrap

from nbquiet.core.summary import LEVEL_NAMES, Summary
from nbquiet.view.escaping import visible

_SIGNS = str.maketrans(
    {"▾": "[-]", "▸": ">", "⋮": "...", "…": "...", "·": "|", "×": "x"}
    | dict(zip("▁▂▃▄▅▆▇█", "__..--^^", strict=True))
)
_WRAPPER = textwrap.TextWrapper(
    80, subsequent_indent="      ", break_long_words=False, break_on_hyphens=False
)


def summary_text(summary: Summary) -> str:
    if not (summary.heading or summary.notices):
        return ""
    lines = [f"▾ {summary.heading}"] if summary.heading else []
    width = max((len(f"{row.count:,}") for row in summary.rows), default=0)
    for row in summary.rows:
        said = " ".join(filter(None, [row.lead, "".join(text for text, _ in row.latest)]))
        trend = f"{row.trend.name} {row.trend.bars} {row.trend.story}" if row.trend else ""
        parts = [f"▸ {row.count:>{width},} ×", LEVEL_NAMES.get(row.level, ""), said, trend]
        lines.append("  " + "  ".join(filter(None, parts)))
    if summary.more:
        lines.append(f"  ▸ {summary.more}")
    for title, quoted in summary.quotes:
        lines += (f"  {'' if index else title:9}  {line}" for index, line in enumerate(quoted))
    lines += (f"  {note}" for note in [*summary.notes, *summary.notices])
    return "\n".join(map(visible, lines))


def in_ascii_signs(text: str) -> str:
    """The text without the signs that LaTeX's fonts lack."""
    return text.translate(_SIGNS)


def as_latex(text: str) -> str:
    lines = in_ascii_signs(text).replace("\\end{", "\\end {").split("\n")
    rows = (row for line in lines for row in _WRAPPER.wrap(line))
    # Without the comment, Quarto takes this for mathematics, and drops the summary from documents.
    return "\n".join(["%", r"\begin{verbatim}", *rows, r"\end{verbatim}"])
