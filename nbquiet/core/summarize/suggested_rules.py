"""The rule that a row offers. It matches all of the row's lines and no others, or there is none.

It is built from every form that those lines have had, and then tried on every form in the run.
"""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import takewhile

from nbquiet.core.model.records import GroupState
from nbquiet.core.parse.builder import RecordBuilder
from nbquiet.core.parse.keys.line_cache import Parsed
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


class RuleSuggester:
    def __init__(self, builder: RecordBuilder) -> None:
        other_lines = builder.patterns.overflow
        is_known = builder.cache.is_whole and not (other_lines and other_lines.count)
        self._forms = list(builder.cache) if is_known else []

    def rule_for(self, groups: list[GroupState]) -> str:
        own = [form for form in self._forms if form.group and form.group.root in groups]
        if {form.group.root for form in own if form.group} != set(groups):
            return ""
        if any(group.line.logger == "traceback" for group in groups):
            return ""
        if any(len(form.line.text) > _LONGEST_LINE for form in own):
            return ""
        if len(groups) > 1 and all(f.line.kind is not Kind.PLAIN and f.line.start for f in own):
            rule = _rule([form.line.text[: form.line.start] for form in own], "")
        else:
            rule = _by_group(own)
        if not rule or len(rule) > _LONGEST:
            return ""
        search, mine = re.compile(rule).search, set(map(id, own))
        is_exact = all(bool(search(form.line.text)) == (id(form) in mine) for form in self._forms)
        return rule if is_exact else ""


def _by_group(forms: list[Parsed]) -> str:
    texts: dict[object, list[str]] = defaultdict(list)
    for form in forms:
        texts[form.group and form.group.root].append(form.line.text)
    rules = [_rule(own, r"\s*$") for own in texts.values()]
    return "|".join(rules) if all(rules) else ""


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
