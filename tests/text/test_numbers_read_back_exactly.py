"""The numbers are the diagnosis."""

import math

import pytest

import nbquiet


def frame(lines):
    (group,) = nbquiet.fold("\n".join(lines)).groups
    return group.to_frame()


def test_every_value_comes_back_exactly():
    losses = [2.0 ** (step / 7 - 200) * (-1) ** step for step in range(3000)]
    table = frame(
        f"10:00:{step % 60:02} INFO epoch {step}/3000 loss={loss} seed 7"
        for step, loss in enumerate(losses)
    )
    assert table.to_dict("list") == {"epoch": list(range(3000)), "loss": losses}


@pytest.mark.parametrize(
    ("lines", "columns"),
    [
        (["reducing loss scale to 8.0", "reducing loss scale to 4.0"], {"scale": [8.0, 4.0]}),
        (
            ["val_f1: 0.5 top5=0.7", "val_f1: 0.6 top5=0.8"],
            {"val_f1": [0.5, 0.6], "top5": [0.7, 0.8]},
        ),
        (["12 files copied", "13 files copied"], {"files": [12, 13]}),
        (["1 loss 0.5", "2 loss 0.4"], {"value": [1, 2], "loss": [0.5, 0.4]}),
        (["seen 999 rows", "seen 1,234,567 rows"], {"seen": [999, 1234567]}),
        (["perda 0,981", "perda 1,234"], {"perda": [0.981, 1.234]}),
        (["shape (1,200)", "shape (2,300)"], {"shape": [1, 2], "shape_2": [200, 300]}),
        (
            ["id 9007199254740993", "id 9007199254740995"],
            {"id": [9007199254740993, 9007199254740995]},
        ),
        (["{'f1': 0.5}", "{'f1': 0.6}"], {"f1": [0.5, 0.6]}),
        (
            ["lr=0.2 | 5 ms | 900 tok/s", "lr=0.1 | 6 ms | 950 tok/s"],
            {"lr": [0.2, 0.1], "time": [5, 6], "tok_s": [900, 950]},
        ),
        (["took 01:05", "took 02:00"], {"took": [65, 120]}),
        (
            ["エポック1の損失は0.5", "エポック2の損失は0.4"],
            {"エポック": [1, 2], "損失": [0.5, 0.4]},
        ),
        (
            ["{'loss': 0.5, 'lr': 5e-05}", "{'loss': 0.4, 'lr': 4e-05}"],
            {"loss": [0.5, 0.4], "lr": [5e-05, 4e-05]},
        ),
    ],
)
def test_columns_are_named_after_their_neighbours(lines, columns):
    assert frame(lines).to_dict("list") == columns


def test_nan_and_inf_keep_their_rows():
    loss = frame(["loss 1.5", "loss nan", "loss -inf"])["loss"]
    assert (loss[0], math.isnan(loss[1]), loss[2]) == (1.5, True, -math.inf)


def test_different_units_do_not_share_a_column():
    assert list(frame(["step 900ms", "step 1s"])) == ["step_ms", "step_s"]


def test_a_fortran_exponent_is_read():
    assert list(frame(["f= 0.7605D-17", "f= 0.1250D+03"])["f"]) == [0.7605e-17, 125.0]


def test_a_two_line_log_gives_a_row_an_epoch():
    losses = [
        (round(1 / epoch, 4), round(0.3 + abs(epoch - 60) / 90, 4)) for epoch in range(1, 201)
    ]
    run = nbquiet.fold(
        "".join(
            f"Epoch {epoch}/200\n50/50 - {epoch % 3}s - loss: {loss:.4f} - val_loss: {other:.4f}\n"
            for epoch, (loss, other) in enumerate(losses, 1)
        )
    )
    assert run.to_frame().to_dict("list") == {
        "epoch": list(range(1, 201)),
        "loss": [loss for loss, _ in losses],
        "val_loss": [other for _, other in losses],
    }


def test_a_rarer_series_joins_the_steps_that_it_belongs_to():
    lines = []
    for step in range(100):
        lines.append(f"step {step} loss {1 / (step + 1):.4f}")
        lines += [f"validation at step {step}: val_loss {step / 100:.2f}"] * (step % 10 == 9)
    table = nbquiet.fold("\n".join(lines)).to_frame().set_index("step")
    assert len(table) == 100
    assert table["val_loss"].dropna().to_dict() == {step: step / 100 for step in range(9, 100, 10)}
