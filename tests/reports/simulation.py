"""Predictions whose true scores are known, for counting how often an interval or verdict errs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from harness.metrics import margins, score
from reports.stats.difference import Predictions, differences
from reports.stats.margin import corrected_tail, judge

BASELINE_ACCURACY = 0.72


@dataclass(frozen=True)
class World:
    """A model is right on a row when the row's difficulty for it is under a threshold.

    Difficulty is normal, and has parts that all models, a config's seeds, and one seed alone have.
    """

    rows: int = 800
    seeds: int = 3
    seed_sd: float = 0.005
    config_share: float = 0.05
    seed_share: float = 0.05
    shares: tuple = (1 / 3, 1 / 3, 1 / 3)
    metric: str = "macro_f1"
    deterministic_others: bool = False

    def true_score(self, accuracy):
        classes = len(self.shares)
        rates = np.where(np.eye(classes), accuracy, (1 - accuracy) / (classes - 1))
        return float(score(self.metric, *margins(np.array(self.shares)[:, None] * rates)))

    def compare(self, rng, losses):
        """Differences from the baseline of configs that truly lose `losses` in accuracy."""
        classes = len(self.shares)
        truth = rng.choice(classes, self.rows, p=self.shares)
        lure = (truth + rng.integers(1, classes, self.rows)) % classes
        common = np.sqrt(1 - self.config_share - self.seed_share) * rng.normal(size=self.rows)

        def config(loss, deterministic):
            seeds = 1 if deterministic else self.seeds
            own = np.sqrt(self.config_share) * rng.normal(size=self.rows)
            noise = np.sqrt(self.seed_share) * rng.normal(size=(seeds, self.rows))
            luck = 0 if deterministic else rng.normal(0, self.seed_sd, (seeds, 1))
            right = common + own + noise < ndtri(BASELINE_ACCURACY - loss + luck)
            return Predictions(np.where(right, truth, lure), deterministic)

        others = [config(loss, self.deterministic_others) for loss in losses]
        return differences(truth, config(0, False), others, classes, self.metric, resamples=200)

    def rates(self, runs, margin=0.05, seed=0):
        """Each run has four configs that lose `margin`, and four that equal the baseline."""
        rng = np.random.default_rng(seed)
        true = self.true_score(BASELINE_ACCURACY - margin) - self.true_score(BASELINE_ACCURACY)
        tail = corrected_tail(4)
        covered, wrongly_within, equal_within = [], [], []
        for _ in range(runs):
            found = self.compare(rng, [margin] * 4 + [0] * 4)
            within = [judge(difference, -true, tail) == "within" for difference in found]
            covered += map(lambda d, t: d.estimate.may_be(t), found, [true] * 4 + [0] * 4)
            wrongly_within.append(any(within[:4]))
            equal_within += within[4:]
        return {
            "coverage": np.mean(covered),
            "wrongly_within": np.mean(wrongly_within),
            "equal_within": np.mean(equal_within),
        }
