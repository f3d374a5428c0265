"""Stratified splits and samples that depend on the data alone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

NO_SPLIT = -1


def assign(
    labels: np.ndarray, keys: np.ndarray, groups: np.ndarray, shares: Sequence[float]
) -> np.ndarray:
    """Each row's index into `shares`, decided from that row and the rows above it alone.

    Looking only upwards is what keeps old rows in place when rows are appended. A row follows
    an earlier row with its text key or its group (a number; negative for none). If the two are
    in different splits, either would leak, and the row gets NO_SPLIT.

    Any other row goes to the split that is due first in its class. A split's next row is due at
    (rows it has + jitter) / share. The jitter comes from the text key, so that a file with a
    period, such as ten products in turn, does not send one product to test.
    """
    texts = pd.factorize(keys)[0]
    split_of_text = [NO_SPLIT] * len(texts)
    split_of_group: dict[int, int] = {}
    classes = range(labels.max() + 1)
    counts = [[0] * len(shares) for _ in classes]
    # An empty split is overdue, so the first rows of a class reach every split.
    due = [[-1.0] * len(shares) for _ in classes]
    jitters = (keys >> 11) / 2**53

    splits = []
    for label, text, group, jitter in zip(
        labels.tolist(), texts.tolist(), groups.tolist(), jitters.tolist(), strict=True
    ):
        by_text, by_group = split_of_text[text], split_of_group.get(group, NO_SPLIT)
        if by_text == by_group == NO_SPLIT:
            split = due[label].index(min(due[label]))
        elif NO_SPLIT in (by_text, by_group) or by_text == by_group:
            split = max(by_text, by_group)
        else:
            splits.append(NO_SPLIT)
            continue
        splits.append(split)
        split_of_text[text] = split
        if group >= 0:
            split_of_group[group] = split
        counts[label][split] += 1
        due[label][split] = (counts[label][split] + jitter) / shares[split]
    return np.array(splits)


def sample(labels: np.ndarray, size: int) -> np.ndarray:
    """The sorted indices of a stratified sample. A larger sample contains a smaller one."""
    # Unlike Generator, RandomState promises the same stream in every NumPy release.
    shuffled = np.argsort(np.random.RandomState(0).random_sample(len(labels)), kind="stable")
    classes = labels[shuffled]
    rank = pd.Series(classes).groupby(classes).cumcount().to_numpy()
    turn = np.where(rank == 0, 0, (rank + 0.5) / np.bincount(classes)[classes])
    return np.sort(shuffled[np.argsort(turn, kind="stable")[:size]])
