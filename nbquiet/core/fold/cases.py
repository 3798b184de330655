"""What the whole cell says about each record: is it a table's row, news, in a flood, or in a block?"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from nbquiet.core.fold.figure_quota import FigureQuota
from nbquiet.core.fold.patterns import Group, Words
from nbquiet.core.fold.records import FEW, NO_TEXT, Key, Offset, Record, Standing
from nbquiet.core.fold.turns import Turns
from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.rules import SCREEN
from nbquiet.text.lines.known_tools import WARNING, Kind
from nbquiet.text.lines.line import LineForm

PROOF, _STRICT_PROOF = 110, 6  # So many rows of repeats are a flood. People read two screens.
_STRICT_FEW = 2
_DISTINCT_WEIGHT = 4  # A row of distinct text outweighs so many rows of repeats.
LONG_TABLE = 30  # In strict mode, a table of more rows than this is a flood.
_REPRINTS = 12  # Nobody compares more printings of one table than this.
_STEADY = 100  # After so many records with nothing new in them, anything new is a surprise.
_FIRST_VARIANTS = 3


NO_GROUP = Group([NO_TEXT], ())  # A record without lines is in this.
CEILING_ROW = "ceiling"
MOST_ROWS = 8
WIDEST_ROW = 220  # A row shows at most this many characters of its latest line.


class Counts(NamedTuple):
    """What is known of a cell beside its excerpt. Every line has been counted."""

    records: Mapping[Key, int]  # Each key heads so many records of this layout.
    above: Mapping[Key, int]  # And so many above it, where the user has answered a prompt.
    firsts: Mapping[Key, int]  # Each key's first record begins with the line of this number.
    start: Offset
    figures: FigureQuota
    odd: Mapping[int, Standing]  # The lines with these numbers hold an odd value.
    turns: Turns | None
    floods: Set[Key]  # These keys have flooded before a prompt, or in frame after frame.
    is_past_ceiling: bool  # The excerpt has let go of text that would show but for the ceiling.


@dataclass(eq=False)
class Table:
    """One printing of a table."""

    heading: Group | None
    rows: int = 0
    is_reprinted: bool = False
    is_overlong: bool = False


@dataclass(eq=False, slots=True)
class Case:
    """A record, and what is known about it."""

    record: Record
    group: Group
    count: int  # Its group has so many records.
    earlier: int  # So many of those come before it in the excerpt.
    missing: int  # The excerpt lacks so many lines just before it.
    standing: Standing | None  # It has one if it holds an odd value.
    is_distinct: bool = False  # It is no repeat of the others in its group.
    is_news: bool = False
    table: Table | None = None
    floods: bool = False

    @property
    def is_reprinted(self) -> bool:
        return self.table is not None and self.table.is_reprinted


def cases_of(excerpt: list[Record], counts: Counts, groups: Mapping[Key, Group]) -> list[Case]:
    sizes: Counter[Group] = Counter()
    for key, count in counts.records.items():
        sizes[groups[key]] += count
    cases, by_group, end = [], defaultdict[Group, list[Case]](list), counts.start.position
    for record in excerpt:
        group = groups.get(record.key, NO_GROUP)
        own, standing = by_group[group], counts.odd.get(record.number)
        own.append(Case(record, group, sizes[group], len(own), record.position - end, standing))
        cases.append(own[-1])
        end = record.end
    _note_new_messages(cases, counts.start.position)
    for group, own in by_group.items():
        if _is_distinct(group, sizes[group]):
            for case in own:
                case.is_distinct = True
        elif len(group.keys) > 1:
            variants = _new_variants(group, sizes[group], counts.firsts, own[-1].record.number)
            numbers = {counts.firsts[key] for key in variants}
            for case in own:
                case.is_news |= case.record.number in numbers
        if len(own) > 1 and group.line.logger != "traceback":
            _note_details(own)
    _note_tables(cases, is_past_ceiling=counts.is_past_ceiling)
    flooding = _flooding(cases) | {groups[key] for key in counts.floods if key in groups}
    for case in cases:
        case.floods = _floods(case, flooding)
    return cases


def _is_distinct(group: Group, count: int) -> bool:
    """A library's messages of one form are repeats once they would fill a screen, and errors always."""
    if group.line.logger == "traceback" or not group.has_distinct_lines:
        return False
    return group.line.kind is Kind.PLAIN or count <= SCREEN or group.keys[0].is_catch_all


def _note_new_messages(cases: list[Case], start: int) -> None:
    """Even a library's new message is news if it alarms, or if nothing has been new for long."""
    for case in cases:
        record = case.record
        if record.length and not case.earlier:
            case.is_news = bool(record.head.alarms) or record.position - start > _STEADY
            start = record.position


def _new_variants(group: Group, count: int, firsts: Mapping[Key, int], last: int) -> Iterator[Key]:
    """The keys whose first lines said something new in a group. Its last line has the number `last`."""
    first, *later = sorted(group.keys, key=lambda key: firsts[key])
    words, alarms = set(first.line.words), set(first.line.alarm_marks)
    changed_at, variants = firsts[first], 0
    lines_a_record = (last - changed_at + 1) / max(count, 1)
    for key in later:
        line = key.line
        is_news = key in group.variants or not line.alarm_marks <= alarms
        alarms |= line.alarm_marks
        if not words.issuperset(line.words):
            words.update(line.words)
            variants += 1
            unchanged, changed_at = (firsts[key] - changed_at) / lines_a_record, firsts[key]
            # The more a group has varied, the longer it must have been steady.
            is_news |= unchanged > min(10 * variants, _STEADY) + 5 * variants
            # One place in the code may warn of several things.
            is_news |= line.level >= WARNING and bool(line.template) and variants < _FIRST_VARIANTS
        if is_news:
            yield key


