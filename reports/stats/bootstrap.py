"""A paired bootstrap over test rows, for all trials at once."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from harness.metrics import Metric, score

RESAMPLES = 1000
_BLOCK_ROWS = 2048


def resampled_scores(
    truth: np.ndarray,
    predicted: np.ndarray,
    classes: int,
    metric: Metric,
    only: Sequence[int] | None = None,
    resamples: int = RESAMPLES,
) -> np.ndarray:
    """Scores as (trials, resamples). Every row of `predicted` sees the same resamples.

    A metric needs only confusion counts, and a resample's counts are the product of a 0/1 matrix,
    which says in which cell each test row falls, and the number of times that each row was drawn.
    """
    rng = np.random.default_rng(0)
    rows = len(truth)
    starts = np.arange(0, rows, _BLOCK_ROWS)
    sizes = np.minimum(_BLOCK_ROWS, rows - starts)
    # Rows go through in blocks, so that memory does not grow with the test set.
    draws = rng.multinomial(rows, sizes / rows, size=resamples).T
    counts = np.zeros(((len(predicted) + 1) * classes * 2, resamples), np.float32)
    for start, size, block_draws in zip(starts, sizes, draws, strict=True):
        block = slice(start, start + size)
        drawn = rng.integers(size, size=block_draws.sum(), dtype=np.int32)
        drawn += np.repeat(np.arange(resamples, dtype=np.int32) * size, block_draws)
        weights = np.bincount(drawn, minlength=resamples * size).reshape(resamples, size)
        cells = _cells(truth[block], predicted[:, block], classes)
        counts += cells @ weights.astype(np.float32).T

    misses, hits = counts.reshape(-1, classes, 2, resamples).transpose(2, 0, 3, 1)
    true = np.broadcast_to(hits[0], hits[1:].shape)
    return score(metric, hits[1:], true, hits[1:] + misses[1:], only)


def _cells(truth: np.ndarray, predicted: np.ndarray, classes: int) -> sparse.csc_array:
    """A column a test row; a cell is (trial, predicted class, hit or miss). Truth is trial 0."""
    predicted = np.vstack([truth, predicted])
    trials, rows = predicted.shape
    cell = (np.arange(trials)[:, None] * classes + predicted) * 2 + (predicted == truth)
    return sparse.csc_array(
        (np.ones(cell.size, np.float32), cell.T.ravel(), np.arange(rows + 1) * trials),
        shape=(trials * classes * 2, rows),
    )
