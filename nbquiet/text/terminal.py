"""Text as a terminal treats it: encodings, escape codes, and lines that redraw themselves."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import repeat

from nbquiet.text.word_boundaries import ESCAPE

BS, LF, CR, ESC = b"\b\n\r\x1b"  # These are numbers, which `in` finds fastest in bytes.
CURSOR_UP = re.compile(r"\x1b\[(\d{0,3})[AF]")
_ESCAPE_BYTES = re.compile(ESCAPE.pattern.encode())
_REDRAW = re.compile(rb"[\r\x08]+|\x1b\[\d{0,3}[AF]")
_BACKSPACES = re.compile(r"(\x08+)")
_MOVES = re.compile(r"(\x08+|\r+)")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_LONGEST_FRAME = 20_000
ROW_WIDTH = 120


def encode(text: str) -> bytes:
    """UTF-8 that also carries lone surrogates, so that `decode` returns any `str` exactly."""
    return text.encode("utf-8", "surrogatepass")


def encode_each(texts: list[str]) -> Iterator[bytes]:
    return map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass"))


def decode(data: bytes | bytearray) -> str:
    try:
        return data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:  # The data was cut inside a character.
        return data.decode("utf-8", "ignore")


def without_surrogates(text: str) -> str:
    """Text that JSON and UTF-8 can carry."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def without_escapes(text: str) -> str:
    return ESCAPE.sub("", text) if "\x1b" in text else text


def without_escape_bytes(data: bytes) -> bytes:
    return _ESCAPE_BYTES.sub(b"", data) if ESC in data else data


def redraws(data: bytes | bytearray) -> int:
    """How often `data` goes back to write over itself. The CR of a CRLF does not count."""
    if CR not in data and BS not in data and ESC not in data:
        return 0
    return len(_REDRAW.findall(data.rstrip(b"\r")))


def last_frame(text: str) -> str:
    """What a line that redraws itself says last, without what longer frames have left behind."""
    text = text.rstrip("\r")
    frame = text[text.rfind("\r") + 1 :]
    if "\x08" not in frame:
        return frame
    shown = ""
    for part in _BACKSPACES.split(frame):
        shown = shown[: -len(part)] if part[:1] == "\x08" else (shown + part)[:_LONGEST_FRAME]
    return shown


def overwritten(text: str) -> str:
    """What JupyterLab keeps of a stream's text, once it has applied each `\\r` and `\\b`."""
    if "\r" not in text and "\x08" not in text:
        return text
    return "\n".join(map(_overwritten_line, text.replace("\r\n", "\n").split("\n")))


def _overwritten_line(line: str) -> str:
    if "\r" not in line and "\x08" not in line:
        return line
    has_pairs = not line.isascii() and bool(_ASTRAL.search(line))
    if has_pairs:  # JavaScript counts such a character as two.
        line = _ASTRAL.sub(_as_pair, line)
    shown, cursor = "", 0
    for part in _MOVES.split(line):
        if part[:1] == "\r":
            cursor = 0
        elif part[:1] == "\x08":  # Each backspace takes the character under the cursor too.
            count = min(len(part), cursor)
            shown, cursor = shown[: cursor - count] + shown[cursor + count :], cursor - count
        elif part:
            shown, cursor = shown[:cursor] + part + shown[cursor + len(part) :], cursor + len(part)
    if has_pairs:
        return shown.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return shown


def _as_pair(character: re.Match[str]) -> str:
    high, low = divmod(ord(character[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def plain_text(data: bytes) -> str:
    """A line as it reads on a screen, without colours."""
    return without_escapes(last_frame(decode(data))).rstrip()


def screen_rows(text: str) -> int:
    """The rows that `text` takes on a screen of typical width."""
    return sum(-(-len(line) // ROW_WIDTH) or 1 for line in without_escapes(text).split("\n"))
