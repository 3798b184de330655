"""The summary: what the counter widget says, before it is written as text or HTML."""

from __future__ import annotations

import heapq
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass, field

from ..folding.folder import Folder
from ..folding.groups import CEILING_ROW, FIRST_KEPT, LAST_KEPT, WILD, Excerpt, Tally
from ..folding.headers import find_header
from ..folding.known import DEBUG, ERROR, INFO, WARNING, Kind
from ..folding.lists import abbreviate
from ..folding.terminal import decode
from ..folding.wording import pattern_of, plain_text, regex_for
from ..recording import Recording
from .trend import Trend, trend_of

MOST_ROWS = 8
_MOST_EXTRA_ROWS = 24
_MOST_PATTERNS = 12
_LAST_LINES, _LAST_LINES_AT_CEILING = 3, 5
_WIDTH = 220
_PIECES = re.compile(r"((?<![\w.])[-+]?\d[\w.+-]*|\w+)")
LEVEL_NAMES = {DEBUG: "debug", INFO: "info", WARNING: "warning", ERROR: "error"}

Span = tuple[str, bool]  # text, and whether it varies within the group


@dataclass
class Row:
    key: str
    count: int
    level: int
    lead: str  # names the groups of a row that has several
    latest: list[Span]
    trend: Trend | None
    regex: str
    patterns: list[tuple[int, str]]
    first: list[Excerpt]
    last: list[Excerpt]


@dataclass
class Summary:
    run_id: str
    lines: int
    size: int
    rows: list[Row] = field(default_factory=list)
    extra_rows: list[Row] = field(default_factory=list)
    unlisted: int = 0  # rows beyond even the extra ones
    last_lines: list[str] = field(default_factory=list)  # that no row shows
    remarks: list[str] = field(default_factory=list)  # further parts of the heading
    notices: list[str] = field(default_factory=list)
    updated: str = ""  # a time of day, while the run is going
    packed: bytes | None = None
    command: str = ""  # prints the whole log
    in_side_file: bool = False  # which no page can read

    @property
    def heading(self) -> str:
        parts = (
            [f"{plural(self.lines, 'line')} folded", size_in_words(self.size)] if self.lines else []
        )
        parts += self.remarks
        if self.updated:
            parts.append(f"running, updated {self.updated}")
        if self.packed:
            parts.append("log saved in this notebook")
        return " · ".join(parts)

    @property
    def more(self) -> str:
        count = len(self.extra_rows) + self.unlisted
        return plural(count, "more group") if count else ""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_in_words(size: float) -> str:
    for unit in ("B", "KB", "MB"):
        if size < 999.5:
            return f"{size:.{0 if unit == 'B' or size >= 100 else 1}f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


def summarize(recording: Recording) -> Summary:
    folder, journal = recording.folder, recording.journal
    summary = Summary(
        journal.id, folder.hidden_lines, folder.ledger.hidden_bytes, remarks=_remarks(folder)
    )
    summary.command = f"nbquiet log {journal.id}"
    if lost := journal.lost:
        summary.notices.append(
            f"Lines {lost.start + 1:,} to {lost.stop:,} can no longer be read back: {journal.problem}."
        )
    elif journal.problem:
        summary.notices.append(f"Only this process holds the newest lines: {journal.problem}.")
    members: dict[str, list[Tally]] = defaultdict(list)
    for tally in folder.patterns.tallies:
        if tally.recent:
            members[tally.row].append(tally)
    for tallies in members.values():
        tallies.sort(key=_last_number)
    ranked = sorted(members, key=lambda key: _rank(members[key]), reverse=True)
    recent = heapq.nlargest(_LAST_LINES, members, key=lambda key: _last_number(members[key][-1]))
    ranked = list(dict.fromkeys(recent[:1] + ranked))
    # Rows and last lines share the room, and a row that drops out may add a last line.
    room = MOST_ROWS
    while len(ranked[:room]) + len(last_lines := _last_lines(members, ranked[:room])) > MOST_ROWS:
        room -= 1
    in_order = sorted(ranked[:room], key=lambda key: min(tally.id for tally in members[key]))
    summary.rows = [_row(key, members[key], detailed=True) for key in in_order]
    summary.extra_rows = [
        _row(key, members[key], detailed=False) for key in ranked[room:][:_MOST_EXTRA_ROWS]
    ]
    summary.unlisted = len(ranked) - len(summary.rows) - len(summary.extra_rows)
    summary.last_lines = last_lines
    return summary


def _remarks(folder: Folder) -> list[str]:
    capped = [tally for tally in folder.patterns.tallies if tally.row == CEILING_ROW]
    counts = {
        "error": sum(tally.hidden for tally in capped if tally.line.level >= ERROR),
        "warning": sum(tally.hidden for tally in capped if tally.line.level == WARNING),
        "kept line": folder.capped_keeps,
    }
    remarks = [f"{plural(count, noun)} past the ceiling" for noun, count in counts.items() if count]
    if folder.ledger.muted_lines:
        remarks.append(f"{folder.ledger.muted_lines:,} muted")
    return remarks