def _note_details(cases: list[Case]) -> None:
    """A further line that is new to its group makes a record more than a repeat."""
    alarms, said, changes = set(cases[0].record.head.alarm_marks), set[Words](), 0
    for case in (each for each in cases if each.record.details):
        record, is_changed = case.record, False
        for key, matters in record.details.items():
            line = key.line
            case.is_news |= bool(case.earlier) and not line.alarm_marks <= alarms
            # A line of dashes may be the top of what follows, unless the group has always had it.
            is_late = case.earlier >= (FEW if line.form is LineForm.RULE else 1)
            is_changed |= matters and is_late and (line.words not in said or key.is_catch_all)
            alarms |= line.alarm_marks
            said.add(line.words)
        if is_changed:
            changes += 1
            case.is_distinct |= record.is_own
            case.is_news |= record.head.level >= WARNING and changes <= _FIRST_VARIANTS


def _note_tables(cases: list[Case], *, is_past_ceiling: bool) -> None:
    """Tell each row of a table which printing it is in."""
    printings: dict[Group | None, list[Table]] = defaultdict(list)
    table: Table | None = None
    for at, case in enumerate(cases):
        record, head = case.record, case.record.head
        if record.stream == DISPLAY or not record.is_own or not head.tabular:
            table = None
            if record.stream == DISPLAY and head.is_boxed:  # A display is a whole printing.
                case.table = Table(case.group)
                printings[case.group].append(case.table)
            continue
        # Below the ceiling, only a flood lacks lines.
        is_thinned = bool(case.missing) and not is_past_ceiling
        if table and (case.missing or _begins_again(table, cases[at - 1], case, printings)):
            table.is_overlong |= is_thinned
            table = None
        elif not (table or head.starts_table):
            continue
        if table is None:
            table = Table(case.group if head.is_heading or head.is_in_box else None)
            table.is_overlong = is_thinned
            printings[table.heading].append(table)
        case.table = table
        table.rows += 1
        table.is_overlong |= record.strict and table.rows > LONG_TABLE and case.count > FEW
    last = {case.group: case for case in cases}
    for heading, tables in printings.items():
        # The excerpt lacks as large a share of the printings as of the heading's records.
        share = (last[heading].earlier + 1) / max(last[heading].count, 1) if heading else math.inf
        for table in tables:
            table.is_reprinted = len(tables) > _REPRINTS * share


def _begins_again(
    table: Table, before: Case, case: Case, printings: Mapping[Group | None, list[Table]]
) -> bool:
    """A box may have several headings inside it, so it begins again only with its own first row."""
    is_first_row = case.group is table.heading and before.group is not case.group
    if case.record.head.is_in_box and table.heading and len(printings[table.heading]) > 1:
        return is_first_row
    return is_first_row or (case.record.head.is_heading and case.earlier > 0)


def _flooding(cases: list[Case]) -> set[Group]:
    """The groups that repeat in a stretch of the same few messages.

    Repeats add their rows to the evidence, and distinct text takes from it. Once it is a proof,
    every group that repeats in the stretch floods, there and wherever else it stands.
    """
    found, stretch, evidence = set[Group](), set[Group](), 0
    pending: Counter[Group] = Counter()  # These rows count once their group proves to repeat.
    for case in cases:
        record, group = case.record, case.group
        if record.is_full_text or (record.output and record.output.is_done):
            continue
        proof, few = (_STRICT_PROOF, _STRICT_FEW) if record.strict else (PROOF, FEW)
        rows = record.rows + bool(record.output)  # An output has margins.
        evidence = min(evidence + case.missing, proof)
        if record.is_own and not _floods(case, found):
            is_text = case.table or case.is_distinct or record.head.is_data or not record.length
            if is_text or not case.earlier:
                evidence = max(0, evidence - _DISTINCT_WEIGHT * rows)
                stretch = stretch if evidence else set()
            if is_text:
                continue
        pending[group] += rows
        if case.earlier >= few or (case.missing and case.count > few):
            evidence = min(evidence + pending.pop(group), proof)
            stretch.add(group)
            if evidence == proof:
                found |= stretch
                stretch = set()
    return found


def _floods(case: Case, flooding: Set[Group]) -> bool:
    """Whether one of the user's own records is part of a flood."""
    record = case.record
    if record.asked_for:
        return False
    if case.table:
        return case.table.is_overlong or case.table.is_reprinted
    return case.group in flooding and not (case.is_distinct or record.head.is_data)


def blocks_in(cases: list[Case]) -> dict[Group, Group]:
    """For each group that continues a *block*, the group that it follows.

    The two are about equally frequent, and the one has followed the other at first and most of
    the time.
    """
    first: dict[Group, tuple[Case, Case]] = {}
    followed: Counter[Group] = Counter()
    for before, case in pairwise(cases):
        if case.count > FEW and not case.missing:
            if not case.earlier:
                first[case.group] = before, case
            if pair := first.get(case.group):
                followed[case.group] += 1 if before.group is pair[0].group else -1
    return {
        group: before.group
        for group, (before, case) in first.items()
        if followed[group] > 0
        and before.record.length
        and before.record.is_own
        and case.record.is_own
        and group.line.may_share_row(before.group.line)
        and abs(before.count - case.count) <= 1 + case.count // 20
    }


def row_of(group: Group, blocks: Mapping[Group, Group], *, is_cut_off: bool = False) -> str:
    """The key of a group's row. Distinct text `is_cut_off` by the ceiling, or to fit a screen."""
    if group.line.kind in (Kind.CHATTER, Kind.INFO):
        return f"logger {group.line.level} {group.line.source}"
    if is_cut_off:
        return CEILING_ROW
    while group in blocks:
        group = blocks[group]
    return f"group {group.id}"
