"""A screen appends while it can, redraws rarely, and folds forward where it must."""

import re

import pytest
from drivers.core import SUMMARY, distinct_line, figure, fold_live, fold_writes, start

from nbquiet.core.commands import DrawReason
from nbquiet.core.line_labels import HIDDEN
from nbquiet.core.rules import Rule
from nbquiet.run import index_of

STEPS = [(0, f"step {i}\n") for i in range(600)]


def in_sight(folded):
    """What the journal says is drawn."""
    folded.recording.seal()
    return [
        line.decode()
        for _, _, line in index_of(folded.run).select(lambda label: not label & HIDDEN)
    ]


def test_each_line_shows_as_it_comes_until_the_flood_is_proved():
    folded, heights = start(), []
    for write in STEPS:
        folded.put(write)
        folded.draw()
        heights.append(len(folded.seen))
    assert heights[:100] == list(range(1, 101))
    assert set(heights[112:]) == {3}
    assert folded.finish().redraws == 1
    assert folded.seen == ["step 0", "step 1", SUMMARY, "step 597", "step 598", "step 599"]


def test_a_flood_that_is_proved_in_its_first_batch_needs_no_redraw():
    folded = fold_live([(0, "".join(text for _, text in STEPS))] * 5 + [(0, "done\n")])
    assert (folded.redraws, folded.seen[-2:]) == (0, ["step 599", "done"])


def test_a_long_run_with_results_is_redrawn_only_to_save_a_screenful():
    writes = [(0, f"step {i}\n" if i % 20 else f"epoch {i} accuracy 0.{i}\n") for i in range(6000)]
    folded = fold_live(writes)
    assert folded.redraws <= 4
    assert folded.seen == fold_writes(writes).seen


def test_news_shows_at_once_in_a_flood():
    folded = start()
    for write in [*STEPS, (1, "WARNING:lib:careful\n"), *STEPS, (0, "a new message\n")]:
        folded.put(write)
        folded.draw()
        assert write in STEPS or folded.seen[-1] == write[1].strip()


def test_a_cell_that_is_left_alone_is_never_redrawn():
    lines = [distinct_line(i) for i in range(1500)]
    folded = fold_live([(0, f"{line}\n") for line in lines])
    assert (folded.redraws, folded.seen) == (0, lines)


def test_folding_forward_leaves_what_is_shown_and_puts_the_end_in_the_summary():
    writes = [*STEPS, (0, "done\n")]
    folded = fold_live(writes, may_redraw=None)
    ending = "step 597", "step 598", "step 599"
    assert folded.seen == [*(f"step {i}" for i in range(29)), SUMMARY, *ending, "done"]
    folded = fold_live([(0, f"{distinct_line(i)}\n") for i in range(60)] + writes, may_redraw=None)
    assert (folded.seen[-2:], folded.model.ending) == ([SUMMARY, "done"], ending)


def test_a_redraw_that_is_refused_is_made_once_there_is_room():
    folded = start()
    for write in STEPS:
        folded.put(write)
        folded.draw(0, lambda *_: False)
    assert (folded.redraws, folded.recording.status().is_waiting_for_time) == (0, True)
    folded.draw(5)
    assert folded.seen == ["step 0", "step 1", SUMMARY]


def test_an_output_that_cannot_be_repeated_is_sent_once():
    script = figure("a script", repeatable=False)
    folded = fold_live([script, *STEPS])
    assert (folded.redraws, folded.seen[0]) == (0, "a script")


@pytest.mark.parametrize("may_redraw", [None, lambda *_: True])
def test_the_journal_knows_what_is_drawn_at_every_moment(may_redraw):
    folded = start()
    for place, write in enumerate([*STEPS[:300], (0, "news\n"), *STEPS[300:]]):
        folded.put(write)
        folded.draw(0, may_redraw)
        if place % 13 == 0:
            assert in_sight(folded) == [line for line in folded.seen if line != SUMMARY]


def test_what_a_redraw_erases_is_in_the_journal_first():
    folded = start()
    for write in [figure("a plot"), *STEPS]:
        folded.put(write)
        folded.draw()
        if folded.redraws:
            break
    assert folded.run.text().endswith(write[1])
    assert [output["data"]["text/plain"] for output in index_of(folded.run).reader.outputs()] == [
        "a plot"
    ]


def test_the_users_clear_starts_a_new_layout():
    folded = start()
    for lines in (STEPS, STEPS[:60]):
        folded.recording.clear()
        folded.page = []
        for write in lines:
            folded.put(write)
        folded.draw()
    assert folded.finish().seen == [f"step {i}" for i in range(60)]
    assert len(in_sight(folded)) == 660


def test_in_a_flood_a_traceback_waits_to_be_known_but_not_for_ever():
    folded = start()
    for write in [*STEPS, (1, 'Traceback (most recent call last):\n  File "a", line 1\n')]:
        folded.put(write)
    folded.draw()
    folded.draw()
    assert folded.seen[-2:] == [SUMMARY, "step 599"]  # That is where it happened.
    folded.receive(folded.recording.draw(0, DrawReason.WAITED))
    assert folded.seen[-1] == '  File "a", line 1'


def test_what_the_user_cleared_neither_comes_back_nor_counts():
    folded, names = start(), "alpha beta gamma delta omega sigma".split()
    for text in (
        "loading layer kappa\nwait...",
        "".join(f"loading layer {names[i % 6]}\n" for i in range(300)),
    ):
        folded.put((0, text))
        folded.draw()
        assert ("wait..." in folded.shown, len(folded.model.rows)) == (False, int(len(text) > 99))
        folded.recording.clear()
        folded.page = []
    lines = [f"loading layer {names[i % 6]}" for i in range(40)]
    folded.put((0, "\n".join(lines)))
    assert folded.finish().seen == lines


def test_a_mute_rule_holds_for_an_unfinished_bar_and_inside_a_kept_traceback():
    folded = start(mute=(Rule("^secret|SECRET"),), keep=(Rule("ValueError"),))
    error = 'Traceback (most recent call last):\n  File "a", line 1\n    login(SECRET)\nValueError: no\n'
    for write in [(0, "\rsecret 1"), figure("a plot"), (0, "\n" + error)]:
        folded.put(write)
        folded.draw(0, None)
        folded.receive(folded.recording.draw_unfinished(0, force=True))
    assert "ValueError" in folded.finish(0, None).shown
    assert not re.search(r"secret 1|login", folded.shown + folded.summary)


def test_the_frames_of_a_flooded_loop_stay_short():
    folded, tallest = start(), []
    for frame in range(4):
        folded.recording.clear()
        folded.page, heights = [], []
        for step in range(200):
            folded.put((0, f"frame {frame} step {step}\n"))
            folded.draw(200 * frame + step)
            heights.append(len(folded.seen))
        tallest.append(max(heights))
    assert tallest[0] > 100 > 25 > tallest[-1]
