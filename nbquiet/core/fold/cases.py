"""What the whole cell says about each record: is it a table's row, news, in a flood, or in a block?"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from nbquiet.core.fold.figure_quota import FigureQuota
from nbquiet.core.fold.patterns import Group, Words
from nbquiet.core.fold.records import FEW, NO_TEXT, Key, Offset, Record, Standing
from nbquiet.core.fold.surprise import MOST_ODD, odd_details, odd_keys
from nbquiet.core.fold.turns import Turns
from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.rules import SCREEN, Rules
from nbquiet.text.lines.known_tools import ERROR, WARNING, Kind
from nbquiet.text.lines.line import LineForm
from nbquiet.text.numbers.fields import form_of
from nbquiet.text.numbers.finding import floats_in
from nbquiet.text.numbers.reader import kept_step
from nbquiet.text.terminal import plain_text

# Repeats are a flood from `fold_after` rows, or from these: if they say little, under `%%quiet`,
# where shown lines can never be taken back, and if they have a step and a metric.
_SAYING_LITTLE, _STRICT_PROOF, _WITHOUT_REDRAW, _TRAINING = 12, 6, 30, 65
_STRICT_FEW = 2
_DISTINCT_WEIGHT = 4  # A row of distinct text outweighs so many rows of repeats.
LONG_TABLE = 30  # In strict mode, a table of more rows than this is a flood.
_REPRINTS = 12  # Nobody compares more printings of one table than this.
_STEADY = (
    20  # After so many lines with nothing new in them, a message that comes once is a surprise.
)
_PROBLEM_ROWS = 20  # Further wordings of errors and warnings may take so many rows.
_FIRST_VARIANTS = 3  # Of more wordings than could fit there, only so many show.

NO_GROUP = Group([NO_TEXT], ())  # A record without lines is in this.
CEILING_ROW = "ceiling"
MOST_ROWS = 8
WIDEST_ROW = 220  # A row shows at most this many characters of its latest line.


class Counts(NamedTuple):
    """What is known of a cell beside its excerpt. Every line has been counted."""

    records: Mapping[Key, int]  # Each key heads so many records of this layout.
    above: Mapping[Key, int]  # And so many above it, where the user has answered a prompt.
    details: Mapping[Key, int]  # And so many of its lines have continued a record.
    start: Offset
    figures: FigureQuota
    odd: Mapping[int, Standing]  # The lines with these numbers hold an odd value.
    turns: Turns | None
    floods: Set[Key]  # These keys have flooded before a prompt, or in frame after frame.
    is_past_ceiling: bool  # The excerpt has let go of text that would show but for the ceiling.
    may_redraw: bool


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
    standing: Standing | None = None  # It has one if it holds an odd value.
    is_distinct: bool = False  # It is no repeat of the others in its group.
    is_news: bool = False
    table: Table | None = None
    floods: bool = False

    @property
    def is_reprinted(self) -> bool:
        return self.table is not None and self.table.is_reprinted


def cases_of(
    excerpt: list[Record], counts: Counts, groups: Mapping[Key, Group], rules: Rules
) -> list[Case]:
    sizes: Counter[Group] = Counter()
    for key, count in counts.records.items():
        sizes[groups[key]] += count
    cases = []
    by_group = defaultdict[Group, list[Case]](list)
    end = counts.start.position
    for record in excerpt:
        group = groups.get(record.key, NO_GROUP)
        own = by_group[group]
        own.append(Case(record, group, sizes[group], len(own), record.position - end))
        cases.append(own[-1])
        end = record.end
    for number, standing in counts.odd.items():
        at = bisect_right(cases, number, key=lambda case: case.record.number) - 1
        # The further lines of a record are compared only if its group keeps coming.
        lines = cases[at].record.length if at >= 0 and cases[at].count > FEW else 1
        if at >= 0 and number < cases[at].record.number + lines:
            cases[at].standing = max(standing, cases[at].standing or standing)
    _note_new_messages(cases, counts.start.position)
    _note_kept_steps(cases)
    for group, own in by_group.items():
        if _is_distinct(group, sizes[group]):
            for case in own:
                case.is_distinct = True
        if len(own) > 1 and group is not NO_GROUP and not group.line.is_bar:
            _note_odd_words(own, counts)
    _note_wordings([own for group, own in by_group.items() if group.line.is_problem])
    _note_tables(cases, is_past_ceiling=counts.is_past_ceiling)
    flooding = _all_flooding(cases, counts, rules)
    flooding.update(groups[key] for key in counts.floods if key in groups)
    for case in cases:
        case.floods = _floods(case, flooding)
    return cases


def _is_distinct(group: Group, count: int) -> bool:
    """A library's messages of one form are repeats once they would fill a screen, and errors always."""
    line = group.line
    if line.logger == "traceback" or not group.has_distinct_lines:
        return False
    return (
        (line.is_the_users and not line.is_problem) or count <= SCREEN or group.keys[0].is_catch_all
    )


