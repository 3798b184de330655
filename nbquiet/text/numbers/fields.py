"""Says what each number in a line is. It is decided once for all lines of one form."""

from __future__ import annotations

import enum
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from nbquiet.text.lines.headers import find_header
from nbquiet.text.lines.value_masking import TEXT_ZEROS
from nbquiet.text.numbers import vocabulary as words
from nbquiet.text.numbers.finding import Found, as_name, numbers_in
from nbquiet.text.numbers.pairs import told_apart
from nbquiet.text.numbers.vocabulary import family_of, goal_of, in_english

_SPREAD = re.compile(r"%? ?\(?(?:\+|±|\+/?-) ?")
_ARROW = re.compile(r"%? ?(?:-+>|=+>|→) ?")
_BEST = re.compile(
    r"(?i)(?<![a-z])(?:best|melhor|mejor|лучш[а-я]+)(?![a-z])(?:(?![.,;!|] ).){0,50}$"
)
_PARAMETERS = re.compile(r"(?i)(?:param|config|setting)\w*['\"]?[:= ]+\{[^}]*$|^\[CV.*END[^;]*$")
_WORD_BEFORE = re.compile(r"(?<![\w=.])([^\W\d][\w-]*) +$")
_NEGATED = re.compile(r"(?i)\bneg(?:ative)? (?:[a-z]+ ){0,3}$")
# These find the word before a bare split: "pérdida de validación" and "recall: (test=".
_BEFORE_SPLIT = re.compile(r"([^\W\d]\w*)(?: (?:d[aeo]|e[mn]|n[ao]|на|при)(?: la| el)?)?(\W*)$")
_CONDITIONS = re.compile(r"\W{0,3}@ ?\[[^\]]*\]")  # As in "AP @[ IoU=0.50 ] = 0.4".
_POSTFIX = re.compile(r"%\||it/s|s/it")
_GAIN = re.compile(r"(?i)(?:improved|increased|decreased|dropped|rose|fell|up|down) by $")
_HASH = re.compile(r"\d{2,}[eE]\d+|\d[eE]\d{3,}")
# An example is "loss after epoch 3: ".
_METRIC_PHRASE = re.compile(r"(?i)([^\W\d]\w*) (?:of|on|for|at|after|with) [^:;|]+(?::| =| is) +$")
_JOINED = re.compile(r"[^\W\d][\w./@'-]*$")
_DIGITS_IN_NAMES = re.compile(r"\d(?<=[^\W\d]\d|@\d)\d*|@ ?\[[^\]]*")
_CELLS = [re.compile(each) for each in (r"[^|│┃]+", r"\S+(?: \S+)*", r"[^,;]+", r"\S+")]
_MOST_FORMS, _REACH, _PHRASE = 4000, 300, 80


class Role(enum.Enum):
    STEP = enum.auto()
    COUNTER = enum.auto()  # It is a step if it proves to keep rising.
    TRIAL = enum.auto()
    FOLD = enum.auto()  # A seed counts as a fold.
    SETTING = enum.auto()
    VALUE = enum.auto()
    BEST = enum.auto()  # The line says that this value is the best so far.
    TIMING = enum.auto()  # A size counts as a timing too.
    OLD = enum.auto()  # The next value replaces this one.
    DETAIL = enum.auto()  # It is an id, a total or a spread.
    PART = enum.auto()  # It is part of a name.


STEPS = (Role.STEP, Role.COUNTER)
LABELS = (Role.TRIAL, Role.FOLD, Role.SETTING)


@dataclass(frozen=True, slots=True)
class Field:
    name: str  # It has its split, and no other field of the line has it.
    word: str  # This is only the word beside the number.
    role: Role
    goal: str
    span: slice
    name_span: slice | None
    phrase: tuple[int, int]  # The number stands here, with its name and its unit.
    unit: str
    qualifier: str  # This word stands before the name, as in "critic loss".


