"""What the careful path tells the general one about a key: one character for each line.

A run of lines is then a `str`, which counts and searches without a loop in Python. A line that begins
a record has its label as its code. The error line of a traceback has that label with `CONTINUES`.
Every label is odd, since it has `HIDDEN`, so the even codes are free for the roles below.
"""

from __future__ import annotations

from nbquiet.core.line_labels import CONTINUES, HIDDEN, make_label
from nbquiet.core.model.records import GroupState
from nbquiet.core.parse.continuation import MOST_LINES

# Each of these has a code for stdout, and one for stderr and one for displays.
NO_KEY, CONTINUATION, TRACEBACK = "\x00\x08\x10", "\x02\x0a\x12", "\x04\x0c\x14"
CAREFUL = "\x06"  # The line must take the careful path.


def code_of(group: GroupState, stream: int, flags: int = 0) -> str:
    return chr(make_label(group.id, stream, HIDDEN | flags))


def begins_record(code: str) -> bool:
    return ord(code) & (HIDDEN | CONTINUES) == HIDDEN


def length_of_record(labels: str, index: int) -> int:
    rest = labels[index + 1 : index + MOST_LINES]
    return 1 + len(rest) - len(rest.lstrip(chr(ord(labels[index]) | CONTINUES)))
