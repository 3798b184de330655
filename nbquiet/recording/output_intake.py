"""Takes in displays, results and errors. One that is too long shows only its start and its end."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from nbquiet.core.commands import Output
from nbquiet.core.fold.records import FEW, Record
from nbquiet.core.line_labels import CONTINUES, DISPLAY, HIDDEN, MUTED
from nbquiet.core.log.intake import Intake
from nbquiet.core.summary import TableLines
from nbquiet.journal import format as fmt
from nbquiet.journal.format import display_id_of
from nbquiet.journal.writer import Journal
from nbquiet.recording.journaling import Journaling
from nbquiet.text.mime_bundles import (
    Shortened,
    draws_into,
    extent_of,
    is_script,
    shortened_display,
    size_of,
    text_of,
)
from nbquiet.text.shortening import first_words
from nbquiet.text.terminal import LF, encode, without_escapes
from nbquiet.text.tracebacks import shortened

_LONGEST_LINE = 10_000  # A page shows lines of up to this many bytes, so longer ones are cut.


class OutputIntake:
    """The user's clear replaces this object."""

    def __init__(self, journal: Journal, journaling: Journaling, intake: Intake) -> None:
        self._journal, self._journaling = journal, journaling
        self._intake, self._log = intake, intake.log
        self._errors: set[tuple[str, ...]] = set()  # The cell has shown errors with these words.
        # Each long display with an id has its text here.
        self._full_texts: dict[str, Record] = {}
        self._headers: dict[Record, int] = {}  # Each table's header has so many lines.
        self._previous: dict[str, Any] = {}  # The latest output had this data.
        self._actions = 0  # So many scripts have drawn into no display.
        self._long_lines = self._long_bytes = 0  # The long texts that show whole add up to this.

    def add(self, output: Output) -> tuple[str | None, bool]:
        """Returns the text that the journal has as the output's lines, and whether it is muted."""
        name, text, is_muted = display_id_of(output.content), None, False
        full_text = None
        if is_script(output.data) and not draws_into(output.data, self._previous):
            self._actions += 1  # Only the ceiling on lines bounds these.
            output.is_data |= self._actions <= self._log.rules.max_lines
        self._previous = output.data
        if output.is_error:
            self._add_error(output, output.content.get("traceback") or [])
        elif output.is_data:
            self._add_with_text(output, None)
        elif long := self._shorten(output, adds_up=True):
            self._intake.add_figure(output)
            text, full_text = long.whole, self._store_full_text(long)
        else:
            if output.kind == "display_data" and not output.content.get("transient"):
                text = text_of(output.data)
            is_muted = self._add_with_text(output, text)
        self._retract(name)
        if name and full_text:
            self._full_texts[name] = full_text
        return text, is_muted

    def update(self, output: Output) -> None:
        self._retract(display_id_of(output.content))
        if not output.is_data and (long := self._shorten(output, adds_up=False)):
            output.short_data = long.with_advice(self._journal.id)

    @property
    def tables(self) -> tuple[TableLines, ...]:
        headers = self._headers.items()
        return tuple(TableLines(r.number, r.number + r.length, lines) for r, lines in headers)

    def store_only(self, stream: int, data: bytes) -> None:
        for part in _parts(data):
            self._journaling.append_lines(stream, part)
            key = self._log.keys.catch_all(b"other lines")
            for is_muted, lines in groupby(
                part.removesuffix(b"\n").split(b"\n"), self._log.rules.mutes
            ):
                self._intake.skip(key, stream, len(list(lines)), HIDDEN | MUTED if is_muted else 0)
            self._journaling.seal_if_full()

    def _add_with_text(self, output: Output, said: str | None) -> bool:
        """Returns whether it is muted."""
        is_muted = False
        if said is None:
            self._intake.add_figure(output)
        else:
            self._journaling.append_lines(DISPLAY, encode(said) + b"\n")
            is_muted = self._intake.add_display(output, encode(said))
        self._journaling.seal_if_full()
        return is_muted

    def _add_error(self, output: Output, traceback: list[str]) -> None:
        """An error that has been shown before counts as text, so it can fold."""
        if self._log.rules.tracebacks:
            output.short_traceback = shortened(traceback)
        text = "\n".join(traceback).rstrip()
        output.size = sum(map(len, output.short_traceback or traceback))
        words = self._intake.key_of_error(encode(text.rpartition("\n")[2])).line.words
        # Once a kind of error has had several messages, a further one is no news.
        has_shown = (
            words in self._errors or sum(each[0] == words[0] for each in self._errors) >= FEW
        )
        self._errors.update([] if has_shown else [words])
        self._add_with_text(output, text if has_shown and len(text) < _LONGEST_LINE * 10 else None)
        if output.short_traceback:
            self._journaling.is_required = True
            self._journaling.seal()
            if not has_shown:
                self._journal.add((fmt.TRACEBACK, without_escapes(text)))

    def _shorten(self, output: Output, *, adds_up: bool) -> Shortened | None:
        """If a text is past the ceiling, have it show only its ends, and return all of it."""
        data, rules = output.data, self._log.rules
        lines, size = extent_of(data) or (0, 0)
        if adds_up and size > _LONGEST_LINE and data.keys() == {"text/plain"}:
            lines = self._long_lines = self._long_lines + lines
            size = self._long_bytes = self._long_bytes + size
        if lines <= rules.max_lines and size <= rules.max_bytes:
            return None
        long = shortened_display(data, rules.unmuted)
        output.short_data = long.data
        output.size = size_of(long.data)
        output.repeatable = True
        self._journaling.is_required = True
        return long

    def _store_full_text(self, long: Shortened) -> Record:
        rules, data = self._log.rules, encode(long.whole)
        runs = groupby(data.split(b"\n") if rules.mute else [data], rules.mutes)
        parts = [
            (part, is_muted)
            for is_muted, lines in runs
            for part in _parts(b"\n".join(lines) + b"\n")
        ]
        lengths = [part.count(b"\n") + (part[-1] != LF) for part, _ in parts]
        start = first_words(encode(long.data["text/plain"]).partition(b"\n")[0], 300)
        record = self._intake.begin_full_text(start, sum(lengths), len(data) + 1)
        if long.header:
            self._headers[record] = long.header
        for (part, is_muted), lines in zip(parts, lengths, strict=True):
            self._journaling.append_lines(DISPLAY, part)
            flags = HIDDEN | MUTED if is_muted else HIDDEN
            begins = self._log.number == record.number
            self._intake.skip(record.key, DISPLAY, begins, flags)
            self._intake.skip(record.key, DISPLAY, lines - begins, flags | CONTINUES)
            self._log.count_muted(lines * is_muted)
            self._journaling.seal_if_full()
        return record

    def _retract(self, name: str) -> None:
        """A display has new content, so the summary must no longer count or quote the old."""
        if record := self._full_texts.pop(name, None):
            self._headers.pop(record, None)
            self._log.retract(record)


def _parts(data: bytes) -> Iterator[bytes]:
    """Runs of whole lines. A line that is too long for a page is cut between two words."""
    at = 0
    while at < len(data):
        if not (stop := data.rfind(b"\n", at, at + _LONGEST_LINE) + 1):
            stop = at + len(first_words(data[at : at + 4 * _LONGEST_LINE], _LONGEST_LINE))
        yield data[at:stop]
        at = stop
