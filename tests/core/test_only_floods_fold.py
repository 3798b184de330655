"""The six rules of a layout."""

import argparse
import inspect
import json

import pytest
from drivers.core import (
    SUMMARY,
    distinct_line,
    figure,
    fold,
    fold_writes,
    notice,
    on_screen,
    rows,
    word,
)

from nbquiet.core.commands import Output
from nbquiet.core.fold.reasons import Reason
from nbquiet.core.log.intake import Intake
from nbquiet.core.rules import Rule, Rules


def steps(count, first=0):
    return [f"step {i} loss {1 / (i + 1):.4f}" for i in range(first, first + count)]


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


@pytest.mark.parametrize(
    "line",
    [
        "step {}",
        "{}",
        "{} 0.5",
        "INFO:root:step {}",
        "  step {} | loss 0.5 | lr 0.1",
        "step\t{}\tloss\t0.5",
    ],
)
@pytest.mark.parametrize("count", [115, 3000])
def test_a_flood_of_the_users_own_keeps_its_start_and_its_end(line, count):
    lines = [line.format(i) for i in range(count)]
    assert fold(lines).seen == [*lines[:2], SUMMARY, *lines[-3:]]
    assert fold(lines, strict=True).seen == [lines[0], SUMMARY, *lines[-3:]]


def test_a_repeated_warning_shows_once_and_chatter_keeps_its_end():
    warnings, notes = (
        [f"{level}:lib:slow step {i}" for i in range(300)] for level in ("WARNING", "INFO")
    )
    assert fold(["a", "b", *warnings]).seen == ["a", "b", warnings[0], SUMMARY]
    assert fold(notes, strict=True).seen == [SUMMARY, *notes[-3:]]


@pytest.mark.parametrize(("count", "folds"), [(8, False), (13, False), (18, True)])
def test_in_auto_mode_a_summary_must_save_ten_rows(count, folds):
    lines = [f"WARNING:lib:slow step {i}" for i in range(count)]
    folded = fold(lines)
    assert (SUMMARY in folded.seen) == folds
    assert (
        count - rows(f"{folded.shown}\n{folded.summary}") >= 10 if folds else folded.seen == lines
    )
    assert SUMMARY in fold(lines, strict=True).seen


ASKED_FOR = {
    "two screens of a loop": [f"copied item {i}" for i in range(100)],
    "a short training log": steps(64),
    "a screen of a log": [f"2024-03-01 10:00:00 INFO epoch {i} acc 0.{i}" for i in range(45)],
    "source": inspect.getsource(argparse).splitlines()[:1500],
    "JSON": json.dumps([{"id": i, "box": [i, i]} for i in range(250)], indent=2).splitlines(),
    "a model": ["Net(", *(f"  ({i}): Linear(in_features=8, out_features=8)" for i in range(1200)), ")"],
    "dumps that differ": [line for i in range(200) for line in ("{", f' "text": "{distinct_line(i)}"', "}")],
    "a table": ["id  kind  score", *(f"{i}  apple  0.{i}" for i in range(900))],
    "a boxed table": [f"| {i} | apple | 0.{i} |" for i in range(900)],
    "a ruled table": [line for i in range(330) for line in ("_" * 70, f"{word(i % 7)}_{i} ({word(i % 3)})    (None, {i})   {i * 9}    {word(i % 5)}[0][0]" if i else "input (Layer)   (None)   none")],
    "a matrix": [f"[0.{i} 0.5 1.5]" for i in range(900)],
    "CSV": ["id,kind,score", *(f"{i},apple,0.{i}" for i in range(900))],
    "a grid": ["#..#.#..##" if i % 3 else ".#..#....#" for i in range(400)],
    "file names": [f"data/img_{i}.png" for i in range(900)],
    "records": [line for i in range(200) for line in (f"== Example {i} ==", distinct_line(i), "Correct: True")],
}  # fmt: skip


