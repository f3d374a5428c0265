"""Which test rows a baseline and a run share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.metrics import confusion, margins, score
from harness.suite.schema import Study
from reports import words
from reports.gate.baseline_file import BaselineData, read_hashes, read_numbers
from reports.results import Results

LEAST_SHARE = 0.5

_NEW_BASELINE = "If the change is meant, write a new baseline from a run on the new data."


@dataclass(frozen=True, eq=False)
class Data:
    """A run's data, without its texts."""

    labels: list[str]
    train_hashes: np.ndarray
    test_hashes: np.ndarray
    truth: np.ndarray

    @classmethod
    def of(cls, results: Results) -> Self:
        rows = results.folder.hashes(results.run.data)
        train, test = (rows["hash"][rows["split"] == s].to_numpy() for s in ("train", "test"))
        return cls(results.labels, train, test, results.truth)


@dataclass(frozen=True)
class RowCounts:
    shared: int
    added: int
    removed: int
    relabelled: int
    train_before: int
    train_after: int

    def __str__(self) -> str:
        text = f"Judged on {words.counted(self.shared, 'shared test row')}"
        if self.added or self.removed or self.relabelled:
            text += (
                f", leaving out {self.added:,} added, {self.removed:,} removed and "
                f"{self.relabelled:,} relabelled"
            )
        if self.train_before != self.train_after:
            text += f". Train went from {self.train_before:,} to {self.train_after:,} rows"
        return f"{text}."


class SharedRows:
    """The test rows with the same text and label on both sides.

    A relabelled row is left out: scored by its new label, it would count against the baseline
    alone, and a bug that swapped two labels would pass as a gain.
    """

    def __init__(self, before: BaselineData, after: Data, study: Study) -> None:
        self._metric = study.metric
        self._labels = list(dict.fromkeys([*after.labels, *before.labels]))
        self._renumbered = np.array([self._labels.index(name) for name in before.labels])
        hashes = read_hashes(before.test_hashes)
        old = _frame(hashes, self._renumbered[read_numbers(before.test_labels)])
        new = _frame(after.test_hashes, after.truth)
        self._old_rows, self._new_rows = _pair(old, new, ["hash", "label"])
        relabelled = len(_pair(old.drop(self._old_rows), new.drop(self._new_rows), ["hash"])[0])
        shared = len(self._old_rows)
        self.counts = RowCounts(
            shared,
            added=len(new) - shared - relabelled,
            removed=len(old) - shared - relabelled,
            relabelled=relabelled,
            train_before=before.train_rows,
            train_after=len(after.train_hashes),
        )
        self._truth = after.truth[self._new_rows]
        # Over the true classes only: one row given to a new class would add a 0 to the average.
        present = np.unique(self._truth).tolist()
        wanted = study.metric_labels or self._labels
        self._averaged = [label for label in present if self._labels[label] in wanted]

        _check_not_in_train(hashes, read_hashes(before.also_in_train), after.train_hashes)
        lost = sorted(set(old["label"]) - set(present))
        self._check_enough(len(old), [self._labels[label] for label in lost])
        if not self._averaged:
            raise InputError(
                f"No shared test row is labelled {words.listed(wanted)}, so the metric cannot "
                "show a loss. Add such rows and write a new baseline, or change metric_labels."
            )

    def of_baseline(self, predicted: str) -> np.ndarray:
        return self._renumbered[read_numbers(predicted)[self._old_rows]]

    def of_run(self, predicted: np.ndarray) -> np.ndarray:
        return predicted[self._new_rows]

    def score(self, predicted: np.ndarray) -> float:
        counts = margins(confusion(self._truth, predicted, len(self._labels)))
        return float(score(self._metric, *counts, self._averaged))

    def _check_enough(self, rows_before: int, lost_classes: Sequence[str]) -> None:
        counts = self.counts
        gone = f"({counts.removed:,} removed, {counts.relabelled:,} relabelled)"
        if counts.shared < LEAST_SHARE * rows_before:
            raise InputError(
                f"Too few shared test rows: {counts.shared:,} of the baseline's {rows_before:,} "
                f"{gone}, and the gate needs {LEAST_SHARE:.0%}. Check that this is the baseline's "
                f"data. {_NEW_BASELINE}"
            )
        if lost_classes:
            raise InputError(
                f"Too few shared test rows: none of the baseline's rows labelled "
                f"{words.listed(map(repr, lost_classes))} is left {gone}. {_NEW_BASELINE}"
            )


def _frame(hashes: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"hash": hashes, "label": labels.astype(np.int64)})


def _pair(old: pd.DataFrame, new: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The places of rows that agree in `keys`. Copies pair off in order, each used once."""
    left, right = (
        side.assign(copy=side.groupby(keys, sort=False).cumcount()).reset_index(names="row")
        for side in (old, new)
    )
    pairs = left.merge(right, on=[*keys, "copy"])
    return pairs["row_x"].to_numpy(), pairs["row_y"].to_numpy()


def _check_not_in_train(test: np.ndarray, known: np.ndarray, train: np.ndarray) -> None:
    rows = pd.Series(test)
    if moved := int((rows.isin(train) & ~rows.isin(known)).sum()):
        raise InputError(
            f"{moved:,} of the baseline's test rows {'has' if moved == 1 else 'have'} moved into "
            "train. Rows keep their split when new ones are appended at the end of the file, or "
            f"when a split column fixes it. {_NEW_BASELINE}"
        )
