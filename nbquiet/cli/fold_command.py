"""`nbquiet fold`: folds a file or a pipe as it comes."""

from __future__ import annotations

import codecs
import json
import os
import re
import shutil
import signal
import stat
import sys
import threading
import time
from contextlib import suppress
from queue import Empty, Queue

from nbquiet.cli import terminal
from nbquiet.core.commands import Command, DrawReason, Text
from nbquiet.core.line_labels import STDOUT
from nbquiet.core.rules import Rules
from nbquiet.journal import store
from nbquiet.journal.writer import Journal
from nbquiet.recording.recording import Recording
from nbquiet.text.shortening import plural
from nbquiet.text.terminal import decode, encode
from nbquiet.view.text import summary_text

_WAIT_FOR_THE_REST = 0.2  # Part of a line or of a traceback waits so many seconds for the rest.
_GRACE = 1.0  # After Ctrl-C, the writer has so many seconds for its last words.
_READ_SIZE = 1 << 18
_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # A byte-order mark gives these encodings.
_ESCAPED_BYTE, _REPLACED_BYTE = re.compile("[\udc80-\udcff]"), re.compile("\ufffd")


class Pipe:
    """A file is drawn once, with hindsight. What a pipe has shown cannot be taken back."""

    def __init__(self, descriptor: int, title: str, rules: Rules, encoding: str | None) -> None:
        self._descriptor, self._encoding = descriptor, codecs.lookup(encoding or "utf-8").name
        self._is_named = bool(encoding)
        self._has_bad_bytes = False
        journal = Journal(title, store.default_directory())
        self._recording = Recording(rules, journal, summary_comes_last=True)
        self._is_live = not stat.S_ISREG(os.fstat(descriptor).st_mode)
        self._chunks: Queue[bytes | OSError] = Queue(8)  # The bound makes a fast writer wait.
        self._decoder: codecs.IncrementalDecoder | None = None
        self._start = b""
        self._deadline: float | None = None
        self._counter = ""
        self._at_line_start = True

    def run(self) -> bool:
        """Fold until the input ends. False if Ctrl-C ended it."""
        threading.Thread(target=self._read, daemon=True).start()
        previous = signal.signal(signal.SIGINT, lambda *_: self._interrupt())
        self._recording.journal.persist()
        try:
            while self._step():
                pass
        finally:
            self._feed(b"", final=True)
            pieces = self._recording.finish(time.monotonic())
            self._recording.close(always_keep=True)
            signal.signal(signal.SIGINT, previous)
        self._show(pieces, counting=False)
        if self._recording.status().has_summary:
            summary = self._recording.summary()
            if self._recording.journal.path:
                summary = summary.with_remark(f"nbquiet log {summary.run_id}")
            terminal.write(("" if self._at_line_start else "\n") + summary_text(summary) + "\n")
        else:
            for notice in self._recording.slow_rules:
                terminal.complain(notice)
        if self._has_bad_bytes:
            terminal.complain(
                f"some bytes are not {self._encoding}; name the right one with --encoding"
            )
        return self._deadline is None

    def _interrupt(self) -> None:
        self._deadline = time.monotonic() + (_GRACE if self._deadline is None else 0)

    def _read(self) -> None:
        try:
            while chunk := os.read(self._descriptor, _READ_SIZE):
                self._chunks.put(chunk)
            self._chunks.put(b"")
        except OSError as error:
            self._chunks.put(error)

    def _step(self) -> bool:
        recording, chunk = self._recording, None
        with suppress(Empty):
            chunk = self._chunks.get(timeout=_WAIT_FOR_THE_REST)
        if isinstance(chunk, OSError):
            raise chunk
        if chunk == b"":
            return False
        if chunk:
            self._feed(chunk)
        recording.sync()
        if self._is_live:
            pieces = recording.draw(
                time.monotonic(), DrawReason.RUNNING if chunk else DrawReason.WAITED
            )
            line = recording.unfinished(STDOUT)
            if sys.stdout.isatty() and (not chunk or line.is_bar or line.is_on_screen):
                pieces += recording.draw_unfinished(STDOUT)
            self._show(pieces, counting=True)
        return self._deadline is None or time.monotonic() < self._deadline

    def _feed(self, chunk: bytes, *, final: bool = False) -> None:
        if self._decoder is None:
            self._start += chunk
            if len(self._start) < 4 and b"\n" not in self._start and not final:
                return
            found = json.detect_encoding(self._start)
            if not self._is_named or found in _MARKED or found.startswith(self._encoding):
                self._encoding = found
            errors = "surrogateescape" if self._encoding.startswith("utf-8") else "replace"
            self._decoder, chunk = codecs.getincrementaldecoder(self._encoding)(errors), self._start
        text = self._decoder.decode(chunk, final)
        sign = _ESCAPED_BYTE if self._encoding.startswith("utf-8") else _REPLACED_BYTE
        self._has_bad_bytes = self._has_bad_bytes or bool(not text.isascii() and sign.search(text))
        self._recording.write(STDOUT, encode(text))

    def _show(self, pieces: list[Command], *, counting: bool) -> None:
        """A terminal has no place for a live summary, so the summary comes last."""
        hidden = self._recording.status().hidden_lines
        text = decode(b"".join(piece.data for piece in pieces if isinstance(piece, Text)))
        if text:
            self._at_line_start = text.endswith(("\n", "\r"))
        counter = ""
        if counting and hidden and self._at_line_start and sys.stdout.isatty():
            counter = f"▸ {plural(hidden, 'line')} folded"[: shutil.get_terminal_size().columns - 1]
        if text or counter != self._counter:
            wipe = f"\r{' ' * len(self._counter)}\r" if self._counter else ""
            terminal.write(wipe + text + counter)
            self._counter = counter
