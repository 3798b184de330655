"""Counts lines by the status, the level or the result that they report."""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache

_PHRASE = rb"(?: (?:OK|[A-Z][a-z]+)\b){1,4}"
_KINDS = [
    re.compile(pattern)
    for pattern in (
        rb"HTTP/[\d.]+\"? [1-5]\d\d\b(?:%s)?" % _PHRASE,
        rb"(?<![\w./-])[1-5]\d\d(?= (?:OK|Created|No|Not|Bad|Too|Unauth|Forbid|Internal|Service))"
        + _PHRASE,
        # A search is four times as quick if its pattern begins with a set of letters.
        rb"[sSeErRhH](?<!\w.)(?i:(?<=s)tatus(?:[ _]?code)?|(?:(?<=e)xit|(?<=r)eturn)[ _]?code"
        rb"|(?<=h)ttp|(?<=r)esponse)"
        rb"['\"]?[ :=\[]{1,3}\d{1,3}\b(?![./]\d)",
        rb"(?i)\blevel(?:name)?['\"]?[ :=]{1,2}['\"]?(?:debug|info|warn(?:ing)?|error|critical)\b",
        rb"(?i)(?<![\w./-])(?:ok|pass(?:ed)?|fail(?:ed|ure)?|skip(?:ped)?|succe(?:ss|eded)|error"
        rb"|timeout|x(?:fail|pass)|(?:in)?correct|wrong|hit|miss|pruned|cached)\b(?![=:]? ?\d|[./]\w)",
    )
]
_PROTOCOL = re.compile(r'^HTTP/[\d.]+"? ')
MOST_KINDS = 20


@lru_cache(2000)
def kind_finder(example: bytes) -> re.Pattern[bytes] | None:
    return next((kind for kind in _KINDS if kind.search(example[:2000])), None)


def count_kinds(finder: re.Pattern[bytes], lines: list[bytes]) -> Counter[bytes]:
    """Each line counts once, for the last kind that it names."""
    if found := list(finder.finditer(lines[0]))[-1:]:  # Most lines of a group are of one kind.
        with_edges = (b"\n%s\n" % lines[0])[found[0].start() : found[0].end() + 2]
        if b"\n\n".join([b"", *lines, b""]).count(with_edges) == len(lines):
            return Counter({found[0][0]: len(lines)})
    return Counter([own[-1] for own in map(finder.findall, lines) if own])


def label_of(kind: str) -> str:
    return _PROTOCOL.sub("", kind)
