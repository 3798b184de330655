"""Makes patterns and long lines readable."""

from __future__ import annotations

import re

from .groups import WILD, Tally
from .headers import DAYS, MONTHS, find_header
from .terminal import clip, decode, last_frame, without_escapes
from .words import NUMBER, PLACE, VALUE, is_id

_VARYING = re.compile(
    rf"(?P<time>(?:(?:{DAYS}) )?(?:(?:{MONTHS}) +\d+ |\d+[-/]\d+[-/]\d+[ T])?\d+:\d\d:\d\d(?:[.,]\d+)?)"
    rf"|(?<![\w.\\/-])(?:{PLACE})"
    rf"|(?P<n>(?:(?<![\w)])[-+])?(?a:(?:\d+(?:\.\d+)+(?=\.\d)\.\d+|{NUMBER})(?!\w*\d|x[\da-fA-F]|[\da-f]{{3}})))"
    r"|(?P<name>(?a:\w+(?:[-.]\w+)*)(?<![^\W\x00-\x7f])|[^\W\d\x00-\x7f]+)"
)
_PLACEHOLDER = re.compile(r"<(?:time|url|host|path|n|id|bar|channel|\*)>")
_ITEM_BREAK = re.compile(r"(, ?|; )")
_DETAIL = re.compile(r"0x[\da-fA-F]+|\d[\d.e+-]*")
_LONGEST_PATTERN = 300


def plain_text(data: bytes) -> str:
    """A line as it reads on a screen, without colours."""
    return without_escapes(last_frame(decode(data))).rstrip()


def pattern_of(tally: Tally, example: bytes | None = None) -> str:
    """A line of the group with its varying parts replaced, as in `epoch <n> saved to <path>`."""
    if tally.line.pattern or not tally.example.strip():
        return tally.line.pattern or tally.line.text
    text = abbreviate(plain_text(example or tally.example), _LONGEST_PATTERN).strip()
    fixed = set(tally.words) if WILD in tally.words else None
    header_end = find_header(text).end

    def replace(match: re.Match[str]) -> str:
        name = match["name"]
        if name is None:
            return f"<{match.lastgroup}>"
        stem = re.sub(r"\d+", "", name)
        if stem != name and is_id(name):
            return "<id>"
        if fixed and match.start() >= header_end and _is_wild(stem, fixed, tally):
            return "<*>"
        return re.sub(r"\d+", "<n>", name)

    return _VARYING.sub(replace, text)


def _is_wild(word: str, fixed: set[str], tally: Tally) -> bool:
    own = tally.line.words
    if word in fixed or word == VALUE:
        return False
    return word in own or any(word != part and part in word for part in own if part not in fixed)


def regex_for(tallies: list[Tally]) -> str:
    """A regular expression for a row's hidden lines, for `%quiet keep` and `%quiet mute`."""
    line = tallies[-1].line
    header = line.text[: line.start]
    level = re.search(r"(?i)\b(?:info|debug)\b", header)
    if len(tallies) > 1 and level:  # one logger's records at one level
        words = [level[0], line.logger] if line.logger and line.logger in header else [level[0]]
        return ".*".join(map(re.escape, sorted(words, key=header.index)))
    patterns = (pattern_of(tally, tally.recent[-1].lines[0]) for tally in tallies[-12:])
    return "|".join(dict.fromkeys(map(_regex_for_pattern, patterns)))


def _regex_for_pattern(pattern: str) -> str:
    pieces = [piece.strip() for piece in _PLACEHOLDER.split(pattern.partition("…")[0])]
    phrases = [m[0] for piece in pieces if (m := re.search(r"\w(?:.{0,60}\w)?", piece))]
    if not phrases:
        return r"^[\W\d]*$"
    longest = sorted(phrases, key=len)[-3:]
    chosen = dict.fromkeys(phrase for phrase in phrases if phrase in longest)
    return ".*".join(re.escape(phrase).replace("\\ ", " ") for phrase in chosen)


def abbreviate(text: str, width: int) -> str:
    """Shorten `text` to `width`, first by writing a run of like items as `item × 160`."""
    if len(text) <= width:
        return text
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
                closing, count, end = shapes[end][len(shape) :] + breaks[end], count + 1, end + 1
            pieces.append(f"{opening}{shape} × {count}{closing}")
        at = end
    return clip("".join(pieces), width)
