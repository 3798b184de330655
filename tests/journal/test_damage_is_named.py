"""Damage gives the sound part and a plain statement. NBQUIET_FUZZ gives the number of tries."""

import gc
import os
import random
import shutil
import subprocess
import sys
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from zlib import adler32

import nbformat
import pytest

from nbquiet import Run, unpatched
from nbquiet.cli import log_command, notebook_commands
from nbquiet.core.rules import Rules
from nbquiet.journal import store
from nbquiet.journal.format import JournalError
from nbquiet.journal.reader import Reader
from nbquiet.journal.writer import Journal
from nbquiet.notebook.legacy import saved_log
from nbquiet.notebook.safe_writing import InputError
from nbquiet.packed_log import blocks
from nbquiet.recording.recording import Recording
from nbquiet.run import index_of
from nbquiet.view.log_pages import LogPages, Query

FIXTURES = Path(__file__).parent.parent / "fixtures"
TRIES = range(int(os.environ.get("NBQUIET_FUZZ", "300")))


def damaged(data, seed):
    rng, data = random.Random(seed), bytearray(data)
    at, size = rng.randrange(len(data)), rng.choice([1, 4, 60])
    kind = rng.choice(["flip", "cut", "zeros", "zeros to the end", "noise", "drop", "repeat"])
    if kind == "flip":
        data[at] ^= 1 << rng.randrange(8)
    elif kind in ("cut", "zeros to the end"):
        data[at:] = bytes(len(data) - at + size) * (kind != "cut")
    else:
        new = {"zeros": bytes(size), "noise": rng.randbytes(size), "drop": b""}
        data[at : at + size] = new.get(kind, data[at : at + size] * 2)
    return bytes(data)


def crashed(folder):
    recording = Recording(Rules(strict=True), Journal("test", folder))
    for part in range(5):
        recording.write(
            part % 2, "".join(f"step {part} loss {1 / i}\n" for i in range(1, 60)).encode()
        )
        recording.draw(part)
        recording.seal() if part < 3 else recording.sync()
    return recording.journal.path


def read_all(path):
    run = Run("test", lambda: Reader(path))
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        text = run.text()
        assert all(line in text for group in run.groups for line in group.lines())
        LogPages(index_of(run)).page(Query(text="step"))
        run.displays()
    return text, bool(said) or not run.finished


@pytest.mark.parametrize("name", ["journal-1", "journal-2", "crashed-1", "crashed"])
@pytest.mark.slow
def test_a_damaged_journal_gives_only_what_was_written(tmp_path, name):
    source = crashed(tmp_path / "new") if name == "crashed" else FIXTURES / f"{name}.nbq"
    path, whole = tmp_path / "a.nbq", read_all(source)[0]
    files = {suffix: file.read_bytes()[:9000] for suffix in (".nbq", ".tail") if (file := source.with_suffix(suffix)).exists()}  # fmt: skip
    files[".nbq"], longest = source.read_bytes(), 0
    for seed in TRIES:
        # A tail of version 1 has no checksums.
        victim = ".tail" if name == "crashed" and seed % 2 else ".nbq"
        for suffix, data in files.items():
            path.with_suffix(suffix).write_bytes(damaged(data, seed) if suffix == victim else data)
        try:
            text, is_admitted = read_all(path)
        except JournalError:
            continue
        if (
            name.endswith("-1")
            and text != whole
            and adler32(text.encode()) == adler32(whole.encode())
        ):
            continue  # Version 1 has only this check, so no reader could tell.
        assert whole.startswith(text), seed
        assert text == whole or is_admitted, seed
        longest = max(longest, len(text))
    assert longest > len(whole) / 2


def test_a_damaged_packed_log_of_version_2_is_refused():
    with zipfile.ZipFile(FIXTURES / "cleaned-2.ipynb.nbquiet") as archive:
        sound = archive.read(archive.namelist()[0])
    for seed in TRIES:
        try:
            assert saved_log.unpack(damaged(sound, seed)).text == saved_log.unpack(sound).text
        except JournalError as error:
            assert "packed log" in str(error)


def test_damaged_numbers_are_refused():
    lines = [b"step %d loss %.4f" % (i, 1 / (i + 1)) for i in range(400)]
    numbers, words = blocks.pack(blocks.Block("lines", lines)).removeprefix("@ 3 ").split("\n", 1)
    for seed in TRIES:
        text = damaged(numbers.encode(), seed).decode("latin-1").replace("\n", "")
        try:
            assert [block.lines for block in blocks.unpack(f"@ 3 {text}\n{words}")] == [lines]
        except JournalError as error:
            assert "its log is damaged" in str(error)


@pytest.mark.parametrize("victim", ["", ".nbquiet"])
def test_a_damaged_side_file_or_summary_restores_right_or_is_named(tmp_path, victim):
    for suffix in ("", ".nbquiet"):
        shutil.copy(FIXTURES / f"cleaned-2.ipynb{suffix}", tmp_path / f"a.ipynb{suffix}")
    path, file = tmp_path / "a.ipynb", tmp_path / f"a.ipynb{victim}"
    sound, whole = file.read_bytes(), list(log_command.notebook_text(path, None, []))
    for seed in TRIES[: len(TRIES) // 5]:
        file.write_bytes(damaged(sound, seed))
        with suppress(InputError):
            assert all(text in whole for text in log_command.notebook_text(path, None, [])), seed
        if victim and not notebook_commands.restore(path, tmp_path / "b.ipynb").problems:
            assert [
                c.outputs[0].text for c in nbformat.read(tmp_path / "b.ipynb", 4).cells
            ] == whole


def test_log_gives_the_start_of_a_zero_filled_journal_and_says_so(tmp_path):
    data = (FIXTURES / "journal-1.nbq").read_bytes()
    (tmp_path / "a.nbq").write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    done = subprocess.run(
        [sys.executable, "-m", "nbquiet", "log", tmp_path / "a.nbq"], capture_output=True
    )
    assert done.stdout.count(b"\n") > 100
    assert read_all(FIXTURES / "journal-1.nbq")[0].startswith(done.stdout.decode())
    assert (done.returncode, b"only the start of this journal is sound" in done.stderr) == (2, True)


@pytest.mark.posix
def test_after_a_change_of_host_name_only_a_live_run_is_running(tmp_path, monkeypatch):
    recording = Recording(Rules(), Journal("test", tmp_path))
    recording.journal.persist()
    monkeypatch.setattr(unpatched.socket, "gethostname", lambda: "renamed")
    assert store.is_running(recording.journal.path)
    path = recording.journal.path
    del recording  # Its files close, as in a crash.
    gc.collect()
    assert not store.is_running(path)
