"""The summary as HTML.

The *snapshot* is a complete view that needs no script, so it uses only what an untrusted
notebook keeps: `<details>`, classes and literal inline styles. Where scripts run, each new
snapshot is patched into the *anchor*, which is never replaced, so open rows stay open.
Captured text only ever goes inside `<code>` and `<pre>`, which MathJax leaves alone.
"""

from __future__ import annotations

import base64
import re
from dataclasses import replace
from typing import Any

from ..core.folds import Excerpt
from ..text.known import ERROR, WARNING
from ..text.terminal import clip, screen_rows
from .markup import coloured, escape, escape_lines, readable
from .payloads import in_base64, packed_json, script
from .summary import LEVEL_NAMES, Row, State, Summary, plural
from .text import summary_text

VERSION = 1  # of the outputs' metadata
LARGEST_SNAPSHOT = 45_000  # bytes, without the packed log
_LARGEST_TRACEBACK = 150_000

_CODE = "font-family:monospace;font-size:12px;background:none;color:inherit;border:0;"
_LINES = _CODE + "white-space:pre-wrap;word-break:break-word;margin:4px 0;padding:0;line-height:1.5"
_DIM = "opacity:0.75"
_SUMMARY = "display:list-item;cursor:pointer;padding:2px 6px"
_BOX = (
    "border:1px solid rgba(128,128,128,0.3);border-radius:6px;font-size:13px;line-height:1.5;"
    "margin:2px 0;text-align:left"
)
_BAD_ENDINGS = (State.FAILED, State.INTERRUPTED)
_TINTS = {WARNING: "rgba(224,160,0,0.25)", ERROR: "rgba(230,60,50,0.25)"}


def anchor_html(run_id: str, *, with_script: bool = True) -> str:
    loader = f"<script>{script().loader}</script>" if with_script else ""
    return f'<div class="nbq-anchor" data-run="{run_id}"></div>{loader}'


def anchor_bundle(run_id: str) -> dict[str, str]:
    return {"text/plain": "", "text/html": anchor_html(run_id)}


def metadata(run_id: str, **more: Any) -> dict[str, Any]:
    return {"nbquiet": {"version": VERSION, "run": run_id, **more}}


def summary_bundle(summary: Summary, **fields: str) -> dict[str, str]:
    """The last snapshot. `fields` are for static/view.js."""
    for width in (300, 120, 40, 0):
        body = _summary(summary, width)
        if len(body.encode()) <= LARGEST_SNAPSHOT:
            break
    return _snapshot(summary, body, {**fields, "log": in_base64(summary.packed or b"")})


def running_bundle(summary: Summary, **fields: str) -> dict[str, str]:
    """There are thousands of these, so each has its HTML packed, and plain text for a page with no script."""
    view = _summary(replace(summary, has_excerpts=False), 120)
    text = f'<pre style="{_LINES}">{escape_lines(summary_text(summary))}</pre>'
    if summary.lines:
        text += f"The cell may have gone on since. {escape(summary.advice)}"
    return _snapshot(summary, f"<div>{text}</div>", {**fields, "view": packed_json(view)})


def _snapshot(summary: Summary, body: str, fields: dict[str, str]) -> dict[str, str]:
    fields = {"run": summary.run_id, "updated": summary.updated, "advice": summary.advice, **fields}
    fields["empty"] = "true" * (not summary.lines and not summary.packed)
    data = "".join(f' data-{name}="{escape(value)}"' for name, value in fields.items() if value)
    name = script().element
    return {
        "text/plain": summary_text(summary),
        "text/html": f'<div class="nbq-snapshot">{body}<{name}{data}></{name}></div>',
    }


def packed_log_in(snapshot: str) -> bytes:
    match = re.search(r' data-log="([A-Za-z0-9+/=]*)"></nbquiet-', snapshot)
    return (
        base64.b64decode(match[1].rstrip("=") + "==") if match and len(match[1]) % 4 != 1 else b""
    )


def traceback_bundle(text: str) -> dict[str, str]:
    """A whole traceback, one click away."""
    title = f"Full traceback, {plural(screen_rows(text), 'row')}"
    lines = clip(text, _LARGEST_TRACEBACK).split("\n")
    if len(text) > _LARGEST_TRACEBACK:
        lines.append("(The middle is left out here. %tb prints all of it.)")
    body = "\n".join(coloured(line, _LARGEST_TRACEBACK) for line in lines)
    return {
        "text/plain": f"▸ {title}",
        "text/html": (
            f'<details class="nbq-traceback" style="{_BOX}"><summary style="{_SUMMARY}">{title}</summary>'
            f'<div style="padding:0 12px"><pre style="{_LINES}">{body}</pre></div></details>'
        ),
    }


