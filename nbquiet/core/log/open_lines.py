"""Text that is not yet a record: a line with no newline so far, and bars that redraw each other."""

from __future__ import annotations

import re

from nbquiet.core.rules import Match, Rules
from nbquiet.text.shortening import clip
from nbquiet.text.terminal import CURSOR_UP, decode, encode, last_frame, redraws, without_escapes

DRAWN_WIDTH = 400
_KEPT_END = 4_000
_MUTE_REACH = 20_000  # Mute rules are tried on so many bytes of an unfinished line.
_MOST_BARS = 20
_BAR = re.compile(r"%\s*\||\d/\d|/s\b|[█━#=]{3}")


class OpenLine:
    """The text of one stream since its last newline."""

    def __init__(self, stream: int, longest: int) -> None:
        """Of a line with more than `longest` bytes, it holds only the start and the end."""
        self.stream, self._longest = stream, longest
        self.data = bytearray()
        self.size = 0  # The size counts all that was written, while `data` may lack the middle.
        self.number: int | None = None  # The line gets its number when it ends.
        self.muted = False

    @property
    def is_bar(self) -> bool:
        return redraws(self.data[-_KEPT_END:]) > 0

    def is_muted(self, rules: Rules) -> bool:
        """Whether a mute rule matches its latest frame, or its end as written."""
        if self.muted or not (rules.mute or rules.hide):
            return self.muted
        end = self.data[-_MUTE_REACH:]
        matches = rules.match(bytes(end)), rules.match(encode(last_frame(decode(end))))
        return Match.MUTE in matches or Match.HIDE in matches

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self.data += data
        if len(self.data) > self._longest + _KEPT_END:
            del self.data[self._longest : -_KEPT_END]


class NestedBars:
    """One stream's nested progress bars, by their height above the cursor's row.

    Notebooks cannot move the cursor up, so the lines that only move between bars are no records.
    """

    def __init__(self) -> None:
        self.bars: dict[int, str] = {}
        self.height = 0
        self.frames = 0
        self._has_stepped_down = False

    def take(self, data: bytes) -> bool:
        """Take a finished line if it only moves between bars."""
        bars, height, last = self._after(data)
        is_step_down = bool(self.bars) and not (height or without_escapes(last).strip())
        if is_step_down and not self._has_stepped_down:  # It makes room for a further bar.
            self.bars = {above + 1: text for above, text in bars.items()}
            self.height, self._has_stepped_down = 0, True
            return True
        if not height or (without_escapes(last).strip() and not _BAR.search(last)):
            self.height = 0
            return False
        self.bars, self.height, self._has_stepped_down = bars, height - 1, False
        self.frames += 1
        return True

    def adopt(self, above: bytes) -> bool:
        """Take the line above the first nested bar for the outer one, if it is a bar."""
        text = decode(above[-_KEPT_END:])
        is_bar = len(self.bars) == 1 and bool(_BAR.search(text))
        if is_bar:
            self.bars.setdefault(self.height + 1, text)
        return is_bar

    def side_by_side(self, unfinished: bytes | bytearray) -> str:
        """The bars and the unfinished line, as one row."""
        # The line's next frame has yet to come.
        bars, _, _ = self._after(unfinished.rstrip(b"\r\x08"))
        texts = [bars[height] for height in sorted(bars, reverse=True)]
        return fitted(" │ ".join(text for text in texts if text.strip()))

    def end(self, next_line: bytes) -> tuple[bytes, ...]:
        """The bars' last frames. The lowest is left out if the next line draws over it."""
        if _BAR.search(decode(next_line[-_KEPT_END:])):
            self.bars.pop(0, None)
        texts = [self.bars[height] for height in sorted(self.bars, reverse=True)]
        self.bars, self.height = {}, 0
        return tuple(encode(fitted(text)) for text in texts if without_escapes(text).strip())

    def _after(self, data: bytes | bytearray) -> tuple[dict[int, str], int, str]:
        bars, height = dict(self.bars), self.height
        parts = [part[-_KEPT_END:] for part in CURSOR_UP.split(decode(data))]
        for moved, part in zip(["0", *parts[1::2]], parts[::2], strict=True):
            height = min(height + int(moved or 1), _MOST_BARS)
            if frame := last_frame(part):
                bars[height] = frame
        return bars, height, last_frame(parts[-1])


def fitted(text: str) -> str:
    plain = without_escapes(text)
    fits = len(plain) <= DRAWN_WIDTH and len(text) <= DRAWN_WIDTH * 5
    return text if fits else clip(plain, DRAWN_WIDTH)
