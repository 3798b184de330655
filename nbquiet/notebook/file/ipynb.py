"""A notebook file, read and written so that nothing changes but what was meant to."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from nbquiet.notebook.file.json_splicing import line_ends_in, spliced
from nbquiet.notebook.file.safe_writing import InputError, replacing
from nbquiet.text import saved_outputs as saved

LARGEST = 2_000_000_000  # A notebook of more bytes than this is refused.
_FORMATS = (3, 4)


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
