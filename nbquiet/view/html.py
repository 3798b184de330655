"""The summary as HTML.

The *snapshot* is a complete view that needs no script, so it uses only what an untrusted
notebook keeps: `<details>`, classes and literal inline styles. Where scripts run, each new
snapshot is patched into the *anchor*, which is never replaced, so open rows stay open.
Captured text only ever goes inside `<code>` and `<pre>`, which MathJax leaves alone.
nbconvert's sanitiser prints `<details>` and `<summary>` as text, so those carry no attributes.
"""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass, field, replace
from typing import Any

from ..core.folds import Excerpt
from ..text.known import ERROR, WARNING
from ..text.terminal import clip, screen_rows, without_escapes
from .lending import OTHERS, Lists
from .markup import coloured, escape, escape_lines, readable
from .payloads import packed_json, script
from .still import still_charts
from .summary import LEVEL_NAMES, Row, State, Summary, plural
from .text import summary_text

VERSION = 2  # of the outputs' metadata
_LARGEST_TRACEBACK = 150_000

_CODE = "font:12px/1.5 monospace;background:none;color:inherit;border:0;padding:0"
_LINES = _CODE + ";white-space:pre-wrap;word-break:break-word;margin:4px 0"
_DIM = "opacity:.75"
_BOX = "border:1px solid rgba(128,128,128,0.3);border-radius:6px;font-size:13px;line-height:1.5;margin:2px 0;text-align:left"
_BAD_ENDINGS = (State.FAILED, State.INTERRUPTED, State.CUT_OFF)
_TINTS = {WARNING: "rgba(224,160,0,0.25)", ERROR: "rgba(230,60,50,0.25)"}
_LIST = re.compile(r'<pre class="nbq-list"[^<>]*>\n([^<]*)</pre>')


@dataclass(frozen=True)
class Detail:
    """How much an open row holds."""

    width: int = 0  # of the lines in its excerpts
    charts: int = 0  # still ones, in all
    origins: bool = True
    lists: Lists | None = field(default=None, compare=False)  # all its lines, in place of excerpts


def anchor_bundle(run_id: str) -> dict[str, str]:
    anchor = f'<div class="nbq-anchor" data-run="{run_id}"></div><script>{script().loader}</script>'
    return {"text/plain": "", "text/html": anchor}


def metadata(run_id: str, **more: Any) -> dict[str, Any]:
    return {"nbquiet": {"version": VERSION, "run": run_id, **more}}


def running_bundle(summary: Summary, **fields: str) -> dict[str, str]:
    """There are thousands of these, so each has its HTML packed, and plain text for a page with no script."""
    text = f'<pre style="{_LINES}">{escape_lines(summary_text(summary))}</pre>'
    if summary.folds:
        text += f"The cell may have gone on since. {escape(summary.advice)}"
    name, view = script().element, packed_json(_summary(summary, Detail()))
    data = _data(summary, {**fields, "updated": summary.updated, "view": view})
    return {
        "text/plain": summary_text(summary),
        "text/html": f'<div class="nbq-snapshot"><div>{text}</div><{name}{data}></{name}></div>',
    }


def saved_html(summary: Summary, detail: Detail, **fields: str) -> str:
    """The last snapshot. `fields` are for static/view.js."""
    data = _data(summary, {"script": script().element, **fields})
    return f'<div class="nbq-saved"{data}><div class="nbq-snapshot">{_summary(summary, detail)}</div></div>'


def field_in(snapshot: str, name: str) -> str:
    """Captured text has its `<` escaped, so it cannot pass for this."""
    match = re.search(
        rf'<(?:div class="nbq-saved"|nbquiet-\w+)[^<>]*? data-{name}="([^"]*)"', snapshot
    )
    return match[1] if match else ""


def bytes_in(snapshot: str, name: str) -> bytes:
    text = re.sub(r"[^A-Za-z0-9+/]", "", field_in(snapshot, name))
    return base64.b64decode(text[: -1 if len(text) % 4 == 1 else None] + "==")


def lists_in(snapshot: str) -> list[list[str]]:
    texts = (text.replace("&#10;", "\n").replace("&lt;", "<") for text in _LIST.findall(snapshot))
    return [text.replace("&amp;", "&").split("\n") for text in texts]


