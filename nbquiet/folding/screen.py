"""Turns decisions into the text to send, and keeps unfinished lines and progress bars live.

This is the only part of the core that depends on time, and its caller supplies the time.
Text goes out exactly as written while it is cheap. Frames that come too fast are *thinned*:
only the newest is drawn. A line that was drawn live and then folds is wiped.
"""

from __future__ import annotations

import re

from .terminal import CURSOR_UP, clip, decode, encode, last_frame, redraws, without_escapes

SUMMARY = -1  # in `Screen.output`, the place of the first fold
LONGEST_LINE = 600_000  # bytes; of a longer one, the core sees only the start and the end
_KEPT_END = 4_000

_BURST, _PER_SECOND = 200.0, 20.0  # frames that pass unchanged
_RAW_BYTES = 600_000  # of live text that passes unchanged
_DRAWN_WIDTH = 400
_MOST_BARS = 20
_MOST_FINISHED_NESTS = 20
_BAR = re.compile(r"%\s*\||\d/\d|/s\b|[█━#=]{3}")


class OpenLine:
    """The text of one stream since its last newline, and how much of it is on screen."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.size = 0  # as written; `data` is shorter once the line is too long to keep
        self.serial = 0  # tells one line from the next
        self.sent = 0  # the `size` at the last drawing
        self.raw = True  # whatever is on screen went there as written
        self.drawn = ""
        self.wipeable = True
        self.bars: dict[int, str] = {}  # nested bars, by their height above the cursor's row
        self.height = 0
        self.stale_bars = False

    @property
    def waiting(self) -> bool:
        return self.size > self.sent or self.stale_bars

    @property
    def on_screen(self) -> bool:
        return bool(self.sent or self.drawn or self.bars)

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self.data += data
        if len(self.data) > LONGEST_LINE + _KEPT_END:
            del self.data[LONGEST_LINE:-_KEPT_END]

    def clear(self) -> None:
        self.data.clear()
        self.size = 0
        self.serial += 1


class Screen:
    def __init__(self) -> None:
        self.output: list[tuple[int, bytes]] = []
        self.lines = (OpenLine(), OpenLine(), OpenLine())
        self.thinned = False
        self._allowance = _BURST
        self._now = self._next_drawing = 0.0
        self._live_bytes = self._nests = 0

    @property
    def is_thinning(self) -> bool:
        return self.thinned and self._allowance < _BURST / 2

    def advance(self, now: float) -> None:
        self._allowance = min(_BURST, self._allowance + (now - self._now) * _PER_SECOND)
        self._now = now

    def interrupt(self) -> None:
        """Something else was output, so what is on screen can no longer be drawn over."""
        for line in self.lines:
            line.wipeable = False

    def forget(self) -> None:
        """The screen was cleared."""
        self._allowance, self._live_bytes = _BURST, 0
        for line in self.lines:
            line.drawn = ""

    def show(self, stream: int, data: bytes, frames: int, end: bytes = b"\n") -> None:
        """Show a finished line that redraws itself `frames` times."""
        line = self.lines[stream]
        if line.bars:
            self._finish_bars(stream, keep=not end or not _BAR.search(decode(data[-_KEPT_END:])))
        if frames and line.sent:
            frames = redraws(data[line.sent :])
        if not line.raw or (frames and not self._passes(data[line.sent :], frames)):
            self._draw(stream, last_frame(CURSOR_UP.sub("\r", decode(data))), end)
        else:
            self._send(stream, data[line.sent :] + end)
        self._reset(line)

    def hide(self, stream: int) -> None:
        """Wipe whatever was drawn of a line that turned out to fold."""
        line = self.lines[stream]
        if not line.on_screen:
            return
        if line.sent and line.wipeable:
            if len(line.drawn) > _DRAWN_WIDTH:
                self._send(stream, b"\n")
            else:
                self._draw(stream, "", b"\r")
        line.stale_bars = bool(line.bars)
        self._reset(line)

    def redraws_bars(self, stream: int, data: bytes) -> bool:
        """Take a finished line if it only moves between nested bars.

        Notebooks cannot move the cursor up, so such bars are drawn side by side on one line.
        """
        line = self.lines[stream]
        bars, height, last = self._bars_after(line, decode(data[-_KEPT_END:]))
        if not height or (without_escapes(last).strip() and not _BAR.search(last)):
            line.height = 0
            return False
        line.bars, line.height, line.stale_bars = bars, height - 1, True
        line.raw, line.sent, self.thinned = False, 0, True
        return True

    def draw_open_line(self, stream: int, *, force: bool) -> None:
        """Bring an unfinished line up to date, unless it was drawn a moment ago."""
        line = self.lines[stream]
        fresh = bytes(line.data[line.sent :]) if line.raw else b""
        if fresh and self._passes(fresh, max(redraws(fresh), 1), force):
            self._send(stream, fresh)
            line.drawn = _last_frame_of(line.data)
        elif force or self._now >= self._next_drawing:
            # A long run is drawn less often: with the tab closed, the server stores every frame.
            self._next_drawing = self._now + 0.1 + min(5.0, self._live_bytes / 2_000_000)
            if fresh and self._live_bytes + len(fresh) <= _RAW_BYTES and not redraws(fresh):
                self._live_bytes += len(fresh)
                self._send(stream, fresh)
                line.drawn = _last_frame_of(line.data)
            else:
                bars, _, _ = self._bars_after(line, decode(line.data[-_KEPT_END:]))
                texts = [bars[height] for height in sorted(bars, reverse=True)]
                self._draw(stream, _fitted(" │ ".join(text for text in texts if text.strip())), b"")
        else:
            return
        line.sent, line.stale_bars = line.size, False

    def finish(self, stream: int) -> None:
        if self.lines[stream].bars:
            self._finish_bars(stream, keep=True)

    def _passes(self, data: bytes, frames: int, force: bool = False) -> bool:
        affordable = frames <= self._allowance or (force and frames == 1)
        if not affordable or self._live_bytes + len(data) > _RAW_BYTES:
            return False
        if 27 in data and CURSOR_UP.search(decode(data)):
            return False
        self._allowance -= frames
        self._live_bytes += len(data)
        return True

    def _bars_after(self, line: OpenLine, text: str) -> tuple[dict[int, str], int, str]:
        bars, height = dict(line.bars), line.height
        parts = CURSOR_UP.split(text)
        for moved, part in zip(["0", *parts[1::2]], parts[::2], strict=True):
            height = min(height + int(moved or 1), _MOST_BARS)
            if frame := last_frame(part):
                bars[height] = frame
        return bars, height, last_frame(parts[-1])

    def _finish_bars(self, stream: int, *, keep: bool) -> None:
        """End a nest of bars. Its lowest row is dropped if the next line draws over it."""
        line = self.lines[stream]
        self._nests += 1
        if self._nests <= _MOST_FINISHED_NESTS or (
            keep and self._nests <= 10 * _MOST_FINISHED_NESTS
        ):
            for height in sorted(line.bars, reverse=True):
                if (height or keep) and without_escapes(line.bars[height]).strip():
                    self._draw(stream, _fitted(line.bars[height]), b"\n")
                    line.drawn = ""
        line.bars, line.height, line.stale_bars = {}, 0, False
        line.raw = not line.drawn

    def _draw(self, stream: int, text: str, end: bytes) -> None:
        line = self.lines[stream]
        if text and text == line.drawn:
            self._send(stream, end)
            return
        # Some front ends count escape codes as characters when they overwrite, and some do not.
        shorter = max(
            len(line.drawn) - len(text),
            len(without_escapes(line.drawn)) - len(without_escapes(text)),
        )
        start = "\r" if line.drawn else ""
        if len(line.drawn) > _DRAWN_WIDTH * 10:
            start, shorter = "\n", 0
        data = encode(start + text + " " * shorter)
        self._live_bytes += len(data)
        self._send(stream, data + end)
        line.drawn, line.raw, self.thinned = text, False, True

    def _send(self, stream: int, data: bytes) -> None:
        if data:
            self.output.append((stream, data))
            for other, line in enumerate(self.lines):
                line.wipeable = other == stream

    @staticmethod
    def _reset(line: OpenLine) -> None:
        line.sent, line.raw, line.drawn = 0, not line.bars, ""


def _last_frame_of(data: bytearray) -> str:
    return last_frame(decode(data[-_DRAWN_WIDTH * 20 :]))


def _fitted(text: str) -> str:
    plain = without_escapes(text)
    return (
        text
        if len(plain) <= _DRAWN_WIDTH and len(text) <= _DRAWN_WIDTH * 5
        else clip(plain, _DRAWN_WIDTH)
    )
