"""The summary as HTML.

It is a complete view that needs no script, so it uses only what an untrusted notebook keeps:
`<details>`, classes and literal inline styles. Where scripts run, each new summary is patched into
the *anchor*, which is never replaced, so open rows stay open. Captured text only ever goes inside a
`<pre>`, which MathJax leaves alone. One holds all the rows, so that its styles are saved only once.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from html import unescape
from itertools import pairwise
from typing import Any

from nbquiet.core.summary import LEVEL_NAMES, LISTED_RANKS, Excerpt, Row, State, Summary, Trend
from nbquiet.text.lines.known_tools import ERROR, WARNING
from nbquiet.text.terminal import last_frame, without_surrogates
from nbquiet.view.chart import still_charts
from nbquiet.view.escaping import (
    as_html,
    attribute,
    coloured,
    in_one_block,
    list_html,
    row_id,
    with_words,
)
from nbquiet.view.script_bundle import script
from nbquiet.view.text import as_latex, name_width, outline_entries, summary_lines

VERSION = 4  # A summary and its carriers state this version.
OPENING = '<div class="nbq-'  # The HTML of each of nbquiet's outputs begins like this.

_MOST_CHARTS, _EXCERPT_WIDTH = 2, 200
_LINES = "font:12px/1.6 monospace;background:none;color:inherit;white-space:pre-wrap;word-break:break-word;margin:0;padding:2px 8px"
_OPENER = '<summary style="cursor:pointer">'
_DIM = "opacity:.75"
_BOX = "border:1px solid rgba(128,128,128,0.3);border-radius:6px;font-size:13px;line-height:1.5;padding:2px 6px"
_BAD_ENDINGS = (State.FAILED, State.INTERRUPTED, State.CUT_OFF)
_TINTS = {WARNING: "rgba(224,160,0,0.25)", ERROR: "rgba(230,60,50,0.25)"}
_COMMAND = re.compile(r"((?<=run: )%.*|(?:%quiet show|nbquiet log) \w+|nbquiet (?:pack|restore))")
_READS = re.compile(r"(?:%quiet show|nbquiet log) \w+")
_FIELDS = re.compile(r'<div class="nbq-(?:saved|traceback)[^<>]*')
_BLOCKS = '<script class="nbq-blocks" type="text/plain">\n'
_IF_STALE = "If that time is long past, this was saved in mid-run, and later lines may be missing."
# nbconvert's sanitiser prints `<details>` and `<script>` as text, drops styles and keeps classes.
# Its pages hide this class, and everywhere else the style wins.
_UNLESS_SANITISED, _IF_SANITISED = 'jp-LastModified-hidden" style="display:block', "display:none"


Listed = dict[int, bytes]  # A plain form has each of its lines, by its number.

ANCHOR = {"text/plain": "", "text/html": '<div class="nbq-anchor"></div>'}


def metadata(role: str) -> dict[str, Any]:
    """A page that is reloaded goes by this. No reader of a file does, since some tools empty it."""
    return {"nbquiet": {"version": VERSION, "role": role}}


def summary_bundle(summary: Summary, blocks: str, listed: Listed, **fields: str) -> dict[str, str]:
    """The summary holds these `blocks`, and has its log `listed` if that is small."""
    lines = summary_lines(summary)
    if summary.updated:
        lines.append(f"  {_IF_STALE} {summary.whereabouts.advice}")
    elif summary.lines:  # Some tools take only the text.
        offered = _READS.findall(summary.whereabouts.advice) or [f"nbquiet log {summary.run_id}"]
        lines = summary_lines(summary.with_remark(f"read it with {offered[0]}"))
    text = without_surrogates("\n".join(lines))
    # A sanitised export shows only the text.
    markup, words = with_words(
        f'<div class="nbq-snapshot {_UNLESS_SANITISED}">{_summary(summary, listed)}</div>'
        f'<pre style="{_IF_SANITISED}">{in_one_block(as_html(text))}</pre>'
    )
    unseen = f"{words}{_BLOCKS}{blocks}</script><{script().element}></{script().element}>"
    fields = {"version": str(VERSION), "run": summary.run_id, **_fields_of(summary), **fields}
    return {
        "text/plain": text,
        "text/html": f'<div class="nbq-saved"{_data(fields)}>{markup}{_unseen(unseen)}</div>',
        "text/latex": as_latex(text),
    }


def traceback_html(title: str, lines: list[bytes], **fields: str) -> str:
    """A whole traceback, one click away."""
    markup, words = with_words(f'<pre style="{_LINES}">{list_html(lines, "")}</pre>')
    return (
        f'<div class="nbq-traceback {_UNLESS_SANITISED};{_BOX}"{_data(fields)}>'
        f"<details>{_OPENER}{title}</summary>{markup}{words}</details></div>"
    )


def fields_in(markup: str) -> dict[str, str]:
    tag = _FIELDS.match(markup)
    pairs = re.findall(r' data-([\w-]+)="([^"]*)"', tag[0] if tag else "")
    return {name: unescape(value) for name, value in pairs}


def blocks_in(markup: str) -> str:
    return markup.replace("\r\n", "\n").partition(_BLOCKS)[2].partition("</script>")[0]


def _fields_of(summary: Summary) -> dict[str, str]:
    flags = {
        "empty": not summary.lines,
        "muted": summary.muted,
        "figures": summary.whereabouts.has_figures,
        "late": summary.state is State.LATE,
    }
    said = {"advice": summary.whereabouts.advice, "updated": summary.updated}
    said["status"] = summary.updated and summary.status
    return said | {name: "true" for name, is_set in flags.items() if is_set}


def _data(fields: dict[str, str]) -> str:
    return "".join(f' data-{name}="{attribute(value)}"' for name, value in fields.items() if value)


def _unseen(markup: str) -> str:
    """Whatever prints a script as text, as GitHub does in Markdown, keeps a `<details>` closed."""
    return (
        f'<div class="{_UNLESS_SANITISED}"><details style="display:none">{markup}</details></div>'
    )


def _with_code(sentence: str) -> str:
    """A sentence in which each command looks like code."""
    parts = list(map(as_html, _COMMAND.split(sentence)))
    parts[1::2] = (f"<code>{command}</code>" for command in parts[1::2])
    return "".join(parts)


def _summary(summary: Summary, listed: Listed) -> str:
    notices = "".join(
        f'<pre class="nbq-notice" data-key="notice {index}" style="{_LINES};background-color:{_TINTS[WARNING]}">{as_html(notice)}</pre>'
        for index, notice in enumerate(summary.notices)
    )
    if not summary.heading:
        return f'<div class="nbq">{notices}</div>'
    digits, parts = max((len(f"{row.count:,}") for row in summary.rows), default=1), []
    if summary.whereabouts.figures_advice:
        kind = "nbq-static" if summary.whereabouts.has_figures else "nbq-note"
        parts.append(
            f'<div class="{kind}" style="{_DIM}">{_with_code(summary.whereabouts.figures_advice)}</div>'
        )
    if summary.outline:
        parts.append(_outline(summary, listed))
    charted = [row.key for row in summary.rows if row.series][:_MOST_CHARTS]
    for row in summary.rows:
        charts = _MOST_CHARTS // len(charted) if row.key in charted else 0
        parts.append(_row(row, summary, digits, charts))
    if summary.more:
        parts.append(_more(summary, digits))
    if summary.ending:
        parts.append(
            f'<div class="nbq-end"><span style="{_DIM}">Ends with</span>'
            f'<div style="margin-left:22px">{in_one_block(as_html(chr(10).join(summary.ending)))}</div></div>'
        )
    for index, note in enumerate(summary.rules):
        parts.append(
            f'<div class="nbq-note" data-key="note {index}" style="{_DIM}">{_with_code(note)}</div>'
        )
    if not summary.outline:
        parts.append(_opens_to("Whole log", _list(listed, 0, math.inf)))
    if summary.updated:
        advice = _with_code(f"{_IF_STALE} {summary.whereabouts.advice}")
        parts.append(f'<div class="nbq-if-stale" style="{_DIM}">{advice}</div>')
    heading = as_html(" · ".join(filter(None, [summary.facts, summary.whereabouts.home])))
    if summary.whereabouts.has_figures:
        heading = heading.replace(
            summary.figures, f'<span class="nbq-opener">{summary.figures}</span>', 1
        )
    heading = f'<span class="nbq-said">{heading}</span>'
    if summary.status:
        is_bad = summary.state in _BAD_ENDINGS
        tint = f' style="background-color:{_TINTS[ERROR]};padding:0 5px"' if is_bad else ""
        # Only a script can tell that a cell is still running.
        status = f"unfinished as of {summary.updated}" if summary.updated else summary.status
        heading += f'<span> · <span class="nbq-state"{tint}>{status}</span></span>'
    return (
        f'<div class="nbq" style="{_BOX}"><details class="nbq-all" open>{_OPENER}<span>{heading}</span></summary>'
        f'<pre class="nbq-rows" style="{_LINES}">{"".join(parts)}</pre></details>{notices}</div>'
    )


def _list(listed: Listed, start: float, stop: float) -> str:
    lines = [line for number, line in listed.items() if start <= number < stop]
    return list_html(lines, "max-height:22em;overflow:auto;white-space:pre-wrap") if lines else ""


def _opens_to(title: str, lines: str, style: str = "") -> str:
    opening = f'<details class="nbq-whole" style="{style}">{_OPENER}{title}</summary>'
    return lines and f"{opening}{lines}</details>"


def _outline(summary: Summary, listed: Listed) -> str:
    """An entry's key is the number of its first line, and it ends where the next one begins."""
    edges = [*(turn.start for turn in summary.outline), summary.outline[-1].stop]
    entries = "".join(
        f'<details data-key="{own[0]}"><summary><span>{as_html(said)}</span>   {size}</summary>{_list(listed, *own)}</details>'
        for own, (said, size) in zip(pairwise(edges), outline_entries(summary.outline), strict=True)
    )
    style = "" if summary.rows else "display:none"  # Then all other lines are in sight.
    return (
        _opens_to("Earlier lines", _list(listed, 0, edges[0]), style)
        + f'<div class="nbq-turns" style="max-height:22em;overflow:auto;white-space:pre">{entries}</div>'
        + _opens_to("Later lines", _list(listed, edges[-1], math.inf), style)
        + _advice(summary)
    )