@dataclass(frozen=True)
class Form:
    fields: tuple[Field, ...]
    start: int  # The message begins here, after a log's header.
    is_bar: bool

    @cached_property
    def roles(self) -> frozenset[Role]:
        return frozenset(field.role for field in self.fields)

    @cached_property
    def metrics(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields if field.goal)

    @cached_property
    def meanings(self) -> tuple[str, ...]:
        """Its metrics, each with the conditions under which it was measured."""
        return tuple(
            f.name + f.qualifier * f.qualifier.startswith("@") for f in self.fields if f.goal
        )

    def is_of_a_batch(self, field: Field) -> bool:
        """A bar whose description names held-out data goes through its batches."""
        return self.is_bar and bool(
            words.importance(field.name)[1] > words.importance(field.word)[1]
        )

    @cached_property
    def outline(self) -> tuple[object, ...]:
        """What it counts and what it measures."""
        counted = (f.name for f in self.fields if f.role in (*STEPS, Role.TRIAL, Role.FOLD))
        return self.is_bar, self.metrics, *counted

    @cached_property
    def steps(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if field.role in STEPS)


_forms: dict[object, Form] = {}


def form_of(line: str, split: str = "", columns: tuple[str, ...] = ()) -> Form:
    """`split` comes from a line above, and so do the names of a table's `columns`."""
    key = line.translate(TEXT_ZEROS), split, columns, *_DIGITS_IN_NAMES.findall(line)
    if (form := _forms.get(key)) is None:
        if len(_forms) >= _MOST_FORMS:
            _forms.clear()
        start = find_header(line[:400]).end
        text = " " * start + line[start:]
        found = _named_by(columns, text) if columns else numbers_in(text)
        fields = _in_context(_fields(text, told_apart(found, text), split), text)
        form = _forms[key] = Form(tuple(fields), start, bool(_POSTFIX.search(text)))
    return form


def title_of(field: Field, line: str) -> str:
    """A field's name as it was printed, in whole words, since it may be a key."""
    if not field.name_span or field.name_span.stop > len(line):
        return field.name
    start, stop = field.name_span.start, field.name_span.stop
    if joined := _JOINED.search(line, max(0, start - _REACH), start):
        start = joined.start()
    said = as_name(line[start:stop])
    is_whole = all(word in said for word in field.name.split("_"))
    return (
        line[start:stop]
        if is_whole or not (field.goal or words.SPLIT.fullmatch(said))
        else field.name
    )


def cells_of(text: str) -> list[list[re.Match[str]]]:
    """The ways in which a line could be a table's row."""
    ways = ([cell for cell in each.finditer(text) if cell[0].strip()] for each in _CELLS)
    return [cells for cells in ways if len(cells) > 1]


def _named_by(columns: tuple[str, ...], text: str) -> list[Found]:
    found = numbers_in(text)
    cells = next((cells for cells in cells_of(text) if len(cells) == len(columns)), [])
    for cell, name in zip(cells, columns, strict=False):
        own = [at for at, each in enumerate(found) if cell.start() <= each.start < cell.end()]
        for at in own:
            span = None if at > own[0] else (found[at].start,) * 2
            suffix = "_total" * found[at].is_total
            found[at] = found[at]._replace(name=name + suffix, name_span=span)
    return found


