"""The router leads each output to its own cell, in order, and at a rate that a page can bear."""

import itertools
import random

import pytest
from drivers.frontend import FakeKernel

from nbquiet.kernel.any_thread.compat import Host

FLOOD = "".join(f"step {i}\n" for i in range(1000))


@pytest.fixture
def fake(tmp_path):
    return FakeKernel(journal_dir=str(tmp_path))


def kinds_sent(result):
    return [message["msg_type"] for message in result.messages]


def test_unflushed_text_waits_a_moment_and_flushed_text_does_not(fake):
    result = fake.begin()
    fake.write("one\n")
    assert result.stream() == ""
    fake.wait(0.2)
    assert result.stream() == "one\n"
    fake.write("two\n", flush=True)
    assert result.stream() == "one\ntwo\n"


def test_text_and_displays_keep_their_order(fake):
    result = fake.begin()
    fake.write("a\n")
    fake.display({"text/plain": "b"})
    fake.write("c\n", stream=1)
    fake.end()
    assert (result.kinds, result.visible) == (["stdout", "display_data", "stderr"], "a\nb\nc\n")


def test_a_cell_that_does_not_fold_gets_all_of_its_text(fake):
    result = fake.begin(folds=False)
    fake.write(FLOOD)
    fake.end()
    assert (result.kinds, result.stream()) == (["stdout"], FLOOD)


def test_late_text_goes_to_its_own_cell_and_ends_it_again(fake):
    first = fake.begin()
    fake.write(FLOOD)
    fake.end()
    second = fake.begin()
    fake.write(FLOOD, cell=first, writer=2)
    fake.write("mine\n")
    fake.end()
    fake.wait(0.3)
    assert "a thread is writing" in first.snapshots[-1]
    fake.wait(5)
    assert first.snapshots[-1].startswith("▾ 1,995 lines folded")
    assert first.snapshots[-1].partition("\n")[0].endswith("finished")
    assert second.visible == "mine\n"


def test_frames_that_come_too_fast_are_held_and_the_last_one_shows(fake):
    result = fake.begin()
    for frame in range(500):
        fake.send("clear_output", wait=True)
        fake.write(f"frame {frame}\n", flush=True)
    assert kinds_sent(result).count("clear_output") == 40
    fake.wait(0.2)
    assert result.visible == "frame 499\n"


def test_updates_that_come_too_fast_give_way_to_the_last(fake):
    result = fake.begin()
    fake.display({"text/plain": "0"}, "bar")
    for step in range(1, 500):
        fake.display({"text/plain": str(step)}, "bar", "update_display_data")
    fake.end()
    assert (kinds_sent(result).count("update_display_data"), result.visible) == (40, "499\n")


def test_a_reloaded_page_is_told_what_the_cell_holds(fake):
    result = fake.begin(Host.LAB)
    fake.write(FLOOD)
    for _ in range(8):
        fake.wait(0.25)
    (opened,) = (m["content"] for m in result.messages if m["msg_type"] == "comm_open")
    state = opened["data"]["state"]["nbquiet"]
    assert [each.get("text") for each in state["outputs"]] == ["step 0\nstep 1\n", *[None] * 3]
    assert (state["sent"], state["whole"]) == (4, True)


@pytest.mark.slow
def test_a_thread_that_trickles_for_an_hour_does_not_have_its_log_sent_each_time(fake):
    result, rng = fake.begin(Host.OTHER), random.Random(1)
    lines = (f"step {step} read {rng.getrandbits(20)}\n" for step in itertools.count())
    fake.write("".join(itertools.islice(lines, 20_000)))
    fake.end()
    assert result.wire_bytes > 60_000  # An ending has the whole log.
    for _ in range(1200):
        fake.write(next(lines))
        fake.wait(0.5)
        fake.wait(2.5)
    assert result.wire_bytes < 20_000_000  # This is any hour's budget.