def _advice(summary: Summary) -> str:
    """A script that can read the lines hides this."""
    advice = "" if summary.updated else _with_code(summary.whereabouts.advice)
    return advice and f'<div class="nbq-unread" style="{_DIM}">{advice}</div>'


def _more(summary: Summary, digits: int) -> str:
    body = "".join(_row(row, summary, digits, 0) for row in summary.extra_rows)
    if summary.unlisted:
        body += f'<div class="nbq-note">The whole log has the other {summary.unlisted:,}.</div>'
    title = f'<span style="{_DIM}">{summary.more}</span>'
    return f'<details class="nbq-more">{_OPENER}{title}</summary>{body}</details>'


def _row(row: Row, summary: Summary, digits: int, charts: int) -> str:
    level = trend = lead = ""
    if name := LEVEL_NAMES.get(row.level):
        tint = _TINTS.get(row.level, "rgba(128,128,128,0.18)")
        level = (
            f'<span class="nbq-level" style="background-color:{tint};padding:0 5px">{name}</span> '
        )
    if row.lead:
        lead = f'<span style="{_DIM}">{as_html(row.lead)}</span> '
    if row.trend:
        trend = f"   {_trend(row.trend)}"
    latest = "".join(
        f"<b>{as_html(text)}</b>" if varies else as_html(text) for text, varies in row.latest
    )
    return (
        f'<details class="nbq-row{" nbq-charted" if row.series else ""}" data-key="{row_id(row.key)}">{_OPENER}'
        f'<b class="nbq-count">{row.count:>{digits},} ×</b> {level}<span class="nbq-latest">{lead}{latest}</span>{trend}{_facts(row)}</summary>'
        f'<div class="nbq-body" style="margin:4px 16px">{_body(row, summary, digits, charts)}</div></details>'
    )