def _fields(text: str, found: list[Found], split: str) -> list[Field]:
    fields: list[Field] = []
    for index, each in enumerate(found):
        is_last = index + 1 == len(found)
        gap = text[found[index - 1].unit_end : each.start] if index else ""
        field = _field(
            text, each, split, fields, has_total=not is_last and found[index + 1].is_total
        )
        before = fields[-1] if fields else field
        is_change = _ARROW.fullmatch(gap) or (gap == " to " and before.role is Role.OLD)
        if index and before.role in (Role.VALUE, Role.BEST) and _SPREAD.fullmatch(gap):
            name = f"{before.name}_std"
            field = replace(field, name=name, word=f"{before.word}_std", role=Role.DETAIL, goal="")
        elif index and is_change and before.role in (Role.VALUE, Role.BEST, Role.OLD, Role.SETTING):
            role = Role.VALUE if before.role is Role.OLD else before.role
            field = replace(before, span=field.span, phrase=field.phrase, role=role)
            field = replace(field, goal=goal_of(field.name))
            old = f"{before.name}_old"
            fields[-1] = replace(before, name=old, word=old, role=Role.OLD, goal="")
        fields.append(field)
    return fields


def _field(text: str, found: Found, split: str, earlier: list[Field], *, has_total: bool) -> Field:
    start, stop = found.name_span or (found.start, found.start)
    before = text[max(0, min(start, found.start) - _REACH) : min(start, found.start)]
    qualifier = as_name(word[1]) if (word := _WORD_BEFORE.search(before[-40:])) else ""
    name = found.name
    phrase = _METRIC_PHRASE.search(text, max(0, found.start - _PHRASE), found.start)
    if phrase and goal_of(as_name(phrase[1])) and not (found.name_span and goal_of(name)):
        name, (start, stop), qualifier = as_name(phrase[1]), phrase.span(1), ""
        before, found = text[: found.start], found._replace(name=name, name_span=(start, stop))
    if word and _is_one_name(qualifier, name):
        name, start, qualifier = f"{qualifier}_{name}", start - len(word[0]), ""
    if goal_of(name) and _NEGATED.search(before):
        name = f"neg_{name}"
    name = _with_split(name, before, split, earlier) if found.name_span else name
    role = _role(text, found, name, earlier, has_total=has_total)
    if role is Role.TIMING and (not name or any(name == each.name for each in earlier)):
        name = "time"
    elif role is Role.COUNTER and not found.name_span:
        name = "step"
    elif role is Role.BEST and "best" not in in_english(name):
        name = f"best_{name}"
    if words.SPLIT.fullmatch(qualifier) and word:
        start, qualifier = start - len(word[0]), ""
    if conditions := _CONDITIONS.match(text, stop):
        start -= before.endswith("(")
        stop, qualifier = conditions.end(), f"@{as_name(conditions[0])}"
    is_measured = role in (Role.VALUE, Role.BEST) and found.name_span
    is_time = found.unit[-1:] in ("s", "n", "h") or ":" in found.text
    return Field(
        name or "value",
        found.name or ("time" if is_time else "value"),
        role,
        goal_of(name) if is_measured else "",
        slice(found.start, found.end),
        slice(start, stop) if start < stop else None,
        (found.start if phrase else min(start, found.start), max(stop, found.unit_end)),
        found.unit,
        qualifier,
    )


def _is_one_name(before: str, name: str) -> bool:
    if name in ("score", "ratio", "precision"):
        return bool(goal_of(before)) or (name == "precision" and before in ("average", "avg"))
    return name == "rate" and bool(before)


def _with_split(name: str, before: str, split: str, earlier: list[Field]) -> str:
    """A metric takes the last split before it, and a bare split the metric, as in score=(test=0.9)."""
    if words.SPLIT.fullmatch(name):
        word = _BEFORE_SPLIT.search(before[-40:])
        if word and (goal_of(as_name(word[1])) or word[2] == ": ("):
            return f"{name}_{as_name(word[1])}"
        is_sibling = earlier and not word and words.SPLIT.fullmatch(earlier[-1].word)
        return f"{name}_{family_of(earlier[-1].name)}".strip("_") if is_sibling else name
    split = [split, *words.SPLIT.findall(before)][-1].lower()
    is_due = split and not words.has_split(name) and goal_of(f"{split}_{name}")
    return f"{split}_{name}" if is_due else name


