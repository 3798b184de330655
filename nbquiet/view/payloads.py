"""What travels to the browser packed: its script, and the data that the script reads."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_MODULES = ("text", "log", "sources", "patch", "pages", "chart", "view", "follow", "summary")
_COMMENTS = re.compile(r"(?m)/\*\*(?s:.*?)\*/ ?|^import .*;$|^export |(?:^| +)// .*$")
_TEMPLATE = r"`(?:\$\{(?:`[^`]*`|[^`}])*\}|[^`])*`"  # which may hold others, one level deep
_REGEX = r"(?<=[(=] )/.+/g?(?=;)|(?<=\()/.+?/g?(?=[,.)])"
_STRINGS = re.compile(rf"""("(?:[^"\\\n]|\\.)*"|{_TEMPLATE}|{_REGEX})""")
_SPACES = re.compile(r"\s*([-=<>!&|?:,;(){}\[\]*/]|(?<!\+)\+(?!\s*\+))\s*")


class Script(NamedTuple):
    element: str  # the name of the custom element that it defines
    loader: str  # JavaScript that unpacks and runs it
    saved: str  # the same for a saved summary, which it then brings to life


def static_file(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")


def in_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def before_base64(size: int) -> int:
    return size * 3 // 4


def packed_json(value: object) -> str:
    return _packed_text(json.dumps(value, separators=(",", ":")), level=6)


def compact(source: str) -> str:
    """JavaScript without comments, imports, and most blanks outside its strings and expressions.

    It knows only as much syntax as static/ uses. scripts/check_compact.py holds it to a real parser.
    """
    pieces = _STRINGS.split(_COMMENTS.sub("", source))
    pieces[::2] = (_SPACES.sub(r"\1", code) for code in pieces[::2])
    return "".join(pieces).strip()


@cache
def source() -> str:
    return compact("\n".join(static_file(f"{module}.js") for module in _MODULES))


@cache
def script() -> Script:
    style = re.sub(r"(?s)/\*.*?\*/|\n\s*|(?<=[:;{,]) | (?=[{}])", "", static_file("summary.css"))
    # Old and new outputs share a page, and an element cannot be defined twice.
    name = "nbquiet-" + hashlib.sha256((source() + style).encode()).hexdigest()[:8]
    whole = _packed_text(f'(()=>{{{source()};define("{name}",{json.dumps(style)})}})()', level=9)
    load = f'{compact(static_file("loader.js"))};load("{name}","{whole}")'
    # Hosts run a JavaScript output with its own `element`, but for Colab, where each has a frame.
    place = 'typeof element=="undefined"?document.body:element[0]??element'
    announce = f'({place}).append(document.createElement("{name}"))'
    return Script(name, f"(()=>{{{load}}})()", f"(()=>{{{load};{announce}}})()")


def _packed_text(text: str, level: int) -> str:
    return in_base64(gzip.compress(text.encode(), level, mtime=0))


@cache
def compact_module(name: str) -> str:
    """A widget's own script."""
    return "export " + compact(static_file(name))
