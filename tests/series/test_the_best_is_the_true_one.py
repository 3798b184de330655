"""Whenever a summary or `Run.best()` names a best, it is the true one, with its name and its step."""

import keyword
import random
import re

import pytest
from drivers.core import fold_writes

import nbquiet
from nbquiet.core.log import page, samples

# Each format has its metric's column, and whether lower is better.
EPOCHS = [
    ("Epoch {e}/{n} - loss: {t:.4f} - val_loss: {v:.4f}", "val_loss", min),
    ("Epoch {e}/{n}\n50/50 - 0s - 2ms/step - loss: {t:.4f} - val_loss: {v:.4f}", "val_loss", min),
    ("[{e}]\tvalidation_0-auc:{t:.4f}\tvalidation_1-auc:{v:.4f}", "validation_1_auc", max),
    ("[{e}]\ttrain-rmse:{t:.4f}+0.0100\ttest-rmse:{v:.4f}+0.0200", "test_rmse", min),
    ("[{e}]\ttraining's l2: {t:.4f}\tvalid_1's l2: {v:.4f}", "valid_1_l2", min),
    ("{{'loss': {t:.4f}, 'eval_f1': {v:.4f}, 'epoch': {e}.0}}", "eval_f1", max),
    ("{e}/{n} train acc {t:.4f} | val acc {v:.4f}", "val_acc", max),
    ("loss {t:.4f}, dev ppl {v:.4f}\nEnd of epoch {e}", "dev_ppl", min),
    ("Epoch {e}\n  batch 1 loss {t:.4f}\n  batch 2 loss 0.5\nTest Error:\n Avg loss: {v:.4f}", "test_loss", min),
    ("2025-03-01 10:00:00 INFO \x1b[32mepisode {e}\x1b[0m reward=\x1b[1m{v:.4f}\x1b[0m loss={t:.4f}", "reward", max),
    ("iter {e} neg_log_loss={v:.4f} lr={t:.4f}", "neg_log_loss", max),
]  # fmt: skip
NAMES = [
    [f"lr={rate}" for rate in (0.1, 0.01, 0.001, 0.03, 0.3, 0.05, 0.5)],
    ["ridge", "forest", "lasso", "boosting", "svm", "knn", "mlp"],
    [f"depth={depth}" for depth in (2, 4, 8, 16, 32, 64, 128)],
]
HEADINGS = ["Training with {}", "=== {} ===", "{}", "Model: {}\nCompiling the graph", None]
TRAILERS = ["", "done with {}\n", "Finished {} in 3.2s\n"]
TRIALS = [
    ("[CV {k}/3] END ....{name};, score={v:.4f} total time=   0.1s", max),
    ("[CV {k}/3] END {name};, score=(train=0.999, test={v:.4f}) total time=   0.1s", max),
    ("{name} fold {k} accuracy {v:.4f}", max),
    ("Fold {k} | {name} | RMSE: {v:.4f}", min),
    ("{name}: accuracy for fold {k}: {v:.4f}", max),
    ("{name} seed={k}\nval_loss = {v:.4f}", min),
]


def best_line(folded):
    return next((line for line in folded.summary.split("\n") if "best of" in line), "")


def has(line, *parts):
    return all(re.search(rf"(?<![\w.]){re.escape(str(part))}(?![\w.])", line) for part in parts)


@pytest.fixture(params=["whole", "thinned"])
def is_thinned(request, monkeypatch):
    if request.param == "thinned":
        monkeypatch.setattr(page, "LINES", 170)
        monkeypatch.setattr(samples, "MOST_LINES", 170)
    return request.param == "thinned"


@pytest.mark.parametrize("seed", range(66))
def test_a_sweep_names_its_winner(seed, is_thinned):
    rng, (form, column, pick) = random.Random(seed), EPOCHS[seed % len(EPOCHS)]
    names = rng.sample(rng.choice(NAMES), rng.randint(2, 7))
    heading, trailer = rng.choice(HEADINGS), rng.choice(TRAILERS)
    heading = heading or ("{}" if "\n" in form or form[0] in "[{2" else None)
    values, results, text = iter(rng.sample(range(1000, 9999), 900)), [], "Let us begin\n"
    for name in names:
        text += f"{heading.format(name)}\n" if heading else ""
        for epoch in range(1, rng.randint(60, 120)):
            value = next(values) / 10_000
            results.append((value, name, epoch))
            line = form.format(e=epoch, n=120, t=1 / (epoch + 1), v=value)
            text += f"{line}\n" if heading else f"{name} {line}\n"
        text += trailer.format(name)
    value, name, epoch = pick(results)
    folded = fold_writes([(0, text)])
    assert has(
        best_line(folded).replace(".0 ", " "), name, f"{value:.4f}", epoch, f"best of {len(names)}"
    )
    best, frame = folded.run.best(), folded.run.to_frame()
    assert (has(best.name[0], name), *best.iloc[0, 1:]) == (True, column, value, epoch)
    assert len(best) == len(names)
    assert frame.groupby("name")[column].agg(pick.__name__).to_dict() == dict(best[["name", "value"]].values)  # fmt: skip


