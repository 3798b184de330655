"""Gives each value of "train/val loss 0.2/0.3" a name of its own."""

from __future__ import annotations

import re
from itertools import pairwise

from nbquiet.text.numbers.finding import Found, as_name
from nbquiet.text.numbers.vocabulary import SPLIT, goal_of

_SLASHED = re.compile(r"\b\w+(?:/\w+)+")


def told_apart(found: list[Found], text: str) -> list[Found]:
    result = list(found)
    for at, first in enumerate(found):
        before = text[found[at - 1].unit_end if at else 0 : first.start]
        names = list(map(as_name, "".join(_SLASHED.findall(before)[-1:]).split("/")))
        values = found[at : at + len(names)]
        gaps = [text[a.unit_end : b.start].strip("% ") for a, b in pairwise(values)]
        if gaps and gaps == ["/"] * (len(names) - 1) and all(map(_is_name, names)):
            shared = list(filter(_is_name, as_name(_SLASHED.sub("", before)).split("_")))[-1:]
            for nth, (name, value) in enumerate(zip(names, values, strict=True), at):
                own = "_".join([name, *shared] if SPLIT.fullmatch(name) else [*shared, name])
                result[nth] = value._replace(name=own, name_span=(value.start,) * 2, is_total=False)
    return result


def _is_name(name: str) -> bool:
    return bool(goal_of(name) or SPLIT.fullmatch(name))
