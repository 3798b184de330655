"""Says what the reader should see, given all that a cell has written so far.

1. Fold only when it pays. In auto mode a summary must save ten rows or 10 KB.
2. Only a flood folds: the same few messages again and again, or a library's chatter.
3. A flood keeps its start, its end and its news in sight, as ordinary text, in order.
4. A shown line keeps its context: its block, what its colon introduces, the figure it captions.
5. No hole is unmarked. Library noise from between the user's lines needs only the summary.
6. Past the ceiling the start and the end stay, with new warnings and errors. Figures have their own.

`keep` and `mute` come before all of these but the ceiling.
"""

from __future__ import annotations

from dataclasses import dataclass

from nbquiet.core.layout.ceiling import (
    exceeds_ceiling,
    is_caption,
    outranks_ceiling,
    past_figure_ceiling,
    within_ceiling,
)
from nbquiet.core.layout.context import LayoutBuilder
from nbquiet.core.layout.entries import Entry, entry_in_flood
from nbquiet.core.layout.reasons import HIDING, reason_when_folding, reason_when_not_folding
from nbquiet.core.model.records import Record
from nbquiet.core.model.transcript import Transcript


@dataclass(frozen=True)
class Layout:
    entries: list[Entry]
    hides: bool = False
    folds: bool = False  # A flood folds, and not only what a rule or the ceiling on bars hides.
    past_ceiling: bool = False  # The text is past its ceiling.
    figures_past_ceiling: bool = False  # The figures are past their ceiling.


def lay_out(transcript: Transcript) -> Layout:
    """This takes time in proportion to the records that are remembered, and changes none of them."""
    builder, store = LayoutBuilder(transcript), transcript.store
    few = transcript.totals.figure_quota.is_past_ceiling
    plain = ((record, reason_when_not_folding(transcript, record)) for record in builder.records)
    whole = [Entry(r, reason, r.body.shrunk) for r, reason in plain if reason not in HIDING]
    entries = builder.folded()
    folds = few or store.has_dropped_records or builder.pays(whole, entries)
    if few:
        entries = past_figure_ceiling(transcript, entries)
    past_ceiling = store.past_ceiling or exceeds_ceiling(transcript, entries if folds else whole)
    if not (folds or past_ceiling):
        return Layout(whole, hides=len(whole) < len(builder.records))
    if past_ceiling:
        entries = within_ceiling(transcript, entries)
    return Layout(
        entries, hides=True, folds=True, past_ceiling=past_ceiling, figures_past_ceiling=few
    )


def drop_unneeded(transcript: Transcript) -> None:
    """Have a crowded transcript forget the records that its layout does not show."""
    layout = lay_out(transcript)
    transcript.store.drop_all_but({entry.record for entry in layout.entries}, transcript.rules)
    transcript.store.past_ceiling |= layout.past_ceiling


def admit(transcript: Transcript, layout: Layout, record: Record) -> Entry | None:
    """What a recent layout suggests for the newest record, without a look at its neighbours."""
    if not layout.folds:
        reason = reason_when_not_folding(transcript, record)
        return None if reason in HIDING else Entry(record, reason, record.body.shrunk)
    reason = reason_when_folding(transcript, record, record.group.root.in_layout.count - 1)
    if reason in HIDING or (layout.past_ceiling and not outranks_ceiling(record, reason)):
        return None
    if layout.figures_past_ceiling and is_caption(record, reason):
        return None
    return entry_in_flood(transcript, record, reason)