@pytest.mark.parametrize("seed", range(30))
def test_folds_are_judged_by_their_mean(seed, is_thinned):
    rng, (form, pick) = random.Random(seed), TRIALS[seed % len(TRIALS)]
    names = [
        f"{kind} C={c}" for kind in rng.sample(NAMES[1], rng.randint(1, 6)) for c in range(1, 45)
    ]
    scores = {(name, k): round(rng.random(), 4) for name in names for k in (1, 2, 3)}
    order = list(scores) if seed % 2 else sorted(scores, key=lambda key: key[1])
    text = "".join(f"{form.format(name=name, k=k, v=scores[name, k])}\n" for name, k in order)
    mean, name = pick((sum(scores[name, k] for k in (1, 2, 3)) / 3, name) for name in names)
    folded = fold_writes([(0, text)], strict=True)
    assert has(best_line(folded), name.split()[1], f"mean {mean:.5f} of 3 folds")
    assert folded.run.best().value[0] == pytest.approx(mean)


def test_a_setting_that_has_not_had_all_its_folds_does_not_win():
    scores = [("a", 0.5)] * 3 + [("b", 0.6)] * 3 + [("c", 0.9)]
    text = "".join(f"k={name} fold {n % 3} acc {score}\n" for n, (name, score) in enumerate(scores))
    assert list(nbquiet.fold(text).best().name) == ["k=b", "k=a"]


def test_folds_with_steps_count_by_their_best_values():
    text = ""
    for rate, lows in (("0.1", [0.2, 0.6]), ("0.2", [0.3, 0.4])):
        text += f"lr={rate}\n"
        for fold, low in enumerate(lows):
            text += f"Fold {fold}\n"
            text += "".join(f"[{n}] val_loss {low + abs(n - 9) / 10:.2f}\n" for n in range(1, 40))
            text += f"Early stopping, best iteration is:\n[9] val_loss {low:.2f}\n"
    best = nbquiet.fold(text).best()
    assert (list(best.name), list(best.value)) == (["lr=0.2", "lr=0.1"], pytest.approx([0.35, 0.4]))


@pytest.mark.parametrize(
    ("line", "story"),
    [
        (lambda i: f"epoch {i} top1_error {50 / i + i / 20:.3f}", "lowest 3.163, epoch 31"),
        (lambda i: f"epoch {i} error rate {1 / i:.4f}", "lowest 0.0067, epoch 149"),
        (lambda i: f"Validation loss decreased ({1 / i:.4f} --> {1 / (i + 1):.4f})", "lowest 0.0066, line 150"),
        (lambda i: f"Epoch {i}: drift improved from {9 + i}.0 to {10 + i}.0", "highest 160.0, epoch 150"),
        (lambda i: f"Loss after epoch {i}: {1 / i:.4f}", "lowest 0.0067, epoch 149"),
        (lambda i: f"New best score: {12 / i:.3f}", None),
        (lambda i: f"Epoch {i}: train {1 / i:.4f} | val {1 + abs(i - 9) / 9:.2f}", "lowest 1.00, epoch 9"),
        (lambda i: f"{i}:\tlearn: 0.9\ttest: {min(i, 80 - i / 9) / 99:.3f}\tbest: {min(i, 72) / 99:.3f} (3)", "highest 0.727, step 72"),
        (lambda i: f"epoch {i} score {1 / i:.4f}", "from 1.0000 to 0.0067"),
        (lambda i: f"epoch {i} reward_std {1 / i:.4f}", "from 1.0000 to 0.0067"),
        (lambda i: f"epoch {i} loss {'-inf' if i == 9 else 1 / i:.6}", "; -inf at epoch 9"),
        (lambda i: f"epoch {i} lr {1 / i:.4f} loss 0.5", None),
        (lambda i: f"reading shard {i * 37 % 150} of the data", None),
        (lambda i: f"[LightGBM] [Info] Start training from score -0.{i * 37 % 150}", None),
    ],
)  # fmt: skip
def test_a_best_is_claimed_only_where_its_direction_is_known(line, story):
    (row,) = fold_writes([(0, "".join(f"{line(i)}\n" for i in range(1, 151)))]).model.rows
    assert not row.ranking
    assert row.trend.story.endswith(story) if story else not row.trend


