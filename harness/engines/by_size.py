"""Prediction in batches of rows of like size."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor


def batches_by_size(sizes: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """The rows, largest first, in batches that pad to at most `budget`."""
    order, start = _largest_first(sizes), 0
    while start < len(order):
        count = max(1, budget // sizes[order[start]])
        yield order[start : start + count]
        start += count


def in_row_order(outputs: Iterable[Tensor], sizes: np.ndarray) -> Tensor:
    """From an output for each of those batches."""
    return torch.cat([*outputs])[torch.from_numpy(_largest_first(sizes).argsort())]


def map_by_size(compute: Callable[[np.ndarray], Tensor], sizes: np.ndarray, budget: int) -> Tensor:
    return in_row_order(map(compute, batches_by_size(sizes, budget)), sizes)


def _largest_first(sizes: np.ndarray) -> np.ndarray:
    return np.argsort(-sizes, kind="stable")
