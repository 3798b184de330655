"""Says when a screen is erased and drawn anew.

That is when a flood is first proved, at the cell's end if the layout differs from the screen, and in
between only to save a screenful.
"""

from __future__ import annotations

from itertools import groupby, pairwise

from nbquiet.core.layout.context import WORTHWHILE
from nbquiet.core.layout.layout import Layout
from nbquiet.core.layout.reasons import Reason
from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.rules import SCREEN
from nbquiet.core.screen.latest_display import LatestDisplay
from nbquiet.core.screen.on_screen import Drawing

_STALE_FIGURES = 20  # JupyterLab shows a cell's first 50 outputs, and a running bar must be there.
_DRAWN_OUTPUTS = 44  # The summary needs a few of those 50.
_SPARE_MESSAGES = 10


def is_worth_it(drawing: Drawing, layout: Layout, latest: LatestDisplay, *, again: bool) -> bool:
    """Whether a running cell shows enough that its layout no longer has."""
    wanted = {entry.record: entry for entry in layout.entries}
    rows = figures = 0
    for drawn in (each.entry for each in drawing.records):
        entry = wanted.get(drawn.record)
        if not drawn.record.is_figure:
            rows += drawn.rows - (entry.rows if entry else 0)
        elif not entry and drawn.reason is Reason.OUTPUT:
            figures += 1
    if figures >= (1 if layout.figures_past_ceiling and not latest.wanted else _STALE_FIGURES):
        return True
    return rows >= (SCREEN if again else WORTHWHILE)


def can_append(drawing: Drawing, layout: Layout, *, has_muted: bool) -> bool:
    """Whether appending alone can turn the drawing into the layout."""
    entries, at = layout.entries, drawing.summary_at
    if len(drawing.records) > len(entries) or (at is not None and not (layout.hides or has_muted)):
        return False
    for drawn, entry in zip(drawing.records, entries, strict=False):
        if drawn.entry.record is not entry.record or drawn.entry.abridged != entry.abridged:
            return False
        if not (entry.abridged or drawn.is_whole or drawn.length < entry.record.length):
            return False
    if at is None or has_muted or at >= len(entries):
        return True
    above = entries[at - 1] if at else None  # The summary must still stand in a hole.
    end = above.record.end if above else drawing.start
    return entries[at].record.position > end or bool(above and above.abridged)


def is_first_hole_out_of_sight(layout: Layout, start: int) -> bool:
    """If so, the summary stands at the top of the cell."""
    records = []
    for entry in layout.entries if layout.hides else ():
        if entry.record.position > start:
            break
        records.append(entry.record)
        start = entry.record.end
    outputs = groupby(records, lambda record: record.output or record.stream)
    return sum(1 for _ in outputs) > _DRAWN_OUTPUTS


def is_safe(drawing: Drawing, layout: Layout, latest: LatestDisplay) -> bool:
    """Whether every output that a redraw would send a second time may be sent twice."""
    if not layout.figures_past_ceiling:
        return drawing.may_resend()
    sent = {
        *drawing.outputs,
        latest.shown,
    }  # The figures that the layout lacks are erased for good.
    outputs = (entry.record.output for entry in layout.entries)
    return all(output.repeatable for output in outputs if output and output in sent)


def cost_of(layout: Layout) -> tuple[int, int]:
    """The messages and the bytes of text that a redraw takes."""
    streams = [entry.record.stream for entry in layout.entries]
    messages = sum(a != b or a == DISPLAY for a, b in pairwise(streams))
    return 2 * messages + _SPARE_MESSAGES, sum(entry.extent[1] for entry in layout.entries)
