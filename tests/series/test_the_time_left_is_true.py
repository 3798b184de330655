"""What a running heading says of a loop's progress, on a simulated clock."""

import re

import pytest
from drivers.core import start

from nbquiet.series.progress import Pace

UNITS = {"s": 1, "min": 60, "h": 3600}


def headings(turn, turns, seconds):
    """The remarks after each turn of a steady loop."""
    folded, pace = start(), Pace()
    for n in range(turns):
        folded.put((0, turn(n)))
        folded.draw(n * seconds, lambda *_: True)
        summary = folded.recording.summary(running=True)
        yield " · ".join([*pace.remarks(summary.progress, n * seconds), *summary.remarks])


def seconds_in(heading):
    said = re.search("about (.*) left", heading)[1]
    return sum(float(n) * UNITS[unit] for n, unit in re.findall(r"([\d.]+) (\w+)", said))


@pytest.mark.parametrize("seconds", [0.5, 7, 400])
@pytest.mark.parametrize(
    "turn",
    [
        lambda n: f"Epoch {n + 1}/150\n50/50 - 0s - loss: {1 / (n + 1):.4f}\n",
        lambda n: "".join(f"epoch [{n + 1}/150] batch {b}/3 loss 0.{n}\n" for b in (1, 2, 3)),
        lambda n: f"copied {n + 1} of 150 files\n",
    ],
)
def test_the_time_left_is_within_a_tenth(turn, seconds):
    for done, heading in list(enumerate(headings(turn, 130, seconds), 1))[5:]:
        assert f" {done} of 150" in heading
        assert seconds_in(heading) == pytest.approx((150 - done) * seconds, rel=0.1)


@pytest.mark.parametrize(
    "turn",
    [
        lambda n: f"epoch {n} loss {1 / (n + 1):.4f}\n",
        lambda n: f"epoch {n // 50} batch {n % 50}/50 loss {1 / (n + 1):.4f}\n",
        lambda n: f"step {n} correct {n * 7 % 90}/100\n",
    ],
)
def test_a_loop_with_no_total_has_no_time_left(turn):
    assert not any("left" in heading for heading in list(headings(turn, 120, 1))[5:])


def test_a_sweep_speaks_of_its_current_model_and_a_finished_one_of_neither():
    def turn(n):
        return f"Epoch {n % 80 + 1}/80 val_loss {n // 80 + abs(n % 80 - 19) / 100:.4f}\n"

    said = list(headings(turn, 140, 1))
    assert said[20:22] == [f"epoch {e} of 80 · about {80 - e} s left" for e in (21, 22)]
    assert "no better" not in said[90]
    assert (
        said[-1]
        == "epoch 60 of 80 · about 20 s left for this model · no better val_loss for 40 epochs"
    )
    folded = start()
    folded.put((0, "".join(map(turn, range(140)))))
    assert not re.search("left|no better| of 80", folded.finish().summary)