def _trend(trend: Trend) -> str:
    bars = f' <span aria-hidden="true" style="color:#3d85e0">{trend.bars}</span>' * bool(trend.bars)
    story = as_html(trend.story)
    if trend.line >= 0:  # A script makes this a link to the line.
        story = f'<span class="nbq-best-line" data-key="{trend.line}">{story}</span>'
    story = "   ".join(filter(None, [story, as_html(trend.note)]))
    previous = f'   <span class="nbq-previous" style="{_DIM}">{as_html(trend.previous)}</span>'
    return f'<span class="nbq-trend">{as_html(trend.name)}{bars} {story}{previous * bool(trend.previous)}</span>'


def _facts(row: Row) -> str:
    """What a closed row says below its line. A script makes each kind a button."""
    kinds = " · ".join(
        f'<span class="nbq-kind">{kind.records:,} × {as_html(kind.label)}</span><span style="display:none">{as_html(kind.text)}</span>'
        for kind in row.kinds
    )
    lines = [kinds, *map(_with_code, row.notes), *_ranks(row.ranking[:LISTED_RANKS])]
    text = "\n".join(filter(None, lines))
    return text and f'<span class="nbq-facts" style="display:block;margin-left:32px">{text}</span>'


def _ranks(ranks: Sequence[Trend]) -> Iterator[str]:
    for rank in ranks:
        line = f"{as_html(rank.segment.ljust(name_width(ranks)))}   {_trend(rank)}".lstrip()
        yield f"<b>{line}</b>" if rank.note else line


