"""Friedman's and McNemar's tests on which test rows each model gets right."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import friedmanchisquare
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests


@dataclass(frozen=True)
class Friedman:
    statistic: float
    degrees_of_freedom: int
    p: float


def friedman(right: np.ndarray) -> Friedman | None:
    """`right` is (models, rows). None with under three models, or if they never differ."""
    # Rows on which all agree cancel out of the tie-corrected statistic.
    telling = right[:, right.any(0) & ~right.all(0)]
    if len(right) < 3 or not telling.size:
        return None
    result = friedmanchisquare(*telling.astype(np.float64))
    return Friedman(float(result.statistic), len(right) - 1, float(result.pvalue))


def pairwise_mcnemar(right: np.ndarray, names: list[str]) -> pd.DataFrame:
    """A row for each pair of two or more models: the exact test, and Holm's correction."""
    hits = right.astype(np.float64)
    only = (hits @ (1 - hits).T).astype(int)
    pairs = pd.DataFrame(
        {
            "first": names[a],
            "second": names[b],
            "only_first_right": only[a, b],
            "only_second_right": only[b, a],
            "p": mcnemar([[0, only[a, b]], [only[b, a], 0]], exact=True).pvalue,
        }
        for a, b in combinations(range(len(names)), 2)
    )
    return pairs.assign(p_holm=multipletests(pairs["p"], method="holm")[1])
