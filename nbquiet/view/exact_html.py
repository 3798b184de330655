"""Puts captured text in a notebook's HTML without giving any word a second spelling.

`sed` would miss `a&lt;b`. So a word that needs an escape is left out of the markup, and stands as it
is in a script's data, from where static/words.js fills it in. A page without scripts shows `…`.
"""

from __future__ import annotations

import html
import re

from nbquiet.text.terminal import decode, encode
from nbquiet.view.escaping import CONTROL
from nbquiet.view.script_bundle import built_file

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
