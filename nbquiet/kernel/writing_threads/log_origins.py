"""Finds the log record, the warning or the module behind a write, in the frames of its caller.

`pprint` and its like write what the user asked for, so their frames say nothing. This runs in the
writer's thread, and calls none of its code.
"""

from __future__ import annotations

import logging
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePath
from types import CodeType, FrameType

from nbquiet.kernel.any_thread.write_queue import OriginNote, Parent
from nbquiet.text.lines.known_tools import ERROR, WARNING
from nbquiet.text.lines.line import Cure, Origin
from nbquiet.text.lines.value_masking import DIGITS
from nbquiet.text.shortening import clip
from nbquiet.text.terminal import encode, last_frame, without_escapes
from nbquiet.text.tracebacks import library_of
from nbquiet.text.word_boundaries import start_of
from nbquiet.unpatched import os

Source = logging.LogRecord | warnings.WarningMessage

_DEPTH = 16  # So many frames are searched. rich's handler is a dozen above the write.
# Each of these functions has the source in this variable.
_HOLDERS = {"emit": "record", "_showwarnmsg_impl": "msg"}
# So many texts are remembered. A text of more characters goes by its form alone.
_MOST_KNOWN, LONGEST_NOTED = 2000, 2000
# The core learns a message from fewer distinct texts of one place than this, or of one warning.
_MOST_NOTES, _MOST_OF_A_WARNING = 300, 80
_FIRST_LINES = 20  # So many lines of one print get a note.
# These packages write what others give them.
_MESSENGERS = sys.stdlib_module_names | set(
    "IPython ipykernel rich tqdm click colorama termcolor wandb nbquiet".split()
)
_PRINTERS = ("traceback", "pprint", "json")  # These messengers never write a log record.
_WORD = re.compile(rb"[A-Za-z\x80-\xff]{3}")
_FIELD = re.compile(r"%(?:\([^)]*\))?[-#+ \d.]*[a-z]|\{[^{}]*\}")
_SPECIAL = re.compile(r"[\\^$*+?}\]|()]")
_FIXED_START = re.compile(r"[^\d\n'\"`/\[{<]{6,60}")


class LogOrigins:
    """Remembers what each cell has been told, so that a flood takes one note and not one a record."""

    def __init__(self) -> None:
        self._told: dict[bytes, object] = {}
        self.unwatched: dict[int, CodeType] = {}  # What this code writes needs no note.
        self.last_unwatched: CodeType | None = None  # Testing for this one spares a call of `id`.
        # The latest `print` was made at this place, has this much text, and last wrote this.
        self._latest_print: tuple[object, str, str] = None, "", ""
        self._notes: Counter[object] = Counter()  # Each place in the code has had so many notes.
        # These texts, without their digits, name their own level, so their frames need no look.
        self.evident: set[bytes] = set()

    def notes(self, text: str, frame: FrameType, parent: Parent) -> list[OriginNote]:
        """What the cell has yet to learn about a text that `frame` writes."""
        if text.endswith("\n"):  # `print` writes its newline apart, and no log record does.
            if source := source_behind(frame):
                return list(filter(None, [self._on_source(source, text, frame, parent)]))
        code, package = frame.f_code, str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in _PRINTERS:
            self.unwatched[id(code)] = code
        if package in _MESSENGERS or code.co_name == "emit":
            return []
        self._notes[code] += "\r" not in text
        if self._notes[code] > _MOST_NOTES:
            self.unwatched[id(code)] = code
            return []
        return self._on_print(text, frame, package, parent)

    def _on_print(
        self, text: str, frame: FrameType, package: str, parent: Parent
    ) -> list[OriginNote]:
        """A line that both a library and the user have printed is the user's."""
        path, notes = frame.f_code.co_filename, []
        printed = self._printed_so_far(text, frame)
        for line in map(encode, map(last_frame, printed.split("\n")[:_FIRST_LINES])):
            key = line.translate(None, DIGITS)
            if not _WORD.search(key) or len(self._told) >= _MOST_KNOWN:
                continue
            if package == "__main__":
                if self._told.get(key, package) != package:
                    notes.append(OriginNote(line, None, parent))
                self._told[key] = package
            elif key not in self._told:
                self._told[key] = package
                where = f"{package}, {_place(path, frame.f_lineno)}"
                origin = Origin(0, package, "", "", 0, not library_of(path), where)
                notes.append(OriginNote(line, origin, parent))
        return notes

    def _printed_so_far(self, text: str, frame: FrameType) -> str:
        """`print` writes each of its values apart, with a blank between them."""
        call, (earlier_call, earlier, last) = (frame.f_code, frame.f_lasti), self._latest_print
        goes_on = call == earlier_call and " " in (text, last)
        whole = (earlier * goes_on + text[:LONGEST_NOTED])[:LONGEST_NOTED]
        self._latest_print = call, whole, text[:2]
        return whole

    def _on_source(
        self, source: Source, text: str, frame: FrameType, parent: Parent
    ) -> OriginNote | None:
        site = source.filename, source.lineno, getattr(source, "levelno", 0)
        is_warning = frame.f_globals is vars(warnings)
        if self._notes[site] >= (_MOST_OF_A_WARNING if is_warning else _MOST_NOTES):
            if is_warning:  # A warning's own text says nearly as much.
                self.unwatched[id(frame.f_code)] = frame.f_code
            return None
        line, _, rest = text.lstrip("\n").partition("\n")
        data, lines = encode(line), rest.count("\n") + 1
        key = data.translate(None, DIGITS)
        if isinstance(source, logging.LogRecord):
            identity: object = source.levelno, source.name, lines, parent
        else:
            identity = source.category, source.lineno, lines, parent
        if self._told.get(key) == identity or not 0 < len(line) < LONGEST_NOTED:
            return None
        if len(self._told) >= _MOST_KNOWN:
            self._told.clear()
            self.evident.clear()
        self._told[key] = identity
        self._notes[site] += 1
        if lines == 1 and isinstance(source, logging.LogRecord) and source.levelname in line:
            self.evident.add(key + b"\n")
        else:
            self.evident.discard(key + b"\n")
        return OriginNote(data, origin_of(source, frame, lines), parent)

    def forget(self) -> None:
        self.unwatched, self.last_unwatched = {}, None
        self._told.clear()
        self._notes.clear()
        self.evident.clear()


