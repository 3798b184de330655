"""What a running cell pushes to its page."""

import json
import random

from drivers.core import start
from drivers.page import lines_in, unpacked
from hypothesis import given
from hypothesis import strategies as st

from nbquiet.core.rules import Rule
from nbquiet.journal import packed
from nbquiet.view.feed import Feed
from nbquiet.view.summary import summarize


def pushes(batches, **rules):
    """A batch of lines comes every five seconds."""
    folded = start(**rules)
    feed = Feed(folded.recording)
    for turn, lines in enumerate(batches):
        folded.put((0, "".join(f"{line}\n" for line in lines)))
        folded.draw(turn * 5)
        yield feed.push(summarize(folded.recording, running=True), turn * 5)


def training(turns, size):
    rng = random.Random(0)
    return [
        [
            f"step {step} loss {rng.random():.4f} accuracy {rng.random():.4f} lr 0.001"
            for step in range(turn * size, (turn + 1) * size)
        ]
        for turn in range(turns)
    ]


def test_at_200_lines_a_second_every_update_completes_the_log_for_under_20_mb_an_hour():
    batches, page, size = training(120, 1000), {}, 0
    for turn, fields in enumerate(pushes(batches), 1):
        page |= lines_in(fields)
        size += len(json.dumps(fields))
        assert len(page) == turn * 1000 == unpacked(fields["index"])["lines"]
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
    assert unpacked(fields["index"])["lines"] == 600_000


def test_a_muted_line_is_pushed_empty():
    batches = [[f"key {i} {'secret' if i % 2 else 'plain'}" for i in range(300)]] * 3
    page = {}
    for fields in pushes(batches, mute=(Rule("secret"),)):
        page |= lines_in(fields)
    assert (page[898], set(list(page.values())[1::2])) == ("key 298 plain", {""})


@given(
    st.lists(st.from_regex(rb"(a[0-9]{1,3}|[0-9]\.[0-9]\xff|\r|)", fullmatch=True)),
    st.integers(1, 9),
)
def test_packing_gives_back_every_digit(lines, repeats):
    text = b"".join((line + b"\n") * (repeats if repeats < 8 else 9000) for line in lines[:9])
    log = packed.pack(packed.PackedLog({"unended": []}, packed.label_array(b""), text))
    assert packed.unpack(log).text == text
