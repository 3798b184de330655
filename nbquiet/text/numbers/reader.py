"""The one reader of a log's numbers. It takes lines in order, since a line may name those below it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from nbquiet.text.lines.value_masking import NUMBER, TEXT_ZEROS
from nbquiet.text.numbers import vocabulary as words
from nbquiet.text.numbers.fields import Form, Role, cells_of, form_of
from nbquiet.text.numbers.finding import Columns, as_name, values_in
from nbquiet.text.terminal import decode, without_escape_bytes

_NUMERIC = re.compile(
    rf"(?i)\s*(?:[-+]?{NUMBER}(?:[/:]\d+)*\w{{0,2}}%?\*?|-?nan|-?inf|-|no log)\s*"
)
_SENTENCE = re.compile(r"(?i)[:=]|\.\.\.|\b(?:the|a|of|for|is|on|and|with)\b")
_BOXED_SECTION = re.compile(r"\| \w+/ ")
_RECAP = re.compile(r"(?i)best (?:iteration|epoch|round)( is)?:\s*$")
_KEPT = re.compile(
    r"(?i)(?<![a-z])(?:best|restor|kept|keeping)[^\d|,;]{0,60}"
    r"(?:epoch|iteration|round)\W{0,3}(?:is |was )?(\d+)"
)
_OPENING = 6
LONGEST = 20_000  # The numbers of a longer line are data, and no series.
# Backwards, a search can begin with a number's first digit, and that is several times as fast.
_NAME_BACKWARDS = re.compile(
    rb"\d\.?-?(?P<type>\[*(?:\([\w.]+)?)"
    rb"""(?:[ \t:="']|\x9a\xbc\xef)+"""
    rb"(?P<name>[\w/@\x80-\xff-]{0,60}[A-Za-z\x80-\xff][\w/@\x80-\xff-]{0,60})"
)
_VALUE = re.compile(f"-?{NUMBER}".encode())
_LONGEST_SPLIT = 4  # A line of so many words may say which data the next ones are about.


class Source(NamedTuple):
    """A line as it reads on a screen."""

    number: int
    group: int
    text: str
    is_own: bool = True  # No library has logged it.


class ReadLine(NamedTuple):
    number: int
    group: int
    text: str
    is_own: bool
    form: Form
    is_recap: bool  # The line repeats an earlier one, as "best iteration is:" announces.


class NumberReader:
    """Lines may be missing. One that follows a gap is read as the last of its group was."""

    def __init__(self) -> None:
        self._headers: dict[int, tuple[str, ...]] = {}  # Each has its count of columns as its key.
        self._splits: dict[int, str] = {}  # Each group's last line had this split.
        self._split: str | None = ""  # After a gap it is unknown.
        self._heading = ""  # This line has named the split.
        self._previous = Source(-1, -1, "")

    def read_all(self, lines: Iterable[Source]) -> Iterator[ReadLine]:
        return (each for line in lines for each in apart(self.read(line)))

    def read(self, line: Source) -> ReadLine:
        text, previous, self._previous = line.text, self._previous, line
        is_next = line.number == previous.number + 1
        if not is_next:
            self._split = None
        elif (
            self._split
            and previous.text is not self._heading
            and not _is_under(self._heading, text)
        ):
            self._split = ""
        split = self._splits.get(line.group, "") if self._split is None else self._split
        self._splits[line.group] = split
        form = form_of(text, split, self._columns_of(text) if self._headers else ())
        if form.roles <= {Role.PART} and text.strip():
            self._note_heading(text)
        is_recap = is_next and previous.text.endswith(":") and bool(_RECAP.search(previous.text))
        return ReadLine(*line, form, is_recap)

    def _note_heading(self, text: str) -> None:
        if columns := _as_header(text):
            self._headers[len(columns)] = columns
            return
        splits = words.SPLIT.findall(text)
        if len(splits) == 1 and len(re.findall(r"\w+", text)) <= _LONGEST_SPLIT:
            if text.rstrip().endswith(":") or _BOXED_SECTION.match(text):
                self._split, self._heading = splits[0].lower(), text
        elif _BOXED_SECTION.match(text):
            self._split = ""

    def _columns_of(self, text: str) -> tuple[str, ...]:
        counts = _cell_counts(text.translate(TEXT_ZEROS))
        return next((self._headers[count] for count in counts if count in self._headers), ())


def apart(line: ReadLine) -> list[ReadLine]:
    """Two workers may write their results on one line. The second begins as the first does."""
    if len(line.form.metrics) < 2:
        return [line]
    text, zeroed = line.text, line.text.translate(TEXT_ZEROS)
    if (cut := zeroed.find(zeroed[:_OPENING], _OPENING)) < 0:
        return [line]
    first, rest = (line._replace(text=own, form=form_of(own)) for own in (text[:cut], text[cut:]))
    is_alike = first.form.metrics and first.form.metrics[0] in rest.form.metrics
    return [first, *apart(rest)] if is_alike else [line]


def kept_step(text: str) -> float | None:
    """The epoch or the round that a line says was restored, or was the best."""
    return float(found[1]) if (found := _KEPT.search(text)) else None


def is_readable(line: bytes, chosen: str, *, is_parsed: bool) -> bool:
    """Whether a line's numbers are read. One from among distinct text must name a metric."""
    return len(line) < LONGEST and (is_parsed or any(named_metrics([line], chosen)))


def named_metrics(lines: list[bytes], chosen: str) -> Iterator[tuple[int, str, float]]:
    """A quick look at distinct text. It gives each line that may name a metric, its name and its value."""
    text = without_escape_bytes(b"\n".join(lines))
    backwards = text[::-1]
    if not any(_metric_called(word, chosen) for _, word in set(_NAME_BACKWARDS.findall(backwards))):
        return
    index, counted = len(lines) - 1, 0
    for found in _NAME_BACKWARDS.finditer(backwards):
        if name := _metric_called(found["name"], chosen):
            index, counted = index - backwards.count(b"\n", counted, found.start()), found.start()
            if value := _VALUE.search(text, len(text) - found.start("type")):
                yield index, name, float(value[0])


@lru_cache(2000)
def _metric_called(backwards: bytes, chosen: str) -> str:
    name, choice = as_name(decode(backwards[::-1])), words.ChosenMetric.parse(chosen)
    is_chosen = choice is not None and choice.name.endswith(name)
    return name if is_chosen or words.goal_of(name) else ""


def _is_under(heading: str, text: str) -> bool:
    return text.startswith("|  ") if heading.startswith("|") else text[:1].isspace()


@lru_cache(500)
def _as_header(text: str) -> tuple[str, ...]:
    """The names of a table's columns. At least one must be a metric's or a step's."""
    for cells in [] if _SENTENCE.search(text) else cells_of(text):
        names = tuple(as_name(cell[0]) or "value" for cell in cells)
        if any(map(_names_a_series, names)):
            return names
    return ()


def _names_a_series(name: str) -> bool:
    return bool(words.goal_of(name) or words.STEP.fullmatch(words.in_english(name)))


@lru_cache(2000)
def _cell_counts(form: str) -> list[int]:
    """How many cells a line may have as a row. Most must be numbers, and none a number's name."""
    counts = []
    for cells in [] if "=" in form or ": " in form else cells_of(form):
        texts = [cell[0] for cell in cells if not _NUMERIC.fullmatch(cell[0])]
        names = map(as_name, texts)
        if 2 * len(texts) <= len(cells) and not any(
            _names_a_series(name) or "_0" in name for name in names
        ):
            counts.append(len(cells))
    return counts


def table_of(records: Iterable[list[ReadLine]]) -> Columns:
    """One row for each record, and one column for each number that varies (or for all, if none does)."""
    cells: dict[str, dict[int, tuple[str, str]]] = {}
    rows = 0
    for rows, lines in enumerate(records, 1):
        fields = [(field, line.text) for line in lines for field in line.form.fields]
        said = [field.word for field, _ in fields]
        seen: dict[str, int] = {}
        for field, text in fields:
            is_ambiguous = said.count(field.word) > 1 and not field.name[-1].isdigit()
            is_named = field.role in (Role.VALUE, Role.BEST, Role.COUNTER)
            name = field.name if is_ambiguous and is_named else field.word
            seen[name] = seen.get(name, 0) + 1
            name = name if seen[name] == 1 else f"{name}_{seen[name]}"
            cells.setdefault(name, {})[rows - 1] = text[field.span], field.unit
    table: Columns = {}
    for name, column in cells.items():
        units = dict.fromkeys(unit for _, unit in column.values())
        for unit in units:  # The values 900 ms and 1 s must not share a column.
            texts = {row: text for row, (text, own) in column.items() if own == unit}
            table[f"{name}_{unit}" if unit and len(units) > 1 else name] = values_in(texts, rows)
    varying = {
        name: values for name, values in table.items() if any(v != values[0] for v in values)
    }
    return varying or table
