"""A notebook file. Writing replaces cells' outputs in its text, and leaves every other byte as it was."""

from __future__ import annotations

import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

from nbquiet.notebook.safe_writing import InputError, replacing
from nbquiet.text import saved_outputs as saved

LARGEST = 2_000_000_000  # A notebook of more bytes than this is refused.
_FORMATS = (3, 4)
_BLANKS = re.compile(r"\s*")
_LINE_END = re.compile(r"\r?\n")
_OPENING = re.compile(r'\s*\{(\r?\n)?([ \t]*)"[^"]*"(: ?)')
_decode = json.JSONDecoder().raw_decode

# A change has a cell's outputs as they were read, and as they are to be.
Change = tuple[list[Any], list[Any]]


class Notebook:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError("not a file" if path.exists() else "no such file")
        if path.stat().st_size > LARGEST:
            raise InputError(f"over the limit of {LARGEST / 1e9:g} GB")
        self.original = path.read_bytes()
        # Past a byte-order mark, the encoding that JSON finds has the byte order in its name.
        self._encoding = json.detect_encoding(self.original[4:])
        try:
            self.json = json.loads(self.original)
        except (ValueError, RecursionError) as error:
            raise InputError(f"not a notebook, or a broken one: {error}") from None
        _check(self.json)
        self.format: int = self.json["nbformat"]
        self._read = [cell.get("outputs") for cell in self.cells()]
        # A cell's new outputs get these, as `mixed_line_ends` gave.
        self.line_ends: dict[int, str] = {}

    def cells(self) -> Iterator[dict[str, Any]]:
        for sheet in self.json["worksheets"] if self.format == 3 else [self.json]:
            yield from sheet["cells"]

    def numbered_cells(self, wanted: int | None) -> list[tuple[int, dict[str, Any]]]:
        """All cells, counted from 1, or only the `wanted` one."""
        cells = list(enumerate(self.cells(), 1))
        if wanted and wanted > len(cells):
            raise InputError(f"there is no cell {wanted}; it has {len(cells)}")
        return cells[wanted - 1 : wanted] if wanted else cells

    def mixed_line_ends(self) -> dict[int, str]:
        """In a file that has both kinds, each cell's index with the line ends of its outputs."""
        if not 0 < self.original.count(b"\r") < self.original.count(b"\n"):
            return {}
        return line_ends_in(self._text.removeprefix("\ufeff"), self._to_cells)

    @property
    def _text(self) -> str:
        return self.original.decode(self._encoding, "surrogatepass")

    @property
    def _to_cells(self) -> tuple[str, ...]:
        return ("worksheets", "cells") if self.format == 3 else ("cells",)

    def save(self, path: Path) -> int:
        """Write to `path`, with only the changed outputs new, and return the size. Trust carries over."""
        convert = saved.in_format_3 if self.format == 3 else lambda output: output
        changes = {
            index: (old, list(map(convert, cell["outputs"])))
            for index, (old, cell) in enumerate(zip(self._read, self.cells(), strict=True))
            if old is not None and old is not cell["outputs"]
        }
        whole = self._text
        before = whole.removeprefix("\ufeff")
        text = spliced(before, self._to_cells, changes, self.line_ends)
        data = (whole[: -len(before)] + text).encode(self._encoding, "backslashreplace")
        with replacing(path, like=self.path) as temporary:
            temporary.write_bytes(data)
        _carry_trust(before, text)
        return len(data)


def _check(notebook: Any) -> None:
    if not isinstance(notebook, dict) or "nbformat" not in notebook:
        raise InputError("not a notebook: it has no nbformat field")
    if notebook["nbformat"] not in _FORMATS:
        raise InputError(f"notebook format {notebook['nbformat']!r} is not supported, only 3 and 4")
    sheets = notebook.get("worksheets") if notebook["nbformat"] == 3 else [notebook]
    if not _is_list_of_objects(sheets) or not all(
        _is_list_of_objects(sheet.get("cells")) for sheet in sheets or ()
    ):
        raise InputError("not a notebook: it has no list of cells")


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _carry_trust(before: str, after: str) -> None:
    """Sign the new text if Jupyter trusts the old, as a Jupyter server would read each."""
    from jupyter_core.paths import jupyter_data_dir

    if not (Path(jupyter_data_dir()) / "nbsignatures.db").exists():
        return
    import nbformat  # It takes a second to import.
    from nbformat.sign import NotebookNotary

    def read(text: str) -> Any:
        return nbformat.convert(nbformat.reader.reads(text), 4)

    notary = NotebookNotary(data_dir=jupyter_data_dir())
    # Jupyter cannot trust what nbformat cannot read.
    with closing(notary.store), suppress(Exception):
        if notary.check_signature(read(before)):
            notary.sign(read(after))


