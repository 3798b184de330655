"""Measures nbquiet beside the alternatives. Run `python scripts/dev.py benchmark`."""

import statistics
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))  # for the drivers of kernels and browsers


def medians(contenders, repeats):
    """The median of what each function returns. The repeats interleave, so load hits all alike."""
    results = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, measure in contenders.items():
            results[name].append(measure())
    return {name: statistics.median(values) for name, values in results.items()}


def timed(work):
    def measure():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return measure
