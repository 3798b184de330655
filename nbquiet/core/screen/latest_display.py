"""Past the ceiling on figures, one slot shows the latest display. This says when to replace it."""

from __future__ import annotations

from nbquiet.core.commands import ReplaceLatest
from nbquiet.core.model.records import Record
from nbquiet.core.output import Output

_LEAST_GAP, _BYTES_A_SECOND = 0.5, 1_000_000


class LatestDisplay:
    def __init__(self) -> None:
        self.wanted: Record | None = None
        self.shown: Output | None = None
        self._due, self._sent_bytes = 0.0, 0

    @property
    def is_behind(self) -> bool:
        return self.wanted is not None and self.wanted.output is not self.shown

    def erase(self) -> None:
        self.wanted = self.shown = None

    def replacement(self, now: float, *, at_once: bool) -> list[ReplaceLatest]:
        output = self.wanted and self.wanted.output
        is_due = self.is_behind and (at_once or now >= self._due)
        return [self.show(output, now)] if output and is_due else []

    def show(self, output: Output, now: float) -> ReplaceLatest:
        self.shown = output
        self._sent_bytes += output.size
        # A long run is drawn less often, since the server stores every frame while the tab is closed.
        back_off = min(10.0, self._sent_bytes / _BYTES_A_SECOND / 10)
        self._due = now + max(_LEAST_GAP, output.size / _BYTES_A_SECOND, back_off)
        return ReplaceLatest(output)