@pytest.mark.parametrize("name", ASKED_FOR)
def test_what_was_asked_for_is_left_exactly_as_it_was(name):
    folded = fold(ASKED_FOR[name])
    assert (folded.shown, folded.recording.needs_journal) == (text_of(ASKED_FOR[name]), False)


@pytest.mark.parametrize("name", ["source", "JSON", "a table", "a matrix", "records"])
def test_what_was_asked_for_is_whole_beside_a_flood(name):
    text = text_of(ASKED_FOR[name])
    assert text in fold(text_of(steps(3000)) + text).shown
    assert text in fold(text + text_of(steps(3000))).shown


def test_news_stands_in_order_between_marked_holes():
    lines = [*steps(500), "the disk is slow", *steps(500, 500), "done"]
    assert fold(lines).seen == [*lines[:2], SUMMARY, "the disk is slow", "⋮ 497 lines", *lines[-4:]]


def test_library_noise_between_the_users_lines_needs_only_the_summary():
    spam = "[Booster] [Warning] nothing to split"
    folded = fold(line for i in range(5) for line in [*[spam] * 100, f"fold {i} auc 0.8{i}"])
    assert folded.seen == [spam, SUMMARY, *(f"fold {i} auc 0.8{i}" for i in range(5))]
    assert "499 ×" in folded.summary


def test_a_hole_between_a_librarys_own_lines_is_marked():
    notes = [f"INFO:tensorflow:step {i}" for i in range(200)]
    seen = fold([*notes, "WARNING:lib:one", *notes, "WARNING:lib:two", "done"]).seen
    assert seen[-4:] == ["WARNING:lib:one", "⋮ 200 lines", "WARNING:lib:two", "done"]


def test_a_colon_keeps_the_line_that_it_introduces():
    seen = fold([*steps(300), "the best was:", *steps(1, 77), *steps(300, 300)]).seen
    assert seen[3:5] == ["the best was:", *steps(1, 77)]


def test_a_figure_keeps_its_place_and_its_caption():
    writes = []
    for i in range(9):
        writes += [(0, f"class {i}\naccuracy 0.{i}\n"), figure(f"figure {i}")]
    assert SUMMARY not in fold_writes(writes, strict=True).seen
    seen = fold_writes(
        [
            (0, text_of(steps(300))),
            figure("plot"),
            (0, "see "),
            figure("this"),
            (0, "one\n" + text_of(steps(300, 300))),
        ]
    ).seen
    assert seen[2:8] == [SUMMARY, *steps(1, 299), "plot", "see ", "this", "one"]


def test_text_displays_fold_as_lines_do():
    assert fold_writes(map(notice, steps(300))).seen == [*steps(2), SUMMARY, *steps(3, 297)]


def laid_out(text, *outputs, **rules):
    intake = Intake(Rules(**rules))
    intake.feed(0, text.encode())
    for output in outputs:
        intake.add_figure(output)
    intake.finish()
    return intake.log.layout()


def test_every_record_that_shows_has_a_reason():
    text = text_of([*steps(200), "WARNING:a:b", "INFO:absl:c", "done"])
    rules = {"keep": (Rule("step 50 "),), "mute": (Rule("step 0 "),)}
    layout = laid_out(text, Output("execute_result", {}), **rules)
    assert [(entry.record.number, entry.reason) for entry in layout.entries] == [
        (1, Reason.START), (2, Reason.START), (50, Reason.KEPT),
        (197, Reason.END), (198, Reason.END), (199, Reason.END),
        (200, Reason.NEWS), (202, Reason.TEXT), (203, Reason.OUTPUT),
    ]  # fmt: skip


@pytest.mark.parametrize("count", [10_000, 300_000])
def test_a_longer_flood_has_no_longer_excerpt(count):
    assert len(laid_out(text_of(steps(count))).cases) < 700


