"""Recorded runs of real libraries, each against what the library itself held to be best."""

import re

import pytest
from drivers.real_runs import NAMES, cell_for, recorded

# Nothing in these logs says which of two metrics the library went by, so the test asks for it.
ASKED = {"xgboost-stops-on-auc": "eval_logloss", "grid-search-two-scorers": None}
# This log has only its running best, and no epochs.
RENAMED = {"lightning-stops-early": "best_score"}
UNFOLDED = {"keras-checkpoints-alone", "lightning-checkpoints", "lightning-stops-early"}
# The two streams of this log came out of order, so its names are in doubt.
NUMBERED = {"torch-names-in-bars": {"no. 1": "tiny", "no. 2": "wide", "no. 3": "middle"}}
ROUNDING = 0.00051  # Some libraries print only three decimals.


@pytest.fixture
def kernel(shared_kernels):
    return shared_kernels("newest")  # Only this one has pandas.


def best(kernel, metric=""):
    return kernel.value(f"__import__('nbquiet').last().best({metric!r}).values.tolist()")


def has_words(name, words):
    return all(re.search(rf"(?<![\w.]){re.escape(word)}(?![\w.])", name) for word in words)


@pytest.mark.parametrize("name", NAMES)
def test_every_place_in_the_ranking_is_true(kernel, name):
    answer, shown = recorded(name)["answer"], kernel.check(cell_for(name)).visible
    ranks = default = best(kernel)
    if name in ASKED:
        assert next((row[1] for row in default), None) == ASKED[name]
        ranks = best(kernel, answer["metric"])
    assert len(ranks) == len(answer["ranks"])
    for (said, metric, value, step), (_, true_value) in zip(ranks, answer["ranks"], strict=True):
        said = NUMBERED[name][said] if name in NUMBERED else said
        own = [value for words, value in answer["ranks"] if has_words(said, words)]
        assert metric == RENAMED.get(name, answer["metric"])
        assert [value, *own] == pytest.approx([true_value] * 2, abs=2 * ROUNDING)
        if "steps" in answer and name not in RENAMED:
            assert answer["steps"][str(int(step))] == pytest.approx(value, abs=ROUNDING)
    claim = re.search(r"(?:lowest|highest|mean) (-?[\d.]*\d)", shown)
    assert bool(claim) == (bool(default) and name not in UNFOLDED)
    if claim:
        assert float(claim[1]) == pytest.approx(default[0][2], abs=1e-4)