def _note_new_messages(cases: list[Case], start: int) -> None:
    """A rare message is news if nothing has been new for a while, and any if it reports a problem."""
    for case in cases:
        record = case.record
        if record.length and not (case.earlier or record.key.is_catch_all):
            is_steady = record.position - start > _STEADY * min(case.count, FEW)
            is_alarm = record.head.is_problem if record.is_own else bool(record.head.alarms)
            case.is_news, start = is_alarm or is_steady, record.position


def _note_kept_steps(cases: list[Case]) -> None:
    """Where a line names the epoch that was restored, that epoch's line is as good as news."""
    for at, case in enumerate(cases):
        if (
            case.count <= FEW
            and case.record.length
            and kept_step(case.record.head.text) is not None
        ):
            kept = kept_step(plain_text(case.record.lines[0]))
            earlier = (each for each in reversed(cases[:at]) if _step_of(each) == kept)
            for each in islice(earlier, 1):
                # It shows with its block. Where room is short, the line that names it comes first.
                case.standing, each.standing = Standing.WORST, Standing.ODD


def _step_of(case: Case) -> float | None:
    if not (case.count > FEW and case.record.length and case.record.key.numbers.steps):
        return None
    text = plain_text(case.record.lines[0])
    return next(iter(floats_in([text[each.span] for each in form_of(text).steps[:1]])), None)


def _note_odd_words(cases: list[Case], counts: Counts) -> None:
    """Look at the words of one group's records, and of their further lines."""
    group, further = cases[0].group, {key for case in cases for key in case.record.details}
    odd = {key: counts.records[key] for key in odd_keys(group.keys, counts.records)}
    if group.line.logger != "traceback":
        odd |= {key: counts.details[key] for key in odd_details(further, counts.details)}
    is_all_shown = sum(odd.values()) <= max(FEW, len(odd))
    seen = set[Key]()
    said = set[Words]()
    alarms = set[object]()
    changes = 0
    for case in cases:
        record, is_changed = case.record, False
        details = record.details if group.line.logger != "traceback" else {}
        for key in (record.key, *details):
            if key in seen and not (key.is_catch_all or (key in odd and is_all_shown)):
                continue
            line = key.line
            is_odd = key in odd or key in group.variants or not line.alarm_marks <= alarms
            case.is_news |= is_odd and bool(case.earlier) and not case.is_distinct
            # A line of dashes may be the top of what follows, unless the group has always had it.
            is_late = case.earlier >= (FEW if line.form is LineForm.RULE else 1)
            is_changed |= (
                details.get(key, False) and is_late and (line.words not in said or key.is_catch_all)
            )
            seen.add(key)
            said.add(line.words)
            alarms |= line.alarm_marks
        if is_changed:
            changes += 1
            case.is_distinct |= record.is_own
            case.is_news |= record.head.level >= WARNING and changes <= _FIRST_VARIANTS


def _note_wordings(problems: list[list[Case]]) -> None:
    """Each wording of an error or a warning is news while they fit, and errors come first."""
    rows = _PROBLEM_ROWS
    for cases in sorted(problems, key=lambda own: WARNING <= own[0].record.head.level < ERROR):
        # Among a few errors even a number tells two apart, as a status does.
        first = cases[0].record
        is_exact = cases[0].count <= MOST_ODD and first.failure and first.head.logger != "traceback"
        wordings = {
            x.record.lines[0][x.record.head.start :] if is_exact else x.record.head.words: x
            for x in reversed(cases)
        }
        later = sorted(wordings.values(), key=lambda case: case.earlier)[1:]
        is_free_text = len({key.words for key in cases[0].group.keys}) > _PROBLEM_ROWS
        for case in later[: _FIRST_VARIANTS - 1] if is_free_text else later:
            if case.record.rows <= rows:
                case.is_news, rows = True, rows - case.record.rows


