"""Says which group each label's key is in, as a journal stores it."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable

from nbquiet.core.fold import rows
from nbquiet.core.fold.layout import Layout
from nbquiet.core.fold.pattern_text import pattern_of
from nbquiet.core.fold.patterns import Group, groups_of
from nbquiet.core.fold.records import Key
from nbquiet.core.line_labels import GROUP_SHIFT, StoredGroup
from nbquiet.core.log.intake import Intake
from nbquiet.core.log.log import Log
from nbquiet.core.rules import Rules
from nbquiet.text.lines.interleaving import joined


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
    return StoredGroup(*_named(group), rows.row_of(group, {}))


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
