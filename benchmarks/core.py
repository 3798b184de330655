"""The core, with its journal, beside Drain3."""

from functools import partial

from drain3.drain import Drain

import nbquiet

from . import texts
from .timing import medians, timed


def drain3(lines):
    miner = Drain(max_clusters=10_000)  # as many as nbquiet tracks
    for line in lines:
        miner.add_log_message(line)


def measure():
    figures = {}
    for name, lines in (
        ("a flood of 20 patterns", texts.flood(1_000_000)),
        ("no repeats", texts.no_repeats(100_000)),
    ):
        ours = partial(nbquiet.fold, "\n".join(lines))
        seconds = medians({"ours": timed(ours), "drain3": timed(partial(drain3, lines))}, 3)
        figures[f"{name}: times Drain3's speed"] = seconds["drain3"] / seconds["ours"]
        figures[f"{name}: lines a second"] = len(lines) / seconds["ours"]
    for name, make in {
        "distinct lines": lambda n: "\n".join(texts.no_repeats(n // 20)),
        "one line of words": lambda n: "a word " * (n * 2 // 14),
        "one line of digits": lambda n: "7" * n,
    }.items():
        sizes = {n: timed(partial(nbquiet.fold, make(n))) for n in (2_000_000, 20_000_000)}
        small, large = medians(sizes, 1 if name == "distinct lines" else 3).values()
        figures[f"ten times the input, {name}: times the time"] = large / small
    return figures