def test_the_user_settles_any_doubt():
    text = "".join(
        f"round {i} loss {1 / i:.4f} Drift {abs(i - 120) + 0.25}\n" for i in range(1, 300)
    )
    folded = fold_writes([(0, text)], metric="drift:min")
    assert folded.summary.endswith("lowest 0.25, round 120")
    assert list(folded.run.best().iloc[0]) == ["", "drift", 0.25, 120]
    assert nbquiet.fold(text.replace("loss", "mass")).best().empty


def test_a_history_that_is_printed_again_and_again_is_one_curve():
    text = "".join(f"epoch {e} loss {1 / e:.4f}\n" for n in range(2, 40) for e in range(1, n))
    (row,) = fold_writes([(0, text)]).model.rows
    assert list(row.trend.bars) == sorted(row.trend.bars, reverse=True)


def test_a_tables_header_names_its_columns():
    rows = [f"{i:7d}   {1 / i:10.4f}   {1 / i + i * 0.002:10.4f}" for i in range(1, 200)]
    run = nbquiet.fold("\n".join(["  epoch   train_loss   valid_loss", *rows]))
    assert (
        list(run.to_frame())
        == list(run.groups[1].to_frame())
        == ["epoch", "train_loss", "valid_loss"]
    )
    assert list(run.best().iloc[0]) == ["", "valid_loss", 0.0895, 22]


def test_boxed_rows_take_the_step_from_their_own_box():
    box = "{0}\n| rollout/ |\n|    ep_rew_mean | {1} |\n| time/ |\n|    iterations | {2} |\n{0}\n"
    run = nbquiet.fold("".join(box.format("-" * 20, 99.5 - abs(n - 7), n) for n in range(1, 30)))
    assert list(run.best().iloc[0]) == ["", "ep_rew_mean", 99.5, 7]


def test_test_values_stay_out_of_the_training_column():
    text = ""
    for epoch in range(1, 6):
        text += f"Epoch {epoch}\n" + "".join(
            f"loss: 0.{epoch}{n}  [{n * 50:3}/ 400]\n" for n in range(8)
        )
        text += f"Test Error: \n Accuracy: 5{epoch}.0%, Avg loss: 9.{epoch}\n"
    frame = nbquiet.fold(text).to_frame()
    assert list(frame) == ["epoch", "step", "loss", "test_accuracy", "test_loss"]
    assert (frame.loss.max(), list(frame.test_loss.dropna())) == (0.57, [9.1, 9.2, 9.3, 9.4, 9.5])


def test_a_best_that_fell_between_printed_steps_still_gives_the_direction():
    lines = [
        f"{step}00:\tlearn: {1 / (step + 2):.4f}\ttest: {test:.4f}\tbest: {test - (step > 0) / 999:.4f} ({step}00)"
        for model in range(30)
        for step in range(5)
        if (test := 1 / (step + 1.5) + model / 1000)
    ]
    assert "lowest 0.1818" in fold_writes([(0, "\n".join(lines))]).summary


def prose(rng, lines):
    return "".join(" ".join(rng.choices(keyword.kwlist, k=9)) + "\n" for _ in range(lines))


@pytest.mark.parametrize(("before", "between"), [(0, 30), (3000, 30), (20_000, 3), (0, 300)])
@pytest.mark.parametrize(
    ("usual", "rare", "best"),
    [
        ("val_loss {:.2f}", "val_loss 5e-05", 5e-05),
        ("val_loss: {:.4f}", "val_loss: 0.0100 *", 0.01),
        ("val_f1={:.3f}", "val_f1=9.900 ", 9.9),
        ("'eval_rmse': {:.2f}}}", "'eval_rmse': -0.5}", -0.5),
    ],
)
def test_a_metric_amid_prose_is_read_in_any_form(before, between, usual, rare, best):
    rng = random.Random(before)
    said = (rare if e == 150 else usual.format(0.2 + abs(e - 60) / 100) for e in range(200))
    text = "".join(f"{prose(rng, between)}epoch {e} {line}\n" for e, line in enumerate(said))
    folded = fold_writes([(0, prose(rng, before) + text)])
    assert folded.run.best()[["value", "step"]].values.tolist() == [[best, 150]]
    assert [result.ranks[0][1:] for result in folded.model.results] == [(best, 150)]


def test_a_metric_that_stands_in_free_text_too_has_no_false_best():
    rng = random.Random(1)
    text = "".join(
        f"{prose(rng, 30).replace(chr(10), ' loss 0.5' + chr(10))}epoch {e} loss {1 / (e + 1):.3f}\n"
        for e in range(400)
    )
    folded = fold_writes([(0, text)])
    (result,) = folded.model.results
    assert folded.run.best()[["value", "step"]].values.tolist() == [list(result.ranks[0][1:])]
    assert result.ranks[0][1:] == (0.003, 285)
