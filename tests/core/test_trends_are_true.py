"""A row's sparkline tells the story, and its chart keeps what matters."""

import random
from itertools import pairwise

import pytest
from drivers.core import fold, fold_writes

from nbquiet.text.numbers.fields import form_of
from nbquiet.view.chart import chart_data


def row(lines):
    return fold_writes([(0, "".join(f"{line}\n" for line in lines))]).model.rows[0]


def overfitting(epoch):
    val_loss = 0.3502 + abs(epoch - 60) / 50
    return f"Epoch {epoch}/200\n50/50 - 0s - accuracy: {1 - 0.5 / epoch:.4f} - loss: {1 / epoch:.4f} - val_loss: {val_loss:.4f}"


def test_the_closed_row_gives_the_best_value_and_where_it_came():
    summary = fold(map(overfitting, range(1, 201))).summary
    assert summary.endswith("val_loss ▃▂▁▂▃▄▅▆▇█ lowest 0.3502, epoch 60")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (lambda i: f" ARIMA({i % 5},1,{i % 7})(0,0,0)[0] : AIC={900 - i * 1.5:.3f}, Time=0.{i % 9}1 sec", "AIC"),
        (lambda i: f"[{i}]\tvalidation_0-auc:{0.5 + i / 900:.5f}\tvalidation_1-auc:{0.5 + i / 999:.5f}", "validation_1-auc"),
        (lambda i: f"step {i} lr {1 / (i + 5):.2e} reward {i * 0.37:.2f} took {i % 9}.1s", "reward"),
        (lambda i: f"copied item {i * 7919 % 1000} to slot {i % 13}", None),
        (lambda i: f"made object {i * 2654435761 % 2**32:08x}", None),
        (lambda i: f"[10:{i // 60:02}:{i % 60:02}] started the next job", None),
        (lambda i: f"Trying {{'max_depth': {i % 7}, 'eta0': 0.{i % 9}, 'colsample': 0.{i * 37 % 100}}}", None),
        (lambda i: f"fit.py:9: UserWarning: y is poorly spread, at 0.{i * 37 % 100}", None),
        (lambda i: f"Requirement already satisfied: a in /lib (from b>={i % 7}.{i % 3}) ({i % 5}.1)" if i % 9 else "Collecting six", None),
        (lambda i: f"at {i}.5s, a's best error=0.{900 - i}, best estimator's best error=0.{900 - i}", None),
        (lambda i: f"{i} [0.{i % 7} 0.{i % 3} 1.{i % 5}] done", None),
        (lambda i: f"Time elapsed: {i * 0.9:.2f} min", None),
        (lambda i: f"iter {i}: f(x)={1 / (i + 1):.4f}", "f(x)"),
    ],
)  # fmt: skip
def test_the_trend_follows_the_number_that_matters(line, name):
    trend = row(map(line, range(300))).trend
    assert (trend and trend.name) == name


def test_a_falling_scale_and_a_hovering_one_look_different():
    def trend(scale):
        return row(f"step {i}: loss scale {scale(i)}" for i in range(5000)).trend

    falling, hovering = trend(lambda i: 2.0 ** (15 - i // 27)), trend(lambda i: 2.0 ** (14 + i % 3))
    assert (falling.bars[0], falling.bars[-1]) == ("█", "▁")
    assert list(falling.bars) == sorted(falling.bars, reverse=True)
    assert list(hovering.bars) not in (sorted(hovering.bars), sorted(hovering.bars, reverse=True))


@pytest.mark.parametrize("seed", range(5))
def test_a_spike_a_nan_and_the_best_value_survive_the_sampling(seed):
    rng = random.Random(seed)
    values = [f"{1 + rng.random():.4f}" for _ in range(50_000)]
    spike, broken, best = rng.sample(range(50_000), 3)
    values[spike], values[broken], values[best] = "950.0000", "nan", "0.5000"
    folded = row(f"step {step} loss {value}" for step, value in enumerate(values))
    points = {x: value for _, x, _, value in chart_data(folded.series)["points"]}
    assert len(points) < 1000
    assert {spike, broken, best} <= points.keys()
    assert all(values[step] == value for step, value in points.items())
    assert folded.trend.story == f"lowest 0.5000, step {best}; nan at step {broken}"
    assert "█" in folded.trend.bars


def test_related_series_share_axes_and_a_wide_range_gets_a_log_scale():
    chart = chart_data(row(map(overfitting, range(1, 201))).series)
    panels = [(panel["names"], panel["log"]) for panel in chart["panels"]]
    assert (chart["axis"], panels) == (
        "epoch",
        [(["loss", "val_loss"], True), (["accuracy"], False)],
    )


def test_a_validation_line_stands_at_the_end_of_its_epoch_and_tells_its_own_story():
    text = ""
    for epoch in range(1, 61):
        text += "".join(
            f"Epoch {epoch} batch {b} loss {2 / (epoch + b / 4):.4f}\n" for b in range(4)
        )
        text += f"Epoch {epoch} done. val loss {0.9 + abs(epoch - 30) / 100:.4f}\n"
    validation, training = fold_writes([(0, text)]).model.rows
    assert (training.trend.name, validation.trend.name) == ("loss", "val loss")
    for series in (training.series[1], validation.series[1]):
        assert series.name == "val loss"
        assert all(0.5 < point.x % 1 < 1 for point in series.points[:-1])


@pytest.mark.parametrize("seed", range(3))
def test_a_chart_does_not_depend_on_how_its_lines_were_batched(seed):
    rng = random.Random(seed)
    lines = [
        f"step {step} loss {rng.random() * rng.choice([9, 9, 9, 12][: seed + 2]):.3f} acc {rng.random():.2f}\n"
        for step in range(3000)
    ]
    cuts = [0, *sorted(rng.sample(range(3000), 40)), 3000]
    charts = [
        chart_data(fold_writes([(0, text) for text in texts]).model.rows[0].series)
        for texts in (lines, ["".join(lines)], ["".join(lines[a:b]) for a, b in pairwise(cuts)])
    ]
    assert 100 < len(charts[0]["points"]) < 450
    assert charts[0] == charts[1] == charts[2]


def test_a_word_that_a_name_merely_begins_with_still_tells_it_from_its_namesake():
    series = row(f"step {i} A acc {i / 400:.3f} B acc {i / 900:.3f}" for i in range(300)).series
    assert [field.name for field in form_of("step 1 A acc 0.1 B acc 0.2").fields[1:]] == [
        "a_acc",
        "b_acc",
    ]
    assert len(series) == 2
