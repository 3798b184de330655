"""The summary: what the counter widget says, before it is written as text or HTML."""

from __future__ import annotations

import enum
import heapq
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain, pairwise

from nbquiet.core.layout.summary_rows import CEILING_ROW, MOST_ROWS, WIDEST_ROW
from nbquiet.core.model.group import GroupState
from nbquiet.core.model.record import Record
from nbquiet.core.rules import Rule
from nbquiet.core.summarize.chart_series import Charts, Series
from nbquiet.core.summarize.hidden_records import (
    FIRST_KEPT,
    LAST_KEPT,
    Excerpt,
    HiddenGroup,
    HiddenRecords,
    excerpt_of,
    hidden_records,
)
from nbquiet.core.summarize.suggested_rules import RuleSuggester
from nbquiet.core.summarize.trend import Trend, trend_of
from nbquiet.recording.recording import Recording
from nbquiet.text.lines.headers import find_header
from nbquiet.text.lines.known_tools import DEBUG, ERROR, INFO, WARNING, Kind
from nbquiet.text.lines.origin import Origin
from nbquiet.text.mime_bundles import without_tags
from nbquiet.text.shortening import abbreviate
from nbquiet.text.terminal import plain_text
from nbquiet.text.word_boundaries import measurements

_MOST_EXTRA_ROWS = 24
_MOST_PATTERNS = 12
_LAST_LINES = 5
_MOST_PLACES = 3
_FEW_ROWS, _ONE_ROW, _LEAST_WIDTH = 2, 85, 30  # among more rows, each has a line of the screen
_BLOCK_GAP = " … "
_WORD = re.compile(r"\S+")
LEVEL_NAMES = {DEBUG: "debug", INFO: "info", WARNING: "warning", ERROR: "error"}

Span = tuple[str, bool]  # text, and whether it varies within the group


class State(enum.Enum):
    """Of the cell. Only a page can tell that it has lost contact."""

    UNKNOWN = ""
    RUNNING = "running"
    WAITING = "waiting for input"
    SILENT = "silent"
    LATE = "ended, but a thread is writing"
    FINISHED = "finished"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    CUT_OFF = "the kernel died"
    UNFINISHED = "unfinished"


@dataclass
class Row:
    key: str
    count: int  # of records, or of a block's turns
    records: int
    level: int
    lead: str  # names the groups of a row that has several
    latest: list[Span]
    trend: Trend | None
    series: list[Series]  # that its chart draws
    regex: str
    where: str  # its lines come from
    silence_code: str  # a line of Python that turns them off there
    patterns: list[tuple[int, str]]
    first: list[Excerpt]
    last: list[Excerpt]


@dataclass
class Summary:
    run_id: str
    lines: int
    size: int
    figures: str = ""  # the folded ones, in words
    rows: list[Row] = field(default_factory=list)
    extra_rows: list[Row] = field(default_factory=list)
    unlisted: int = 0  # rows beyond even the extra ones
    last_lines: list[str] = field(default_factory=list)  # that no row shows
    best_lines: list[str] = field(default_factory=list)  # of a search, where the screen lacks them
    remarks: list[str] = field(default_factory=list)  # further parts of the heading
    notices: list[str] = field(default_factory=list)
    state: State = State.UNKNOWN
    updated: str = ""  # a time of day, while the run is going
    home: str = ""  # where its log is, once the run has ended
    advice: str = ""  # how to read all its lines
    figures_advice: str = ""
    has_figures: bool = False  # The notebook holds the folded ones, so a script can show them.
    muted: int = 0  # lines
    rules: list[str] = field(default_factory=list)  # sentences on those that hid something

    @property
    def folds(self) -> bool:
        return bool(self.lines or self.figures)

    @property
    def facts(self) -> str:
        """The heading, but for its status."""
        counts = [f"{plural(self.lines, 'line')} folded", size_in_words(self.size)]
        figures = [f"{self.figures} folded"] * bool(self.figures)
        return " · ".join([*figures, *counts * bool(self.lines), *self.remarks])

    @property
    def notes(self) -> list[str]:
        return (
            self.rules if self.has_figures else [n for n in (self.figures_advice, *self.rules) if n]
        )

    @property
    def status(self) -> str:
        return f"{self.state.value} as of {self.updated}" if self.updated else self.state.value

    @property
    def heading(self) -> str:
        return " · ".join(filter(None, [self.facts, self.home, self.status])) if self.facts else ""

    @property
    def quotes(self) -> list[tuple[str, list[str]]]:
        """Lines that belong in sight, where the screen cannot have them."""
        pairs = ("Best", self.best_lines), ("Ends with", self.last_lines)
        return [pair for pair in pairs if pair[1]]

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


