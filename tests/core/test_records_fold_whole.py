"""A record that spans lines is shown or hidden whole."""

import pytest
from drivers.core import fold, fold_live, fold_writes

WARNING = (
    "/lib/fit.py:{0}: ConvergenceWarning: no convergence (status={0}):\nSTOP: LIMIT REACHED.\n\n"
    "Raise the limit as shown in:\n    https://example.org/fit\n  n_iter = check(\n"
)
TRACEBACK = 'Traceback (most recent call last):\n  File "job.py", line {0}, in run\n    step()\nValueError: bad row {0}\n'


def frames(count, folder):
    return "".join(
        f'  File "{folder}m{i}.py", line {i}, in f{i}\n    call()\n' for i in range(count)
    )


@pytest.mark.parametrize(
    "record",
    [
        WARNING,
        TRACEBACK,
        "WARNING:app:settings {0}\n    depth=3\n    width={0}\n",
        "WARNING:app:Using config: {{'id': {0}, 'gpu': options {{\n  fraction: 1.0\n}}\n, 'tpu': False}}\n",
        "24/03/01 10:00:00 ERROR a.Executor: task {0}\njava.io.IOException: gone\n\tat a.B.run(B.java:{0})\n",
        "Gradient overflow.  Skipping step, loss scaler {0}\n\n",
    ],
)
def test_repeats_fold_whole(record):
    folded = fold("".join(record.format(i) for i in range(50)) + "done\n", strict=True)
    assert folded.shown == record.format(0) + "done\n"
    assert [count for count, _ in folded.groups] == [50, 1]


def test_deprecation_notices_are_one_group():
    notice = "WARNING:tensorflow:From /x/{0}.py:3: {0} (from tf.ops) is deprecated and will be removed.\nInstructions for updating:\n{1}\n"
    text = (
        notice.format("div", "Use tf.divide.") + notice.format("to_float", "Cast it yourself.") * 9
    )
    folded = fold(text + "my own line\n")
    assert folded.shown == notice.format("div", "Use tf.divide.") + "my own line\n"
    assert [count for count, _ in folded.groups] == [10, 1]


def test_a_separator_folds_with_its_line():
    folded = fold("".join(f"epoch {i}\n--------\n" for i in range(100)), strict=True)
    assert folded.shown == "".join(f"epoch {i}\n--------\n" for i in (0, 99))
    assert folded.groups == [(100, "epoch <n>")]


def test_a_printed_dump_has_no_holes():
    dump = 'Config {\n  "a": {\n    "b": %d\n  },\n  "c": {\n    "b": 2\n  }\n}\n'
    assert fold("".join(dump % i for i in range(40)), strict=True).shown == dump % 0 + dump % 39


def test_a_new_error_in_a_loop_of_tracebacks_shows_whole():
    other = TRACEBACK.format(7).replace("ValueError: bad row", "KeyError: missing column")
    assert (
        fold(TRACEBACK.format(1) * 50 + other + TRACEBACK.format(1), strict=True).shown
        == TRACEBACK.format(1) + other
    )


def test_a_new_detail_brings_its_record_back():
    usual, odd = (
        "ERROR:job:task failed:\n  reason: timeout\n",
        "ERROR:job:task failed:\n  reason: disk full\n",
    )
    folded = fold(usual * 40 + odd + usual, strict=True)
    assert folded.shown == usual + odd
    assert folded.hidden == 80


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ('{\n  "loss": 0.5\n}\n', '{\n  "loss": NaN\n}\n'),
        ("INFO:app:batch\n  loss: 0.5\n", "INFO:app:batch\n  loss: nan\n"),
        ("INFO:app:batch\n  loss: 0.5\n", "INFO:app:batch\n  corrupt sample\n"),
        ("INFO:app:loading (cached\n", "accuracy: 0.93\n"),
    ],
)
def test_news_inside_a_record_shows(usual, odd):
    assert odd in fold(usual * 50 + odd + usual, strict=True).shown


def test_printed_tracebacks_heed_the_setting():
    text = (
        "Traceback (most recent call last):\n"
        + frames(30, "/env/site-packages/x/")
        + "ValueError: no\n"
    )
    assert fold(text, tracebacks=False).shown == text


def test_a_table_after_a_log_line_is_not_its_continuation():
    table = "   a  b\n0  1  2\n"
    assert fold(("INFO:db:query done\n" + table) * 9, strict=True).shown == table * 9


@pytest.mark.parametrize(
    "folder", ["/env/lib/python3.11/site-packages/keras/", "C:\\env\\Lib\\site-packages\\keras\\"]
)
@pytest.mark.parametrize("prefix", ["", "[rank1]: "])
def test_library_frames_of_a_long_traceback_become_one_line(folder, prefix):
    text = (
        "Traceback (most recent call last):\n"
        + frames(1, "/home/me/")
        + frames(30, folder)
        + "ValueError: no\n"
    )
    folded = fold(prefix + line for line in text.splitlines())
    expected = [*text.splitlines()[:3], "  ⋮ 29 frames in keras", *text.splitlines()[-3:]]
    assert folded.shown.splitlines() == [prefix + line for line in expected]


@pytest.mark.parametrize(
    ("count", "folder"), [(15, "/usr/lib/python3.11/json/"), (40, "/home/me/project/")]
)
def test_short_tracebacks_and_the_users_own_frames_stay(count, folder):
    text = "Traceback (most recent call last):\n" + frames(count, folder) + "ValueError: no\n"
    assert fold(text).shown == text


def test_a_traceback_that_never_ends_is_still_shown():
    text = "Traceback (most recent call last):\n" + frames(2, "/x/") + "  File"
    assert fold(text).shown == text


def test_nested_bars_end_before_the_text_that_follows_them():
    bars = "\r 0%| | 0/2\n\r 0%| | 0/9\x1b[A\r100%|#| 2/2\n"
    seen = fold_writes([(1, bars), (0, "done\n")]).seen
    assert seen[-3:] == ["100%|#| 2/2", " 0%| | 0/9", "done"]


def test_no_frame_of_three_nested_bars_stays_on_a_live_screen():
    writes = ["\ra 0%| | 0/2", "\n\rb 0%| | 0/2", "\x1b[A", "\n\n\rc 0%| | 0/9", "\x1b[A\x1b[A"]
    writes += "\n\n\r           \x1b[A\x1b[A", "\n\r           \x1b[A", "\ra 100%|#| 2/2\n"
    seen = fold_live([(1, text) for text in writes]).seen
    assert [line.strip() for line in seen] == ["a 100%|#| 2/2"]
