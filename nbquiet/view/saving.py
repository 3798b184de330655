"""Chooses the form in which a finished summary is saved: the smallest that holds its log.

| Form     | The log is                                    | Script |
|----------|-----------------------------------------------|--------|
| plain    | text in `<details>`                           | no     |
| scripted | packed, or else served by a kernel            | yes    |
| bare     | packed or elsewhere, with excerpts of each row | no     |

A form may take as many bytes as the lines that it hides, and a few KB more. Details go until it does.
"""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..core.labels import HIDDEN
from ..journal import packed, store
from ..journal.packed import PackedLog
from ..journal.writer import Journal
from ..text.terminal import decode, encode
from .feed import charts_field
from .html import Detail, saved_html
from .lending import lend
from .payloads import before_base64, in_base64, script
from .summary import Summary
from .text import summary_latex, summary_text

IN_NOTEBOOK = "log saved in this notebook"
TRUST = "Trust the notebook to read and search all its lines."
MOST_GROWTH = 8000  # bytes
_FIELDS, _MARK_BYTES = 1200, 25  # that the outputs' own fields take, and each mark
_LARGEST_SNAPSHOT = 45_000  # without its log
_LARGEST_PLAIN = 200_000  # of hidden text
_FEWEST_ROWS = 2

Bundle = dict[str, str]


class Form(NamedTuple):
    script: Bundle | None
    snapshot: Bundle
    has_log: bool

    @property
    def size(self) -> int:
        return self.sizes[0]

    @property
    def sizes(self) -> tuple[int, int]:
        indents = self.snapshot["text/html"].count("\n")  # a display's lines stand further in
        plain, escaped = _sizes([self.script, self.snapshot])
        return plain + indents, escaped


@dataclass
class Saving:
    summary: Summary  # its `home` and `advice` apply if the log is not saved with it
    log: PackedLog | None = None
    most: int | None = None  # bytes that the log may pack to, in base64
    streams: Sequence[bytes] = ()  # the cell's shown text
    hidden_bytes: int = 0  # of outputs that have no lines
    pager: str = ""  # the channel to a kernel that can serve the lines
    is_private: bool = False  # no hidden line and no chart may be saved
    may_leave_log: bool = False  # out, if no form with it is small enough
    with_latex: bool = True
    with_script: bool = True

    def best(self) -> Form:
        spare = self.hidden_bytes + MOST_GROWTH - _FIELDS
        spare -= sum(text.count("⋮".encode()) for text in self.streams) * _MARK_BYTES
        rooms, tried = [size + spare for size in self._hidden_sizes()], []
        for form in self._forms():
            if all(size <= room for size, room in zip(form.sizes, rooms, strict=True)):
                return form
            tried.append(form)
        return min(tried, key=lambda form: form.size)

    def _hidden_sizes(self) -> tuple[int, int]:
        """What the hidden lines would take in a notebook."""
        size = self.summary.size
        if not self.log or size > _LARGEST_PLAIN:
            return size, size
        hidden = b"".join(line for label, line in self.log.lines() if label & HIDDEN)
        plain, escaped = _sizes(decode(hidden))
        return max(size, plain), max(size, escaped)

    def _forms(self) -> Iterator[Form]:
        most = None if self.most is None else before_base64(self.most)
        log = packed.pack(self.log, most) if self.log else None
        plain = self._plain(self.log) if log and self.log else iter(())
        wants_script = self.with_script and self.summary.lines and (log or self.pager)
        scripted = self._excerpted(log, scripted=True) if wants_script else iter(())
        firsts = [form for forms in (plain, scripted) if (form := next(forms, None))]
        yield from sorted(firsts, key=lambda form: form.size)
        yield from plain
        yield from scripted
        if log and self.log:  # only its script would need the shown lines too
            rest = packed.pack(lend(self.log, None, self.streams)[1])
            yield from self._excerpted(rest, scripted=False)
        if not log or self.may_leave_log:
            yield from self._excerpted(None, scripted=False)

    def _plain(self, log: PackedLog) -> Iterator[Form]:
        if self.summary.size > _LARGEST_PLAIN and self.with_script:
            return
        whole = replace(self.summary, home=IN_NOTEBOOK, advice="")
        for rows, charts, origins in (
            (8, 2, True),
            (8, 1, True),
            (8, 0, False),
            (4, 0, False),
            (_FEWEST_ROWS, 0, False),
        ):
            summary = _with_rows(whole, rows)
            lists, rest = lend(log, [row.key for row in summary.rows], self.streams)
            fields = {"rest": in_base64(packed.pack(rest) or b""), "lines": str(len(log.labels))}
            markup = saved_html(summary, Detail(0, charts, origins, lists), **fields)
            yield Form(None, self._bundle(summary, markup, is_brief=not origins), True)

    def _excerpted(self, log: bytes | None, *, scripted: bool) -> Iterator[Form]:
        whole, fields = self.summary, {"pager": self.pager}
        if log:
            read = (
                f"To read all its lines, run nbquiet log {whole.run_id} in this notebook's folder."
            )
            whole, fields = replace(whole, home=IN_NOTEBOOK, advice=TRUST if scripted else read), {}
        elif self.log:
            fields["lines"] = str(len(self.log.labels))
        if scripted and not self.is_private:
            fields["charts"] = charts_field(whole)
        for width, rows in ((300, 8), (120, 8), (40, 8), (0, 8), (0, _FEWEST_ROWS)):
            charts = 2 * (width > 100 and not scripted and not self.is_private)
            summary, detail = (
                _with_rows(whole, rows),
                Detail(width * (not self.is_private), charts, width > 0),
            )
            if len(saved_html(summary, detail).encode()) <= _LARGEST_SNAPSHOT or not width:
                held = {"log" if scripted else "rest": in_base64(log or b"")}
                markup = saved_html(summary, detail, **fields, **held)
                bundle = self._bundle(summary, markup, is_brief=not width)
                yield Form(script_bundle() if scripted else None, bundle, bool(log))

    def _bundle(self, summary: Summary, markup: str, *, is_brief: bool) -> Bundle:
        bundle = {"text/plain": summary_text(summary), "text/html": markup}
        if self.with_latex and summary.heading and not is_brief:
            bundle["text/latex"] = summary_latex(summary)
        return bundle


def script_bundle() -> Bundle:
    """Exports and untrusted pages leave this type out, where they would print a `<script>`."""
    return {"text/plain": "", "application/javascript": script().saved}


def home_of(journal: Journal) -> str:
    """Where a log is that its notebook lacks."""
    if journal.path is None:
        return "log only in the kernel's memory"
    until = time.localtime(time.time() + store.MOST_DAYS * 24 * 3600)
    return f"log only on the machine that ran it, until {time.strftime('%Y-%m-%d', until)}"


def _sizes(value: object) -> tuple[int, int]:
    """As JSON in UTF-8, and in ASCII. Notebooks are saved in both."""
    return len(encode(json.dumps(value, ensure_ascii=False))), len(json.dumps(value))


def _with_rows(summary: Summary, most: int) -> Summary:
    extra = [*summary.rows[most:], *summary.extra_rows]
    return replace(summary, rows=summary.rows[:most], extra_rows=extra)