@pytest.mark.parametrize(
    ("rules", "line", "shown"),
    [
        ({"plain_lines": 300}, "step {}", 300),
        ({"repeats": 200}, "step {}", 200),
        ({"strict": True, "strict_repeats": 5, "plain_lines": 300}, "step {}", 5),
        ({"log_lines": 130}, "INFO:lib:step {}", 130),
    ],
)
def test_settings_say_how_much_of_the_start_shows(rules, line, shown):
    lines = [line.format(i) for i in range(1000)]
    assert fold(lines, **rules).seen[: shown + 1] == [*lines[:shown], SUMMARY]


def test_a_loggers_chatter_is_one_row_and_its_last_lines_are_in_sight():
    lines = [f"INFO:tensorflow:{distinct_line(i)}" for i in range(40)]
    folded = fold(lines)
    assert folded.seen == [lines[0], SUMMARY, *lines[-3:]]
    assert [row.count for row in folded.model.rows] == [36]


def test_at_most_eight_rows_and_the_rest_within_reach():
    model = fold((f"WARNING:a:{distinct_line(i % 20)} {i}" for i in range(400)), strict=True).model
    assert (len(model.rows), len(model.extra_rows)) == (8, 12)


def test_keep_beats_mute_and_muted_lines_are_only_counted():
    lines = [f"token secret{i}" for i in range(500)]
    folded = fold(lines, mute=(Rule("secret"),), keep=(Rule(r"secret4\d\d"),))
    assert folded.seen == [SUMMARY, *lines[400:]]
    assert "400 muted" in folded.summary
    assert "token" not in folded.summary


def test_in_strict_mode_a_long_table_keeps_its_heading_its_start_and_its_end():
    table = ["id  loss  score"] + [f"{i}  0.5  0.{i}" for i in range(1000)]
    assert fold(table, strict=True).seen == [*table[:2], SUMMARY, *table[-3:]]
    assert fold(table[:30], strict=True).seen == table[:30]


@pytest.mark.parametrize("count", [2001, 12_000])
def test_past_the_ceiling_the_start_and_the_end_stay_with_new_errors(count):
    lines = [distinct_line(i) for i in range(count)]
    seen = fold([*lines[:1500], "ERROR the disk is full", *lines[1500:]]).seen
    assert seen == [
        *lines[:15],
        SUMMARY,
        "ERROR the disk is full",
        f"⋮ {count - 1510:,} lines",
        *lines[-10:],
    ]
    assert fold(lines[:2000]).seen == lines[:2000]


@pytest.mark.slow
def test_past_the_ceiling_wide_lines_count_by_their_rows():
    lines = [f"{distinct_line(i)} {'word ' * 200}" for i in range(600)]
    folded = fold(lines)
    assert rows(folded.shown) < 50
    assert (folded.seen[0], folded.seen[-1]) == (lines[0], lines[-1])


def test_the_heading_counts_errors_and_kept_lines_past_the_ceiling():
    lines = [f"ERROR {distinct_line(i)}" for i in range(150)] + ["keep me"] * 200 + ["the result"]
    folded = fold(lines, max_lines=100, keep=(Rule("keep me"),))
    kept, errors = (
        sum(line.startswith(start) for line in folded.seen) for start in ("keep", "ERROR")
    )
    assert (kept + errors, folded.seen[-1]) == (99, "the result")
    assert (
        f"{150 - errors} errors past the limit · {200 - kept} kept lines past the limit"
        in folded.summary
    )


