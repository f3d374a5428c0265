"""Welch's t for a sum of variances, and the interval of a ratio of costs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import exp, inf, sqrt
from statistics import fmean, variance

from scipy.special import stdtrit

TAIL = 0.025
"""Of a two-sided 95% interval."""

Term = tuple[float, float]
"""A variance, and the degrees of freedom of its estimate."""


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval, where one can be had."""

    value: float
    low: float | None = None
    high: float | None = None

    def may_be(self, value: float) -> bool:
        if self.low is None or self.high is None:
            return self.value == value
        return self.low <= value <= self.high


def half_width(terms: Iterable[Term], tail: float = TAIL) -> float:
    """How far a one-sided bound that errs with probability `tail` lies from the estimate."""
    terms = [(part, freedom) for part, freedom in terms if part > 0]
    total = sum(part for part, _ in terms)
    doubt = sum((part / total) ** 2 / freedom for part, freedom in terms)
    return float(stdtrit(1 / doubt if doubt else inf, 1 - tail)) * sqrt(total)


def ratio(top: Sequence[float], bottom: Sequence[float]) -> Estimate:
    """The ratio of two means of positive readings, with an interval made on the log scale.

    A side that was measured once is taken to be as noisy, relatively, as the other.
    """
    value = fmean(top) / fmean(bottom)
    repeated = [side for side in (top, bottom) if len(side) > 1]
    if not repeated:
        return Estimate(value)
    terms = [(variance(side) / fmean(side) ** 2 / len(side), len(side) - 1) for side in repeated]
    if len(terms) == 1:
        terms = [(terms[0][0] * (len(repeated[0]) + 1), terms[0][1])]
    factor = exp(half_width(terms))
    return Estimate(value, value / factor, value * factor)
