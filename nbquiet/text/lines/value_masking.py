"""Reduces a message to its words. Numbers, times, ids, URLs and paths all become VALUE."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from nbquiet.text.lines.headers import DAYS, MONTHS
from nbquiet.text.terminal import without_escapes
from nbquiet.text.word_boundaries import UNITS

VALUE = "#"
STEP_WORDS = "epoch|step|iter|iteration|batch|episode|round|generation|trial|fold"
ALARMS = frozenset(
    "abort aborted aborting corrupt corrupted crash crashed critical denied diverged error "
    "errors exception fail failed failing failure fatal forbidden invalid killed missing oom panic "
    "refused rejected timeout traceback unauthorized unavailable unreachable warn warning".split()
)

# What the marks stand for is decided by their neighbours, in `words_of`.
_UNIT, _DATE, _NOT_FINITE = "\x01", "\x02", "\x03"
_IS_UNIT = re.compile(rf"(?:{UNITS}|AM|PM|UTC|GMT|[ECMP][SD]T)$").match
_IS_DATE = re.compile(rf"(?:{MONTHS}|{DAYS})$").match
_IS_NOT_FINITE = re.compile(r"(?:nan|inf|infinity)$", re.IGNORECASE).match

_CHAR = r"""[^\s"'`‘’“”<>|,;()\[\]{}=\u3000-\u303f\uff00-\uff20]"""
_ASCII_CHAR = r"[\w.~@%+$*-]"
_EXTENSIONS = (
    "py|ipynb|txt|log|csv|tsv|json|jsonl|xml|yaml|yml|html|md|pdf|jpe?g|png|gif|bmp|tiff?|wav|"
    "flac|npy|npz|pkl|pt|pth|ckpt|bin|onnx|keras|safetensors|parquet|tfrecord|zip|gz|tar|whl|so|"
    "dll|exe|jar|dat"
)
PLACE = (
    rf"(?P<url>[a-z][a-z0-9+]{{1,9}}://{_CHAR}[^\s\"'<>|,;()\]]*)"
    r"|(?P<host>(?a:(?:[\w-]+\.)+(?:com|org|net|edu|gov|info)|(?:[\w-]+\.){2,}[a-z]{2}"
    r"|(?:[\w-]+\.)+[a-z]+(?=:\d)(?<!\.py)|\d+(?:\.\d+){3})(?![\w(/-]|\.\w))"
    rf"|(?P<path>(?:[A-Za-z]:[\\/]|\\\\|(?:~|\.\.?)[\\/]|(?<![\w)%])/(?=[\w.])(?!\d+\b(?!/))){_CHAR}*(?:=[^\s\"']*)?"
    rf"|(?a:[\w.-]+[\\/]{_ASCII_CHAR}+[\\/]){_CHAR}*"
    rf"|(?a:(?:[\w.-]+[\\/])?{_ASCII_CHAR}+\.(?i:{_EXTENSIONS})(?![\w.(]\w)\b))"
)
DIGITS = b"0123456789"
ZEROS = bytes.maketrans(b"123456789", b"000000000")
TEXT_ZEROS = str.maketrans("123456789", "000000000")
NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
LATIN = r"[0-9A-Za-z_À-ÖØ-öø-ɏ]"
# Japanese has no spaces, but a change of script marks most of its word breaks.
FOREIGN_WORD = (
    r"[\u3041-\u309f]+|[\u30a0-\u30ff]+|[\u4e00-\u9fff]+"
    r"|[^\W\d\x00-\x7f\u3041-\u30ff\u4e00-\u9fff]+"
)
_PIECE = re.compile(
    rf"{PLACE}"
    rf"|(?P<number>(?a:{NUMBER}(?:{UNITS}|[xjf]|st|nd|rd|th)?(?![\w-]*[A-Za-z])))"
    rf"|(?P<name>{LATIN}+(?:[-.:]{LATIN}+)*)"
    rf"|(?P<word>{FOREIGN_WORD}|[\u2600-\u27bf\U0001f300-\U0001faff])"
)
_HEX_ID = re.compile(r"(?:0[xX])?(?=.{4})[\da-fA-F]+(?:[-:][\da-fA-F]+)*$|0[xX]")
_NUMBERED = re.compile(r"((?![a-f]+\d)[A-Za-z]{3,}\d+[a-z]?)_\d+$")
_ERROR_METRIC = re.compile(r"[Ee]rror(?= ?[=:]? ?\d+\.\d| metric| rate)")
_LETTER_RUN = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_DIGITS = re.compile(r"\d+")
_NAME_PARTS = re.compile(rf"[A-Za-z_]\w*(?:[-.]\w+)*|{NUMBER}\w*")
_VALUE_RUN = re.compile(
    rf"(?:{_DATE}\w+ )*[{VALUE}{_NOT_FINITE}]\w*(?: [{VALUE}{_UNIT}{_DATE}{_NOT_FINITE}]\w*)*"
)
_NOT_FINITE_SLOT = re.compile(rf"(?:^|(\S+) ){_NOT_FINITE}(\w+)")

_MEASURE = re.compile(
    rf"[0a-f]{{8}}-[0a-f-]+|(?:\b[a-f]+)?0[0a-fx]*(?: ?(?:{UNITS})\b)?|\b(?:{MONTHS}|{DAYS})\b"
)
_TOKEN = re.compile(r"[^\W\d_]+|[^\w\s.,+-]")
_LETTERS = bytes(
    ord(chr(c).lower())
    if chr(c).isascii() and chr(c).isalpha()
    else c
    if c == 10 or c > 127
    else 32
    for c in range(256)
)
INDENT = b"\xff"  # This word stands for an indent. UTF-8 never has such a byte.

# static/log/text.js has the same expression. A whole sentence may speak of a failure without being one.
_FAILURE = re.compile(
    r"""^\W*(?:\S+ ){0,3}\S*(?:[Ee]rror|Exception)["']?:(?! *(?:[-\d.e]+\W*$|[Nn]one|null|[Ff]alse|["'\[{]{2}))"""
    r"""|^\W*(?:(?:Error|Exception) (?:in|while|executing) |Failed )|❌|\b(?:ERROR|FAIL|FAILED|FATAL)\b(?!\W*0\b)"""
    r"""|^(?![A-Z][a-z]*,?(?: [A-Za-z',]+){7}).{0,80}(?<!\b0 )\b(?:[Ff]ailed|timed out)\b(?!\W*0\b)"""
    r"""|(?:status|state|result|outcome)\w*["']? ?[:=] ?["']?(?:error|fail|[45]\d\d\b)"""
    r"""|\b(?:success|ok)["']? ?[:=] ?[Ff]alse"""
)
_MAY_FAIL = re.compile("rror|RROR|xception|ail|AIL|FATAL|timed|❌|tat[ue]|alse")

_MOST_WORDS = 120
_LONGEST_TOKEN = 200


def is_id(name: str) -> bool:
    """Whether a name with digits in it is a hash, a host or the like, and no word."""
    return len(_DIGITS.findall(name)) > 1 or bool(_HEX_ID.match(name)) or name[0].isdigit()


def alarms_within(text: str) -> frozenset[str]:
    """The alarming words of `text`, even where they are part of a name or a path."""
    return ALARMS.intersection(
        " ".join(_LETTER_RUN.findall(_ERROR_METRIC.sub("", text))).lower().split()
    )


def is_failure(line: str) -> bool:
    """Whether a line reports that something has failed, whatever its level."""
    return bool(_MAY_FAIL.search(line, 0, 300) and _FAILURE.search(without_escapes(line[:300])))


def letters_in(lines: list[bytes]) -> Iterator[list[bytes]]:
    """Each line's words in lower case. A name such as KeyError is two, and an indent is one."""
    text = b"\n".join([b"", *lines]).replace(b"\t", b" ").replace(b"\n ", b"\n%s " % INDENT)
    text = text[1:].translate(_LETTERS)
    for ending in (b"error", b"warning", b"exception"):
        text = text.replace(ending, b" " + ending)
    return map(bytes.split, text.split(b"\n"))


def tokens_of(message: str) -> tuple[str, ...]:
    """The runs of letters and the signs of a message whose digits are zeros, but for those of numbers."""
    return tuple(_TOKEN.findall(_MEASURE.sub(" ", message))[:_MOST_WORDS])


def _word(word: str) -> str:
    if len(word) > 8:
        return word
    if _IS_UNIT(word):
        return _UNIT + word
    if _IS_DATE(word):
        return _DATE + word
    return _NOT_FINITE + word[:3].lower() if _IS_NOT_FINITE(word) else word


def _name(name: str) -> str:
    if ":" in name and not _HEX_ID.match(name):
        return " ".join(map(_name, _NAME_PARTS.findall(name)))
    if not _DIGITS.search(name):
        return _word(name.rstrip("_") or name)
    if numbered := _NUMBERED.match(name):  # The name conv2d_1 is one more conv2d.
        return f"{_DIGITS.sub('', numbered[1])} {VALUE}"
    if is_id(name):
        return VALUE
    stem = _DIGITS.sub("", name)
    return f"{stem.rstrip('_-')} {VALUE}" if stem[-1] in "_-" else stem


@lru_cache(20_000)
def _words_in(token: str) -> str:
    if token.isascii() and token.isalpha():
        return _word(token)
    return " ".join(
        _name(piece[0]) if piece["name"] else piece["word"] or VALUE
        for piece in _PIECE.finditer(token[:_LONGEST_TOKEN])
    )


def words_of(message: str) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    """The words of `message`, and each `nan` or `inf` in it with the word before."""
    tokens = message.split()
    if len(message) > _LONGEST_TOKEN and max(map(len, tokens), default=0) > _LONGEST_TOKEN:
        tokens = [
            token[: _LONGEST_TOKEN + 1] for token in re.sub(r"[,;、。]", " ", message).split()
        ]
    text = " ".join(filter(None, map(_words_in, tokens)))
    not_finite = tuple(dict.fromkeys(_NOT_FINITE_SLOT.findall(text))) if _NOT_FINITE in text else ()
    if VALUE in text or not_finite:
        text = _VALUE_RUN.sub(VALUE, text)
    if _UNIT in text or _DATE in text:
        text = text.replace(_UNIT, "").replace(_DATE, "")
    words = text.split()
    if len(words) > 24 and len(set(words)) * 2 < len(words):
        words = _without_repeats(words)
    if not words:  # A rule or a drawing has only its characters.
        return ("".join(sorted(set(message) - set(" \t\r"))[:8]),), ()
    return tuple(words[:_MOST_WORDS]), not_finite


def _without_repeats(words: list[str]) -> list[str]:
    """Reduce a phrase that repeats in a row to one, so that lists of any length are alike."""
    kept: list[str] = []
    for word, _ in groupby(words):
        kept.append(word)
        for size in range(2, 9):
            if (
                len(kept) >= 2 * size
                and kept[-1 - size] == word
                and kept[-size:] == kept[-2 * size : -size]
            ):
                del kept[-size:]
                break
        if len(kept) > _MOST_WORDS:
            break
    return kept
