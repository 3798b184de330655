"""Makes captured text safe to show. static/log/text.js does the same in the browser."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from zlib import crc32

from nbquiet.text.shortening import clip
from nbquiet.text.terminal import decode, encode, last_frame, redraws, without_surrogates
from nbquiet.text.word_boundaries import ESCAPE

# Mid tones, which read on both light and dark backgrounds. Black and white inherit.
_COLOURS = ("", "#d9453d", "#2e9b45", "#b5850b", "#3d85e0", "#b65cc9", "#1a9aa5", "")
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"<(?![^A-Za-z/!?])|&#?\w*;?")
# A line with more redraws than this is a progress bar, and shows only its last frame.
_MOST_REDRAWS = 3


def visible(text: str) -> str:
    """`text` with each control character replaced by a harmless picture of it."""
    return CONTROL.sub(_picture, without_surrogates(text))


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 32 else f"<U+{code:04X}>"


def escape(text: str) -> str:
    """Text for an element. What a notebook saves goes through `exact_html` instead."""
    return _MARKUP.sub(_as_text, visible(text))


def _as_text(match: re.Match[str]) -> str:
    if match[0] == "<":
        return "&lt;"
    return match[0] if html.unescape(match[0]) == match[0] else f"&amp;{match[0][1:]}"


def attribute(text: str) -> str:
    return html.escape(visible(text))


def row_id(row: str) -> str:
    """A row's name in a page. Its key may hold a logger's name, which must not be packed."""
    return f"{crc32(encode(row)):x}"


def escape_lines(text: str) -> str:
    return "\n".join(map(escape, text.split("\n")))


def readable(line: bytes) -> str:
    text = decode(line)
    is_bar = redraws(line) > _MOST_REDRAWS or text.startswith("\r")
    return last_frame(text) if is_bar else text.removesuffix("\r")


def coloured(text: str, width: int, escape: Callable[[str], str] = escape) -> str:
    """HTML for `text`, with colour codes as colours. Over `width` characters, it is clipped."""
    plain = ESCAPE.sub("", text)
    if len(plain) > width or len(text) > 4 * width:
        return escape(clip(plain, width))
    parts, colour, bold, at = [], "", False, 0
    for code in [*ESCAPE.finditer(text), None]:
        piece = escape(text[at : code.start() if code else None])
        style = (f"color:{colour};" if colour else "") + ("font-weight:bold" if bold else "")
        parts.append(f'<span style="{style}">{piece}</span>' if piece and style else piece)
        if code:
            at = code.end()
            if code[0].endswith("m"):
                colour, bold = _restyled(code[0][2:-1], colour, bold)
    return "".join(parts)


def _restyled(codes: str, colour: str, bold: bool) -> tuple[str, bool]:
    numbers = (int(code) if code.isdecimal() else 0 for code in re.split(";|:+", codes))
    for number in numbers:
        if number in (0, 1, 22):
            colour, bold = colour if number else "", number == 1
        elif 30 <= number <= 37 or 90 <= number <= 97:
            colour = _COLOURS[number % 10]
        elif number == 39:
            colour = ""
        elif number in (38, 48):
            values = [next(numbers, 0) for _ in range(3 if next(numbers, 0) == 2 else 1)]
            colour = _extended(values) if number == 38 else colour
    return colour, bold


def _extended(values: list[int]) -> str:
    if len(values) == 1:
        index = values[0]
        if not 16 <= index < 232:
            return _COLOURS[index % 8] if index < 16 else ""
        values = [(index - 16) // step % 6 * 51 for step in (36, 6, 1)]
    return "#" + "".join(f"{min(value, 255):02x}" for value in values)