def summarize(recording: Recording, *, running: bool = False, with_charts: bool = True) -> Summary:
    """While a flood is `running`, its rows show where it is, and it has no ending yet."""
    journal, screen = recording.journal, recording.screen
    folds = hidden_records(
        recording.transcript, screen, with_ending=screen.is_past_ceiling or not running
    )
    summary = Summary(journal.id, folds.lines, folds.size, muted=folds.muted)
    summary.advice = advice_for(journal.id, on_disk=bool(journal.path))
    summary.rules = _on_rules(recording) if folds.muted else []
    summary.notices = recording.set_aside
    if folds.figures:
        is_bars = not recording.transcript.rich_outputs.is_past_ceiling
        summary.figures = plural(folds.figures, "progress bar" if is_bars else "output")
        if not is_bars:
            summary.figures_advice = (
                f"To see them, run %quiet show {journal.id} where the cell ran."
            )
    if journal.has_lost_outputs:
        summary.notices.append(f"Some displays can no longer be read back: {journal.problem}.")
    if lost := journal.lost:
        summary.notices.append(
            f"Lines {lost.start + 1:,} to {lost.stop:,} can no longer be read back: {journal.problem}."
        )
    elif journal.problem:
        summary.notices.append(f"Only this process holds the newest lines: {journal.problem}.")
    groups = recording.parser.patterns.groups
    rows, members = recording.rows(groups), defaultdict[str, list[HiddenGroup]](list)
    for fold in sorted(folds.by_group, key=lambda fold: fold.last_number):
        members[rows[fold.group.id]].append(fold)
    summary.remarks = _remarks(folds, members.get(CEILING_ROW, []))
    ranked = sorted(members, key=lambda key: _rank(members[key]), reverse=True)
    recent = heapq.nlargest(1, members, key=lambda key: members[key][-1].last_number)
    ranked = list(dict.fromkeys(recent + ranked))
    in_order = sorted(ranked[:MOST_ROWS], key=lambda key: min(f.group.id for f in members[key]))
    width = WIDEST_ROW if len(in_order) <= _FEW_ROWS else _ONE_ROW
    charts, suggester = Charts(groups if with_charts else []), RuleSuggester(recording.parser)
    summary.rows = [_row(key, members[key], width, charts) for key in in_order]
    listed = {fold.group for key in in_order for fold in members[key]}
    for row in summary.rows:  # a relative that has a row tells its story there
        own = [fold.group for fold in members[row.key]]
        row.trend = trend_of(charts.of(own, but=listed)) if row.series else None
        # A rule is made from all of a run's lines, so it could repeat what is erased or muted.
        if recording.cleared.lines:
            row.silence_code = "" if "message=" in row.silence_code else row.silence_code
        elif not folds.muted:
            row.regex = suggester.rule_for(own)
    summary.extra_rows = [
        _row(key, members[key], _ONE_ROW, None) for key in ranked[MOST_ROWS:][:_MOST_EXTRA_ROWS]
    ]
    summary.unlisted = len(ranked) - len(summary.rows) - len(summary.extra_rows)
    in_rows = {
        fold.last[-1] for key in in_order for fold in _headliners(key, members[key]) if fold.last
    }
    summary.last_lines = _last_lines(folds.ending, in_rows)
    if folds.lines:
        lines = (plain_text(excerpt_of(record).lines[0]) for record in folds.best)
        summary.best_lines = [abbreviate(_without_header(line), 2 * WIDEST_ROW) for line in lines]
    return summary


