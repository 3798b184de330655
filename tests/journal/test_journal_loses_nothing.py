"""Journals on disk: private, versioned, bounded, and readable however they end."""

import gzip
import os
import random
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

import nbquiet
from nbquiet import Run
from nbquiet.core.rules import Rules
from nbquiet.journal import sinks, store
from nbquiet.journal.format import JournalError
from nbquiet.journal.reader import Reader
from nbquiet.journal.sinks import Limits
from nbquiet.journal.writer import Journal
from nbquiet.notebook.legacy import saved_log
from nbquiet.recording.recording import Recording
from nbquiet.run import index_of
from nbquiet.view.log_pages import LogPages, Query

FIXTURES = Path(__file__).parent.parent / "fixtures"
TEXT = "".join(f"step {i} loss 0.{i} é\n" for i in range(300))


def record(folder, text=TEXT, *, finish=True, limits=None):
    recording = Recording(Rules(strict=True), Journal("test", folder, limits))
    recording.write(0, text.encode())
    if finish:
        recording.finish()
        recording.close()
    else:
        recording.draw(0.0)
        recording.sync()
    return recording


def opened(path):
    return Run("test", lambda: Reader(path))


def noise(lines):
    rng = random.Random(0)
    return "".join(f"line {i} value {rng.random()}\n" for i in range(lines))


def test_a_journal_is_compressed_and_private(tmp_path):
    text = "".join(f"step {i} loss {1 / (i + 1):.4f}\n" for i in range(3000))
    path = record(tmp_path / "new", text).journal.path
    assert opened(path).text() == text
    assert path.stat().st_size < len(text) / 2
    if os.name == "posix":
        assert (stat.S_IMODE(path.stat().st_mode), stat.S_IMODE(path.parent.stat().st_mode)) == (
            0o600,
            0o700,
        )


def test_a_run_that_folds_nothing_writes_nothing(tmp_path):
    record(tmp_path / "new", "one line\n")
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_a_journal_cut_at_any_byte_opens_up_to_the_cut(tmp_path):
    recording = record(tmp_path, TEXT[:900], finish=False)
    recording.seal()
    recording.write(0, TEXT[900:1500].encode())
    recording.finish()
    recording.close()
    whole, cut, longest = recording.journal.path.read_bytes(), tmp_path / "cut.nbq", 0
    for size in range(len(whole) + 1):
        cut.write_bytes(whole[:size])
        run = opened(cut)
        assert TEXT.startswith(run.text())
        assert len(run.text()) >= longest
        assert sum(group.count for group in run.groups) == len(list(run.lines()))
        assert run.finished == (size == len(whole))
        longest = len(run.text())
    assert longest == 1500


def by_turns(lines):
    return [(i % 2, b"%s %d\n" % ((b"step", b"note")[i % 2], i) * (1 + (i % 7 == 0))) for i in range(lines)]  # fmt: skip


@pytest.mark.parametrize("is_sealed", [False, True])
def test_streams_that_take_turns_read_back_exactly(tmp_path, is_sealed):
    runs = [
        (1, b"begun, "),
        *by_turns(90_000 if is_sealed else 500),
        (0, b"half a "),
        *by_turns(50),
    ]
    recording = record(tmp_path, "", finish=False)
    recording.write_runs(runs)
    recording.draw(1.0)
    recording.seal() if is_sealed else recording.sync()
    run = opened(recording.journal.path)
    assert run.text() == b"".join(data for _, data in runs).decode()
    for stream, name in enumerate(["stdout", "stderr"]):
        assert run.text(name) == b"".join(data for own, data in runs if own == stream).decode()
    lines = list(run.lines())
    assert lines[2:4] == ["begun, note 1", "step 2"]
    assert list(index_of(run).reader.lines_at([301])) == [(301, lines[301].encode())]


def test_streams_that_take_turns_open_up_to_any_cut(tmp_path):
    recording, cut = record(tmp_path, "", finish=False), tmp_path / "cut.nbq"
    recording.journal.persist()
    recording.write_runs(runs := by_turns(40))
    recording.seal()
    whole, texts = recording.journal.path.read_bytes(), []
    for size in range(len(whole) + 1):
        cut.write_bytes(whole[:size])
        texts.append(opened(cut).text("stderr"))
    assert texts[-1] == b"".join(data for _, data in runs[1::2]).decode()
    assert all(map(str.startswith, texts[1:], texts))
    assert len(set(texts)) > 10


def test_synced_text_is_readable_before_it_is_sealed(tmp_path):
    run = opened(record(tmp_path, TEXT + "half a li", finish=False).journal.path)
    assert (run.text(), run.finished) == (TEXT + "half a li", False)
    assert [group.count for group in run.groups] == [300, 1]


def test_an_index_follows_a_journal_as_it_grows(tmp_path):
    recording = record(tmp_path, finish=False)
    index, text = index_of(opened(recording.journal.path)), TEXT
    for more in ("half a ", "line\n", noise(30_000), "end"):
        recording.write(0, more.encode())
        recording.sync()
        index.refresh()
        text += more
        assert b"".join(data for _, data in index.reader.chunks()).decode() == text
        assert sum(index.counts.values()) == len(text.splitlines())


def test_lines_and_pages_cross_blocks(tmp_path):
    text = noise(40_000) + "x" * 1_500_000 + "\n" + noise(40_000)
    run = opened(record(tmp_path, text).journal.path)
    lines = text.splitlines()
    assert list(run.lines()) == lines
    page = LogPages(index_of(run)).page(Query(), line=61_234)
    assert [line[:2] for line in page["lines"]] == [[n, lines[n]] for n in range(61_200, 61_300)]


