"""The summary as HTML.

The *snapshot* is a complete view that needs no script, so it uses only what an untrusted
notebook keeps: `<details>`, classes and literal inline styles. Where scripts run, each new
snapshot is patched into the *anchor*, which is never replaced, so open rows stay open.
Captured text only ever goes inside a `<pre>`, which MathJax leaves alone. One holds all the rows,
so that its styles are saved only once.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

from nbquiet.core.summary import (
    LEVEL_NAMES,
    LISTED_RANKS,
    Excerpt,
    Row,
    State,
    Summary,
    Trend,
    Turn,
    with_fewer_turns,
)
from nbquiet.packed_log.blocks import Block, pack
from nbquiet.text.lines.known_tools import ERROR, WARNING
from nbquiet.text.terminal import decode, encode, last_frame
from nbquiet.view.escaping import (
    attribute,
    coloured,
    escape,
    escape_lines,
    exact_html,
    exact_text,
    row_id,
)
from nbquiet.view.script_bundle import script
from nbquiet.view.svg_chart import still_charts
from nbquiet.view.text import name_width, outline_entries, summary_text

VERSION = 3  # The outputs' metadata has this version.
OTHERS = ""  # The list with this key has the lines of the groups that have no row.

_RUNNING_TURNS = 60
_LINES = "font:12px/1.6 monospace;background:none;color:inherit;white-space:pre-wrap;word-break:break-word;margin:0;padding:2px 8px"
_OPENER = '<summary style="cursor:pointer">'
_DIM = "opacity:.75"
_BOX = "border:1px solid rgba(128,128,128,0.3);border-radius:6px;font-size:13px;line-height:1.5;padding:2px 6px"
_BAD_ENDINGS = (State.FAILED, State.INTERRUPTED, State.CUT_OFF)
_TINTS = {WARNING: "rgba(224,160,0,0.25)", ERROR: "rgba(230,60,50,0.25)"}
_LIST = re.compile(r'(?s)<div class="nbq-list"[^<>]*>(.*?)</div>')
_COMMAND = re.compile(r"((?<=run: )%.*|(?:%quiet show|nbquiet log) \w+|nbquiet (?:pack|restore))")
_TAGS = re.compile(r"((?:</?[a-z][^<>]*>)+)")
# In a file, a line of its own costs 13 bytes and "&#10;" costs 5. So a small log of short lines pays for its summary
# by joining its lines in tens. In a message that costs 3 bytes a line, which a large one is spared.
_JOINED_LINES, _SHORT, _LINES_JOINED = 500, 50, 10
# nbconvert's sanitiser prints `<details>` and `<script>` as text, drops styles and keeps classes.
# Its pages hide this class, and everywhere else the style wins.
_UNLESS_SANITISED, _IF_SANITISED = 'jp-LastModified-hidden" style="display:block', "display:none"


@dataclass(frozen=True)
class Detail:
    """How much an open row holds."""

    width: int = 0  # The lines of an excerpt are clipped to this width.
    charts: int = 0  # The whole summary has so many still charts.
    origins: bool = True
    ranks: bool = True  # The open row lists the segments that the closed one does not.
    rules: bool = True  # Only a script can offer them.
    words: bool = True  # A turn has its first words beside a heading of its own.
    # A summary that lists its hidden lines has them here.
    lines: dict[str, list[bytes]] | None = None

    @property
    def joins(self) -> bool:
        sizes = [len(line) for own in (self.lines or {}).values() for line in own]
        return len(sizes) <= _JOINED_LINES and sum(sizes) < _SHORT * len(sizes)


def anchor_bundle(run_id: str) -> dict[str, str]:
    anchor = f'<div class="nbq-anchor" data-run="{run_id}"></div><script>{script().loader}</script>'
    return {"text/plain": "", "text/html": f'<div class="{_UNLESS_SANITISED}">{anchor}</div>'}


def metadata(run_id: str, **more: Any) -> dict[str, Any]:
    return {"nbquiet": {"version": VERSION, "run": run_id, **more}}


def running_bundle(summary: Summary, blocks: str, **fields: str) -> dict[str, str]:
    """There are thousands of these, so each has its markup packed, and text for a page with no script.

    Such a page cannot tell whether the cell is still running, or was saved long ago.
    """
    unfinished = replace(summary, state=State.UNFINISHED) if summary.updated else summary
    text = f'<pre style="{_LINES}">{_in_one_block(escape_lines(summary_text(unfinished)))}</pre>'
    if summary.folds:
        text += escape(summary.whereabouts.advice)
    listed = replace(summary, outline=with_fewer_turns(summary.outline, _RUNNING_TURNS))
    pieces = _TAGS.split(_summary(listed, Detail()))
    said = [encode(piece.replace("\n", "&#10;")) for piece in pieces[::2]]
    blocks += pack(Block("view", said, {"tags": pieces[1::2]}))
    name, data = script().element, _data(summary, {**fields, "updated": summary.updated})
    marker = f'<div class="{_UNLESS_SANITISED}"><!--\n{blocks}--><{name}{data}></{name}></div>'
    return {
        "text/plain": summary_text(summary),
        "text/html": f'<div class="nbq-snapshot"><div>{text}</div>{marker}</div>',
    }


def field_in(snapshot: str, name: str) -> str:
    """Captured text cannot begin a tag, so it cannot pass for this."""
    tag = rf'<(?:div class="nbq-saved"|nbquiet-\w+)[^<>]*? data-{name}="([^"]*)"'
    match = re.search(tag, re.sub(r"(?s)<!--.*?-->", "", snapshot))
    return match[1] if match else ""


def blocks_in(running: str) -> str:
    return running.partition("<!--")[2].partition("-->")[0]


def saved_html(summary: Summary, detail: Detail, text: str, **fields: str) -> str:
    """The last snapshot. `text` is all that a sanitised export shows, and `fields` are for a script."""
    data = _data(summary, {"script": script().element, **fields}, with_advice=detail.lines is None)
    return (
        f'<div class="nbq-saved"{data}><div class="nbq-snapshot {_UNLESS_SANITISED}">{_summary(summary, detail)}</div>'
        f'<pre style="{_IF_SANITISED}">{_in_one_block(escape_lines(text))}</pre></div>'
    )


def lists_in(markup: str) -> list[list[bytes]]:
    """The lines of each list, exactly as they were written."""
    texts = (exact_text(text.replace("\r\n", "\n")) for text in _LIST.findall(markup))
    return [encode(text).split(b"\n") for text in texts]


def _data(summary: Summary, fields: dict[str, str], *, with_advice: bool = True) -> str:
    fields = {
        "run": summary.run_id,
        "advice": summary.whereabouts.advice if with_advice else "",
        **fields,
    }
    fields |= {"empty": "" if summary.lines else "true", "muted": "true" if summary.muted else ""}
    return "".join(f' data-{name}="{attribute(value)}"' for name, value in fields.items() if value)


def traceback_html(title: str, lines: list[bytes]) -> str:
    """A whole traceback, one click away."""
    return (
        f'<div class="nbq-traceback {_UNLESS_SANITISED};{_BOX}"><details>{_OPENER}{title}</summary>'
        f'<pre style="{_LINES}">{_list(lines, is_joined=False, style="")}</pre></details></div>'
    )


def _with_code(sentence: str) -> str:
    """A sentence in which each command looks like code."""
    parts = list(map(escape, _COMMAND.split(sentence)))
    parts[1::2] = (f"<code>{command}</code>" for command in parts[1::2])
    return "".join(parts)


def _in_one_block(markup: str) -> str:
    """In Markdown, a blank line would end the HTML."""
    return re.sub(r"(?m)^([ \t]*)\n", r"\1&#10;", markup)


def _summary(summary: Summary, detail: Detail) -> str:
    notices = "".join(
        f'<pre class="nbq-notice" data-key="notice {index}" style="{_LINES};background-color:{_TINTS[WARNING]}">{escape(notice)}</pre>'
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
        parts.append(_outline(summary, detail))
    charted = [row.key for row in summary.rows if row.series][: detail.charts]
    for row in summary.rows:
        charts = detail.charts // len(charted) if row.key in charted else 0
        parts.append(_row(row, summary, digits, replace(detail, charts=charts)))
    if summary.more or _lines_of(OTHERS, detail):
        parts.append(_more(summary, digits, detail))
    if summary.ending:
        parts.append(
            f'<div class="nbq-end"><span style="{_DIM}">Ends with</span>'
            f'<div style="margin-left:22px">{_in_one_block(escape_lines(chr(10).join(summary.ending)))}</div></div>'
        )
    for index, note in enumerate(summary.rules):
        parts.append(
            f'<div class="nbq-note" data-key="note {index}" style="{_DIM}">{_with_code(note)}</div>'
        )
    for start, stop, header in summary.tables:
        parts.append(
            f'<div class="nbq-header" data-key="table {start} {stop}" style="display:none">{escape_lines(header)}</div>'
        )
    heading = escape(" · ".join(filter(None, [summary.facts, summary.whereabouts.home])))
    if summary.whereabouts.has_figures:
        heading = heading.replace(
            summary.figures, f'<span class="nbq-opener">{summary.figures}</span>', 1
        )
    if summary.status:
        is_bad = summary.state in _BAD_ENDINGS
        tint = f' style="background-color:{_TINTS[ERROR]};padding:0 5px"' if is_bad else ""
        heading += f' · <span class="nbq-state"{tint}>{summary.status}</span>'
    return (
        f'<div class="nbq" style="{_BOX}"><details class="nbq-all" open>{_OPENER}<span>{heading}</span></summary>'
        f'<pre class="nbq-rows" style="{_LINES}">{"".join(parts)}</pre></details>{notices}</div>'
    )


def outline_html(outline: Sequence[Turn], lists: Sequence[str] = ()) -> str:
    """An entry's key is the number of its first line, and it ends where the next one begins."""
    entries = zip(outline, outline_entries(outline), chain(lists, repeat("")), strict=False)
    return "".join(
        f'<details data-key="{turn.start}"><summary>{escape(entry)}</summary>{own}</details>'
        for turn, entry, own in entries
    )


