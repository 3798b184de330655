"""The summary's script, as it travels to the browser. scripts/bundle.py builds it from static/."""

from __future__ import annotations

import base64
import gzip
import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nbquiet.journal.disk import read_all
from nbquiet.unpatched import json


@dataclass(frozen=True)
class Script:
    element: str  # The script defines a custom element of this name.
    loader: str  # This JavaScript unpacks the script and runs it.


@cache
def built_file(name: str) -> str:
    return read_all(Path(__file__).parent / "built" / name).decode().strip()


@cache
def script() -> Script:
    source, style = built_file("summary.js"), built_file("style.css")
    # Old and new outputs share a page, and an element cannot be defined twice.
    name = "nbquiet-" + hashlib.sha256((source + style).encode()).hexdigest()[:8]
    whole = f'((element,style)=>{{{source}}})("{name}",{json.dumps(style)})'
    packed = base64.b64encode(gzip.compress(whole.encode(), mtime=0)).decode()
    # Secret scanners take base64 for a key if it stands between quotes.
    return Script(name, f'((element,base64)=>{{{built_file("loader.js")}}})("{name}",`{packed}`)')
