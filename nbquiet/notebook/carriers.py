"""The outputs that carry a hidden part's blocks. None is ever drawn, and exports leave them out.

A page can read only a script, so the blocks are the comments of a function, which is never called.
Nothing in a comment needs an escape, or can break it, but the end of a line.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from nbquiet.packed_log.blocks import Packed, saved_size
from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Bundle, Saved
from nbquiet.view import html
from nbquiet.view.script_bundle import script

# A carrier of so many bytes stays under 4 MB with its comment signs and script.
LARGEST = 3_400_000
_SCRIPT, _OPENING = "application/javascript", "// nbquiet "
# Jupyter gives a JavaScript output its `element`. In VS Code it has to find its own script.
_HAND_OVER = (
    '(part=>{if(typeof element!="undefined")return(element[0]??element).append(part);'
    'const own=[...document.body.querySelectorAll("script")].find(s=>!s.span&&s.text.includes(part.log));'
    "own?own.after(own.span=part):document.body.append(part)})"
    '(Object.assign(document.createElement("span"),{className:"nbq-part",place:%d,log(){'
)
_PART = re.compile(rf"{_OPENING}(\d+), part (\d+) of a cell's log\n")

NOTHING: Bundle = {"text/plain": "", _SCRIPT: f"{_OPENING}keeps this place"}
Carrier = list[Packed]


def split(blocks: Iterable[Packed]) -> list[Carrier]:
    """A block that is too large for one carrier goes on in the next."""
    carriers: list[Carrier] = [[]]
    size = 0
    for block in blocks:
        parts = [block]
        if block.size > LARGEST:
            parts = [Packed(line, saved_size(line)) for line in re.findall(".*\n", block.text)]
        for part in parts:
            size += part.size
            if size > LARGEST and carriers[-1]:
                carriers.append([])
                size = part.size
            carriers[-1].append(part)
    return carriers


def bundle_of(part: int, carrier: Carrier, *, has_summary: bool) -> Bundle:
    """For a summary, a carrier leaves its blocks on the page, and the first brings the script."""
    text = "".join(block.text for block in carrier)
    code = ("\n" + text[:-1]).replace("\n", "\n//")[1:] + "\n" if text else ""
    if has_summary:
        code = f"{_HAND_OVER % part}\n{code}}}}}));{'' if part else script().loader}"
    opening = f"{_OPENING}{html.VERSION}, part {part} of a cell's log\n"
    return {"text/plain": "", _SCRIPT: opening + code}


def read(output: Saved) -> tuple[int, int, str] | None:
    """A carrier's version, its part and its blocks."""
    code = _code_of(output).replace("\r\n", "\n")
    if not (opening := _PART.match(code)):
        return None
    lines = re.findall("(?m)^//(.*\n)", code[opening.end() :])
    return int(opening[1]), int(opening[2]), "".join(lines)


def is_own(output: Saved) -> bool:
    """Whether nbquiet made an output. Some tools empty the metadata, so its content has to say."""
    return _code_of(output).startswith(_OPENING) or saved.html_of(output).startswith(html.OPENING)


def _code_of(output: Saved) -> str:
    return saved.joined(saved.data_of(output).get(_SCRIPT)) or ""