def _role(text: str, found: Found, name: str, earlier: list[Field], *, has_total: bool) -> Role:
    is_whole = found.text.lstrip("+-").replace(",", "").isdigit()
    written, name = name, in_english(name)
    before = text[max(0, found.start - _REACH) : found.start]
    neighbours = before[-1:] + ("" if found.unit else text[found.end : found.end + 1])
    is_joined = any(c == "_" or (c.isascii() and c.isalnum()) for c in neighbours)
    if is_joined or _HASH.fullmatch(found.text):
        return Role.PART
    # In "D loss 0.3 G loss", G is no unit.
    has_unit = found.unit and not (found.unit.isupper() and goal_of(name))
    if has_unit or ":" in found.text or words.TIMING.search(name) or before.endswith("$"):
        return Role.TIMING
    if found.is_total or text.startswith("%|", found.end) or _GAIN.search(before):
        return Role.DETAIL
    is_best = bool(_BEST.search(before)) or (name != written and "best" in name)
    roles = {each.role for each in earlier}
    if _PARAMETERS.search(before) and not goal_of(name.replace("score", "accuracy")):
        return Role.SETTING
    if found.name_span and (is_whole or "epoch" in name):
        for role, known in (
            (Role.FOLD, words.FOLD),
            (Role.TRIAL, words.TRIAL),
            (Role.STEP, words.STEP),
        ):
            if known.fullmatch(name):
                is_repeat = any(each.name == written for each in earlier) or (
                    is_best and role in roles
                )
                is_limit = name.endswith("s") and before.endswith("=") and "_" not in name
                return Role.DETAIL if is_repeat else Role.SETTING if is_limit else role
    if is_whole and not found.name_span:
        is_first = not earlier and not re.search(r"\w", before)
        if is_first or has_total:
            return Role.COUNTER
        return Role.PART if before[-1:] in "([," else Role.DETAIL
    if is_whole and before[-1:] in "(," and not text.startswith("%", found.end):
        return Role.PART
    if words.ID.search(name) and is_whole:
        return Role.DETAIL
    if words.SETTING.fullmatch(name) and not goal_of(name):
        return Role.SETTING
    if before.endswith("from "):
        return Role.OLD
    return Role.BEST if is_best else Role.VALUE


def _in_context(fields: list[Field], text: str) -> list[Field]:
    """What only the whole line shows: which unknown numbers are settings or steps, and unique names."""
    metric = next((at for at, each in enumerate(fields) if each.goal), 0)
    step = next((at for at, each in enumerate(fields) if each.role is Role.STEP), None)
    is_counted = any(each.role in (*STEPS, *LABELS[:2]) for each in fields)
    has_result = step is not None or any(each.goal or each.role is Role.BEST for each in fields)
    lists_settings = not has_result and sum(each.role is Role.SETTING for each in fields) > 1
    uses = Counter(x.name for x in fields if x.name_span)
    seen = Counter[str]()
    result = []
    for at, field in enumerate(fields):
        if field.role is Role.VALUE and not field.goal:
            is_whole, is_assigned = text[field.span].isdigit(), text[field.span.start - 1] == "="
            is_label = (is_assigned and at < metric and step is None) or (
                is_whole and at < (step or 0)
            )
            if is_label or lists_settings:
                field = replace(field, role=Role.SETTING)
            elif is_whole and not at and not is_counted and len(fields) > 1:
                field = replace(field, role=Role.COUNTER)
        if field.name in ("r2", "f1") and uses.keys() & {"r1", "r3", "f0", "f3"}:
            field = replace(field, goal="")  # It is only one of some numbered variables.
        name = field.name
        if (
            uses[name] > 1
            and field.name_span
            and field.qualifier not in ("", name.partition("_")[0])
        ):
            name = f"{field.qualifier}_{name}"  # The word before tells "D loss" from "G loss".
        seen[name] += 1
        result.append(replace(field, name=name if seen[name] == 1 else f"{name}_{seen[name]}"))
    return result
