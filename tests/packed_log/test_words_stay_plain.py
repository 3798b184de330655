"""A block gives back every line exactly, and holds every word in the clear."""

import random
import re
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbquiet.journal.format import JournalError
from nbquiet.packed_log.blocks import Block, pack, unpack
from nbquiet.text.shortening import clip
from nbquiet.text.terminal import decode, encode
from nbquiet.view.escaping import list_html, list_in, with_words

PIECES = st.sampled_from(
    [*"ab0179 .-:/%`~^|\t\r\b\x00\u2028é終\ud800<>&;", "</script>", "<!--", "-->", "\x1b[31m", "&amp;", "&lt", "%s"]
)  # fmt: skip
LINES = st.lists(PIECES, max_size=12).map("".join)


@given(st.lists(LINES, max_size=8), st.integers(0, 99))
def test_any_lines_come_back_and_cannot_end_a_script(forms, seed):
    rng = random.Random(seed)
    lines = [
        encode(re.sub(r"\d", lambda _: str(rng.randrange(10 ** rng.randrange(1, 6))), rng.choice(forms)))
        for _ in range(rng.randrange(300) if forms else 0)
    ]  # fmt: skip
    block = Block(
        "lines", lines, {"first": seed}, array("I", rng.choices([0, 9, 70_000], k=len(lines)))
    )
    text = pack(block)
    assert list(unpack(text + text)) == [block, block]
    assert not re.search("(?i)</?script|[\r\u2028\ud800]", text)


@given(LINES)
def test_a_plain_list_gives_a_line_back_and_keeps_it_text(line):
    markup, words = with_words(list_html(lines := [encode(line), b"", encode(line)], ""))
    assert list_in(markup + words) == lines
    own = r'<i class="nbq-word" title="\d+">…</i>|</?s\b[^<>]*>|</?div[^<>]*>|<![\d;m]*>'
    assert not re.search(r"<[a-z/!]|[\r\0\ud800]", re.sub(own, " ", markup))
    assert len(re.findall("(?i)</?script", words)) in (0, 4)


@pytest.mark.parametrize(
    "word",
    [
        "ghp_{0}aB3{0}", "user{0}@example.com", "10.0.{1}.7", "10.0.0.7:{0}", "4111111111{0:06}",
        "555-010-{0:04}", "550e8400-{0:04}-41d4", "https://a.example/?id={0}", "pin={2}", "sk-{0}",
        "{0:04}", "pin={0}", "+4470090{0:04}", "19{1}-03-12",
    ],
)  # fmt: skip
def test_whatever_could_be_a_key_or_an_address_is_stored_whole(word):
    words = [word.format(i * 7919 % 10_000, i % 250, 4821 + i % 3) for i in range(1000)]
    text = pack(Block("lines", [f"step {i} {each} ok".encode() for i, each in enumerate(words)]))
    assert [each for each in words if each not in text] == []
    assert "step 500 " not in text


def test_a_log_of_numbers_is_far_smaller_and_a_constant_stays_in_its_line():
    rng = random.Random(0)
    lines = [f"2026-01-02 10:{i // 60 % 60:02}:{i % 60:02} step {i}/9000 loss:{rng.random():.4f} {i % 19}ms/step seed 31337".encode() for i in range(9000)]  # fmt: skip
    text = pack(Block("lines", lines))
    assert len(text) < len(b"".join(lines)) / 15
    assert "/9000 " in text and "seed 31337" in text


@pytest.mark.parametrize("new", ["", "x", "***/", "<a much longer word>", "~", "%s"])
def test_an_edit_to_a_word_reaches_every_line(new):
    lines = [f"step {i} key hunter2" for i in range(500)]
    (block,) = unpack(pack(Block("lines", list(map(encode, lines)))).replace("hunter2", new))
    assert list(map(decode, block.lines)) == [line.replace("hunter2", new) for line in lines]


def test_a_block_that_lost_a_line_or_is_newer_is_refused_by_cause():
    text = pack(Block("lines", [f"id a{i}b".encode() for i in range(999)]))
    with pytest.raises(JournalError, match="taken out"):
        list(unpack(re.sub(r"\|.*\n", "", text, count=1)))
    with pytest.raises(JournalError, match="newer nbquiet"):
        list(unpack(text.replace("@ 3 ", "@ 4 ")))


@given(st.lists(st.text("ab1-", min_size=1, max_size=60), min_size=1), st.integers(10, 200))
def test_a_clipped_line_has_only_whole_words(words, width):
    clipped = clip(" ".join(words), width)
    assert len(clipped) <= width
    assert set(clipped.split()) <= {*words, "…"}
