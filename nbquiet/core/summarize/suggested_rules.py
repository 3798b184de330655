"""The rule and the line of Python that a row offers. Each reaches all of its lines and no others.

They are built from every form that those lines have had, and then tried on every form in the run.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import takewhile
from operator import attrgetter

from nbquiet.core.fold.patterns import Group
from nbquiet.core.fold.records import WILD, Key
from nbquiet.core.log.keys import Keys
from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.lines.line import Cure
from nbquiet.text.word_boundaries import TOKEN, measurement_in

# A rule, and a line that it is made from, have at most so many characters.
_LONGEST, _LONGEST_LINE = 400, 2000
_MOST_CHOICES, _MOST_CURES = 4, 3
_ANY, _VALUE = r"\S+", r"[-+.,\de]+"
_NUMBER = re.compile(r"[-+]?0[0.,]*(?:e[-+]?0+)?(?<![.,])")
_SPECIAL = re.compile(r"[\\^$*+?{}\[\]|()]")  # A dot matches itself too, so it stays as it is.
_MEASURED = re.compile(r"0\.0")
_WORD = re.compile(r"(?<!\\)[^\W\d]{2}")


def rule_for(groups: list[Group], keys: Keys) -> str:
    own = [key for group in groups for key in group.keys]
    if not keys.has_parsed_all or any(group.line.logger == "traceback" for group in groups):
        return ""
    if any(key.is_catch_all or len(key.line.text) > _LONGEST_LINE for key in own):
        return ""
    if len(groups) > 1 and all(key.line.kind is not Kind.PLAIN and key.line.start for key in own):
        rule = _rule([key.line.text[: key.line.start] for key in own], "")
    else:
        rules = [_rule([key.line.text for key in group.keys], r"\s*$") for group in groups]
        rule = "|".join(rules) if all(rules) else ""
    if not rule or len(rule) > _LONGEST:
        return ""
    search, mine = re.compile(rule).search, {key.line.text for key in own}
    texts = (key.line.text for key in keys.parsed)
    return rule if all(bool(search(text)) == (text in mine) for text in texts) else ""


def cure_for(groups: list[Group], hidden: Mapping[Key, int], keys: Keys, *, may_quote: bool) -> str:
    """One line of Python that turns a row's lines off at their source, and spares the cell's others."""
    own: set[Key] = set()
    for group in groups:
        # One place in the code may say several things. The row's own have the words that its lines share.
        forms = {key.line.words for key in group.keys if hidden[key]}
        shared = set.intersection(*map(set, forms)) if len(forms) > 1 else {WILD}
        own.update(x for x in group.keys if x.line.words in forms or shared.issubset(x.line.words))
    origins = [key.line.origin for key in sorted(own, key=attrgetter("id")) if key.line.origin]
    others = [key.line.origin for key in keys.heads if key.line.origin and key not in own]
    cures: list[Cure] = []
    for origin in origins:
        if not any(cure.removes(origin) for cure in cures):
            safe = (each for each in origin.cures if not any(map(each.removes, others)))
            cure = next((each for each in safe if may_quote or not each.words), None)
            if not cure or len(cures) == _MOST_CURES:
                return ""
            cures.append(cure)
    statements = dict.fromkeys(part for cure in cures for part in cure.code.split("; ", 1))
    return "; ".join(statements) if all(group.line.origin for group in groups) else ""


def _rule(texts: list[str], end: str) -> str:
    """Texts have every digit as a zero. A rule with no word of its own would match other cells."""
    by_length: dict[int, list[list[str]]] = defaultdict(list)
    for words in map(str.split, texts):
        by_length[len(words)].append(words)
    rules = []
    for lines in by_length.values():
        slots = [_slot(set(column)) for column in zip(*lines, strict=True)]
        fixed = [slot for slot in slots if _ANY not in slot]
        if 2 * len(fixed) < len(slots) or not _WORD.search(
            re.sub(r"\[.*?\]\+", "", " ".join(fixed))
        ):
            return ""
        rules.append(r"\s+".join(slots))
    rule = rules[0] if len(rules) == 1 else f"(?:{'|'.join(rules)})"
    return "^" + r"\s*" * any(text[:1].isspace() for text in texts) + rule + end


def _slot(words: set[str]) -> str:
    shapes = sorted(set(map(_shape, words)))
    if len(shapes) <= _MOST_CHOICES:
        return shapes[0] if len(shapes) == 1 else f"(?:{'|'.join(shapes)})"
    columns = map(set, zip(*(word[:-1] for word in words), strict=False))
    shared = "".join(column.pop() for column in takewhile(lambda c: len(c) == 1, columns))
    start = re.match(r"(?:[^0]*[=:])?", shared)
    return _shape(start[0] if start else "") + _ANY


def _shape(word: str) -> str:
    """A word stands in a rule just as it is, or not at all, since the rule is saved with its cell."""
    if _SPECIAL.search(word) and _WORD.search(word) and not _MEASURED.search(word):
        return _ANY
    parts, at = list[str](), 0
    for token in TOKEN.finditer(word):
        text, span = token[0], measurement_in(token[0])
        if span:
            value = _NUMBER.sub(lambda _: "\0", text[slice(*span)])
            value = _literal(value).replace("\0", _VALUE)
            text = _literal(text[: span[0]]) + value + _literal(text[span[1] :])
        else:
            text = _ANY if "0" in text else _literal(text)
        parts += _literal(word[at : token.start()]), text
        at = token.end()
    return "".join([*parts, _literal(word[at:])])


def _literal(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)