def _last_number(tally: Tally) -> int:
    return tally.recent[-1].number


def _rank(tallies: list[Tally]) -> tuple[bool, bool, bool, int]:
    """What was never in sight comes first, then errors, then the user's own lines."""
    latest = tallies[-1]
    hidden = sum(tally.hidden for tally in tallies)
    return not latest.shown, latest.line.level >= ERROR, latest.line.kind is Kind.PLAIN, hidden


def _last_lines(members: dict[str, list[Tally]], rows: list[str]) -> list[str]:
    """The run's last hidden records, unless the rows already show them or their like."""
    candidates = []
    for key, tallies in members.items():
        for tally in tallies[-_LAST_LINES_AT_CEILING:]:
            line = tally.line
            is_listing = key == CEILING_ROW or (
                line.kind is Kind.PLAIN and (line.tabular or WILD in tally.words)
            )
            candidates += [(excerpt, key) for excerpt in tally.recent[0 if is_listing else -1 :]]
    candidates.sort(reverse=True)
    at_ceiling = candidates and candidates[0][1] == CEILING_ROW
    last = candidates[: _LAST_LINES_AT_CEILING if at_ceiling else _LAST_LINES]
    last = [(excerpt, key) for excerpt, key in last if last[0][0].number - excerpt.number < 12]
    in_rows = {members[key][-1].recent[-1].lines[0] for key in rows}
    is_table = len(last) > 1 and members[last[0][1]][-1].line.tabular
    if not is_table and all(excerpt.lines[0] in in_rows for excerpt, _ in last):
        return []
    texts = [_without_header(plain_text(excerpt.lines[0])) for excerpt, _ in reversed(last)]
    return [abbreviate(text, _WIDTH // 2) for text in textwrap.dedent("\n".join(texts)).split("\n")]


def _row(key: str, tallies: list[Tally], *, detailed: bool) -> Row:
    latest = tallies[-1]
    line = latest.line
    text = _headline(latest.recent[-1])
    lead = ""
    if key == CEILING_ROW:
        lead = "Past the ceiling. Last:"
    elif len(tallies) > 1:
        lead = f"{line.logger + ', ' if line.logger else ''}{len(tallies):,} patterns. Last:"
    if lead or len(text) > _WIDTH // 2:
        text = _without_header(text)
    text = abbreviate(text.strip(), _WIDTH)
    busiest = (
        heapq.nlargest(_MOST_PATTERNS, tallies, key=lambda tally: tally.hidden) if lead else []
    )
    samples = (
        [plain_text(sample) for sample in [*latest.samples, latest.latest]] if detailed else []
    )
    if len(samples) > 1 and (latest.count - 1) % latest.stride == 0:
        samples.pop()  # the latest line was sampled too
    return Row(
        key=key,
        count=sum(tally.hidden for tally in tallies),
        level=max(tally.line.level for tally in tallies),
        lead=lead,
        latest=_spans(text, samples),
        trend=trend_of(samples) if not lead else None,
        regex="" if key == CEILING_ROW else regex_for(tallies),
        patterns=[
            (t.hidden, abbreviate(pattern_of(t, t.recent[-1].lines[0]), 160))
            for t in busiest
            if detailed
        ],
        first=heapq.nsmallest(FIRST_KEPT, (e for tally in tallies for e in tally.first))
        if detailed
        else [],
        last=sorted(e for tally in tallies[-LAST_KEPT:] for e in tally.recent)[
            -LAST_KEPT if detailed else -1 :
        ],
    )


def _headline(excerpt: Excerpt) -> str:
    text = plain_text(excerpt.lines[0])
    if text.endswith((":", "{", "[", "(")) and len(excerpt.lines) > 1:
        return f"{text} {plain_text(excerpt.lines[1]).strip()}"
    return text or decode(excerpt.lines[0][:20]).strip() or "(blank line)"


def _without_header(text: str) -> str:
    return text[find_header(text[:1000]).end :] or text


def _spans(text: str, samples: list[str]) -> list[Span]:
    """Split `text` into fixed parts and the words and numbers that some sample lacks."""
    pieces = _PIECES.split(text)
    others = [set(_PIECES.findall(sample)) for sample in samples[:: max(1, len(samples) // 6)]]
    whole = all(len(sample) < _WIDTH for sample in samples)
    spans: list[Span] = []
    for place, piece in enumerate(pieces):
        varies = place % 2 == 1 and whole and any(piece not in other for other in others)
        if spans and spans[-1][1] == varies:
            spans[-1] = spans[-1][0] + piece, varies
        elif piece:
            spans.append((piece, varies))
    return spans
