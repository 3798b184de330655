"""What is read, what is never claimed, and what the user can ask for in its place."""

import re

import pytest
from drivers.core import fold, fold_writes

import nbquiet
from nbquiet.core.log import page, samples
from nbquiet.core.rules import Rule
from nbquiet.text.numbers.reader import named_metrics


def dip(step, at=20):
    return f"{0.3 + abs(step - at) / 100:.4f}"


def peak(step, at=20):
    return f"{0.9 - abs(step - at) / 500:.4f}"


def log(line, steps=120):
    return "".join(f"{line(step)}\n" for step in range(1, steps + 1))


def best(text, *metric):
    return nbquiet.fold(text).best(*metric).values.tolist()


@pytest.mark.parametrize(
    ("line", "metric", "value"),
    [
        (lambda e: f"Epoch {e} | Train/Valid Acc: {60 + e / 5:.2f}%/{peak(e)}%", "valid_acc", 0.9),
        (lambda e: f"epoch {e} loss (train/val/test): {1 / e:.3f} / {dip(e)} / 0.{e}", "val_loss", 0.3),
        (lambda e: f"epoch {e} val loss/acc {dip(e)}/0.{e}", "val_loss", 0.3),
        (lambda e: f"第{e}轮，训练损失：{1 / e:.4f}，验证集准确率：{peak(e)}，用时0.{e}秒", "验证集准确率", 0.9),
        (lambda e: f"轮次 {e} 测试损失 {dip(e)}", "测试损失", 0.3),
        (lambda e: f"エポック {e}: 学習率 0.{e}, 検証損失 {dip(e)}", "検証損失", 0.3),
        (lambda e: f"Эпоха {e}: потери на обучении {1 / e:.3f}, потери на валидации {dip(e)}", "валидации_потери", 0.3),
        (lambda e: f"Эпоха {e}: точность {peak(e)}, время 1.{e}", "точность", 0.9),
        (lambda e: f"Época {e} - perda de treino: {1 / e:.3f} - perda de validação: {dip(e)}", "validação_perda", 0.3),
        (lambda e: f"Paso {e}, exactitud en prueba={peak(e)}", "prueba_exactitud", 0.9),
        (lambda e: f"Comparison after {e} epochs\naccuracy: {peak(e)}", "accuracy", 0.9),
        (lambda e: f"round {e} Sharpe ratio: {peak(e)}", "sharpe_ratio", 0.9),
        (lambda e: f"episode {e} net profit {peak(e)}", "profit", 0.9),
        (lambda e: f"epoch {e} recall 0.{e} average precision {peak(e)}", "average_precision", 0.9),
        (lambda e: f"epoch {e}\nAP @[ IoU=0.50:0.95 ] = {peak(e)}\nAP @[ IoU=0.50 ] = 0.9{e}", "ap", 0.9),
        (lambda e: f"Epoch {e}: 100%|██| 9/9 [00:00<00:00, 3it/s, val_loss=0.{e}]\nEpoch {e} val loss {dip(e)}", "val_loss", 0.3),
        (lambda e: "".join(f"epoch {e} batch {b} loss 0.0{e}{b}\n" for b in range(4)) + f"epoch {e} loss {dip(e)}", "loss", 0.3),
    ],
)  # fmt: skip
def test_the_metric_is_read_however_it_is_worded(line, metric, value):
    folded = fold_writes([(0, log(line))])
    assert folded.run.best().values.tolist() == [["", metric, value, 20]]
    assert f"est {value:.4f}" in folded.model.rows[0].trend.story


@pytest.mark.parametrize("steps", [120, 9000])
@pytest.mark.parametrize(
    "line",
    [
        "epoch {} loss: tensor({}, device='cuda:0', grad_fn=<NllLossBackward0>)",
        "epoch {} loss tensor([{}])",
        "epoch {} loss tf.Tensor({}, shape=(), dtype=float32)",
        "epoch {} loss <tf.Tensor: shape=(), dtype=float32, numpy={}>",
        "{{'epoch': {}, 'loss': np.float64({})}}",
        "{{'step': {}, 'loss': Array({}, dtype=float32)}}",
        "The loss was {1} at step {0}.",
        "Iteration: {}. Loss: {}.",
        "Epoch {}... loss {}",
    ],
)
def test_neither_a_type_nor_a_full_stop_changes_what_a_number_is(line, steps):
    text = log(lambda e: line.format(e, dip(e)), steps)
    assert best(text) == [["", "loss", 0.3, 20]]
    assert re.search(r"lowest 0\.3000, \w+ 20$", fold(text).summary, re.MULTILINE)


