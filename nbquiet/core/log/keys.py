"""Gives each line its key, so that a flood is parsed once.

A line without its digits is looked up, and parsed if it is new. Where words vary too, every line is
new. So a new line also has a *gist*: those of its words that are known to matter, and how many words
it has. Once a gist has had enough lines, one key stands in for all further ones. That is the key of
their message if they have one, and otherwise a catch-all.

A line's key depends only on the lines before it, and never on how they were batched.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from copy import copy
from itertools import compress, count, product
from operator import not_

from nbquiet.core.fold.patterns import groups_by_words
from nbquiet.core.fold.records import Key
from nbquiet.text.lines.known_tools import ERROR, Kind
from nbquiet.text.lines.line import Line, LineForm, Origin
from nbquiet.text.lines.value_masking import ALARMS, DIGITS, INDENT, ZEROS, letters_in
from nbquiet.text.numbers.reader import LONGEST

_SAMPLE = 8  # So many lines of a gist show which of its words matter.
_PROOF = 32  # So many show that it is one message.
_ROOM = 600  # Distinct text is parsed until there are so many keys.
_ROOM_FOR_NEWS = 2500  # A line that repeats, or has a new gist, is parsed until there are so many.
_ROOM_FOR_ALARMS = 3500  # And one with an alarming word until there are so many.
_LONG_LINE = 2000  # A line takes the room of one more key for each so many bytes.
_MOST_UNPARSED = 1000  # So many lines of catch-alls are remembered, to notice one that comes again.
_MANY_WORDS = 12  # A gist counts words up to this number.

_MARK = b"1"  # This stands for the digits at either end of a line.
# W and E are levels in some logs.
_ALARMING = frozenset(word.encode() for word in (*ALARMS, "severe", "nan", "inf", "w", "e"))

Gist = tuple[frozenset[bytes], int]


def without_digits(text: bytes) -> list[bytes]:
    """Each line without its digits. One at either end leaves a mark, lest `12` pass for a blank."""
    marked = b"\n%s\n" % text.translate(ZEROS)
    marked = marked.replace(b"\n0", b"\n" + _MARK).replace(b"0\n", _MARK + b"\n")
    return marked.translate(None, b"0").split(b"\n")[1:-1]


class Keys:
    def __init__(self) -> None:
        self.parsed: list[Key] = []
        self.heads: list[Key] = []  # Each key that has headed a record stands here, at its id.
        self._exact: dict[bytes, Key] = {}
        self._origins: dict[bytes, Origin | None] = {}
        self._used = 0
        self._vocabulary = _ALARMING | {INDENT}
        self._samples: dict[Gist, dict[Key, list[bytes]]] = defaultdict(dict)  # With their words.
        self._stand_ins: dict[Gist, Key] = {}
        self._unparsed: set[int] = set()
        self._made: dict[Hashable, Key] = {}
        self.may_have_missed_alarms = False  # A catch-all without a level may hold warnings.

    @property
    def has_parsed_all(self) -> bool:
        return not self._stand_ins and self._used < _ROOM_FOR_NEWS

    def of_lines(self, lines: list[bytes], text: bytes) -> list[Key]:
        """`text` is the lines, joined."""
        bare = without_digits(text)
        keys: list[Key] = list(map(self._exact.get, bare))  # type: ignore[arg-type]
        if not all(keys):
            new = list(compress(count(), map(not_, keys)))
            exact, stand_ins = self._exact, self._stand_ins
            for at, words in zip(new, letters_in([bare[at] for at in new]), strict=True):
                key = exact.get(bare[at]) or stand_ins.get(self._gist(words))
                if key is None or (key.is_catch_all and self._comes_again(bare[at])):
                    key = self._of_new(lines[at], bare[at], words)
                keys[at] = key
        return keys

    def of_line(self, line: bytes) -> Key:
        return self.of_lines([line], line)[0]

    def known(self, text: bytes) -> Iterator[Key | None]:
        """The keys that the lines of a text would most likely get. This changes nothing."""
        bare = without_digits(text)
        for line, words in zip(bare, letters_in(bare), strict=True):
            yield self._exact.get(line) or self._stand_ins.get(self._gist(words))

    def learn_origin(self, line: bytes, origin: Origin | None) -> None:
        """From here on, lines like this one have this origin."""
        bare = line.translate(None, DIGITS)
        old = self._origins.get(bare)
        if old and origin and old._replace(message=origin.message, cures=origin.cures) == origin:
            return
        if len(self._origins) >= _ROOM_FOR_NEWS:
            self._origins.clear()
        self._origins[bare] = origin
        for start, end in product((b"", _MARK), repeat=2):
            self._exact.pop(start + bare + end, None)

    def give_id(self, key: Key) -> int:
        if key.id < 0:
            key.id = len(self.heads)
            self.heads.append(key)
        return key.id

    def as_error(self, key: Key) -> Key:
        """The key of a traceback that ends in such a line."""
        if key not in self._made:
            line = copy(key.line)
            line.kind = Kind.PROBLEM
            line.level = ERROR
            line.form = LineForm.TEXT
            line.logger = line.source = "traceback"
            line.key = ERROR, line.source, line.key[-1]
            self._made[key] = Key(line, key.example, key.is_catch_all)
        return self._made[key]

    def catch_all(self, name: bytes, model: Line | None = None) -> Key:
        """The key for lines that have no message in common. They may share a `model`'s header."""
        header = model and (model.level, model.source, model.kind)
        if (name, header) not in self._made:
            line = Line(name)
            if model:
                line.kind = model.kind
                line.level = model.level
                line.form = model.form
                line.logger = model.logger
                line.source = model.source
                line.origin = model.origin
                line.key = line.level, line.source, line.words
            self._made[name, header] = Key(line, is_catch_all=True)
        return self._made[name, header]

    def _gist(self, words: list[bytes]) -> Gist:
        count = len(words)
        return self._vocabulary.intersection(words), count if count < _MANY_WORDS else _MANY_WORDS

    def _comes_again(self, bare: bytes) -> bool:
        """Whether a catch-all's line has come a short while ago, and so may begin a flood."""
        if (sign := hash(bare)) in self._unparsed:
            return self._used < _ROOM_FOR_NEWS
        if len(self._unparsed) >= _MOST_UNPARSED:
            self._unparsed.clear()
        self._unparsed.add(sign)
        return False

    def _of_new(self, line: bytes, bare: bytes, words: list[bytes]) -> Key:
        if self._used >= (_ROOM_FOR_NEWS if _ALARMING.isdisjoint(words) else _ROOM_FOR_ALARMS):
            return self._catch_all_for([], self._gist(words))
        origin = self._origins.get(bare.translate(None, _MARK))
        key = Key(Line(line, origin), line[:LONGEST])
        self.parsed.append(key)
        self._used += 1 + len(bare) // _LONG_LINE
        self._exact[bare] = key
        gist = self._gist(words)
        if gist not in self._stand_ins:
            samples = self._samples[gist]
            samples[key] = words[:_LONG_LINE]
            is_crowded = self._used >= _ROOM and len(samples) >= _SAMPLE
            if is_crowded or (len(samples) >= _SAMPLE and len(samples).bit_count() == 1):
                self._learn(gist, is_crowded=is_crowded)
        return key

    def _learn(self, gist: Gist, *, is_crowded: bool) -> None:
        """Look for messages among a gist's lines. The words that each always has come to matter."""
        samples = self._samples[gist]
        groups = groups_by_words.__wrapped__(tuple(samples))
        for group in (each for each in groups if len(each.keys) >= _SAMPLE):
            first, *others = (samples[key] for key in group.keys)
            shared = frozenset(first).intersection(*others) - {INDENT}
            if not shared <= self._vocabulary:
                self._vocabulary |= shared
            elif shared and len(groups) == 1 and (len(samples) >= _PROOF or is_crowded):
                self._stand_ins[gist] = Key(group.line, group.keys[0].example, fixed=shared)
        if is_crowded and gist not in self._stand_ins:
            self._stand_ins[gist] = self._catch_all_for([key.line for key in samples], gist)

    def _catch_all_for(self, lines: list[Line], gist: Gist) -> Key:
        if len({(line.level, line.source, line.kind) for line in lines}) == 1 and lines[0].level:
            return self.catch_all(b"other messages", lines[0])
        known_words, _ = gist
        self.may_have_missed_alarms |= not _ALARMING.isdisjoint(known_words)
        return self.catch_all(b"  other lines" if INDENT in known_words else b"other lines")
