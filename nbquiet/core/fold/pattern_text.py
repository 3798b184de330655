"""Writes a group's pattern for a reader, as in `epoch <n> saved to <path>`."""

from __future__ import annotations

import re

from nbquiet.core.fold.patterns import WILD
from nbquiet.core.fold.records import Key
from nbquiet.text.lines.headers import DAYS, MONTHS, find_header
from nbquiet.text.lines.value_masking import FOREIGN_WORD, LATIN, NUMBER, PLACE, is_id, words_of
from nbquiet.text.shortening import abbreviate
from nbquiet.text.terminal import plain_text

_VARYING = re.compile(
    rf"(?P<time>(?:(?:{DAYS}) )?(?:(?:{MONTHS}) +\d+ |\d+[-/]\d+[-/]\d+[ T])?\d+:\d\d:\d\d(?:[.,]\d+)?)"
    rf"|(?<![\w.\\/-])(?:{PLACE})"
    rf"|(?P<n>(?:(?<![\w)])[-+])?(?a:(?:\d+(?:\.\d+)+(?=\.\d)\.\d+|{NUMBER})(?!\w*\d|x[\da-fA-F]|[\da-f]{{3}})))"
    rf"|(?P<name>{LATIN}+(?:[-.]{LATIN}+)*|{FOREIGN_WORD})"
)
_COULD_VARY = re.compile(r"[\d./\\]")
_LONGEST_PATTERN = 300


def pattern_of(key: Key, words: tuple[str, ...]) -> str:
    """A group's first line with its varying parts replaced, as in `epoch <n> saved to <path>`."""
    if key.line.pattern or not key.example.strip():
        return key.line.pattern or key.line.text.strip()
    text = abbreviate(plain_text(key.example), _LONGEST_PATTERN).strip()
    if WILD not in words and not _COULD_VARY.search(text):
        return text
    header_end = find_header(text).end
    wild = set(words_of(text[header_end:])[0]) - set(words) if WILD in words else ()

    def replace(match: re.Match[str]) -> str:
        name = match["name"]
        if name is None:
            return f"<{match.lastgroup}>"
        stem = re.sub(r"\d+", "", name)
        if stem != name and is_id(name):
            return "<id>"
        if match.start() >= header_end and stem.rstrip("_-") in wild:
            return "<*>"
        return re.sub(r"\d+", "<n>", name)

    return _VARYING.sub(replace, text)