def _body(row: Row, summary: Summary, digits: int, charts: int) -> str:
    body = _origin(row)
    if row.evidence:
        body += _evidence(row)
    for ranks in filter(None, row.others):
        title, lines = f"Best by {as_html(ranks[0].name)}", "\n".join(_ranks(ranks))
        body += f'<details class="nbq-by" data-key="by {attribute(row_id(ranks[0].name))}">{_OPENER}{title}</summary><div>{lines}</div></details>'
    if rest := row.ranking[LISTED_RANKS:]:
        title = f'<span style="{_DIM}">The next {len(rest)}</span>'
        body += f'<details class="nbq-ranks">{_OPENER}{title}</summary><div>{chr(10).join(_ranks(rest))}</div></details>'
    if row.regex:
        body += f'<span class="nbq-regex" style="display:none">{as_html(row.regex)}</span>'
    if row.patterns:
        patterns = "\n".join(
            f"{count:>{digits},} × {as_html(text)}" for count, text in row.patterns
        )
        body += f'<div class="nbq-patterns" style="{_DIM}">{patterns}</div>'
    if charts:
        body = f'<div class="nbq-still" style="overflow:hidden">{still_charts(row.series, charts)}</div>{body}'
    return f'{body}<div class="nbq-excerpt">{_excerpts(row)}</div>{_advice(summary)}'


def _evidence(row: Row) -> str:
    best, digits = (row.trend or row.ranking[0]).line, len(str(row.evidence[-1].number + 1))
    lines = ((each.number, _numbered([each], digits)) for each in row.evidence)
    text = "\n".join(f"<b>{line}</b>" if number == best else line for number, line in lines)
    return f'<div class="nbq-evidence"><span style="{_DIM}">Where the best stands:</span>\n{text}</div>'


def _origin(row: Row) -> str:
    if not row.where:
        return ""
    origin = f'<div class="nbq-origin" style="{_DIM}">From {as_html(row.where)}.'
    if not row.silence_code:
        return f"{origin}</div>"
    return f'{origin} This turns them off there:</div><div class="nbq-cure">{as_html(row.silence_code)}</div>'


def _excerpts(row: Row) -> str:
    if not row.last:
        return ""
    first = [excerpt for excerpt in row.first if excerpt.number < row.last[0].number]
    digits = len(str(row.last[-1].number + 1))
    between = row.records - len(first) - len(row.last)
    gap = f'<span style="{_DIM}">{"⋮":>{digits}}   {between:,} more</span>' if between > 0 else ""
    parts = _numbered(first, digits), gap, _numbered(row.last, digits)
    return "\n".join(filter(None, parts))


def _numbered(excerpts: Sequence[Excerpt], digits: int) -> str:
    return "\n".join(
        f"{'' if index else excerpt.number + 1:>{digits}} │ "
        + coloured(last_frame(line), _EXCERPT_WIDTH, as_html)
        for excerpt in excerpts
        for index, line in enumerate(excerpt.lines)
    )
