"""Five floods that users reported."""

import json
from pathlib import Path

import pytest
from drivers.core import rows

SCENARIOS = Path(__file__).parents[2] / "fixtures" / "scenarios"
EXPECTED = json.loads((SCENARIOS / "expected.json").read_text("utf-8"))


def play(kernel, name):
    expected = EXPECTED[name]
    kernel.check(expected.get("setup", "pass"))
    result = kernel.run((SCENARIOS / f"{name}.cell").read_text("utf-8"))
    assert result.status == expected["status"]
    assert rows(result.visible) <= expected["rows"]
    assert [needle for needle in expected["must_show"] if needle not in result.visible] == []
    return result, expected


def test_loss_scale(kernel, stock_kernel):
    result, _ = play(kernel, "loss-scale")
    assert len(result.messages) <= 100
    assert result.wire_bytes <= 1_500_000
    assert len(json.dumps(result.outputs)) < 300_000
    text = kernel.text("stdout")
    assert text == stock_kernel.check((SCENARIOS / "loss-scale.cell").read_text("utf-8")).stream()


@pytest.mark.posix
def test_shell_trainer(kernel):
    play(kernel, "shell-trainer")


def test_silent_hang(new_kernel, stack):
    result, expected = play(new_kernel(stack), "silent-hang")
    assert any(
        all(needle in snapshot for needle in expected["while_waiting"])
        for snapshot in result.snapshots
    )


def test_real_tensorflow(new_kernel, missing):
    kernel = new_kernel()
    if not kernel.value("bool(__import__('importlib.util').util.find_spec('tensorflow'))"):
        missing("TensorFlow is not installed")
    kernel.check("import io, logging; copy = io.StringIO(); handler = logging.StreamHandler(copy)")
    kernel.check(
        "handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT)); logging.getLogger('tensorflow').addHandler(handler)"
    )
    play(kernel, "tpu-log")
    assert (
        kernel.text("stdout")
        == kernel.value("copy.getvalue()") + "best validation accuracy: 0.9312\n"
    )
    assert kernel.text("stdout").count("INFO:tensorflow") == 3300
    result, expected = play(kernel, "training-error")
    assert rows(result.traceback) <= expected["traceback_rows"]
    assert all(needle in result.traceback for needle in expected["traceback_shows"])
