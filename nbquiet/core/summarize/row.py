"""Finds what is hidden from a screen, group by group, and builds one row of the summary from that."""

from __future__ import annotations

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from nbquiet.core.fold.cases import CEILING_ROW, WIDEST_ROW
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.patterns import Group
from nbquiet.core.fold.records import Record
from nbquiet.core.log.log import Log
from nbquiet.core.summary import Excerpt, Row
from nbquiet.text.lines.headers import find_header
from nbquiet.text.mime_bundles import without_tags
from nbquiet.text.shortening import abbreviate, clip, first_words, plural
from nbquiet.text.terminal import decode, plain_text

FIRST_KEPT, LAST_KEPT = 2, 2
_EXCERPT_LINES = 6
_MOST_PATTERNS, _MOST_PLACES = 12, 3
_LEAST_WIDTH, _LONGEST_LATEST = 30, 600
_BLOCK_GAP = " … "
_LONG_RULE = re.compile(r"([-=*#~─━═])\1{9,}(?= |$)")
_WORD = re.compile(r"[^ ]+| +")


class HiddenGroup(NamedTuple):
    """One group's hidden records."""

    group: Group
    records: int
    first: list[Record]
    last: list[Record]
    examples: list[Record]  # Some of these may show.

    @property
    def last_number(self) -> int:
        return self.last[-1].number if self.last else 0


def hidden_groups(log: Log, layout: Layout, shown: list[Record]) -> list[HiddenGroup]:
    """In the order of their last records. The `shown` records are on screen, whole."""
    counts: Counter[Group] = Counter()
    for key, count in layout.counts.items():
        counts[layout.groups[key]] += count
    counts.subtract(layout.groups[record.key] for record in shown if record.key in layout.groups)
    records, orders = defaultdict(list), {record.order for record in shown}
    for record in [*log.records_above(), *(case.record for case in layout.cases)]:
        if record.written:
            records[layout.groups[record.key]].append(record)
    found = []
    for group, count in counts.items():
        hidden = [record for record in records[group] if record.order not in orders]
        if count > 0:
            examples = records[group][:1] + records[group][-_EXCERPT_LINES:]
            found.append(
                HiddenGroup(group, count, hidden[:FIRST_KEPT], hidden[-LAST_KEPT:], examples)
            )
    return sorted(found, key=lambda each: each.last_number)


def lines_of_excerpt(record: Record) -> list[bytes]:
    lines = [data for _, data in record.parts()] or [b""]
    if record.head.logger == "traceback":  # A traceback's last line names it.
        lines = [lines[-1], *lines[-_EXCERPT_LINES:-1]]
    return lines[:_EXCERPT_LINES]


def row_for(key: str, members: list[HiddenGroup], width: int, *, is_detailed: bool) -> Row:
    groups, named = [each.group for each in members], headliners(key, members)
    records, lead = sum(each.records for each in members), _lead(key, members, named[-1].group)
    origins = [group.line.origin for group in groups if group.line.origin]
    writers = [*origins, *(group.line.printer for group in groups if group.line.printer)]
    first = sorted((r for each in members for r in each.first), key=attrgetter("number"))
    last = sorted((r for each in members[-LAST_KEPT:] for r in each.last), key=attrgetter("number"))
    listed = members if is_detailed and len(members) > 1 else []
    return Row(
        key=key,
        count=named[0].records if _is_block(key, members) else records,
        records=records,
        level=(min if any(g.keys[0].is_catch_all for g in groups) else max)(
            g.line.level for g in groups
        ),
        lead=lead,
        latest=tuple(_latest(named, lead, width, marks_changes=is_detailed and key != CEILING_ROW)),
        where="; ".join(list(dict.fromkeys(each.where for each in writers))[:_MOST_PLACES]),
        patterns=tuple(
            (each.records, abbreviate(_latest_line(each).strip(), 160))
            for each in heapq.nlargest(_MOST_PATTERNS, listed, key=attrgetter("records"))
        ),
        first=tuple(map(_excerpt, first[: FIRST_KEPT if is_detailed else 0])),
        last=tuple(map(_excerpt, last[-LAST_KEPT if is_detailed else -1 :])),
    )


