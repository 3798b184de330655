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
    among_few_figures,
    exceeds_ceiling,
    is_caption,
    outranks_ceiling,
    within_ceiling,
)
from nbquiet.core.layout.context import LayoutBuilder
from nbquiet.core.layout.reasons import (
    HIDING,
    Entry,
    Reason,
    first_reason,
    is_abridged,
    plain_reason,
)
from nbquiet.core.model.record import Record
from nbquiet.core.model.transcript import Transcript


@dataclass(frozen=True)
class Layout:
    reasons: dict[Record, Reason]  # for each record that is remembered; all others are routine
    entries: list[Entry]
    folds: bool = False  # a flood does
    past_ceiling: bool = False  # on text
    has_few_figures: bool = False  # they are past their ceiling

    @property
    def hides(self) -> bool:
        return self.folds or len(self.entries) < len(self.reasons)


def lay_out(transcript: Transcript) -> Layout:
    """It takes time in proportion to the records that are remembered, and changes none of them."""
    builder, few = LayoutBuilder(transcript), transcript.rich_outputs.is_past_ceiling
    plain = {record: plain_reason(transcript, record) for record in builder.records}
    whole = [Entry(r, reason, r.shrunk) for r, reason in plain.items() if reason not in HIDING]
    entries = folded = builder.folded()
    folds = few or transcript.has_dropped_records or builder.pays(whole, entries)
    if few:
        entries = among_few_figures(transcript, entries)
    past_ceiling = transcript.past_ceiling or exceeds_ceiling(
        transcript, entries if folds else whole
    )
    if not (folds or past_ceiling):
        return Layout(plain, whole)
    if past_ceiling:
        entries = within_ceiling(transcript, entries)
    reasons = dict(zip(builder.records, builder.reasons, strict=True))
    if entries is not folded:
        reasons |= {entry.record: Reason.CEILING for entry in folded}
        reasons |= {entry.record: entry.reason for entry in entries}
    return Layout(reasons, entries, True, past_ceiling, few)


def admit(transcript: Transcript, layout: Layout, record: Record) -> Entry | None:
    """What a recent layout suggests for the newest record, without a look at its neighbours."""
    if not layout.folds:
        reason = plain_reason(transcript, record)
        return None if reason in HIDING else Entry(record, reason, record.shrunk)
    reason = first_reason(transcript, record, record.group.root.count_in_layout - 1)
    if reason in HIDING or (layout.past_ceiling and not outranks_ceiling(record, reason)):
        return None
    if layout.has_few_figures and is_caption(record, reason):
        return None
    return Entry(record, reason, is_abridged(transcript, record, reason))