def _outline(summary: Summary, detail: Detail) -> str:
    owners = (f"turn {turn.start}" for turn in summary.outline) if detail.lines else ()
    lists = [_list(_lines_of(own, detail), is_joined=detail.joins, style="") for own in owners]
    markup = f'<div class="nbq-turns" style="max-height:22em;overflow:auto">{outline_html(summary.outline, lists)}</div>'
    if lists or summary.updated:
        return markup
    return f'{markup}<div class="nbq-unread" style="{_DIM}">{_with_code(summary.whereabouts.advice)}</div>'


def _more(summary: Summary, digits: int, detail: Detail) -> str:
    if detail.lines is not None:
        body = _list(_lines_of(OTHERS, detail), is_joined=detail.joins)
    else:
        has_room = detail.width > 100 or summary.updated
        most = None if has_room else max(detail.width // 8, 3 if detail.rules else 0)
        extra, brief = summary.extra_rows[:most], replace(detail, width=min(detail.width, 120))
        body = "".join(_row(row, summary, digits, brief) for row in extra)
        if rest := len(summary.extra_rows) - len(extra) + summary.unlisted:
            body += f'<div class="nbq-note">The whole log has the other {rest:,}.</div>'
    title = f'<span style="{_DIM}">{summary.more or "Other lines"}</span>'
    return f'<details class="nbq-more">{_OPENER}{title}</summary>{body}</details>'


def _row(row: Row, summary: Summary, digits: int, detail: Detail) -> str:
    level = trend = lead = ""
    if name := LEVEL_NAMES.get(row.level):
        tint = _TINTS.get(row.level, "rgba(128,128,128,0.18)")
        level = (
            f'<span class="nbq-level" style="background-color:{tint};padding:0 5px">{name}</span> '
        )
    if row.lead:
        lead = f'<span style="{_DIM}">{escape(row.lead)}</span> '
    if row.trend:
        trend = f"   {_trend(row.trend)}"
    latest = "".join(
        f"<b>{escape(text)}</b>" if varies else escape(text) for text, varies in row.latest
    )
    return (
        f'<details class="nbq-row{" nbq-charted" if row.series else ""}" data-key="{row_id(row.key)}">{_OPENER}'
        f'<b class="nbq-count">{row.count:>{digits},} ×</b> {level}<span class="nbq-latest">{lead}{latest}</span>{trend}{_facts(row)}</summary>'
        f'<div class="nbq-body" style="margin:4px 16px">{_body(row, summary, digits, detail)}</div></details>'
    )


def _trend(trend: Trend) -> str:
    bars = f' <span aria-hidden="true" style="color:#3d85e0">{trend.bars}</span>' * bool(trend.bars)
    story = "   ".join(filter(None, [trend.story, trend.note]))
    previous = f'   <span class="nbq-previous" style="{_DIM}">{escape(trend.previous)}</span>'
    return f'<span class="nbq-trend">{escape(trend.name)}{bars} {escape(story)}{previous * bool(trend.previous)}</span>'


def _facts(row: Row) -> str:
    """What a closed row says below its line. A script makes each kind a button."""
    kinds = " · ".join(
        f'<span class="nbq-kind" title="{attribute(kind.text)}">{kind.records:,} × {escape(kind.label)}</span>'
        for kind in row.kinds
    )
    lines = [kinds, *map(_with_code, row.notes), *_ranks(row.ranking[:LISTED_RANKS])]
    text = "\n".join(filter(None, lines))
    return text and f'<span class="nbq-facts" style="display:block;margin-left:32px">{text}</span>'


def _ranks(ranks: Sequence[Trend]) -> Iterator[str]:
    for rank in ranks:
        line = f"{escape(rank.segment.ljust(name_width(ranks)))}   {_trend(rank)}"
        yield f"<b>{line}</b>" if rank.note else line


def _body(row: Row, summary: Summary, digits: int, detail: Detail) -> str:
    body = _origin(row) if detail.origins else ""
    if (rest := row.ranking[LISTED_RANKS:]) and (detail.ranks or summary.updated):
        title = f'<span style="{_DIM}">The next {len(rest)}</span>'
        body += f'<details class="nbq-ranks">{_OPENER}{title}</summary><div>{chr(10).join(_ranks(rest))}</div></details>'
    if row.regex and detail.rules:
        body += f'<span class="nbq-regex" style="display:none">{escape(row.regex)}</span>'
    if row.patterns and detail.lines is None and (detail.width > 100 or summary.updated):
        patterns = "\n".join(f"{count:>{digits},} × {escape(text)}" for count, text in row.patterns)
        body += f'<div class="nbq-patterns" style="{_DIM}">{patterns}</div>'
    if detail.charts and row.series:
        body = f'<div class="nbq-still" style="overflow:hidden">{still_charts(row.series, detail.charts)}</div>{body}'
    if detail.lines is not None:
        body += "Its lines are in the turns above." if summary.outline else ""
        return body + _list(_lines_of(row_id(row.key), detail), is_joined=detail.joins)
    if summary.updated:
        return body
    return (
        f'{body}<div class="nbq-excerpt">{_excerpts(row, detail.width)}</div>'
        f'<div class="nbq-static" style="{_DIM}">{_with_code(summary.whereabouts.advice)}</div>'
    )


def _lines_of(own: str, detail: Detail) -> list[bytes]:
    return (detail.lines or {}).get(own, [])


def list_of(number: int, row: str, rows: Container[str], turns: Sequence[int]) -> str:
    """The key of the list that has a hidden line: that of its turn, or else that of its row."""
    if at := bisect_right(turns, number):
        return f"turn {turns[at - 1]}"
    return row if row in rows else OTHERS


def _list(
    lines: list[bytes], *, is_joined: bool, style: str = "max-height:22em;overflow:auto"
) -> str:
    if not lines:
        return ""
    first, *others = (exact_html(decode(line)) for line in lines)
    text = first + "".join(
        ("&#10;" if is_joined and index % _LINES_JOINED else "\n") + line
        for index, line in enumerate(others, 1)
    )
    styled = f' style="{style}"' if style else ""
    return f'<div class="nbq-list"{styled}>{_in_one_block(text)}</div>'


def _origin(row: Row) -> str:
    if not row.where:
        return ""
    origin = f'<div class="nbq-origin" style="{_DIM}">From {escape(row.where)}.'
    if not row.silence_code:
        return f"{origin}</div>"
    return f'{origin} This turns them off there:</div><div class="nbq-cure">{escape(row.silence_code)}</div>'


def _excerpts(row: Row, width: int) -> str:
    if not (width and row.last):
        return ""
    first = [excerpt for excerpt in row.first if excerpt.number < row.last[0].number]
    digits = len(str(row.last[-1].number + 1))
    between = row.records - len(first) - len(row.last)
    gap = f'<span style="{_DIM}">{"⋮":>{digits}}   {between:,} more</span>' if between > 0 else ""
    parts = _numbered(first, digits, width), gap, _numbered(row.last, digits, width)
    return "\n".join(filter(None, parts))


def _numbered(excerpts: Sequence[Excerpt], digits: int, width: int) -> str:
    return "\n".join(
        f'<span style="{_DIM}">{"" if index else excerpt.number + 1:>{digits}} │ </span>'
        + coloured(last_frame(line), width)
        for excerpt in excerpts
        for index, line in enumerate(excerpt.lines[: None if width > 100 else 1])
    )
