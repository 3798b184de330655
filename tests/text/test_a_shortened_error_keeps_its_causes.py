"""A long message loses its frames, and never the lines that say what went wrong."""

import pytest
from drivers.core import fold, on_screen, rows

from nbquiet.text.tracebacks import shortened

JVM = [f"\tat org.example.Stage{i}.run(Stage.java:{i})" for i in range(40)]
PYTHON = [x for i in range(20) for x in (f'  File "worker.py", line {i}, in step', "    step()")]
MESSAGES = {
    "a JVM": (JVM, ["Caused by: java.io.IOException: no space", "on the device /data"]),
    "a suppressed one": (JVM, ["\tSuppressed: org.example.Closed"]),
    ".NET": (JVM, [" ---> System.Net.Sockets.SocketException (111): refused"]),
    "a worker": (PYTHON, ["KeyError: 'label'"]),
    "a class of any name": (PYTHON, ["django.db.models.DoesNotExist: no such user"]),
    "a rank": (PYTHON, ["[rank3]: RuntimeError: CUDA is out of memory"]),
    "colours": (PYTHON, ["\x1b[31mValueError\x1b[0m: negative size"]),
}


@pytest.mark.parametrize(("frames", "cause"), MESSAGES.values(), ids=MESSAGES)
def test_a_cause_in_mid_message_stays(frames, cause):
    message = "\n".join(["BridgeError: the call failed", *frames, *cause, *frames])
    (short,) = shortened([message])
    assert "\n".join(cause) in short
    assert rows(short) <= 14 + len(cause)


def test_a_cause_that_repeats_is_kept_once():
    attempts = [x for i in range(500) for x in (f"Caused by: attempt {i} timed out", *JVM[:3])]
    (short,) = shortened(["\n".join(["BridgeError: gave up", *JVM, *attempts, *JVM])])
    assert on_screen(short).count("Caused by") == 1


def test_a_logged_error_keeps_its_cause():
    record = ["WARNING:spark:the task failed", *JVM, "\tCaused by: java.io.IOException: full", *JVM]
    folded = fold([*(f"INFO:spark:task {i} done" for i in range(300)), *record, "end"])
    assert "IOException: full" in folded.shown
    assert rows(folded.shown) < 20
