"""Past the ceiling, a running cell shows its latest figure in *slots*, and each new one replaces it.

The caption has a slot too, or the figure would come to stand under the lines of an earlier one.
"""

from __future__ import annotations

from nbquiet.core.commands import Output, ReplaceLatest, Slot
from nbquiet.core.fold.context import NEAR
from nbquiet.core.fold.records import Record
from nbquiet.core.log.log import Log
from nbquiet.core.rules import Match
from nbquiet.text.captions import as_read
from nbquiet.text.shortening import clip
from nbquiet.text.terminal import ROW_WIDTH

_LEAST_GAP = 0.5  # The figure is replaced at most once in so many seconds.
_SLOWING = 10_000_000  # That gap grows by a second for each so many bytes sent.


class LatestFigure:
    def __init__(self, log: Log) -> None:
        self._log, self._due, self._sent_bytes = log, 0.0, 0
        self.erase()

    def erase(self) -> None:
        self.wanted: Record | None = None
        self.shown: dict[Slot, Output | str] = {}
        self.is_behind = False

    @property
    def count(self) -> int:
        """So many of the cell's outputs are in the slots."""
        return sum(isinstance(content, Output) for content in self.shown.values())

    def replacements(self, now: float, *, at_once: bool) -> list[ReplaceLatest]:
        """What has changed, if it is time to send that."""
        changed = {x: own for x, own in self._contents().items() if own != self.shown.get(x, "")}
        self.is_behind = bool(changed) and not (at_once or now >= self._due)
        if self.is_behind or not changed:
            return []
        self.shown |= changed
        size = sum(own.size for own in changed.values() if isinstance(own, Output))
        self._sent_bytes += size
        # A long run is drawn less often, since the server stores every frame while the tab is closed.
        back_off = min(10.0, self._sent_bytes / _SLOWING)
        self._due = now + max(_LEAST_GAP, size / self._log.rules.latest_figure_rate, back_off)
        return [ReplaceLatest(slot, content) for slot, content in changed.items()]

    def _contents(self) -> dict[Slot, Output | str]:
        figure, figures = self.wanted, self._log.figures
        if not (figure and figure.output):
            return {}
        script = figures.script if figure is figures.display else None
        has_caption = Slot.CAPTION in self.shown if self.shown else self._log.lines > 0
        return {
            Slot.CAPTION: self._caption(figure) if has_caption else "",
            Slot.FIGURE: figure.output,
            Slot.SCRIPT: (script and script.output) or "",
        }

    def _caption(self, figure: Record) -> str:
        self._log.read_captions()
        caption = self._log.figures.caption_of(figure)
        start = max(caption.start, figure.number - NEAR)
        stop = min(caption.stop, figure.number + NEAR)
        records = (x for x in self._log.records_between(start, stop) if x.match is not Match.HIDE)
        lines = [as_read(line) for record in records for _, line in record.parts()[:NEAR]]
        heading = f"⋮ The latest {self._log.figures.noun or 'output'}:"
        return "\n".join([heading, *(clip(line, ROW_WIDTH) for line in lines if line)])
