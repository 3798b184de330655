"""What matters inside a flood stays in sight: odd numbers, results, the best trial, the last table."""

import random

import pytest
from drivers.core import SUMMARY, fold, fold_live, fold_writes, notice, rows, start

from nbquiet.run import index_of
from nbquiet.text.terminal import encode
from nbquiet.view.escaping import row_id
from nbquiet.view.log_pages import LogPages, Query


def middle(folded):
    """What shows between a flood's start and its end."""
    return [line for line in folded.seen[folded.seen.index(SUMMARY) + 1 : -3] if line[:1] != "⋮"]


@pytest.mark.parametrize(
    ("line", "usual", "odd"),
    [
        ('INFO:http:"GET /items/{i} HTTP/1.1" {v} 12', lambda i, r: 200, 503),
        ("job {i} ended with exit code {v}", lambda i, r: 0, 1),
        ("step {i} loss {v}", lambda i, r: f"{2 / (i + 1) + r.random() / 50:.4f}", 4.0),
        ("step {i} loss {v}.", lambda i, r: r.uniform(0.4, 0.6), 1.2e30),
        ("step {i} accuracy {v}", lambda i, r: f"{r.uniform(0.84, 0.87):.3f}", 0.12),
        ("step {i} reward {v}", lambda i, r: r.uniform(-3, 3), -800.5),
        ("query {i} took {v} ms", lambda i, r: r.randrange(5, 20), 9000),
        ("sync {i} rank0_gpu1_{v}", lambda i, r: "ready", "failed"),
        ("read /data/part{i}.csv:{v}", lambda i, r: "ok", "missing"),
    ],
)
@pytest.mark.parametrize("at", [70, 3000])
def test_an_odd_value_shows_and_nothing_else(line, usual, odd, at):
    rng = random.Random(at)
    lines = [line.format(i=i, v=odd if i == at else usual(i, rng)) for i in range(at + 500)]
    assert middle(fold(lines)) == [lines[at]]


def test_an_odd_value_shows_at_once():
    folded = start()
    for i in range(301):
        folded.recording.write(0, encode(f"step {i} loss {9876.5 if i == 300 else 0.5}\n"))
        folded.draw(now=i)
    assert folded.seen[-1] == "step 300 loss 9876.5"


@pytest.mark.parametrize(
    "line",
    [
        lambda i, r: f"epoch {i // 400} batch {i % 400} loss {r.lognormvariate(0, 0.4):.4f}",
        lambda i, r: (
            f"10:{i // 600:02}:{i // 10 % 60:02} {i}/5000 - {i // 900}s {r.randrange(4, 30)}ms/step"
        ),
        lambda i, r: (
            f"step {i} lr {0.1 * 0.998**i:.3e} elapsed {i * 0.37:.1f} reward {r.gauss(0, 1):.2f}"
        ),
        lambda i, r: (
            f"worker {r.randrange(4)} read {r.getrandbits(20)} bytes of <Blob at {r.getrandbits(40):#x}>"
        ),
    ],
)
def test_counters_clocks_noise_and_decay_are_no_news(line):
    rng = random.Random(1)
    assert middle(fold(line(i, rng) for i in range(5000))) == []


def test_news_in_numbers_is_bounded():
    lines = [f"step {i} loss {10.0 ** (i // 300) if i % 300 == 299 else 0.5}" for i in range(9000)]
    assert 1 <= len(middle(fold(lines))) <= 5


@pytest.mark.slow
def test_results_among_steps_all_show_while_they_fit():
    def folds(count):
        steps = [f"step {i} loss 0.{i % 9 + 1}" for i in range(500)]
        seen = fold(line for k in range(count) for line in [*steps, f"fold {k} auc 0.8{k}"]).seen
        return [line for line in seen if line.startswith("fold")], len(seen)

    assert folds(10)[0] == [f"fold {k} auc 0.8{k}" for k in range(10)]
    assert folds(80)[1] < 20


def test_the_users_few_lines_among_a_librarys_flood_all_show():
    lines = (line for k in range(30) for line in [*["WARNING:lib:slow"] * 20, f"doing part {k}"])
    assert sum(line.startswith("doing") for line in fold(lines).seen) == 30


@pytest.mark.parametrize(
    ("trial", "pick"),
    [
        ("[I 2025-03-01 11:00:00,120] Trial {i} finished with value: {v} and parameters: {{'rate': {r}}}. Best is trial 0 with value: {best}.\x1b[0m", min),
        ("[CV 1/5] END C={r}, gamma={i}, kernel=rbf;, score={v} total time=   0.1s", max),
        ("lr={r} depth={i} width=3 val_loss={v}", min),
        ("Trial {i}: rate {r}\naccuracy: {v}", max),
    ],
)  # fmt: skip
def test_the_best_trial_stays_in_sight_with_its_parameters(trial, pick):
    rng = random.Random(3)
    values = [round(rng.uniform(0.2, 0.9), 6) for _ in range(700)]
    rates = [rng.random() for _ in values]
    trials = [
        trial.format(i=i, v=v, r=rates[i], best=pick(values[: i + 1])) for i, v in enumerate(values)
    ]
    at = values.index(pick(values))
    folded = fold(trials)
    assert rows(f"{folded.shown}{folded.summary}") < 25
    forward = fold_live([(0, f"{text}\n") for text in trials], may_redraw=None)
    for summary in (folded.summary, forward.summary):
        (line,) = (line for line in summary.split("\n") if "best of 700" in line)
        assert all(str(each) in line for each in (at, rates[at], pick(values)))


