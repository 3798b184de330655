"""Reads the numbers out of lines and names them after their neighbouring words."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from nbquiet.text.lines.headers import find_header
from nbquiet.text.lines.value_masking import NUMBER
from nbquiet.text.word_boundaries import UNITS

Number = int | float
Columns = dict[str, list[Number | None]]

_TOKEN = re.compile(
    r"(?P<skip>\w+://\S+|0[xX][\da-fA-F]+|\d+(?:\.\d+){2,}|\d{4}-\d\d-\d\d(?:[ T][\d:.,]{5,})?)"
    r"|(?P<clock>(?:\d+:)?\d\d?:\d\d(?:\.\d+)?(?![\d:]))"
    r"|(?P<number>(?:(?<![\w)\]-])[-+])?(?:"
    r"(?<![,(\[\d])(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+,\d+(?:[eE][-+]?\d+)?)(?![\d)\]]|,\d)"
    rf"|\d\.\d+[dD][-+]\d+|{NUMBER}|(?i:nan|inf(?:inity)?)\b))(?: ?(?P<unit>(?:{UNITS})\b(?![:=])))?"
    r"|(?P<word>[^\W\d]+(?:[/'@-][^\W\d]+|(?<=[A-Za-z_])\d+(?:[A-Za-z_]+|(?=['\"]?[:=]| +[-+=\d])))*)"
)
_FILLERS = frozenset(
    "a at by for from in is of on the to was were with de em из на до は が を の".split()
)
_TOTAL = re.compile(r" ?/ ?| (?:out )?of | de | из ")
_NEW_FIELD = re.compile(r"%? +[|-] +")
_WORD_AFTER = re.compile(r" ?[^\W\d]")
_LABELS_NEXT = re.compile(r" ?[:=]| [-+.]?\d")
_PARTICLE = re.compile(r"^[のはがを]+(?=.)|(?<=.)[のはがを]+$")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$")
_LONGEST_INT = 4000  # Python refuses to convert many more digits than this.


class Found(NamedTuple):
    name: str  # The name is empty if no word stands beside the number.
    text: str
    unit: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def table_of(records: Iterable[str]) -> Columns:
    """One row for each record, and one column for each number that varies (or for all, if none does)."""
    cells: dict[str, dict[int, tuple[str, str]]] = {}
    rows = 0
    for rows, record in enumerate(records, 1):
        for name, text, unit in _named_numbers(record[find_header(record[:400]).end :]):
            cells.setdefault(name, {})[rows - 1] = text, unit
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


def numbers_in(text: str) -> list[Found]:
    found: list[Found] = []
    word, number_end = "", -1
    for token in _TOKEN.finditer(text):
        if name := token["word"]:
            if name.lower() in _FILLERS:
                continue
            word = name if name.isascii() else _PARTICLE.sub("", name)
            word = re.sub(r"\W+", "_", word).strip("_").lower()
            counted = token.start() - number_end < 2 and not _LABELS_NEXT.match(text, token.end())
            # The word follows its number, as in "12 files".
            if found and not found[-1].name and counted:
                found[-1] = found[-1]._replace(name=word)
        elif not token["skip"]:
            is_total = found and _TOTAL.fullmatch(text, number_end, token.start())
            name = f"{found[-1].name or 'value'}_total" if is_total else word
            is_new_field = found and _NEW_FIELD.fullmatch(text, number_end, token.start())
            if is_new_field and (token["unit"] or _WORD_AFTER.match(text, token.end())):
                name = word = ""  # The word before the number belongs to another field.
            number = token["number"] or token["clock"]
            found.append(Found(name, number, token["unit"] or "", token.start()))
            number_end = token.end()
    return found


def _named_numbers(text: str) -> list[tuple[str, str, str]]:
    seen: dict[str, int] = {}
    named = []
    for name, number, unit, _ in numbers_in(text):
        name = name or ("time" if unit[-1:] in ("s", "n", "h") or ":" in number else "value")
        seen[name] = seen.get(name, 0) + 1
        named.append((name if seen[name] == 1 else f"{name}_{seen[name]}", number, unit))
    return named


def values_in(texts: dict[int, str], rows: int) -> list[Number | None]:
    """A comma marks thousands, unless some value in the column shows that it cannot."""
    comma = "." if any("," in t and not _THOUSANDS.match(t) for t in texts.values()) else ""
    values: list[Number | None] = [None] * rows
    for row, text in texts.items():
        values[row] = _value(text.replace(",", "" if text.count(",") > 1 or "." in text else comma))
    return values


def _value(text: str) -> Number:
    if ":" in text:
        return sum(_value(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))
    if text.lstrip("+-").isdigit() and len(text) < _LONGEST_INT:
        return int(text)
    return float(text.replace("D", "e").replace("d", "e"))  # Fortran writes 0.76D-17.