def advice_for(run_id: str, *, on_disk: bool) -> str:
    if on_disk:
        return f"To read all its lines, run nbquiet log {run_id} in a terminal where it ran."
    return f"To read all its lines, run %quiet show {run_id} in a cell, before the kernel stops."


def _on_rules(recording: Recording) -> list[str]:
    return list(dict.fromkeys(on_muting(rule) for rule in recording.mutes if rule.has_matched))


def on_muting(rule: Rule) -> str:
    if rule.is_setting:
        return f"A mute rule hides lines. To remove it, run: %quiet unmute {rule.pattern}"
    return f"A mute rule hides lines: --mute {rule.pattern}"


def _remarks(folds: HiddenRecords, past_ceiling: list[HiddenGroup]) -> list[str]:
    counts = {
        "error": sum(fold.records for fold in past_ceiling if fold.group.line.level >= ERROR),
        "warning": sum(fold.records for fold in past_ceiling if fold.group.line.level == WARNING),
        "kept line": folds.kept,
    }
    remarks = [f"{plural(count, noun)} past the ceiling" for noun, count in counts.items() if count]
    errors = f", with {plural(folds.muted_errors, 'error')}" * bool(folds.muted_errors)
    return remarks + [f"{folds.muted:,} muted{errors}"] * bool(folds.muted)


def _rank(folds: list[HiddenGroup]) -> tuple[bool, bool, int]:
    """Errors come first, then the user's own lines."""
    line = folds[-1].group.line
    return line.level >= ERROR, line.kind is Kind.PLAIN, sum(fold.records for fold in folds)


