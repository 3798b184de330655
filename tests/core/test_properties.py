"""What holds for any text."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest
from drivers.core import distinct_line, fold_writes, word
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_output

from nbquiet.cli.cleaning import Placement, fold_outputs
from nbquiet.cli.restoring import original_outputs
from nbquiet.folding import block, bulk, cache
from nbquiet.folding.labels import HIDDEN, STREAMS
from nbquiet.folding.policy import Rules
from nbquiet.run import contents_of
from nbquiet.view.html import summary_bundle

PIECES = [
    "\n",
    "\n",
    "\r",
    "\r\n",
    "\b",
    "\x00",
    "\ud800",
    "\udfff",
    "\x1b[A",
    "\x1b[31m",
    "  ",
    "INFO:a:",
    "{",
    "nan",
    "7",
    "é",
    "0x1f",
    "\x03",
    "#",
    "*",
]
PIECES += [
    "Traceback (most recent call last):\n",
    '  File "a", line 1\n',
    "a.py:1: UserWarning: ",
    "----\n",
    "50%|#|",
]
texts = st.lists(st.one_of(st.sampled_from(PIECES), st.text(max_size=4)), max_size=40).map("".join)

RECORDS = [
    "step {n} loss {x}", "step {n} loss nan", "{n}", "-{n}", "", "-----", "{n}  {x}  {n}", "id  a  b", "  indented {n}",
    "INFO:tensorflow:saved {n}", "INFO:app:opened {w}", "INFO:app:config {{", "}}", "WARNING:app:", "WARNING:app:slow {n}",
    "layer {w} has {n} weights", "object at {h}", "a.py:{n}: UserWarning: careful\n  warn()", "{d}", "ERROR {d}", "line {n}\r",
    "\r{n}%|#| {n}/9 [1it/s]", 'Traceback (most recent call last):\n  File "a", line {n}\nKeyError: {n}', "Instructions for updating:",
    "  inflating: {w}", "шаг {n}", "task {w} failed", "commit {s} ok", "dump {{", "{s}",
]  # fmt: skip


def made_up_writes(seed):
    """Floods of a few records, broken by others, on both streams."""
    rng, writes = random.Random(seed), []
    for _ in range(12):
        usual, stream, text = rng.sample(RECORDS, rng.randint(1, 4)), int(rng.random() < 0.2), ""
        for _ in range(rng.choice([3, 40, 400])):
            record = rng.choice(RECORDS if rng.random() < 0.02 else usual)
            values = {
                "n": rng.randrange(10 ** rng.randint(1, 4)),
                "x": rng.random(),
                "h": hex(rng.getrandbits(32)),
                "s": f"{rng.getrandbits(64):x}",
            }
            text += (
                record.format(
                    w=word(rng.randrange(9)), d=distinct_line(rng.randrange(300)), **values
                )
                + "\n"
            )
        writes.append((stream, text))
    rules = {"strict": rng.random() < 0.5, "plain_lines": 50, "max_lines": rng.choice([60, 2000])}
    if rng.random() < 0.3:
        rules |= {"keep": (re.compile("77"),), "mute": (re.compile("33"),)}
    return writes, rules


def labels_of(folded):
    reader = contents_of(folded.run).reader
    return list(reader.labels_at(list(range(reader.line_count))))


def outcome(folded):
    model = folded.model
    model.run_id = model.command = ""
    return folded.recording.folder.screen.output, labels_of(folded), folded.groups, model


@given(st.lists(st.tuples(st.integers(0, 1), texts), max_size=6), st.integers(1, 9))
def test_the_journal_returns_any_text_exactly(writes, repeats):
    writes *= repeats
    folded = fold_writes(writes, strict=True)
    assert folded.run.text() == "".join(text for _, text in writes)
    lines = Counter()
    for stream, name in enumerate(("stdout", "stderr")):
        written = "".join(text for own, text in writes if own == stream)
        assert folded.run.text(name) == written
        lines.update(written.removesuffix("\n").split("\n") if written else [])
    assert Counter(folded.run.lines()) == lines
    assert Counter(line for group in folded.run.groups for line in group.lines()) == lines
    assert "".join(summary_bundle(folded.model).values()).encode()


@pytest.mark.parametrize("seed", range(25))
def test_shown_and_hidden_lines_add_up(seed):
    writes, rules = made_up_writes(seed)
    folded = fold_writes([(stream, text.replace("\r", "")) for stream, text in writes], **rules)
    lines, labels = list(folded.run.lines()), labels_of(folded)
    shown = [line for line in folded.shown.split("\n")[:-1] if not line.startswith("⋮")]
    assert shown == [line for line, label in zip(lines, labels, strict=True) if not label & HIDDEN]
    assert len(shown) + folded.hidden == len(lines)


@pytest.mark.parametrize("seed", range(25))
def test_cutting_the_writes_differently_changes_nothing(seed):
    writes, rules = made_up_writes(seed)
    rng, cut = random.Random(seed), []
    for stream, text in writes:
        while text:
            size = rng.choice([1, 2, 30, 900])
            cut.append((stream, text[:size]))
            text = text[size:]
    assert outcome(fold_writes(cut, **rules)) == outcome(fold_writes(writes, **rules))


@pytest.mark.parametrize("seed", range(200, 240))
def test_any_cell_survives_clean_and_restore(seed):
    writes, rules = made_up_writes(seed)
    revealed = "line\n" * 30 + "WARNING:a:bad:\n  no alpha\nWARNING:a:bad:\n  no beta\n"
    rng, outputs = random.Random(seed), []
    for stream, text in [(0, revealed), *writes, (0, "step\n" * 400)]:
        cut = rng.randrange(len(text)) if outputs else len(text)
        data = rng.choice([{"image/png": "AAAA"}, {"text/plain": "a\nb"}])
        outputs += [
            new_output("stream", name=STREAMS[stream], text=text[:cut]),
            new_output("display_data", data),
        ]
        outputs.append(new_output("stream", name=STREAMS[stream], text=text[cut:]))
    folded = fold_outputs(
        outputs, Rules(strict=rules["strict"]), lambda *_: Placement("", "", True)
    )
    assert original_outputs(Path(), {"outputs": folded}) == outputs


@pytest.mark.parametrize("seed", range(100, 160))
def test_the_fast_path_decides_exactly_as_the_careful_one(seed, monkeypatch):
    if seed % 3 == 0:
        monkeypatch.setattr(cache, "_MOST_LINES", 40)
    writes, rules = made_up_writes(seed)
    writes.append((0, "INFO:tensorflow:saved 1\n" * 50))
    calls, stock = [], bulk.fold_in_bulk
    monkeypatch.setattr(
        bulk, "fold_in_bulk", lambda *arguments: calls.append(1) or stock(*arguments)
    )
    with monkeypatch.context() as small_parts:
        small_parts.setattr(block, "_PART", [0, 300, 24_000, 5000][seed % 4])
        fast = outcome(fold_writes(writes, **rules))
    assert calls
    monkeypatch.setattr(bulk, "fold_in_bulk", lambda judge, lines, at: (at, at))
    assert fast == outcome(fold_writes(writes, **rules))
