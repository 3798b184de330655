"""Groups the lines that a crash, or a run that is still going, has left without labels."""

from __future__ import annotations

from array import array
from collections.abc import Iterable

from nbquiet.core.layout.shared_rows import row_of
from nbquiet.core.line_labels import GROUP_SHIFT, StoredGroup
from nbquiet.core.parse.grouping.pattern_text import pattern_of
from nbquiet.core.parse.parser import Parser
from nbquiet.core.rules import Rules
from nbquiet.text.lines.interleaving import joined


def relabel(
    texts: Iterable[tuple[int, bytes]], rules: Rules, groups: dict[int, StoredGroup]
) -> array[int]:
    """The labels of the lines in `texts`. Any pattern that the stored `groups` lack is added to them."""
    parser = Parser(rules)
    for streams, text in joined(list(texts)):
        parser.feed(streams, text)
    parser.finish()
    known = {(info.pattern, info.level): id for id, info in groups.items() if info.joined is None}
    ids = []
    for group in (group.root for group in parser.builder.patterns.groups):
        pattern, level, row = pattern_of(group), group.line.level, row_of(group, {})
        id = known.setdefault((pattern, level), max(groups, default=-1) + 1)
        row = f"group {id}" if row.startswith("group") else row
        groups.setdefault(id, StoredGroup(pattern, level, row))
        ids.append(id)
    low_bits, labels = (1 << GROUP_SHIFT) - 1, parser.builder.labels
    return array("I", (ids[x >> GROUP_SHIFT] << GROUP_SHIFT | x & low_bits for x in labels))