def _data(summary: Summary, fields: dict[str, str]) -> str:
    fields = {"run": summary.run_id, "advice": summary.advice, **fields}
    fields |= {"empty": "true" * (not summary.lines), "muted": "true" * bool(summary.muted)}
    return "".join(f' data-{name}="{escape(value)}"' for name, value in fields.items() if value)


def traceback_bundle(text: str) -> dict[str, str]:
    """A whole traceback, one click away."""
    title = f"Full traceback, {plural(screen_rows(text), 'row')}"
    text = without_escapes(text)  # its colours would take more room than its words
    lines = clip(text, _LARGEST_TRACEBACK).split("\n")
    if len(text) > _LARGEST_TRACEBACK:
        lines.append("(The middle is left out here. %tb prints all of it.)")
    body = "\n".join(map(escape, lines))
    return {
        "text/plain": f"▸ {title}",
        "text/html": (
            f'<div class="nbq-traceback" style="{_BOX};padding:2px 6px"><details><summary><span style="cursor:pointer">{title}</span></summary>'
            f'<pre style="{_LINES}">{_in_one_block(body)}</pre></details></div>'
        ),
    }


def _in_one_block(markup: str) -> str:
    """In Markdown, a blank line would end the HTML."""
    return re.sub(r"(?m)^([ \t]*)\n", r"\1&#10;", markup)


def _summary(summary: Summary, detail: Detail) -> str:
    notices = "".join(
        f'<div class="nbq-notice" data-key="notice {place}" style="padding:3px 12px;background-color:{_TINTS[WARNING]}">'
        f'<code style="{_LINES}">{escape(notice)}</code></div>'
        for place, notice in enumerate(summary.notices)
    )
    if not summary.heading:
        return f'<div class="nbq">{notices}</div>'
    digits, parts = max((len(f"{row.count:,}") for row in summary.rows), default=1), []
    charted = [row.key for row in summary.rows if row.series][: detail.charts]
    for row in summary.rows:
        charts = detail.charts // len(charted) if row.key in charted else 0
        parts.append(_row(row, summary, digits, replace(detail, charts=charts)))
    if summary.more or OTHERS in (detail.lists or ()):
        parts.append(_more(summary, digits, detail))
    for title, quoted in summary.quotes:
        parts.append(
            f'<div class="nbq-end" data-key="{title}" style="padding:2px 6px 2px 22px"><span style="{_DIM}">{title}</span>'
            f'<pre style="{_LINES}">{_in_one_block(escape_lines(chr(10).join(quoted)))}</pre></div>'
        )
    for place, note in enumerate(summary.notes):
        parts.append(
            f'<div data-key="note {place}" style="padding:2px 14px;{_DIM}"><code style="{_LINES}">{escape(note)}</code></div>'
        )
    tint = f' style="background-color:{_TINTS[ERROR]};padding:0 5px"' * (
        summary.state in _BAD_ENDINGS
    )
    home = f' · <span class="nbq-home">{escape(summary.home)}</span>' * bool(summary.home)
    status = f' · <span class="nbq-state"{tint}>{summary.status}</span>' * bool(summary.status)
    return (
        f'<div class="nbq tex2jax_ignore mathjax_ignore" style="{_BOX}"><div class="nbq-all" data-key="all" style="padding:2px 6px"><details open>'
        f'<summary><span style="cursor:pointer">{escape(summary.facts)}{home}{status}</span></summary>'
        f'<div class="nbq-rows" data-key="rows" style="padding:2px 0 2px 8px">{"".join(parts)}</div></details></div>{notices}</div>'
    )


def _more(summary: Summary, digits: int, detail: Detail) -> str:
    if detail.lists is not None:
        body = _list(detail.lists.get(OTHERS))
    else:
        most = None if detail.width > 100 or summary.updated else detail.width // 8
        extra, brief = summary.extra_rows[:most], replace(detail, width=min(detail.width, 120))
        body = "".join(_row(row, summary, digits, brief) for row in extra)
        if rest := len(summary.extra_rows) - len(extra) + summary.unlisted:
            body += (
                f'<div class="nbq-note" data-key="rest">The whole log has the other {rest:,}.</div>'
            )
    title = f'<span style="{_DIM}">{summary.more or "Other lines"}</span>'
    return f'<div class="nbq-more" data-key="more"><details><summary>{title}</summary>{body}</details></div>'


