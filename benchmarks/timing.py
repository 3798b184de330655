"""Interleaved repeats, so that a change in the machine's load hits every contender alike."""

import statistics
import time


def medians(contenders, repeats):
    """The median of what each function returns."""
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
