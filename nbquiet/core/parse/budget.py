"""Bounds how much of a cell is parsed with care. It counts lines and bytes, and never seconds.

A cell starts with enough for some 300 lines of distinct text, or 2,400 repeats. Once that is spent,
a line with an unknown key is parsed only if it *earns* it:

- It follows a hundred known lines, so it is a new message among repeats.
- It has the key of one of the last few unknown lines, so it may begin a flood.
- It has an alarming word, while those are rare, or the first of that word.
- It names a metric.

Each window of lines adds a little to all of these, so that a flood whose words vary is still learnt.

A record's further lines, and lines whose keys are not settled, get care even when it is not paid for.
So they also use up *steps*. A cell with no step left counts as past its ceiling, and is *skimmed* until
the next window: only an alarming word, a metric or one of a few new messages earns care.
"""

from __future__ import annotations

from itertools import compress, count, islice

from nbquiet.core.parse.keys.alarm_search import NO_ALARMS, Alarms, alarming, alarms_in
from nbquiet.core.parse.keys.metric_search import MetricSearch

KNOWN, UNKNOWN = "k", "u"  # These mark the lines that the budget is asked about.
# The careful path pays this much for a line, for a new key of a known message, and for a new message
# of a library's or of the user's.
LINE, NEW_KEY, NEW_LOG_MESSAGE, NEW_TEXT = 1.0, 0.5, 4.0, 8.0
_FULL, _BYTES_A_LINE = 2400.0, 200
_WINDOW, _SHORT_WINDOW = 8192, 100
_EACH_WINDOW, _KNOWN_LINES_A_LINE = 80, 50
_CALM, _LOOK_BACK, _STRETCH = 100, 4, 128
# So many lines may earn care in each window. The last are new messages among skimmed lines.
_REPEATS, _FIRST_ALARMS, _ALARMS, _SKIMMED_NEWS = 16, 100, 8, 8
# A cell has so many steps for each line under its ceiling, and at most so many once it is past it.
_STEPS_A_SHOWN_LINE, _STEPS_PAST_CEILING = 8, 1500
_LINES_A_STEP = 10  # So many lines earn a further step.


class Budget:
    def __init__(self, max_lines: int, metrics: MetricSearch) -> None:
        self.metrics = metrics
        self._left, self.window = _FULL, _WINDOW  # So many lines are left in the `window`.
        self.has_skipped_alarms = False  # Some warnings or errors may not have been recognised.
        self._counted = self._calm = 0
        self._recent = [b"\n"] * _LOOK_BACK
        self._repeats, self._alarms = _REPEATS, _FIRST_ALARMS
        self._alarm_words = NO_ALARMS
        self.restart(max_lines)

    def restart(self, max_lines: int) -> None:
        """Give a new layout all of its steps."""
        self._steps = self._most_steps = _STEPS_A_SHOWN_LINE * max(max_lines, _STEPS_PAST_CEILING)
        self._lines, self._skimmed_news = 0, _SKIMMED_NEWS

    @property
    def skims(self) -> bool:
        return self._steps <= 0

    def take_steps(self, steps: int, *, past_ceiling: bool) -> None:
        self._steps = min(self._steps, _STEPS_PAST_CEILING if past_ceiling else self._steps) - steps
        if self.skims:
            self._left = self._repeats = 0

    @property
    def is_spent(self) -> bool:
        return self._left <= 0

    def spend(self, cost: float, size: int = 0, *, shows_text: bool = False) -> None:
        """While unparsed text would show, the next window comes sooner."""
        self._left = max(self._left - cost * (1 + size // _BYTES_A_LINE), 0)
        if self.is_spent and shows_text:
            self.window = min(self.window, _SHORT_WINDOW)

    def renew(self) -> None:
        """Begin the next window."""
        earned = _EACH_WINDOW + self._counted // _KNOWN_LINES_A_LINE
        self._left = min(self._left + earned, _FULL)
        self._repeats, self._alarms = _REPEATS, min(self._alarms + _ALARMS, _FIRST_ALARMS)
        self._steps = min(max(self._steps, 0) + self._lines // _LINES_A_STEP + 1, self._most_steps)
        self.window, self._counted, self._lines = _WINDOW, 0, 0
        self._skimmed_news = _SKIMMED_NEWS

    def first_to_parse(self, keys: list[bytes], marks: str) -> int:
        """The index of the first unknown line that earns care, or else the number of lines."""
        is_unknown = marks.replace(KNOWN, "\0").encode()
        unknown = list(compress(keys, is_unknown))
        end = _first_repeat([*self._recent, *unknown]) if self._repeats else len(unknown)
        end = next(alarming(unknown[:end], self._usual_alarms), end)
        end = self.metrics.first(unknown[:end])
        found = next(islice(compress(count(), is_unknown), end, None), len(keys))
        after_calm = (KNOWN * self._calm + marks).find(KNOWN * _CALM + UNKNOWN)
        is_news = after_calm >= 0 and self._skimmed_news > 0
        return min(found, after_calm + _CALM - self._calm) if is_news else found

    def earns_care(self, key: bytes) -> bool:
        """Whether one unknown line does. If so, it pays for that."""
        is_repeat = bool(self._repeats) and key in self._recent
        words = alarms_in(key) - self._usual_alarms
        self._repeats -= is_repeat
        if words:
            self._alarms, self._alarm_words = max(self._alarms - 1, 0), self._alarm_words | words
            self.has_skipped_alarms |= not self._alarms
        is_news = self._calm >= _CALM and self._skimmed_news > 0
        self._skimmed_news -= is_news and self.skims
        return self.metrics.takes(key) or is_repeat or bool(words) or is_news

    def note_line(self, unknown_key: bytes | None) -> None:
        """Note a line that the careful path has taken."""
        self.window, self._lines = self.window - 1, self._lines + 1
        if unknown_key is None:
            self._calm += self._calm < _CALM
        else:
            self._calm, self._recent = 0, [*self._recent[1:], unknown_key]

    def note(self, keys: list[bytes], marks: str) -> None:
        """Note the lines that the general path has taken."""
        self.window, self._lines = self.window - len(marks), self._lines + len(marks)
        self._counted += marks.count(KNOWN)
        last = index = marks.rfind(UNKNOWN)
        self._calm = min(len(marks) - last - 1 + (self._calm if last < 0 else 0), _CALM)
        newest: list[bytes] = []
        while index >= 0 and len(newest) < _LOOK_BACK:
            newest.insert(0, keys[index])
            index = marks.rfind(UNKNOWN, 0, index)
        if newest:
            self._recent = [*self._recent, *newest][-_LOOK_BACK:]

    @property
    def _usual_alarms(self) -> Alarms:
        return NO_ALARMS if self._alarms else self._alarm_words


def _first_repeat(keys: list[bytes]) -> int:
    """How many keys, beyond the first few, come before one that is among the few before it."""
    for start in range(0, len(keys) - _LOOK_BACK, _STRETCH):
        part = keys[start : start + _STRETCH + _LOOK_BACK]
        if len(set(part)) < len(part):
            for at, key in enumerate(part[_LOOK_BACK:]):
                if key in part[at : at + _LOOK_BACK]:
                    return start + at
    return len(keys) - _LOOK_BACK
