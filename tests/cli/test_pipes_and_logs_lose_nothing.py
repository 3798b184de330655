"""`fold`, `log`, `enable` and `disable`."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from nbquiet.cli.enable_command import set_enabled

TEXT = "".join(f"\x1b[32mpasso\x1b[0m {i} concluído\n" for i in range(500))
LINES = TEXT.splitlines(keepends=True)
FOLD = [sys.executable, "-m", "nbquiet", "fold"]
PIPES = {
    "stdin": subprocess.PIPE,
    "stdout": subprocess.PIPE,
    "stderr": subprocess.PIPE,
    "bufsize": 0,
}


def test_a_pipe_is_folded_and_log_has_the_rest(nbquiet, monkeypatch):
    assert "no runs are stored" in nbquiet("log", status=2).stderr
    out = nbquiet("fold", input=TEXT + "the end").stdout
    assert out.startswith(
        f"{LINES[0]}⋮ 496 lines\n{''.join(LINES[-3:])}the end\n▾ 496 lines folded"
    )
    run_id = nbquiet("log", "--list").stdout.split()[1]
    assert f"nbquiet log {run_id}" in out
    nbquiet("fold", input="another\n")
    assert (nbquiet("log").stdout, nbquiet("log", run_id).stdout) == ("another\n", TEXT + "the end")
    monkeypatch.setenv("NO_COLOR", "1")
    assert (
        nbquiet("log", 0, "--grep", "passo 49[89]").stdout
        == "passo 498 concluído\npasso 499 concluído\n"
    )
    assert nbquiet("log", "--purge").stdout == "deleted 2 journals\n"
    assert nbquiet("log", "--list").stdout == ""


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-8-sig", "utf-32"])
def test_encodings_are_recognised(nbquiet, tmp_path, encoding):
    (tmp_path / "train.log").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert "496 ×  passo 496 concluído" in nbquiet("fold", "train.log").stdout
    assert nbquiet("log", binary=True).stdout == TEXT.replace("\n", "\r\n").encode()


def test_bytes_that_are_not_utf_8_come_back_as_they_were(nbquiet):
    data = TEXT.encode("cp1252")
    assert "496 ×".encode() in nbquiet("fold", input=data, binary=True).stdout
    assert nbquiet("log", binary=True).stdout == data


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fold", "nothing.log"], "nothing.log: No such file or directory"),
        (["fold", "--keep", "("], "'(' is not a regular expression"),
        (["log", "r0123456789"], "no run 'r0123456789'"),
        (["log", "nothing.ipynb"], "nothing.ipynb: no such file"),
    ],
)
def test_bad_input_gets_one_line(nbquiet, arguments, message):
    (line,) = nbquiet(*arguments, input="", status=2).stderr.splitlines()
    assert line.startswith(f"nbquiet: {message}")


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_it_is_live_can_be_followed_and_honours_ctrl_c(nbquiet):
    with subprocess.Popen(FOLD, **PIPES) as fold:
        fold.stdin.write(b"step 1\n" * 50 + b"news\n")
        while (line := fold.stdout.readline()) != b"news\n":
            assert line in (b"step 1\n", "⋮ 49 lines\n".encode())
        assert "1 still running" in nbquiet("log", "--purge").stdout
        with subprocess.Popen([*FOLD[:-1], "log", "--follow", "--grep", "news"], **PIPES) as follow:
            assert follow.stdout.readline() == b"news\n"
            fold.stdin.write(b"more news\n")
            assert follow.stdout.readline() == b"more news\n"
            fold.send_signal(signal.SIGINT)
            assert (fold.wait(30), follow.wait(30)) == (130, 0)
        assert b"49 lines folded" in fold.stdout.read()
        assert fold.stderr.read() == b""


def test_a_closed_pipe_ends_it_quietly(nbquiet):
    with subprocess.Popen(FOLD, **PIPES) as fold:
        fold.stdout.close()
        fold.stdin.write(b"hello\n")
        assert (fold.wait(30), fold.stderr.read()) == (141, b"")
    assert nbquiet("log").stdout == "hello\n"


def test_enable_loads_it_in_new_kernels_beside_what_was_there(nbquiet, new_kernel, stack, tmp_path):
    config = tmp_path / "ipython" / "profile_default" / "ipython_config.py"
    config.parent.mkdir(parents=True)
    config.write_bytes(
        original
        := b"c = get_config()\r\nc.InteractiveShellApp.extensions = ['rich']\r\nc.Quiet.embed_kb = -3"
    )
    nbquiet("enable")
    assert "already enabled" in nbquiet("enable").stdout
    kernel = new_kernel(stack, load=False)
    assert "995 ×" in kernel.check("for i in range(1000): print('step', i)").visible
    assert "rich" in kernel.value("list(get_ipython().extension_manager.loaded)")
    nbquiet("disable")
    assert config.read_bytes() == original


def test_enable_needs_no_profile_and_refuses_a_broken_one(nbquiet, new_kernel, tmp_path):
    config = tmp_path / "ipython" / "profile_default" / "ipython_config.py"
    nbquiet("enable")
    assert "auto mode is on" in new_kernel(load=False).check("%quiet").visible
    nbquiet("disable")
    assert not config.exists()
    config.write_text("c = (")
    assert "IPython cannot read it either" in nbquiet("enable", status=2).stderr
    assert config.read_text() == "c = ("


@pytest.mark.parametrize("other", [["--grep", "none"], ["--list"], ["--follow"]])
def test_purge_refuses_an_option_that_it_would_ignore(nbquiet, other):
    nbquiet("fold", input="a\n")
    assert "--purge takes only a run" in nbquiet("log", "--purge", *other, status=2).stderr
    assert nbquiet("log").stdout == "a\n"


def test_fold_sends_a_notebook_to_clean(nbquiet):
    assert "use nbquiet clean" in nbquiet("fold", "a.ipynb", status=2).stderr


@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "concluído"), ("cp932", "完了")])
def test_another_encoding_is_named_or_else_noticed(nbquiet, tmp_path, encoding, word):
    (tmp_path / "a.log").write_bytes("".join(f"{word} {i}\n" for i in range(99)).encode(encoding))
    assert b"--encoding" in nbquiet("fold", "a.log", binary=True).stderr
    done = nbquiet("fold", "a.log", "--encoding", encoding)
    assert (f"95 ×  {word} 95" in done.stdout, done.stderr) == (True, "")
    assert nbquiet("log", "--grep", f"{word} 7$").stdout == f"{word} 7\n"
    (tmp_path / "a.log").write_text(word, "utf-16")
    assert nbquiet("fold", "a.log", "--encoding", encoding).stdout == word
    assert (
        "'hex' is not a text encoding"
        in nbquiet("fold", "a.log", "--encoding", "hex", status=2).stderr
    )


def test_an_expression_is_not_taken_for_a_files_pattern(nbquiet, tmp_path):
    (tmp_path / "train.log").write_bytes(b"training\n")
    nbquiet("fold", "train.log")
    assert nbquiet("log", "--grep", "train.*").stdout == "training\n"


def test_log_says_that_a_run_is_unfinished(nbquiet):
    crashed = Path(__file__).parent.parent / "fixtures" / "crashed-1.nbq"
    assert "this run is unfinished" in nbquiet("log", crashed).stderr


def test_disable_keeps_the_lines_around_its_block_apart(tmp_path):
    (config := tmp_path / "config.py").write_bytes(b"a = 1")
    set_enabled(config, True)
    config.write_bytes(config.read_bytes() + b"b = 2\n")
    set_enabled(config, False)
    assert config.read_bytes() == b"a = 1\nb = 2\n"


def test_a_run_in_another_folder_is_purged_by_its_id(nbquiet, new_kernel, tmp_path):
    kernel = new_kernel()
    kernel.check("%config Quiet.journal_dir = 'elsewhere'")
    kernel.check("print('step 1\\n' * 500)")
    nbquiet("log", "--purge", kernel.value("__import__('nbquiet').last().id"))
    assert not list(tmp_path.rglob("*.nbq"))


def test_a_run_that_filled_the_disk_says_where_its_lines_are(nbquiet, new_kernel):
    kernel = new_kernel()
    kernel.check("%config Quiet.embed_kb = 0")
    result = kernel.check("""import errno, time, nbquiet.journal.sinks as sinks
def full(*_): raise OSError(errno.ENOSPC, "No space left on device")
for i in range(60_000):
    print("step", i, "of a long run that says a lot")
    if i == 30_000: time.sleep(1); sinks._append_whole = full""")
    assert "only in the kernel's memory" in result.snapshots[-1]
    assert kernel.text().count("\n") == 60_000
    assert "lines of this run fit on the disk" in nbquiet("log", status=2).stderr