def _summary(summary: Summary, width: int) -> str:
    notices = "".join(
        f'<div class="nbq-notice" data-key="notice {place}" style="padding:3px 12px;background-color:{_TINTS[WARNING]}">'
        f'<code style="{_LINES}">{escape(notice)}</code></div>'
        for place, notice in enumerate(summary.notices)
    )
    if not summary.heading:
        return f'<div class="nbq">{notices}</div>'
    digits = max((len(f"{row.count:,}") for row in summary.rows), default=1)
    parts = [_row(row, summary, digits, width) for row in summary.rows]
    if summary.more:
        extra = summary.extra_rows[: None if width > 100 else width // 8]
        rest = len(summary.extra_rows) - len(extra) + summary.unlisted
        parts.append(
            f'<details class="nbq-more" data-key="more"><summary style="{_SUMMARY};{_DIM}">{summary.more}</summary>'
            + "".join(_row(row, summary, digits, min(width, 120)) for row in extra)
            + f'<div class="nbq-note" data-key="rest">The whole log has the other {rest:,}.</div>'
            * bool(rest)
            + "</details>"
        )
    if summary.figures_advice:
        parts.append(
            f'<div data-key="figures" style="padding:2px 14px;{_DIM}">{escape(summary.figures_advice)}</div>'
        )
    for title, quoted in summary.quotes:
        lines = "\n".join(map(escape, quoted))
        parts.append(
            f'<div class="nbq-end" data-key="{title}" style="padding:2px 6px 2px 22px"><span style="{_DIM}">{title}</span>'
            f'<pre style="{_LINES}">{lines}</pre></div>'
        )
    tint = f"background-color:{_TINTS[ERROR]};padding:0 5px" * (summary.state in _BAD_ENDINGS)
    status = f' · <span class="nbq-state" style="{tint}">{summary.status}</span>' * bool(
        summary.status
    )
    return (
        f'<div class="nbq tex2jax_ignore mathjax_ignore" style="{_BOX}"><details class="nbq-all" data-key="all" open>'
        f'<summary class="nbq-heading" style="{_SUMMARY};background-color:rgba(128,128,128,0.1)"><span>{escape(summary.facts)}{status}</span></summary>'
        f'<div class="nbq-rows" data-key="rows" style="padding:2px 0 2px 8px">{"".join(parts)}</div></details>{notices}</div>'
    )


def _row(row: Row, summary: Summary, digits: int, width: int) -> str:
    level = trend = lead = ""
    if name := LEVEL_NAMES.get(row.level):
        tint = _TINTS.get(row.level, "rgba(128,128,128,0.18)")
        level = f'<span class="nbq-level" style="background-color:{tint};border-radius:4px;padding:0 5px;font-size:11px">{name}</span> '
    if row.lead:
        lead = f'<span style="{_DIM}">{escape(row.lead)}</span> '
    if moves := row.trend:
        trend = (
            f' <span class="nbq-trend"><code style="{_CODE}padding:0">{escape(moves.name)}'
            f' <span aria-hidden="true" style="color:#3d85e0">{moves.bars}</span> {escape(moves.story)}</code></span>'
        )
    latest = "".join(
        f"<b>{escape(text)}</b>" if varies else escape(text) for text, varies in row.latest
    )
    patterns = "\n".join(
        f"{count:>{digits},} × {escape(text)}" for count, text in row.patterns if width > 100
    )
    if patterns:
        patterns = f'<pre class="nbq-patterns" data-key="patterns" style="{_LINES};{_DIM}">{patterns}</pre>'
    trust = "Trust the notebook to page and search. " * bool(summary.packed)
    lines = (
        f'<div class="nbq-excerpt" data-key="excerpt">{_excerpts(row, width * summary.has_excerpts)}</div>'
        f'<div class="nbq-static" data-key="static" style="{_DIM}">{trust}{escape(summary.advice)}</div>'
    )
    return (
        f'<details class="nbq-row{" nbq-charted" * bool(row.series)}" data-key="{escape(row.key)}" data-regex="{escape(row.regex)}">'
        f'<summary style="{_SUMMARY}"><span class="nbq-count" style="display:inline-block;min-width:{digits * 0.65 + 1.3:.1f}em;'
        f'text-align:right;font-weight:bold">{row.count:,} ×</span> {level}'
        f'<code class="nbq-latest" style="{_LINES}">{lead}{latest}</code>{trend}</summary>'
        f'<div class="nbq-body" data-key="body" style="padding:0 8px 4px 24px">{_origin(row)}{patterns}'
        f"{lines * (not summary.updated)}</div></details>"
    )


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
