"""The difference of two configs' mean scores, with noise from both test rows and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Self

import numpy as np

from harness.metrics import Metric, confusion, margins, score
from reports.stats.bootstrap import RESAMPLES, resampled_scores
from reports.stats.intervals import TAIL, Estimate, Term, half_width


@dataclass(frozen=True)
class SeedNoise:
    """How one config's score varies from seed to seed."""

    seeds: int
    variance: float
    row_variance: float
    """The part of `variance` that comes of seeds erring on different rows of a finite test set."""

    def terms(self) -> list[Term]:
        """A few seeds can score alike by luck, but cannot vary less than their rows make them."""
        shortfall = max(self.row_variance - self.variance, 0)
        return [(self.variance / self.seeds, self.seeds - 1), (shortfall / self.seeds, inf)]

    def projected(self, seeds: int, rows_factor: float) -> "SeedNoise":
        removed = min(self.variance, self.row_variance) * (1 - 1 / rows_factor)
        return SeedNoise(
            max(seeds, self.seeds), self.variance - removed, self.row_variance / rows_factor
        )


@dataclass(frozen=True)
class Difference:
    value: float
    row_variance: float
    """From the choice of test rows, as it would be with endless seeds."""
    seed_noise: tuple[SeedNoise, ...]
    """Of the sides that have any and that ran more than one seed."""
    seed_noise_known: bool
    """False when a side that is not deterministic ran one seed: the interval is then too narrow."""

    def half_width(self, tail: float = TAIL) -> float:
        seed_terms = [term for noise in self.seed_noise for term in noise.terms()]
        return half_width([(self.row_variance, inf), *seed_terms], tail)

    @property
    def estimate(self) -> Estimate:
        reach = self.half_width()
        return Estimate(self.value, self.value - reach, self.value + reach)

    def projected(self, seeds: int = 0, rows_factor: float = 1) -> Self:
        """As it would be with at least `seeds` seeds and `rows_factor` times the test rows."""
        noise = tuple(side.projected(seeds, rows_factor) for side in self.seed_noise)
        return replace(self, row_variance=self.row_variance / rows_factor, seed_noise=noise)


@dataclass(frozen=True)
class Predictions:
    """One config's class numbers on test, a row a seed."""

    classes: np.ndarray
    deterministic: bool = False


def differences(
    truth: np.ndarray,
    baseline: Predictions,
    others: Sequence[Predictions],
    classes: int,
    metric: Metric,
    only: Sequence[int] | None = None,
    resamples: int = RESAMPLES,
) -> list[Difference]:
    """Each of `others` less `baseline`."""
    configs = [baseline, *others]
    predicted = np.vstack([config.classes for config in configs])
    counts = np.stack([confusion(truth, row, classes) for row in predicted])
    ends = np.cumsum([len(config.classes) for config in configs])[:-1]
    scores = np.split(score(metric, *margins(counts), only), ends)
    resampled = np.split(resampled_scores(truth, predicted, classes, metric, only, resamples), ends)
    noise = list(map(_seed_noise, configs, scores, resampled))
    least_variance = _least_variance(counts[0].sum(-1), metric, only)

    def against_baseline(index: int) -> Difference:
        sides = tuple(side for side in (noise[0], noise[index]) if side)
        variance = float((resampled[index].mean(0) - resampled[0].mean(0)).var(ddof=1))
        # The bootstrap and the spread of the seeds both hold this part; count it once.
        twice = sum(side.row_variance / side.seeds for side in sides)
        return Difference(
            float(scores[index].mean() - scores[0].mean()),
            max(max(variance, least_variance) - twice, 0),
            sides,
            all(c.deterministic or len(c.classes) > 1 for c in (baseline, configs[index])),
        )

    return [against_baseline(index) for index in range(1, len(configs))]


def _seed_noise(config: Predictions, scores: np.ndarray, resampled: np.ndarray) -> SeedNoise | None:
    if config.deterministic or len(scores) < 2:
        return None
    moves = resampled - resampled.mean(1, keepdims=True)
    return SeedNoise(len(scores), float(scores.var(ddof=1)), float(moves.var(0, ddof=1).mean()))


def _least_variance(true: np.ndarray, metric: Metric, only: Sequence[int] | None) -> float:
    """That of one row won and one lost.

    Two models that agree on every row of a small test set may still differ, which a bootstrap
    cannot see: it would give an interval of width zero.
    """
    present = np.flatnonzero(true)
    one_of = np.eye(len(true))
    by_size = np.argsort(-true)
    mistaken_for = np.where(present == by_size[0], by_size[1], by_size[0])
    hits = true - one_of[present]
    spoilt = score(
        metric, hits, np.broadcast_to(true, hits.shape), hits + one_of[mistaken_for], only
    )
    return float(2 * np.mean((score(metric, true, true, true, only) - spoilt) ** 2))
