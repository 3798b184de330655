"""Says what the numbers in a line are: steps, metrics, timings or mere labels."""

from __future__ import annotations

import enum
import re
from collections import Counter
from typing import NamedTuple

from nbquiet.text.lines.headers import find_header
from nbquiet.text.lines.value_masking import STEP_WORDS, TEXT_ZEROS
from nbquiet.text.numbers.finding import Found, numbers_in

_STEP = re.compile(rf"(?:\w+_)?(?:{STEP_WORDS}|timestep|update)s?|it|ep|gen|i|t")
_SPLITS = "train|training|learn|val|valid|validation|test|testing|eval|evaluation|dev"
_SPLIT = re.compile(rf"(?i)\b(?:{_SPLITS})(?:_\d+)?\b")
_SPLIT_PART = re.compile(rf"(?:^|_)(?:{_SPLITS})(?:_\d+)?(?=_|$)")
_HELD_OUT = re.compile(r"(?:^|_)(?:val|test|eval|dev)[a-z]*(?:_|$)")
_LOW = (
    r"\w*loss|cost|err|error|r?msl?e|mae|s?mape|aicc?|bic|perplexity|ppl|nll|wer|cer|l[12]"
    r"|deviance|residual|crossentropy"
)
_HIGH = (
    r"acc|accuracy|auc|auroc|f1|r2|score|reward|return|precision|recall|m?iou|dice|map|bleu"
    r"|psnr|ssim|top\d|ndcg|elbo|fitness"
)
_GOALS = re.compile(rf"(?:^|_)(?:(?P<low>{_LOW})|{_HIGH})(?:es|s)?(?:_|\d|$)")
_LABEL = re.compile(r"(?:^|_)(?:id|index|idx|pid|rank|seed|port|line|version|total)(?:_\d+)?$")
_TIMING = re.compile(
    r"(?:^|_)(?:time|took|elapsed|eta|remaining|duration|speed|latency|secs?)(?:_|$)"
)
_WORD_BEFORE = re.compile(r"([^\W\d]+) +[^\W\d]\w*\W*$")
_DIGITS_IN_NAMES = re.compile(r"(?<=[^\W\d])\d+")
_MOST_FORMS = 2000


class Role(enum.Enum):
    STEP = enum.auto()
    VALUE = enum.auto()
    TIMING = enum.auto()  # A size counts as a timing too.


class Reading(NamedTuple):
    name: str
    role: Role
    text: str


_forms: dict[object, list[tuple[str, Role, slice]]] = {}


def readings(line: str) -> list[Reading]:
    """The numbers that could be charted, or charted against. Lines of one form are read once."""
    form = line.translate(TEXT_ZEROS), *_DIGITS_IN_NAMES.findall(line)
    if (named := _forms.get(form)) is None:
        if len(_forms) >= _MOST_FORMS:
            _forms.clear()
        named = _forms[form] = _name_numbers(line)
    return [Reading(name, role, line[where]) for name, role, where in named]


def goal_of(name: str) -> str:
    """Which of a metric's values is best: "lowest" or "highest". Other numbers have no goal."""
    match = None if name.endswith(("scale", "weight")) else _GOALS.search(name)
    return "" if match is None else "lowest" if match["low"] else "highest"


def family_of(name: str) -> str:
    """A metric's name without its split, which `loss`, `train_loss` and `val_loss` share."""
    return _SPLIT_PART.sub("", name).strip("_")


def importance(name: str) -> tuple[bool, bool, bool]:
    """Metrics matter most, of those the ones on held-out data, and of those a loss."""
    goal = goal_of(name)
    return bool(goal) or "scale" in name, bool(_HELD_OUT.search(name)), goal == "lowest"


def _name_numbers(line: str) -> list[tuple[str, Role, slice]]:
    start = find_header(line[:400]).end
    text = line[start:]
    found = [each for each in numbers_in(text) if _stands_alone(text, each)]
    totals = {each.name for each in found if each.name.endswith("_total")}
    named: list[tuple[str, Role, Found]] = []
    for each in found:
        name, role = _meaning(text, each, {name for name, _, _ in named})
        # A bare 50/50 is the progress of a bar.
        is_progress = not each.name and "value_total" in totals
        if role and not is_progress:
            named.append((name, role, each))
    uses, seen = Counter(name for name, _, _ in named), Counter[str]()
    unique = []
    for name, role, each in named:
        if uses[name] > 1 and (word := _WORD_BEFORE.search(text[: each.start][-60:])):
            name = f"{word[1].lower()}_{name}"  # The word before tells "D loss" from "G loss".
        seen[name] += 1
        where = slice(start + each.start, start + each.end)
        unique.append((name if seen[name] == 1 else f"{name}_{seen[name]}", role, where))
    return unique


def _stands_alone(text: str, found: Found) -> bool:
    """Whether a number is no part of a name or of a hash."""
    before = text[found.start - 1 : found.start]
    after = "" if found.unit else text[found.end : found.end + 1]
    return not any(c == "_" or (c.isascii() and c.isalnum()) for c in before + after)


def _meaning(text: str, found: Found, earlier: set[str]) -> tuple[str, Role | None]:
    name, is_whole = found.name, found.text.lstrip("+-").replace(",", "").isdigit()
    # In "D loss 0.3 G loss", G is no unit.
    has_unit = found.unit and not (found.unit.isupper() and goal_of(name))
    if has_unit or ":" in found.text or _TIMING.search(name):
        is_named = name and name not in earlier
        return name if is_named else "time", Role.TIMING
    if name.endswith("_total") and is_whole:
        return name, None
    if _STEP.fullmatch(name) and name not in earlier and (is_whole or "epoch" in name):
        return name, Role.STEP
    if not name or _STEP.fullmatch(name):
        if is_whole:  # A line's first number counts its steps, as in "[12] rmse 0.5".
            return "step", None if re.search(r"\w", text[: found.start]) else Role.STEP
        return "value", Role.VALUE
    in_brackets = text[found.start - 1] in "(," and not text.startswith("%", found.end)
    if is_whole and (in_brackets or _LABEL.search(name)):
        return name, None
    splits = _SPLIT.findall(text, 0, found.start)
    if splits and goal_of(name) and family_of(name) == name:
        name = f"{splits[-1].lower()}_{name}"
    return name, Role.VALUE
