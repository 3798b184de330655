"""A figure's caption is what its turn of the loop printed or displayed, and never another turn's."""

import random
import re

import pytest
from drivers.core import SUMMARY, figure, fold_live, fold_writes, start, word

from nbquiet.core.commands import Output
from nbquiet.packed_log.blocks import unpack
from nbquiet.packed_log.records import records_in
from nbquiet.run import index_of
from nbquiet.view.log_pages import LogPages

BEFORE = ["Figure {}", "image {}.png of 300", "{}", "Predicted: {}, true: cat", "[{}] lr=0.01"]
AFTER = ["score of {} = 0.31", "^ that was {}", "saved plots/{}.svg"]
TITLES = [[], ["Loaded 300 images from the disk"], ["=" * 30, "Results:", "=" * 30], ["", ""]]


def printed(text):
    return [(0, f"{text}\n")]


def markdown(text):
    return [Output("display_data", {"data": {"text/markdown": f"**{text}**", "text/plain": "<>"}})]


def between_rules(text):
    return printed(f"{'=' * 30}\n{text}\n{'=' * 30}")


def with_blank(text):
    return printed(f"{text}\n")


def two_lines(text):
    return printed(f"{text}\n  shape (3, 4)")


def loop(rng, count, site):
    """The writes, and each figure's name, which is a word of its caption and of no other's."""
    sides = rng.choice([{"before"}, {"after"}, {"before", "after"}])
    styles = [rng.choice([printed, markdown, between_rules, with_blank, two_lines]) for _ in "ab"]
    before, after = rng.choice(BEFORE), rng.choice(AFTER)
    name_of = rng.choice([word, str])
    names = [name_of(7000 + number) for number in range(count)]
    writes = [write for line in rng.choice(TITLES) for write in printed(line)]
    for name in names:
        writes += styles[0](before.format(name)) if "before" in sides else []
        writes += [(1, "UserWarning: a glyph is missing\n")] * (
            name == names[0] and rng.random() < 0.3
        )
        writes.append(figure(f"<{name}>", site=site))
        writes += styles[1](after.format(name)) if "after" in sides else []
    return writes + printed("All done") * rng.randrange(2), names


def names_in(lines, names):
    return set(re.findall(r"[a-z]+|\d+", " ".join(lines))) & set(names)


def saved_captions(folded):
    """Each figure's lines, as a page finds them in the notebook."""
    blocks = list(unpack("".join(x.text for own in folded.saved.carriers for x in own)))
    lines = [line.decode() for block in blocks if block.kind == "lines" for line in block.lines]
    records = [x for block in blocks if block.kind == "records" for x in records_in(block.lines)]
    labels, at = next(block.labels for block in blocks if block.kind == "captions"), 0
    for step, before, after in zip(labels[::3], labels[1::3], labels[2::3], strict=True):
        line = records[at := at + step]["line"]
        yield lines[line - before : line + after]


@pytest.mark.parametrize("seed", range(120))
def test_each_figure_is_found_by_its_own_text_and_by_no_others(seed):
    rng = random.Random(seed)
    writes, names = loop(rng, 40, site=rng.choice([None, 1]))
    folded = fold_writes(writes, max_outputs=20)
    served = [each["caption"] for each in LogPages(index_of(folded.run)).figures()]
    for captions in (saved_captions(folded), served):
        assert [names_in(lines, names) for lines in captions] == [{name} for name in names]


@pytest.mark.parametrize("seed", range(60))
def test_the_cell_shows_the_captions_of_the_figures_that_it_shows(seed):
    rng = random.Random(seed)
    writes, names = loop(rng, 60, site=1)
    seen = rng.choice([fold_writes, fold_live])(writes, max_outputs=20).seen
    shown = {*names[:3], names[-1]}
    assert {line[1:-1] for line in seen if line[1:-1] in names} == shown
    if "<>" not in seen:  # This is all that a Markdown display says as text.
        assert names_in([line for line in seen if line[:1] != "<"], names) == shown


