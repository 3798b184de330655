"""Sends one cell's summary, as often as it changes and the browser can bear."""

from __future__ import annotations

import os
import time
from time import monotonic

from ..core.folds import hidden_lines
from ..recording import Recording
from ..view import html
from ..view.embedding import embedded_log
from ..view.summary import summarize
from .outlet import Outlet, Parent

CHANNEL = os.urandom(6).hex()  # by which a summary finds this kernel's pager

_FASTEST = 0.25  # seconds between updates
_SETTLING = 20  # the gap grows by a second for each this many seconds of the run
_BYTES_A_SECOND = 4_000  # what a long run settles to; with the tab closed, the server stores it all
_LONGEST_GAP = 15.0


class Publisher:
    def __init__(self, outlet: Outlet, header: Parent, recording: Recording) -> None:
        self._outlet, self._header, self._recording = outlet, header, recording
        self.displayed = False  # and not cleared since
        self.final_html = ""
        self.embedded = False
        self.next_update = 0.0
        self._display_id = ""
        self._sequence = 0
        self._sent: object = None
        self._notice = ""
        self._first_sent = 0.0

    def is_stale(self, notice: str) -> bool:
        return self.displayed and self._sent != self._state(notice)

    def changes_notice(self, notice: str) -> bool:
        """Whether a stall has begun or ended, which is worth an update at once."""
        return bool(notice) != bool(self._notice)

    def display(self, now: float, notice: str = "") -> None:
        """Put the summary at the cell's current end, unless it has a place."""
        if self.displayed:
            return
        self.displayed = True
        if self._outlet.is_live:
            run_id = self._recording.journal.id
            anchor = {"text/plain": "", "text/html": html.anchor_html(run_id)}
            self._outlet.send(
                "display_data",
                {"data": anchor, "metadata": html.metadata(run_id), "transient": {}},
                self._header,
            )
            self._display_id, self._sequence = os.urandom(8).hex(), 0
            self._first_sent = self._first_sent or now
            self.update(now, notice, len(anchor["text/html"]))

    def update(self, now: float, notice: str = "", also_sent: int = 0) -> None:
        self._sent, self._notice = self._state(notice), notice
        if not self._outlet.is_live:
            return
        began = monotonic()
        summary = summarize(self._recording, running=True)
        summary.updated = time.strftime("%H:%M:%S") if summary.lines else ""
        summary.notices += [notice] if notice else []
        self.final_html = ""
        size = self._send(html.summary_bundle(summary, pager=CHANNEL, sequence=self._sequence))
        gap = min(
            (now - self._first_sent) / _SETTLING,
            max(2.0, (size + also_sent) / _BYTES_A_SECOND),
            _LONGEST_GAP,
        )
        self.next_update = now + max(_FASTEST, gap, 20 * (monotonic() - began))

    def finish(self, now: float, embed_bytes: int) -> None:
        """Send the last snapshot."""
        if not self.displayed:
            return
        self._sent, self._notice = self._state(""), ""
        summary = summarize(self._recording)
        if summary.lines and self._outlet.is_live:
            summary.packed = embedded_log(self._recording.journal, embed_bytes)
        if not self._outlet.is_live:
            summary.remarks.append("%quiet show has the rest")
        bundle = html.summary_bundle(summary, pager=CHANNEL, sequence=self._sequence)
        self.final_html, self.embedded = (
            bundle["text/html"],
            bool(summary.packed) or not summary.lines,
        )
        self.next_update = now + self._send(bundle) / _BYTES_A_SECOND / 10

    def _state(self, notice: str) -> object:
        journal = self._recording.journal
        hidden = hidden_lines(self._recording.transcript, self._recording.screen)
        return hidden, journal.problem, journal.lost, notice

    def _send(self, bundle: dict[str, str]) -> int:
        content = {
            "data": bundle,
            "metadata": html.metadata(self._recording.journal.id),
            "transient": {"display_id": self._display_id},
        }
        self._outlet.send(
            "update_display_data" if self._sequence else "display_data", content, self._header
        )
        self._sequence += 1
        return sum(len(text.encode()) for text in bundle.values())
