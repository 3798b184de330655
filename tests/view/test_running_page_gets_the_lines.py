"""What a running cell pushes to its page."""

import json
import random
import re

import pytest
from drivers.core import start
from drivers.page import index_in, lines_in
from drivers.saving import all_held

from nbquiet.core.rules import Rule
from nbquiet.view.html import running_bundle
from nbquiet.view.live_push import LivePush


def pushes(batches, **rules):
    """A batch of lines comes every five seconds."""
    folded = start(**rules)
    feed = LivePush(folded.recording)
    for turn, lines in enumerate(batches):
        folded.put((0, "".join(f"{line}\n" for line in lines)))
        folded.draw(turn * 5)
        yield feed.push(folded.recording.summary(running=True), turn * 5)


def training(turns, size):
    rng = random.Random(0)
    return [
        [
            f"step {step} loss {rng.random():.4f} accuracy {rng.random():.4f} lr 0.001"
            for step in range(turn * size, (turn + 1) * size)
        ]
        for turn in range(turns)
    ]


@pytest.mark.slow
def test_at_200_lines_a_second_every_update_completes_the_log_for_under_20_mb_an_hour():
    batches, page, size = training(120, 1000), {}, 0
    for turn, fields in enumerate(pushes(batches), 1):
        page |= lines_in(fields)
        size += len(json.dumps(fields))
        assert len(page) == turn * 1000 == index_in(fields)["lines"]
    assert list(page.values()) == [line for batch in batches for line in batch]
    assert size * 6 < 12_000_000  # ten minutes; the snapshots take the rest


def test_past_the_rate_the_page_has_the_start_and_the_newest_lines():
    batches, page = training(6, 100_000), {}
    for fields in pushes(batches):
        page |= lines_in(fields)
    written = [line for batch in batches for line in batch]
    assert all(written[number] == line for number, line in page.items())
    assert {*range(1000), *range(599_900, 600_000)} <= page.keys()
    assert len(page) < 100_000
    assert index_in(fields)["lines"] == 600_000


def test_a_muted_line_is_pushed_empty():
    batches = [[f"key {i} {'secret' if i % 2 else 'plain'}" for i in range(300)]] * 3
    page = {}
    for fields in pushes(batches, mute=(Rule("secret"),)):
        page |= lines_in(fields)
    assert (page[898], set(list(page.values())[1::2])) == ("key 298 plain", {""})


def test_erased_text_is_never_pushed_again():
    folded = start()
    feed = LivePush(folded.recording)
    folded.put((0, "token hunter2\n" + "".join(f"loss {i}.5 of swordfish\n" for i in range(300))))
    folded.recording.clear()
    folded.put((0, "".join(f"secret {i}\rloss {i}.25 of all\n" for i in range(300))))
    folded.draw()
    summary = folded.recording.summary(running=True)
    blocks = feed.push(summary, 0)
    assert lines_in(blocks) == {301 + i: f"loss {i}.25 of all" for i in range(300)}
    held = all_held([{"data": running_bundle(summary, blocks)}])
    assert not re.search(r"hunter2|swordfish|secret|\d\.5\b(?![ ;])", held)
