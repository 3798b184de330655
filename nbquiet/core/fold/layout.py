"""`fold` says what the reader should see, given what a cell has written so far.

1. Fold only when it pays. In auto mode a summary must save ten rows or 10 KB.
2. Only a flood folds: the same few messages again and again, or a library's chatter.
3. A flood keeps its start, its end and its news in sight, as ordinary text, in order.
4. A shown line keeps its context: its block, what its colon introduces, the figure it captions.
5. No hole is unmarked. Library noise from between the user's lines needs only the summary.
6. What recurs by the turn is outlined, and in strict mode all text fits a screen.
7. Past the ceiling the start and the end stay, with new warnings and errors. Figures have their own.

`keep` and `mute` come before all of these but the ceiling.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

from nbquiet.core.fold import fitting
from nbquiet.core.fold.cases import LONG_TABLE, Case, Counts, blocks_in, cases_of, row_of
from nbquiet.core.fold.context import WORTHWHILE, ShortForm
from nbquiet.core.fold.patterns import Group, groups_of
from nbquiet.core.fold.reasons import FOLDED, HIDING, Reason, reason_if_nothing_floods, reasons_for
from nbquiet.core.fold.records import FEW, Key, Record
from nbquiet.core.fold.selection import Entry, Selection, rows_with_marks
from nbquiet.core.fold.turns import Turns
from nbquiet.core.rules import SCREEN, Rules
from nbquiet.text.lines.value_masking import ZEROS
from nbquiet.text.terminal import plain_text

_LEAST_SHARE = 5  # One row in so many must fold, or else a long cell is distinct text.
_LEAST_SUMMARY = 6  # A summary needs so many rows of a screen.
_DISTINCT_ROWS = 600  # Auto mode leaves so many rows of distinct turns alone.
_MOST_AMONG_FIGURES = 20  # So many records of distinct text may stay among folded figures.


@dataclass(frozen=True)
class Layout:
    entries: list[Entry] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    groups: Mapping[Key, Group] = field(default_factory=dict)
    counts: Mapping[Key, int] = field(default_factory=dict)  # These include those above a prompt.
    blocks: Mapping[Group, Group] = field(default_factory=dict)
    unfitted: Set[int] = frozenset()  # These cases would show if there were room for all.
    folds: bool = False  # A flood folds, and not only what a rule or the ceiling on bars hides.
    past_ceiling: bool = False  # The text is past its ceiling.
    figures_past_ceiling: bool = False
    is_fitted: bool = False  # Distinct text folds too, so that the cell fits a screen.
    turns: Turns | None = None  # The summary outlines these.
    summary_rows: int = SCREEN  # The summary has room for so many rows.

    @property
    def hides(self) -> bool:
        return self.folds or len(self.entries) < len(self.cases)

    @property
    def keeps_only_ends(self) -> bool:
        return self.past_ceiling or self.is_fitted

    @cached_property
    def folding(self) -> Set[Key]:
        """The keys whose further lines would most likely fold, even if there were room for all."""
        hidden, text = set[Key](), set[Key]()
        for at, case in enumerate(self.cases if self.folds else ()):
            record = case.record
            if at not in self.unfitted:
                hidden.update([record.key], record.details)
            elif record.is_own and not case.floods and (case.table or record.head.is_data):
                text.add(record.key)
        return hidden - text

    def row_of(self, group: Group, *, is_cut_off: bool) -> str:
        """The key of a group's row. Where text `is_cut_off`, all distinct text shares one."""
        is_rare = sum(self.counts.get(key, 0) for key in group.keys) <= FEW
        is_cut_off &= is_rare or group.has_distinct_lines
        return row_of(group, self.blocks, is_cut_off=is_cut_off)


def fold(excerpt: list[Record], counts: Counts, rules: Rules) -> Layout:
    """It changes none of its arguments, and takes time in proportion to the excerpt."""
    totals = Counter(counts.records)
    totals.update(counts.above)
    groups = groups_of(totals)
    cases = cases_of(excerpt, counts, groups, rules)
    reasons, blocks = reasons_for(cases, counts, rules), blocks_in(cases)
    selection = Selection(cases, counts, rules)
    short_form = ShortForm(selection, reasons, blocks)
    short_form.fill()
    if counts.figures.is_past_ceiling:
        _drop_captions(selection)

    must_fold = counts.figures.is_past_ceiling or any(case.missing for case in cases)
    whole = [] if must_fold else _unfolded(cases, counts)
    folds = must_fold or _pays(short_form, selection, reasons, whole)
    entries = selection.entries if folds else whole
    past_ceiling = counts.is_past_ceiling or _exceeds_ceiling(entries, rules)
    layout = Layout(entries, cases, groups, totals, blocks, set(selection.shown), folds)
    layout = replace(layout, figures_past_ceiling=counts.figures.is_past_ceiling)

    if budget := _budget_for(layout, counts.turns, rules, past_ceiling=past_ceiling):
        is_fitted = budget is not fitting.CEILING
        turns = counts.turns if is_fitted and not rules.most_rows else None
        short = fitting.fitted(selection, budget, turns)
        if past_ceiling or len(short) != len(entries) or _text_rows(short) < _text_rows(entries):
            layout = replace(layout, entries=short, folds=True, past_ceiling=past_ceiling)
            layout = replace(layout, is_fitted=is_fitted, turns=turns)
    if not layout.folds:
        return layout
    most = SCREEN if must_fold else min(SCREEN, _text_rows(whole))
    rows = most - _text_rows(layout.entries)
    return replace(
        layout, summary_rows=_LEAST_SUMMARY + rules.most_rows // 4 if rules.most_rows else rows
    )


