"""What shows, by kind of text and mode."""

import re

import pytest
from drivers.core import distinct_line, fold, fold_writes, on_screen, word


@pytest.mark.parametrize(
    ("line", "auto", "strict"),
    [
        ("INFO:tensorflow:step {}", 1, 0),
        ("WARNING:tensorflow:slow step {}", 1, 1),
        ("INFO:other:step {}", 30, 0),
        ("WARNING:other:slow step {}", 30, 1),
        ("ERROR:tensorflow:bad step {}", 30, 1),
        ("INFO:root:step {}", 300, 5),
        ("step {}", 300, 5),
        ("{}", 300, 5),
    ],
)
def test_lines_shown_of_a_flood(line, auto, strict):
    lines = [line.format(i) for i in range(1000)]
    assert fold(lines).shown.splitlines() == lines[:auto]
    assert fold(lines, strict=True).shown.splitlines() == lines[:strict]


def test_scores_between_spam_all_show():
    text = "".join(
        "[Booster] [Warning] nothing to split\n" * 100 + f"fold {i} auc 0.8{i}\n" for i in range(5)
    )
    folded = fold(text)
    assert re.findall(r"fold \d auc", folded.shown) == [f"fold {i} auc" for i in range(5)]
    assert "470 ×" in folded.summary


def test_a_loggers_chatter_is_one_row_and_its_last_lines_are_in_sight():
    folded = fold(f"INFO:tensorflow:{distinct_line(i)}" for i in range(40))
    assert len(folded.shown.splitlines()) == 3
    assert [row.count for row in folded.model.rows] == [37]
    assert folded.model.last_lines == [distinct_line(i) for i in (37, 38, 39)]


def test_at_most_eight_rows_and_the_rest_within_reach():
    model = fold((f"{distinct_line(i % 20)} {i}" for i in range(400)), strict=True).model
    assert len(model.rows) + len(model.last_lines) == 8
    assert len(model.rows) + len(model.extra_rows) == 20


def test_keep_beats_mute_and_muted_lines_are_only_counted():
    lines = [f"token secret{i}" for i in range(500)]
    folded = fold(lines, mute=(re.compile("secret"),), keep=(re.compile(r"secret4\d\d"),))
    assert folded.shown.splitlines() == lines[400:]
    assert "400 muted" in folded.summary
    assert "secret" not in folded.summary


def test_a_long_table_folds_from_one_point_and_shows_its_end():
    table = ["id  name  score"] + [
        f"{i}  {' '.join(word(k) for k in range(1 + i % 3 + i % 41 // 40 * 3))}  0.{i}"
        for i in range(900)
    ]
    folded = fold(table)
    shown = folded.shown.splitlines()
    assert shown == table[: len(shown)]
    assert 300 <= len(shown) < 900
    assert folded.model.last_lines == table[-3:]


def test_a_hole_away_from_the_summary_is_marked():
    table = ["id  loss  score"] + [f"{i}  0.5  0.{i}" for i in range(100)]
    shown = fold(["INFO:tensorflow:hello", *table], strict=True).shown.splitlines()
    assert shown == [*table[:30], "⋮ (rows folded)"]


def test_a_table_after_a_flood_is_whole():
    table = ["class  precision  recall"] + [f"{i}  0.9{i}  0.8{i}" for i in range(200)]
    assert fold(["INFO:tensorflow:step 1"] * 500 + table).shown.splitlines()[1:] == table


def test_text_with_no_repeats_has_a_ceiling_with_errors_and_the_tail_in_sight():
    lines = [distinct_line(i) for i in range(5000)]
    folded = fold([*lines[:4000], "ERROR the disk is full", *lines[4000:]])
    assert folded.shown.splitlines() == [*lines[:2000], "ERROR the disk is full"]
    assert folded.model.last_lines == lines[-5:]


def test_once_the_reserve_is_spent_the_heading_counts_errors_and_kept_lines():
    lines = [f"ERROR {distinct_line(i)}" for i in range(150)] + ["keep me"] * 7
    folded = fold(lines, max_lines=100, keep=(re.compile("keep me"),))
    assert len(folded.shown.splitlines()) == 110
    assert "40 errors past the ceiling · 7 kept lines past the ceiling" in folded.summary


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
        "outer 0%|  | 0/50",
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