def test_the_largest_spike_shows_however_many_came_before():
    spikes = {at: 8 + at % 7 for at in range(100, 6000, 100)} | {4100: 300}
    lines = [f"step {i} loss {(1 + i % 7 / 70) * spikes.get(i, 1):.4f}" for i in range(6000)]
    folded = fold(lines)
    assert middle(folded) == [lines[100], lines[200], lines[4100]]
    assert "59 spikes in loss, the worst 321.429" in folded.summary


@pytest.mark.parametrize(("name", "usual", "after"), [("val_acc", 0.9, 0.6), ("loss", 0.3, 0.69)])
def test_a_collapse_shows_if_it_lasts(name, usual, after):
    def lines(stop):
        values = (after if 200 <= i < stop else usual + i % 5 / 500 for i in range(400))
        return [f"epoch {i} {name} {value:.4f}" for i, value in enumerate(values)]

    assert middle(fold(lines(400))) == [lines(400)[200]]
    assert middle(fold(lines(202))) == []
    live = fold_live([(0, f"{line}\n") for line in lines(400)], may_redraw=None)
    assert lines(400)[200] in live.seen


@pytest.mark.parametrize("line", ["Epoch {0}/60 loss {1:.4f}", "Epoch {0}/60\nloss {1:.4f}"])
def test_the_start_of_the_next_model_is_no_spike(line):
    shown = fold(line.format(e, 1 / e**2 + 0.01) for _ in range(9) for e in range(1, 61)).shown
    assert shown.count("loss 1.0100") == 1


def test_a_change_of_unit_is_no_news():
    left = [f"{ms // 1000}s" if ms > 999 else f"{ms}ms" for ms in range(9000, 0, -9)]
    assert middle(fold(f"{i}: learn: 0.5 left: {text}" for i, text in enumerate(left))) == []


def test_a_line_of_a_block_brings_its_heading():
    text = "".join(
        f"Epoch {i}:\n  loss {'nan' if i == 700 else 0.5}\n  acc 0.9\n" for i in range(999)
    )
    assert middle(fold(text)) == ["Epoch 700:", "  loss nan", "  acc 0.9"]


@pytest.mark.parametrize(
    ("line", "usual", "odd"),
    [
        ('INFO:web:GET /items/{} "HTTP/1.1 {}"', "200 OK", "429 Too Many Requests"),
        ("job {} ended with exit {}", "code 1", "code 137"),
        ("INFO:suite:case {} {}", "passed", "skipped"),
    ],
)
@pytest.mark.parametrize("count", [400, 25_000])
def test_a_row_counts_its_hidden_lines_by_kind(line, usual, odd, count):
    lines = [line.format(i, odd if i % 7 == 3 else usual) for i in range(count)]
    folded = fold_writes([(0, "\n".join(lines))])
    hidden = set(lines) - set(folded.seen)
    (row,) = folded.model.rows
    expected = [(sum(f" {x}" in f"{y} " and (x == odd or odd not in y) for y in hidden), x) for x in (usual, odd)]  # fmt: skip
    assert [(kind.records, kind.label) for kind in row.kinds] == expected
    pages = LogPages(index_of(folded.run))
    for kind in row.kinds:
        query = Query(row_id(row.key), text=kind.text, whole=True)
        assert pages.page(query)["total"] == kind.records


def test_a_block_is_one_row_counted_once_and_shown_whole():
    block = "SOLVER-- step {0} is\n   too small\n   at t = 0.{0}\n"
    folded = fold("".join(map(block.format, range(300))))
    assert folded.shown == block.format(0) + block.format(299)
    assert [row.count for row in folded.model.rows] == [298]
    assert [count for count, _ in folded.groups] == [300] * 3


def status(tick):
    return f"+------+-----+\n| name | iter |\n+------+-----+\n| alpha | {tick} |\n| beta | {tick + 1} |\n+------+-----+\n"


def test_of_a_reprinted_table_the_first_and_the_last_stay():
    shown = fold("".join(f"at minute {tick}\n{status(tick)}" for tick in range(80))).shown
    assert shown == f"at minute 0\n{status(0)}at minute 79\n{status(79)}"
    text = "".join(f"fold {tick}\n{status(tick)}" for tick in range(10))
    assert fold(text).shown == text


def test_a_table_that_rich_displays_again_and_again_folds_too():
    tables = [notice(f"┏━━━┓\n┃ params ┃\n│ {i} │") for i in range(40)]
    assert SUMMARY not in fold_writes(tables[:10]).seen
    assert fold_writes(tables).seen[-1].endswith("│ 39 │")
    assert len(fold_writes(tables).seen) < 5
