"""Looks for news in the numbers of repeating lines, as they come."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from nbquiet.core.line_labels import CONTINUES, GROUP_SHIFT, MUTED, count_each, places_of
from nbquiet.core.model.records import RECENT, GroupState, Standing
from nbquiet.core.series.digest import Digest
from nbquiet.core.series.outliers import NumberField
from nbquiet.core.series.thinning import may_be_series
from nbquiet.core.series.tokens import Located, fields_in, picked, shapes_of
from nbquiet.text.lines.known_tools import WARNING
from nbquiet.text.numbers.fields import Role, form_of, title_of
from nbquiet.text.terminal import plain_text

_FEW_SHAPES, _MOST_SHAPES, _MOST_FIELDS = 3, 8, 12
_WATCHED = (Role.VALUE, Role.COUNTER, Role.TIMING, Role.DETAIL)
_ONE_NUMBER = re.compile(r"\D*\d+\D*$").match
_NEAR = 4  # A new model's first step is printed within so many lines of its first value.

Findings = dict[int, list[Callable[[], Standing]]]  # The keys are the numbers of lines.


class NumberWatch:
    def __init__(self, groups: list[GroupState], chosen: Callable[[], str]) -> None:
        self._groups, self._chosen, self.digest = groups, chosen, Digest(groups, chosen)
        self._latest: deque[tuple[str, bytes]] = deque(maxlen=_NEAR)  # The last labels and lines.
        # Each group has fields for each count of tokens, with their tokens' indexes and their units.
        self._fields: dict[GroupState, dict[int, list[tuple[int, str, NumberField]]]] = {}

    def clear(self) -> None:
        """No summary may tell of what the user has erased."""
        self.digest = Digest(self._groups, self._chosen)
        for group in self._fields:
            for field in self.fields_of(group):
                field.forget_spikes()

    def fields_of(self, group: GroupState) -> Iterator[NumberField]:
        return (field for own in self._fields.get(group, {}).values() for *_, field in own)

    def take(self, first: int, labels: str, lines: list[bytes]) -> Findings:
        """Take the lines from number `first` on."""
        if len(labels) > 1 or self.digest.wants(labels):
            self.digest.add(first, labels, lines)
        if len(labels) == 1 and not self._is_watched(labels):
            self._latest.append((labels, lines[0]))
            return {}
        found: Findings = defaultdict(list)
        earlier = list(self._latest)
        self._latest += zip(labels[-_NEAR:], lines[-_NEAR:], strict=True)

        def restarts(index: int) -> bool:
            start = max(0, index + 1 - _NEAR)
            near = [
                *earlier,
                *zip(labels[start : index + 1], lines[start : index + 1], strict=True),
            ]
            return any(
                self._is_first_step(*each) for each in near[-_NEAR:] if not ord(each[0]) & CONTINUES
            )

        for group, indexes in self._watched(labels).items():
            own = picked(lines, indexes)
            for index, standing in self._findings(group, own, indexes, restarts):
                found[first + index].append(standing)
        return found

    def _watched(self, labels: str) -> dict[GroupState, Sequence[int]]:
        watched: dict[GroupState, Sequence[int]] = {}
        for label in filter(self._is_watched, count_each(labels)):
            group, indexes = self._groups[ord(label) >> GROUP_SHIFT], places_of(label, labels)
            # A group may be on both streams.
            watched[group] = sorted([*watched[group], *indexes]) if group in watched else indexes
        return watched

    def _is_watched(self, label: str) -> bool:
        group = self._groups[ord(label) >> GROUP_SHIFT]
        is_head = not ord(label) & (CONTINUES | MUTED)
        return is_head and group.recent.most == RECENT and may_be_series(group)

    def _findings(
        self,
        group: GroupState,
        lines: list[bytes],
        indexes: Sequence[int],
        restarts: Callable[[int], bool],
    ) -> Iterator[tuple[int, Callable[[], Standing]]]:
        known, is_coloured = self._fields.setdefault(group, {}), group.line.has_measurement
        most = _MOST_SHAPES if group.line.has_words else _FEW_SHAPES
        if not is_coloured and _ONE_NUMBER(group.line.text):
            most = 1
        if len(known) >= most and all(field.is_counter for field in self.fields_of(group)):
            return

        def is_expected(places: Sequence[int], index: int, unit: str, nth: int) -> bool:
            fields = fields_in(lines[places[nth]], is_coloured=is_coloured) if unit else ()
            is_other_unit = any(each.token == index and each.field.unit != unit for each in fields)
            return is_other_unit or restarts(indexes[places[nth]])

        for width, places, tokens_at in shapes_of(lines, is_coloured=is_coloured):
            if width not in known and len(known) < most:
                known[width] = _new_fields(
                    group, fields_in(lines[places[0]], is_coloured=is_coloured)
                )
            for index, unit, field in known.get(width, ()):
                if not field.is_counter:
                    expected = partial(is_expected, places, index, unit)
                    for nth, standing in field.take(tokens_at(index), expected):
                        yield indexes[places[nth]], standing

    def _is_first_step(self, label: str, line: bytes) -> bool:
        texts = plain_text(line), plain_text(self._groups[ord(label) >> GROUP_SHIFT].example)
        steps, first = ([text[field.span] for field in form_of(text).steps] for text in texts)
        return bool(steps) and steps == first and Role.STEP in form_of(texts[0]).roles


def _new_fields(group: GroupState, found: list[Located]) -> list[tuple[int, str, NumberField]]:
    """A trial's numbers jump about on purpose, and so do those in a warning, but for its codes."""
    roles = [each.field.role for each in found]
    if Role.STEP not in roles and (Role.TRIAL in roles or roles.count(Role.SETTING) > 1):
        return []
    fields = []
    for field, index, text, before in found:
        has_unit = field.role is Role.TIMING
        is_code = text.isdigit() and not has_unit
        is_quantity = field.role in _WATCHED and not before.rstrip().endswith(("/", "#", " of"))
        if index is not None and is_quantity and (group.line.level < WARNING or is_code):
            own = NumberField(title_of(field, before), text, field.goal, has_unit=has_unit)
            fields.append((index, field.unit, own))
    return fields[:_MOST_FIELDS]
