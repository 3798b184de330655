"""Says what the reader should see, given all that a cell has written so far.

1. Fold only when it pays. In auto mode a summary must save ten rows or 10 KB.
2. Only a flood folds: the same few messages again and again, or a library's chatter.
3. A flood keeps its start, its end and its news in sight, as ordinary text, in order.
4. A shown line keeps its context: its block, what its colon introduces, the figure it captions.
5. No hole is unmarked. Library noise from between the user's lines needs only the summary.
6. Past the ceiling the start and the end stay, with new warnings and errors.

`keep` and `mute` come before all of these but the ceiling.
"""

from __future__ import annotations

from dataclasses import dataclass

from .ceiling import exceeds_ceiling, outranks_ceiling, within_ceiling
from .draft import Draft
from .reasons import (
    HIDDEN,
    Entry,
    Reason,
    first_reason,
    is_abridged,
    plain_reason,
)
from .records import Record
from .transcript import Transcript


@dataclass(frozen=True)
class Layout:
    reasons: dict[Record, Reason]  # for each record that is remembered; all others are routine
    entries: list[Entry]
    folds: bool = False  # more than muted lines
    past_ceiling: bool = False


def lay_out(transcript: Transcript) -> Layout:
    """It takes time in proportion to the records that are remembered, and changes none of them."""
    draft = Draft(transcript)
    whole = [Entry(r, plain_reason(r), r.shrunk) for r in draft.records if not r.muted]
    entries = draft.folded()
    folds = transcript.forgetful or draft.pays(whole, entries)
    if transcript.past_ceiling or exceeds_ceiling(transcript, entries if folds else whole):
        shown = within_ceiling(transcript, entries)
        reasons = dict(zip(draft.records, draft.reasons, strict=True))
        reasons |= {entry.record: Reason.CEILING for entry in entries}
        return Layout(reasons | {e.record: e.reason for e in shown}, shown, True, True)
    if not folds:
        return Layout({record: plain_reason(record) for record in draft.records}, whole)
    return Layout(dict(zip(draft.records, draft.reasons, strict=True)), entries, folds=True)


def admit(transcript: Transcript, layout: Layout, record: Record) -> Entry | None:
    """What a recent layout suggests for the newest record, without a look at its neighbours."""
    if not layout.folds:
        return None if record.muted else Entry(record, plain_reason(record), record.shrunk)
    reason = first_reason(transcript, record, record.group.root.seen - 1)
    if reason in HIDDEN or (layout.past_ceiling and not outranks_ceiling(record, reason)):
        return None
    return Entry(record, reason, is_abridged(transcript, record, reason))
