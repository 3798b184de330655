"""Finds a log record's header: its level, its logger, and where its message starts.

A level word alone proves nothing, since prose and tables hold them too. It counts when all
that stands before it is header matter: times, numbers, bracketed fields and a few names.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from nbquiet.text.lines.known_tools import DEBUG, ERROR, INFO, NO_LEVEL, WARNING


class Header(NamedTuple):
    level: int
    logger: str
    end: int
    from_warn: bool = False  # `warnings.warn` wrote the line, so a source line follows.


NO_HEADER = Header(NO_LEVEL, "", 0)

_LEVELS = {
    **dict.fromkeys(["V", "D", "TRACE", "DEBUG", "VERBOSE", "FINE"], DEBUG),
    **dict.fromkeys(["I", "INFO", "NOTICE", "SUCCESS"], INFO),
    **dict.fromkeys(["W", "WARN", "WARNING"], WARNING),
    **dict.fromkeys(["E", "F", "C", "ERROR", "SEVERE", "CRITICAL", "FATAL"], ERROR),
}
_NAMES = [name for name in _LEVELS if len(name) > 1]
_SPELLINGS = frozenset(_NAMES + [n.title() for n in _NAMES] + [n.lower() for n in _NAMES])
_LEVEL_WORD = re.compile(rf"(?<![\w./=])(?:{'|'.join(sorted(_SPELLINGS))})(?![\w./=])")
_TO_SPACES = bytes(c if chr(c).isalpha() and c < 128 else 32 for c in range(256))
_SPELLED = frozenset(name.encode() for name in _SPELLINGS)

MONTHS = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
DAYS = "Mon|Tue|Wed|Thu|Fri|Sat|Sun"
_CLOCK = r"\d\d?:\d\d:\d\d+(?:[.,]\d+)?"
_WORKER = re.compile(
    r"(?:\([^()]{0,60}pid=\d+[^()]{0,40}\)|\[(?:[Rr]ank|[Ww]orker|default)?[ :_-]?\d+\]:"
    # A progress bar that was cut short may come first.
    r"|[^\n]{0,200}?\d%\|[^|]{0,200}\|[^\[\]]{0,60}\[\d[^\[\]]{0,300}\]"
    r"|\[\d+,\d+\]<std...>:|\d+:(?= )|[\w.-]{1,40}[-_]\d+ +\|) ?"
)
# Whatever docker compose relays is a log.
_CONTAINER = re.compile(r"([a-z][\w.]*-[\w.-]*[-_]\d+) {2,}\|")
# Formats with a one-letter level. Each row has a logger's name, for a regex with no group `logger`.
_LETTER_FORMATS = [(re.compile(regex), logger) for regex, logger in (
    (rf"(?P<level>[IWEF])\d{{4,8}} {_CLOCK} +(?:\d+ )?\S+:\d+\] ?", "absl"),
    (rf"(?:[\d-]+ {_CLOCK}: )?(?P<level>[IWEF]) \S+:\d+\] ?", "tensorflow"),
    (r"\[(?P<level>[DIWEC]) [\d-]{10} \d\d:\d\d:\d\d,\d+\] ", "optuna"),
    (rf"\[(?:\w+ )?(?P<level>[DIWEC])\d* [\d -]*{_CLOCK}[^\]]{{0,80}}\] ", ""),
    (rf"[\d-]+ {_CLOCK} +\d+ +\d+ (?P<level>[VDIWEF]) (?P<logger>[^:]{{1,60}}?) *: ", ""),
    (r"(?P<level>[VDIWEF])/(?P<logger>[\w.]+) *\( *\d+\): ", ""),
)]  # fmt: skip
# Formats that the general rule would miss, or leave without a logger. A line comes here only if it
# holds a level's name, a colon or a bar, and it may have every digit as a zero. The groups `level` and
# `logger` are optional.
_NAMED_FORMATS = [(re.compile(regex), logger) for regex, logger in (
    (r"wandb: (?P<level>WARNING |ERROR )?", "wandb"),
    (rf"\[[\d-]+ {_CLOCK}\] \[(?P<level>[A-Z]+)\] \[\w+\.py:\d+:\w+\] (?:\[(?:Rank \d+|deepspeed)\] )?", "deepspeed"),
    (rf"(?:(?P<level>WARNING|ERROR) )?\[[\d/-]+ {_CLOCK} (?P<logger>[a-z]\w*(?:\.\w+)+)\]: +", ""),
    # This format is rich's.
    (r"(?:\[[\d/:. -]{2,30}\] | {5,32})(?=[A-Z ]{8} \S)(?P<level>DEBUG|INFO|WARNING|ERROR|CRITICAL) +", ""),
)]  # fmt: skip
_HAS_LETTER_LEVEL = re.compile(r"(?<![^ \[])[VDIWEFC][ \d/]")
_SYSLOG = re.compile(
    rf"(?:<\d+>|[-\d. ]{{1,40}} \S+ )?(?:(?:{MONTHS}) +\d+ {_CLOCK}|[\d-]+T{_CLOCK}[\d:+Z-]*)"
    r" [^\s\[\]|]+ +(?P<logger>[^\s:\[]{1,80}(?: [\w.]+){0,2}?)(?:\[\d+\](?: \([^()]*\))?)?: +"
)
_PYTHON_WARNING = re.compile(r"(?:(?P<path>\S.{0,300}?):\d+: )?(?=[A-Z]\w*Warning\w*:(?: |$))")
_FIELD_LEVEL = re.compile(r'(?:"(?:level|levelname|severity)": ?"|(?:^| )level="?)([A-Za-z]+)')
_FIELD_LOGGER = re.compile(r'"(?:logger|logger_name|name)": ?"([^"]{1,80})"')

_TIME = re.compile(r"\d:\d\d|\d[-/.]\d\d[-/.]\d|^\d{6} \d{6} |^\[ *\d+\.\d+\]")
_BRACKETED = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]|\([^()]*\)|\{[^{}]*\}"
_CLOSED_FIELD = re.compile(_BRACKETED)
_NAME = re.compile(r"[^\s\[\]|:,]+")
_NOT_A_NAME = re.compile(rf".*\d|\W+$|(?:{MONTHS}|{DAYS}|AM|PM|UTC|GMT)$")
_AFTER_LEVEL = re.compile(
    r"[\s\]|:>-]*(?:"
    rf"(?P<field>{_BRACKETED})"
    r"|\d[\d/.-]{3,}[ T]\d[\d:.,]+|\d+:\d\d:[\d.,]+"
    r"|(?P<logger>[A-Za-z_][\w$-]*(?:[.:/][\w$<>-]+)+|__main__|root)(?=:(?:\s|$)| +[-|\[] ?|\])"
    r"|(?P<bare>[A-Za-z_]\w*)(?= +[-|] )"
    r")"
)
_DEFAULT_FORMAT = re.compile(r":([\w.<>-]+):")
_SEPARATOR = re.compile(r" *(?:[\]:]|[|-](?= )|>>)*(?: *(?:[|:-]|>>)(?= ))? *")
_LETTER = re.compile(r"[^\W\d]{2}")
_COLUMN_GAP = re.compile(r"\S(?:  +|\t)(?=\S)")
_PROSE = re.compile(r" (?:is|are|and|or|means|level|levels|messages)\b|,")
_REACH = 300


def find_header(text: str) -> Header:
    """The header of one line, which must have no escape codes."""
    head = text[:_REACH]
    has_level_word = not _SPELLED.isdisjoint(
        head.encode("ascii", "replace").translate(_TO_SPACES).split()
    )
    if not has_level_word and ":" not in text and "|" not in head:
        return NO_HEADER
    start = worker.end() if (worker := _WORKER.match(text)) else 0
    head = text[start : start + _REACH]
    found = (
        _python_warning(text, start) or _named_format(head) or _fixed_format(head) or _fields(text)
    )
    found = found or (_level_word(head) if has_level_word else None)
    if found is None:
        container = _CONTAINER.match(text) if start and "|" not in head else None
        return Header(INFO, container[1], start) if container else NO_HEADER
    return found._replace(end=found.end + start) if start else found


def _python_warning(text: str, start: int) -> Header | None:
    if "Warning" not in text or not (match := _PYTHON_WARNING.match(text, start)):
        return None
    path = match["path"] or "sys"
    has_source = path != "sys" and (path[0] != "<" or path.startswith("<ipython"))
    return Header(WARNING, "", match.end() - start, has_source)


def _named_format(head: str) -> Header | None:
    for regex, logger in _NAMED_FORMATS:
        if match := regex.match(head):
            groups = match.groupdict()
            level = _LEVELS.get((groups.get("level") or "INFO").strip().upper(), INFO)
            return Header(level, groups.get("logger") or logger, match.end())
    return None


def _fixed_format(head: str) -> Header | None:
    if ":" not in head:
        return None
    if _HAS_LETTER_LEVEL.search(head, 0, 60):
        for regex, logger in _LETTER_FORMATS:
            if match := regex.match(head):
                return Header(
                    _LEVELS[match["level"]], match.groupdict().get("logger", logger), match.end()
                )
    if (match := _SYSLOG.match(head)) and not _LEVEL_WORD.search(head, 0, match.end()):
        word = _LEVEL_WORD.match(head, match.end())
        return Header(_LEVELS[word[0].upper()] if word else INFO, match["logger"], match.end())
    return None


def _fields(text: str) -> Header | None:
    """JSON lines and logfmt. Every field is part of the message."""
    if not text.startswith(('{"', "time=", "ts=", "level=")):
        return None
    match = _FIELD_LEVEL.search(text)
    if not match or match[1] not in _SPELLINGS:
        return None
    logger = _FIELD_LOGGER.search(text)
    return Header(_LEVELS[match[1].upper()], logger[1] if logger else "", 0)


def _level_word(head: str) -> Header | None:
    match = _LEVEL_WORD.search(head)
    if not match or head[0] in "|│+'\"":
        return None
    word, before, after = match[0], head[: match.start()], head[match.end() :]
    timed = bool(_TIME.search(before))
    bracketed = before.rstrip().endswith("[") and after.lstrip()[:1] in ("]", "|")
    names = [n for n in _NAME.findall(_CLOSED_FIELD.sub(" ", before)) if not _NOT_A_NAME.match(n)]
    if not (bracketed or _stands_as_level(word, before, after, timed, names)) or len(names) > 4:
        return None
    level = _LEVELS[word.upper()]
    if default := _DEFAULT_FORMAT.match(after):
        return Header(level, default[1], match.end() + default.end())
    logger, end = _rest_of_header(head, match.end(), timed or (bracketed and after[:1] == "|"))
    if not (timed or bracketed) and not _is_message(head[end:], word):
        return None
    if not logger:
        tag = re.match(r"\[([A-Za-z][\w.]*)[\]:]", before)
        logger = names[-1] if names else tag[1] if tag else ""
    return Header(level, logger, end)


def _stands_as_level(word: str, before: str, after: str, timed: bool, names: list[str]) -> bool:
    if re.match(r"\d+(?:  |\t|,)| +\d+  ", before) or before.endswith((",", "'", '"')):
        return False  # The line is a row of a data frame or of a CSV file.
    if not word.isupper():
        if timed:
            return not names and after.startswith(("  ", ":", " -", " |"))
        return (
            not before.strip(" =>") and after.startswith(":") and _LEVELS[word.upper()] >= WARNING
        )
    if timed:
        return True
    if names:
        delimited = before.endswith((" - ", " | ", ":")) and after.lstrip(" ")[:1] in (
            "-",
            "|",
            ":",
        )
        return len(names) == 1 and delimited
    return not _PROSE.match(after) and not (before.isspace() and after[:1] != ":")


def _rest_of_header(head: str, end: int, timed: bool) -> tuple[str, int]:
    logger = ""
    for _ in range(5):
        match = _AFTER_LEVEL.match(head, end)
        if not match or (match["field"] and not timed) or (match["bare"] and logger):
            break
        logger = logger or match["logger"] or match["bare"] or ""
        end = match.end()
        if head[end : end + 1] == ":" or (match["logger"] and head[end : end + 2] == " -"):
            break
    separator = _SEPARATOR.match(head, end)
    return logger.partition(":")[0], separator.end() if separator else end


def _is_message(text: str, level_word: str) -> bool:
    """False for a table's row that starts with a level, and for a metric named `Error`."""
    if not text.strip():
        return True
    if not level_word.isupper() and re.match(r"[-+]?\.?\d|nan|\[|tensor", text):
        return False
    return bool(_LETTER.search(text)) and len(_COLUMN_GAP.findall(text)) < 2