def source_behind(innermost: FrameType) -> Source | None:
    frame: FrameType | None = innermost
    for _ in range(_DEPTH):
        if frame is None:
            break
        if variable := _HOLDERS.get(frame.f_code.co_name):
            if isinstance(found := frame.f_locals.get(variable), Source):
                return found
        if frame.f_globals.get("__name__") == "__main__":
            break
        frame = frame.f_back
    return None


def origin_of(source: Source, frame: FrameType, lines: int) -> Origin:
    if isinstance(source, logging.LogRecord):
        return _of_record(source, lines)
    return _of_warning(source, frame, lines)


def _of_record(record: logging.LogRecord, lines: int) -> Origin:
    name, path = str(record.name), str(record.pathname)
    level = min(max(record.levelno // 10 * 10, logging.DEBUG), ERROR)
    package = getattr(sys.modules.get(name.partition(".")[0]), "__file__", None)
    is_own = not library_of(path) and not (package and "-packages" in package)
    message, template = vars(record).get("message", record.msg), record.msg
    # The user's words count for themselves, and so do those that only fill a bare "%s".
    has_template = isinstance(template, str) and record.args and not is_own
    message = _first_line(message) if isinstance(message, str) else ""
    return Origin(
        level,
        name,
        template if has_template and re.search(r"[^\W\d]{2}", _FIELD.sub("", template)) else "",
        message,
        lines,
        is_own,
        where=f"the logger {name}, {_place(path, record.lineno)}",
        cures=tuple(_cures(name, path, message, level, is_own=is_own)) if level < ERROR else (),
    )


def _cures(name: str, path: str, message: str, level: int, *, is_own: bool) -> Iterator[Cure]:
    """A level will not do on the root logger, which is the user's too, or where a library sets it."""
    above = max(level + 10, WARNING)
    least = f"logging.{logging.getLevelName(above)}"
    known = logging.root.manager.loggerDict.get(name)
    logger = f"import logging; logging.getLogger({'' if name == 'root' else _literal(name)})"
    if name == "root" and "-packages" in path:
        package = library_of(path)
        test = (
            f"r.levelno >= {least} or {_literal(f'-packages{os.sep}{package}')} not in r.pathname"
        )
        yield Cure(f"{logger}.addFilter(lambda r: {test})", name, above, place=f" at {package}")
    elif not is_own and isinstance(known, logging.Logger) and known.level:
        yield Cure(f"{logger}.addFilter(lambda r: r.levelno >= {least})", name, above)
    else:
        yield Cure(f"{logger}.setLevel({least})", name, above)
    if words := _fixed_start(message):
        test = f"r.levelno >= {least} or not r.getMessage().startswith({_literal(words)})"
        yield Cure(f"{logger}.addFilter(lambda r: {test})", name, above, words)


def _fixed_start(message: str) -> str:
    start = _FIXED_START.match(message)
    return start_of(message, start.end()).rstrip() if start and " " in start[0] else ""


def _of_warning(warning: warnings.WarningMessage, frame: FrameType, lines: int) -> Origin:
    name = warning.category.__name__
    path = str(warning.filename)
    line = warning.lineno
    builtin = next(kind for kind in warning.category.__mro__ if kind.__module__ == "builtins")
    said = next(iter(getattr(warning.message, "args", [warning.message])), "")
    said = said if isinstance(said, str) else ""
    warned = next((f for f in islice(_outward(frame), 200) if f.f_code.co_filename == path), None)
    module = str(warned.f_globals.get("__name__", "")) if warned else ""
    ignore = f'import warnings; warnings.filterwarnings("ignore", category={builtin.__name__}'
    in_module = f", module={_literal(re.escape(module))}" if module else ""
    cures = [Cure(f"{ignore}{in_module}, lineno={line})", "", place=f"{_place(path, line)}.")]
    if words := _fixed_start(said):
        # A cell's line numbers change with every edit, so there the message is the better key.
        cure = Cure(f"{ignore}, message={_literal(_SPECIAL.sub('.', words))})", "", words=words)
        cures.insert(0 if module in ("", "__main__") else 1, cure)
    return Origin(
        WARNING,
        "",
        f"{name} {path}:{line}",
        _first_line(f"{name}: {said}"),
        lines,
        False,
        where=f"a {name}, {_place(path, line)}",
        cures=tuple(cures),
    )


def _outward(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _first_line(message: str) -> str:
    return without_escapes(message[:4000]).lstrip("\n").partition("\n")[0]


def _place(path: str, line: int) -> str:
    """No folder of the user's is named, since notebooks get shared."""
    parts = PurePath(path).parts
    if (library := library_of(path)) and library in parts:
        return f"at {'/'.join(parts[len(parts) - 1 - parts[::-1].index(library) :])}:{line}"
    if "ipykernel_" in path or path.startswith("<"):
        return f"at line {line} of a cell"
    return f"at {clip(parts[-1], 80) if parts else '?'}:{line}"


def _literal(text: str) -> str:
    is_simple = text.isprintable() and '"' not in text and not text.endswith("\\")
    return repr(text) if not is_simple else f'r"{text}"' if "\\" in text else f'"{text}"'
