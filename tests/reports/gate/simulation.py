"""The gate's rule on drawn scores, seed by seed as `bench gate` applies it."""

from collections import Counter

import numpy as np

from reports.gate.change import LEAST_SEEDS, Change


def rates(loss, runs, baseline_seeds=5, deviation=0.005, tolerance=0.01, max_seeds=8):
    """The share of each decision, and the mean number of seeds trained."""
    rng = np.random.default_rng(0)
    tally = Counter()
    for _ in range(runs):
        before = rng.normal(0.7, deviation, baseline_seeds).tolist()
        after = rng.normal(0.7 - loss, deviation, max_seeds).tolist()
        for seeds in range(LEAST_SEEDS, max_seeds + 1):
            decision = Change.between(before, after[:seeds]).decide(tolerance)
            if decision != "undecided":
                break
        tally.update({decision: 1, "seeds": seeds})
    return {key: tally[key] / runs for key in ("pass", "regression", "undecided", "seeds")}
