"""The five metrics, computed from confusion counts so that a bootstrap can batch them."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

Metric = Literal["accuracy", "macro_f1", "macro_recall", "macro_precision", "mcc"]
METRICS: tuple[Metric, ...] = get_args(Metric)


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts with the true class in rows and the predicted class in columns."""
    cells = np.asarray(truth, np.int64) * classes + predicted
    return np.bincount(cells, minlength=classes * classes).reshape(classes, classes)


def margins(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's hits, true rows and predicted rows: all that a metric depends on."""
    return np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(-1), counts.sum(-2)


def per_class(hits: np.ndarray, true: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "precision": _ratio(hits, predicted),
        "recall": _ratio(hits, true),
        "f1": _ratio(2 * hits, true + predicted),
    }


def score(
    metric: Metric,
    hits: np.ndarray,
    true: np.ndarray,
    predicted: np.ndarray,
    only: Sequence[int] | None = None,
) -> np.ndarray:
    """`metric` from `margins`, with classes on the last axis and any axes before it.

    As in scikit-learn, a macro average covers the classes in `only`, or else those that are
    true or predicted at least once, and 0/0 counts as 0.
    """
    hits, true, predicted = (np.asarray(part, np.float64) for part in (hits, true, predicted))
    rows = true.sum(-1)
    if metric == "accuracy":
        return _ratio(hits.sum(-1), rows)
    if metric == "mcc":
        covariance = hits.sum(-1) * rows - (true * predicted).sum(-1)
        spread = (rows**2 - (true**2).sum(-1)) * (rows**2 - (predicted**2).sum(-1))
        return _ratio(covariance, np.sqrt(spread))
    values = per_class(hits, true, predicted)[metric.removeprefix("macro_")]
    if only:
        return values[..., list(only)].mean(-1)
    return _ratio(values.sum(-1), (true + predicted > 0).sum(-1))


def all_scores(
    truth: np.ndarray, predicted: np.ndarray, classes: int, only: Sequence[int] | None = None
) -> dict[str, float]:
    counts = margins(confusion(truth, predicted, classes))
    return {metric: float(score(metric, *counts, only)) for metric in METRICS}


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom != 0)