@pytest.mark.parametrize("steps", [120, 9000])
def test_a_typographic_minus_is_a_minus(steps):
    text = log(lambda e: f"step {e} loss {min(9, abs(e - 70) / 100 - 0.2):.4f}", steps)
    text = text.replace("-", "−")
    assert best(text) == [["", "loss", -0.2, 70]]
    folded = fold(text)
    assert "lowest -0.2000, step 70" in folded.summary
    assert min(point.value for point in folded.model.rows[0].series[0].points) == -0.2


def test_a_rare_line_of_a_long_run_is_read_through_its_type():
    lines = [b"final loss: np.float64(0.25)", b"loss tensor([-.5])", b"size tensor(3)"]
    assert sorted(named_metrics(lines, "")) == [(0, "loss", 0.25), (1, "loss", -0.5)]


@pytest.mark.parametrize("line", ["Saved the model of step #{}.", "Finished task {}.0 on a worker"])
def test_an_index_has_no_trend(line):
    (row,) = fold(log(lambda e: line.format(e % 70), 400)).model.rows
    assert row.trend is None


def test_a_table_has_the_printed_values_and_not_the_bars():
    text = log(lambda e: f"Epoch {e}: 100%|██| 9/9 [00:00<00:00, 3it/s, val_loss=0.{e}]\nEpoch {e} val loss {dip(e)}")  # fmt: skip
    assert nbquiet.fold(text).to_frame().to_dict("list") == {
        "epoch": list(range(1, 121)),
        "val_loss": [float(dip(e)) for e in range(1, 121)],
    }


@pytest.mark.parametrize(
    "line",
    [
        lambda e: f"epoch {e} D loss: {dip(e)} G loss: {peak(e)}",
        lambda e: f"[{e}/120] errD {dip(e)} lossG {peak(e)}",
        lambda e: f"step {e} generator loss {dip(e)}\nstep {e} discriminator loss {peak(e)}",
        lambda e: f"Epoch {e // 10} [{e % 10 * 64}/640] loss {dip(e)}",
        lambda e: f"threshold={e / 200} precision={e / 130:.3f} recall={1 - e / 130:.3f}",
        lambda e: f"model=m{e} accuracy={peak(e)} auc={peak(e, 50)}",
        lambda e: f"Epoch {e} [val]: 100%|██| 9/9 [00:00<00:00, 3it/s, loss={dip(e)}]",
        lambda e: f"val_loss improved by {1 / e:.3f}",
        lambda e: f"epoch {e} loss: tensor([{dip(e)}, {peak(e)}])",
    ],
)
def test_there_is_no_best_without_a_clear_winner(line):
    folded = fold_writes([(0, log(line))])
    assert folded.run.best().empty
    assert not any(word in folded.summary for word in ("lowest", "highest", "best of"))


def sweep(before="", after="", start="Using cuda\n"):
    return start + "".join(
        before.format(name, size) + log(lambda e, low=low: f"epoch {e} val_loss {low + 1 / e:.4f}", 40) + after.format(name)
        for name, low, size in (("resnet", 0.3, 900), ("vgg", 0.1, 138400), ("mobile", 0.2, 50))
    )  # fmt: skip


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (sweep(after="Trained {}\n"), "vgg"),
        (sweep(after="Saved the weights of {}\n"), "vgg"),
        (sweep(after="{}\n"), "no. 2"),
        (sweep("=====\n{}\n=====\n", start=""), "vgg"),
        (sweep("Model: {}\n-----\nTrainable params: {}\n"), "Model: vgg"),
        (sweep("Network {}\nweights {}\n"), "vgg"),
    ],
)
def test_a_name_is_that_of_its_own_model(text, name):
    assert best(text)[0][0] == name


def folds(score=lambda c, k: 0.9 - abs(c - 7) / 100):
    return [f"[CV {k}/3] END C={c};, score={score(c, k):.3f} total time= 0.1s\n" for c in range(1, 31) for k in (1, 2, 3)]  # fmt: skip


def test_results_that_share_a_line_are_both_read():
    lines = folds()
    lines[17:20] = ["".join(lines[17:20]).replace("\n", "") + "\n\n\n"]
    assert best("".join(lines)) == best("".join(folds()))
    assert len(nbquiet.fold("".join(lines)).to_frame()) == 90


