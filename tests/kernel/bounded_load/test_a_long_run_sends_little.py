"""Over an hour a running cell sends under 20 MB, and on Colab no more than its text and 2 MB."""

import json
import random
import re

import pytest
from drivers.frontend import FakeKernel

from nbquiet.kernel.any_thread.compat import Host

HOUR, ENVELOPE = 3600, 600


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "lines_a_minute"), [(Host.LAB, 60), (Host.COLAB, 2), (Host.COLAB, 60)]
)
def test_an_hour_of_updates_is_small_and_keeps_its_promises(host, lines_a_minute, tmp_path):
    sent, due = [], []

    def receive(request, message):
        sent.append(len(content := json.dumps(message["content"])) + ENVELOPE)
        if silence := re.search(r'data-silence=\\"(\d+)', content):
            assert not due or kernel.now <= due[-1] + 15
            due.append(kernel.now + int(silence[1]))

    kernel, rng = FakeKernel(receive, journal_dir=str(tmp_path), stall_seconds=0), random.Random(1)
    kernel.begin(host)
    steps = text = 0
    for second in range(0, HOUR, 3):
        first, steps = steps, 300 + second * lines_a_minute // 60
        lines = "".join(
            f"step {n} loss {rng.random():.4f} acc {rng.random():.3f}\n"
            for n in range(first, steps)
        )
        text += len(lines)
        kernel.write(lines)
        kernel.wait(3)
    assert len(due) > HOUR / 90
    assert sum(sent) < (text + 2_000_000 if host is Host.COLAB else 20_000_000)
