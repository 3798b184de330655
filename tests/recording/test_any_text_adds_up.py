"""What holds for any text."""

import json
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from drivers.core import SUMMARY, figure, fold_live, fold_writes, notice, start
from drivers.logs import made_up_writes
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_output

from nbquiet.core.line_labels import HIDDEN, STREAMS
from nbquiet.core.rules import Rules
from nbquiet.core.summary import Whereabouts
from nbquiet.notebook.folded_cells import summaries_in
from nbquiet.notebook.refolding import fold_outputs
from nbquiet.run import index_of, summary_of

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


def labels_of(folded):
    index = index_of(folded.run)
    return list(index.labels_at(list(range(index.reader.line_count))))


def outcome(folded):
    model = replace(folded.model, run_id="").located(advice="")
    return folded.seen, labels_of(folded), folded.groups, model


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
    snapshot = folded.saved.bundle()
    assert json.loads(json.dumps(snapshot, ensure_ascii=False).encode()) == snapshot


@pytest.mark.parametrize("seed", range(25))
def test_shown_and_hidden_lines_add_up(seed):
    writes, rules = made_up_writes(seed)
    folded = fold_writes([(stream, text.replace("\r", "")) for stream, text in writes], **rules)
    lines, labels = list(folded.run.lines()), labels_of(folded)
    shown = [line for line in folded.seen if not line.startswith("⋮") and line != SUMMARY]
    assert shown == [line for line, label in zip(lines, labels, strict=True) if not label & HIDDEN]
    assert len(shown) + folded.hidden == len(lines)


@pytest.mark.parametrize("seed", range(10))
def test_a_stored_run_gives_its_summary_without_being_folded_again(seed):
    writes, rules = made_up_writes(seed)
    folded = fold_writes(writes, **rules)
    assert folded.model.rows or folded.model.outline
    assert repr(summary_of(folded.run)) == repr(replace(folded.model, whereabouts=Whereabouts()))


def with_outputs(writes, rng):
    outputs = [figure("a figure"), notice("a notice"), None, None, None]
    return [each for write in writes for each in (write, rng.choice(outputs)) if each]


def cut_up(writes, rng):
    for write in writes:
        if not isinstance(write, tuple):
            yield write
            continue
        stream, text = write
        while text:
            size = rng.choice([1, 2, 30, 900])
            yield stream, text[:size]
            text = text[size:]


@pytest.mark.parametrize("seed", range(30))
def test_the_final_layout_does_not_depend_on_how_writes_are_cut_or_timed(seed):
    writes, rules = made_up_writes(seed)
    rng, live, now = random.Random(seed), start(**rules), 0.0
    writes = with_outputs(writes, rng)
    eagerness = rng.choice([0.02, 0.3, 1])
    for write in cut_up(writes, rng):
        live.put(write)
        now += rng.choice([0, 0.001, 0.3])
        if rng.random() < eagerness:
            live.draw(now, lambda *_: rng.random() < 0.7)
            live.receive(live.recording.draw_unfinished(rng.randrange(2), force=rng.random() < 0.5))
    assert outcome(live.finish(now)) == outcome(fold_writes(writes, **rules))


@pytest.mark.parametrize("seed", range(300, 325))
def test_folding_forward_takes_nothing_back_and_keeps_to_the_ceiling(seed):
    writes, rules = made_up_writes(seed)
    writes = [(stream, text.replace("\r", "")) for stream, text in writes]
    folded = fold_live(list(cut_up(writes, random.Random(seed))), may_redraw=None, **rules)
    shown = [line for line in folded.seen if not line.startswith("⋮") and line != SUMMARY]
    labelled = zip(folded.run.lines(), labels_of(folded), strict=True)
    assert shown == [line for line, label in labelled if not label & HIDDEN]
    assert folded.redraws == 0
    assert len(shown) <= rules["max_lines"] * 1.1


@pytest.mark.parametrize("seed", range(210, 230))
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
    folded = fold_outputs(outputs, Rules(strict=rules["strict"]))
    (summary,) = summaries_in(Path(), {"outputs": folded})
    assert summary.restored() == (outputs, "")