def _row(row: Row, summary: Summary, digits: int, detail: Detail) -> str:
    level = trend = lead = ""
    if name := LEVEL_NAMES.get(row.level):
        tint = _TINTS.get(row.level, "rgba(128,128,128,0.18)")
        level = f'<span class="nbq-level" style="background-color:{tint};padding:0 5px;font-size:11px">{name}</span> '
    if row.lead:
        lead = f'<span style="{_DIM}">{escape(row.lead)}</span> '
    if moves := row.trend:
        trend = (
            f' <span class="nbq-trend"><code style="{_CODE};white-space:nowrap;margin-left:9px">{escape(moves.name)}'
            f' <span aria-hidden="true" style="color:#3d85e0">{moves.bars}</span> {escape(moves.story)}</code></span>'
        )
    latest = "".join(
        f"<b>{escape(text)}</b>" if varies else escape(text) for text, varies in row.latest
    )
    rule = f' data-regex="{escape(row.regex)}"' * bool(row.regex and detail.origins)
    return (
        f'<div class="nbq-row{" nbq-charted" * bool(row.series)}" data-key="{escape(row.key)}"{rule}><details><summary>'
        f'<span class="nbq-count" style="display:inline-block;min-width:{digits * 0.65 + 1.3:.1f}em;text-align:right"><b>{row.count:,} ×</b></span> {level}'
        f'<code class="nbq-latest" style="{_LINES};cursor:pointer">{lead}{latest}</code>{trend}</summary>'
        f'<div class="nbq-body" style="padding:0 8px 4px 24px">{_body(row, summary, digits, detail)}</div></details></div>'
    )


def _body(row: Row, summary: Summary, digits: int, detail: Detail) -> str:
    body = _origin(row) * detail.origins
    if row.patterns and detail.lists is None and (detail.width > 100 or summary.updated):
        patterns = "\n".join(f"{count:>{digits},} × {escape(text)}" for count, text in row.patterns)
        body += f'<pre class="nbq-patterns" data-key="patterns" style="{_LINES};{_DIM}">{patterns}</pre>'
    if detail.charts and row.series:
        body = f'<div class="nbq-still" style="overflow:hidden">{still_charts(row.series, detail.charts)}</div>{body}'
    if detail.lists is not None:
        return body + _list(detail.lists.get(row.key))
    if summary.updated:
        return body
    return (
        f'{body}<div class="nbq-excerpt">{_excerpts(row, detail.width)}</div>'
        f'<div class="nbq-static" style="{_DIM}">{escape(summary.advice)}</div>'
    )


def _list(lines: list[str] | None) -> str:
    if not lines:
        return ""
    text = _in_one_block("\n".join(lines).replace("&", "&amp;").replace("<", "&lt;"))
    return f'<pre class="nbq-list" style="{_LINES};max-height:22em;overflow:auto">\n{text}</pre>'


def _origin(row: Row) -> str:
    if not row.where:
        return ""
    cure = f'<pre class="nbq-cure" data-key="cure" style="{_LINES}">{escape(row.cure)}</pre>'
    return (
        f'<div class="nbq-origin" data-key="origin" style="{_DIM}">From <code style="{_CODE}">{escape(row.where)}</code>.'
        f"{' This turns them off there:' * bool(row.cure)}</div>{cure * bool(row.cure)}"
    )


def _excerpts(row: Row, width: int) -> str:
    if not (width and row.last):
        return ""
    first = [excerpt for excerpt in row.first if excerpt.number < row.last[0].number]
    digits = len(str(row.last[-1].number + 1))
    between = row.records - len(first) - len(row.last)
    blocks = {
        "first": _numbered(first, digits, width),
        "gap": f'<span style="{_DIM}">{"⋮":>{digits}}  {between:,} more</span>' * (between > 0),
        "last": _numbered(row.last, digits, width),
    }
    return "".join(
        f'<pre data-key="{key}" style="{_LINES}">{text}</pre>'
        for key, text in blocks.items()
        if text
    )


def _numbered(excerpts: list[Excerpt], digits: int, width: int) -> str:
    return "\n".join(
        f'<span class="nbq-number" style="{_DIM}">{"" if place else excerpt.number + 1:>{digits}}  </span>'
        + coloured(readable(line), width)
        for excerpt in excerpts
        for place, line in enumerate(excerpt.lines[: None if width > 100 else 1])
    )
