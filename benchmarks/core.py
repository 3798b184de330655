"""The core, with its journal, beside Drain3."""

import tempfile
from functools import partial
from pathlib import Path

from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig

import nbquiet
from nbquiet.core.rules import Rules
from nbquiet.journal.writer import SEGMENT_BYTES, Journal
from nbquiet.recording.recording import Recording

from . import medians, texts, timed


def drain3(lines):
    miner = TemplateMiner(config=TemplateMinerConfig())  # its defaults, which mask nothing
    for line in lines:
        miner.add_log_message(line)


def on_disk(text):
    with tempfile.TemporaryDirectory() as folder:
        recording = Recording(Rules(strict=True), Journal("", Path(folder)))
        for start in range(0, len(text), SEGMENT_BYTES):  # in batches, as in a kernel
            recording.write(0, text[start : start + SEGMENT_BYTES].encode())
        recording.finish()
        recording.close()


def measure():
    figures = {}
    for name, lines, repeats in (
        ("a flood of 20 patterns", texts.flood(1_000_000), 7),
        ("no repeats", texts.no_repeats(15_000), 3),
    ):
        text = "\n".join(lines)
        work = {
            "fold()": partial(nbquiet.fold, text),
            "on disk": partial(on_disk, text),
            "Drain3": partial(drain3, lines),
        }
        seconds = medians({who: timed(each) for who, each in work.items()}, repeats)
        figures[f"{name}: lines a second"] = {
            who: len(lines) / each for who, each in seconds.items()
        }
        theirs = seconds.pop("Drain3")
        figures[f"{name}: times Drain3's speed"] = {
            who: theirs / each for who, each in seconds.items()
        }
    for name, make in {
        "distinct lines": lambda n: "\n".join(texts.no_repeats(n // 20)),
        "one line of words": lambda n: "a word " * (n * 2 // 14),
        "one line of digits": lambda n: "7" * n,
    }.items():
        sizes = {n: timed(partial(nbquiet.fold, make(n))) for n in (2_000_000, 20_000_000)}
        small, large = medians(sizes, 1 if name == "distinct lines" else 3).values()
        figures[f"ten times the input, {name}: times the time"] = large / small
    return figures
