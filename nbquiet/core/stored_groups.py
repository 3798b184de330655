"""Says which group each label's key is in, and writes that group's pattern, as a journal stores them."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterable

from nbquiet.core.fold import cases
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.patterns import Group, groups_of
from nbquiet.core.fold.records import WILD, Key
from nbquiet.core.line_labels import GROUP_SHIFT, StoredGroup
from nbquiet.core.log.intake import Intake
from nbquiet.core.log.log import Log
from nbquiet.core.rules import Rules
from nbquiet.text.lines.headers import DAYS, MONTHS, find_header
from nbquiet.text.lines.value_masking import FOREIGN_WORD, LATIN, NUMBER, PLACE, is_id, words_of
from nbquiet.text.lines.whole_texts import joined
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


def stored_groups(
    log: Log, layout: Layout, row_of: Callable[[Group], str]
) -> dict[int, StoredGroup]:
    """Each key by its id. Those of one pattern have joined the first, even across the user's clears."""
    others = groups_of({key: log.erased[key] for key in log.keys.heads if key not in layout.groups})
    current = dict.fromkeys(layout.groups.values())
    keys = {group: list(group.keys) for group in current}
    by_pattern = {_named(group): group for group in current}
    for group in dict.fromkeys(others.values()):
        keys.setdefault(by_pattern.setdefault(_named(group), group), []).extend(group.keys)
    stored = {}
    for group, own in keys.items():
        first, *later = sorted(key.id for key in own)
        stored[first] = StoredGroup(*_named(group), row_of(group))
        stored |= dict.fromkeys(later, stored[first]._replace(pattern="", joined=first))
    return stored


def stored_alone(key: Key) -> StoredGroup:
    group = Group([key], key.line.words)
    return StoredGroup(*_named(group), cases.row_of(group, {}))


def _named(group: Group) -> tuple[str, int]:
    return pattern_of(group.keys[0], group.words), group.line.level


def relabel(
    texts: Iterable[tuple[int, bytes]], rules: Rules, groups: dict[int, StoredGroup]
) -> array[int]:
    """Labels for the lines that a crash, or a run that is still going, has left without them.

    Any pattern that the stored `groups` lack is added to them.
    """
    intake = Intake(rules)
    for streams, text in joined(list(texts)):
        intake.feed(streams, text)
    intake.finish()
    layout = intake.log.layout()
    found = stored_groups(intake.log, layout, lambda group: layout.row_of(group, is_cut_off=False))
    known = {(info.pattern, info.level): id for id, info in groups.items() if info.joined is None}
    ids: dict[int, int] = {}
    for own, info in sorted(found.items()):
        if info.joined is not None:
            ids[own] = ids[info.joined]
            continue
        ids[own] = id = known.setdefault((info.pattern, info.level), max(groups, default=-1) + 1)
        groups.setdefault(
            id, info._replace(row=f"group {id}") if info.row.startswith("group") else info
        )
    low_bits, labels = (1 << GROUP_SHIFT) - 1, intake.log.labels
    return array("I", (ids[x >> GROUP_SHIFT] << GROUP_SHIFT | x & low_bits for x in labels))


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