def test_folds_without_numbers_are_ranked_too():
    lines = [re.sub(r" ./3\] END", "]", line) for line in folds()]
    assert (
        "C=7   score mean 0.9000 of 3 folds"
        in fold_writes([(0, "".join(lines))], strict=True).summary
    )


@pytest.mark.parametrize("change", [lambda x: x[:19] + x[20:], lambda x: x + x[18:21]])
def test_there_is_no_ranking_if_a_candidate_has_too_few_folds_or_too_many(change):
    assert best("".join(change(folds()))) == []


def test_the_user_chooses_among_metrics():
    text = log(lambda e: f"depth={e} accuracy={peak(e)} auc={peak(e, 50)} drift={dip(e, 70)}")
    (row,) = fold_writes([(0, text)]).model.rows
    assert [ranks[0].segment for ranks in row.others] == ["depth=20", "depth=50"]
    assert [best(text, each)[0][0] for each in ("auc", "drift:min")] == ["depth=50", "depth=70"]
    with pytest.raises(ValueError, match=r"No series is called val_f1\. There are: accuracy, auc"):
        best(text, "val_f1")
    with pytest.raises(ValueError, match="NAME:min or NAME:max"):
        best(text, "drift")
    assert (
        "No series is called f1. There are: " in fold_writes([(0, text)], metric="f1:max").summary
    )


@pytest.mark.parametrize("epochs", [60, 9000])
@pytest.mark.parametrize(
    "ending", ["Restoring model weights from the end of the best epoch: 40.", "bestIteration = 40"]
)
def test_the_epoch_that_was_kept_stays_in_sight_and_decides_the_metric(epochs, ending):
    text = log(lambda e: f"Epoch {e}\n9/9 - val_auc: {max(0.1, float(peak(e, 40))):.4f} - val_loss: {dip(min(e, 50))}", epochs)  # fmt: skip
    folded = fold_writes([(0, text + ending)])
    assert {"Epoch 40", "9/9 - val_auc: 0.9000 - val_loss: 0.5000"} <= set(folded.seen)
    assert "highest 0.9000, epoch 40" in folded.summary


def test_a_best_has_its_line_between_its_neighbours():
    (row,) = fold_writes([(0, log(lambda e: f"epoch {e} loss {dip(e)}"))]).model.rows
    assert row.trend.line == 19
    assert [each.lines[0] for each in row.evidence] == [
        f"epoch {e} loss {dip(e)}" for e in range(18, 23)
    ]


def test_a_training_log_folds_from_65_rows():
    assert "lowest 0.3000, epoch 20" in fold(log(lambda e: f"epoch {e} loss {dip(e)}", 65)).summary


def bar(epochs, words="tiny"):
    frames = (
        f"\r{words} Epoch {e}: {b}0%|█| {b}/9 [00:00<00:00, 3it/s, loss=0.{e}{b}, val_loss={dip(min(e - (b < 9), 90))}]"
        for e in range(1, epochs)
        for b in range(10)
    )
    return "".join(frames) + "\n"


@pytest.mark.parametrize("epochs", [60, 900])
def test_a_bar_that_overwrites_itself_gives_its_numbers_and_none_of_its_text(epochs, monkeypatch):
    monkeypatch.setattr(page, "LINES", 1000)
    monkeypatch.setattr(samples, "MOST_LINES", 1000)
    text = bar(epochs, "hunter2")
    folded = fold_writes([(1, text[at : at + 999]) for at in range(0, len(text), 999)])
    assert "lowest 0.3000, epoch 20" in folded.summary
    assert "hunter" not in str(folded.model)
    assert folded.run.best().values.tolist() == [["", "val_loss", 0.3, 20]]


@pytest.mark.parametrize(
    "frame", ["{}/90 ━━━ 0s 2ms/step - accuracy: {}", "eval: 9%|█| {}/90 [3it/s, acc={}]"]
)
def test_the_batches_of_an_evaluation_are_no_curve(frame):
    text = "".join("\r" + frame.format(n, peak(n)) for n in range(1, 91))
    assert fold_writes([(0, text)]).model.rows == ()


def test_a_muted_bar_gives_no_numbers():
    folded = fold_writes([(1, bar(60))], mute=(Rule("tiny"),))
    assert (folded.model.rows, folded.model.results) == ((), ())
