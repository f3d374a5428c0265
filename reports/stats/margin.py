"""Whether a difference is shown to be within a margin, and what would settle it if not."""

from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Literal

import numpy as np

from reports.stats.difference import Difference
from reports.stats.intervals import TAIL

Status = Literal["within", "worse", "undecided"]

FAMILY_ERROR = 0.05
MOST_SEEDS = 30
_ROWS_FACTORS = np.geomspace(1.1, 1000, 150)


@dataclass(frozen=True)
class Needs:
    """What could settle an undecided difference, if its estimate holds."""

    seeds: int | None = None
    test_rows: int | None = None
    """Set only where more seeds alone cannot settle it."""


def corrected_tail(tried: int) -> float:
    """Bonferroni's, but never laxer than the 95% interval that is printed beside the decision."""
    return min(TAIL, FAMILY_ERROR / tried)


def judge(difference: Difference, margin: float, tail: float) -> Status:
    if not difference.seed_noise_known:
        return "undecided"
    if abs(difference.value + margin) <= difference.half_width(tail):
        return "undecided"
    return "within" if difference.value > -margin else "worse"


def needs(difference: Difference, margin: float, tail: float, rows: int) -> Needs | None:
    """None where the estimate is so near the margin that no test of a sane size would do."""

    def settled(seeds: int, rows_factor: float) -> bool:
        return judge(difference.projected(seeds, rows_factor), margin, tail) != "undecided"

    for seeds in range(2, MOST_SEEDS + 1):
        if settled(seeds, 1):
            return Needs(seeds=seeds)
    for seeds in (0, 10, MOST_SEEDS):
        for factor in _ROWS_FACTORS:
            if settled(seeds, factor):
                return Needs(seeds or None, _rounded_up(rows * factor))
    return None


def _rounded_up(number: float) -> int:
    step = 10 ** max(0, floor(log10(number)) - 1)
    return ceil(number / step) * step