@pytest.mark.parametrize(
    "piece", ["x", "7", "ab ", "\b", "\rx", "[", "/a", "1.", "a:", "\x1b[1m", "\x1b[A", "é", " "]
)
def test_one_huge_line_is_kept_whole_and_shown_short(piece):
    text = piece * (2_000_000 // len(piece)) + "\nafter\n"
    folded = fold_writes([(0, text)])
    assert folded.run.text() == text
    assert len(folded.shown + folded.summary) < 5000
    assert on_screen(folded.shown).endswith("after\n")


def test_a_large_line_within_the_ceiling_is_untouched():
    text = "0.25, " * 50_000 + "\n"
    assert fold_writes([(0, text)]).shown == text


def test_a_few_frames_pass_unchanged_and_many_are_thinned_to_the_last():
    def bar(count):
        return "".join(f"\r{i + 1}/{count}" for i in range(count)) + "\n"

    assert fold(bar(50)).shown == bar(50)
    folded = fold(bar(5000))
    assert (folded.shown, folded.hidden) == ("5000/5000\n", 0)


def test_nested_bars_do_not_stack_up():
    inner = (
        "".join(f"\n\rinner {i}0%|# | {i}/10\x1b[A" for i in range(10))
        + "\n\r                  \x1b[A"
    )
    text = (
        "\router 0%|  | 0/50"
        + "".join(f"{inner}\router {2 * i}%|##| {i}/50" for i in range(1, 51))
        + "\ndone\n"
    )
    folded = fold(text)
    assert [line.strip() for line in on_screen(folded.shown).splitlines()] == [
        "outer 100%|##| 50/50",
        "done",
    ]
    assert folded.hidden == 0


def test_a_message_between_nested_bars_shows():
    text = (
        "\router 0%| | 0/5"
        + "\n\rinner 10%|#| 1/10\x1b[A" * 3
        + "\rWARNING it is hot\n"
        + "\n\rinner 20%|#| 2/10\x1b[A" * 3
    )
    assert "WARNING it is hot" in on_screen(fold(text).shown)


@pytest.mark.parametrize(
    "line",
    [
        lambda i: "Could not reach the cache, trying again",
        lambda i: ("connecting", "no answer")[i % 2],
        lambda i: f"{'=' * i}>{'-' * (30 - i)} {i}s",
        lambda i: f"{i * 4}%|{'█' * (i // 3):10}| {i}/25 [00:{i:02}<00:01, 9.5it/s]",
    ],
)
def test_repeats_that_say_little_fold_from_few_rows(line):
    assert len(fold(["start", *map(line, range(25)), "end"]).seen) < 11
    assert SUMMARY not in fold(["start", *map(line, range(11)), "end"]).seen


def test_a_lone_row_of_numbers_in_each_turn_is_no_table():
    assert len(fold(x for i in range(200) for x in (f"took step {i}", "[0. 1. 0.]")).seen) < 10


def test_results_stay_although_some_are_identical():
    lines = [f"accuracy {min(i, 30) / 40}" for i in range(60)]
    assert fold(lines).seen == lines
    lines = [x for i in range(20) for x in (f"model {i} scores 0.{i}", "Training...", "Done.")]
    assert fold(lines).seen == lines


@pytest.mark.parametrize(("fold_after", "count", "folds"), [(30, 40, True), (30, 25, False), (500, 400, False)])  # fmt: skip
def test_fold_after_says_when_the_users_loops_fold(fold_after, count, folds):
    assert (SUMMARY in fold(steps(count), fold_after=fold_after).seen) == folds


def test_an_epoch_with_optional_lines_is_one_row():
    def epoch(e):
        said = f"improved from 1.{10 - e} to 1.{9 - e}, saving" if e < 9 else "did not improve"
        return [f"Epoch {e}/60", f"Epoch {e}: val_loss {said}", f" - 27s - loss: 0.{99 - e}"]

    folded = fold(line for e in range(1, 61) for line in epoch(e))
    assert (len(folded.model.rows), len(folded.seen) < 18) == (1, True)


def test_messages_whose_tails_vary_in_length_are_one_group():
    lines = [
        f"Initialize the weight {[word(i * 7 + k) for k in range(2 + i % 6)]}" for i in range(200)
    ]
    assert [count for count, _ in fold(lines).groups] == [200]
    assert len(fold(lines).seen) < 10


def test_a_warning_and_its_second_line_are_one_record():
    warning = (
        "/a.py:3: ResourceWarning: unclosed file\n  f()\nResourceWarning: Enable tracemalloc\n"
    )
    assert [count for count, _ in fold(warning * 30).groups] == [30]
