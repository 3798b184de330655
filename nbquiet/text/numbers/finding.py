"""Reads the numbers out of lines and names them after their neighbouring words."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from typing import NamedTuple

from nbquiet.text.lines.value_masking import NUMBER
from nbquiet.text.word_boundaries import UNITS

Number = int | float
Columns = dict[str, list[Number | None]]

# A lone value's type does not name it, as in "loss: tensor(0.3)" and "'loss': np.float64(0.3)".
_TYPE = (
    r"(?:\w+\.)?(?i:tensor|array|(?:float|int)\d+|decimal)\((?!\[+[^\], ]*[, ])"
    r"|<tf\.Tensor: shape=\(\), dtype=\w+, numpy="
)
# A full stop is no part of the number in "at step 300.", but the points in "[1. 2.]" are.
_BEFORE_FULL_STOP = r"\d+(?=\.(?! *[-\d\]),]|\w))"
_TOKEN = re.compile(
    r"(?P<skip>\w+://\S+|@ ?\[[^\]]*\]|0[xX][\da-fA-F]+|\d+(?:\.\d+){2,}"
    rf"|\d{{4}}-\d\d-\d\d(?:[ T][\d:.,]{{5,}})?|{_TYPE})"
    r"|(?P<clock>(?:\d+:)?\d\d?:\d\d(?:\.\d+)?(?![\d:]))"
    r"|(?P<number>(?:(?<![\w)\]-])[-+−])?(?:"
    r"(?<![,(\[\d])(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+,\d+(?:[eE][-+]?\d+)?)(?![\d)\]]|,\d)"
    rf"|\d\.\d+[dD][-+]\d+|{_BEFORE_FULL_STOP}|{NUMBER}|(?i:nan|inf(?:inity)?)\b))"
    rf"(?: ?(?P<unit>(?:{UNITS})\b(?![:=])))?"
    r"|(?P<word>[^\W\d]+(?:[/'@-][^\W\d]+|@\d+(?:\.\d+)?"
    r"|(?<=[A-Za-z_])\d+(?:[A-Za-z_]+|(?=['\"]?[:=]| +[-+=\d])))*(?:\([a-z]\)(?= ?[:=]))?)"
)
_FILLERS = frozenset(
    "a at by for from in is of on the to was were with de em из на до は が を の "
    "decreased increased improved improve did not reached".split()
)
_TOTAL = re.compile(r" ?/ ?| (?:out )?of | de | из ")
_NEW_FIELD = re.compile(r"%? +[|-] +")
_WORD_AFTER = re.compile(r" ?[^\W\d]")
_LABELS_NEXT = re.compile(r" ?[:=]| [-+.]?\d")
_PARTICLE = re.compile(r"^[のはがを]+(?=.)|(?<=.)[のはがを]+$")
# 第3轮 is round 3.
_ORDINAL = re.compile(r" ?[个個次]?([轮輪步批折]|回合|迭代|エポック|ステップ|[A-Za-z]+)")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$")
_LONGEST_INT = 4000  # Python refuses to convert many more digits than this.


class Found(NamedTuple):
    name: str  # The name is empty if no word stands beside the number.
    text: str
    unit: str
    start: int
    unit_end: int
    name_span: tuple[int, int] | None  # It is None unless the word names this number alone.
    is_total: bool  # The number is the 50 of 3/50.

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def numbers_in(text: str) -> list[Found]:
    found: list[Found] = []
    word, word_span, number_end = "", (0, 0), -1
    for token in _TOKEN.finditer(text):
        if name := token["word"]:
            if name.lower() in _FILLERS:
                continue
            word = as_name(name if name.isascii() else _PARTICLE.sub("", name))
            word_span = token.span()
            counted = token.start() - number_end < 2 and not _LABELS_NEXT.match(text, token.end())
            # The word follows its number, as in "12 files" and "after 3 epochs".
            if found and found[-1].name in ("", "after") and counted:
                found[-1] = found[-1]._replace(name=word, name_span=word_span)
        elif not token["skip"]:
            is_total = bool(found and _TOTAL.fullmatch(text, number_end, token.start()))
            name = f"{found[-1].name or 'value'}_total" if is_total else word
            is_new_field = found and _NEW_FIELD.fullmatch(text, number_end, token.start())
            if is_new_field and (token["unit"] or _WORD_AFTER.match(text, token.end())):
                name = word = ""  # The word before the number belongs to another field.
            number, unit = token["number"] or token["clock"], token["unit"] or ""
            span = word_span if word and word_span[0] >= number_end else None
            if word.endswith("第") and (noun := _ORDINAL.match(text, token.end())):
                name, span = noun[1].lower(), noun.span(1)
            found.append(Found(name, number, unit, token.start(), token.end(), span, is_total))
            number_end = token.end()
    return found


def as_name(words: str) -> str:
    return re.sub(r"\W+", "_", words).strip("_").lower()


def values_in(texts: dict[int, str], rows: int) -> list[Number | None]:
    """A comma marks thousands, unless some value in the column shows that it cannot."""
    comma = "." if any("," in t and not _THOUSANDS.match(t) for t in texts.values()) else ""
    values: list[Number | None] = [None] * rows
    for row, text in texts.items():
        values[row] = value_of(
            text.replace(",", "" if text.count(",") > 1 or "." in text else comma)
        )
    return values


def value_of(text: str) -> Number:
    text = text.replace("−", "-")
    if ":" in text:
        return sum(
            value_of(part) * 60**power for power, part in enumerate(reversed(text.split(":")))
        )
    if text.lstrip("+-").isdigit() and len(text) < _LONGEST_INT:
        return int(text)
    return float(text.replace("D", "e").replace("d", "e"))  # Fortran writes 0.76D-17.


def floats_in(texts: list[str]) -> list[float]:
    """An empty text gives `nan`."""
    with suppress(ValueError):
        return list(map(float, texts))
    values = values_in({row: text for row, text in enumerate(texts) if text}, len(texts))
    # A whole number may be too large for a float, but its text never is.
    return [math.nan if value is None else float(str(value)) for value in values]
