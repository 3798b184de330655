"""Writes lines to a screen, and keeps unfinished lines and progress bars live on it.

Text goes out exactly as written while it is cheap. Frames that come too fast are *thinned*: only
the newest is drawn. A line that was drawn live and then folds is wiped. The caller supplies the time.
"""

from __future__ import annotations

from typing import NamedTuple

from nbquiet.core.model.open_lines import DRAWN_WIDTH, Nest, OpenLine
from nbquiet.text.terminal import (
    CURSOR_UP,
    ESC,
    decode,
    encode,
    last_frame,
    redraws,
    without_escapes,
)

_BURST, _PER_SECOND = 200.0, 20.0  # frames that pass unchanged
_RAW_BYTES = 600_000  # of live text that passes unchanged


class Text(NamedTuple):
    stream: int
    data: bytes


class _Pen:
    """How much of one stream's unfinished line is on screen."""

    def __init__(self) -> None:
        self.line: OpenLine | None = None
        self.sent = 0  # the line's size at the last drawing
        self.raw = True  # whatever is on screen went there as written
        self.drawn = ""
        self.wipeable = True


class Pens:
    def __init__(self) -> None:
        self.thinned = False
        self.smudged = False  # the screen has traces of a line that is hidden
        self._pens = [_Pen(), _Pen()]
        self._texts: list[Text] = []
        self._frames = [0, 0]  # of each stream's nest, at the last drawing
        self._allowance = _BURST
        self._now = self._next_drawing = 0.0
        self._live_bytes = 0

    @property
    def is_thinning(self) -> bool:
        return self.thinned and self._allowance < _BURST / 2

    def take(self) -> list[Text]:
        texts, self._texts = self._texts, []
        return texts

    def advance(self, now: float) -> None:
        self._allowance = min(_BURST, self._allowance + (now - self._now) * _PER_SECOND)
        self._now = now

    def interrupt(self) -> None:
        """Something else was output, so what is on screen can no longer be drawn over."""
        for pen in self._pens:
            pen.wipeable = False

    def clear(self, *, for_good: bool) -> None:
        """The screen was cleared: `for_good` by the user, or else to be redrawn."""
        self._texts, self.smudged, self._next_drawing = [], False, 0.0
        self._pens, self._frames = [_Pen(), _Pen()], [0, 0]
        if for_good:
            self._allowance, self._live_bytes = _BURST, 0

    def is_on_screen(self, stream: int) -> bool:
        pen = self._pens[stream]
        return bool(pen.sent or pen.drawn)

    def is_ended(self, stream: int) -> bool:
        """Whether the line that is partly on screen has since ended."""
        line = self._pens[stream].line
        return line is not None and line.number is not None

    def is_behind(self, line: OpenLine, nest: Nest) -> bool:
        has_new_bars = bool(nest.bars) and nest.frames != self._frames[line.stream]
        return line.size > self.sent(line) or has_new_bars

    def sent(self, line: OpenLine) -> int:
        pen = self._pens[line.stream]
        return pen.sent if pen.line is line else 0

    def has_begun(self, stream: int, number: int) -> bool:
        """Whether part of line `number` is on screen for good, so that nothing can go before it."""
        pen = self._pens[stream]
        is_own = pen.line is not None and pen.line.number == number
        return is_own and not (pen.wipeable and len(pen.drawn) <= DRAWN_WIDTH)

    def write(
        self, stream: int, number: int, said: bytes, frames: bytes | None, end: bytes
    ) -> None:
        """Write a finished line. If it redraws itself, `frames` may hold it as written."""
        pen = self._pens[stream]
        line = pen.line if pen.line and pen.line.number == number else None
        if line is None:
            self.wipe(stream)
            pen = self._pens[stream]
        rest = bytes(line.data[pen.sent :]) if line else frames or said
        count = redraws(rest) if line or frames else 0
        if pen.raw and (not count or self._passes(rest, count)):
            self._send(stream, rest + end)
        else:
            self._draw(stream, last_frame(decode(said)), end)
        self._pens[stream] = _Pen()

    def wipe(self, stream: int) -> None:
        """Take back what was drawn of an unfinished line."""
        pen = self._pens[stream]
        if not self.is_on_screen(stream):
            return
        if pen.wipeable and len(pen.drawn) > DRAWN_WIDTH:
            self._send(stream, b"\n")
        elif pen.wipeable:
            self._draw(stream, "", b"\r")
        self._pens[stream], self._frames[stream], self.smudged = _Pen(), 0, True

    def drop_ended(self, stream: int, nest: Nest) -> None:
        """Deal with a line that was drawn in part, has ended since, and was not written."""
        pen = self._pens[stream]
        if self.is_ended(stream):
            if nest.bars:  # the bars will draw over it
                pen.line, pen.sent, pen.raw = None, 0, False
            else:
                self.wipe(stream)

    def draw(self, line: OpenLine, size: int, nest: Nest, *, force: bool) -> None:
        """Bring an unfinished line up to `size`, unless it was drawn a moment ago."""
        stream = line.stream
        if self._pens[stream].line not in (None, line):
            self.wipe(stream)
        pen, data = self._pens[stream], line.data if size == line.size else line.data[:size]
        is_raw = pen.raw and not nest.bars and size == len(data)
        fresh = bytes(data[pen.sent :]) if is_raw else b""
        is_due = force or self._now >= self._next_drawing
        if not (fresh and self._passes(fresh, max(redraws(fresh), 1), force)):
            if not is_due:
                return
            # A long run is drawn less often: with the tab closed, the server stores every frame.
            self._next_drawing = self._now + 0.1 + min(5.0, self._live_bytes / 2_000_000)
            if self._live_bytes + len(fresh) > _RAW_BYTES or redraws(fresh):
                fresh = b""
            self._live_bytes += len(fresh)
        if fresh:
            self._send(stream, fresh)
            pen.drawn = last_frame(decode(data[-DRAWN_WIDTH * 20 :]))
        else:
            self._draw(stream, nest.side_by_side(data), b"")
        pen.line, pen.sent, self._frames[stream] = line, size, nest.frames

    def _passes(self, data: bytes, frames: int, force: bool = False) -> bool:
        affordable = frames <= self._allowance or (force and frames == 1)
        if not affordable or self._live_bytes + len(data) > _RAW_BYTES:
            return False
        if ESC in data and CURSOR_UP.search(decode(data)):
            return False
        self._allowance -= frames
        self._live_bytes += len(data)
        return True

    def _draw(self, stream: int, text: str, end: bytes) -> None:
        pen = self._pens[stream]
        self.thinned = True
        if text and text == pen.drawn:
            self._send(stream, end)
            return
        # Some front ends count escape codes as characters when they overwrite, and some do not.
        shorter = max(
            len(pen.drawn) - len(text),
            len(without_escapes(pen.drawn)) - len(without_escapes(text)),
        )
        start = "\r" if pen.drawn else ""
        if len(pen.drawn) > DRAWN_WIDTH * 10:
            start, shorter = "\n", 0
        data = encode(start + text + " " * shorter)
        self._live_bytes += len(data)
        self._send(stream, data + end)
        pen.drawn, pen.raw = text, False

    def _send(self, stream: int, data: bytes) -> None:
        if data:
            self._texts.append(Text(stream, data))
            for other, pen in enumerate(self._pens):
                pen.wipeable = other == stream
