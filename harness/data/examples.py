"""Labelled texts in memory, and the file in which they reach a trial."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from harness.data.copies import text_keys

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Examples:
    texts: list[str]
    pairs: list[str] | None
    """The second text of each row, for a text pair."""
    labels: np.ndarray
    """Indices into the data set's label names."""
    ids: np.ndarray
    """Each row's number in the file or hub split that it came from, counted from 0."""
    positions: np.ndarray
    """Each row's place in its split before any sample was taken."""

    def __len__(self) -> int:
        return len(self.texts)

    @classmethod
    def unlabelled(cls, texts: list[str], pairs: list[str] | None = None) -> Self:
        numbers = np.arange(len(texts))
        return cls(texts, pairs, np.full(len(texts), -1), numbers, numbers)

    @classmethod
    def read(cls, path: Path, split: str) -> Self:
        """One split of a `Dataset.rows` that was saved as Parquet."""
        rows = pd.read_parquet(path, filters=[("split", "==", split)])
        return cls(
            texts=rows["text"].tolist(),
            pairs=rows["pair"].tolist() if "pair" in rows else None,
            labels=rows["label"].to_numpy(np.int64, copy=True),
            ids=rows["id"].to_numpy(),
            positions=rows["position"].to_numpy(),
        )


@dataclass(frozen=True)
class Dataset:
    rows: pd.DataFrame
    """split, id, position, text, pair (only for pairs), label (an index into `labels`).

    Train, then validation, then test, each in the source's order. No split is empty.
    """
    labels: list[str]
    source_rows: dict[str, int]
    """The size of each split before any sample was taken."""
    fingerprint: str
    """16 hex digits that change with the rows and labels, and with nothing else."""
    notes: list[str]

    @cached_property
    def keys(self) -> np.ndarray:
        """For each row, the hash that copies of its text share."""
        return text_keys(self.rows)
