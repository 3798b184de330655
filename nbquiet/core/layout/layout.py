"""Says what the reader should see, given all that a cell has written so far.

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

from dataclasses import dataclass, replace

from nbquiet.core.layout.ceiling import (
    exceeds_ceiling,
    is_caption,
    outranks_ceiling,
    past_figure_ceiling,
    within_ceiling,
)
from nbquiet.core.layout.context import LayoutBuilder
from nbquiet.core.layout.entries import Entry, entry_in_flood, rows_with_marks
from nbquiet.core.layout.fitting import fitted, is_worth_outlining
from nbquiet.core.layout.reasons import HIDING, reason_when_folding, reason_when_not_folding
from nbquiet.core.model.records import Record
from nbquiet.core.model.transcript import Transcript
from nbquiet.core.model.turns import Turns
from nbquiet.core.rules import SCREEN

_LEAST_SUMMARY = 6  # A summary needs so many rows of a screen.


@dataclass(frozen=True)
class Layout:
    entries: list[Entry]
    hides: bool = False
    folds: bool = False  # A flood folds, and not only what a rule or the ceiling on bars hides.
    past_ceiling: bool = False  # The text is past its ceiling.
    figures_past_ceiling: bool = False  # The figures are past their ceiling.
    is_fitted: bool = False  # Distinct text folds too, so that the cell fits a screen.
    turns: Turns | None = None  # The summary outlines these.
    summary_rows: int = SCREEN  # The summary has room for so many rows.

    @property
    def keeps_only_ends(self) -> bool:
        return self.past_ceiling or self.is_fitted


def lay_out(transcript: Transcript) -> Layout:
    """This takes time in proportion to the records that are remembered, and changes none of them."""
    builder = LayoutBuilder(transcript)
    layout = _chosen(transcript, builder, may_fit=True)
    if not layout.folds:
        return layout
    is_long = transcript.store.has_dropped_records
    most = SCREEN if is_long else min(SCREEN, _text_rows(builder.whole))
    return replace(layout, summary_rows=most - _text_rows(layout.entries))


def _chosen(transcript: Transcript, builder: LayoutBuilder, *, may_fit: bool) -> Layout:
    store, few = transcript.store, transcript.totals.figure_quota.is_past_ceiling
    entries = builder.folded()
    folds = few or store.has_dropped_records or builder.pays(entries)
    if few:
        entries = past_figure_ceiling(transcript, entries)
    shown = entries if folds else builder.whole
    past_ceiling = store.past_ceiling or exceeds_ceiling(transcript, shown)
    layout = Layout(shown, True, True, past_ceiling, few)
    if may_fit or past_ceiling:
        layout = _fitting_a_screen(transcript, layout, builder.records, entries, folds=folds)
    if not (folds or past_ceiling or layout.is_fitted):
        return Layout(shown, hides=len(shown) < len(builder.records))
    if past_ceiling and not layout.is_fitted:
        return replace(layout, entries=within_ceiling(transcript, entries))
    if past_ceiling and exceeds_ceiling(transcript, layout.entries):
        return replace(layout, entries=within_ceiling(transcript, layout.entries))
    return layout


def _fitting_a_screen(
    transcript: Transcript,
    layout: Layout,
    records: list[Record],
    entries: list[Entry],
    *,
    folds: bool,
) -> Layout:
    """`entries` are what shows if floods fold."""
    is_strict, turns = transcript.rules.strict, transcript.turn_finder.turns()
    if is_strict:
        most = SCREEN - _LEAST_SUMMARY if folds else SCREEN
        is_due = layout.past_ceiling or _text_rows(layout.entries) > most
    else:
        is_due = bool(turns and is_worth_outlining(transcript, turns, records, layout.entries))
    if not is_due:
        return layout
    short = fitted(transcript, turns, records, entries)
    if len(short) == len(layout.entries) and _text_rows(short) >= _text_rows(layout.entries):
        return layout
    return replace(layout, entries=short, is_fitted=True, turns=turns)


def _text_rows(entries: list[Entry]) -> int:
    return rows_with_marks(entries) - sum(entry.record.is_figure for entry in entries)


def drop_unneeded(transcript: Transcript) -> None:
    """Have a crowded transcript forget the records that no later layout will show."""
    layout = _chosen(transcript, LayoutBuilder(transcript), may_fit=False)
    transcript.store.drop_all_but({entry.record for entry in layout.entries}, transcript.rules)
    transcript.store.past_ceiling |= layout.past_ceiling


def admit(transcript: Transcript, layout: Layout, record: Record) -> Entry | None:
    """What a recent layout suggests for the newest record, without a look at its neighbours."""
    if not layout.folds:
        reason = reason_when_not_folding(transcript, record)
        return None if reason in HIDING else Entry(record, reason, record.body.shrunk)
    reason = reason_when_folding(transcript, record, record.group.root.in_layout.count - 1)
    if reason in HIDING or (layout.keeps_only_ends and not outranks_ceiling(record, reason)):
        return None
    if layout.figures_past_ceiling and is_caption(record, reason):
        return None
    return entry_in_flood(transcript, record, reason)