def _unfolded(cases: list[Case], counts: Counts) -> list[Entry]:
    """What shows if no flood folds."""
    records = (case.record for case in cases)
    entries = (Entry(r, reason_if_nothing_floods(r, counts.figures), r.is_shrunk) for r in records)
    return [entry for entry in entries if entry.reason not in HIDING]


def _pays(
    short_form: ShortForm, selection: Selection, reasons: list[Reason], whole: list[Entry]
) -> bool:
    entries = selection.entries
    folded = (at for at, reason in enumerate(reasons) if reason in FOLDED)
    hidden = [selection.cases[at].record for at in folded if at not in selection.shown]
    hidden += (entry.record for entry in entries if entry.abridged)
    if not hidden:
        return False
    all_rows = sum(entry.rows for entry in whole)
    rows = all_rows - short_form.rows()
    if any(record.strict for record in hidden):
        return rows > 0
    size = sum(entry.extent[1] for entry in whole) - sum(entry.extent[1] for entry in entries)
    return rows >= max(WORTHWHILE, all_rows // _LEAST_SHARE) or size >= WORTHWHILE * 1000


def _exceeds_ceiling(entries: list[Entry], rules: Rules) -> bool:
    extents = [entry.extent for entry in entries]
    lines, size = sum(lines for lines, _ in extents), sum(size for _, size in extents)
    return lines > rules.max_lines or size > rules.max_bytes


def _text_rows(entries: list[Entry]) -> int:
    return rows_with_marks(entries) - sum(entry.record.is_figure for entry in entries)


def _drop_captions(selection: Selection) -> None:
    """Captions fold with their figures. The latest one's waits for the end, since another may follow."""
    shown = selection.shown
    cases = selection.cases
    figures = selection.counts.figures
    latest = figures.caption_of(figures.display) if figures.display else range(0)
    first = [figures.caption_of(record) for record in figures.first]
    between: list[int] = []
    for at, entry in shown.items():
        record = entry.record
        is_needed = entry.reason in (Reason.NEWS, Reason.KEPT) or (
            record.is_error and record.output is figures.error
        )
        if is_needed or not record.length or any(record.number in own for own in first):
            continue
        if record.number >= latest.start:
            if cases[at].count > FEW or record.number < max(latest.stop, figures.captions.expected):
                shown[at] = entry._replace(reason=Reason.END)
        elif not first or record.number >= first[0].stop:
            between.append(at)
    distinct = sum(cases[at].count <= FEW for at in between)
    is_crowded = distinct > min(_MOST_AMONG_FIGURES, (figures.count - len(first)) // 2)
    for at in between:
        is_alarm = cases[at].is_news and cases[at].record.head.alarms
        if cases[at].count > FEW or (is_crowded and not is_alarm):
            del shown[at]


def _budget_for(
    layout: Layout, turns: Turns | None, rules: Rules, *, past_ceiling: bool
) -> fitting.Budget | None:
    """The budget of rows, if there is more to show than the reader should get."""
    if rules.most_rows:
        return fitting.budget_of(rules.most_rows)
    if rules.strict:
        most = SCREEN - _LEAST_SUMMARY if layout.folds else SCREEN
        is_due = past_ceiling or _text_rows(layout.entries) > most
        return (fitting.STRICT_OUTLINE if turns else fitting.STRICT) if is_due else None
    if turns and (past_ceiling or _is_worth_outlining(layout, turns, rules)):
        inside = range(turns.starts[1], turns.starts[-1])
        middle = (layout.cases[at] for at in layout.unfitted)
        if not _is_listing(turns, [case for case in middle if case.record.number in inside]):
            return fitting.OUTLINE
    return fitting.CEILING if past_ceiling else None


def _is_worth_outlining(layout: Layout, turns: Turns, rules: Rules) -> bool:
    inside, entries = range(turns.starts[1], turns.starts[-1]), layout.entries
    middle = [entry for entry in entries if entry.record.number in inside and entry.record.length]
    if rows_with_marks(middle) <= fitting.OUTLINE.middle or rows_with_marks(entries) <= SCREEN:
        return False
    text = sum(entry.rows for entry in entries if entry.reason is Reason.TEXT)
    return text > _DISTINCT_ROWS or _is_mostly_the_same(layout.cases, len(turns.starts), rules)


def _is_mostly_the_same(cases: list[Case], turns: int, rules: Rules) -> bool:
    own = [case for case in cases if case.record.is_own]
    distinct = {
        line.translate(ZEROS) if case.record.length > 2 else line
        for case in own
        if case.is_distinct or (case.table and not case.is_reprinted) or 2 * case.count < turns
        for line in case.record.lines
    }
    first, last = cases[0].record, cases[-1].record
    lines = last.before.own + last.length * last.is_own - first.before.own
    rows = max(lines, sum(case.record.rows for case in own))
    return turns > FEW and rows > rules.fold_after and 3 * len(distinct) < lines


def _is_listing(turns: Turns, cases: list[Case]) -> bool:
    """Whether the turns are mostly long tables or names, or else rows or source code between rules."""
    has_titles = any(map(str.isalpha, plain_text(turns.first[0][0])))
    parsed = [
        x for x in cases if x.record.length and not (x.record.output or x.record.key.is_catch_all)
    ]
    listed = sum(
        bool(case.table and case.table.rows > LONG_TABLE)
        or (not has_titles if case.record.head.indent or case.table else case.record.head.is_data)
        for case in parsed
    )
    return 2 * listed > len(parsed)