def _last_lines(ending: list[Record], in_rows: set[Record]) -> list[str]:
    """The flood's end where the screen cannot have it, unless the rows already show it."""
    last = ending[-_LAST_LINES:]
    if not last or in_rows.issuperset(last):
        return []
    lines = [line for record in last for line in excerpt_of(record).lines if line.strip()]
    texts = [_without_header(plain_text(line)) for line in lines[-_LAST_LINES:]]
    return [
        abbreviate(text, WIDEST_ROW // 2) for text in textwrap.dedent("\n".join(texts)).split("\n")
    ]


def _is_block(key: str, folds: list[HiddenGroup]) -> bool:
    return len(folds) > 1 and key.startswith("group")


def _headliners(key: str, folds: list[HiddenGroup]) -> list[HiddenGroup]:
    """The groups whose latest lines name a row: a block's first and most telling, or the latest."""
    if not _is_block(key, folds):
        return folds[-1:]
    first, *others = sorted(folds, key=lambda fold: fold.group.id)
    telling = max(others, key=lambda fold: (fold.group.line.has_measurement, fold.group.id))
    same_turn = [record for record in first.last if record.number < telling.last_number]
    return [first._replace(last=same_turn or first.last), telling]


def _row(key: str, folds: list[HiddenGroup], width: int, charts: Charts | None) -> Row:
    """A row that is given no `charts` has few details."""
    detailed = charts is not None
    headliners, is_block = _headliners(key, folds), _is_block(key, folds)
    groups, latest = [fold.group for fold in folds], headliners[-1].group
    texts = [
        _headline(fold.last[-1]) if fold.last else plain_text(fold.group.latest)
        for fold in headliners
    ]
    lead, logger = "", latest.line.logger
    if key == CEILING_ROW:
        lead = "Past the ceiling. Last:"
    elif folds[-1].last and folds[-1].last[-1].is_full_text:
        lead = "The whole text of:"
    elif len(folds) > 1 and not is_block:
        lead = f"{logger + ', ' if logger else ''}{len(folds):,} patterns. Last:"
    spans: list[Span] = []
    for fold, text in zip(headliners, texts, strict=True):
        room = max((width - len(lead)) // (1 if fold.group is latest else 3), _LEAST_WIDTH)
        if lead or len(text) > min(room, WIDEST_ROW // 2):
            text = _without_header(text)
        text = abbreviate(text.strip(), room)
        spans += [(_BLOCK_GAP, False)] * bool(spans) + _spans(text, _samples(fold.group) * detailed)
    busiest = heapq.nlargest(_MOST_PATTERNS * (len(folds) > 1), folds, key=lambda f: f.records)
    first = (record for fold in folds for record in fold.first)
    last = (record for fold in folds[-LAST_KEPT:] for record in fold.last)
    records = sum(fold.records for fold in folds)
    origins = [group.line.origin for group in groups if group.line.origin]
    series = charts.of(groups) if charts and key != CEILING_ROW else []
    return Row(
        key=key,
        count=headliners[0].records if is_block else records,
        records=records,
        level=max(group.line.level for group in groups),
        lead=lead,
        latest=spans,
        trend=None,
        series=series,
        regex="",
        where="; ".join(list(dict.fromkeys(origin.where for origin in origins))[:_MOST_PLACES]),
        silence_code=_silence_code(origins)
        if len(origins) == len(groups) and key != CEILING_ROW
        else "",
        patterns=[
            (fold.records, abbreviate(plain_text(fold.group.latest).strip(), 160))
            for fold in busiest
            if detailed
        ],
        first=list(map(excerpt_of, heapq.nsmallest(FIRST_KEPT * detailed, first, key=_number))),
        last=list(map(excerpt_of, sorted(last, key=_number)[-LAST_KEPT if detailed else -1 :])),
    )


def _silence_code(origins: list[Origin]) -> str:
    """One line that turns all of them off, if there is one."""
    codes = [origin.silence_code for origin in origins]
    statements = dict.fromkeys(
        part for silence_code in codes for part in silence_code.split("; ", 1)
    )
    return "; ".join(statements) if all(codes) and len(statements) <= _MOST_PLACES + 1 else ""


def _number(record: Record) -> int:
    return record.number


def _samples(group: GroupState) -> list[str]:
    lines = [group.first.line] if group.first else []
    return list(
        map(plain_text, [*lines, *(record.lines[0] for record in group.recent if record.lines)])
    )


def _headline(record: Record) -> str:
    excerpt = excerpt_of(record)
    text = plain_text(excerpt.lines[0])
    if record.output and "text/html" in record.output.content.get("data", ()):
        text = without_tags(text)
    if text.endswith((":", "{", "[", "(", "]")) and len(excerpt.lines) > 1:
        return f"{text} {plain_text(excerpt.lines[1]).strip()}"
    return text or "(blank line)"


def _without_header(text: str) -> str:
    return text[find_header(text[:1000]).end :] or text


def _spans(text: str, samples: list[str]) -> list[Span]:
    """Split `text` into fixed parts and the words and numbers that some sample lacks."""
    others = [set(_pieces(sample)) for sample in samples[:: max(1, len(samples) // 6)]]
    whole = all(len(sample) < WIDEST_ROW for sample in samples)
    spans: list[Span] = []
    for piece in _pieces(text):
        varies = whole and bool(piece.strip()) and any(piece not in other for other in others)
        if spans and spans[-1][1] == varies:
            spans[-1] = spans[-1][0] + piece, varies
        else:
            spans.append((piece, varies))
    return spans


def _pieces(text: str) -> list[str]:
    """The text, cut at blanks and around measurements, and so never inside a word."""
    edges = {0, len(text), *chain.from_iterable(measurements(text))}
    edges.update(chain.from_iterable(word.span() for word in _WORD.finditer(text)))
    return [text[start:stop] for start, stop in pairwise(sorted(edges))]
