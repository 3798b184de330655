"""Makes captured text safe to show. static/log/text.js does the same in the browser.

In a notebook no word may have a second spelling, since `sed` would miss `a&lt;b`. So a word that needs
an escape is left out of the markup, and stands as it is in a script's data, from where static/words.js
fills it in. A page without scripts shows `…`.
"""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from zlib import crc32

from nbquiet.text.shortening import clip
from nbquiet.text.terminal import decode, encode, last_frame, redraws, without_surrogates
from nbquiet.text.word_boundaries import ESCAPE
from nbquiet.view.script_bundle import built_file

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


_MAY_NEED_ESCAPE = re.compile(rf"<[A-Za-z/!?]|&|{CONTROL.pattern}")
_WORD = re.compile(r"[^ \t\n]+")
# No script's data can hold these, so a word ends at each.
_BREAK = re.compile(r"([\r\ud800-\udfff])|(?<=<)(?=(?i:/?script))")
_COLOUR = re.compile(r"\x1b\[([0-9;:?]{0,40}[A-Za-z])")
_OVERWRITTEN = re.compile(r".*\r(?=\r*[^\r])")
_LEFT_OUT = re.compile(r'<i class="nbq-word" title="([\da-f]+)">…</i>')
_NEIGHBOURS = re.compile(r'">…</i>( +)<i class="nbq-word" title="')  # They share one gap.
_UNSEEN, _WORDS = '<s style="display:none">', '<script class="nbq-words" type="text/plain">\n'
_LIST = re.compile(r'(?s)<div class="nbq-list"[^<>]*>(.*?)</div>')
_CODED = re.compile(
    rf"{_LEFT_OUT.pattern}|<!([0-9;:?]*[A-Za-z])>|&#(\d{{1,5}});|{re.escape(_UNSEEN)}|</s>"
)


def as_html(text: str) -> str:
    """Markup for an element. The whole output must then go through `with_words`."""
    if _MAY_NEED_ESCAPE.search(text) or _BREAK.search(text):
        return _NEIGHBOURS.sub(lambda gap: encode(gap[1]).hex(), _WORD.sub(_word_html, text))
    return text


def _word_html(word: re.Match[str]) -> str:
    parts = _BREAK.split(word[0])
    parts[::2] = (_left_out(part) if _needs_escape(part) else part for part in parts[::2])
    parts[1::2] = (f"&#{ord(sign)};" if sign else "<!>" for sign in parts[1::2])
    return "".join(parts)


def _needs_escape(word: str) -> bool:
    return bool(_MAY_NEED_ESCAPE.search(word.replace("&", ""))) or html.unescape(word) != word


def _left_out(word: str) -> str:
    return f'<i class="nbq-word" title="{encode(word).hex()}">…</i>'


def with_words(markup: str) -> tuple[str, str]:
    """The markup with a number for each word that it leaves out, and the scripts that fill them in."""
    numbers: dict[str, int] = {}

    def numbered(word: re.Match[str]) -> str:
        return f'<i class="nbq-word" title="{numbers.setdefault(word[1], len(numbers))}">…</i>'

    markup = _LEFT_OUT.sub(numbered, markup)
    words = "".join(f"{number} {decode(bytes.fromhex(word))}\n" for word, number in numbers.items())
    return (
        markup,
        words and f"{_WORDS}{words}</script><script>{{{built_file('words.js')}}}</script>",
    )


def list_html(lines: list[bytes], style: str) -> str:
    """HTML from which `list_in` gives the lines back. Colours and overwritten frames do not show."""
    text = "\n".join(_line_html(decode(line)) for line in lines)
    return f'<div class="nbq-list" style="{style}">{in_one_block(text)}</div>'


def _line_html(line: str) -> str:
    if frames := _OVERWRITTEN.match(line):
        return f"{_UNSEEN}{_line_html(frames[0])}</s>{_line_html(line[frames.end() :])}"
    parts = _COLOUR.split(line)
    parts[::2], parts[1::2] = map(as_html, parts[::2]), (f"<!{code}>" for code in parts[1::2])
    return "".join(parts)


def in_one_block(markup: str) -> str:
    """In Markdown, a blank line would end the HTML."""
    return re.sub(r"(?m)^([ \t]*)\n", r"\1&#10;", markup)


def list_in(markup: str) -> list[bytes] | None:
    """The lines of an output's lists, exactly as they were written."""
    markup = markup.replace("\r\n", "\n")
    if not (found := _LIST.findall(markup)):
        return None
    data = markup.partition(_WORDS)[2].partition("</script>")[0]
    words = dict(line.partition(" ")[::2] for line in data.split("\n"))

    def decoded(match: re.Match[str]) -> str:
        word, colour, character = match.groups()
        if word:
            return words.get(word, "")
        return f"\x1b[{colour}" if colour else chr(int(character)) if character else ""

    return encode(_CODED.sub(decoded, "\n".join(found).replace("<!>", ""))).split(b"\n")