def spliced(
    text: str, path: tuple[str, ...], changes: dict[int, Change], line_ends: dict[int, str]
) -> str:
    """`path` names the lists that lead to the cells. `changes` are by a cell's index, from 0."""
    style, parts, done = _Style(text), [], 0
    for index, cell in enumerate(_descend(text, _skip(text, 0), path)):
        if index in changes:
            start, stop = {key: span for key, *span in _members(text, cell)}["outputs"]
            old, new = changes[index]
            spans = zip(old, _members(text, start), strict=True)
            written = {id(output): text[a:b] for output, (_, a, b) in spans}
            margin = re.match(r"[ \t]*", text[text.rfind("\n", 0, start) + 1 : start])
            array = style.array(new, written, margin[0] if margin else "")
            parts += [text[done:start], _with_line_ends(array, line_ends.get(index, ""))]
            done = stop
    return "".join([*parts, text[done:]])


def line_ends_in(text: str, path: tuple[str, ...]) -> dict[int, str]:
    """For each cell, a short code for which lines of its outputs end in CR LF."""
    codes = {}
    for index, cell in enumerate(_descend(text, _skip(text, 0), path)):
        start, stop = {key: span for key, *span in _members(text, cell)}.get("outputs", (0, 0))
        lengths = bytes(map(len, _LINE_END.findall(text, start, stop)))
        codes[index] = b64encode(zlib.compress(lengths)).decode()
    return codes


def _with_line_ends(text: str, code: str) -> str:
    try:
        lengths = cycle(zlib.decompressobj().decompress(b64decode(code), len(text)))
        return _LINE_END.sub(lambda _: "\r\n"[-next(lengths) :], text)
    except (ValueError, StopIteration, zlib.error):  # There is no code, or none that can be read.
        return text


class _Style:
    """How the file's writer lays out JSON."""

    def __init__(self, text: str) -> None:
        opening = _OPENING.match(text)
        self._newline, self._indent, self._colon = (
            opening.groups() if opening else ("\n", " ", ": ")
        )
        self._comma = "," if self._newline or self._colon == ":" else ", "
        self._is_ascii = text.isascii() and bool(re.search(r"(?<!\\)\\u(?!00[0-7])", text))
        # Go's encoder, and so Colab, escapes these.
        self._escapes_html = not re.search("[<>&]", text) and bool(
            re.search(r"\\u00(?:3[ce]|26)", text)
        )

    def array(self, outputs: list[Any], written: dict[int, str], margin: str) -> str:
        """An output that stays is `written` as it was."""
        end = self._newline + margin if self._newline else ""
        start = end + self._indent if end else ""
        items = (
            written.get(id(each)) or self._value(each).replace("\n", start) for each in outputs
        )
        return f"[{start}{(self._comma + start).join(items)}{end}]" if outputs else "[]"

    def _value(self, value: Any) -> str:
        indent, separators = self._indent if self._newline else None, (self._comma, self._colon)
        text = json.dumps(value, indent=indent, separators=separators, ensure_ascii=self._is_ascii)
        for sign in "<>&" if self._escapes_html else "":
            text = text.replace(sign, f"\\u{ord(sign):04x}")
        return text


def _descend(text: str, at: int, path: tuple[str, ...]) -> Iterator[int]:
    if not path:
        yield at
        return
    array = {key: start for key, start, _ in _members(text, at)}[path[0]]
    for _, start, _ in _members(text, array):
        yield from _descend(text, start, path[1:])


def _members(text: str, at: int) -> Iterator[tuple[str, int, int]]:
    """The key, start and end of each value in the object or array at `at`. The JSON is sound."""
    is_object, key, at = text[at] == "{", "", _skip(text, at + 1)
    while text[at] not in "]}":
        if is_object:
            key, at = _decode(text, at)
            at = _skip(text, _skip(text, at) + 1)
        stop = _decode(text, at)[1]
        yield key, at, stop
        at = _skip(text, stop)
        at = _skip(text, at + (text[at] == ","))


def _skip(text: str, at: int) -> int:
    blanks = _BLANKS.match(text, at)
    return blanks.end() if blanks else at