def headliners(key: str, members: list[HiddenGroup]) -> list[HiddenGroup]:
    """The groups whose latest lines name a row: a block's first and most telling, or the latest."""
    if not _is_block(key, members):
        return members[-1:]
    first, *others = sorted(members, key=lambda each: each.group.id)
    telling = max(others, key=lambda each: (each.group.line.has_measurement, each.group.id))
    same_turn = [record for record in first.last if record.number < telling.last_number]
    return [first._replace(last=same_turn or first.last), telling]


def without_header(text: str) -> str:
    return text[find_header(text[:1000]).end :] or text


def _is_block(key: str, members: list[HiddenGroup]) -> bool:
    return len(members) > 1 and key.startswith("group")


def _lead(key: str, members: list[HiddenGroup], latest: Group) -> str:
    if key == CEILING_ROW:
        return "Past the limit. Last:"
    if members[-1].last and members[-1].last[-1].is_full_text:
        return f"Click for all {plural(members[-1].last[-1].length, 'line')} of:"
    if len(members) == 1 or _is_block(key, members):
        return ""
    return ", ".join(filter(None, [latest.line.logger, f"{len(members):,} patterns. Last:"]))


def _latest(
    named: list[HiddenGroup], lead: str, width: int, *, marks_changes: bool
) -> Iterator[tuple[str, bool]]:
    for each in named:
        text = _headline(each.last[-1]) if each.last else _latest_line(each)
        room = max((width - len(lead)) // (1 if each is named[-1] else 3), _LEAST_WIDTH)
        if lead or len(text) > min(room, WIDEST_ROW // 2):
            text = without_header(text)
        if each is not named[0]:
            yield _BLOCK_GAP, False
        # Like items can be counted only in a line of which no part is left out.
        is_whole = all(x.written <= x.size or x.frames for x in each.last[-1:])
        yield from _spans(
            (abbreviate if is_whole else clip)(text.strip(), room),
            [plain_text(x.lines[0]) for x in each.examples] if marks_changes else [],
        )


def _excerpt(record: Record) -> Excerpt:
    return Excerpt(record.number, tuple(map(decode, lines_of_excerpt(record))))


def _latest_line(hidden: HiddenGroup) -> str:
    """A group's example may be muted or erased, so only a record can speak for it."""
    lines = (lines_of_excerpt(record)[0] for record in hidden.examples[-1:])
    return plain_text(first_words(next(lines, b""), _LONGEST_LATEST))


def _headline(record: Record) -> str:
    lines = lines_of_excerpt(record)
    text = next(
        (x for x in map(plain_text, lines) if any(map(str.isalnum, x))), plain_text(lines[0])
    )
    text = _LONG_RULE.sub(r"\1\1\1", text) if len(text) > _LEAST_WIDTH else text
    if record.output and "text/html" in record.output.data:
        text = without_tags(text)
    if text.endswith((":", "{", "[", "(", "]")) and len(lines) > 1:
        return f"{text} {plain_text(lines[1]).strip()}"
    return text or "(blank line)"


def _spans(text: str, samples: list[str]) -> list[tuple[str, bool]]:
    """Split `text` into fixed parts, and the words and numbers that some sample lacks."""
    others = [set(_pieces(sample)) for sample in samples[:: max(1, len(samples) // 6)]]
    whole = all(len(sample) < WIDEST_ROW for sample in samples)
    spans: list[tuple[str, bool]] = []
    for piece in _pieces(text):
        varies = whole and bool(piece.strip()) and any(piece not in other for other in others)
        if spans and spans[-1][1] == varies:
            spans[-1] = spans[-1][0] + piece, varies
        else:
            spans.append((piece, varies))
    return spans


def _pieces(text: str) -> list[str]:
    """The text, cut only at blanks, since markup inside a word would hide it from `sed`."""
    return _WORD.findall(text)
