"""Says counts, sizes and long texts briefly. No cut goes through a word."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from nbquiet.text.terminal import ROW_WIDTH, decode, encode, screen_rows, without_escapes
from nbquiet.text.word_boundaries import end_of, start_of

_ITEM_BREAK = re.compile(r"(, ?|; )")
# Java, .NET and JavaScript announce a cause. Python only names an exception at the start of a line.
_CAUSE = re.compile(
    r"(?i:\W*(?:caused by|suppressed:|root cause|original error|\[cause\])|\s*--->)"
    r"|(?:\[\w+\]:)?[\s|:]*[\w.$]*(?:Error|Exception|Interrupt|Exit|Timeout)(?:\(\w+\))?(?::|$)"
    r"|[\s|:]*(?:\w+\.)+[A-Z][\w$]*: "
)
_STACK = re.compile(r"[\s|]*(?:at |File |Traceback |\.\.\. |(?:frame )?#\d|@ +0x)")
_MOST_CAUSES, _LINES_OF_A_CAUSE = 40, 3
_DETAIL = re.compile(r"0x[\da-fA-F]+|\d[\d.e+-]*")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def time_in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{0 if seconds >= 1 else 1}f} s"
    if seconds < 600:
        return "{} min {} s".format(*divmod(round(seconds / 10) * 10, 60)).removesuffix(" 0 s")
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def size_in_words(size: float) -> str:
    for unit in ("B", "KB", "MB"):
        if size < 999.5:
            return f"{size:.{0 if unit == 'B' or size >= 100 else 1}f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


def head_and_tail(lines: Sequence[str], first: int, last: int) -> tuple[list[str], list[str]]:
    """The lines that fit in so many rows at either end. Each end has a line, if any is left."""

    def leading(candidates: Iterable[str], rows: int) -> list[str]:
        taken: list[str] = []
        for line in candidates:
            rows -= screen_rows(line)
            if rows < 0 and taken:
                break
            taken.append(line)
        return taken

    head = leading(lines, first)
    return head, leading(reversed(lines[len(head) :]), last)[::-1]


def ends_and_causes(lines: Sequence[str], first: int, last: int) -> list[int]:
    """The places of the lines that a shortened message keeps: so many rows of each end, and its causes.

    A cause comes with the lines that go on with it, up to its own frames.
    """
    head, tail = map(len, head_and_tail(lines, first, last))
    causes: dict[str, int] = {}  # One that differs from an earlier one only in its numbers is none.
    for place in range(head, len(lines) - tail):
        if _CAUSE.match(line := without_escapes(lines[place][:2000])):
            causes.setdefault(_DETAIL.sub("", line), place)
    places = list(causes.values())
    del places[_MOST_CAUSES // 2 : -_MOST_CAUSES // 2]
    kept = {*range(head), *range(len(lines) - tail, len(lines))}
    for place in places:
        further = takewhile(_goes_on, lines[place + 1 : place + _LINES_OF_A_CAUSE])
        kept.update(range(place, place + 1 + len(list(further))))
    return sorted(kept)


def _goes_on(line: str) -> bool:
    line = without_escapes(line[:2000])
    return bool(line.strip(' "')) and not (_STACK.match(line) or _CAUSE.match(line))


def start_and_end(text: str, first: int = 15, last: int = 10) -> str:
    """So many rows from either end of a long text, and a mark between them."""
    start = without_escapes(start_of(text, first * ROW_WIDTH)).split("\n")
    end = without_escapes(end_of(text, last * ROW_WIDTH)).split("\n")
    # The innermost line of each end may have been cut, so it shows only if it is the only one.
    head = head_and_tail(start[:-1] or start, first, 0)[0]
    tail = head_and_tail(end[:0:-1] or end, last, 0)[0][::-1]
    lines = text.count("\n") + 1 - len(head) - len(tail)
    left_out = len(text) - len("\n".join([*head, *tail]))
    if left_out <= 0 or (len(text) <= (first + last) * ROW_WIDTH and lines <= 0):
        return text
    hole = f"⋮ {lines:,} lines" if lines > 1 else f"⋮ {left_out:,} characters"
    return "\n".join([*head, hole, *tail])


def clip(text: str, width: int) -> str:
    """Keep the start and the end of one line, within `width` characters."""
    if len(text) <= width:
        return text
    end = width // 3
    return f"{start_of(text, width - end - 3).rstrip()} … {end_of(text, end).lstrip()}"


def first_words(data: bytes, most: int) -> bytes:
    """At most so many bytes from the start, in whole characters and whole words."""
    if len(data) <= most:
        return data
    start, longer = (_whole_characters(data, size) for size in (most, most + 20_000))
    return encode(start_of(decode(longer), len(decode(start))))


def _whole_characters(data: bytes, most: int) -> bytes:
    while 0 < most < len(data) and data[most] & 0xC0 == 0x80:
        most -= 1
    return data[:most]


def abbreviate(text: str, width: int) -> str:
    """Shorten `text` to `width`, first by writing a run of like items as `item × 160`."""
    return text if len(text) <= width else clip(without_like_items(text), width)


def without_like_items(text: str) -> str:
    parts = _ITEM_BREAK.split(text)
    items, breaks = parts[::2], [*parts[1::2], ""]
    shapes = [_DETAIL.sub("…", item) for item in items]
    pieces, at = [], 0
    while at < len(items):
        shape, end = shapes[at], at + 1
        while end < len(items) and shapes[end] == shape:
            end += 1
        if end - at < 4:
            pieces += [items[i] + breaks[i] for i in range(at, end)]
        else:
            # The first and last items of a list carry its opening and closing text.
            count, opening, closing = end - at, "", breaks[end - 1]
            if pieces and shapes[at - 1].endswith(shape) and pieces[-1].startswith(items[at - 1]):
                lead = len(shapes[at - 1]) - len(shape)
                opening, count = shapes[at - 1][:lead], count + 1
                pieces.pop()
            if end < len(items) and shapes[end].startswith(shape):
                closing = shapes[end][len(shape) :] + breaks[end]
                count += 1
                end += 1
            item = items[at] if items[at] == items[at + 1] else shape
            pieces.append(f"{opening}{item} × {count}{closing}")
        at = end
    return "".join(pieces)
