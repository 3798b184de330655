"""The ways in which tools like this one have failed."""

import re

import pytest


def test_different_numbers_are_not_repeats(kernel):
    result = kernel.check("for n in (3, 14, 159, 2653, 58, 97, 9, 323, 84, 62): print(n)")
    assert result.kinds == ["stdout"]
    assert result.stream().split() == "3 14 159 2653 58 97 9 323 84 62".split()


def test_a_handler_made_before_loading_is_folded(new_kernel, stack):
    kernel = new_kernel(stack, load=False)
    kernel.check(
        "import logging; log = logging.getLogger('early'); log.addHandler(logging.StreamHandler()); log.setLevel('INFO')"
    )
    kernel.check("%load_ext nbquiet")
    assert (
        "4,995 ×  info  read block 4996"
        in kernel.check("for i in range(5000): log.info('read block %d', i)").visible
    )
    assert kernel.text("stderr") == "".join(f"read block {i}\n" for i in range(5000))


def test_the_streams_behave_as_the_stock_ones(kernel, stock_kernel):
    code = """import sys
for s in (sys.stdout, sys.stderr):
    print(s.encoding, s.isatty(), s.closed, s.writable(), s.write("xyz\\n"), s.writelines(["a\\n"]), s.write(""), type(s))
    try: s.write(b"bytes")
    except TypeError as error: print(error)"""
    ours, stock = kernel.check(code), stock_kernel.check(code)
    assert (ours.stream(), ours.stream("stderr")) == (stock.stream(), stock.stream("stderr"))
    assert "must be str" in ours.stream()


def test_an_exception_is_not_swallowed(kernel):
    for magic, count in (("", 299), ("%%quiet\n", 300)):
        result = kernel.run(
            magic + "for i in range(300): print('INFO warming cache', i)\n{}['missing']"
        )
        assert result.status == "error"
        assert "KeyError: 'missing'" in result.traceback
        assert result.snapshots[-1].startswith(f"▾ {count} lines folded")
        assert "running" not in result.snapshots[-1]


def test_nested_captures_get_raw_text(kernel):
    code = """import contextlib, io
with contextlib.redirect_stdout(io.StringIO()) as box:
    for i in range(2000): print("row", i)
print(box.getvalue().count("\\n"))"""
    assert kernel.check(code).visible == "2000\n"
    assert kernel.check("%%capture caught\nfor i in range(2000): print('row', i)").outputs == []
    assert kernel.value("caught.stdout.count('row')") == 2000
    assert "1,995 ×" in kernel.check("for i in range(2000): print('row', i)").visible


@pytest.mark.posix
def test_native_code_does_not_hang(kernel):
    code = "import os, time\nfor i in range(3000): os.write(2, b'W native.cc:41] slow path taken\\n')\ntime.sleep(0.5)\nprint('returned')"
    result = kernel.check(code)
    assert "2,999 ×" in result.visible
    assert result.stream() == "returned\n"


@pytest.mark.posix
def test_a_forked_childs_last_words_arrive(kernel):
    code = """import multiprocessing
def job():
    for i in range(500): print("child step", i)
    print("child result 42", end="", flush=True)
child = multiprocessing.get_context("fork").Process(target=job)
child.start(); child.join()"""
    result = kernel.check(code)
    assert "child result 42" in result.stream()
    assert "495 ×  child step 496" in result.visible


def test_a_fast_bar_moves_but_is_thinned(kernel):
    code = """import sys, time
for i in range(1, 5001):
    frame = f"{i}/5000 - loss: {1 / i:.5f}"
    sys.stdout.write("\\b" * len(frame) + "\\r" + frame); sys.stdout.flush()
    if i == 3000: time.sleep(0.6)
print("\\nfit finished")"""
    result = kernel.check(code)
    assert result.visible == "5000/5000 - loss: 0.00020\nfit finished\n"
    assert "3000/5000" in result.stream()
    assert len(result.messages) < 500
    assert kernel.text().count("\r") == 5000


def test_the_counter_moves_and_the_end_shows(kernel):
    code = """import time
for i in range(200_000):
    print(f"fetched chunk {i} of 200000")
    if i % 50_000 == 49_999: time.sleep(0.4)
print("checksum OK")"""
    result = kernel.check(code)
    assert len({snapshot.split()[1] for snapshot in result.snapshots}) >= 3
    assert result.visible.endswith("checksum OK\n")


def test_scores_show_between_spam(kernel):
    code = """for fold in range(5):
    for _ in range(100): print("[Booster] [Warning] nothing left to split")
    print(f"fold {fold} auc {0.81 + fold / 100:.2f}")"""
    result = kernel.check(code)
    assert re.findall(r"auc (\S+)", result.stream()) == ["0.81", "0.82", "0.83", "0.84", "0.85"]
    assert "499 ×" in result.visible


def test_a_harmless_repeat_turns_harmful(kernel):
    code = """for step in range(5000): print(f"step {step} loss {float('nan') if step in (3000, 3001) else 2.0 ** (step / 50)}")"""
    result = kernel.check(code)
    assert "step 3000 loss nan" in result.stream()
    assert f"step 4999 loss {2.0 ** (4999 / 50)}" in result.visible
    assert kernel.value("[group.count for group in __import__('nbquiet').last().groups]") == [5000]


def test_a_short_log_is_untouched(kernel):
    code = """import logging
log = logging.Logger("mine"); handler = logging.StreamHandler(); log.addHandler(handler)
handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
for epoch in range(20): log.info("epoch %d val_acc %.3f", epoch, 0.7 + epoch / 100)"""
    result = kernel.check(code)
    assert {message["msg_type"] for message in result.messages} == {"stream"}
    assert result.stream("stderr").count("val_acc") == 20
