"""The helpers that take many lines or labels at once give what a plain loop would."""

import random
from collections import Counter

import pytest

from nbquiet.core.line_labels import count_each, places_of, translated
from nbquiet.text.lines.whole_texts import cycled, may_have_longer_line, repeated_block


def runs_and_turns(rng, items):
    """Long runs and regular turns, of which some are disturbed."""
    made = []
    for _ in range(rng.randint(1, 3)):
        made += rng.choices(items, k=rng.choice([1, 1, 2, 5, 30])) * rng.choice([1, 40, 700])
    if rng.random() < 0.3:
        made[rng.randrange(len(made))] = rng.choice(items)
    return made[: len(made) - rng.randrange(2)] or made


@pytest.mark.parametrize("seed", range(4))
def test_labels_are_counted_placed_and_translated(seed):
    rng, signs = random.Random(seed), "!A\x81\u0121\ud801\U00010001"
    table = {ord(sign): rng.choice([None, "x", 0x1001]) for sign in signs[1:]}
    for _ in range(25):
        labels = "".join(runs_and_turns(rng, signs))
        assert count_each(labels) == Counter(labels)
        assert translated(labels, table) == labels.translate(table)
        for label in set(labels):
            places = [at for at, each in enumerate(labels) if each == label]
            assert list(places_of(label, labels)) == places


@pytest.mark.parametrize("seed", range(4))
def test_a_block_is_found_only_if_it_makes_the_whole_text(seed):
    rng, found = random.Random(seed), 0
    for _ in range(50):
        lines = runs_and_turns(rng, [b"", b"a", b"ab", b"step", b"x" * 60, b"y" * 101])
        if block := repeated_block(text := b"\n".join(lines)):
            assert cycled(block, len(lines)) == lines
            found += 1
        assert may_have_longer_line(text, 100) or max(map(len, lines)) <= 100
    assert found
    assert not may_have_longer_line(b"a short line\n" * 500, 100)