@pytest.mark.parametrize("seed", range(30))
def test_in_a_cell_that_folds_forward_the_latest_figure_always_has_its_own_caption(seed):
    writes, names = loop(random.Random(seed), 60, site=1)
    folded = start(max_outputs=20)
    for tick, write in enumerate(writes):
        folded.put(write)
        folded.draw(tick, may_redraw=None)
        if "⋮ The latest figure:" in (seen := folded.seen):
            slots = seen[seen.index("⋮ The latest figure:") :]
            last = next(at for at, line in enumerate(slots) if line[1:-1] in names)
            assert names_in(slots[: last + 1], names) == {slots[last][1:-1]}
    seen = folded.finish(len(writes), may_redraw=None).seen
    slots = seen[seen.index("⋮ The latest figure:") : seen.index(f"<{names[-1]}>")]
    assert names_in(slots, names) == {names[-1]}


def captions_of(writes):
    folded = fold_writes(writes, max_outputs=5)
    return [each["caption"] for each in LogPages(index_of(folded.run)).figures()]


def test_two_loops_may_have_their_captions_on_different_sides():
    first = [x for i in range(9) for x in (figure("a", site=1), *printed(f"that was {i}"))]
    second = [x for i in range(9) for x in (*printed(f"next is {i}"), figure("b", site=2))]
    bare = [figure("c", site=3)] * 9
    assert captions_of([*first, *second, *bare, *printed("The sum:"), figure("d", site=4)]) == [
        *([f"that was {i}"] for i in range(9)),
        *([f"next is {i}"] for i in range(9)),
        *[[]] * 9,
        ["The sum:"],
    ]


@pytest.mark.parametrize("step", [1, -1])
def test_a_turn_may_have_two_figures_that_each_have_a_caption(step):
    writes = [
        write
        for i in range(30)
        for name in ("input", "mask")
        for write in [*printed(f"{name} {i}"), figure(name, site=name)][::step]
    ]
    assert captions_of(writes) == [[f"{name} {i}"] for i in range(30) for name in ("input", "mask")]


def test_a_line_that_only_some_turns_have_stays_in_its_turn():
    writes, expected = [], []
    for i in range(50):
        above, below = [f"image {i}"] + ["blurred"] * (i % 7 == 3), ["WRONG"] * (i % 5 == 2)
        writes += (
            [(0, f"{x}\n") for x in above] + [figure("a", site=1)] + [(0, f"{x}\n") for x in below]
        )
        expected.append(above + below)
    assert captions_of(writes) == expected


def test_an_outer_loops_title_goes_with_the_figure_below_it():
    writes = []
    for i in range(30):
        writes += printed(f"Class {word(i)}") * (i % 6 == 0) + printed(f"sample {i}")
        writes.append(figure("a", site=1))
    assert captions_of(writes)[11:13] == [["sample 11"], [f"Class {word(12)}", "sample 12"]]


def test_captions_that_share_no_word_share_one_row():
    writes = [x for i in range(60) for x in (*printed(word(i)), figure("a", site=1))]
    assert [row.count for row in fold_writes(writes, max_outputs=20).model.rows] == [56]


def test_in_a_file_a_figure_above_the_loop_is_not_taken_for_its_first():
    loop = [x for i in range(9) for x in (*printed(f"image {i}"), figure("b"))]
    assert captions_of([*printed("Overview:"), figure("a"), *loop]) == [
        ["Overview:"],
        *([f"image {i}"] for i in range(9)),
    ]


@pytest.mark.parametrize("fold", [fold_writes, fold_live])
def test_a_script_stays_with_the_element_that_it_draws_into(fold):
    writes = []
    for i in range(150):
        element = {"text/html": f"<div id='chart-{i}'></div>", "text/plain": f"element {i}"}
        script = {"application/javascript": f"draw('chart-{i}')", "text/plain": f"script {i}"}
        writes += [*printed(f"chart {i}"), Output("display_data", {"data": element}, site=1)]
        writes.append(Output("display_data", {"data": script}, site=1, repeatable=False))
    seen = [line for line in fold(writes).seen if line != SUMMARY]
    assert seen[-3:] == ["chart 149", "element 149", "script 149"]
    for at, line in enumerate(seen):
        if line.startswith("script"):
            assert seen[at - 2 : at] == [line.replace("script", x) for x in ("chart", "element")]
