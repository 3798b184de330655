"""Lines that differ only in digits or addresses share a key, and are parsed once.

The cache is part of the core's definition, and no approximation of it. The first line with a key
speaks for the rest, and the cache changes only at points that depend on the text alone.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse, repeat

from nbquiet.core.line_labels import DISPLAY
from nbquiet.core.model.records import GroupState
from nbquiet.core.parse.keys.templates import Template, template_of
from nbquiet.core.parse.line_codes import CAREFUL, NO_KEY, code_of
from nbquiet.text.lines.line import Line
from nbquiet.text.lines.origin import Origin
from nbquiet.text.lines.value_masking import DIGITS

_ADDRESS = re.compile(rb"x(?<=0x)[0-9a-fA-F]+")
# A hash has lost its digits here.
_HASH = re.compile(rb"[a-f](?<![A-Za-z].)[a-f-]{5,}(?![A-Za-z])")
has_letter = re.compile(rb"[A-Za-z]").search
_MOST_LINES, _MOST_BYTES = 6_000, 1_500_000
_MOST_TEMPLATES, _LONGEST_SAMPLE = 120, 2000
_RELEARN_EVERY, _MOST_RELEARNINGS = 8, 8  # A template is learnt again after so many keys missed it.


def keys_of(data: bytes) -> bytes:
    """The key of one line. For many lines, the keys with the newlines still between them."""
    if b"x"[0] in data and b"0"[0] in data:
        data = _ADDRESS.sub(b"x", data)
    return data.translate(None, DIGITS)


@dataclass(slots=True)
class Parsed:
    """A cached line. `group` is its group while `merges` is current."""

    key: bytes
    line: Line
    group: GroupState | None = None
    merges: int = -1
    folds: bool = False  # The last line with this key was sure to be hidden.
    is_template: bool = False
    begins_records: bool = False  # A line with this key has begun a record.


class LineCache:
    def __init__(self) -> None:
        self._lines: dict[bytes, Parsed] = {}
        self._bytes = 0
        self.is_whole = True  # The cache has every form of line that was written.
        self._origins: dict[bytes, Origin | None] = {}
        # Without digits, "12 34" would have the key of a line with one blank. So a line that has
        # neither letters nor digits has a newline added to its key.
        self.own_keys: dict[bytes, bytes] = {}
        self._samples: dict[Hashable, list[bytes]] = {}
        self._templates: dict[Hashable, tuple[Template, Parsed]] = {}
        # Each stream has the codes of its settled keys.
        self.routine: tuple[dict[bytes, str], ...] = {}, {}, {}
        # It also has those of the keys that are distinct text.
        self.text: tuple[dict[bytes, str], ...] = {}, {}, {}
        # Each key has continued a record of that group.
        self.followers: set[tuple[int, bytes]] = set()

    def __iter__(self) -> Iterator[Parsed]:
        return iter(self._lines.values())

    def key_of(self, data: bytes) -> bytes:
        return self.own_keys.get(data) or keys_of(data)

    def with_own_keys(self, lines: list[bytes], keys: list[bytes]) -> list[bytes]:
        """A batch's keys, as `key_of` would give them."""
        return list(map(self.own_keys.get, lines, keys)) if self.own_keys else keys

    def get(self, key: bytes) -> Parsed | None:
        if (parsed := self._lines.get(key)) or key.endswith(b"\n"):
            return parsed
        fitting = (own for each, own in self._templates.values() if each.fits(key))
        return next(fitting, None)

    def codes_of(self, keys: list[bytes], stream: int, *, of_text: bool = False) -> str:
        """Each key's code, which is that of its template if it has no code of its own."""
        table, no_key = (self.text if of_text else self.routine)[stream], NO_KEY[stream]
        codes = "".join(map(table.get, keys, repeat(no_key)))
        if no_key not in codes:
            return codes
        rest = keys if not codes.strip(no_key) else list(filterfalse(table.__contains__, keys))
        found = dict.fromkeys(filter(self._lines.__contains__, rest), CAREFUL)
        if self.own_keys:
            found = dict.fromkeys(set(self.own_keys.values()).intersection(rest), no_key) | found
        usual = no_key  # Most keys have this code, and the others are in `found`.
        if found and self._templates:
            rest = list(filterfalse(found.__contains__, rest))
        if rest and self._templates:
            usual, others = self._by_template(rest, table, no_key)
            found |= others
        codes = codes.replace(no_key, usual)
        return "".join(map(found.get, keys, codes)) if found else codes

    def _by_template(
        self, keys: list[bytes], table: dict[bytes, str], no_key: str
    ) -> tuple[str, dict[bytes, str]]:
        """The code of the first template, and the codes of the keys that do not fit it."""
        (template, parsed), *later = self._templates.values()
        misfits = template.misfits(keys)
        others = dict.fromkeys(misfits, no_key)
        ordered = sorted(others) if later else []
        for template, own in reversed(later):  # An earlier template overrules a later one.
            if candidates := template.candidates(ordered):
                fitting = set(candidates).difference(template.misfits(candidates))
                others.update(dict.fromkeys(fitting, table.get(own.key, CAREFUL)))
        return table.get(parsed.key, CAREFUL), others

    def parse(self, data: bytes) -> Parsed:
        """Parse a line, unless one that differs from it only in a hash is cached."""
        key = self._parsed_key(data)
        if parsed := self._lines.get(key):
            return parsed
        self._bytes += len(key)
        if len(self._lines) >= _MOST_LINES or self._bytes > _MOST_BYTES:
            self._lines, self.own_keys, self._bytes, self.is_whole = {}, {}, len(key), False
            self.followers.clear()
            self.forget_routine()
        if not has_letter(key):
            self.own_keys[key.rstrip(b"\n")] = key.rstrip(b"\n") + b"\n"
        parsed = self._lines[key] = Parsed(key, Line(data, self._origins.get(key)))
        return parsed

    def add_sample(self, family: Hashable, key: bytes, enough: int) -> bool:
        """Note a new key of a family, and say whether it is time to `learn_template`."""
        if len(key) > _LONGEST_SAMPLE or key.endswith(b"\n"):
            return False
        samples = self._samples.setdefault(family, [])
        turns, rest = divmod(len(samples) + 1 - enough, _RELEARN_EVERY)
        if turns <= _MOST_RELEARNINGS:
            samples.append(key)
        has_room = family in self._templates or len(self._templates) < _MOST_TEMPLATES
        return has_room and not rest and 0 <= turns <= _MOST_RELEARNINGS

    def learn_template(self, family: Hashable, model: Parsed, *, is_loose: bool) -> None:
        """Let `model` speak for all keys like the family's. A loose template is tried last."""
        if not (template := template_of(self._samples[family])):
            return
        own = replace(model, key=b"\n%d" % len(self._templates), is_template=True)
        entry = {family: (template, self._templates.get(family, (None, own))[1])}
        self._templates = self._templates | entry if is_loose else entry | self._templates | entry
        self.is_whole = False

    def learn_origin(self, data: bytes, origin: Origin | None) -> None:
        """From here on, lines like `data` have this origin."""
        key = self._parsed_key(data)
        if len(self._origins) >= _MOST_LINES:
            self._origins.clear()
        self._origins[key] = origin
        self._forget(key)

    def forget_distinct_text(self) -> None:
        """Forget the plain lines that came once, so that a chance repeat of one needs no care."""
        for key, each in list(self._lines.items()):
            if each.group and each.group.count == 1 and not (each.line.level or each.line.alarms):
                self._forget(key)

    def settle_all(self) -> None:
        """Let the general path count every line that is known to begin a record, however rare."""
        for parsed in (*self._lines.values(), *(each for _, each in self._templates.values())):
            if parsed.group and parsed.begins_records:
                for stream, table in enumerate(self.routine[:DISPLAY]):
                    table.setdefault(parsed.key, code_of(parsed.group.root, stream))

    def forget_routine(self) -> None:
        for table in self.routine + self.text:
            table.clear()

    def forget_verdicts(self) -> None:
        self.forget_routine()
        for parsed in (*self._lines.values(), *(each for _, each in self._templates.values())):
            parsed.folds = False

    def likely_folds(self, data: bytes) -> bool:
        """Whether `data` is whole lines whose keys folded last time. This is only a guess."""
        *lines, rest = data.split(b"\n")
        found = (self.get(self.key_of(x)) or self._lines.get(self._parsed_key(x)) for x in lines)
        return not rest and all(parsed and parsed.folds for parsed in found)

    def _forget(self, key: bytes) -> None:
        self._lines.pop(key, None)
        for table in self.routine + self.text:
            table.pop(key, None)

    def _parsed_key(self, data: bytes) -> bytes:
        key = _HASH.sub(b"0", keys_of(data))
        return key + b"\n" if key == data and not has_letter(key) else key
