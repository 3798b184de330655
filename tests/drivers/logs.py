"""Made-up logs that hold every kind of record."""

import random

from nbquiet.core.rules import Rule

from .core import distinct_line, word

RECORDS = [
    "step {n} loss {x}", "step {n} loss nan", "{n}", "-{n}", "", "-----", "{n}  {x}  {n}", "id  a  b", "  indented {n}",
    "INFO:tensorflow:saved {n}", "INFO:app:opened {w}", "INFO:app:config {{", "}}", "WARNING:app:", "WARNING:app:slow {n}",
    "layer {w} has {n} weights", "object at {h}", "a.py:{n}: UserWarning: careful\n  warn()", "{d}", "ERROR {d}", "line {n}\r",
    "\r{n}%|#| {n}/9 [1it/s]", 'Traceback (most recent call last):\n  File "a", line {n}\nKeyError: {n}', "Instructions for updating:",
    "  inflating: {w}", "шаг {n}", "task {w} failed", "commit {s} ok", "dump {{", "{s}",
    "GET /a/{n} status {c}", "round {n} loss {o}", "trial {n} with a={n}, b={w}, c={x} score {x}", "batch {n} best: {c}.5",
]  # fmt: skip


def made_up_writes(seed):
    """Floods of a few records, broken by others, on both streams."""
    rng, writes = random.Random(seed), []
    for _ in range(12):
        usual, stream, text = rng.sample(RECORDS, rng.randint(1, 4)), int(rng.random() < 0.2), ""
        for _ in range(rng.choice([3, 40, 400])):
            record = rng.choice(RECORDS if rng.random() < 0.02 else usual)
            values = {
                "n": rng.randrange(10 ** rng.randint(1, 4)),
                "x": rng.random(),
                "c": rng.choice([200] * 150 + [404, 500]),
                "o": rng.choice([1] * 150 + [900]) * (1 + rng.random()),
                "h": hex(rng.getrandbits(32)),
                "s": f"{rng.getrandbits(64):x}",
            }
            text += (
                record.format(
                    w=word(rng.randrange(9)), d=distinct_line(rng.randrange(300)), **values
                )
                + "\n"
            )
        writes.append((stream, text))
    rules = {
        "strict": rng.random() < 0.5,
        "plain_lines": rng.choice([2, 50]),
        "max_lines": rng.choice([60, 2000]),
    }
    rules["keep_own"] = rng.random() < 0.1
    if rng.random() < 0.3:
        rules |= {"keep": (Rule("77"),), "mute": (Rule("33"),)}
    return writes, rules
