"""The change in a mean score between two sets of seeds, on the same test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt
from statistics import fmean
from typing import Literal, Self

import numpy as np
from scipy.special import nctdtr, stdtrit

from reports.stats.intervals import TAIL, Estimate, half_width

Decision = Literal["pass", "regression", "undecided"]

LEAST_SEEDS = 3
DEFAULT_MAX_SEEDS = 8
MOST_SEEDS = 1000
"""Where the search for a number of seeds that would do gives up."""
POWER = 0.85
"""How often a harmless change should pass."""

_MOST_ON_ONE_SIDE = 30
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Change:
    value: float
    variance: float
    """Of one seed's score, pooled over both sides."""
    seeds_before: int | None
    seeds_after: int | None
    """None for a side without seed noise."""

    @classmethod
    def between(
        cls,
        before: Sequence[float],
        after: Sequence[float],
        deterministic: tuple[bool, bool] = (False, False),
    ) -> Self:
        sides = [None if d else s for s, d in zip((before, after), deterministic, strict=True)]
        noisy = [side for side in sides if side]
        squares = sum(float(np.var(side)) * len(side) for side in noisy)
        freedom = sum(len(side) - 1 for side in noisy)
        counts = (len(side) if side else None for side in sides)
        return cls(fmean(after) - fmean(before), squares / max(freedom, 1), *counts)

    @property
    def exact(self) -> bool:
        return self.seeds_before is None and self.seeds_after is None

    def estimate(self, tail: float = TAIL) -> Estimate:
        """Without an interval where no side with seed noise has two seeds."""
        counts = [count for count in (self.seeds_before, self.seeds_after) if count]
        freedom = sum(counts) - len(counts)
        if counts and not freedom:
            return Estimate(self.value)
        reach = half_width([(self.variance * sum(1 / count for count in counts), freedom)], tail)
        return Estimate(self.value, self.value - reach, self.value + reach)

    def decide(self, tolerance: float) -> Decision:
        """A regression is surely a loss, and by its estimate one of the tolerance or more.

        Asking that it be surely more than the tolerance would leave clear losses undecided.
        """
        found = self.estimate()
        if found.low is None or found.high is None:
            return "undecided"
        limit = _ROUNDING - tolerance  # one row in 100 is a loss of 0.01, however it rounds
        if found.low > limit and not self.lacks_seeds:
            return "pass"
        return "regression" if found.high < 0 and found.value <= limit else "undecided"

    @property
    def lacks_seeds(self) -> bool:
        return self.seeds_after is not None and self.seeds_after < LEAST_SEEDS

    def settled(self, tolerance: float) -> Self | None:
        """With the fewest seeds that would decide it, if its value and variance held.

        The baseline gets more only where the run's alone cannot do it.
        """
        before, after = self.seeds_before, self.seeds_after
        for most, on_both_sides in ((_MOST_ON_ONE_SIDE, False), (MOST_SEEDS, True)):
            for seeds in range(LEAST_SEEDS, most + 1):
                grown = replace(
                    self,
                    seeds_before=max(before, seeds) if before and on_both_sides else before,
                    seeds_after=after and max(after, seeds),
                )
                if grown.decide(tolerance) != "undecided":
                    return grown
        return None


def chance_to_pass(deviation: float, baseline_seeds: int, tolerance: float) -> float:
    """That of a harmless change at the gate's last look; the earlier looks add a little."""
    seeds = max(baseline_seeds, DEFAULT_MAX_SEEDS)
    freedom = baseline_seeds + seeds - 2
    error = deviation * sqrt(1 / baseline_seeds + 1 / seeds)
    if tolerance > 8 * error:  # certain, and past where scipy's noncentral t is defined
        return 1.0
    return 1 - float(nctdtr(freedom, tolerance / error, stdtrit(freedom, 1 - TAIL)))