def _note_tables(cases: list[Case], *, is_past_ceiling: bool) -> None:
    """Tell each row of a table which printing it is in."""
    printings: dict[Group | None, list[Table]] = defaultdict(list)
    table: Table | None = None
    for at, case in enumerate(cases):
        record, head = case.record, case.record.head
        if record.stream == DISPLAY or not record.is_own or not head.tabular:
            table = None
            # A display is a whole printing.
            if record.stream == DISPLAY and head.has_box_character:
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
    for case in cases:
        if case.table and case.table.rows == 1 and not case.table.heading:
            case.table = None  # A lone row among other lines is a line like those.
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


def _all_flooding(cases: list[Case], counts: Counts, rules: Rules) -> set[Group]:
    """The less that repeats say, the sooner they are a flood."""
    proof = rules.fold_after if counts.may_redraw else min(rules.fold_after, _WITHOUT_REDRAW)
    found, soon = _flooding(cases, proof), min(proof, _SAYING_LITTLE)
    others = [case for case in cases if case.record.is_own]
    if any(case.count > FEW and case.group not in found for case in others):
        is_raised = rules.fold_after > Rules.fold_after  # The user wants to see more of a loop.
        training = set() if is_raised else _flooding(cases, min(proof, _TRAINING))
        found |= training if _is_training(training) else set()
        printed = (case for case in others if case.record.key.is_noise)
        texts = Counter(group for group, _ in {(x.group, tuple(x.record.lines)) for x in others})
        found |= _flooding(printed, soon)
        for are_identical, run in groupby(others, lambda case: texts[case.group] == 1):
            found |= _flooding(run, soon) if are_identical else set()
    return found


def _is_training(groups: set[Group]) -> bool:
    forms = [group.keys[0].numbers for group in groups]
    return any(form.metrics for form in forms) and any(form.steps for form in forms)


def _flooding(cases: Iterable[Case], proof: int) -> set[Group]:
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
        needed, few = (min(proof, _STRICT_PROOF), _STRICT_FEW) if record.strict else (proof, FEW)
        rows = record.rows + bool(record.output)  # An output has margins.
        evidence = min(evidence + case.missing, needed)
        if record.is_own and not _floods(case, found):
            is_text = case.table or case.is_distinct or record.head.is_data or not record.length
            if is_text or not case.earlier:
                evidence = max(0, evidence - _DISTINCT_WEIGHT * rows)
                stretch = stretch if evidence else set()
            if is_text:
                continue
        pending[group] += rows
        if case.earlier >= few or (case.missing and case.count > few):
            evidence = min(evidence + pending.pop(group), needed)
            stretch.add(group)
            if evidence == needed:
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
    """For each group that continues a *block*, the block's first group.

    It mostly follows one of the block's groups, and comes at most once in a turn. It comes in most turns,
    together with those that begin as it does: an epoch's loss `improved` or `did not improve`.
    """
    counts = {case.group: case.count for case in cases}  # They stand in order of appearance.
    order = {group: at for at, group in enumerate(counts)}
    follows: dict[Group, Counter[Group]] = defaultdict(Counter)
    for before, case in pairwise(cases):
        if case.count > FEW and case.record.is_own and before.record.length and not case.missing:
            follows[case.group][before.group] += 1
    leaders = {}
    for group in sorted(follows, key=order.__getitem__):
        if earlier := [x for x, _ in follows[group].most_common() if order[x] < order[group]]:
            leaders[group] = earlier[0]
    blocks: dict[Group, Group] = {}
    for group, leader in leaders.items():
        head = blocks.get(leader, leader)
        members = {each for each, above in leaders.items() if blocks.get(above, above) is head}
        alike = sum(counts[each] for each in members if each.words[:3] == group.words[:3])
        after_them = sum(follows[group][each] for each in {head, *members} - {group})
        is_due = counts[group] <= counts[head] * 1.05 + 1 and 2 * alike > counts[head]
        if (
            2 * after_them > follows[group].total()
            and is_due
            and group.line.may_share_row(head.line)
        ):
            blocks[group] = head
    return blocks


def row_of(group: Group, blocks: Mapping[Group, Group], *, is_cut_off: bool = False) -> str:
    """The key of a group's row. Distinct text `is_cut_off` by the ceiling, or to fit a screen."""
    if group.line.kind in (Kind.CHATTER, Kind.INFO):
        return f"logger {group.line.level} {group.line.source}"
    if is_cut_off:
        return CEILING_ROW
    return f"group {blocks.get(group, group).id}"
