"""The rule that a row offers. It matches all of the row's lines and no others, or there is none.

It is built from every form that those lines have had, and then tried on every form in the run.
"""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import takewhile

from nbquiet.core.fold.patterns import Group
from nbquiet.core.log.keys import Keys
from nbquiet.text.lines.known_tools import Kind
from nbquiet.text.word_boundaries import TOKEN, measurement_in

# A rule, and a line that it is made from, have at most so many characters.
_LONGEST, _LONGEST_LINE = 400, 2000
_MOST_CHOICES = 4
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
