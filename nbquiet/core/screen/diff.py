"""Compares what is drawn with what is wanted, and says whether the screen is to be drawn anew.

That is when a flood is first proved, at the cell's end if appending will not do, and in between only
to save a screenful. Otherwise the wanted records that follow the last one drawn are appended.
"""

from __future__ import annotations

from itertools import groupby, pairwise

from nbquiet.core.fold.context import WORTHWHILE
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.reasons import Reason
from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.rules import SCREEN
from nbquiet.core.screen.drawing import Drawing, LatestDisplay

_STALE_FIGURES = 20  # JupyterLab shows a cell's first 50 outputs, and a running bar must be there.
_DRAWN_OUTPUTS = 44  # The summary needs a few of those 50.
_SPARE_MESSAGES = 10


class Diff:
    def __init__(self, drawing: Drawing, layout: Layout, latest: LatestDisplay) -> None:
        self._drawing, self._layout, self._latest = drawing, layout, latest

    def saves_enough(self, *, again: bool) -> bool:
        """Whether a running cell shows enough that its layout no longer has."""
        wanted = {entry.record.order: entry for entry in self._layout.entries}
        rows = figures = 0
        for drawn in (each.entry for each in self._drawing.records):
            entry = wanted.get(drawn.record.order)
            if not drawn.record.is_figure:
                rows += drawn.rows - (entry.rows if entry else 0)
            elif not entry and drawn.reason is Reason.OUTPUT:
                figures += 1
        has_no_slot = self._layout.figures_past_ceiling and not self._latest.wanted
        return figures >= (1 if has_no_slot else _STALE_FIGURES) or rows >= (
            SCREEN if again else WORTHWHILE
        )

    def can_append(self, *, has_muted: bool) -> bool:
        """Whether appending alone can turn the drawing into the layout."""
        drawing, entries, at = self._drawing, self._layout.entries, self._drawing.summary_at
        if len(drawing.records) > len(entries):
            return False
        for drawn, entry in zip(drawing.records, entries, strict=False):
            if (drawn.record.order, drawn.entry.abridged) != (entry.record.order, entry.abridged):
                return False
            if not (entry.abridged or drawn.is_whole):
                return False
        if at is None or has_muted:
            return True
        if not self._layout.hides or at >= len(entries):
            return self._layout.hides
        above = entries[at - 1] if at else None  # The summary must still stand in a hole.
        end = above.record.end if above else drawing.start
        return entries[at].record.position > end or bool(above and above.abridged)

    @property
    def is_first_hole_out_of_sight(self) -> bool:
        """If so, the summary stands at the top of the cell."""
        records, end = [], self._drawing.start
        for entry in self._layout.entries if self._layout.hides else ():
            if entry.record.position > end:
                break
            records.append(entry.record)
            end = entry.record.end
        outputs = groupby(records, lambda record: record.output or record.stream)
        return sum(1 for _ in outputs) > _DRAWN_OUTPUTS

    @property
    def is_safe(self) -> bool:
        """Whether every output that a redraw would send a second time may be sent twice."""
        if not self._layout.figures_past_ceiling:
            return self._drawing.may_resend()
        # The figures that the layout lacks are erased for good.
        sent = {*self._drawing.outputs, self._latest.shown}
        outputs = (entry.record.output for entry in self._layout.entries)
        return all(output.repeatable for output in outputs if output and output in sent)

    @property
    def cost(self) -> tuple[int, int]:
        """The messages and the bytes of text that a redraw takes."""
        entries = self._layout.entries
        streams = [entry.record.stream for entry in entries]
        messages = sum(a != b or a == DISPLAY for a, b in pairwise(streams))
        return 2 * messages + _SPARE_MESSAGES, sum(entry.extent[1] for entry in entries)
