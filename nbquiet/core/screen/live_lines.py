"""Writes lines to a screen, and keeps unfinished lines and progress bars live on it.

Text goes out exactly as written while it is cheap. Frames that come too fast are *thinned*: only
the newest is drawn. A line that was drawn live and then folds is wiped. The caller supplies the time.
"""

from __future__ import annotations

from nbquiet.core.commands import Command, Text
from nbquiet.core.log.open_lines import DRAWN_WIDTH, NestedBars, OpenLine
from nbquiet.text.terminal import (
    CURSOR_UP,
    ESC,
    decode,
    encode,
    last_frame,
    redraws,
    without_escapes,
)
from nbquiet.token_bucket import TokenBucket

_BURST, _PER_SECOND = 200.0, 20.0  # So many frames pass unchanged at once, and so many each second.
_RAW_BYTES = 600_000  # So many bytes of unfinished lines pass unchanged.


class _DrawnLine:
    """How much of one stream's unfinished line is on screen."""

    def __init__(self) -> None:
        self.line: OpenLine | None = None
        self.sent = 0  # The line had this size at the last drawing.
        self.raw = True  # All that is on screen went there as it was written.
        self.text = ""
        self.wipeable = True


class LiveLines:
    def __init__(self) -> None:
        self.thinned = False
        self.needs_final_redraw = False  # The screen has traces of something that the layout lacks.
        self._drawn_lines = [_DrawnLine(), _DrawnLine()]
        self.commands: list[Command] = []  # The rest of the screen adds its commands here too.
        # Each stream's nested bars had had so many frames at the last drawing.
        self._frames = [0, 0]
        self._allowance = TokenBucket(_PER_SECOND, _BURST)
        self._now = self._next_drawing = 0.0
        self._live_bytes = 0

    @property
    def is_thinning(self) -> bool:
        return self.thinned and self._allowance.tokens < _BURST / 2

    def take(self) -> list[Command]:
        commands, self.commands = self.commands, []
        return commands

    def advance(self, now: float) -> None:
        self._allowance.refill(now)
        self._now = now

    def interrupt(self) -> None:
        """Something else was output, so what is on screen can no longer be drawn over."""
        for drawn in self._drawn_lines:
            drawn.wipeable = False

    def clear(self, *, for_good: bool) -> None:
        """The screen was cleared: `for_good` by the user, or else to be redrawn."""
        self.commands = []
        self.needs_final_redraw = False
        self._next_drawing = 0.0
        self._drawn_lines, self._frames = [_DrawnLine(), _DrawnLine()], [0, 0]
        if for_good:
            self._allowance, self._live_bytes = TokenBucket(_PER_SECOND, _BURST), 0

    def is_on_screen(self, stream: int) -> bool:
        drawn = self._drawn_lines[stream]
        return bool(drawn.sent or drawn.text)

    def is_ended(self, stream: int) -> bool:
        """Whether the line that is partly on screen has since ended."""
        line = self._drawn_lines[stream].line
        return line is not None and line.number is not None

    def is_wipeable(self, stream: int) -> bool:
        return self._drawn_lines[stream].wipeable

    def is_behind(self, line: OpenLine, nested: NestedBars) -> bool:
        has_new_bars = bool(nested.bars) and nested.frames != self._frames[line.stream]
        return line.size > self.sent(line) or has_new_bars

    def sent(self, line: OpenLine) -> int:
        drawn = self._drawn_lines[line.stream]
        return drawn.sent if drawn.line is line else 0

    def has_begun(self, stream: int, number: int) -> bool:
        """Whether part of line `number` is on screen for good, so that nothing can go before it."""
        drawn = self._drawn_lines[stream]
        is_own = drawn.line is not None and drawn.line.number == number
        return is_own and not (drawn.wipeable and len(drawn.text) <= DRAWN_WIDTH)

    def write(
        self, stream: int, number: int, said: bytes, frames: bytes | None, end: bytes
    ) -> None:
        """Write a finished line. If it redraws itself, `frames` may hold it as written."""
        drawn = self._drawn_lines[stream]
        line = drawn.line if drawn.line and drawn.line.number == number else None
        if line is None:
            self.wipe(stream)
            drawn = self._drawn_lines[stream]
        rest = bytes(line.data[drawn.sent :]) if line else frames or said
        count = redraws(rest) if line or frames else 0
        if drawn.raw and (not count or self._passes(rest, count)):
            self._send(stream, rest + end)
        else:
            self._draw(stream, last_frame(decode(said)), end)
        self._drawn_lines[stream] = _DrawnLine()

    def wipe(self, stream: int) -> None:
        """Take back what was drawn of an unfinished line."""
        drawn = self._drawn_lines[stream]
        if not self.is_on_screen(stream):
            return
        if drawn.wipeable and len(drawn.text) > DRAWN_WIDTH:
            self._send(stream, b"\n")
        elif drawn.wipeable:
            self._draw(stream, "", b"\r")
        self._drawn_lines[stream] = _DrawnLine()
        self._frames[stream] = 0
        self.needs_final_redraw = True

    def drop_ended(self, stream: int, nested: NestedBars) -> None:
        """Deal with a line that was drawn in part, has ended since, and was not written."""
        drawn = self._drawn_lines[stream]
        if self.is_ended(stream):
            if nested.bars:  # The bars will draw over the line.
                drawn.line, drawn.sent, drawn.raw = None, 0, False
            else:
                self.wipe(stream)

    def draw(
        self, line: OpenLine, size: int, nested: NestedBars, room: int, *, force: bool
    ) -> None:
        """Bring an unfinished line up to `size`, unless it was drawn a moment ago.

        The ceiling has `room` for so many bytes. Past that, one row shows the line's latest part.
        """
        stream = line.stream
        if self._drawn_lines[stream].line not in (None, line):
            self.wipe(stream)
        drawn = self._drawn_lines[stream]
        data = line.data if size == line.size else line.data[:size]
        is_raw = drawn.raw and not nested.bars and size == len(data) <= room - DRAWN_WIDTH
        fresh = bytes(data[drawn.sent :]) if is_raw else b""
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
            drawn.text = last_frame(decode(data[-DRAWN_WIDTH * 20 :]))
        else:
            self._draw(stream, nested.side_by_side(data), b"")
        drawn.line, drawn.sent, self._frames[stream] = line, size, nested.frames

    def _passes(self, data: bytes, frames: int, force: bool = False) -> bool:
        affordable = frames <= self._allowance.tokens or (force and frames == 1)
        if not affordable or self._live_bytes + len(data) > _RAW_BYTES:
            return False
        if ESC in data and CURSOR_UP.search(decode(data)):
            return False
        self._allowance.spend(frames)
        self._live_bytes += len(data)
        return True

    def _draw(self, stream: int, text: str, end: bytes) -> None:
        drawn = self._drawn_lines[stream]
        self.thinned = True
        if text and text == drawn.text:
            self._send(stream, end)
            return
        # Some front ends count escape codes as characters when they overwrite, and some do not.
        shorter = max(
            len(drawn.text) - len(text),
            len(without_escapes(drawn.text)) - len(without_escapes(text)),
        )
        start = "\r" if drawn.text else ""
        if len(drawn.text) > DRAWN_WIDTH * 10:
            start, shorter = "\n", 0
        data = encode(start + text + " " * shorter)
        self._live_bytes += len(data)
        self._send(stream, data + end)
        drawn.text, drawn.raw = text, False

    def _send(self, stream: int, data: bytes) -> None:
        if data:
            self.commands.append(Text(stream, data))
            for other, drawn in enumerate(self._drawn_lines):
                drawn.wipeable = other == stream