@pytest.mark.parametrize("on_disk", [True, False])
@pytest.mark.slow
def test_past_the_limit_the_start_and_the_newest_lines_stay(tmp_path, on_disk):
    limits = Limits(on_disk=2_500_000, in_memory=600_000, newest=700_000, left_free=0)
    text = noise(400_000)
    recording = record(tmp_path if on_disk else None, text, limits=limits)
    lost, lines = recording.journal.lost, text.splitlines()
    run = opened(recording.journal.path) if on_disk else Run("test", recording.journal.reader)
    words = f"ines {lost.start + 1:,} to {lost.stop:,}"
    assert words in recording.summary().notices[0]
    with pytest.warns(UserWarning, match=words):
        kept = list(run.lines())
    assert kept[: lost.start] == lines[: lost.start]
    assert kept[lost.stop - len(lines) :] == lines[lost.stop :]
    assert lost.start > 10_000
    assert len(lines) - lost.stop > 10_000
    assert run.groups[0].count == 400_000
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= limits.on_disk


@pytest.mark.parametrize("trouble", ["no folder", "no free space"])
def test_without_a_disk_the_journal_stays_in_memory_and_says_so(tmp_path, trouble):
    (tmp_path / "file").touch()
    folder, limits = (
        (tmp_path / "file" / "x", None)
        if trouble == "no folder"
        else (tmp_path, Limits(left_free=10**18))
    )
    recording = record(folder, limits=limits)
    assert Run("test", recording.journal.reader).text() == TEXT
    assert "Only this process holds" in recording.summary().notices[0]
    assert not store.paths(tmp_path)


@pytest.mark.slow
def test_pruning_goes_by_age_and_size_and_spares_what_is_in_use(tmp_path, monkeypatch):
    script = "import sys, nbquiet.cli.main as m; m.main(['fold'])"
    for _ in range(4):
        subprocess.run(
            [sys.executable, "-c", script], input=TEXT.encode(), check=True, capture_output=True
        )
    folder = tmp_path / "journals"
    old, *others = store.paths(folder)
    running, latest = record(folder, finish=False).journal.path, record(folder).journal.path
    for path in (old, running, latest):
        os.utime(path, (0, time.time() - 15 * 24 * 3600))
    store.prune(folder)
    assert store.paths(folder) == [*others, running, latest]
    monkeypatch.setattr(
        store, "MOST_BYTES", sum(path.stat().st_size for path in [others[-1], running, latest])
    )
    store.prune(folder)
    assert store.paths(folder) == [others[-1], running, latest]


@pytest.mark.parametrize(
    ("start", "cause"),
    [(b"nbquiet journal 5\n", "newer nbquiet"), (b"hello\n", "not an nbquiet journal")],
)
def test_other_files_are_refused_by_cause(tmp_path, start, cause):
    (tmp_path / "x.nbq").write_bytes(start)
    with pytest.raises(JournalError, match=cause):
        Reader(tmp_path / "x.nbq")


def test_a_packed_log_past_its_limit_is_refused():
    log = gzip.compress(bytes(5_000_000))
    for data in (log, log[:-4] + bytes(4)):  # the second lies about its size
        with pytest.raises(JournalError, match="over the limit of 1 MB"):
            saved_log.unpack(data, most=1_000_000)


def test_version_1_journals_open_whole():
    run = opened(FIXTURES / "journal-1.nbq")
    assert run.finished
    assert (
        run.text("stdout")
        == "".join(f"step {i} loss {1 / (i + 1)}\n" for i in range(400)) + "終わり"
    )
    assert run.text("stderr") == "WARNING:app:careful\n" * 3
    assert [(g.count, g.pattern) for g in run.groups] == [
        (400, "step <n> loss <n>"),
        (3, "WARNING:app:careful"),
        (1, "終わり"),
    ]
    crashed = opened(FIXTURES / "crashed-1.nbq")
    assert (crashed.finished, list(crashed.lines())) == (False, [f"step {i}" for i in range(400)])


def test_a_run_is_searched_and_saved_exactly(tmp_path):
    run = nbquiet.fold("a 1\r\nb \ud800\na 2")
    assert run.search(r"^a \d") == run.search(r"a \d$") == ["a 1\r", "a 2"]
    assert nbquiet.fold("\x1b[1mloss\x1b[0m 7").search("loss 7$") == ["\x1b[1mloss\x1b[0m 7"]
    run.save(tmp_path / "log")
    assert (tmp_path / "log").read_bytes().decode("utf-8", "surrogatepass") == run.text()
    with pytest.raises(ValueError, match="not 'out'"):
        run.text("out")


@pytest.mark.posix
@pytest.mark.parametrize("file_system", ["ext4", "overlay"])
def test_a_tail_holds_what_is_not_sealed_whether_mapped_or_not(tmp_path, monkeypatch, file_system):
    monkeypatch.setattr(sinks, "_file_system", lambda device: file_system)
    recording, rng, text = record(tmp_path, finish=False), random.Random(0), TEXT
    assert isinstance(recording.journal._disk.tail, sinks.MappedTail) == (file_system == "ext4")
    for size in (1, 5, 200_000, 0, 3, 400_000, 0, 0, 2):
        if not size:
            recording.seal()
        data = bytes(rng.choices(b"\0\1a", k=size)) + b"\n"
        assert recording.journal.write_ahead(1, data)
        text += data.decode()
        assert opened(recording.journal.path).text() == text
        recording.write_runs([(1, data)], written_ahead=True)
