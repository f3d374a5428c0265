"""The floor for every other method: always answer the commonest label in train."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from harness.methods.base import Method, Prediction
from harness.methods.saved import describe, reading

if TYPE_CHECKING:
    from harness.data.examples import Examples
    from harness.methods.context import Context


class Majority(Method):
    deterministic = True

    def fit(self, train: "Examples", validation: "Examples", context: "Context") -> "ClassShares":
        labels = context.task.labels
        with context.clock.phase("train"):
            shares = np.bincount(train.labels, minlength=len(labels)) / len(train)
        return ClassShares(self, labels, shares)

    def load(self, folder: Path, labels: list[str], device: str) -> "ClassShares":
        with reading(folder, labels) as description:
            shares = np.array(description["shares"], dtype=float)
            if shares.shape != (len(labels),) or not np.isclose(shares.sum(), 1):
                raise ValueError("it does not give each label's share")
        return ClassShares(self, labels, shares)


@dataclass(frozen=True)
class ClassShares:
    settings: Majority
    labels: list[str]
    shares: np.ndarray

    def predict(self, examples: "Examples") -> Prediction:
        rows = len(examples)
        return Prediction(np.full(rows, self.shares.argmax()), np.tile(self.shares, (rows, 1)))

    def save(self, folder: Path) -> None:
        describe(folder, self.settings, self.labels, shares=self.shares.tolist())
