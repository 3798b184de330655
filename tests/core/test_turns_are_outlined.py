"""What recurs by the turn is outlined, and under %%quiet any text fits a screen."""

import random
import re

import pytest
from drivers.core import SUMMARY, distinct_line, fold, fold_live, fold_writes, notice, rows, word

from nbquiet.core.rules import Rule

FRAMES = [
    "== agent looks into {name}",
    "==================== Ai Message ====================",
    "\x1b[33m{name}\x1b[0m (to critic):",
    "Thought: I should look into {name}",
    "━━━━━━━━━━━━ Step {n} ━━━━━━━━━━━━",
    "╭──── {name} ────╮",
    "### Round {n} ###",
    "Sample {n}:",
    "Attempt #{n} of 150",
    "-" * 60,
]


def prose(start, lines):
    return [f"{distinct_line(start + n)}." for n in range(lines)]


def trace(frame, turns=20, lines=40, failing=None):
    text = []
    for n in range(turns):
        body = prose(n * lines, lines)
        body[lines // 2] = "Error: upstream returned 503" if n == failing else body[lines // 2]
        text += [frame.format(name=word(n), n=n + 1), *body]
    return [*text, "Final answer: take the early boat"]


def total_rows(folded):
    return rows("\n".join(folded.summary if x == SUMMARY else x for x in folded.seen))


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("turns", [20, 150])
def test_each_turn_has_an_entry_and_the_start_a_failure_and_the_answer_stay(frame, turns):
    lines = trace(frame, turns, failing=11)
    folded = fold(lines)
    outline = folded.model.outline
    assert [(each.first, each.start) for each in outline] == [(n + 1, 41 * n) for n in range(turns)]
    assert all(lines[each.start + 1][:20] in each.heading + each.words for each in outline)
    assert {lines[1], "Error: upstream returned 503", lines[-1]} <= set(folded.seen)
    assert total_rows(folded) < 80


def test_the_outline_grows_live_and_ends_as_it_does_with_hindsight():
    writes = [(0, f"{line}\n") for line in trace(FRAMES[0], failing=17)]
    live, whole = fold_live(writes), fold_writes(writes)
    assert (live.seen, live.model.outline) == (whole.seen, whole.model.outline)
    assert live.redraws <= 3
    assert re.match(r"▾ 19 turns folded · 7\d\d lines", whole.summary)


def test_recurring_displays_are_turns():
    displays = [notice("\n".join([f"**Agent {n}**", *prose(n * 30, 30)])) for n in range(25)]
    assert [each.heading for each in fold_writes(displays).model.outline] == [
        f"**Agent {n}**" for n in range(25)
    ]


@pytest.mark.parametrize(
    "lines",
    [
        trace(FRAMES[0], turns=14),  # It is distinct text of under 600 rows.
        trace("## {name}"),
        trace("**Step {n}:** {name}"),
        trace("---"),
        [x for n in range(40) for x in ["#" * 70, *(f"    {each}" for each in prose(n * 20, 20))]],
        ["== first", *prose(0, 9), "== second", *prose(9, 9), "== answer", *prose(18, 900)],
        [
            x
            for n in range(3)
            for x in [f"== {word(n)}", "name    size   score"]
            + [f"{word(k)}   {k}   0.{k}" for k in range(300)]
        ],
    ],
)
def test_auto_mode_leaves_short_traces_answers_listings_and_tables_alone(lines):
    assert fold(lines).seen == lines


def test_an_outline_quotes_no_muted_line():
    lines = [
        x for n in range(20) for x in [f"== {word(n)}", f"token {word(n)}", *prose(n * 40, 40)]
    ]
    folded = fold(lines, mute=(Rule("token"),))
    assert len(folded.model.outline) == 20
    assert "token" not in str(folded.model.outline)


def random_part(rng):
    start, count = rng.randrange(99_999), rng.choice([3, 12, 45, 200])
    return rng.choice(
        [
            prose(start, count),
            trace(rng.choice(FRAMES), rng.choice([3, 9]), count // 3 + 4, failing=1),
            [f"{word(n)}   {n}   {rng.random():.3f}" for n in range(count)],
            [f"WARNING:lib:{line}" for line in prose(start, count)],
            [f"ERROR:lib:{line}" for line in prose(start, count)],
            [" ".join(prose(start, count))],
            ["{", *(f'  "{word(n)}": {n},' for n in range(count)), "}"],
            [f"fold {n // 9} epoch {n % 9} val_loss {rng.random():.4f}" for n in range(count)],
            [f"{word(n % 11)} {word(n % 11 + 40)} {'wide ' * 30}{n}" for n in range(count)],
            [""] * count,
        ]
    )


@pytest.mark.parametrize("seed", range(150))
def test_strict_mode_fits_a_screen_and_never_lengthens(seed):
    rng = random.Random(seed)
    text = "".join(f"{line}\n" for _ in range(rng.randint(1, 5)) for line in random_part(rng))
    assert total_rows(fold_writes([(0, text)], strict=True)) <= min(50, rows(text))


def test_marks_alternate_with_lines_for_at_most_a_screen():
    lines = [f"WARNING:lib:{distinct_line(n)}" if n % 30 == 0 else f"step {n}" for n in range(2400)]
    seen = fold(lines).seen
    marks = [at for at, line in enumerate(seen) if line.startswith("⋮")]
    assert {line for line in lines if "WARNING" in line} <= set(seen)
    assert marks[-1] - marks[0] < 50
    assert seen[marks[-1]].endswith("and more from between the lines below")


def test_a_repeated_box_of_numbers_is_a_block_with_a_trend():
    def box(n):
        cells = [("train/", ""), ("  reward", 3.5 * n), ("time/", ""), ("  iterations", n)]
        return ["-" * 27, *(f"| {name:14} | {value:6} |" for name, value in cells), "-" * 27]

    folded = fold([line for n in range(60) for line in box(n)])
    assert re.search(r"▸ 58 × .* train_reward \S+ highest 206.5", folded.summary)
    assert folded.seen[-5:] == box(59)[1:]


def test_the_users_results_stay_amid_bars():
    bar = "\rQueue: 100%|██████| 1/1 [00:00<00:00, {}it/s]"
    results = [f"{word(n)}: {n} of 15 right" for n in range(12)]
    lines = [x for result in results for x in [*map(bar.format, range(30)), result]]
    assert set(results) <= set(fold(lines).seen)


def test_a_new_logged_error_keeps_its_cause():
    def error(what):
        frames = ["Traceback (most recent call last):", '  File "a.py", line 1, in f']
        return [f"ERROR:app:cannot {what}", *frames, f"KeyError: {len(what)}"]

    assert (
        "KeyError: 11"
        in fold([*error("read") * 60, *error("merge twice"), *error("read") * 60]).seen
    )


def test_strict_mode_keeps_the_ends_of_a_long_display():
    lines = prose(0, 150)
    seen = fold_writes([notice("\n".join(lines))], strict=True).seen
    assert seen == [*lines[:5], "⋮ 142 lines", *lines[-3:], SUMMARY]
